"""Where one user has most of the rows, the others are judged on the side that this user lies on."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import trajeval
from tests.conftest import close

USERS = np.repeat(np.arange(21), [400, *[5] * 20])


def rows_of(seed, before, after):
    """Two runs, as lists of one id, which hit with these chances."""
    random = np.random.default_rng(seed)
    return [(random.random(len(USERS)) < chance).astype(int)[:, None] for chance in (before, after)]


def compared(runs, **options):
    truth = {"label": np.ones(len(USERS), int), "user_id": USERS}
    return trajeval.compare(*runs, truth=truth, kind="ranking", **options)


@pytest.mark.parametrize("seed", range(6))
def test_against_scipy_on_the_other_users(seed):
    runs = rows_of(seed, 0.5, 0.55)
    dominant, *others = pd.Series((runs[1] - runs[0])[:, 0]).groupby(USERS).mean()
    expected = stats.ttest_1samp(others, 0, alternative="greater" if dominant > 0 else "less")
    low, high = stats.ttest_1samp(others, 0).confidence_interval(0.9)
    found = compared(runs).comparisons[0]
    assert found["p_value"] == close(expected.pvalue)
    assert found["interval"] == close([min(low, dominant), max(high, dominant)])


def test_a_loss_of_all_users_fails_the_gate_and_that_of_one_does_not():
    assert not compared(rows_of(0, 0.7, 0.4), fail_if_worse=True).passed
    assert compared(rows_of(0, 0.7, np.where(USERS == 0, 0.4, 0.7)), fail_if_worse=True).passed


def test_intervals_cover_the_mean_of_all_users():
    trials, random = 2_000, np.random.default_rng(0)
    chances = random.beta(2, 4, (trials, 21))[:, USERS]
    hits = (random.random(chances.shape) < chances).reshape(-1, 1).astype(int)
    truth = {
        "label": np.ones(len(hits), int),
        "user_id": np.tile(USERS, trials),
        "trial": np.repeat(np.arange(trials), len(USERS)),
    }
    slices = trajeval.score(hits, truth, kind="ranking", by="trial", ci=True).slices
    low, high = np.array([one["intervals"]["Recall@1"] for one in slices]).T
    assert 0.935 <= np.mean((low <= 1 / 3) & (high >= 1 / 3)) <= 0.965
