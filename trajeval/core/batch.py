"""What flows through the engine: the truth of some rows, and those rows once they are ranked."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from trajeval.core.arrays import Array, Ragged, concat
from trajeval.core.ids import Labels, mix


class Truth(NamedTuple):
    """Each row's true ids, distinct and ascending, and their positive grades if the truth gives any."""

    ids: Ragged
    grades: Array | None = None

    def all_grades(self) -> Array:
        return np.ones(len(self.ids.values)) if self.grades is None else self.grades

    def hashes(self) -> Array:
        """A code for each row's truth. A label, a set of one and a grade of 1 are the same truth."""
        codes = self.ids.values
        if self.grades is not None:
            codes = codes ^ mix(self.grades) ^ mix(np.ones(1))
        codes = mix(codes)
        if self.ids.width is None:
            codes = np.diff(np.append(0, np.cumsum(codes))[self.ids.offsets])
        elif self.ids.width != 1:
            codes = self.ids.holding(codes).matrix().sum(axis=1)
        return mix(codes)


class Batch:
    """Ranked rows. `above` and `tied` run along the true ids, and `above` is negative for an unranked one."""

    def __init__(
        self,
        truth: Truth,
        above: Array,
        tied: Array,
        top: Ragged | None = None,
        columns: dict[str, Labels] | None = None,
        counts: Counter[str] | None = None,
    ) -> None:
        self.truth, self.above, self.tied = truth, above, tied
        self.top = top  # the predicted ids, best first, if a metric needs them
        self.columns = columns or {}  # what rows are sliced, clustered and identified by
        self.counts = Counter() if counts is None else counts

    def __len__(self) -> int:
        return len(self.truth.ids)

    @staticmethod
    def concat(parts: Sequence["Batch"]) -> "Batch":
        graded = any(part.truth.grades is not None for part in parts)
        truth = Truth(
            concat([part.truth.ids for part in parts]),
            concat([part.truth.all_grades() for part in parts]) if graded else None,
        )
        counts: Counter[str] = Counter()
        for own in filter(None, (part.counts for part in parts)):
            counts.update(own)
        return Batch(
            truth,
            concat([part.above for part in parts]),
            concat([part.tied for part in parts]),
            concat([part.top for part in parts]),
            {name: concat([part.columns[name] for part in parts]) for name in parts[0].columns},
            counts,
        )

    def detached(self) -> "Batch":
        """A copy that shares no memory with the arrays it was made from, which their owner may reuse."""
        ids, grades = self.truth
        truth = Truth(ids.holding(ids.values.copy()), None if grades is None else grades.copy())
        top = None if self.top is None else self.top.holding(self.top.values.copy())
        columns = {name: Labels(column.codes.copy(), column.text) for name, column in self.columns.items()}
        return Batch(truth, self.above, self.tied, top, columns, self.counts)

    def __getitem__(self, rows: slice | Array) -> "Batch":
        def along(values: Array) -> Array:
            return np.asarray(self.truth.ids.holding(values)[rows].values)

        grades = self.truth.grades
        return Batch(
            Truth(self.truth.ids[rows], None if grades is None else along(grades)),
            along(self.above),
            along(self.tied),
            None if self.top is None else self.top[rows],
            {name: column[rows] for name, column in self.columns.items()},
        )
