"""Which columns hold the truth."""

from collections.abc import Iterator
from dataclasses import replace

from trajeval.core import names
from trajeval.core.errors import RowError
from trajeval.io.table import UNNAMED
from trajeval.io.values import rows_that_differ
from trajeval.reading.draft import Copy, Draft, Flags, Offer, TruthColumns
from trajeval.reading.profile import NONE, Selection
from trajeval.reading.rules.pairing import keys_of
from trajeval.reading.rules.row_numbers import rivals_of_position

Offers = Iterator[Offer[TruthColumns]]


def _choose(column: str, grades: str | None = None) -> Flags:
    return ("--truth-column", column if grades is None else f"{column},{grades}")


def _with_grades(draft: Draft, truth: TruthColumns, flags: Flags, wanted: tuple[str, ...] = ()) -> Offers:
    """`truth` with each column that a flag or its name makes its grades."""
    holder = draft.holder
    choices = holder.choices("grade", names.GRADE)
    if not choices and holder.given("grade") is None:
        choices = holder.choices("grade", wanted)
    for choice in choices:
        more = holder.flags("grade", choice.first) if len(choices) > 1 or wanted else ()
        yield Offer(replace(truth, grades=choice.first), flags + more)
    if not choices:
        yield Offer(truth, flags)


def needs_none(draft: Draft) -> Offers:
    if not draft.has_truth_file and (draft.stored or draft.options.truth_first):
        yield Offer(TruthColumns(None))


def by_flag(draft: Draft) -> Offers:
    holder = draft.holder
    label, location = holder.given("label"), holder.given("location") if draft.has_truth_file else None
    if label and label.columns:
        yield from _with_grades(
            draft, TruthColumns(label, long=names.is_among(label.first, names.LOCATION)), ()
        )
    elif location and location.columns:
        yield from _with_grades(draft, TruthColumns(location, long=True), (), names.GRADE_OF_A_LINE)


def by_name(draft: Draft) -> Offers:
    if draft.holder.given("label") is None:
        for name in draft.holder.named(names.LABEL):
            yield from _with_grades(draft, TruthColumns(Selection.of(name)), _choose(name))


def by_location_name(draft: Draft) -> Offers:
    if draft.has_truth_file:
        for name in draft.holder.named(names.LOCATION):
            truth = TruthColumns(Selection.of(name), weak=True, long=True)
            for offer in _with_grades(draft, truth, _choose(name), names.GRADE_OF_A_LINE):
                yield _ungraded_for_certain(draft, offer)


def _ungraded_for_certain(draft: Draft, offer: Offer[TruthColumns]) -> Offer[TruthColumns]:
    """Where naming the column would leave its grades open, the flags say that it has none."""
    if offer.choice.grades or not _may_pair_by_key(draft):
        return offer
    if not _numbers(replace(draft, truth_columns=offer.choice)):
        return offer
    return offer._replace(flags=offer.flags + draft.holder.flags("grade", NONE))


def y_alone(draft: Draft) -> Offers:
    if not draft.holder.named(["x"]):
        for name in draft.holder.named(["y"]):
            yield from _with_grades(draft, TruthColumns(Selection.of(name)), _choose(name))


def only_column(draft: Draft) -> Offers:
    columns = draft.holder.source.columns
    if draft.has_truth_file and draft.holder.source.first.keyed:
        yield Offer(TruthColumns(Selection.of(UNNAMED)))
    elif draft.has_truth_file and len(columns) == 1:
        yield Offer(TruthColumns(Selection.of(columns[0])))


def unnamed(draft: Draft) -> Offers:
    """A later stage may still find grades: on the lines of a long table, or in a column per location."""
    yield from _with_grades(draft, TruthColumns(None), ())


# ---- rivals


def other_ids(draft: Draft) -> Offers:
    if draft.truth_columns.weak:
        for name in draft.unexplained(draft.holder):
            if draft.holder.column(name).could_hold_ids and not names.is_among(name, names.LOCATION):
                yield from _with_grades(draft, TruthColumns(Selection.of(name)), _choose(name))


def unexplained_grades(draft: Draft) -> Offers:
    truth, holder = draft.truth_columns, draft.holder
    if not (truth.ids and truth.long and draft.has_truth_file) or truth.grades or holder.given("grade"):
        return
    numbers = _numbers(draft)
    if not numbers or not _may_pair_by_key(draft):
        return
    # A flag that calls a column the label says that each row has one, unless the keys show otherwise.
    if holder.given("label") is None or _keys_repeat(draft):
        named_by_flag = holder.given("label") or holder.given("location")
        for name in numbers:
            flags = holder.flags("grade", name) if named_by_flag else _choose(truth.ids.first, name)
            yield Offer(replace(truth, grades=name), flags)


def label_as_grade(draft: Draft) -> Offers:
    label, holder = draft.label, draft.holder
    if not draft.has_truth_file or label is None or draft.truth_columns.grades or holder.given("label"):
        return
    locations = holder.named(names.LOCATION)
    could_grade = names.is_among(label.name, names.LABEL_OR_GRADE) and not label.depth
    if locations and could_grade and label.numbers is not None and _may_pair_by_key(draft):
        for name in locations:
            yield Offer(TruthColumns(Selection.of(name), label.name, long=True), _choose(name, label.name))


def same_values(draft: Draft, one: TruthColumns, other: TruthColumns) -> Copy | None:
    if one.ids is None or other.ids is None or one.ids == other.ids or one.grades != other.grades:
        return None
    first, second = draft.holder.column(one.ids.first), draft.holder.column(other.ids.first)
    if first.shape != second.shape or not first.could_hold_ids:
        return None
    try:
        return None if rows_that_differ(first.cells, second.cells).any() else Copy(first.name, second.name)
    except RowError:
        return None


def _numbers(draft: Draft) -> list[str]:
    """The unexplained columns of the truth that hold a number on each line."""
    columns = map(draft.holder.column, draft.unexplained(draft.holder))
    return [column.name for column in columns if not column.depth and column.numbers is not None]


def has_unexplained_numbers(draft: Draft) -> bool:
    return draft.holder.given("grade") is None and bool(_numbers(draft))


def _may_pair_by_key(draft: Draft) -> bool:
    preds, truth = draft.preds, draft.holder
    if keys_of(draft, preds) and keys_of(draft, truth):
        return True
    if draft.options.first_row_key is not None or rivals_of_position(draft):
        return bool(keys_of(draft, truth) or truth.choices("user", names.USER))
    users = preds.choices("user", names.USER)
    if preds.given("key") or not (users and truth.choices("user", names.USER)):
        return False
    return bool(preds.choices("location", names.LOCATION)) or not preds.repeats(*users[0].columns)


def _keys_repeat(draft: Draft) -> bool:
    truth = draft.holder
    keys = truth.choices("key", names.KEY) or truth.choices("user", names.USER)
    return _may_pair_by_key(draft) and truth.repeats(*keys[0].columns)
