"""Counting events as of any moment. A moment is a number of events: at moment 5, the first five happened."""

from bisect import bisect_left
from copy import copy

import numpy as np

from trajeval.core.arrays import Array, bisect, blocks_of, lazy
from trajeval.core.blockwise import for_blocks, positions_where, sort_in_place
from trajeval.core.ids import Index

_CACHED, _FEW, _AT_ONCE = 1 << 16, 1 << 10, 1 << 14


def distinct(codes: Array) -> tuple[Array, Array]:
    """One position of each distinct code, and each entry's number among those."""
    stand_in = Index(codes).find(codes)
    chosen = stand_in == np.arange(len(codes))
    return np.flatnonzero(chosen), (np.cumsum(chosen, dtype=np.int32) - 1)[stand_in]


def search(ordered: Array, wanted: Array) -> Array:
    """`np.searchsorted`. Outside the cache, searches are faster in step, as they then wait together."""
    if len(ordered) < _CACHED or len(wanted) < _FEW:
        return np.asarray(np.searchsorted(ordered, wanted))
    found = np.empty(len(wanted), np.int64)
    for some in blocks_of(len(wanted), _AT_ONCE):
        # Rows often come by time or by user, and then a block of them needs only a short stretch.
        low, high = bisect_left(ordered, wanted[some].min()), bisect_left(ordered, wanted[some].max())
        found[some] = low
        if high > low:
            found[some] += bisect(ordered, found[some], high - low, wanted[some], np.less)
    return found


class Timeline:
    """Events sorted by their kind, such as a user or a place, and within a kind by time.

    Each is kept as one stamp, with its kind in the high bits and its number in the low ones. So one binary
    search finds how far any kind has come at any moment.
    """

    def __init__(
        self,
        kinds: Array,
        events: Array | None = None,
        overwrite_kinds: bool = False,
        workers: int | None = 1,
    ) -> None:
        """`events` are their numbers in time, by default 0, 1, 2 and so on."""
        self.workers = workers
        self._after_all = len(kinds) if events is None else int(events.max(initial=0)) + 1
        self._bits = self._after_all.bit_length()
        self._renumbered: Array | None = None  # the kinds, if they are too large for a stamp
        if kinds.min(initial=0) < 0 or int(kinds.max(initial=0)).bit_length() + self._bits > 62:
            self._renumbered, kinds = np.unique(kinds, return_inverse=True)
        self._stamps = kinds if overwrite_kinds else np.empty(len(kinds), np.int64)

        def stamp(some: slice) -> None:
            np.left_shift(kinds[some], self._bits, out=self._stamps[some], dtype=np.int64)
            self._stamps[some] |= np.arange(some.start, some.stop) if events is None else events[some]

        for_blocks(stamp, len(kinds), workers)
        sort_in_place(self._stamps, workers)

    def __len__(self) -> int:
        return len(self._stamps)

    def only(self, positions: Array) -> "Timeline":
        """The same with fewer events."""
        fewer = copy(self)
        vars(fewer).pop("starts", None)
        fewer._stamps = self._stamps.take(positions)
        return fewer

    def _are_last(self, some: slice) -> Array:
        """Whether each event of a block is the last of its kind."""
        numbers = self._stamps[some.start : some.stop + 1] >> self._bits
        return np.append(numbers[:-1] != numbers[1:], True)[: some.stop - some.start]

    @lazy
    def starts(self) -> Array:
        """The position at which each kind begins, and lastly the number of events."""
        return np.insert(positions_where(self._are_last, len(self), self.workers) + 1, 0, 0)

    def kinds(self) -> Array:
        """Those that have events, ascending."""
        return self.kinds_at(self.starts[:-1])

    def kinds_at(self, positions: Array | slice) -> Array:
        numbers = self._stamps[positions] >> self._bits
        return np.asarray(numbers if self._renumbered is None else self._renumbered[numbers])

    def next_events(self, some: slice, never: int) -> Array:
        """For each event of a block, the next one of its kind, or else `never`."""
        following = np.append(self.events(slice(some.start + 1, some.stop + 1)), np.int32(never))
        return np.where(self._are_last(some), never, following[: some.stop - some.start])

    def sizes(self) -> Array:
        """Along `kinds`: how many events each has."""
        return np.diff(self.starts)

    def events(self, positions: Array | slice = slice(None)) -> Array:
        """The events by kind, and within a kind by time."""
        low_bits = self._stamps[positions].astype(np.int32)
        low_bits &= (1 << self._bits) - 1
        return np.asarray(low_bits)

    def ordinals(self) -> Array:
        """Along `events`: 1 for the first of its kind, 2 for the second, and so on."""
        ordinals = np.arange(1, len(self) + 1, dtype=np.int32)
        ordinals -= np.repeat(self.starts[:-1], self.sizes())
        return ordinals

    def _stamps_at(self, kinds: Array, *moments: Array | int) -> list[Array]:
        """The stamps that these kinds would have at the moment 0, and at each further one."""
        exists: Array | bool = True
        if self._renumbered is None:
            numbers = np.clip(kinds.astype(np.int64, copy=False), -1, 1 << (62 - self._bits))
        else:
            numbers = search(self._renumbered, kinds)
            exists = self._renumbered.take(numbers, mode="clip") == kinds
        first = numbers << self._bits
        return [first, *(first + np.minimum(moment, self._after_all) * exists for moment in moments)]

    def positions(self, kinds: Array, *moments: Array | int) -> list[Array]:
        """Where the events of each kind begin, and then where those before each moment end."""
        return [search(self._stamps, stamps) for stamps in self._stamps_at(kinds, *moments)]

    def count(self, kinds: Array, moments: Array) -> Array:
        start, now = self.positions(kinds, moments)
        return np.asarray(now - start)

    def latest(self, kinds: Array, moments: Array | int) -> Array:
        """The position of each kind's last event before its moment, or -1."""
        first, now = self._stamps_at(kinds, moments)
        after = search(self._stamps, now)
        if not len(self):
            return after - 1
        return np.where(self._stamps[after - 1] >= first, after - 1, -1)

    def has(self, kinds: Array) -> Array:
        return self.latest(kinds, self._after_all) >= 0

    def before(self, kinds: Array, moments: Array) -> "Progress":
        """How far each of these kinds has come at its moment."""
        start, now, end = self.positions(kinds, moments, self._after_all)
        return Progress(self, start, now - start, end - start)


class Progress:
    """Of some kinds, the `count` of events before a moment each, and the `total` at any time."""

    def __init__(self, timeline: Timeline, start: Array, count: Array, total: Array) -> None:
        self._timeline, self._start, self.count, self.total = timeline, start, count, total

    def back(self, steps: int | Array = 1) -> Array:
        """The event so many steps back, or -1. Step 1 is the latest, and step 0 the next to come."""
        ordinal = self.count - steps
        exists = (ordinal >= 0) & (ordinal < self.total)
        events = np.full(len(ordinal), -1)
        events[exists] = self._timeline.events((self._start + ordinal)[exists])
        return events


class Standing:
    """Where a place or a user stands among all that were seen before a moment, by number of visits."""

    def __init__(self, visits: Timeline) -> None:
        self._visits = visits
        # There are as many n-th visits as owners with at least n.
        self._nth_visits = Timeline(visits.ordinals(), visits.events(), workers=visits.workers)

    def share_above(self, owners: Array, moments: Array) -> Array:
        """The share of owners with more visits, counting equals as half; 1 for an owner with none."""
        visits = self._visits.count(owners, moments)
        with_more = self._nth_visits.count(visits + 1, moments)
        with_as_many_or_more = self._nth_visits.count(visits, moments)
        seen = self._nth_visits.count(np.ones_like(visits), moments)
        return np.where(visits > 0, (with_more + with_as_many_or_more) / (2 * np.maximum(seen, 1)), 1.0)
