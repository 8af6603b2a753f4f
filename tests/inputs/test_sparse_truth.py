"""A SciPy sparse truth gives what the same matrix of grades gives when it is dense."""

import subprocess
import sys

import numpy as np
import pytest
from scipy import sparse

import trajeval
from tests.conftest import close, save

RNG = np.random.default_rng(3)
SCORES = RNG.random((200, 12))
GRADES = RNG.integers(1, 4, SCORES.shape) * (RNG.random(SCORES.shape) < 0.2)
METRICS = ["NDCG@5", "Recall@3", "MAP@all"]
DENSE = trajeval.score(SCORES, GRADES, truth_kind="grades", metrics=METRICS).metrics


@pytest.mark.parametrize("kind", ["array", "matrix"])
@pytest.mark.parametrize("format", ["csr", "csc", "coo", "bsr", "lil", "dok"])
def test_each_format_in_memory_and_saved(format, kind):
    truth = getattr(sparse, f"{format}_{kind}")(GRADES)
    assert trajeval.score(SCORES, truth, metrics=METRICS).metrics == close(DENSE)
    if format not in ("lil", "dok"):
        sparse.save_npz("t.npz", truth, compressed=kind == "array")
        assert trajeval.score(SCORES, "t.npz", metrics=METRICS, chunk_size=7).metrics == close(DENSE)


def test_its_columns_are_score_columns():
    truth, top = sparse.csr_array(GRADES), np.argsort(-SCORES)
    vocab = np.array([f"v{at}" for at in range(12)])
    for preds, options in [
        (SCORES, {"label_base": 1}),
        (SCORES, {"vocab": vocab}),
        ({"ranking": top}, {}),
        ({"ranking": top + 1}, {"label_base": 1}),
        ({"ranking": vocab[top].tolist()}, {"vocab": vocab}),
    ]:
        assert trajeval.score(preds, truth, metrics=METRICS, **options).metrics == close(DENSE)


def test_stored_zeros_are_not_true_and_a_place_stored_twice_is_summed():
    truth = sparse.csr_array(([1, 0, 1, 2, 1, -1], [2, 0, 1, 2, 0, 0], [0, 4, 6]), shape=(2, 3))
    sparse.save_npz("t.npz", truth)
    dense = trajeval.score(SCORES[:2, :3], [[0, 1, 3], [0, 0, 0]], truth_kind="grades", metrics=METRICS)
    for given in (truth, "t.npz"):
        assert trajeval.score(SCORES[:2, :3], given, metrics=METRICS).metrics == close(dense.metrics)


def test_a_matrix_too_large_to_be_dense_streams_without_scipy():
    rows = 100_000
    ids = np.arange(rows) * 10_000
    sparse.save_npz("t.npz", sparse.csr_array((np.ones(rows), ids, np.arange(rows + 1)), shape=(rows, 10**9)))
    save("p.npy", np.stack([ids + 1, ids], axis=1))
    program = (
        "import sys, trajeval; result = trajeval.score('p.npy', 't.npz', kind='ranking', metrics='MRR@2');"
        "print(result.metrics['MRR@2'], 'scipy.sparse' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program]).split() == [b"0.5", b"False"]


def test_what_cannot_be_read_is_refused(cli):
    save("s.npy", SCORES)
    sparse.save_npz("narrow.npz", sparse.csr_array(GRADES[:, :11]))
    cli.refuses("score s.npy narrow.npz", "11 columns", "12 locations")
    cli.refuses("score narrow.npz s.npy", "toarray()")
    for format in ("csr", "csc"):
        np.savez("bad.npz", format=format, shape=[200, 12], data=[1], indices=[500], indptr=[0] + [1] * 200)
        cli.refuses("score s.npy bad.npz", "bad.npz")


PAIRS = {"label": [[{"id": at, "grade": int(row[at])} for at in range(12)] for row in GRADES]}
NO_GRADES = {"columns": ["truth.grade=none"]}


@pytest.mark.parametrize(
    ("truth", "options"),
    [
        (sparse.csr_array(GRADES), NO_GRADES),
        (sparse.csr_array(GRADES), {"truth_kind": "ids"}),
        (sparse.csr_array(np.where(GRADES > 0, GRADES / 2, -1)), NO_GRADES),
        (GRADES, {"truth_kind": "grades", **NO_GRADES}),
        (PAIRS, NO_GRADES),
    ],
)
def test_grades_can_be_taken_as_true_or_false(truth, options):
    sets = [np.flatnonzero(row).tolist() for row in GRADES]
    expected = trajeval.score(SCORES, sets, metrics=METRICS)
    assert expected.metrics["NDCG@5"] != close(DENSE["NDCG@5"])
    result = trajeval.score(SCORES, truth, metrics=METRICS, **options)
    assert result.metrics == close(expected.metrics)
    assert result.truth_digest == expected.truth_digest
    assert "taken as true or false" in result.to_text()
    with pytest.raises(trajeval.InputError, match="needs a truth with grades"):
        trajeval.score(SCORES, truth, min_grade=2, **options)


def test_a_per_row_file_cannot_lose_its_grades():
    trajeval.score(SCORES, sparse.csr_array(GRADES), per_row="rows.parquet")
    with pytest.raises(trajeval.InputError, match="keeps the grades"):
        trajeval.score("rows.parquet", **NO_GRADES)


@pytest.mark.parametrize(("rule", "words"), [("zero", "counted as a miss"), ("skip", "left out")])
def test_the_table_says_what_became_of_an_empty_truth(rule, words):
    result = trajeval.score(SCORES, sparse.csr_array(GRADES), empty_truth=rule)
    assert f"{(~GRADES.any(axis=1)).sum()} rows with an empty truth, {words}." in result.to_text()
