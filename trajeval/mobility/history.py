"""Past visits, and which of them came before a row."""

from dataclasses import dataclass, replace

import numpy as np

from trajeval.core import names
from trajeval.core.arrays import Array, blocks_of, lazy
from trajeval.core.blockwise import Growing, by_blocks
from trajeval.core.errors import InputError, refuse
from trajeval.core.ids import NULL, Index, Labels, sort_order
from trajeval.core.pool import Pool
from trajeval.mobility.history_columns import users_and_places
from trajeval.mobility.numbering import Numbered
from trajeval.mobility.time_columns import UnnamedTimes, as_numbers_if_any
from trajeval.mobility.timeline import Standing, Timeline
from trajeval.mobility.times import Clock
from trajeval.reading.draft import Draft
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
    workers: int | None  # the threads that may work on all of them

    def __len__(self) -> int:
        return len(self.user)

    def __getitem__(self, some: Array) -> "Visits":
        ticks = None if self.ticks is None else self.ticks[some]
        return replace(self, user=self.user[some], place=self.place[some], ticks=ticks)

    def pair(self, group: Array, place: Array) -> Array:
        """One number for each (group, place); -1 if either is unknown."""
        pairs = group.astype(np.int64)
        pairs *= len(self.places)
        pairs += place
        pairs[(group < 0) | (place < 0)] = -1
        return pairs

    def place_of(self, visits: Array) -> Array:
        """The place of each visit; -1 for the visit -1."""
        return np.where(visits >= 0, self.place[visits], -1)

    @lazy
    def by_user(self) -> Timeline:
        return Timeline(self.user, workers=self.workers)

    @lazy
    def by_place(self) -> Timeline:
        return Timeline(self.place, workers=self.workers)

    @lazy
    def by_pair(self) -> Timeline:
        pairs = by_blocks(lambda some: self.pair(self.user[some], self.place[some]), len(self), self.workers)
        return Timeline(pairs, overwrite_kinds=True, workers=self.workers)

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


def come_before(moments: Array, owners: Array, some: slice) -> Array:
    """Whether each visit of a block is before the moment of its owner, such as its user."""
    return np.arange(some.start, some.stop, dtype=np.int32) < moments.take(owners[some])


def _is_empty(column: Numbered) -> Array:
    is_null = column.names.codes == NULL
    return np.asarray(is_null[column.numbers] if is_null.any() else np.zeros(len(column.numbers), bool))


@dataclass
class _Log:
    """The columns of a history, in the order of its file."""

    users: Numbered
    places: Numbered
    times: Array | None
    kind_of_time: str
    counters: dict[str, Array]  # columns that may be times, if none is named so
    lengths: Array | None  # of each row's list, if a row has several places

    @staticmethod
    def read(profile: Profile, draft: Draft, time_column: Selection | None, pool: Pool) -> "_Log":
        users, places, lengths = users_and_places(profile, draft)
        times, kind, counters = None, "", {}
        if time_column:
            reader, room = time_reader(profile, time_column), Growing(profile.source.rows or 0)
            times = Wanted(time_column, lambda columns: reader.read(columns).values, room)
            kind = str(reader.kind)
        else:
            unnamed = UnnamedTimes(profile).counters
            counters = {name: Wanted(Selection.of(name), as_numbers_if_any) for name in unnamed}
        read_whole(profile.source, pool, users, places, lengths, times, *counters.values())
        if profile.source.first.sparse_width is not None:  # its rows are the users
            users.value = Numbered.of(Labels(draft.pairing.first_row + np.arange(len(users.value.numbers))))

        has_place = lengths.value > 0 if lengths else ~_is_empty(places.value)
        with blaming(profile.source, columns=users.columns):
            refuse(has_place & _is_empty(users.value), "the user is empty. Fill it in, or drop such visits.")
        if times:
            with blaming(profile.source, columns=times.columns):
                is_empty = times.value != times.value
                refuse(has_place & is_empty, "the time is empty. Fill it in, or drop such visits.")
        if not has_place.any():
            raise InputError(
                f"{profile.name}: the location, '{'+'.join(places.columns)}', is empty in every row."
            )
        values = {name: counter.value for name, counter in counters.items()}
        return _Log(
            users.value,
            places.value,
            times.value if times else None,
            kind,
            values,
            lengths.value if lengths else None,
        )

    def keep_a_row_per_visit(self) -> int:
        """Spread lists over rows, or leave out the rows with no location. Returns how many those were."""
        if self.lengths is not None:
            self._keep(np.repeat(np.arange(len(self.lengths), dtype=np.int32), self.lengths))
            return 0
        lacks_place = _is_empty(self.places)  # such as the stays that no cluster took
        if lacks_place.any():
            self.places = self.places.only(~lacks_place)
            self._keep(~lacks_place)
        return int(lacks_place.sum())

    def _keep(self, rows: Array) -> None:
        self.users = self.users.only(rows)
        self.times = None if self.times is None else self.times[rows]
        self.counters = {name: values[rows] for name, values in self.counters.items()}


class History:
    """The input `--history`, read whole."""

    def __init__(self, profile: Profile, draft: Draft, pool: Pool) -> None:
        """`draft` says which users and locations the rows and columns of a sparse matrix are."""
        self.name = profile.name
        self._is_matrix = profile.source.first.sparse_width is not None
        self._knows_users = not self._is_matrix or draft.pairing.numbered is not None
        self.time_column = profile.only("time", names.TIME)
        log = _Log.read(profile, draft, self.time_column, pool)
        left_out = log.keep_a_row_per_visit()
        self.notes = [note_on_rows_left_out(self.name, left_out, "no location")] if left_out else []

        self.place_names, counters = log.places.names, log.counters
        self.clock = None if log.times is None else Clock(log.times, log.kind_of_time)
        self.visits = Visits(
            log.users.numbers,
            log.places.numbers,
            self.clock.ticks if self.clock else None,
            Index(log.users.names.codes),
            Index(self.place_names.codes),
            draft.options.workers,
        )
        del log  # so that the sort can free the columns that it replaces
        if self.clock and (self.clock.ticks[1:] < self.clock.ticks[:-1]).any():
            self.visits = self.visits[_time_order(self.clock)]
            assert self.visits.ticks is not None
            self.clock.ticks = self.visits.ticks
        # Of each unnamed time that agrees with the order of the file, its last value for each user.
        self.counters_in_order = {
            name: last
            for name, values in counters.items()
            if (last := _last_if_in_order(values, self.visits.by_user)) is not None
        }

    def require_users(self) -> None:
        if not self._knows_users:
            raise InputError(
                f"{self.name}: a sparse matrix does not name its users, so it only says what is popular. "
                "Save the visits with the columns user_id and location_id."
            )

    def require_order(self) -> None:
        if self._is_matrix:
            raise InputError(
                f"{self.name}: a sparse matrix does not say in which order the visits came. Save them in "
                "that order, with the columns user_id and location_id."
            )


def _time_order(clock: Clock) -> Array:
    if clock.ticks.dtype.kind == "f":
        return np.argsort(clock.ticks, kind="stable")
    return sort_order(clock.ticks // (clock.step or 1))  # small numbers sort far faster


def _last_if_in_order(values: Array, by_user: Timeline) -> Array | None:
    values = values[by_user.events()]
    rises = (values[1:] >= values[:-1]) | (by_user.ordinals()[1:] == 1)
    return values[by_user.starts[1:] - 1] if rises.all() else None
