"""The table of options. The flags, both kinds of help, the static types and the checks all come from it.

A field is the type that a caller may give, and its `Option`. A new one also needs its line in `Options`.
"""

import os
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Annotated, Literal, TypeAlias, TypedDict, get_args, get_type_hints

from trajeval.core.similarity import Similarity
from trajeval.options import values
from trajeval.options.columns import ASSIGNMENTS, HEADERS, INPUTS, ROLES
from trajeval.options.data import Data
from trajeval.options.option import Option, Panel
from trajeval.options.values import choice, whole_number

FilePath: TypeAlias = str | os.PathLike[str]
Column: TypeAlias = str | int  # with no header, columns go by number
Columns: TypeAlias = Column | Iterable[Column]
Thresholds: TypeAlias = Mapping[str, float | str] | str | Iterable[str]
PerRun: TypeAlias = Data | Mapping[str, Data] | Iterable[tuple[str, Data]]

Kind: TypeAlias = Literal["scores", "ranking", "single"]
TruthKind: TypeAlias = Literal["ids", "grades", "single"]
ExcludeBy: TypeAlias = Literal["row", "user"]
Steps: TypeAlias = Literal["all", "last"]
Missing: TypeAlias = Literal["error", "miss", "skip"]
Repeated: TypeAlias = Literal["error", "first"]
Unknown: TypeAlias = Literal["error", "miss"]
EmptyTruth: TypeAlias = Literal["zero", "skip"]
Nan: TypeAlias = Literal["error", "last"]
Ties: TypeAlias = Literal["expected", "optimistic", "pessimistic", "trec"]
TimeFirst: TypeAlias = Literal["preds", "truth", "both"]
PairedTest: TypeAlias = Literal["t", "permutation"]
Format: TypeAlias = Literal["table", "json", "csv", "markdown", "latex"]


class _Metrics(TypedDict, total=False):
    topk: Annotated[
        int | str | Iterable[int | str],
        Option("Cut-offs, as in 1 5 10, or all.", 1, values.CUT_OFFS, Panel.COMMON, short="-k"),
    ]
    metrics: Annotated[
        str | Iterable[str],
        Option("Metrics, as in Recall NDCG@20 MRR@all.", "Recall", values.METRICS, Panel.COMMON, short="-m"),
    ]
    ties: Annotated[
        Ties,
        Option(
            "Equal scores: the exact mean over their orders, its bounds, or by falling id.",
            "expected",
            choice(Ties),
            Panel.METRICS,
        ),
    ]
    locations: Annotated[
        Data | None,
        Option(
            "id, lat and lon of each location, for distance metrics.",
            None,
            values.DATA,
            Panel.METRICS,
            is_input=True,
        ),
    ]


class _Catalogue(TypedDict, total=False):
    """Ranking against all locations."""

    items: Annotated[
        PerRun | None,
        Option(
            "A vector for each location; PREDS then holds one for each row. In compare, also RUN=FILE, "
            "repeated.",
            None,
            values.DATA_PER_RUN,
            Panel.CATALOGUE,
        ),
    ]
    similarity: Annotated[
        Similarity, Option("How two vectors score.", "dot", choice(Similarity), Panel.CATALOGUE)
    ]
    item_bias: Annotated[
        PerRun | None,
        Option("A number to add to each location's score.", None, values.DATA_PER_RUN, Panel.CATALOGUE),
    ]
    exclude: Annotated[
        Data | None,
        Option(
            "Ids to leave out, for each row or each user, saved as a truth is.",
            None,
            values.DATA,
            Panel.CATALOGUE,
            is_input=True,
        ),
    ]
    exclude_kind: Annotated[
        TruthKind | None, Option("As --truth-kind, for --exclude.", None, choice(TruthKind), Panel.CATALOGUE)
    ]
    exclude_by: Annotated[
        ExcludeBy | None,
        Option("Whose the ids of --exclude are, if that is open.", None, choice(ExcludeBy), Panel.CATALOGUE),
    ]
    exclude_seen: Annotated[
        bool,
        Option("Leave out the user's earlier visits in --history.", False, values.SWITCH, Panel.CATALOGUE),
    ]
    exclude_id: Annotated[
        int | str | Iterable[int | str] | None,
        Option("Ids to leave out of every row.", None, values.IDS, Panel.CATALOGUE),
    ]
    negatives: Annotated[
        int | None,
        Option(
            "The exact mean of ranking the truth against so many random negatives.",
            None,
            whole_number(1, 10_000),
            Panel.CATALOGUE,
        ),
    ]


class _Slices(TypedDict, total=False):
    by: Annotated[
        Columns | None,
        Option("Slice by columns; COLUMN:4 makes quartiles.", None, values.SEVERAL_COLUMNS, Panel.COMMON),
    ]
    ci: Annotated[bool, Option("Add confidence intervals.", False, values.SWITCH, Panel.COMMON)]
    average_by: Annotated[
        Column | None, Option("Mean over users rather than rows.", None, values.COLUMN, Panel.SLICES)
    ]
    confidence: Annotated[
        float | str, Option("The level of intervals and tests.", 0.95, values.CONFIDENCE, Panel.SLICES)
    ]
    cluster: Annotated[
        Column | None,
        Option(
            "Rows that belong together, or none; by default, a user's.", None, values.COLUMN, Panel.SLICES
        ),
    ]


class _Tables(TypedDict, total=False):
    """How to read any table, the truth among them. Every command has these."""

    config: Annotated[
        FilePath | Mapping[str, object] | None,
        Option(
            "TOML with any options, or JSON such as LibCity's. Flags win over it.",
            None,
            values.CONFIG,
            Panel.RUNNING,
            is_input=True,
        ),
    ]
    columns: Annotated[
        Mapping[str, Columns] | str | Iterable[str] | None,
        Option(
            "Say what a column is, as in label=next_place or, for one input, history.time=local_time. "
            f"Inputs: {', '.join(INPUTS)}. Roles: {', '.join(ROLES)}.",
            None,
            ASSIGNMENTS,
            Panel.READING,
        ),
    ]
    truth_column: Annotated[
        Columns | None,
        Option("The truth: a column, or ids,grades.", None, values.JOINED_COLUMNS, Panel.READING),
    ]
    key: Annotated[
        Columns | None,
        Option(
            "Pair rows by these columns, or with none by position.",
            None,
            values.SEVERAL_COLUMNS,
            Panel.READING,
        ),
    ]
    time_format: Annotated[
        str | None,
        Option("How times in text are written, as in '%d/%m/%Y %H:%M'.", None, values.TEXT, Panel.READING),
    ]
    header: Annotated[
        bool | Mapping[str, bool] | str | Iterable[str] | None,
        Option(
            "Whether a text file's first line is a header; for one input, as in truth=no.",
            None,
            HEADERS,
            Panel.READING,
        ),
    ]


class InspectKeywords(_Tables, total=False):
    """The options of `inspect`: how to read the predictions and the truth."""

    pred_column: Annotated[
        Columns | None,
        Option(
            "The predictions: a column, ids,scores, or a pattern such as 'p_*'.",
            None,
            values.JOINED_COLUMNS,
            Panel.READING,
        ),
    ]
    kind: Annotated[
        Kind | None,
        Option(
            "What the predictions hold; single is one id in each cell.", None, choice(Kind), Panel.READING
        ),
    ]
    truth_kind: Annotated[
        TruthKind | None,
        Option(
            "What the truth holds: true ids, a grade per location, or one id in each cell.",
            None,
            choice(TruthKind),
            Panel.READING,
        ),
    ]
    lower_is_better: Annotated[
        bool, Option("Low scores rank first, as distances do.", False, values.SWITCH, Panel.READING)
    ]
    vocab: Annotated[
        Data | None,
        Option(
            "The location id of each score column, in order.", None, values.DATA, Panel.READING, is_input=True
        ),
    ]
    steps: Annotated[
        Steps | None, Option("Which steps of a sequence to score.", None, choice(Steps), Panel.READING)
    ]
    time_first: Annotated[
        TimeFirst | None,
        Option(
            "Which arrays are (steps, batch), not (batch, steps).", None, choice(TimeFirst), Panel.READING
        ),
    ]
    truth_first: Annotated[
        bool, Option("Sampled negatives: column 0 is the true location.", False, values.SWITCH, Panel.READING)
    ]
    missing: Annotated[Missing, Option("Truth with no prediction.", "error", choice(Missing), Panel.READING)]
    repeated: Annotated[Repeated, Option("A key that comes again.", "error", choice(Repeated), Panel.READING)]

    label_base: Annotated[
        int, Option("The label of the first score column.", 0, whole_number(0, 2**31), Panel.LABELS)
    ]
    ignore_label: Annotated[
        int | str | Iterable[int | str] | None,
        Option("Drop rows with this label, or none. Repeatable.", None, values.LABELS, Panel.LABELS),
    ]
    min_grade: Annotated[
        float | None,
        Option(
            "The least grade that makes a location true, as trec_eval's -l.", None, values.GRADE, Panel.LABELS
        ),
    ]
    unknown: Annotated[
        Unknown,
        Option(
            "A label with no score column, or a predicted id with no coordinates.",
            "error",
            choice(Unknown),
            Panel.LABELS,
        ),
    ]
    empty_truth: Annotated[
        EmptyTruth | None,
        Option(
            "Empty truth scores zero unless skipped. Also allows null labels.",
            None,
            choice(EmptyTruth),
            Panel.LABELS,
        ),
    ]
    nan: Annotated[Nan, Option("NaN and null scores.", "error", choice(Nan), Panel.LABELS)]


class _AnyRun(TypedDict, total=False):
    """What scoring and baselines share."""

    output: Annotated[
        FilePath | None, Option("Write the result to this file.", None, values.PATH, Panel.COMMON, short="-o")
    ]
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


class _Gates(TypedDict, total=False):
    fail_under: Annotated[
        Thresholds | None, Option("Fail if lower, as in Recall@5=0.30.", None, values.THRESHOLDS, Panel.GATES)
    ]
    fail_over: Annotated[
        Thresholds | None,
        Option("Fail if higher, as in Distance@1=900.", None, values.THRESHOLDS, Panel.GATES),
    ]
    against: Annotated[
        FilePath | None,
        Option(
            "Fail if any metric of this earlier JSON result fell.",
            None,
            values.PATH,
            Panel.GATES,
            is_input=True,
            only_once=True,
        ),
    ]
    max_drop: Annotated[
        float | str | Mapping[str, float | str] | Iterable[float | str] | None,
        Option(
            "The loss that --against and --fail-if-worse let pass: 0.005, 2% of the value, or by metric, as "
            "in Recall@5=0.01 Distance@1=50.",
            None,
            values.DROPS,
            Panel.GATES,
        ),
    ]
    gate_slices: Annotated[
        bool, Option("Apply the gates to each slice of --by too.", False, values.SWITCH, Panel.GATES)
    ]
    junit: Annotated[FilePath | None, Option("Write the gates as JUnit XML.", None, values.PATH, Panel.GATES)]


class _Scoring(_Metrics, _Catalogue, _Slices, InspectKeywords, _AnyRun, _Gates, total=False):
    """What `score`, `compare` and `Evaluator` share."""

    json: Annotated[bool, Option("Short for `--format json`.", False, values.SWITCH, Panel.COMMON)]
    format: Annotated[
        Format | None, Option("By default a table, or as --output ends.", None, choice(Format), Panel.OUTPUT)
    ]
    percent: Annotated[bool, Option("Show shares as percentages.", False, values.SWITCH, Panel.OUTPUT)]
    digits: Annotated[
        int | None, Option("Decimals: 4, or 2 with --percent.", None, whole_number(0, 17), Panel.OUTPUT)
    ]
    html: Annotated[
        FilePath | None, Option("Write a self-contained report.", None, values.PATH, Panel.OUTPUT)
    ]
    plot: Annotated[
        FilePath | None, Option("Write the Recall curve as PDF, SVG or PNG.", None, values.PATH, Panel.OUTPUT)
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
        ),
    ]


class ScoreKeywords(EvaluatorKeywords, _WholeInputs, total=False):
    """The options of `score`."""


class CompareKeywords(_Scoring, _WholeInputs, total=False):
    """The options of `compare`."""

    test: Annotated[PairedTest, Option("The paired test.", "t", choice(PairedTest), Panel.SLICES)]
    seed: Annotated[int, Option("Seeds the permutation test.", 0, whole_number(0, 2**63), Panel.SLICES)]
    fail_if_worse: Annotated[bool, Option("Fail on a significant loss.", False, values.SWITCH, Panel.GATES)]


class BaselineKeywords(_AnyRun, _Tables, total=False):
    """The options of `baseline`."""

    depth: Annotated[int, Option("The largest K to be exact at.", 20, whole_number(1, 10_000), Panel.COMMON)]
    online: Annotated[
        bool, Option("Keep learning from visits in the test period.", False, values.SWITCH, Panel.COMMON)
    ]
    current_column: Annotated[
        Column | None,
        Option("The column of the truth with the place the user is in.", None, values.COLUMN, Panel.READING),
    ]


KEYWORDS: dict[str, type] = {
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
