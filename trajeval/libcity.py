"""A stand-in for LibCity's `TrajLocPredEvaluator`: change one import."""

import json
import logging
import os
import time
from collections.abc import Mapping
from typing import Any

import numpy as np

from trajeval.api.evaluator import Evaluator
from trajeval.api.results import Result
from trajeval.io.outputs import Outputs
from trajeval.options.keywords.accepted import Ties

_LOG = logging.getLogger(__name__)
_RULES: tuple[Ties, ...] = ("pessimistic", "expected", "optimistic")
# With one true location a row, each of these is a mean over the rows, F1 too.
_LIBCITY_METRICS = ("Precision", "Recall", "F1", "MRR", "MAP", "NDCG")
_SAMPLED_COPY = (
    "LibCity's sampler can draw the target as a negative, which then ties with its own copy, and the scores "
    'cannot tell a copy from a tie. If copies are the cause, set "ties": "optimistic" in the config.'
)
_ANY_TIE = (
    "The target has the same score as another location, and LibCity's own value lies between these bounds. "
    'Set "ties" in the config to "optimistic" or "pessimistic" to get either.'
)


class _TiedRows:
    """The rows whose target ties with another location, scored under each rule. Others cost one pass."""

    def __init__(self, settings: Mapping[str, object]) -> None:
        self._evaluators = {rule: Evaluator(config=settings, kind="scores", ties=rule) for rule in _RULES}
        self._has_rows = False

    def add(self, scores: Any, labels: Any | None) -> None:
        """`scores` is an array or a tensor, which stays on its device. Without labels, targets lead."""
        rows, width = scores.shape
        columns = np.zeros(rows, int) if labels is None else _as_array(labels).reshape(-1)
        if columns.dtype.kind not in "iuf" or len(columns) != rows or not rows:
            return
        if not ((columns >= 0) & (columns < width)).all():
            return
        columns = columns.astype(np.int64)
        equal = scores == scores[np.arange(rows), columns][:, None]
        if (equal.count_nonzero() if _is_torch(equal) else np.count_nonzero(equal)) == rows:
            return
        tied = np.flatnonzero(_as_array(equal.sum(1)) > 1)
        for evaluator in self._evaluators.values():
            evaluator.update(scores[tied], None if labels is None else columns[tied])
        self._has_rows = True

    def bounds(self, whole: Result) -> str:
        """The least and the most that each value of `whole` could be, if its ties decide any."""
        if not self._has_rows:
            return ""
        tied = {str(rule): evaluator.result() for rule, evaluator in self._evaluators.items()}
        own = tied[str(whole.protocol["ties"])]

        def under(rule: Ties, label: str) -> float:
            change = (tied[rule].metrics[label] or 0) - (own.metrics[label] or 0)
            return max((whole.metrics[label] or 0) + change * own.rows / whole.rows, 0)

        return ", ".join(
            f"{label} is {under('pessimistic', label):.4f} to {under('optimistic', label):.4f}"
            for label in whole.metrics
            if label.partition("@")[0] in _LIBCITY_METRICS
            and tied["pessimistic"].metrics[label] != tied["optimistic"].metrics[label]
        )


def _is_torch(values: object) -> bool:
    return hasattr(values, "detach")


def _as_array(values: Any) -> Any:
    return np.asarray(values.cpu() if _is_torch(values) else values)


def _as_matrix(scores: Any) -> Any | None:
    """Scores as a tensor or an array of (rows, locations), if they are that."""
    if _is_torch(scores):
        return scores.detach() if scores.ndim == 2 else None
    try:
        matrix = np.asarray(scores)
    except (ValueError, TypeError, RuntimeError):  # `Evaluator` reads it, or says what is wrong
        return None
    return matrix if matrix.ndim == 2 and matrix.dtype.kind in "fiu" else None


class TrajLocPredEvaluator:
    """`config` needs `config["metrics"]`, `config["topk"]` and `config["evaluate_method"]`.

    `config["ties"]` is used if it is there.
    """

    def __init__(self, config: Any) -> None:
        self.config = config
        self.metrics, self.topk, self.evaluate_method = (
            config["metrics"],
            config["topk"],
            config["evaluate_method"],
        )
        if not isinstance(self.metrics, list | tuple):
            raise TypeError("config['metrics'] must be a list of names, such as ['Recall']")
        # LibCity's training loop reads Recall, whatever was asked for.
        self._settings = {
            "metrics": [*self.metrics, "Recall"],
            "topk": self.topk,
            "evaluate_method": self.evaluate_method,
        }
        try:
            self.ties: Ties = config["ties"] or "expected"
        except KeyError:
            self.ties = "expected"
        self._evaluator = Evaluator(config=self._settings, kind="scores", ties=self.ties)
        self._tied = _TiedRows(self._settings)
        self._bounds = self._bounds_warned_of = ""
        self.result: dict[str, float | None] = {}

    def collect(self, batch: Mapping[str, Any]) -> None:
        """Add a batch with the keys `uid`, `loc_true` and `loc_pred`."""
        if not isinstance(batch, Mapping):
            raise TypeError("collect() takes a dict with the keys uid, loc_true and loc_pred")
        # When sampling, LibCity pads loc_true to a full batch, so only loc_pred tells the number of rows.
        labels = None if self.evaluate_method == "sample" else batch["loc_true"]
        matrix = _as_matrix(batch["loc_pred"])
        self._evaluator.update(batch["loc_pred"] if matrix is None else matrix, labels)
        if matrix is not None:
            self._tied.add(matrix, labels)

    def evaluate(self) -> dict[str, float | None]:
        """The values so far. The first time that ties decide rows, a warning gives their bounds."""
        result = self._evaluator.result()
        self.result, self._bounds = result.metrics, self._tied.bounds(result)
        if self._bounds and not self._bounds_warned_of:
            self._bounds_warned_of = self._bounds
            _LOG.warning(
                "Ties decide %s of %s rows, and the rule is %r. From pessimistic to optimistic, %s. %s",
                f"{result.counts['tied_rows']:,}",
                f"{result.rows:,}",
                self.ties,
                self._bounds,
                _SAMPLED_COPY if self.evaluate_method == "sample" else _ANY_TIE,
            )
        return self.result

    def save_result(
        self, save_path: str | os.PathLike[str], filename: str | None = None
    ) -> dict[str, float | None]:
        """Write the values to `<filename>.json`, named by the time if no name is given."""
        text = json.dumps(self.evaluate())
        # The warning may have been about the first epoch, and this is the result that gets reported.
        news = f"; with ties, {self._bounds}" if self._bounds not in ("", self._bounds_warned_of) else ""
        _LOG.info("evaluate result is %s%s", text, news)
        os.makedirs(save_path, exist_ok=True)
        name = time.strftime("%Y_%m_%d_%H_%M_%S") if filename is None else filename
        with Outputs({"save_path": os.path.join(save_path, f"{name}.json")}, ()) as outputs:
            outputs.write("save_path", text)
        return self.result

    def clear(self) -> None:
        self._evaluator.reset()
        self._tied = _TiedRows(self._settings)
        self.result = {}
