"""Reading a baseline's file. What it says about itself is in columns, which survive in any format."""

from dataclasses import dataclass, replace

import numpy as np

from trajeval.core import names
from trajeval.core.errors import InputError, refuse, shown
from trajeval.core.pool import INLINE
from trajeval.io.source import Source
from trajeval.io.table import DEPTH_KEY, Frame, Request
from trajeval.io.values import as_ids, as_labels, number_lists
from trajeval.rankers.baseline import BaselineCandidates, Record, longest_list
from trajeval.rankers.candidates import ScoredCandidates
from trajeval.reading.base_layout import Layout
from trajeval.reading.layouts import Candidates
from trajeval.reading.per_row import Stored
from trajeval.reading.reading import Reading
from trajeval.reading.rows import Rows
from trajeval.reading.whole import blaming

RECORD, TRUTH_CHECK = "baseline", "truth_check"


@dataclass(frozen=True)
class BaselineFile(Layout):
    """Candidates that are exact only so far. Files of the first release have no `code`."""

    candidates: Candidates
    record: Record
    code: int | None  # of the cell that holds the record
    largest_k: int
    longest_tie: int | None = None

    @property
    def columns(self) -> tuple[str, ...]:
        return (*self.candidates.columns, *([] if self.code is None else [RECORD, TRUTH_CHECK]))

    @property
    def scores(self) -> tuple[str, ...]:
        return self.candidates.scores

    def describe(self) -> str:
        return f"{self.record.title}, {self.candidates.describe()}"

    def read(self, frame: Frame, rows: Rows) -> None:
        self.candidates.read(frame, rows)
        assert isinstance(rows.predictions, ScoredCandidates)
        checks = None
        if self.code is not None:
            refuse(
                as_labels(frame.columns[RECORD]).codes != self.code,
                f"it is not from {shown(str(self.record))}, as the first row is. Score each baseline alone.",
            )
            checks = as_ids(frame.columns[TRUTH_CHECK])
        rows.predictions = BaselineCandidates(
            rows.predictions, self.record, checks, self.largest_k, self.longest_tie
        )


def with_baseline(reading: Reading, source: Source, largest_k: int) -> Reading:
    """The reading, with the limits of its predictions if those are a baseline's."""
    layout = reading.layout
    if isinstance(layout, Stored):
        return replace(reading, layout=replace(layout, largest_k=largest_k))
    if not isinstance(layout, Candidates) or names.UNLISTED not in layout.columns:
        return reading
    if layout.scoring.low_first:
        raise InputError(
            f"{source.name}: a baseline's highest score is its best, so --lower-is-better cannot apply. To "
            "compare it with such a run, write that run's `--per-row FILE` and compare the file."
        )
    if RECORD in source.fields and TRUTH_CHECK in source.fields:
        cells = as_labels(source.head((RECORD,)).columns[RECORD])
        record = Record.parse(str(cells.name(0)), source.name)
        file = BaselineFile(layout, record, int(cells.codes[0]), largest_k)
    elif (depth := source.first.metadata.get(DEPTH_KEY, b"")).isdigit():
        file = BaselineFile(layout, Record("", True, int(depth)), None, largest_k, longest_list(int(depth)))
    else:
        file = BaselineFile(layout, Record("", True, _least_depth(source, layout.values)), None, largest_k)
    return replace(reading, layout=file, baseline_depth=None)


def baseline_of(reading: Reading) -> Record | None:
    """What a per-row file must remember: the baseline, as deep as this run has shown it to be exact."""
    layout = reading.layout
    if isinstance(layout, Stored):
        return layout.baseline
    if not isinstance(layout, BaselineFile):
        return None
    depth = layout.record.depth
    return layout.record._replace(depth=depth and max(depth, layout.largest_k))


def _least_depth(source: Source, column: str) -> int | None:
    """The first release noted the depth only in Parquet. Else the lists show how deep it was at least."""
    depth, is_last = 1, True
    frames = source.frames(Request((column,)), INLINE) if source.rereadable else [source.head((column,))]
    for frame in frames:
        with blaming(source, frame.start, [column]):
            scores = number_lists(frame.columns[column])
        # A tie is listed only if it starts within the depth.
        starts_a_tie = ~scores.repeats()
        depth = max(depth, 1 + int(np.max(scores.slot_index()[starts_a_tie], initial=0)))
        is_last &= scores.longest() <= 1 and bool((scores.values == 1).all())
    return None if is_last else depth
