"""A baseline as the predictions of a run. It counts the places above the truth, and so is exact at any K."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from trajeval.core.arrays import Array, Ragged, blocks_of, concat
from trajeval.core.counting import UNRANKED
from trajeval.core.exclusion import count_among, is_excluded, union
from trajeval.core.truth import Truth
from trajeval.mobility.baselines import Baselines, Lister
from trajeval.mobility.counts import Counts
from trajeval.rankers.baseline import Record
from trajeval.rankers.lists import RankedLists
from trajeval.rankers.predictions import Placed, Predictions

_PLACES_AT_ONCE = 1 << 20


def predictor(baselines: Baselines, kind: str) -> Callable[[Array], Predictions]:
    """What gives the predictions for some of the rows."""
    if kind == "last":
        current = Ragged.of(baselines.current.codes[:, None])
        return lambda rows: RankedLists(current[rows])
    tiers = baselines.tiers(kind)
    lister = cache(lambda depth: Lister(tiers, depth))
    record = Record(kind, baselines.is_online, None)
    return lambda rows: CountedPlaces(record, tiers, lister, rows, _nothing(len(rows)))


def _nothing(rows: int) -> Ragged:
    return Ragged(np.zeros(0, np.int64), shape=(rows, 0))


@dataclass(slots=True)
class CountedPlaces:
    """The places that a row sees a visit to, by falling count. Others are not ranked."""

    record: Record
    tiers: list[Counts]
    lister: Callable[[int], Lister]  # for a depth
    rows: Array  # their numbers among the baseline's
    excluded: Ragged  # by the places' numbers in the history, ascending

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: slice | Array) -> "CountedPlaces":
        return replace(self, rows=self.rows[rows], excluded=self.excluded[rows])

    def _as_places(self, ids: Ragged) -> Ragged:
        return ids.holding(self.tiers[0].visits.places.find(ids.values))

    def without(self, excluded: Ragged) -> "CountedPlaces":
        places = self._as_places(excluded)
        return replace(self, excluded=places.filter(places.values >= 0).sorted())

    def place(self, truth: Truth, depth: int) -> Placed:
        longest = max((tier.most_visited_by_a_row() for tier in self.tiers[:-1]), default=0)
        pieces = blocks_of(len(self), max(1, _PLACES_AT_ONCE // max(longest, 1)))
        places = self._as_places(truth.ids)
        above, tied = np.hstack([self[some]._count(places[some]) for some in pieces])
        return Placed(above, tied, self.record.marks(len(self)))

    def _count(self, true: Ragged) -> Array:
        """Along `true`, the places above and the others that tie."""
        above, tied = np.full(len(true.values), UNRANKED), np.zeros(len(true.values), np.int64)
        open_entries = np.flatnonzero(~is_excluded(true, self.excluded))
        for earlier, tier in zip([None, *self.tiers], self.tiers, strict=False):
            row = true.row_of(open_entries)
            count = tier.of(self.rows[row], true.values[open_entries])
            entries, open_entries = open_entries[count > 0], open_entries[count == 0]
            above[entries], tied[entries] = self._count_in_tier(
                tier, earlier, row[count > 0], count[count > 0]
            )
        return np.stack([above, tied])

    def _count_in_tier(self, tier: Counts, earlier: Counts | None, row: Array, count: Array) -> Array:
        """For true places with these counts in a tier, and with none in the one before."""
        used, row = np.unique(row, return_inverse=True)
        rows, elsewhere = self.rows[used], self.excluded[used]
        ranked_earlier = np.zeros(len(rows), np.int64)
        if earlier:
            visited = earlier.visited(rows)
            ranked_earlier = visited.count(~is_excluded(visited, elsewhere))
            elsewhere = union([visited, elsewhere]) if len(elsewhere.values) else visited
        # The tier also counts the places that were ranked earlier or are excluded, so take those off.
        their_counts = elsewhere.holding(tier.of(elsewhere.spread(rows), elsewhere.values))
        more_elsewhere, equal_elsewhere = count_among(their_counts, row, count, nan_last=False)
        more = tier.places_with_at_least(rows[row], count + 1)
        equal = tier.places_with_at_least(rows[row], count) - more
        return np.stack([ranked_earlier[row] + more - more_elsewhere, equal - equal_elsewhere - 1])

    def top(self, k: int) -> Ragged:
        room = self.excluded.longest()
        lister = self.lister(k + (1 << room.bit_length() if room else 0))  # so that few depths are needed
        return concat([self[some]._top(lister, k) for some in blocks_of(len(self), lister.rows_at_once)])

    def _top(self, lister: Lister, k: int) -> Ragged:
        places = lister.listing(self.rows, _nothing(len(self))).places
        places = places.filter(~is_excluded(places, self.excluded)).head(k)
        return places.holding(self.tiers[0].visits.places.codes[places.values])

    def longest(self) -> None:
        return None

    def reversed(self) -> None:
        return None
