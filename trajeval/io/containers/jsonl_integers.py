"""JSON Lines that hold only integers and lists of them, read without a parser."""

import json
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from trajeval.core.arrays import Array, Ragged
from trajeval.io.containers.lines import Block
from trajeval.io.containers.stretches import texts_at
from trajeval.io.digits import Integers, integers
from trajeval.io.table import Column, Frame
from trajeval.io.text_ids import is_digit

_INTEGER_LIST = pa.list_(pa.int64())
_RUN = re.compile(rb"-?[0-9]+(?:, ?-?[0-9]+)*")


class IntegerLines(NamedTuple):
    """Lines that differ only in their runs of integers, such as `5` or `7, 8, 9`: one run for each key."""

    keys: list[str]
    is_list: list[bool]
    texts: list[bytes]  # before the first run, and after each, up to the line break

    @staticmethod
    def like(head: bytes, schema: pa.Schema) -> "IntegerLines | None":
        """Lines like the first, if each of its keys holds an integer or a list of them."""
        if not schema or not set(schema.types) <= {pa.int64(), _INTEGER_LIST}:
            return None
        texts = _RUN.split(head[: head.find(b"\n") + 1])
        is_list = [kind == _INTEGER_LIST for kind in schema.types]
        row = {key: [0] if is_list[at] else 0 for at, key in enumerate(schema.names)}
        fits = (
            len(texts) == len(row) + 1
            and b"".join(b"0".join(texts).split()) == json.dumps(row, separators=(",", ":")).encode()
        )
        return IntegerLines(schema.names, is_list, texts) if fits else None

    def read(self, block: Block, keys: Sequence[str]) -> Frame | None:
        """Some columns of a block; None if any of its lines is of another shape."""
        letters = np.frombuffer(block, np.uint8)
        found = integers(letters)
        if found is None:
            return None
        lasts = np.flatnonzero(~_are_followed(letters, found, spaced=b": " in self.texts[0]))
        if not self._has_texts_around(letters, found.ends[lasts] + 1):
            return None
        runs, width = Ragged(found.values, np.append(0, lasts + 1)), len(self.keys)
        columns: dict[str, Column] = {}
        for at, key in enumerate(self.keys):
            if not self.is_list[at] and (runs.lengths[at::width] != 1).any():
                return None
            if key in keys:
                own = _every(runs, at, width)
                columns[key] = own if self.is_list[at] else own.values.astype(np.int64)
        return Frame({key: columns[key] for key in keys}, len(runs) // width)

    def _has_texts_around(self, letters: Array, stops: Array) -> bool:
        """Whether the right text, and then at once an integer, follows each run."""
        first, *inner, last = self.texts
        if not len(stops) or len(stops) % len(self.keys) or letters[stops[-1] :].tobytes() != last:
            return False
        between = [(text, stops[at : -1 : len(self.keys)]) for at, text in enumerate([*inner, last + first])]
        return all(
            texts_at(letters, starts, len(text)).tobytes() == text * len(starts)
            and _starts_integer(letters.take(starts + len(text), mode="clip")).all()
            for text, starts in [(first, np.zeros(1, np.int64)), *between]
        )


def _starts_integer(letters: Array) -> Array:
    return np.asarray(is_digit(letters) | (letters == ord("-")))


def _are_followed(letters: Array, found: Integers, spaced: bool) -> Array:
    """Whether a comma, with a space if `spaced`, and another integer come right after each integer."""
    may_start = _starts_integer(letters) if found.has_signs else found.digit
    if spaced:
        may_start = may_start[1:] & (letters[:-1] == ord(" "))
    followed = letters[1:] == ord(",")
    followed[: len(may_start) - 2] &= may_start[2:]
    return np.asarray(followed.take(found.ends))


def _every(runs: Ragged, first: int, step: int) -> Ragged:
    """The rows from `first` on, `step` apart."""
    lengths = runs.lengths.reshape(-1, step)
    if (lengths != lengths[0]).any():
        return runs[np.arange(first, len(runs), step)]
    return Ragged.of(runs.values.reshape(len(lengths), -1)[:, runs.offsets[first] : runs.offsets[first + 1]])
