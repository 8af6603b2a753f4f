"""Selecting the top K of a matrix, and placing the truth with the help of that selection."""

import numpy as np
import pytest

import trajeval
from tests.conftest import close
from trajeval.core.selecting import top_by_rows


def awkward_scores(random, rows, width, true_ids=1):
    """Rows with narrow and wide ties, both zeros, infinities and NaN; exact in every float type."""
    scores = random.integers(-120, 120, (rows, width)).astype("f4") / 4
    scores[0] = random.choice([0.0, -0.0], width)
    scores[1] = random.choice([-np.inf, np.nan], width)
    scores[2] = random.choice([np.inf, 1, -np.inf, np.nan], width, p=[0.01, 0.01, 0.48, 0.5])
    scores[3, ::3] = np.nan
    near_the_top = np.array(plain_top(scores, 30 + true_ids))
    truth = random.permuted(near_the_top, axis=1)[:, :true_ids]
    truth[::5, 0] = random.integers(width, size=len(truth[::5]))
    return scores, truth


def plain_top(scores, k):
    def order(row):
        return sorted(range(len(row)), key=lambda at: (1, 0) if row[at] != row[at] else (0, -row[at]))

    return [order(row)[:k] for row in scores.tolist()]


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "i1", "u1", "i4", "u4", "i8", "?"])
@pytest.mark.parametrize("width", [9, 1031])
def test_the_top_k_is_that_of_a_stable_sort(dtype, width):
    random = np.random.default_rng(0)
    scores = (
        random.integers(-(2**31), 2**31, (20, width))
        >> 24
        << (24 if dtype[0] in "iu" and dtype[1] != "1" else 0)
    )
    scores = (scores > 120 if dtype == "?" else scores).astype(dtype)
    for k in (1, 5, 100):
        assert top_by_rows(scores, k, nan_last=False).tolist() == plain_top(scores, k)


def test_the_top_k_of_awkward_rows():
    scores, _ = awkward_scores(np.random.default_rng(1), 200, 1031)
    for rows in (scores, scores[:2], np.asfortranarray(scores[2:])):
        assert top_by_rows(rows, 20, nan_last=True).tolist() == plain_top(rows, 20)


@pytest.mark.parametrize("column", [0, 1030])
@pytest.mark.parametrize("metric", ["Recall", "Coverage"])
def test_a_nan_in_any_column_is_refused(column, metric):
    scores = np.random.default_rng(2).random((3, 1031))
    scores[2, column] = np.nan
    for truth in ([5, 5, 5], [{5, 6}, {5}, {7}]):
        with pytest.raises(trajeval.InputError, match=r"row 2 .*NaN"):
            trajeval.score(scores, truth, metrics=metric)


@pytest.mark.parametrize("true_ids", [1, 12])
@pytest.mark.parametrize("excludes", [False, True])
def test_asking_for_the_top_k_changes_no_other_value(true_ids, excludes):
    scores, truth = awkward_scores(np.random.default_rng(3), 60, 700, true_ids)
    options = {"topk": [1, 5, 20], "nan": "last", "truth_kind": "ids"}
    if excludes:
        options["exclude"] = np.array(plain_top(scores, 9))[:, ::2]
    alone = trajeval.score(scores, truth, metrics=["NDCG", "MAP"], **options)
    beside = trajeval.score(scores, truth, metrics=["NDCG", "MAP", "Coverage"], **options)
    assert {name: beside.metrics[name] for name in alone.metrics} == close(alone.metrics)
    assert beside.counts == alone.counts
