"""From paired days to their values."""

from collections import Counter
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from trajeval.core.counting import UNRANKED
from trajeval.core.days import Surface, in_blocks
from trajeval.core.ranked import Ranked
from trajeval.engine.measuring import Measurer
from trajeval.engine.state import State
from trajeval.metrics import Measure
from trajeval.metrics.trajectories import DayMetric
from trajeval.reading.rows import Rows


@dataclass(frozen=True, kw_only=True)
class DayMeasurer(Measurer):
    """It finds the values at once, so that no point outlives its piece of the input."""

    metrics: tuple[DayMetric, ...]
    surface: Surface

    has_placements: ClassVar[bool] = False

    def measure(self, rows: Rows, counts: Counter[str]) -> Ranked:
        assert rows.truth is not None and rows.generated_days is not None and rows.true_days is not None
        values = {metric.name: np.empty(len(rows)) for metric in self.metrics}
        for some, days in in_blocks(rows.generated_days, rows.true_days, self.surface):
            for metric in self.metrics:
                values[metric.name][some] = metric.row_values(days)
        unranked, untied = np.full(len(rows), UNRANKED), np.zeros(len(rows), np.int64)
        return Ranked(rows.truth, unranked, untied, columns=self.columns(rows, counts), values=values)

    def protocol(self) -> dict[str, object]:
        return {"surface": str(self.surface)}

    def hints(self, state: State, measures: list[Measure]) -> list[str]:
        return []

    def repeated_key_cause(self, name: str) -> str:
        return "two have points of one user's day. Give each day whole in one batch, and each point its user."
