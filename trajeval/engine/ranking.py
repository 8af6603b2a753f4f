"""From paired rows to ranked ones."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from trajeval.core.arrays import Ragged
from trajeval.core.errors import RowError, refuse
from trajeval.core.exclusion import is_excluded
from trajeval.core.geo import Places
from trajeval.core.ids import NULL, Labels, combine, looks_hashed
from trajeval.core.placements import ALL
from trajeval.core.ranked import ColumnName, Count, Marks, Own, Ranked
from trajeval.core.truth import Truth
from trajeval.engine.exclusion import Exclusion
from trajeval.rankers.candidates import ScoredCandidates
from trajeval.rankers.columns import ScoreColumns
from trajeval.rankers.lists import RankedLists
from trajeval.rankers.matrix import ScoreMatrix
from trajeval.rankers.predictions import NoPredictions, Predictions
from trajeval.reading.per_row import Stored
from trajeval.reading.reading import Reading
from trajeval.reading.rows import Input, Rows

_STEP_BITS = 24  # of a row's number; those above are its sequence's
_WORDS_CAUSE = (
    "the label holds a predicted id among other words, so it may be a set without brackets. Write sets as "
    "['a1', 'b2'], or pass `--truth-kind single` if each label is one id."
)
_OTHER_EXCLUSION = (
    "the per-row file was ranked with other ids excluded than these. Write it again with the same flags."
)


class HistoryColumns(Protocol):
    """Slices that come from past visits."""

    use: str  # which visits count

    def columns(self, rows: Rows, counts: Counter[str]) -> dict[ColumnName, Labels]:
        """The slices of some rows. What the rows say about the history is added to `counts`."""

    def check(self, counts: Counter[str]) -> None:
        """Refuse the history if the counts of all rows speak against it."""


@dataclass(frozen=True)
class Ranker:
    reading: Reading
    depth: int  # ranks beyond this change no metric
    top: int = 0  # the predicted ids wanted for each row
    places: Places | None = None  # in which every true and predicted id must be
    one_label_for: str | None = None  # a metric that can take no sets
    history: HistoryColumns | None = None
    identifies_rows: bool = False
    largest_k: int = 0
    exclusion: Exclusion = field(default_factory=Exclusion)

    @property
    def excludes(self) -> bool:
        """Whether ids are left out, now or when a per-row file was ranked."""
        layout = self.reading.layout
        return layout.has_exclusion if isinstance(layout, Stored) else bool(self.exclusion)

    def rank(self, rows: Rows, counts: Counter[str]) -> Ranked:
        """Rank rows whose truth is settled. If they have no predictions, each is a miss."""
        truth, truth_input = rows.truth, self.reading.truth_input
        assert truth is not None
        predictions = NoPredictions(len(rows)) if rows.predictions is None else rows.predictions
        excluded, of_exclusion = None, {}
        if self.exclusion or self.reading.layout.is_stored:
            with rows.blame(truth_input):
                excluded = self.exclusion.of(rows, counts) if self.exclusion else None
                of_exclusion = self._columns_of_exclusion(rows, excluded)
        with rows.blame(Input.PREDS):
            if excluded is not None:
                whole, predictions = predictions, predictions.without(excluded)
            if self.top and isinstance(predictions, ScoreMatrix):
                predictions = predictions.shortlisted(self.top)
            above, tied, marks = predictions.place(truth, self.depth)
            top = predictions.top(self.top) if self.top else None
            if top is not None and self.places:
                if self.reading.options.unknown == "error":
                    _require_coordinates(self.places, top, "predicted", ", or pass `--unknown miss`")
                else:
                    marks[Count.UNPLACED] = top.count(self.places.lacks(top.values)) > 0
        with rows.blame(truth_input):
            if Count.UNKNOWN_LABELS in marks and self.reading.options.unknown == "error":
                self._refuse_unknown(truth.ids)
            self._check_truth(rows, truth, predictions)
            columns = self._columns(rows, counts) | of_exclusion
        if excluded is not None:
            marks |= _shortened(whole, predictions, self.largest_k)
            marks[Count.EXCLUDED_TRUTH] = truth.ids.count(is_excluded(truth.ids, excluded)) > 0
        if not truth.ids.width:
            marks[Count.EMPTY_TRUTH] = truth.ids.lengths == 0
        if rows.predictions is None:
            marks[Count.MISSING] = np.ones(len(rows), bool)
        ranked = Ranked(truth, above, tied, top, columns, marks)
        if negatives := self.reading.options.negatives:
            with rows.blame(truth_input):
                self._require_enough(ranked, negatives)
        return ranked

    def _columns_of_exclusion(self, rows: Rows, excluded: Ragged | None) -> dict[ColumnName, Labels]:
        """A code for each row's excluded ids, which is 0 for none, and how many of them could be ranked."""
        nothing = Labels(np.zeros(len(rows), np.int64))
        codes, count = nothing, nothing
        if excluded is not None:
            columns = self.reading.layout.score_columns
            codes = Labels(np.where(excluded.lengths > 0, Truth(excluded).hashes(), 0))
            count = Labels((columns.of_lists(excluded) if columns else excluded).lengths)
        if self.reading.layout.is_stored and rows.predictions is not None:
            stored, count = (rows.stored_exclusion.get(own, nothing) for own in (Own.EXCLUSION, Own.EXCLUDED))
            if excluded is not None:
                refuse(stored.codes != codes.codes, _OTHER_EXCLUSION)
            codes = stored
        return {Own.EXCLUSION: codes, Own.EXCLUDED: count} if self.excludes else {}

    def _require_enough(self, ranked: Ranked, negatives: int) -> None:
        assert self.reading.locations
        others = ranked.others(self.reading.locations)
        refuse(
            others < negatives,
            lambda row: (
                f"there are only {max(others[row], 0):,} other locations to draw from. Lower --negatives."
            ),
        )

    def _check_truth(self, rows: Rows, truth: Truth, predictions: Predictions) -> None:
        if self.one_label_for:
            cause = f"{self.one_label_for} needs one true location per row, but this row has more."
            refuse(truth.ids.lengths > 1, cause)
        if self.places:
            _require_coordinates(self.places, truth.ids, "true")
        if rows.label_words is not None:
            words = Truth(rows.label_words).cleaned()
            refuse(words.ids.count(predictions.place(words, self.depth).above >= 0) > 0, _WORDS_CAUSE)

    def _columns(self, rows: Rows, counts: Counter[str]) -> dict[ColumnName, Labels]:
        columns = self.history.columns(rows, counts) if self.history else {}
        found = rows.columns | columns
        for name in self.reading.carried.names:  # a row with no prediction lacks the predictions' columns
            columns[name] = found[name] if name in found else Labels(np.full(len(rows), NULL))
        if self.identifies_rows:
            step = np.zeros(len(rows), np.int64) if rows.step is None else rows.step
            columns[Own.ROW] = Labels((rows.numbers[self.reading.truth_input] << _STEP_BITS) + step)
            if rows.key is not None:
                codes = rows.key.codes()
                with_step = combine([codes, step]) if self.reading.options.steps == "all" else codes
                columns[Own.KEY] = Labels(np.where(codes == NULL, NULL, with_step))
        return columns

    def _refuse_unknown(self, ids: Ragged) -> None:
        columns = self.reading.layout.score_columns
        assert columns is not None
        at = int(columns.lacks(ids.values).argmax())
        raise RowError(int(ids.row_of(at)), _unknown_label(int(ids.values[at]), columns))


def _shortened(whole: Predictions, left: Predictions, k: int) -> Marks:
    """The lists that would have had to be saved longer, to fill K without their excluded ids."""
    lists = RankedLists | ScoredCandidates
    if not isinstance(whole, lists) or not isinstance(left, lists) or k == ALL:
        return {}
    return {Count.SHORTENED: left.ids.lengths < np.minimum(whole.ids.lengths, k)}


def _unknown_label(label: int, columns: ScoreColumns) -> str:
    width, base = columns.width, columns.base
    name, fixes = "the label", ["`--unknown miss` to count such rows as misses"]
    if not looks_hashed(label):
        name = f"the label {label}"
        fixes.append(f"`--ignore-label {label}` to drop them")
    if columns.ids is not None:
        return f"{name} names none of the {width:,} score columns. Pass {', or '.join(fixes)}."
    if label == width and not base:
        fixes.insert(0, "`--label-base 1` if labels start at 1")
    elif not 0 <= label <= width + base:
        fixes[:0] = ["`--vocab FILE` to give each column's id", "`--kind ranking` if the predictions are ids"]
    return (
        f"{name} is outside the {width:,} score columns, {base} to {base + width - 1}. Pass "
        f"{', or '.join(fixes)}."
    )


def _require_coordinates(places: Places, ids: Ragged, role: str, other_fix: str = "") -> None:
    lost = places.lacks(ids.values)
    if lost.any():
        code = int(ids.values[lost.argmax()])
        name = f"a {role} location" if looks_hashed(code) else f"the {role} location {code}"
        cause = f"{name} has no coordinates. Add it to {places.name}{other_fix}."
        raise RowError(int(ids.row_of(lost.argmax())), cause)
