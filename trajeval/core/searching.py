"""Searching lists of ids: for the true ids, and for ids that occur twice."""

import numpy as np

from trajeval.core.arrays import Array, Ragged
from trajeval.core.counting import UNRANKED
from trajeval.core.ids import is_padding, may_hold_padding

_SHORT = 64  # lists up to this length are compared slot by slot


def matches(ids: Ragged, truth: Ragged) -> tuple[Array, Array]:
    """Each (true entry, listed entry) with the same row and id, in the order of the lists.

    Each row of `truth` is in ascending order.
    """
    if truth.width == 1:
        if ids.width:
            listed = np.flatnonzero(ids.matrix() == truth.values[:, None])
        else:
            listed = np.flatnonzero(ids.values == ids.spread(truth.values))
        entry = ids.row_of(listed)
    elif len(truth.values) and len(ids.values):
        entry, listed = _matches_in_sets(ids, truth)
    else:
        entry = listed = np.zeros(0, np.int64)
    if may_hold_padding(truth.values):
        real = ~is_padding(truth.values[entry])
        entry, listed = entry[real], listed[real]
    return entry, listed


def _matches_in_sets(ids: Ragged, truth: Ragged) -> tuple[Array, Array]:
    """Give each row a range of numbers of its own, so that one binary search serves all rows."""
    listed, true = ids.values.astype(np.int64, copy=False), truth.values
    low = min(int(listed.min()), int(true.min()))
    span = max(int(listed.max()), int(true.max())) - low + 1
    if span * len(ids) >= 2**62:
        distinct, codes = np.unique(np.concatenate([listed, true]), return_inverse=True)
        listed, true, low, span = codes[: len(listed)], codes[len(listed) :], 0, len(distinct)
    shift = np.arange(len(ids)) * span
    listed, true = listed - low + ids.spread(shift), true - low + truth.spread(shift)
    nearest = np.minimum(np.searchsorted(true, listed), len(true) - 1)
    found = np.flatnonzero(true[nearest] == listed)
    return nearest[found], found


def first_slots(ids: Ragged, truth: Ragged) -> Array:
    """For each true id, its first slot in its row's list, or UNRANKED."""
    entry, listed = matches(ids, truth)
    slots = np.full(len(truth.values), UNRANKED)
    # Written backwards, so that a repeated id is left with its first slot.
    slots[entry[::-1]] = (listed - ids.offsets[ids.row_of(listed)])[::-1]
    return slots


def low_bits(ids: Ragged) -> Array | None:
    """Short lists of one length as (slots, rows) of 16 bits. Comparing these settles most rows fast."""
    if not ids.width or ids.width > _SHORT:
        return None
    bits, matrix = np.empty((ids.width, len(ids)), np.uint16), ids.matrix()
    step = 2**17 // ids.width  # rows that stay in cache while each slot is read
    matrix = matrix.astype(np.uint16)  # numpy narrows and transposes faster in two steps than in one
    for start in range(0, len(ids), step):
        bits[:, start : start + step] = matrix[start : start + step].T
    return bits


def first_slots_of_labels(ids: Ragged, bits: Array, truth: Ragged) -> Array:
    """`first_slots` for one label per row, given the lists' `low_bits`."""
    width, labels = len(bits), truth.values
    countdown = np.arange(width, 0, -1, dtype=np.uint8)[:, None]
    slots_left = ((bits == labels.astype(np.uint16)).view(np.uint8) * countdown).max(axis=0)
    slots: Array = np.append(UNRANKED, np.arange(width)[::-1]).take(slots_left)
    # Another id may share the label's low bits.
    mistaken = ids.values.take(ids.offsets[:-1] + slots) != labels
    if may_hold_padding(labels):
        mistaken |= is_padding(labels)
    rows = np.flatnonzero(mistaken & (slots_left > 0))
    if len(rows):
        slots[rows] = first_slots(ids[rows], truth[rows])
    return slots


def rows_with_repeats(ids: Ragged, bits: Array | None = None) -> Array:
    """The rows in which an id, other than padding, occurs twice."""
    suspects = np.arange(len(ids)) if bits is None else _rows_with_equal_bits(bits)
    if not len(suspects):
        return suspects
    if len(suspects) < len(ids):
        ids = ids[suspects]
    ordered = ids.sorted()
    repeated = np.flatnonzero(ordered.repeats())
    repeated = repeated[~is_padding(ordered.values[repeated])]
    return suspects[np.flatnonzero(np.bincount(ordered.row_of(repeated)))]


def _rows_with_equal_bits(bits: Array) -> Array:
    found, same = np.zeros(bits.shape[1], bool), np.empty(bits.shape, bool)
    for gap in range(1, len(bits)):
        pairs = np.equal(bits[gap:], bits[:-gap], out=same[gap:])
        if pairs.any():
            found |= pairs.any(axis=0)
    return np.flatnonzero(found)
