"""Ids that are each a list of numbers, as grid cells and generated semantic ids are."""

from dataclasses import dataclass

import numpy as np

from trajeval.core.arrays import Array, Ragged
from trajeval.core.errors import refuse
from trajeval.core.ids import NULL, composite_ids
from trajeval.core.truth import Truth
from trajeval.io.table import Column, Frame
from trajeval.io.values import as_ids, as_lists, each
from trajeval.rankers.lists import RankedLists
from trajeval.reading.base_layout import Layout, located
from trajeval.reading.column_profile import by_step
from trajeval.reading.rows import Rows
from trajeval.reading.truths import TruthLayout


@dataclass(frozen=True)
class Codes:
    """A column whose ids have `length` numbers each. A row has a list of them, or just one."""

    column: str
    length: int
    in_lists: bool

    def describe(self, what: str) -> str:
        return located(f"{what} of {self.length} numbers", self.column)

    def read(self, frame: Frame) -> Ragged:
        cells = frame.columns[self.column]
        return each(self._ids, by_step(cells)) if self.in_lists else Ragged.of(self._ids(cells)[:, None])

    def _ids(self, cells: Column) -> Array:
        """The ids that `x+y` gives for the same numbers in a column each."""
        parts = each(as_ids, as_lists(cells).items)
        is_whole = parts.lengths == self.length
        is_null = parts.count(parts.values != NULL) == 0
        refuse(~is_whole & ~is_null, f"an id does not have {self.length} numbers, as the first one has.")
        ids = np.full(len(parts), NULL)
        ids[is_whole] = composite_ids(list(parts.values[parts.spread(is_whole)].reshape(-1, self.length).T))
        return ids


@dataclass(frozen=True)
class CodedRanking(Layout):
    codes: Codes

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.codes.column,)

    def describe(self) -> str:
        return self.codes.describe("ranked ids" if self.codes.in_lists else "one id")

    def read(self, frame: Frame, rows: Rows) -> None:
        rows.predictions = RankedLists(self.codes.read(frame))


@dataclass(frozen=True)
class CodedTruth(TruthLayout):
    codes: Codes

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.codes.column,)

    def describe(self) -> str:
        return self.codes.describe("true ids" if self.codes.in_lists else "one label")

    def read(self, frame: Frame, rows: Rows) -> None:
        rows.truth = Truth(self.codes.read(frame))
