"""A list column read page by page, on several threads, without rebuilding its levels value by value.

Each page must prove from its levels that it holds no null and no empty list. Its PLAIN numbers then are
the data, and pyarrow decodes any other encoding as a flat column. Whatever cannot be proved raises
`Unproven`, and pyarrow reads the rest the usual way.
"""

import os
import weakref
import zlib
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from trajeval.core.arrays import Array, Ragged, concat
from trajeval.core.pool import Pool
from trajeval.core.scores import BLOCK_BYTES, LazyMatrix
from trajeval.io.arrow import ArrowColumn, dtype_of, is_list, is_number, is_text, to_numpy
from trajeval.io.containers import thrift
from trajeval.io.containers.parquet_flat import Encoded, decode
from trajeval.io.containers.parquet_format import Encoding, Header, PageType, PhysicalType, read_header
from trajeval.io.files import File, reading
from trajeval.io.table import CHUNK_BYTES

_LARGEST_PAGE = 1 << 25  # several of these would be in flight at once
_PEEK_BYTES = 4096  # a page's header and, for long rows, its levels
_MOST_PAGES = 256  # at a time, as one system call takes only so many buffers
_NARROWEST_BARE = 128  # values in a row; shorter rows are not worth leaving in the file
_LENGTH_BYTES = 4  # before each kind of levels in a page of version 1
_BITS = {"INT32": 32, "FLOAT": 32, "INT64": 64, "DOUBLE": 64, "FIXED_LEN_BYTE_ARRAY": 16}
_CODED = (Encoding.PLAIN_DICTIONARY, Encoding.RLE_DICTIONARY)


class Unproven(Exception):
    """These pages are unusual or damaged; pyarrow will know which."""


class _Page(NamedTuple):
    """A page in the file."""

    header: Header
    offset: int  # of what follows the header
    width: int = 0  # set if the page is bare: it is known to end in a plain matrix of this width

    @property
    def end(self) -> int:
        return self.offset + self.header.stored_size


class _Opened(NamedTuple):
    """A page whose levels have been read."""

    starts: Array  # of its rows
    width: int  # of its rows, or 0 if they differ
    encoded: Encoded


class _Lot(NamedTuple):
    """The rows that start in some pages."""

    rows: Ragged | LazyMatrix
    before: Array | ArrowColumn | None = None  # values that end a row of an earlier page


def _require(condition: object) -> None:
    if not condition:
        raise Unproven


def _levels(data: bytes, count: int, most: int) -> Array:
    """Levels are encoded as dictionary indices are, so a dictionary of 0, 1, 2, ... decodes them."""
    identity = Encoded(most + 1, Encoding.PLAIN, np.arange(most + 1, dtype="<i4").tobytes())
    page = Encoded(count, Encoding.RLE_DICTIONARY, bytes([most.bit_length()]) + data)
    return to_numpy(decode(PhysicalType.INT32, identity, [page]))


@lru_cache(maxsize=16)  # with rows of one length, most pages have the same levels
def _row_starts(repetition: bytes, definition: bytes, count: int, defined: int) -> tuple[Array, int]:
    """Where rows start in a page, and their length if it is the same for all."""
    if definition != thrift.write(count) + bytes([defined]):  # one run, of values that are all there
        _require((_levels(definition, count, defined) == defined).all())
    starts = np.flatnonzero(_levels(repetition, count, 1) == 0)
    width = count // len(starts) if len(starts) else 0
    if width and np.array_equal(starts, np.arange(0, count, width)):
        return starts, width
    return starts, 0


class ListPages:
    """One list column of one row group.

    With `defer`, bare scores are left in the file for the thread that ranks them. Without it, `content` may
    give the file's bytes, if they have been read.
    """

    def __init__(
        self,
        file: File,
        chunk: pq.ColumnChunkMetaData,
        leaf: pq.ColumnSchema,
        kind: pa.DataType,
        rows: int,
        defer: bool = False,
        content: bytes | None = None,
    ) -> None:
        self.name, self.rows, self.defined = file.name, rows, leaf.max_definition_level
        self.start = min(filter(None, (chunk.dictionary_page_offset, chunk.data_page_offset)), default=0)
        self.stop = self.start + chunk.total_compressed_size
        self.compression, self.physical = chunk.compression.lower(), chunk.physical_type
        self.is_text, self.defer = is_text(kind.value_type), defer
        # For text, the type only serves to estimate its size.
        self.dtype = np.dtype("V8") if self.is_text else dtype_of(kind.value_type)
        self.dictionary: Encoded | None = None
        self.narrow_dictionary: Encoded | None = None  # the same as int32, if it fits
        self.content = content
        if content is None:
            self.descriptor = file.descriptor()
            weakref.finalize(self, os.close, self.descriptor)

    @staticmethod
    def suits(file: File, chunk: pq.ColumnChunkMetaData, kind: pa.DataType) -> bool:
        """Whether a column of this type can be read this way."""
        if not (file.local and hasattr(os, "preadv") and is_list(kind)) or pa.types.is_map(kind):
            return False
        item = kind.value_type
        known = is_text(item) or (is_number(item) and _BITS.get(chunk.physical_type) == item.bit_width)
        return known and chunk.compression in ("UNCOMPRESSED", "SNAPPY", "ZSTD")

    def lists(self, pool: Pool) -> Iterator[Ragged | LazyMatrix]:
        """Whole rows. Each lot waits until the next has shown where its last row ends."""
        waiting: Ragged | LazyMatrix | None = None
        delivered = 0
        try:
            for lot in self._lots(pool):
                if lot.before is not None:
                    waiting = _with_longer_last_row(waiting, lot.before)
                if not len(lot.rows):
                    continue
                if waiting is not None:
                    delivered += len(waiting)
                    _require(delivered < self.rows)
                    yield waiting
                waiting = lot.rows
        except (pa.ArrowException, OSError, LookupError, ValueError, TypeError, RecursionError) as error:
            raise Unproven from error
        if waiting is None or delivered + len(waiting) != self.rows:
            raise Unproven
        yield waiting

    def _lots(self, pool: Pool) -> Iterator[_Lot]:
        for bare, bundles in groupby(self._bundles(), lambda bundle: bundle[0].width > 0):
            if bare:
                yield from map(self._matrix, bundles)
            else:
                yield from pool.map(self._decode, bundles)

    def _pages(self) -> Iterator[_Page]:
        """The data pages. A dictionary page is loaded on the way."""
        at, last_header = self.start, b""
        _require(at >= 0)
        while at < self.stop:
            data = self._peek(at)
            if not last_header or not data.startswith(last_header):  # most headers equal the one before
                header, length = read_header(data)
                last_header = data[:length]
                _require(0 <= header.size <= _LARGEST_PAGE and 0 <= header.values <= _LARGEST_PAGE)
            page = _Page(header, at + length)
            _require(page.offset <= page.end <= self.stop)
            at = page.end
            if header.type is PageType.DICTIONARY:
                self._load_dictionary(page)
            elif self.defer:
                yield _Page(header, page.offset, self._bare_width(header, data[length:]))
            else:
                yield page

    def _peek(self, at: int) -> bytes:
        if self.content is None:
            return os.pread(self.descriptor, _PEEK_BYTES, at)
        return self.content[at : at + _PEEK_BYTES]

    def _load_dictionary(self, page: _Page) -> None:
        header = page.header
        _require(self.dictionary is None and header.encoding in (Encoding.PLAIN, Encoding.PLAIN_DICTIONARY))
        data = self._inflate(self._payload(page), header.size)
        self.dictionary = Encoded(header.values, Encoding.PLAIN, data)
        if self.dtype == np.int64:  # ids that fit half the bytes are decoded, and then searched, faster
            ids = np.frombuffer(data, np.int64, header.values)
            narrow = ids.astype(np.int32)
            if (ids == narrow).all():
                self.narrow_dictionary = Encoded(header.values, Encoding.PLAIN, narrow.tobytes())

    def _bare_width(self, header: Header, start: bytes) -> int:
        """The width of a page of long, equal rows that need no decoding, decompressing or checksum."""
        if header.type is not PageType.DATA_V2 or header.encoding != Encoding.PLAIN or self.is_text:
            return 0
        if header.crc is not None or (header.compressed and self.compression != "uncompressed"):
            return 0
        middle, end = header.repetition_bytes, header.repetition_bytes + header.definition_bytes
        if not 0 <= middle <= end <= len(start):
            return 0
        _require(end + header.values * self.dtype.itemsize == header.size == header.stored_size)
        _, width = _row_starts(start[:middle], start[middle:end], header.values, self.defined)
        return width if width >= _NARROWEST_BARE else 0

    def _bundles(self) -> Iterator[list[_Page]]:
        """Runs of like pages that make a frame of the usual size."""
        runs = groupby(self._pages(), lambda page: (page.width, page.header.encoding == Encoding.PLAIN))
        for (bare_width, plain), pages in runs:
            value_bytes = self.dtype.itemsize
            if bare_width:  # they take no memory yet
                budget = 8 * CHUNK_BYTES
            elif plain and self.defer:  # they should stay in cache
                budget = CHUNK_BYTES // 2
            else:  # with fewer ids at a time, threads would mostly wait for the interpreter
                budget = CHUNK_BYTES
                if self.narrow_dictionary and not plain:
                    value_bytes //= 2
            yield from _filled(pages, budget // value_bytes)

    def _matrix(self, bundle: list[_Page]) -> _Lot:
        """Bare pages, as a matrix that is read when it is ranked."""
        width = bundle[0].width

        def read(_: Array | None) -> Iterator[tuple[int, Array]]:
            runs, row = list(_filled(bundle, BLOCK_BYTES // self.dtype.itemsize)), 0
            buffer = np.empty(max(map(_count_values, runs)), self.dtype)
            for run in runs:
                block = self._read_bare(run, buffer).reshape(-1, width)
                yield row, block
                row += len(block)

        return _Lot(LazyMatrix((_count_values(bundle) // width, width), read))

    def _read_bare(self, pages: list[_Page], buffer: Array) -> Array:
        """Read in one call, which puts the values into `buffer` and what lies between them elsewhere."""
        targets: list[bytearray | memoryview] = []
        start = at = pages[0].offset
        filled = 0
        for page in pages:
            values = buffer[filled : filled + page.header.values]
            targets += [bytearray(page.end - at - values.nbytes), values.data]
            at, filled = page.end, filled + len(values)
        with reading(self.name):
            if os.preadv(self.descriptor, targets, start) < at - start:
                raise EOFError("it ends inside a page")
        return buffer[:filled]

    def _payload(self, page: _Page) -> memoryview:
        if self.content is None:
            data = memoryview(pa.allocate_buffer(page.header.stored_size)).cast("B")
            data = data[: os.preadv(self.descriptor, [data], page.offset)]
        else:
            data = memoryview(self.content)[page.offset : page.end]
        _require(len(data) == page.header.stored_size)
        _require(page.header.crc is None or zlib.crc32(data) == page.header.crc & 0xFFFFFFFF)
        return data

    def _inflate(self, data: memoryview, size: int, compressed: bool = True) -> memoryview:
        if not compressed or self.compression == "uncompressed":
            _require(len(data) == size)
            return data
        # The codec would leave the rest of its buffer unwritten if the data were shorter than claimed.
        _require(self.compression != "snappy" or thrift.read_varint(bytes(data[:5]), 0)[0] == size)
        return memoryview(pa.Codec(self.compression).decompress(data, size)).cast("B")

    def _open(self, page: _Page) -> _Opened:
        header, data = page.header, self._payload(page)
        if header.type is PageType.DATA_V2:
            middle, end = header.repetition_bytes, header.repetition_bytes + header.definition_bytes
            _require(0 <= middle <= end <= len(data))
            repetition, definition = data[:middle], data[middle:end]
            values = self._inflate(data[end:], header.size - end, header.compressed)
        else:
            _require(header.rle_levels)
            repetition, rest = _split_levels(self._inflate(data, header.size))
            definition, values = _split_levels(rest)
        starts, width = _row_starts(bytes(repetition), bytes(definition), header.values, self.defined)
        return _Opened(starts, width, Encoded(header.values, header.encoding, values))

    def _decode(self, bundle: list[_Page]) -> _Lot:
        pages = list(map(self._open, bundle))
        values = self._values([page.encoded for page in pages])
        width = pages[0].width
        if width and all(page.width == width for page in pages):
            return _Lot(Ragged(values, shape=(len(values) // width, width)))
        firsts = np.cumsum([0, *(page.encoded.values for page in pages)])
        starts = [page.starts + first for page, first in zip(pages, firsts, strict=False)]
        offsets = np.concatenate([*starts, firsts[-1:]])
        if not offsets[0]:
            return _Lot(Ragged(values, offsets))
        return _Lot(Ragged(values[offsets[0] :], offsets - offsets[0]), before=values[: offsets[0]])

    def _values(self, pages: list[Encoded]) -> Array | ArrowColumn:
        """The values of pages that are all plain or all encoded, end to end."""
        plain = pages[0].encoding == Encoding.PLAIN
        if plain and not self.is_text:  # copied, since numpy is slow on values that a page leaves unaligned
            _require(all(len(page.data) == page.values * self.dtype.itemsize for page in pages))
            return np.concatenate([np.frombuffer(page.data, np.uint8) for page in pages]).view(self.dtype)
        if self.narrow_dictionary and all(page.encoding in _CODED for page in pages):
            return to_numpy(decode(PhysicalType.INT32, self.narrow_dictionary, pages))
        array = decode(PhysicalType[self.physical], None if plain else self.dictionary, pages)
        array.validate(full=self.is_text)
        if self.is_text:
            return ArrowColumn(array)
        return np.frombuffer(array.buffers()[1], self.dtype, len(array))


def _filled(pages: Iterable[_Page], values: int) -> Iterator[list[_Page]]:
    """The pages in runs of about so many values."""
    run, filled = [], 0
    for page in pages:
        run.append(page)
        filled += page.header.values
        if filled >= values or len(run) == _MOST_PAGES:
            yield run
            run, filled = [], 0
    if run:
        yield run


def _count_values(pages: list[_Page]) -> int:
    return sum(page.header.values for page in pages)


def _split_levels(data: memoryview) -> tuple[memoryview, memoryview]:
    """The levels that part of a page of version 1 starts with, and what follows them."""
    end = _LENGTH_BYTES + int.from_bytes(data[:_LENGTH_BYTES], "little")
    return data[_LENGTH_BYTES:end], data[end:]


def _with_longer_last_row(rows: Ragged | LazyMatrix | None, more: Array | ArrowColumn) -> Ragged:
    if not isinstance(rows, Ragged):
        raise Unproven
    values = concat([rows.values, more])
    return Ragged(values, np.append(rows.offsets[:-1], len(values)))
