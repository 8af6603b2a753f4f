"""Seeded, model-like data: Recall@10 is about 0.4 and a few locations draw most of the visits."""

from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist

import numpy as np

from benchmarks.trained import Trained

LIST_LENGTH = 20


def skewed(uniform, size):
    """Map numbers in [0, 1) to ids below `size`, whose popularity follows a power law."""
    ids = (uniform**4 * size).astype(np.int64)
    return np.random.default_rng(0).permutation(size)[ids]


def distinct_after(rng, first, count, size):
    """Return for each row `count` different ids below `size`, starting with `first`."""
    gaps = rng.integers(1, size // count + 1, (len(first), count))
    gaps[:, 0] = first
    return gaps.cumsum(axis=1) % size


@dataclass
class Lists:
    rows: int
    locations: int = 5_000

    @cached_property
    def labels(self):
        return skewed(np.random.default_rng(1).random(self.rows), self.locations)

    def ranking(self, model=0):
        """Return ranked lists without repeats. A higher `model` is a little better."""
        rng = np.random.default_rng([2, model])
        lists = distinct_after(rng, self.labels, LIST_LENGTH + 1, self.locations)[:, 1:]
        place = (1 - rng.random(self.rows)) ** -(4.7 - 0.1 * model) - 1
        hit = np.flatnonzero(place < LIST_LENGTH)
        lists[hit, place[hit].astype(int)] = self.labels[hit]
        return lists


@dataclass
class Dense(Lists):
    truths: int = 1

    @cached_property
    def sets(self):
        return distinct_after(np.random.default_rng(3), self.labels, self.truths, self.locations)

    @property
    def tenth_best(self):
        return NormalDist().inv_cdf(1 - 10 / self.locations)

    def scores(self, model=0):
        """Return float32 logits. A higher `model` is a little better."""
        rng = np.random.default_rng([4, model])
        scores = rng.standard_normal((self.rows, self.locations), np.float32)
        row, learnt = np.arange(self.rows)[:, None], self.sets[:, :8]
        scores[row, learnt] = rng.normal(self.tenth_best - 0.3 + 0.03 * model, 1.2, learnt.shape)
        # Only true locations get an odd last bit, so none ties and peers that sort can agree exactly.
        bits = scores.view(np.uint32)
        bits &= ~np.uint32(1)
        bits[row, self.sets] |= 1
        return scores

    def seen(self):
        """Return 27 ids for each row to leave out, of which none is its label."""
        return distinct_after(np.random.default_rng(11), self.labels, 28, self.locations)[:, 1:]

    def counts(self):
        """Return what a Markov model gives: a few small counts in each row, and zero elsewhere."""
        return np.floor(3 * (self.scores() - self.tenth_best + 0.4)).clip(0)


@dataclass
class Visits(Lists):
    """A check-in log ten times as long as its test rows, which are its latest visits."""

    @cached_property
    def history(self):
        rng = np.random.default_rng(5)
        visits, users = 10 * self.rows, self.rows // 10
        user = (rng.random(visits) ** 1.5 * users).astype(np.int64)
        haunt = rng.random((users, 32))[user, rng.geometric(0.2, visits) % 32]
        place = np.where(rng.random(visits) < 0.8, haunt, rng.random(visits))
        return {
            "user_id": user,
            "time": np.datetime64("2024-01-01", "s") + rng.integers(1, 6, visits).cumsum(),
            "location_id": skewed(place, self.locations),
        }

    @cached_property
    def labels(self):
        return self.history["location_id"][-self.rows :]


@dataclass
class Trajectories:
    """Fifteen days of each of `rows` users, who keep to a few cells. A day has about 14 of its 48 slots."""

    rows: int

    def points(self, model):
        """Return the columns uid, d, t, x and y. Every `model` has the same users, days and times."""
        rng = np.random.default_rng(12)
        seen = rng.beta(3, 7, (self.rows, 1, 1)) > rng.random((self.rows, 15, 48), np.float32)
        haunts = rng.integers(20, 180, (self.rows, 1, 2)) + rng.integers(-12, 13, (self.rows, 8, 2))
        user, day, slot = np.nonzero(seen)
        rng = np.random.default_rng([13, model])
        moves = np.cumsum(rng.random(len(user)) < 0.4)
        cells = haunts[user, rng.geometric(0.45, len(user) + 1)[moves] % 8]
        cells += rng.integers(-2, 3, cells.shape) * (rng.random((len(user), 1)) < 0.2)
        return {"uid": user, "d": day + 60, "t": slot, "x": cells[:, 0], "y": cells[:, 1]}


DATASETS = {
    "dense": Dense(200_000, 5_000),
    "half": Dense(100_000, 5_000),
    "dense-tenth": Dense(20_000, 5_000),
    "small": Dense(1_347, 4_981),
    "batches": Dense(16_384, 7_833),
    "locations-101": Dense(6_000_000, 101),
    "locations-1000": Dense(45_000, 1_000),
    "locations-1m": Dense(1_000, 1_000_000),
    "truths-20": Dense(100_000, 5_000, truths=20),
    "truths-1000": Dense(40_000, 5_000, truths=1_000),
    "near-100": Dense(50_000, 2_000, truths=100),
    "near-100-tenth": Dense(5_000, 2_000, truths=100),
    "near-1000": Dense(50_000, 2_000, truths=1_000),
    "near-1000-tenth": Dense(5_000, 2_000, truths=1_000),
    "few-places": Dense(500_000, 200, truths=5),
    "few-places-tenth": Dense(50_000, 200, truths=5),
    "lists-200k": Lists(200_000),
    "lists-500k": Lists(500_000),
    **{f"lists-{millions}m": Lists(millions * 1_000_000) for millions in (1, 2, 3, 5, 8, 16)},
    "trained": Trained(29_858),
    "days-3k": Trajectories(3_000),
    "days-15k": Trajectories(15_000),
    "days-30k": Trajectories(30_000),
    "visits": Visits(1_600_000, 200_000),
    "visits-20k": Visits(20_000, 20_000),
    "visits-2k": Visits(2_000, 20_000),
}
