"""Runs against a reference."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations, product
from statistics import fmean, stdev
from typing import TypeAlias, TypeVar

import numpy as np

from trajeval.core.errors import counted
from trajeval.core.pool import Pool
from trajeval.engine.remarks import method
from trajeval.judging.alignment import Contender, aligned
from trajeval.judging.paired import Paired
from trajeval.judging.reference import best_other, reference_of
from trajeval.metrics import Measure
from trajeval.options import Options
from trajeval.stats.findings import Difference, Findings
from trajeval.stats.run import Protocol, Run, Sliced, Value, Values
from trajeval.stats.significance import holm

F = TypeVar("F", bound=Findings)
# By the names of a baseline and a candidate, their differences over all rows and then in each slice.
Tested: TypeAlias = dict[tuple[str, str], list[Difference]]


def compared(contenders: Sequence[Contender], options: Options, pool: Pool, into: type[F]) -> F:
    """The findings of a comparison. Contenders with one name are the seeds of one run."""
    seeds: dict[str, list[Contender]] = {}
    for contender in sorted(aligned(contenders), key=lambda one: not one.is_built_in):
        seeds.setdefault(contender.name, []).append(contender)
    result = partial(_result, contenders[0].pipeline.measures)
    runs = {name: _over_seeds(name, list(pool.map(result, same))) for name, same in seeds.items()}
    given = [name for name, run in runs.items() if not run.is_built_in]
    reference = reference_of(options.reference, given, [name for name in runs if name not in given])

    def test(baseline: str, candidate: str | None, with_slices: bool = True) -> list[Difference]:
        """With no candidate, it is one that loses every row."""
        paired = Paired(seeds[baseline], seeds[candidate] if candidate else [], pool)
        before, after = runs[baseline], runs[candidate or baseline]
        found = paired.differences(before, after, None)
        if with_slices and before.sliced:
            found += paired.differences(before, after, before.sliced.slicing)
        return found

    # Which pairs hold the best run depends on the data, so the correction has to cover them all.
    pairs = [(reference, name) for name in runs if name != reference] if reference else combinations(runs, 2)
    tested = {pair: test(*pair) for pair in pairs}
    _correct(tested)
    every_run = list(runs.values())
    if reference:
        differences = [one for of_pair in tested.values() for one in of_pair]
    else:
        differences = [one for run in every_run for one in _against_the_best(run, every_run, tested)]

    at_stake = dict.fromkeys(one["baseline"] for one in differences) if options.fail_if_worse else {}
    protocol = _shared_protocol(every_run, options)
    return into(
        runs=every_run,
        reference=reference,
        comparisons=[one for one in differences if "by" not in one],
        slice_comparisons=[one for one in differences if "by" in one],
        total_losses={name: test(name, None, options.gate_slices) for name in at_stake},
        protocol=protocol,
        description=_description(every_run, protocol),
        notes=_notes(every_run),
    )


def _result(measures: list[Measure], contender: Contender) -> Run:
    pipeline = contender.pipeline
    run = pipeline.result(pipeline.with_tallies(contender.state, contender.rows))
    run.is_built_in = contender.is_built_in
    return run.with_gaps_for(measures)


def _correct(tested: Tested) -> None:
    """Add Holm's correction over the pairs, for each metric and slice."""
    for family in zip(*tested.values(), strict=True):
        for one, adjusted in zip(family, holm([one["p_value"] for one in family]), strict=True):
            one["p_adjusted"] = adjusted


def _against_the_best(run: Run, runs: list[Run], tested: Tested) -> list[Difference]:
    """A run's differences from the best other run, which is chosen anew for each metric and slice."""
    any_other = next(other.name for other in runs if other is not run)
    slices = [None, *range(len(run.sliced.slicing) if run.sliced else 0)]
    found = []
    for place, (at, measure) in enumerate(product(slices, run.measures)):
        values = {other.name: other.value(measure, at) for other in runs}
        best = best_other(run.name, values, measure) or any_other
        if (best, run.name) in tested:
            found.append(tested[best, run.name][place])
        else:
            found.append(_turned_round(tested[run.name, best][place]))
    return found


def _turned_round(one: Difference) -> Difference:
    """The same test, with the candidate as the baseline."""
    turned = one.copy()
    turned["baseline"], turned["candidate"] = one["candidate"], one["baseline"]
    turned["wins"], turned["losses"] = one["losses"], one["wins"]
    if one["difference"]:
        turned["difference"] = -one["difference"]
    if one["interval"]:
        turned["interval"] = [0.0 - bound for bound in reversed(one["interval"])]
    return turned


def _description(runs: list[Run], protocol: Protocol) -> str:
    told = protocol if len(runs) > 1 else protocol | {"confidence": None}  # seeds alone have no tests
    return ", ".join([counted(runs[0].rows, "row"), *method(told)])


def _shared_protocol(runs: list[Run], options: Options) -> Protocol:
    """A setting in which the runs differ is None."""
    protocol = {
        key: value if all(run.protocol.get(key) == value for run in runs) else None
        for key, value in runs[0].protocol.items()
    }
    protocol["test"] = options.test
    if options.test == "permutation":
        protocol["seed"] = options.seed
    return protocol


def _notes(runs: list[Run]) -> list[str]:
    notes = []
    for run in runs:
        for note in run.notes:
            of_all = all(note in other.notes for other in runs)
            notes.append(note if of_all else f"{run.name}: {note}")
    return list(dict.fromkeys(notes))


def _over_seeds(name: str, seeds: list[Run]) -> Run:
    first = seeds[0]
    if len(seeds) == 1:
        return replace(first, name=name)
    values = {
        label: [v for seed in seeds if (v := seed.metrics[label]) is not None] for label in first.metrics
    }
    run = replace(
        first,
        name=name,
        seeds=len(seeds),
        metrics={label: fmean(some) if some else None for label, some in values.items()},
        deviations={label: stdev(some) if len(some) > 1 else None for label, some in values.items()},
        intervals=None,
        counts={key: max(one.counts.get(key, 0) for one in seeds) for seed in seeds for key in seed.counts},
        notes=[note for seed in seeds for note in seed.notes],
        curve={k: Value(fmean(seed.curve[k].value or 0 for seed in seeds)) for k in first.curve},
    )
    if first.sliced:
        tables = [seed.sliced.values for seed in seeds if seed.sliced]
        by_seed = {label: np.array([table[label].value for table in tables]) for label in values}
        means = {label: np.mean(some, axis=0) for label, some in by_seed.items()}
        deviations = {label: np.std(some, axis=0, ddof=1) for label, some in by_seed.items()}
        without_intervals = {
            label: Values(mean, mean * np.nan, mean * np.nan) for label, mean in means.items()
        }
        run.sliced = Sliced(first.sliced.slicing, without_intervals, deviations)
    if first.hit_map:
        rates = [seed.hit_map.hit_rate for seed in seeds if seed.hit_map]
        run.hit_map = first.hit_map._replace(hit_rate=np.mean(rates, axis=0))
    return run
