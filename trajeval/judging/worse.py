"""The gate `--fail-if-worse`: no candidate may lose significantly to its reference."""

from collections.abc import Mapping
from typing import NamedTuple

from trajeval.core.errors import InputError
from trajeval.judging.allowances import Allowances
from trajeval.judging.reach import Reach
from trajeval.judging.verdicts import Subject, exceeds, subjects, verdict
from trajeval.options import Options
from trajeval.stats.findings import Difference, Findings, Gate
from trajeval.stats.run import Run
from trajeval.stats.significance import holm
from trajeval.stats.slices import slice_name


class _Test(NamedTuple):
    subject: Subject
    baseline: Run
    before: float  # the baseline's value
    found: Difference
    total_loss: Difference  # what would be found if the candidate lost every row


class FailIfWorse:
    def __init__(self, findings: Findings, allowances: Allowances, options: Options) -> None:
        self.findings, self.allowances, self.options = findings, allowances, options
        self.measures = findings.runs[0].measures

    def judge(self, reaches: Mapping[Run, Reach]) -> list[Gate]:
        """`reaches` has the candidates to judge."""
        tests = [test for run in reaches for test in self._tests(run)]
        tests.sort(key=lambda test: test.subject.by is not None)  # slices last
        _require_p_values(tests)
        p_values = self._corrected([test.found["p_value"] for test in tests])
        gates = [self._gate(test, p_value) for test, p_value in zip(tests, p_values, strict=True)]
        if all(gate["passed"] for gate in gates):  # a failure stands, whatever the other gates could do
            for reach in reaches.values():
                self._require_open_values(reach)
            self._require_power(tests)
        if untested := [measure.label for measure in self.measures if not measure.metric.is_mean]:
            self.findings.notes.append(
                f"--fail-if-worse leaves out what has no paired test: {', '.join(untested)}."
            )
        return gates

    def _tests(self, run: Run) -> list[_Test]:
        """Those over all rows, and then those of the slices."""
        findings, with_slices = self.findings, self.options.gate_slices
        runs = {other.name: other for other in findings.runs}
        before = {name: subjects(runs[name], self.measures, with_slices) for name in findings.total_losses}
        differences = findings.differences_of(run)
        tests = []
        for place, subject in enumerate(subjects(run, self.measures, with_slices)):
            if subject.measure.metric.is_mean:
                name = differences[place]["baseline"]
                value, total_loss = before[name][place].value or 0.0, findings.total_losses[name][place]
                tests.append(_Test(subject, runs[name], value, differences[place], total_loss))
        return tests

    def _corrected(self, p_values: list[float | None]) -> list[float | None]:
        """Holm's correction over all gates, after Bonferroni's over the runs that could be the best."""
        choices = 1 if self.findings.reference else len(self.findings.runs) - 1
        return holm([None if p_value is None else p_value * choices for p_value in p_values])

    def _counts(self, test: _Test, difference: float | None) -> bool:
        """Whether a difference is a loss, and as large as --max-drop."""
        measure = test.subject.measure
        loss = measure.metric.loss(0, difference or 0)
        return loss > 0 and not exceeds(self.allowances.of(measure, test.before), loss, test.before)

    def _gate(self, test: _Test, p_value: float | None) -> Gate:
        measure, difference = test.subject.measure, test.found["difference"] or 0.0
        failed = self.findings.is_significant(p_value) and self._counts(test, difference)
        change = f"{'fell' if difference < 0 else 'rose'} by {abs(difference):.4g}"
        words = (
            f"{change if difference else 'is unchanged'} against {test.baseline.name} "
            f"(p = {p_value:.2g} after Holm's correction)"
        )
        allowed = self.allowances.of(measure, test.before) if self.allowances.is_given(measure) else None
        if allowed is not None:
            words += f"; a loss counts from {allowed:.4g}"
        gate = verdict(test.subject, "fail_if_worse", not failed, words, test.baseline)
        gate["earlier"], gate["difference"], gate["p_adjusted"] = test.before, difference, p_value
        if allowed is not None:
            gate["limit"] = allowed
        return gate

    def _require_open_values(self, reach: Reach) -> None:
        for measure in self.measures:
            if measure.metric.is_mean and (reason := reach.why_fixed(measure)):
                raise InputError(
                    f"--fail-if-worse could never fail on {measure.label}: {reason}. Use a smaller K."
                )

    def _require_power(self, tests: list[_Test]) -> None:
        """Refuse a test that a candidate would pass even if it lost every row."""
        p_values = self._corrected([test.total_loss["p_value"] for test in tests])
        for test, p_value in zip(tests, p_values, strict=True):
            never = f"--fail-if-worse could never fail on {test.subject}"
            measure, loss = test.subject.measure, abs(test.total_loss["difference"] or 0)
            if not loss:
                fix = "Use coarser slices" if test.subject.by else "Gate another metric or a larger K"
                raise InputError(f"{never}: {test.baseline.name} has nothing to lose there. {fix}.")
            if not self.findings.is_significant(p_value):
                raise InputError(
                    f"{never}: even losing every row would give p = {p_value:.2g} after Holm's correction, "
                    f"on {test.total_loss['clusters']:,} clusters. Use more data, gate fewer metrics and "
                    "slices, or use --fail-under. If a user's rows are independent, pass `--cluster none`."
                )
            allowed = self.allowances.of(measure, test.before)
            if exceeds(allowed, measure.metric.loss(test.before, measure.metric.worst), test.before):
                raise InputError(
                    f"{never}: it can lose {loss:.4g}, and --max-drop counts a loss from {allowed:.4g}. Give "
                    f"it its own, as in `--max-drop {measure.label}=2%`."
                )


def _require_p_values(tests: list[_Test]) -> None:
    if not tests:
        raise InputError("--fail-if-worse has nothing to test: no metric is a mean of rows; add Recall.")
    for test in tests:
        if test.found["p_value"] is not None:
            continue
        if test.subject.by:
            raise InputError(
                f"--gate-slices cannot test the slice {slice_name(test.subject.by)}: it has only one "
                "cluster. Use coarser slices, or pass `--cluster none`."
            )
        raise InputError(
            "--fail-if-worse has nothing to test: there is only one cluster; pass `--cluster none`."
        )
