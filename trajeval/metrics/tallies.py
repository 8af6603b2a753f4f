"""Tallies turn ranked rows into cells, which merge. Each serves one or more measures."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from trajeval.core.arrays import Array, Ragged, offsets_of
from trajeval.core.cells import Cells, Keys, chosen
from trajeval.core.counting import UNRANKED
from trajeval.core.errors import InputError
from trajeval.core.ids import NULL, Labels
from trajeval.core.placements import Placements, StandIns
from trajeval.core.ranked import ColumnName, Own, Ranked
from trajeval.core.sampling import distinct_cases, expected_values
from trajeval.core.truth import Truth
from trajeval.metrics.metric import Measure, Need, PlacementMetric, PooledMetric, TopMetric
from trajeval.metrics.top import Catalogue, Top
from trajeval.metrics.trajectories import of_days

_ROUNDING = 1e-6  # enough for a metric that computes in float32
NUMBERS_AT_ONCE = 1 << 19  # rows, true ids and predicted ids
_VALUES_PER_ID = 4  # so many row values take the room of one id with all that is derived from it


class Grouping(NamedTuple):
    """The columns that slice, average and cluster the rows."""

    by: tuple[str, ...] = ()
    average_by: str | None = None
    cluster: ColumnName | None = None
    intervals: bool = False
    fallback: ColumnName | None = None  # groups the rows that have no user; without it, each stands alone

    @property
    def cluster_column(self) -> ColumnName | None:
        """The column that intervals cluster by, if there are intervals and they do."""
        return (self.cluster or self.average_by) if self.intervals else None

    @property
    def keys(self) -> list[ColumnName]:
        return list(dict.fromkeys(name for name in (*self.by, self.average_by, self.cluster_column) if name))

    @property
    def independent_rows(self) -> bool:
        """Whether there are intervals, and each row is its own cluster."""
        return self.intervals and self.cluster_column is None

    def cells(self, columns: Keys, values: "RowValues") -> Cells:
        """The sums of those rows that have values, as finely divided as this grouping needs them."""
        keys = chosen(columns, self.keys)
        lacks = [columns[name].codes == NULL for name in (self.cluster_column, self.average_by) if name]
        if self.fallback and self.fallback not in keys:  # it must not divide the cells of the other rows
            keys[self.fallback] = Labels(np.where(np.any(lacks, axis=0), columns[self.fallback].codes, NULL))
        rows_are_clusters = bool(self.cluster_column and not self.fallback and lacks[0].any())
        table, column = values
        if column.min() < 0:
            kept = np.flatnonzero(column >= 0)
            keys, column = {name: key[kept] for name, key in keys.items()}, column[kept]
        return Cells.of_rows(keys, table, column, scatter=self.independent_rows or rows_are_clusters)


class Evidence:
    """Ranked rows, with the views of them that several tallies share."""

    def __init__(
        self,
        ranked: Ranked,
        ties: str,
        catalogue: Catalogue,
        negatives: int | None = None,
        min_grade: float | None = None,
    ) -> None:
        self.ranked, self.ties, self.catalogue, self.negatives = ranked, ties, catalogue, negatives
        self.with_all_grades = ranked
        if min_grade is not None and not (kept := ranked.truth.all_grades() >= min_grade).all():
            truth = ranked.truth.filter(kept)
            self.ranked = replace(ranked, truth=truth, above=ranked.above[kept], tied=ranked.tied[kept])
        self._top: Top | None = None

    def top(self, k: int) -> Top:
        """Only the latest is kept, since each is as large as K, and tallies come in the order of their K."""
        if self._top is None or self._top.k != k:
            self._top = Top(self.ranked, k, self.catalogue)
        return self._top


class RowValues(NamedTuple):
    """Row i has the values `table[:, column[i]]`, one for each measure, unless `column[i]` is -1."""

    table: Array
    column: Array


class Tally(ABC):
    name: str  # of its cells in a state
    measures: list[Measure]

    @abstractmethod
    def cells(self, evidence: Evidence, grouping: Grouping) -> Cells: ...


class Means(Tally):
    """A tally of measures that are means of row values."""

    @abstractmethod
    def row_values(self, evidence: Evidence) -> RowValues: ...

    def cells(self, evidence: Evidence, grouping: Grouping) -> Cells:
        return grouping.cells(evidence.ranked.columns, self.row_values(evidence))


class PlacementMeans(Means):
    """All measures of placements. It sees every row, even with no measure, and so knows the slices."""

    name = "placements"

    def __init__(self, measures: Sequence[Measure]) -> None:
        self.measures = list(measures)
        self.depth = max((measure.k for measure in measures), default=1)
        self._counts_candidates = any(Need.ALL_SCORES in measure.metric.needs for measure in measures)
        self._last_table = (b"", np.zeros(0))

    def row_values(self, evidence: Evidence) -> RowValues:
        if evidence.negatives:
            return self._expected_among_negatives(evidence, evidence.negatives)
        ranked, grades = evidence.ranked, evidence.ranked.truth.grades
        ties, candidates = evidence.ties, self._candidates(evidence)
        if (whole := evidence.with_all_grades) is not ranked:
            tables = [
                self._table(one.truth, one.above, one.tied, ties, candidates) for one in (whole, ranked)
            ]
            uses_gains = np.array([measure.metric.uses_gains for measure in self.measures], bool)
            return RowValues(np.where(uses_gains[:, None], *tables), np.arange(len(ranked)))
        is_one_label = ranked.truth.ids.width == 1 and (grades is None or (grades == 1).all())
        # Stand-ins have no true ids, which a user's metric may look at, and no candidates of their own.
        has_added = any(measure.metric.is_added for measure in self.measures)
        if not is_one_label or has_added or not isinstance(candidates, int):
            table = self._table(ranked.truth, ranked.above, ranked.tied, ties, candidates)
            return RowValues(table, np.arange(len(ranked)))
        few = StandIns.of(ranked.above, ranked.tied, self.depth)
        # Batch after batch tends to have the same stand-ins.
        signature = few.above.tobytes() + few.tied.tobytes() + f"{ties} {candidates}".encode()
        last_signature, table = self._last_table
        if signature != last_signature:
            table = self._table(few.truth, few.above, few.tied, ties, candidates)
            self._last_table = signature, table
        return RowValues(table, few.of_row)

    def _candidates(self, evidence: Evidence) -> Array | int:
        """How many locations each row ranks, if a measure needs that; one number if all rank as many."""
        if not self._counts_candidates:
            return 0
        ranked, locations = evidence.ranked, evidence.catalogue.size
        assert locations
        return ranked.others(locations) + 1 if Own.EXCLUDED in ranked.columns else locations

    def _expected_among_negatives(self, evidence: Evidence, negatives: int) -> RowValues:
        """The value at each rank that the true location could have among them, weighted by its chance."""
        ranked, depth = evidence.ranked, min(self.depth, negatives + 1)
        ranks = np.append(np.arange(depth), UNRANKED)
        stand_ins = Truth(Ragged.of(np.zeros((len(ranks), 1), np.int64)))
        by_rank = self._table(stand_ins, ranks, np.zeros_like(ranks), evidence.ties, negatives + 1)
        unranked, gains = by_rank[:, -1:], by_rank[:, :-1] - by_rank[:, -1:]

        above, tied = ranked.above, ranked.tied
        if evidence.ties != "expected":
            above, tied = above + tied * (evidence.ties == "pessimistic"), np.zeros_like(tied)
        assert evidence.catalogue.size
        placed = np.flatnonzero(ranked.above >= 0)
        row = ranked.truth.ids.row_of(placed)
        others = ranked.others(evidence.catalogue.size)[row]
        (above, tied, others), case = distinct_cases(above[placed], tied[placed], others)
        table = np.hstack([unranked + expected_values(gains, above, tied, others, negatives), unranked])
        column = np.full(len(ranked), len(above))
        column[row] = case
        return RowValues(table, column)

    def _table(self, truth: Truth, above: Array, tied: Array, ties: str, candidates: Array | int) -> Array:
        placed = Placements(truth, above, tied, self.depth, ties, candidates)
        table = np.empty((len(self.measures), placed.rows))
        for values, measure in zip(table, self.measures, strict=True):
            assert isinstance(measure.metric, PlacementMetric)
            # A user's metric sees only its own K, so that its value cannot depend on the other measures.
            seen = Placements(truth, above, tied, measure.k, ties) if measure.metric.is_added else placed
            values[:] = _one_per_row(measure, placed.rows, measure.metric.row_values, seen, measure.k)
            if np.isnan(values).any():
                raise InputError(f"The metric {measure.name} gave NaN. Give every row a number.")
        return table


class TopMeans(Means):
    """One measure of the top K. Which rows it leaves out is its own matter, so it counts them itself."""

    def __init__(self, measure: Measure, metric: TopMetric) -> None:
        self.name, self.measures, self.metric = measure.label, [measure], metric

    def row_values(self, evidence: Evidence) -> RowValues:
        measure, rows = self.measures[0], len(evidence.ranked)
        values = _one_per_row(measure, rows, self.metric.row_values, evidence.top(measure.k))
        return RowValues(values[None], np.where(np.isnan(values), -1, np.arange(rows)))


class DayMeans(Means):
    """All measures of trajectories, whose rows bring their values."""

    name = "days"

    def __init__(self, measures: Sequence[Measure]) -> None:
        self.measures = list(measures)

    def row_values(self, evidence: Evidence) -> RowValues:
        table = np.array([evidence.ranked.values[measure.metric.name] for measure in self.measures])
        return RowValues(table, np.arange(len(evidence.ranked)))


class Pooled(Tally):
    """One measure that keeps a state of its own."""

    def __init__(self, measure: Measure, metric: PooledMetric) -> None:
        self.name, self.measures, self.metric = measure.label, [measure], metric

    def cells(self, evidence: Evidence, grouping: Grouping) -> Cells:
        return self.metric.count(
            evidence.top(self.measures[0].k), chosen(evidence.ranked.columns, grouping.by)
        )


class HitsByLocation(Tally):
    """How often each true location is within the top K, for the report's map."""

    name = "hits by location"

    def __init__(self, k: int) -> None:
        self.k, self.measures = k, []

    def cells(self, evidence: Evidence, grouping: Grouping) -> Cells:
        ranked = evidence.ranked
        placed = Placements(ranked.truth, ranked.above, ranked.tied, self.k, evidence.ties)
        hits = np.zeros((1, len(ranked.above)))
        hits[0, placed.entry] = placed.within(self.k) / placed.span
        return Cells.of_rows({Own.LOCATION: Labels(ranked.truth.ids.values)}, hits, np.arange(hits.size))


def tallies_for(measures: Sequence[Measure]) -> list[Tally]:
    parts = list(dict.fromkeys(part for measure in measures for part in measure.parts()))
    tallies: list[Tally] = [PlacementMeans([m for m in parts if isinstance(m.metric, PlacementMetric)])]
    if days := of_days(parts):
        tallies.append(DayMeans(days))
    for measure in sorted(parts, key=lambda part: part.k):
        if isinstance(measure.metric, TopMetric):
            tallies.append(TopMeans(measure, measure.metric))
        elif isinstance(measure.metric, PooledMetric):
            tallies.append(Pooled(measure, measure.metric))
    return tallies


def portions(ranked: Ranked, measures: int) -> Iterator[slice]:
    """The rows, so many at a time that a tally's memory is bounded. No later row moves a portion's end."""
    per_row = measures // _VALUES_PER_ID
    if ranked.size + len(ranked) * per_row <= NUMBERS_AT_ONCE:
        yield slice(0, len(ranked))
        return
    ids = ranked.truth.ids.lengths + (0 if ranked.top is None else ranked.top.lengths)
    reached, start = offsets_of(1 + ids + per_row), 0
    while start < len(ranked):
        fitting = int(np.searchsorted(reached, reached[start] + NUMBERS_AT_ONCE, "right")) - 1
        stop = max(fitting, start + 1)
        yield slice(start, stop)
        start = stop


def _one_per_row(measure: Measure, rows: int, function: Callable[..., Array], *arguments: object) -> Array:
    """What a metric's function gives. One that a user added may do anything, and is checked."""
    if not measure.metric.is_added:
        return np.asarray(function(*arguments), np.float64)
    try:
        values = np.asarray(function(*arguments), np.float64)
    except MemoryError:
        raise
    except Exception as error:
        raise InputError(f"The metric {measure.name} failed: {error!r}. Mend its function.") from error
    if values.shape != (rows,):
        raise InputError(f"The metric {measure.name} gave the shape {values.shape} for {rows:,} rows.")
    if np.isinf(values).any():
        raise InputError(f"The metric {measure.name} gave an infinite value. Give every row a number.")
    low, high = measure.metric.range  # gates rely on it
    if len(outside := values[(values < low - _ROUNDING) | (values > high + _ROUNDING)]):
        raise InputError(
            f"The metric {measure.name} gave {outside[0]:g}, outside its range of {low:g} to {high:g}. "
            "Mend its function, or give it another unit or other limits."
        )
    return values
