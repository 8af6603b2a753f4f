"""Between Arrow arrays and numpy, through buffers: pyarrow's own conversions would import pandas."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa

from trajeval.core.arrays import Array, Ragged, offsets_of

_ARROW_TIME_UNITS = ("s", "ms", "us", "ns")


class ArrowColumn:
    """A flat column that numpy cannot hold: text, times, structs, or numbers with nulls."""

    ndim = 1

    def __init__(self, array: pa.Array) -> None:
        self.array = array

    def __len__(self) -> int:
        return len(self.array)

    @property
    def nbytes(self) -> int:
        return int(self.array.nbytes)

    def __getitem__(self, rows: slice | Array) -> "ArrowColumn":
        if isinstance(rows, slice):
            return ArrowColumn(self.array[rows])
        return ArrowColumn(self.array.take(to_arrow(np.flatnonzero(rows) if rows.dtype == bool else rows)))

    def tolist(self) -> list[Any]:
        return list(self.array.to_pylist())

    @staticmethod
    def concat(parts: Sequence["Array | ArrowColumn"]) -> "ArrowColumn":
        arrays = [to_arrow(part) for part in parts]
        if any(array.type != arrays[0].type for array in arrays):
            arrays = [array.cast(pa.string()) for array in arrays]
        return ArrowColumn(pa.concat_arrays(arrays))


@cache
def dtype_of(kind: pa.DataType) -> np.dtype[Any]:
    """The numpy type with the same bits as a type of numbers or times."""
    size = kind.bit_width // 8
    if pa.types.is_floating(kind):
        return np.dtype(f"f{size}")
    return np.dtype(f"u{size}" if pa.types.is_unsigned_integer(kind) else f"i{size}")


def to_numpy(array: pa.Array) -> Array:
    """Numbers, times or booleans; where the array is null, the value is arbitrary."""
    if pa.types.is_boolean(array.type):
        return _bits(array.buffers()[1], array)
    dtype = dtype_of(array.type)
    if not len(array):
        return np.zeros(0, dtype)
    return np.frombuffer(array.buffers()[1], dtype, len(array), array.offset * dtype.itemsize)


def _bits(buffer: pa.Buffer | None, array: pa.Array) -> Array:
    bits = np.unpackbits(np.frombuffer(buffer or b"", np.uint8), bitorder="little")
    return bits[array.offset : array.offset + len(array)].view(bool)


def nulls(array: pa.Array) -> Array:
    """True for each null."""
    if array.null_count in (0, len(array)):
        return np.full(len(array), bool(array.null_count))
    return ~_bits(array.buffers()[0], array)


def offsets(array: pa.Array) -> Array:
    """Where each string or list starts in its flat values, and where the last one ends."""
    if not len(array):
        return np.zeros(1, np.int64)
    large = pa.types.is_large_list(array.type) or pa.types.is_large_string(array.type)
    size = 8 if large else 4
    return np.frombuffer(array.buffers()[1], f"i{size}", len(array) + 1, array.offset * size).astype(np.int64)


def to_arrow(column: Array | Ragged | ArrowColumn, null: Array | None = None) -> pa.Array:
    """A column as an Arrow array. `null` marks which of its innermost numbers are null."""
    if isinstance(column, ArrowColumn):
        return column.array
    if isinstance(column, Ragged):
        return pa.LargeListArray.from_arrays(to_arrow(column.offsets), to_arrow(column.values, null))
    if column.dtype.kind in "fiub":
        data = np.packbits(column, bitorder="little") if column.dtype == bool else column
        return _from_buffers(pa.from_numpy_dtype(column.dtype), len(column), null, data)
    if column.dtype.kind in "Mm":
        return _times(column)
    if column.dtype.kind in "US" and column.ndim == 1:
        return _padded_texts(column)
    return pa.array(column)


def text_array(texts: Sequence[str | None]) -> pa.Array:
    """Python strings as an Arrow array."""
    filled = [text or "" for text in texts]
    data = "".join(filled).encode(errors="replace")
    sized = filled if data.isascii() else [text.encode(errors="replace") for text in filled]
    lengths = np.fromiter(map(len, sized), np.int64, len(sized))
    null = np.array([text is None for text in texts], bool) if None in texts else None
    return _strings(pa.string(), np.frombuffer(data, np.uint8), lengths, null)


def _padded_texts(column: Array) -> pa.Array:
    """numpy's strings or bytes, which are padded to one length."""
    is_bytes = column.dtype.kind == "S"
    letter = np.dtype(np.uint8 if is_bytes else np.uint32)
    letters = np.ascontiguousarray(column).view(letter).reshape(-1, column.itemsize // letter.itemsize)
    if not is_bytes and letters.max(initial=0) > 127:  # beyond ASCII, a letter is several bytes
        return text_array(column.tolist())
    lengths = np.strings.str_len(column)
    data = letters.astype(np.uint8, copy=False)[np.arange(letters.shape[1]) < lengths[:, None]]
    return _strings(pa.binary() if is_bytes else pa.string(), data, lengths, None)


def _strings(kind: pa.DataType, data: Array, lengths: Array, null: Array | None) -> pa.Array:
    if len(data) >= 2**31:
        raise OverflowError("a column holds more than 2 GiB of text")
    return _from_buffers(kind, len(lengths), null, offsets_of(lengths).astype(np.int32), data)


def _times(column: Array) -> pa.Array:
    """numpy's dates, times or durations."""
    null, unit = np.isnat(column), np.datetime_data(column.dtype)[0]
    if column.dtype == np.dtype("M8[D]"):
        return _from_buffers(pa.date32(), len(column), null, column.astype(np.int32))
    if unit not in _ARROW_TIME_UNITS:
        column = column.astype(f"{column.dtype.kind}8[s]")
    return _from_buffers(pa.from_numpy_dtype(column.dtype), len(column), null, column.view(np.int64))


def _from_buffers(kind: pa.DataType, length: int, null: Array | None, *buffers: Array) -> pa.Array:
    valid = None if null is None else pa.py_buffer(np.packbits(~null, bitorder="little"))
    data = [pa.py_buffer(np.ascontiguousarray(buffer)) for buffer in buffers]
    return pa.Array.from_buffers(kind, length, [valid, *data])


def with_nulls(array: pa.Array, null: Array) -> pa.Array:
    """The same array with nulls in these places too."""
    return array.take(to_arrow(np.arange(len(array)), null)) if null.any() else array


def one_piece(array: pa.Array | pa.ChunkedArray) -> pa.Array:
    """A chunked array as a plain one. `combine_chunks` would copy even a single chunk."""
    if not isinstance(array, pa.ChunkedArray):
        return array
    if not array.num_chunks:
        return pa.nulls(0, array.type)
    return array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()
