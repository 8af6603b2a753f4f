"""Placements: for each true location, the candidates above it, the size of its tie, and its grade.

The formulas here give exact means over all orders of a tie (McSherry and Najork, 2008). A location
with `above` candidates over it and a tie of `span` takes each rank in (above, above + span] equally often.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from trajeval.core.arrays import Array, Ragged, changes, lazy, runs
from trajeval.core.truth import Truth

ALL = 2**62  # the cut-off of `@all`
Weight = Callable[[Array], Array]


def reciprocal(rank: Array) -> Array:
    return 1 / rank


def discount(rank: Array) -> Array:
    return np.asarray(1 / np.log2(rank + 1))


@lru_cache(maxsize=8)
def _running_sums(weight: Weight, bits: int) -> Array:
    # Extended precision, since differences of these sums are far smaller than the sums.
    return np.append(0, np.cumsum(weight(np.arange(1.0, 2**bits)), dtype=np.longdouble))


def sum_over_ranks(weight: Weight, above: Array, count: Array) -> Array:
    """The sum of `weight` over the ranks above + 1 to above + count."""
    total = weight(above + 1.0) * (count > 0)
    if (several := np.flatnonzero(count > 1)).size:
        start = above[several]
        stop = start + count[several]
        sums = _running_sums(weight, int(stop.max()).bit_length())
        total[several] = sums[stop] - sums[start]
    return np.asarray(total)


class StandIns(NamedTuple):
    """A few rows that stand in for many, since one true location's two counts take few distinct values."""

    above: Array
    tied: Array
    of_row: Array  # the stand-in of each of the many rows

    @staticmethod
    def of(above: Array, tied: Array, depth: int) -> "StandIns":
        # Both counts go into one code, in which 0 stands for all that is beyond the depth.
        codes = above + 1
        radix = int(codes.max()) + 1
        if radix > depth + 1:
            codes *= codes <= depth
            radix = depth + 1
        any_ties = tied.any()
        if any_ties:
            codes += tied * (codes > 0) * radix
        if not any_ties and radix <= 64:
            distinct, of_row = np.arange(radix), codes
        elif codes.max() < 4 * len(codes):
            occurs = np.bincount(codes) > 0
            distinct, of_row = np.flatnonzero(occurs), (np.cumsum(occurs) - 1)[codes]
        else:
            distinct, of_row = np.unique(codes, return_inverse=True)
        return StandIns(distinct % radix - 1, distinct // radix, of_row)

    @property
    def truth(self) -> Truth:
        return Truth(Ragged.of(np.zeros((len(self.above), 1), np.int64)))


class Placements:
    """The true locations that can rank within `depth`, ordered by row and rank, under one tie rule.

    Per row, `size` is its number of true locations, and `candidates` how many locations it ranks, if a metric
    needs that. Per true location, `row` is its row, `above` the candidates that beat it, `span` the size of
    its tie and `grade` its grade.
    """

    def __init__(
        self, truth: Truth, above: Array, tied: Array, depth: int, ties: str, candidates: Array | int = 0
    ) -> None:
        self.truth, self.candidates = truth, candidates
        self.rows = len(truth.ids)
        self.size = truth.ids.lengths
        near = np.flatnonzero((above >= 0) & (above < depth))
        row = truth.ids.row_of(near)
        if truth.ids.width != 1:
            keys = [above[near], row]
            if truth.grades is not None:
                keys.insert(0, truth.grades[near] * (-1 if ties == "optimistic" else 1))
            near = near[np.lexsort(keys)]
        self.entry: Array = near
        self.row: Array = row
        self.above: Array = above[near]
        self.span: Array = tied[near] + 1
        self.grade = np.ones(len(near)) if truth.grades is None else truth.grades[near]
        if ties != "expected":
            groups = runs(self.row, self.above)
            self.above = self.above + groups.slot_index()
            if ties == "pessimistic":
                self.above += self.span - groups.spread(groups.lengths)
            self.span = np.ones_like(self.span)

    @lazy
    def _groups(self) -> Ragged:
        return runs(self.row, self.above)

    @lazy
    def peers(self) -> Array:
        """True locations in the same tie, this one included."""
        return self._groups.spread(self._groups.lengths)

    @lazy
    def earlier(self) -> Array:
        """True locations of the same row in better ties."""
        return np.asarray(runs(self.row).slot_index() - self._groups.slot_index())

    @lazy
    def ideal(self) -> Ragged:
        """Each row's grades, best first."""
        ascending = self.truth.ids.holding(-self.truth.all_grades()).sorted()
        return ascending.holding(-ascending.values)

    def within(self, k: int | Array) -> Array:
        """How many ranks of each tie lie within the cut-off, which may be one for each true location."""
        return np.asarray(np.minimum(np.maximum(k - self.above, 0), self.span))

    def weight_of_hit(self, k: int, weight: Weight) -> Array:
        """Per true location, the mean `weight` of its rank, taken as 0 beyond the cut-off."""
        return np.asarray(sum_over_ranks(weight, self.above, self.within(k)) / self.span)

    def per_row(self, values: Array, divisor: Array | None = None) -> Array:
        """Each row's sum of the values of its true locations, over `divisor` unless that is 0."""
        total = np.bincount(self.row, values, self.rows).astype(np.float64, copy=False)
        return total if divisor is None else total / np.where(divisor > 0, divisor, 1)

    def first_hit(self, k: int, weight: Weight | None = None) -> Array:
        """The mean `weight` of the first hit's rank; with None, the chance of any hit."""
        first = np.flatnonzero(changes(self.row))
        above, span, peers, within = (
            column[first] for column in (self.above, self.span, self.peers, self.within(k))
        )
        values = (within if weight is None else sum_over_ranks(weight, above, within)) / span
        if (shared := np.flatnonzero((peers > 1) & (within > 0))).size:
            cases, case = np.unique(
                np.stack([above, span, peers, within])[:, shared], axis=1, return_inverse=True
            )
            values[shared] = _first_of_several(weight, *cases)[case.ravel()]
        result = np.zeros(self.rows)
        result[self.row[first]] = values
        return result


def _first_of_several(weight: Weight | None, above: Array, span: Array, peers: Array, within: Array) -> Array:
    """Walk down ties that hold several true locations, until no order is left without a hit."""
    total, unhit = np.zeros(len(span)), np.ones(len(span))
    live, done = np.arange(len(span)), 0
    while len(live):
        step = done + np.arange(min(int(within[live].max()) - done, max(8, 2**18 // len(live))))
        hit = peers[live, None] / np.maximum(span[live, None] - step, peers[live, None])
        hit *= step < within[live, None]
        missed = unhit[live, None] * np.cumprod(1 - hit, axis=1)
        chance = hit * np.hstack([unhit[live, None], missed[:, :-1]])
        total[live] += (chance if weight is None else chance * weight(above[live, None] + step + 1.0)).sum(1)
        unhit[live] = missed[:, -1]
        done += len(step)
        live = live[(within[live] > done) & (unhit[live] > 1e-18)]
    return total if weight else 1 - unhit
