"""CSV, TSV and TREC files. Cells stay text until their role is known, so "007" never becomes 7."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv as csv

from trajeval.core.errors import InputError, shown
from trajeval.core.pool import Pool
from trajeval.inputs.arrow import frame_of, nulls, offsets, to_arrow
from trajeval.inputs.containers.dialect import NO_DELIMITER, SPACES, TREC_QRELS, TREC_RUN, sniff
from trajeval.inputs.containers.lines import Lines
from trajeval.inputs.table import CHUNK_BYTES, UNNAMED, Field, Frame, Request, Table


class Delimited(Table):
    def __init__(self, lines: Lines) -> None:
        self.name, self.lines = lines.name, lines
        self.dialect = dialect = sniff(lines.head, lines.name)
        self.headerless = not dialect.names and dialect.delimiter != NO_DELIMITER
        self.doubtful_header = dialect.doubtful
        self.container = {TREC_RUN: "TREC run", TREC_QRELS: "TREC qrels"}.get(dialect.names, "CSV")
        self.names = [name or f"Unnamed: {at}" for at, name in enumerate(dialect.names)] or [UNNAMED]
        self.fields = dict.fromkeys(self.names, Field("text", 0, "text"))
        if len(self.fields) < len(self.names):
            twice = Counter(self.names).most_common(1)[0][0]
            raise InputError(f"{self.name}: two columns are named {shown(twice)}. Rename or drop one.")
        # Without a header each line is one cell, to be read as a list.
        self.delimiter = dialect.delimiter if dialect.names else NO_DELIMITER
        if lines.complete and not lines.head[dialect.skip :].strip():
            self.rows = 0

    def frames(self, request: Request, pool: Pool, start: int = 0) -> Iterator[Frame]:
        size = min(max(CHUNK_BYTES // 2, 2048 * len(self.names)), 4 * CHUNK_BYTES)
        quoting = None if self.delimiter == SPACES else self.delimiter.encode()
        blocks = self.lines.blocks(size, request.head, quoting, self.dialect.skip)
        return pool.map(partial(self._parse, request), blocks)

    def _parse(self, request: Request, block: bytes) -> Frame:
        if self.delimiter == SPACES:
            block = block.replace(b"\t", b" ")
        elif self.headerless and self.dialect.delimiter in ";\t":
            block = block.replace(b",", b".")
        if not block or block.isspace():
            return Frame({}, 0)
        table = None
        if len(request.scores) > 1:
            table = self._read(block, request, pa.float64(), strict=False)
        table = table or self._read(block, request, pa.string(), strict=False)
        if table is None:
            table = self._read(self._tidied(block), request, pa.string(), strict=True)
        return frame_of(self._without_filler(table), request.columns)

    def _tidied(self, block: bytes) -> bytes:
        """Without runs of spaces where spaces separate, and without lines of separators alone."""
        if self.delimiter == SPACES:
            return re.sub(rb"(?m)^ +| +(?=[ \r\n]|\Z)", b"", block)
        return re.sub(rb"(?m)^[ \t,;]+\r?$", b"", block) + b"\n"

    def _read(self, block: bytes, request: Request, scores: Any, strict: bool) -> Any:
        # Columns that nobody asked for stay bytes, so their encoding cannot matter.
        types = dict.fromkeys(self.names, pa.binary()) | dict.fromkeys(request.columns, pa.string())
        try:
            return csv.read_csv(
                pa.BufferReader(block),
                csv.ReadOptions(use_threads=False, block_size=len(block) + 1, column_names=self.names),
                csv.ParseOptions(
                    delimiter=self.delimiter,
                    quote_char='"' if self.delimiter != SPACES else False,
                    newlines_in_values=True,
                ),
                csv.ConvertOptions(column_types=types | dict.fromkeys(request.scores, scores)),
            )
        except pa.ArrowInvalid as error:
            if not strict:
                return None
            fix = (
                "Save it as UTF-8"
                if "UTF8" in str(error)
                else "Quote cells that hold the separator, such as lists"
            )
            cause = re.sub(r"Row #\d+: |CSV parse error: ", "", str(error))
            raise InputError(f"{self.name}: {cause[:200]}. {fix}.") from None

    def _without_filler(self, table: Any) -> Any:
        """Drop the rows of empty cells that spreadsheets leave."""
        blank = np.full(table.num_rows, len(self.names) > 1)
        for column in table.itercolumns():
            if not blank.any():
                break
            array = column.combine_chunks()
            blank &= nulls(array) if pa.types.is_floating(array.type) else np.diff(offsets(array)) == 0
        return table.filter(to_arrow(~blank)) if blank.any() else table
