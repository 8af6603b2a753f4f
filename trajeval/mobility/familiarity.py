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


def needs_of_history(measures: Sequence[Measure]) -> dict[Need, Measure]:
    """What some measures need of the history, each with a measure that does."""
    of_history = {Need.OWN_VISITS, Need.ALL_VISITS}
    return {need: measure for measure in measures for need in measure.metric.needs & of_history}


def with_user_and_time(reading: Reading, draft: Draft, measures: Sequence[Measure]) -> Reading:
    """The reading, with the columns by which these measures find the visits before each row."""
    needs = needs_of_history(measures)
    if not needs:
        return reading
    finder = Finder(draft)
    user = finder.role("user", names.USER)
    if user is None and Need.OWN_VISITS in needs:
        raise InputError(finder.lacks("user_id", needs[Need.OWN_VISITS].name))
    return replace(reading, carried=replace(reading.carried, user=user, time=finder.time()))


class Familiarity:
    """The `Past` of a history. A moment is the number of its visits that count for a row."""

    def __init__(self, visits: Visits) -> None:
        self._visits = visits

    def was_visited(self, ids: Ragged, users: Array, moments: Array) -> Array:
        visits = self._visits
        pairs = visits.pair(ids.spread(visits.users.find(users)), visits.places.find(ids.values))
        return visits.by_pair.latest(pairs, ids.spread(moments)) >= 0

    def share_of_visits(self, ids: Ragged, moments: Array) -> Array:
        visits = self._visits
        counts = visits.by_place.count(visits.places.find(ids.values), ids.spread(moments))
        places_so_far = np.searchsorted(self._first_visits, moments)
        totals = np.where(moments > 0, moments + places_so_far, np.nan)
        return np.asarray((counts + 1) / ids.spread(totals))

    @lazy
    def _first_visits(self) -> Array:
        return np.sort(self._visits.first_to_place)
