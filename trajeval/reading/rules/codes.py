"""When lists of numbers are single ids. An array of (rows, K, codes) has the dimensions of sequences too."""

from collections.abc import Iterator

from trajeval.core.errors import InputError
from trajeval.reading.base_layout import Layout
from trajeval.reading.coded import CodedRanking, CodedTruth, Codes
from trajeval.reading.column_profile import ColumnProfile, Kind
from trajeval.reading.draft import Draft, Holds, Offer
from trajeval.reading.truths import TruthLayout

_AS_CODES = ("--kind", "ranking")


def _codes_in(column: ColumnProfile, in_lists: bool) -> Codes | None:
    """None unless its innermost lists are whole numbers, and one has several."""
    inner = column.steps if in_lists else column
    if inner.depth != 1 or not inner.is_numeric or inner.is_fractional:
        return None
    several = inner.lengths[inner.lengths > 1]
    return Codes(column.name, int(several[0]), in_lists) if len(several) else None


def _true_codes(draft: Draft) -> Codes | None:
    label = draft.label
    return None if label is None or draft.truth_columns.grades else _codes_in(label, label.depth == 2)


def _length_of_true_ids(draft: Draft) -> int | None:
    ids = draft.truth_columns.ids
    if ids and ids.joined:
        return len(ids.columns)
    codes = _true_codes(draft)
    return codes.length if codes else None


def predictions(draft: Draft) -> Iterator[Offer[Layout]]:
    chosen, options = draft.prediction_columns, draft.options
    is_scores = chosen.holds is Holds.SCORES or options.kind == "scores" or chosen.scores
    if draft.has_steps or is_scores or len(chosen.values.columns) != 1:
        return
    column = draft.preds.column(chosen.values.first)
    is_single = options.kind == "single" and column.depth == 1 and not column.in_text
    # In text, (3, 4) is also how an id with its score is written.
    has_tuples = column.in_text and column.kind is Kind.STRUCT
    if not (is_single or column.depth == 2 or has_tuples):
        return
    codes = _codes_in(column, in_lists=not is_single)
    if codes is None or not (is_single or codes.length == _length_of_true_ids(draft)):
        return
    label, is_said = draft.label, bool(options.kind or options.truth_kind == "single")
    may_be_steps = label is not None and label.depth == 1 and label.lengths[0] == column.lengths[0]
    if is_said or not (may_be_steps or has_tuples):
        yield Offer(CodedRanking(codes))
        return
    yield Offer(CodedRanking(codes), _AS_CODES, needs_flags=True)
    if not has_tuples:
        yield Offer(CodedRanking(codes), ("--steps", "all"), True, "sequences, with a label for each step")


def truth(draft: Draft) -> Iterator[Offer[TruthLayout]]:
    """The truth follows predictions that are such ids, in one column or in a column for each number."""
    layout, chosen, ids = draft.layout, draft.prediction_columns.values, draft.truth_columns.ids
    if isinstance(layout, CodedRanking):
        length = layout.codes.length
    elif chosen.joined and draft.options.truth_kind == "single" and draft.label and draft.label.depth:
        length = len(chosen.columns)
    else:
        return
    if ids is None:
        return
    if _length_of_true_ids(draft) != length:
        raise InputError(
            f"{draft.holder.name}: each true id must have {length} numbers, as the predicted do."
        )
    if codes := _true_codes(draft):
        yield Offer(CodedTruth(codes))
