"""The metrics of whole trajectories. A row is one user's day."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np

from trajeval.core.arrays import Array
from trajeval.core.days import CELL_METRES, Days
from trajeval.metrics.metric import CutOff, Measure, Metric


@dataclass(frozen=True, kw_only=True)
class DayMetric(Metric):
    """The mean of a function of each day's generated and true points."""

    row_values: Callable[[Days], Array]
    cut_off: CutOff = CutOff.NO_RANKS
    is_mean: ClassVar[bool] = True


def of_days(measures: Iterable[Measure]) -> list[Measure]:
    return [measure for measure in measures if isinstance(measure.metric, DayMetric)]


def _geo_bleu(longest: int, days: Days) -> Array:
    """The geometric mean of the precisions. Roots come first, since the product of five could underflow."""
    orders = np.minimum(days.lengths, longest)
    return np.asarray((days.precisions(longest) ** (1 / orders)).prod(axis=0))


def _dtw(days: Days) -> Array:
    return days.warping_costs() * (CELL_METRES / 1000)


METRICS = (
    DayMetric(
        name="GEO-BLEU",
        aliases=("GEOBLEU",),
        definition="of a day: the geometric mean, for n up to 5, of the proximity of matched n-grams",
        agrees_with="geobleu (2025)",
        row_values=partial(_geo_bleu, 5),
    ),
    DayMetric(
        name="GEO-BLEU3",
        aliases=("GEOBLEU3",),
        definition="GEO-BLEU for n up to 3",
        agrees_with="geobleu (2023, 2024)",
        row_values=partial(_geo_bleu, 3),
    ),
    DayMetric(
        name="DTW",
        definition="of a day: the least sum of kilometres between the points paired by a warping path",
        agrees_with="geobleu (2025)",
        unit="km",
        digits=3,
        limits=(0, math.inf),
        higher_is_better=False,
        row_values=_dtw,
    ),
)
