"""Ids that take no slot in their row's ranking. Each row of such a `Ragged` is distinct and ascending."""

from collections.abc import Iterator, Sequence

import numpy as np

from trajeval.core.arrays import Array, Ragged, blocks_of, offsets_of, spans
from trajeval.core.scores import LazyMatrix, comparable, widened
from trajeval.core.searching import matches
from trajeval.core.truth import Truth

_PAIRS_AT_ONCE = 1 << 20


def is_excluded(ids: Ragged, excluded: Ragged) -> Array:
    """Along `ids`, whether each is among its row's excluded ones."""
    found = np.zeros(len(ids.values), bool)
    # Searching many ids for one is a plain comparison.
    found[matches(excluded, ids)[0] if ids.width == 1 else matches(ids, excluded)[1]] = True
    return found


def union(parts: Sequence[Ragged]) -> Ragged:
    """Row by row, the ids that are in any of the parts."""
    if len(parts) == 1:
        return parts[0]
    offsets = offsets_of(np.sum([part.lengths for part in parts], axis=0))
    values, starts = np.empty(offsets[-1], np.int64), offsets[:-1].copy()
    for part in parts:
        values[spans(starts, part.lengths)] = part.values
        starts += part.lengths
    return Truth(Ragged(values, offsets)).cleaned().ids


class Tap:
    """Keeps the scores at some (row, column) pairs, rows ascending, as a matrix goes by."""

    def __init__(self, row: Array, column: Array) -> None:
        self.row, self.column = row, column
        self.scores = np.zeros(0)

    def on(self, matrix: LazyMatrix) -> LazyMatrix:
        """The same matrix. Once all of it has been read, `scores` is filled in."""

        def read(columns: Array | None) -> Iterator[tuple[int | Array, Array]]:
            by_column = np.argsort(self.column) if matrix.by_columns else np.zeros(0, np.int64)
            ascending = self.column[by_column]
            for at, block in matrix.read(columns):
                if len(self.scores) != len(self.row):
                    self.scores = np.zeros(len(self.row), block.dtype)
                if not matrix.by_columns:
                    some = slice(*self.row.searchsorted((at, at + len(block))))
                    self.scores[some] = _pick(block, self.row[some] - at, self.column[some])
                elif columns is None:
                    mine = by_column[slice(*ascending.searchsorted((at[0], at[-1] + 1)))]
                    self.scores[mine] = block[self.row[mine], np.searchsorted(at, self.column[mine])]
                yield at, block

        return LazyMatrix(matrix.shape, read, matrix.by_columns)


def _pick(block: Array, row: Array, column: Array) -> Array:
    if block.flags.c_contiguous:  # one index is several times faster than two
        return np.asarray(block.ravel().take(row * block.shape[1] + column))
    return np.asarray(block[row, column])


def count_among(scores: Ragged, row: Array, targets: Array, nan_last: bool) -> tuple[Array, Array]:
    """How many of its row's `scores` are above each target, and how many equal to it."""
    keys, _ = comparable(widened(scores.values), nan_last)
    targets, _ = comparable(widened(targets), nan_last)
    above, equal = np.zeros((2, len(row)), np.int64)
    if scores.width and np.array_equal(row, np.arange(len(scores))):  # one target for each row of a matrix
        matrix = scores.holding(keys).matrix()
        return scores.count(matrix > targets[:, None]), scores.count(matrix == targets[:, None])
    step = max(1, _PAIRS_AT_ONCE // max(scores.longest(), 1))
    for some in blocks_of(len(row), step):
        rivals = scores.holding(keys)[row[some]]
        own = rivals.spread(targets[some])
        above[some], equal[some] = rivals.count(rivals.values > own), rivals.count(rivals.values == own)
    return above, equal
