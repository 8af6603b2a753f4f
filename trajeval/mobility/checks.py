"""Checking the outcome: does the history hold the test rows, or speak of other users and places?

Columns can mislead, so the test rows are held against what the history itself says about its users. The
evidence is sums over rows, which add up over any batches, and the verdict waits for all of them.
"""

import math
from collections import Counter
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from trajeval.core.arrays import Array, Ragged
from trajeval.core.blockwise import positions_where
from trajeval.core.errors import InputError
from trajeval.core.ids import NULL, is_padding, looks_hashed, mix
from trajeval.mobility.history import Visits
from trajeval.mobility.timeline import Progress, Timeline, search
from trajeval.mobility.times import DAY, Clock, ticks_of

_WHOLE = 2**20  # chances are summed as whole numbers of this unit, so that no order of summing matters
_ENOUGH_ROWS = 20  # fewer may be odd by chance
_ZONE_STEP, _LARGEST_OFFSET = 900, 14 * 3600  # seconds by which time zones differ
_ROUNDING = 120  # seconds by which a time moves in float32, or when it is rounded to minutes
# Sums cannot count distinct users, so users are dealt into piles, and the piles that are met are counted.
_PILES = [f"history.users in pile {number}" for number in range(16)]
_ENOUGH_PILES = 8

_VOUCH = "or pass `--trust-history` if the history is right as it is"


class Sum(StrEnum):
    """The evidence, among the counts of a state. A target is one true location of a row."""

    ROWS = "history.rows"
    WITH_USER = "history.rows with a user"
    KNOWN_USER = "history.rows whose user has visits"
    TEXT_USER = "history.rows whose user is text"
    WITH_PAST = "history.rows for which a visit counts"
    TARGETS = "history.targets"
    KNOWN_PLACE = "history.targets that have visits"
    TEXT_PLACE = "history.targets that are text"
    # Among the targets whose user has visits. What is EXPECTED is a sum of chances.
    INSPECTED = "history.inspected"
    OWN_PLACE = "history.visited by their user at any time"
    OWN_PLACE_EXPECTED = "history.expected to be visited"
    OWN_IF_LOWER = "history.visited if the ids were lower by one"
    OWN_IF_HIGHER = "history.visited if the ids were higher by one"
    # Among those of them that could have leaked.
    TESTED = "history.tested"
    NEW = "history.new to their user"
    NEW_EXPECTED = "history.expected to be new"
    LATEST = "history.the place of the latest visit"
    LATEST_EXPECTED = "history.expected to be the place of the latest visit"
    ECHO = "history.visited a moment earlier"
    ECHO_EXPECTED = "history.expected to be visited a moment earlier"
    SHIFTED = "history.visited a time zone's offset earlier"


class Probe(NamedTuple):
    """Some test rows, by their codes. They have no `truth` if their negatives are sampled."""

    users: Array
    truth: Ragged | None
    times: Array | None
    moments: Array


def _expected(chances: Array) -> int:
    return int((chances * _WHOLE).astype(np.int64).sum())


class Inspector:
    """Gathers the evidence on some rows, and judges that of all."""

    def __init__(
        self, name: str, visits: Visits, clock: Clock | None, needs_users: bool, is_inspected: Array
    ) -> None:
        """`is_inspected` says which users' visits are looked at, and ends in False for the user -1."""
        self.name, self.clock, self.needs_users, self.is_inspected = name, clock, needs_users, is_inspected
        self._inspected_visits = None
        if not is_inspected[:-1].all():
            chosen = positions_where(
                lambda some: is_inspected.take(visits.user[some]), len(visits), visits.workers
            )
            self._inspected_visits = chosen.astype(np.int64)  # as moments are, which it is searched for
            visits = visits[self._inspected_visits]
        self.visits = visits
        users, pairs = len(visits.users), visits.by_pair
        total = np.maximum(np.bincount(visits.user, minlength=users), 1)
        # Good and Turing: a user's next place is new about as often as a visit was their only one there.
        only_visits = np.bincount(pairs.kinds()[pairs.sizes() == 1] // len(visits.places), minlength=users)
        self._chance_of_new = only_visits / total
        if clock and visits.ticks is not None:
            previous, moves = visits.previous(), np.maximum(total - 1, 1)
            stays = np.flatnonzero(visits.place_of(previous) == visits.place)
            self._chance_of_staying = np.bincount(visits.user[stays], minlength=users) / moves
            gaps = visits.ticks[stays] - visits.ticks[previous[stays]]
            echoes = stays[gaps <= _ROUNDING * (clock.second or 0)]
            self._chance_of_echo = np.bincount(visits.user[echoes], minlength=users) / moves

    def evidence(self, rows: Probe) -> dict[str, int]:
        return self._evidence_on_ids(rows) | self._evidence_on_visits(rows)

    def _evidence_on_ids(self, rows: Probe) -> dict[str, int]:
        named = rows.users[rows.users != NULL]
        flags = {
            Sum.WITH_USER: rows.users != NULL,
            Sum.KNOWN_USER: self.visits.users.find(named) >= 0,
            Sum.TEXT_USER: looks_hashed(np.abs(named)),
            Sum.WITH_PAST: rows.moments > 0,
        }
        if rows.truth is not None:
            ids = rows.truth.values[~is_padding(rows.truth.values)]
            flags[Sum.TARGETS] = np.ones(len(ids), bool)
            flags[Sum.KNOWN_PLACE] = self.visits.places.find(ids) >= 0
            flags[Sum.TEXT_PLACE] = looks_hashed(np.abs(ids))
        return {Sum.ROWS: len(rows.users)} | {name: int(flag.sum()) for name, flag in flags.items()}

    def _evidence_on_visits(self, rows: Probe) -> dict[str, int]:
        if rows.truth is None:
            return {}
        visits, row = self.visits, rows.truth.row_index()
        user = visits.users.find(rows.users)[row]
        usable = self.is_inspected[user] & ~is_padding(rows.truth.values)
        row, user, ids = row[usable], user[usable], rows.truth.values[usable]
        place, moments = visits.places.find(ids), rows.moments[row]
        if self._inspected_visits is not None:
            moments = search(self._inspected_visits, moments)
        there = visits.by_pair.before(visits.pair(user, place), moments)
        chance_of_new = self._chance_of_new[user]
        found: dict[str, int] = {
            Sum.INSPECTED: len(user),
            Sum.OWN_PLACE: int((there.total > 0).sum()),
            Sum.OWN_PLACE_EXPECTED: _expected(1 - chance_of_new),
        }
        found.update(zip(_PILES, np.bincount(mix(user) % len(_PILES)).tolist(), strict=False))
        for name, others in ((Sum.OWN_IF_LOWER, ids - 1), (Sum.OWN_IF_HIGHER, ids + 1)):
            found[name] = int(visits.by_pair.has(visits.pair(user, visits.places.find(others))).sum())
        tested = np.ones(len(user), bool)
        if self.clock and rows.times is not None:
            # A row whose own visit is in the history, and rightly does not count, has not leaked.
            ticks, coming = ticks_of(rows.times)[row], there.back(0)
            assert visits.ticks is not None
            tested = (coming < 0) | (visits.ticks[coming] > ticks)
            earlier = visits.by_user.before(user[tested], moments[tested])
            found |= self._on_latest_visits(user[tested], place[tested], ticks[tested], earlier)
            found |= self._on_twins(user[tested], ticks[tested], there.back()[tested])
        found[Sum.TESTED] = int(tested.sum())
        found[Sum.NEW] = int((there.count[tested] == 0).sum())
        found[Sum.NEW_EXPECTED] = _expected(chance_of_new[tested])
        return found

    def _on_latest_visits(self, user: Array, place: Array, ticks: Array, earlier: Progress) -> dict[str, int]:
        """Times that are a little off make a row's own visit the latest before it."""
        visits, latest = self.visits, earlier.back()
        assert self.clock and visits.ticks is not None
        recent = latest >= 0
        if self.clock.second:
            recent &= ticks - visits.ticks[latest] <= DAY * self.clock.second
        user, place, latest = user[recent], place[recent], latest[recent]
        # A user is there again because they stay, or because it is a place where they often are.
        there = visits.by_pair.before(visits.pair(user, visits.place[latest]), latest)
        chance = np.maximum(self._chance_of_staying[user], there.count / earlier.count[recent])
        return {
            Sum.LATEST: int((visits.place[latest] == place).sum()),
            Sum.LATEST_EXPECTED: _expected(chance),
        }

    def _on_twins(self, user: Array, ticks: Array, twin: Array) -> dict[str, int]:
        """`twin`, the last visit to the target, may be the row itself, but for a rounding or a zone."""
        visits, second = self.visits, self.clock.second if self.clock else None
        if second is None or visits.ticks is None:
            return {}
        now, then = ticks // second, visits.ticks[twin] // second
        gap = now - then
        fits = (twin >= 0) & (gap > 0) & (gap <= _LARGEST_OFFSET) & (gap % _ZONE_STEP == 0) & (now % 60 != 0)
        # A device that logs by the clock has such gaps between all its visits.
        before = visits.by_user.before(user[fits], twin[fits]).back()
        is_irregular = (before >= 0) & ((then[fits] - visits.ticks[before] // second) % 60 != 0)
        return {
            Sum.SHIFTED: int(is_irregular.sum()),
            Sum.ECHO: int(((twin >= 0) & (gap <= _ROUNDING)).sum()),
            Sum.ECHO_EXPECTED: _expected(self._chance_of_echo[user]),
        }

    def judge(self, sums: Counter[str]) -> None:
        """Raise an InputError if the evidence on all rows is against the history."""
        if fault := self._other_ids(sums):
            raise InputError(f"{self.name}: {fault} Use the same ids in both, {_VOUCH}.")
        if self.clock and sums[Sum.ROWS] >= _ENOUGH_ROWS and not sums[Sum.WITH_PAST]:
            raise InputError(
                f"{self.name}: none of its visits is earlier than any test row. Give both the same kind of "
                f"time, {_VOUCH}."
            )
        if sign := _sign_of_a_leak(sums):
            raise self.leak(sign)
        if fault := _hardly_any_returns(sums):
            raise InputError(f"{self.name}: {fault} Use the same ids in both, {_VOUCH}.")

    def leak(self, sign: str) -> InputError:
        fix = "Give training visits only, or name a time in both with `--columns time=COLUMN`"
        if self.clock:
            fix = "Give both their times in one zone, unit and precision, give training visits only"
        return InputError(
            f"{self.name}: the visits that count for the test rows seem to hold those rows themselves: "
            f"{sign}. {fix}, {_VOUCH}."
        )

    def _other_ids(self, sums: Counter[str]) -> str | None:
        sides = [("true locations", self.visits.places, Sum.TARGETS, Sum.KNOWN_PLACE, Sum.TEXT_PLACE)]
        if self.needs_users:
            sides.append(("users", self.visits.users, Sum.WITH_USER, Sum.KNOWN_USER, Sum.TEXT_USER))
        for what, index, total, known, text in sides:
            if sums[total] and not sums[known]:
                spelled_alike = bool(sums[text]) == bool(looks_hashed(np.abs(index.codes)).any())
                if sums[total] >= _ENOUGH_ROWS or not spelled_alike:
                    return f"none of the {what} of the test rows is in it, so the two seem to have other ids."
        return None


def _sign_of_a_leak(sums: Counter[str]) -> str | None:
    targets, new, expected_new = sums[Sum.INSPECTED], sums[Sum.NEW], sums[Sum.NEW_EXPECTED] / _WHOLE
    # Chance gives no new place where eight are expected once in 3,000 times.
    if new <= (expected_new - 8) / 5:
        return (
            f"{new:,} of {sums[Sum.TESTED]:,} true locations are new to their user, where its own visits "
            f"suggest about {expected_new:,.0f}"
        )
    latest, expected_latest = sums[Sum.LATEST], sums[Sum.LATEST_EXPECTED] / _WHOLE
    if latest - expected_latest >= max(targets / 4, 2.5 * math.sqrt(targets), _ENOUGH_ROWS / 2):
        return (
            f"{latest:,} of {targets:,} true locations are the place of their user's latest visit, where its "
            f"own visits suggest about {expected_latest:,.0f}"
        )
    echoes, expected_echoes = sums[Sum.ECHO], sums[Sum.ECHO_EXPECTED] / _WHOLE
    if echoes >= 3 * expected_echoes + max(targets / 20, _ENOUGH_ROWS / 2):
        return (
            f"{echoes:,} of {targets:,} true locations were visited by their user within two minutes before, "
            f"where its own visits suggest about {expected_echoes:,.0f}"
        )
    if sums[Sum.SHIFTED] >= max(5, targets / 100):
        return (
            f"{sums[Sum.SHIFTED]:,} of {targets:,} true locations were visited by their user exactly a time "
            "zone's offset earlier, to the second"
        )
    return None


def _hardly_any_returns(sums: Counter[str]) -> str | None:
    """Ids that were numbered anew on one side still overlap, but only by chance."""
    if sum(sums[pile] > 0 for pile in _PILES) < _ENOUGH_PILES:  # a few users may all have moved house
        return None
    own, expected = sums[Sum.OWN_PLACE], sums[Sum.OWN_PLACE_EXPECTED] / _WHOLE
    found = (
        f"{own:,} of {sums[Sum.INSPECTED]:,} true locations are places of their user, where its own visits "
        f"suggest about {expected:,.0f}"
    )
    for name, direction in ((Sum.OWN_IF_LOWER, "lower"), (Sum.OWN_IF_HIGHER, "higher")):
        is_clearly_better = sums[name] >= 1.5 * own + _ENOUGH_ROWS
        if is_clearly_better and abs(sums[name] - expected) < abs(own - expected):
            return f"{found}. With every true id {direction} by one, {sums[name]:,} would be."
    only_new_places_are_tested = not own and sums[Sum.KNOWN_PLACE] >= sums[Sum.TARGETS] / 2
    if own <= (expected - _ENOUGH_ROWS) / 4 and not only_new_places_are_tested:
        return f"{found}, so the two seem to number users or locations differently."
    return None


def ends_in_the_rows(visits: Visits, user: Array, place: Array) -> str | None:
    """A sign of a leak that needs all rows at once: each user's visits end in their rows, in order."""
    user, place = user[user >= 0], place[user >= 0]
    rows = Timeline(user).before(user, np.arange(len(user)))
    own = visits.by_user.before(user, np.full(len(user), len(visits)))
    steps = rows.total - rows.count
    at_the_end = visits.place_of(own.back(steps))
    one_stretch_earlier = visits.place_of(own.back(steps + rows.total))
    matches = int(((at_the_end == place) & (place >= 0)).sum())
    # People have routines, so the same comparison within the history says what to expect.
    comparable = one_stretch_earlier >= 0
    routine = (at_the_end == one_stretch_earlier)[comparable].mean() if comparable.any() else 0
    if len(user) >= _ENOUGH_ROWS and matches >= max(0.9, routine + 0.4) * len(user):
        return f"{matches:,} of {len(user):,} rows repeat the last visits of their user, in order"
    return None
