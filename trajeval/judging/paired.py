"""A candidate's row values less the baseline's, each averaged over its seeds, and their tests."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from trajeval.core.arrays import Array
from trajeval.core.cells import Cells, Groups, Keys, chosen
from trajeval.core.ids import Labels, combine
from trajeval.core.pool import Pool
from trajeval.core.ranked import Own
from trajeval.judging.alignment import Contender
from trajeval.metrics import Measure
from trajeval.metrics.tallies import Means, RowValues, portions, tallies_for
from trajeval.stats.clusters import clusters_of
from trajeval.stats.findings import Difference
from trajeval.stats.intervals import estimate
from trajeval.stats.run import Run, number
from trajeval.stats.significance import NOISE, permutation_test, t_test
from trajeval.stats.slices import Breakdown, Slicing


class _Tallied(NamedTuple):
    differences: Cells
    signs: Cells  # for each measure the rows above zero, and then for each those below


class _Figures(NamedTuple):
    """Each as (measures, slices), or for one measure as (slices,)."""

    difference: Array
    low: Array
    high: Array
    p_value: Array
    clusters: Array
    up: Array
    level: Array
    down: Array


class Paired:
    """With no `candidate`, it stands for one that loses every row."""

    def __init__(self, baseline: Sequence[Contender], candidate: Sequence[Contender], pool: Pool) -> None:
        pipeline = baseline[0].pipeline
        self.options, self.grouping = pipeline.reading.options, pipeline.grouping
        self.weighted = [(-1 / len(baseline), run) for run in baseline]
        self.weighted += [(1 / len(candidate), run) for run in candidate]
        self.is_total_loss = not candidate
        if self.options.test == "permutation":  # it needs the difference of each row that is a cluster
            if self.grouping.independent_rows:
                self.grouping = self.grouping._replace(cluster=Own.CLUSTER)
            elif not self.grouping.fallback:
                self.grouping = self.grouping._replace(fallback=Own.CLUSTER)
        chunks = list(portions(baseline[0].rows, len(pipeline.measures)))
        self.tallied: list[tuple[list[Measure], _Tallied]] = []
        of_all = [one for one in pipeline.measures if all(one in run.pipeline.measures for run in candidate)]
        for tally in tallies_for([measure for measure in of_all if measure.metric.is_mean]):
            if not isinstance(tally, Means) or not tally.measures:
                continue
            parts = [
                part for part in pool.map(partial(self._tally, tally), chunks) if len(part.differences.rows)
            ]
            if parts:
                differences, signs = zip(*parts, strict=True)
                self.tallied.append((tally.measures, _Tallied(Cells.merge(differences), Cells.merge(signs))))

    def _tally(self, means: Means, rows: slice) -> _Tallied:
        chunks = [run.pipeline.evidence(run.rows[rows]) for _, run in self.weighted]
        values = [means.row_values(chunk) for chunk in chunks]
        kept = np.flatnonzero(np.min([one.column for one in values], axis=0) >= 0)
        # Rows that have the same column in every run's table have the same differences.
        cases = combine([one.column[kept] for one in values])
        _, first, case = np.unique(cases, return_index=True, return_inverse=True)
        difference = np.zeros((len(means.measures), len(first)))
        for (weight, _), one in zip(self.weighted, values, strict=True):
            difference += weight * one.table[:, one.column[kept[first]]]
        if self.is_total_loss:
            difference = _total_losses(means.measures, -difference)
        above, below = difference > NOISE, difference < -NOISE

        ranked = chunks[0].ranked
        columns = ranked.columns | {Own.CLUSTER: Labels(rows.start + np.arange(len(ranked)))}
        case_of_row = np.full(len(ranked), -1)
        case_of_row[kept] = case
        slices: Keys = {name: columns[name][kept] for name in self.grouping.by}
        return _Tallied(
            self.grouping.cells(columns, RowValues(difference * (above | below), case_of_row)),
            Cells.of_rows(slices, np.vstack([above, below]).astype(np.float64), case),
        )

    def differences(self, baseline: Run, candidate: Run, slicing: Slicing | None) -> list[Difference]:
        """For each measure, over all rows or in each slice."""
        figures: dict[Measure, _Figures] = {}
        for measures, tallied in self.tallied:
            parts = [self._figures(tallied, one) for one in (slicing.breakdowns if slicing else [None])]
            tables = list(map(np.hstack, zip(*parts, strict=True)))
            figures |= {
                measure: _Figures(*(table[at] for table in tables)) for at, measure in enumerate(measures)
            }
        found = []
        for at in [None] if slicing is None else range(len(slicing)):
            for measure in baseline.measures:
                one = _difference(baseline, candidate, measure, figures.get(measure), at)
                found.append(one if slicing is None or at is None else {"by": slicing.by(at), **one})
        return found

    def _figures(self, tallied: _Tallied, breakdown: Breakdown | None) -> _Figures:
        (differences, signs), by = tallied, tuple[str, ...]()
        if breakdown is not None:
            differences, signs, by = breakdown.bucket(differences), breakdown.bucket(signs), breakdown.by
        result, signs = estimate(differences, self.grouping, by), signs.by(by)
        assert result.uncertainty is not None
        up, down = np.split(signs.sums, 2)
        if self.options.test == "t":
            p_values = t_test(result, up + down)
        else:
            p_values = self._permutation_tests(differences, by)
        clusters = np.broadcast_to(result.uncertainty.clusters, p_values.shape)
        tested = [result.mean, *result.interval(self.options.confidence), p_values, clusters]
        counted = [up, signs.rows - up - down, down]
        if breakdown is not None:
            tested, counted = breakdown.arrange(result.keys, *tested), breakdown.arrange(signs.keys, *counted)
        return _Figures(*tested, *counted)

    def _permutation_tests(self, differences: Cells, by: Sequence[str]) -> Array:
        units = clusters_of(differences, self.grouping, by).cells
        slices = Groups(chosen(units.keys, by), len(units.rows))
        members = np.split(slices.order, slices.starts[1:])
        return np.array(
            [[permutation_test(sums[some], self.options.seed) for some in members] for sums in units.sums]
        )


def _total_losses(measures: list[Measure], values: Array) -> Array:
    """The differences if each row fell to its metric's worst value. With no such value, all lose alike."""
    worst = np.array([[measure.metric.worst] for measure in measures])
    return np.asarray(np.where(np.isfinite(worst), worst - values, np.sign(worst)))


def _difference(
    baseline: Run, candidate: Run, measure: Measure, figures: _Figures | None, at: int | None
) -> Difference:
    found = Difference(
        baseline=baseline.name,
        candidate=candidate.name,
        metric=measure.label,
        difference=None,
        interval=None,
        p_value=None,
        p_adjusted=None,
        wins=None,
        ties=None,
        losses=None,
        clusters=None,
    )
    if figures is None:
        before, after = baseline.value(measure, at), candidate.value(measure, at)
        if not measure.metric.is_mean and before is not None and after is not None:
            found["difference"] = after - before
        return found
    difference, low, high, p_value, clusters, up, level, down = (
        number(column[at or 0]) for column in figures
    )
    wins, losses = (up, down) if measure.metric.higher_is_better else (down, up)
    found["difference"], found["p_value"] = difference, p_value
    found["interval"] = None if low is None or high is None else [low, high]
    found["wins"], found["ties"], found["losses"], found["clusters"] = (
        None if count is None else int(count) for count in (wins, level, losses, clusters)
    )
    return found
