"""Times in text cells. Without a format, only a spelling that can mean one time is read."""

import re
from itertools import product

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trajeval.core.arrays import Array
from trajeval.core.errors import InputError, RowError, quoted_flags, shown
from trajeval.io.arrow import ArrowColumn, nulls, text_array, to_arrow, to_numpy
from trajeval.io.text_cells import NUMBER, parse_numbers, plain_text
from trajeval.io.text_ids import matching

Formats = tuple[str, ...]  # as strptime takes them

_CLOCKS = ("%H:%M:%S", "%H:%M", "%I:%M:%S %p", "%I:%M %p")
_ZONES = ("", " %z", " UTC", " GMT")


def _with_clocks(*dates: str) -> Formats:
    """These dates alone, and with each spelling of a time of day."""
    parts = product(dates, (" ", "T", ", "), _CLOCKS, _ZONES)
    return (*dates, *("".join(one) for one in parts))


_UNAMBIGUOUS = (
    *(f"%a %b %d %H:%M:%S{zone} %Y" for zone in _ZONES),  # as Twitter, Foursquare and `date` print it
    *_with_clocks("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d"),
    *_with_clocks("%d %b %Y", "%d-%b-%Y", "%a, %d %b %Y", "%b %d %Y", "%b %d, %Y"),
)
DAY_FIRST = _with_clocks("%d/%m/%Y", "%d.%m.%Y", "%d-%m-%Y")
MONTH_FIRST = _with_clocks("%m/%d/%Y", "%m.%d.%Y", "%m-%d-%Y")

_ISO_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
_ISO_ZONE = re.compile(r":[0-9.]+(Z|[-+][0-9:]+)$")
_OFFSET = r":[0-9.,]+(?: ?[AaPp][Mm])? ?(?P<sign>[-+])(?P<h>[0-9]{2}):?(?P<m>[0-9]{0,2})"
_TIME_OF_DAY = re.compile(r"[0-9]{1,2}:[0-9]{2}")
_ZONE_IN_FORMAT = re.compile(r"%z|UTC|GMT|Z|\+00:?00")
_FRACTION = r"(?P<clock>:[0-9]{2}:[0-9]{2})[.,](?P<digits>[0-9]+)"
_LAST_DAYS = r"(^|[^:0-9])(?:29|30|31)($|[^:0-9])"
_NANOSECONDS = 10**9
_MOST_SECONDS = 2**63 // _NANOSECONDS - 1  # from 1970; this also keeps 24 from being the year 24


def formats_of_flag(time_format: str) -> Formats:
    """What `--time-format` stands for: also itself without seconds, and its date alone."""
    if not re.search(r"%[YyFD]", time_format):
        raise InputError(
            f"{quoted_flags('--time-format', time_format)} has no year. Write it as strptime takes it, as in "
            "`--time-format '%d/%m/%Y %H:%M'`. Numbers, such as seconds since 1970, need none."
        )
    whole = re.sub(r"[.,]%f", "", time_format)  # any time may have a fraction of a second
    # strptime skips a zone's name, so only those that mean no offset can be taken.
    formats = [whole.replace("%Z", zone) for zone in ("UTC", "GMT")]
    formats += [format.replace(":%S", "") for format in formats]
    if date := re.fullmatch(r"(.+?),?[ T]%[HIRT][^YyFD]*", whole):
        formats.append(date[1])
    return tuple(dict.fromkeys(formats))


def first_cell(column: ArrowColumn) -> str | None:
    """The first that is filled."""
    filled = plain_text(column).drop_null()
    return filled[0].as_py() if len(filled) else None


def fullest_cell(column: ArrowColumn) -> str:
    """The longest, which has every part of a time that the others have."""
    texts = plain_text(column).drop_null()
    return str(texts[int(to_numpy(pc.utf8_length(texts)).argmax())].as_py())


def needs_no_format(cell: str) -> bool:
    try:
        parse_times(ArrowColumn(text_array([cell])))
    except RowError:
        return False
    return True


def is_time_of_day(cell: str) -> bool:
    return _TIME_OF_DAY.match(cell) is not None


def format_of(cell: str, formats: Formats) -> str | None:
    """The first of these formats that a cell fits."""
    texts = text_array([re.sub(_FRACTION, r"\1", cell, count=1)])
    return next((format for format in formats if _seconds(texts, format)[1][0]), None)


def parse_times(column: ArrowColumn, formats: Formats = ()) -> pa.Array:
    """Timestamps, in UTC if the cells have a zone. Without `formats`, numbers stay numbers."""
    texts = plain_text(column)
    if formats or texts.null_count == len(texts):
        return _parse(texts, formats)
    first = texts[int(nulls(texts).argmin())].as_py()
    if re.fullmatch(NUMBER, first):
        return parse_numbers(ArrowColumn(texts))
    if _ISO_DATE.match(first):
        try:
            return texts.cast(pa.timestamp("ns", "UTC" if _ISO_ZONE.search(first) else None))
        except pa.ArrowInvalid:
            pass  # the slower way reads more spellings, and knows which row is at fault
    return _parse(texts, _UNAMBIGUOUS)


def zone_offsets(column: ArrowColumn) -> Array:
    """How far each cell's clock is ahead of UTC, which is nothing if it does not say."""
    texts = plain_text(column)
    minutes, has_one = np.zeros(len(texts), np.int64), matching(texts, _OFFSET)
    if has_one.any():
        parts = pc.extract_regex(texts.filter(to_arrow(has_one)), _OFFSET)
        hours, rest = (to_numpy(pc.utf8_lpad(parts.field(name), 1, "0").cast(pa.int64())) for name in "hm")
        minutes[has_one] = (60 * hours + rest) * np.where(matching(parts.field("sign"), "-"), -1, 1)
    return minutes.astype("m8[m]")


def parse_times_of_day(column: ArrowColumn) -> pa.Array:
    """Cells such as 17:45 or 5:45 PM, as timestamps on the first day of 1970."""
    texts = plain_text(column)
    day, space = text_array(["1970-01-01", " "])
    try:
        return parse_times(ArrowColumn(pc.binary_join_element_wise(day, texts, space)))
    except RowError as error:
        cause = f"{shown(texts[error.row].as_py())} is no time of day like the others. Write it as 17:45:00."
        raise RowError(error.row, cause) from None


def _parse(texts: pa.Array, formats: Formats) -> pa.Array:
    """Each round takes the format of the first cell that is left, and reads all cells that fit it."""
    null = nulls(texts)
    whole, nanoseconds = _without_fractions(texts)
    left, is_zoned = np.flatnonzero(~null), None
    while len(left):
        row = int(left[0])
        cell = texts[row].as_py()
        format = format_of(cell, formats)
        if format is None:
            raise RowError(row, _fits_none(cell, texts[int(null.argmin())].as_py(), formats))
        has_zone = _ZONE_IN_FORMAT.search(format) is not None
        if is_zoned not in (None, has_zone):
            unlike = (
                "a zone, but the times before it have none" if has_zone else "no zone, unlike those before"
            )
            raise RowError(row, f"{shown(cell)} has {unlike}. Save all times alike.")
        seconds, fits = _seconds(whole if len(left) == len(whole) else whole.take(to_arrow(left)), format)
        nanoseconds[left[fits]] += seconds[fits] * _NANOSECONDS
        left, is_zoned = left[~fits], has_zone
    return to_arrow(nanoseconds, null).cast(pa.timestamp("ns", "UTC" if is_zoned else None))


def _seconds(texts: pa.Array, format: str) -> tuple[Array, Array]:
    """Seconds since 1970, and which cells fit the format."""
    parsed = pc.strptime(texts, format, "s", error_is_null=True)
    seconds = to_numpy(parsed)
    fits = ~nulls(parsed) & (np.abs(seconds) <= _MOST_SECONDS)
    # Older pyarrow reads 31 April as 1 May. Such a cell shows itself if its day can be changed to the 28th.
    if len(early := np.flatnonzero(fits & (_day_of_month(seconds) <= 3))):
        changed = pc.replace_substring_regex(texts.take(to_arrow(early)), _LAST_DAYS, r"\128\2")
        again = pc.strptime(changed, format, "s", error_is_null=True)
        fits[early] = nulls(again) | (_day_of_month(to_numpy(again)) != 28)
    return seconds, fits


def _day_of_month(seconds: Array) -> Array:
    days = seconds.view("M8[s]").astype("M8[D]")
    return np.asarray((days - days.astype("M8[M]")).astype(np.int64) + 1)


def _without_fractions(texts: pa.Array) -> tuple[pa.Array, Array]:
    """The cells without the fractions of a second, which strptime cannot read, and those in nanoseconds."""
    nanoseconds, has_one = np.zeros(len(texts), np.int64), matching(texts, _FRACTION)
    if not has_one.any():
        return texts, nanoseconds
    digits = pc.extract_regex(texts.filter(to_arrow(has_one)), _FRACTION).field("digits")
    nine_digits = pc.utf8_slice_codeunits(pc.utf8_rpad(digits, 9, "0"), 0, 9)
    nanoseconds[has_one] = to_numpy(nine_digits.cast(pa.int64()))
    return pc.replace_substring_regex(texts, _FRACTION, r"\1", max_replacements=1), nanoseconds


def _fits_none(cell: str, first: str, formats: Formats) -> str:
    if formats in (DAY_FIRST, MONTH_FIRST):
        part = "day" if formats == DAY_FIRST else "month"
        return f"{shown(cell)} is no time with the {part} first, as the others are. Save all times alike."
    if formats != _UNAMBIGUOUS:
        return f"{shown(cell)} does not fit {quoted_flags('--time-format', formats[0])}. Correct one of them."
    if is_time_of_day(cell):
        return f"{shown(cell)} is only a time of day. Name its date too, as in `--columns time=date+time`."
    if cell != first:
        return f"{shown(cell)} is not a time like the others. Write it as {shown(first)} is written."
    return (
        f"{shown(cell)} is no ISO 8601 time, nor another spelling with one meaning. Say how it is written, "
        "as in `--time-format '%d/%m/%y %H:%M'`, or save times as 2024-05-31 17:45:00."
    )
