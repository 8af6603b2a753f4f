"""Splitting a command line, in which a flag can take several values before or after the paths."""

import os
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from trajeval.core.errors import InputError
from trajeval.options import OPTIONS, flag

# The fewest and the most paths of each command.
PATHS = {"score": (1, 2), "compare": (1, 10**6), "inspect": (1, 2), "baseline": (2, 2), "metrics": (0, 0)}
_LIKE_A_PATH = re.compile(
    r"^-$|[/\\*]|\.(parquet|pq|np[yz]|[ct]sv|jsonl?|gz|arrows?|feather|safetensors|txt)$"
)


class Parsed(NamedTuple):
    command: str
    paths: list[str]
    given: dict[str, Any]
    complete: bool  # whether nothing is unknown or missing
    spelled_out: list[str]  # the same command line, with one value per flag


def _takes_several(name: str) -> bool:
    return (
        name in OPTIONS
        and OPTIONS[name].many
        and (OPTIONS[name].metavar.partition("|")[0][-3:] == "..." or name.startswith("fail"))
    )


def _continues(name: str, word: str, wants_paths: bool) -> bool:
    """Whether a word after a flag's first value is a further value, rather than a path."""
    if word.startswith("--") or word in ("-", "-h"):
        return False
    if name in ("metrics", "topk", "fail_under", "fail_over"):
        try:
            for value in filter(None, word.split(",")):
                OPTIONS[name].parse(value)
            return True
        except InputError:
            pass
    path = word.partition("=")[2] or word
    return not (_LIKE_A_PATH.search(path) or (wants_paths and os.path.exists(path)))


def parse(arguments: Sequence[str]) -> Parsed:
    command, *words = arguments or [""]
    if command not in PATHS:
        return Parsed(command, [], {}, False, list(arguments))
    known = {flag(name): name for name, option in OPTIONS.items() if command in option.commands}
    known |= {"--truth": "truth"} if command in ("score", "compare") else {}
    fewest, most = PATHS[command]
    paths, unknown, flags = list[str](), list[str](), list[str]()
    given: dict[str, Any] = {}
    while words:
        word = words.pop(0)
        spelled, equals, value = word.partition("=")
        name = known.get(spelled, "")
        if word == "--":
            paths, words = paths + words, []
        elif not word.startswith("-") or word == "-":
            paths.append(word)
        elif name in OPTIONS and not OPTIONS[name].metavar and not equals:
            given[name] = True
            flags.append(word)
        elif (
            not name
            or (name in OPTIONS and not OPTIONS[name].metavar)
            or not (equals or (words and words[0][:2] != "--"))
        ):
            unknown.append(word)
        else:
            if name == "against" and name in given:
                raise InputError("--against takes one earlier result. Run once for each.")
            values = [value if equals else words.pop(0)]
            while _takes_several(name) and words and _continues(name, words[0], len(paths) < most):
                values.append(words.pop(0))
            given[name] = (
                given.get(name, []) + values if name in OPTIONS and OPTIONS[name].many else values[0]
            )
            flags += [f"{spelled}={value}" for value in values]
    if command == "score" and "truth" in given:  # as compare takes it
        paths.append(given.pop("truth"))
        flags = [one for one in flags if not one.startswith("--truth=")]
    if command == "score" and len(paths) > most and not unknown:
        raise InputError(
            f"score takes PREDS and TRUTH, but got the extra {paths[most]!r}. Put a glob in quotes."
        )
    complete = not unknown and fewest <= len(paths) <= most
    return Parsed(
        command, paths, given, complete, [command, *flags, *unknown[:1], *([] if unknown else ["--", *paths])]
    )
