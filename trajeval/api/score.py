"""Scoring one run."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from trajeval.api.context import Context, sources_of
from trajeval.api.naming import pattern_of_seeds
from trajeval.api.results import Result
from trajeval.api.running import conclude, execute, outputs_for, skipped_lines
from trajeval.core.errors import InputError
from trajeval.engine.local import Progress
from trajeval.engine.pipeline import Pipeline
from trajeval.engine.state import State
from trajeval.io.files import public_name
from trajeval.io.outputs import Outputs
from trajeval.judging.gates import Gates
from trajeval.options import Data, Options

if TYPE_CHECKING:
    from trajeval.render.rows import PerRowWriter


def run_score(preds: Data, truth: Data | None, options: Options, progress: Progress | None = None) -> Result:
    if pattern := pattern_of_seeds(preds):
        raise InputError(
            f"{public_name(pattern)}: score takes one run. For the mean over seeds, use compare."
        )
    gates = Gates(options)
    with outputs_for(options, (preds, truth)) as outputs:
        job = Context(options, gates.measures).single_job(
            sources_of(preds=preds, truth=truth, meta=options.meta)
        )
        gates.check_protocol(job.pipeline.protocol())
        gates.check_thresholds(job.pipeline.reading)
        writer = per_row_writer(job.pipeline, outputs)
        sink = None if job.pipeline.tallies_at_the_end else writer
        state = execute(job, options, sink, progress)
        return result_of(job.pipeline, state, gates, outputs, writer, skipped_lines(job))


def per_row_writer(pipeline: Pipeline, outputs: Outputs) -> "PerRowWriter | None":
    in_memory = pipeline.reading.options.per_row is True
    if not in_memory and "--per-row" not in outputs.targets:
        return None
    from trajeval.render.rows import PerRowWriter  # it loads pyarrow

    return PerRowWriter(pipeline, None if in_memory else outputs)


def result_of(
    pipeline: Pipeline,
    state: State,
    gates: Gates,
    outputs: Outputs,
    writer: "PerRowWriter | None",
    notes: Sequence[str] = (),
) -> Result:
    """The result of a state, with its gates checked and its files written."""
    result = Result.of(pipeline.result(state))
    result.notes += notes
    gates.judge(result, [pipeline.reading])
    if writer:
        for ranked in [pipeline.kept_rows(state)] if pipeline.tallies_at_the_end else state.kept:
            writer.add(ranked)
        result.per_row = writer.close()
    conclude(result, gates.options, outputs)
    return result
