"""Rows of unequal length, and the small array operations that everything else shares."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Generic, TypeVar, cast

import numpy as np

Array = np.ndarray[Any, np.dtype[Any]]
T = TypeVar("T")


class lazy(Generic[T]):
    """A cached property. The standard one holds a class-wide lock on Python 3.11, which stalls threads."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self.compute = compute

    def __get__(self, owner: object, _: type) -> T:
        value = owner.__dict__[self.compute.__name__] = self.compute(owner)
        return value


def concat(parts: Sequence[T]) -> T:
    """Join columns end to end. A column that is no numpy array brings its own `concat`."""
    if len(parts) == 1 or parts[0] is None:
        return parts[0]
    for part in parts:
        if hasattr(part, "concat"):
            return cast(T, part.concat(parts))
    return cast(T, np.concatenate(cast(Sequence[Array], parts)))


def offsets_of(lengths: Array) -> Array:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def spans(starts: Array, lengths: Array) -> Array:
    """The ranges [start, start + length), end to end."""
    offsets = offsets_of(lengths)
    return np.asarray(np.repeat(starts - offsets[:-1], lengths) + np.arange(offsets[-1]))


def changes(*columns: Array) -> Array:
    """True where a run of equal entries begins."""
    fresh = np.zeros(len(columns[0]), bool)
    fresh[:1] = True
    for column in columns:
        fresh[1:] |= column[1:] != column[:-1]
    return fresh


def bisect(ordered: Array, starts: Array, width: int, targets: Array, before: np.ufunc) -> Array:
    """A binary search for all targets at once, each in the `width` sorted values from its start."""
    at = starts.copy()
    while width > 1:
        half = width // 2
        at += half * before(ordered[half - 1 :].take(at), targets)
        width -= half
    return np.asarray(at - starts + before(ordered[at], targets))


def blocks_of(size: int, most: int = 1 << 18) -> Iterator[slice]:
    """Stretches of a long array, so that working on it needs no temporary array of its size."""
    return (slice(start, min(start + most, size)) for start in range(0, size, most))


def runs(*columns: Array) -> "Ragged":
    """The runs of equal entries, as rows of the first column."""
    return Ragged(columns[0], np.append(np.flatnonzero(changes(*columns)), len(columns[0])))


class Ragged:
    """Rows of any length over one flat column. `width` is set when all rows are equally long."""

    def __init__(self, values: Any, offsets: Array | None = None, *, shape: Sequence[int] = ()) -> None:
        self.values = values
        self.width: int | None = None
        if offsets is None:
            self.rows, self.width = shape
            return
        self.__dict__["offsets"] = offsets
        self.rows = len(offsets) - 1
        if self.rows and offsets[-1] == offsets[1] * self.rows and (self.lengths == offsets[1]).all():
            self.width = int(offsets[1])

    @staticmethod
    def of(matrix: Any) -> "Ragged":
        rows, width, *rest = matrix.shape
        return Ragged(matrix.reshape(rows * width, *rest), shape=(rows, width))

    @staticmethod
    def concat(parts: Sequence["Ragged"]) -> "Ragged":
        values = concat([part.values for part in parts])
        width = parts[0].width
        if width is not None and all(part.width == width for part in parts):
            return Ragged(values, shape=(sum(part.rows for part in parts), width))
        return Ragged(values, offsets_of(np.concatenate([part.lengths for part in parts])))

    def __len__(self) -> int:
        return self.rows

    @lazy
    def offsets(self) -> Array:
        return np.arange(self.rows + 1) * (self.width or 0)

    @lazy
    def lengths(self) -> Array:
        return np.diff(self.offsets) if self.width is None else np.full(self.rows, self.width)

    def longest(self) -> int:
        return int(self.lengths.max(initial=0)) if self.width is None else self.width

    def spread(self, per_row: Array) -> Array:
        """Repeat each row's entry once per value of that row."""
        if self.width == 1:
            return per_row
        return np.repeat(per_row, self.lengths if self.width is None else self.width)

    def row_index(self) -> Array:
        return self.spread(np.arange(self.rows))

    def slot_index(self) -> Array:
        return np.arange(len(self.values)) - self.spread(self.offsets[:-1])

    def row_of(self, flat: Array | np.integer[Any] | int) -> Array:
        """The rows that hold the given flat positions."""
        if self.width:
            return np.asarray(flat // self.width)
        return np.asarray(np.searchsorted(self.offsets, flat, "right") - 1)

    def holding(self, values: Any) -> "Ragged":
        """The same rows over other values."""
        other = Ragged.__new__(Ragged)
        other.__dict__.update(self.__dict__, values=values)
        return other

    def merged(self, bounds: Array) -> "Ragged":
        """One row for the rows from each of `bounds` up to the next."""
        return Ragged(self.values, bounds if self.width == 1 else self.offsets[bounds])

    def count(self, flags: Array) -> Array:
        return np.bincount(self.row_of(np.flatnonzero(flags)), minlength=self.rows)

    def filter(self, keep: Array) -> "Ragged":
        kept = np.flatnonzero(keep)
        return Ragged(self.values[kept], np.searchsorted(kept, self.offsets))

    def head(self, depth: int) -> "Ragged":
        """Each row cut to its first `depth` values."""
        if self.width is not None:
            return self if self.width <= depth else Ragged.of(self.matrix()[:, :depth])
        lengths = np.minimum(self.lengths, depth)
        return Ragged(self.values[spans(self.offsets[:-1], lengths)], offsets_of(lengths))

    def matrix(self) -> Array:
        values: Array = self.values.reshape(self.rows, self.width or 0)
        return values

    def blocks(self) -> Iterator[tuple[Array, Array]]:
        """Yield (rows, flat positions) for each set of equally long rows, so they can be used as a matrix."""
        order = np.argsort(self.lengths, kind="stable")
        for rows in np.split(order, runs(self.lengths[order]).offsets[1:-1]):
            if len(rows) and self.lengths[rows[0]]:
                yield rows, self.offsets[rows, None] + np.arange(self.lengths[rows[0]])

    def sorted(self) -> "Ragged":
        if self.width is not None:
            return Ragged.of(np.sort(self.matrix(), axis=1))
        values = self.values.copy()
        for _, flat in self.blocks():
            values[flat] = np.sort(values[flat], axis=1)
        return self.holding(values)

    def order(self, *keys: Array) -> Array:
        """Flat positions that sort each row by `keys`; as in `np.lexsort`, the last key leads."""
        order = np.arange(len(self.values))
        for _, flat in self.blocks():
            order[flat] = np.lexsort([key[flat] for key in keys], axis=1) + flat[:, :1]
        return order

    def repeats(self) -> Array:
        """True for each value that equals the one before it in its row."""
        same = np.zeros(len(self.values) + 1, bool)
        np.equal(self.values[1:], self.values[:-1], out=same[1:-1])
        same[self.offsets] = False
        return same[:-1]

    def __getitem__(self, rows: slice | Array) -> "Ragged":
        if isinstance(rows, slice):
            start, stop, _ = rows.indices(self.rows)
            if self.width is not None:
                values = self.values[start * self.width : stop * self.width]
                return Ragged(values, shape=(stop - start, self.width))
            offsets = self.offsets[start : stop + 1]
            return Ragged(self.values[offsets[0] : offsets[-1]], offsets - offsets[0])
        if self.width is not None and isinstance(self.values, np.ndarray) and self.values.ndim == 1:
            # numpy picks single values faster than rows of one.
            return Ragged.of(self.values[rows][:, None] if self.width == 1 else self.matrix()[rows])
        lengths = self.lengths[rows]
        return Ragged(self.values[spans(self.offsets[:-1][rows], lengths)], offsets_of(lengths))
