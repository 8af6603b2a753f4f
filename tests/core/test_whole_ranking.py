"""RPrecision and AUC, which have no K and may look at any rank."""

from itertools import combinations
from statistics import fmean

import numpy as np
import pytest

import trajeval
from tests import reference
from tests.conftest import close, save
from tests.core.test_properties import TIES, random_truth

BOTH = ["RPrecision", "AUC"]


def expected(rows, truths, ties="expected"):
    pairs = list(zip(rows, truths, strict=True))
    return {name: fmean(reference.row_value(name, *pair, "all", ties) for pair in pairs) for name in BOTH}


@pytest.mark.parametrize("ties", TIES)
@pytest.mark.parametrize("kind", ["label", "set", "graded"])
def test_agree_with_every_order_of_ties_with_and_without_exclusion(kind, ties):
    random = np.random.default_rng(2)
    scores, truth = random.integers(3, size=(30, 6)) / 2, random_truth(random, 30, 6, kind)
    excluded = [random.permutation(6)[: random.integers(4)].tolist() for _ in scores]
    left = [
        {item: score for item, score in enumerate(row) if item not in ids}
        for row, ids in zip(scores, excluded, strict=True)
    ]
    for rows, exclude in ((scores.tolist(), None), (left, excluded)):
        for chunk in (None, 7):
            found = trajeval.score(scores, truth, metrics=BOTH, ties=ties, exclude=exclude, chunk_size=chunk)
            assert found.metrics == close(expected(rows, truth, ties))


def test_a_low_grade_is_one_of_the_others():
    random = np.random.default_rng(3)
    scores, truth = random.integers(3, size=(30, 5)) / 2, random_truth(random, 30, 5, "graded")
    high = [[item for item, grade in row.items() if grade >= 2] for row in truth]
    found = trajeval.score(scores, truth, metrics=BOTH, min_grade=2)
    assert found.metrics == close(expected(scores.tolist(), high))


def test_negatives_give_the_mean_over_all_draws():
    random = np.random.default_rng(4)
    scores, labels = random.integers(3, size=(12, 6)) / 2, random.integers(6, size=12).tolist()
    draws = [
        ({item: row[item] for item in (label, *drawn)}, label)
        for row, label in zip(scores, labels, strict=True)
        for drawn in combinations(set(range(6)) - {label}, 2)
    ]
    found = trajeval.score(scores, labels, metrics=BOTH, negatives=2)
    assert found.metrics == close(expected(*zip(*draws, strict=True)))


def test_a_per_row_file_gives_the_same_values_later():
    random = np.random.default_rng(5)
    scores, truth = random.random((20, 600)), random.integers(1, 600, size=(20, 9)).tolist()
    trajeval.score(scores, truth, exclude_id=0, per_row="rows.parquet")
    direct = trajeval.score(scores, truth, exclude_id=0, metrics=BOTH).metrics
    assert trajeval.score("rows.parquet", metrics=BOTH).metrics == close(direct)


def test_embeddings_and_sampled_candidates():
    random = np.random.default_rng(6)
    users, items = random.normal(size=(20, 4)), random.normal(size=(30, 4))
    scores, labels = users @ items.T, random.integers(30, size=20).tolist()
    found = trajeval.score(users, labels, items=items, metrics=BOTH).metrics
    assert found == close(expected(scores.tolist(), labels))
    found = trajeval.score(scores, truth_first=True, metrics=BOTH).metrics
    assert found == close(expected(scores.tolist(), [0] * 20))


def test_lists_have_an_r_precision_and_no_auc(cli):
    save("lists.parquet", {"ranking": [[4, 1, 2], [7]], "label": [[1, 2], [7, 8, 9]]})
    assert cli.metrics("lists.parquet -m RPrecision") == close({"RPrecision": (1 / 2 + 1 / 3) / 2})
    cli.refuses("score lists.parquet -m AUC", "AUC needs a score for every location")
    cli.refuses("score lists.parquet -m RPrecision@2", "has no K")


def test_one_label_needs_no_depth_of_a_baseline(cli, samples):
    assert cli("baseline frequent truth.parquet --history history.parquet --depth 1 -o f.parquet").code == 0
    found = cli.metrics("f.parquet truth.parquet -m RPrecision Acc")
    assert found["RPrecision"] == close(found["Acc@1"])


def test_gates(cli):
    save("p.npy", np.array([[0.1, 0.5, 0.9], [0.9, 0.5, 0.1]]))
    save("t.npy", np.array([1, 0]))
    assert [cli("score p.npy t.npy --fail-under", f"AUC={limit}").code for limit in (0.7, 0.8)] == [0, 1]
    assert cli("score p.npy t.npy --fail-under RPrecision=0.6").code == 1
    cli.refuses("score p.npy t.npy --fail-under AUC=0", "could never fail")
