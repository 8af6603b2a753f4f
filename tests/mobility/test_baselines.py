"""What the baselines predict, offline and online."""

import numpy as np
import pyarrow.parquet as pq
import pytest

import trajeval
from tests.conftest import close
from tests.mobility.logs import KINDS, as_truth, before_the_test, city, people, plain_current, plain_scores
from trajeval.mobility import timing


def predictions(kind, truth, history, online=False, **options):
    if online and kind != "last":  # which learns nothing, and so has no such option
        options["online"] = True
    trajeval.baseline(kind, truth, history=history, output="b.parquet", **options)
    return pq.read_table("b.parquet", columns=["candidates", "scores", "unlisted_ties"]).to_pylist()


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("places", "depth", "text"), [(12, 20, False), (60, 5, True), (3000, 30, False)])
@pytest.mark.parametrize("mode", ["offline", "online", "untimed"])
def test_a_baseline_scores_as_the_plain_one_that_is_not_cut(kind, places, depth, text, mode):
    log, truth = city(places, places, text=text)
    if mode != "untimed" and not text:
        truth = truth.drop(columns="current")
    learned = log if mode == "online" else before_the_test(log, truth)
    if mode == "untimed":
        log = learned = learned.drop(columns="time")
    predictions(kind, truth, log, depth=depth, online=mode == "online")
    whole = [
        plain_scores(
            kind, learned, row, row.current if "current" in truth else plain_current(log, truth, row)
        )
        for row in truth.itertuples()
    ]
    preds = {"candidates": [list(row) for row in whole], "scores": [list(row.values()) for row in whole]}
    for ties in ("expected", "optimistic", "pessimistic"):
        options = {"metrics": ["Recall", "NDCG"], "topk": [1, 3, depth], "ties": ties}
        expected = trajeval.score(preds, truth, **options).metrics
        assert trajeval.score("b.parquet", truth, **options).metrics == close(expected)


@pytest.mark.parametrize("kind", KINDS)
def test_the_whole_log_teaches_no_more_than_the_training_visits(kind):
    log, tested = people()
    truth = as_truth(log[tested])
    offline = predictions(kind, truth, log)
    assert offline == predictions(kind, truth, log[~tested])
    assert (offline == predictions(kind, truth, log, online=True)) == (kind == "last")


def test_rows_without_users_end_everyones_training():
    history = {"user": [1, 2, 2, 2], "loc": [5, 6, 6, 6], "time": [1, 3, 4, 5]}
    truth = {"label": [6, 6], "time": [3, 9]}
    assert [row["candidates"] for row in predictions("popular", truth, history)] == [[5], [5]]
    assert [row["candidates"] for row in predictions("popular", truth, history, online=True)] == [[5], [6, 5]]


@pytest.mark.parametrize("kind", ["popular", "frequent", "markov"])
def test_a_log_that_is_all_test_rows_leaves_nothing_to_learn_offline(kind):
    log, _ = people(users=3)
    notes = trajeval.baseline(kind, as_truth(log), history=log, output="b.parquet")
    assert "online" in notes[0] and not any(pq.read_table("b.parquet")["candidates"].to_pylist())


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("online", [False, True])
def test_a_baseline_never_sees_its_row_or_a_later_one(kind, online):
    log, truth = city(1, 30)
    truth, options = truth.drop(columns="current"), {"online": online, "trust_history": True}
    before = predictions(kind, truth, log, **options)
    for now in truth.time[:4]:
        other_log = log.assign(location_id=log.location_id.where(log.time < now, 777))
        other_truth = truth.assign(label=truth.label.where(truth.time < now, 888))
        after = predictions(kind, other_truth, other_log, **options)
        assert all(after[at] == before[at] for at in np.flatnonzero(truth.time <= now))


def test_the_current_place_is_the_previous_row_and_then_the_history():
    history = {"user": [1, 2, 1], "loc": [5, 6, 7]}
    truth = {"user": [1, 2, 1, 3, 1], "label": [8, 9, 10, 11, 12]}
    assert [row["candidates"] for row in predictions("last", truth, history)] == [[7], [6], [8], [], [10]]


def test_a_long_truth_has_a_row_for_each_key():
    truth = {"id": [0, 0, 1], "user": [1, 1, 2], "location_id": [5, 6, 5], "grade": [1, 2, 1]}
    predictions("popular", truth, {"user": [1, 1, 1], "loc": [5, 5, 6]}, depth=1)
    assert trajeval.score("b.parquet", truth, metrics="Recall@1").metrics == {"Recall@1": 0.75}


def test_a_share_of_the_users_shows_a_leak_in_a_large_history(monkeypatch):
    monkeypatch.setattr(timing, "_VISITS_TO_INSPECT", 600)
    log, tested = people()
    predictions("last", as_truth(log[tested]), log)
    with pytest.raises(trajeval.InputError, match="hold those rows"):
        predictions("last", as_truth(log[tested]), log.assign(time=log.time - 3600))
