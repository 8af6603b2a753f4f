"""Options from a TOML file. Those at its top are for every command, and those in a section for one."""

import os
import re
import tomllib
from collections.abc import Mapping

from trajeval.core.errors import InputError, shown
from trajeval.options import values
from trajeval.options.columns import INPUTS, Assignment
from trajeval.options.keywords import KEYWORDS, OPTIONS, options_of
from trajeval.options.option import Panel
from trajeval.options.suggesting import did_you_mean

Table = dict[str, object]

_NAMING_FILES = (values.PATH, values.PATH_OR_SWITCH, values.DATA, values.DATA_PER_RUN)
_NOT_RELATIVE = re.compile(r"-$|~|[a-z0-9]+://")
_JUDGING = ("score", "compare", "evaluator")
_ARGUMENTS = ("preds", "truth", "runs")
_INPUTS_OF_ROLE = {  # of the roles that not every run has an input for
    **{role: {"preds"} for role in ("ranking", "candidates", "score", "rank")},
    **{role: {"truth"} for role in ("label", "grade")},
    **{role: {"locations"} for role in ("lat", "lon", "point")},
    "position": {"vocab"},
    "embedding": {"preds", "items"},
    "bias": {"items", "bias"},
}


def is_toml(config: object) -> bool:
    return isinstance(config, str) and config.lower().endswith(".toml")


def options_in(path: str, command: str) -> dict[str, object]:
    """The options that a command takes from the file. The keys of the other commands are checked too."""
    try:
        entries = _entries_for(path, command)
        return {name: value for name, value in entries.items() if _is_taken(name, value, command)}
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def junit_in(path: str, command: str) -> object:
    """Where the file wants its JUnit file, however faulty its other entries are."""
    top, sections = _read(path)
    return _starting_from(os.path.dirname(path), (top | sections.get(command, {})).get("junit"), "junit")


def _entries_for(path: str, command: str) -> Table:
    """The top of the file and the command's section, by option, with paths that start from the file."""
    top, sections = _read(path)
    own = {name: _by_option(section, name) for name, section in sections.items()}
    entries = _by_option(top, None) | own.get(command, {})
    folder = os.path.dirname(path)
    return {
        name: _starting_from(folder, value, name) if OPTIONS[name].parser in _NAMING_FILES else value
        for name, value in entries.items()
    }


def _read(path: str) -> tuple[Table, dict[str, Table]]:
    """The top of the file, and its sections."""
    try:
        with open(os.path.expanduser(path), encoding="utf-8-sig") as file:
            top = tomllib.loads(file.read())
    except OSError as error:
        raise InputError(f"cannot read the configuration: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"the configuration must be TOML in UTF-8: {error}.") from None
    sections = {name: top.pop(name) for name in KEYWORDS if isinstance(top.get(name), dict)}
    return top, sections


def _by_option(table: Table, section: str | None) -> Table:
    known = [name for name in (options_of(section) if section else OPTIONS) if name != "config"]
    entries: dict[str, object] = {}
    for key, value in table.items():
        name = key.replace("-", "_")
        if name in _ARGUMENTS:
            raise InputError(f"{key} is an argument, and no option. Give it with each command.")
        if name not in known:
            hint = "" if name in OPTIONS else did_you_mean(name, known if section else [*known, *KEYWORDS])
            raise InputError(f"{f'[{section}] has' if section else 'there is'} no option {shown(key)}.{hint}")
        if name in entries:
            raise InputError(f"{name} is there in two spellings. Keep one.")
        entries[name] = _with_dotted_keys(value) if isinstance(value, dict) else value
    return entries


def _with_dotted_keys(table: Mapping[str, object]) -> dict[str, object]:
    """TOML reads `history.time = …` as a table within a table."""
    flat: dict[str, object] = {}
    for key, value in table.items():
        if isinstance(value, dict):
            flat |= {f"{key}.{inner}": item for inner, item in value.items()}
        else:
            flat[key] = value
    return flat


def _starting_from(folder: str, value: object, name: str) -> object:
    is_per_run = OPTIONS[name].parser is values.DATA_PER_RUN
    if is_per_run and isinstance(value, dict):
        value = [f"{run}={path}" for run, paths in value.items() for path in values.items_of(paths)]
    if is_per_run and isinstance(value, list):
        return [_starting_from(folder, item, name) for item in value]
    if not isinstance(value, str) or not value.strip() or _NOT_RELATIVE.match(value):
        return value
    path = os.path.join(folder, value)
    if is_per_run and (named := re.fullmatch("([^/=]+)=(.+)", value)) and not os.path.exists(path):
        return f"{named[1]}={_starting_from(folder, named[2], name)}"
    return path


def _is_taken(name: str, value: object, command: str) -> bool:
    """An option of another command is passed over, unless it is a gate that this run would seem to pass."""
    option = OPTIONS[name]
    try:
        if name in options_of(command):
            option.checked(value)
            return True
        if option.panel is Panel.GATES and command in _JUDGING and option.checked(value):
            raise InputError("only compare has this gate. Move it to the section [compare].")
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    return False


def columns_in_use(columns: tuple[Assignment, ...], absent: set[str]) -> tuple[Assignment, ...]:
    """Without those that are only for these inputs."""

    def inputs_of(one: Assignment) -> set[str]:
        return {one.input} if one.input else _INPUTS_OF_ROLE.get(one.role, set(INPUTS))

    return tuple(one for one in columns if inputs_of(one) - absent)
