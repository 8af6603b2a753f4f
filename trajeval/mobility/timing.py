"""Which visits count for a row: the earlier ones if both sides have times, else all of them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from trajeval.core import names
from trajeval.core.arrays import Array
from trajeval.core.blockwise import by_blocks
from trajeval.core.errors import InputError, refuse
from trajeval.io.table import Frame
from trajeval.io.times import NUMBERS, ZONED, ZONELESS
from trajeval.io.values import as_joined_codes
from trajeval.mobility.checks import Inspector
from trajeval.mobility.history import History
from trajeval.mobility.time_columns import (
    UnnamedTimes,
    as_numbers_if_any,
    ask,
    first_numbers,
    question_about_slot,
)
from trajeval.mobility.timeline import search
from trajeval.mobility.times import EPOCHS_FROM, Clock
from trajeval.reading.carried import Located
from trajeval.reading.draft import Draft
from trajeval.reading.profile import Profile, Selection
from trajeval.reading.rows import Input
from trajeval.reading.whole import blaming

UNTIMED = (
    "Without times on both sides, the history is taken as training data: all of it counts for every row."
)
_VISITS_TO_INSPECT = 1 << 19
# STHGCN's UTCTimeOffset is UTC plus the zone's offset, and so a local time.
_LOCAL = tuple(map(names.normal, ["local_time", "UTCTimeOffset", "UTCTimeOffsetEpoch"]))
_UTC = tuple(map(names.normal, ["utc_time", "utc_timestamp"]))


@dataclass(frozen=True)
class Timing:
    """A history as some rows see it. It has a `clock` if both have times."""

    history: History
    clock: Clock | None
    is_trusted: bool
    is_inspected: Array  # for each user, whether the check for leaks looks at them

    @property
    def notes(self) -> list[str]:
        return [*self.history.notes, *([] if self.clock else [UNTIMED])]

    def inspector(self, needs_users: bool) -> Inspector | None:
        if needs_users:
            self.history.require_users()
        if self.is_trusted:
            return None
        return Inspector(self.history.name, self.history.visits, self.clock, needs_users, self.is_inspected)

    def moments(self, times: Array | None, rows: int) -> Array:
        """For each row, the number of visits that count for it, which are the first so many."""
        if self.clock is None or times is None:
            return np.full(rows, len(self.history.visits))
        refuse(times != times, "the time is empty, so the visits before it are unknown. Fill it in.")
        if (times.dtype.kind == "M") != (self.clock.kind in (ZONED, ZONELESS)):
            refuse(np.ones(rows, bool), f"its time and those in {self.history.name} differ in kind.")
        if not self.is_trusted:
            self.clock.require_same_unit(times, self.history.name)
        ticks, limits = self.clock.ticks, self.clock.surely_before(times)
        return by_blocks(lambda some: search(ticks, limits[some]), rows, self.history.visits.workers)


def timing_of(
    history: History,
    profile: Profile,
    draft: Draft,
    user: Located | None,
    time: Located | None,
    order_matters: bool = False,
) -> Timing:
    """Settle whether times are used. `user` and `time` are the rows' columns, and `profile` the history's.

    With `order_matters`, one side's time is of use without the other's: it says which visit is the latest.
    """
    is_trusted, is_inspected = draft.options.trust_history, _users_to_inspect(history, draft, user)
    if history.clock and history.time_column and time:
        of_rows = draft.profiles[time.input]
        ask([question_about_slot(profile, history.time_column), question_about_slot(of_rows, time.selection)])
        _require_one_kind(history, history.clock, of_rows, time, is_trusted)
        return Timing(history, history.clock, is_trusted, is_inspected)
    _ask_about_unnamed_times(history, profile, draft, user, time, order_matters)
    return Timing(history, None, is_trusted, is_inspected)


def _users_to_inspect(history: History, draft: Draft, user: Located | None) -> Array:
    """In a large history, a share of the users tells as much as all. Those of the first rows are added.

    So a small test set is inspected whole. An `Evaluator` shows too few rows at first for that.
    """
    visits = history.visits
    every = 1 if draft.options.command == "evaluator" else 1 + len(visits) // _VISITS_TO_INSPECT
    is_inspected = np.zeros(len(visits.users) + 1, bool)
    is_inspected[::every] = True
    if user and every > 1:
        rows = draft.profiles[user.input]
        with blaming(rows.source, columns=user.selection.columns):
            is_inspected[_users_in(rows.head(*user.selection.columns), user, history)] = True
    is_inspected[-1] = False
    return is_inspected


def _users_in(frame: Frame, user: Located, history: History) -> Array:
    """By their numbers in the history."""
    return history.visits.users.find(
        as_joined_codes([frame.columns[name] for name in user.selection.columns])
    )


def _require_one_kind(history: History, clock: Clock, rows: Profile, time: Located, is_trusted: bool) -> None:
    kind, own, theirs = time.reader.kind, history.time_column, time.selection
    if kind != clock.kind:
        fix = "Make both dates, or both numbers"
        if {kind, clock.kind} == {ZONED, ZONELESS}:
            fix = "Give both their zone, or save both as the same zone's time without it"
        elif not {kind, clock.kind} <= {NUMBERS, ZONED, ZONELESS}:
            fix = "Name the same parts in both, as in `--columns time=day+slot`"
        raise InputError(
            f"{history.name}: its times and those of {rows.name} differ in kind: '{own}' holds {clock.kind}, "
            f"and '{theirs}' holds {kind}. {fix}."
        )
    is_comparable = kind == ZONED or is_trusted or kind not in (NUMBERS, ZONELESS)
    both = [str(own), str(theirs)]
    if names.named(both, _LOCAL) and names.named(both, _UTC) and not is_comparable:
        raise InputError(
            f"{history.name}: its '{own}' and the '{theirs}' of {rows.name} are on different clocks. Use one "
            "of them in both, or pass `--trust-history` if the local time is UTC."
        )


def _ask_about_unnamed_times(
    history: History,
    profile: Profile,
    draft: Draft,
    user: Located | None,
    time: Located | None,
    order_matters: bool,
) -> None:
    """At least one side has no time. Ask about each column that, as its time, could change a result."""
    of_visits = [] if history.clock else [UnnamedTimes(profile)]
    of_rows = []
    if time is None and all(one.given("time") is None for one in draft.profiles.values()):
        inputs = [one for one in draft.profiles.values() if not (draft.stored and one is draft.preds)]
        of_rows = [UnnamedTimes(one, [*draft.taken(one)]) for one in inputs]

    # Dates can be set only against dates, and counters against counters.
    visits_have = _sorts_of_time(of_visits, profile, history.time_column)
    rows_have = _sorts_of_time(
        of_rows, draft.profiles[time.input] if time else None, time.selection if time else None
    )
    dates, counters = visits_have.dates and rows_have.dates, visits_have.counters and rows_have.counters
    if dates or (counters and not _is_training_data(history, draft.profiles, user)):
        ask([unnamed.question(unnamed.choices(dates, counters)) for unnamed in of_visits + of_rows])
    if order_matters:
        in_order = bool(history.counters_in_order)
        questions = [unnamed.question(unnamed.choices(counters=not in_order)) for unnamed in of_visits]
        questions += [unnamed.question(unnamed.dates) for unnamed in of_rows]
        if history.time_column:
            questions.append(question_about_slot(profile, history.time_column))
        ask(questions)


class _Sorts(NamedTuple):
    dates: bool
    counters: bool


def _sorts_of_time(unnamed: list[UnnamedTimes], profile: Profile | None, time: Selection | None) -> _Sorts:
    """Which one side has as its time, or could have."""
    if profile is None or time is None:
        return _Sorts(any(one.dates for one in unnamed), any(one.counters for one in unnamed))
    are_dates = bool((first_numbers(profile, time.first) >= EPOCHS_FROM).any())
    return _Sorts(are_dates, not are_dates)


def _is_training_data(history: History, profiles: Mapping[Input, Profile], user: Located | None) -> bool:
    """Whether a counter such as `day` shows each user's visits to be in order, and to end before their rows.

    Only the first rows are seen here. The check of the outcome sees all.
    """
    if user is None:
        return False
    rows = profiles[user.input]
    for name, last_of_user in history.counters_in_order.items():
        if column := rows.source.find(name):
            head = rows.head(*user.selection.columns, column)
            users = _users_in(head, user, history)
            follows = as_numbers_if_any([head.columns[column]]) >= last_of_user[users]
            if follows[users >= 0].all():
                return True
    return False
