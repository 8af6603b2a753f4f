"""Long columns that are read in chunks, in little more memory than they take in the end."""

from typing import NamedTuple

import numpy as np

from trajeval.core.arrays import Array, concat
from trajeval.core.ids import Index, Labels
from trajeval.mobility.timeline import distinct

_BLOCK = 1 << 18
_GROWTH = 1.25  # of the labels, after which their index is renewed


class Growing:
    """An array that grows in place, where joining its chunks at the end would need room for it twice."""

    def __init__(self) -> None:
        self._values: Array | None = None

    def append(self, part: Array) -> None:
        if self._values is None:
            self._values = part.copy()
            return
        size = len(self._values)
        self._values = self._values.astype(np.result_type(self._values, part), copy=False)
        self._values.resize(size + len(part), refcheck=False)
        self._values[size:] = part

    def whole(self) -> Array:
        assert self._values is not None
        values, self._values = self._values, None
        return values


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
    """Joins chunks that were each numbered alone.

    The index of the labels so far is renewed only now and then. A label that it lacks gets a new number each
    time, and those become one at the end.
    """

    def __init__(self) -> None:
        self._numbers, self._names, self._taken = Growing(), list[Labels](), 0
        self._known = Index(np.zeros(0, np.int64))

    def append(self, part: Numbered) -> None:
        numbers = self._known.find(part.names.codes).astype(np.int32)
        new = np.flatnonzero(numbers < 0)
        numbers[new] = np.arange(self._taken, self._taken + len(new))
        self._numbers.append(numbers.take(part.numbers))
        self._names.append(part.names[new])
        self._taken += len(new)
        if self._taken > _GROWTH * len(self._known):
            self._known = Index(concat([names.codes for names in self._names]))

    def whole(self) -> Numbered:
        numbers, shared = self._numbers.whole(), Numbered.of(concat(self._names))
        self._names = []
        for start in range(0, len(numbers), _BLOCK):
            block = numbers[start : start + _BLOCK]
            block[:] = shared.numbers.take(block)
        return Numbered(numbers, shared.names)
