"""What past visits say about each row: return or explore, popularity and activity."""

from collections import Counter
from collections.abc import Collection
from functools import partial

import numpy as np

from trajeval.core.arrays import Array, Ragged
from trajeval.core.errors import InputError
from trajeval.core.ids import NULL, Labels
from trajeval.core.pool import Pool
from trajeval.core.ranked import ColumnName, Own
from trajeval.mobility.checks import Inspector, Probe
from trajeval.mobility.seen import SeenPlaces
from trajeval.mobility.timing import Timing
from trajeval.reading.reading import Reading
from trajeval.reading.rows import Input, Rows

SLICES = {
    "visit": ("return", "explore", "unseen"),
    "popularity": ("head", "middle", "tail"),
    "activity": ("high", "medium", "low"),
}
_POPULARITY_BOUNDS, _ACTIVITY_BOUNDS = (0.2, 0.5), (1 / 3, 2 / 3)  # shares of places or users, from the top
_RETURN, _EXPLORE, _UNSEEN, _NO_TRUTH = range(4)
_TIMELINES = {"visit": ["by_pair", "by_place"], "popularity": ["by_place"], "activity": ["by_user"]}


class HistorySlices:
    """Adds the slices that a reading wants from the history to each piece of rows."""

    def __init__(self, timing: Timing, reading: Reading, for_metrics: Collection[str] = ()) -> None:
        """`for_metrics` are the slices whose counts of visits a metric needs too."""
        history, self.timing, self.visits = timing.history, timing, timing.history.visits
        self.wanted, self.names_locations = reading.carried.from_history, not reading.is_sampled
        self.use = "earlier visits" if timing.clock else "training data"
        self._serves_metrics = bool(for_metrics)
        sliced = {name.lower() for name in self.wanted}
        kinds = sliced | set(for_metrics)
        if reading.is_sampled and kinds != {"activity"}:
            raise InputError(
                "--by visit and popularity need the true location, which sampled negatives do not name."
            )
        is_per_row_file_alone = reading.layout.is_stored and reading.truth_input is Input.PREDS
        if history.clock and not timing.clock and is_per_row_file_alone:
            raise InputError("A per-row file has no times to set against --history. Give its truth too.")

        timelines = {timeline for kind in kinds for timeline in _TIMELINES[kind]}
        self._seen = SeenPlaces(self.visits) if reading.options.exclude_seen else None
        if not timing.is_trusted:
            timelines |= {"by_pair", "by_user"} if timing.clock else {"by_pair"}
        with Pool(reading.options.workers) as pool:  # built now, so that the run's threads only read them
            for lazy_ones in (timelines, sliced - {"visit"}):
                list(pool.map(partial(getattr, self.visits), sorted(lazy_ones)))
        self.inspector = None
        if not timing.is_trusted:
            self.inspector = Inspector(
                history.name, self.visits, timing.clock, bool(self._seen or kinds != {"popularity"})
            )

    def columns(self, rows: Rows, counts: Counter[str]) -> dict[ColumnName, Labels]:
        """The slices of some rows. What they say about the history is added to `counts`."""
        assert rows.truth is not None
        truth, moments = rows.truth.ids, self.timing.moments(rows.time, len(rows))
        users = np.full(len(rows), NULL) if rows.user is None else rows.user
        if self.inspector:
            probe = Probe(users, truth if self.names_locations else None, rows.time, moments)
            counts.update(self.inspector.evidence_on_ids(probe) | self.inspector.evidence_on_visits(probe))
        user = self.visits.users.find(users)
        columns: dict[ColumnName, Labels] = {}
        if self._serves_metrics:
            columns = {Own.USER: Labels(users), Own.MOMENT: Labels(moments)}
        for name in self.wanted:
            kind = name.lower()
            columns[name] = Labels.categories(self._codes(kind, user, truth, moments), [*SLICES[kind], None])
        return columns

    def seen(self, rows: Rows) -> Ragged:
        """The places that each row's user had visited before it."""
        assert self._seen
        users = np.full(len(rows), NULL) if rows.user is None else rows.user
        return self._seen.before(self.visits.users.find(users), self.timing.moments(rows.time, len(rows)))

    def check(self, counts: Counter[str]) -> None:
        if self.inspector:
            self.inspector.judge(counts)

    def _codes(self, kind: str, user: Array, truth: Ragged, moments: Array) -> Array:
        visits = self.visits
        if kind == "activity":
            return np.searchsorted(_ACTIVITY_BOUNDS, visits.activity.share_above(user, moments), "right")
        place, moments = visits.places.find(truth.values), truth.spread(moments)
        if kind == "visit":
            by_user = visits.by_pair.count(visits.pair(truth.spread(user), place), moments) > 0
            by_anyone = visits.by_place.count(place, moments) > 0
            of_each_id = np.select([by_user, by_anyone], [_RETURN, _EXPLORE], _UNSEEN)
        else:
            share = visits.popularity.share_above(place, moments)
            of_each_id = np.searchsorted(_POPULARITY_BOUNDS, share, "right")
        codes = np.full(len(truth), _NO_TRUTH)
        np.minimum.at(codes, truth.row_index(), of_each_id)  # a set takes its most familiar member
        return codes
