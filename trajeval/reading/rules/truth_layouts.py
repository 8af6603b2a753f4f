"""What the columns of the truth hold: one label, a set, or grades."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from trajeval.core import names
from trajeval.core.errors import InputError
from trajeval.io.containers import sparse
from trajeval.rankers.columns import ScoreColumns
from trajeval.reading.column_profile import ColumnProfile, Kind
from trajeval.reading.draft import Draft, Offer
from trajeval.reading.profile import NONE, Selection
from trajeval.reading.rules import wide
from trajeval.reading.rules.embeddings import shuffled_cause
from trajeval.reading.rules.spellings import could_be_one_id, is_verbatim, of_labels, predicted, struct_fields
from trajeval.reading.rules.truth_columns import has_unexplained_numbers
from trajeval.reading.truths import (
    FirstColumn,
    GradedLines,
    GradedPairs,
    GradeMatrix,
    GradesWithin,
    LabelPerStep,
    OneLabel,
    Sets,
    SparseGrades,
    StoredTruth,
    TruthLayout,
)

Offers = Iterator[Offer[TruthLayout]]

_IDS, _GRADES, _SINGLE = (("--truth-kind", kind) for kind in ("ids", "grades", "single"))


def settle(draft: Draft, truth: TruthLayout) -> Draft:
    if isinstance(truth, GradesWithin) and draft.wants_no_grades:
        truth = replace(truth, is_binary=True)
    return replace(draft, truth=truth)


def given_by_predictions(draft: Draft) -> Offers:
    if draft.stored and not draft.has_truth_file:
        yield Offer(StoredTruth(draft.stored.graded))
    elif draft.options.truth_first and not draft.stored:
        yield Offer(FirstColumn())


def sparse_matrix(draft: Draft) -> Offers:
    name, width = draft.holder.name, draft.holder.source.first.sparse_width
    if width is None:
        return
    if draft.has_steps:
        raise InputError(f"{name}: sequences need one label per step, which a sparse matrix does not hold.")
    values, locations = Selection((sparse.COLUMNS, sparse.VALUES)), sparse_locations(draft, name, width)
    yield Offer(SparseGrades(values, locations, is_binary=draft.options.truth_kind in ("ids", "single")))


def sparse_locations(draft: Draft, name: str, width: int) -> ScoreColumns:
    """Those that the columns of the sparse matrix `name` stand for."""
    if draft.items and draft.items.is_shuffled:
        raise InputError(shuffled_cause(draft.items.name, f"the columns of {name}"))
    locations = _locations(draft) or ScoreColumns(width, draft.options.label_base)
    if locations.width != width:
        raise InputError(
            f"{name}: this sparse matrix has {width:,} columns, but there are {locations.width:,} locations. "
            f"Make it with shape=(rows, {locations.width}), or pass `--items FILE` if the predictions are "
            "vectors."
        )
    return locations


def graded_lines(draft: Draft) -> Offers:
    grades = draft.truth_columns.grades
    holder = draft.holder
    if not draft.layout.is_long or draft.has_truth_file or grades is None or holder.given("label"):
        return
    if not holder.column(grades).depth:
        yield Offer(GradedLines(grades), holder.flags("grade", grades))


def label_of_lines(draft: Draft) -> Offers:
    """In a long table a label is its key's true location, unless it varies within a key or is a flag."""
    label, preds = draft.label, draft.preds
    if not draft.layout.is_long or draft.has_truth_file:
        return
    if label is None or label.depth or label.numbers is None:
        return
    keys = preds.choices("key", names.KEY) or preds.choices("user", names.USER)
    varies = bool(keys) and preds.varies_within(keys[0].columns, label.name)
    grades = label.numbers.values
    as_grades = GradedLines(label.name), preds.flags("grade", label.name)
    if label.kind is Kind.BOOL or (varies and (grades <= 0).any()):
        yield Offer(*as_grades)
    elif not preds.given("label") and (varies or np.isin(grades, (0, 1)).all()):
        yield from (offer._replace(flags=("--truth-column", label.name)) for offer in one_label(draft))
        yield Offer(*as_grades, needs_flags=True)


def label_per_step(draft: Draft) -> Offers:
    ids = draft.truth_columns.ids
    if draft.has_steps and ids:
        labels = draft.holder.usable(ids.first)
        if labels.depth != 1:
            raise InputError(
                f"{draft.holder.name}: sequences need one label per step, in the shape (batch, steps)."
            )
        yield Offer(LabelPerStep(ids, of_labels(draft), is_one_sequence=len(labels.cells) == 1))


def structs(draft: Draft) -> Offers:
    label = draft.label
    if label is not None and label.shape == (Kind.STRUCT, 1):
        id_field, grade_field, _ = struct_fields(draft.holder, label, (*names.GRADE, "score"), "label")
        yield Offer(GradedPairs(label.name, id_field, grade_field, is_verbatim(draft)))


def ids_with_grades(draft: Draft) -> Offers:
    ids, grades = draft.truth_columns.ids, draft.truth_columns.grades
    if ids and grades:
        by_line = not draft.holder.usable(ids.first).depth and not ids.is_side_by_side
        yield Offer(Sets(ids, of_labels(draft), grades, long=by_line and draft.has_truth_file))


def by_kind(draft: Draft) -> Offers:
    ids, kind = draft.truth_columns.ids, draft.options.truth_kind
    if ids is None or kind is None:
        return
    if kind == "single":
        yield Offer(OneLabel(ids, of_labels(draft)))
    elif not _has_lists(draft, ids):
        yield from one_label(draft)
    elif kind == "ids":
        yield Offer(Sets(ids, of_labels(draft), vouched=True))
    else:
        yield Offer(_grade_matrix(draft, ids))


def _has_lists(draft: Draft, ids: Selection) -> bool:
    column = draft.holder.usable(ids.first)
    if column.depth > 1:
        raise InputError(
            f"{draft.holder.name}: the truth has {column.depth + 1} dimensions, but can have at most 2."
        )
    if ids.is_side_by_side:
        return True
    if column.depth == 0:
        return False
    # An array of the shape (rows, 1) is how frameworks keep one label a row.
    is_column_vector = isinstance(column.cells, np.ndarray) and column.cells.shape[1:] == (1,)
    return not is_column_vector


def one_label(draft: Draft) -> Offers:
    truth = draft.truth_columns
    if truth.ids is None or _has_lists(draft, truth.ids):
        return
    # Lines that share a key are a set only where no column could have graded them.
    may_be_graded = draft.holder.given("label") is not None and has_unexplained_numbers(draft)
    long = truth.long and draft.has_truth_file and not may_be_graded
    yield Offer(OneLabel(truth.ids, of_labels(draft), long=long))


def _locations(draft: Draft) -> ScoreColumns | None:
    """Those that a grade per location would be given for."""
    if draft.layout.score_columns:
        return draft.layout.score_columns
    if draft.vocab is not None:
        return ScoreColumns(len(draft.vocab), ids=draft.vocab)
    width = draft.stored.protocol["locations"] if draft.stored else None
    return ScoreColumns(width, draft.options.label_base) if isinstance(width, int) else None


def _grade_matrix(draft: Draft, values: Selection) -> GradeMatrix:
    width = len(values.columns)
    if not values.is_side_by_side:
        width = int(draft.holder.column(values.first).lengths[0])
    return GradeMatrix(values, _locations(draft) or ScoreColumns(width, draft.options.label_base))


def _sets(draft: Draft, ids: Selection) -> Sets:
    return Sets(ids, of_labels(draft), may_pad_with_zeros=not draft.options.ignore_label)


def _repeats_ids(draft: Draft, label: ColumnProfile) -> bool:
    ids = label.ids.filter(~np.isin(label.ids.values, (*draft.ignored(), -1, -100))).sorted()
    return bool(ids.repeats().any())


def matrix_of_numbers(draft: Draft) -> Offers:
    """A matrix with a column per location may grade them. A set has no fraction, and names no id twice."""
    label, ids = draft.label, draft.truth_columns.ids
    if label is None or ids is None or label.numbers is None or label.numbers.width is None:
        return
    locations, values = _locations(draft), label.numbers.values
    may_be_ids = label.kind is not Kind.BOOL and not label.is_fractional
    if locations is None or locations.width != label.numbers.width:
        is_multi_hot = locations is None and np.isin(values, (0, 1)).all() and _repeats_ids(draft, label)
        if is_multi_hot or not may_be_ids:
            yield from _grades_beside_lists(draft, ids)
        return
    like_scores = label.is_fractional and bool(values.all())  # as when a glob matched the predictions
    means = "a grade per location, though it looks like scores (put a glob in quotes)" if like_scores else ""
    yield Offer(_grade_matrix(draft, ids), _GRADES, like_scores, means)
    if may_be_ids and not _repeats_ids(draft, label):
        yield Offer(_sets(draft, ids), _IDS)


def _grades_beside_lists(draft: Draft, ids: Selection) -> Offers:
    """If an id is predicted that would have no grade, these may as well be sets with a fault in them."""
    matrix, lists = _grade_matrix(draft, ids), predicted(draft)
    if lists is None or draft.layout.score_columns or not matrix.locations.lacks(lists.real_ids).any():
        yield Offer(matrix)
    else:
        yield Offer(matrix, _GRADES, needs_flags=True)
        yield Offer(_sets(draft, ids), _IDS)


def sets(draft: Draft) -> Offers:
    ids, holder = draft.truth_columns.ids, draft.holder
    if ids is None:
        return
    if holder.source.first.cells_per_line > 1 and not holder.by_number:
        # With no header, nothing says that a line's first value is a true id, and not its user or key.
        if not draft.preds.choices("user", names.USER):
            yield Offer(_sets(draft, ids), _IDS, needs_flags=True, means="no header, and only true ids")
        keyed = (*holder.flags("user", "1"), f"{holder.input}.label=2-")
        yield Offer(
            _sets(draft, ids), keyed, needs_flags=True, means="no header; a user, then their true ids"
        )
    else:
        yield Offer(_sets(draft, ids), _IDS)


def grade_columns(draft: Draft) -> Offers:
    locations = _locations(draft)
    if draft.has_truth_file and locations and not draft.holder.by_number:
        for group in wide.numbered(draft.holder.source.columns):
            if len(group.columns) == locations.width:
                ids = group.locations() or locations.ids
                yield Offer(GradeMatrix(Selection(group.columns), replace(locations, ids=ids)))
                return


def none_found(draft: Draft) -> str:
    other_ways = "" if draft.has_truth_file else ", give a truth file, or pass `--truth-first`"
    return (
        f"{draft.holder.name}: no column is named as the truth is, such as 'label'; "
        f"{draft.holder.source.listing()}. Name it with --truth-column{other_ways}."
    )


# ---- rivals


def label_beside_grades(draft: Draft) -> Offers:
    label, holder = draft.label, draft.holder
    if not isinstance(draft.truth, GradedLines) or label is None or label.name in draft.truth.columns:
        return
    if holder.given("grade") is None:
        flags = (*holder.flags("label", label.name), f"{holder.input}.grade={NONE}")
        yield Offer(draft.truth, flags, means=f"the truth in {label.name}")


def one_id_in_brackets(draft: Draft) -> Offers:
    label, truth = draft.label, draft.truth
    if type(truth) is Sets and label is not None and not draft.options.truth_kind and could_be_one_id(label):
        yield Offer(OneLabel(truth.ids, truth.spelling._replace(whole_cells=True)), _SINGLE)
