"""Past visits, and which of them came before a row."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from trajeval.core import names
from trajeval.core.arrays import Array, blocks_of, lazy
from trajeval.core.errors import InputError, refuse
from trajeval.core.ids import NULL, Index, Labels, sort_order
from trajeval.core.pool import Pool
from trajeval.io.table import Column
from trajeval.io.values import as_joined_codes, as_joined_labels
from trajeval.mobility.numbering import Growing, Numbered, Numbering
from trajeval.mobility.time_columns import UnnamedTimes, as_numbers_if_any
from trajeval.mobility.timeline import Standing, Timeline
from trajeval.mobility.times import Clock
from trajeval.reading.profile import Profile, Selection
from trajeval.reading.times import time_reader
from trajeval.reading.whole import Wanted, blaming, note_on_rows_left_out, read_whole


@dataclass
class Visits:
    """Visits in time order, with users and places numbered from 0. Each timeline is sorted on first use."""

    user: Array
    place: Array
    ticks: Array | None
    users: Index
    places: Index

    def __len__(self) -> int:
        return len(self.user)

    def __getitem__(self, some: Array) -> "Visits":
        ticks = None if self.ticks is None else self.ticks[some]
        return Visits(self.user[some], self.place[some], ticks, self.users, self.places)

    def pair(self, group: Array, place: Array) -> Array:
        """One number for each (group, place); -1 if either is unknown."""
        pairs = group.astype(np.int64)
        pairs *= len(self.places)
        pairs += place
        pairs[group < 0] = -1
        pairs[place < 0] = -1
        return pairs

    def place_of(self, visits: Array) -> Array:
        """The place of each visit; -1 for the visit -1."""
        return np.where(visits >= 0, self.place[visits], -1)

    @lazy
    def by_user(self) -> Timeline:
        return Timeline(self.user)

    @lazy
    def by_place(self) -> Timeline:
        return Timeline(self.place)

    @lazy
    def by_pair(self) -> Timeline:
        return Timeline(self.pair(self.user, self.place), overwrite_kinds=True)

    @lazy
    def first_to_place(self) -> Array:
        """The first visit to each place. That to the unknown place -1 never comes."""
        first = np.full(len(self.places) + 1, len(self), np.int32)
        for some in blocks_of(len(self)):
            np.minimum.at(first, self.place[some], np.arange(some.start, some.stop, dtype=np.int32))
        return first

    @lazy
    def popularity(self) -> Standing:
        return Standing(self.by_place)

    @lazy
    def activity(self) -> Standing:
        return Standing(self.by_user)

    def previous(self) -> Array:
        """For each visit, its user's visit before it; -1 for their first."""
        events = self.by_user.events()
        previous = np.empty(len(self), np.int32)
        previous[events[1:]] = events[:-1]
        previous[events[self.by_user.starts[:-1]]] = -1
        return previous


def _users_of(columns: Sequence[Column]) -> Labels:
    return Labels(as_joined_codes(columns))


def _is_empty(column: Numbered) -> Array:
    is_null = column.names.codes == NULL
    return np.asarray(is_null[column.numbers] if is_null.any() else np.zeros(len(column.numbers), bool))


class History:
    """The input `--history`, read whole."""

    def __init__(self, profile: Profile, pool: Pool) -> None:
        self.name = profile.name
        user, place = _required_columns(profile)
        rows = profile.source.rows or 0
        self.time_column = profile.only("time", names.TIME)
        users, places = (
            Wanted(user, _users_of, Numbering(rows)),
            Wanted(place, as_joined_labels, Numbering(rows)),
        )
        times, counters = None, {}
        if self.time_column:
            reader = time_reader(profile, self.time_column)
            times = Wanted(self.time_column, lambda columns: reader.read(columns).values, Growing(rows))
        else:
            unnamed = UnnamedTimes(profile).counters
            counters = {name: Wanted(Selection.of(name), as_numbers_if_any) for name in unnamed}
        read_whole(profile.source, pool, users, places, times, *counters.values())

        has_place = ~_is_empty(places.value)
        with blaming(profile.source, columns=user.columns):
            refuse(has_place & _is_empty(users.value), "the user is empty. Fill it in, or drop such visits.")
        if times and self.time_column:
            with blaming(profile.source, columns=self.time_column.columns):
                is_empty = times.value != times.value
                refuse(has_place & is_empty, "the time is empty. Fill it in, or drop such visits.")
        self.notes: list[str] = []
        if not has_place.any():
            raise InputError(f"{self.name}: the location, '{place}', is empty in every row.")
        if not has_place.all():  # such as the stays that no cluster took
            self.notes.append(note_on_rows_left_out(self.name, int((~has_place).sum()), "no location"))
            users.value, places.value = users.value.only(has_place), places.value.only(has_place)
            for column in filter(None, [times, *counters.values()]):
                column.value = column.value[has_place]

        self.place_names = places.value.names
        self.clock = Clock(times.value, str(reader.kind)) if times else None
        self.visits = Visits(
            users.value.numbers,
            places.value.numbers,
            self.clock.ticks if self.clock else None,
            Index(users.value.names.codes),
            Index(self.place_names.codes),
        )
        del users, places, times  # before the sort needs the memory
        if self.clock and (self.clock.ticks[1:] < self.clock.ticks[:-1]).any():
            self.visits = self.visits[_time_order(self.clock)]
            assert self.visits.ticks is not None
            self.clock.ticks = self.visits.ticks
        # Of each unnamed time that agrees with the order of the file, its last value for each user.
        self.counters_in_order = {
            name: last
            for name, counter in counters.items()
            if (last := _last_if_in_order(counter.value, self.visits.by_user)) is not None
        }


def _required_columns(profile: Profile) -> tuple[Selection, Selection]:
    user, place = profile.only("user", names.USER), profile.only("location", names.LOCATION)
    if user is None or place is None:
        raise InputError(
            f"{profile.name}: a history needs the columns user_id and location_id, but "
            f"{profile.source.listing()}. Name them, as in `--columns history.user=1 history.location=2`."
        )
    return user, place


def _time_order(clock: Clock) -> Array:
    if clock.ticks.dtype.kind == "f":
        return np.argsort(clock.ticks, kind="stable")
    return sort_order(clock.ticks // (clock.step or 1))  # small numbers sort far faster


def _last_if_in_order(values: Array, by_user: Timeline) -> Array | None:
    values = values[by_user.events()]
    rises = (values[1:] >= values[:-1]) | (by_user.ordinals()[1:] == 1)
    return values[by_user.starts[1:] - 1] if rises.all() else None
