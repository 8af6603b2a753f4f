"""What only a long history reaches: reading in chunks, searching in step, and kinds too large for a stamp."""

from itertools import product

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

import trajeval
from tests.conftest import save
from trajeval.core import blockwise
from trajeval.core.arrays import blocks_of
from trajeval.mobility.timeline import Timeline, search


@pytest.mark.parametrize("kinds", [np.arange(300) * 3, np.arange(-150, 150) * 2**54], ids=["small", "huge"])
def test_a_timeline_against_counting_by_hand(kinds):
    random = np.random.default_rng(0)
    events = random.choice(kinds[::2], 70_000)
    asked, moments = random.choice([*kinds, -1, 2**62], 1500), random.integers(len(events) + 1, size=1500)
    timeline = Timeline(events)
    found = timeline.before(asked, moments)
    earlier = [np.flatnonzero(events[:moment] == kind) for kind, moment in zip(asked, moments, strict=True)]
    assert found.count.tolist() == [len(some) for some in earlier]
    assert found.back().tolist() == [some[-1] if len(some) else -1 for some in earlier]
    assert (timeline.latest(asked, moments) >= 0).tolist() == [len(some) > 0 for some in earlier]
    assert timeline.has(asked).tolist() == np.isin(asked, events).tolist()


@pytest.mark.parametrize("name", ["h.parquet", "h.csv"])
def test_places_that_first_appear_in_later_chunks(name):
    random, visits = np.random.default_rng(1), 400_000
    place = (random.random(visits) ** 3 * np.linspace(1_000, 90_000, visits)).astype(int)
    log = pd.DataFrame({"user_id": random.integers(300, size=visits), "time": random.permutation(visits)})
    log["location_id"] = pd.Series(place).map("p{}".format)
    truth = log.sample(2_000, random_state=0).rename(columns={"location_id": "label"}).reset_index(drop=True)

    first_own = log.groupby(["user_id", "location_id"]).time.min()
    first_by_anyone = log.groupby("location_id").time.min()
    returns = first_own.loc[list(zip(truth.user_id, truth.label, strict=True))].to_numpy() < truth.time
    is_known = first_by_anyone.loc[truth.label].to_numpy() < truth.time
    expected = pd.Series(np.select([returns, is_known], ["return", "explore"], "unseen")).value_counts()
    save(name, log.to_csv(index=False) if name.endswith(".csv") else log)
    result = trajeval.score({"ranking": [["p0"]] * len(truth)}, truth, history=name, by="visit")
    assert {one["by"]["visit"]: one["rows"] for one in result.slices} == expected.to_dict()


def _in_small_blocks(monkeypatch):
    monkeypatch.setattr(blocks_of, "__defaults__", (97,))
    monkeypatch.setattr(blockwise, "_SORTED_BY_ONE_THREAD", 50)


@pytest.mark.parametrize(
    ("kind", "online"), [("last", False), *product(["popular", "frequent", "markov"], [False, True])]
)
def test_a_baseline_is_the_same_in_any_blocks_and_on_any_threads(kind, online, monkeypatch):
    random, visits = np.random.default_rng(2), 3_000
    user = random.integers(25, size=visits)
    place = np.where(
        random.random(visits) < 0.7, user + random.integers(4, size=visits), random.integers(400, size=visits)
    )
    log = pd.DataFrame({"user_id": user, "time": np.arange(visits), "location_id": place})
    truth = log[-500:].rename(columns={"location_id": "label"})

    def written(workers):
        trajeval.baseline(kind, truth, history=log, online=online, workers=workers, output="b.parquet")
        return pq.read_table("b.parquet")

    in_one_block = written(1)
    _in_small_blocks(monkeypatch)
    assert written(5).equals(in_one_block)


@pytest.mark.parametrize("size", [0, 1, 96, 97, 98, 1_000])
@pytest.mark.parametrize("workers", [1, 3])
def test_work_in_blocks_against_numpy(size, workers, monkeypatch):
    _in_small_blocks(monkeypatch)
    values = np.random.default_rng(size).integers(40, size=size)
    found = blockwise.positions_where(lambda some: values[some] > 30, size, workers)
    assert found.tolist() == np.flatnonzero(values > 30).tolist()
    expected = sorted(values)
    blockwise.sort_in_place(values, workers)
    assert values.tolist() == expected


@pytest.mark.parametrize("wanted", [np.arange(20_000) * 3.5 - 9, np.full(2_000, 8), np.arange(2_000) + 10**6])
def test_a_search_whose_rows_lie_close_together(wanted):
    ordered = np.arange(100_000) // 3 * 2
    assert search(ordered, wanted).tolist() == np.searchsorted(ordered, wanted).tolist()
