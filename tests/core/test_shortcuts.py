"""The kernels that skip most of their input, against plain counting."""

from itertools import combinations

import numpy as np
import pytest

from trajeval.core import column_counting
from trajeval.core.arrays import Ragged
from trajeval.core.counting import UNRANKED, count_by_rows
from trajeval.core.scores import LazyMatrix
from trajeval.core.searching import low_bits, rows_with_repeats

DEPTH = 5


def check_places(scores, row, column, above, tied):
    """Counts must be exact, except that an entry beyond the depth may be unranked."""
    targets = scores[row, column][:, None]
    higher, equal = (scores[row] > targets).sum(axis=1), (scores[row] == targets).sum(axis=1)
    ranked = above != UNRANKED
    assert ranked[higher < DEPTH].all()
    assert above[ranked].tolist() == higher[ranked].tolist()
    assert tied[ranked].tolist() == (equal[ranked] - 1).tolist()


@pytest.mark.parametrize("width", [1, 2, 3, 20, 64])
def test_a_repeat_is_found_in_any_two_slots(width):
    pairs = list(combinations(range(width), 2))
    lists = np.tile(np.arange(width), (2 * len(pairs) + 1, 1))
    for at, (first, second) in enumerate(pairs):
        lists[2 * at, second] = first
        lists[2 * at + 1, second] = first + 2**16  # only the low bits agree
    ids = Ragged.of(lists)
    assert rows_with_repeats(ids, low_bits(ids)).tolist() == list(range(0, 2 * len(pairs), 2))


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "i2", "u8", "bool"])
@pytest.mark.parametrize("levels", [3, 300, 2000])
def test_many_true_scores_near_the_top(dtype, levels):
    scores = np.random.default_rng(levels).integers(levels, size=(40, 1500)).astype(dtype)
    scores[7] = -np.inf if scores.dtype.kind == "f" else 0  # no score is below this row's floor
    scores[7, :2] = 1
    column = np.argsort(-scores.astype(float), axis=1, kind="stable")[:, :12].ravel()
    row = np.arange(40).repeat(12)
    check_places(scores, row, column, *count_by_rows(scores, row, column, DEPTH, nan_last=False))


@pytest.mark.parametrize("step", [1, 7, 400])
@pytest.mark.parametrize("shape", ["random", "rising", "falling", "tied"])
def test_blocks_of_columns_are_read_once_where_few_scores_lead(monkeypatch, shape, step):
    random = np.random.default_rng(step)
    scores = random.random((200, 1000))
    scores = {"random": scores, "rising": np.sort(scores), "falling": -np.sort(-scores)}.get(
        shape, scores.round(1)
    )
    row, passes = np.arange(200), []
    column = np.argsort(-scores)[row, row % 20]
    monkeypatch.setattr(column_counting, "_MOST_KEPT", 4 * DEPTH * len(row))  # the least that is allowed

    def read(_):
        passes.append(step)
        for at in range(0, 1000, step):
            yield np.arange(1000)[at : at + step], scores[:, at : at + step]

    matrix = LazyMatrix(scores.shape, read, by_columns=True)
    check_places(scores, row, column, *column_counting.count_by_columns(matrix, row, column, DEPTH, False))
    assert len(passes) == (1 if shape in ("random", "falling") else 2)
