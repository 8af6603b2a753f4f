"""The Typer app: one function per command.

Each command imports what it runs, so that the help, completion and a small run load no more than they need.
"""

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from trajeval import __version__
from trajeval.cli.flags import (
    GatedCommand,
    Group,
    PlainCommand,
    SeveralValuesCommand,
    checked,
    further_values,
    with_flags,
)
from trajeval.cli.messages import progress_bar, say
from trajeval.core.errors import InputError, listed, printable
from trajeval.metrics import all_metrics
from trajeval.options import Options
from trajeval.options.values import BASELINES

if TYPE_CHECKING:
    from trajeval.api.results import Presentable

_MOST_FAILURES = 20

app = typer.Typer(cls=Group, context_settings={"help_option_names": ["-h", "--help"]})


class GateFailed(Exception):
    """The run is complete and reported, and a gate did not pass."""


def _show_version(asked: bool) -> None:
    if asked:
        print(f"trajeval {__version__}")
        raise typer.Exit


@app.callback(invoke_without_command=True, subcommand_metavar="COMMAND [ARGS]...")
def root(
    ctx: typer.Context,
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Score next-location prediction and top-K ranking.

    trajeval score preds.parquet truth.parquet -k 5 -m Recall NDCG

    Exit codes: 0 done, 1 a gate failed, 2 bad usage or input, 3 a bug in trajeval.
    """
    if ctx.invoked_subcommand is None:
        typer.echo(ctx.get_help())
        raise typer.Exit(2)


@app.command(cls=GatedCommand, context_settings={"allow_extra_args": True})
@with_flags("score")
def score(
    ctx: typer.Context,
    preds: Annotated[
        str,
        typer.Argument(
            metavar="PREDS",
            help="Predictions: a file, folder, glob, s3:// or gs:// URL, or - for standard input.",
            autocompletion=further_values,
        ),
    ],
    truth: Annotated[
        str | None,
        typer.Argument(
            metavar="TRUTH", help="The truth, unless PREDS holds it too.", autocompletion=further_values
        ),
    ] = None,
    truth_flag: Annotated[str | None, typer.Option("--truth", hidden=True)] = None,  # as compare takes it
    **flags: object,
) -> None:
    """Score predictions against the truth.

    Examples:

    trajeval score preds.parquet truth.parquet -k 1 5 10 -m Recall NDCG
    trajeval score preds.npy truth.npy --meta users.csv --by weekday --ci
    python predict.py | trajeval score - truth.npy --fail-under Recall@5=0.30
    """
    from trajeval.api.score import run_score

    paths = [path for path in (preds, truth, *ctx.args, truth_flag) if path is not None]
    if len(paths) > 2:
        raise InputError(
            f"score takes PREDS and TRUTH, but got an extra path: {listed(paths)}. Put a glob in quotes."
        )
    options = checked("score", flags)
    with progress_bar() as progress:
        result = run_score(preds, truth_flag if truth is None else truth, options, progress)
    _report(result, result.notes, options)


@app.command(cls=GatedCommand)
@with_flags("compare")
def compare(
    runs: Annotated[
        list[str],
        typer.Argument(
            metavar="RUNS",
            help="Two or more predictions, each PATH or NAME=PATH. A repeated name or {seed} groups seeds.",
            autocompletion=further_values,
        ),
    ],
    truth: Annotated[
        str | None, typer.Option("--truth", metavar="FILE", help="The truth, unless each run holds it too.")
    ] = None,
    **flags: object,
) -> None:
    """Compare runs with the first or with --reference, by paired tests that respect users.

    Examples:

    trajeval compare old.parquet new.parquet --truth truth.parquet -k 5
    trajeval compare base=b.npy ours=seed{seed}.npy --truth truth.npy -o table.tex
    """
    from trajeval.api.compare import run_compare

    options = checked("compare", flags)
    with progress_bar() as progress:
        result = run_compare(runs, truth, options, progress)
    _report(result, result.notes, options)


@app.command("table", cls=SeveralValuesCommand)
@with_flags("table", panels=False)
def joined_table(
    comparisons: Annotated[
        list[str],
        typer.Argument(
            metavar="COMPARISONS",
            help="The JSON of compare for each data set, as PATH or NAME=PATH.",
            autocompletion=further_values,
        ),
    ],
    **flags: object,
) -> None:
    """Join stored comparisons into a table of models by data sets.

    Example:

    trajeval table NYC=nyc.json TKY=tky.json -m Recall@5 NDCG --percent -o table.tex
    """
    from trajeval.api.running import format_of
    from trajeval.api.table import run_table

    options = checked("table", flags)
    joined = run_table(comparisons, options)
    if options.output in (None, "-"):
        joined.write(sys.stdout, format_of(options), options.percent, options.digits)
    for note in joined.notes:
        say("note", note)


@app.command(cls=SeveralValuesCommand)
@with_flags("inspect")
def inspect(
    path: Annotated[str, typer.Argument(metavar="PATH", help="Any input.", autocompletion=further_values)],
    truth: Annotated[
        str | None,
        typer.Argument(metavar="TRUTH", help="A truth to pair it with.", autocompletion=further_values),
    ] = None,
    **flags: object,
) -> None:
    """Show what a file holds, how score would read it, and which flag changes that.

    Example:

    trajeval inspect preds.parquet
    """
    from trajeval.api.inspect import inspect as inspection_of
    from trajeval.render import table

    table.write(inspection_of(path, truth, checked("inspect", flags)))


def _baseline_names(incomplete: str) -> list[str]:
    return [name for name in BASELINES if name.startswith(incomplete)]


@app.command(cls=SeveralValuesCommand)
@with_flags("baseline", panels=False)
def baseline(
    kind: Annotated[
        str,
        typer.Argument(
            metavar="KIND", help=f"One of {', '.join(BASELINES)}.", autocompletion=_baseline_names
        ),
    ],
    truth: Annotated[str, typer.Argument(metavar="TRUTH", help="The rows to predict.")],
    **flags: object,
) -> None:
    """Write the predictions of a simple baseline, for score and compare.

    popular: the places most visited by anyone.
    frequent: the places most visited by the user.
    last: the place the user is in.
    markov: where the user went next from there, then frequent and popular.

    Example:

    trajeval baseline markov truth.parquet --history visits.csv -o markov.parquet
    """
    from trajeval.api.baseline import run_baseline

    options = checked("baseline", flags)
    options.check_for_baseline(kind)
    for note in run_baseline(kind, truth, options):
        say("note", note)
    if sys.stderr.isatty():
        say("note", f"Wrote {options.output}. Pass it to score or compare.")


@app.command(cls=PlainCommand)
def metrics() -> None:
    """List the metrics and their definitions."""
    from trajeval.render import table
    from trajeval.render.grid import Cell, Grid, Page

    rows = [
        [Cell(", ".join((metric.name, *metric.aliases))), Cell(metric.definition), Cell(metric.agrees_with)]
        for metric in all_metrics()
    ]
    grid = Grid(["Metric", "Value of a row", "Agrees with"], rows, labels=3)
    pooled = ", ".join(metric.name for metric in all_metrics() if not metric.is_mean)
    description = f"Each metric is the mean of its row values, except {pooled}."
    notes = [
        "A hit is a true location ranked within K. Names match in any letter case.",
        "NDCG@20 pins its own cut-off, and MRR@all has none.",
        "RR and AP are as in ir_measures, and names such as P_5 and ndcg_cut_10 as in trec_eval.",
    ]
    table.write(Page(description, [grid], notes))


def _report(result: "Presentable", notes: Sequence[str], options: Options) -> None:
    """Print the result of `score` or `compare`, its notes and its failed gates."""
    from trajeval.api.running import format_of

    if options.output in (None, "-"):
        result.write(sys.stdout, format_of(options), options.percent, options.digits, options.differences)
        sys.stdout.flush()
    for note in notes:
        say("note", note)
    failed = [gate["message"] for gate in result.gates if not gate["passed"]]
    for message in failed[:_MOST_FAILURES]:
        say("failed", printable(message))  # a line break here could only come from a slice's name
    if len(failed) > _MOST_FAILURES:
        say("failed", f"{len(failed) - _MOST_FAILURES:,} more gates. --json and --junit list all.")
    if failed:
        raise GateFailed
