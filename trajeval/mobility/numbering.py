"""Long columns that are read in chunks, in little more memory than they take in the end."""

from typing import NamedTuple

import numpy as np

from trajeval.core.arrays import Array, blocks_of, concat
from trajeval.core.blockwise import Growing
from trajeval.core.ids import Index, Labels
from trajeval.mobility.timeline import distinct

_GROWTH = 1.1  # of the labels, after which their index is renewed


class Numbered(NamedTuple):
    """A column whose labels are numbered from 0, so that each is kept only once."""

    numbers: Array
    names: Labels

    @staticmethod
    def of(labels: Labels) -> "Numbered":
        first, numbers = distinct(labels.codes)
        return Numbered(numbers, labels[first])

    def only(self, rows: Array) -> "Numbered":
        """Without the labels that these rows lack."""
        numbers = self.numbers[rows]
        is_used = np.bincount(numbers, minlength=len(self.names)) > 0
        renumbered = np.cumsum(is_used, dtype=np.int32) - 1
        return Numbered(renumbered[numbers], self.names[np.flatnonzero(is_used)])


class Numbering:
    """Numbers labels as their chunks arrive.

    The index of the labels so far is renewed only now and then. A label that it lacks gets a new number in
    each chunk, and those become one at the end.
    """

    def __init__(self, expected: int) -> None:
        self._numbers, self._names, self._taken = Growing(expected), list[Labels](), 0
        self._known = Index(np.zeros(0, np.int64))

    def append(self, part: Labels) -> None:
        numbers = self._known.find(part.codes).astype(np.int32)
        unknown = np.flatnonzero(numbers < 0)
        new = Numbered.of(part[unknown])
        numbers[unknown] = new.numbers + self._taken
        self._numbers.append(numbers)
        self._names.append(new.names)
        self._taken += len(new.names)
        if self._taken > _GROWTH * len(self._known):
            self._known = Index(concat([names.codes for names in self._names]))

    def whole(self) -> Numbered:
        numbers, shared = self._numbers.whole(), Numbered.of(concat(self._names))
        self._names = []
        for some in blocks_of(len(numbers)):
            numbers[some] = shared.numbers.take(numbers[some])
        return Numbered(numbers, shared.names)
