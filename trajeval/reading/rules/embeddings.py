"""Predictions as vectors, which only `--items` makes them."""

from collections.abc import Iterator

from trajeval.core import names
from trajeval.core.errors import InputError
from trajeval.reading.base_layout import Layout
from trajeval.reading.draft import Draft, Holds, Offer, PredictionColumns
from trajeval.reading.layouts import Sequences
from trajeval.reading.profile import Profile, Selection
from trajeval.reading.rules import wide
from trajeval.reading.truths import GradeMatrix
from trajeval.reading.vectors import Vectors


def vector_columns(profile: Profile, free: list[str]) -> list[tuple[Selection, str]]:
    """What could hold the vectors among the `free` columns, each with the value of a flag that names it."""
    if given := profile.given("embedding"):
        return [(given, str(given))] if given.columns else []
    flat = [name for name in free if not profile.source.fields[name].depth]
    groups = [group for group in wide.numbered(flat) if len(group.columns) > 1]
    in_groups = {name for group in groups for name in group.columns}
    lists = [profile.column(name) for name in free if name not in in_groups]
    found = [(Selection(group.columns), group.pattern, group.prefix) for group in groups]
    found += [(Selection.of(one.name), one.name, one.name) for one in lists if one.depth and one.is_numeric]
    named = [one for one in found if names.is_among(one[2].rstrip("."), names.EMBEDDING)]
    return [(selection, flag_value) for selection, flag_value, _ in named or found]


def columns(draft: Draft) -> Iterator[Offer[PredictionColumns]]:
    if draft.items is None:
        return
    preds, named = draft.preds, ",".join(draft.options.pred_column)
    if named and (selection := preds.select(named)):
        yield Offer(PredictionColumns(selection, Holds.VECTORS))
        return
    if named:
        raise preds.lacks(named, "the vectors")
    found = vector_columns(preds, draft.unexplained(preds))
    if not found:
        raise InputError(
            f"{preds.name}: with --items it needs a vector for each row, but {preds.source.listing()}. Name "
            "their column with --pred-column."
        )
    for selection, flag_value in found:
        yield Offer(PredictionColumns(selection, Holds.VECTORS), ("--pred-column", flag_value))


def layout(draft: Draft) -> Iterator[Offer[Layout]]:
    chosen = draft.prediction_columns
    if draft.items and chosen.holds is Holds.VECTORS:
        vectors = Vectors(chosen.values, draft.items)
        has_steps = not chosen.values.is_side_by_side and draft.preds.usable(chosen.values.first).depth == 2
        yield Offer(Sequences(vectors) if has_steps else vectors)


def taken_for_scores(draft: Draft) -> str | None:
    """Why a column that is named as vectors are is no matrix of scores, unless a flag says so."""
    values, options = draft.prediction_columns.values, draft.options
    is_flagged = options.kind or options.pred_column or draft.preds.given("score")
    if draft.items or is_flagged or not draft.layout.score_columns:
        return None
    groups = wide.numbered(values.columns) if values.is_side_by_side else []
    if not names.is_among(groups[0].prefix if groups else values.first, names.EMBEDDING):
        return None
    return (
        f"{draft.preds.name}: '{values}' is named as vectors are, which are no scores. Pass `--items FILE` "
        "with the vectors of the locations, or `--kind scores` if there is a score for each location."
    )


def require_one_numbering(draft: Draft) -> None:
    """A matrix of grades has no ids, so its columns could follow the items' rows as well as their ids."""
    if draft.items and draft.items.is_shuffled and isinstance(draft.truth, GradeMatrix):
        raise InputError(shuffled_cause(draft.items.name, f"the columns of {draft.holder.name}"))


def shuffled_cause(items: str, what: str) -> str:
    return (
        f"{items}: its rows are not in the order of their ids, and {what} may follow either. Sort the items "
        "by id, or give the other input ids too."
    )
