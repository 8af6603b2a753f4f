"""How a delimited file was saved: its separator, where its table starts, and what its first line is."""

import re
from typing import NamedTuple

from trajeval.core.names import KNOWN, normal
from trajeval.io.table import FirstLine

SPACES, NO_DELIMITER = " ", "\x1f"
_DELIMITERS = ("\t", ";", ",", "|")
_SAMPLE_LINES, _SAMPLE_BYTES = 24, 1 << 20
_SAMPLE_CELLS = 64  # at each end of a long line

# A line, which goes on past a line break inside a quoted cell.
_RECORD = re.compile(rb'(?:[^"\r\n]++|(?<![^,;\t|\r\n])"[^"]*+"(?:"[^"]*+")*+|")++')
_NUMBER = re.compile(r"[-+]?((\d+[.,]?\d*|\.\d+)(e[-+]?\d+)?|inf|nan)", re.IGNORECASE)
_DOUBLE_COLONS = re.compile(r"[0-9]+(::[0-9.]+){2,} *")
TREC_COMMENT = re.compile(rb"(?m)^[ \t]*#[^\r\n]*")
_FRACTION = re.compile(r"[-+]?(\d*[.,]\d*(e[-+]?\d+)?|\d+e[-+]?\d+)", re.IGNORECASE)


class TrecFormat(NamedTuple):
    """A format whose lines have fixed columns and no header."""

    title: str
    names: tuple[str, ...]


TREC_RUN = TrecFormat("TREC run", ("query_id", "iteration", "doc_id", "position", "score", "run"))
TREC_QRELS = TrecFormat("TREC qrels", ("query_id", "iteration", "doc_id", "relevance"))


class Dialect(NamedTuple):
    """How to read a delimited file."""

    delimiter: str
    first_line: FirstLine
    cells: tuple[str, ...]  # of the header, or of the first row if there is none
    skip: int  # bytes before the first row
    repeatable_header: bytes = b""  # the header as it is written, unless a row could look just like it
    decimal_commas: bool = False  # in lines without a header
    trec: TrecFormat | None = None
    double_colons: bool = False  # stand for tabs, as in MovieLens


class _Line(NamedTuple):
    """One of a file's first lines."""

    text: str
    start: int  # in bytes
    end: int
    set_apart: bool  # no filled line is right above it

    def cells(self, delimiter: str) -> list[str]:
        return split_cells(self.text, delimiter)


class _Start(NamedTuple):
    """The line at which the table starts, below any titles."""

    line: int
    delimiter: str
    kind: FirstLine


def sniff(head: bytes, name: str, header: bool | None = None, numbered: bool = False) -> Dialect:
    """The dialect of the file that starts with `head`. `header` says if it has one, where that is known."""
    lines = _first_lines(head)
    if not lines:
        return Dialect(NO_DELIMITER, FirstLine.ROW, (), len(head))
    if not header and not numbered and (trec := _as_trec(head, lines, name.lower())):
        return trec
    if not header and all(_DOUBLE_COLONS.fullmatch(line.text) for line in lines):
        cells = lines[0].cells("::")
        return Dialect("\t", FirstLine.ROW, tuple(cells), lines[0].start, double_colons=True)
    start = _table_start(lines)
    if header is False or (header is None and start.kind is FirstLine.ROW):
        return _without_header(lines, start)
    line = lines[start.line]
    cells = line.cells(start.delimiter)
    like_a_row = _is_data(cells) and (start.kind is not FirstLine.HEADER or len(cells) == 1)
    repeatable = b"" if like_a_row else head[line.start : line.end]
    kind = FirstLine.HEADER if header else start.kind
    return Dialect(start.delimiter, kind, tuple(cells), line.end, repeatable)


def _without_header(lines: list[_Line], start: _Start) -> Dialect:
    line = lines[start.line]
    cells = line.cells(start.delimiter)
    follows_titles = len(cells) > 1 and (line.set_apart or _is_data(cells))
    if not follows_titles:  # any text could be a row
        line = lines[0]
        cells = line.cells(start.delimiter)
    decimal_commas = start.delimiter in ";\t" and any(map(_NUMBER.fullmatch, cells))
    decimal_commas &= not any(map(_is_list, cells))
    return Dialect(start.delimiter, FirstLine.ROW, tuple(cells), line.start, decimal_commas=decimal_commas)


# Lines and cells


def _first_lines(head: bytes) -> list[_Line]:
    lines: list[_Line] = []
    for record in _RECORD.finditer(head):
        if not record[0].strip(b" \t,;"):
            continue
        set_apart = not lines or head[lines[-1].end : record.start()] not in (b"\n", b"\r\n", b"\r")
        text = record[0].decode(errors="replace").removeprefix("# ")  # as np.savetxt marks a header
        lines.append(_Line(text, record.start(), record.end(), set_apart))
        if len(lines) == _SAMPLE_LINES or (len(lines) > 3 and record.end() > _SAMPLE_BYTES):
            break
    return lines


def split_cells(line: str, delimiter: str) -> list[str]:
    """The cells of one line, without their quotes and the spaces around them."""
    if delimiter == SPACES:
        return line.split()
    if '"' not in line:
        return [cell.strip() for cell in line.split(delimiter)]
    mark = re.escape(delimiter)
    cells = re.findall(rf'{mark}(?: *"((?:[^"]++|"")*+)" *|([^{mark}]*))', delimiter + line)
    return [(quoted.replace('""', '"') or bare).strip() for quoted, bare in cells]


def _delimiter_of(line: _Line) -> str:
    bare = re.sub(r'"[^"]*"|\[.*\]|\(.*\)', "x", line.text).strip(" ")
    for delimiter in _DELIMITERS:
        if delimiter in bare:
            return delimiter
    ends_in_a_number = re.search(r" [-+.]?\d\S*$", bare)
    return SPACES if ends_in_a_number else NO_DELIMITER


def _usual_delimiter(lines: list[_Line]) -> str:
    """That of the last line, which is no title. Lines of numbers may differ in length, down to one."""
    last = _delimiter_of(lines[-1])
    if last != NO_DELIMITER:
        return last
    for line in lines:
        delimiter = _delimiter_of(line)
        if not _is_data(line.cells(delimiter)):
            break
        if delimiter != NO_DELIMITER:
            return delimiter
    return NO_DELIMITER


def _is_list(cell: str) -> bool:
    return cell.startswith(("[", "("))


def _is_text(cell: str) -> bool:
    """Whether a cell could be a name: it is filled, and neither a number nor a list."""
    return bool(cell) and not _is_list(cell) and not _NUMBER.fullmatch(cell)


def _is_data(cells: list[str]) -> bool:
    return not any(map(_is_text, cells[:_SAMPLE_CELLS]))


def _at_both_ends(cells: list[str]) -> list[str]:
    return cells[:_SAMPLE_CELLS] + cells[_SAMPLE_CELLS:][-_SAMPLE_CELLS:]


def _filled(cells: list[str]) -> int:
    return sum(map(bool, cells))


def _below(lines: list[_Line], at: int) -> _Line:
    """The next line, or the last one itself."""
    return lines[min(at + 1, len(lines) - 1)]


# TREC


def _as_trec(head: bytes, lines: list[_Line], name: str) -> Dialect | None:
    rows = lines
    if TREC_COMMENT.search(head, 0, lines[-1].end):
        rows = _first_lines(TREC_COMMENT.sub(lambda comment: b" " * len(comment[0]), head))
    trec = _trec_format(rows, name)
    if trec is None:
        return None
    top = lines[0].text.split()
    if top and normal(top[0]) in KNOWN and len(top) == len(trec.names):  # a header, as np.savetxt writes it
        return None
    return Dialect(SPACES, FirstLine.HEADER, trec.names, rows[0].start, trec=trec)


def _trec_format(lines: list[_Line], name: str) -> TrecFormat | None:
    rows = [line.text.split() for line in lines if not re.match(r"\S*[,;]", line.text)]
    if not rows or not rows[0] or normal(rows[0][0]) in KNOWN:
        return None
    if len(rows[0]) >= len(TREC_RUN.names) and _is_run(rows, name):
        return TREC_RUN
    if len(rows[0]) == len(TREC_QRELS.names) and _is_qrels(rows, name):
        return TREC_QRELS
    return None


def _is_run(rows: list[list[str]], name: str) -> bool:
    """Its second field may be anything, and words may follow its tag."""
    _, iteration, _, _, score, tag, *more = rows[0]
    if iteration.upper() == "Q0" or (iteration == "0" and _is_text(tag) and not more):
        return True
    if more and not _NUMBER.fullmatch(score):
        return False
    if _is_text(tag) and all(
        row[5:6] == [tag] and row[3].isdecimal() and _NUMBER.fullmatch(row[4]) for row in rows
    ):
        return True
    return name.removesuffix(".gz").endswith((".run", ".trec")) and not tag.isdecimal()


def _is_qrels(rows: list[list[str]], name: str) -> bool:
    if "qrel" in name.rpartition("/")[2]:
        return True
    return all(row[1:2] in (["0"], ["Q0"]) for row in rows) and "." not in rows[0][-1]


# Where the table starts


def _table_start(lines: list[_Line]) -> _Start:
    """The first of: a line with known names, one that numbers the columns, a line of text, one of data."""
    delimiter = _usual_delimiter(lines)
    named = _line_with_known_names(lines, delimiter)
    if named and _filled(lines[named.line].cells(named.delimiter)) > 1:
        return named
    rows = [line.cells(delimiter) for line in lines]
    data = next((at for at, cells in enumerate(rows) if _is_data(cells)), len(rows))
    if data < len(rows) and not _has_names_above(lines, rows, data):
        kind = _line_of_numbers(rows[data], rows[data + 1] if data + 1 < len(rows) else [])
        if kind is not FirstLine.ROW:  # a single name above it is a title, such as Predictions
            return _Start(data, delimiter, kind)
    if named:
        return named
    for at, cells in enumerate(rows[:data]):
        if _could_name(cells, rows[-1]):
            return _Start(at, delimiter, _line_of_text(cells, rows[at + 1 :]))
    if data < len(rows):
        return _Start(data, delimiter, FirstLine.ROW)
    return _Start(0, delimiter, FirstLine.EITHER)


def _line_with_known_names(lines: list[_Line], usual: str) -> _Start | None:
    """The line with the most known names; among equals, one as wide as the next, and then the fullest."""
    delimiters = [NO_DELIMITER, *_DELIMITERS]
    if usual == SPACES:
        delimiters.append(SPACES)
    best, best_merit = None, (0, False, 0)
    for at, line in enumerate(lines):
        for delimiter in delimiters:
            cells = line.cells(delimiter)
            if len(cells) == 1 and delimiter != NO_DELIMITER:
                continue
            known = sum(normal(cell) in KNOWN for cell in _at_both_ends(cells))
            if not known or _continues_a_table(lines, at, delimiter):
                continue
            fits = len(cells) == len(_below(lines, at).cells(delimiter))
            merit = (known, fits, _filled(cells))
            if merit > best_merit and (fits or delimiter != SPACES):
                best, best_merit = _Start(at, delimiter, FirstLine.HEADER), merit
        if best and _is_data(line.cells(best.delimiter)):
            break
    return best


def _continues_a_table(lines: list[_Line], at: int, delimiter: str) -> bool:
    """Whether a line with a known name, such as the shop Target, is one more row of a table of text."""
    if lines[at].set_apart:
        return False
    above, own, below = (line.cells(delimiter) for line in (lines[at - 1], lines[at], _below(lines, at)))
    return _filled(above) == len(own) and all(_is_text(cell) for cell in below if cell)


def _could_name(cells: list[str], row: list[str]) -> bool:
    """Whether a line has a name for each cell of a row, but for an index. A title fills only one."""
    if len(cells) != len(row):
        return False
    may_lack_one = len(row) > 2 or cells[0] == ""
    return _filled(cells) >= (len(row) - 1 if may_lack_one else len(row))


def _has_names_above(lines: list[_Line], rows: list[list[str]], at: int) -> bool:
    """Whether the line above could be this one's header. A blank line between them makes it a title."""
    if at == 0:
        return False
    if len(rows[at]) == 1:
        return True
    return not lines[at].set_apart and _could_name(rows[at - 1], rows[at])


def _counts_columns(cells: list[str]) -> bool:
    """Whether these are 0, 1, 2, ..., as pandas names columns by default, or 1, 2, 3, ..."""
    firsts = (0, 1) if len(cells) > 1 else (0,)
    return any(cells == [str(first + at) for at in range(len(cells))] for first in firsts)


def _line_of_numbers(cells: list[str], below: list[str]) -> FirstLine:
    """What a first line without any text is."""
    after_an_index = len(cells) > 1 and cells[0] == ""
    numbers = cells[1:] if after_an_index else cells
    if not all(map(str.isdecimal, numbers)) or len(set(numbers)) < len(numbers):
        return FirstLine.ROW
    if after_an_index:
        return FirstLine.HEADER
    above_fractions = any(map(_FRACTION.fullmatch, below))
    if _counts_columns(numbers):
        return FirstLine.HEADER if above_fractions or any(map(_is_list, below)) else FirstLine.EITHER
    return FirstLine.HEADER if above_fractions and len(numbers) > 1 else FirstLine.ROW


def _line_of_text(cells: list[str], rows: list[list[str]]) -> FirstLine:
    """What a first line with text but no known name is: a header, unless a row has as much text."""
    if not rows:
        return FirstLine.EITHER
    if cells[0] == "" and rows[0][0] != "":  # the cell above a pandas index
        return FirstLine.HEADER
    numbers = [cell for cell in cells if cell.isdecimal()]
    if len(numbers) > 1 and _counts_columns(numbers) and any(map(_FRACTION.fullmatch, rows[0])):
        return FirstLine.HEADER
    own, *others = (sum(map(_is_text, _at_both_ends(line))) for line in (cells, *rows))
    return FirstLine.HEADER if own > max(others) else FirstLine.EITHER
