"""What the columns of the predictions hold: scores or ids, and in which layout."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from trajeval.core import names
from trajeval.core.arrays import Ragged
from trajeval.core.errors import InputError, RowError
from trajeval.core.ids import NOT_AN_ID
from trajeval.io.files import reading
from trajeval.io.id_lists import Spelling
from trajeval.io.score_rows import score_rows, side_by_side
from trajeval.io.table import Field
from trajeval.rankers.columns import ScoreColumns
from trajeval.reading.base_layout import Layout
from trajeval.reading.column_profile import ColumnProfile, Kind
from trajeval.reading.draft import Draft, Holds, Offer
from trajeval.reading.layouts import Candidates, LongTable, Matrix, Pairs, Ranking, Sequences, turns
from trajeval.reading.rules.spellings import could_be_one_id, is_verbatim, of_predictions, struct_fields

Offers = Iterator[Offer[Layout]]

_SCORES, _RANKING, _SINGLE = ("--kind", "scores"), ("--kind", "ranking"), ("--kind", "single")
_COLUMNS_LOOKED_AT = 256


def values_of(draft: Draft) -> ColumnProfile:
    """The predictions of one row, or of one step, as a single column."""
    chosen = draft.prediction_columns.values
    if chosen.is_side_by_side:
        return _as_one_column(draft, chosen.columns)
    column = draft.preds.usable(chosen.first)
    return column.steps if column.depth == 2 else column


def _as_one_column(draft: Draft, columns: tuple[str, ...]) -> ColumnProfile:
    preds, some = draft.preds, columns[:_COLUMNS_LOOKED_AT]
    kinds = {preds.source.fields[name].kind for name in columns}
    if Kind.TEXT in kinds and preds.column(columns[0]).is_fractional:
        some = some[:1]

    def read() -> Ragged:
        return Ragged.of(np.asarray(side_by_side(preds.head(*some), some)))

    kind = Kind.FLOAT if Kind.FLOAT in kinds else Kind.INT
    if Kind.TEXT in kinds:
        try:
            values = read().values
        except RowError:
            first = preds.column(columns[0])
            return ColumnProfile(first.name, Field(Kind.TEXT, 1, ""), lambda: first.cells, False, False)
        kind = Kind.FLOAT if (values != np.floor(values)).any() else Kind.INT
    return ColumnProfile(columns[0], Field(kind, 1, ""), read, typed=True, verbatim=False)


def _per_step_if_sequences(draft: Draft, layout: Layout) -> Layout:
    chosen = draft.prediction_columns.values
    is_sequences = len(chosen.columns) == 1 and draft.preds.column(chosen.first).depth == 2
    return Sequences(layout) if is_sequences else layout


def _matrix(draft: Draft) -> Layout:
    chosen, options = draft.prediction_columns, draft.options
    width, ids, vocab = _width(draft), chosen.locations, draft.vocab
    # Columns that are numbered from 1 stand for the ids of a vocabulary, in its order.
    if vocab is not None and ids is not None and (vocab.find(ids.codes) < 0).any():
        ids = None if np.array_equal(ids.codes, np.arange(1, width + 1)) else ids
    locations = ScoreColumns(width, options.label_base, vocab if ids is None else ids)
    if options.truth_first:
        locations = ScoreColumns(width)
    return _per_step_if_sequences(draft, Matrix(chosen.values, locations, draft.scoring))


def _width(draft: Draft) -> int:
    chosen, table = draft.prediction_columns.values, draft.preds.source.first
    if chosen.is_side_by_side:
        return len(chosen.columns)
    with reading(table.name):
        known = table.width(chosen.first) if chosen.first in table.fields else None
    if known:
        return known
    try:
        scores = score_rows(values_of(draft).cells)
    except RowError as error:
        raise InputError(f"{draft.preds.source.locate(error.row, chosen.columns)}: {error.cause}") from None
    if not isinstance(scores, Ragged):
        return int(scores.shape[1])
    # A null list arrives as one NaN, and says nothing of the width.
    return int(scores.lengths[np.argmax(scores.lengths > 1)]) if len(scores) else 0


def _ranking(draft: Draft, whole_cells: bool = False) -> Layout:
    chosen = draft.prediction_columns
    spelling = of_predictions(draft)
    if whole_cells:
        spelling = Spelling(whole_cells=True)
    beside = draft.preds.column(chosen.check).numbers if chosen.check else None
    beside_rises = beside is not None and bool(turns(beside)[0].any())
    return _per_step_if_sequences(draft, Ranking(chosen.values, spelling, chosen.check, beside_rises))


def stored(draft: Draft) -> Offers:
    if draft.stored:
        yield Offer(draft.stored)


def ids_with_scores(draft: Draft) -> Offers:
    chosen, preds = draft.prediction_columns, draft.preds
    if chosen.scores is None:
        return
    spelling = of_predictions(draft)._replace(separators="")
    preds.usable(chosen.scores)
    if not preds.usable(chosen.values.first).depth and not preds.column(chosen.scores).depth:
        spelling = spelling._replace(whole_cells=True)
        yield Offer(LongTable(chosen.values, chosen.scores, spelling, draft.scoring, chosen.check))
        return
    unlisted = names.UNLISTED if names.UNLISTED in preds.source.fields else None
    yield Offer(
        Candidates(chosen.values, chosen.scores, spelling, draft.scoring, bool(chosen.check), unlisted)
    )


def structs(draft: Draft) -> Offers:
    column = values_of(draft)
    if column.shape != (Kind.STRUCT, 1) or draft.preds.column(column.name).depth != 1:
        return
    id_field, score_field, is_named = struct_fields(draft.preds, column, names.SCORES, "ranking")
    layout = Pairs(column.name, id_field, score_field, draft.scoring, is_verbatim(draft))
    if is_named or draft.options.lower_is_better or draft.options.kind == "scores":
        yield Offer(layout)
        return
    yield Offer(layout, _SCORES)
    yield Offer(replace(layout, scoring=replace(draft.scoring, low_first=True)), ("--lower-is-better",))


def refuse_unfit(draft: Draft) -> Offers:
    """Columns that no layout can read."""
    chosen, name = draft.prediction_columns, draft.preds.name
    column, values = draft.preds.usable(chosen.values.first), values_of(draft)
    if column.depth > 2 or column.kind in (Kind.STRUCT, Kind.OTHER):
        len(column.cells)  # the container may have a better reason to give
        raise InputError(
            f"{name}: predictions of type {column.field.type} fit no layout. See `trajeval inspect`."
        )
    says_scores = chosen.holds is Holds.SCORES or draft.options.kind == "scores"
    if not values.depth and (says_scores or (values.is_fractional and values.fractions.all())):
        raise InputError(
            f"{name}: there is one score per row. Give a matrix of (rows, locations), or a long table with a "
            "key, location_id and score."
        )
    yield from ()


def by_kind(draft: Draft) -> Offers:
    kind = draft.options.kind
    if kind == "scores" or (kind is None and draft.options.truth_first and values_of(draft).depth):
        yield Offer(_matrix(draft))
    elif kind is not None:
        yield Offer(_ranking(draft, whole_cells=kind == "single"))


def by_name(draft: Draft) -> Offers:
    holds = draft.prediction_columns.holds
    if holds is Holds.SCORES:
        yield Offer(_matrix(draft), _SCORES)
    elif holds is Holds.IDS:
        yield Offer(_ranking(draft), _RANKING)


def text_or_single(draft: Draft) -> Offers:
    chosen, values = draft.prediction_columns, values_of(draft)
    if chosen.values.is_side_by_side and values.kind is Kind.TEXT and chosen.holds is Holds.UNSAID:
        yield Offer(_matrix(draft))  # so that a cell that is no number gets its error
    elif not values.depth or values.kind in (Kind.TEXT, Kind.TIME):
        yield Offer(_ranking(draft), _RANKING)


def named_as_ids(draft: Draft) -> Offers:
    """A stray fraction is an entry that is no id. A row of them, or a float type, may mean scores."""
    if draft.prediction_columns.holds is not Holds.IDS_BY_NAME:
        return
    values = values_of(draft)
    if values.kind is Kind.INT and not values.is_fractional:
        yield Offer(_ranking(draft), _RANKING)
        return
    fractions = values.fractions
    declared_fractions = values.typed and not values.in_text and values.is_fractional
    may_be_ids = values.is_numeric and not fractions.all() and not declared_fractions
    if values.is_fractional:
        only_fractions = ((fractions == values.lengths) & (fractions > 1)).any()
        may_be_scores = values.kind is Kind.FLOAT or only_fractions
    else:
        may_be_scores = not names.is_among(values.name, names.RANKING)
    if may_be_scores or not may_be_ids:
        yield Offer(_matrix(draft), _SCORES)
    if may_be_ids:
        yield Offer(_ranking(draft), _RANKING)


def floats(draft: Draft) -> Offers:
    values = values_of(draft)
    if (
        values.kind in (Kind.BOOL, Kind.VECTOR)
        or (values.kind is Kind.FLOAT and not values.in_text)
        or values.is_fractional
    ):
        yield Offer(_matrix(draft), _SCORES)


def whole_numbers(draft: Draft) -> Offers:
    values = values_of(draft)
    yield Offer(_matrix(draft), _SCORES)
    # Counts repeat within a row, and would pass for ids as soon as one label rules them out as scores.
    like_counts = len(set(values.lengths.tolist())) == 1 and values.repeats_ids
    yield Offer(_ranking(draft), _RANKING, needs_flags=like_counts)


# ---- rivals


def one_id_in_brackets(draft: Draft) -> Offers:
    if isinstance(draft.layout, Ranking) and draft.options.kind is None and could_be_one_id(values_of(draft)):
        yield Offer(_ranking(draft, whole_cells=True), _SINGLE)


def leading_key(draft: Draft) -> Offers:
    """In a file with no header, a first column of keys would pass for a score, or for the top rank."""
    preds = draft.preds
    if preds.source.first.cells_per_line < 2 or preds.by_number or draft.options.kind:
        return
    first = values_of(draft).ids.head(1).values
    if NOT_AN_ID not in first and len(np.unique(first)) == len(first):
        role = "score" if isinstance(draft.layout, Matrix) else "ranking"
        flags = (*preds.flags("key", "1"), f"{preds.input}.{role}=2-")
        yield Offer(draft.layout, flags, means="the first column is a key, and the others are predictions")
