"""`compare --baselines` gives the values of the whole lists, on the rows of the first run."""

import numpy as np
import pytest

import trajeval
from tests.conftest import close, save
from tests.mobility.logs import KINDS, as_truth, before_the_test, city, people, plain_current, plain_scores

METRICS = ["Recall@1", "NDCG@3", "Recall@500", "MRR@all", "MAP@all", "RPrecision"]


def whole_lists(kind, log, truth, online):
    learned = log if online else before_the_test(log, truth)
    rows = [plain_scores(kind, learned, row, plain_current(log, truth, row)) for row in truth.itertuples()]
    return {"candidates": [list(row) for row in rows], "scores": [list(row.values()) for row in rows]}


def values(comparison):
    return {run["name"]: run["metrics"] for run in comparison.to_dict()["runs"]}


def a_model(truth):
    return "model", {"ranking": [[label] for label in np.roll(truth.label, 1).tolist()]}


@pytest.mark.parametrize(
    ("places", "text", "online", "options"),
    [
        (12, False, False, {}),
        (12, False, True, {"exclude_seen": True}),
        (60, True, True, {"ties": "pessimistic", "chunk_size": 7}),
        (3000, False, False, {"exclude_seen": True}),
        (3000, False, True, {}),
    ],
)
def test_against_the_plain_baselines(places, text, online, options):
    log, truth = city(places, places, text=text)
    truth = truth.drop(columns="current")
    options = {"metrics": METRICS, "history": log, "trust_history": True, **options}
    found = values(trajeval.compare(a_model(truth), truth=truth, baselines=KINDS, online=online, **options))
    for kind in KINDS:
        assert found[kind] == close(
            trajeval.score(whole_lists(kind, log, truth, online), truth, **options).metrics
        )


def test_sets_and_excluded_ids():
    log, truth = city(3, 40)
    random = np.random.default_rng(0)
    sets = truth.assign(label=[random.choice(45, 4, replace=False).tolist() for _ in truth.label])
    options = {"metrics": METRICS, "exclude": random.integers(40, size=(len(truth), 6)), "exclude_by": "row"}
    kinds = ["popular", "frequent", "markov"]
    compared = trajeval.compare(
        a_model(truth), truth=sets, history=log, trust_history=True, baselines=kinds, online=True, **options
    )
    for kind in kinds:
        rows = [plain_scores(kind, log, row, row.current) for row in truth.itertuples()]
        lists = {"candidates": [list(row) for row in rows], "scores": [list(row.values()) for row in rows]}
        assert values(compared)[kind] == close(trajeval.score(lists, sets, **options).metrics)


@pytest.mark.parametrize("options", [{}, {"exclude_seen": True}], ids=str)
def test_metrics_of_the_top_k_equal_those_of_the_files(options):
    log, tested = people()
    truth, scores = as_truth(log[tested]), np.random.default_rng(0).random((tested.sum(), 600))
    options = {"metrics": ["Coverage@5", "Novelty@3", "Revisit@3", "MacroF1"], "history": log, **options}
    found = values(trajeval.compare(scores, truth=truth, baselines=KINDS, **options))
    for kind in KINDS:
        trajeval.baseline(kind, truth, history=log, output="b.parquet", depth=600)
        expected = trajeval.score("b.parquet", truth, vocab=np.arange(600), **options).metrics
        assert found[kind] == {name: value and close(value) for name, value in expected.items()}


def test_rows_that_are_not_scored_still_say_where_a_user_is_and_when_the_test_begins():
    log, tested = people()
    truth = as_truth(log[tested]).reset_index(names="id")
    model = "model", {"id": truth.id[1::2][::-1].tolist(), "ranking": [[1, 2]] * (len(truth) // 2)}
    options = {"metrics": METRICS[:2], "missing": "skip", "ignore_label": int(truth.label[3])}
    found = values(trajeval.compare(model, truth=truth, history=log, baselines=["last", "markov"], **options))
    for kind in ("last", "markov"):
        lists = {name: column[1::2] for name, column in whole_lists(kind, log, truth, online=False).items()}
        assert found[kind] == close(
            trajeval.score({"id": truth.id[1::2].tolist(), **lists}, truth, **options).metrics
        )


def test_from_the_command_line_with_arrays_and_users_in_meta(cli):
    log, tested = people()
    truth = as_truth(log[tested])
    save("m.npy", np.random.default_rng(0).random((len(truth), 600))), save("y.npy", truth.label.to_numpy())
    save("h.parquet", log), save("meta.parquet", truth[["user_id", "time"]])
    line = "compare --baselines Popular markov m.npy --truth y.npy --meta meta.parquet --history h.parquet"
    result = cli.json(line, "-k 5 --by visit")
    assert [run["name"] for run in result["runs"]] == ["Popular", "markov", "m"]
    expected = trajeval.score(whole_lists("markov", log, truth, online=False), truth, topk=5).metrics
    assert result["runs"][1]["metrics"] == close(expected)
    assert result["runs"][1]["counts"]["offline_baseline_rows"] == len(truth)
    assert cli(line, "-k 5 --fail-if-worse").code == 1
    assert cli(line, "-k 5 --fail-over Recall@5=0.2").code == 0  # gates leave the baselines alone

    with_auc = cli.json(line, "-m AUC Acc --by visit")["runs"]
    assert [run["metrics"]["AUC"] is None for run in with_auc] == [True, True, False]
    assert [run["slices"][0]["metrics"]["AUC"] is None for run in with_auc] == [True, True, False]
    for format in ("table", "csv", "latex", "markdown"):
        assert "AUC" in cli(line, "-m AUC Acc --by visit --html r.html --format", format).out
    cli.refuses(f"{line} -m AUC Acc --fail-if-worse", "AUC", "only visited places")
    cli.refuses("compare m.npy --truth y.npy --baselines last", "--history")
    cli.refuses("compare m.npy --truth y.npy --history h.parquet --baselines last", "user_id")
    cli.refuses(f"{line} markov=m.npy", "Rename")
    cli.refuses(f"{line} --baselines markof", "Did you mean markov")
    save("h.parquet", log.assign(time=log.time - 3600))
    cli.refuses(line, "hold those rows")


def test_beside_a_per_row_file_and_a_long_table():
    log, tested = people()
    truth = as_truth(log[tested]).reset_index(names="id")
    lines = {"id": truth.id[::-1].tolist(), "location_id": [5] * len(truth), "score": [1.0] * len(truth)}
    trajeval.score(lines, truth, per_row="rows.parquet")
    expected = trajeval.score(
        whole_lists("markov", log, truth, online=False), truth, topk=3, key="none"
    ).metrics
    for run in (lines, "rows.parquet"):
        compared = trajeval.compare(("model", run), truth=truth, history=log, baselines="markov", topk=3)
        assert values(compared)["markov"] == close(expected)
