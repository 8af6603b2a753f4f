"""Ids as 64-bit codes: an integer is its own code, and any other text is coded by its hash."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from trajeval.core.arrays import Array, blocks_of, changes, concat

NULL = -0x6A09E667F3BCC90A  # arbitrary, since the ends of the range are likelier ids
UNREADABLE = NULL + 1  # stands for a text cell that held no list
NOT_AN_ID = NULL + 2  # stands for an entry of a list, such as a fraction, that can be no id
Name = str | int | float | None  # a label as a user would call it

_ENTERED_AT_ONCE = 1 << 16  # into an index, which then needs little memory beside its table
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


def is_padding(ids: Array) -> Array:
    """Whether each id matches nothing."""
    padding: Array = (ids == -1) | (ids == -100) | (ids <= NOT_AN_ID) & (ids >= NULL)
    return padding


def may_hold_padding(ids: Array) -> bool:
    return len(ids) > 0 and bool(ids.min() < 0)


def may_be_rounded_ids(floats: Array) -> bool:
    """Whether any float is in the range where 64-bit ids exist but float64 skips integers."""
    size = np.abs(floats)
    return bool(((size >= 2**53) & (size <= 2**64)).any())


def looks_hashed(codes: Array | int) -> Array:
    """Whether a code is too large for the usual integer id, as nearly every hash of a text is."""
    return np.asarray(codes) > 2**48


def mix(codes: Array) -> Array:
    """SplitMix64's bijective scramble. Stored digests and per-row files depend on its exact output."""
    mixed: Array = codes.view(np.uint64) + _GOLDEN
    mixed ^= mixed >> np.uint64(30)
    mixed *= np.uint64(0xBF58476D1CE4E5B9)
    mixed ^= mixed >> np.uint64(27)
    mixed *= np.uint64(0x94D049BB133111EB)
    mixed ^= mixed >> np.uint64(31)
    return mixed.view(np.int64)


def combine(columns: Sequence[Array]) -> Array:
    """One code for each row of several code columns."""
    combined = columns[0]
    for column in columns[1:]:
        combined = mix(combined) + column
    return combined


def composite_ids(parts: Sequence[Array]) -> Array:
    """Ids that are made of several, as a grid cell is of x and y. Like hashes, they are never negative."""
    ids: Array = mix(combine(parts)) & (2**63 - 1)
    ids[np.all([is_padding(part) for part in parts], axis=0)] = -1
    ids[np.any([part == NULL for part in parts], axis=0)] = NULL
    return ids


def first_of_each(codes: Array) -> Array:
    """The positions at which a code occurs for the first time, ascending."""
    order = sort_order(Index(codes).find(codes))
    return np.sort(order[changes(codes[order])])


def sort_order(codes: Array) -> Array:
    """A stable argsort. Small codes carry their position along, since numpy sorts values far faster."""
    bits = len(codes).bit_length()
    if not len(codes) or (int(codes.max()) - int(codes.min())).bit_length() + bits > 63:
        return np.argsort(codes, kind="stable")
    packed: Array = (codes.astype(np.int64) - codes.min()) << bits
    packed |= np.arange(len(codes))
    packed.sort()
    packed &= (1 << bits) - 1
    return packed


def group(codes: Array) -> tuple[Array, Array]:
    """An order that puts equal codes together, and where each group starts in it."""
    order = np.argsort(codes)
    return order, np.flatnonzero(changes(codes[order]))


class Index:
    """Finds codes among fixed ones, in memory proportional to their number whatever their size."""

    def __init__(self, codes: Array) -> None:
        self.codes = codes
        self._low = int(codes.min()) if len(codes) else 0
        span = int(codes.max()) - self._low + 1 if len(codes) else 0
        self._dense = span <= 4 * len(codes) + 1024
        self._bits = (2 * len(codes)).bit_length()
        size = span + 1 if self._dense else 1 << self._bits
        self._table: Array = np.full(size, -1, np.int32 if len(codes) < 2**31 else np.int64)
        if self._dense:
            for some in blocks_of(len(codes), _ENTERED_AT_ONCE):
                self._table[self._slots(codes[some])] = np.arange(
                    some.start, some.stop, dtype=self._table.dtype
                )
            return
        waiting, slots = np.arange(len(codes)), self._slots(codes)
        self._table[slots] = waiting
        while len(waiting):
            lost = np.flatnonzero(codes[self._table[slots]] != codes[waiting])
            waiting, slots = waiting[lost], (slots[lost] + 1) & (size - 1)
            free = np.flatnonzero(self._table[slots] < 0)
            self._table[slots[free]] = waiting[free]

    def __len__(self) -> int:
        return len(self.codes)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Index) and np.array_equal(self.codes, other.codes)

    def __hash__(self) -> int:
        return len(self.codes)

    def _slots(self, codes: Array) -> Array:
        if self._dense:  # codes out of range wrap to large numbers, and land on the last, empty slot
            slots = (codes - self._low).view(np.uint64)
            np.minimum(slots, np.uint64(len(self._table) - 1), out=slots)
        else:
            slots = mix(codes).view(np.uint64) >> np.uint64(64 - self._bits)
        return np.asarray(slots).view(np.int64)

    def find(self, codes: Array) -> Array:
        """The position of each code, or -1."""
        slots = self._slots(codes)
        found: Array = self._table.take(slots).astype(np.int64)
        if self._dense:
            return found
        waiting = np.flatnonzero((found >= 0) & (self.codes[found] != codes))
        while len(waiting):
            slots[waiting] = probes = (slots[waiting] + 1) & (len(self._table) - 1)
            found[waiting] = met = self._table[probes]
            waiting = waiting[(met >= 0) & (self.codes[met] != codes[waiting])]
        return found

    def first_repeat(self) -> int | None:
        """The position of a code that also occurs earlier."""
        if np.count_nonzero(self._table >= 0) == len(self):
            return None
        order = np.argsort(self.codes, kind="stable")
        return int(order[~changes(self.codes[order])].min())


class Labels:
    """A column of codes that remembers their text. `text` is None when each code is its own name.

    `text` is a column of the input's own kind, or an object array for categories in their codes' order.
    """

    def __init__(self, codes: Array, text: Any = None) -> None:
        self.codes, self.text = codes, text

    @staticmethod
    def categories(codes: Array, names: Sequence[str | None]) -> "Labels":
        return Labels(codes.astype(np.int64), np.array(names, dtype=object)[codes])

    @staticmethod
    def concat(parts: Sequence["Labels"]) -> "Labels":
        codes = np.concatenate([part.codes for part in parts])
        if all(part.text is None for part in parts):
            return Labels(codes)
        return Labels(codes, concat([part.codes if part.text is None else part.text for part in parts]))

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: slice | Array) -> "Labels":
        return Labels(self.codes[rows], None if self.text is None else self.text[rows])

    def tolist(self) -> list[Name]:
        """Each label as the plain value that a user would call it."""
        codes = self.codes.tolist()
        if self.text is None:
            return [None if code == NULL else code for code in codes]
        pairs = zip(codes, self.text.tolist(), strict=True)
        return [None if code == NULL else _plain(text) for code, text in pairs]

    def name(self, row: int) -> Name:
        return self[row : row + 1].tolist()[0]


def _plain(text: Name) -> Name:
    """A number or a truth value, if the text spells one exactly."""
    if not isinstance(text, str) or text[:1] not in "-0123456789tfTF":
        return text
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    for number in (int, float):
        try:
            if str(number(text)) == text and text != "-inf":
                return number(text)
        except ValueError:
            continue
    return text
