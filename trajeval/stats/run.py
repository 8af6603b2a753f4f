"""The values of one run, overall and by slice."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, NotRequired, TypeAlias, TypedDict

import numpy as np

from trajeval.core.arrays import Array
from trajeval.core.cells import Cells
from trajeval.core.errors import counted
from trajeval.core.geo import Places
from trajeval.core.ranked import Own
from trajeval.metrics import Measure, Metric
from trajeval.stats.slices import By, Slicing

Interval: TypeAlias = tuple[float, float] | None
Protocol: TypeAlias = dict[str, object]  # every setting that changes a value

# The counts of rows that are null in the column of --average-by, and in that of --cluster.
WITHOUT_GROUP, WITHOUT_CLUSTER = "ungrouped_rows", "unclustered_rows"


def number(value: float) -> float | None:
    return float(value) + 0.0 if math.isfinite(value) else None


def left_out_key(metric: Metric) -> str:
    """The name of the count of rows that a metric has no value for."""
    return f"rows_without_{metric.name.lower()}"


def curve_name(measures: Sequence[Measure]) -> str:
    """The metric that a report draws against K: Recall or Acc, under the name that it was asked for."""
    name = next((one.name for one in measures if one.metric.name in ("Recall", "Acc")), "Recall")
    return re.sub("_[0-9]+$", "", name)  # trec_eval's names end in their K


class Value(NamedTuple):
    value: float | None
    interval: Interval = None


class Values(NamedTuple):
    """One measure over some slices; NaN where there is no value or no interval."""

    value: Array
    low: Array
    high: Array

    def at(self, index: int) -> Value:
        low, high = number(self.low[index]), number(self.high[index])
        return Value(number(self.value[index]), None if low is None or high is None else (low, high))


class Sliced(NamedTuple):
    slicing: Slicing
    values: dict[str, Values]
    deviations: dict[str, Array] | None = None  # over seeds


class Slice(TypedDict):
    by: By
    rows: int
    metrics: dict[str, float | None]
    intervals: NotRequired[dict[str, list[float] | None]]
    std: NotRequired[dict[str, float | None]]


class HitMap(NamedTuple):
    """Each true location with its rows and its hit rate at `k`."""

    k: int
    lat: Array
    lon: Array
    rows: Array
    hit_rate: Array

    @staticmethod
    def of(k: int, hits: Cells, places: Places) -> "HitMap":
        at = places.index.find(hits.keys[Own.LOCATION].codes)
        rows, sums, at = hits.rows[at >= 0], hits.sums[0, at >= 0], at[at >= 0]
        return HitMap(k, places.lat[at], places.lon[at], rows, sums / rows)


@dataclass(repr=False, eq=False, kw_only=True)
class Run:
    """One model's values, or their means over its seeds."""

    measures: list[Measure]
    metrics: dict[str, float | None]
    rows: int
    truth_digest: str
    protocol: Protocol
    counts: dict[str, int]
    count_words: dict[str, str]  # what each count says of its rows
    reading: dict[str, dict[str, str]]
    description: str  # what was read, and how
    notes: list[str]
    intervals: dict[str, Interval] | None = None
    sliced: Sliced | None = None
    fewest_excluded: int = 0  # locations, of any row
    name: str = ""
    is_built_in: bool = False  # a baseline that trajeval added to a comparison
    seeds: int = 1
    deviations: dict[str, float | None] | None = None  # over seeds
    curve: dict[int, Value] = field(default_factory=dict)  # by K, for reports
    hit_map: HitMap | None = None

    def with_gaps_for(self, measures: list[Measure]) -> "Run":
        """The same with all these measures, of which those that it lacks have no value."""
        labels = [measure.label for measure in measures]
        run = replace(self, measures=measures, metrics={label: self.metrics.get(label) for label in labels})
        if self.intervals is not None:
            run.intervals = {label: self.intervals.get(label) for label in labels}
        if self.sliced:
            gap = Values(*np.full((3, len(self.sliced.slicing)), np.nan))
            run.sliced = self.sliced._replace(
                values={label: self.sliced.values.get(label, gap) for label in labels}
            )
        return run

    @property
    def title(self) -> str:
        return f"{self.name} ({self.seeds} seeds)" if self.seeds > 1 else self.name

    def counts_in_words(self) -> list[str]:
        owner = f"{self.name}: " if self.name else ""
        return [
            f"{owner}{counted(n, 'row')} {self.count_words[name]}." for name, n in self.counts.items() if n
        ]

    def value(self, measure: Measure, at: int | None) -> float | None:
        """Over all rows, or in the slice with this number."""
        if at is None or self.sliced is None:
            return self.metrics[measure.label]
        return number(self.sliced.values[measure.label].value[at])

    def deviation(self, measure: Measure, at: int | None) -> float | None:
        """The same for the standard deviation over seeds."""
        if at is None or self.sliced is None or self.sliced.deviations is None:
            return (self.deviations or {}).get(measure.label)
        return number(self.sliced.deviations[measure.label][at])

    @property
    def slices(self) -> list[Slice]:
        if self.sliced is None:
            return []
        slicing, columns, deviations = self.sliced
        slices = []
        for at, rows in enumerate(slicing.rows.tolist()):
            found = {label: values.at(at) for label, values in columns.items()}
            one = Slice(
                by=slicing.by(at), rows=rows, metrics={label: value for label, (value, _) in found.items()}
            )
            if self.intervals is not None:
                one["intervals"] = {
                    label: list(bounds) if bounds else None for label, (_, bounds) in found.items()
                }
            if deviations:
                one["std"] = {label: number(values[at]) for label, values in deviations.items()}
            slices.append(one)
        return slices
