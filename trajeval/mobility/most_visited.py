"""The most visited places that each row sees, with ties kept whole.

A stretch stays within the top `depth` until `depth` places have passed its count. Each group's time is cut
into eras in which few stretches begin, and a row picks from those of its era. So the work is about as large
as the output.
"""

from typing import NamedTuple

import numpy as np

from trajeval.core.arrays import Array, Ragged, offsets_of, spans
from trajeval.core.ids import sort_order
from trajeval.core.searching import matches
from trajeval.mobility.counts import Counts
from trajeval.rankers.baseline import longest_list


class Listing(NamedTuple):
    """Per row: places best first, their scores, and how many more places tie with the last."""

    places: Ragged
    scores: Array
    unlisted: Array

    def filter(self, keep: Array) -> "Listing":
        return Listing(self.places.filter(keep), self.scores[keep], self.unlisted)

    def followed_by(self, rows: Array, other: "Listing") -> "Listing":
        """With `other`, which has only the given rows, appended to those."""
        extra = np.zeros(len(self.places), np.int64)
        extra[rows] = other.places.lengths
        at = np.repeat(self.places.offsets[1:], extra)
        unlisted = self.unlisted.copy()
        unlisted[rows] = other.unlisted
        places = Ragged(
            np.insert(self.places.values, at, other.places.values), offsets_of(self.places.lengths + extra)
        )
        return Listing(places, np.insert(self.scores, at, other.scores), unlisted)

    def last_scores(self, depth: int | None = None) -> Array:
        """Each row's last score, or that at `depth` if the row is longer. An empty row's means nothing."""
        lengths = self.places.lengths if depth is None else np.minimum(self.places.lengths, depth)
        return np.asarray(np.append(self.scores, 0)[self.places.offsets[:-1] + lengths - 1])

    def cut(self, depth: int) -> "Listing":
        """Without the ties that start beyond `depth`."""
        edge = self.last_scores(depth)
        kept = self.filter(self.scores >= self.places.spread(edge))
        return kept._replace(unlisted=self.unlisted * (edge == self.last_scores()))


class _Stretches(NamedTuple):
    """A row of `group` lists the place of the visit `start` if start < its moment <= end."""

    group: Array
    start: Array
    end: Array
    visits: Array  # to the place, by then


def _listed_stretches(counts: Counts, depth: int) -> _Stretches:
    """By group, and within a group best first."""
    by_level, never = counts.by_level, counts.never
    levels, starts, sizes = by_level.kinds(), by_level.starts[:-1], by_level.sizes()
    group, levels_below_top = np.divmod(levels, counts.levels_per_group)
    above = counts.initially_above(group, starts)

    # A level leaves the top once `depth` places have reached the next, which comes just before it.
    to_fill = depth - above
    fills = (to_fill > 0) & (to_fill <= sizes)
    full_at = np.where(to_fill > 0, never, -1)
    full_at[fills] = by_level.events((starts + to_fill - 1)[fills])
    leaves_at = np.where(levels - np.roll(levels, 1) == 1, np.roll(full_at, 1), never)
    listed = np.where(above < depth, np.minimum(sizes, longest_list(depth) - above), 0)

    start = by_level.events(spans(starts, listed))
    end = np.minimum(counts.next_visit[start], np.repeat(leaves_at.astype(np.int32), listed))
    count = counts.levels_per_group - 1 - levels_below_top
    group, count = (np.repeat(column.astype(np.int32), listed) for column in (group, count))
    ever = end > start
    return _Stretches(group[ever], start[ever], end[ever], count[ever])


class MostVisited:
    def __init__(self, counts: Counts, depth: int) -> None:
        self._counts, self._depth = counts, depth
        stretches = _listed_stretches(counts, depth)
        is_late = stretches.start >= counts.earliest.take(stretches.group)
        self._late_starts = np.sort(self._stamps(stretches.group[is_late], stretches.start[is_late]))
        era = stretches.group
        if len(self._late_starts):  # else each group is one era
            era, stretches = self._by_era(stretches)
        _, self._start, self._end, self._count = stretches
        self._place = counts.visits.place.take(self._start)
        # The last era is empty, for the rows of no group.
        eras = counts.groups + len(self._late_starts) // depth + 1
        self._era_offsets = offsets_of(np.bincount(era, minlength=eras))

    def _by_era(self, stretches: _Stretches) -> tuple[Array, _Stretches]:
        """Each stretch once for every era that it touches: those eras, and the stretches in their order."""
        first = self._era(stretches.group, stretches.start + 1)
        eras = self._era(stretches.group, stretches.end) - first + 1
        era = spans(first, eras)
        order = np.repeat(np.arange(len(first), dtype=np.int32), eras)[sort_order(era)]
        return era, _Stretches(*(column[order] for column in stretches))

    def _stamps(self, group: Array, moments: Array) -> Array:
        return np.asarray(group.astype(np.int64) * (self._counts.never + 1) + moments)

    def _era(self, group: Array, moments: Array) -> Array:
        """A new one begins with each group, and after every `depth` stretches that begin late."""
        return np.asarray(
            group + np.searchsorted(self._late_starts, self._stamps(group, moments)) // self._depth
        )

    def top(self, rows: Array, *named: Ragged) -> Listing:
        """Any place in `named` that belongs to a row's last tie is listed."""
        listing = self._listed(rows)
        lengths, last_count = listing.places.lengths, listing.last_scores().astype(np.int64)
        long = np.flatnonzero(lengths >= longest_list(self._depth))
        listing.unlisted[long] = (
            self._counts.places_with_at_least(rows[long], last_count[long]) - lengths[long]
        )
        for wanted in named:
            if listing.unlisted.any():
                listing = self._with_tied(listing, rows, last_count, wanted)
        return listing

    def _listed(self, rows: Array) -> Listing:
        group, moments = self._counts.of_rows[rows], self._counts.moments[rows]
        era = np.where(group >= 0, self._era(group, moments), len(self._era_offsets) - 2)
        lengths = self._era_offsets[era + 1] - self._era_offsets[era]
        stretches = Ragged(spans(self._era_offsets[era], lengths), offsets_of(lengths))
        if len(self._late_starts):  # else nothing changes while there are rows
            now = stretches.spread(moments.astype(np.int32))
            at = stretches.values
            stretches = stretches.filter((self._start.take(at) < now) & (now <= self._end.take(at)))
        places = stretches.holding(self._place.take(stretches.values).astype(np.int64))
        return Listing(
            places, self._count.take(stretches.values).astype(np.float64), np.zeros(len(rows), np.int64)
        )

    def _with_tied(self, listing: Listing, rows: Array, last_count: Array, wanted: Ragged) -> Listing:
        """With those of the wanted places that are in the unlisted part of their row's last tie."""
        wanted = wanted.filter(wanted.spread(listing.unlisted > 0))
        count = self._counts.of(wanted.spread(rows), wanted.values)
        wanted = wanted.filter(count == wanted.spread(last_count)).sorted()
        if not len(wanted.values):
            return listing
        is_unlisted = np.ones(len(wanted.values), bool)
        is_unlisted[matches(listing.places, wanted)[0]] = False
        wanted = wanted.filter(is_unlisted)
        more = Listing(wanted, wanted.spread(last_count), listing.unlisted - wanted.lengths)
        return listing.followed_by(np.arange(len(rows)), more)
