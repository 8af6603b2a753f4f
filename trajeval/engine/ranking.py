"""From paired rows to ranked ones."""

from collections import Counter
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from trajeval.core.arrays import Ragged
from trajeval.core.errors import RowError, refuse
from trajeval.core.exclusion import is_excluded
from trajeval.core.geo import Places
from trajeval.core.ids import Labels, looks_hashed
from trajeval.core.placements import ALL
from trajeval.core.ranked import ColumnName, Count, Marks, Own, Ranked
from trajeval.core.truth import Truth
from trajeval.engine import remarks
from trajeval.engine.measuring import Measurer
from trajeval.engine.pairing import repeated_key_cause
from trajeval.engine.state import State
from trajeval.metrics import Measure
from trajeval.rankers.candidates import ScoredCandidates
from trajeval.rankers.columns import ScoreColumns
from trajeval.rankers.lists import RankedLists
from trajeval.rankers.matrix import ScoreMatrix
from trajeval.rankers.predictions import NoPredictions, Predictions
from trajeval.reading.per_row import Stored
from trajeval.reading.rows import Input, Rows

_WORDS_CAUSE = (
    "the label holds a predicted id among other words, so it may be a set without brackets. Write sets as "
    "['a1', 'b2'], or pass `--truth-kind single` if each label is one id."
)
_OTHER_EXCLUSION = (
    "the per-row file was ranked with other ids excluded than these. Write it again with the same flags."
)


@dataclass(frozen=True, kw_only=True)
class Ranker(Measurer):
    depth: int  # ranks beyond this change no metric
    top: int = 0  # the predicted ids wanted for each row
    one_label_for: str | None = None  # a metric that can take no sets
    largest_k: int = 0

    has_placements: ClassVar[bool] = True

    @property
    def excludes(self) -> bool:
        """Whether ids are left out, now or when a per-row file was ranked."""
        layout = self.reading.layout
        return layout.has_exclusion if isinstance(layout, Stored) else bool(self.exclusion)

    def protocol(self) -> dict[str, object]:
        return self.reading.protocol()

    def hints(self, state: State, measures: list[Measure]) -> list[str]:
        return remarks.hints(self.reading, state, measures)

    def repeated_key_cause(self, name: str) -> str:
        return repeated_key_cause(name)

    def measure(self, rows: Rows, counts: Counter[str]) -> Ranked:
        """Rank rows whose truth is settled. If they have no predictions, each is a miss."""
        truth, truth_input = rows.truth, self.reading.truth_input
        assert truth is not None
        whole = NoPredictions(len(rows)) if rows.predictions is None else rows.predictions
        with rows.blame(truth_input):
            excluded = self.exclusion.of(rows, counts) if self.exclusion else None
            of_exclusion = self._columns_of_exclusion(rows, excluded)
        with rows.blame(Input.PREDS):
            left = whole if excluded is None else whole.without(excluded)
            ranked = self._ranked(truth, left)
        with rows.blame(truth_input):
            self._check_truth(rows, ranked, left)
            ranked.columns = self.columns(rows, counts) | of_exclusion
            self._require_enough_negatives(ranked)

        if excluded is not None:
            ranked.marks |= _shortened(whole, left, self.largest_k)
            ranked.marks[Count.EXCLUDED_TRUTH] = truth.ids.count(is_excluded(truth.ids, excluded)) > 0
        if not truth.ids.width:
            ranked.marks[Count.EMPTY_TRUTH] = truth.ids.lengths == 0
        if rows.predictions is None:
            ranked.marks[Count.MISSING] = np.ones(len(rows), bool)
        return ranked

    def _ranked(self, truth: Truth, predictions: Predictions) -> Ranked:
        """The placements of the true ids, and the top ids if a metric needs them."""
        if self.top and isinstance(predictions, ScoreMatrix):
            predictions = predictions.shortlisted(self.top)
        above, tied, marks = predictions.place(truth, self.depth)
        top = predictions.top(self.top) if self.top else None
        if top is not None and self.places:
            if self.reading.options.unknown == "error":
                _require_coordinates(self.places, top, "predicted", ", or pass `--unknown miss`")
            else:
                marks[Count.UNPLACED] = top.count(self.places.lacks(top.values)) > 0
        return Ranked(truth, above, tied, top, marks=marks)

    def _columns_of_exclusion(self, rows: Rows, excluded: Ragged | None) -> dict[ColumnName, Labels]:
        """A code for each row's excluded ids, which is 0 for none, and how many of them could be ranked."""
        if excluded is None and not self.reading.layout.is_stored:
            return {}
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

    def _require_enough_negatives(self, ranked: Ranked) -> None:
        negatives = self.reading.options.negatives
        if not negatives:
            return
        assert self.reading.locations
        others = ranked.others(self.reading.locations)
        refuse(
            others < negatives,
            lambda row: (
                f"there are only {max(others[row], 0):,} other locations to draw from. Lower --negatives."
            ),
        )

    def _check_truth(self, rows: Rows, ranked: Ranked, predictions: Predictions) -> None:
        truth = ranked.truth
        if Count.UNKNOWN_LABELS in ranked.marks and self.reading.options.unknown == "error":
            self._refuse_unknown(truth.ids)
        if self.one_label_for:
            cause = f"{self.one_label_for} needs one true location per row, but this row has more."
            refuse(truth.ids.lengths > 1, cause)
        if self.places:
            _require_coordinates(self.places, truth.ids, "true")
        if rows.label_words is not None:
            words = Truth(rows.label_words).cleaned()
            refuse(words.ids.count(predictions.place(words, self.depth).above >= 0) > 0, _WORDS_CAUSE)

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
