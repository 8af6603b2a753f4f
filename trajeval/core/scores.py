"""Score matrices: their number types, and matrices that are read block by block."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from trajeval.core.arrays import Array
from trajeval.core.errors import InputError

BFLOAT16 = np.dtype([("bfloat16", "<u2")])
BLOCK_BYTES = 3 << 20  # a block and its masks stay in cache


def is_float(dtype: np.dtype[Any]) -> bool:
    return dtype.kind == "f" or dtype == BFLOAT16


def lowest(dtype: np.dtype[Any]) -> float:
    return -np.inf if dtype.kind == "f" else int(np.iinfo(dtype).min)


def widened(values: Array) -> Array:
    """bfloat16 as the float32 of the same value; any other type as it is."""
    if values.dtype != BFLOAT16:
        return values
    return (values.view(np.uint16).astype(np.uint32) << 16).view(np.float32)


def comparable(scores: Array, nan_last: bool) -> tuple[Array, Array | None]:
    """Scores in a form that numpy compares fast and in the same order, and a mask of NaNs hidden by it.

    Half floats, and all floats when NaN ranks last, become integers: sign times magnitude bits.
    """
    dtype = scores.dtype
    if not is_float(dtype) or (dtype.itemsize > 2 and not nan_last):
        return scores, None
    if dtype.itemsize > 8:
        raise InputError("`--nan last` needs scores of at most 64 bits. Save them as float64.")
    bits = scores.view(f"i{dtype.itemsize}")
    limits = np.iinfo(bits.dtype)
    infinity = _infinity(dtype)
    keys = bits & limits.max
    nan = keys > infinity if keys.size and keys.max() > infinity else None
    sign = bits >> (limits.bits - 1)
    keys ^= sign
    keys -= sign
    if nan is not None:
        keys[nan] = limits.min
    return keys, None if nan_last else nan


def half_keys(scores: Array, targets: Array) -> Array | None:
    """For half floats, integers that compare with each row's own target as the scores do.

    The bits already do so for a positive target, and reversed for a negative one, which is far less work
    than `comparable`. None if a NaN or a target of zero rules that out.
    """
    if not is_float(scores.dtype):
        return None
    bits, own, infinity = scores.view(np.int16), targets.view(np.int16), _infinity(scores.dtype)
    if not (own & 0x7FFF).all() or bits.max() > infinity or bits.view(np.uint16).max() > 0x8000 | infinity:
        return None
    return bits if own.min() > 0 else bits ^ ((own >> 15) & 0x7FFF)[:, None]


def _infinity(dtype: np.dtype[Any]) -> int:
    return 0x7F80 if dtype == BFLOAT16 else int(np.array(np.inf, dtype).view(f"i{dtype.itemsize}"))


class LazyMatrix:
    """A matrix that `read` yields in blocks of rows or of columns. A block is valid until the next one."""

    ndim = 2

    def __init__(
        self,
        shape: tuple[int, int],
        read: Callable[[Array | None], Iterator[tuple[Any, Array]]],
        by_columns: bool = False,
    ) -> None:
        # By rows, `read(None)` yields (first row, block). By columns, `read(columns)` yields
        # (column numbers, block) for at least the given columns.
        self.shape, self.read, self.by_columns = shape, read, by_columns

    def __len__(self) -> int:
        return self.shape[0]

    def __array__(self, dtype: object = None, copy: bool | None = None) -> Array:
        blocks = [block.copy() for _, block in self.read(None)]
        return np.concatenate(blocks, axis=int(self.by_columns))

    def __getitem__(self, rows: slice | Array) -> "Array | LazyMatrix":
        """Rows by a slice or by ascending numbers."""
        if isinstance(rows, slice) and not self.by_columns:
            return np.asarray(self)[rows]  # a reader that takes slices would otherwise read it many times
        chosen = np.arange(len(self))[rows]

        def read(columns: Array | None) -> Iterator[tuple[Any, Array]]:
            for at, block in self.read(columns):
                if self.by_columns:
                    yield at, block[chosen]
                    continue
                first, last = np.searchsorted(chosen, (at, at + len(block)))
                if first < last:
                    yield int(first), block[chosen[first:last] - at]

        return LazyMatrix((len(chosen), self.shape[1]), read, self.by_columns)


def negated(scores: Array) -> Array:
    """Scores in the opposite order, without overflow."""
    scores = widened(scores)
    return -scores if scores.dtype.kind == "f" else ~scores


def negated_matrix(matrix: Array | LazyMatrix) -> LazyMatrix:
    """A matrix in the opposite order, which takes no more memory than a block."""
    by_columns = isinstance(matrix, LazyMatrix) and matrix.by_columns

    def read(columns: Array | None) -> Iterator[tuple[Any, Array]]:
        blocks = matrix.read(columns) if isinstance(matrix, LazyMatrix) else row_blocks(matrix)
        return ((at, negated(block)) for at, block in blocks)

    return LazyMatrix((len(matrix), matrix.shape[1]), read, by_columns)


def block_rows(width: int, itemsize: int) -> int:
    """Small scores get no more rows than float32 does, as their masks are just as large."""
    return max(1, BLOCK_BYTES // max(1, width * max(itemsize, 4)))


def row_blocks(matrix: Array | LazyMatrix) -> Iterator[tuple[int, Array]]:
    if isinstance(matrix, LazyMatrix):
        yield from matrix.read(None)
        return
    step = block_rows(matrix.shape[1], matrix.itemsize)
    for start in range(0, len(matrix), step):
        yield start, matrix[start : start + step]
