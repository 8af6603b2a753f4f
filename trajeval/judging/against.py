"""The gate `--against`: no metric of an earlier result may get worse by more than its allowance."""

import math

from trajeval.core.errors import InputError, counted
from trajeval.judging.allowances import Allowances
from trajeval.judging.earlier import Earlier
from trajeval.judging.reach import Reach
from trajeval.judging.verdicts import Subject, exceeds, figure, verdict
from trajeval.metrics import Measure
from trajeval.stats.findings import Gate


class Against:
    def __init__(self, earlier: Earlier, allowances: Allowances, reach: Reach) -> None:
        self.earlier, self.allowances, self.reach = earlier, allowances, reach

    def _room(self, measure: Measure, before: float) -> float:
        """The most that a value could lose."""
        if self.reach.why_fixed(measure):
            return 0
        return max(measure.metric.loss(before, end) for end in self.reach.range(measure))

    def _can_fail(self, subject: Subject) -> bool:
        measure, before = subject.measure, self.earlier.value(subject.measure, subject.by)
        return exceeds(self._room(measure, before), self.allowances.of(measure, before), before)

    def require_sense(self, subjects: list[Subject]) -> list[str]:
        """Refuse an allowance that switches a metric off, and an earlier result that leaves nothing to lose.

        One metric or slice that was at its worst already is nobody's mistake. The notes name those.
        """
        idle = [subject for subject in subjects if not self._can_fail(subject)]
        for measure in (subject.measure for subject in idle if subject.by is None):
            before = self.earlier.value(measure, None)
            room = self._room(measure, before)
            if self.allowances.is_given(measure) and exceeds(room, 0, before):
                raise InputError(
                    f"--max-drop is so large that {measure.label} could never fail: it can lose {room:.4g}, "
                    f"and {self.allowances.of(measure, before):.4g} is allowed. Give it its own, as in "
                    f"`--max-drop {measure.label}=2%`."
                )
        if len(idle) == len(subjects):
            reason = self.reach.why_fixed(idle[0].measure) or "none of its values can get worse"
            raise InputError(
                f"--against could never fail on {self.earlier.path}: {reason}. Store other metrics or "
                "another K."
            )
        more = f" and {counted(len(idle) - 1, 'other gate')}" if len(idle) > 1 else ""
        return [f"--against cannot fail for {idle[0]}{more}: there is too little to lose."] if idle else []

    def judge(self, subject: Subject) -> Gate:
        measure, value = subject.measure, subject.value
        before = self.earlier.value(measure, subject.by)
        loss = math.inf if value is None else measure.metric.loss(before, value)
        allowed = self.allowances.of(measure, before)
        worsened = "fell" if measure.metric.higher_is_better else "rose"
        change = f"{worsened} by {loss:.4g}" if loss > 0 else "is no worse"
        words = f"{change}, from {figure(before)} to {figure(value)}; {allowed:.4g} is allowed"
        gate = verdict(subject, "against", not exceeds(loss, allowed, before), words)
        gate["earlier"], gate["limit"] = before, allowed
        return gate
