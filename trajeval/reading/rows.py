"""Rows of the inputs, once their columns have roles."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from types import TracebackType
from typing import NamedTuple

import numpy as np

from trajeval.core.arrays import Array, Ragged, concat
from trajeval.core.errors import InputError, RowError, listed
from trajeval.core.ids import NULL, Labels, combine
from trajeval.core.ranked import Own
from trajeval.core.truth import Truth
from trajeval.rankers.predictions import Predictions


class Input(StrEnum):
    PREDS = "preds"
    TRUTH = "truth"
    META = "meta"
    HISTORY = "history"
    LOCATIONS = "locations"
    VOCAB = "vocab"
    ITEMS = "items"
    BIAS = "bias"
    EXCLUDE = "exclude"


@dataclass(slots=True)
class Key:
    """What identifies each row, in one or more columns."""

    parts: list[Labels]

    def __getitem__(self, rows: slice | Array) -> "Key":
        return Key([part[rows] for part in self.parts])

    @staticmethod
    def concat(keys: Sequence["Key"]) -> "Key":
        return Key([concat(same) for same in zip(*(key.parts for key in keys), strict=True)])

    def codes(self) -> Array:
        """One code for each row; NULL if any part of its key is."""
        codes = combine([part.codes for part in self.parts])
        for part in self.parts if len(self.parts) > 1 else ():
            codes[part.codes == NULL] = NULL
        return codes

    def name(self, row: int) -> str:
        return listed(part.name(row) for part in self.parts)


@dataclass(slots=True)
class Lines:
    """The lines of a long table: a location each, with its score, and its rank if the table has both."""

    ids: Array
    scores: Array
    ranks: Array | None = None
    names: Labels | None = None  # the ids with their text, if ties go by it

    def __getitem__(self, rows: slice | Array) -> "Lines":
        ranks = None if self.ranks is None else self.ranks[rows]
        return Lines(
            self.ids[rows], self.scores[rows], ranks, None if self.names is None else self.names[rows]
        )

    @staticmethod
    def concat(parts: Sequence["Lines"]) -> "Lines":
        return Lines(
            concat([part.ids for part in parts]),
            concat([part.scores for part in parts]),
            concat([part.ranks for part in parts]),
            concat([part.names for part in parts]),
        )


@dataclass(slots=True)
class Points:
    """The lines of a trajectory. A position is two numbers."""

    day: Labels
    time: Array
    position: Array

    def __getitem__(self, rows: slice | Array) -> "Points":
        return Points(self.day[rows], self.time[rows], self.position[rows])

    @staticmethod
    def concat(parts: Sequence["Points"]) -> "Points":
        return Points(
            concat([part.day for part in parts]),
            concat([part.time for part in parts]),
            concat([part.position for part in parts]),
        )


@dataclass(slots=True)
class Rows:
    """Some rows of one input, or of several once they are paired. What they lack is None or absent."""

    size: int
    numbers: dict[Input, Array]  # where each row is in each input
    predictions: Predictions | None = None
    sequences: Ragged | None = None  # predictions by step, until each step becomes a row
    lines: Lines | None = None  # predictions by line, until each key becomes a row
    points: Points | None = None  # a trajectory by line, until each day becomes a row
    generated_days: Ragged | None = None  # then the positions of each day, in time order
    true_days: Ragged | None = None
    truth: Truth | None = None
    label_words: Ragged | None = None  # the ids that labels would hold if they were lists after all
    key: Key | None = None
    user: Array | None = None
    time: Array | None = None
    step: Array | None = None
    columns: dict[str, Labels] = field(default_factory=dict)  # carried along, by the names asked for
    stored_exclusion: dict[Own, Labels] = field(default_factory=dict)  # what a per-row file says of it
    step_columns: dict[str, Ragged] = field(default_factory=dict)  # the same, with a value per step
    shared: dict[tuple[Input, str], Labels] = field(default_factory=dict)  # that two inputs must agree on

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, rows: slice | Array) -> "Rows":
        """Rows by a slice or by their positions."""
        some = Rows(len(range(self.size)[rows]) if isinstance(rows, slice) else len(rows), {})
        for name in _SINGLE:
            if (column := getattr(self, name)) is not None:
                setattr(some, name, column[rows])
        for name in _SEVERAL:
            setattr(some, name, {key: column[rows] for key, column in getattr(self, name).items()})
        return some

    @staticmethod
    def concat(parts: Sequence["Rows"]) -> "Rows":
        """Predictions are ranked where they are read, so these must have none."""
        whole = Rows(sum(map(len, parts)), {})
        for name in _SINGLE:
            if name != "label_words":
                setattr(whole, name, concat([getattr(part, name) for part in parts]))
        if any(part.label_words is not None for part in parts):
            whole.label_words = concat([part.label_words or _no_words(len(part)) for part in parts])
        for name in _SEVERAL:
            each = [getattr(part, name) for part in parts]
            setattr(whole, name, {key: concat([columns[key] for columns in each]) for key in each[0]})
        return whole

    def take_over(self, other: "Rows") -> None:
        """Add what the same rows of another input have."""
        for name in _SINGLE:
            if getattr(self, name) is None:
                setattr(self, name, getattr(other, name))
        for name in _SEVERAL:
            getattr(self, name).update(getattr(other, name))

    def blame(self, input: Input) -> "_Blame":
        """A context that gives a fault in one of these rows its place in an input."""
        return _Blame(self, input)


_SINGLE = (
    *("predictions", "sequences", "lines", "truth", "label_words", "key", "user", "time", "step"),
    *("points", "generated_days", "true_days"),
)
_SEVERAL = ("numbers", "columns", "stored_exclusion", "step_columns", "shared")


def _no_words(rows: int) -> Ragged:
    return Ragged(np.zeros(0, np.int64), shape=(rows, 0))


class InputFault(InputError):
    """A fault in a row of an input. Whoever holds that input adds the name of its file."""

    def __init__(
        self, input: Input, row: int, cause: str, columns: Sequence[str] = (), step: int | None = None
    ) -> None:
        super().__init__(f"{input}, row {row}: {cause}")
        self.input, self.row, self.cause, self.columns, self.step = input, row, cause, columns, step

    def at(self, place: str) -> str:
        """The message, given the words for where its row is."""
        step = "" if self.step is None else f", step {self.step}"
        return f"{place}{step}: {self.cause}"


class _Blame(NamedTuple):
    rows: Rows
    input: Input

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, trace: TracebackType | None) -> None:
        if isinstance(error, RowError):
            number = int(self.rows.numbers[self.input][error.row])
            step = None if self.rows.step is None else int(self.rows.step[error.row])
            raise InputFault(self.input, number, error.cause, step=step) from None
