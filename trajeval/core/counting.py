"""The ranking kernel for score matrices: count the scores above and equal to each true one."""

import numpy as np

from trajeval.core.arrays import Array, Ragged, bisect, runs
from trajeval.core.errors import RowError
from trajeval.core.scores import LazyMatrix, comparable, half_keys, lowest, row_blocks

UNRANKED = -1
NAN_CAUSE = "a score is NaN or null. Fix the model's output, or pass `--nan last` to rank such scores last."
_SORT_FROM = 8  # true locations per row from which sorting the row beats a pass for each


def count_by_rows(
    scores: Array | LazyMatrix,
    row: Array,
    column: Array,
    depth: int,
    nan_last: bool,
    excluded: Ragged | None = None,
) -> tuple[Array, Array]:
    """For each entry (row, column), rows ascending: the scores above it, and the others equal to it.

    An entry with at least `depth` scores above it may come back UNRANKED. The `excluded` columns of each
    row do not count towards that depth, though they are in the counts.
    """
    if len(row) == len(scores) and not np.count_nonzero(row[1:] == row[:-1]):
        return _count_one_each(scores, row, column, nan_last)
    above, tied = np.full(len(row), UNRANKED), np.zeros(len(row), np.int64)
    masks = Masks()
    for start, block in row_blocks(scores):
        keys = keys_of(block, nan_last, start)
        first, last = np.searchsorted(row, (start, start + len(keys)))
        local = row[first:last] - start
        targets = keys[local, column[first:last]]
        floor = floor_of(
            keys, depth, start, None if excluded is None else excluded[start : start + len(keys)]
        )
        near = np.arange(len(local)) if floor is None else np.flatnonzero(targets >= floor[local])
        if floor is not None and len(near) > 2 * len(keys):  # each would cost a pass over its whole row
            keys = _from_floor_up(keys, floor)
        above[first + near], equal = count_many(keys, local[near], targets[near], masks)
        tied[first + near] = equal - 1
    return above, tied


def _count_one_each(
    scores: Array | LazyMatrix, row: Array, column: Array, nan_last: bool
) -> tuple[Array, Array]:
    above, tied = np.empty((2, len(row)), np.int64)
    masks = Masks()
    for start, block in row_blocks(scores):
        rows = slice(start, start + len(block))
        own = row[: len(block)], column[rows]
        keys = half_keys(block, block[own]) if block.itemsize == 2 else None
        if keys is None:
            keys = keys_of(block, nan_last, start)
        above[rows], equal = masks.count(keys, keys[own], start)
        tied[rows] = equal - 1
    return above, tied


def keys_of(block: Array, nan_last: bool, start: int) -> Array:
    keys, nan = comparable(block, nan_last)
    if nan is not None:
        raise RowError(start + int(nan.any(axis=1).argmax()), NAN_CAUSE)
    return keys


def refuse_nan(keys: Array, start: int) -> None:
    if keys.dtype.kind == "f" and np.isnan(keys.max()):
        raise RowError(start + int(np.isnan(keys).any(axis=1).argmax()), NAN_CAUSE)


class Masks:
    """Reusable comparison masks, padded to whole 64-bit words so that they can be counted as bits."""

    def __init__(self) -> None:
        self.buffer, self.width = np.zeros((0, 2, 0), bool), 0

    def count(
        self, keys: Array, targets: Array, start: int, lows: Array | None = None
    ) -> tuple[Array, Array]:
        """Per row, the keys above its target and those equal to it, or with `lows` between the two."""
        rows, width = keys.shape
        lows = targets if lows is None else lows
        if abs(keys.strides[0]) < abs(keys.strides[1]) or width < 32:
            above, below = _count_down(np.ascontiguousarray(keys.T), lows, targets)
        else:
            if len(self.buffer) < rows or self.width != width:
                self.buffer, self.width = np.empty((rows, 2, -(-width // 64) * 64), bool), width
                self.buffer[:, :, width:] = False
            masks = self.buffer[:rows]
            np.greater(keys, targets[:, None], out=masks[:, 0, :width])
            np.less(keys, lows[:, None], out=masks[:, 1, :width])
            words = np.bitwise_count(np.packbits(masks).view(np.uint64)).reshape(2 * rows, -1)
            if width <= 512:  # numpy sums long rows fast, and short ones slowly
                counts = words.T.astype(np.int16, order="C").sum(axis=0, dtype=np.int16)
            else:
                counts = np.add.reduce(words, 1, np.int32)
            above, below = counts[::2], counts[1::2]
        equal = width - above - below  # a NaN is neither above nor below, so it hides among these
        if equal.max() > 1 or width == 1:
            refuse_nan(keys, start)
        return above, equal


def _count_down(columns: Array, lows: Array, targets: Array) -> tuple[Array, Array]:
    """Keys above each target and below each low, when each target's keys run down a column."""
    above, below = np.zeros((2, len(targets)), np.int32)
    for start in range(0, len(columns), 255):  # so many fit a byte
        part = columns[start : start + 255]
        above += (part > targets).view(np.uint8).sum(axis=0, dtype=np.uint8)
        below += (part < lows).view(np.uint8).sum(axis=0, dtype=np.uint8)
    return above, below


def floor_of(keys: Array, depth: int, start: int, excluded: Ragged | None = None) -> Array | None:
    """Per row, a key that at least `depth` keys reach: the depth-th best of the maxima of many groups.

    None if the rows are too short for that to help. A NaN is refused.
    """
    rows, width = keys.shape
    layers = width // max(4 * (depth + (0 if excluded is None else excluded.longest())), 256)
    if layers < 2:
        refuse_nan(keys, start)
        return None
    groups = width // layers
    maxima = keys[:, : layers * groups].reshape(rows, layers, groups).max(axis=1)
    refuse_nan(np.hstack([maxima, keys[:, layers * groups :]]), start)  # a NaN is its group's maximum
    if excluded is not None:  # a group with an excluded key vouches for nothing
        maxima[excluded.row_index(), excluded.values % groups] = maxima.min()
    maxima.partition(groups - depth, axis=1)
    return np.asarray(maxima[:, groups - depth])


def reaching(keys: Array, floor: Array, most: int) -> tuple[Array, Array] | None:
    """The rows and columns of the keys that reach their row's floor. None if they are more than `most`."""
    reached = keys >= floor[:, None]
    if np.count_nonzero(reached) > most:  # as under wide ties
        return None
    return np.divmod(np.flatnonzero(reached), keys.shape[1])


def _from_floor_up(keys: Array, floor: Array) -> Array:
    """A narrower matrix with the same keys from each row's floor up, if those are few."""
    found = None if keys.dtype == bool else reaching(keys, floor, keys.size // 8)
    if found is None:
        return keys
    row, column = found
    slot = runs(row).slot_index()
    # The filling ties with no target: a row whose floor is that low keeps all its keys, and gets none.
    narrow = np.full((len(keys), slot.max() + 1), lowest(keys.dtype), keys.dtype)
    narrow[row, slot] = keys[row, column]
    return narrow


def count_many(
    keys: Array, row: Array, targets: Array, masks: Masks, lows: Array | None = None
) -> tuple[Array, Array]:
    """`Masks.count` for any number of targets per row, rows ascending."""
    rows, width = keys.shape
    lows = targets if lows is None else lows
    if len(row) == rows and not np.count_nonzero(row[1:] == row[:-1]):
        return masks.count(keys, targets, 0, lows)
    above, equal = np.empty((2, len(row)), np.int64)
    if len(row) <= _SORT_FROM * rows:
        for start in range(0, len(row), rows):
            part = slice(start, start + rows)
            above[part], equal[part] = masks.count(keys[row[part]], targets[part], 0, lows[part])
        return above, equal
    ordered = np.sort(np.ascontiguousarray(keys), axis=1).ravel()
    below = bisect(ordered, row * width, width, lows, np.less)
    not_above = bisect(ordered, row * width, width, targets, np.less_equal)
    return width - not_above, not_above - below
