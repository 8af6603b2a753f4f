"""Sums by group: the one mergeable state behind means, slices, clusters and class counts."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from trajeval.core.arrays import Array, Ragged, concat, offsets_of
from trajeval.core.ids import NULL, Index, Labels, combine, group
from trajeval.core.ranked import ColumnName

Keys = Mapping[ColumnName, Labels]

_MERGE_FROM_NUMBERS = 400_000
_NUMBERS_PER_PART = 1024  # what a waiting part costs beyond its own numbers


def chosen(keys: Keys, names: Iterable[ColumnName]) -> dict[ColumnName, Labels]:
    return {name: keys[name] for name in names}


class Groups:
    """Entries grouped by their keys. With no keys, all form one group."""

    def __init__(self, keys: Keys, entries: int) -> None:
        if keys:
            self.order, self.starts = group(combine([key.codes for key in keys.values()]))
        else:
            self.order, self.starts = np.arange(entries), np.zeros(min(entries, 1), np.int64)
        self.sizes = np.diff(self.starts, append=entries)
        self.keys = {name: key[self.order[self.starts]] for name, key in keys.items()}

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

    keys: Keys
    rows: Array
    sums: Array  # (columns, cells)
    scatter: Array | None = None  # kept only where single rows are clusters

    @staticmethod
    def of_rows(keys: Keys, values: Array, stand_in: Array, scatter: bool = False) -> "Cells":
        """Row i has the values `values[:, stand_in[i]]`."""
        if not keys and len(stand_in):
            return _one_cell(values, np.bincount(stand_in), scatter)
        groups = Groups(keys, len(stand_in))
        sums = groups.sum(values, stand_in)
        if not scatter:
            return Cells(groups.keys, groups.sizes, sums)
        deviations = (sums / groups.sizes)[:, groups.index()]
        deviations -= values[:, stand_in]
        deviations **= 2
        return Cells(groups.keys, groups.sizes, sums, groups.sum(deviations))

    @staticmethod
    def counting(keys: Keys, name: ColumnName, lists: Ragged) -> "Cells":
        """How often each code is in the lists, by the keys of their rows. `name` is the key for the codes."""
        codes, counts = _occurrences(lists.values)
        found: dict[ColumnName, Labels] = {}
        if keys:
            groups, radix = Groups(keys, len(lists)), max(len(codes), 1)
            pairs, counts = _occurrences(
                lists.spread(groups.index()) * radix + Index(codes).find(lists.values)
            )
            found = {column: key[pairs // radix] for column, key in groups.keys.items()}
            codes = codes[pairs % radix]
        return Cells(found | {name: Labels(codes)}, counts, np.zeros((0, len(counts))))

    @staticmethod
    def joined(parts: Sequence["Cells"]) -> "Cells":
        """The cells of all parts, one after another, with the keys of the first."""
        keys = {name: concat([part.keys[name] for part in parts]) for name in parts[0].keys}
        rows = np.hstack([part.rows for part in parts])
        sums = np.hstack([part.sums for part in parts])
        if all(part.scatter is None for part in parts):
            return Cells(keys, rows, sums)
        # A part has no scatter if none of its cells needs any.
        scatters = [np.zeros_like(part.sums) if part.scatter is None else part.scatter for part in parts]
        return Cells(keys, rows, sums, np.hstack(scatters))

    @staticmethod
    def merge(parts: Sequence["Cells"]) -> "Cells":
        return parts[0] if len(parts) == 1 else Cells.joined(parts).by(parts[0].keys)

    def some(self, wanted: Array) -> "Cells":
        """The cells for which `wanted` is true."""
        at = np.flatnonzero(wanted)
        keys = {name: key[at] for name, key in self.keys.items()}
        scatter = None if self.scatter is None else self.scatter[:, at]
        return Cells(keys, self.rows[at], self.sums[:, at], scatter)

    def by(self, names: Iterable[ColumnName]) -> "Cells":
        """Merge the cells that share these keys."""
        groups = Groups(chosen(self.keys, names), len(self.rows))
        rows, sums = groups.sum(self.rows), groups.sum(self.sums)
        if self.scatter is None:
            return Cells(groups.keys, rows, sums)
        shift = self.sums / self.rows - (sums / rows)[:, groups.index()]
        return Cells(groups.keys, rows, sums, groups.sum(self.scatter + self.rows * shift**2))

    def sorted_within(self, names: Iterable[ColumnName], values: Array) -> tuple[Groups, Ragged]:
        """The groups of cells that share these keys, and the positions of their cells by rising value."""
        groups = Groups(chosen(self.keys, names), len(self.rows))
        return groups, Ragged(np.lexsort((values, groups.index())), offsets_of(groups.sizes))

    def shifted(self, name: str, offset: int) -> "Cells":
        """The same cells, with `offset` added to a key of numbers."""
        if name not in self.keys:
            return self
        codes = self.keys[name].codes
        return self._replace(keys={**self.keys, name: Labels(np.where(codes == NULL, NULL, codes + offset))})


def _one_cell(values: Array, rows: Array, scatter: bool) -> Cells:
    """Of `rows[i]` rows with the values `values[:, i]`. It works in one copy, as there may be many values."""
    used = np.flatnonzero(rows)
    rows, total = rows[used], rows.sum(keepdims=True)
    work = values.take(used, axis=1)
    work *= rows
    sums = work.sum(axis=1, keepdims=True)
    if not scatter:
        return Cells({}, total, sums)
    work /= rows
    work -= sums / total
    work **= 2
    work *= rows
    return Cells({}, total, sums, work.sum(axis=1, keepdims=True))


def _occurrences(codes: Array) -> tuple[Array, Array]:
    """The distinct codes, and how often each occurs. Small ones need no sort."""
    if len(codes) and codes.min() >= 0 and codes.max() < 4 * len(codes):
        counts = np.bincount(codes)
        distinct = np.flatnonzero(counts)
        return distinct, counts[distinct]
    return np.unique(codes, return_counts=True)


def _numbers_in(cells: Cells) -> int:
    return len(cells.rows) * (1 + len(cells.keys) + len(cells.sums))


def gathered(parts: list[Cells]) -> list[Cells]:
    """The same sums. Parts wait until merging them is worth a pass over the first, which is the largest."""
    waiting = sum(_numbers_in(part) + _NUMBERS_PER_PART for part in parts[1:])
    if parts and waiting > _numbers_in(parts[0]) + _MERGE_FROM_NUMBERS:
        return [Cells.merge(parts)]
    return parts
