"""JSON Lines: one object per line."""

import json
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.json

from trajeval.core import names
from trajeval.core.arrays import Array
from trajeval.core.errors import InputError, shown
from trajeval.core.ids import may_be_rounded_ids
from trajeval.core.pool import Pool
from trajeval.io.arrow import checked, field_of, frame_of, is_list, one_piece, text_array, to_numpy
from trajeval.io.containers.jsonl_integers import IntegerLines
from trajeval.io.containers.jsonl_lists import filled_in, without_lists
from trajeval.io.containers.lines import BLOCK_BYTES, Block, Lines
from trajeval.io.table import Frame, Request, Table, View

# Keys that would change how rows are read. If the first lines lack one, so must the rest.
# Arrow needs a key as it is spelled, so the one name of two words is here with its underscore too.
_DECISIVE = {*names.SCORES, *names.GRADE, "loc_pred"}
_ALL_KEYS = Request(())
_ABSENT = object()


class JsonLines(Table):
    """A file with a JSON object on each line. Its first lines decide the columns and their types."""

    container = "JSON Lines"
    typed = False

    def __init__(self, lines: Lines, paths: Sequence[str] = ()) -> None:
        self.name, self.lines, self.rereadable = lines.name, lines, lines.rereadable
        rows = self._objects(lines.head) if paths else []
        self.paths = [path for path in paths if any(_find(row, path) is not _ABSENT for row in rows)]
        if len(rows) == 1:  # a file for each sample, whose answer may be a failure with no such field
            self.paths += [path for path in paths if path not in self.paths and _is_cut_off(rows[0], path)]
        head = _with_paths(rows, self.paths) if self.paths else lines.head
        self.head = self._table(head, _ALL_KEYS, None)
        self.fields = {field.name: field_of(field.type) for field in self.head.schema}
        self._integer_lines = IntegerLines.like(lines.head, self.head.schema)

    def viewed(self, view: View) -> Table:
        return JsonLines(self.lines, view.paths) if view.paths else self

    def count_rows(self) -> int | None:
        if not self.rereadable:
            return None
        return sum(len(_filled_lines(block)) for block in self.lines.blocks(BLOCK_BYTES, head=False))

    def frames(self, request: Request, pool: Pool, start: int = 0) -> Iterator[Frame]:
        if request.head or self.lines.complete:
            return iter([frame_of(self.head, request.columns)])
        return pool.map(partial(self._parse, request), self.lines.blocks(BLOCK_BYTES, head=False))

    def _parse(self, request: Request, block: Block) -> Frame:
        if block.isspace():
            return Frame({}, 0)
        if self._integer_lines and (frame := self._integer_lines.read(block, request.columns)) is not None:
            return frame
        paths = [path for path in self.paths if path in request.columns]
        fields = {name: pa.null() for name in _DECISIVE if name not in self.fields}
        fields |= {name: self.head.schema.field(name).type for name in request.columns}
        table = _with_lists_apart(block, fields, paths)
        if table is None or _lossy(table, request):
            block = _with_paths(self._objects(block), paths) if paths else block
            table = self._table(block, request, pa.schema(fields))
        return frame_of(table, request.columns)

    def _table(self, block: Block, request: Request, schema: pa.Schema | None) -> pa.Table:
        """A block's columns. Arrow parses those whose values have one type, if that type loses nothing."""
        table = _parsed(block, schema)
        if table is None:
            return self._as_text(block, request, {})
        if lossy := _lossy(table, request):
            exact = {name: table.column(name) for name in table.column_names if name not in lossy}
            return self._as_text(block, request, exact)
        return table

    def _as_text(self, block: Block, request: Request, exact: dict[str, pa.ChunkedArray]) -> pa.Table:
        """All but the `exact` columns as text, which can mix lists with failures and keeps all digits."""
        rows = self._objects(block)
        if request.columns:
            self._refuse_late_keys(rows)
        keys = list(request.columns or dict.fromkeys(key for row in rows for key in row))
        columns = [exact[key] if key in exact else _text_column(rows, key) for key in keys]
        return pa.Table.from_arrays(columns, keys)

    def _objects(self, block: Block) -> list[dict[str, Any]]:
        rows = []
        for line in _filled_lines(block):
            try:
                row = json.loads(line)
            except (ValueError, RecursionError):
                row = None
            if not isinstance(row, dict):
                raise InputError(
                    f"{self.name}: the line {shown(line.decode(errors='replace'))} is not a JSON object in "
                    "UTF-8. Write one whole object per line, and nothing else."
                )
            rows.append(row)
        return rows

    def _refuse_late_keys(self, rows: list[dict[str, Any]]) -> None:
        for key in sorted(_DECISIVE):
            if key not in self.fields and any(row.get(key) is not None for row in rows):
                raise InputError(
                    f"{self.name}: the key {key!r} appears only in later lines. Give it on every line."
                )


def _filled_lines(block: Block) -> list[bytes]:
    return list(filter(bytes.strip, bytes(block).splitlines()))


def _text_column(rows: list[dict[str, Any]], key: str) -> pa.Array:
    values = (row.get(key) for row in rows)
    return text_array([value if isinstance(value, str | None) else json.dumps(value) for value in values])


def _find(value: object, path: str) -> object:
    """What a path such as `output.prediction` leads to. In a list of objects, it leads to a list."""
    if isinstance(value, list):
        found = [_find(item, path) for item in value]
        if all(item is _ABSENT for item in found):
            return _ABSENT
        return [None if item is _ABSENT else item for item in found]
    if not isinstance(value, dict):
        return _ABSENT
    if path in value:
        return value[path]
    for key, inner in value.items():  # a key may hold dots itself
        if path.startswith(key + "."):
            return _find(inner, path[len(key) + 1 :])
    return _ABSENT


def _with_paths(rows: list[dict[str, Any]], paths: Sequence[str]) -> bytes:
    """The rows as lines again, with a key for each path."""
    for row in rows:
        for path in paths:
            found = _find(row, path)
            if found is _ABSENT:
                found = [] if _ends_in_an_empty_list(row, path) else None
            row[path] = found
    return "\n".join(map(json.dumps, rows)).encode()


def _is_cut_off(row: dict[str, Any], path: str) -> bool:
    """Whether a path starts at a key that holds no object."""
    key = path.partition(".")[0]
    return key in row and not isinstance(row[key], dict)


def _ends_in_an_empty_list(row: dict[str, Any], path: str) -> bool:
    return any(_find(row, path[:at]) == [] for at, letter in enumerate(path) if letter == ".")


def _parsed(block: Block | Array, schema: pa.Schema | None) -> pa.Table | None:
    """The keys of `schema`, or all keys, as Arrow parses them. None if it cannot."""
    reading = pyarrow.json.ReadOptions(use_threads=False, block_size=len(block) + 1)
    parsing = pyarrow.json.ParseOptions(
        explicit_schema=schema, unexpected_field_behavior="ignore" if schema else "infer"
    )
    try:
        return checked(pyarrow.json.read_json(pa.BufferReader(pa.py_buffer(block)), reading, parsing))
    except pa.ArrowException:
        return None


def _with_lists_apart(block: Block, fields: dict[str, pa.DataType], paths: Sequence[str]) -> pa.Table | None:
    """The `fields`, of which `paths` lie inside objects. Arrow gets the block with plain lists emptied."""
    steps = {name: name.split(".") if name in paths else [name] for name in fields}
    rest, lists = without_lists(block, {steps[name][-1]: kind for name, kind in fields.items()})
    try:
        schema = pa.unify_schemas([pa.schema(_nested(steps[name], kind)) for name, kind in fields.items()])
    except pa.ArrowException:  # such as an object that is asked for both whole and in part
        return None
    table = _parsed(rest, schema) if lists or paths else None
    if table is None:
        return None
    columns = {}
    for name in fields:
        column = one_piece(table.column(steps[name][0]))
        for step in steps[name][1:]:
            column = column.flatten()[column.type.get_field_index(step)]
        if steps[name][-1] in lists and (column := filled_in(column, lists[steps[name][-1]])) is None:
            return None
        columns[name] = column
    return pa.table(columns)


def _nested(steps: Sequence[str], kind: pa.DataType) -> dict[str, pa.DataType]:
    """The fields that lead to a value. A key with dots could lead there too, and so must be absent."""
    dotted = {".".join(steps[:count]): pa.null() for count in range(2, len(steps) + 1)}
    return {steps[0]: pa.struct(_nested(steps[1:], kind)) if dotted else kind, **dotted}


def _lossy(table: pa.Table, request: Request) -> list[str]:
    return [
        name for name in table.column_names if name not in request.scores and _is_lossy(table.column(name))
    ]


def _is_lossy(column: pa.Array | pa.ChunkedArray) -> bool:
    """Whether Arrow rounded a large id, took text for a time, or made a column of each key of an object."""
    array = one_piece(column)
    if pa.types.is_struct(array.type):
        return field_of(array.type).kind != "vector"
    while is_list(array.type):
        array = array.values
    if pa.types.is_struct(array.type):
        return any(map(_is_lossy, array.flatten()))
    if pa.types.is_floating(array.type):
        return may_be_rounded_ids(to_numpy(array))
    return bool(pa.types.is_timestamp(array.type))
