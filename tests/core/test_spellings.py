"""Other tools' names for the metrics, and the notes on defaults that differ from theirs."""

import numpy as np
import pytest

import trajeval
from tests.conftest import close, save


@pytest.fixture
def files():
    save("p.npy", np.array([[0.1, 0.5, 0.9], [0.9, 0.5, 0.1]]))
    save("t.npy", np.array([1, 0]))
    return "p.npy t.npy"


def test_results_are_keyed_by_the_name_asked_for(cli, files):
    found = cli.metrics("-m rr RR@1 p_2 RECALL.2 r", files, "-k 3")
    assert found == close({"RR": 0.75, "RR@1": 0.5, "P_2": 0.5, "recall_2": 1, "R@3": 1})
    cli.refuses(f"score {files} -m P_5@3", "has its K in its name")
    cli.refuses(f"score {files} -m P_0", "K must be a positive")


def test_gates_take_them(cli, files):
    assert cli("score --fail-under RR=0.7 P_2=0.5 success_1=0.5 P@1=0.5", files).code == 0
    assert cli("score", files, "--fail-under recip_rank=0.8").code == 1
    cli.refuses(f"score {files} --fail-under P=0.5", "METRIC@K=VALUE")

    assert cli("score", files, "-m recall_1 recall_2 -o earlier.json").code == 0
    save("p.npy", np.array([[0.5, 0.1, 0.9], [0.5, 0.9, 0.1]]))
    line = f"score {files} --against earlier.json --max-drop recall_2=0.6"
    gates = cli(line, "--json")
    assert gates.code == 1 and "recall_1" in gates.err and "recall_2" not in gates.err


def test_a_metric_of_ones_own_cannot_take_such_a_name():
    with pytest.raises(trajeval.InputError, match="built-in"):
        trajeval.placement_metric("P_7")(lambda placements, k: placements.size)


def test_the_note_on_a_missing_k(cli, files):
    said = cli("score", files, "-m mrr MAP Recall").err
    assert "MRR is MRR@1" in said and "MAP@all" in said and "Recall" not in said
    for asked in ("-m MRR -k 1", "-m MRR@1", "-m RR AP map_cut_1"):
        assert "no K given" not in cli("score", files, asked).err


def test_the_note_on_trec_files(cli, files):
    save("run.txt", "q1 Q0 a 1 2.0 x\nq1 Q0 b 2 1.0 x\n")
    save("qrels.txt", "q1 0 a 1\nq1 0 b 2\n")
    said = cli("score run.txt qrels.txt -m NDCG MAP -k 1").err
    assert "NDCG_trec" in said and "MAP_trec" in said
    assert "trec_eval" not in cli("score run.txt qrels.txt -m ndcg_cut_2 AP MAP@all").err
    assert "trec_eval" not in cli("score", files, "-m NDCG MAP -k 1").err
