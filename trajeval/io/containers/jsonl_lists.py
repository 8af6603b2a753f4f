"""The lists in JSON Lines, taken out of a block and read apart: Arrow's parser is slow on each item."""

import json
from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from trajeval.core.arrays import Array, Ragged
from trajeval.io.arrow import ArrowColumn, nulls, offsets, to_arrow
from trajeval.io.containers.lines import Block
from trajeval.io.containers.stretches import cut_out, texts_at
from trajeval.io.integer_lists import integer_lists
from trajeval.io.text_ids import letters_of, matching

_TEXTS = pa.list_(pa.string())
_PLAIN_LISTS = (pa.list_(pa.int64()), _TEXTS)
_TEXT = r'"[ !#-\[\]-~]*"'  # in ASCII, with no escape
_TEXT_LIST = rf"^\[(?:{_TEXT}(?:, ?{_TEXT})*)?\]$"


def without_lists(block: Block, types: Mapping[str, pa.DataType]) -> tuple[Array, dict[str, Ragged]]:
    """The block with [] in place of the lists of some keys, and those lists.

    Only lists of integers or texts are taken, and only if all that a key has are plain.
    """
    letters = np.frombuffer(block, np.uint8)
    types = {key: kind for key, kind in types.items() if kind in _PLAIN_LISTS}
    if not types:
        return letters, {}
    brackets = np.flatnonzero((letters == ord("[")) | (letters == ord("]")))
    opening = np.flatnonzero(letters[brackets[:-1]] == ord("["))
    starts, stops = brackets[opening], brackets[opening + 1] + 1
    lists, emptied = {}, np.zeros(len(starts), bool)
    for key, kind in types.items():
        if not (own := _follow_key(letters, starts, key)).any():
            continue
        cells = cut_out(letters, starts[own], stops[own])
        found = _text_lists(cells) if kind == _TEXTS else integer_lists(cells, only_json=True)
        if found is not None:
            lists[key] = found
            emptied |= own
    rest = cut_out(letters, np.append(0, stops[emptied] - 1), np.append(starts[emptied] + 1, len(letters)))
    return letters_of(rest), lists


def filled_in(emptied: pa.Array, lists: Ragged) -> pa.Array | None:
    """A column of emptied lists and nulls with its lists put back; None if they are not all its own."""
    null = nulls(emptied)
    if emptied.type not in _PLAIN_LISTS or len(emptied.values) or len(lists) != np.count_nonzero(~null):
        return None
    return to_arrow(lists).take(to_arrow(np.cumsum(~null) - 1, null)) if null.any() else to_arrow(lists)


def _follow_key(letters: Array, positions: Array, key: str) -> Array:
    """Whether a key and its colon come before each position, with at most a space between."""
    text = f"{json.dumps(key)}:".encode()
    starts = positions - (letters[positions - 1] == ord(" ")) - len(text)
    return np.asarray(texts_at(letters, starts, len(text)) == text)


def _text_lists(cells: pa.Array) -> Ragged | None:
    if not matching(cells, _TEXT_LIST).all():
        return None
    letters = letters_of(cells)
    quotes = np.flatnonzero(letters == ord('"'))
    if not len(quotes):
        return None
    items = cut_out(letters, quotes[::2] + 1, quotes[1::2])
    return Ragged(ArrowColumn(items), np.searchsorted(quotes, offsets(cells)) // 2)
