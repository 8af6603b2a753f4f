"""Getting values out of a result."""

import subprocess
import sys

import numpy as np
import pyarrow.parquet as pq
import pytest

import trajeval
from tests.conftest import ROOT, close
from tests.test_docs import BLOCK
from tests.test_evaluator import LABELS, SCORES, USERS, fed


def recipe(phrase):
    """Run the block of docs/training.md that has this phrase, and give the names that it defines."""
    (code,) = (code for _, code in BLOCK.findall((ROOT / "docs/training.md").read_text()) if phrase in code)
    exec(code, names := {})
    return names


def test_a_value_by_any_spelling():
    result = trajeval.score(SCORES, LABELS, metrics=["HR", "NDCG@3", "MRR@all", "WeightedF1"], topk=[1, 5])
    for label, spellings in {
        "HR@5": ["HR@5", "hr@5", "Acc@5", " acc@05", "HR_at_5"],
        "NDCG@3": ["ndcg"],
        "MRR@all": ["mrr@ALL", "MRR_at_all"],
        "WeightedF1": ["weightedf1"],
    }.items():
        assert [result[name] for name in spellings] == [result.metrics[label]] * len(spellings)
    assert "acc@1" in result and "acc@2" not in result and list(result) == list(result.metrics)
    for name in ("NDCG@5", "Recall@5", "nonsense", "", 0):
        with pytest.raises(KeyError, match="It has HR@1, HR@5, NDCG@3"):
            result[name]
    with pytest.raises(KeyError, match="Choose from HR@1, HR@5"):
        result["HR"]


def test_to_pandas():
    result = trajeval.score(SCORES, {"label": LABELS, "user": USERS}, by="user", topk=5)
    frame = result.to_pandas()
    assert list(frame["value"]) == [result["Recall"], *(one["metrics"]["Recall@5"] for one in result.slices)]
    assert list(trajeval.compare({"a": SCORES, "b": -SCORES}, truth=LABELS).to_pandas()["run"]) == ["a", "b"]


def test_per_row_values_in_memory_are_those_of_the_file():
    truth = {"label": LABELS.copy(), "user": [*map(str, USERS[1:]), "late text"]}
    assert trajeval.score(SCORES, truth, per_row="r.parquet", topk=5, chunk_size=40).per_row is None
    result = trajeval.score(SCORES, truth, per_row=True, topk=5, chunk_size=40)
    truth["label"][:] = 0
    assert result.per_row.to_pydict() == pq.read_table("r.parquet").to_pydict()
    assert result.per_row["Recall@5"].to_numpy().mean() == close(result["Recall@5"])
    assert fed(range(150), 32, per_row=True).result().per_row["Recall@5"] == result.per_row["Recall@5"]
    assert trajeval.score(SCORES, LABELS, per_row=False).per_row is None


@pytest.mark.parametrize("places", [np.arange(1000, 1400, 10), np.array([f"venue {n}" for n in range(40)])])
def test_the_scikit_learn_recipe_minds_the_classes(places):
    from sklearn.linear_model import LogisticRegression

    model = LogisticRegression(max_iter=500).fit(SCORES[:60], places[LABELS[:60]])
    assert len(model.classes_) < 40
    top = model.classes_[np.argsort(-model.predict_proba(SCORES))[:, :5]]
    expected = (top == places[LABELS, None]).any(axis=1).mean()
    assert recipe("classes_")["recall_at_5"](model, SCORES, places[LABELS]) == close(expected)


def test_torchmetrics_says_how_to_install_it():
    program = "import sys; sys.modules['torch'] = None; import trajeval.torchmetrics"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert "pip install 'trajeval-cli[torchmetrics]'" in done.stderr
