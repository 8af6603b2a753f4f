"""Pairing an input that has no key or user by its row numbers, so that row 7 is that of the user 7."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

from trajeval.core import names
from trajeval.core.arrays import Array
from trajeval.core.errors import InputError, quoted_flags
from trajeval.core.ids import Index
from trajeval.options.columns import ROW_KEYS
from trajeval.reading.draft import Draft, Flags, Offer, Pairing
from trajeval.reading.profile import NONE, Profile
from trajeval.reading.rows import Input
from trajeval.reading.rules.pairing import Offers, keys_of, shared_columns, sides_of


class _Naming(NamedTuple):
    """One way to tell the rows of an input apart: by columns, or with none by their numbers from `first`."""

    side: Profile
    columns: tuple[str, ...] = ()
    first: int = 0
    flags: Flags = ()
    is_usual: bool = True  # the user or the row number, which may pair rows unasked

    def ids(self) -> Array | None:
        if self.columns:
            return self.side.all_codes(*self.columns)
        return None if self.side.rows is None else self.first + np.arange(self.side.rows)


def _by_columns(draft: Draft, side: Profile) -> list[_Naming]:
    """By the key or the user that an input has."""
    users = side.choices("user", names.USER)
    own = keys_of(draft, side)
    if not side.given("key"):
        own = users if side.given("user") else list(dict.fromkeys(users + own))
    return [
        _Naming(side, one.columns, 0, side.flags("key", str(one)) if len(own) > 1 else (), one in users)
        for one in own
    ]


def _by_numbers(side: Profile) -> list[_Naming]:
    return [_Naming(side, (), first, ("--key", word)) for word, first in ROW_KEYS.items()]


def _by_unexplained_ids(draft: Draft, side: Profile, role: str) -> Iterator[_Naming]:
    """By a column that could name the rows, such as a pandas index that is not their numbers."""
    for name in filter(None, [side.source.index_column, *draft.unexplained(side)]):
        could_be_ids = not side.source.fields[name].depth and side.column(name).could_hold_ids
        if could_be_ids and _tells_rows_apart(side, name):
            yield _Naming(side, (name,), 0, side.flags(role, name), is_usual=False)


def _tells_rows_apart(side: Profile, column: str) -> bool:
    """Whether a column does, and otherwise than the row numbers do."""
    ids = None if side.repeats(column) else side.all_codes(column)
    return ids is not None and not np.array_equal(ids, np.arange(len(ids)))


def _offer(*namings: _Naming) -> Offer[Pairing]:
    pairing = Pairing({one.side.input: one.columns for one in namings}, max(one.first for one in namings))
    flags = tuple(word for one in namings for word in one.flags)
    return Offer(pairing, flags)


def by_flag(draft: Draft) -> Offers:
    """With `--key row`. An input that has a key or a user keeps it, since runs may differ in that."""
    first, sides = draft.options.first_row_key, sides_of(draft)
    if first is None or all(side.source.named(draft.options.key) for side in sides):
        return
    if draft.options.command == "evaluator":
        raise _no_numbers_in_batches()
    namings = [_by_columns(draft, side) for side in sides]
    if not any(namings):
        if (meta := draft.profiles.get(Input.META)) and _by_columns(draft, meta):
            raise InputError(
                f"{meta.name}: its ids cannot be paired with row numbers. Put them in the truth."
            )
        # The rows pair by position, and their numbers find what they exclude.
        yield _offer(_Naming(draft.holder, first=first))
    elif not (draft.stored and not namings[0]):  # a per-row file may have lost some of its rows
        numbered = [own or [_Naming(side, first=first)] for side, own in zip(sides, namings, strict=True)]
        yield from (_offer(*pair) for pair in product(*numbered))


def _no_numbers_in_batches() -> InputError:
    return InputError(
        "A batch pairs by position, never by the users' numbers. Give each row its own prediction, as in "
        "vectors[user_ids], and pass `--key none`."
    )


def _pairs(draft: Draft, with_unexplained: bool) -> Iterator[tuple[_Naming, _Naming]]:
    """The ways to name the rows of the predictions and of the truth, if one of them names none."""
    if Input.PREDS not in draft.profiles or not draft.has_truth_file or draft.stored:
        return
    sides = sides_of(draft)
    own = [_by_columns(draft, side) for side in sides]
    if all(own):
        return
    role = "user" if all(one.is_usual for namings in own for one in namings) else "key"
    for side, namings in zip(sides, own, strict=True):
        if not namings:
            namings += _by_unexplained_ids(draft, side, role) if with_unexplained else ()
            namings += _by_numbers(side)
    for predicted, true in product(*own):
        if predicted.columns or true.columns:
            yield predicted, true


def _differs_from_position(draft: Draft, predicted: _Naming, true: _Naming) -> bool:
    """Whether these can pair the rows, and do so otherwise than their positions."""
    asked, among = (true, predicted) if true.columns else (predicted, true)
    ids = asked.ids()
    if ids is None or (known := among.ids()) is None or np.array_equal(ids, known):
        return False
    may_repeat = asked is true and (draft.truth.is_long if draft.truth else draft.truth_columns.long)
    if not may_repeat and draft.options.repeated == "error" and Index(ids).first_repeat() is not None:
        return False
    is_known = Index(known).find(ids) >= 0
    # Users with no row are a flag away, unless the positions pair every row.
    allows_missing = draft.options.missing != "error" or bool(among.columns and true.columns)
    return bool(is_known.all() or (allows_missing and len(ids) != len(known) and is_known.any()))


def _share_ids_in_one_order(draft: Draft) -> bool:
    """Whether a column of both inputs shows that they have the same rows."""
    preds, truth = sides_of(draft)
    for shared in shared_columns(draft, preds, truth):
        if not shared.is_list and _tells_rows_apart(preds, shared.column):
            own, theirs = preds.all_codes(shared.column), truth.all_codes(shared.other_column)
            if own is not None and theirs is not None and np.array_equal(own, theirs):
                return True
    return False


def rivals_of_position(draft: Draft) -> list[tuple[_Naming, _Naming]]:
    """Vectors are saved by user as often as by test row, so neither goes without saying."""
    if draft.items is None or draft.options.key:
        return []
    pairs = [pair for pair in _pairs(draft, with_unexplained=True) if _differs_from_position(draft, *pair)]
    return [] if pairs and _share_ids_in_one_order(draft) else pairs


def of_vectors(draft: Draft) -> Offers:
    pairs = rivals_of_position(draft)
    if pairs and draft.options.command == "evaluator":
        raise _no_numbers_in_batches()
    if pairs and draft.preds.rows == draft.holder.rows:
        means = f"paired by position: row 7 of {draft.preds.name} is for row 7 of {draft.holder.name}"
        yield Offer(Pairing({}), ("--key", NONE), needs_flags=True, means=means)
    for pair in pairs:
        yield _offer(*pair)._replace(needs_flags=not all(one.is_usual for one in pair))


def advice(draft: Draft) -> str:
    """For inputs whose rows are not equally many: the flags with which row numbers would pair them."""
    if draft.options.command == "evaluator":
        return ""
    lenient = replace(draft, options=draft.options.replacing(missing="miss"))
    return _ways(draft) or _ways(lenient, "--missing", "miss")


def _ways(draft: Draft, *further_flags: str) -> str:
    text = ""
    for pair in _pairs(draft, with_unexplained=False):
        if _differs_from_position(draft, *pair):
            numbered, named = pair if pair[1].columns else pair[::-1]
            flags = quoted_flags(*_offer(*pair).flags, *further_flags)
            owner = f"the {' and '.join(named.columns)} {numbered.first}"
            text += f", or pass {flags} if row 0 of {numbered.side.name} is that of {owner}"
    return text
