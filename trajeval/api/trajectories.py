"""The job that scores whole trajectories, and the options that have no meaning for it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from trajeval.core.errors import InputError
from trajeval.engine.day_measuring import DayMeasurer
from trajeval.engine.local import Job
from trajeval.engine.pipeline import Pipeline
from trajeval.metrics import Measure
from trajeval.metrics.top import Catalogue
from trajeval.metrics.trajectories import DayMetric, of_days
from trajeval.options import OPTIONS, Options, flag
from trajeval.reading.draft import Draft
from trajeval.reading.points import GeneratedPoints
from trajeval.reading.profile import NONE
from trajeval.reading.reading import Sources
from trajeval.reading.rows import Input
from trajeval.reading.trajectories import freeze_trajectories, is_named_as_points

_FOR_RANKINGS = (
    *("topk", "ties", "plot", "history", "trust_history", "items", "similarity", "item_bias", "negatives"),
    *("exclude", "exclude_kind", "exclude_by", "exclude_seen", "exclude_id"),
    *("pred_column", "truth_column", "key", "kind", "truth_kind", "lower_is_better", "vocab"),
    *("steps", "time_first", "truth_first", "missing", "repeated"),
    *("label_base", "min_grade", "unknown", "empty_truth", "nan", "baselines"),
)


def asks_for_trajectories(measures: Sequence[Measure], options: Options) -> bool:
    """Whether these are measures of trajectories. If so, nothing that is only for rankings may be asked."""
    days = of_days(measures)
    if not days:
        return False
    name = days[0].name
    for other in (measure for measure in measures if measure not in days):
        fix = "Score them apart" if "metrics" in options.given else f"Pass `--metrics {name}`"
        raise InputError(f"{name} scores trajectories and {other.label} scores rankings. {fix}.")
    idle = [option for option in _FOR_RANKINGS if _is_set(options, option)]
    if any(label.lower() != NONE for label in options.ignore_label):
        idle.append("ignore_label")
    if idle:
        raise InputError(f"{flag(idle[0])} is for rankings, and {name} scores trajectories. Leave it out.")
    return True


@contextmanager
def suggesting_trajectories(sources: Sources) -> Iterator[None]:
    """If inputs cannot be read as rankings and look like trajectories, the error says what scores those."""
    try:
        yield
    except InputError as error:
        with suppress(InputError):  # the input may be what is at fault
            if is_named_as_points(sources[Input.PREDS]):
                error.args = (f"{error}\nIf these are whole trajectories, pass `--metrics GEO-BLEU DTW`.",)
        raise


def trajectory_job(draft: Draft, measures: list[Measure], keeps_rows: bool, is_compared: bool) -> Job:
    reading = freeze_trajectories(draft, keeps_rows)
    assert isinstance(reading.layout, GeneratedPoints)
    measurer = DayMeasurer(
        reading,
        identifies_rows=is_compared,
        metrics=tuple(one.metric for one in measures if isinstance(one.metric, DayMetric)),
        surface=reading.layout.points.positions.surface,
    )
    pipeline = Pipeline(
        draft.preds.name,
        measurer,
        measures,
        Catalogue(None, None, None),
        reading.carried.grouping,
        reading.carried.bucketed,
        keeps_rows=keeps_rows,
        tallies_at_the_end=is_compared,
    )
    return Job(pipeline, {input: profile.source for input, profile in draft.profiles.items()})


def _is_set(options: Options, name: str) -> bool:
    """An option that is given at its default, as a shared configuration may have it, asks for nothing."""
    value, default = getattr(options, name), OPTIONS[name].checked(None)
    return value is not None if default is None else bool(value != default)
