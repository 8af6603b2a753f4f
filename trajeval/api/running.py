"""What `score`, `compare` and `Evaluator` share: running a job, and writing the files asked for."""

from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from typing import cast

from trajeval.api.results import Presentable
from trajeval.core.errors import InputError, counted
from trajeval.core.pool import Pool
from trajeval.engine.local import Job, Progress, Sink, run
from trajeval.engine.state import State
from trajeval.io.outputs import Outputs
from trajeval.options import Data, Options, flag
from trajeval.render import junit, report
from trajeval.render.grid import Style

_FILES_BESIDE_THE_RESULT = ("per_row", "junit", "html", "plot")
_SUFFIXES = {"json": "json", "csv": "csv", "md": "markdown", "tex": "latex"}


def outputs_for(options: Options, inputs: Iterable[Data | None]) -> Outputs:
    """Everything about the outputs that can be refused is, before the run starts."""
    inputs = [*inputs, *options.paths()]
    piped = sum(isinstance(data, str) and data == "-" for data in inputs)
    shared = sum(isinstance(data, str) and data == "-" for data in (options.history, options.locations)) == 2
    if piped > (2 if shared else 1):  # one log may be both the history and the locations
        raise InputError("Only one input can be standard input. Save the other to a file.")
    if options.json and options.format not in (None, "json"):
        raise InputError(f"`--json` and `--format {options.format}` disagree. Give one.")
    for name in _FILES_BESIDE_THE_RESULT:
        if getattr(options, name) == "-":
            raise InputError(f"{flag(name)} needs a file name; standard output is for the result.")
    if options.html or options.plot:
        report.check_available(options.plot)
    targets = {flag(name): getattr(options, name) for name in ("output", *_FILES_BESIDE_THE_RESULT)}
    return Outputs({name: path for name, path in targets.items() if path is not True}, inputs)


def format_of(options: Options) -> str:
    if options.json:
        return "json"
    suffix = (options.output or "").rpartition(".")[2].lower()
    return options.format or _SUFFIXES.get(suffix, "table")


def execute(job: Job, options: Options, sink: Sink | None = None, progress: Progress | None = None) -> State:
    """On a cluster the state keeps the rows, and `sink` gets none."""
    if options.scheduler is not None:
        from trajeval.engine.cluster import run_on_cluster  # it loads Dask

        return run_on_cluster(job, options.scheduler, progress)
    with Pool(options.workers) as pool, _one_blas_thread(bool(options.items) and pool.workers > 1):
        return run(job, pool, sink, progress)


def _one_blas_thread(wanted: bool) -> AbstractContextManager[object]:
    """Each of our threads multiplies its own vectors, and the BLAS's threads would only get in their way."""
    if not wanted:
        return nullcontext()
    from threadpoolctl import threadpool_limits

    return cast(AbstractContextManager[object], threadpool_limits(1, "blas"))


def skipped_lines(job: Job) -> list[str]:
    """Notes on the lines of text files that were no rows."""
    return [
        f"{source.name}: skipped {counted(sum(source.blank_rows.values()), 'row')} of empty cells or column "
        "names."
        for source in job.sources.values()
        if source.blank_rows
    ]


def conclude(result: Presentable, options: Options, outputs: Outputs) -> None:
    """Put the notes in the words of the interface, and write the files that the options name."""
    result.notes = [options.worded(note) for note in result.notes]
    if "--output" in outputs.targets:
        outputs.write(
            "--output",
            result.to_text(format_of(options), options.percent, options.digits, options.differences),
        )
    if options.junit:
        outputs.write("--junit", junit.render(result.gates))
    if options.html:
        outputs.write("--html", report.html(result, Style(options.percent, options.digits)))
    if options.plot:
        outputs.write("--plot", report.plot(result, options.plot, options.percent))
