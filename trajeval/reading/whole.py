"""Inputs that are read whole and have fixed roles: the vocabulary, the locations and the history."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Generic, Protocol, TypeVar, overload

from trajeval.core.arrays import concat
from trajeval.core.errors import InputError, RowError, counted
from trajeval.core.pool import Pool
from trajeval.io.source import Source
from trajeval.io.table import Column, Frame, Request
from trajeval.options import Data
from trajeval.reading.profile import Selection
from trajeval.reading.rows import Input

T = TypeVar("T")
Chunk = TypeVar("Chunk")
Taken = TypeVar("Taken", contravariant=True)
Made = TypeVar("Made", covariant=True)

_ROWS_PER_CHUNK, _MANY_CHUNKS = 1 << 17, 16


@contextmanager
def blaming(source: Source, first_row: int = 0, columns: Sequence[str] = ()) -> Iterator[None]:
    """Give a fault in a row its place in the input."""
    try:
        yield
    except RowError as error:
        raise InputError(f"{source.locate(first_row + error.row, columns)}: {error.cause}") from None


def _is_one_log(history: Data | None, locations: Data | None) -> bool:
    if isinstance(history, str | os.PathLike) and isinstance(locations, str | os.PathLike):
        return os.fspath(history) == os.fspath(locations)
    return history is not None and history is locations


def log_sources(history: Data | None, locations: Data | None) -> dict[Input, Source]:
    """One log may be both. Each use reads only its own columns, so a pipe is first copied to a file."""
    if _is_one_log(history, locations):
        return dict.fromkeys((Input.HISTORY, Input.LOCATIONS), Source.of(history, "history").spooled())
    given = {Input.HISTORY: history, Input.LOCATIONS: locations}
    return {input: Source.of(data, input) for input, data in given.items() if data is not None}


def note_on_rows_left_out(name: str, rows: int, lacking: str) -> str:
    return f"{name}: {counted(rows, 'row')} with {lacking}, left out."


class Gatherer(Protocol[Taken, Made]):
    """Makes one column of its chunks."""

    def append(self, part: Taken) -> None: ...

    def whole(self) -> Made: ...


class _Joiner(Generic[T]):
    def __init__(self) -> None:
        self._parts: list[T] = []

    def append(self, part: T) -> None:
        self._parts.append(part)

    def whole(self) -> T:
        parts, self._parts = self._parts, []
        return concat(parts)


class Wanted(Generic[T]):
    """Some columns and what to make of them. `read_whole` fills in `value`."""

    value: T

    @overload
    def __init__(self, selection: Selection, convert: Callable[[list[Column]], T]) -> None: ...

    @overload
    def __init__(
        self, selection: Selection, convert: Callable[[list[Column]], Chunk], gatherer: Gatherer[Chunk, T]
    ) -> None: ...

    def __init__(
        self,
        selection: Selection,
        convert: Callable[[list[Column]], object],
        gatherer: Gatherer[Any, T] | None = None,
    ) -> None:
        self.columns, self.convert = selection.columns, convert
        self.gatherer: Gatherer[Any, T] = gatherer or _Joiner()


def read_whole(source: Source, pool: Pool, *wanted: "Wanted[Any] | None") -> None:
    """Read all of these in one pass, so that the input may be a pipe."""
    asked = [one for one in wanted if one is not None]

    def convert(frame: Frame) -> list[object]:
        values = []
        for one in asked:
            with blaming(source, frame.start, one.columns):
                values.append(one.convert([frame.columns[name] for name in one.columns]))
        return values

    def gather(chunk: list[object]) -> None:
        for one, part in zip(asked, chunk, strict=True):
            one.gatherer.append(part)

    columns = tuple(dict.fromkeys(name for one in asked for name in one.columns))
    converted = pool.map(convert, source.frames(Request(columns, rows=_ROWS_PER_CHUNK), pool))
    with Pool(pool.workers, in_turn=True) as beside_the_reader:
        chunks = len(list(beside_the_reader.map(gather, converted)))
    if not chunks:
        raise InputError(f"{source.name}: there are no rows in it.")
    for one in asked:
        one.value = one.gatherer.whole()
    if chunks >= _MANY_CHUNKS:
        _release_freed_memory()


def _release_freed_memory() -> None:
    """Allocators keep what the chunks took, though the large arrays that come next cannot use it."""
    import pyarrow as pa

    pa.default_memory_pool().release_unused()
    pa.system_memory_pool().release_unused()
