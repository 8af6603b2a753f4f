"""Means with their uncertainty: the jackknife over clusters, with Student's t."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from trajeval.core.arrays import Array
from trajeval.core.cells import Cells, Groups
from trajeval.core.ids import Labels
from trajeval.core.tally import Design


class Estimate(NamedTuple):
    """Means as (measures, slices). `error` is NaN for a slice with one cluster, and None if not asked for."""

    keys: tuple[Labels, ...]
    mean: Array
    error: Array | None = None
    freedom: Array | None = None
    clusters: Array | None = None

    def interval(self, confidence: float) -> tuple[Array, Array]:
        from scipy.special import stdtrit

        assert self.error is not None and self.freedom is not None
        distinct, which = np.unique(self.freedom, return_inverse=True)
        with np.errstate(invalid="ignore", over="ignore"):
            half = self.error * stdtrit(distinct, (1 + confidence) / 2)[which]
        half[~np.isfinite(half)] = np.nan
        return self.mean - half, self.mean + half


def independent_units(cells: Cells, design: Design, by: Sequence[str]) -> Cells:
    """Cells by slice and cluster. With `average_by`, the rows of each group weigh 1 in all."""
    column = dict(zip(design.keys, cells.keys, strict=True))
    keys = [column[name] for name in by]
    if design.average_by:
        groups = Groups([*keys, column[design.average_by]], len(cells.rows))
        size = groups.sum(cells.rows)[groups.index()]
        cells = Cells(cells.keys, cells.rows / size, cells.sums / size)
    if design.intervals and not design.scatter:
        keys.append(column[design.cluster or design.average_by or ""])
    return cells.regroup(keys)


def estimate(cells: Cells, design: Design, by: Sequence[str]) -> Estimate:
    units = independent_units(cells, design, by)
    if not design.intervals:
        return Estimate(units.keys, units.sums / units.rows)
    if units.scatter is not None:  # every row is a cluster, for which the jackknife is the textbook formula
        freedom = units.rows - 1.0
        error = np.sqrt(units.scatter / np.where(freedom > 0, freedom * units.rows, np.nan))
        return Estimate(units.keys, units.sums / units.rows, error, freedom, units.rows)
    slices = Groups(units.keys[:-1], len(units.rows))
    total, own = slices.sum(units.rows), slices.index()
    mean = slices.sum(units.sums) / total
    others = np.where(slices.sizes[own] > 1, total[own] - units.rows, np.nan)
    shifts = mean.take(own, axis=1)  # in place from here, as this is as large as the tallies
    shifts *= units.rows
    shifts -= units.sums
    shifts /= others
    error = np.sqrt((slices.sizes - 1) / slices.sizes * slices.sum(np.square(shifts, out=shifts)))
    freedom = total.astype(np.float64) ** 2 / slices.sum(units.rows.astype(np.float64) ** 2) - 1
    return Estimate(slices.keys, mean, error, freedom, slices.sizes)
