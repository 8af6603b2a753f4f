"""The run that the others are tested against, and seeds."""

import csv
import io
from itertools import combinations

import numpy as np
import pytest
from scipy import stats

import trajeval
from tests.conftest import close, save
from tests.judging.runs import labels, ranking
from trajeval.judging.reference import judged, reference_of

_random = np.random.default_rng(5)
HALF = np.arange(400) % 2
SHARES = {"a": (0.2, 0.7), "b": (0.5, 0.5), "c": (1.0, 0.4)}  # of hits, in each half
HITS = {name: (_random.random(400) < np.take(shares, HALF)) * 1 for name, shares in SHARES.items()}
RUNS = {name: ranking(hits) for name, hits in HITS.items()}
TRUTH = labels(400, half=HALF)


def test_a_named_reference_is_as_if_it_came_first():
    gates = {"truth": TRUTH, "by": "half", "fail_if_worse": True, "fail_under": "Recall@1=0.6"}
    named = trajeval.compare(RUNS, reference="b", **gates)
    first = trajeval.compare({name: RUNS[name] for name in "bac"}, **gates)
    for key in ("reference", "comparisons", "slice_comparisons", "gates"):
        assert named.to_dict()[key] == first.to_dict()[key]
    assert sorted(named.to_text("csv").splitlines()) == sorted(first.to_text("csv").splitlines())


def test_the_best_other_run_is_chosen_in_each_slice():
    result = trajeval.compare(RUNS, truth=TRUTH, by="half", reference="best")
    assert "".join(one["baseline"] for one in result.comparisons) == "ccb"
    assert "".join(one["baseline"] for one in result.slice_comparisons) == "cbcaba"
    raw = sorted(stats.ttest_rel(HITS[x], HITS[y]).pvalue for x, y in combinations(HITS, 2))
    adjusted = np.maximum.accumulate(np.multiply(raw, [3, 2, 1]))
    for one in result.comparisons:
        own, other = HITS[one["candidate"]], HITS[one["baseline"]]
        test = stats.ttest_rel(own, other)
        assert one["interval"] == close(list(test.confidence_interval()))
        assert (one["difference"], one["wins"]) == close((np.mean(own - other), np.sum(own > other)))
        assert one["p_adjusted"] == close(adjusted[raw.index(test.pvalue)])
    lines = csv.DictReader(io.StringIO(result.to_text("csv")))
    assert "".join(line["baseline"] for line in lines) == "ccb" + "cca" + "bba"


def test_choosing_the_best_raises_no_more_false_alarms():
    """Six equal models, and a slice for each trial."""
    trials, rows, random = 1500, 80, np.random.default_rng(0)
    runs = {name: random.integers(2, size=(trials * rows, 1)) for name in "abcdef"}
    truth = labels(trials * rows, trial=np.repeat(np.arange(trials), rows))
    tests = trajeval.compare(
        runs, truth=truth, kind="ranking", by="trial", reference="best"
    ).slice_comparisons
    raw, adjusted = (np.reshape([one[p] for one in tests], (6, -1)).min(0) for p in ("p_value", "p_adjusted"))
    assert 0.02 < np.mean(adjusted < 0.05) <= 0.05
    assert np.mean(raw * 5 < 0.05) > 0.07  # a correction over the other runs alone is not enough


def test_gates_against_the_best():
    result = trajeval.compare(RUNS, truth=TRUTH, reference="best", fail_if_worse=True)
    assert [(gate["run"], gate["passed"]) for gate in result.gates] == [
        ("a", False),
        ("b", False),
        ("c", True),
    ]
    assert [gate["earlier"] for gate in result.gates] == close([HITS[name].mean() for name in "ccb"])
    smallest = min(one["p_value"] for one in result.comparisons)
    assert min(gate["p_adjusted"] for gate in result.gates) / smallest == close(2 * 3)


def test_the_report_names_the_reference_and_the_metric(tmp_path):
    trajeval.compare(RUNS, truth=TRUTH, reference="b", metrics="HR", html="r.html")
    page = (tmp_path / "r.html").read_text()
    assert "a and c against b" in page and "minus b on" in page and "HR@K" in page and "Recall" not in page


def test_which_run_is_the_reference():
    assert reference_of(None, ["best", "ours"], ["markov"]) == "best"
    assert reference_of(None, ["ours", "ours"], ["markov"]) is None
    assert (judged(["old", "new"], "old"), judged(["ours"], "ours")) == (["new"], ["ours"])
    for asked, cause in [("best", "Rename the run"), ("our", "Did you mean ours")]:
        with pytest.raises(trajeval.InputError, match=cause):
            reference_of(asked, ["best", "ours"])


@pytest.mark.parametrize("path", ["s{seed}.parquet", "runs/{seed}", "runs/{seed}/*.parquet"])
def test_a_pattern_names_the_seeds_of_one_model(cli, path):
    for seed, run in zip((1, 2, 10, "mall"), [*RUNS.values(), RUNS["a"]], strict=True):
        save(f"s{seed}.parquet", run), save(f"runs/{seed}/part.parquet", run)
    line = f"compare ours={path} --truth {save('t.parquet', TRUTH)}"
    result = cli.json(line, "--by half")
    (run,) = result["runs"]
    assert (run["seeds"], run["rows"], result["comparisons"]) == (3, 400, [])
    for found, rows in [(run, slice(None)), (run["slices"][1], HALF == 1)]:
        means = [hits[rows].mean() for hits in HITS.values()]
        expected = np.mean(means), np.std(means, ddof=1)
        assert (found["metrics"]["Recall@1"], found["std"]["Recall@1"]) == close(expected)
    for format in ("table", "markdown"):
        assert "{:.4f} ± {:.4f}".format(*expected) in cli(line, "--by half --format", format).out
    cli.refuses(f"score {path} t.parquet", "For the mean over seeds, use compare.")
    assert cli(line, "--fail-under Recall@1=0.9").code == 1
    cli.refuses(f"{line} --fail-if-worse", "beside the reference")
