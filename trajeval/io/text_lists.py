"""Lists in text cells. Plain ones are split for all rows at once, and `literals` reads the odd cell."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trajeval.core.arrays import Array, Ragged, offsets_of, spans
from trajeval.core.errors import refuse
from trajeval.io.arrow import ArrowColumn, nulls, offsets, text_array, to_arrow
from trajeval.io.integer_lists import integer_lists
from trajeval.io.literals import as_records, read_literal, spelled
from trajeval.io.text_cells import NUMBER, plain_text
from trajeval.io.text_ids import edges, holds, matching
from trajeval.io.value_types import Lists

_VALUE = rf"(?:{NUMBER}|None|null|NULL)"
_VALUES = rf"\s*(?:{_VALUE}(?:(?:\s*,\s*|\s+){_VALUE})*\s*,?\s*)?"
_NUMBERS = rf"^(?:\[{_VALUES}\]|\({_VALUES}\)|\{{{_VALUES}\}})$"
_WORD = r"""[^\[\](){}'",]+"""
_WORDS = rf"^\[{_WORD}(?:,{_WORD})*\]$"
# Without brackets, "1." would begin an enumeration, and a second separator would mean a second level.
_WHOLE = r"[-+]?(?:(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?|(?i:inf|nan))"
_SEPARATED = [rf"(?: *{mark} *{_WHOLE})+{mark}?" for mark in (",", ";", r"\|")]
_LOOSE = rf"^{_WHOLE}(?:(?:[ \t]+{_WHOLE})+|{'|'.join(_SEPARATED)})$"
_LIKE_A_LITERAL = r"^(?:[\[({]|b['\"]|(?:\w+\.)?(?:array|Array|tensor|frozenset|set)\(|(?:np|numpy)\.\w+\()"
_SHORTENED = r"(?s)^[^'\"]*[\[\s,]\.\.\.[\s,]+[^\s\]].*\]|' \.\.\.\s+'"

_KEYWORDS = r"(?:,\s*\w+=[^,=()]+)*"
_WRAPPED_LIST = rf"^(?:\w+\.)?(?:array|Array|tensor)\((\[[^\[\]()]*\]){_KEYWORDS}\)$"
_WRAPPED_NUMBER = rf"(?:(?:np|numpy)\.\w+|tensor)\(({NUMBER})\)"


class _Piece(NamedTuple):
    """The text items of some rows."""

    rows: Array
    lengths: Array
    items: pa.Array


def parse_lists(column: ArrowColumn) -> Lists:
    """Each cell's items. A cell with no brackets is a list of one, and a null cell a list of one null."""
    if pa.types.is_string(column.array.type):
        integers = integer_lists(column.array)
        if integers is not None:
            return Lists(integers)
    cells = _unwrapped(plain_text(column))
    if holds(cells, b"."):
        cause = "the list was shortened with '...' when it was printed. Save it whole, with .tolist()."
        refuse(matching(cells, _SHORTENED), cause)

    waiting = np.ones(len(cells), bool)

    def take(pattern: str) -> tuple[Array, pa.Array]:
        """The cells that fit a pattern and no earlier one."""
        rows = np.flatnonzero(waiting)
        rows = rows[matching(_some(cells, rows), pattern)]
        waiting[rows] = False
        return rows, _some(cells, rows)

    pieces = [_split_numbers(*take(_NUMBERS))]
    pieces += [_split_quoted(quote, *take(_quoted_list(quote))) for quote in "'\""]
    pieces += [_split_words(*take(_WORDS)), _split_numbers(*take(_LOOSE))]
    loose = _mask(pieces[-1].rows, len(cells))

    odd = _OddCells(*take(_LIKE_A_LITERAL))
    bare_rows = np.flatnonzero(waiting)
    pieces += [_Piece(bare_rows, np.ones(len(bare_rows), np.int64), _some(cells, bare_rows)), odd.piece]

    items, order = _in_row_order(pieces, len(cells))
    first_odd_item = sum(len(piece.items) for piece in pieces[:-1])
    nested = _mask(first_odd_item + np.array(odd.nested, np.int64), len(order))[order]
    bare = (waiting & ~nulls(cells)) | _mask(np.array(odd.bare, np.int64), len(cells))
    return Lists(items, _mask(np.array(odd.unreadable, np.int64), len(cells)), bare, loose, nested)


def _some(cells: pa.Array, rows: Array) -> pa.Array:
    return cells if len(rows) == len(cells) else cells.take(to_arrow(rows))


def _mask(positions: Array, size: int) -> Array:
    return np.bincount(positions, minlength=size) > 0


def _unwrapped(cells: pa.Array) -> pa.Array:
    """Cells without the `tensor(...)` and `np.int64(...)` around plain numbers, which whole files have."""
    if not holds(cells, b"("):
        return cells
    cells = pc.replace_substring_regex(cells, _WRAPPED_LIST, r"\1")
    plain = pc.replace_substring_regex(cells, _WRAPPED_NUMBER, r"\1")
    return pc.if_else(to_arrow(matching(cells, "['\"]")), cells, plain)


def _quoted_list(quote: str) -> str:
    item = rf"{quote}[^{quote}\\]*{quote}"
    return rf"^\[\s*{item}(?:(?:\s*,\s*|\s+){item})*\s*\]$"


def _split_numbers(rows: Array, cells: pa.Array) -> _Piece:
    inner = pc.ascii_trim(cells, "[](){},;| \t\r\n")
    for mark in ",;|":
        if holds(inner, mark.encode()):
            inner = pc.replace_substring(inner, mark, " ")
    split = pc.ascii_split_whitespace(inner)
    lists = Ragged(ArrowColumn(split.values), offsets(split))
    empty = edges(inner)[2] == 0  # which splits into one empty item
    if empty.any():
        lists = lists.filter(~lists.spread(empty))
    return _Piece(rows, lists.lengths, lists.values.array)


def _split_quoted(quote: str, rows: Array, cells: pa.Array) -> _Piece:
    """Cut at the quotes, every other piece is an item."""
    split = pc.split_pattern(cells, quote)
    pieces = Ragged(ArrowColumn(split.values), offsets(split))
    lists = pieces.filter(pieces.slot_index() % 2 == 1)
    return _Piece(rows, lists.lengths, lists.values.array)


def _split_words(rows: Array, cells: pa.Array) -> _Piece:
    split = pc.split_pattern(pc.ascii_trim(cells, "[]"), ",")
    return _Piece(rows, np.diff(offsets(split)), pc.ascii_trim_whitespace(split.values))


def _in_row_order(pieces: list[_Piece], rows: int) -> tuple[Ragged, Array]:
    """The pieces as one, and for each of its items the position that it had among the pieces' items."""
    lengths, starts = np.empty((2, rows), np.int64)
    done = 0
    for piece in pieces:
        lengths[piece.rows], starts[piece.rows] = piece.lengths, done + offsets_of(piece.lengths)[:-1]
        done += len(piece.items)
    order = spans(starts, lengths)
    whole = [piece.items for piece in pieces if len(piece.rows) == rows]
    items = whole[0] if whole else pa.concat_arrays([piece.items for piece in pieces]).take(to_arrow(order))
    return Ragged(ArrowColumn(items), offsets_of(lengths)), order


class _OddCells:
    """Cells that only a real parser can read."""

    def __init__(self, rows: Array, cells: pa.Array) -> None:
        self.unreadable: list[int] = []
        self.bare: list[int] = []
        self.nested: list[int] = []
        self._items: list[str | None] = []
        ends = [0]
        for row, cell in zip(rows.tolist(), cells.to_pylist(), strict=True):
            self._read(row, cell)
            ends.append(len(self._items))
        self.piece = _Piece(rows, np.diff(ends), text_array(self._items))

    def _read(self, row: int, cell: str) -> None:
        try:
            value = read_literal(cell)
        except ValueError:
            value = {} if cell.startswith("[") else cell  # a remark in round brackets is plain text
        if isinstance(value, dict):
            self.unreadable.append(row)
            self._items.append(None)
        elif isinstance(value, list | tuple):
            for item in value:
                if isinstance(item, list | tuple | dict):
                    self.nested.append(len(self._items))
                self._items.append(spelled(item))
        else:
            self.bare.append(row)
            self._items.append(spelled(value))


def parse_records(column: ArrowColumn) -> Lists:
    """Cells of (id, score) pairs or of dicts, as lists of structs of text. Any other cell is unreadable."""
    cells = plain_text(column).to_pylist()
    unreadable = np.zeros(len(cells), bool)
    records, ends = [], [0]
    for row, cell in enumerate(cells):
        found = None
        with suppress(ValueError):
            found = as_records(read_literal(cell)) if cell else None
        unreadable[row] = found is None and cell is not None
        records += [{}] if found is None else found
        ends.append(len(records))
    names = list(dict.fromkeys(name for record in records for name in record))
    members = [text_array([spelled(record.get(name)) for record in records]) for name in names]
    structs = pa.StructArray.from_arrays(members, names) if names else pa.nulls(len(records))
    return Lists(Ragged(ArrowColumn(structs), np.array(ends)), unreadable)


def split_words(column: ArrowColumn, separators: str) -> Ragged:
    """The words of each cell that has any of these separators, and none for the others."""
    cells = plain_text(column)
    rows = np.flatnonzero(matching(cells, f"[{separators}]"))
    split = pc.split_pattern_regex(_some(cells, rows), f"[{separators}]+")
    lengths = np.zeros(len(cells), np.int64)
    lengths[rows] = np.diff(offsets(split))
    return Ragged(ArrowColumn(split.values), offsets_of(lengths))
