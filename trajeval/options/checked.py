"""The checked options of one run."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from trajeval.core.errors import InputError, RowError
from trajeval.core.similarity import Similarity
from trajeval.metrics import parse_measures
from trajeval.options.columns import INPUTS, Assignment
from trajeval.options.config import configured
from trajeval.options.data import Data
from trajeval.options.idle import absent_inputs, refuse_idle, refuse_idle_in_baseline
from trajeval.options.keywords import OPTIONS, accepted, options_of
from trajeval.options.option import flag
from trajeval.options.protocol_file import columns_in_use, is_toml
from trajeval.options.spelling import for_python, for_shell
from trajeval.options.suggesting import did_you_mean
from trajeval.options.values import Drop, Thresholds, thresholds_of

_INSTEAD_IN_EVALUATOR = {
    "meta": " Pass columns to update().",
    "scheduler": " Give each process an Evaluator, and merge() them.",
}


class Options:
    """Checked settings, named as the keywords are. An option that was not given holds its default.

    `command` is score, compare, table, inspect, baseline or evaluator. With `shell`, messages name flags, and
    otherwise keywords.
    """

    topk: tuple[int | str, ...]
    metrics: tuple[str, ...]
    ties: accepted.Ties
    config: str | Mapping[str, object] | None
    locations: Data | None

    items: tuple[Data, ...]  # each an input, "RUN=PATH" or a (run, input) pair
    similarity: Similarity
    item_bias: tuple[Data, ...]
    exclude: Data | None
    exclude_kind: accepted.TruthKind | None
    exclude_by: accepted.ExcludeBy | None
    exclude_seen: bool
    exclude_id: tuple[str, ...]
    negatives: int | None

    columns: tuple[Assignment, ...]
    header: dict[str, bool]  # by the name of the input
    time_format: str | None
    pred_column: tuple[str, ...]
    truth_column: tuple[str, ...]
    key: tuple[str, ...]
    kind: accepted.Kind | None
    truth_kind: accepted.TruthKind | None
    lower_is_better: bool
    vocab: Data | None
    steps: accepted.Steps | None
    time_first: accepted.TimeFirst | None
    truth_first: bool
    missing: accepted.Missing
    repeated: accepted.Repeated

    label_base: int
    ignore_label: tuple[str, ...]
    min_grade: float | None
    unknown: accepted.Unknown
    empty_truth: accepted.EmptyTruth | None
    nan: accepted.Nan

    by: tuple[str, ...]
    breakdown: accepted.Breakdown
    meta: Data | None
    history: Data | None
    trust_history: bool
    average_by: str | None
    ci: bool  # also when another option implies intervals
    confidence: float
    cluster: str | None
    reference: str | None
    test: accepted.PairedTest
    seed: int

    fail_under: Thresholds
    fail_over: Thresholds
    against: str | None
    max_drop: tuple[Drop, ...]
    fail_if_worse: bool
    gate_slices: bool
    junit: str | None

    format: accepted.Format | None
    json: bool
    output: str | None
    percent: bool
    digits: int | None
    differences: bool
    per_row: str | bool | None  # True keeps the rows in memory
    html: str | None
    plot: str | None

    baselines: tuple[str, ...]  # as they were spelled
    depth: int
    online: bool
    current_column: str | None

    workers: int | None
    chunk_size: int | None
    scheduler: object  # an address, a Dask client or None

    def __init__(self, command: str = "score", /, *, shell: bool = False, **given: object) -> None:
        self.command, self.shell = command, shell
        _refuse_unknown_keywords(command, given)
        given = {name: value for name, value in given.items() if value is not None}
        with self.wording():
            from_file = configured(_checked("config", given["config"]), command) if "config" in given else {}
            if "format" in given or "json" in given:  # two spellings of one choice
                from_file = {
                    name: value for name, value in from_file.items() if name not in ("format", "json")
                }
            self._from_file = from_file.keys() - given.keys()
            given = from_file | given
            self.given = frozenset(given)
            for name in OPTIONS:
                setattr(self, name, _checked(name, given.get(name)))
            self.fail_under = _beside(self.fail_under, from_file.get("fail_under"))
            self.fail_over = _beside(self.fail_over, from_file.get("fail_over"))
            self._drop_what_describes(absent_inputs(command, given))
            refuse_idle(command, self._serves_several_commands, self._given_values())
            self.ci = self.ci or command == "compare" or "confidence" in given or bool(self.html)
            self.measures = parse_measures(self.metrics, self.topk)
            if not self.measures:
                raise InputError("There is nothing to compute. Give at least one metric and one K.")

    @property
    def _serves_several_commands(self) -> bool:
        """A script's flags may, and a TOML file does, so some of their options may be idle."""
        return self.shell or is_toml(self.config)

    def _drop_what_describes(self, inputs: set[str]) -> None:
        """A file may name the columns of inputs that only other runs have."""
        if "columns" in self._from_file:
            self.columns = columns_in_use(self.columns, inputs)
        if "header" in self._from_file and len(self.header) < len(INPUTS):
            self.header = {name: answer for name, answer in self.header.items() if name not in inputs}
        if "pred_column" in self._from_file and "preds" in inputs:
            self.pred_column = ()
        if "truth_column" in self._from_file and "truth" in inputs:
            self.truth_column = ()

    def for_bare_arrays(self, inputs: set[str]) -> "Options":
        """A copy for a batch in which these inputs have no columns to name."""
        other = self.replacing()
        other._drop_what_describes(inputs)
        return other

    def _given_values(self) -> dict[str, object]:
        return {name: getattr(self, name) for name in OPTIONS if name in self.given}

    def check_for_baseline(self, kind: str) -> None:
        """Refuse the options that this kind of baseline has no use for."""
        if not self._serves_several_commands:
            refuse_idle_in_baseline(kind, self._given_values())

    def inheriting(self, settings: Mapping[str, object]) -> "Options":
        """A copy in which `settings` stand in for the options that were not given."""
        inherited = {
            name: value for name, value in settings.items() if name not in self.given and value is not None
        }
        return self.replacing(**{name: _checked(name, value) for name, value in inherited.items()})

    @property
    def excludes(self) -> bool:
        return self.exclude is not None or self.exclude_seen or bool(self.exclude_id)

    def replacing(self, **checked: object) -> "Options":
        """A copy with other values, which are as `Options` holds them."""
        other = Options.__new__(Options)
        other.__dict__.update(self.__dict__, **checked)
        return other

    def paths(self) -> list[Data]:
        """The values of the given options that the run reads. From Python, some may be tables."""
        inputs = [getattr(self, name) for name in self._given_values() if OPTIONS[name].is_input]
        return inputs if self.command == "compare" else [*inputs, *self.items, *self.item_bias]

    def protocol(self) -> dict[str, Any]:
        """The settings that change a value."""
        ignored = {_plain_label(label) for label in self.ignore_label if label.lower() != "none"}
        return {
            "ties": self.ties,
            "sampled": self.truth_first,
            "nan": self.nan,
            "label_base": self.label_base,
            "ignore_label": sorted(ignored, key=str),
            "unknown": self.unknown,
            "empty_truth": self.empty_truth or "zero",
            "missing": self.missing,
            "steps": self.steps,
            **({} if self.min_grade is None else {"min_grade": self.min_grade}),
        }

    def worded(self, text: str) -> str:
        """A message for the interface in use: with flags on the command line, with keywords in Python."""
        return for_shell(text) if self.shell else for_python(text)

    @contextmanager
    def wording(self) -> Iterator[None]:
        """Reword an `InputError` that leaves the block. It stays the same object."""
        try:
            yield
        except RowError as error:  # its text is made from its fields
            error.cause = self.worded(error.cause)
            error.args = (error.row, error.cause)
            raise
        except InputError as error:
            error.args = (self.worded(str(error)),)
            raise

    def __getstate__(self) -> dict[str, object]:
        return self.__dict__ | {"scheduler": None}  # a live client stays with its process


def _refuse_unknown_keywords(command: str, given: Mapping[str, object]) -> None:
    known = options_of(command)
    for name in given:
        if name in known:
            continue
        function, hint = command, did_you_mean(name, known)
        if command == "evaluator":
            function, hint = "Evaluator", _INSTEAD_IN_EVALUATOR.get(name, hint)
        raise TypeError(f"{function}() got an unexpected keyword argument {name!r}.{hint}")


def _checked(name: str, value: object) -> object:
    try:
        return OPTIONS[name].checked(value)
    except InputError as error:
        raise InputError(f"{flag(name)}: {error}") from None


def _beside(thresholds: Thresholds, from_file: object) -> Thresholds:
    """A flag replaces the file's threshold for its own metric, and must not drop the others."""
    named = {measure for measure, _ in thresholds}
    others = [(measure, limit) for measure, limit in thresholds_of(from_file or []) if measure not in named]
    return (*thresholds, *others)


def _plain_label(label: str) -> int | str:
    return int(label) if re.fullmatch(r"0|-?[1-9][0-9]{0,17}", label) else label
