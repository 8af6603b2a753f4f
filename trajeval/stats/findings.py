"""All that one command found: its runs, how they compare, and the verdicts of its gates."""

from dataclasses import dataclass, field
from typing import NotRequired, TypedDict

from trajeval.stats.run import Protocol, Run
from trajeval.stats.slices import By

SCHEMA = 1  # of the JSON
BEST_OTHER = "the best other run"


def confidence_of(protocol: Protocol) -> float:
    level = protocol.get("confidence")
    return level if isinstance(level, float) else 0.95


def is_significant(p_value: float | None, protocol: Protocol) -> bool:
    return p_value is not None and p_value < 1 - confidence_of(protocol)


class Difference(TypedDict):
    """A candidate against its reference, `baseline`, in one measure."""

    by: NotRequired[By]
    baseline: str
    candidate: str
    metric: str
    difference: float | None
    interval: list[float] | None
    p_value: float | None
    p_adjusted: float | None
    wins: int | None
    ties: int | None
    losses: int | None
    clusters: int | None


class Gate(TypedDict):
    metric: str
    passed: bool
    run: NotRequired[str]
    by: NotRequired[By]
    gate: str
    value: NotRequired[float | None]
    earlier: NotRequired[float | None]
    limit: NotRequired[float]
    difference: NotRequired[float]
    p_adjusted: NotRequired[float | None]
    message: str


@dataclass(repr=False, eq=False, kw_only=True)
class Findings:
    """`reference` names the run that the others are tested against. With None, it is the best other run.

    Differences come by candidate, then by slice, then by measure.
    """

    runs: list[Run]
    protocol: Protocol
    description: str
    notes: list[str]
    reference: str | None = None
    comparisons: list[Difference] = field(default_factory=list)
    slice_comparisons: list[Difference] = field(default_factory=list)
    # For --fail-if-worse: by the name of a run, the differences from it were every row lost.
    total_losses: dict[str, list[Difference]] = field(default_factory=dict)
    gates: list[Gate] = field(default_factory=list)

    @property
    def is_comparison(self) -> bool:
        """One model's seeds make one too, though it has no tests."""
        return len(self.runs) > 1 or self.runs[0].seeds > 1

    @property
    def candidates(self) -> list[Run]:
        """The runs that are tested."""
        return [run for run in self.runs if run.name != self.reference]

    @property
    def reference_in_words(self) -> str:
        return self.reference or BEST_OTHER

    def differences_of(self, run: Run) -> list[Difference]:
        """Those over all rows, and then those of each slice."""
        return [one for one in self.comparisons + self.slice_comparisons if one["candidate"] == run.name]

    @property
    def confidence(self) -> float:
        return confidence_of(self.protocol)

    def is_significant(self, p_value: float | None) -> bool:
        return is_significant(p_value, self.protocol)
