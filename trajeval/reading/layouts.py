"""The usual layouts of predictions. Each knows its columns, and turns a frame of them into predictions."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from trajeval.core.arrays import Array, Ragged
from trajeval.core.errors import quoted_flags, refuse
from trajeval.core.ids import UNREADABLE, is_padding
from trajeval.core.scores import widened
from trajeval.io.id_lists import Spelling, cell_lists, joined_ids, predicted_ids, words_of
from trajeval.io.score_rows import score_rows, side_by_side
from trajeval.io.table import Frame
from trajeval.io.value_types import IdStyle, Lists
from trajeval.io.values import (
    arrow_values,
    as_ids,
    as_joined_labels,
    as_lists,
    as_numbers,
    as_records,
    each,
    number_lists,
)
from trajeval.rankers.candidates import ScoredCandidates
from trajeval.rankers.columns import ScoreColumns
from trajeval.rankers.lists import RankedLists
from trajeval.rankers.matrix import ScoreMatrix
from trajeval.reading.base_layout import Layout, Scoring, located
from trajeval.reading.column_profile import by_step
from trajeval.reading.profile import Selection
from trajeval.reading.rows import Input, Lines, Rows


def ids_of(frame: Frame, ids: Selection, spelling: Spelling) -> Ragged:
    """Predicted ids from one column, from a column per rank, or from a column for each part of an id."""
    parts = [predicted_ids(cell_lists(frame.columns[name], spelling), spelling) for name in ids.columns]
    if not ids.is_side_by_side:
        return joined_ids(parts)
    for part in parts:
        refuse(part.lengths != 1, "expected one id in each column, but found a list.")
    return Ragged.of(np.stack([part.values for part in parts], axis=1))


def turns(lists: Ragged) -> tuple[Array, Array, Array]:
    """For each row, whether its numbers rise anywhere, stay level anywhere, and fall anywhere."""
    values = widened(lists.values)
    follows = lists.slot_index()[1:] > 0
    rises, stays, falls = (
        lists.count(np.append(False, follows & turn(values[1:], values[:-1]))) > 0
        for turn in (np.greater, np.equal, np.less)
    )
    return rises, stays, falls


@dataclass(frozen=True)
class Matrix(Layout):
    values: Selection
    locations: ScoreColumns
    scoring: Scoring

    @property
    def columns(self) -> tuple[str, ...]:
        return self.values.columns

    @property
    def scores(self) -> tuple[str, ...]:
        return self.values.columns

    @property
    def score_columns(self) -> ScoreColumns:
        return self.locations

    def describe(self) -> str:
        return located("score matrix", self.values) + str(self.scoring)

    def read(self, frame: Frame, rows: Rows) -> None:
        if self.values.is_side_by_side:
            scores = side_by_side(frame, self.values.columns)
        else:
            scores = score_rows(frame.columns[self.values.first])
        matrix = ScoreMatrix(scores, self.locations, self.scoring.nan_last)
        rows.predictions = matrix.reversed() if self.scoring.low_first else matrix


@dataclass(frozen=True)
class Ranking(Layout):
    """`beside` is a list of numbers with no role, harmless as long as it runs one way in every row."""

    ids: Selection
    spelling: Spelling
    beside: str | None = None
    beside_rises: bool = False

    @property
    def columns(self) -> tuple[str, ...]:
        return (*self.ids.columns, *([self.beside] if self.beside else []))

    def describe(self) -> str:
        return located("one id a row" if self.spelling.whole_cells else "ranked lists", self.ids)

    def read(self, frame: Frame, rows: Rows) -> None:
        if len(self.ids.columns) > 1:
            rows.predictions = RankedLists(ids_of(frame, self.ids, self.spelling))
            return
        cells = frame.columns[self.ids.first]
        lists = cell_lists(cells, self.spelling)
        rows.predictions = RankedLists(
            predicted_ids(lists, self.spelling), words_of(cells, lists, self.spelling)
        )
        if self.beside:
            rises, stays, falls = turns(number_lists(frame.columns[self.beside]))
            refuse(stays | (falls if self.beside_rises else rises), _may_reorder(self.ids.first, self.beside))


def _may_reorder(ids: str, scores: str) -> str:
    scored, as_listed = quoted_flags("--pred-column", f"{ids},{scores}"), quoted_flags("--pred-column", ids)
    return (
        f"{scores!r} would reorder {ids!r}. Pass {scored} to rank by it, with `--lower-is-better` if low "
        f"values come first, or {as_listed} to take the ids as they are listed."
    )


@dataclass(frozen=True)
class Candidates(Layout):
    """With `in_order`, the ids are named as a ranking is, so that their scores must not contradict it."""

    ids: Selection
    values: str
    spelling: Spelling
    scoring: Scoring
    in_order: bool = False
    unlisted: str | None = None

    @property
    def columns(self) -> tuple[str, ...]:
        return (*self.ids.columns, self.values, *([self.unlisted] if self.unlisted else []))

    @property
    def scores(self) -> tuple[str, ...]:
        return (self.values,)

    @property
    def is_reversible(self) -> bool:
        return not self.in_order and not self.scoring.are_ranks

    def describe(self) -> str:
        return f"candidates in {self.ids} scored by {self.values}{self.scoring}"

    def read(self, frame: Frame, rows: Rows) -> None:
        ids, scores = ids_of(frame, self.ids, self.spelling), number_lists(frame.columns[self.values])
        scores = scores.holding(self.scoring.oriented(scores.values))
        if self.in_order:
            listed = scores
            if np.array_equal(ids.lengths, scores.lengths):
                listed = scores.filter(~is_padding(ids.values))
            refuse(turns(listed)[0], _may_reorder(self.ids.first, self.values))
        if self.scoring.ties_by_id:
            scores = self.scoring.tie_broken(scores, as_lists(frame.columns[self.ids.first]).items)
        unlisted = as_ids(frame.columns[self.unlisted]) if self.unlisted else None
        ids = ids.holding(ids.values.astype(np.int64, copy=False))
        rows.predictions = ScoredCandidates(ids, scores, self.scoring.nan_last, unlisted)


@dataclass(frozen=True)
class Pairs(Layout):
    """Candidates as a list of structs, each with an id and a score."""

    column: str
    id_field: str
    score_field: str
    scoring: Scoring
    verbatim: bool = False

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column,)

    @property
    def has_scores(self) -> bool:
        return True

    def describe(self) -> str:
        return f"{located('candidates', self.column)} scored by their {self.score_field}{self.scoring}"

    def read(self, frame: Frame, rows: Rows) -> None:
        records = as_records(frame.columns[self.column])
        saved = arrow_values.member(records.items, self.id_field)
        ids = predicted_ids(Lists(saved), Spelling(verbatim=self.verbatim))
        ids = ids.holding(ids.values.astype(np.int64, copy=False))
        if records.unreadable is not None:
            ids = ids.holding(np.where(ids.spread(records.unreadable), UNREADABLE, ids.values))
        scores = each(as_numbers, arrow_values.member(records.items, self.score_field))
        scores = self.scoring.tie_broken(scores.holding(self.scoring.oriented(scores.values)), saved)
        rows.predictions = ScoredCandidates(ids, scores, self.scoring.nan_last)


@dataclass(frozen=True)
class LongTable(Layout):
    """`rank` is a further column, whose order the scores must not contradict."""

    ids: Selection
    values: str
    spelling: Spelling
    scoring: Scoring
    rank: str | None = None

    is_long: ClassVar[bool] = True

    @property
    def columns(self) -> tuple[str, ...]:
        return (*self.ids.columns, self.values, *([self.rank] if self.rank else []))

    @property
    def scores(self) -> tuple[str, ...]:
        return (self.values,)

    @property
    def is_reversible(self) -> bool:
        return self.rank is None and not self.scoring.are_ranks

    def describe(self) -> str:
        return f"long table of {self.ids} by {self.values}{self.scoring}"

    def read(self, frame: Frame, rows: Rows) -> None:
        ids = ids_of(frame, self.ids, self.spelling).values.astype(np.int64, copy=False)
        scores = self.scoring.oriented(as_numbers(frame.columns[self.values]))
        rows.lines = Lines(ids, scores, as_numbers(frame.columns[self.rank]) if self.rank else None)
        if self.scoring.ties_by_id:  # which has to wait until a key's lines are together
            cells = [frame.columns[name] for name in self.ids.columns]
            rows.lines.names = as_joined_labels(cells, IdStyle.VERBATIM)

    def contradiction(self) -> str:
        by_rank = quoted_flags("--columns", f"{Input.PREDS}.rank={self.rank}")
        by_score = quoted_flags("--columns", f"{Input.PREDS}.score={self.values}")
        reverse = "" if self.scoring.low_first else "`--lower-is-better` if low scores come first, "
        return (
            f"its {self.rank!r} and its {self.values!r} order this key's lines differently. Pass {reverse}"
            f"{by_rank} to go by the rank, or {by_score} to go by the score."
        )


@dataclass(frozen=True)
class Sequences(Layout):
    """A list of steps in each row, and predictions in the layout `step` for each."""

    step: Layout

    has_steps: ClassVar[bool] = True

    @property
    def columns(self) -> tuple[str, ...]:
        return self.step.columns

    @property
    def scores(self) -> tuple[str, ...]:
        return self.step.scores

    @property
    def score_columns(self) -> ScoreColumns | None:
        return self.step.score_columns

    def describe(self) -> str:
        return f"sequences of {self.step.describe()}"

    def read(self, frame: Frame, rows: Rows) -> None:
        (column,) = self.columns
        sequences = by_step(frame.columns[column])
        steps = Rows(len(sequences.values), {})
        each(lambda values: self.step.read(Frame({column: values}, len(steps)), steps), sequences)
        rows.sequences = sequences.holding(steps.predictions)
