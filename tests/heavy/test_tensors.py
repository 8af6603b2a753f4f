"""torch and JAX arrays, and the files that torch writes."""

import jax.numpy as jnp
import numpy as np
import pytest
import safetensors.torch
import torch

import trajeval
from tests.conftest import close, findings, save
from tests.test_evaluator import LABELS, OPTIONS, SCORES, USERS, fed
from tests.test_top_k import awkward_scores, plain_top
from trajeval import aggregators
from trajeval.engine.mistakes import TRIED_ROWS
from trajeval.rankers import device as tensors
from trajeval.rankers import device_ops

CONVERSIONS = {
    "torch": lambda scores: torch.tensor(scores, requires_grad=True) * 1,
    "torch float16": lambda scores: torch.tensor(scores).half(),
    "torch bfloat16": lambda scores: torch.tensor(scores).bfloat16().T.contiguous().T,
    "jax": jnp.asarray,
    "jax bfloat16": lambda scores: jnp.asarray(scores, jnp.bfloat16),
}


@pytest.mark.parametrize("size", [1, 32, 150])
@pytest.mark.parametrize("kind", CONVERSIONS)
def test_any_tensor_gives_the_values_of_its_array(kind, size):
    evaluator = trajeval.Evaluator(**OPTIONS, ci=True)
    for at in range(0, 150, size):
        some = slice(at, at + size)
        scores, labels, users = CONVERSIONS[kind](SCORES[some]), LABELS[some], USERS[some]
        evaluator.update(scores, torch.tensor(labels), user_id=torch.tensor(users))
    assert findings(evaluator.result()) == findings(fed(range(150), size, ci=True).result())


@pytest.mark.parametrize("kind", ["torch", "torch bfloat16", "jax"])
@pytest.mark.parametrize("truths", [1, 3])
def test_the_device_path_on_cpu_tensors(monkeypatch, kind, truths):
    random = np.random.default_rng(1)
    scores, labels = SCORES.copy(), random.integers(-1, 40, (150, truths))
    scores[random.random(scores.shape) < 0.1], scores[:, 0] = np.nan, -0.0
    options = OPTIONS | {"metrics": ["NDCG", "MAP@all", "Coverage"], "nan": "last", "ignore_label": -1}
    expected = trajeval.score(scores, labels, **options).metrics
    tensor = CONVERSIONS[kind](scores)
    on_device = tensors.DeviceScores(tensor.detach() if "torch" in kind else tensor)
    monkeypatch.setattr(tensors.DeviceScores, "__array__", None)  # the scores must never come to the host
    assert trajeval.score(on_device, labels, **options).metrics == close(expected)
    with pytest.raises(trajeval.InputError, match="NaN"):
        trajeval.score(on_device, LABELS)
    steps = trajeval.score(on_device.reshape(30, 5, 40), LABELS.reshape(30, 5), steps="all", **options)
    assert steps.metrics == close(trajeval.score(scores, LABELS, **options).metrics)


def test_batch_after_batch_on_the_device_path(monkeypatch):
    monkeypatch.setattr(tensors.DeviceScores, "__array__", None)
    found = fed(range(150), 32, lambda scores: counted_on("torch", scores), ci=True)
    assert findings(found.result()) == findings(fed(range(150), 32, ci=True).result())


def counted_on(kind, scores):
    tensor = CONVERSIONS[kind](scores)
    return tensors.DeviceScores(tensor.detach() if "torch" in kind else tensor)


@pytest.mark.parametrize("kind", ["torch", "torch bfloat16", "jax"])
@pytest.mark.parametrize("metrics", [["NDCG", "MAP"], ["MAP@all"], ["Recall", "Coverage"]])
def test_many_true_ids_on_the_device_path(monkeypatch, kind, metrics):
    scores, truth = awkward_scores(np.random.default_rng(3), 12, 300, true_ids=40)
    excluded = np.random.default_rng(4).integers(300, size=(12, 5))
    monkeypatch.setattr(tensors.DeviceScores, "__array__", None)
    monkeypatch.setattr(device_ops, "BLOCK", 1800)
    # JAX compiles each operation for each shape, which takes seconds.
    for more in [{}] if kind == "jax" else [{}, {"exclude": excluded, "lower_is_better": True}]:
        options = {"metrics": metrics, "topk": [1, 20], "nan": "last", "truth_kind": "ids"} | more
        found, expected = (
            trajeval.score(one, truth, **options) for one in (counted_on(kind, scores), scores)
        )
        assert (found.metrics, found.counts) == (close(expected.metrics), expected.counts)
    for sign in (1, -1):
        one_nan = np.ones((2, 300), "f4")
        one_nan[1, 7] = np.copysign(np.nan, sign)
        with pytest.raises(trajeval.InputError, match=r"row 1 .*NaN"):
            trajeval.score(counted_on(kind, one_nan), truth[:2], metrics=metrics, truth_kind="ids")


@pytest.mark.parametrize("kind", ["torch", "torch bfloat16", "jax"])
def test_the_top_k_on_the_device_path(kind):
    scores, _ = awkward_scores(np.random.default_rng(5), 12, 300)
    for k in (1, 20, 290, 400):
        assert counted_on(kind, scores).top(k, nan_last=True).tolist() == plain_top(scores, k)


@pytest.mark.parametrize(
    ("metric", "expected"), [("NDCG", ["topk"]), ("Coverage", ["topk"]), ("MAP@all", ["sort"])]
)
def test_forty_true_ids_cost_one_pass(metric, expected):
    random, passes = np.random.default_rng(6), []

    class Watch(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            if function.__name__ in ("topk", "sort", "argsort", "gt", "__gt__"):
                passes.append(function.__name__)
            return function(*args, **kwargs or {})

    scores, truth = (
        counted_on("torch", random.random((TRIED_ROWS, 500), "f4")),
        random.integers(500, size=(TRIED_ROWS, 40)),
    )
    evaluator = trajeval.Evaluator(metrics=metric, topk=20, truth_kind="ids")
    evaluator.update(scores, truth)  # the first rows are also searched for usual mistakes
    with Watch():
        evaluator.update(scores[:8], truth[:8])
    assert passes == expected


def test_aggregators_take_tensors():
    assert aggregators.NdcgAtK(1)([(torch.tensor(1), torch.tensor([1, 2]))]) == 1


def test_bfloat16_in_safetensors(cli):
    scores = torch.tensor([[1e38, 2e38, 1.0]], dtype=torch.bfloat16)  # the first two are NaN as float16
    safetensors.torch.save_file({"logits": scores}, "p.safetensors")
    assert cli.metrics("p.safetensors", save("t.npy", [1])) == {"Recall@1": 1.0}


def test_a_torch_file_is_not_unpickled(cli):
    torch.save(torch.eye(2), "p.pt")
    cli.refuses(["score", "p.pt", save("t.npy", [0, 1])], "np.save")


@pytest.mark.parametrize("kind", ["torch", "torch bfloat16", "jax"])
def test_exclusion_and_negatives_on_the_device_path(monkeypatch, kind):
    excluded = np.random.default_rng(2).integers(1, 40, (150, 9))
    tensor = CONVERSIONS[kind](SCORES)
    on_device = tensors.DeviceScores(tensor.detach() if "torch" in kind else tensor)
    monkeypatch.setattr(tensors.DeviceScores, "__array__", None)
    for options in ({"metrics": ["NDCG", "Coverage"]}, {"negatives": 7}):
        found, expected = (
            trajeval.score(one, LABELS, exclude=excluded, topk=5, **options) for one in (on_device, SCORES)
        )
        assert found.metrics == close(expected.metrics)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_vectors_as_tensors(dtype):
    torch.manual_seed(0)
    users, items = torch.randn(150, 8, dtype=dtype), torch.nn.Embedding(40, 8, dtype=dtype).weight
    expected = trajeval.score(users.double() @ items.double().T, LABELS, **OPTIONS).metrics
    assert trajeval.score(users, LABELS, items=items, **OPTIONS).metrics == close(expected)
    on_device = [tensors.DeviceScores(tensor.detach()) for tensor in (users, items)]
    assert trajeval.score(on_device[0], LABELS, items=on_device[1], **OPTIONS).metrics == close(expected)
