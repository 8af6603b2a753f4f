"""Codes for ids that arrive as text. "7" and "7.0" are the integer 7; "007" is text, and is hashed."""

from contextlib import suppress
from functools import cache, lru_cache
from importlib import import_module
from types import ModuleType

import numpy as np
import pyarrow as pa

from trajeval.core.arrays import Array
from trajeval.core.errors import RowError, refuse, shown
from trajeval.core.ids import NOT_AN_ID, NULL, looks_hashed, may_hold_padding, mix
from trajeval.io.arrow import ArrowColumn, nulls, offsets, to_arrow, to_numpy
from trajeval.io.value_types import FRACTION, IdStyle

NULL_WORDS = ("", "nan", "NaN", "None", "null", "NULL", "NA", "<NA>", "N/A", "n/a", "#N/A")
_BLANKS = "".join(map(chr, range(ord(" ") + 1)))
_NUMERIC = r"^[-0-9.]+([eE][-+][0-9]+)?$"
_NATURAL = r"^(0|[1-9][0-9]{0,19})$"
_ROUNDED = r"^-?[0-9]\.[0-9]{1,8}[eE]\+(09|1)"  # as a spreadsheet or numpy shortens a long id
_INTEGER = r"^(0|-?[1-9][0-9]{0,19})(\.0*)?$"
_SCIENTIFIC = r"^-?[0-9](\.[0-9]*)?[eE]\+[0-9]{2}$"
_FRACTIONAL = r"^-?[0-9]+(\.[0-9]*[1-9][0-9]*|(\.[0-9]*)?[eE]-[0-9]{2})$"


def compute() -> ModuleType:
    """Its import takes as long as a small run, and plain ids can do without it."""
    return import_module("pyarrow.compute")


def matching(texts: pa.Array, pattern: str) -> Array:
    return to_numpy(compute().match_substring_regex(texts, pattern)) & ~nulls(texts)


def letters_of(texts: pa.Array) -> Array:
    """The bytes of all texts, end to end."""
    bounds = offsets(texts)
    return np.frombuffer(texts.buffers()[2] or b"", np.uint8)[bounds[0] : bounds[-1]]


def holds(texts: pa.Array, letters: bytes) -> bool:
    """Whether any text has any of these letters; far quicker than asking each."""
    data = letters_of(texts).tobytes()
    return any(letter in data for letter in letters)


def may_hold_lists(column: ArrowColumn) -> bool:
    """False if no cell has a letter that a list or a printed value would have."""
    return holds(getattr(column.array, "dictionary", column.array), b"[({ ,;|'\t")


def edges(texts: pa.Array) -> tuple[Array, Array, Array]:
    """The first byte, last byte and length of each text. An empty one has zeros."""
    bounds, data = offsets(texts), np.frombuffer(texts.buffers()[2] or b"\0", np.uint8)
    lengths = np.diff(bounds) * ~nulls(texts)
    filled = lengths > 0
    return (
        data.take(bounds[:-1], mode="clip") * filled,
        data.take(bounds[1:] - 1, mode="clip") * filled,
        lengths,
    )


def is_digit(letters: Array) -> Array:
    return np.asarray(letters - np.uint8(48) < 10)


def hashes(texts: pa.Array) -> Array:
    """A 63-bit hash of each text. Stored digests and per-row files depend on its exact output."""
    bounds = offsets(texts)
    data = np.zeros(bounds[-1] - bounds[0] + 8, np.uint8)
    data[:-8] = letters_of(texts)
    words = np.ndarray(len(data) - 7, "<u8", data, strides=(1,))
    at, left = bounds[:-1] - bounds[0], np.diff(bounds)
    codes = mix(left)
    rows: slice | Array = slice(None)
    while len(at):
        word = words[at]
        if left.min() < 8:
            word &= np.uint64(2**64 - 1) >> (64 - 8 * np.minimum(left, 8)).view(np.uint64)
        codes[rows] = mix(codes[rows] ^ word.view(np.int64))
        at, left = at + 8, left - 8
        if left.min() <= 0:
            more = np.flatnonzero(left > 0)
            rows, at, left = more if isinstance(rows, slice) else rows[more], at[more], left[more]
    return codes & (2**63 - 1)  # never negative, so that one minimum can rule out padding


@cache
def _null_hashes() -> Array:
    data = "".join(NULL_WORDS).encode()
    bounds = np.cumsum([0, *map(len, NULL_WORDS)], dtype=np.int32)
    return hashes(pa.StringArray.from_buffers(len(NULL_WORDS), pa.py_buffer(bounds), pa.py_buffer(data)))


def text_codes(texts: pa.Array, style: IdStyle) -> tuple[Array, bool]:
    """The code of each text, and whether every code is the integer that its text spells."""
    if pa.types.is_dictionary(texts.type):
        words = texts.dictionary
        if len(words) < len(texts) and not texts.null_count and not words.null_count:
            with suppress(RowError):  # decoding them tells the row
                codes, plain = _dictionary_codes(
                    offsets(words).tobytes(), bytes(words.buffers()[2] or b""), style
                )
                return codes.take(to_numpy(texts.indices)), plain
        texts = texts.dictionary_decode()
    integers = _plain_integers(texts)
    if integers is not None and not (style is IdStyle.VERBATIM and may_hold_padding(integers)):
        return integers, True
    first, last, lengths = edges(texts)
    if (((first <= ord(" ")) | (last <= ord(" "))) & (lengths > 0)).any():
        return text_codes(compute().ascii_trim(texts, _BLANKS), style)
    codes = hashes(texts)
    null = lengths == 0
    if style is not IdStyle.VERBATIM:
        short = np.flatnonzero(lengths <= max(map(len, NULL_WORDS)))
        null[short] |= (codes[short] == _null_hashes()[:, None]).any(axis=0)
    codes[null] = NULL
    plain = null
    rows = np.flatnonzero((is_digit(first) | (first == ord("-"))) & (is_digit(last) | (last == ord("."))))
    if len(rows):
        pattern = _NATURAL if style is IdStyle.VERBATIM else _NUMERIC
        rows = rows[matching(texts.take(to_arrow(rows)), pattern)]
    if len(rows):
        try:
            codes[rows], plain[rows] = _codes_of_numbers(texts.take(to_arrow(rows)), codes[rows], style)
        except RowError as error:
            raise RowError(int(rows[error.row]), error.cause) from None
    return codes, bool(plain.all())


@lru_cache(maxsize=4)  # chunk after chunk comes with the same dictionary
def _dictionary_codes(bounds: bytes, data: bytes, style: IdStyle) -> tuple[Array, bool]:
    words = pa.LargeStringArray.from_buffers(len(bounds) // 8 - 1, pa.py_buffer(bounds), pa.py_buffer(data))
    return text_codes(words, style)


def are_integers(texts: pa.Array) -> bool:
    return _plain_integers(texts) is not None


def _plain_integers(texts: pa.Array) -> Array | None:
    """The usual case, by one cast. Arrow would also accept 007 and 0x1F, which are text here."""
    if texts.null_count or not len(texts) or not texts.buffers()[2]:
        return None
    bounds, data = offsets(texts), np.frombuffer(texts.buffers()[2], np.uint8)
    first = data.take(bounds[:-1], mode="clip")
    odd = np.flatnonzero(first - np.uint8(ord("1")) > 8)
    zero = (first[odd] == ord("0")) & (bounds[odd + 1] - bounds[odd] == 1)
    signed = (first[odd] == ord("-")) & (data.take(bounds[odd] + 1, mode="clip") != ord("0"))
    if not (zero | signed).all():
        return None
    try:
        texts[:16].cast(pa.int64())  # a cast that fails is slow, so try a few first
        return to_numpy(texts.cast(pa.int64()))
    except pa.ArrowInvalid:
        return None


def _codes_of_numbers(texts: pa.Array, codes: Array, style: IdStyle) -> tuple[Array, Array]:
    """For texts that look like numbers, given their hashes: their codes, and which are those numbers."""
    plain = np.zeros(len(texts), bool)

    # As 128-bit decimals, so that an unsigned id from 2^63 up keeps its bits.
    rows = np.flatnonzero(matching(texts, _INTEGER))
    digits = compute().replace_substring_regex(texts.take(to_arrow(rows)), r"\.0*$", "")
    halves = digits.cast(pa.decimal128(38, 0)).buffers()[1] or b""
    low, high = np.frombuffer(halves, np.int64, 2 * len(rows)).reshape(-1, 2).T
    plain[rows] = high == low >> 63
    codes[rows] = np.where(plain[rows] | (high == 0), low, codes[rows])

    rows = np.flatnonzero(matching(texts, _SCIENTIFIC))
    scientific = texts.take(to_arrow(rows))
    numbers = to_numpy(scientific.cast(pa.float64()))
    whole, exact = numbers == np.floor(numbers), np.abs(numbers) < 2**53
    rounded = np.zeros(len(texts), bool)
    rounded[rows] = matching(scientific, _ROUNDED) | (~exact & (style is not IdStyle.NAMES))
    refuse(
        rounded,
        lambda row: f"the id {shown(texts[row].as_py())} has lost digits. Save ids as integers or text.",
    )
    codes[rows[whole & exact]], plain[rows[whole & exact]] = numbers[whole & exact], True

    fraction = matching(texts, _FRACTIONAL)
    fraction[rows] = ~whole
    if style is IdStyle.LABELS:
        refuse(fraction, lambda row: f"{shown(texts[row].as_py())} {FRACTION}")
    elif style is IdStyle.ENTRIES:
        codes[fraction] = NOT_AN_ID
    return codes, plain


def words_among(texts: pa.Array, codes: Array) -> Array:
    """The positions of the texts that spell no integer, given their codes."""
    rows = np.flatnonzero(looks_hashed(codes))
    if not len(rows):
        return rows
    return rows[~matching(texts.take(to_arrow(rows)).cast(pa.string()), r"^\s*[1-9][0-9]*(\.0*)?\s*$")]
