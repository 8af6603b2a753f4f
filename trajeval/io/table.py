"""What every container offers: named, typed columns, streamed as frames of rows."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from enum import Enum
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, Protocol, Self, TypeAlias, TypeVar, Union

import numpy as np

from trajeval.core.arrays import Array, Ragged, concat
from trajeval.core.pool import INLINE, Pool
from trajeval.core.scores import BFLOAT16, LazyMatrix
from trajeval.io.files import File
from trajeval.rankers.device import DeviceScores

if TYPE_CHECKING:
    from trajeval.io.arrow_buffers import ArrowColumn

Column: TypeAlias = Union[Array, Ragged, LazyMatrix, DeviceScores, "ArrowColumn"]

CHUNK_BYTES = 1 << 22
UNNAMED = ""  # the one column of a bare array
PROTOCOL_KEY = b"trajeval"  # the metadata that marks a per-row file
DEPTH_KEY = b"trajeval.depth"  # where a baseline was cut

_HEAD_BYTES = 1 << 19
_NUMPY_KINDS = {"f": "float", "i": "int", "u": "int", "b": "bool", "U": "text", "S": "text", "M": "time"}


class Field(NamedTuple):
    """What a column holds."""

    kind: str  # of the innermost values: float, int, bool, text, time, struct, vector or other
    depth: int  # levels of lists
    type: str  # for people, and to tell whether two parts can be joined as they are

    @staticmethod
    def of_array(dtype: np.dtype[Any], shape: Sequence[int]) -> "Field":
        if dtype == BFLOAT16:
            kind, name = "float", "bfloat16"
        else:
            kind = _NUMPY_KINDS.get(dtype.kind, "other")
            name = dtype.name if dtype.kind in "fiub" else dtype.str
        return Field(kind, len(shape) - 1, name + "".join(f"[{size}]" for size in shape[1:]))


class FirstLine(Enum):
    """What the first line of a table is."""

    HEADER = "header"
    ROW = "row"
    EITHER = "either"  # nothing in the file tells; its fields are those of a header


class View(NamedTuple):
    """What the user has said about an input's columns. A container takes what applies to it."""

    header: bool | None = None  # whether delimited text has one, or the keys of a dict name columns
    numbered: bool = False  # lines without a header are split into the columns 1, 2, ...
    rests: tuple[int, ...] = ()  # and into a column N- for the cells from each of these on
    names: tuple[str, ...] = ()  # what numbered columns are called in place of their numbers
    paths: tuple[str, ...] = ()  # fields of structs that are columns too
    time_first: tuple[int, ...] = ()  # arrays with so many dimensions are (steps, batch, ...)


def column_numbers(cells: int, rests: Sequence[int]) -> list[str]:
    """The names of the columns of a numbered view, if the first line has so many cells."""
    single = min(rests) - 1 if rests else cells
    return [str(at + 1) for at in range(single)] + [f"{rest}-" for rest in rests]


class Request(NamedTuple):
    """The columns to read, and hints that let a container read them faster."""

    columns: tuple[str, ...]
    scores: tuple[str, ...] = ()  # those that hold scores; several are the columns of one matrix
    rows: int = 65_536  # the most per frame
    head: bool = False  # only the first few rows are wanted

    def step(self, row_bytes: float, budget: int = CHUNK_BYTES) -> int:
        """Rows per frame."""
        if self.head:
            budget = _HEAD_BYTES
        return max(1, min(self.rows, int(budget // max(row_bytes, 1))))


class Frame:
    """Some rows of several columns. `start` is the number of the first row.

    A container may deliver several requested score columns as one `matrix`. They are then not in `columns`.
    """

    blank_rows = 0  # lines among them that a text container skipped

    def __init__(
        self, columns: dict[str, Column], rows: int, start: int = 0, matrix: Column | None = None
    ) -> None:
        self.columns, self.rows, self.start, self.matrix = columns, rows, start, matrix

    def __len__(self) -> int:
        return self.rows

    def __getitem__(self, rows: slice | Array) -> "Frame":
        columns = {name: column[rows] for name, column in self.columns.items()}
        matrix = None if self.matrix is None else self.matrix[rows]
        if isinstance(rows, slice):
            span = range(self.rows)[rows]
            return Frame(columns, len(span), self.start + span.start, matrix)
        return Frame(columns, len(rows), matrix=matrix)

    def contents(self) -> list[Column]:
        """The columns, and the matrix if there is one."""
        columns = list(self.columns.values())
        return columns if self.matrix is None else [*columns, self.matrix]

    def adding(self, columns: Mapping[str, Column]) -> "Frame":
        return Frame({**self.columns, **columns}, self.rows, self.start, self.matrix)

    @staticmethod
    def concat(parts: Sequence["Frame"]) -> "Frame":
        columns = {name: concat([part.columns[name] for part in parts]) for name in parts[0].columns}
        matrix = concat([part.matrix for part in parts])
        return Frame(columns, sum(map(len, parts)), parts[0].start, matrix)


class Joinable(Protocol):
    """Rows that can be sliced, and joined with others of their type."""

    def __len__(self) -> int: ...

    def __getitem__(self, rows: slice, /) -> Self: ...

    def concat(self, parts: list[Self], /) -> Self: ...


Batch = TypeVar("Batch", bound=Joinable)


class Cursor(Generic[Batch]):
    """Hands out a stream of batches in pieces of any size."""

    def __init__(self, batches: Iterable[Batch]) -> None:
        self._batches = iter(batches)
        self._current: Batch | None = None
        self._left = 0  # rows of the current batch

    def take(self, rows: int) -> Batch | None:
        """The next rows: fewer near the end, and None after it."""
        pieces: list[Batch] = []
        while rows:
            if self._current is None or not self._left:
                self._current = next(filter(len, self._batches), None)
                if self._current is None:
                    break
                self._left = len(self._current)
            size, used = min(rows, self._left), len(self._current) - self._left
            whole = size == len(self._current)
            pieces.append(self._current if whole else self._current[used : used + size])
            self._left -= size
            rows -= size
        if not pieces:
            return None
        return pieces[0] if len(pieces) == 1 else pieces[0].concat(pieces)

    def remaining(self) -> int:
        """How many rows were not taken. It reads them all."""
        return self._left + sum(map(len, self._batches))


def side_by_side(leader: Iterable[Frame], others: Iterable[Iterable[Frame]]) -> Iterator[Frame]:
    """Streams of different columns of the same rows, as one stream in the leader's frames."""
    followers = [Cursor(frames) for frames in others]
    for frame in leader:
        for follower in followers:
            more = follower.take(len(frame))
            if more is None or len(more) < len(frame):
                raise OSError("its columns differ in length")
            frame.columns.update(more.columns)
        yield frame
    for follower in followers:
        if follower.remaining():  # reading to the end also makes an archive check its checksums
            raise OSError("its columns differ in length")


class Table(ABC):
    """One file or in-memory object."""

    name: str
    container: str  # for people
    fields: dict[str, Field]
    rows: int | None = None  # if known without reading
    rereadable = True  # false for a pipe that is not wholly in memory or copied to a file
    metadata: Mapping[bytes, bytes] = {}
    index_columns: Sequence[str] = ()  # written by pandas
    index_column: str | None = None  # a pandas index of one level and with no name
    first_line = FirstLine.HEADER
    is_delimited = False
    cells_per_line = 0  # in the first line of delimited text that has no header
    matrix_width: int = 0  # of a bare matrix, whose columns can go by number
    axes_swapped = False  # as a view with `time_first` asks
    keyed = False  # it is a dict with a row for each key
    dict_keys: Collection[object] = ()  # of a dict whose keys could name either rows or columns
    sparse_width: int | None = None  # the columns of a sparse matrix
    verbatim_ids = False  # its format says that ids are plain text, with no numbers or null words
    typed = True  # the types of its numbers are declared, not inferred from text

    @abstractmethod
    def frames(self, request: Request, pool: Pool, start: int = 0) -> Iterator[Frame]:
        """The rows in order, from `start` or from any row before it if the first frame says so."""

    def viewed(self, view: View) -> "Table":
        """The same rows with the columns that `view` asks for."""
        return self

    def count_rows(self) -> int | None:
        """The number of rows, unless counting would use them up."""
        if self.rows is not None or not self.rereadable:
            return self.rows
        return sum(map(len, self.frames(self._counting_request(), INLINE)))

    def _counting_request(self) -> Request:
        """A request that is cheap to read: one column, and a flat one if there is any."""
        return Request((min(self.fields, key=lambda name: self.fields[name].depth),))

    def plain_lines(self) -> Iterator[bytes | bytearray] | None:
        """Of delimited text, every line as it is, in blocks."""
        return None

    def width(self, column: str) -> int | None:
        """The length of a column's lists, if they are equally long and that is known without reading."""
        return None

    def expansion(self, request: Request) -> float:
        """Roughly how many bytes each byte of the file decodes to."""
        return 1

    def read_alike(self, files: Sequence[File], request: Request) -> tuple[Frame, list[int]] | None:
        """Small files that prove to be just like this one, as one frame, and the rows of each."""
        return None

    def cuts(self) -> Sequence[int]:
        """Rows at which reading can start cheaply."""
        return ()


def signature(column: Column) -> object:
    """A value that is equal for columns that can be joined without changing what they hold."""
    if isinstance(column, Ragged):
        return ("list", signature(column.values))
    if isinstance(column, np.ndarray):
        return (column.dtype, column.shape[1:])
    if isinstance(column, LazyMatrix | DeviceScores):
        return object()
    return str(column.array.type)


def size_of(column: Column) -> int:
    """A column's bytes. One that is not in this machine's memory counts as a full chunk."""
    if isinstance(column, Ragged):
        return size_of(column.values)
    if isinstance(column, LazyMatrix | DeviceScores):
        return CHUNK_BYTES
    return column.nbytes
