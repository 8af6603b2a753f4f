"""What a run has seen so far. States of any shares of the rows merge into the state of all."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from trajeval.core import names
from trajeval.core.arrays import Array, changes, concat
from trajeval.core.cells import Cells, gathered
from trajeval.core.ids import NULL, Index
from trajeval.core.placements import ALL
from trajeval.core.ranked import Count, Ranked
from trajeval.reading.rows import Rows

_COST_OF_A_PIECE = 16  # in rows, so that very many tiny pieces are tallied too


class SeenKeys(NamedTuple):
    """The keys of some rows, and where those rows are in the input that has the key."""

    codes: Array
    numbers: Array | range

    @staticmethod
    def of(codes: Array, numbers: Array) -> "SeenKeys":
        first, last = int(numbers[0]), int(numbers[-1])
        in_one_run = last - first + 1 == len(numbers)
        return SeenKeys(codes, range(first, last + 1) if in_one_run else numbers)


class RepeatedKey(NamedTuple):
    code: int
    number: int


@dataclass(slots=True)
class State:
    cells: dict[str, list[Cells]] = field(default_factory=dict)  # by the name of their tally
    counts: Counter[str] = field(default_factory=Counter)
    waiting: list[Ranked] = field(default_factory=list)  # too few yet to be worth tallying
    waiting_size: int = 0
    kept: list[Ranked] = field(default_factory=list)  # for a per-row file or a comparison
    truths: list[Rows] = field(default_factory=list)  # rows without their predictions, for baselines
    unpredicted: Rows | None = None  # the rows of the truth that `--missing skip` left out
    keys: list[SeenKeys] = field(default_factory=list)
    matched: list[Array] = field(default_factory=list)  # the rows of a held truth that had a prediction
    supplied: int = 0  # rows as they were given, of which a sequence is one
    longest: int = 0  # the most candidates of any row, if that is known
    fewest_excluded: int = ALL  # of any row that was tallied
    trials: Counter[str] = field(default_factory=Counter)  # hits in the first rows, under each usual mistake

    def wait(self, ranked: Ranked) -> None:
        self.waiting.append(ranked)
        self.waiting_size += ranked.size + _COST_OF_A_PIECE

    def add_cells(self, name: str, parts: list[Cells]) -> None:
        self.cells[name] = gathered(self.cells.get(name, []) + parts)

    def add(self, other: "State") -> None:
        """Add rows that come after these. `other` stays as it is."""
        for name, parts in other.cells.items():
            self.add_cells(name, parts)
        if other.counts:
            self.counts.update(other.counts)
        if other.trials:
            self.trials.update(other.trials)
        self.waiting += other.waiting
        self.waiting_size += other.waiting_size
        self.kept += other.kept
        self.truths += other.truths
        self.keys += other.keys
        self.matched += other.matched
        self.supplied += other.supplied
        self.longest = max(self.longest, other.longest)
        self.fewest_excluded = min(self.fewest_excluded, other.fewest_excluded)

    def forget_rows(self, counting: int) -> None:
        """Let go of the kept rows, of which so many count, once their caller holds them."""
        self.counts[Count.REPEATED_KEYS] += sum(map(len, self.kept)) - counting
        self.kept, self.keys = [], []

    def detach(self) -> None:
        """Share no memory with the arrays that the rows came from, which their owner may reuse."""
        self.waiting = [ranked.detached() for ranked in self.waiting]
        self.kept = [ranked.detached() for ranked in self.kept]
        self.keys = [SeenKeys(seen.codes.copy(), seen.numbers) for seen in self.keys]

    def with_sequences_from(self, first: int) -> "State":
        """A copy whose sequences are numbered from `first`, so that they stay apart from earlier ones."""
        copy = State()
        copy.add(self)
        copy.cells = {
            name: [part.shifted(names.SEQUENCE, first) for part in parts]
            for name, parts in self.cells.items()
        }
        copy.waiting = [ranked.shifted(names.SEQUENCE, first) for ranked in self.waiting]
        copy.kept = [ranked.shifted(names.SEQUENCE, first) for ranked in self.kept]
        return copy

    def repeated_key(self) -> RepeatedKey | None:
        """The first row whose key an earlier row has."""
        if not self.keys:
            return None
        codes = concat([seen.codes for seen in self.keys])
        if (codes[1:] > codes[:-1]).all() or changes(np.sort(codes)).all():  # far less memory than an index
            return None
        named = np.flatnonzero(codes != NULL)
        repeat = Index(codes[named]).first_repeat()
        if repeat is None:
            return None
        numbers = np.concatenate([np.asarray(seen.numbers) for seen in self.keys])
        return RepeatedKey(int(codes[named[repeat]]), int(numbers[named[repeat]]))
