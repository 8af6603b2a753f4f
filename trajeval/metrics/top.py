"""What a metric of the top K ids gets to see."""

from typing import NamedTuple, Protocol

import numpy as np

from trajeval.core.arrays import Array, Ragged, lazy
from trajeval.core.geo import Places
from trajeval.core.ids import Index, is_padding, may_hold_padding
from trajeval.core.ranked import Count, Own, Ranked
from trajeval.core.truth import Truth


class Past(Protocol):
    """What the visits before each row's moment say of some ids. The answers run along the ids."""

    def was_visited(self, ids: Ragged, users: Array, moments: Array) -> Array:
        """Whether the row's user had been there."""

    def share_of_visits(self, ids: Ragged, moments: Array) -> Array:
        """Of everyone's visits, with one added to each count; NaN before the first visit."""


class Catalogue(NamedTuple):
    """What is known of the locations."""

    size: int | None = None
    listed: Index | None = None  # all of them, if predictions can name others too
    places: Places | None = None
    past: Past | None = None


class Top:
    """The top K of some rows, as `lists` of any length or as the matrix `ids`, and their true ids."""

    def __init__(self, ranked: Ranked, k: int, catalogue: Catalogue) -> None:
        assert ranked.top is not None
        self.lists, self.k, self.truth, self.catalogue = ranked.top.head(k), k, ranked.truth.ids, catalogue
        self._ranked = ranked

    @lazy
    def ids(self) -> Array:
        """(rows, K), best first, with -1 where a list has no id."""
        lists = self.lists
        ids = np.full((len(lists), self.k), -1)
        ids[lists.row_index(), lists.slot_index()] = np.where(is_padding(lists.values), -1, lists.values)
        return ids

    @lazy
    def distinct(self) -> Ragged:
        """Each row's real ids, once each and in any order."""
        if Count.REPEATED_IDS in self._ranked.marks or may_hold_padding(self.lists.values):
            return Truth(self.lists).cleaned().ids
        return self.lists

    @lazy
    def metres(self) -> Array:
        """From each row's truth to the nearest of its top K; infinite if it lacks either."""
        assert self.catalogue.places, "the metric did not say that it needs coordinates"
        return self.catalogue.places.nearest(self.truth, self.lists)

    @property
    def past(self) -> Past:
        assert self.catalogue.past, "the metric did not say that it needs the history"
        return self.catalogue.past

    @property
    def users(self) -> Array:
        return self._ranked.columns[Own.USER].codes

    @property
    def moments(self) -> Array:
        return self._ranked.columns[Own.MOMENT].codes
