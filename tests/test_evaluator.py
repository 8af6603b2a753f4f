import pickle
import subprocess
import sys

import numpy as np
import pytest

import trajeval
from tests.conftest import SIX, close, findings, save

_random = np.random.default_rng(0)
SCORES = _random.integers(-20, 20, (150, 40)).astype("f4") / 4  # exact in every float type
LABELS, USERS = _random.integers(40, size=150), _random.integers(9, size=150)
OPTIONS = {"metrics": [*SIX, "MRR@all", "WeightedF1"], "topk": [1, 5]}


def fed(rows, size=150, convert=np.asarray, **options):
    evaluator = trajeval.Evaluator(**OPTIONS | options)
    for at in range(rows.start, rows.stop, size):
        some = slice(at, min(at + size, rows.stop))
        evaluator.update(
            convert(SCORES[some]),
            LABELS[some],
            user_id=USERS[some] if size > 1 else USERS[some].tolist(),
        )
    return evaluator


@pytest.mark.parametrize("size", [1, 32, 150])
@pytest.mark.parametrize("convert", [np.asarray, np.ndarray.tolist])
def test_any_batch_size_gives_the_command_lines_values(cli, convert, size):
    files = [save("p.npy", SCORES), save("t.parquet", {"label": LABELS, "user_id": USERS})]
    expected = cli.json("score", files, "--ci --topk 1 5 --metrics", OPTIONS["metrics"])
    result = fed(range(150), size, convert, ci=True).result()
    assert result.metrics == close(expected["metrics"]) and result.truth_digest == expected["truth_digest"]
    assert list(result.intervals["NDCG@5"]) == close(expected["intervals"]["NDCG@5"])


def test_a_pickle_holds_neither_scores_nor_rows():
    def size(rows, locations):
        evaluator, random = trajeval.Evaluator(topk=5), np.random.default_rng(0)
        for _ in range(rows // 500):
            evaluator.update(random.random((500, locations), "f4"), random.integers(locations, size=500))
        return len(pickle.dumps(evaluator))

    small = size(500, 10)
    assert size(500, 2_000) < small + 1_000  # one row of its scores is 8,000 bytes
    assert size(100_000, 10) < small + 1_000  # one bit for each row is 12,500 bytes


def test_merging_is_associative_and_survives_pickling():
    def parts():
        return [
            pickle.loads(pickle.dumps(fed(rows, 16, by="user_id")))
            for rows in (range(20), range(20, 90), range(90, 150))
        ]

    (a, b, c), (d, e, f) = parts(), parts()
    whole, empty = fed(range(150), by="user_id").result(), trajeval.Evaluator(**OPTIONS, by="user_id")
    for merged in (a.merge(b).merge(c), empty.merge(d.merge(e.merge(f)))):
        assert merged.result().metrics == close(whole.metrics)
        assert merged.result().slices[3]["metrics"] == close(whole.slices[3]["metrics"])
    assert b.result().rows == 70
    a.update(SCORES, LABELS, user_id=USERS)
    assert a.result().rows == 300
    for other in (fed(range(9), by="user_id", ties="optimistic"), fed(range(9))):
        with pytest.raises(trajeval.InputError):
            a.merge(other)


def test_bad_input_leaves_it_as_it_was_and_reset_clears_it():
    evaluator = fed(range(50), chunk_size=8)
    before = evaluator.result().to_dict()
    for scores, labels in [
        (SCORES, np.append(LABELS[1:], 40)),
        (SCORES[:, :30], LABELS % 30),
        (SCORES, LABELS[1:]),
    ]:
        with pytest.raises(ValueError):
            evaluator.update(scores, labels)
    evaluator.update(SCORES[:0], LABELS[:0])
    assert evaluator.result().to_dict() == before
    evaluator.reset()
    with pytest.raises(trajeval.InputError, match="no rows"):
        evaluator.result()


def test_large_batches_are_ranked_in_pieces():
    evaluator = fed(range(150), 50, chunk_size=7)
    assert evaluator.result().metrics == close(fed(range(150)).result().metrics)
    with pytest.raises(trajeval.InputError, match="row 49 "):
        evaluator.update(SCORES[:50], np.array([*LABELS[:49], 99]), user_id=USERS[:50])


def test_the_caller_may_reuse_its_buffers():
    evaluator, labels, users = trajeval.Evaluator(**OPTIONS, by="user"), np.empty(50, int), np.empty(50, int)
    for some in np.arange(150).reshape(3, 50):
        labels[:], users[:] = LABELS[some], USERS[some]
        evaluator.update(SCORES[some], labels, user=users)
    expected = trajeval.score(SCORES, {"label": LABELS, "user": USERS}, by="user", **OPTIONS)
    assert findings(evaluator.result()) == findings(expected)


def test_sequences_of_any_length_are_clusters_across_batches_and_merges():
    options = {"steps": "all", "ignore_label": "none", "ci": True, "topk": 9}
    one, two = trajeval.Evaluator(**options), trajeval.Evaluator(**options)
    for evaluator, rows, steps in [(one, slice(50), 5), (one, slice(50, 100), 10), (two, slice(100, 150), 5)]:
        evaluator.update(SCORES[rows].reshape(-1, steps, 40), LABELS[rows].reshape(-1, steps))
    sequence = np.repeat(np.arange(25), [5] * 10 + [10] * 5 + [5] * 10)
    expected = trajeval.score(SCORES, {"label": LABELS, "user": sequence}, ci=True, topk=9)
    assert one.merge(two).result().intervals["Recall@9"] == close(expected.intervals["Recall@9"])


def test_per_row_files_of_two_training_runs_compare():
    for name, sign in (("a.parquet", 1), ("b.parquet", -1)):
        fed(range(150), 32, lambda scores, sign=sign: scores * sign, per_row=name, metrics="Recall").result()
    found = trajeval.compare("a.parquet", "b.parquet", topk=7)
    assert (
        found.comparisons
        == trajeval.compare(
            {"a": SCORES, "b": -SCORES}, truth={"label": LABELS, "user_id": USERS}, topk=7
        ).comparisons
    )
    assert found.to_arrow().select(["run", "metric"]).to_pylist() == [
        {"run": run, "metric": "Recall@7"} for run in "ab"
    ]
    assert "<table>" in found._repr_html_() and "Recall@7" in repr(found)


def test_no_framework_is_imported_unasked():
    program = "import sys, trajeval; e = trajeval.Evaluator(); e.update([[0.1, 0.9]], [1]); "
    program += "e.gather().result().loggable(); dir(trajeval); "
    program += "print({'torch', 'torchmetrics', 'lightning', 'jax', 'pandas', 'pyarrow'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "set()\n"


def test_the_first_batch_settles_what_a_matrix_holds():
    sets, lists = trajeval.Evaluator(), trajeval.Evaluator()
    for truth, ranking, labels in [([[0], [0, 1]], [[5, 1], [3]], [5, 3]), ([[0, 1, 2]] * 2, [[0, 1]], [0])]:
        sets.update([[0.9, 0.1, 0.2]] * 2, truth)
        lists.update(ranking, labels)
    assert (sets.result().metrics, lists.result().metrics) == (
        close({"Recall@1": (1.5 + 2 / 3) / 4}),
        {"Recall@1": 1},
    )


def test_it_merges_no_other_vocabulary_and_overwrites_no_input():
    with pytest.raises(trajeval.InputError, match="different options"):
        trajeval.Evaluator(vocab=["a", "b"]).merge(trajeval.Evaluator(vocab=["c", "d"]))
    evaluator = trajeval.Evaluator(per_row="t.parquet")
    evaluator.update(SCORES, save("t.parquet", {"label": LABELS}))
    with pytest.raises(trajeval.InputError, match="one of the inputs"):
        evaluator.result()
