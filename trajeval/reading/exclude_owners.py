"""Which row each set of excluded ids belongs to."""

from enum import Enum, auto
from typing import NamedTuple

from trajeval.core import names
from trajeval.core.errors import InputError, quoted_flags
from trajeval.reading.carried import Finder
from trajeval.reading.draft import Draft
from trajeval.reading.exclude import ExcludeReading
from trajeval.reading.profile import Selection
from trajeval.reading.rows import Input

_BY_ROW, _BY_USER = "`--exclude-by row`", "`--exclude-by user`"


class Owner(Enum):
    """What of a row finds its set of excluded ids."""

    KEY = auto()
    USER = auto()
    POSITION = auto()


class Ownership(NamedTuple):
    """`columns` name the owner of each set. Without them, set 7 is that of the row or the user 7."""

    owner: Owner
    columns: Selection | None = None
    # No flag chose the positions, so going by the users' numbers must come to the same.
    agrees_with_users: bool = False
    in_order_of: Selection | None = None

    @property
    def needs_user(self) -> bool:
        return self.owner is Owner.USER or self.agrees_with_users

    @property
    def goes_by_row_numbers(self) -> bool:
        """Whether the sets are numbered as the rows of the input that has no key."""
        return self.owner is Owner.KEY and self.columns is None


def ownership_of(reading: ExcludeReading, name: str, draft: Draft, in_batches: bool) -> Ownership:
    """`in_batches` says that the rows come a few at a time, so that their positions mean nothing."""
    by, key, user = draft.options.exclude_by, reading.key, reading.user
    user_of_rows = Finder(draft).role("user", names.USER)
    rows_have_user = user_of_rows is not None
    is_keyed_by_user = (
        user_of_rows is not None and user_of_rows.selection.columns in draft.pairing.keys.values()
    )
    by_key = key is not None and any(len(own) == len(key.columns) for own in draft.pairing.keys.values())
    by_user = user is not None and rows_have_user
    if by_key and by_user and by is None and not (key == user and is_keyed_by_user):
        raise InputError(
            f"{name}: its ids may be each row's, by '{key}', or each user's, by '{user}'. Pass {_BY_ROW} or "
            f"{_BY_USER}."
        )
    if by_user and by != "row":
        return Ownership(Owner.USER, user)
    if by_key and by != "user":
        return Ownership(Owner.KEY, key)
    if user is None and by != "row":
        _refuse_unnamed_user(reading, name, rows_have_user)

    named_by = user or key or reading.index
    if draft.pairing.numbered and by != "row":
        if not draft.pairing.by_key and (user or key):  # row numbers are all that the rows have
            return Ownership(Owner.KEY, named_by)
        if named_by is None and by is None:
            return Ownership(Owner.KEY)
    if rows_have_user and (by == "user" or (in_batches and by is None)):
        return Ownership(Owner.USER, named_by)
    if in_batches or _comes_in_lines(draft):
        fix = "Give both a user or a key"
        if rows_have_user:
            fix = f"Pass {_BY_USER} if its row 7 is that of the user 7"
        raise InputError(
            f"{name}: it shares no key or user with the rows, and they have no positions. {fix}."
        )
    if by == "user":  # each row's number is its user
        return Ownership(Owner.POSITION, named_by)
    if by == "row":
        return Ownership(Owner.POSITION)
    return Ownership(Owner.POSITION, agrees_with_users=rows_have_user, in_order_of=named_by)


def _comes_in_lines(draft: Draft) -> bool:
    """Whether the input that holds the truth may have several lines for one row."""
    assert draft.truth
    return draft.truth.is_long and draft.pairing.by_key if draft.has_truth_file else draft.layout.is_long


def _refuse_unnamed_user(reading: ExcludeReading, name: str, rows_have_user: bool) -> None:
    columns = [*(reading.key.columns if reading.key and rows_have_user else ()), *reading.unexplained_ids]
    if columns:
        flags = " or ".join(quoted_flags("--columns", f"{Input.EXCLUDE}.user={column}") for column in columns)
        raise InputError(
            f"{name}: no column is named as the user is. Pass {flags} if that is the user, or {_BY_ROW} if "
            "it has the scored rows in their order."
        )
