"""Parquet files, read so that memory stays flat whatever the size of their row groups."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import accumulate, groupby

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from trajeval.core.arrays import Array
from trajeval.core.errors import InputError
from trajeval.core.pool import Pool
from trajeval.core.scores import LazyMatrix
from trajeval.io.arrow import checked, dtype_of, frame_of, from_arrow, is_number
from trajeval.io.containers.arrow_table import ArrowTable, sliced
from trajeval.io.containers.parquet_footer import check_footer, open_reader, try_chunk
from trajeval.io.containers.parquet_pages import ListPages, Unproven
from trajeval.io.containers.parquet_parts import read_together
from trajeval.io.files import File, reading
from trajeval.io.table import CHUNK_BYTES, PROTOCOL_KEY, Frame, Request, side_by_side
from trajeval.io.values import as_numbers

PAGES_FROM_VALUES = 1 << 18  # in one column of one row group; below this, pyarrow is as fast
_CHEAPER_IN_PARTS = 4  # pages pay that much sooner in small files that are read together
_TRIED_BELOW_BYTES = 1 << 26  # in a larger file one page can take long to read
COLUMN_BLOCKS_FROM_BYTES = 1 << 25  # of scores in one row group; below this, it is read whole
MOST_COLUMNS_AT_ONCE = 1 << 13  # pyarrow takes kilobytes for each, however few its rows
_TRIED_GROUPS = 8
_LOCAL_BUFFER_BYTES, _REMOTE_BUFFER_BYTES = 1 << 20, 1 << 23
_TEXT_BYTES, _NUMBER_BYTES = 32, 8  # what a decoded value is taken to need
_REPETITIVE_TEXT_BYTES = 3  # on disk per value; below this, text is cheaper to code once per distinct value
_EXACT_INTEGERS = 2**53  # in a float64


class Parquet(ArrowTable):
    """A Parquet file. It has row groups, each with a chunk for every leaf: the flat values of a column."""

    container = "Parquet"

    def __init__(self, file: File, whole: bytes | None) -> None:
        """`whole` is the file's content, if it is small enough to have been read already."""
        self.name, self.file, self._held = file.name, file, whole
        stream = self._stream()
        check_footer(stream, self.name)
        self._chunks: dict[tuple[int, int], pq.ColumnChunkMetaData] = {}
        self._first_reader = reader = open_reader(stream)
        self._footer = reader.metadata
        sizes = [self._footer.row_group(group).num_rows for group in range(self._footer.num_row_groups)]
        self._starts = [0, *accumulate(sizes)]
        self.rows = self._starts[-1]
        if min(sizes, default=0) < 0 or self.rows != self._footer.num_rows:
            raise OSError("its row groups do not add up to its rows")
        self._leaves: dict[str, list[int]] = {}
        for leaf, path in enumerate(reader.column_paths):
            self._leaves.setdefault(path[0], []).append(leaf)
        self.describe(reader.schema_arrow)

    def _stream(self) -> pa.NativeFile:
        return pa.BufferReader(self._held) if self._held else self.file.for_arrow()

    def _reader(self) -> pq.ParquetReader:
        """A reader that takes each chunk whole."""
        return open_reader(self._stream(), self._footer)

    def _buffered_reader(self, coded: Sequence[int] = ()) -> pq.ParquetReader:
        """A reader that holds little of a chunk at a time. The leaves in `coded` keep their dictionaries."""
        buffer_size = _LOCAL_BUFFER_BYTES if self.file.local else _REMOTE_BUFFER_BYTES
        return open_reader(self._stream(), self._footer, buffer_size, coded)

    def cuts(self) -> Sequence[int]:
        return self._starts[:-1]

    def width(self, column: str) -> int | None:
        field = self.fields[column]
        if (field.kind, field.depth) != ("float", 1) or column not in self._leaves or not self._rows_in(0):
            return None
        chunk = self._chunk(0, self._leaves[column][0])
        width, rest = divmod(chunk.num_values, self._rows_in(0))
        whole = not rest and chunk.is_stats_set and chunk.statistics.null_count == 0
        return width if whole and chunk.num_values >= PAGES_FROM_VALUES else None

    def expansion(self, request: Request) -> float:
        columns = self._leaves.keys() & self.stored_request(request).columns
        return sum(self._bytes(group, columns) for group in range(len(self._starts) - 1)) / self.file.size

    def read_alike(self, files: Sequence[File], request: Request) -> tuple[Frame, list[int]] | None:
        if PROTOCOL_KEY in self.metadata or not set(request.columns) <= self._leaves.keys():
            return None
        leaves = {name: self._leaves[name] for name in request.columns}
        paged = [name for name in leaves if self._by_pages(0, name, _CHEAPER_IN_PARTS)]
        return read_together(files, self.schema, leaves, paged, most_rows=4 * request.rows)

    def _leaves_of(self, columns: Iterable[str]) -> list[int]:
        return [leaf for name in columns for leaf in self._leaves[name]]

    def _chunk(self, group: int, leaf: int) -> pq.ColumnChunkMetaData:
        """What the footer says of a chunk."""
        if (group, leaf) not in self._chunks:
            if self._held or (group < _TRIED_GROUPS and self.file.size < _TRIED_BELOW_BYTES):
                try_chunk(self._buffered_reader(), group, leaf)
            self._chunks[group, leaf] = self._footer.row_group(group).column(leaf)
        return self._chunks[group, leaf]

    def _rows_in(self, group: int) -> int:
        return self._starts[group + 1] - self._starts[group]

    def _values(self, group: int, column: str) -> int:
        if not self.fields[column].depth:
            return self._rows_in(group)
        return int(sum(self._chunk(group, leaf).num_values for leaf in self._leaves[column]))

    def _bytes(self, group: int, columns: Iterable[str]) -> int:
        """Roughly how much room some columns of a row group take once decoded."""
        return sum(
            self._values(group, name) * (_TEXT_BYTES if self.fields[name].kind == "text" else _NUMBER_BYTES)
            for name in columns
        )

    def stored_frames(self, request: Request, pool: Pool, start: int) -> Iterator[Frame]:
        first = bisect_right(self._starts, start) - 1
        groups = [group for group in range(first, len(self._starts) - 1) if self._rows_in(group)]
        at = self._starts[first]
        for frame in self._frames(request, pool, groups):
            frame.start = at
            at += len(frame)
            yield frame
        if at != self.rows:
            raise OSError(f"it should have {self.rows:,} rows, but has {at:,}")

    def _frames(self, request: Request, pool: Pool, groups: list[int]) -> Iterator[Frame]:
        """Small row groups are read whole, several at a time and in parallel; large ones bit by bit."""

        def read_whole(some: list[int]) -> list[Frame]:
            reader = self._first_reader if len(some) == len(groups) else self._reader()
            table = checked(reader.read_row_groups(some, self._leaves_of(request.columns), use_threads=False))
            return [frame_of(table, request.columns)] if self._held else list(sliced(table, request))

        for are_small, run in groupby(groups, partial(self._is_small, request)):
            if are_small:
                for frames in pool.map(read_whole, self._bundles(run, request)):
                    yield from frames
            else:
                for group in run:
                    yield from self._large_group(group, request, pool)

    def _is_small(self, request: Request, group: int) -> bool:
        limit = COLUMN_BLOCKS_FROM_BYTES if len(request.scores) > 1 else 2 * CHUNK_BYTES
        if self._bytes(group, request.columns) > limit or request.head:
            return False
        if len(request.scores) > MOST_COLUMNS_AT_ONCE:
            return False
        return not any(self._by_pages(group, name) for name in request.columns)

    def _bundles(self, groups: Iterable[int], request: Request) -> list[list[int]]:
        """Small row groups, in runs that are worth a thread's while."""
        bundles: list[list[int]] = []
        filled = 0
        for group in groups:
            size = self._bytes(group, request.columns)
            if not bundles or filled + size > 2 * CHUNK_BYTES:
                bundles.append([])
                filled = 0
            bundles[-1].append(group)
            filled += size
        return bundles

    def _by_pages(self, group: int, name: str, discount: int = 1) -> bool:
        """Whether a column is worth reading with `ListPages`."""
        if self.fields[name].depth != 1 or self._values(group, name) * discount < PAGES_FROM_VALUES:
            return False
        chunk = self._chunk(group, self._leaves[name][0])
        return ListPages.suits(self.file, chunk, self.schema.field(name).type)

    def _types_of(self, columns: Iterable[str]) -> list[pa.DataType]:
        """The distinct types of some columns. Asking the schema about each of thousands would be slow."""
        examples = {self.fields[name].type: name for name in columns}
        return [self.schema.field(name).type for name in examples.values()]

    def _large_group(self, group: int, request: Request, pool: Pool) -> Iterator[Frame]:
        """One row group, each column in the way that suits it. The largest sets the pace."""
        streams, rest = [], set(request.columns)
        if len(request.scores) > 1 and all(map(is_number, self._types_of(request.scores))):
            streams.append(self._column_blocks(group, request.scores, pool))
            rest -= set(request.scores)
        elif not request.head:
            paged = [name for name in request.columns if self._by_pages(group, name)]
            paged.sort(key=lambda name: (name not in request.scores, -self._values(group, name)))
            streams += [self._paged(group, request._replace(columns=(name,)), pool) for name in paged]
            rest -= set(paged)
        if rest:
            others = request._replace(columns=tuple(name for name in request.columns if name in rest))
            streams.append(self._batches(group, others, threads=pool.workers > 1 and not streams))
        return side_by_side(streams[0], streams[1:])

    def _batches(self, group: int, request: Request, threads: bool, skip: int = 0) -> Iterator[Frame]:
        """A row group as pyarrow reads it, after its first `skip` rows."""
        step = request.step(self._bytes(group, request.columns) / self._rows_in(group), 2 * CHUNK_BYTES)
        texts = self._leaves_of(name for name in request.columns if self.fields[name].kind == "text")
        reader = self._buffered_reader(coded=[leaf for leaf in texts if self._is_repetitive(group, leaf)])
        leaves = self._leaves_of(request.columns)
        for batch in reader.iter_batches(step, [group], leaves, use_threads=threads):
            if skip < batch.num_rows:
                yield frame_of(checked(batch).slice(skip), request.columns)
            skip = max(skip - batch.num_rows, 0)

    def _is_repetitive(self, group: int, leaf: int) -> bool:
        chunk = self._chunk(group, leaf)
        return bool(chunk.total_uncompressed_size < _REPETITIVE_TEXT_BYTES * chunk.num_values)

    def _paged(self, group: int, request: Request, pool: Pool) -> Iterator[Frame]:
        """One list column by its pages, and through pyarrow from the first page that is unusual."""
        (name,) = request.columns
        leaf = self._leaves[name][0]
        pages = ListPages(
            self.file,
            self._chunk(group, leaf),
            self._footer.schema.column(leaf),
            self.schema.field(name).type,
            self._rows_in(group),
            defer=request.scores == (name,),
        )
        done = 0
        try:
            for lists in pages.lists(pool):
                yield Frame({name: lists}, len(lists))
                done += len(lists)
        except Unproven:
            yield from self._batches(group, request, False, skip=done)

    def _column_blocks(self, group: int, names: Sequence[str], pool: Pool) -> Iterator[Frame]:
        """A column per location, as a matrix. Reading by rows would hold a page of each column at once."""
        rows = self._rows_in(group)
        dtypes = set(map(dtype_of, self._types_of(names)))
        dtype = np.result_type(np.float32, *dtypes)
        has_long_integers = not dtypes.isdisjoint({np.dtype("i8"), np.dtype("u8")})
        step = min(max(1, CHUNK_BYTES // 2 // (rows * dtype.itemsize)), MOST_COLUMNS_AT_ONCE)
        idle_readers: list[pq.ParquetReader] = []

        def load(columns: Array) -> tuple[Array, Array]:
            with reading(self.name):
                table = self._read_columns(group, [names[at] for at in columns.tolist()], idle_readers)
                block = np.stack([as_numbers(from_arrow(column)) for column in table.columns], dtype=dtype)
            if has_long_integers and np.abs(block).max() >= _EXACT_INTEGERS:
                raise InputError(
                    f"{self.name}: it has integers beyond 2^53, which cannot be ranked exactly across so "
                    "many columns. Save the scores in one list column."
                )
            return columns, block.T

        def read(wanted: Array | None) -> Iterator[tuple[Array, Array]]:
            columns = np.arange(len(names)) if wanted is None else wanted
            with Pool(pool.workers) as own:  # this runs on a thread of `pool`, which must not wait for itself
                yield from own.map(load, (columns[at : at + step] for at in range(0, len(columns), step)))

        matrix = LazyMatrix((rows, len(names)), read, by_columns=True)
        is_only_wide = self._bytes(group, names) <= COLUMN_BLOCKS_FROM_BYTES  # then once is enough to read it
        yield Frame({}, rows, matrix=np.asarray(matrix) if is_only_wide else matrix)

    def _read_columns(self, group: int, names: list[str], idle_readers: list[pq.ParquetReader]) -> pa.Table:
        """Some columns of a row group. Opening costs a pass over all columns, so threads share readers."""
        try:
            reader = idle_readers.pop()
        except IndexError:
            reader = self._reader()
        table = reader.read_row_group(group, self._leaves_of(names), use_threads=False)
        idle_readers.append(reader)
        if table.num_rows != self._rows_in(group) or table.column_names != names:
            raise OSError("its columns are not as its footer says")
        return table
