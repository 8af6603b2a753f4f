"""Integers in JSON Lines, read without Arrow's parser, which is ten times slower on lists of them.

Each function proves that it applies to a block, and otherwise leaves the block to that parser.
"""

import json
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from trajeval.core.arrays import Array, Ragged
from trajeval.io.arrow import nulls, offsets, to_arrow
from trajeval.io.containers.lines import Block
from trajeval.io.containers.stretches import cut_out
from trajeval.io.digits import Integers, integers
from trajeval.io.integer_lists import integer_lists
from trajeval.io.table import Column, Frame
from trajeval.io.text_ids import is_digit

INTEGER_LIST = pa.list_(pa.int64())
_RUN = re.compile(rb"-?[0-9]+(?:, ?-?[0-9]+)*")


class IntegerLines(NamedTuple):
    """Lines that differ only in their runs of integers, such as `5` or `7, 8, 9`: one run for each key."""

    keys: list[str]
    is_list: list[bool]
    texts: list[bytes]  # before the first run, and after each, up to the line break

    @staticmethod
    def like(head: bytes, schema: pa.Schema) -> "IntegerLines | None":
        """Lines like the first, if each of its keys holds an integer or a list of them."""
        line = head[: head.find(b"\n") + 1]
        texts = _RUN.split(line)
        if not set(schema.types) <= {pa.int64(), INTEGER_LIST} or len(texts) != len(schema) + 1:
            return None
        is_list = [kind == INTEGER_LIST for kind in schema.types]
        row = {key: [0] if is_list[at] else 0 for at, key in enumerate(schema.names)}
        fits = b"".join(b"0".join(texts).split()) == json.dumps(row, separators=(",", ":")).encode()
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
            _texts_at(letters, starts, len(text)).tobytes() == text * len(starts)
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
    return followed.take(found.ends)


def _texts_at(letters: Array, starts: Array, length: int) -> Array:
    """The texts of one length from each of `starts` on; empty ones where they would stick out."""
    texts = np.ndarray(max(len(letters) - length + 1, 0), f"S{length}", letters, strides=(1,))
    fits = (starts >= 0) & (starts < len(texts))
    if fits.all():
        return texts[starts]
    found = np.zeros(len(starts), texts.dtype)
    found[fits] = texts[starts[fits]]
    return found


def _every(runs: Ragged, first: int, step: int) -> Ragged:
    """The rows from `first` on, `step` apart."""
    lengths = runs.lengths.reshape(-1, step)
    if (lengths != lengths[0]).any():
        return runs[np.arange(first, len(runs), step)]
    return Ragged.of(runs.values.reshape(len(lengths), -1)[:, runs.offsets[first] : runs.offsets[first + 1]])


def without_lists(block: Block, keys: Sequence[str]) -> tuple[Array, dict[str, Ragged]]:
    """The block with [] in place of the lists of some keys, and those lists: none, if any is not plain."""
    letters = np.frombuffer(block, np.uint8)
    brackets = np.flatnonzero((letters == ord("[")) | (letters == ord("]")))
    opening = np.flatnonzero(letters[brackets[:-1]] == ord("["))
    starts, stops = brackets[opening], brackets[opening + 1] + 1
    lists, emptied = {}, np.zeros(len(starts), bool)
    for key in keys:
        if not (own := _follow_key(letters, starts, key)).any():
            continue
        if (found := integer_lists(cut_out(letters, starts[own], stops[own]), only_json=True)) is None:
            return letters, {}
        lists[key] = found
        emptied |= own
    rest = cut_out(letters, np.append(0, stops[emptied] - 1), np.append(starts[emptied] + 1, len(letters)))
    return np.frombuffer(rest.buffers()[2], np.uint8)[: offsets(rest)[-1]], lists


def filled_in(emptied: pa.Array, lists: Ragged) -> pa.Array | None:
    """A column of emptied lists and nulls with its lists put back; None if they are not all its own."""
    null = nulls(emptied)
    if len(emptied.values) or len(lists) != len(emptied) - emptied.null_count:
        return None
    return to_arrow(lists).take(to_arrow(np.cumsum(~null) - 1, null)) if null.any() else to_arrow(lists)


def _follow_key(letters: Array, positions: Array, key: str) -> Array:
    """Whether a key and its colon come before each position, with at most a space between."""
    text = f"{json.dumps(key, ensure_ascii=False)}:".encode()
    starts = positions - (letters[positions - 1] == ord(" ")) - len(text)
    return np.asarray(_texts_at(letters, starts, len(text)) == text)
