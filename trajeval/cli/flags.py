"""The table of options, as the flags of a Typer command."""

import inspect
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer
from typer.core import TyperCommand, TyperGroup, TyperOption

from trajeval.cli.error_report import errors_as_junit
from trajeval.cli.several import one_value_per_flag
from trajeval.core.errors import InputError
from trajeval.options import OPTIONS, Option, Options, flag, options_of
from trajeval.options.option import Panel
from trajeval.options.spelling import for_shell
from trajeval.options.values import DATA

if TYPE_CHECKING:
    from typer._click import Command, Context, HelpFormatter
    from typer._click.shell_completion import CompletionItem

Function = TypeVar("Function", bound=Callable[..., None])

_OPEN_OPTION = "trajeval.open_option"  # where a context keeps `Line.open_option`
_WORDS = "trajeval.words"  # where it keeps the words that it was given
_TRUTH = Option("The truth, which is a flag but no keyword.", None, DATA, Panel.COMMON)


def with_flags(command: str, panels: bool = True) -> Callable[[Function], Function]:
    """A decorator that shows Typer a parameter for each of a command's options, in place of `**flags`."""

    def add_flags(function: Function) -> Function:
        signature = inspect.signature(function)
        parameters = [one for one in signature.parameters.values() if one.kind is not one.VAR_KEYWORD]
        parameters += [_parameter(name, option, panels) for name, option in options_of(command).items()]
        vars(function)["__signature__"] = signature.replace(parameters=parameters)
        return function

    return add_flags


def _parameter(name: str, option: Option, panels: bool) -> inspect.Parameter:
    def complete(incomplete: str) -> list[str]:
        return _completions(option, incomplete)

    spellings = [flag(name), option.short] if option.short else [flag(name)]
    has_completions = option.parser.choices or option.parser.completions
    info = typer.Option(
        *spellings,
        help=for_shell(option.explanation),
        metavar=option.metavar,
        show_default=False,
        rich_help_panel=option.panel.value if panels else None,
        autocompletion=complete if has_completions else None,
    )
    accepted = list[str] if option.parser.repeatable or option.only_once else option.parser.shell_type
    # The default is None for all, so that `Options` can tell which flags were given.
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[accepted | None, info]
    )


def checked(command: str, flags: Mapping[str, object]) -> Options:
    """The options of a run, from the values that Typer parsed."""
    given = dict(flags)
    for name, value in flags.items():
        if OPTIONS[name].only_once and isinstance(value, list):
            if len(value) > 1:
                raise InputError(f"{flag(name)} takes one file. Run once for each.")
            given[name] = value[0]
    return Options(command, shell=True, **given)


def _completions(option: Option, incomplete: str) -> list[str]:
    words = option.parser.completions() if option.parser.completions else option.parser.choices
    return [word for word in words if word.startswith(incomplete)]


def further_values(ctx: typer.Context, incomplete: str) -> list[str]:
    """Completions for a word that may be a path, or one more value of the flag before it."""
    option = ctx.meta.get(_OPEN_OPTION)
    return _completions(option, incomplete) if option and incomplete else []


def _hide_type_of_switches(command: "Command", ctx: "Context") -> None:
    """Typer shows <bool> beside a switch, as if it took a value."""
    for param in command.get_params(ctx):
        if isinstance(param, TyperOption) and param.is_flag:
            param.metavar = ""


class Group(TyperGroup):
    """The program as a whole."""

    def format_help(self, ctx: "Context", formatter: "HelpFormatter") -> None:
        _hide_type_of_switches(self, ctx)
        super().format_help(ctx, formatter)


class PlainCommand(TyperCommand):
    """A command with no options from the table."""

    def format_help(self, ctx: "Context", formatter: "HelpFormatter") -> None:
        _hide_type_of_switches(self, ctx)
        super().format_help(ctx, formatter)


class SeveralValuesCommand(PlainCommand):
    """A command whose flags may take several values."""

    def parse_args(self, ctx: "Context", args: list[str]) -> list[str]:
        assert self.name
        counts = [param.nargs for param in self.params if param.param_type_name == "argument"]
        most_paths = None if -1 in counts else sum(counts)
        try:
            line = one_value_per_flag(args, options_of(self.name) | {"truth": _TRUTH}, most_paths)
        except InputError:
            if ctx.resilient_parsing:  # completion, which has no place for an error
                return super().parse_args(ctx, args)
            raise
        ctx.meta[_OPEN_OPTION] = line.open_option
        return super().parse_args(ctx, line.words)

    def shell_complete(self, ctx: "Context", incomplete: str) -> list["CompletionItem"]:
        """Typer asks here once the paths are all given. A word is then one more value of the last flag."""
        option = ctx.meta.get(_OPEN_OPTION)
        if option and not incomplete.startswith("-"):
            options = options_of(str(self.name))
            param = next(param for param in self.params if options.get(param.name or "") is option)
            return param.shell_complete(ctx, incomplete)
        return super().shell_complete(ctx, incomplete)


class GatedCommand(SeveralValuesCommand):
    """A command with gates, whose JUnit file also tells of an error."""

    def parse_args(self, ctx: "Context", args: list[str]) -> list[str]:
        ctx.meta[_WORDS] = [] if ctx.resilient_parsing else list(args)  # completion writes nothing
        with errors_as_junit(str(self.name), ctx.meta[_WORDS]):
            return super().parse_args(ctx, args)

    def invoke(self, ctx: "Context") -> object:
        with errors_as_junit(str(self.name), ctx.meta[_WORDS]):
            return super().invoke(ctx)
