"""The values that a measure can take on some inputs, whatever the predictions are."""

from typing import NamedTuple

import numpy as np

from trajeval.core.arrays import Ragged
from trajeval.core.errors import counted
from trajeval.core.placements import Placements
from trajeval.core.truth import Truth
from trajeval.metrics import Measure, Need
from trajeval.metrics.metric import PlacementMetric
from trajeval.reading.per_row import Stored
from trajeval.reading.reading import Reading


class Reach(NamedTuple):
    reading: Reading
    fewest_excluded: int = 0  # of any row, which is known once they are ranked

    @property
    def _most_ranked(self) -> int | None:
        """The most locations that a row has, if the predictions always rank all that are not excluded."""
        reading, options = self.reading, self.reading.options
        if options.missing == "miss":
            return None
        if options.negatives:
            return options.negatives + 1
        if reading.locations and (reading.ranks_all or reading.is_sampled):
            return reading.locations - self.fewest_excluded
        return None

    @property
    def _may_be_unranked(self) -> bool:
        """Whether a true location can have no rank at all."""
        layout, options = self.reading.layout, self.reading.options
        excludes = options.excludes or (isinstance(layout, Stored) and layout.has_exclusion)
        return excludes or options.unknown == "miss" or options.empty_truth == "zero"

    def why_fixed(self, measure: Measure) -> str | None:
        """Why no predictions could change this measure, if that is so."""
        if Need.OWN_VISITS in measure.metric.needs and self.reading.options.exclude_seen:
            return "--exclude-seen leaves no visited place to predict"
        locations = self._most_ranked
        if locations and measure.k >= locations and measure.metric.ignores_order:
            left = " left after exclusion" if self.fewest_excluded else ""
            return (
                f"K takes in all {counted(locations, 'score column')}{left}, so all predictions score alike"
            )
        return None

    def range(self, measure: Measure) -> tuple[float, float]:
        """The lowest and the highest value. With one label, the last and the first rank give those."""
        metric, locations = measure.metric, self._most_ranked
        if not isinstance(metric, PlacementMetric) or metric.is_added or not self.reading.truth.one_label:
            return metric.range
        if Need.ALL_SCORES in metric.needs:  # it takes each row's ranks as shares of its own candidates
            return metric.range
        two_rows = Truth(Ragged.of(np.zeros((2, 1), np.int64)))
        above = np.array([-1 if locations is None or self._may_be_unranked else locations - 1, 0])
        placed = Placements(two_rows, above, np.zeros(2, np.int64), measure.k, self.reading.options.ties)
        lowest, highest = metric.row_values(placed, measure.k)
        return float(lowest), float(highest)
