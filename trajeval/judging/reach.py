"""The values that a measure can take on some inputs, whatever the predictions are."""

import numpy as np

from trajeval.core.arrays import Ragged
from trajeval.core.errors import counted
from trajeval.core.placements import Placements
from trajeval.core.truth import Truth
from trajeval.metrics import Measure, Need
from trajeval.metrics.metric import PlacementMetric
from trajeval.reading.per_row import Stored
from trajeval.reading.reading import Reading


def _always_ranked(reading: Reading) -> int | None:
    """The number of locations, if the predictions rank all of them for every row."""
    options = reading.options
    was_excluded = isinstance(reading.layout, Stored) and reading.layout.has_exclusion
    if options.missing == "miss" or options.excludes or was_excluded:
        return None
    if options.negatives:
        return options.negatives + 1
    return reading.locations if reading.ranks_all or reading.is_sampled else None


def why_fixed(measure: Measure, reading: Reading) -> str | None:
    """Why no predictions could change this measure, if that is so."""
    locations = _always_ranked(reading)
    if locations and measure.k >= locations and measure.metric.ignores_order:
        return f"K takes in all {counted(locations, 'score column')}, so all predictions score alike"
    return None


def reach(measure: Measure, reading: Reading) -> tuple[float, float]:
    """The lowest and the highest value. With one label, those are what the last and the first rank give."""
    metric, options, locations = measure.metric, reading.options, _always_ranked(reading)
    if not isinstance(metric, PlacementMetric) or metric.is_added or not reading.truth.one_label:
        return metric.range
    if Need.ALL_SCORES in metric.needs:  # it takes each row's ranks as shares of its own candidates
        return metric.range
    two_rows = Truth(Ragged.of(np.zeros((2, 1), np.int64)))
    may_be_unranked = locations is None or options.unknown == "miss" or options.empty_truth == "zero"
    above = np.array([-1 if locations is None or may_be_unranked else locations - 1, 0])
    placed = Placements(two_rows, above, np.zeros(2, np.int64), measure.k, options.ties)
    lowest, highest = metric.row_values(placed, measure.k)
    return float(lowest), float(highest)
