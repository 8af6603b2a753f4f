"""Long tables: from one line per (key, location) to one row per key."""

import pickle
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

import numpy as np

from trajeval.core.arrays import Array, Ragged, concat, runs
from trajeval.core.counting import NAN_CAUSE
from trajeval.core.errors import quoted_flags, refuse
from trajeval.core.ids import Index, combine, first_of_each, is_padding, mix, sort_order
from trajeval.core.ranked import Count
from trajeval.core.scores import negated, widened
from trajeval.core.searching import low_bits, rows_with_repeats
from trajeval.core.truth import Truth
from trajeval.rankers.candidates import ScoredCandidates
from trajeval.reading.layouts import LongTable, turns
from trajeval.reading.reading import Reading
from trajeval.reading.rows import Input, Rows
from trajeval.reading.trec_ties import without_ties

_SPILL_FROM_BYTES = 1 << 26


class Scattered(Exception):
    """A key's lines are not all together, so the table must be regrouped before it is scored."""


def _codes(lines: Rows) -> Array:
    assert lines.key is not None
    return lines.key.codes()


def whole_keys(pieces: Iterable[Rows]) -> Iterator[Rows]:
    """Pieces that end where a key does, if each key's lines are together."""
    waiting: list[Rows] = []
    for lines in pieces:
        codes = _codes(lines)
        from_the_end = codes[::-1] != codes[-1]
        if from_the_end.any():
            last_key_starts = len(codes) - int(from_the_end.argmax())
            yield concat([*waiting, lines[:last_key_starts]])
            waiting, lines = [], lines[last_key_starts:]
        elif waiting and _codes(waiting[-1][-1:])[0] != codes[0]:
            yield concat(waiting)
            waiting = []
        waiting.append(lines)
    if waiting:
        yield concat(waiting)


def in_buckets(pieces: Iterable[Rows], buckets: int) -> Iterator[Rows | None]:
    """The lines, dealt by key into buckets that wait on disk and are read back in turn. None is empty."""
    places: list[list[int]] = [[] for _ in range(buckets)]
    with tempfile.SpooledTemporaryFile(_SPILL_FROM_BYTES) as spill:
        for lines in pieces:
            bucket = (mix(_codes(lines)) & (buckets - 1)).astype(np.uint16)
            order = np.argsort(bucket, kind="stable")
            for some in np.split(order, runs(bucket[order]).offsets[1:-1]):
                places[bucket[some[0]]].append(spill.tell())
                pickle.dump(lines[some], spill, 5)  # only this process can reach the nameless file
        for offsets in places:
            parts = []
            for offset in offsets:
                spill.seek(offset)
                parts.append(pickle.load(spill))
            yield concat(parts) if parts else None


def grouped(lines: Rows, may_sort: bool) -> tuple[Rows, Ragged]:
    """The lines with those of each key together, and those runs of lines."""
    codes = _codes(lines)
    keys = runs(codes)
    if Index(codes[keys.offsets[:-1]]).first_repeat() is None:
        return lines, keys
    if not may_sort:
        raise Scattered
    order = sort_order(Index(codes).find(codes))
    return lines[order], runs(codes[order])


def row_per_key(reading: Reading, input: Input, lines: Rows, keys: Ragged) -> Rows:
    """What describes each key, which is the same on all its lines, and the truth that its lines hold."""
    first = keys.offsets[:-1]
    rows = replace(lines, lines=None, truth=None, label_words=None)[first]
    described = {name: column.codes for name, column in lines.columns.items()}
    with lines.blame(input):
        for name, codes in described.items():
            refuse(codes != keys.spread(codes[first]), _differs(reading, input, name))
        if lines.user is not None:
            refuse(
                lines.user != keys.spread(lines.user[first]), "the user differs from the key's first line."
            )
        if lines.truth is not None and not reading.truth.is_long:
            hashes = lines.truth.hashes()
            as_grades = quoted_flags("--columns", f"{input}.grade={reading.truth.columns[0]}")
            refuse(
                hashes != keys.spread(hashes[first]),
                f"the label differs from the key's first line. If it grades each line, pass {as_grades}.",
            )
    if lines.time is not None:  # no visit from the first of them on may count as earlier
        rows.time = np.minimum.reduceat(lines.time, first)
    if lines.truth is not None and reading.truth.is_long:
        rows.truth = _truth_of_lines(reading, input, lines, keys)
    elif lines.truth is not None:
        rows.truth = lines.truth[first]
    return rows


def _differs(reading: Reading, input: Input, name: str) -> str:
    column = str(reading.carried.columns[name].selection)
    longer_key = quoted_flags("--key", *reading.pairing.keys[input], column)
    return (
        f"its {column!r} differs from the key's first line. If that makes it another row, pass {longer_key}."
    )


def rows_of_lines(reading: Reading, lines: Rows, may_sort: bool, counts: Counter[str]) -> Rows:
    """One row for each key of a long table of predictions."""
    layout = reading.layout
    assert isinstance(layout, LongTable)
    lines, keys = grouped(lines, may_sort)
    rows = row_per_key(reading, Input.PREDS, lines, keys)
    assert lines.lines is not None
    grades = lines.truth.grades if lines.truth is not None and reading.truth.is_long else None
    values = {"score": widened(lines.lines.scores), "grade": grades}
    with lines.blame(Input.PREDS):
        kept = _first_lines(reading, keys.holding(lines.lines.ids), values)
    if kept is not None:
        counts[Count.REPEATED_KEYS] += int(np.count_nonzero(~kept))
        lines = lines[np.flatnonzero(kept)]
        keys = runs(_codes(lines))
        rows = row_per_key(reading, Input.PREDS, lines, keys)
    assert lines.lines is not None
    ids, scores, ranks = lines.lines.ids, widened(lines.lines.scores), lines.lines.ranks
    with lines.blame(Input.PREDS):
        if not layout.scoring.nan_last and scores.dtype.kind == "f":
            refuse(np.isnan(scores) & ~is_padding(ids), NAN_CAUSE)
    if ranks is not None:
        with rows.blame(Input.PREDS):
            refuse(_contradict(keys, ranks, scores), layout.contradiction())
    if lines.lines.names is not None:
        scores = without_ties(scores, lines.lines.names, layout.scoring.nan_last)
    rows.predictions = ScoredCandidates(keys.holding(ids), keys.holding(scores), layout.scoring.nan_last)
    return rows


def _first_lines(reading: Reading, ids: Ragged, values: Mapping[str, Array | None]) -> Array | None:
    """Which lines are the first with their key and location; None if all are.

    A later line is harmless if it has the same `values`, such as its score and its grade.
    """
    if not len(rows_with_repeats(ids, low_bits(ids))):
        return None
    pairs = combine([ids.row_index(), ids.values])
    firsts = first_of_each(pairs)
    first_line = firsts[Index(pairs[firsts]).find(pairs)]
    is_later = (first_line != np.arange(len(pairs))) & ~is_padding(ids.values)
    for name, own in values.items():
        if own is not None and reading.options.repeated == "error":
            earlier = own[first_line]
            both_nan = np.isnan(own) & np.isnan(earlier)
            refuse(
                is_later & (own != earlier) & ~both_nan,
                f"an earlier line has this key and location, with another {name}. Name the columns that tell "
                "them apart with --key, or pass `--repeated first` to keep the earlier line.",
            )
    return np.asarray(~is_later)


def _truth_of_lines(reading: Reading, input: Input, lines: Rows, keys: Ragged) -> Truth:
    assert lines.truth is not None
    truth = Truth(lines.truth.ids.merged(keys.offsets), lines.truth.grades)
    if input is Input.PREDS or truth.grades is None:  # predictions lose their repeated lines as a whole
        return truth
    with lines.blame(input):
        kept = _first_lines(reading, truth.ids, {"grade": truth.grades})
    return truth if kept is None else truth.filter(kept)


def _contradict(keys: Ragged, ranks: Array, scores: Array) -> Array:
    """Whether each key has a line with both a worse rank and a better score than another."""
    _, level, falls = turns(keys.holding(ranks))
    if level.any() or falls.any():
        scores = scores[keys.order(negated(scores), ranks)]
    return turns(keys.holding(scores))[0]
