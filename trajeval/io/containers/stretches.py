"""Stretches of a block as texts. Cutting cells out is quicker than parsing, where none has quotes."""

import codecs
import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from trajeval.core.arrays import Array
from trajeval.io.arrow import to_arrow
from trajeval.io.containers.lines import Block


def cut_out(letters: Array, starts: Array, stops: Array) -> pa.Array:
    """The texts from each start to its stop, which are in order. Nothing checks that they are UTF-8."""
    bounds = np.empty(2 * len(starts), np.int32)
    bounds[::2], bounds[1::2] = starts, stops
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

    @staticmethod
    def of(block: Block, delimiter: str, width: int) -> "Grid | None":
        """None if a filled line has another number of cells. The block ends with a line break."""
        if b"\r" in block:
            block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        if block.startswith(codecs.BOM_UTF8):  # where files were joined
            return None
        letters = np.frombuffer(block, np.uint8)
        is_stop = letters == ord("\n")
        lines = np.count_nonzero(is_stop)
        is_stop |= letters == ord(delimiter)
        stops = np.flatnonzero(is_stop)
        if len(stops) == lines * width and (letters[stops[width - 1 :: width]] == ord("\n")).all():
            return Grid(letters, stops.reshape(lines, width))
        filled_lines = re.sub(rb"\n\n+", b"\n", block).lstrip(b"\n")
        return Grid.of(filled_lines, delimiter, width) if 0 < len(filled_lines) < len(block) else None

    @property
    def rows(self) -> int:
        return len(self.stops)

    def column(self, at: int) -> pa.Array:
        before = self.stops[:, at - 1] if at else np.append(-1, self.stops[:-1, -1])
        return cut_out(self.letters, before + 1, self.stops[:, at])

    def columns(self, places: Array) -> pa.Array:
        """The cells of several columns, row after row. `places` ascend."""
        starts = np.append(0, self.stops.ravel()[:-1] + 1).reshape(self.stops.shape)
        some = slice(None) if len(places) == self.stops.shape[1] else places
        return cut_out(self.letters, starts[:, some].ravel(), self.stops[:, some].ravel())
