"""A list column read page by page, on several threads, without rebuilding its levels value by value.

Each page must prove from its levels that it holds no null and no empty list. Its PLAIN numbers then are
the data. Every other encoding, and the levels themselves, go to pyarrow as a tiny file with one flat column.
Whatever cannot be proved raises `Unproven`, and pyarrow reads the rest the usual way.
"""

import io
import zlib
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from pyarrow._parquet import ParquetReader

from trajeval.core.arrays import Array, Ragged, concat
from trajeval.core.pool import Pool
from trajeval.inputs.arrow import ArrowColumn, dtype_of, is_list, is_number, is_text, to_numpy
from trajeval.inputs.containers import thrift
from trajeval.inputs.containers.thrift import Long
from trajeval.inputs.files import File
from trajeval.inputs.table import CHUNK_BYTES

_DATA, _DICTIONARY, _DATA_V2 = 0, 2, 3
_PLAIN, _RLE, _RLE_DICTIONARY = 0, 3, 8
_PHYSICAL = {"INT32": 1, "INT64": 2, "FLOAT": 4, "DOUBLE": 5, "BYTE_ARRAY": 6, "FIXED_LEN_BYTE_ARRAY": 7}
_LARGEST_PAGE = 1 << 25  # several of these would be in flight at once


class Unproven(Exception):
    """These pages are unusual or damaged; pyarrow will know which."""


class _Page(NamedTuple):
    header: dict[int, Any]
    offset: int
    details: dict[int, Any]  # the header of its own kind

    @property
    def count(self) -> int:  # type: ignore[override]
        return int(self.details[1])

    @property
    def encoding(self) -> int:
        return int(self.details[4 if self.header[1] == _DATA_V2 else 2])


def _require(condition: object) -> None:
    if not condition:
        raise Unproven


def _flat(physical: int, dictionary: tuple[int, Any] | None, pages: list[tuple[int, int, Any]]) -> Any:
    """Decode (count, encoding, bytes) pages as a required, uncompressed column."""
    pieces = [b"PAR1"]
    if dictionary:
        size = len(dictionary[1])
        pieces += [
            thrift.write({1: _DICTIONARY, 2: size, 3: size, 7: {1: dictionary[0], 2: _PLAIN}}),
            dictionary[1],
        ]
    for count, encoding, data in pages:
        pieces += [
            thrift.write(
                {1: _DATA, 2: len(data), 3: len(data), 5: {1: count, 2: encoding, 3: _RLE, 4: _RLE}}
            ),
            data,
        ]
    rows, size = Long(sum(page[0] for page in pages)), Long(sum(map(len, pieces)) - 4)
    chunk = {1: physical, 2: [_PLAIN], 3: [b"v"], 4: 0, 5: rows, 6: size, 7: size, 9: Long(4)}
    leaf = {1: physical, 2: 2, 3: 0, 4: b"v"} | ({6: 0} if physical == _PHYSICAL["BYTE_ARRAY"] else {})
    group = {1: [{2: Long(4), 3: chunk}], 2: size, 3: rows}
    footer = thrift.write({1: 1, 2: [{4: b"schema", 5: 1}, leaf], 3: rows, 4: [group]})
    reader = ParquetReader()
    data = b"".join([*pieces, footer, len(footer).to_bytes(4, "little"), b"PAR1"])
    reader.open(pa.BufferReader(data), read_dictionary=[0] if dictionary and 6 in leaf else None)
    column = reader.read_all(use_threads=False).column(0)
    _require(len(column) == rows)
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def _levels(data: bytes, count: int, most: int) -> Array:
    """Levels are encoded as dictionary indices are, so a dictionary of 0, 1, 2, ... decodes them."""
    identity = np.arange(most + 1, dtype="<i4").tobytes()
    page = (count, _RLE_DICTIONARY, bytes([most.bit_length()]) + data)
    return to_numpy(_flat(_PHYSICAL["INT32"], (most + 1, identity), [page]))


@lru_cache(maxsize=16)  # with rows of one length, most pages have the same levels
def _row_starts(repetition: bytes, definition: bytes, count: int, defined: int) -> Array:
    if definition != thrift.write(count) + bytes([defined]):  # one run, of values that are all there
        _require((_levels(definition, count, defined) == defined).all())
    return np.flatnonzero(_levels(repetition, count, 1) == 0)


class ListPages:
    """One list column of one row group."""

    def __init__(self, file: File, chunk: Any, leaf: Any, kind: Any, rows: int) -> None:
        self.file, self.rows, self.defined = file, rows, leaf.max_definition_level
        self.start = min(filter(None, (chunk.dictionary_page_offset, chunk.data_page_offset)), default=0)
        self.stop = self.start + chunk.total_compressed_size
        self.compression, self.physical = chunk.compression.lower(), _PHYSICAL[chunk.physical_type]
        self.dtype = dtype_of(kind.value_type) if is_number(kind.value_type) else None
        self.dictionary: tuple[int, Any] | None = None

    @staticmethod
    def suits(file: File, chunk: Any, kind: Any) -> bool:
        if not file.local or not is_list(kind) or chunk.compression not in ("UNCOMPRESSED", "SNAPPY", "ZSTD"):
            return False
        sizes = {"INT32": 32, "FLOAT": 32, "INT64": 64, "DOUBLE": 64, "FIXED_LEN_BYTE_ARRAY": 16}
        item = kind.value_type
        return is_text(item) or (is_number(item) and sizes.get(chunk.physical_type) == item.bit_width)

    def lists(self, pool: Pool) -> Iterator[Ragged]:
        """Whole rows. A row may span pages, so the last one waits for the next page to start another."""
        waiting: list[Any] = []
        starts, delivered = np.zeros(0, np.int64), 0
        try:
            for values, fresh in pool.map(self._decode, self._bundles()):
                _require(waiting or (len(fresh) and fresh[0] == 0))
                size = sum(map(len, waiting))
                if waiting and len(fresh):
                    if fresh[0]:
                        waiting.append(values[: fresh[0]])
                    delivered += len(starts)
                    _require(delivered < self.rows)
                    yield Ragged(concat(waiting), np.append(starts, size + fresh[0]))
                    waiting, values, fresh = [], values[fresh[0] :], fresh - fresh[0]
                if not waiting:
                    starts = fresh
                waiting.append(values)
        except (pa.ArrowException, OSError, LookupError, ValueError, TypeError, RecursionError) as error:
            raise Unproven from error
        _require(delivered + len(starts) == self.rows)
        yield Ragged(concat(waiting), np.append(starts, sum(map(len, waiting))))

    def _bundles(self) -> Iterator[list[_Page]]:
        """Runs of data pages that make a frame of the usual size."""
        bundle: list[_Page] = []
        at, filled, known = self.start, 0, b"\xff"
        with open(self.file.path, "rb", buffering=0) as stream:
            while at < self.stop:
                stream.seek(at)
                data = stream.read(1024)
                if not data.startswith(known):
                    header, size = thrift.read_struct(data)
                    known = data[:size]
                page = _Page(header, at + size, header[{_DATA: 5, _DICTIONARY: 7, _DATA_V2: 8}[header[1]]])
                _require(
                    0 <= header[2] <= _LARGEST_PAGE and header[3] >= 0 and 0 <= page.count <= _LARGEST_PAGE
                )
                at = page.offset + header[3]
                _require(at <= self.stop)
                if header[1] == _DICTIONARY:
                    _require(self.dictionary is None and page.encoding in (_PLAIN, _DICTIONARY))
                    self.dictionary = page.count, self._inflate(self._payload(stream, page), header[2])
                    continue
                if bundle and (
                    filled >= CHUNK_BYTES or (page.encoding == _PLAIN) != (bundle[0].encoding == _PLAIN)
                ):
                    yield bundle
                    bundle, filled = [], 0
                bundle.append(page)
                filled += page.count * (self.dtype.itemsize if self.dtype else 16)
        if bundle:
            yield bundle

    def _payload(self, stream: io.FileIO, page: _Page) -> memoryview:
        data = memoryview(pa.allocate_buffer(page.header[3])).cast("B")
        stream.seek(page.offset)
        _require(stream.readinto(data) == len(data))
        _require(4 not in page.header or zlib.crc32(data) == page.header[4] & 0xFFFFFFFF)
        return data

    def _inflate(self, data: memoryview, size: int, compressed: bool = True) -> memoryview:
        if not compressed or self.compression == "uncompressed":
            _require(len(data) == size)
            return data
        # The codec would leave the rest of its buffer unwritten if the data were shorter than claimed.
        _require(self.compression != "snappy" or thrift.read_varint(bytes(data[:5]), 0)[0] == size)
        return memoryview(pa.Codec(self.compression).decompress(data, size)).cast("B")

    def _split(self, data: memoryview, page: _Page) -> tuple[Array, memoryview]:
        """Where rows start in a page, and its encoded values."""
        if page.header[1] == _DATA_V2:
            middle = page.details[6]
            end = middle + page.details[5]
            _require(0 <= middle <= end <= len(data))
            repetition, definition = data[:middle], data[middle:end]
            values = self._inflate(data[end:], page.header[2] - end, page.details.get(7, True))
        else:
            _require(page.details[3] == page.details[4] == _RLE)
            data = self._inflate(data, page.header[2])
            middle = 4 + int.from_bytes(data[:4], "little")
            end = middle + 4 + int.from_bytes(data[middle : middle + 4], "little")
            repetition, definition, values = data[4:middle], data[middle + 4 : end], data[end:]
        return _row_starts(bytes(repetition), bytes(definition), page.count, self.defined), values

    def _straight_into(self, target: Array, stream: io.FileIO, page: _Page) -> Array | None:
        """Read plain values that need no decompressing or checksum without a copy; gives where rows start."""
        stored = self.compression == "uncompressed" or page.details.get(7) is False
        if page.header[1] != _DATA_V2 or not stored or 4 in page.header:
            return None
        middle, end = page.details[6], page.details[6] + page.details[5]
        _require(0 <= middle <= end and end + len(target) == page.header[2] == page.header[3])
        stream.seek(page.offset)
        levels = stream.read(end)
        _require(stream.readinto(target.data) == len(target))
        return _row_starts(levels[:middle], levels[middle:], page.count, self.defined)

    def _decode(self, bundle: list[_Page]) -> tuple[Any, Array]:
        """The values of some pages, and where rows start among them."""
        plain = self.dtype is not None and bundle[0].encoding == _PLAIN
        itemsize = self.dtype.itemsize if self.dtype and plain else 0
        # One buffer for all, since numpy is slow on values that a page leaves unaligned.
        raw = np.frombuffer(pa.allocate_buffer(sum(page.count for page in bundle) * itemsize), np.uint8)
        starts, encoded, at = [], [], 0
        with open(self.file.path, "rb", buffering=0) as stream:
            for page in bundle:
                target = raw[at * itemsize : (at + page.count) * itemsize]
                fresh = self._straight_into(target, stream, page) if plain else None
                if fresh is None:
                    fresh, values = self._split(self._payload(stream, page), page)
                    if plain:
                        _require(len(values) == len(target))
                        target[:] = np.frombuffer(values, np.uint8)
                    else:
                        encoded.append((page.count, page.encoding, values))
                starts.append(fresh + at)
                at += page.count
        if plain:
            return raw.view(self.dtype), np.concatenate(starts)
        array = _flat(self.physical, self.dictionary if bundle[0].encoding != _PLAIN else None, encoded)
        if self.dtype is None:
            array.validate(full=True)
            return ArrowColumn(array), np.concatenate(starts)
        return np.frombuffer(array.buffers()[1], self.dtype, at), np.concatenate(starts)
