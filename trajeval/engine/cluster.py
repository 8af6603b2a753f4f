"""A run on a Dask cluster. Workers read their own shares of the input and return only states."""

import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from functools import reduce
from itertools import accumulate, pairwise
from typing import Any
from uuid import uuid4

from trajeval.core.errors import InputError
from trajeval.core.pool import INLINE
from trajeval.core.tally import Accumulator
from trajeval.engine.local import Job, Progress, State, ranked, run, unpredicted
from trajeval.inputs.pairing import Pairing, Seen

CONNECT_SECONDS = 5
_SHARES_PER_THREAD = 4  # enough to even out the load and to lose little with a worker


@contextmanager
def _connected(scheduler: Any) -> Iterator[Any]:
    if not isinstance(scheduler, str):
        yield scheduler
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask. In trajeval's folder, run: pip install '.[dask]'") from None
    try:
        client = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"--scheduler {scheduler}: cannot connect ({error}). Start one with `dask scheduler`."
        ) from None
    with client:
        yield client


def _survey(job: Job, numbers: range) -> list[tuple[int, list[int]]]:
    """The rows of some parts, and the rows at which each can be cut."""
    side = job.ranker.plan.preds
    return [side.source.survey(number, side.request()) for number in numbers]


def _share(job: Job, start: int, stop: int | None, sizes: list[int]) -> tuple[State, list[Seen]]:
    job.ranker.plan.preds.source.sizes = sizes
    accumulator, seen = Accumulator(job.aggregator), []
    for outcome in ranked(job, Pairing(job.ranker.plan, INLINE, start, stop)):
        accumulator.add(outcome.batch, outcome.prepared)
        seen += [outcome.seen] if outcome.seen else []
    return accumulator.state, seen


def _on_worker(task: Any, job: bytes, *arguments: Any) -> Any:
    """Each task gets its own copy of the job. Bad input is returned, so that workers log no traceback."""
    try:
        return task(pickle.loads(job), *arguments)
    except InputError as error:
        return error


def run_on_cluster(job: Job, scheduler: Any, progress: Progress | None) -> State:
    plan = job.ranker.plan
    for side in plan.sides:
        if not side.source.rereadable:
            raise InputError(
                f"{side.source.name}: workers cannot read a pipe. With --scheduler, give paths they can see."
            )
    with _connected(scheduler) as client:
        from distributed import KilledWorker

        try:
            client.wait_for_workers(1, timeout=6 * CONNECT_SECONDS)
        except TimeoutError:
            raise InputError(
                "--scheduler: no worker has joined. Start one with `dask worker ADDRESS`."
            ) from None
        shipped = client.submit(
            bytes, pickle.dumps(job), pure=False
        )  # unlike scattered data, it outlives a worker

        def results(task: Any, calls: list[tuple[Any, ...]]) -> Iterator[Any]:
            name = task.__name__.strip("_")
            futures = [
                client.submit(_on_worker, task, shipped, *call, key=f"{name}-{uuid4().hex}") for call in calls
            ]
            try:
                for future in futures:
                    if isinstance(result := future.result(), InputError):
                        raise result
                    yield result
            except KilledWorker as error:
                raise InputError(f"--scheduler: workers kept dying on one share: {error}") from None
            finally:
                client.cancel(futures)

        if plan.layout.long or (plan.layout.form == "placed" and plan.truth and not plan.pair_keys):
            return next(results(run, [(INLINE,)]))  # type: ignore[no-any-return]  # no row is a safe place to cut
        shares, source = _SHARES_PER_THREAD * max(sum(client.nthreads().values()), 1), plan.preds.source
        step = -(-len(source.parts) // shares)
        ranges = [(range(len(source.parts))[at : at + step],) for at in range(0, len(source.parts), step)]
        parts = [part for some in results(_survey, ranges) for part in some]
        source.sizes = sizes = [rows for rows, _ in parts]
        cuts = _cuts(parts, shares)
        states, seen = [], []
        for (state, keys), stop in zip(
            results(_share, [(*span, sizes) for span in pairwise(cuts)]), cuts[1:], strict=True
        ):
            states.append(state)
            seen += keys
            if progress:
                progress(source.name, stop or sum(sizes), sum(sizes))
    accumulator = Accumulator(job.aggregator)
    accumulator.merge(reduce(job.aggregator.reduce, states))
    for outcome in unpredicted(job, Pairing(plan, INLINE), seen) if seen else ():
        accumulator.add(outcome.batch)
    return accumulator.state


def _cuts(parts: list[tuple[int, list[int]]], shares: int) -> list[int | None]:
    """Rows that bound about equal shares. The last is open, so that it meets the truth's end."""
    starts = [0, *accumulate(rows for rows, _ in parts)]
    cuts = [0]
    for start, (_, inside) in zip(starts, parts, strict=False):
        for row in (start + offset for offset in (0, *inside)):
            if row - cuts[-1] >= starts[-1] / shares and row < starts[-1]:
                cuts.append(row)
    return [*cuts, None]
