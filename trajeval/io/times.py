"""One or several columns as the time of each row. Times that are plain numbers need only numpy."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from trajeval.core.arrays import Array
from trajeval.core.errors import RowError, refuse
from trajeval.core.scores import widened
from trajeval.io.table import Column
from trajeval.io.values import arrow_values, as_numbers, flat, is_text, text_times

NUMBERS, ZONED, ZONELESS = "numbers", "times with a zone", "times with no zone"

_BITS_PER_PART = 17  # the seconds of a day fit
_EPOCH, _DAY = np.datetime64(0, "ns"), np.timedelta64(1, "D")
_CLOCK_PARTS = (("hour", "h", 24), ("minute", "m", 60), ("second", "s", 60))


class Times(NamedTuple):
    values: Array  # numbers as they are, and dates as datetime64[ns] in UTC; a null is NaN or NaT
    kind: str  # in words that are equal for times that can be compared


@dataclass(frozen=True)
class TimeReader:
    """How the time of an input is written. What it assumes is checked on every row."""

    formats: tuple[str, ...] = ()  # of text that does not tell its own
    has_clock_parts: bool = False  # the numbers after a date are its hour, minute and second
    kind: str | None = None  # None takes any

    def read(self, columns: Sequence[Column]) -> Times:
        times = _one_column(columns[0], self.formats)
        if len(columns) > 1:
            times = self._with_parts(times, columns[1:])
        if self.kind is None or times.kind == self.kind:
            return times
        refuse(
            times.values == times.values,
            f"from here on there are {times.kind}, after {self.kind}. Save all times alike.",
        )
        nothing = np.datetime64("NaT", "ns") if self.kind in (ZONED, ZONELESS) else np.nan
        return Times(np.full(len(times.values), nothing), self.kind)

    def _with_parts(self, first: Times, parts: Sequence[Column]) -> Times:
        columns = len(parts) + 1
        if first.kind == NUMBERS:
            return Times(_in_turn([first.values, *map(_numbers, parts)]), f"numbers in {columns} columns")
        dates = first.values
        refuse(
            (dates - _EPOCH) % _DAY > np.timedelta64(0),
            "the date has a time of day already. Name its column alone.",
        )
        if len(parts) == 1 and (clock := _times_of_day(parts[0])):
            return Times(dates + (clock.values - _EPOCH), ZONED if clock.kind == ZONED else first.kind)
        numbers = [_numbers(part) for part in parts]
        if self.has_clock_parts:
            return Times(_at_clock(dates, numbers), first.kind)
        # How long a slot is, nothing says. Such times still have an order among themselves.
        return Times(_in_turn([(dates - _EPOCH) / _DAY, *numbers]), f"dates and slots in {columns} columns")


def local_dates(columns: Sequence[Column], times: Array) -> Column:
    """The date of each of `times` in the zone that it was written in, given the columns it was read from."""
    for cells in map(flat, columns):
        if is_text(cells):
            times = times + text_times.zone_offsets(cells)
        elif not isinstance(cells, np.ndarray) and getattr(cells.array.type, "tz", None):
            times = times + arrow_values.zone_offsets(cells.array)
    return times.astype("M8[D]")


def _one_column(column: Column, formats: tuple[str, ...] = ()) -> Times:
    cells = flat(column)
    if isinstance(cells, np.ndarray):
        return Times(widened(as_numbers(cells)), NUMBERS)
    array = text_times.parse_times(cells, formats) if is_text(cells) else cells.array
    return _with_kind(arrow_values.times(array), array.type)


def _with_kind(values: Array, arrow_type: object) -> Times:
    if values.dtype.kind != "M":
        return Times(values, NUMBERS)
    return Times(values, ZONED if getattr(arrow_type, "tz", None) else ZONELESS)


def _times_of_day(column: Column) -> Times | None:
    """None if the column holds something else, such as numbers."""
    cells = flat(column)
    if isinstance(cells, np.ndarray):
        return None
    if not text_times.is_time_of_day(text_times.first_cell(cells) or ""):
        return None
    array = text_times.parse_times_of_day(cells)
    return _with_kind(arrow_values.times(array), array.type)


def _numbers(column: Column) -> Array:
    return widened(as_numbers(column))


def _whole(part: Array, limit: int, what: str) -> Array:
    refuse(
        ~((part >= 0) & (part < limit) & (part == np.floor(part))),
        f"{what} is no whole number from 0 to {limit - 1:,}.",
    )
    return part.astype(np.int64)


def _at_clock(dates: Array, parts: Sequence[Array]) -> Array:
    for part, (name, unit, limit) in zip(parts, _CLOCK_PARTS, strict=False):
        dates = dates + _whole(part, limit, f"the {name}").astype(f"m8[{unit}]")
    return dates


def _in_turn(parts: Sequence[Array]) -> Array:
    """One number that orders rows by their first part, then by their second, and so on."""
    if (first_bits := 62 - _BITS_PER_PART * (len(parts) - 1)) < 1:
        raise RowError(0, f"a time cannot have {len(parts)} parts. Save it in one column.")
    time = _whole(parts[0], 2**first_bits, "a part of the time")
    for part in parts[1:]:
        time = (time << _BITS_PER_PART) + _whole(part, 2**_BITS_PER_PART, "a part of the time")
    return time
