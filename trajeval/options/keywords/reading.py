"""The options that say how inputs are read."""

from collections.abc import Iterable, Mapping
from typing import Annotated, TypedDict

from trajeval.options import values
from trajeval.options.columns import ASSIGNMENTS, HEADERS, INPUTS, ROLES
from trajeval.options.data import Data
from trajeval.options.keywords.accepted import (
    Columns,
    EmptyTruth,
    FilePath,
    Kind,
    Missing,
    Nan,
    Repeated,
    Steps,
    TimeFirst,
    TruthKind,
    Unknown,
)
from trajeval.options.option import Option, Panel
from trajeval.options.values import choice, whole_number


class ConfigKeyword(TypedDict, total=False):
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


class ColumnKeywords(ConfigKeyword, total=False):
    """How to read any table, the truth among them."""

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


class InspectKeywords(ColumnKeywords, total=False):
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
