"""The metrics of how familiar the predictions are, by the visits that came before each row."""

import math

import numpy as np

from trajeval.core.arrays import Array, Ragged
from trajeval.metrics.metric import Need, TopMetric
from trajeval.metrics.top import Top


def _row_means(ids: Ragged, values: Array) -> Array:
    """Of values that run along the ids. NaN for a row with none."""
    sums = np.bincount(ids.row_index(), values, len(ids))
    return np.asarray(sums / np.where(ids.lengths > 0, ids.lengths, np.nan))


def _revisit(top: Top) -> Array:
    return _row_means(top.distinct, top.past.was_visited(top.distinct, top.users, top.moments))


def _novelty(top: Top) -> Array:
    ids = top.distinct.sorted()  # so that not even the rounding depends on their order
    return _row_means(ids, -np.log2(top.past.share_of_visits(ids, top.moments)))


METRICS = (
    TopMetric(
        name="Revisit",
        definition="share of the top K that the user had visited before",
        higher_is_better=False,
        needs=frozenset({Need.PREDICTED_IDS, Need.OWN_VISITS}),
        row_values=_revisit,
        ignores_order=True,
        left_out="with no prediction",
    ),
    TopMetric(
        name="Novelty",
        definition="mean over the top K of -log2 of a location's share of earlier visits",
        unit="bits",
        limits=(0, math.inf),
        needs=frozenset({Need.PREDICTED_IDS, Need.ALL_VISITS}),
        row_values=_novelty,
        ignores_order=True,
        left_out="with no prediction or no earlier visit",
    ),
)
