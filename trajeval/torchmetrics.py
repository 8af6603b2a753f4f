"""`Evaluator` as torchmetrics, for Lightning and other training loops."""

import warnings
from typing import Any, Unpack

from trajeval.api.evaluator import Evaluator
from trajeval.api.results import Result, loggable_name
from trajeval.core.errors import InputError
from trajeval.options import Data, EvaluatorKeywords, Options

try:
    import torch
    import torchmetrics
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        f"trajeval.torchmetrics needs {error.name}. Run: pip install 'trajeval-cli[torchmetrics]'"
    ) from error

_WITHOUT_IDS = (
    "The rows have no ids, so any that the sampler repeated to even out the processes count twice. Pass "
    "update(scores, labels, id=ids)."
)


class _SampledEvaluator(Evaluator):
    """A row that several processes saw counts once. In one process, a repeated id is likelier a mistake."""

    def __init__(self, **options: Unpack[EvaluatorKeywords]) -> None:
        self._allows_repeats = Options("evaluator", shell=False, **options).repeated == "first"
        options["repeated"] = "first"
        super().__init__(**options)

    def names(self) -> list[str]:
        return [loggable_name(measure.label) for measure in self._context.measures]

    def add_and_score(self, *batch: Any, **columns: Any) -> dict[str, float]:
        """Add a batch, and give its own values. That checks no gate and writes no file."""
        alone = self._without_rows()
        alone.update(*batch, **columns)
        self.merge(alone)
        try:
            return Result.of(alone._pipeline.result(alone._state)).loggable() if alone._pipeline else {}
        except InputError:  # such as that all its rows are ignored, which the other batches may mend
            return {}

    def _merged(self, shares: list[Evaluator]) -> Evaluator:
        for share in shares:
            if not self._allows_repeats:
                share._require_distinct_keys()
        if len(shares) > 1 and not any(share._state.keys for share in shares):
            warnings.warn(_WITHOUT_IDS, stacklevel=1)
        return super()._merged(shares)


class _Shared:
    """The one evaluator behind all the members of a collection, so that a batch is ranked once."""

    def __init__(self, evaluator: _SampledEvaluator) -> None:
        self.evaluator = evaluator
        self.takers: set[str] = set()  # the members that have been given the latest batch
        self.batch_values: dict[str, float] = {}
        self.known_result: Result | None = None

    def add(self, member: str, batch: tuple[Any, ...], columns: dict[str, Any], scores_it: bool) -> None:
        """A collection gives a batch to each member in turn, and the first adds it."""
        if not self.takers or member in self.takers:
            self.takers, self.known_result = set(), None
            if scores_it:
                self.batch_values = self.evaluator.add_and_score(*batch, **columns)
            else:
                self.evaluator.update(*batch, **columns)
        self.takers.add(member)

    def result(self, process_group: object) -> Result:
        if self.known_result is None:
            self.known_result = self.evaluator.gather(process_group).result()
        return self.known_result

    def reset(self) -> None:
        self.evaluator.reset()
        self.takers, self.known_result = set(), None


class RankingMetric(torchmetrics.Metric):  # type: ignore[misc]
    """One value of a `RankingMetrics`. It registers no state, as an evaluator's is no tensor."""

    is_differentiable = False
    full_state_update = False

    def __init__(self, name: str, shared: _Shared, process_group: object) -> None:
        super().__init__(process_group=process_group, sync_on_compute=False, compute_with_cache=False)
        self.name, self.shared = name, shared
        self.is_in_forward = False

    @property
    def update_called(self) -> bool:
        """A process that saw no rows takes part all the same, and `compute` refuses if none saw any."""
        return True

    def update(self, *batch: Data, **columns: Data) -> None:
        """Add a batch, as `Evaluator.update` does."""
        self.shared.add(self.name, batch, columns, scores_it=self.is_in_forward)

    def compute(self) -> torch.Tensor:
        """The value over all processes, each of which must ask for it."""
        if self.is_in_forward:
            value = self.shared.batch_values.get(self.name, float("nan"))
        else:
            value = self.result().loggable()[self.name]
        dtype = torch.float32 if self.device.type == "mps" else torch.float64  # Apple's GPUs have no float64
        return torch.tensor(value, dtype=dtype, device=self.device)

    def forward(self, *batch: Data, **columns: Data) -> torch.Tensor:
        """Add a batch, and give its own value."""
        # The base class resets, updates and computes, and keeps the value where Lightning looks for it.
        self.is_in_forward = True
        try:
            return super().forward(*batch, **columns)
        finally:
            self.is_in_forward = False

    def reset(self) -> None:
        super().reset()
        if not self.is_in_forward:
            self.shared.reset()

    def result(self) -> Result:
        return self.shared.result(self.process_group)


class RankingMetrics(torchmetrics.MetricCollection):  # type: ignore[misc]
    """A metric for each value that `Evaluator(**options)` gives, under a name such as `Recall_at_5`."""

    def __init__(
        self,
        *,
        prefix: str | None = None,
        postfix: str | None = None,
        process_group: object = None,
        **options: Unpack[EvaluatorKeywords],
    ) -> None:
        shared = _Shared(_SampledEvaluator(**options))
        members = {name: RankingMetric(name, shared, process_group) for name in shared.evaluator.names()}
        super().__init__(members, prefix=prefix, postfix=postfix, compute_groups=False)

    def result(self) -> Result:
        """The whole result, with any slices and intervals. Every process must ask for it."""
        first: RankingMetric = next(member for member in self.values() if isinstance(member, RankingMetric))
        return first.result()
