"""From the cells of a run's tallies to the values of its measures."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from trajeval.core.cells import Cells
from trajeval.core.ids import NULL
from trajeval.metrics import Measure
from trajeval.metrics.metric import CombinedMetric
from trajeval.metrics.tallies import Grouping, Pooled, Tally
from trajeval.metrics.top import Catalogue
from trajeval.stats.intervals import Estimate, estimate
from trajeval.stats.run import WITHOUT_CLUSTER, WITHOUT_GROUP, Values
from trajeval.stats.slices import Breakdown, Slicing


class Tallied(NamedTuple):
    tallies: Sequence[Tally]
    cells: dict[str, Cells]  # by the name of each tally that has any
    grouping: Grouping
    catalogue: Catalogue
    confidence: float

    def values(self, measures: Sequence[Measure], slicing: Slicing | None) -> dict[str, Values]:
        """Each measure by slice; with no slicing, over all rows as one slice."""
        found: dict[Measure, Values] = {}
        for tally in self.tallies:
            if tally.measures:
                parts = [self._tables(tally, one) for one in (slicing.breakdowns if slicing else [None])]
                value, low, high = map(np.hstack, zip(*parts, strict=True))
                found |= {
                    measure: Values(value[at], low[at], high[at]) for at, measure in enumerate(tally.measures)
                }
        for measure in measures:
            if isinstance(measure.metric, CombinedMetric):
                value = measure.metric.combine(*(found[part].value for part in measure.parts()))
                found[measure] = Values(value, value * np.nan, value * np.nan)
        return {measure.label: found[measure] for measure in measures}

    def anonymous_rows(self) -> dict[str, tuple[int, str]]:
        """The counts of rows that lack a group or a cluster, each with what it says of them."""
        cells, grouping, found = self.cells[self.tallies[0].name], self.grouping, {}
        for count, column in ((WITHOUT_GROUP, grouping.average_by), (WITHOUT_CLUSTER, grouping.cluster)):
            if column is None or column not in cells.keys:
                continue
            if rows := int(cells.rows[cells.keys[column].codes == NULL].sum()):
                unit = "group" if count == WITHOUT_GROUP else "cluster"
                each = f"each {grouping.fallback}" if grouping.fallback else "each"
                found[count] = rows, f"with no {column}, {each} its own {unit}"
        return found

    def _tables(self, tally: Tally, breakdown: Breakdown | None) -> Values:
        """The values of all of a tally's measures, as (measures, slices)."""
        value = low = high = np.full(
            (len(tally.measures), 1 if breakdown is None else len(breakdown)), np.nan
        )
        if tally.name in self.cells:
            result = self._estimate(tally, breakdown)
            tables = [result.mean, *(result.interval(self.confidence) if result.uncertainty else ())]
            if breakdown is not None:
                tables = breakdown.arrange(result.keys, *tables)
            value, *bounds = tables
            low, high = bounds or (low, high)
        if isinstance(tally, Pooled):
            value = np.where(np.isnan(value), tally.metric.without_cells, value)
        return Values(value, low, high)

    def _estimate(self, tally: Tally, breakdown: Breakdown | None) -> Estimate:
        cells, by = self.cells[tally.name], tuple[str, ...]()
        if breakdown is not None:
            cells, by = breakdown.bucket(cells), breakdown.by
        if not isinstance(tally, Pooled):
            return estimate(cells, self.grouping, by)
        totals = tally.metric.value(cells, by, self.catalogue)
        return Estimate(totals.keys, totals.sums / totals.rows)
