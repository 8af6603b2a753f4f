"""Work on a long array, block by block on several threads. Its temporary arrays then stay in cache."""

from collections.abc import Callable

import numpy as np

from trajeval.core.arrays import Array, blocks_of
from trajeval.core.pool import Pool

_SORTED_BY_ONE_THREAD = 1 << 18  # values


class Growing:
    """An array that is filled chunk by chunk, where joining them at the end would need room for it twice."""

    def __init__(self, expected: int) -> None:
        self._expected, self._filled = expected, 0
        self._room: Array | None = None  # what is not written to takes no memory

    def append(self, part: Array) -> None:
        filled, needed = self._filled, self._filled + len(part)
        room = part[:0] if self._room is None else self._room
        dtype = np.result_type(room, part)
        if needed > len(room) or dtype != room.dtype:
            earlier, room = room[:filled], np.empty(max(2 * needed, self._expected), dtype)
            room[:filled] = earlier
        room[filled:needed] = part
        self._room, self._filled = room, needed

    def whole(self) -> Array:
        assert self._room is not None
        values, self._room = self._room[: self._filled], None
        return values


def by_blocks(compute: Callable[[slice], Array], size: int, workers: int | None) -> Array:
    """The result of each block of `size` entries, end to end."""
    results = Growing(size)
    with Pool(workers) as pool:
        for part in pool.map(compute, list(blocks_of(size)) or [slice(0, 0)]):
            results.append(part)
    return results.whole()


def positions_where(holds: Callable[[slice], Array], size: int, workers: int | None) -> Array:
    """`np.flatnonzero` in 32 bits, of flags that are made for one block at a time."""
    return by_blocks(lambda some: (np.flatnonzero(holds(some)) + some.start).astype(np.int32), size, workers)


def for_blocks(change: Callable[[slice], None], size: int, workers: int | None) -> None:
    with Pool(workers) as pool:
        list(pool.map(change, blocks_of(size)))


def sort_in_place(values: Array, workers: int | None) -> None:
    """Split the values at their median until each thread has a part to sort."""
    with Pool(workers) as pool:
        parts = [values]
        while len(parts) < pool.workers and len(parts[0]) > _SORTED_BY_ONE_THREAD:
            parts = [half for halves in pool.map(_halves, parts) for half in halves]
        list(pool.map(np.ndarray.sort, parts))


def _halves(values: Array) -> tuple[Array, Array]:
    middle = len(values) // 2
    values.partition(middle)
    return values[:middle], values[middle:]
