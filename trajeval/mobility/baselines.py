"""Baselines that any mobility model should beat: which visits rank the places for each row."""

from collections import Counter
from functools import partial

import numpy as np

from trajeval.core.arrays import Array, Ragged, blocks_of, lazy
from trajeval.core.blockwise import by_blocks
from trajeval.core.ids import NULL, Index, Labels, is_padding
from trajeval.core.pool import Pool
from trajeval.core.searching import matches
from trajeval.mobility.checks import Probe, ends_in_the_rows
from trajeval.mobility.counts import Counts, Grouping
from trajeval.mobility.history import Visits, come_before
from trajeval.mobility.most_visited import Listing, MostVisited
from trajeval.mobility.targets import Targets
from trajeval.mobility.timeline import Timeline, distinct
from trajeval.mobility.times import ticks_of
from trajeval.mobility.timing import Timing
from trajeval.rankers.baseline import longest_list

NEED_THE_CURRENT_PLACE = ("last", "markov")

# Listed at once. Larger chunks are quicker, and beside a long history their memory does not matter.
_FEWEST_PLACES, _MOST_PLACES, _VISITS_PER_PLACE = 1 << 18, 1 << 20, 16


class Baselines:
    """What all kinds of baseline know of some rows. Each part is worked out when a kind first needs it."""

    def __init__(self, timing: Timing, rows: Targets, online: bool) -> None:
        self.timing, self.rows = timing, rows
        self.history, self.visits, self.notes = timing.history, timing.history.visits, timing.notes
        self.is_online = online and timing.clock is not None
        if online and not self.is_online:
            self.notes.append("--online needs those times too, so this baseline is offline.")
        with rows.blame():
            self.moments = timing.moments(rows.times, len(rows))
        self.user = self.visits.users.find(rows.users)

    def inspect(self, needs_users: bool) -> None:
        """Refuse a history that holds the rows themselves, or has other ids."""
        rows, inspector = self.rows, self.timing.inspector(needs_users)
        if inspector is None:
            return

        def evidence_of(some: slice) -> dict[str, int]:
            times = None if rows.times is None else rows.times[some]
            return inspector.evidence(Probe(rows.users[some], rows.true_ids[some], times, self.moments[some]))

        sums: Counter[str] = Counter()
        with Pool(self.visits.workers) as pool:
            for evidence in pool.map(evidence_of, blocks_of(len(rows))):
                sums.update(evidence)
        inspector.judge(sums)
        if self.timing.clock is None and rows.labels is not None:
            some = np.flatnonzero(inspector.is_inspected[self.user])
            some = some if rows.times is None else some[np.argsort(rows.times[some], kind="stable")]
            places = self.visits.places.find(rows.labels.codes[some])
            if sign := ends_in_the_rows(inspector.visits, self.user[some], places):
                raise inspector.leak(sign)

    def tiers(self, kind: str) -> list[Counts]:
        """Each tier has all the places of the one before, and ranks those that are new in it."""
        if kind == "markov":
            return [self._by_user_and_origin, self._by_user, self._of_everyone]
        return [self._by_user if kind == "frequent" else self._of_everyone]

    @lazy
    def current(self) -> Labels:
        """The place each user is in: a column of the truth, else their latest earlier row or visit."""
        rows, visits = self.rows, self.visits
        if rows.current is not None:
            return rows.current
        visit = _latest_event(visits.by_user, self.user, self.moments)
        # Each row picks from one list: the places of the history, then no place, then the rows' labels.
        choices = [self.history.place_names, Labels(np.array([NULL]))]
        nowhere = len(visits.places)
        chosen = np.where(visit >= 0, visits.place[visit], nowhere)
        if rows.labels is not None:
            previous = _previous_rows(rows.users, rows.times, rows.labels, visits.workers)
            row_is_later = previous >= 0
            if self.timing.clock and rows.times is not None:
                ticks = self.timing.clock.ticks
                row_is_later &= (visit < 0) | (ticks_of(rows.times)[previous] >= ticks[visit])
            chosen = np.where(row_is_later, nowhere + 1 + previous, chosen)
            choices.append(rows.labels)
        return Labels.concat(choices)[chosen]

    @lazy
    def _learns_from(self) -> Array | bool:
        """Offline, the visits before their user's first row. Rows with no users at all are everyone's."""
        if self.is_online:
            return True
        visits = self.visits
        first_moment = np.full(len(visits.users) + 1, len(visits), np.int32)
        if (self.rows.users == NULL).all():
            first_moment[:] = self.moments.min()
        else:
            np.minimum.at(first_moment, self.user, self.moments.astype(np.int32))
        is_training = by_blocks(partial(come_before, first_moment, visits.user), len(visits), visits.workers)
        if not is_training.any():
            self.notes.append("No visit is before its user's first row. To learn from later ones: --online.")
        return is_training

    def _counts(self, of_visits: Array, of_rows: Array) -> Counts:
        return Counts(
            self.visits, Grouping(np.where(self._learns_from, of_visits, -1), of_rows), self.moments
        )

    @lazy
    def _of_everyone(self) -> Counts:
        return self._counts(np.zeros(len(self.visits), np.int8), np.zeros(len(self.rows), np.int64))

    @lazy
    def _by_user(self) -> Counts:
        return self._counts(self.visits.user, self.user)

    @lazy
    def _by_user_and_origin(self) -> Counts:
        visits = self.visits
        of_rows = visits.pair(self.user, visits.places.find(self.current.codes))
        groups = Index(of_rows[distinct(of_rows)[0]])  # only those that some row is in matter
        return self._counts(_groups_of_moves(visits, groups), _find_known(groups, of_rows))


def _groups_of_moves(visits: Visits, groups: Index) -> Array:
    """For each visit, which of the pairs of a user and an origin it came from."""
    previous = visits.previous()

    def groups_of(some: slice) -> Array:
        pairs = visits.pair(visits.user[some], visits.place_of(previous[some]))
        return _find_known(groups, pairs).astype(np.int32)

    return by_blocks(groups_of, len(visits), visits.workers)


def _find_known(groups: Index, pairs: Array) -> Array:
    return np.where(pairs >= 0, groups.find(pairs), -1)


class Lister:
    """Lists the best places of a baseline that counts visits, by their numbers in the history."""

    def __init__(self, tiers: list[Counts], depth: int) -> None:
        self._first, *self._further = (MostVisited(counts, depth) for counts in tiers)
        self._depth = depth
        places = min(max(len(tiers[0].visits) // _VISITS_PER_PLACE, _FEWEST_PLACES), _MOST_PLACES)
        self.rows_at_once = max(1, places // longest_list(depth))

    def listing(self, rows: Array, wanted: Ragged) -> Listing:
        """A `wanted` place is listed even if it is in the unlisted part of its row's last tie."""
        listing = self._first.top(rows, wanted)
        for tier, scored in zip(self._further, (_between_0_and_1, _below_0), strict=False):
            short = np.flatnonzero(listing.places.lengths < self._depth)
            listed = listing.places[short].sorted()
            more = tier.top(rows[short], listed, wanted[short])
            is_new = np.ones(len(more.scores), bool)
            is_new[matches(more.places, listed)[1]] = False
            listing = listing.followed_by(short, more._replace(scores=scored(more.scores)).filter(is_new))
        return listing.cut(self._depth) if self._further else listing


def _between_0_and_1(counts: Array) -> Array:
    """Scores in the order of the counts, but below any count."""
    return np.asarray(counts / (counts + 1))


def _below_0(counts: Array) -> Array:
    return -1 / counts


def _latest_event(timeline: Timeline, kinds: Array, moments: Array) -> Array:
    def latest(some: slice) -> Array:
        position = timeline.latest(kinds[some], moments[some])
        position[position >= 0] = timeline.events(position[position >= 0])
        return position

    return by_blocks(latest, len(kinds), timeline.workers)


def _previous_rows(users: Array, times: Array | None, labels: Labels, workers: int | None) -> Array:
    """For each row, its user's latest earlier row that has a label, or -1."""
    rows = np.arange(len(labels))
    order = rows if times is None else np.argsort(times, kind="stable")
    order = order[~is_padding(labels.codes[order])]
    moments = np.searchsorted(order, rows) if times is None else np.searchsorted(times[order], times)
    previous = _latest_event(Timeline(users[order], workers=workers), users, moments)
    return np.asarray(np.append(order, -1)[previous])
