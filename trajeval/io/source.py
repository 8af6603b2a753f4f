"""One input, in however many parts, as a single stream of rows."""

import os
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import accumulate, chain
from typing import NamedTuple

import numpy as np

from trajeval.core import names
from trajeval.core.arrays import lazy
from trajeval.core.errors import InputError, listed, shown
from trajeval.core.pool import INLINE, Pool
from trajeval.io.containers.detect import open_table
from trajeval.io.containers.memory import Memory
from trajeval.io.containers.objects import table_of_object
from trajeval.io.files import File, one_version, public_name, reading
from trajeval.io.finding import find_files
from trajeval.io.pandas_index import RANGE_FIELD, is_index_name
from trajeval.io.parts import Part, bundled, joined, local_names, partition, signatures, split
from trajeval.io.table import PROTOCOL_KEY, Field, FirstLine, Frame, Request, Table, View

_HEAD_ROWS = 4096  # the most that `head` takes from a part
_FEW_ROWS = 32  # with fewer, it goes on to the next part
_SEQUENCE_BITS = 40  # of a sequence's number; those above tell the parts apart
_FOLDER_FIELD = Field("text", 0, "from folder names")
_AS_SAVED = View()


class _PartRows(NamedTuple):
    """The frames of one part."""

    name: str
    frames: Iterable[Frame]
    delivered: int = 0  # rows from this part's first on that came in the frame of an earlier part


class Source:
    """A file, a folder, a pipe or an object in memory. The first part that has rows decides the columns."""

    def __init__(
        self, name: str, parts: Sequence[Part], first: Table | None = None, view: View = _AS_SAVED
    ) -> None:
        self.name, self.parts, self.view = name, list(parts), view
        self.blank_rows: dict[tuple[str, int], int] = {}  # by part and frame
        self.sizes: list[int] = []  # the rows of each part, if they were surveyed
        self._first = first
        self._starts: list[tuple[int, str]] = []  # the first row and the name of each part read so far

    @staticmethod
    def of(data: object, name: str) -> "Source":
        """The input that a user gave. `name` is what messages call an object that has no path."""
        if isinstance(data, Source):
            return data
        if isinstance(data, str | os.PathLike):
            path = os.fspath(data)
            files = find_files(path)
            return Source(files[0].name if path == "-" else public_name(path), files)
        table = table_of_object(data, name)
        return Source(name, [table], table)

    def __reduce__(self) -> tuple[type, tuple[str, list[Part], None, View]]:
        parts = [part.portable() if isinstance(part, File) else part for part in self.parts]
        return Source, (self.name, parts, None, self.view)

    # The same input, read in another way

    def spooled(self) -> "Source":
        """The same input, which can be read more than once even if it is a pipe."""
        if self.rereadable:
            return self
        return Source(self.name, [file.random_access() for file in self.files], view=self.view)

    def with_header(self, present: bool) -> "Source":
        """The same input, with the first line of delimited text taken as a header or as a row."""
        return self.viewed(self.view._replace(header=present))

    def by_number(self, rests: Sequence[int] = ()) -> "Source":
        """Lines or a matrix as the columns 1, 2, ..., and N- for the cells from each of `rests` on."""
        if not (self.first.is_delimited or self.first.matrix_width or self.view.numbered):
            return self
        if min(rests, default=1) < 1:
            raise InputError(f"{self.name}: it has no column {min(rests)}-. Columns are numbered from 1.")
        return self.viewed(self.view._replace(header=False, numbered=True, rests=tuple(sorted(set(rests)))))

    def with_names(self, names: Sequence[str]) -> "Source":
        """Lines with no header or a matrix, with a name for each column."""
        return self.viewed(self.view._replace(header=False, numbered=True, names=tuple(names)))

    def with_fields(self, paths: Sequence[str]) -> "Source":
        """The same input with a column for each of `paths` that names a field, as `output.prediction` may."""
        dotted = [path for path in paths if "." in path]
        if not dotted:
            return self
        return self.viewed(self.view._replace(paths=tuple(dict.fromkeys([*self.view.paths, *dotted]))))

    def viewed(self, view: View) -> "Source":
        if view == self.view:
            return self
        gets_names = view.names and not self.view.names
        if gets_names and len(view.names) != (self.first.cells_per_line or self.first.matrix_width):
            raise InputError(
                f"{self.name}: every row must be the values {', '.join(view.names)}, with no nulls."
            )
        if len(self.parts) > 1 or self._first is None:
            parts = [part.viewed(view) if isinstance(part, Table) else part for part in self.parts]
            return Source(self.name, parts, view=view)
        with reading(self.name):
            table = self._first.viewed(view)
        if isinstance(self.parts[0], Table):
            return Source(self.name, [table], table, view)
        return Source(self.name, self.parts, table if _has_rows(table) else None, view)

    # Its parts

    @property
    def files(self) -> list[File]:
        return [part for part in self.parts if isinstance(part, File)]

    @property
    def watched(self) -> list[File]:
        """The files that must not change while it is read."""
        mapped = [file for part in self.parts if isinstance(part, Memory) for file in part.mapped]
        return self.files + mapped

    @property
    def rereadable(self) -> bool:
        return all(isinstance(part, Table) or part.seekable for part in self.parts)

    @property
    def size(self) -> int:
        """Bytes in its files; a pipe or an object in memory counts as none."""
        return sum(file.size for file in self.files)

    @property
    def is_empty(self) -> bool:
        return all(isinstance(part, Table) and part.rows == 0 for part in self.parts)

    @property
    def first(self) -> Table:
        """The first part that has rows."""
        if self._first is None:
            self._first = next(filter(_has_rows, map(self._opened, self.parts)), None)
        if self._first is None:
            raise self._no_rows()
        return self._first

    def open(self, part: Part) -> Table:
        if isinstance(part, Table):
            return part
        if part.name == self.first.name:
            return self.first
        table = self._opened(part)
        if table.keyed and not self.first.keyed:  # one more sample, whose values all look like ids
            return table.viewed(self.view._replace(header=True))
        if table.first_line is FirstLine.EITHER and self.first.first_line is not FirstLine.EITHER:
            return table.viewed(self.view._replace(header=self.first.first_line is FirstLine.HEADER))
        return table

    def _opened(self, part: Part) -> Table:
        if isinstance(part, Table):
            return part
        with reading(part.name):
            return open_table(part, self.view)

    def _no_rows(self) -> InputError:
        return InputError(f"{self.name}: there are no rows in it.")

    # Its columns

    @lazy
    def fields(self) -> dict[str, Field]:
        fields = dict.fromkeys(partition(self.parts[0]), _FOLDER_FIELD) | self.first.fields
        index = self.first.index_column
        if len(self.parts) > 1 and index and fields[index] == RANGE_FIELD:  # it only counts one part's rows
            del fields[index]
        return fields

    @lazy
    def columns(self) -> list[str]:
        """The fields that can hold predictions or the truth."""
        index = self.first.index_columns
        return [name for name in self.fields if name not in index and not is_index_name(name)]

    @property
    def index_column(self) -> str | None:
        """The field that holds the one unnamed pandas index of an input in one part."""
        return self.first.index_column if len(self.parts) == 1 else None

    @lazy
    def _by_normal_name(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for column in self.fields:
            found.setdefault(names.normal(column), []).append(column)
        return found

    def named(self, wanted: Iterable[str]) -> list[str]:
        """The fields that have one of these names, however they spell it."""
        normal = dict.fromkeys(map(names.normal, wanted))
        return [column for name in normal for column in self._by_normal_name.get(name, ())]

    def find(self, name: str) -> str | None:
        """The column that a user means by `name`."""
        if name in self.fields:
            return name
        found = self.named([name])
        if len(found) > 1:
            raise InputError(
                f"{self.name}: {listed(found)} could each be {shown(name)}. Spell it as the file does."
            )
        return found[0] if found else None

    def require(self, name: str, flag: str) -> str:
        """The column that the option `flag` names, which has to be there."""
        column = self.find(name)
        if column is None:
            raise InputError(f"{self.name}: {flag} names {shown(name)}, but {self.listing()}.")
        return column

    def listing(self) -> str:
        """A clause for messages that says which columns there are."""
        columns = [column for column in self.fields if column and column != self.first.index_column]
        owner = "its columns" if len(self.parts) == 1 else f"the columns of {self.first.name}"
        return f"{owner} are {listed(columns)}" if columns else "it has no named columns"

    # Its rows

    @property
    def rows(self) -> int | None:
        """The number of rows, if that is known without reading."""
        return self.first.rows if len(self.parts) == 1 else None

    def count_rows(self) -> int | None:
        """The number of rows, by reading if need be. None if that would use up a pipe."""
        total = 0
        for table in filter(_has_rows, map(self.open, self.parts)):
            with reading(table.name):
                rows = table.count_rows()
            if rows is None:
                return None
            total += rows
        return total

    def survey(self, number: int, request: Request) -> tuple[int, list[int]]:
        """The rows of one part, and those at which reading can start cheaply."""
        part = self.parts[number]
        table = self.open(part)
        rows = table.rows
        if rows is None:
            rows = sum(map(len, self._part_frames(part, request)))
        return rows, list(table.cuts())

    def head(self, columns: tuple[str, ...]) -> Frame:
        """The first rows of some columns. How many never depends on an option."""
        request, heads = Request(columns, rows=_HEAD_ROWS, head=True), list[Frame]()
        for part in self.parts:
            head = next(self._part_frames(part, request), None)
            if head is None:
                continue
            if heads and signatures(head) != signatures(heads[0]):
                break
            heads.append(head)
            if sum(map(len, heads)) >= _FEW_ROWS:
                break
        if not heads:
            raise self._no_rows()
        return Frame.concat(heads)

    def locate(self, row: int, columns: Sequence[str] = ()) -> str:
        """Where a row of the whole input is, for a message: its part, its row there and its column."""
        if self._starts:
            starts = self._starts
        elif self.sizes:
            firsts = accumulate(self.sizes, initial=0)
            starts = [(first, part.name) for first, part in zip(firsts, self.parts, strict=False)]
        else:
            starts = [(0, self.first.name if self.parts else self.name)]
        start, name = starts[bisect_right(starts, row, key=lambda start: start[0]) - 1]
        column = f", column {shown(columns[0])}" if len(columns) == 1 and columns[0] else ""
        return f"{name}, row {row - start} (counting from 0){column}"

    def frames(
        self, request: Request, pool: Pool, start: int = 0, stop: int | None = None
    ) -> Iterator[Frame]:
        """The rows from `start` up to `stop`, in frames that are neither tiny nor above `request.rows`.

        Scores may be read after their frame is handed out, so who asks for them sees to `one_version`.
        """
        with one_version([] if request.scores else self.watched):
            yield from self._frames(request, pool, start, stop)

    def _frames(self, request: Request, pool: Pool, start: int, stop: int | None) -> Iterator[Frame]:
        if request.head:  # its frames hold plain columns, which no hint about scores may change
            request = request._replace(scores=())
        for frame in joined(self._numbered(request, pool, start), request.rows):
            if stop is not None and frame.start >= stop:
                return
            low = max(start - frame.start, 0)
            high = len(frame) if stop is None else min(len(frame), stop - frame.start)
            if low >= high:
                continue
            if high - low < len(frame):
                frame = frame[low:high]
            yield from split(frame, request.rows)

    def _numbered(self, request: Request, pool: Pool, start: int) -> Iterator[Frame]:
        """Frames from `start` or earlier, with their rows numbered through all parts."""
        self._starts = []
        skipped, end = self._parts_before(start)
        with reading(self.first.name):
            expansion = self.first.expansion(request) if len(self.parts) > 1 else 1
        for run in bundled(self.parts[skipped:], expansion):
            parts: Iterable[_PartRows]
            if isinstance(run, list):
                parts = chain.from_iterable(pool.map(partial(self._read_bundle, request), run))
            else:
                parts = [_PartRows(run.name, self._part_frames(run, request, pool, max(start - end, 0)))]
            for part in parts:
                first_row = end - part.delivered
                self._starts.append((first_row, part.name))
                for frame in part.frames:
                    # A frame either follows the last one, or says how far into its part it starts.
                    frame.start = max(end, first_row + frame.start)
                    end = frame.start + len(frame)
                    yield frame

    def _parts_before(self, row: int) -> tuple[int, int]:
        """How many parts are known to end before a row, and how many rows they have."""
        parts = total = 0
        while total < row and parts < len(self.parts):
            rows = self.sizes[parts] if self.sizes else self.open(self.parts[parts]).rows
            if rows is None or total + rows > row:
                break
            parts, total = parts + 1, total + rows
        return parts, total

    def _read_bundle(self, request: Request, files: list[File]) -> list[_PartRows]:
        """Small files, read whole. If they are all alike, the first one brings the rows of all."""
        alike = None if any(map(partition, files)) else self.first.read_alike(files, request)
        if alike is None:
            return [_PartRows(file.name, list(self._part_frames(file, request))) for file in files]
        frame, sizes = alike
        parts = [_PartRows(files[0].name, [frame])]
        for file, first_row in zip(files[1:], accumulate(sizes), strict=False):
            parts.append(_PartRows(file.name, [], delivered=len(frame) - first_row))
        return parts

    def _part_frames(
        self, part: Part, request: Request, pool: Pool = INLINE, start: int = 0
    ) -> Iterator[Frame]:
        """The frames of one part, with the first part's names and the columns from folder names."""
        table = self.open(part)
        if not _has_rows(table):
            return
        if table.metadata.get(PROTOCOL_KEY) != self.first.metadata.get(PROTOCOL_KEY):
            raise InputError(f"{table.name}: it was scored under another protocol than {self.first.name}.")
        if table.sparse_width != self.first.sparse_width:
            raise InputError(f"{table.name}: it and {self.first.name} are not sparse matrices of one width.")
        folders = {name: value for name, value in partition(part).items() if name not in table.fields}
        in_file = [name for name in request.columns if name not in folders]
        local = local_names(table, self.first, in_file, request)
        stored = tuple(local.values()) or tuple(table.fields)[:1]  # some column must give the row count
        own = request._replace(columns=stored, scores=tuple(local[name] for name in request.scores))
        with reading(table.name):
            for number, frame in enumerate(table.frames(own, pool, start)):
                if frame.blank_rows and not request.head:
                    self.blank_rows[table.name, number] = frame.blank_rows
                if not len(frame):
                    continue
                held = {name: frame.columns[there] for name, there in local.items() if there in frame.columns}
                for name in folders.keys() & request.columns:
                    held[name] = np.full(len(frame), folders[name])
                if PROTOCOL_KEY in table.metadata and names.SEQUENCE in held:
                    held[names.SEQUENCE] = np.asarray(held[names.SEQUENCE]) + self._first_sequence(part)
                yield Frame(held, len(frame), frame.start, frame.matrix)

    def _first_sequence(self, part: Part) -> int:
        """What to add to the sequence numbers in a per-row file, since each job numbers its own from 0."""
        return [other.name for other in self.parts].index(part.name) << _SEQUENCE_BITS


def _has_rows(table: Table) -> bool:
    return bool(table.fields) and table.rows != 0
