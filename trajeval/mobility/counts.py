"""How often a group of visits went to each place, as of each row's own moment.

A place's n-th visit puts it at count n until its next visit. That is one *stretch* of time. Stretches that
end before the group's first row are dropped, which leaves little more than one for each place.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from trajeval.core.arrays import Array, Ragged, lazy, offsets_of
from trajeval.core.blockwise import by_blocks, positions_where
from trajeval.mobility.history import Visits, come_before
from trajeval.mobility.timeline import Timeline


class Grouping(NamedTuple):
    """The group of each visit and of each row, such as their user. -1 is none."""

    of_visits: Array
    of_rows: Array


class Counts:
    def __init__(self, visits: Visits, grouping: Grouping, moments: Array) -> None:
        self.visits, self.of_rows, self.moments = visits, grouping.of_rows, moments
        self.groups = int(max(grouping.of_visits.max(), grouping.of_rows.max())) + 1
        self.never = len(visits) + 1  # a moment after all
        # Of each group's first row. Tables by group have one more entry, for the group -1.
        self.earliest = np.full(self.groups + 1, self.never, np.int32)
        np.minimum.at(self.earliest, self.of_rows, moments.astype(np.int32))

        self._by_pair, self._count = self._stretches(self._pairs_that_rows_see(grouping.of_visits))
        begun = self._by_pair.events()
        self.next_visit = np.empty(len(visits), np.int32)  # for the visits that begin a stretch
        self.next_visit[begun] = self._by_pair.next_events(slice(0, len(begun)), self.never)
        group = self._group_of(self._by_pair, slice(None))

        # A level is one count of one group. They fall with the count, so that the best places come first.
        self.levels_per_group = int(self._count.max(initial=0)) + 2
        self.by_level = Timeline(
            self._level(group, self._count), begun, overwrite_kinds=True, workers=visits.workers
        )
        stretches = np.bincount(group, minlength=self.groups + 1)
        self._first_of_group = offsets_of(stretches)[:-1]
        self._first_of_group[-1] = 0
        is_initial = self.by_level.events() < np.repeat(self.earliest, stretches)
        self._initial_before = offsets_of(is_initial).astype(np.int32)

    def _pairs_that_rows_see(self, of_visits: Array) -> Timeline:
        latest = np.zeros(self.groups + 1, np.int32)
        np.maximum.at(latest, self.of_rows, self.moments.astype(np.int32))
        latest[-1] = 0
        visits = self.visits
        seen = positions_where(partial(come_before, latest, of_visits), len(visits), visits.workers)

        def pairs_of(some: slice) -> Array:
            numbers = seen[some].astype(np.int64)
            return visits.pair(of_visits.take(numbers), visits.place.take(numbers))

        pairs = by_blocks(pairs_of, len(seen), visits.workers)
        return Timeline(pairs, seen, overwrite_kinds=True, workers=visits.workers)

    def _group_of(self, by_pair: Timeline, some: slice) -> Array:
        return by_pair.kinds_at(some) // len(self.visits.places)

    def _stretches(self, by_pair: Timeline) -> tuple[Timeline, Array]:
        """The visits whose stretch lasts into their group's rows, and the count in each."""

        def lasts(some: slice) -> Array:
            first_rows = self.earliest.take(self._group_of(by_pair, some))
            return np.asarray(by_pair.next_events(some, self.never) >= first_rows)

        lasting = positions_where(lasts, len(by_pair), by_pair.workers)
        stretches = by_pair.only(lasting)
        # A pair's last visit always lasts, so the next pair begins right after it.
        pair_starts = np.insert(lasting[stretches.starts[1:] - 1] + 1, 0, 0)[:-1]
        return stretches, lasting + 1 - np.repeat(pair_starts, stretches.sizes())

    def _level(self, group: Array, count: Array) -> Array:
        level = group.astype(np.int64)
        level *= self.levels_per_group
        level += self.levels_per_group - 1 - count
        return level

    def initially_above(self, group: Array, level_start: Array) -> Array:
        """The places that were above a level at the group's first row, and so have no stretch on it."""
        return np.asarray(
            self._initial_before[level_start] - self._initial_before[self._first_of_group[group]]
        )

    def of(self, rows: Array, places: Array) -> Array:
        """The visits to each place that its row sees."""
        stretch = self._by_pair.latest(self.visits.pair(self.of_rows[rows], places), self.moments[rows])
        counts = np.zeros(len(rows), np.int64)
        counts[stretch >= 0] = self._count[stretch[stretch >= 0]]
        return counts

    def places_with_at_least(self, rows: Array, counts: Array) -> Array:
        """How many places each row sees with so many visits or more."""
        group = self.of_rows[rows]
        start, now = self.by_level.positions(self._level(group, counts), self.moments[rows])
        return np.asarray(now - start + self.initially_above(group, start))

    @lazy
    def _first_visits(self) -> Ragged:
        """For each group, the visit that begins each place's first stretch."""
        groups = self._by_pair.kinds() // len(self.visits.places)
        first = self._by_pair.events(self._by_pair.starts[:-1])
        return Ragged(first, offsets_of(np.bincount(groups, minlength=self.groups + 1)))

    def visited(self, rows: Array) -> Ragged:
        """All places that each row sees a visit to, ascending."""
        first = self._first_visits[self.of_rows[rows] % (self.groups + 1)]
        first = first.filter(first.values < first.spread(self.moments[rows]))
        return first.holding(self.visits.place[first.values].astype(np.int64))

    def most_visited_by_a_row(self) -> int:
        """A bound on the length of `visited`."""
        return self._first_visits.longest()
