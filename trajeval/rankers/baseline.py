"""A baseline's candidates, which were cut off: they give the value of the whole list, or an error."""

import re
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from trajeval.core.arrays import Array, Ragged, runs
from trajeval.core.errors import InputError, refuse, shown
from trajeval.core.exclusion import is_excluded
from trajeval.core.ids import is_padding
from trajeval.core.placements import ALL
from trajeval.core.ranked import Count, Marks
from trajeval.core.truth import Truth
from trajeval.rankers.candidates import ScoredCandidates
from trajeval.rankers.predictions import Placed

_RECORD = re.compile(r"(?:([a-z]+) )?(online|offline)(?: depth=([1-9][0-9]{0,18}))?")
_OTHER_TRUTH = (
    "this baseline was written for another truth, and does not list the whole tie that this row's may be in. "
    "Write it again for this truth."
)
_TOO_SHORT_TO_EXCLUDE = (
    "once the excluded ids are gone, this baseline's list is too short to be exact. Write it again with a "
    "larger `--depth`."
)


def longest_list(depth: int) -> int:
    """The places that are listed of a tie at the cut. A true location may follow them."""
    return max(100, 2 * depth)


def truth_checks(true_ids: Ragged) -> Array:
    """A code for each row's distinct true ids, short enough to survive a spreadsheet."""
    return Truth(true_ids).hashes() & (2**40 - 1)


class Record(NamedTuple):
    """What a baseline's file says about itself, as in `markov offline depth=20`."""

    kind: str  # empty if the file does not say
    is_online: bool
    depth: int | None  # None if no list is cut

    @staticmethod
    def parse(text: str, file: str) -> "Record":
        if not (match := _RECORD.fullmatch(text)):
            raise InputError(f"{file}: {shown(text)} describes no baseline that is known. Write it again.")
        return Record(match[1] or "", match[2] == "online", int(match[3]) if match[3] else None)

    @property
    def _mode(self) -> str:
        return "online" if self.is_online else "offline"

    @property
    def title(self) -> str:
        return " ".join(filter(None, [self._mode, self.kind, "baseline"]))

    def __str__(self) -> str:
        return " ".join(filter(None, [self.kind, self._mode, f"depth={self.depth}" if self.depth else ""]))

    def marks(self, rows: int) -> Marks:
        return {Count.ONLINE if self.is_online else Count.OFFLINE: np.ones(rows, bool)}

    def too_deep(self, k: int) -> str:
        fix = (
            "Use metrics with a K, or `--baselines` in compare"
            if k == ALL
            else f"Write it again with `--depth {k}`, or use a lower K"
        )
        asked = "@all" if k == ALL else f"K = {k:,}"
        report = " A report's curve goes up to K = 20 at least." if k == 20 else ""
        return (
            f"this baseline is exact up to K = {self.depth:,}, and this row is not at {asked}. {fix}.{report}"
        )


@dataclass(slots=True)
class BaselineCandidates:
    """`checks` stand for the truth that each row was written for, if the file has them."""

    listed: ScoredCandidates
    record: Record
    checks: Array | None
    largest_k: int
    longest_tie: int | None = None  # where there are no checks, but the file states its depth
    sure: Array | None = None  # after an exclusion, how many of each row's ranks are still known

    def __len__(self) -> int:
        return len(self.listed)

    def __getitem__(self, rows: slice | Array) -> "BaselineCandidates":
        checks = None if self.checks is None else self.checks[rows]
        sure = None if self.sure is None else self.sure[rows]
        return replace(self, listed=self.listed[rows], checks=checks, sure=sure)

    def without(self, excluded: Ragged) -> "BaselineCandidates":
        """A cut list moves up, and its last tie may lose places that it does not list."""
        listed = self.listed.without(excluded)
        if not self.record.depth:
            return replace(self, listed=listed)
        scores, left = self.listed.scores, listed.scores
        lowest = np.full(len(self), np.inf)
        np.minimum.at(lowest, scores.row_index(), scores.values)
        in_open_tie = left.spread(self._unlisted > 0) & (left.values == left.spread(lowest))
        is_cut = (self._ranks >= self.record.depth) & (excluded.lengths > 0)
        return replace(self, listed=listed, sure=np.where(is_cut, left.count(~in_open_tie), ALL))

    def place(self, truth: Truth, depth: int) -> Placed:
        if self.sure is not None:
            refuse(self.sure < depth, _TOO_SHORT_TO_EXCLUDE)
        above, tied, marks = self.listed.place(truth, ALL)
        marks |= self.record.marks(len(self))
        is_place = ~is_padding(truth.ids.values)
        lacks_truth = truth.ids.count(is_place & (above < 0)) > 0
        # A true id that is not listed ranks below the last tie: if it were in it, it would have been added.
        may_be_tied = lacks_truth & (self._unlisted > 0)
        if self.checks is None:
            self._refuse_other_added_places(truth.ids)
            marks[Count.UNCHECKED] = may_be_tied
        else:
            refuse(may_be_tied & (self.checks != truth_checks(truth.ids.filter(is_place))), _OTHER_TRUTH)
        self._require(self.largest_k, self._ranks, lacks_truth)
        return Placed(above, tied, marks)

    def _refuse_other_added_places(self, true_ids: Ragged) -> None:
        """A place beyond the longest tie that is ever listed was added as the truth, and so shows that."""
        if self.longest_tie is None or self.listed.ids.longest() <= self.longest_tie:
            return
        ids, scores = self.listed.ids, self.listed.scores
        ties = runs(scores.row_index(), scores.values)
        added = ids.filter(ties.slot_index() >= self.longest_tie)
        refuse(added.count(~is_excluded(added, true_ids)) > 0, _OTHER_TRUTH)

    def top(self, k: int) -> Ragged:
        if self.record.depth:
            self._require(k, np.minimum(self.listed.ids.lengths, longest_list(self.record.depth)), True)
        return self.listed.top(k)

    @property
    def _unlisted(self) -> Array:
        assert self.listed.unlisted is not None
        return self.listed.unlisted

    @property
    def _ranks(self) -> Array:
        """How many each row accounts for."""
        return np.asarray(self.listed.ids.lengths + self._unlisted)

    def _require(self, k: int, known: Array, matters: Array | bool) -> None:
        """Refuse a row that knows fewer than `k` ranks. A list shorter than the depth is whole."""
        if self.record.depth and k > self.record.depth:
            refuse(matters & (self._ranks >= self.record.depth) & (known < k), self.record.too_deep(k))

    def longest(self) -> None:
        return None

    def reversed(self) -> None:
        return None
