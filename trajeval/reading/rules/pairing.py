"""How rows pair, and which columns two inputs must agree on if they pair by position."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

from trajeval.core import names
from trajeval.core.errors import InputError
from trajeval.core.ids import Index
from trajeval.io.pandas_index import is_index_name
from trajeval.io.table import UNNAMED
from trajeval.reading.column_profile import ColumnProfile, Kind
from trajeval.reading.draft import Draft, Flags, Offer, Pairing
from trajeval.reading.profile import NONE, Profile, Selection
from trajeval.reading.rows import Input
from trajeval.reading.truths import GradeMatrix, OneLabel

Offers = Iterator[Offer[Pairing]]

_COUNTED_BELOW_BYTES = 1 << 17  # so small a file has been read whole already


class Shared(NamedTuple):
    """A column of two inputs."""

    one: Input
    column: str
    other: Input
    other_column: str
    is_list: bool
    can_be_vouched_for: bool


def sides_of(draft: Draft) -> list[Profile]:
    return [draft.profiles[input] for input in (Input.PREDS, Input.TRUTH) if input in draft.profiles]


def settle(draft: Draft, pairing: Pairing) -> Draft:
    truth = draft.truth
    if isinstance(truth, OneLabel) and truth.is_long and pairing.by_key:
        truth = replace(truth, gathered_by_key=True)
    return replace(draft, pairing=pairing, truth=truth)


def _is_by_position(profile: Profile) -> bool:
    given = profile.given("key")
    return given is not None and not given.columns


def keys_of(draft: Draft, profile: Profile) -> list[Selection]:
    """The keys of a dict have no name, so they may be the other side's key or its user."""
    taken, keys = draft.taken(profile), profile.choices("key", names.KEY)
    if profile.given("key"):
        return keys
    if any(side.source.first.keyed for side in sides_of(draft) if side is not profile):
        keys += [user for user in profile.choices("user", names.USER) if user not in keys]
    return [key for key in keys if key.first not in taken]


def _flags(sides: list[Profile], keys: tuple[Selection, ...]) -> Flags:
    if len({tuple(map(names.normal, key.columns)) for key in keys}) == 1:
        return ("--key", *keys[0].columns)
    return ("--columns", *(f"{side.input}.key={key}" for side, key in zip(sides, keys, strict=True)))


def _offers(sides: list[Profile], choices: list[list[Selection]]) -> Offers:
    for keys in product(*choices):
        if len({len(key.columns) for key in keys}) > 1:
            raise InputError(f"The keys {' and '.join(map(str, keys))} have different numbers of columns.")
        pairing = Pairing({side.input: key.columns for side, key in zip(sides, keys, strict=True)})
        yield Offer(pairing, _flags(sides, keys))


def told_to_go_by_position(draft: Draft) -> Offers:
    # The steps of a stored sequence share its key.
    stored_steps = draft.stored is not None and draft.options.steps == "all"
    if stored_steps or any(map(_is_by_position, sides_of(draft))):
        if draft.layout.is_long:
            raise InputError(f"{draft.preds.name}: a long table pairs by key, so it cannot go by position.")
        yield Offer(Pairing({}))


def by_key(draft: Draft) -> Offers:
    sides = sides_of(draft)
    choices = [keys_of(draft, side) for side in sides]
    flagged = [side for side in sides if side.given("key")]
    if flagged and draft.options.key and len(flagged) < len(sides):
        lacking = next(side for side in sides if side not in flagged)
        key, usual = " ".join(draft.options.key), names.KEY + names.USER
        error = lacking.lacks(key, "the key")
        if names.is_among(key, usual) and not lacking.named(usual):
            raise InputError(f"{error} Pass `--key row` if its row 7 is that of the {key} 7.")
        raise error
    if draft.options.key and not flagged and draft.options.first_row_key is None:
        meta = draft.profiles.get(Input.META)
        if meta is None or not meta.given("key"):
            raise draft.preds.lacks(" ".join(draft.options.key), "the key")
    elif all(choices):
        yield from _offers(sides, choices)


def by_user(draft: Draft) -> Offers:
    """A long table with no key is keyed by its user, and so are rows that their positions cannot pair."""
    sides = sides_of(draft)
    if draft.layout.is_long:
        yield from _offers(sides, [_user_or_given_key(side) for side in sides])
        return
    users = [side.choices("user", names.USER) for side in sides]
    if all(users) and draft.has_truth_file and not _could_go_by_position(draft):
        for offer in _offers(sides, users):
            if not repeated_key(draft, offer.choice):
                yield offer


def _user_or_given_key(side: Profile) -> list[Selection]:
    """A flag may give a run with no header a key, where its truth has only a user."""
    return side.choices("user", names.USER) or side.choices("key", ())


def by_other_column(draft: Draft) -> Offers:
    if not draft.has_truth_file or draft.layout.is_long or _could_go_by_position(draft):
        return
    sides, label = sides_of(draft), draft.truth_columns.ids
    for shared in shared_columns(draft, *sides):
        is_truth = label is not None and shared.other_column in label.columns
        if not is_truth and not shared.is_list and shared.column != draft.preds.source.index_column:
            for offer in _offers(sides, [[Selection.of(shared.column)], [Selection.of(shared.other_column)]]):
                if not repeated_key(draft, offer.choice):
                    yield offer._replace(needs_flags=True)


def by_position(draft: Draft) -> Offers:
    """A key that only one side has pairs nothing, but still names one row."""
    if draft.layout.is_long:
        lacking = next(side for side in sides_of(draft) if not keys_of(draft, side))
        raise InputError(
            f"{lacking.name}: a long table pairs by key, so it needs a column such as 'id', 'query_id' or "
            f"'user_id', or one named with --key; {lacking.source.listing()}. Pass `--key row` if its row 7 "
            "is that of the key or the user 7."
        )
    for side in sides_of(draft) if len(sides_of(draft)) > 1 else ():
        if side.source.first.keyed:
            raise InputError(
                f"{side.name}: its keys name rows, but the other input has no column such as 'id' or "
                "'user_id' to pair them with. Pass `--key none` if both have their rows in one order, or "
                f"`--header {side.input}=yes` if the keys name columns."
            )
    keys = {}
    for side in sides_of(draft):
        if own := keys_of(draft, side):
            keys[side.input] = tuple(name for key in own for name in key.columns)
    yield Offer(Pairing(keys), ("--key", NONE))


def repeated_key(draft: Draft, pairing: Pairing) -> str | None:
    """Why these keys cannot name one row each, if the first rows show that."""
    truth_is_long = draft.truth is not None and draft.truth.is_long and pairing.by_key
    for input, columns in pairing.keys.items():
        is_long = draft.layout.is_long if input is Input.PREDS else truth_is_long
        may_repeat = is_long or draft.options.repeated != "error"
        if columns and not may_repeat and draft.profiles[input].repeats(*columns):
            return f"the key {' and '.join(columns)} is repeated in {draft.profiles[input].name}"
    return None


def row_count(profile: Profile, counting: bool) -> int | None:
    source = profile.source
    is_small = source.rereadable and 0 < source.size < _COUNTED_BELOW_BYTES and len(source.parts) == 1
    return source.count_rows() if counting or is_small else source.rows


def _could_go_by_position(draft: Draft) -> bool:
    if Input.PREDS not in draft.profiles:
        return True
    preds, truth = sides_of(draft)
    shared = [one for one in shared_columns(draft, preds, truth) if not one.is_list]
    if not shared or draft.stored:
        return True
    counts = {row_count(side, counting=False) for side in (preds, truth)}
    if None not in counts and len(counts) > 1:
        return False
    for one in shared:
        first, second = preds.codes(one.column), truth.codes(one.other_column)
        if first is not None and second is not None and (first[: len(second)] != second[: len(first)]).any():
            return False
    return True


def shared_columns(draft: Draft, one: Profile, other: Profile) -> list[Shared]:
    """The id-like columns of both inputs. `--key none` vouches for all but users, labels and `*_id`."""
    pairs = {}  # for each, whether it can be vouched for
    for first, second in _same_names(draft, one, other):
        pairs[first, second] = not second.lower().endswith("_id")
    if _have_comparable_indexes(one, other):
        pairs[one.source.index_column or "", other.source.index_column or ""] = True
    for first, second in _same_roles(draft, one, other):
        pairs[first, second] = False

    vouched = _is_by_position(one) or _is_by_position(other)
    predictions = draft.layout.columns if one is draft.preds else ()
    found = []
    for (first, second), can_be_vouched_for in pairs.items():
        if first in predictions or (vouched and can_be_vouched_for):
            continue
        own, theirs = one.column(first), other.column(second)
        if own.depth == theirs.depth < 2 and _are_id_like(own, theirs):
            found.append(Shared(one.input, first, other.input, second, own.depth == 1, can_be_vouched_for))
    return found


def _same_names(draft: Draft, one: Profile, other: Profile) -> Iterator[tuple[str, str]]:
    if one.by_number or other.by_number:
        return
    skipped = {UNNAMED, *(draft.truth.columns if isinstance(draft.truth, GradeMatrix) else ())}
    for name in other.source.fields:
        if name not in skipped and not names.is_among(name, names.CONTEXT) and not is_index_name(name):
            yield from ((twin, name) for twin in one.source.named([name]))


def _same_roles(draft: Draft, one: Profile, other: Profile) -> Iterator[tuple[str, str]]:
    for own, theirs in zip(one.choices("user", names.USER), other.choices("user", names.USER), strict=False):
        yield from zip(own.columns, theirs.columns, strict=False)
    label, copies = draft.label, one.named(names.LABEL)
    if other.input is Input.TRUTH and label is not None and not isinstance(draft.truth, GradeMatrix):
        if other.given("label") or len(copies) != 1:
            copies = one.source.named([label.name]) if label.name else []
        yield from ((copy, label.name) for copy in copies)


def _are_id_like(one: ColumnProfile, other: ColumnProfile) -> bool:
    if Kind.TIME in (one.kind, other.kind) or names.is_among(one.name, names.TIME):
        return one.field.kind == other.field.kind  # otherwise one time has two spellings
    return one.could_hold_ids and other.could_hold_ids


def _have_comparable_indexes(one: Profile, other: Profile) -> bool:
    """Two pandas indexes, unless one can name no row: it repeats, or is a default that the other outruns."""
    if one.source.index_column is None or other.source.index_column is None:
        return False
    first, second = one.codes(one.source.index_column), other.codes(other.source.index_column)
    if (
        first is None
        or second is None
        or any(Index(codes).first_repeat() is not None for codes in (first, second))
    ):
        return False
    for profile, own, theirs in ((one, first, second), (other, second, first)):
        rows = row_count(profile, counting=False)
        if rows and np.array_equal(own, np.arange(len(own))) and (theirs.view(np.uint64) >= rows).any():
            return False
    return True
