"""Slices by each column alone, and buckets with fixed edges."""

import json

import numpy as np
import pytest

import trajeval
from tests.conftest import close, save
from tests.judging.runs import labels, ranking

_random = np.random.default_rng(1)
RUNS = [ranking(_random.integers(2, size=200)) for _ in range(2)]
TRUTH = labels(200, **{name: _random.integers(n, size=200) for name, n in [("a", 2), ("b", 3), ("user", 9)]})


@pytest.mark.parametrize("options", [{}, {"average_by": "user"}])
def test_each_breakdown_is_that_of_its_own_run(options):
    options = {"truth": TRUTH, "metrics": ["Recall", "WeightedF1"], **options}
    both = trajeval.compare(*RUNS, by=["a", "b"], breakdown="both", **options)
    alone = [trajeval.compare(*RUNS, by=by, **options) for by in ("a", "b", ["a", "b"])]
    slices = [one for result in alone for one in result.runs[1].slices]
    for found, expected in zip(both.runs[1].slices, slices, strict=True):
        assert (found["by"], found["metrics"]) == (expected["by"], close(expected["metrics"]))
    tests = [one["p_value"] or 0 for result in alone for one in result.slice_comparisons]
    assert [one["p_value"] or 0 for one in both.slice_comparisons] == close(tests)
    assert json.loads(both.to_text("json")) == both.to_dict()


def test_a_column_that_is_left_out_stays_empty():
    result = trajeval.score(RUNS[0], TRUTH, by=["a", "b"], breakdown="separate")
    assert result.to_arrow()["b"].to_pylist() == [None, None, None, 0, 1, 2]
    assert result.to_text().count("(all)") == 5


def test_fixed_edges(cli):
    km = np.array([0.1, 0.7, 0.8, 5, 9, np.nan], "f4")
    days = np.datetime64("2012-05-01", "s") + np.arange(6) * 43200
    save("p.parquet", ranking([1] * 6) | labels(6, km=km, time=days))
    for by, expected in [
        ("km:edges=0.7,5,20", {"under 0.7": 1, "0.7 to under 5": 2, "5 to under 20": 2, None: 1}),
        ("time:edges=2012-05-02", {"before 2012-05-02": 2, "from 2012-05-02": 4}),
    ]:
        slices = cli.json("score p.parquet --by", by)["slices"]
        assert {name: one["rows"] for one in slices for name in one["by"].values()} == expected
    for by in ("km:edges=5,1", "km:edges=", "km:edges=nan", "time:edges=3"):
        cli.refuses(f"score p.parquet --by {by}", "must be rising")
