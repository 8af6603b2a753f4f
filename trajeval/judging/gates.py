"""Gates: checks that turn a result into a pass or a failure. One that could not fail is refused.

Each kind has its own module: `thresholds`, `against` and `worse`.
"""

from collections.abc import Sequence

from trajeval.core.errors import InputError
from trajeval.judging.against import Against
from trajeval.judging.allowances import Allowances
from trajeval.judging.earlier import Earlier
from trajeval.judging.reach import Reach
from trajeval.judging.reference import judged
from trajeval.judging.thresholds import Threshold
from trajeval.judging.verdicts import subjects
from trajeval.judging.worse import FailIfWorse
from trajeval.options import Options
from trajeval.reading.reading import Reading
from trajeval.stats.findings import Findings, Gate
from trajeval.stats.run import Protocol, Run


class Gates:
    """The gates that some options ask for. What is wrong with them is refused as early as it is known."""

    def __init__(self, options: Options) -> None:
        self.options = options
        self.thresholds = [Threshold(measure, limit, "under") for measure, limit in options.fail_under]
        self.thresholds += [Threshold(measure, limit, "over") for measure, limit in options.fail_over]
        self.earlier = Earlier(options.against, options.gate_slices) if options.against else None
        stored = list(self.earlier.metrics) if self.earlier else []
        self.measures = [threshold.measure for threshold in self.thresholds] + stored  # a run must have these
        self._refuse_idle_options()
        self._require_sense(None)
        tested = [measure for measure in (*options.measures, *self.measures) if measure.metric.is_mean]
        self.allowances = Allowances(options.max_drop, stored + (tested if options.fail_if_worse else []))

    def _refuse_idle_options(self) -> None:
        options = self.options
        if options.max_drop and not (self.earlier or options.fail_if_worse):
            raise InputError(
                "--max-drop needs something to drop from. Pass `--against FILE` or, to compare, "
                "`--fail-if-worse`."
            )
        if options.gate_slices and not options.by:
            raise InputError("--gate-slices needs slices. Pass `--by COLUMN`.")
        if (options.gate_slices or options.junit) and not (self.measures or options.fail_if_worse):
            flag = "--gate-slices" if options.gate_slices else "--junit"
            raise InputError(
                f"{flag} needs a gate. Pass --fail-under, --against or, to compare, --fail-if-worse."
            )

    def check_protocol(self, protocol: Protocol) -> None:
        """Refuse, before the run, an earlier result that it could not be held against."""
        if self.earlier:
            self.earlier.check_protocol(protocol, counts={})

    def check_thresholds(self, reading: Reading) -> None:
        """Refuse, before the run, a threshold that it could not fail."""
        self._require_sense(Reach(reading))

    def _require_sense(self, reach: Reach | None) -> None:
        for threshold in self.thresholds:
            threshold.require_sense(reach)

    def judge(self, findings: Findings, readings: Sequence[Reading]) -> None:
        """Add the verdicts to some findings, given the reading of each run."""
        given = [run.name for run in findings.runs if not run.is_built_in]
        names = judged(given, findings.reference)
        runs = {
            run: Reach(reading, run.fewest_excluded)
            for run, reading in zip(findings.runs, readings, strict=True)
            if run.name in names
        }
        for run, reach in runs.items():
            self._require_sense(reach)
            gates = self._on_thresholds(run)
            if self.earlier:
                self.earlier.check_run(run)
                against = Against(self.earlier, self.allowances, reach)
                held = subjects(run, list(self.earlier.metrics), self.options.gate_slices)
                findings.notes += against.require_sense(held)
                gates += map(against.judge, held)
            findings.gates += sorted(gates, key=lambda gate: "by" in gate)  # slices last
        if self.options.fail_if_worse:
            findings.gates += FailIfWorse(findings, self.allowances, self.options).judge(runs)
        if findings.gates and names != given:
            findings.notes.append(
                f"{findings.reference} is the reference, so the gates judge only {', '.join(names)}."
            )

    def _on_thresholds(self, run: Run) -> list[Gate]:
        return [
            threshold.judge(subject)
            for threshold in self.thresholds
            for subject in subjects(run, [threshold.measure], self.options.gate_slices)
        ]
