"""A column for each location or rank. A column's name says which location it is, never its position."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from trajeval.core import names
from trajeval.core.ids import Index
from trajeval.io.values import codes_of
from trajeval.reading.draft import Draft, Holds, PredictionColumns
from trajeval.reading.profile import Selection

_NUMBERED = re.compile(r"(|.*?[^0-9])((?<![^\W_])-)?([0-9]{1,20})(?:\.0)?", re.DOTALL)
_SCORE_PREFIXES = (*names.SCORES, "logit", "prob", "proba")
_RANK_PREFIXES = (*names.RANKING, *names.PREDICTION, *names.CANDIDATES, *names.RANK, "top")


class Numbered(NamedTuple):
    """Columns named by one prefix and an integer, in the order of those."""

    prefix: str
    numbers: tuple[int, ...]
    columns: tuple[str, ...]

    @property
    def holds(self) -> Holds:
        if names.is_among(self.prefix, _SCORE_PREFIXES):
            return Holds.SCORES
        return Holds.IDS_BY_NAME if names.is_among(self.prefix, _RANK_PREFIXES) else Holds.UNSAID

    @property
    def is_named(self) -> bool:
        return not self.prefix or self.holds is not Holds.UNSAID

    @property
    def pattern(self) -> str:
        """What `--pred-column` calls them."""
        return f"{self.prefix}[-0-9]*" if not self.prefix else f"{self.prefix}*"

    def locations(self) -> Index | None:
        """None if they count from 0 without a gap."""
        if self.numbers == tuple(range(len(self.numbers))):
            return None
        return Index(np.array([number % 2**64 for number in self.numbers], np.uint64).view(np.int64))


def numbered(columns: Sequence[str], suffix: str = "") -> list[Numbered]:
    """The columns that end in an integer, grouped by what comes before it."""
    return list(_numbered(tuple(columns), suffix))


@lru_cache(maxsize=2)  # several rules ask, and there may be a column for each of very many locations
def _numbered(columns: tuple[str, ...], suffix: str) -> list[Numbered]:
    groups: dict[str, list[tuple[int, str, str]]] = {}
    for column in columns:
        match = _NUMBERED.fullmatch(column.strip().removesuffix(suffix))
        if match and int(match[3]) < 2**64:
            number = int((match[2] or "") + match[3])
            groups.setdefault(match[1].lower().strip("_-. "), []).append((number, column, match[1]))
    found = []
    for members in groups.values():
        numbers, ordered, prefixes = zip(*sorted(members), strict=True)
        found.append(Numbered(min(prefixes, key=len), numbers, ordered))
    return found


def by_numbers(draft: Draft, group: Numbered) -> PredictionColumns:
    """Labels such as loc_7 or 007 name their columns in full, and other labels by their numbers."""
    wide = PredictionColumns(Selection(group.columns), group.holds, locations=group.locations())
    label = draft.label
    if draft.vocab is None and label is not None and set(label.words) & set(group.columns):
        return replace(wide, locations=Index(codes_of(group.columns)))
    return wide


def by_vocabulary(vocab: Index, columns: Sequence[str], spelled: Sequence[str]) -> PredictionColumns:
    """The columns that are spelled as an id of the vocabulary, in its order."""
    codes = codes_of(spelled)
    places = vocab.find(codes)
    order = np.argsort(places, kind="stable")[np.count_nonzero(places < 0) :]
    return PredictionColumns(
        Selection(tuple(columns[at] for at in order.tolist())), locations=Index(codes[order])
    )


def by_patterns(draft: Draft, patterns: Sequence[str]) -> PredictionColumns:
    """The columns that a flag lists. What a lone pattern's `*` stands for is the location."""
    taken = draft.truth_columns.columns if draft.holder is draft.preds else ()
    columns: list[str] = []
    for pattern in patterns:
        matched = [name for name in draft.preds.matching(pattern) if name not in taken]
        if not matched:
            raise draft.preds.lacks(pattern, "the predictions")
        columns += matched
    columns = list(dict.fromkeys(columns))
    head, star, tail = patterns[0].partition("*")
    if not star or len(patterns) > 1 or re.search(r"[*?\[]", head + tail):
        head = tail = ""
    spelled = [name[len(head) : len(name) - len(tail)] for name in columns]
    if draft.vocab is not None:
        for spelling in (columns, spelled):
            wide = by_vocabulary(draft.vocab, columns, spelling)
            if len(wide.values.columns) == len(columns):
                return wide
    groups = numbered(columns, tail)
    if len(groups) == 1 and len(groups[0].columns) == len(columns):
        return by_numbers(draft, groups[0])
    in_full = draft.label is not None and set(draft.label.words) & set(columns)
    return PredictionColumns(
        Selection(tuple(columns)), locations=Index(codes_of(columns if in_full else spelled))
    )
