"""What past visits say about each row: return or explore, popularity and activity."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from operator import call

import numpy as np

from trajeval.core.arrays import Array, Ragged
from trajeval.core.errors import InputError
from trajeval.core.ids import NULL, Labels
from trajeval.core.pool import Pool
from trajeval.core.ranked import ColumnName, Own
from trajeval.metrics import Need
from trajeval.mobility.checks import Probe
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
_TABLES: dict[str | Need, list[str]] = {
    "visit": ["by_pair", "first_to_place"],
    "popularity": ["popularity"],
    "activity": ["activity"],
    Need.OWN_VISITS: ["by_pair"],
    Need.ALL_VISITS: ["by_place", "first_to_place"],
}


class HistorySlices:
    """Adds the slices that a reading wants from the history to each piece of rows."""

    def __init__(self, timing: Timing, reading: Reading, needs: Sequence[Need] = ()) -> None:
        """With `needs`, which metrics have of the history, rows also carry their user and moment."""
        history, self.timing, self.visits = timing.history, timing, timing.history.visits
        self.wanted, self.names_locations = reading.carried.from_history, not reading.is_sampled
        self.use = "earlier visits" if timing.clock else "training data"
        self._serves_metrics = bool(needs)
        kinds = {name.lower() for name in self.wanted} | set(needs)
        if reading.is_sampled and kinds != {"activity"}:
            raise InputError(
                "--by visit and popularity need the true location, which sampled negatives do not name."
            )
        is_per_row_file_alone = reading.layout.is_stored and reading.truth_input is Input.PREDS
        if history.clock and not timing.clock and is_per_row_file_alone:
            raise InputError("A per-row file has no times to set against --history. Give its truth too.")

        self.seen_places = SeenPlaces(self.visits) if reading.options.exclude_seen else None
        # Built now and side by side, so that the run's threads only read them.
        with Pool(reading.options.workers) as pool:
            tasks = [
                partial(timing.inspector, bool(self.seen_places or kinds - {"popularity", Need.ALL_VISITS}))
            ]
            tables = sorted({name for kind in kinds for name in _TABLES[kind]})
            tasks += [partial(getattr, self.visits, name) for name in tables]
            self.inspector, *_ = pool.map(call, tasks)

    def columns(self, rows: Rows, counts: Counter[str]) -> dict[ColumnName, Labels]:
        """The slices of some rows. What they say about the history is added to `counts`."""
        assert rows.truth is not None
        truth, moments = rows.truth.ids, self.timing.moments(rows.time, len(rows))
        users = np.full(len(rows), NULL) if rows.user is None else rows.user
        if self.inspector:
            probe = Probe(users, truth if self.names_locations else None, rows.time, moments)
            counts.update(self.inspector.evidence(probe))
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
        assert self.seen_places
        users = np.full(len(rows), NULL) if rows.user is None else rows.user
        return self.seen_places.before(
            self.visits.users.find(users), self.timing.moments(rows.time, len(rows))
        )

    def check(self, counts: Counter[str]) -> None:
        if self.inspector:
            self.inspector.judge(counts)

    def _codes(self, kind: str, user: Array, truth: Ragged, moments: Array) -> Array:
        visits = self.visits
        if kind == "activity":
            return np.searchsorted(_ACTIVITY_BOUNDS, visits.activity.share_above(user, moments), "right")
        place, moments = visits.places.find(truth.values), truth.spread(moments)
        if kind == "visit":
            by_user = visits.by_pair.latest(visits.pair(truth.spread(user), place), moments) >= 0
            by_anyone = visits.first_to_place[place] < moments
            of_each_id = np.select([by_user, by_anyone], [_RETURN, _EXPLORE], _UNSEEN)
        else:
            share = visits.popularity.share_above(place, moments)
            of_each_id = np.searchsorted(_POPULARITY_BOUNDS, share, "right")
        codes = np.full(len(truth), _NO_TRUTH)
        np.minimum.at(codes, truth.row_index(), of_each_id)  # a set takes its most familiar member
        return codes
