"""Means with their uncertainty: the jackknife over clusters, with Student's t."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from trajeval.core.arrays import Array
from trajeval.core.cells import Cells, Groups, Keys, chosen
from trajeval.core.ids import Labels
from trajeval.core.ranked import Own
from trajeval.core.room import require_room_for
from trajeval.metrics.tallies import Grouping
from trajeval.stats.clusters import Clusters, clusters_of, weighted

_DOMINANT_SHARE, _DOMINANT_LEAD = 1 / 3, 2  # of a slice's rows, and times the next cluster's


class Uncertainty(NamedTuple):
    """`error` is (measures, slices), and NaN for a slice with one cluster. The others are per slice."""

    error: Array
    freedom: Array
    clusters: Array


class Dominated(NamedTuple):
    """The slices in which one cluster outweighs the others.

    Their jackknife hangs on that one cluster, and could show next to nothing. So the others are judged
    without it, on one side only: the side that it lies on, which by chance is either.
    """

    slices: Array
    dominant_mean: Array  # (measures, these slices)
    others: "Estimate"


class Estimate(NamedTuple):
    keys: Keys
    mean: Array  # (measures, slices)
    uncertainty: Uncertainty | None = None
    dominated: Dominated | None = None

    def interval(self, confidence: float) -> tuple[Array, Array]:
        require_room_for("scipy.special")
        from scipy.special import stdtrit  # slow to import, and most runs have no interval

        assert self.uncertainty is not None
        distinct, which = np.unique(self.uncertainty.freedom, return_inverse=True)
        with np.errstate(invalid="ignore", over="ignore"):
            half = self.uncertainty.error * stdtrit(distinct, (1 + confidence) / 2)[which]
        half[~np.isfinite(half)] = np.nan
        low, high = self.mean - half, self.mean + half
        if self.dominated:
            slices, dominant_mean, others = self.dominated
            others_low, others_high = others.interval(max(2 * confidence - 1, 0))
            low[:, slices] = np.minimum(others_low, dominant_mean)
            high[:, slices] = np.maximum(others_high, dominant_mean)
        return low, high


def estimate(cells: Cells, grouping: Grouping, by: Sequence[str]) -> Estimate:
    """The means of each slice, with their uncertainty if the grouping asks for intervals."""
    if grouping.cluster_column:
        clusters = clusters_of(cells, grouping, by)
        slices = Groups(chosen(clusters.cells.keys, by), len(clusters.counts))
        return _jackknife(clusters, slices)._replace(dominated=_dominated(clusters, slices))
    totals = weighted(cells, grouping, by).by(by)
    if totals.scatter is None:
        return Estimate(totals.keys, totals.sums / totals.rows)
    # Every row is a cluster, for which the jackknife is the textbook formula.
    freedom = totals.rows - 1.0
    error = np.sqrt(totals.scatter / np.where(freedom > 0, freedom * totals.rows, np.nan))
    return Estimate(totals.keys, totals.sums / totals.rows, Uncertainty(error, freedom, totals.rows))


def _dominated(clusters: Clusters, slices: Groups) -> Dominated | None:
    cells, counts = clusters
    size, own_slice = cells.rows / counts, slices.index()
    is_large = (size > _DOMINANT_SHARE * slices.sum(cells.rows)[own_slice]) & (counts == 1)
    is_large &= slices.sum(counts)[own_slice] >= 3  # the others need a spread of their own
    if not is_large.any():
        return None
    largest = np.zeros(len(slices))
    np.maximum.at(largest, own_slice, size)
    rivals_and_itself = slices.sum(counts * (_DOMINANT_LEAD * size >= largest[own_slice]))
    is_dominant = is_large & (size == largest[own_slice]) & (rivals_and_itself[own_slice] == 1)
    if not is_dominant.any():
        return None

    dominant = np.flatnonzero(is_dominant)
    dominant = dominant[np.argsort(own_slice[dominant])]
    is_other = np.isin(own_slice, own_slice[dominant]) & ~is_dominant
    of_others = Groups({Own.CLUSTER: Labels(own_slice[is_other])}, int(is_other.sum()))
    others = _jackknife(Clusters(cells.some(is_other), counts[is_other]), of_others)
    return Dominated(own_slice[dominant], cells.sums[:, dominant] / cells.rows[dominant], others)


def _jackknife(clusters: Clusters, slices: Groups) -> Estimate:
    cells, counts = clusters
    total, count, own_slice = slices.sum(cells.rows), slices.sum(counts), slices.index()
    mean = slices.sum(cells.sums) / total
    size = cells.rows / counts  # of one cluster
    other_rows = np.where(count[own_slice] > 1, total[own_slice] - size, np.nan)

    # The square of how far the mean moves without each cluster; in place, as this is as large as the tallies.
    squares = mean.take(own_slice, axis=1)
    squares *= cells.rows
    squares -= cells.sums
    np.square(squares, out=squares)
    if cells.scatter is not None:  # some cells hold several clusters
        squares /= counts
        squares += cells.scatter
    squares /= other_rows**2

    error = np.sqrt((count - 1) / count * slices.sum(squares))
    freedom = total.astype(np.float64) ** 2 / slices.sum(counts * size**2) - 1
    return Estimate(slices.keys, mean, Uncertainty(error, freedom, count))
