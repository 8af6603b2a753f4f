"""The values of a table for a paper: models down, and measures across in groups."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from trajeval.metrics import Measure
from trajeval.render.json import Document
from trajeval.stats.findings import Difference
from trajeval.stats.run import Protocol


class Entry(NamedTuple):
    """One model's value in one column."""

    value: float | None
    deviation: float | None = None  # over seeds
    test: Difference | None = None


class Column(NamedTuple):
    measure: Measure
    entries: dict[str, Entry]  # by the name of the run


class Group(NamedTuple):
    """The columns of one slice or data set."""

    title: str
    columns: list[Column]
    seeds: dict[str, int]  # of each run
    reference: str | None  # None for the best other run
    protocol: Protocol


def group_of(title: str, document: Document, measures: Sequence[Measure], at: int | None = None) -> Group:
    """From a comparison's JSON document: the values over all rows, or in the slice with this number."""
    runs: dict[str, Mapping[str, Any]] = {run["name"]: run for run in document["runs"]}
    seeds = {name: int(run.get("seeds", 1)) for name, run in runs.items()}
    reference = document.get("reference", next(iter(runs)))  # it was the first, before it could be chosen
    differences = document["comparisons"]
    if at is not None:
        runs = {name: run["slices"][at] for name, run in runs.items()}
        by = next(iter(runs.values()))["by"]
        differences = [one for one in document.get("slice_comparisons", []) if one["by"] == by]
    tests = {(one["candidate"], one["metric"]): one for one in differences}

    def entry(name: str, label: str) -> Entry:
        return Entry(
            runs[name]["metrics"][label], runs[name].get("std", {}).get(label), tests.get((name, label))
        )

    columns = [Column(measure, {name: entry(name, measure.label) for name in runs}) for measure in measures]
    return Group(title, columns, seeds, reference, dict(document["protocol"]))


def models_of(groups: Sequence[Group]) -> list[str]:
    """The runs of all groups. One that earlier groups lack goes before the run that follows it."""
    models: list[str] = []
    for group in groups:
        at = len(models) if not models or models[-1] in group.seeds else len(models) - 1
        for name in reversed(group.seeds):
            if name in models:
                at = models.index(name)
            else:
                models.insert(at, name)
    return models
