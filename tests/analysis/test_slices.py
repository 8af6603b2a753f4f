import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import f1_score

import trajeval
from tests.conftest import close, save

_random = np.random.default_rng(0)
SCORES = _random.random((400, 6))
TRUTH = pd.DataFrame(
    {
        "label": _random.integers(6, size=400),
        "user_id": _random.zipf(1.6, 400) % 23,
        "city": _random.choice(["x10", "x2", "007"], 400),
        "trip": _random.random(400).round(2),
    }
)
ROWS = TRUTH.assign(hit=(SCORES.argmax(1) == TRUTH.label) * 1.0, guess=SCORES.argmax(1))


def jackknife(rows, cluster, confidence=0.95, may_be_dominated=True):
    sizes = rows[cluster].value_counts()
    if may_be_dominated and len(sizes) > 2 and sizes.iloc[0] > max(len(rows) / 3, 2 * sizes.iloc[1]):
        own = rows[cluster] == sizes.index[0]
        low, high = jackknife(rows[~own], cluster, 2 * confidence - 1, may_be_dominated=False)
        return min(low, rows.hit[own].mean()), max(high, rows.hit[own].mean())
    left_out = np.array([rows.hit[rows[cluster] != value].mean() for value in rows[cluster].unique()])
    error = np.sqrt((len(left_out) - 1) / len(left_out) * ((left_out - rows.hit.mean()) ** 2).sum())
    freedom = len(rows) ** 2 / (rows.groupby(cluster).size() ** 2).sum() - 1
    return stats.t.interval(confidence, freedom, rows.hit.mean(), error)


@pytest.mark.parametrize("chunk", [None, 7])
def test_slices_and_clustered_intervals(chunk):
    result = trajeval.score(
        SCORES, TRUTH, metrics=["Acc", "WeightedF1", "Coverage"], by="CITY", confidence=0.9, chunk_size=chunk
    )
    assert result.intervals == {
        "Acc@1": close(jackknife(ROWS, "user_id", 0.9)),
        "WeightedF1": None,
        "Coverage@1": None,
    }
    assert [one["by"]["CITY"] for one in result.slices] == ["007", "x2", "x10"]
    for one in result.slices:
        rows = ROWS[ROWS.city == one["by"]["CITY"]]
        expected = [
            rows.hit.mean(),
            f1_score(rows.label, rows.guess, average="weighted"),
            rows.guess.nunique() / 6,
        ]
        assert (one["rows"], list(one["metrics"].values())) == (len(rows), close(expected))
        assert one["intervals"]["Acc@1"] == close(list(jackknife(rows, "user_id", 0.9)))


def test_independent_rows():
    result = trajeval.score(SCORES, TRUTH, ci=True, cluster="none", by="city")
    for found, hits in [
        (result.intervals, ROWS.hit),
        (result.slices[0]["intervals"], ROWS.hit[ROWS.city == "007"]),
    ]:
        assert tuple(found["Recall@1"]) == close(
            stats.t.interval(0.95, len(hits) - 1, hits.mean(), hits.sem())
        )
    assert "independent rows" in result.description


def test_the_mean_over_users():
    result, users = (
        trajeval.score(SCORES, TRUTH, average_by="user_id", ci=True, by="city"),
        ROWS.groupby("user_id").hit.mean(),
    )
    assert result.metrics["Recall@1"] == close(users.mean())
    assert result.intervals["Recall@1"] == close(
        stats.t.interval(0.95, len(users) - 1, users.mean(), users.sem())
    )
    assert result.slices[1]["metrics"]["Recall@1"] == close(
        ROWS[ROWS.city == "x2"].groupby("user_id").hit.mean().mean()
    )


def test_quantile_buckets_crossed_with_a_column():
    slices = trajeval.score(SCORES, TRUTH, by=["trip:4", "city"]).slices
    groups = (
        ROWS.assign(city=pd.Categorical(ROWS.city, ["007", "x2", "x10"]))
        .groupby([pd.qcut(ROWS.trip, 4), "city"])
        .hit
    )
    assert [one["rows"] for one in slices] == groups.size().tolist()
    assert [one["metrics"]["Recall@1"] for one in slices] == close(groups.mean().tolist())
    assert slices[0]["by"] == {
        "trip": f"0 to {ROWS.trip[ROWS.trip <= ROWS.trip.quantile(0.25)].max():g}",
        "city": "007",
    }


def test_slice_names_are_the_same_from_any_container(cli):
    table = pd.DataFrame({"prediction": 1, "label": 1, "a": [0.5, None, 2.0], "b": [True, False, True]})
    table.to_csv("t.csv"), table.to_parquet("t.parquet")
    for name in ("t.csv", "t.parquet"):
        names = [one["by"] for one in cli.json("score", name, "--by a b")["slices"]]
        assert names == [{"a": 0.5, "b": True}, {"a": 2, "b": True}, {"a": None, "b": False}]


def test_the_json_text_is_the_python_document(cli):
    files = [save("p.npy", SCORES), save("t.parquet", TRUTH)]
    for by in (["user_id"], ["city", "trip:3"]):
        options = {"metrics": ["NDCG", "F1"], "topk": [1, 3], "by": by, "ci": True}
        assert (
            cli.json("score", files, "--metrics NDCG F1 --topk 1 3 --ci --by", by)
            == trajeval.score(*files, **options).to_dict()
        )


@pytest.mark.parametrize("keyed", [False, True])
def test_meta(cli, keyed):
    keys = {"id": np.arange(400)} if keyed else {}
    meta = TRUTH.drop(columns="label").assign(**keys)
    save("meta.parquet", meta[::-1] if keyed else meta), save("t.parquet", keys | {"label": TRUTH.label})
    found = cli.json("score", save("p.npy", SCORES), "t.parquet --meta meta.parquet --by city --ci")
    assert found == trajeval.score(SCORES, TRUTH, by="city", ci=True).to_dict()
    cli.refuses(["score", "p.npy", "t.parquet", "--meta", save("few.parquet", meta[:9])], "few.parquet")
    cli.refuses("score p.npy t.parquet --by city", "'city'", "--meta")


def test_one_row_and_one_cluster_have_no_interval():
    for truth in ({"label": [0]}, {"label": [0, 1], "user": ["a", "a"]}):
        result = trajeval.score(np.eye(2)[: len(truth["label"])], truth, ci=True)
        assert result.intervals == {"Recall@1": None} and "NaN" not in result.to_text("json")


def test_intervals_cover_and_equal_models_rarely_differ():
    """Users of uneven size, each with their own skill and their own liking for one model."""
    random, covered, different, trials = np.random.default_rng(0), 0, 0, 500
    users = np.repeat(np.arange(40), random.lognormal(2.5, 0.9, 40).astype(int) + 1)
    truth = {"label": np.zeros(len(users), int), "user_id": users}
    for _ in range(trials):
        skill, liking = random.uniform(0.2, 0.6, 40)[users], random.uniform(-0.15, 0.15, 40)[users]
        runs = [{"prediction": (random.random(len(users)) > skill + sign * liking) * 1} for sign in (1, -1)]
        result = trajeval.compare(*runs, truth=truth)
        low, high = result.runs[0].intervals["Recall@1"]
        covered += low <= 0.4 <= high
        different += result.comparisons[0]["p_value"] < 0.05
    assert 0.925 <= covered / trials <= 0.98
    assert 0.02 <= different / trials <= 0.075


def test_buckets_have_distinct_names_and_serve_only_by():
    meta = {"x": 1700000000.25 + np.arange(400) / 1000, "stay": pd.to_timedelta(np.arange(400), "min")}
    result = trajeval.score(SCORES, TRUTH, meta=meta, by=["x:2", "x:4"])
    assert len({one["by"]["x:4"] for one in json.loads(result.to_text("json"))["slices"]}) == 4
    assert trajeval.score(SCORES, TRUTH, meta=meta, by="stay:2").slices[0]["by"] == {"stay": "0 to 11940"}
    with pytest.raises(trajeval.InputError, match="asks for buckets"):
        trajeval.score(SCORES, TRUTH, average_by="trip:2")


def test_sequences_from_separate_jobs_and_columns_per_step():
    scores, labels = SCORES.reshape(-1, 4, 6), TRUTH.label.to_numpy().reshape(-1, 4)
    options = {"steps": "all", "ignore_label": "none"}
    for part, rows in enumerate((slice(50), slice(50, None))):
        trajeval.score(scores[rows], labels[rows], per_row=save(f"jobs/{part}.parquet", ""), **options)
    whole = trajeval.score(
        scores, labels, meta={"trip": TRUTH.trip.to_numpy().reshape(-1, 4)}, by="trip", ci=True, **options
    )
    assert trajeval.score("jobs", ci=True).intervals["Recall@1"] == close(whole.intervals["Recall@1"])
    assert [one["rows"] for one in whole.slices] == ROWS.groupby("trip").size().tolist()
