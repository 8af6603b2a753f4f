"""The users and places of a history: a visit on each line, or all of a user's visits on one."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from trajeval.core import names
from trajeval.core.arrays import Array, Ragged
from trajeval.core.errors import InputError, refuse
from trajeval.core.ids import NULL, Labels, is_padding
from trajeval.io.containers import sparse
from trajeval.io.table import Column
from trajeval.io.values import as_joined_codes, as_joined_labels, as_labels, as_lists, each, number_lists
from trajeval.mobility.numbering import Numbered, Numbering
from trajeval.rankers.columns import ScoreColumns
from trajeval.reading.draft import Draft
from trajeval.reading.profile import Profile, Selection
from trajeval.reading.rules.truth_layouts import sparse_locations
from trajeval.reading.whole import Wanted


def users_and_places(
    profile: Profile, draft: Draft
) -> tuple[Wanted[Numbered], Wanted[Numbered], Wanted[Array] | None]:
    """What to read: the users, the places, and if each row has a list of those, the lists' lengths."""
    rows = profile.source.rows or 0
    lists_of: Callable[[Sequence[Column]], Ragged]
    if (width := profile.source.first.sparse_width) is not None:
        place = Selection((sparse.COLUMNS, sparse.VALUES))
        users = Wanted(Selection.of(sparse.COLUMNS), _no_users, Numbering(rows))
        lists_of = partial(_stored_places, sparse_locations(draft, profile.name, width))
    else:
        user, place = _required_columns(profile)
        users, lists_of = Wanted(user, _users_of, Numbering(rows)), _listed_places
        rests = [f"{rest}-" for rest in profile.source.view.rests]
        holds_lists = profile.source.fields[place.first].depth or place.first in rests
        # A list under a usual name could as well be one location, such as a grid cell.
        if not (holds_lists and profile.given("location")) or place.joined:
            return users, Wanted(place, as_joined_labels, Numbering(rows)), None
    places = Wanted(place, lambda columns: lists_of(columns).values, Numbering(rows))
    return users, places, Wanted(place, lambda columns: lists_of(columns).lengths)


def _no_users(columns: Sequence[Column]) -> Labels:
    return Labels(np.full(len(columns[0]), NULL))


def _listed_places(columns: Sequence[Column]) -> Ragged:
    cells = as_lists(columns[0])
    if cells.unreadable is not None:
        refuse(cells.unreadable, "the cell is no list of locations. Write one as [5, 7].")
    lists = each(as_labels, cells.items)
    return lists.filter(~is_padding(lists.values.codes))


def _stored_places(locations: ScoreColumns, columns: Sequence[Column]) -> Ragged:
    """Each entry that is not 0 is one visit, since its value may as well be a rating as a count."""
    stored, values = map(number_lists, columns)
    return stored.holding(Labels(locations.locations(stored.values))).filter(values.values != 0)


def _required_columns(profile: Profile) -> tuple[Selection, Selection]:
    user, place = profile.only("user", names.USER), profile.only("location", names.LOCATION)
    if user is None or place is None:
        raise InputError(
            f"{profile.name}: a history needs the columns user_id and location_id, but "
            f"{profile.source.listing()}. Name them, as in `--columns history.user=1 history.location=2`, "
            "or `--columns history.user=1 history.location=2-` if a line has all of a user's locations."
        )
    return user, place


def _users_of(columns: Sequence[Column]) -> Labels:
    return Labels(as_joined_codes(columns))
