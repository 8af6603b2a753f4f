"""The slices of a result: their names and order."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np

from trajeval.core.arrays import Array, lazy
from trajeval.core.cells import Cells, Groups, Keys, chosen
from trajeval.core.ids import NULL, Index, Labels, Name, combine
from trajeval.io.files import natural
from trajeval.reading.carried import Bucketed
from trajeval.stats.buckets import Buckets

By: TypeAlias = dict[str, Name]  # what a slice has in each column


def slice_name(by: By, link: str = "=") -> str:
    return ", ".join(f"{column}{link}{'null' if value is None else value}" for column, value in by.items())


class Breakdown:
    """The slices by some columns at once, in the order in which they are shown.

    `columns` has the name to show for each column that was asked for.
    """

    def __init__(self, cells: Cells, columns: Mapping[str, str], bucketed: Mapping[str, Bucketed]) -> None:
        self.by = by = tuple(columns)
        self.columns = list(columns.values())
        self._buckets = {
            name: Buckets(cells.keys[name], cells.rows, bucketed[name]) for name in by if name in bucketed
        }
        groups = Groups(chosen(self.bucket(cells).keys, by), len(cells.rows))
        order = np.lexsort([_display_order(groups.keys[name]) for name in reversed(by)])
        self.keys = [groups.keys[name][order] for name in by]
        self.rows = groups.sum(cells.rows)[order]
        self._index = Index(combine([key.codes for key in self.keys]))

    def __len__(self) -> int:
        return len(self.rows)

    def bucket(self, cells: Cells) -> Cells:
        """The same cells, with buckets in place of the numbers that they hold."""
        in_buckets: Keys = {name: buckets(cells.keys[name]) for name, buckets in self._buckets.items()}
        return cells._replace(keys={**cells.keys, **in_buckets})

    def arrange(self, keys: Keys, *tables: Array) -> list[Array]:
        """Tables with a column per key, in this order of slices; NaN for a slice that has none."""
        codes = combine([keys[name].codes for name in self.by])
        column = np.full(len(self), -1)
        column[self._index.find(codes)] = np.arange(len(codes))
        arranged = [table.take(column, axis=-1).astype(np.float64, copy=False) for table in tables]
        for table in arranged:
            table[..., column < 0] = np.nan
        return arranged

    @lazy
    def names(self) -> dict[str, list[Name]]:
        return {column: key.tolist() for column, key in zip(self.columns, self.keys, strict=True)}


class Slicing:
    """All slices of a result: those of each breakdown in turn."""

    def __init__(
        self, cells: Cells, by: Sequence[str], bucketed: Mapping[str, Bucketed], breakdown: str = "crossed"
    ) -> None:
        # `trip:4` is shown as `trip`, unless that would name two columns.
        short = [bucketed[name].column if name in bucketed else name for name in by]
        self.columns = [one if short.count(one) == 1 else name for one, name in zip(short, by, strict=True)]
        crossed = dict(zip(by, self.columns, strict=True))
        separate = [{name: column} for name, column in crossed.items()]
        asked = {"crossed": [crossed], "separate": separate, "both": [*separate, crossed]}[breakdown]
        self.breakdowns = [Breakdown(cells, one, bucketed) for one in (asked if len(by) > 1 else [crossed])]
        self.rows = np.concatenate([one.rows for one in self.breakdowns])

    def __len__(self) -> int:
        return len(self.rows)

    def by(self, at: int) -> By:
        """What the slice with this number has in each column of its breakdown."""
        for breakdown in self.breakdowns:
            if at < len(breakdown):
                return {column: values[at] for column, values in breakdown.names.items()}
            at -= len(breakdown)
        raise IndexError(at)


def _display_order(key: Labels) -> Array:
    """A number for each label: numbers and categories ascending, then text in natural order, then null."""
    if key.text is None or isinstance(key.text, np.ndarray):
        return np.where(key.codes == NULL, np.iinfo(np.int64).max, key.codes)
    _, first, which = np.unique(key.codes, return_index=True, return_inverse=True)
    names = key[first].tolist()
    order = sorted(range(len(names)), key=lambda at: _sort_key(names[at]))
    return np.argsort(order)[which]


def _sort_key(name: Name) -> tuple[int, object]:
    if name is None:
        return 2, 0
    return (1, natural(name)) if isinstance(name, str) else (0, name)
