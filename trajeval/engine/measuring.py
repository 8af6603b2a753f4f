"""What turns paired rows into measured ones: `Ranker` for rankings, and `DayMeasurer` for trajectories."""

from abc import ABC, abstractmethod
from collections import Counter
from dataclasses import dataclass, field
from typing import ClassVar, Protocol

import numpy as np

from trajeval.core.geo import Places
from trajeval.core.ids import NULL, Labels, combine
from trajeval.core.ranked import ColumnName, Own, Ranked
from trajeval.engine.exclusion import Exclusion
from trajeval.engine.state import State
from trajeval.metrics import Measure
from trajeval.reading.reading import Reading
from trajeval.reading.rows import Rows

_STEP_BITS = 24  # of a row's number; those above are its sequence's


class HistoryColumns(Protocol):
    """Slices that come from past visits."""

    use: str  # which visits count

    def columns(self, rows: Rows, counts: Counter[str]) -> dict[ColumnName, Labels]:
        """The slices of some rows. What the rows say about the history is added to `counts`."""

    def check(self, counts: Counter[str]) -> None:
        """Refuse the history if the counts of all rows speak against it."""


@dataclass(frozen=True)
class Measurer(ABC):
    reading: Reading
    places: Places | None = None  # in which every true and predicted id must be
    history: HistoryColumns | None = None
    identifies_rows: bool = False
    exclusion: Exclusion = field(default_factory=Exclusion)

    has_placements: ClassVar[bool]  # which a per-row file can store

    @property
    def excludes(self) -> bool:
        return bool(self.exclusion)

    @abstractmethod
    def measure(self, rows: Rows, counts: Counter[str]) -> Ranked:
        """All that the metrics need of some rows whose truth is settled."""

    @abstractmethod
    def protocol(self) -> dict[str, object]:
        """The settings that change what it finds."""

    @abstractmethod
    def hints(self, state: State, measures: list[Measure]) -> list[str]:
        """Notes on what looks wrong, once all rows are measured."""

    @abstractmethod
    def repeated_key_cause(self, name: str) -> str:
        """What to tell a user whose rows have the key `name` twice."""

    def columns(self, rows: Rows, counts: Counter[str]) -> dict[ColumnName, Labels]:
        """What the rows are sliced, clustered and identified by."""
        columns = self.history.columns(rows, counts) if self.history else {}
        found = rows.columns | columns
        for name in self.reading.carried.names:  # a row with no prediction lacks the predictions' columns
            columns[name] = found[name] if name in found else Labels(np.full(len(rows), NULL))
        if self.identifies_rows:
            step = np.zeros(len(rows), np.int64) if rows.step is None else rows.step
            columns[Own.ROW] = Labels((rows.numbers[self.reading.truth_input] << _STEP_BITS) + step)
            if rows.key is not None:
                codes = rows.key.codes()
                with_step = combine([codes, step]) if self.reading.options.steps == "all" else codes
                columns[Own.KEY] = Labels(np.where(codes == NULL, NULL, with_step))
        return columns
