"""Comparing runs."""

from collections.abc import Sequence

from trajeval.api.baseline_runs import BaselineRuns
from trajeval.api.catalogue import per_run
from trajeval.api.context import Context, sources_of
from trajeval.api.naming import named, with_seeds
from trajeval.api.results import Comparison
from trajeval.api.running import conclude, execute, outputs_for, skipped_lines
from trajeval.core.errors import InputError
from trajeval.core.pool import Pool
from trajeval.engine.local import Job, Progress
from trajeval.io.source import Source
from trajeval.judging.alignment import Contender
from trajeval.judging.comparison import compared
from trajeval.judging.gates import Gates
from trajeval.judging.reference import judged, reference_of
from trajeval.options import Data, Options
from trajeval.rankers.embeddings import ItemVectors
from trajeval.reading.rows import Input


def run_compare(
    runs: Sequence[Data], truth: Data | None, options: Options, progress: Progress | None = None
) -> Comparison:
    given = with_seeds(named(runs))
    names = [name for name, _ in given]
    if clash := set(names) & set(options.baselines):
        raise InputError(f"--baselines: a run is named {min(clash)!r} too. Rename it, as in NAME=PATH.")
    if not names or len(names) + len(options.baselines) < 2:
        raise InputError(
            "compare needs at least two runs. Give another, add `--baselines popular markov` with a history, "
            "or name seeds by a pattern, as in ours=seed{seed}.npy."
        )
    reference = reference_of(options.reference, names, options.baselines)
    if options.fail_if_worse and set(names) == {reference}:
        raise InputError("--fail-if-worse needs a run of yours beside the reference. Add one.")
    gates = Gates(options)
    items, biases = (per_run(options, option, names) for option in ("items", "item_bias"))
    with outputs_for(options, [truth, *(data for _, data in given), *items, *biases]) as outputs:
        context = Context(options, gates.measures)
        shared = {
            input: source.spooled() for input, source in sources_of(truth=truth, meta=options.meta).items()
        }
        drafts = [
            context.decide({Input.PREDS: Source.of(data, name), **shared}, vectors)
            for (name, data), vectors in zip(given, _items_of_runs(context, items, biases), strict=True)
        ]
        jobs = [context.job(draft, keeps_rows=True, is_compared=True) for draft in drafts]
        baselines = BaselineRuns(context, drafts[0], jobs[0]) if options.baselines else None
        jobs[0] = baselines.job if baselines else jobs[0]
        context.require_use_of_flags(drafts)
        del drafts  # their samples may keep whole batches alive
        _require_columns(jobs)

        contenders = []
        for name, job in zip(names, jobs, strict=True):
            if name in judged(names, reference):
                gates.check_protocol(job.pipeline.protocol())
                gates.check_thresholds(job.pipeline.reading)
            contenders.append(Contender.of(name, job.pipeline, execute(job, options, progress=progress)))
        with Pool(options.workers) as pool:
            if baselines:
                contenders += baselines.contenders(contenders[0].state, pool)
            result = compared(contenders, options, pool, into=Comparison)
        result.notes += dict.fromkeys(note for job in jobs for note in skipped_lines(job))
        readings = {contender.name: contender.pipeline.reading for contender in contenders}
        gates.judge(result, [readings[run.name] for run in result.runs])
        conclude(result, options, outputs)
        return result


def _items_of_runs(
    context: Context, items: list[Data | None], biases: list[Data | None]
) -> list[ItemVectors | None]:
    """Runs that were given the same inputs share one copy."""
    inputs = {(id(vectors), id(bias)): (vectors, bias) for vectors, bias in zip(items, biases, strict=True)}
    read = {key: context.read_items(*pair) for key, pair in inputs.items()}
    return [read[id(vectors), id(bias)] for vectors, bias in zip(items, biases, strict=True)]


def _require_columns(jobs: list[Job]) -> None:
    """A column that one run has serves all."""
    lacking = [job.pipeline.reading.carried.lacking for job in jobs]
    for name, error in lacking[0].items():
        if all(name in others for others in lacking):
            raise InputError(error)
