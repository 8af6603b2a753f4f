"""Tallies work on portions of bounded size, however many ids and measures a row has."""

import tracemalloc

import numpy as np
import pytest

import trajeval
from tests.conftest import close

MOST_BYTES = 50e6


def traced(*inputs, **options):
    tracemalloc.start()
    try:
        return trajeval.score(*inputs, workers=1, **options).metrics, tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_many_pairs_of_true_and_predicted_places():
    places = {"id": np.arange(600), "lat": np.zeros(600), "lon": np.arange(600) / 100}
    scores, truth = np.tile(-np.arange(600.0), (200, 1)), np.tile(np.arange(300, 600), (200, 1))
    found, peak = traced(scores, truth.tolist(), metrics="Distance@100", locations=places)
    assert found["Distance@100"] == pytest.approx(np.radians(3.00 - 0.99) * 6_371_008.8)
    assert peak < MOST_BYTES


@pytest.mark.parametrize("exclude_id", [None, 499])
def test_a_long_top(exclude_id):
    scores = np.tile(-np.arange(500, dtype=np.float32), (12_000, 1))
    found, peak = traced(scores, np.zeros(12_000, int), metrics="Gini@400", exclude_id=exclude_id)
    assert found == close({"Gini@400": 1 - 400 / 500})
    assert peak < MOST_BYTES


def test_many_measures():
    random = np.random.default_rng(0)
    lists, truth = random.integers(9, size=(30_000, 4)), random.integers(9, size=(30_000, 1)) + np.arange(2)
    inputs = {"ranking": lists, "label": truth}
    found, peak = traced(inputs, metrics=["Recall", "Precision"], topk=range(1, 101))
    assert found["Recall@3"] == close(trajeval.score(inputs, topk=3).metrics["Recall@3"])
    assert peak < MOST_BYTES
