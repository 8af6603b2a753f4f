"""The parts of an input: what their paths say, and how small ones are read and joined together."""

import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import TypeAlias
from urllib.parse import unquote

from trajeval.core import names
from trajeval.core.arrays import concat
from trajeval.core.errors import InputError, listed
from trajeval.core.scores import LazyMatrix
from trajeval.io.files import File
from trajeval.io.table import CHUNK_BYTES, Frame, Request, Table, signature, size_of

Part: TypeAlias = File | Table

_TINY_FRAME_BYTES = 1 << 18
_BUNDLE_BYTES = CHUNK_BYTES // 2
_OPENING_BYTES = 1 << 15  # opening a file takes as long as reading this much
_USUAL_EXPANSION = 8


def partition(part: Part) -> dict[str, str]:
    """Columns that Spark and pyarrow keep in folder names, as in `user_id=7/`."""
    if isinstance(part, Table) or not part.root or "=" not in part.path:
        return {}
    below_root = part.path[len(part.root) :].replace(os.sep, "/")
    pairs = (folder.partition("=") for folder in below_root.split("/")[:-1])
    return {
        unquote(name): unquote(value).replace("__HIVE_DEFAULT_PARTITION__", "")
        for name, equals, value in pairs
        if equals
    }


def local_names(table: Table, first: Table, columns: Sequence[str], request: Request) -> dict[str, str]:
    """What the part `table` calls each of these columns of the part `first`."""
    if table is first or table.fields.keys() == first.fields.keys():
        return {name: name for name in columns}
    spelled = {names.normal(name): name for name in table.fields if name != table.index_column}
    local = {name: name if name in table.fields else spelled.get(names.normal(name)) for name in columns}
    fix = f"unlike {first.name}. Choose parts that are alike, with a glob."
    if lacking := [name for name, there in local.items() if there is None]:
        raise InputError(f"{table.name}: it lacks {listed(lacking)}, {fix}")
    # A column that only later parts have would be ignored, which matters if it could have had a role.
    shared, is_wide = set(map(names.normal, first.fields)), len(request.scores) > 1
    extra = [name for key, name in spelled.items() if key not in shared and (is_wide or key in names.KNOWN)]
    if extra:
        raise InputError(f"{table.name}: it has {listed(extra)}, {fix}")
    return {name: there for name, there in local.items() if there is not None}


def bundled(parts: Sequence[Part], expansion: float) -> Iterator[Part | list[list[File]]]:
    """The parts in order. A run of small files comes as a list of bundles, each for one thread to read."""
    scale = max(1, expansion / _USUAL_EXPANSION)  # mostly equal scores take next to no room on disk

    def is_small(part: Part) -> bool:
        return (
            len(parts) > 1 and isinstance(part, File) and part.seekable and part.size * scale < _BUNDLE_BYTES
        )

    for small, run in groupby(parts, is_small):
        if small:
            yield _bundles([part for part in run if isinstance(part, File)], scale)
        else:
            yield from run


def _bundles(files: list[File], scale: float) -> list[list[File]]:
    bundles: list[list[File]] = [[]]
    filled = 0.0
    for file in files:
        if filled >= _BUNDLE_BYTES:
            bundles.append([])
            filled = 0
        bundles[-1].append(file)
        filled += file.size * scale + _OPENING_BYTES
    return bundles


def signatures(frame: Frame) -> list[object]:
    """A value that is equal for frames that can be joined."""
    columns = [(name, signature(frame.columns[name])) for name in sorted(frame.columns)]
    return [*columns, None if frame.matrix is None else signature(frame.matrix)]


def joined(frames: Iterable[Frame], most_rows: int) -> Iterator[Frame]:
    """The same rows with runs of tiny frames joined, since each frame has a fixed cost further on."""
    waiting: list[Frame] = []
    kinds: list[object] | None = None
    rows = size = 0
    for frame in frames:
        own_size = sum(map(size_of, frame.contents()))
        is_tiny = own_size < _TINY_FRAME_BYTES
        own_kinds = signatures(frame) if is_tiny else None
        if waiting and (own_kinds != kinds or rows + len(frame) > most_rows or size > CHUNK_BYTES):
            yield concat(waiting)
            waiting, rows, size = [], 0, 0
        if is_tiny:
            waiting.append(frame)
            kinds, rows, size = own_kinds, rows + len(frame), size + own_size
        else:
            yield frame
    if waiting:
        yield concat(waiting)


def split(frame: Frame, most_rows: int) -> Iterator[Frame]:
    """A frame in even pieces of at most so many rows. One that has yet to be read stays whole."""
    if len(frame) <= most_rows or any(isinstance(column, LazyMatrix) for column in frame.contents()):
        yield frame
        return
    pieces = -(-len(frame) // most_rows)
    step = -(-len(frame) // pieces)
    for at in range(0, len(frame), step):
        yield frame[at : at + step]
