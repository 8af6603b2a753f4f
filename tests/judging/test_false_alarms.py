"""Two models that are equally good must differ at p < 0.05 in about one trial of twenty, or fewer.

Each trial is a slice of one comparison, which makes thousands of them quick.
"""

import numpy as np
import pytest

import trajeval

TRIALS = 2_000  # a rate of 5% is then measured to within one point, 19 times in 20


def false_alarms(sizes, anonymous=0, changed=0.4, liking=0.3):
    """The models differ in the share `changed` of the rows. Each user likes one by up to `liking`."""
    random = np.random.default_rng(0)
    cluster = np.repeat(np.arange(len(sizes) + anonymous), [*sizes, *[1] * anonymous])
    shape = TRIALS, len(cluster)
    likings = random.uniform(-liking, liking, (TRIALS, cluster[-1] + 1))[:, cluster]
    differs, first_wins = random.random(shape) < changed, random.random(shape) < 0.5 + likings
    runs = [(~differs | wins).reshape(-1, 1).astype(int) for wins in (first_wins, ~first_wins)]
    truth = {
        "label": np.ones(differs.size, int),
        "user_id": np.tile(np.where(cluster < len(sizes), cluster, np.nan), TRIALS),
        "trial": np.repeat(np.arange(TRIALS), len(cluster)),
    }
    tests = trajeval.compare(*runs, truth=truth, kind="ranking", by="trial").slice_comparisons
    return np.mean([one["p_value"] < 0.05 for one in tests])


@pytest.mark.parametrize(
    ("design", "least", "most"),
    [
        pytest.param({"sizes": [40, 45]}, 0.03, 0.075, id="2 users"),
        pytest.param({"sizes": [30, 35, 40]}, 0.03, 0.075, id="3 users"),
        pytest.param({"sizes": [20, 25, 30, 35]}, 0.03, 0.075, id="4 users"),
        pytest.param({"sizes": [15, 20, 25, 30, 35]}, 0.03, 0.075, id="5 users"),
        pytest.param({"sizes": [5, 5]}, 0, 0.05, id="2 small users, often with no spread"),
        pytest.param({"sizes": [60, 61], "changed": 0.02}, 0, 0.05, id="2 users and few changed rows"),
        pytest.param({"sizes": [40, *[4] * 30]}, 0.035, 0.065, id="a user with a quarter of the rows"),
        pytest.param({"sizes": [80, *[4] * 20]}, 0.035, 0.065, id="a user with half of the rows"),
        pytest.param({"sizes": [320, *[4] * 20]}, 0.035, 0.065, id="a user with 80% of the rows"),
        pytest.param({"sizes": [320, *[20] * 4]}, 0.035, 0.065, id="one of 5 users with 80% of the rows"),
        pytest.param({"sizes": [200, 190, *[4] * 10]}, 0.025, 0.065, id="two users with most of the rows"),
        pytest.param({"sizes": [5] * 4, "anonymous": 100}, 0.035, 0.065, id="most rows have no user"),
    ],
)
def test_equal_models_rarely_differ(design, least, most):
    assert least <= false_alarms(**design) <= most
