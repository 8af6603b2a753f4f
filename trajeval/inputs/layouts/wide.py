"""One column per location. A column's name says which location it is, never its position."""

import fnmatch
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from trajeval.core.errors import InputError, listed
from trajeval.core.ids import Index
from trajeval.inputs import names
from trajeval.inputs.source import Source
from trajeval.inputs.values import as_labels

_NUMBERED = re.compile(r"(|.*[^0-9])([0-9]{1,18})(?:\.0)?", re.DOTALL)
SCORE_PREFIXES = (*names.SCORES, "logit", "prob", "proba")
RANK_PREFIXES = (*names.RANKED, "rank", "top")


class Wide(NamedTuple):
    columns: list[str]  # in the order of their locations
    ids: Index | None  # None if the columns are numbered from 0 without a gap
    prefix: str = ""


def _by_number(columns: Sequence[str]) -> dict[str, list[tuple[int, str]]]:
    groups: dict[str, list[tuple[int, str]]] = {}
    for column in columns:
        if match := _NUMBERED.fullmatch(column.strip()):
            prefix, number = match[1].lower(), int(match[2])
            if prefix == "-":
                prefix, number = "", -number
            groups.setdefault(prefix, []).append((number, column))
    return groups


def _numbered(source: Source, prefix: str, members: list[tuple[int, str]]) -> Wide:
    numbers, columns = zip(*sorted(members), strict=True)
    ids = Index(np.array(numbers))
    if (twice := ids.first_repeat()) is not None:
        raise InputError(
            f"{source.name}: {listed(columns[twice - 1 : twice + 1])} name one location. Drop one."
        )
    plain = numbers[0] == 0 and numbers[-1] == len(numbers) - 1
    return Wide(list(columns), None if plain else ids, prefix.strip("_-. "))


def _by_name(columns: Sequence[str], spelled: Sequence[str], vocab: Index | None) -> Wide:
    codes = as_labels(np.array(spelled, dtype=str)).codes
    order = np.argsort(codes if vocab is None else vocab.find(codes), kind="stable")
    order = order if vocab is None else order[vocab.find(codes[order]) >= 0]
    return Wide([columns[at] for at in order], Index(codes[order]))


def find_wide(source: Source, columns: Sequence[str], vocab: Index | None) -> Wide | None:
    """Columns named by integers, by one shared prefix and an integer, or in the vocabulary."""
    groups = {prefix: members for prefix, members in _by_number(columns).items() if len(members) > 1}
    if vocab is not None and len(columns) > 1:
        named = _by_name(columns, columns, vocab)
        if len(named.columns) >= max([2, *map(len, groups.values())]):
            return named
    if len(groups) > 1:
        likely = [prefix for prefix in groups if prefix.strip("_-. ") in ("", *SCORE_PREFIXES)]
        paired = any(
            prefix.strip("_-. ") in RANK_PREFIXES or "id" in prefix or "loc" in prefix for prefix in groups
        )
        if len(likely) != 1 or paired:
            patterns = listed(f"{prefix}*" for prefix in groups)
            raise InputError(
                f"{source.name}: {patterns} could each be the predictions. Choose with --pred-column."
            )
        groups = {likely[0]: groups[likely[0]]}
    return next((_numbered(source, *group) for group in groups.items()), None)


def chosen_wide(source: Source, patterns: Sequence[str], vocab: Index | None) -> Wide:
    """The columns that `--pred-column` matches. What a pattern's `*` stands for is the location."""
    tests = [re.compile(fnmatch.translate(pattern), re.IGNORECASE) for pattern in patterns]
    columns = [name for name in source.columns if any(test.match(name) for test in tests)]
    if len(patterns) == 1 and patterns[0] == "*":
        columns = [name for name in columns if names.normal(name) not in names.KNOWN]
    if not columns:
        raise InputError(
            f"{source.name}: --pred-column {listed(patterns)} matches nothing; {source.listing()}."
        )
    head, star, tail = patterns[0].partition("*")
    plain = star and len(patterns) == 1 and not re.search(r"[*?\[]", head + tail)
    spelled = [name[len(head) : len(name) - len(tail)] if plain else name for name in columns]
    for attempt in (columns, spelled) if vocab is not None else ():
        if len((named := _by_name(columns, attempt, vocab)).columns) == len(columns):
            return named
    groups = _by_number([name.removesuffix(tail) if plain else name for name in columns])
    if len(groups) == 1 and len(members := next(iter(groups.values()))) == len(columns):
        return _numbered(
            source, next(iter(groups)), [(n, name) for (n, _), name in zip(members, columns, strict=True)]
        )
    return _by_name(columns, spelled, None)
