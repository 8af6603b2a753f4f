"""Sums by group: the one mergeable state behind means, slices, clusters and class counts."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from trajeval.core.aggregator import Aggregator
from trajeval.core.arrays import Array, concat
from trajeval.core.batch import Batch
from trajeval.core.ids import Labels, combine, group


class Groups:
    """Entries grouped by their keys. With no keys, all form one group."""

    def __init__(self, keys: Sequence[Labels], entries: int) -> None:
        if keys:
            self.order, self.starts = group(combine([key.codes for key in keys]))
        else:
            self.order, self.starts = np.arange(entries), np.zeros(min(entries, 1), np.int64)
        self.sizes = np.diff(self.starts, append=entries)
        self.keys = tuple(key[self.order[self.starts]] for key in keys)

    def __len__(self) -> int:
        return len(self.starts)

    def sum(self, values: Array, through: Array | None = None) -> Array:
        """Sum along the last axis. With `through`, entry i has the values at `through[i]`."""
        if len(self) == 1 and through is None:
            return np.asarray(values.sum(axis=-1, keepdims=True))
        ordered = np.take(values, self.order if through is None else through[self.order], axis=-1)
        if len(self) == len(self.order):
            return ordered
        return np.add.reduceat(ordered, self.starts, axis=-1)

    def index(self) -> Array:
        """The group of each entry."""
        index = np.empty(len(self.order), np.int64)
        index[self.order] = np.repeat(np.arange(len(self)), self.sizes)
        return index


class Cells(NamedTuple):
    """For each combination of keys: its rows, and per column their sum and squared deviations."""

    keys: tuple[Labels, ...]
    rows: Array
    sums: Array  # (columns, cells)
    scatter: Array | None = None  # kept only for intervals over independent rows

    @staticmethod
    def of_rows(keys: Sequence[Labels], values: Array, stand_in: Array | None, scatter: bool) -> "Cells":
        """Row i has the values `values[:, stand_in[i]]`."""
        if stand_in is None:
            stand_in = np.arange(values.shape[1])
        if not keys:
            rows = np.bincount(stand_in)
            used = np.flatnonzero(rows)
            sums = values[:, used] * rows[used]
            return Cells((), rows[used], sums, np.zeros_like(sums) if scatter else None).regroup(())
        groups = Groups(keys, len(stand_in))
        sums = groups.sum(values, stand_in)
        if not scatter:
            return Cells(groups.keys, groups.sizes, sums)
        deviations = values[:, stand_in] - (sums / groups.sizes)[:, groups.index()]
        return Cells(groups.keys, groups.sizes, sums, groups.sum(deviations**2))

    @staticmethod
    def merge(parts: Sequence["Cells"]) -> "Cells":
        if len(parts) == 1:
            return parts[0]
        keys = [concat(column) for column in zip(*(part.keys for part in parts), strict=True)]
        scatters = [part.scatter for part in parts if part.scatter is not None]
        rows, sums = np.hstack([part.rows for part in parts]), np.hstack([part.sums for part in parts])
        return Cells((), rows, sums, np.hstack(scatters) if scatters else None).regroup(keys)

    def regroup(self, keys: Sequence[Labels]) -> "Cells":
        """Merge the cells that share these keys."""
        groups = Groups(keys, len(self.rows))
        rows, sums = groups.sum(self.rows), groups.sum(self.sums)
        if self.scatter is None:
            return Cells(groups.keys, rows, sums)
        shift = self.sums / self.rows - (sums / rows)[:, groups.index()]
        return Cells(groups.keys, rows, sums, groups.sum(self.scatter + self.rows * shift**2))


class CellAggregator(Aggregator[Batch, tuple[Cells, ...], Cells | None]):
    """Sums that `cells` makes of each batch. Parts wait until merging them is worth a pass over all."""

    zero = ()

    @abstractmethod
    def cells(self, batch: Batch) -> Cells: ...

    def prepare(self, item: Batch) -> tuple[Cells, ...]:
        cells = self.cells(item) if len(item) else None
        return (cells,) if cells and len(cells.rows) else ()

    def reduce(self, left: tuple[Cells, ...], right: tuple[Cells, ...]) -> tuple[Cells, ...]:
        parts = left + right
        waiting = sum(len(part.rows) + 256 for part in parts[1:])
        return (Cells.merge(parts),) if parts and waiting > len(parts[0].rows) + 100_000 else parts

    def present(self, state: tuple[Cells, ...]) -> Cells | None:
        return Cells.merge(state) if state else None
