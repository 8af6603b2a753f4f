"""What every layout of predictions has in common, and how its scores order."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from trajeval.core.arrays import Array, Ragged
from trajeval.core.scores import negated
from trajeval.io.table import Frame
from trajeval.io.value_types import IdStyle
from trajeval.io.values import (
    as_labels,
)
from trajeval.rankers.columns import ScoreColumns
from trajeval.reading.rows import Rows
from trajeval.reading.trec_ties import without_ties


@dataclass(frozen=True)
class Scoring:
    """How scores order."""

    low_first: bool = False
    nan_last: bool = False
    are_ranks: bool = False  # which come lowest first, whatever the flags say
    ties_by_id: bool = False

    def __str__(self) -> str:
        return ", lowest first" if self.low_first else ""

    def oriented(self, scores: Array) -> Array:
        """The scores, such that higher is better."""
        return negated(scores) if self.low_first else scores

    def tie_broken(self, scores: Ragged, ids: Ragged) -> Ragged:
        """Oriented scores under the rule for ties. `ids` are as they were saved."""
        if not self.ties_by_id:
            return scores
        has_ids = ids.lengths == scores.lengths  # any other row is void, or is refused when it is ranked
        own = scores.spread(has_ids)
        names = as_labels(ids.values[ids.spread(has_ids)], IdStyle.VERBATIM)
        order = np.zeros(len(own))
        order[own] = without_ties(scores.values[own], names, self.nan_last)
        return scores.holding(order)


class Layout(ABC):
    is_long: ClassVar[bool] = False  # a line for each key and location
    has_steps: ClassVar[bool] = False
    has_ids: ClassVar[bool] = True  # it can say which locations it predicts
    is_stored: ClassVar[bool] = False  # it holds only rows that were scored before

    @property
    @abstractmethod
    def columns(self) -> tuple[str, ...]: ...

    @property
    def scores(self) -> tuple[str, ...]:
        """The columns that hold scores."""
        return ()

    @property
    def has_scores(self) -> bool:
        return bool(self.scores)

    @property
    def is_reversible(self) -> bool:
        """Whether `--lower-is-better` turns its order round, with no other column to contradict that."""
        return self.has_scores

    @property
    def score_columns(self) -> ScoreColumns | None:
        """The locations of a matrix."""
        return None

    @abstractmethod
    def describe(self) -> str: ...

    @abstractmethod
    def read(self, frame: Frame, rows: Rows) -> None:
        """Give `rows` their predictions."""


@dataclass(frozen=True)
class Undecided(Layout):
    """A draft's layout until a rule gives it one. It stays where a truth is read alone."""

    @property
    def columns(self) -> tuple[str, ...]:
        return ()

    def describe(self) -> str:
        return "any predictions"

    def read(self, frame: Frame, rows: Rows) -> None:
        """There are no predictions to give."""


def located(what: str, columns: object) -> str:
    """A description, with the columns it speaks of unless the input is a bare array."""
    return f"{what} in {columns}" if str(columns) else what
