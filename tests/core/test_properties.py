"""Seeded random inputs against the plain reference."""

from math import comb

import ml_dtypes
import numpy as np
import pytest

import trajeval
from tests import reference
from tests.conftest import close, save
from trajeval.core.ids import Index, sort_order
from trajeval.metrics.registry import BUILT_IN as METRICS
from trajeval.metrics.trajectories import DayMetric

TOPK = [1, 2, 4, 9, "all"]
TIES = ["expected", "optimistic", "pessimistic"]


def random_truth(random, rows, width, kind):
    if kind == "label":
        return random.integers(width, size=rows).tolist()
    sets = [random.permutation(width)[: random.integers(width + 1)].tolist() for _ in range(rows)]
    sets[0] = [0, width - 1]
    return (
        sets if kind == "set" else [{item: float(random.integers(-1, 7)) / 2 for item in row} for row in sets]
    )


@pytest.mark.parametrize("ties", TIES)
@pytest.mark.parametrize("kind", ["label", "set", "graded"])
@pytest.mark.parametrize("seed", range(4))
def test_matrices_agree_with_every_order_of_ties_at_any_chunk_size(seed, kind, ties):
    random = np.random.default_rng(seed)
    width = 3 + seed
    scores = random.choice([-np.inf, -1.5, -0.0, 0.0, 2.0, np.inf, np.nan], (12, width))
    truth = random_truth(random, 12, width, kind)
    expected = reference.means(scores.tolist(), truth, TOPK, ties=ties)
    for dtype, chunk in [("f8", None), ("f4", 1), ("f2", 5), (ml_dtypes.bfloat16, 7)]:
        found = trajeval.score(
            scores.astype(dtype), truth, metrics=expected.keys(), ties=ties, nan="last", chunk_size=chunk
        )
        assert found.metrics == close(expected)


@pytest.mark.parametrize("kind", ["label", "set", "graded"])
@pytest.mark.parametrize("seed", range(4))
def test_ranked_lists_agree_with_the_reference(seed, kind):
    random = np.random.default_rng(seed)
    lists = [random.integers(-1, 7, 6 if seed % 2 else random.integers(8)).tolist() for _ in range(30)]
    truth = random_truth(random, 30, 7, kind)
    expected = reference.means(lists, truth, TOPK, reference.list_value)
    for chunk in (None, 1, 4):
        result = trajeval.score({"ranking": lists}, truth, metrics=expected.keys(), chunk_size=chunk)
        assert result.metrics == close(expected)
        real = [[item for item in row if item != -1] for row in lists]
        assert result.counts["repeated_rows"] == sum(len(set(row)) < len(row) for row in real)


@pytest.mark.parametrize("ties", TIES)
@pytest.mark.parametrize("kind", ["label", "set", "graded"])
def test_scored_candidates_agree_with_the_reference(kind, ties):
    random = np.random.default_rng(1)
    rows = [
        {int(i): float(random.integers(3)) - 1.5 for i in random.permutation(7)[: random.integers(7)]}
        for _ in range(25)
    ]
    truth = random_truth(random, 25, 7, kind)
    expected = reference.means(rows, truth, TOPK, ties=ties)
    preds = {"candidates": [list(row) for row in rows], "scores": [list(row.values()) for row in rows]}
    for chunk in (None, 3):
        assert trajeval.score(
            preds, truth, metrics=expected.keys(), ties=ties, chunk_size=chunk
        ).metrics == close(expected)


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "g", "i1", "u1", "i8", "u8"])
@pytest.mark.parametrize(("width", "truths"), [(31, 1), (64, 1), (700, 1), (1500, 3), (1500, 40), (90, 60)])
@pytest.mark.parametrize("order", "CF")
def test_every_counting_path_agrees_with_a_sort(dtype, width, truths, order):
    random = np.random.default_rng(width + truths)
    scores = np.asarray(random.integers(0, 120, (40, width)).astype(dtype), order=order)
    labels = np.stack(
        [np.argsort(-row.astype(float) + random.normal(0, 9, width))[:truths] for row in scores]
    )
    # The pessimistic order puts true locations last within their tie.
    rankings = [
        sorted(range(width), key=lambda i, row=row, true=set(true): (-float(row[i]), i in true))[:40]
        for row, true in zip(scores, labels.tolist(), strict=True)
    ]
    expected = reference.means(rankings, labels.tolist(), [1, 10, 40], reference.list_value)
    for preds in (scores, save("scores.npy", scores)):
        result = trajeval.score(preds, labels, metrics=expected.keys(), ties="pessimistic", kind="scores")
        assert result.metrics == close(expected)


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_half_floats_order_as_their_values_do(dtype):
    every = np.arange(2**16, dtype=np.uint16).view(dtype)
    with np.errstate(invalid="ignore"):
        every = every[~np.isnan(every.astype(np.float32))]
    labels = np.append(np.random.default_rng(0).integers(len(every), size=30), np.flatnonzero(every == 0))
    scores = np.tile(every, (len(labels), 1))
    narrow, wide = (
        trajeval.score(s, labels, metrics="MRR@all").metrics for s in (scores, scores.astype("f8"))
    )
    assert narrow == wide


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
@pytest.mark.parametrize("shift", [-9, 0, 9])
def test_half_floats_of_either_sign(dtype, shift):
    scores = (np.random.default_rng(0).normal(size=(50, 90)) + shift).astype(dtype)
    scores[:, -2:] = 0.0, -0.0
    narrow, wide = (
        trajeval.score(s, np.arange(50), metrics="MRR@all").metrics for s in (scores, scores.astype("f8"))
    )
    assert narrow == wide


def test_ids_that_share_their_low_bits():
    result = trajeval.score({"ranking": [[2**16 + 5, 5], [2**32 + 5, 2**16 + 5]]}, [5, 5], metrics="MRR@all")
    assert (result.metrics, result.counts) == ({"MRR@all": 0.25}, {"tied_rows": 0})


def test_a_huge_tie_with_several_true_locations_is_exact():
    width, true = 20_000, 3
    result = trajeval.score(np.zeros((1, width)), [[0, 1, 2]], metrics=["MRR@all", "Acc@500", "Recall@500"])
    first_at = [comb(width - rank, true - 1) / comb(width, true) for rank in range(1, width + 1)]
    expected = [sum(p / rank for rank, p in enumerate(first_at, 1)), sum(first_at[:500]), 500 / width]
    assert list(result.metrics.values()) == close(expected)


def test_large_integers_and_grades_stay_exact():
    assert trajeval.score(np.array([[2**62, 2**62 + 1]]), [1], kind="scores").metrics == {"Recall@1": 1.0}
    assert trajeval.score([[0.5, 0.2]], [{0: 1999, 1: 2000}], metrics="NDCG").metrics == close(
        {"NDCG@1": 0.5}
    )


def test_results_are_byte_identical_for_any_workers(cli):
    random = np.random.default_rng(0)
    save("p.npy", random.integers(0, 9, (70_000, 12)).astype("f4"))
    save("t.parquet", {"label": random.integers(12, size=70_000), "user": random.integers(50, size=70_000)})
    line = "score p.npy t.parquet --topk 5 --metrics NDCG --by user --ci --json --chunk-size 9000 --workers"
    outputs = {cli(line, workers).out for workers in (1, 2, 7)}
    assert len(outputs) == 1 and "NDCG@5" in outputs.pop()


@pytest.mark.parametrize(
    "metric", [one for one in METRICS if not isinstance(one, DayMetric)], ids=lambda metric: metric.name
)
def test_every_metric_prefers_the_right_answer_and_keeps_its_range(metric):
    name = metric.name.replace("<N>", "50")
    places = {"id": [0, 1, 2], "lat": [0.0, 1.0, 2.0], "lon": [0.0] * 3}
    truth = {"label": [0, 1, 2], "user_id": [0, 1, 2]}
    history = {"user_id": [0, 1, 2], "location_id": [1, 0, 0]}  # the wrong answers are the familiar ones
    right, wrong = (
        trajeval.score(np.eye(3)[order], truth, metrics=name, locations=places, history=history)
        for order in ([0, 1, 2], [1, 0, 0])
    )
    (right,), (wrong,) = right.metrics.values(), wrong.metrics.values()
    low, high = metric.range
    assert right == (high if metric.higher_is_better else low) or name == "Novelty"
    assert (low <= wrong < right) if metric.higher_is_better else (right < wrong <= high)


@pytest.mark.parametrize("spread", [10, 10**6, 2**62])
def test_index_and_sort_agree_with_python(spread):
    random = np.random.default_rng(spread)
    codes, others = random.integers(-spread, spread, (2, 3000))
    wanted, known = np.append(codes, others), set(codes.tolist())
    found = Index(codes).find(wanted)
    assert (found >= 0).tolist() == [code in known for code in wanted.tolist()]
    assert (codes[found[found >= 0]] == wanted[found >= 0]).all()
    assert (Index(codes).first_repeat() is None) == (len(known) == len(codes))
    assert sort_order(codes).tolist() == sorted(range(3000), key=codes.__getitem__)
