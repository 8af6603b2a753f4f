"""The best columns of each row of a score matrix, best first; among equal scores, the lowest column first."""

import numpy as np

from trajeval.core.arrays import Array
from trajeval.core.counting import floor_of, keys_of, reaching
from trajeval.core.scores import LazyMatrix, comparable, negated, row_blocks

_MOST_PER_PLACE = 8  # keys that reach the floor, for each one wanted; beyond it a partition is quicker


def top_by_rows(scores: Array | LazyMatrix, depth: int, nan_last: bool) -> Array:
    blocks = row_blocks(scores)
    return np.concatenate([_top(keys_of(block, nan_last, start), depth, start) for start, block in blocks])


def _top(keys: Array, depth: int, start: int) -> Array:
    """Sort only the few keys of each row that reach its floor."""
    rows, width = keys.shape
    floor = floor_of(keys, depth, start)
    found = None if floor is None else reaching(keys, floor, _MOST_PER_PLACE * depth * rows)
    if found is None:
        return best_columns(keys, depth)[0]
    row, column = found
    first = np.searchsorted(row, np.arange(rows))
    return np.asarray(_best_first(keys[row, column], row, column, width)[first[:, None] + np.arange(depth)])


def _best_first(keys: Array, row: Array, column: Array, width: int) -> Array:
    """The columns, which ascend in each row, in the order of their rows and falling keys."""
    if keys.itemsize > 4 or int(row[-1] + 1) * width >= 2**30:
        return np.asarray(column[np.lexsort((negated(keys), row))])
    # Row, key and column fit one integer, and numpy sorts plain integers ten times as fast.
    integers, _ = comparable(keys, nan_last=True)
    return np.asarray(np.sort(((row << 32) - integers) * width + column) % width)


def best_columns(keys: Array, depth: int) -> tuple[Array, Array]:
    """The best columns of each row and their keys."""
    rows, width = keys.shape
    depth = min(depth, width)
    keys = np.ascontiguousarray(keys)
    edge = np.partition(keys, width - depth, axis=1)[:, width - depth, None]
    chosen = keys >= edge
    if np.count_nonzero(chosen) > rows * depth:
        level = keys == edge
        chosen = keys > edge
        room = depth - np.count_nonzero(chosen, axis=1, keepdims=True)
        chosen |= level & (np.cumsum(level, axis=1, dtype=np.int32) <= room)
    flat = np.flatnonzero(chosen).reshape(rows, depth)
    flat = np.take_along_axis(flat, np.argsort(negated(keys.ravel()[flat]), axis=1, kind="stable"), axis=1)
    return flat % width, keys.ravel()[flat]
