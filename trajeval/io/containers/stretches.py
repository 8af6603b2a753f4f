"""Stretches of a block as texts. Cutting cells out is quicker than parsing."""

import codecs
import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from trajeval.core.arrays import Array
from trajeval.io.arrow import offsets, to_arrow
from trajeval.io.containers.lines import Block
from trajeval.io.text_ids import letters_of


def cut_out(letters: Array, starts: Array, stops: Array) -> pa.Array:
    """The texts from each start to its stop, which are in order. Nothing checks that they are UTF-8."""
    bounds = np.stack([starts, stops], axis=-1, dtype=np.int32).ravel()
    with_gaps = pa.StringArray.from_buffers(len(bounds) - 1, pa.py_buffer(bounds), pa.py_buffer(letters))
    return with_gaps.take(to_arrow(np.arange(0, len(bounds), 2, dtype=np.int32)))


def texts_at(letters: Array, starts: Array, length: int) -> Array:
    """The texts of one length from each of `starts` on; empty ones where they would stick out."""
    texts = np.ndarray(max(len(letters) - length + 1, 0), f"S{length}", letters, strides=(1,))
    fits = (starts >= 0) & (starts < len(texts))
    if fits.all():
        return texts[starts]
    found = np.zeros(len(starts), texts.dtype)
    found[fits] = texts[starts[fits]]
    return found


class Grid(NamedTuple):
    """Lines that have equally many cells."""

    letters: Array
    stops: Array  # of each cell, as a matrix
    quoted: Array | None = None  # whether each cell has quotes around it, if any has

    @staticmethod
    def of(block: Block, delimiter: str, width: int, quoting: bool) -> "Grid | None":
        """None if a filled line has another number of cells, or a cell holds a quote or a line break.

        The block ends with a line break.
        """
        block = _without_returns(block)
        if block.startswith(codecs.BOM_UTF8):  # where files were joined
            return None
        letters = np.frombuffer(block, np.uint8)
        lines = np.count_nonzero(is_break := letters == ord("\n"))
        if quoting and b'"' in block:
            stops, quoted = _stops_outside_quotes(letters, delimiter)
        else:
            stops, quoted = np.flatnonzero(is_break | (letters == ord(delimiter))), None
        if len(stops) == lines * width and (letters[stops[width - 1 :: width]] == ord("\n")).all():
            return Grid(
                letters, stops.reshape(-1, width), None if quoted is None else quoted.reshape(-1, width)
            )
        filled_lines = re.sub(rb"\n\n+", b"\n", block).lstrip(b"\n")
        return (
            Grid.of(filled_lines, delimiter, width, quoting) if 0 < len(filled_lines) < len(block) else None
        )

    @property
    def rows(self) -> int:
        return len(self.stops)

    def column(self, at: int) -> pa.Array:
        before = self.stops[:, at - 1] if at else np.append(-1, self.stops[:-1, -1])
        return self._cells(before, at)

    def columns(self, places: Array) -> pa.Array:
        """The cells of several columns, row after row. `places` ascend."""
        before = np.append(-1, self.stops.ravel()[:-1]).reshape(self.stops.shape)
        some = slice(None) if len(places) == self.stops.shape[1] else places
        return self._cells(before[:, some], some)

    def _cells(self, stops_before: Array, columns: int | slice | Array) -> pa.Array:
        starts, stops = stops_before + 1, self.stops[:, columns]
        if self.quoted is not None:
            starts, stops = starts + self.quoted[:, columns], stops - self.quoted[:, columns]
        return cut_out(self.letters, starts, stops)


def _without_returns(block: Block) -> Block:
    """The block with line feeds alone, and perhaps more empty lines. Replacing pairs would be slow."""
    if b"\r" not in block:
        return block
    letters = np.frombuffer(block, np.uint8)
    is_lone = (letters[:-1] == ord("\r")) & (letters[1:] != ord("\n"))
    return block.replace(b"\r", b"\n" if is_lone.any() else b"")


def _stops_outside_quotes(letters: Array, delimiter: str) -> tuple[Array, Array]:
    """Where each cell stops, and whether it is quoted. No cells, unless all quotes are around whole ones."""
    quotes = np.flatnonzero(letters == ord('"'))
    if len(quotes) % 2:
        return quotes[:0], quotes[:0]
    # With the quoted cells emptied, little is left to search.
    starts = np.append(0, quotes[1::2])
    pieces = cut_out(letters, starts, np.append(quotes[::2] + 1, len(letters)))
    rest, bounds = letters_of(pieces), offsets(pieces)
    stops = np.flatnonzero((rest == ord("\n")) | (rest == ord(delimiter)))
    quoted = (np.diff(stops, prepend=-1) == 3) & (rest[stops - 1] == ord('"'))
    if 2 * np.count_nonzero(quoted) != len(quotes):
        return quotes[:0], quotes[:0]
    return stops + (starts - bounds[:-1])[np.cumsum(quoted)], quoted
