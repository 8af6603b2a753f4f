"""Options that would do nothing. Each is refused with what it needs, since its user expects an effect."""

from collections.abc import Container, Mapping
from typing import TypeAlias, cast

from trajeval.core.errors import InputError
from trajeval.options.columns import INPUTS, Assignment
from trajeval.options.option import flag

Given: TypeAlias = Mapping[str, object]  # the checked values of the options that were given

_UNROUNDED_FORMATS = ("json", "csv")
_OPTIONAL_INPUTS = ("meta", "history", "locations", "vocab", "items", "bias", "exclude")
_OPTION_OF_INPUT = {"bias": "item_bias"}
# Without the second option the first would silently leave the protocol as it is.
_NEEDS = {
    "similarity": "items",
    "item_bias": "items",
    "exclude_by": "exclude",
    "exclude_seen": "history",
    "baselines": "history",
}


def refuse_idle(command: str, shell: bool, given: Given) -> None:
    """Raise an InputError for the first option that cannot have an effect."""
    _check_addressed_inputs(command, given)
    for name, needed in _NEEDS.items():
        if given.get(name) not in (None, False, ()) and needed not in given:
            raise InputError(f"{flag(name)} needs `{flag(needed)} FILE`.")
    if "breakdown" in given and not given.get("by"):
        raise InputError("--breakdown needs slices. Pass `--by COLUMN`.")
    if shell:  # a script may pass one set of flags to several commands
        return
    _check_intervals(command, given)
    for name in ("online", "current_column"):
        if command == "compare" and given.get(name) and not given.get("baselines"):
            raise InputError(f"{flag(name)} is for the baselines of --baselines. Name some, or leave it out.")
    if "seed" in given and given.get("test") != "permutation":
        raise InputError("--seed is for the permutation test. Pass `--test permutation`, or leave it out.")
    if given.get("trust_history") and "history" not in given:
        raise InputError("--trust-history vouches for a history. Pass `--history FILE`, or leave it out.")
    if "exclude_kind" in given and "exclude" not in given and command != "evaluator":
        raise InputError("--exclude-kind needs `--exclude FILE`.")
    if "time_format" in given and "history" not in given and "by" not in given:
        raise InputError("--time-format is for the times of `--history FILE` or `--by time:4`. Leave it out.")
    if command != "baseline":
        _check_something_is_written(given)
    _check_something_is_rounded(given)


def refuse_idle_in_baseline(kind: str, given: Given) -> None:
    """The same for the options that only some baselines use."""
    kind = kind.lower()
    if "current_column" in given and kind in ("popular", "frequent"):
        raise InputError(
            f"--current-column is for the baselines last and markov; {kind} does not use the current place."
        )
    if given.get("online") and kind == "last":
        raise InputError("--online is for the baselines that count visits; last learns nothing from them.")


def _check_intervals(command: str, given: Given) -> None:
    implying = [name for name in ("confidence", "html") if name in given]
    if given.get("ci") is False:
        if command == "compare":
            raise InputError("compare always gives intervals. Leave out --ci.")
        if implying:
            raise InputError(
                f"{flag(implying[0])} needs intervals. Pass `--ci`, or leave out one of the two."
            )
    has_intervals = command == "compare" or given.get("ci") or implying
    if "cluster" in given and not has_intervals:
        raise InputError("--cluster only changes intervals. Pass `--ci`, or leave it out.")


def _style_options(given: Given) -> list[str]:
    """Those of --percent and --digits that no report or plot is there to use."""
    names = []
    if given.get("percent") and "html" not in given and "plot" not in given:
        names.append("percent")
    if "digits" in given and "html" not in given:
        names.append("digits")
    return names


def _check_something_is_written(given: Given) -> None:
    """From Python nothing is printed, so a format needs a file."""
    instead = "call result.to_text(format, percent, digits)"
    if given.get("differences") and "output" not in given:
        raise InputError(
            "--differences needs a file to write. Pass `--output FILE`, or call "
            "result.to_text(format, differences=True)."
        )
    if given.get("output") == "-":
        raise InputError(f"--output needs a file name. To print the result, {instead}.")
    names = [name for name in ("format", "json") if given.get(name)] + _style_options(given)
    if names and "output" not in given:
        raise InputError(f"{flag(names[0])} needs a file to write. Pass `--output FILE`, or {instead}.")


def _check_something_is_rounded(given: Given) -> None:
    _, dot, suffix = str(given.get("output", "")).lower().rpartition(".")
    chosen = "json" if given.get("json") else given.get("format")
    if chosen is None and dot:
        chosen = suffix
    names = _style_options(given)
    if names and chosen in _UNROUNDED_FORMATS:
        raise InputError(
            f"{flag(names[0])} needs a table, Markdown, LaTeX or a report; {str(chosen).upper()} always "
            "holds the exact values. Leave it out, or choose another --format."
        )


def absent_inputs(command: str, given: Container[str]) -> set[str]:
    absent = {name for name in _OPTIONAL_INPUTS if _OPTION_OF_INPUT.get(name, name) not in given}
    if command == "evaluator":  # the columns of update() are its meta, and it takes `exclude` too
        absent -= {"meta", "exclude"}
    if command == "baseline":
        absent.add("preds")
    return absent


def _check_addressed_inputs(command: str, given: Given) -> None:
    """--columns and --header may name only inputs that the run has."""
    if command == "inspect":  # its one path may be any input
        return
    absent = absent_inputs(command, given)
    assignments = cast(tuple[Assignment, ...], given.get("columns", ()))
    addressed = [("--columns", assignment.input) for assignment in assignments]
    headers = cast(dict[str, bool], given.get("header", {}))
    if len(headers) < len(INPUTS):  # a bare yes or no fills in every input, present or not
        addressed += [("--header", name) for name in headers]
    for option, name in addressed:
        if name not in absent:
            continue
        if command == "baseline" and name != "history":
            raise InputError(f"{option} names the input {name}, but a baseline reads only truth and history.")
        raise InputError(
            f"{option} names the input {name}, but there is none. Pass "
            f"`{flag(_OPTION_OF_INPUT.get(name, name))} FILE`."
        )
