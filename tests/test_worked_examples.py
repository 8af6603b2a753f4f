"""Exact values, found by averaging over every order of tied scores, through the command line."""

import pytest

from tests.conftest import save

EXAMPLES = {
    "one true location per row": (
        {"scores": [[0.1, 0.7, 0.2, 0.0], [0.5, 0.1, 0.3, 0.2], [0.4, 0.3, 0.2, 0.1]]},
        [1, 2, 3],
        "expected",
        {
            "Precision@1": 0.333333333333,
            "Recall@1": 0.333333333333,
            "F1@1": 0.333333333333,
            "MRR@1": 0.333333333333,
            "MAP@1": 0.333333333333,
            "NDCG@1": 0.333333333333,
            "Precision@2": 0.333333333333,
            "Recall@2": 0.666666666667,
            "F1@2": 0.444444444444,
            "MRR@2": 0.5,
            "MAP@2": 0.5,
            "NDCG@2": 0.54364325119,
            "MRR@all": 0.583333333333,
        },
    ),
    "a constant model scores chance": (
        {"scores": [[0.0, 0.0, 0.0, 0.0]]},
        [0],
        "expected",
        {"Recall@1": 0.25, "Recall@2": 0.5, "MRR@all": 0.520833333333, "NDCG@2": 0.407732438393},
    ),
    "a tie across the cut-off": (
        {"scores": [[9.0, 3.0, 3.0, 3.0, 1.0]]},
        [2],
        "expected",
        {
            "Precision@3": 0.222222222222,
            "Recall@3": 0.666666666667,
            "F1@3": 0.333333333333,
            "MRR@3": 0.277777777778,
            "MAP@3": 0.277777777778,
            "NDCG@3": 0.376976584524,
        },
    ),
    "the same tie, optimistic": (
        {"scores": [[9.0, 3.0, 3.0, 3.0, 1.0]]},
        [2],
        "optimistic",
        {
            "Precision@3": 0.333333333333,
            "Recall@3": 1.0,
            "F1@3": 0.5,
            "MRR@3": 0.5,
            "MAP@3": 0.5,
            "NDCG@3": 0.630929753571,
        },
    ),
    "the same tie, pessimistic": (
        {"scores": [[9.0, 3.0, 3.0, 3.0, 1.0]]},
        [2],
        "pessimistic",
        {"Precision@3": 0.0, "Recall@3": 0.0, "F1@3": 0.0, "MRR@3": 0.0, "MAP@3": 0.0, "NDCG@3": 0.0},
    ),
    "negative and positive zero tie": ({"scores": [[-0.0, 0.0, -1.0]]}, [0], "expected", {"Recall@1": 0.5}),
    "float64 scores are never narrowed": (
        {"scores": [[0.500000001, 0.5]]},
        [0],
        "expected",
        {"Recall@1": 1.0},
    ),
    "log-probabilities": ({"scores": [[-0.1, -2.3, -4.0]]}, [0], "expected", {"Recall@1": 1.0, "MRR@1": 1.0}),
    "K above the number of locations": (
        {"scores": [[0.2, 0.5, 0.1]]},
        [0],
        "expected",
        {
            "Precision@10": 0.1,
            "Recall@10": 1.0,
            "F1@10": 0.181818181818,
            "MRR@10": 0.5,
            "MAP@10": 0.5,
            "NDCG@10": 0.630929753571,
        },
    ),
    "several true locations inside one tie": (
        {"scores": [[5.0, 2.0, 2.0, 2.0, 2.0, 1.0]]},
        [[1, 3, 5]],
        "expected",
        {
            "Precision@3": 0.333333333333,
            "Recall@3": 0.333333333333,
            "F1@3": 0.333333333333,
            "MRR@3": 0.361111111111,
            "MAP@3": 0.157407407407,
            "NDCG@3": 0.265360636989,
            "Acc@3": 0.833333333333,
            "MAP@all": 0.460185185185,
            "MRR@all": 0.402777777778,
        },
    ),
    "graded truth with a tie": (
        {"scores": [[3.0, 3.0, 2.0, 1.0]]},
        [{0: 1, 1: 3, 3: 2}],
        "expected",
        {
            "NDCG@1": 0.571428571429,
            "NDCG@3": 0.694545446854,
            "NDCG_trec@3": 0.684997006369,
            "Recall@3": 0.666666666667,
        },
    ),
    "the two MAP divisors": (
        {"ranking": [[0, 9]]},
        [[0, 1, 2]],
        "expected",
        {"MAP@2": 0.5, "MAP_trec@2": 0.333333333333, "MAP@all": 0.333333333333},
    ),
    "a short list does not shrink the ideal or K": (
        {"ranking": [[0]]},
        [[0, 1, 2]],
        "expected",
        {"NDCG@3": 0.469278726023, "Precision@3": 0.333333333333},
    ),
    "a repeated id keeps its slot and is credited once": (
        {"ranking": [[7, 7, 4]]},
        [[7, 4]],
        "expected",
        {"Recall@2": 0.5, "Recall@3": 1.0, "NDCG@3": 0.919720789148, "MAP@3": 0.833333333333},
    ),
    "F1 combines the two means": (
        {"ranking": [[0, 9], [0, 1]]},
        [[0], [0, 1, 2, 3]],
        "expected",
        {"Precision@2": 0.75, "Recall@2": 0.75, "F1@2": 0.75},
    ),
    "an empty truth set and an empty list score zero": (
        {"ranking": [[1, 2], [1, 2], []]},
        [[1], [], [3]],
        "expected",
        {"Recall@2": 0.333333333333, "NDCG@2": 0.333333333333},
    ),
}


@pytest.mark.parametrize("name", EXAMPLES)
def test_worked_example(cli, name):
    preds, truth, ties, expected = EXAMPLES[name]
    columns = {"label": truth}
    if isinstance(truth[0], dict):
        columns = {"label": [list(row) for row in truth], "grades": [list(row.values()) for row in truth]}
    files = [save("preds.parquet", preds), save("truth.parquet", columns)]
    assert cli.metrics(files, "--ties", ties, "--metrics", list(expected)) == pytest.approx(
        expected, abs=1e-11
    )


def test_the_example_of_noether_and_spark(cli):
    lists = [[1, 6, 2, 7, 8, 3, 9, 10, 4, 5], [4, 1, 5, 6, 2, 7, 3, 8, 9, 10], [1, 2, 3, 4, 5]]
    save("both.parquet", {"ranking": lists, "actual": [[1, 2, 3, 4, 5], [1, 2, 3], []]})
    expected = {"NDCG@3": 0.333333, "NDCG@5": 0.328788, "NDCG@10": 0.487913, "MAP@all": 0.355026}
    assert cli.metrics("both.parquet --topk 3 5 10 --metrics NDCG MAP@all") == pytest.approx(
        expected, abs=1e-6
    )
