"""Help and usage errors, from a typer app that is built from the table of options."""

import inspect
from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Annotated, Any

import typer

from trajeval import __version__
from trajeval.cli import dispatch
from trajeval.cli.arguments import PATHS
from trajeval.options import OPTIONS, Option, flag

_ARGUMENTS: dict[str, dict[str, tuple[Any, str]]] = {
    "score": {
        "preds": (str, "Predictions: a file, folder, glob, s3:// or gs:// URL, or - for standard input."),
        "truth": (str | None, "The truth, unless PREDS holds it too."),
    },
    "compare": {
        "runs": (list[str], "Two or more predictions, each PATH or NAME=PATH. The first is the baseline.")
    },
    "inspect": {"path": (str, "Any input."), "truth": (str | None, "A truth to pair it with.")},
    "baseline": {"kind": (str, "popular, frequent, last or markov."), "truth": (str, "The rows to predict.")},
    "metrics": {},
}


def _parameter(name: str, kind: Any, info: Any, default: Any) -> inspect.Parameter:
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind, info]
    )


def _flag(name: str, option: Option) -> inspect.Parameter:
    usual = " ".join(map(str, option.default)) if option.many else option.default
    shown = f" Default: {usual}." if usual not in (None, "", False) and name != "max_drop" else ""
    choices = option.metavar.split("|") if option.metavar.islower() else []
    text = option.help + (f" One of {', '.join(choices)}." if choices else "") + shown
    info = typer.Option(
        flag(name),
        help=text,
        metavar="WORD" if choices else option.metavar or None,
        rich_help_panel=option.panel,
    )
    if not option.metavar:
        return _parameter(name, bool, info, False)
    return _parameter(name, list[str] | None if option.many else str | None, info, None)


def _command(command: str) -> Callable[..., None]:
    arguments = _ARGUMENTS[command]

    def invoke(**values: Any) -> None:
        given = [values.pop(name) for name in arguments]
        paths = given[0] if command == "compare" else [path for path in given if path is not None]
        raise typer.Exit(dispatch(command, paths, {name: value for name, value in values.items() if value}))

    parameters = [
        _parameter(
            name,
            kind,
            typer.Argument(metavar=name.upper(), help=text),
            None if kind == str | None else inspect.Parameter.empty,
        )
        for name, (kind, text) in arguments.items()
    ]
    if command == "compare":
        info = typer.Option("--truth", metavar="FILE", help="The truth, unless each run holds it too.")
        parameters.append(_parameter("truth", str | None, info, None))
    parameters += [_flag(name, option) for name, option in OPTIONS.items() if command in option.commands]
    invoke.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    invoke.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    invoke.__doc__ = import_module(f"trajeval.cli.{command}").__doc__
    return invoke


def _show_version(asked: bool) -> None:
    if asked:
        print(f"trajeval {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Score next-location prediction and top-K ranking.

    trajeval score preds.parquet truth.parquet --topk 5 --metrics Recall NDCG

    Exit codes: 0 done, 1 a gate failed, 2 bad usage or input, 3 a bug in trajeval.
    """


def run_typer(arguments: Sequence[str]) -> int:
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_root)
    for command in PATHS:
        app.command(command)(_command(command))
    try:
        typer.main.get_command(app).main(list(arguments), prog_name="trajeval")
    except SystemExit as stop:
        if stop.code == 1:  # how typer ends on a closed pipe
            raise BrokenPipeError from None
        return int(stop.code or 0)
    return 0
