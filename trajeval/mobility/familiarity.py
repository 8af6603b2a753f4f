"""What past visits say about predicted places, for the metrics that need the history."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from trajeval.core import names
from trajeval.core.arrays import Array, Ragged, lazy
from trajeval.core.errors import InputError
from trajeval.metrics import Measure, Need
from trajeval.mobility.history import Visits
from trajeval.reading.carried import Finder
from trajeval.reading.draft import Draft
from trajeval.reading.reading import Reading

# For each need, the slice that asks the same of the history about true locations.
_LIKE_SLICE = {Need.OWN_VISITS: "visit", Need.ALL_VISITS: "popularity"}


def uses_of_history(measures: Sequence[Measure]) -> dict[str, Measure]:
    """A measure for each way in which some use the history, by the slice that uses it alike."""
    return {
        kind: measure
        for measure in measures
        for need, kind in _LIKE_SLICE.items()
        if need in measure.metric.needs
    }


def with_user_and_time(reading: Reading, draft: Draft, measures: Sequence[Measure]) -> Reading:
    """The reading, with the columns by which these measures find the visits before each row."""
    uses = uses_of_history(measures)
    if not uses:
        return reading
    finder = Finder(draft)
    user = finder.role("user", names.USER)
    if user is None and "visit" in uses:
        raise InputError(finder.lacks("user_id", uses["visit"].name))
    return replace(reading, carried=replace(reading.carried, user=user, time=finder.time()))


class Familiarity:
    """The `Past` of a history. A moment is the number of its visits that count for a row."""

    def __init__(self, visits: Visits) -> None:
        self._visits = visits

    def was_visited(self, ids: Ragged, users: Array, moments: Array) -> Array:
        visits = self._visits
        pairs = visits.pair(ids.spread(visits.users.find(users)), visits.places.find(ids.values))
        return visits.by_pair.count(pairs, ids.spread(moments)) > 0

    def share_of_visits(self, ids: Ragged, moments: Array) -> Array:
        visits = self._visits
        counts = visits.by_place.count(visits.places.find(ids.values), ids.spread(moments))
        places_so_far = np.searchsorted(self._first_visits, moments)
        totals = np.where(moments > 0, moments + places_so_far, np.nan)
        return np.asarray((counts + 1) / ids.spread(totals))

    @lazy
    def _first_visits(self) -> Array:
        by_place = self._visits.by_place
        return np.sort(by_place.events()[by_place.starts[:-1]])
