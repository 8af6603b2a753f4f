"""The gates `--fail-under` and `--fail-over`."""

import math
from typing import Literal, NamedTuple

from trajeval.core.errors import InputError
from trajeval.judging.reach import Reach
from trajeval.judging.verdicts import Subject, exceeds, figure, verdict
from trajeval.metrics import Measure
from trajeval.stats.findings import Gate


class Threshold(NamedTuple):
    measure: Measure
    limit: float
    side: Literal["under", "over"]  # on which a value fails

    def _excess(self, value: float) -> float:
        return self.limit - value if self.side == "under" else value - self.limit

    def _fails(self, value: float) -> bool:
        return exceeds(self._excess(value), 0, self.limit)

    def require_sense(self, reach: Reach | None = None) -> None:
        """Refuse a threshold that no value could fail. With a `reach`, more is known of the values."""
        measure = self.measure
        if self.side == "under" and not measure.metric.higher_is_better:
            raise InputError(f"--fail-under: a lower {measure.name} is better. Use --fail-over.")
        never = f"`--fail-{self.side} {measure.label}={self.limit:g}` could never fail"
        if reach and (reason := reach.why_fixed(measure)):
            raise InputError(f"{never}: {reason}. Gate a smaller K, or another metric.")
        low, high = reach.range(measure) if reach else measure.metric.range
        if not self._fails(low) and not self._fails(high):
            percent = " Write thirty percent as 30% or 0.3." if measure.metric.is_share else ""
            raise InputError(
                f"{never}: {measure.label} is always from {low:.4g} to {high:.4g}. Give a value between "
                f"those.{percent if self.limit > 1 else ''}"
            )

    def judge(self, subject: Subject) -> Gate:
        value = subject.value
        passed = value is not None and not self._fails(value)
        margin = "not" if passed else f"{math.inf if value is None else self._excess(value):.4g}"
        words = f"is {figure(value)}, {margin} {self.side} {self.limit:g}"
        if not passed and self.measure.metric.is_share and self.limit > 1:
            words += f". For a percentage, write {self.limit:g}%"
        gate = verdict(subject, f"fail_{self.side}", passed, words)
        gate["limit"] = self.limit
        return gate
