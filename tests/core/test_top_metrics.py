"""The metrics of predicted ids: MacroF1, Gini, MedianDistance, Revisit and Novelty."""

import pickle
from statistics import fmean, median

import numpy as np
import pyarrow.parquet as pq
import pytest
from sklearn.metrics import f1_score

import trajeval
from tests import reference
from tests.conftest import close, save

ROWS, WIDTH, K = 90, 14, 3
random = np.random.default_rng(7)
SCORES = random.random((ROWS, WIDTH)) * np.linspace(1, 0.3, WIDTH)
TOPS = np.argsort(-SCORES)[:, :K].tolist()
TRUTH = {
    "label": random.integers(WIDTH, size=ROWS),
    "user_id": random.integers(7, size=ROWS),
    "time": random.integers(5, 60, size=ROWS),
    "city": random.integers(3, size=ROWS),
}
HISTORY = {
    "user_id": random.integers(6, size=70),
    "location_id": random.integers(1, WIDTH + 2, size=70),
    "time": random.integers(60, size=70),
}
POINTS = random.uniform(-60, 60, (WIDTH, 2))
PLACES = {"id": np.arange(WIDTH), "lat": POINTS[:, 0], "lon": POINTS[:, 1]}
NAMES = ["MacroF1", "Gini", "MedianDistance", "Revisit", "Novelty"]
OPTIONS = {"metrics": NAMES, "topk": K, "history": HISTORY, "locations": PLACES}


def visits_before(time):
    return [(user, place) for user, place, at in zip(*HISTORY.values(), strict=True) if at < time]


def revisit(row, tops=TOPS):
    return reference.revisit(tops[row], TRUTH["user_id"][row], visits_before(TRUTH["time"][row]))


def expected(rows, tops=TOPS):
    labels = TRUTH["label"]
    nearest = [min(reference.metres(POINTS[labels[row]], POINTS[one]) for one in tops[row]) for row in rows]
    values = {
        "MacroF1": f1_score(labels[list(rows)], [tops[row][0] for row in rows], average="macro"),
        "Gini@3": reference.gini([tops[row] for row in rows], range(WIDTH)),
        "MedianDistance@3": median(nearest),
        "Revisit@3": fmean(revisit(row, tops) for row in rows),
        "Novelty@3": fmean(reference.novelty(tops[row], visits_before(TRUTH["time"][row])) for row in rows),
    }
    return close(values)


@pytest.mark.parametrize("chunk", [None, 7])
@pytest.mark.parametrize("preds", [SCORES, {"ranking": TOPS}], ids=["scores", "lists"])
def test_agree_with_the_reference_overall_and_by_slice(preds, chunk):
    result = trajeval.score(preds, TRUTH, **OPTIONS, vocab=np.arange(WIDTH), by="city", chunk_size=chunk)
    assert result.metrics == expected(range(ROWS))
    assert len(result.slices) == 3
    for one in result.slices:
        assert one["metrics"] == expected(np.flatnonzero(TRUTH["city"] == one["by"]["city"]))


def test_excluded_ids_are_not_in_the_top():
    tops = [[item for item in row if item != 1][:K] for row in np.argsort(-SCORES).tolist()]
    assert trajeval.score(SCORES, TRUTH, **OPTIONS, exclude_id=1).metrics == expected(range(ROWS), tops)
    unseen = trajeval.score(SCORES, TRUTH, metrics="Revisit", history=HISTORY, exclude_seen=True)
    assert unseen.metrics == {"Revisit@1": 0}


@pytest.mark.parametrize("batch", [1, 32])
def test_evaluators_pickle_and_merge(batch):
    evaluators = [trajeval.Evaluator(**OPTIONS), trajeval.Evaluator(**OPTIONS)]
    for number, start in enumerate(range(0, ROWS, batch)):
        columns = {name: column[start : start + batch] for name, column in TRUTH.items()}
        evaluators[number % 2].update(SCORES[start : start + batch], columns.pop("label"), **columns)
    first, second = pickle.loads(pickle.dumps(evaluators))
    assert first.merge(second).result().metrics == expected(range(ROWS))


def test_those_that_are_means_have_row_values_averages_and_tests():
    result = trajeval.score(SCORES, TRUTH, **OPTIONS, average_by="user_id", ci=True, per_row="rows.parquet")
    values = np.array([revisit(row) for row in range(ROWS)])
    assert pq.read_table("rows.parquet")["Revisit@3"].to_pylist() == close(values.tolist())
    by_user = [values[TRUTH["user_id"] == user].mean() for user in range(7)]
    assert result.metrics["Revisit@3"] == close(fmean(by_user))
    assert [label for label, bounds in result.intervals.items() if bounds] == ["Revisit@3", "Novelty@3"]

    compared = trajeval.compare({"a": SCORES, "b": -SCORES}, truth=TRUTH, **OPTIONS)
    before, after = (run.metrics for run in compared.runs)
    assert after == expected(range(ROWS), np.argsort(SCORES)[:, :K].tolist())
    for one in compared.comparisons:
        label = one["metric"]
        assert one["difference"] == close(after[label] - before[label])
        assert (one["p_value"] is not None) == (label in ("Revisit@3", "Novelty@3"))


def test_padding_and_repeats_are_no_further_predictions():
    preds = {"ranking": [[1, 1, 2], [-1, 3, -1], []], "label": [1, 2, 3], "user_id": [0, 0, 0]}
    history = {"user_id": [0, 0, 1], "location_id": [1, 1, 2]}
    result = trajeval.score(preds, **OPTIONS | {"history": history}, vocab=[1, 2, 3, 4])
    metres = reference.metres(POINTS[2], POINTS[3])
    assert result.metrics == close(
        {
            "MacroF1": 1 / 3,
            "Gini@3": 1 / 4,
            "MedianDistance@3": metres / 2,
            "Revisit@3": (1 / 2 + 0) / 2,
            "Novelty@3": -fmean([fmean(np.log2([3 / 5, 2 / 5])), np.log2(1 / 5)]),
        }
    )
    left_out = [result.counts[f"rows_without_{name}"] for name in ("mediandistance", "revisit", "novelty")]
    assert left_out == [1, 1, 1]


def test_rows_with_no_predictions_at_all():
    preds = {"ranking": [[1], []], "label": [1, 2], "user_id": [0, 1]}
    result = trajeval.score(preds, **OPTIONS, vocab=[1, 2], by="user_id", columns={"history.time": "none"})
    assert list(result.slices[1]["metrics"].values()) == [0, None, None, None, None]


def test_novelty_needs_no_users_and_no_visit_that_is_yet_to_come():
    truth = {"label": [1, 1], "time": [0, 30]}
    result = trajeval.score(SCORES[:2], truth, metrics="Novelty@3", history=HISTORY)
    assert result.metrics == close({"Novelty@3": reference.novelty(TOPS[1], visits_before(30))})
    assert result.counts["rows_without_novelty"] == 1
    with pytest.raises(trajeval.InputError, match="Revisit: no input has a column 'user_id'"):
        trajeval.score(SCORES[:2], truth, metrics="Revisit", history=HISTORY)


@pytest.mark.parametrize("name", ["Revisit", "Novelty"])
def test_a_history_that_holds_the_test_rows_is_refused(name):
    random = np.random.default_rng(0)
    log = {"user_id": np.arange(3000) % 60, "location_id": random.integers(200, size=3000)}
    truth = {"user_id": log["user_id"][-600:], "label": log["location_id"][-600:]}
    scores = random.random((600, 200))
    with pytest.raises(trajeval.InputError, match="trust_history"):
        trajeval.score(scores, truth, metrics=name, history=log)
    trajeval.score(scores, truth, metrics=name, history={key: column[:-600] for key, column in log.items()})


def test_gates_bring_their_own_metrics_and_know_their_direction(cli):
    for name, content in {"p.npy": SCORES, "t.parquet": TRUTH, "h.parquet": HISTORY}.items():
        save(name, content)
    line = "score p.npy t.parquet --history h.parquet"
    assert cli(line, "--fail-over Revisit@3=0.99 Gini@3=0.99 --fail-under Novelty@3=1").code == 0
    assert cli(line, "--fail-over Revisit@3=0.01").code == 1
    assert cli(line, "-m Revisit Novelty Gini MacroF1 AUC RR P_2 -o earlier.json").code == 0
    assert cli(line, "--against earlier.json").code == 0
    cli.refuses(f"{line} --fail-under Gini@3=0.5", "Use --fail-over")
    cli.refuses(f"{line} --fail-over Gini@14=0.5", "could never fail")
    cli.refuses(f"{line} -m Novelty --negatives 3", "needs one top K")
    cli.refuses("score p.npy t.parquet -m Revisit", "Revisit needs past visits")
