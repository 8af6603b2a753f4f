"""torchmetrics, Lightning, Hugging Face and MLflow. Each is imported by the test that needs it."""

import json
import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import trajeval
from tests.conftest import ROOT, close
from tests.test_evaluator import LABELS, SCORES, USERS
from tests.test_results import recipe

ROWS = 101  # which two processes cannot share evenly
OPTIONS = {"metrics": ["Recall", "NDCG", "MRR@all", "Coverage", "WeightedF1"], "topk": [1, 2]}


def numbers(tensors):
    return {name: value.item() for name, value in tensors.items()}


def test_lightning_in_two_processes_gives_the_values_of_one(tmp_path):
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo", "PYTHONPATH": str(ROOT)}
    command = [sys.executable, Path(__file__).with_name("two_processes.py"), str(tmp_path)]
    done = subprocess.run(command, capture_output=True, text=True, env=environment, timeout=300)
    assert done.returncode == 0, done.stderr
    first, second = (trajeval.score(sign * SCORES[:ROWS], LABELS[:ROWS], **OPTIONS) for sign in (1, -1))
    for rank in (0, 1):
        found = json.loads(Path(f"{rank}.json").read_text())
        for logged, validated in zip(found["epochs"], (first, second), strict=True):
            expected = validated.loggable("val_") | first.loggable("train_")
            assert {name: logged[name] for name in expected} == close(expected)
            assert "train_Recall_at_1_step" in logged
        assert found["lone metrics"] == close(first.loggable()) == found["lone evaluator"]


def test_forward_gives_the_batch_and_compute_all_batches():
    options = {"metrics": ["Recall", "Coverage"], "topk": 5, "ignore_label": -1}
    metrics = trajeval.torchmetrics.RankingMetrics(**options, by="user", output="all.json")
    assert np.isnan(metrics(SCORES[:3], [-1] * 3, user=USERS[:3])["Recall_at_5"].item())
    for some in (slice(50), slice(50, 150)):
        found = metrics(SCORES[some], LABELS[some], user=USERS[some])
        assert numbers(found) == close(trajeval.score(SCORES[some], LABELS[some], **options).loggable())
    assert not Path("all.json").exists()
    for same in (metrics, pickle.loads(pickle.dumps(metrics)).half()):
        assert numbers(same.compute()) == close(trajeval.score(SCORES, LABELS, **options).loggable())
    assert len(metrics.result().slices) == 9 and metrics.state_dict() == {}
    metrics.reset()
    with pytest.raises(trajeval.InputError, match="no rows"):
        metrics.compute()


def test_it_joins_other_metrics_in_a_collection():
    import torch
    from torchmetrics import Accuracy, MetricCollection

    ranking = trajeval.torchmetrics.RankingMetrics
    metrics = MetricCollection(
        [
            ranking(topk=[1, 5]),
            ranking(topk=5, lower_is_better=True, prefix="low_"),
            Accuracy("multiclass", num_classes=40),
        ]
    )
    scores = np.random.default_rng(0).random(SCORES.shape)
    for some in np.arange(150).reshape(3, 50):
        metrics.update(torch.tensor(scores[some]), torch.tensor(LABELS[some]))
    found = numbers(metrics.compute())
    assert found.pop("MulticlassAccuracy") == pytest.approx(found["Recall_at_1"])
    high, low = trajeval.score(scores, LABELS, topk=[1, 5]), trajeval.score(-scores, LABELS, topk=5)
    assert found == close(high.loggable() | low.loggable("low_"))


def test_an_id_that_one_process_repeats_is_an_error_unless_allowed():
    strict, lenient = (trajeval.torchmetrics.RankingMetrics(**more) for more in ({}, {"repeated": "first"}))
    for metrics in (strict, strict, lenient, lenient):
        metrics.update(SCORES, LABELS, id=np.arange(150))
    assert lenient.result().rows == 150
    with pytest.raises(trajeval.InputError, match='repeated="first"'):
        strict.compute()


def test_the_trainer_recipe_scores_the_next_visit(monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    import torch

    torch.manual_seed(0)
    names = recipe("Trainer(model")
    visits, logits = names["visits"], names["model"].eval()(names["visits"]).logits
    ranks = [
        1 + (logits[row, step - 1] > logits[row, step - 1, visits[row, step]]).sum().item()
        for row in range(21)
        for step in range(4, 12)
    ]
    assert names["trainer"].evaluate()["eval_MRR_at_5"] == close(np.mean([(r <= 5) / r for r in ranks]))


def test_mlflow_accepts_every_name(monkeypatch):
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    from mlflow.utils.validation import path_not_unique, validate_param_and_metric_name

    places = {"id": range(40), "lat": np.linspace(0, 1, 40), "lon": np.zeros(40)}
    result = trajeval.score(SCORES, LABELS, metrics=["MRR@all", "WeightedF1", "Within2.5m"], locations=places)
    assert not validate_param_and_metric_name("MRR@all")
    assert len(names := result.loggable("val/")) == 3
    assert all(validate_param_and_metric_name(name) and not path_not_unique(name) for name in names)
