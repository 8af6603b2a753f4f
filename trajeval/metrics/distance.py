"""The metrics of how far a prediction is from the truth."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from trajeval.core.arrays import Array, Ragged
from trajeval.core.cells import Cells, Keys
from trajeval.core.geo import EARTH_RADIUS_M
from trajeval.core.ranked import Own
from trajeval.metrics.metric import CutOff, Need, PooledMetric, TopMetric
from trajeval.metrics.top import Catalogue, Top

_NEEDS = frozenset({Need.PREDICTED_IDS, Need.COORDINATES})


def _distance(top: Top) -> Array:
    return np.where(np.isfinite(top.metres), top.metres, np.nan)


def _within(radius: float, top: Top) -> Array:
    return top.metres <= radius


def _count_distances(top: Top, slices: Keys) -> Cells:
    """How many rows have each distance. A distance's code is its bits, which sort as it does."""
    codes = Ragged.of(top.metres.view(np.int64)[:, None])
    return Cells.counting(slices, Own.VALUE, codes.filter(np.isfinite(top.metres)))


def _median(cells: Cells, by: Sequence[str], catalogue: Catalogue) -> Cells:
    codes = cells.keys[Own.VALUE].codes
    slices, ascending = cells.sorted_within(by, codes)
    metres, reached = codes[ascending.values].view(np.float64), np.cumsum(cells.rows[ascending.values])
    rows = slices.sum(cells.rows)
    before = np.cumsum(rows) - rows
    lower = metres[np.searchsorted(reached, before + (rows - 1) // 2, "right")]
    upper = metres[np.searchsorted(reached, before + rows // 2, "right")]
    return Cells(slices.keys, np.ones(len(slices)), ((lower + upper) / 2)[None])


DISTANCE = TopMetric(
    name="Distance",
    definition="great-circle metres from the truth to the nearest of the top K",
    unit="m",
    digits=1,
    limits=(0, math.pi * EARTH_RADIUS_M),
    higher_is_better=False,
    needs=_NEEDS,
    row_values=_distance,
    ignores_order=True,
    left_out="with no prediction or truth",
)
MEDIAN_DISTANCE = PooledMetric(
    name="MedianDistance",
    definition="median of the rows' Distance",
    unit=DISTANCE.unit,
    digits=DISTANCE.digits,
    limits=DISTANCE.limits,
    higher_is_better=False,
    cut_off=CutOff.FINITE,
    needs=_NEEDS,
    count=_count_distances,
    value=_median,
    ignores_order=True,
    left_out=DISTANCE.left_out,
)
WITHIN = TopMetric(
    name="Within<N>m",
    definition="1 if Distance is at most N, as in Within500m",
    needs=_NEEDS,
    row_values=partial(_within, 0),
    ignores_order=True,
)


def within_named(name: str) -> TopMetric | None:
    """The metric that a name such as Within500m asks for."""
    radius = re.fullmatch(r"within(\d+(?:\.\d+)?)m", name, re.IGNORECASE)
    if radius is None:
        return None
    return replace(WITHIN, name=f"Within{radius[1]}m", row_values=partial(_within, float(radius[1])))
