"""Rows once they are ranked: all that metrics, slices and comparisons ever see of the inputs."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, StrEnum, auto

import numpy as np

from trajeval.core.arrays import Array, Ragged, concat
from trajeval.core.ids import Labels
from trajeval.core.truth import Truth


class Own(Enum):
    """Columns that trajeval adds. They are no strings, so that no column of a user's can clash with one."""

    KEY = auto()  # one code for the row's key
    ROW = auto()  # its number in the truth
    LOCATION = auto()
    CLUSTER = auto()
    EXCLUSION = auto()  # one code for the row's excluded ids
    EXCLUDED = auto()  # how many of the locations that it could rank those are
    USER = auto()  # as the history has them
    MOMENT = auto()  # how many of the history's visits count for the row
    VALUE = auto()  # a row's value, where each distinct one is counted


ColumnName = str | Own


class Count(StrEnum):
    """What a result counts about its rows, by its key in the JSON."""

    TIED = "tied_rows"
    IGNORED = "ignored_rows"
    EMPTY_TRUTH = "empty_truth_rows"
    UNKNOWN_LABELS = "unknown_labels"
    EXCLUDED_TRUTH = "excluded_truth_rows"
    SHORTENED = "shortened_lists"
    MASKED_TRUTH = "masked_truth_rows"
    UNPLACED = "rows_with_unplaced_predictions"
    MISSING = "missing_predictions"
    WITHOUT_TRUTH = "predictions_without_truth"
    REPEATED_KEYS = "repeated_keys"
    EMPTY_LISTS = "empty_lists"
    UNREADABLE = "unreadable_rows"
    ODD_ENTRIES = "rows_with_odd_entries"
    PADDED = "padded_rows"
    REPEATED_IDS = "repeated_rows"
    OFFLINE = "offline_baseline_rows"
    ONLINE = "online_baseline_rows"
    UNCHECKED = "unchecked_baseline_rows"


Marks = dict[Count, Array]  # how much each row adds to a count; a count of nothing may be absent


@dataclass(slots=True)
class Ranked:
    """`above` and `tied` run along the true ids, and `above` is negative for an id that is not ranked."""

    truth: Truth
    above: Array
    tied: Array
    top: Ragged | None = None  # the predicted ids, best first, if a metric needs them
    columns: dict[ColumnName, Labels] = field(default_factory=dict)  # to slice, cluster and identify rows by
    marks: Marks = field(default_factory=dict)
    values: dict[str, Array] = field(default_factory=dict)  # by metric, of those that no placement tells

    def __len__(self) -> int:
        return len(self.truth)

    @property
    def size(self) -> int:
        """Its rows, true ids and predicted ids together, which is what its memory grows with."""
        return len(self) + len(self.above) + (0 if self.top is None else len(self.top.values))

    def __getitem__(self, rows: slice | Array) -> "Ranked":
        return Ranked(
            self.truth[rows],
            self.truth.pick(self.above, rows),
            self.truth.pick(self.tied, rows),
            None if self.top is None else self.top[rows],
            {name: column[rows] for name, column in self.columns.items()},
            {count: marks[rows] for count, marks in self.marks.items()},
            {name: values[rows] for name, values in self.values.items()},
        )

    @staticmethod
    def concat(parts: Sequence["Ranked"]) -> "Ranked":
        marks = {}
        for count in {count for part in parts for count in part.marks}:
            marks[count] = concat([part.marks.get(count, np.zeros(len(part), bool)) for part in parts])
        return Ranked(
            Truth.concat([part.truth for part in parts]),
            concat([part.above for part in parts]),
            concat([part.tied for part in parts]),
            concat([part.top for part in parts]),
            {name: concat([part.columns[name] for part in parts]) for name in parts[0].columns},
            marks,
            {name: concat([part.values[name] for part in parts]) for name in parts[0].values},
        )

    def others(self, locations: int) -> Array:
        """For each row with one true location, how many other locations it is ranked against."""
        excluded = self.columns.get(Own.EXCLUDED)
        return np.full(len(self), locations - 1) if excluded is None else locations - 1 - excluded.codes

    def detached(self) -> "Ranked":
        """A copy that shares no memory with the arrays it was made from, which their owner may reuse."""
        ids, grades = self.truth.ids, self.truth.grades
        truth = Truth(ids.holding(ids.values.copy()), None if grades is None else grades.copy())
        top = None if self.top is None else self.top.holding(self.top.values.copy())
        columns = {name: Labels(column.codes.copy(), column.text) for name, column in self.columns.items()}
        return Ranked(truth, self.above, self.tied, top, columns, self.marks, self.values)

    def shifted(self, name: str, offset: int) -> "Ranked":
        """The same rows, with `offset` added to a column of numbers."""
        if name not in self.columns:
            return self
        return replace(self, columns=self.columns | {name: Labels(self.columns[name].codes + offset)})
