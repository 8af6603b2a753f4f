"""Other libraries, where their definitions match ours."""

import numpy as np
import pytest
import pytrec_eval
from sklearn import metrics as sklearn

import trajeval
from tests.conftest import close


@pytest.mark.parametrize("seed", range(3))
def test_pytrec_eval(seed):
    random = np.random.default_rng(seed)
    scores = random.normal(size=(40, 30))
    grades = random.integers(0, 4, scores.shape) * (random.random(scores.shape) < 0.2)
    grades[:, 0] = 1
    qrels, run = (
        {f"q{q}": {f"d{d}": v for d, v in enumerate(row)} for q, row in enumerate(m.tolist())}
        for m in (grades, scores)
    )
    names = {"P_5": "Precision@5", "recall_5": "Recall@5", "recip_rank": "MRR@all", "success_5": "Acc@5"}
    names |= {
        "map_cut_5": "MAP_trec@5",
        "map": "MAP@all",
        "ndcg_cut_5": "NDCG_trec@5",
        "ndcg": "NDCG_trec@all",
        "Rprec": "RPrecision",
    }
    theirs = pytrec_eval.RelevanceEvaluator(qrels, set(names)).evaluate(run).values()
    expected = {ours: np.mean([row[name] for row in theirs]) for name, ours in names.items()}
    assert trajeval.score(scores, grades, metrics=names.values()).metrics == close(expected)

    # Their own spellings, and those of ir_measures and ranx.
    spelled = {name: name for name in names if name not in ("map", "ndcg")}
    spelled |= {"P@5": "P_5", "R@5": "recall_5", "RR": "recip_rank", "AP": "map", "AP@5": "map_cut_5"}
    spelled |= {"Success@5": "success_5", "hit_rate@5": "success_5", "R-Precision": "Rprec"}
    expected = {spelling: expected[names[name]] for spelling, name in spelled.items()}
    assert trajeval.score(scores, grades, metrics=spelled.keys(), topk=2).metrics == close(expected)


@pytest.mark.parametrize("seed", range(3))
def test_scikit_learn(seed):
    random = np.random.default_rng(seed)
    scores, labels = random.normal(size=(200, 15)), random.integers(12, size=200)
    expected = {
        "Acc@3": sklearn.top_k_accuracy_score(labels, scores, k=3, labels=range(15)),
        "WeightedF1": sklearn.f1_score(labels, scores.argmax(1), average="weighted"),
        "MacroF1": sklearn.f1_score(labels, scores.argmax(1), average="macro"),
        "AUC": sklearn.roc_auc_score(np.eye(15)[labels], scores, average="samples"),
        "MRR@all": sklearn.label_ranking_average_precision_score(np.eye(15)[labels], scores),
    }
    assert trajeval.score(scores, labels, metrics=expected.keys(), chunk_size=17).metrics == close(expected)

    tied, grades = scores.round(), random.integers(0, 4, scores.shape)
    grades[:, :2] = 0, 1  # their AUC needs both kinds in each row
    expected = {
        "NDCG_trec@4": sklearn.ndcg_score(grades, tied, k=4),
        "NDCG@4": sklearn.ndcg_score(2**grades - 1, tied, k=4),
        "AUC": sklearn.roc_auc_score(grades > 0, tied, average="samples"),
    }
    assert trajeval.score(tied, grades, metrics=expected.keys()).metrics == close(expected)
