"""A run on this machine's threads."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple, Protocol

from trajeval.core.aggregator import Joined
from trajeval.core.batch import Batch
from trajeval.core.pool import Pool
from trajeval.core.tally import Accumulator, worth_preparing
from trajeval.engine.ranking import Ranker
from trajeval.inputs.long import Scattered
from trajeval.inputs.pairing import Pairing, Seen, Task

State = tuple[Any, ...]
Progress = Callable[[str, int, int | None], None]  # input's name, rows done, rows in all


class Sink(Protocol):
    """Takes each ranked batch, in order."""

    def add(self, batch: Batch) -> None: ...

    def restart(self) -> None: ...


class Job(NamedTuple):
    ranker: Ranker
    aggregator: Joined[Batch]


class Outcome(NamedTuple):
    batch: Batch
    prepared: State | None
    seen: Seen | None


def rank_task(job: Job, pairing: Pairing, task: Task) -> Outcome:
    counts: Counter[str] = Counter()
    frame, seen = pairing.join(task, counts)
    batch = job.ranker.rank(job.ranker.scored_rows(frame, counts), counts)
    return Outcome(batch, job.aggregator.prepare(batch) if worth_preparing(batch) else None, seen)


def ranked(job: Job, pairing: Pairing) -> Iterator[Outcome]:
    """Rank the predictions on the pool's threads. Frames never depend on the threads, so nor do results."""
    return pairing.pool.map(partial(rank_task, job, pairing), pairing.tasks())


def unpredicted(job: Job, pairing: Pairing, seen: Sequence[Seen]) -> Iterator[Outcome]:
    """What `--missing` makes of the truth that no prediction asked for."""
    frame = pairing.unmatched(seen)
    if frame is None:
        return
    counts: Counter[str] = Counter()
    frame, rule = job.ranker.scored_rows(frame, counts), pairing.plan.options.missing
    if len(frame) and rule == "error":
        pairing.refuse_missing(frame)
    counts["missing_predictions"] = len(frame)
    yield Outcome(job.ranker.rank(frame if rule == "miss" else frame[:0], counts), None, None)


def all_ranked(job: Job, pairing: Pairing) -> Iterator[Outcome]:
    seen = []
    for outcome in ranked(job, pairing):
        seen += [outcome.seen] if outcome.seen else []
        yield outcome
    yield from unpredicted(job, pairing, seen)


def run(job: Job, pool: Pool, sink: Sink | None = None, progress: Progress | None = None) -> State:
    pairing = Pairing(job.ranker.plan, pool)
    try:
        return _run(job, pairing, sink, progress)
    except Scattered:
        pairing.regroup = True
        if sink:
            sink.restart()
        return _run(job, pairing, sink, progress)


def _run(job: Job, pairing: Pairing, sink: Sink | None, progress: Progress | None) -> State:
    plan = job.ranker.plan
    total = plan.preds.source.rows or (plan.truth.source.rows if plan.truth else None)
    if pairing.truth or plan.has_steps or plan.layout.long:
        total = len(pairing.truth[0]) if pairing.truth and not plan.has_steps else None
    accumulator, done = Accumulator(job.aggregator), 0
    for batch, prepared, _ in all_ranked(job, pairing):
        accumulator.add(batch, prepared)
        if sink and len(batch):
            sink.add(batch)
        done += len(batch)
        if progress:
            progress(plan.preds.source.name, done, total)
    return accumulator.state
