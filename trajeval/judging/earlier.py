"""A stored result, and whether a run can be held against it."""

import json
import math
from collections.abc import Mapping
from typing import Any

from trajeval.core.errors import InputError, counted
from trajeval.core.ranked import Count
from trajeval.metrics import Measure, measure_of
from trajeval.options import read_json
from trajeval.stats.findings import SCHEMA
from trajeval.stats.run import WITHOUT_GROUP, Protocol, Run
from trajeval.stats.slices import By, slice_name

_WRITE_IT = "Write it with `trajeval score --json`"

# Two runs may differ in one of these settings if it touched no row of either. The count says how many it did.
_ROWS_TOUCHED = {
    "ties": Count.TIED,
    "missing": Count.MISSING,
    "unknown": Count.UNKNOWN_LABELS,
    "empty_truth": Count.EMPTY_TRUTH,
    "ignore_label": Count.IGNORED,
}


def read_result(path: str, what: str, fix: str) -> dict[str, Any]:
    """The JSON of `score` or `compare`. In an error, `what` names it and `fix` says how to get one."""
    stored = read_json(path, what)
    is_result = isinstance(stored, dict) and isinstance(stored.get("schema"), int)
    if not is_result or "truth_digest" not in stored:
        raise InputError(f"{path}: this is no result of trajeval. {fix}.")
    if stored["schema"] > SCHEMA:
        raise InputError(f"{path}: it has schema {stored['schema']}. Upgrade trajeval to read it.")
    return dict(stored)


class Earlier:
    """The result that `--against` names."""

    def __init__(self, path: str, with_slices: bool) -> None:
        self.path, self.with_slices = path, with_slices
        stored = read_result(path, "the earlier result", _WRITE_IT)
        try:
            self.protocol, self.digest = dict(stored["protocol"]), stored["truth_digest"]
            self.counts = {name: int(count) for name, count in stored.get("counts", {}).items()}
            self.metrics = _values(stored.get("metrics") or {})
            slices = stored.get("slices", []) if with_slices else []
            self.slices = {_key(one["by"]): _values(one["metrics"]) for one in slices}
        except InputError as error:  # such as a user's metric that is not installed here
            raise InputError(f"{path}: {error}") from None
        except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
            raise InputError(f"{path}: this result is damaged ({error}). {_WRITE_IT}.") from None
        if not self.metrics or None in self.metrics.values():
            raise InputError(f"{path}: it lacks metric values to hold this run against. {_WRITE_IT}.")
        if with_slices and not self.slices:
            raise InputError(
                f"{path}: --gate-slices needs its slices, but it has none. {_WRITE_IT} and the same --by."
            )

    def value(self, measure: Measure, by: By | None) -> float:
        value = (self.metrics if by is None else self.slices[_key(by)]).get(measure)
        if value is None:
            raise InputError(
                f"{self.path}: the slice {slice_name(by or {})} has no {measure.label} to compare."
            )
        return value

    def check_protocol(self, protocol: Protocol, counts: Mapping[str, int]) -> None:
        """Refuse a run whose settings make its values mean something else. Before it, `counts` is empty."""
        for setting in dict.fromkeys([*protocol, *self.protocol]):
            then, now = self.protocol.get(setting), protocol.get(setting)
            if then != now and self._matters(setting, protocol, counts):
                raise InputError(
                    f"{self.path}: it has another protocol: {setting} was {json.dumps(then)} and is now "
                    f"{json.dumps(now)}. Score both alike, or write a new earlier result."
                )

    def _matters(self, setting: str, protocol: Protocol, counts: Mapping[str, int]) -> bool:
        if setting in _ROWS_TOUCHED and setting in self.protocol:
            count = _ROWS_TOUCHED[setting]
            return bool(self.counts.get(count) or counts.get(count))
        if setting == "label_base":  # it numbers score columns, which lists do not have
            return protocol["locations"] is not None
        if setting == "exclusion":  # it is a digest of the rows, which is known only after them
            return bool(counts)
        if setting == "coordinates":
            return setting in self.protocol
        if setting == "history":
            return self.with_slices
        # Of two runs that differ in `nan`, one allowed no NaN, and has the same values under either rule.
        return setting not in ("nan", "confidence", "cluster")

    def check_run(self, run: Run) -> None:
        """Refuse a run with another protocol, another truth or other slices."""
        self.check_protocol(run.protocol, run.counts)
        if run.truth_digest != self.digest:
            raise InputError(
                f"{self.path}: it was scored on another truth (digest {self.digest}, now "
                f"{run.truth_digest}). Score both on one truth, or write a new earlier result."
            )
        if (ungrouped := run.counts.get(WITHOUT_GROUP)) and WITHOUT_GROUP not in self.counts:
            raise InputError(
                f"{self.path}: this run averages {counted(ungrouped, 'row')} with no "
                f"{run.protocol['average_by']} each on its own, and that one did not. Write a new earlier "
                "result."
            )
        now = {_key(one["by"]) for one in run.slices} if self.with_slices else set()
        if now != set(self.slices):
            example = min(now ^ set(self.slices))
            raise InputError(
                f"{self.path}: its slices differ from this run's, as in {example}. Use the same --by."
            )


def _key(by: By) -> str:
    return json.dumps(by, sort_keys=True)


def _values(metrics: dict[str, float | None]) -> dict[Measure, float | None]:
    if any(value is not None and not math.isfinite(value) for value in metrics.values()):
        raise ValueError("a value is not finite")
    return {measure_of(label): value for label, value in metrics.items()}
