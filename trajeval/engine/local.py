"""A run on this machine's threads."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple, Protocol

from trajeval.core.ids import looks_hashed
from trajeval.core.pool import Pool
from trajeval.core.ranked import Count, Ranked
from trajeval.engine.day_pairing import DayPairer
from trajeval.engine.decoding import naming_files
from trajeval.engine.long import Scattered
from trajeval.engine.pairing import Pairer, Piece, repeated_key_cause
from trajeval.engine.pipeline import Pipeline
from trajeval.engine.state import RepeatedKey, State
from trajeval.io.files import one_version
from trajeval.reading.points import GeneratedPoints
from trajeval.reading.reading import Sources
from trajeval.reading.rows import Input, InputFault

Progress = Callable[[str, int, int | None], None]  # input's name, rows done, rows in all


class Sink(Protocol):
    """Takes the ranked rows in order, so that the state need not keep them."""

    def add(self, ranked: Ranked) -> None: ...

    def restart(self) -> None: ...


class Job(NamedTuple):
    pipeline: Pipeline
    sources: Sources

    @contextmanager
    def reading_files(self) -> Iterator[None]:
        """A block that reads one version of each input, and whose errors name their file."""
        files = [file for source in self.sources.values() for file in source.watched]
        with one_version(files), naming_files(self.sources):
            yield


def run(
    job: Job,
    pool: Pool,
    sink: Sink | None = None,
    progress: Progress | None = None,
    look_for_mistakes: bool = True,
) -> State:
    """The state of all rows."""
    with job.reading_files():
        reading = job.pipeline.reading
        pairer = (DayPairer if isinstance(reading.layout, GeneratedPoints) else Pairer)(
            reading, job.sources, pool
        )
        try:
            return finish(job, pairer, fold(job.pipeline, pairer, sink, progress, look_for_mistakes), sink)
        except Scattered:
            pairer.regroups = True
            if sink:
                sink.restart()
            return finish(job, pairer, fold(job.pipeline, pairer, sink, progress, look_for_mistakes), sink)


def fold(
    pipeline: Pipeline,
    pairer: Pairer,
    sink: Sink | None = None,
    progress: Progress | None = None,
    look_for_mistakes: bool = True,
) -> State:
    """The state of the rows that have predictions. Pieces never depend on the threads, so nor do results."""

    def step(piece: Piece) -> State:
        state = State()
        return pipeline.step(pairer.join(piece, state), state, look_for_mistakes and piece.is_first)

    total = State()
    for state in pairer.pool.map(step, pairer.pieces()):
        pipeline.merge(total, _drained(state, sink))
        if progress:
            progress(pipeline.name, total.supplied, _expected_rows(pairer))
    return total


def _expected_rows(pairer: Pairer) -> int | None:
    if pairer.truth:
        return len(pairer.truth.rows)
    if pairer.reading.layout.is_long:
        return None
    return next(filter(None, (source.rows for source in pairer.sources.values())), None)


def _drained(state: State, sink: Sink | None) -> State:
    while sink and state.kept:
        sink.add(state.kept.pop(0))
    return state


def finish(job: Job, pairer: Pairer, state: State, sink: Sink | None = None) -> State:
    """Check the keys of the whole run, and do what `--missing` says with the truth that had no prediction."""
    pipeline, reading = job.pipeline, job.pipeline.reading
    may_repeat = reading.options.repeated == "first" and not reading.layout.is_long
    if not may_repeat and (repeated := state.repeated_key()):
        if reading.layout.is_long:
            raise Scattered
        cause = repeated_key_cause(name_of_key(repeated, pairer.key_name(repeated.code)))
        raise InputFault(pipeline.key_input, repeated.number, cause)

    rows = pairer.unpredicted(state)
    if rows is None:
        return state
    if reading.options.missing == "miss":
        return pipeline.merge(state, _drained(pipeline.step(rows), sink))
    state.unpredicted = rows
    if not reading.layout.is_stored:
        rows = pipeline.labelling.settle(rows, state.counts)
    state.counts[Count.MISSING] += len(rows)
    if len(rows) and reading.options.missing == "error":
        assert rows.key is not None
        more = f", nor for {len(rows) - 1:,} more" if len(rows) > 1 else ""
        raise InputFault(
            Input.TRUTH,
            int(rows.numbers[Input.TRUTH][0]),
            f"{pipeline.name} has no prediction for the key {rows.key.name(0)}{more}. Pass `--missing miss` "
            "to count them as misses, or `--missing skip` to leave them out.",
        )
    return state


def name_of_key(repeated: RepeatedKey, text: str | None = None) -> str:
    if text is None and not looks_hashed(abs(repeated.code)):
        text = str(repeated.code)
    return "this row's key" if text is None else f"the key {text}"
