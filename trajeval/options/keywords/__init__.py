"""The table of options. The flags, both kinds of help, the static types and the checks all come from it.

A field is the type that a caller may give, and its `Option`. A new one also needs its line in `Options`.
This module says which command takes which; the groups that commands share are in the modules beside it.
"""

from collections.abc import Iterable
from functools import cache
from typing import Annotated, TypedDict, get_args, get_type_hints

from trajeval.options import values
from trajeval.options.data import Data
from trajeval.options.keywords.accepted import (
    Column,
    FilePath,
    PairedTest,
)
from trajeval.options.keywords.gates import GateKeywords
from trajeval.options.keywords.measuring import CatalogueKeywords, MetricKeywords, SliceKeywords
from trajeval.options.keywords.reading import ColumnKeywords, ConfigKeyword, InspectKeywords
from trajeval.options.keywords.writing import FormatKeywords, OutputKeywords
from trajeval.options.option import Option, Panel
from trajeval.options.values import choice, whole_number


class RunKeywords(OutputKeywords, total=False):
    """What scoring and baselines share."""

    history: Annotated[
        Data | None,
        Option(
            "Past visits: user, location and optionally time. For baselines, Revisit and Novelty, and for "
            "slices by visit, popularity and activity.",
            None,
            values.DATA,
            Panel.SLICES,
            is_input=True,
        ),
    ]
    trust_history: Annotated[
        bool,
        Option("Use --history even if it seems to hold the test rows.", False, values.SWITCH, Panel.SLICES),
    ]
    workers: Annotated[
        int | None, Option("Threads; by default one per core.", None, whole_number(1, 1024), Panel.RUNNING)
    ]


class _Scoring(
    MetricKeywords,
    CatalogueKeywords,
    SliceKeywords,
    InspectKeywords,
    RunKeywords,
    GateKeywords,
    FormatKeywords,
    total=False,
):
    """What `score`, `compare` and `Evaluator` share."""

    html: Annotated[
        FilePath | None,
        Option("Write a self-contained report.", None, values.PATH, Panel.OUTPUT, only_once=True),
    ]
    plot: Annotated[
        FilePath | None,
        Option("Write the Recall curve as PDF, SVG or PNG.", None, values.PATH, Panel.OUTPUT, only_once=True),
    ]
    chunk_size: Annotated[
        int | None, Option("The most rows to rank at a time.", None, whole_number(1, 2**40), Panel.RUNNING)
    ]


class _WholeInputs(TypedDict, total=False):
    """What needs all the rows at once, and so does not suit `Evaluator`."""

    meta: Annotated[
        Data | None,
        Option("More columns for each row of the truth.", None, values.DATA, Panel.SLICES, is_input=True),
    ]
    scheduler: Annotated[object, Option("Run on this Dask cluster.", None, values.SCHEDULER, Panel.RUNNING)]


class EvaluatorKeywords(_Scoring, total=False):
    """The options of `Evaluator`."""

    per_row: Annotated[
        FilePath | bool | None,
        Option(
            "Write each row, as Parquet or CSV. In Python, True keeps them in the result.",
            None,
            values.PATH_OR_SWITCH,
            Panel.OUTPUT,
            only_once=True,
        ),
    ]


class ScoreKeywords(EvaluatorKeywords, _WholeInputs, total=False):
    """The options of `score`."""


class _Learning(TypedDict, total=False):
    """How baselines learn."""

    online: Annotated[
        bool,
        Option("Let baselines learn from visits in the test period.", False, values.SWITCH, Panel.SLICES),
    ]
    current_column: Annotated[
        Column | None,
        Option("The column of the truth with the place the user is in.", None, values.COLUMN, Panel.READING),
    ]


class CompareKeywords(_Scoring, _WholeInputs, _Learning, total=False):
    """The options of `compare`."""

    baselines: Annotated[
        str | Iterable[str] | None,
        Option("Add baselines from --history as runs.", None, values.BASELINE_NAMES, Panel.COMMON),
    ]
    reference: Annotated[
        str | None,
        Option(
            "The run to test against, or best for the best other run; by default the first.",
            None,
            values.RUN_NAME,
            Panel.COMMON,
        ),
    ]
    differences: Annotated[
        bool,
        Option("Add the table of differences to Markdown and LaTeX.", False, values.SWITCH, Panel.OUTPUT),
    ]
    test: Annotated[PairedTest, Option("The paired test.", "t", choice(PairedTest), Panel.SLICES)]
    seed: Annotated[int, Option("Seeds the permutation test.", 0, whole_number(0, 2**63), Panel.SLICES)]
    fail_if_worse: Annotated[bool, Option("Fail on a significant loss.", False, values.SWITCH, Panel.GATES)]


class TableKeywords(ConfigKeyword, OutputKeywords, FormatKeywords, total=False):
    """The options of `table`."""

    metrics: Annotated[
        str | Iterable[str],
        Option("Show only these, as in Recall NDCG@10.", None, values.METRICS, Panel.COMMON, short="-m"),
    ]


class BaselineKeywords(RunKeywords, _Learning, ColumnKeywords, total=False):
    """The options of `baseline`."""

    depth: Annotated[int, Option("The largest K to be exact at.", 20, whole_number(1, 10_000), Panel.COMMON)]


KEYWORDS: dict[str, type] = {
    "table": TableKeywords,  # first, so that `OPTIONS` has the `metrics` of the others
    "score": ScoreKeywords,
    "compare": CompareKeywords,
    "inspect": InspectKeywords,
    "baseline": BaselineKeywords,
    "evaluator": EvaluatorKeywords,
}


@cache
def fields_of(keywords: type) -> dict[str, tuple[object, Option]]:
    """The type and the `Option` of each keyword, in the order of the help."""
    hints = get_type_hints(keywords, include_extras=True)
    fields: dict[str, tuple[object, Option]] = {}
    for panel in Panel:
        for name, hint in hints.items():
            accepted, option = get_args(hint)
            if option.panel is panel:
                fields[name] = accepted, option
    return fields


def options_of(command: str) -> dict[str, Option]:
    """The options that a command takes, by name."""
    return {name: option for name, (_, option) in fields_of(KEYWORDS[command]).items()}


OPTIONS = {name: option for command in KEYWORDS for name, option in options_of(command).items()}
