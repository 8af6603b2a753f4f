"""The layouts of the truth. Each knows its columns, and turns a frame of them into true ids."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np

from trajeval.core.arrays import Array, Ragged
from trajeval.core.errors import RowError, refuse
from trajeval.core.scores import widened
from trajeval.core.truth import Truth
from trajeval.io.id_lists import Spelling, cell_lists, joined_ids, true_ids, words_of
from trajeval.io.score_rows import side_by_side
from trajeval.io.table import Frame
from trajeval.io.value_types import IdStyle
from trajeval.io.values import arrow_values, as_ids, as_numbers, as_records, each, number_lists
from trajeval.rankers.columns import ScoreColumns
from trajeval.rankers.stored import StoredPlacements
from trajeval.reading.base_layout import located
from trajeval.reading.profile import Selection
from trajeval.reading.rows import Rows

_ZEROS_CAUSE = (
    "the id 0 is there twice, as if it were padding. Pass `--ignore-label 0` if it is, `--truth-kind ids` if "
    "it is a location, or `--truth-kind grades` if these are grades, one for each score column."
)


class TruthLayout(ABC):
    one_label: ClassVar[bool] = False  # so that padding in its place is an error, and no empty set

    @property
    def columns(self) -> tuple[str, ...]:
        return ()

    @property
    def is_graded(self) -> bool:
        return False

    @property
    def is_long(self) -> bool:
        """Whether a key may have several lines, which together are its truth."""
        return False

    @abstractmethod
    def describe(self) -> str: ...

    @abstractmethod
    def read(self, frame: Frame, rows: Rows) -> None:
        """Give `rows` their truth, as it was saved."""


def _as_grades(values: Array) -> Array:
    return widened(values).astype(np.float64)


@dataclass(frozen=True)
class Sets(TruthLayout):
    """True ids in lists, or in a column each. `vouched` says that a flag calls them ids."""

    ids: Selection
    spelling: Spelling
    grades: str | None = None
    long: bool = False
    vouched: bool = False
    may_pad_with_zeros: bool = False

    @property
    def columns(self) -> tuple[str, ...]:
        return (*self.ids.columns, *([self.grades] if self.grades else []))

    @property
    def is_graded(self) -> bool:
        return self.grades is not None

    @property
    def is_long(self) -> bool:
        return self.long

    def describe(self) -> str:
        return located("true ids", self.ids) + (f" graded by {self.grades}" if self.grades else "")

    def read(self, frame: Frame, rows: Rows) -> None:
        lists = [cell_lists(frame.columns[name], self.spelling) for name in self.ids.columns]
        parts = [true_ids(cells, self.spelling, allows_loose=self.vouched) for cells in lists]
        if self.ids.is_side_by_side:
            for part in parts:
                refuse(part.lengths != 1, "expected one id in each column, but found a list.")
            ids = Ragged.of(np.stack([part.values for part in parts], axis=1))
        else:
            ids = joined_ids(parts)
            rows.label_words = words_of(frame.columns[self.ids.first], lists[0], self.spelling)
        if self.may_pad_with_zeros and ids.width != 1:
            refuse(ids.count(ids.values == 0) > 1, _ZEROS_CAUSE)
        rows.truth = Truth(ids, self._grades_of(frame, ids))

    def _grades_of(self, frame: Frame, ids: Ragged) -> Array | None:
        if self.grades is None:
            return None
        if self.long:
            refuse(ids.lengths != 1, "expected one id on each line, but found a list.")
            return _as_grades(as_numbers(frame.columns[self.grades]))
        grades = number_lists(frame.columns[self.grades])
        refuse(grades.lengths != ids.lengths, "the true ids and their grades differ in number.")
        return _as_grades(grades.values)


@dataclass(frozen=True)
class OneLabel(Sets):
    gathered_by_key: bool = False  # so that a key has as many labels as lines

    one_label: ClassVar[bool] = True

    def describe(self) -> str:
        return located("true ids" if self.gathered_by_key else "one label", self.ids)

    def read(self, frame: Frame, rows: Rows) -> None:
        labels = frame.columns[self.ids.first]
        is_plain = isinstance(labels, np.ndarray) and labels.ndim == 1 and labels.dtype == np.int64
        if is_plain and len(self.columns) == 1 and not self.spelling.verbatim:
            # These are their own codes, and the general way would take a tenth of a small batch's time.
            rows.truth = Truth(Ragged(labels, shape=(len(labels), 1)))
        else:
            super().read(frame, rows)


@dataclass(frozen=True)
class LabelPerStep(Sets):
    is_one_sequence: bool = False  # which has no others to be padded to the length of

    one_label: ClassVar[bool] = True

    def describe(self) -> str:
        return located("one label a step", self.ids)


@dataclass(frozen=True, kw_only=True)
class GradesWithin(TruthLayout):
    """A truth whose grades have no column of their own, which a flag could leave out."""

    is_binary: bool = False  # every grade above 0 counts as 1

    @property
    def is_graded(self) -> bool:
        return not self.is_binary

    def _grades(self, values: Array) -> Array:
        return np.sign(_as_grades(values)) if self.is_binary else _as_grades(values)

    def _with_use_of_grades(self, description: str) -> str:
        return f"{description} taken as true or false" if self.is_binary else description


@dataclass(frozen=True)
class GradedPairs(GradesWithin):
    """A list of structs, each with an id and a grade."""

    column: str
    id_field: str
    grade_field: str
    verbatim: bool = False

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column,)

    def describe(self) -> str:
        return self._with_use_of_grades(located("graded ids", self.column))

    def read(self, frame: Frame, rows: Rows) -> None:
        records = as_records(frame.columns[self.column])
        if records.unreadable is not None:
            refuse(records.unreadable, "the cell is no list of (id, grade) pairs, as the first rows are.")
        style = IdStyle.VERBATIM if self.verbatim else IdStyle.LABELS
        ids = each(partial(as_ids, style=style), arrow_values.member(records.items, self.id_field))
        grades = each(as_numbers, arrow_values.member(records.items, self.grade_field))
        rows.truth = Truth(ids, self._grades(grades.values))


@dataclass(frozen=True)
class GradeMatrix(GradesWithin):
    """A grade for every location."""

    values: Selection
    locations: ScoreColumns

    @property
    def columns(self) -> tuple[str, ...]:
        return self.values.columns

    def describe(self) -> str:
        return self._with_use_of_grades(located("a grade per location", self.values))

    def read(self, frame: Frame, rows: Rows) -> None:
        if self.values.is_side_by_side:
            lists = number_lists(side_by_side(frame, self.values.columns))
        else:
            lists = number_lists(frame.columns[self.values.first])
        width, grades = self.locations.width, widened(lists.values)
        refuse(lists.lengths != width, f"a grade per location makes {width:,} in each row.")
        if grades.dtype.kind == "f" and np.isnan(grades).any():
            row = int(lists.row_of(np.isnan(grades).argmax()))
            raise RowError(row, "a grade is NaN or null. Use 0 for not true.")
        true = np.flatnonzero(grades > 0)
        ids = Ragged(self.locations.locations(true % width), np.searchsorted(true, lists.offsets))
        rows.truth = Truth(ids, self._grades(grades[true]))


class SparseGrades(GradeMatrix):
    """A grade for some locations. `values` are the lists of their score columns and of their grades."""

    def describe(self) -> str:
        return self._with_use_of_grades("a sparse matrix of grades")

    def read(self, frame: Frame, rows: Rows) -> None:
        columns, grades = (number_lists(frame.columns[name]) for name in self.columns)
        ids = columns.holding(self.locations.locations(columns.values))
        rows.truth = Truth(ids, self._grades(grades.values)).filter(grades.values != 0)


@dataclass(frozen=True)
class GradedLines(TruthLayout):
    """A long table of predictions that grades each of its own lines."""

    column: str

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column,)

    @property
    def is_graded(self) -> bool:
        return True

    @property
    def is_long(self) -> bool:
        return True

    def describe(self) -> str:
        return f"a grade for each line in {self.column}"

    def read(self, frame: Frame, rows: Rows) -> None:
        assert rows.lines
        rows.truth = Truth(
            Ragged.of(rows.lines.ids[:, None]), _as_grades(as_numbers(frame.columns[self.column]))
        )


@dataclass(frozen=True)
class FirstColumn(TruthLayout):
    """Sampled negatives, after the true location's own score."""

    def describe(self) -> str:
        return "truth first"

    def read(self, frame: Frame, rows: Rows) -> None:
        rows.truth = Truth(Ragged.of(np.zeros((len(rows), 1), np.int64)))


@dataclass(frozen=True)
class StoredTruth(TruthLayout):
    """The truth that a per-row file was ranked against."""

    graded: bool

    @property
    def is_graded(self) -> bool:
        return self.graded

    def describe(self) -> str:
        return "their own truth"

    def read(self, frame: Frame, rows: Rows) -> None:
        assert isinstance(rows.predictions, StoredPlacements)
        rows.truth = rows.predictions.truth
