"""Pairing generated points with true ones, and joining the points of each user's day into a row.

Inputs that have their users in one order stream side by side. Others are first dealt into buckets by user.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from trajeval.core.arrays import Array, Ragged, changes, runs
from trajeval.core.days import MOST_POINTS
from trajeval.core.errors import refuse, shown
from trajeval.core.ids import Index, combine, first_of_each, mix
from trajeval.core.pool import INLINE
from trajeval.core.truth import Truth
from trajeval.engine import long
from trajeval.engine.pairing import Pairer, Piece
from trajeval.engine.state import State
from trajeval.io.table import Cursor
from trajeval.reading.points import GeneratedPoints
from trajeval.reading.rows import Input, InputFault, Key, Points, Rows

_SIDES = (Input.PREDS, Input.TRUTH)
_BYTES_PER_BUCKET, _LINES_PER_BUCKET, _MOST_BUCKETS = 1 << 20, 1 << 17, 1024


class DayPairer(Pairer):
    """The key of a line is its user. That of a row is its user and its day."""

    def _hold_inputs(self) -> None:
        """The truth streams too."""
        if Input.META in self.sources:
            self.meta = self._hold(Input.META, self.reading.meta_by_key)

    def _one_row_per_key(self, input: Input, rows: Rows, repeat: int) -> Rows:
        raise InputFault(
            input,
            repeat,
            "its user is on an earlier line too. Give a line for each user, or else a line for each true "
            "point and no user.",
        )

    def pieces(self) -> Iterator[Piece]:
        return self._by_bucket() if self.regroups else self._side_by_side()

    def join(self, piece: Piece, state: State) -> Rows:
        assert isinstance(piece.preds, Rows)
        return self._row_per_day(piece.preds, piece.partners[0])

    def _lines(self, input: Input) -> Iterator[Rows]:
        if input is Input.TRUTH and self.meta and not self.reading.meta_by_key:
            self._require_equal(input, self.sources[input].count_rows() or 0, Input.META, len(self.meta.rows))
        decoder = self.decoders[input]
        frames = self.sources[input].frames(decoder.request, INLINE)  # reading ahead in both costs memory
        for lines in map(decoder.decode, frames):
            _refuse_long_days(lines, input, runs(_day_codes(lines)))  # before any more of them are gathered
            yield self._completed(lines) if input is Input.TRUTH else lines

    def _side_by_side(self) -> Iterator[Piece]:
        true_lines = Cursor(self._lines(Input.TRUTH))
        for generated in long.whole_keys(self._lines(Input.PREDS)):
            true = true_lines.take(len(generated))
            piece = _lined_up(generated, true) if true else None
            if piece is None or not _has_days_together(generated):
                raise long.Scattered
            yield piece
        if true_lines.take(1):
            raise long.Scattered

    def _by_bucket(self) -> Iterator[Piece]:
        """After a difference it only looks for earlier ones, so that the first is named."""
        sources = [self.sources[input] for input in _SIDES]
        wanted = max(
            one.rows // _LINES_PER_BUCKET if one.rows else one.size // _BYTES_PER_BUCKET for one in sources
        )
        count = min(1 << wanted.bit_length(), _MOST_BUCKETS)
        buckets = zip(*(long.in_buckets(self._lines(input), count) for input in _SIDES), strict=True)
        faults: list[InputFault] = []
        for found in self.pool.map(self._piece_or_fault, filter(any, buckets)):
            if isinstance(found, InputFault):
                faults.append(found)
            elif not faults:
                yield found
        if faults:
            raise min(faults, key=_earliest)

    def _piece_or_fault(self, bucket: tuple[Rows | None, ...]) -> Piece | InputFault:
        generated, true = bucket
        if generated and true and (piece := _lined_up(generated, true)):
            return piece
        faults = [
            self._first_fault(Input.PREDS, generated, true),
            self._first_fault(Input.TRUTH, true, generated),
        ]
        return min(filter(None, faults), key=_earliest)

    def _first_fault(self, input: Input, lines: Rows | None, others: Rows | None) -> InputFault | None:
        """The first of these lines whose point is repeated, or is not among the others."""
        if lines is None:
            return None
        codes = _codes(lines)
        if others is None:
            known = np.zeros((len(codes), len(lines)), bool)
        else:
            known = np.array(
                [Index(theirs).find(own) >= 0 for own, theirs in zip(codes, _codes(others), strict=True)]
            )
        is_first = np.zeros(len(lines), bool)
        is_first[first_of_each(codes[-1])] = True
        faulty = np.flatnonzero(~known[-1] | ~is_first)
        if not len(faulty):
            return None
        line = int(faulty[0])
        parts = _words_for(lines, line)
        if is_first[line]:
            lacking = ", ".join(parts[: int(known[:, line].argmin()) + 1])
            other = self.sources[Input.TRUTH if input is Input.PREDS else Input.PREDS].name
            cause = f"{lacking} is not in {other}. Give both the same users, days and times."
        else:
            cause = f"{', '.join(parts)} is on an earlier line too. Keep one point for each time."
        return InputFault(input, int(lines.numbers[input][line]), cause)

    def _row_per_day(self, generated: Rows, true: Rows) -> Rows:
        """Both have the same points in the same order."""
        layout, days = self.reading.layout, runs(_day_codes(true))
        assert isinstance(layout, GeneratedPoints) and true.key is not None
        _refuse_long_days(true, Input.TRUTH, days)
        firsts, points = days.offsets[:-1], _points(true)
        for input, lines in zip(_SIDES, (generated, true), strict=True):
            for name, column in lines.columns.items():
                with lines.blame(input):
                    refuse(column.codes != days.spread(column.codes[firsts]), _changes_in_a_day(name))
        true.take_over(generated)
        rows = replace(true, points=None)[firsts]
        assert rows.key is not None
        rows.key = Key([*rows.key.parts, points.day[firsts]])
        rows.columns[layout.day_name] = points.day[firsts]
        rows.generated_days = days.holding(_points(generated).position)
        rows.true_days = days.holding(points.position)
        rows.truth = _code_of_each_day(true, days)
        return rows


def _points(lines: Rows) -> Points:
    assert lines.points is not None
    return lines.points


def _user_codes(lines: Rows) -> Array:
    assert lines.key is not None
    return lines.key.codes()


def _day_codes(lines: Rows) -> Array:
    return combine([_user_codes(lines), _points(lines).day.codes])


def _codes(lines: Rows) -> list[Array]:
    """For each line, a code for its user, one for that and its day, and one for those and its time."""
    days = _day_codes(lines)
    return [_user_codes(lines), days, combine([days, _points(lines).time.view(np.int64)])]


def _words_for(lines: Rows, line: int) -> list[str]:
    """The user, the day and the time of a line."""
    assert lines.key is not None
    points = _points(lines)
    time = points.time[line]
    when = np.datetime_as_string(time, "s") if time.dtype.kind == "M" else f"{time:.15g}"
    return [f"user {lines.key.name(line)}", f"day {shown(points.day.name(line))}", f"time {when}"]


def _earliest(fault: InputFault) -> tuple[int, bool]:
    return fault.row, fault.input is Input.PREDS


def _has_days_together(lines: Rows) -> bool:
    """False if other users' lines come between those of a day, whose rest may then be in any other piece."""
    users, days = _user_codes(lines), _day_codes(lines)
    starts = np.flatnonzero(changes(days))
    stretch = np.cumsum(changes(users[starts]))
    return bool((stretch[Index(days[starts]).find(days[starts])] == stretch).all())


def _lined_up(generated: Rows, true: Rows) -> Piece | None:
    """Both by day and in time order, unless they differ in their points or repeat one."""
    if len(generated) != len(true):
        return None
    codes = _day_codes(true)
    known_days = Index(codes[changes(codes)])
    generated, true = (_in_order(lines, known_days.find(_day_codes(lines))) for lines in (generated, true))
    codes, times = _day_codes(true), _points(true).time
    is_same = np.array_equal(_day_codes(generated), codes) and np.array_equal(_points(generated).time, times)
    return Piece(generated, [true], is_first=False) if is_same and changes(codes, times).all() else None


def _in_order(lines: Rows, day_numbers: Array) -> Rows:
    times = _points(lines).time
    to_next_day = np.diff(day_numbers)
    if ((to_next_day > 0) | (to_next_day == 0) & (times[1:] >= times[:-1])).all():
        return lines
    return lines[np.lexsort((times, day_numbers))]


def _refuse_long_days(lines: Rows, input: Input, days: Ragged) -> None:
    if days.longest() <= MOST_POINTS:
        return
    line = int(days.offsets[np.argmax(days.lengths > MOST_POINTS)])
    user, day, _ = _words_for(lines, line)
    raise InputFault(
        input,
        int(lines.numbers[input][line]),
        f"{user}, {day} has more than the limit of {MOST_POINTS} points. Keep fewer, such as one for every "
        "five minutes.",
    )


def _changes_in_a_day(name: str) -> str:
    return f"its {shown(name)} differs from the day's first point. A row is a day, and takes one value."


def _code_of_each_day(true: Rows, days: Ragged) -> Truth:
    """A label that stands for all of a true day, by which runs know that they had the same truth."""
    position = _points(true).position.view(np.int64)
    points = mix(combine([_codes(true)[-1], position[:, 0], position[:, 1]]))
    codes = np.add.reduceat(points, days.offsets[:-1]) & (2**63 - 1)  # a negative label could be padding
    return Truth(Ragged.of(codes[:, None]))
