"""Flags that take several values, as in `--topk 1 5 10`.

Typer gives a flag one value, so each further value gets a copy of its flag before Typer reads the line. Only
the words decide where the values end, and never the files that happen to exist.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from difflib import get_close_matches
from typing import NamedTuple

from trajeval.core.errors import InputError
from trajeval.options import INPUTS, ROLES, Option, flag
from trajeval.options.values import BASELINES, metric_names

_FLAG = re.compile(r"--|-[A-Za-z]")  # neither a lone - nor a negative number
_DATA_SUFFIX = re.compile(
    r"\.(parquet|pq|np[yz]|[ct]sv|jsonl?|ndjson|gz|bz2|zst|arrows?|ipc|feather|safetensors|txt|trec|qrels)$",
    re.IGNORECASE,
)
_NUMBER = re.compile(r"[-+]?[0-9.]*[0-9][0-9.]*(e-?[0-9]+)?%?")
_NEAR_MISS = 0.75  # the similarity of two four-letter words with two letters swapped


class Line(NamedTuple):
    words: list[str]  # with one value for each flag
    open_option: Option | None  # the option that one more word could be a value of


def one_value_per_flag(words: Sequence[str], options: Mapping[str, Option], most_paths: int | None) -> Line:
    """Rewrite a command's words, so that `-k 1 5` becomes `-k 1 --topk 5`."""
    names = {flag(name): name for name in options}
    names |= {option.short: name for name, option in options.items() if option.short}
    rewritten: list[str] = []
    paths = 0
    name: str | None = None  # of the option whose values are being read
    lacks_value = False
    for at, word in enumerate(words):
        if lacks_value:
            if word.startswith("--") or word in (*names, "-h"):  # Typer would take it for the value
                raise InputError(f"{words[at - 1]} needs a value.")
            lacks_value = False
        elif word == "--":
            return Line([*rewritten, *words[at:]], None)
        elif _FLAG.match(word):
            spelled = word.partition("=")[0] if word.startswith("--") else word[:2]
            name = names.get(spelled)
            lacks_value = name is not None and word == spelled and not options[name].is_switch
        elif name and options[name].parser.several and (paths == most_paths or _is_value(name, word)):
            rewritten.append(flag(name))
        else:
            name = None
            paths += 1
        rewritten.append(word)
    return Line(rewritten, options[name] if name and options[name].parser.several else None)


def _is_value(name: str, word: str) -> bool:
    """Whether a word after a flag's first value is a further value, or a near miss of one."""
    if _DATA_SUFFIX.search(word):
        return False
    if name == "columns":  # a column may look like a path, as the pattern p_* does
        return _is_assignment(word)
    if word in ("-", ".", "..") or re.search(r"[/\\*]", word):
        return False
    if name not in _FORMS:
        return True
    return any(_FORMS[name](part) for part in word.split(","))


def _is_near(word: str, known: Iterable[str]) -> bool:
    return bool(get_close_matches(word.lower(), [one.lower() for one in known], cutoff=_NEAR_MISS))


def _is_cut_off(word: str) -> bool:
    return all(_NUMBER.fullmatch(part) or _is_near(part, ["all"]) for part in word.split())


def _is_metric(word: str) -> bool:
    if "=" in word:  # a named run
        return False
    without_number = re.sub(r"[0-9.]+m$|[._][0-9]+$", "", word)  # as in Within500m and P_5
    return "@" in word or _is_near(word, metric_names()) or _is_near(without_number, metric_names())


def _is_threshold(word: str) -> bool:
    label, equals, number = word.partition("=")
    if equals and "@" not in label and not _NUMBER.fullmatch(number):  # a named run
        return False
    return _is_metric(label)


def _is_drop(word: str) -> bool:
    return bool(_NUMBER.fullmatch(word)) or _is_threshold(word)


def _is_assignment(word: str) -> bool:
    target, equals, _ = word.partition("=")
    input_name, _, role = target.rpartition(".")
    return bool(equals) and "/" not in target and (_is_near(role, ROLES) or input_name in INPUTS)


def _is_header(word: str) -> bool:
    answer = word.rpartition("=")[2]
    return _is_near(answer, ["yes", "no", "true", "false"])


_FORMS: dict[str, Callable[[str], bool]] = {
    "topk": _is_cut_off,
    "metrics": _is_metric,
    "fail_under": _is_threshold,
    "fail_over": _is_threshold,
    "max_drop": _is_drop,
    "header": _is_header,
    "baselines": lambda word: _is_near(word, [*BASELINES, "none"]),
}
