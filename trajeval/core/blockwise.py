"""Work on a long array, block by block on several threads. Its temporary arrays then stay in cache."""

from collections.abc import Callable

import numpy as np

from trajeval.core.arrays import Array, blocks_of
from trajeval.core.pool import Pool

_SORTED_BY_ONE_THREAD = 1 << 18  # values


def by_blocks(compute: Callable[[slice], Array], size: int, workers: int | None) -> Array:
    """The result of each block of `size` entries, end to end. None may be longer than its block."""
    with Pool(workers) as pool:
        parts = pool.map(compute, list(blocks_of(size)) or [slice(0, 0)])
        first = next(parts)
        whole, filled = np.empty(size, first.dtype), len(first)  # what is not written to takes no memory
        whole[:filled] = first
        for part in parts:
            whole[filled : filled + len(part)] = part
            filled += len(part)
    return whole[:filled]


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
