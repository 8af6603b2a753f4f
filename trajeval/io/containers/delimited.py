"""CSV, TSV and TREC files. Cells stay text until their role is known, so "007" never becomes 7."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv as csv

from trajeval.core.arrays import Array
from trajeval.core.errors import InputError, NotUtf8, shown
from trajeval.core.pool import Pool
from trajeval.io.arrow import ArrowColumn, frame_of, offsets, one_piece, to_arrow, to_numpy
from trajeval.io.containers import numbered
from trajeval.io.containers.dialect import NO_DELIMITER, SPACES, TREC_COMMENT, TREC_RUN, sniff
from trajeval.io.containers.extra_lines import refuse_totals, without_header
from trajeval.io.containers.lines import BLOCK_BYTES, Block, Lines, quotes_pair_up
from trajeval.io.table import UNNAMED, Column, Field, FirstLine, Frame, Request, Table, View, column_numbers

_TEXT = Field("text", 0, "text")
_AFTER_THE_TAG = re.compile(rb"(?m)^((?:\S++ ){5}\S++) [^\r\n]*")  # which trec_eval ignores
_SEPARATED = re.compile(rb"\w[ \t,;|]+\w")
_CELL = "cell"  # the one column of a block that has a cell on each line


class _Places(NamedTuple):
    """Where in a line the requested columns stand."""

    scores: Array
    others: dict[str, int]


class Delimited(Table):
    """A text file with a row on each line."""

    typed, is_delimited = False, True

    def __init__(self, lines: Lines, view: View) -> None:
        self.name, self.lines, self.rereadable = lines.name, lines, lines.rereadable
        self.dialect = dialect = sniff(lines.head, lines.name, view.header, view.numbered)
        self.container = dialect.trec.title if dialect.trec else "CSV"
        self.verbatim_ids = dialect.trec is not None
        self.first_line, self.delimiter = dialect.first_line, dialect.delimiter
        self._has_rests = self._whole_lines = False
        if self.first_line is FirstLine.ROW:
            self._number_columns(view)
        else:
            self._name_columns()
        self.fields = dict.fromkeys(self.names, _TEXT)
        only_a_header = lines.complete and not lines.head[dialect.skip :].strip()
        if only_a_header and self.first_line is not FirstLine.EITHER:
            self.rows = 0

    def _number_columns(self, view: View) -> None:
        self.cells_per_line = len(self.dialect.cells)
        if view.numbered:
            self.names = list(view.names) or column_numbers(self.cells_per_line, view.rests)
            self._has_rests = bool(view.rests)
        else:  # each line is one cell, to be read as a list
            self.names, self.delimiter, self._whole_lines = [UNNAMED], NO_DELIMITER, True

    def _name_columns(self) -> None:
        cells = self.dialect.cells
        self.names = [name or f"Unnamed: {at}" for at, name in enumerate(cells)]
        if len(cells) > 1 and not cells[0] and cells[1]:
            self.index_column = self.names[0]
        if len(set(self.names)) == len(self.names):
            return
        if self.first_line is FirstLine.EITHER:  # a row may repeat a value, and it can still be read as one
            first_places = {name: at for at, name in reversed(list(enumerate(self.names)))}
            self.names = [
                name if first_places[name] == at else f"{name}.{at}" for at, name in enumerate(self.names)
            ]
            return
        twice = Counter(self.names).most_common(1)[0][0]
        raise InputError(f"{self.name}: two columns are named {shown(twice)}. Rename or drop one.")

    def viewed(self, view: View) -> Table:
        return Delimited(self.lines, view)

    def plain_lines(self) -> Iterator[Block]:
        return self.lines.blocks(BLOCK_BYTES, head=False)

    def _counting_request(self) -> Request:
        return Request(())

    def frames(self, request: Request, pool: Pool, start: int = 0) -> Iterator[Frame]:
        quoting = None if self.delimiter == SPACES else self.delimiter.encode()
        blocks = self.lines.blocks(BLOCK_BYTES, request.head, quoting, self.dialect.skip)
        return pool.map(partial(self._parse, request, self._places(request)), blocks)

    def _places(self, request: Request) -> _Places | None:
        """None unless the request is for a matrix."""
        if len(request.scores) < 2:
            return None
        place, scores = {name: at for at, name in enumerate(self.names)}, set(request.scores)
        others = {name: place[name] for name in request.columns if name not in scores}
        return _Places(np.array([place[name] for name in request.scores]), others)

    def _parse(self, request: Request, places: _Places | None, block: Block) -> Frame:
        # A block that ends with a record spares Arrow a pass to look for line breaks within quotes.
        if not block.endswith(b"\n"):
            block = block + b"\n"
        if self.dialect.trec and b"#" in block:
            block = TREC_COMMENT.sub(b"", block)
        if self.dialect.double_colons:
            block = block.replace(b"::", b"\t")
        block, headers = without_header(block, self.dialect.repeatable_header, self.delimiter)
        refuse_totals(block, self.dialect.delimiter, self.name)
        if self.delimiter == SPACES and b"\t" in block:
            block = block.replace(b"\t", b" ")
        if self._whole_lines and self.dialect.decimal_commas:
            block = block.replace(b",", b".")
        frame = self._frame(request, places, block)
        frame.blank_rows += headers
        return frame

    def _frame(self, request: Request, places: _Places | None, block: Block) -> Frame:
        """The rows of a block, by the quickest way that can read it."""
        if block.isspace():
            return Frame({}, 0)
        if self._has_rests:
            return self._uneven(request, block)
        if places and (frame := self._matrix(places, block)) is not None:
            return frame
        if (frame := self._tidy(request, block)) is not None:
            return frame
        return self._untidy(request, block)

    def _tidy(self, request: Request, block: Block) -> Frame | None:
        """Only the requested columns. None for a block with a faulty line or a row that may be blank."""
        types = dict.fromkeys(request.columns, pa.string()) or {self.names[0]: pa.binary()}
        try:
            table = self._read(block, self.names, types)
        except pa.ArrowInvalid:
            return None
        return None if _blank_rows(table).any() else frame_of(table, request.columns)

    def _untidy(self, request: Request, block: Block) -> Frame:
        """All columns, as any of them may say that a row is not blank."""
        # Columns that nobody asked for stay bytes, so their encoding cannot matter.
        types = dict.fromkeys(self.names, pa.binary()) | dict.fromkeys(request.columns, pa.string())
        try:
            table = self._read(self._tidied(block), self.names, types)
        except pa.ArrowInvalid as error:
            raise self._unreadable(error) from None
        rows = table.num_rows
        if len(self.names) > 1 and (blank := _blank_rows(table)).any():
            table = table.take(to_arrow(np.flatnonzero(~blank)))
        frame = frame_of(table, request.columns)
        frame.blank_rows = rows - len(frame) + len(re.findall(rb"(?m)^[,;]+\r?$", block))
        return frame

    def _matrix(self, places: _Places, block: Block) -> Frame | None:
        """Many columns are far quicker to parse as one, with a cell per line. None for any untidy block."""
        if b'"' in block:
            return None
        letters, width = np.frombuffer(block, np.uint8), len(self.names)
        is_separator = letters == ord(self.delimiter)
        separators = np.flatnonzero(is_separator)
        line_starts = np.append(0, np.flatnonzero(letters[:-1] == ord("\n")) + 1)
        per_line = np.diff(np.searchsorted(separators, line_starts), append=len(separators))
        rows = int(np.count_nonzero(per_line))
        if not rows or (per_line[per_line > 0] != width - 1).any():
            return None
        # Flipping the bits in which they differ turns each separator into a line break.
        unfolded = letters ^ (is_separator.view(np.uint8) * np.uint8(ord(self.delimiter) ^ ord("\n")))
        only_scores = len(places.scores) == width
        try:
            table = self._read(unfolded, [_CELL], {_CELL: pa.float64() if only_scores else pa.string()})
            cells = ArrowColumn(one_piece(table.column(0)))
            if len(cells) != rows * width or cells.array.null_count:
                return None
            if only_scores:
                return Frame({}, rows, matrix=to_numpy(cells.array).reshape(rows, -1).take(places.scores, 1))
            firsts = np.arange(rows) * width
            scores = cells[(firsts[:, None] + places.scores).ravel()].array.cast(pa.float64())
        except pa.ArrowInvalid:
            return None
        others: dict[str, Column] = {name: cells[firsts + at] for name, at in places.others.items()}
        return Frame(others, rows, matrix=to_numpy(scores).reshape(rows, -1))

    def _uneven(self, request: Request, block: Block) -> Frame:
        """Numbered columns of lines that may differ in length."""
        if self.delimiter == NO_DELIMITER and _SEPARATED.search(block):
            raise InputError(
                f"{self.name}: its first lines do not show what separates its cells. Delete any title, or "
                "move a line with several cells to the top."
            )
        if self.delimiter == SPACES:
            block = self._tidied(block)
        elif b'"' in block and not quotes_pair_up(block, len(block), self.delimiter.encode()):
            raise InputError(
                f"{self.name}: a cell holds a quote but does not start with one. Put quotes around that "
                "cell, and double the one inside it."
            )
        unfolded, counts = numbered.unfold(block, self.delimiter, quoted=self.delimiter != SPACES)
        try:
            table = self._read(unfolded, [_CELL], {_CELL: pa.string()}, keep_empty_lines=True)
        except pa.ArrowInvalid as error:
            raise self._unreadable(error) from None
        cells = one_piece(table.column(0))
        return numbered.numbered_frame(cells, counts, request.columns, self.dialect.decimal_commas)

    def _tidied(self, block: Block) -> bytes:
        """The block without runs of spaces where spaces separate, and without lines of separators alone."""
        if self.delimiter == SPACES:
            block = re.sub(rb"(?m)^ +| +(?=[ \r\n]|\Z)", b"", block)
            return _AFTER_THE_TAG.sub(rb"\1", block) if self.dialect.trec is TREC_RUN else block
        return re.sub(rb"(?m)^[ \t,;]+\r?$", b"", block)

    def _read(
        self,
        block: Block | Array,
        names: list[str],
        types: Mapping[str, pa.DataType],
        keep_empty_lines: bool = False,
    ) -> pa.Table:
        """Those of a block's columns that `types` names."""
        return csv.read_csv(
            pa.BufferReader(pa.py_buffer(block)),
            csv.ReadOptions(use_threads=False, block_size=len(block) + 1, column_names=names),
            csv.ParseOptions(
                delimiter=self.delimiter,
                quote_char=False if self.delimiter == SPACES else '"',
                ignore_empty_lines=not keep_empty_lines,
            ),
            csv.ConvertOptions(column_types=types, include_columns=list(types)),
        )

    def _unreadable(self, error: pa.ArrowInvalid) -> InputError:
        cause = re.sub(r"Row #\d+: |CSV parse error: ", "", str(error))
        fix = "Save it as UTF-8" if "UTF8" in cause else "Quote cells that hold the separator, such as lists"
        if self.dialect.trec and "UTF8" not in cause:
            fix = f"Each line of a {self.container} file has {', '.join(self.names)}"
        return (NotUtf8 if "UTF8" in cause else InputError)(f"{self.name}: {cause[:200]}. {fix}.")


def _blank_rows(table: pa.Table) -> Array:
    """Rows of empty cells, as spreadsheets leave them."""
    blank = np.ones(table.num_rows, bool)
    for column in table.itercolumns():
        if not blank.any():
            break
        blank &= np.diff(offsets(one_piece(column))) == 0
    return blank
