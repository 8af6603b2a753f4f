"""Settings that come from a file: any from TOML, and a few from JSON such as LibCity's."""

import json
import os
from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any

from trajeval.core.errors import InputError, shown
from trajeval.options.keywords import OPTIONS, options_of
from trajeval.options.option import Panel
from trajeval.options.protocol_file import is_toml, junit_in, options_in

_GATES = [name for name, option in OPTIONS.items() if option.panel is Panel.GATES]
_SETTINGS = ["metrics", "topk", "ties", *_GATES]
_ONE_SLIP = 0.87  # the similarity of a gate's name to the same with one wrong letter


def read_json(path: str, what: str) -> Any:
    """The content of a JSON file. `what` says in an error what the file is for."""
    try:
        with open(path, encoding="utf-8-sig") as file:
            return json.load(file)
    except OSError as error:
        raise InputError(f"{path}: cannot read {what}: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: {what} must be JSON in UTF-8: {error}.") from None


def configured(config: object, command: str) -> dict[str, object]:
    """The options that a configuration stands for. As JSON or a dict, it may hold other things."""
    if is_toml(config):
        return options_in(str(config), command)
    name = "config"
    if isinstance(config, str | os.PathLike):
        name = os.fspath(config)
        config = read_json(name, "the configuration")
    if not isinstance(config, Mapping):
        raise InputError(f'{name}: expected an object such as {{"metrics": ["Recall"], "topk": 5}}.')
    method = config.get("evaluate_method", "popularity")
    if method not in ("popularity", "sample"):
        raise InputError(f"{name}: evaluate_method must be 'popularity' or 'sample', not {shown(method)}.")
    settings: dict[str, object] = {"truth_first": True} if method == "sample" else {}
    for key, value in config.items():
        try:
            if option := _option_for(str(key), value, command):
                settings[option] = value
        except InputError as error:
            raise InputError(f"{name}: {key}: {error}") from None
    return {option: value for option, value in settings.items() if option in options_of(command)}


def _option_for(key: str, value: object, command: str) -> str | None:
    """The option that an entry sets, if any. A gate is honoured or refused, and never passed over."""
    option = key.strip("-").replace("-", "_")
    if option not in _SETTINGS:
        if near := get_close_matches(option.lower(), _GATES, n=1, cutoff=_ONE_SLIP):
            raise InputError(f"there is no such gate. Did you mean {near[0]}?")
        return None
    if value is None or OPTIONS[option].checked(value) is False:
        return None
    if option not in options_of(command) and "metrics" in options_of(command):
        raise InputError("only compare has this gate. Run that, or take the gate out of the file.")
    return option


def junit_path(path: str, command: str) -> str | None:
    """Where a configuration wants its JUnit file, however faulty its other entries are."""
    if is_toml(path):
        junit = junit_in(path, command)
    else:
        config = read_json(path, "the configuration")
        junit = config.get("junit") if isinstance(config, Mapping) else None
    return junit if isinstance(junit, str) else None
