"""How often a group of visits went to each place, as of each row's own moment.

A place's n-th visit puts it at count n until its next visit. That is one *stretch* of time. Stretches that
end before the group's first row are dropped, which leaves little more than one for each place.
"""

from typing import NamedTuple

import numpy as np

from trajeval.core.arrays import Array, Ragged, lazy, offsets_of
from trajeval.mobility.history import Visits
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

        by_pair = self._pairs_that_rows_see(grouping.of_visits)
        next_visit = np.roll(by_pair.events(), -1)
        next_visit[by_pair.starts[1:] - 1] = self.never
        group = np.repeat((by_pair.kinds() // len(visits.places)).astype(np.int32), by_pair.sizes())
        lasting = np.flatnonzero(next_visit >= self.earliest[group]).astype(np.int32)
        self._count, group = by_pair.ordinals()[lasting], group[lasting]
        self._by_pair = by_pair.only(lasting)
        del by_pair
        self.next_visit = np.empty(len(visits), np.int32)  # for the visits that begin a stretch
        self.next_visit[self._by_pair.events()] = next_visit[lasting]
        del next_visit, lasting

        # A level is one count of one group. They fall with the count, so that the best places come first.
        self.levels_per_group = int(self._count.max(initial=0)) + 2
        self.by_level = Timeline(
            self._level(group, self._count), self._by_pair.events(), overwrite_kinds=True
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
        numbers = np.arange(len(self.visits), dtype=np.int32)
        seen = numbers < latest[of_visits]
        pairs = self.visits.pair(of_visits[seen], self.visits.place[seen])
        return Timeline(pairs, numbers[seen], overwrite_kinds=True)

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
