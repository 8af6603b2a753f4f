"""The metrics by name: the built-in ones, and those that users add."""

import inspect
import math
import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from difflib import get_close_matches
from functools import cache
from typing import TypeVar

from trajeval.core.arrays import Array
from trajeval.core.errors import InputError, shown
from trajeval.core.placements import ALL, Placements
from trajeval.metrics import distance, familiarity, pooled, ranks, trajectories
from trajeval.metrics.metric import CutOff, Measure, Metric, PlacementMetric, TopMetric
from trajeval.metrics.top import Top

ENTRY_POINTS = "trajeval.metrics"
_NO_LIMITS = (-math.inf, math.inf)

OfPlacements = TypeVar("OfPlacements", bound=Callable[[Placements, int], Array])
Function = TypeVar("Function", bound=Callable[..., Array])
OfTop = TypeVar("OfTop", bound=Callable[[Top], Array])

BUILT_IN: tuple[Metric, ...] = (
    *ranks.METRICS,
    *pooled.METRICS,
    *familiarity.METRICS,
    distance.DISTANCE,
    distance.MEDIAN_DISTANCE,
    distance.WITHIN,
    *trajectories.METRICS,
)
_added: dict[str, Metric] = {}


def _spellings(metrics: Iterable[Metric]) -> dict[str, tuple[str, Metric]]:
    return {name.lower(): (name, metric) for metric in metrics for name in (metric.name, *metric.aliases)}


_BUILT_IN_NAMES = _spellings(metric for metric in BUILT_IN if metric is not distance.WITHIN)
# Names from ir_measures and trec_eval, where they have no cut-off unless one is pinned.
UNCUT_NAMES = {"RR": "MRR", "recip_rank": "MRR", "AP": "MAP_trec"}
_BUILT_IN_NAMES |= {
    name.lower(): (name, _BUILT_IN_NAMES[ours.lower()][1]) for name, ours in UNCUT_NAMES.items()
}
# trec_eval writes the cut-off into these names: P.5 on its command line, and P_5 in its output.
_TREC_NAMES = {name.lower(): name for name in ("P", "recall", "success", "map_cut", "ndcg_cut")}
_TREC_MEASURE = re.compile(rf"({'|'.join(_TREC_NAMES)})[._]([0-9]+)", re.IGNORECASE | re.ASCII)


def register(metric: Metric) -> None:
    """Add a metric. It replaces an added one of that name, so that a notebook's cell can run again."""
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]*", metric.name):
        raise InputError(
            f"A metric's name is a letter and then letters, digits, _ or -, not {metric.name!r}."
        )
    is_patterned = distance.within_named(metric.name) or _TREC_MEASURE.fullmatch(metric.name)
    if metric.name.lower() in _BUILT_IN_NAMES or is_patterned:
        raise InputError(f"{metric.name} is a built-in metric. Choose another name.")
    if not metric.limits[0] < metric.limits[1]:
        raise InputError(f"The limits of {metric.name} must be (lowest, highest), not {metric.limits}.")
    _added[metric.name.lower()] = replace(metric, is_added=True)


def placement_metric(
    name: str, *, unit: str = "", higher_is_better: bool = True, limits: tuple[float, float] = _NO_LIMITS
) -> Callable[[OfPlacements], OfPlacements]:
    """Register `function(placements, k)`, which gives a value per row, as a metric.

    `unit` is "share" for a value from 0 to 1, or a symbol such as "km". `limits` are the lowest and
    highest value in any other unit, by which a gate that could never fail is known. The docstring is the
    metric's definition.
    """
    return _registering(PlacementMetric, name, unit, higher_is_better, limits)


def top_metric(
    name: str, *, unit: str = "", higher_is_better: bool = True, limits: tuple[float, float] = _NO_LIMITS
) -> Callable[[OfTop], OfTop]:
    """Register `function(top)`, which gives a value per row, as a metric. NaN leaves a row out."""
    return _registering(TopMetric, name, unit, higher_is_better, limits)


def _registering(
    kind: type[PlacementMetric | TopMetric],
    name: str,
    unit: str,
    higher_is_better: bool,
    limits: tuple[float, float],
) -> Callable[[Function], Function]:
    def add(function: Function) -> Function:
        definition = (inspect.getdoc(function) or "").partition("\n")[0]
        register(
            kind(
                name=name,
                definition=definition,
                unit=unit,
                higher_is_better=higher_is_better,
                limits=limits,
                row_values=function,
            )
        )
        return function

    return add


@cache
def _load_entry_points() -> None:
    """Import the modules that installed packages announce. Each registers its metrics as it loads."""
    from importlib.metadata import entry_points  # slow, and of no use to a run of built-in metrics

    for entry in entry_points(group=ENTRY_POINTS):
        try:
            entry.load()
        except Exception as error:
            raise InputError(
                f"The metrics in {entry.value} cannot be loaded: {error!r}. Mend or uninstall their package."
            ) from error


def all_metrics() -> list[Metric]:
    _load_entry_points()
    return [*BUILT_IN, *_added.values()]


def all_names() -> list[str]:
    """Every spelling of a metric, without its K."""
    return [*(name for metric in all_metrics() for name in (metric.name, *metric.aliases)), *UNCUT_NAMES]


def _look_up(asked: str) -> tuple[str, Metric]:
    """A metric, and the usual spelling of the name that asked for it."""
    key = asked.strip().lower()
    if key in _BUILT_IN_NAMES:
        return _BUILT_IN_NAMES[key]
    if within := distance.within_named(key):
        return within.name, within
    if key not in _added:
        _load_entry_points()
    known = _BUILT_IN_NAMES | _spellings(_added.values())
    if key in known:
        return known[key]
    near = [known[name][0] for name in get_close_matches(key, known, n=1)]
    choice = (
        f"Did you mean {near[0]}?" if near else f"Choose from {', '.join(m.name for m in all_metrics())}."
    )
    raise InputError(f"Unknown metric {shown(asked)}. {choice} `trajeval metrics` defines them all.")


def parse_k(value: object) -> int:
    text = str(value).strip().lower()
    if text == "all":
        return ALL
    if not re.fullmatch(r"[0-9]{1,18}", text) or int(text) < 1:
        raise InputError(f"K must be a positive whole number or 'all', not {shown(value)}.")
    return int(text)


def parse_measures(names: Iterable[str], topk: Iterable[int | str] = (1,)) -> list[Measure]:
    """Each metric at each K, unless it pins its own as in `NDCG@20`."""
    return list(dict.fromkeys(measure for text in names for measure in _measures(text, topk)))


def _measures(text: str, topk: Iterable[int | str]) -> list[Measure]:
    asked, at, pinned = text.partition("@")
    if trec := _TREC_MEASURE.fullmatch(asked.strip()):
        stem, k = _TREC_NAMES[trec[1].lower()], parse_k(trec[2])
        if at:
            raise InputError(f"{stem}_{k} has its K in its name. Ask for {stem}_{k} alone.")
        return [Measure(f"{stem}_{k}", k, _look_up(stem)[1], name_gives_k=True)]
    name, metric = _look_up(asked)
    if not metric.has_k:
        if at:
            raise InputError(f"{name} has no K. Ask for {name} alone.")
        return [Measure(name, 1 if metric.cut_off is CutOff.FIRST_RANK else ALL, metric)]
    if name in UNCUT_NAMES and not at:
        return [Measure(name, ALL, metric, name_gives_k=True)]
    cuts = sorted(map(parse_k, [pinned] if at else topk))
    if metric.cut_off is CutOff.FINITE and ALL in cuts:
        raise InputError(f"{name} needs a cut-off, so it has no @all. Pin one, as in {name}@10.")
    return [Measure(name, k, metric) for k in cuts]


def measure_of(label: str) -> Measure:
    return parse_measures([label])[0]
