"""All the integers in a text at once. A pass over its letters costs far less than any work on each number."""

from typing import NamedTuple

import numpy as np

from trajeval.core.arrays import Array

_MOST_DIGITS = 19


class Integers(NamedTuple):
    """The integers in a text."""

    values: Array  # int32 where they are short enough
    ends: Array  # where the last digit of each is
    digit: Array  # whether each letter of the text is one
    letters: int  # how many letters spell them
    has_signs: bool


def integers(letters: Array) -> Integers | None:
    """None if one starts or ends the text, has a leading zero or passes 63 bits, or if a minus is no sign."""
    ones = letters - np.uint8(ord("0"))
    digit = ones < 10
    if not len(letters) or digit[0] or digit[-1]:
        return None
    ones *= digit.view(np.uint8)
    ends = np.flatnonzero(digit[:-1] > digit[1:])
    digits = int(np.count_nonzero(digit))
    values = _values(ones, digit, ends, digits)
    if values is None:
        return None
    minus = letters == ord("-")
    if not minus.any():
        return Integers(values, ends, digit, digits, has_signs=False)
    signs = np.flatnonzero(minus)
    if digit[signs - 1].any() or not digit.take(signs + 1, mode="clip").all():
        return None
    values[np.searchsorted(ends, signs)] *= -1
    return Integers(values, ends, digit, digits + len(signs), has_signs=True)


def _values(ones: Array, digit: Array, ends: Array, digits: int) -> Array | None:
    """Reads two digits of every number at a time, from the right, until all `digits` are accounted for."""
    twos = np.empty_like(ones)  # what each letter spells with the one before it
    twos[0] = 0
    np.multiply(ones[:-1], 10, out=twos[1:])
    twos += ones
    group = twos.take(ends)
    values = group.astype(np.int32)
    lengths = np.uint8(1) + (group >= 10)  # of the values, so that a leading zero is never accounted for
    pair = unbroken = digit[:-1] & digit[1:]  # whether `places` letters from each on are all digits
    further = ones  # its memory is free again, and still in cache
    for places in range(2, min(_MOST_DIGITS, len(ones)), 2):
        if lengths.sum(dtype=np.uint32) == digits:
            break
        if places > 2:
            unbroken = unbroken[2:] & pair[: -places + 2]
        further[:places] = 0
        np.multiply(twos[:-places], unbroken[:-1].view(np.uint8), out=further[places:])
        group = further.take(ends)
        values = values + group * (np.int32 if places < 8 else np.int64)(10**places)
        if places == _MOST_DIGITS - 1 and (group.max() > 9 or values.min() < 0):
            return None
        np.maximum(lengths, (group > 0) * np.uint8(places + 1) + (group >= 10), out=lengths)
    return values if lengths.sum(dtype=np.uint32) == digits else None
