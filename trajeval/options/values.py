"""The kinds of value that options take. Each parser accepts the command line's words and Python's values."""

import math
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from numbers import Number
from typing import NamedTuple, TypeAlias, get_args

from trajeval.core.errors import InputError, shown
from trajeval.metrics import ALL, Measure, all_names, measure_of, parse_k, parse_measures
from trajeval.options.option import Parser
from trajeval.options.suggesting import did_you_mean

Thresholds: TypeAlias = tuple[tuple[Measure, float], ...]

EDGES = ":edges="  # between a column of --by and the edges of its buckets


def unexpected(wanted: str, value: object) -> InputError:
    return InputError(f"expected {wanted}, not {shown(value)}.")


def plain(value: object) -> object:
    """A scalar or an array of numpy or torch as Python's own numbers and lists; anything else as it is."""
    return value.tolist() if hasattr(value, "tolist") else value


def items_of(value: object) -> list[object]:
    """The items of a collection. Any other value is the one item."""
    value = plain(value)
    if isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping):
        return [plain(item) for item in value]
    return [value]


def text_of(value: object, wanted: str) -> str:
    """Text, or a whole number as text: a column, a label and K may each be either."""
    value = plain(value)
    if isinstance(value, bool) or not isinstance(value, str | int):
        raise unexpected(wanted, value)
    return str(value)


def words_of(value: object, wanted: str) -> tuple[str, ...]:
    """The words of one item or several, in each of which commas part further words."""
    words = [word.strip() for item in items_of(value) for word in text_of(item, wanted).split(",")]
    if words and not any(words):
        raise InputError("its value is empty.")
    return tuple(word for word in words if word)


def choice(literal: object) -> Parser:
    """One of the words of a `Literal` type, in any letter case."""
    choices: tuple[str, ...] = get_args(literal)

    def parse(value: object) -> str:
        if isinstance(value, str) and value.lower() in choices:
            return value.lower()
        hint = did_you_mean(value, choices) if isinstance(value, str) else ""
        raise InputError(f"choose {', '.join(choices[:-1])} or {choices[-1]}, not {shown(value)}.{hint}")

    return Parser(parse, "WORD", choices=choices)


def whole_number(low: int, high: int) -> Parser:
    def parse(value: object) -> int:
        value = plain(value)
        if isinstance(value, bool) or not isinstance(value, int) or not low <= value <= high:
            raise unexpected(f"a whole number from {low:,} to {high:,}", value)
        return value

    return Parser(parse, "N", shell_type=int, numeric=True)


def _switch(value: object) -> bool:
    value = plain(value)
    if not isinstance(value, bool):
        raise unexpected("True or False", value)
    return value


def _number(value: object) -> float:
    """A finite number; a trailing % divides it by 100."""
    text = str(plain(value)).strip()
    try:
        number = float(text.removesuffix("%"))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise unexpected("a number", value)
    return number / 100 if text.endswith("%") else number


def _confidence(value: object) -> float:
    level = _number(value)
    if not 0 < level < 1:
        raise unexpected("a level between 0 and 1, such as 0.9 or 90%", value)
    return level


class Drop(NamedTuple):
    """One value of --max-drop."""

    size: float
    is_relative: bool
    metric: str | None = None  # by its usual name; None for those that no other value names
    k: int | None = None  # None for every cut-off


def _drop(word: str) -> Drop:
    label, equals, number = word.rpartition("=")
    size, is_relative = _number(number), number.endswith("%")
    if size < 0:
        raise unexpected("a drop of 0 or more, such as 0.005, 2% or Recall@5=0.01", word)
    if not equals:
        return Drop(size, is_relative)
    measure = measure_of(label)
    return Drop(
        size, is_relative, measure.metric.name, measure.k if "@" in label or measure.name_gives_k else None
    )


def _drops(value: object) -> tuple[Drop, ...]:
    items = [str(item) if isinstance(item, float) else item for item in items_of(_as_assignments(value))]
    drops: dict[tuple[str | None, int | None], Drop] = {}
    for word in words_of(items, "a number, or METRIC@K=NUMBER"):
        drop = _drop(word)
        if drops.setdefault((drop.metric, drop.k), drop) != drop:
            raise InputError(f"{shown(word)} contradicts an earlier value. Give each metric one.")
    return tuple(drops.values())


def _as_assignments(value: object) -> object:
    """A dict as its NAME=VALUE words; anything else as it is."""
    if isinstance(value, Mapping):
        return [f"{label}={plain(number)}" for label, number in value.items()]
    return value


def thresholds_of(value: object) -> Thresholds:
    wanted = "METRIC@K=VALUE, such as Recall@5=0.30"
    thresholds = []
    for word in words_of(_as_assignments(value), wanted):
        label, equals, number = word.partition("=")
        if not equals or ("@" not in label and "@" in measure_of(label).label):
            raise unexpected(wanted, word)
        thresholds.append((measure_of(label), _number(number)))
    return tuple(thresholds)


def _metrics(value: object) -> tuple[str, ...]:
    names = " ".join(words_of(value, "a metric's name")).split()
    parse_measures(names)  # refuses an unknown one
    return tuple(names)


def metric_names() -> list[str]:
    """The names and aliases of the metrics, as registered by now. Of Within<N>m, only Within."""
    return [name.partition("<")[0] for name in all_names()]


def _cut_offs(value: object) -> tuple[int | str, ...]:
    words = " ".join(words_of(value, "a positive whole number or 'all'")).split()
    return tuple("all" if k == ALL else k for k in map(parse_k, words))


def _column(value: object) -> str:
    return text_of(value, "a column's name")


def _columns(value: object) -> tuple[str, ...]:
    return words_of(value, "a column's name")


def _slice_columns(value: object) -> tuple[str, ...]:
    """Commas part columns, except between the edges of buckets."""
    columns: list[str] = []
    for item in items_of(value):
        for at, word in enumerate(_columns(item)):
            if at and EDGES in columns[-1] and re.match(r"[-+.0-9]", word):
                columns[-1] += f",{word}"
            else:
                columns.append(word)
    return tuple(columns)


def _labels(value: object) -> tuple[str, ...]:
    return words_of(value, "a whole number or text")


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise unexpected("text", value)
    return value


def _grade(value: object) -> float:
    if (grade := _number(value)) <= 0:
        raise unexpected("a grade above 0", value)
    return grade


def _path(value: object) -> str:
    path = os.fspath(value) if isinstance(value, os.PathLike) else value
    if not isinstance(path, str):
        raise unexpected("a path", value)
    return path


def _path_or_switch(value: object) -> str | bool | None:
    return (value or None) if isinstance(value, bool) else _path(value)


def _data(value: object) -> object:
    if isinstance(value, Number):
        raise unexpected("a path, an array or a table", value)
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _data_per_run(value: object) -> tuple[object, ...]:
    """One input, or a list of paths or of (run, input) pairs."""

    def is_named(item: object) -> bool:
        return isinstance(item, str) or (
            isinstance(item, tuple) and len(item) == 2 and isinstance(item[0], str)
        )

    if isinstance(value, list) and all(map(is_named, value)):
        return tuple(value)
    return (_data(value),)


def _config(value: object) -> object:
    if not isinstance(value, Mapping | str | os.PathLike):
        raise unexpected("a path or a dict", value)
    return value if isinstance(value, Mapping) else _path(value)


def _scheduler(value: object) -> object:
    # Asking for Dask's class would import Dask.
    if not isinstance(value, str) and not hasattr(value, "submit"):
        raise unexpected("an address or a Dask client", value)
    return value


SWITCH = Parser(_switch, "", shell_type=bool)
CONFIDENCE = Parser(_confidence, "LEVEL", numeric=True)
DROPS = Parser(_drops, "DROP...", repeatable=True, several=True, numeric=True, completions=metric_names)
THRESHOLDS = Parser(
    thresholds_of, "METRIC=VALUE...", repeatable=True, several=True, numeric=True, completions=metric_names
)
METRICS = Parser(_metrics, "NAME...", repeatable=True, several=True, completions=metric_names)
CUT_OFFS = Parser(_cut_offs, "K...", repeatable=True, several=True, numeric=True)
COLUMN = Parser(_column, "COLUMN")
JOINED_COLUMNS = Parser(_columns, "COLUMN", repeatable=True)
SEVERAL_COLUMNS = replace(JOINED_COLUMNS, metavar="COLUMN...", several=True)
SLICE_COLUMNS = replace(SEVERAL_COLUMNS, parse=_slice_columns)
LABELS = Parser(_labels, "LABEL", repeatable=True, numeric=True)
TEXT = Parser(_text, "TEXT")
RUN_NAME = Parser(_text, "NAME")
GRADE = Parser(_grade, "GRADE", numeric=True)
PATH = Parser(_path, "FILE")
PATH_OR_SWITCH = Parser(_path_or_switch, "FILE")
DATA = Parser(_data, "FILE")
DATA_PER_RUN = Parser(_data_per_run, "FILE", repeatable=True)
IDS = replace(LABELS, metavar="ID...", several=True)
CONFIG = Parser(_config, "FILE")
SCHEDULER = Parser(_scheduler, "ADDRESS")

BASELINES = ("popular", "frequent", "last", "markov")


def _baseline_names(value: object) -> tuple[str, ...]:
    """They keep their letter case, since tables show them."""
    names = {word.lower(): word for word in words_of(value, "a baseline's name")}
    if list(names) == ["none"]:  # to switch off those of a configuration
        return ()
    for kind, name in names.items():
        if kind not in BASELINES:
            raise InputError(
                f"choose from {', '.join(BASELINES)}, not {shown(name)}.{did_you_mean(kind, BASELINES)}"
            )
    return tuple(names.values())


BASELINE_NAMES = Parser(_baseline_names, "WORD...", repeatable=True, several=True, choices=BASELINES)
