"""The forms that predictions take. Each finds where the truth is placed, and its own top ids."""

from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from trajeval.core.arrays import Array, Ragged, offsets_of, spans
from trajeval.core.counting import NAN_CAUSE, UNRANKED, count, descending, top_columns
from trajeval.core.errors import RowError
from trajeval.core.ids import UNREADABLE, is_padding, may_hold_padding
from trajeval.core.scores import comparable, is_float, widened


class Ask(NamedTuple):
    """How far to look."""

    depth: int  # ranks beyond this change no metric
    top: int = 0  # predicted ids wanted per row
    nan_last: bool = False


class Placed(NamedTuple):
    above: Array
    tied: Array
    top: Ragged | None
    counts: Mapping[str, int]


def place_in_matrix(scores: Any, columns: Ragged, ask: Ask) -> Placed:
    """`columns` holds the score column of each true location, or -1 where it has none."""
    row, column = columns.row_index(), columns.values
    if may_hold_padding(column):
        known = np.flatnonzero(column >= 0)
        above, tied = np.full(len(column), UNRANKED), np.zeros(len(column), np.int64)
        above[known], tied[known] = count(scores, row[known], column[known], ask.depth, ask.nan_last)
    else:
        above, tied = count(scores, row, column, ask.depth, ask.nan_last)
    top = Ragged.of(top_columns(scores, ask.top, ask.nan_last)) if ask.top else None
    return Placed(above, tied, top, {})


def place_in_ranking(ids: Ragged, truth: Ragged, ask: Ask) -> Placed:
    counts, slots = _list_counts(ids), _low_bits(ids)
    counts["repeated_rows"] = len(_rows_with_repeats(ids, slots))
    if slots is None or truth.width != 1:
        above = _first_slots(ids if truth.width == 1 else ids.head(ask.depth), truth)
    else:
        width, labels = len(slots), truth.values
        countdown = np.arange(width, 0, -1, dtype=np.uint8)[:, None]
        left = ((slots == labels.astype(np.uint16)).view(np.uint8) * countdown).max(axis=0)
        above = np.append(UNRANKED, np.arange(width)[::-1]).take(left)
        met = ids.values.take(ids.offsets[:-1] + above)
        unsure = (met != labels) | is_padding(labels) if may_hold_padding(labels) else met != labels
        if (rows := np.flatnonzero(unsure & (left > 0))).size:
            above[rows] = _first_slots(ids[rows], truth[rows])
    top = (head := ids.head(ask.top)).holding(head.values.astype(np.int64)) if ask.top else None
    return Placed(above, np.zeros(len(above), np.int64), top, counts)


def _first_slots(ids: Ragged, truth: Ragged) -> Array:
    entry, flat = matches(ids, truth)
    slots = np.full(len(truth.values), UNRANKED)
    # Written backwards, so that a repeated id is left with its first slot.
    slots[entry[::-1]] = (flat - ids.offsets[ids.row_of(flat)])[::-1]
    return slots


def _low_bits(ids: Ragged) -> Array | None:
    """Short lists of one length as (slots, rows) of 16 bits. Comparing these settles most rows fast."""
    if not ids.width or ids.width > 64:
        return None
    slots, matrix = np.empty((ids.width, len(ids)), np.uint16), ids.matrix()
    step = 2**16 // ids.width  # rows that stay in cache while each slot is read
    for start in range(0, len(ids), step):
        slots[:, start : start + step] = matrix[start : start + step].T
    return slots


def place_in_candidates(
    ids: Ragged, scores: Array, unlisted: Array | None, truth: Ragged, ask: Ask
) -> Placed:
    """`unlisted` counts further candidates that tie with a row's lowest score."""
    counts = _list_counts(ids)
    if counts["padded_rows"] or counts["empty_lists"] or counts["unreadable_rows"]:
        real = ~is_padding(ids.values)
        ids, scores = ids.filter(real), scores[real]
    if is_float(scores.dtype) and not ask.nan_last and (nan := np.isnan(widened(scores))).any():
        raise RowError(int(ids.row_of(nan.argmax())), NAN_CAUSE)
    keys, _ = comparable(scores, ask.nan_last)
    if len(repeating := _rows_with_repeats(ids, _low_bits(ids))):
        counts["repeated_rows"] = len(repeating)
        ids, keys = _best_copy_first(ids, keys, repeating)

    slot = _first_slots(ids, truth)
    entry = np.flatnonzero(slot >= 0)
    row, column = truth.row_of(entry), slot[entry]
    above, tied = np.full(len(slot), UNRANKED), np.zeros(len(slot), np.int64)
    if ids.width:
        above[entry], tied[entry] = count(ids.holding(keys).matrix(), row, column, ask.depth, False)
    else:
        asked = Ragged(np.arange(len(entry)), offsets_of(np.bincount(row, minlength=len(ids))))
        for rows, cells in ids.blocks():
            mine = asked[rows]
            found = count(keys[cells], mine.row_index(), column[mine.values], ask.depth, False)
            above[entry[mine.values]], tied[entry[mine.values]] = found
    if unlisted is not None:
        lowest = above[entry] + tied[entry] + 1 == ids.lengths[row]
        tied[entry] += lowest * unlisted[row]

    top = None
    if ask.top:  # a cut list may lack the lowest ids of its last tie, so its own order decides
        order = (
            ids.order(descending(keys)) if unlisted is not None else ids.order(ids.values, descending(keys))
        )
        top = ids.holding(ids.values[order]).head(ask.top)
    return Placed(above, tied, top, counts)


def _best_copy_first(ids: Ragged, keys: Array, rows: Array) -> tuple[Ragged, Array]:
    """Order some rows by id, then score. An id given twice with one score is one candidate."""
    some, flat = ids[rows], spans(ids.offsets[rows], ids.lengths[rows])
    moved = flat[some.order(descending(keys[flat]), some.values)]
    order, distinct = np.arange(len(keys)), np.ones(len(keys), bool)
    order[flat] = moved
    distinct[flat] = ~(some.holding(ids.values[moved]).repeats() & some.holding(keys[moved]).repeats())
    kept = ids.holding(order).filter(distinct)
    return kept.holding(ids.values[kept.values]), keys[kept.values]


def matches(ids: Ragged, truth: Ragged) -> tuple[Array, Array]:
    """Each (true entry, listed entry) with the same row and id, in the order of the lists."""
    if truth.width == 1:
        if ids.width:
            flat = np.flatnonzero(ids.matrix() == truth.values[:, None])
        else:
            flat = np.flatnonzero(ids.values == ids.spread(truth.values))
        entry = ids.row_of(flat)
    elif not len(truth.values) or not len(ids.values):
        flat = entry = np.zeros(0, np.int64)
    else:
        listed, true = ids.values.astype(np.int64, copy=False), truth.values
        low = min(int(listed.min()), int(true.min()))
        span = max(int(listed.max()), int(true.max())) - low + 1
        if span * len(ids) >= 2**62:
            distinct, codes = np.unique(np.concatenate([listed, true]), return_inverse=True)
            listed, true, low, span = codes[: len(listed)], codes[len(listed) :], 0, len(distinct)
        shift = np.arange(len(ids)) * span
        listed, true = listed - low + ids.spread(shift), true - low + truth.spread(shift)
        nearest = np.minimum(np.searchsorted(true, listed), len(true) - 1)
        flat = np.flatnonzero(true[nearest] == listed)
        entry = nearest[flat]
    if may_hold_padding(truth.values):
        real = ~is_padding(truth.values[entry])
        entry, flat = entry[real], flat[real]
    return entry, flat


def _list_counts(ids: Ragged) -> Counter[str]:
    counts: Counter[str] = Counter()
    if not may_hold_padding(ids.values):
        counts["empty_lists"] = 0 if ids.width else int(np.count_nonzero(ids.lengths == 0))
        return counts
    padding = ids.count(is_padding(ids.values))
    empty = padding == ids.lengths
    counts["unreadable_rows"] = int(np.count_nonzero(ids.values == UNREADABLE))
    counts["empty_lists"] = int(np.count_nonzero(empty)) - counts["unreadable_rows"]
    counts["padded_rows"] = int(np.count_nonzero(padding[~empty]))
    return counts


def _rows_with_repeats(ids: Ragged, slots: Array | None) -> Array:
    suspects = np.arange(len(ids))
    if slots is not None:
        # Each slot against the half of the others that follow it, going round.
        width, same = len(slots), np.zeros(slots.shape, bool)
        ring = np.concatenate([slots, slots[: width // 2]])
        for gap in range(1, width // 2 + 1):
            same |= ring[gap : gap + width] == slots
        if not same.any():
            return suspects[:0]
        suspects = np.flatnonzero(same.any(axis=0))
        ids = ids[suspects]
    ordered = ids.sorted()
    repeated = np.flatnonzero(ordered.repeats())
    repeated = repeated[~is_padding(ordered.values[repeated])]
    return suspects[np.flatnonzero(np.bincount(ordered.row_of(repeated)))]
