"""Runs against a baseline, row by row."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, field
from functools import reduce
from statistics import fmean, stdev
from typing import Any, NamedTuple

import numpy as np

from trajeval.analysis.intervals import estimate, independent_units
from trajeval.analysis.significance import NOISE, holm, permutation_test, t_test
from trajeval.analysis.slices import Slicing
from trajeval.analysis.study import Study
from trajeval.analysis.summary import Sliced, Summary, Values, number
from trajeval.core.arrays import Array
from trajeval.core.batch import Batch
from trajeval.core.cells import Cells, Groups
from trajeval.core.errors import InputError
from trajeval.core.ids import Labels, combine
from trajeval.core.metrics import Measure
from trajeval.core.pool import Pool
from trajeval.core.tally import Design, Means
from trajeval.engine.ranking import ROW
from trajeval.inputs import names
from trajeval.inputs.layouts.per_row import STEP
from trajeval.options import Options

_CHUNK_ROWS = 1 << 16


class Run(NamedTuple):
    name: str
    study: Study
    rows: Batch


@dataclass(repr=False, eq=False)
class Contrast:
    """The first run is the baseline. Each comparison is a dict, as in the JSON."""

    runs: list[Summary]
    comparisons: list[dict[str, Any]]
    slice_comparisons: list[dict[str, Any]]
    protocol: dict[str, Any]
    description: str
    notes: list[str]
    gates: list[dict[str, Any]] = field(default_factory=list)


def _source(run: Run) -> str:
    return run.study.plan.preds.source.name


def aligned(runs: Sequence[Run]) -> list[Run]:
    """The runs with their rows in one order and all columns in common. Runs that differ in rows are refused."""
    by_key = all(run.study.keys and not run.study.plan.truth for run in runs)
    ordered, identities = [], []
    for run in runs:
        columns = run.rows.columns
        keys = [columns[name].codes for name in (run.study.keys if by_key else [ROW])]
        identity = combine(keys + ([columns[STEP].codes] if run.study.plan.has_steps else []))
        if (identity[1:] < identity[:-1]).any() and (by_key or run.study.plan.truth):
            order = np.argsort(identity, kind="stable")
            run, identity = run._replace(rows=run.rows[order]), identity[order]
        ordered.append(run)
        identities.append(identity)
    first, columns = ordered[0], dict[str, Labels]()
    hashes = first.rows.truth.hashes()
    for run, identity in zip(ordered, identities, strict=True):
        pair = f"{_source(run)} and {_source(first)}"
        known = by_key or run.study.plan.truth
        if len(run.rows) != len(first.rows) or (known and not np.array_equal(identity, identities[0])):
            raise InputError(
                f"{pair} cover different rows ({len(run.rows):,} and {len(first.rows):,}). Compare runs on the same "
                "rows, or pass --truth with --missing miss."
            )
        shared = [
            (f"their {name!r}", c.codes, columns[name].codes)
            for name, c in run.rows.columns.items()
            if name in columns and names.normal(name) in names.USER
        ]
        for what, own, other in [("their truths", run.rows.truth.hashes(), hashes), *shared]:
            if (differs := own != other).any():
                raise InputError(
                    f"{pair}: {what} differ in {int(differs.sum()):,} rows. Compare runs on the same rows in the same "
                    "order, or give both an 'id' column to pair by."
                )
        sampled = [r.study.plan.protocol()["sampled"] and r.study.plan.locations for r in (run, first)]
        if sampled[0] != sampled[1]:
            raise InputError(
                f"{pair} rank different numbers of sampled negatives, so their values do not compare."
            )
        columns = run.rows.columns | columns
    for run in ordered:
        run.rows.columns = columns
        run.study.plan.bucketed = {k: v for other in ordered for k, v in other.study.plan.bucketed.items()}
    return ordered


def common_design(runs: Sequence[Run]) -> Design:
    clusters = [run.study.design.cluster for run in runs if run.study.design.cluster]
    users = [name for name in clusters if names.normal(name) in names.USER]
    return runs[0].study.design._replace(cluster=next(iter(users + clusters), None))


def contrast(runs: Sequence[Run], options: Options, pool: Pool) -> Contrast:
    runs, design = aligned(runs), common_design(runs)
    chunks = [slice(at, at + _CHUNK_ROWS) for at in range(0, len(runs[0].rows), _CHUNK_ROWS)]
    seeds: dict[str, list[Run]] = {}
    for run in runs:
        seeds.setdefault(run.name, []).append(run)
    summaries = [
        _over_seeds(name, [_summary(run, design, chunks, pool) for run in same])
        for name, same in seeds.items()
    ]
    baseline, *candidates = seeds.values()
    overall, by_slice = [], []
    for candidate, summary in zip(candidates, summaries[1:], strict=True):
        paired = _Paired(baseline, candidate, design, chunks, pool)
        overall += paired.comparisons(summaries[0], summary, options, None)
        if summary.sliced:
            by_slice += paired.comparisons(summaries[0], summary, options, summary.sliced.slicing)
    for comparisons in (overall, by_slice):
        each = len(comparisons) // len(candidates)
        for family in (comparisons[at::each] for at in range(each)):
            for comparison, adjusted in zip(family, holm([one["p_value"] for one in family]), strict=True):
                comparison["p_adjusted"] = adjusted
    protocols = [summary.protocol for summary in summaries]
    protocol = {
        key: value if all(p.get(key) == value for p in protocols) else None
        for key, value in protocols[0].items()
    }
    protocol |= {"test": options.test} | ({"seed": options.seed} if options.test == "permutation" else {})
    notes = list(
        dict.fromkeys(
            note if all(note in s.notes for s in summaries) else f"{summary.name}: {note}"
            for summary in summaries
            for note in summary.notes
        )
    )
    unit = protocol["cluster"]
    description = (
        f"{summaries[0].rows:,} rows, {options.ties} ties, "
        + (f"mean over {design.average_by}, " if design.average_by else "")
        + (f"history as {protocol['history']}, " if protocol.get("history") else "")
        + f"paired {options.test} test and {options.confidence * 100:g}% intervals "
        + (f"clustered by {unit}" if unit else "over independent rows")
    )
    return Contrast(summaries, overall, by_slice, protocol, description, notes)


def _summary(run: Run, design: Design, chunks: list[slice], pool: Pool) -> Summary:
    aggregator = run.study.aggregator(design)
    census, *state = reduce(
        aggregator.reduce, pool.map(lambda rows: aggregator.prepare(run.rows[rows]), chunks)
    )
    return run.study.summary((census + run.rows.counts, *state), design)


def _over_seeds(name: str, seeds: list[Summary]) -> Summary:
    merged = copy(seeds[0])
    merged.name, merged.seeds = name, len(seeds)
    if len(seeds) == 1:
        return merged
    columns = {
        label: [v for seed in seeds if (v := seed.metrics[label]) is not None] for label in merged.metrics
    }
    merged.metrics = {label: fmean(values) if values else None for label, values in columns.items()}
    merged.deviations = {
        label: stdev(values) if len(values) > 1 else None for label, values in columns.items()
    }
    merged.intervals = None
    merged.counts = {
        key: max(seed.counts.get(key, 0) for seed in seeds) for seed in seeds for key in seed.counts
    }
    merged.notes = [note for seed in seeds for note in seed.notes]
    merged.curve = {k: (fmean(seed.curve[k][0] or 0 for seed in seeds), None) for k in merged.curve}
    if merged.sliced:
        means = {
            label: np.mean([seed.sliced.values[label].value for seed in seeds if seed.sliced], axis=0)
            for label in columns
        }
        merged.sliced = Sliced(
            merged.sliced.slicing, {k: Values(v, v * np.nan, v * np.nan) for k, v in means.items()}
        )
    if merged.hit_map:
        merged.hit_map = merged.hit_map._replace(
            hit_rate=np.mean([s.hit_map.hit_rate for s in seeds if s.hit_map], axis=0)
        )
    return merged


class _Paired:
    """A candidate's row values less the baseline's, each averaged over its seeds."""

    def __init__(
        self, baseline: list[Run], candidate: list[Run], design: Design, chunks: list[slice], pool: Pool
    ) -> None:
        self.design, self.sides = design, (baseline, candidate)
        context = baseline[0].study.context
        self.tallies: list[tuple[list[Measure], Cells, Cells]] = []
        for family in baseline[0].study.families(design):
            measures = [measure for measure in family.measures if measure in context.measures]
            if isinstance(family, Means) and measures:
                means = Means(measures, design, family.ties, family.places)
                # The permutation test needs each cluster's own sum, so rows must then stay apart.
                apart = context.options.test == "permutation" and design.scatter
                parts = [
                    part
                    for part in pool.map(lambda rows: self._cells(means, rows, apart), chunks)
                    if len(part[0].rows)
                ]
                if parts:
                    self.tallies.append(
                        (measures, *(Cells.merge(column) for column in zip(*parts, strict=True)))
                    )  # type: ignore[arg-type]
        if context.options.test == "permutation" and design.scatter:
            self.design = design._replace(cluster=ROW)

    def _cells(self, means: Means, rows: slice, apart: bool) -> tuple[Cells, Cells]:
        """The differences, and how many are above and below zero."""
        difference, kept = np.zeros(1), np.ones(1, bool)
        for sign, runs in zip((-1, 1), self.sides, strict=True):
            for run in runs:
                batch = run.rows[rows]
                values, stand_in = means.values(batch)
                difference = difference + (np.nan_to_num(values, posinf=0) * (sign / len(runs))).take(
                    stand_in, axis=1
                )
                kept = kept & (stand_in >= 0)
        above, below = difference > NOISE, difference < -NOISE
        difference *= above | below
        index = np.flatnonzero(kept)
        keys = [batch.columns[name][index] for name in self.design.keys]
        own = [Labels(index + (rows.start or 0))] if apart else []
        return (
            Cells.of_rows(keys + own, difference, index, self.design.scatter and not apart),
            Cells.of_rows(
                keys[: len(self.design.by)], np.vstack([above, below]).astype(np.float64), index, False
            ),
        )

    def comparisons(
        self, baseline: Summary, candidate: Summary, options: Options, slicing: Slicing | None
    ) -> list[dict[str, Any]]:
        size = 1 if slicing is None else len(slicing)
        found: dict[str, Array] = {}
        for measures, differences, signs in self.tallies:
            table = self._table(differences, signs, options, slicing)
            found |= {measure.label: table[:, at] for at, measure in enumerate(measures)}
        comparisons = []
        for at in range(size):
            for measure in baseline.measures:
                label = measure.label
                if label in found:
                    difference, low, high, p_value, up, down, rows = map(number, found[label][:, at])
                else:
                    both = [
                        s.metrics[label]
                        if slicing is None or not s.sliced
                        else s.sliced.values[label].at(at)[0]
                        for s in (baseline, candidate)
                    ]
                    difference = None if both[0] is None or both[1] is None else both[1] - both[0]
                    low = high = p_value = up = down = rows = None
                wins, losses = (up, down) if measure.metric.higher_is_better else (down, up)
                comparisons.append(
                    ({} if slicing is None else {"by": slicing.by(at)})
                    | {
                        "baseline": baseline.name,
                        "candidate": candidate.name,
                        "metric": label,
                        "difference": difference,
                    }
                    | {
                        "interval": None if low is None else [low, high],
                        "p_value": p_value,
                        "p_adjusted": None,
                    }
                    | dict.fromkeys(("wins", "ties", "losses"))
                )
                if rows is not None and wins is not None and losses is not None:
                    comparisons[-1] |= {
                        "wins": int(wins),
                        "ties": int(rows - wins - losses),
                        "losses": int(losses),
                    }
        return comparisons

    def _table(self, differences: Cells, signs: Cells, options: Options, slicing: Slicing | None) -> Array:
        """Difference, low, high, p, rows up, rows down and rows, each as (measures, slices)."""
        by = () if slicing is None else self.design.by
        if slicing is not None:
            differences, signs = slicing.bucket(differences), slicing.bucket(signs)
        result, signs = estimate(differences, self.design, by), signs.regroup(signs.keys[: len(by)])
        if options.test == "t":
            p_values = t_test(result)
        else:
            units = independent_units(differences, self.design, by)
            groups = Groups(units.keys[:-1], len(units.rows))
            members = np.split(groups.order, groups.starts[1:])
            p_values = np.array(
                [[permutation_test(sums[some], options.seed) for some in members] for sums in units.sums]
            )
        up, down = np.split(signs.sums, 2)
        tested = np.stack([result.mean, *result.interval(options.confidence), p_values])
        counted = np.stack([up, down, np.broadcast_to(signs.rows, up.shape)])
        if slicing is not None:
            tested, counted = slicing.arrange(result.keys, tested), slicing.arrange(signs.keys, counted)
        return np.concatenate([tested, counted])
