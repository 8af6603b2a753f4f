"""Counting in a matrix that arrives in blocks of columns, where a true score may come last."""

import numpy as np

from trajeval.core.arrays import Array, blocks_of
from trajeval.core.counting import UNRANKED, Masks, count_many, keys_of, refuse_nan
from trajeval.core.scores import LazyMatrix, lowest
from trajeval.core.selecting import best_columns

_MOST_KEPT = 1 << 23  # scores held by the single pass
_SORTED_AT_ONCE = 4096  # rows


def count_by_columns(
    scores: LazyMatrix, row: Array, column: Array, depth: int, nan_last: bool
) -> tuple[Array, Array]:
    """One pass finds the true scores, and usually their places too. Else a second one adds up counts."""
    one_each = np.array_equal(row, np.arange(len(scores)))
    shallow = one_each and 8 * depth <= scores.shape[1] and 4 * depth * len(scores) <= _MOST_KEPT
    leaders = _Leaders(depth, scores.shape[1]) if shallow else None
    by_column = np.argsort(column)
    ascending, targets = column[by_column], None
    for columns, block in scores.read(None if leaders else np.flatnonzero(np.bincount(column))):
        keys = keys_of(block, nan_last, 0)
        first, last = np.searchsorted(ascending, (columns[0], columns[-1] + 1))
        mine = by_column[first:last]
        targets = np.empty(len(row), keys.dtype) if targets is None else targets
        targets[mine] = keys[row[mine], np.searchsorted(columns, column[mine])]
        if leaders:
            refuse_nan(keys, 0)
            leaders = leaders if leaders.add(np.ascontiguousarray(keys.T)) else None
    if leaders and targets is not None and (places := leaders.places(targets)):
        return places
    if targets is None:  # no row has a true location, and yet a NaN is refused
        targets = np.zeros(0)
    above, equal = np.zeros((2, len(row)), np.int64)
    for _, block in scores.read(None):
        keys = keys_of(block, nan_last, 0)
        refuse_nan(keys, 0)
        counts = count_many(keys, row, targets, Masks())
        above += counts[0]
        equal += counts[1]
    return above, equal - 1


def top_by_columns(scores: LazyMatrix, depth: int, nan_last: bool) -> Array:
    """The best `depth` columns of each row, by merging the best of each block with those so far."""
    best = best_keys = None
    for columns, block in scores.read(None):
        chosen, keys = best_columns(keys_of(block, nan_last, 0), depth)
        chosen = columns[chosen]
        if best is not None and best_keys is not None:
            merged, keys = best_columns(np.hstack([best_keys, keys]), depth)
            chosen = np.take_along_axis(np.hstack([best, chosen]), merged, axis=1)
        best, best_keys = chosen, keys
    return np.asarray(best)


class _Leaders:
    """Each row's scores above a rising floor, which more than `depth` of its scores are known to reach."""

    def __init__(self, depth: int, width: int) -> None:
        self.rises_until = width // 2  # after that, raising the floor costs more than it saves
        self.depth, self.groups, self.seen = depth, 3 * depth + 2, 0
        self.kept: list[tuple[Array, Array]] = []  # rows, and their scores
        self.held = 0

    def add(self, columns: Array) -> bool:
        """Take a block as (columns, rows). False if too many scores would have to be kept."""
        if not self.seen:
            self.maxima = np.full((self.groups, columns.shape[1]), lowest(columns.dtype), columns.dtype)
            self.floor = self.maxima[0].copy()
        before, self.seen = self.seen, self.seen + len(columns)
        if before < self.rises_until:
            for at, scores in enumerate(columns, before):
                best = self.maxima[at % self.groups]
                np.maximum(best, scores, out=best)
            if before.bit_length() < self.seen.bit_length() or self.seen >= self.rises_until:
                self._raise_floor()
        flat = np.flatnonzero(columns > self.floor)
        self.kept.append((flat.astype(np.uint32) % np.uint32(columns.shape[1]), columns.ravel()[flat]))
        self.held += len(flat)
        return self.held <= _MOST_KEPT

    def _raise_floor(self) -> None:
        for some in blocks_of(len(self.floor), _SORTED_AT_ONCE):
            self.floor[some] = np.sort(np.ascontiguousarray(self.maxima[:, some].T))[:, -1 - self.depth]
        for at, (rows, scores) in enumerate(self.kept):
            found = np.flatnonzero(scores >= self.floor.take(rows))
            self.kept[at] = rows[found], scores[found]
        self.held = sum(len(rows) for rows, _ in self.kept)

    def places(self, targets: Array) -> tuple[Array, Array] | None:
        """None if a true score within `depth` equals its floor, since that tie was not kept."""
        above, equal = np.zeros((2, len(targets)), np.int64)
        for rows, scores in self.kept:
            own = targets.take(rows)
            np.add.at(above, rows[scores > own], 1)
            np.add.at(equal, rows[scores == own], 1)
        if ((targets == self.floor) & (above < self.depth)).any():
            return None
        ranked = targets > self.floor
        return np.where(ranked, above, UNRANKED), np.where(ranked, equal - 1, 0)
