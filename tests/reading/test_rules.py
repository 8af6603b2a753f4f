"""Each rule and veto of the table has a case, which comes out otherwise without it."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pytest
from scipy import sparse

import trajeval
from tests.reading.helpers import (
    COLUMNS,
    FALLING,
    LABELS,
    LISTS,
    REVERSED,
    RIGHT,
    RISING,
    SCORES,
    inputs,
    is_outcome,
    lines,
    outcome,
    ways_on,
    written,
)
from trajeval.reading.rules import table


class Case(NamedTuple):
    expected: float | str  # the MRR, or words of the refusal
    preds: object
    truth: object = None
    flags: str = ""


MATRIX, TRUE_COLUMNS = np.array(SCORES), np.array(COLUMNS)
RANKED, LABELLED = {"ranking": LISTS}, {"label": LABELS}
BOTH = RANKED | LABELLED
KEYED = {"id": ["a", "b"]} | RANKED
LONG = {"id": list("aabb"), "item_id": [7, 8, 9, 8], "score": [0.9, 0.1, 0.9, 0.1]}
PAIRS = [
    [{"id": 8, "score": 0.1}, {"id": 7, "score": 0.9}],
    [{"id": 8, "score": 0.1}, {"id": 9, "score": 0.9}],
]
CODES, TRUE_CODES = (np.stack(np.divmod(ids, 4), axis=-1) for ids in (LISTS, LABELS))
PER_ROW = "rows.parquet"  # stands for a per-row file of SCORES
SPARSE = "sparse.npz"  # stands for a sparse matrix of COLUMNS


def by_columns(prefix, rows, first=0):
    return {f"{prefix}{at}": list(values) for at, values in enumerate(zip(*rows, strict=True), first)}


HEADERS = {
    "preds_header: its first line could be a header or a row": Case(
        "--header preds=no", lines(0, 5, 6), lines(0, 5, 7), "--kind ranking"
    ),
    "truth_header: its first line could be a header or a row": Case(
        RIGHT, {"ranking": [[0, 8, 9], [9, 8, 7]]}, lines(0, 8)
    ),
    "meta_header: its first line could be a header or a row": Case(
        "--header meta=no", BOTH, flags="--meta meta.csv"
    ),
}

TRUTH_COLUMNS = {
    "the predictions need no column of truth": Case(
        2 / 3, {"scores": SCORES, "label": [0, 1], "target": [1, 2]}, flags="--truth-first"
    ),
    "a flag names the truth": Case(
        RIGHT, RANKED | {"label": [9, 9], "goal": LABELS}, None, "--truth-column goal"
    ),
    "it is named as the truth": Case(RIGHT, BOTH),
    "it is named as a location": Case(RIGHT, RANKED, {"location_id": LABELS, "weekday": [1, 2]}),
    "it is a y with no x beside it": Case(RIGHT, RANKED | {"y": LABELS}),
    "it is the truth's only column": Case(RIGHT, RANKED, {"goal": LABELS}),
    "no column is named as the truth": Case(RIGHT, LONG | {"relevance": [1, 0, 0, 1]}),
    "a weakly named truth has other ids beside it": Case(
        "--truth-column goal", RANKED, {"location_id": [9, 9], "goal": LABELS}
    ),
    "a long truth may be graded by a column of numbers": Case(
        "--truth-column item_id,dwell", KEYED, {"id": list("aab"), "item_id": [7, 9, 8], "dwell": [0.5, 0, 2]}
    ),
    "two columns with the same values are one truth": Case(RIGHT, BOTH | {"target": LABELS}),
    "a label may grade the location beside it": Case(
        "--truth-column item_id,label", KEYED, {"id": ["a", "b"], "item_id": LABELS, "label": [1, 1]}
    ),
}

PREDICTION_COLUMNS = {
    "it is a per-row file": Case(RIGHT, PER_ROW),
    "--items makes them vectors": Case(
        RIGHT, {"mine": SCORES, "ranking": ["a", "b"]}, TRUE_COLUMNS, "--items items.npy"
    ),
    "each vector scores the items": Case(RIGHT, MATRIX[:, ::-1] * 1, TRUE_COLUMNS, "--items mirrored.npy"),
    "a vector is no row of scores": Case("--items FILE", {"embedding": SCORES}, TRUE_COLUMNS),
    "--columns gives their roles": Case(
        RIGHT, {"ranking": [[1], [2]], "mine": LISTS}, LABELLED, "--columns ranking=mine"
    ),
    "--pred-column names them": Case(
        RIGHT, {"ranking": [[1], [2]], "mine": LISTS}, LABELLED, "--pred-column mine"
    ),
    "it is named as scores": Case(RIGHT, {"scores": SCORES, "hidden": FALLING}, TRUE_COLUMNS),
    "it is named as predicted ids": Case(RIGHT, BOTH | {"n": [4, 5]}),
    "each line has a location and a score or rank": Case(RIGHT, LONG, {"id": ["a", "b"]} | LABELLED),
    "the columns are named as locations or ranks": Case(
        RIGHT, by_columns("score_", SCORES) | by_columns("feature_", FALLING), TRUE_COLUMNS
    ),
    "the columns share a prefix and are numbered": Case(RIGHT, by_columns("c", SCORES), TRUE_COLUMNS),
    "it is a list of ids with numbers along it": Case(
        RIGHT, {"indices": LISTS, "distances": RISING}, LABELLED, "--lower-is-better"
    ),
    "it is the only list of floats or structs": Case(RIGHT, {"out": SCORES, "n": [4, 5]}, TRUE_COLUMNS),
    "each line has a location and a distance": Case(
        RIGHT,
        {"id": list("aabb"), "poi": [7, 8, 9, 8], "dist": [1, 2, 1, 2], "label": [7, 7, 8, 8]},
        None,
        "--lower-is-better",
    ),
    "it is the only column": Case(RIGHT, MATRIX, TRUE_COLUMNS),
    "weakly named predictions have other ids beside them": Case(
        "--pred-column best", {"prediction": [7, 9], "best": LISTS}, LABELLED
    ),
    "numbers beside ids may score them, either way": Case(
        "--pred-column candidates,w --lower-is-better", {"candidates": LISTS, "w": RISING}, LABELLED
    ),
    "ids beside scores may be what they score": Case(
        "--pred-column shown,scores", {"shown": [[2, 1, 0]] * 2, "scores": SCORES}, TRUE_COLUMNS
    ),
    "a location that never varies may be the current one": Case(
        "preds.location=guess",
        {"id": ["a", "b"], "poi": [1, 2], "guess": [7, 9], "score": [0.9, 0.1]} | LABELLED,
    ),
    "a line's prediction has other numbers beside it": Case(
        "preds.score=p", {"id": [1, 1], "poi": [7, 8], "prediction": [1, 1], "p": [0.9, 0.6], "label": [7, 7]}
    ),
    "distances may run either way": Case("--lower-is-better", {"distances": SCORES}, TRUE_COLUMNS),
    "the true location's score may have its own name": Case(
        "--pred-column 'pos,neg_*'", {"pos": [0.9, 0.4]} | by_columns("neg_", SCORES), flags="--truth-first"
    ),
}

PREDICTION_LAYOUTS = {
    "its metadata gives its layout": Case(RIGHT, PER_ROW),
    "each id has a score": Case(REVERSED, {"candidates": LISTS, "scores": RISING}, LABELLED),
    "each id is a list of numbers": Case(RIGHT, CODES, TRUE_CODES),
    "each struct has an id and a number": Case(RIGHT, {"recommendations": PAIRS}, LABELLED),
    "its type fits no layout": Case("one score per row", {"score": [0.3, 0.4]}, TRUE_COLUMNS),
    "a flag says what it holds": Case(RIGHT, np.array([[1, 7, 2], [5, 2, 3]]), TRUE_COLUMNS, "--kind scores"),
    "its name or role says what it holds": Case(RIGHT, {"scores": [[1, 7, 2], [5, 2, 3]]}, TRUE_COLUMNS),
    "words and single values are ids": Case(1 / 2, np.array([0, 1]), np.array([0, 0])),
    "it holds ids unless it holds fractions": Case(RIGHT, {"ranking": [[1, 2, 0], [0, 2, 1]]}, TRUE_COLUMNS),
    "floats are scores": Case(RIGHT, MATRIX, TRUE_COLUMNS),
    "whole numbers are counts or ids, whichever the labels allow": Case(RIGHT, np.array(LISTS), LABELLED),
    "a prediction in brackets may be one id": Case(
        "--kind single", {"prediction": ["(3, 4)", "(5, 6)"], "label": ["(3, 5)", "(5, 6)"]}
    ),
    "a line with no header may start with its key": Case(
        "preds.ranking=2-", lines("1,7,8,9", "2,9,8,7"), LABELLED
    ),
    "a flag is meant for another layout": Case(
        "--steps needs sequences", MATRIX, TRUE_COLUMNS, "--steps all"
    ),
    "ties go by id only where each score has one": Case(
        "needs a long table", MATRIX, TRUE_COLUMNS, "--ties trec"
    ),
    "each score column is one location": Case(
        "names another column's location", {"p1": [0.1], "p01": [0.2], "p2": [0.3], "label": [1]}
    ),
}

TRUTH_LAYOUTS = {
    "the predictions say what is true": Case(2 / 3, MATRIX, flags="--truth-first"),
    "a sparse matrix grades the score columns": Case(RIGHT, MATRIX, SPARSE, "--label-base 1"),
    "a long table grades its own lines": Case(RIGHT, LONG | {"relevance": [1, 0, 0, 1]}),
    "a label that varies within a key grades its line": Case(RIGHT, LONG | {"label": [1, 0, 0, 1]}),
    "each true id is a list of numbers": Case(RIGHT, CODES, TRUE_CODES),
    "a least grade needs grades": Case("needs a truth with grades", BOTH, flags="--min-grade 2"),
    "a per-row file keeps its grades": Case("keeps the grades", PER_ROW, SPARSE, "--columns grade=none"),
    "each step has a label": Case(
        RIGHT, np.array([[*SCORES, SCORES[0]]]), np.array([[1, 2, 0]]), "--steps all --ignore-label 0"
    ),
    "each struct has an id and a grade": Case(
        RIGHT, RANKED, {"label": [[{"id": 7, "grade": 2}], [{"id": 9, "grade": 0}, {"id": 8, "grade": 1}]]}
    ),
    "each id has a grade": Case(RIGHT, RANKED, {"labels": [[7], [9, 8]], "grades": [[2], [0, 1]]}),
    "a flag says what the truth holds": Case(1, MATRIX, np.array([[0, 1, 2], [2, 1, 0]]), "--truth-kind ids"),
    "each row has one value": Case("-1 is padding", RANKED, {"label": [7, -1]}),
    "a value for each location is its grade": Case(RIGHT, MATRIX, np.array([[0, 1, 0], [0, 0, 1]])),
    "each row has a list": Case(RIGHT, RANKED, {"labels": [[7, 9], [8]]}),
    "each location has a column": Case(RIGHT, MATRIX, by_columns("loc_", [[0, 1, 0], [0, 0, 1]])),
    "a label beside the grades of lines may be the truth": Case(
        "preds.label=label", LONG | {"label": [7, 7, 8, 8], "grade": [0, 1, 1, 0]}
    ),
    "a label in brackets may be one id": Case(
        "--truth-kind single", {"ranking": [["(3, 4)", "x", "3"]], "label": ["(3, 4)"]}
    ),
}

PAIRING = {
    "the rows are to pair by position": Case(
        "cannot go by position", LONG, {"id": ["a", "b"]} | LABELLED, "--key none"
    ),
    "each input has a key": Case(RIGHT, KEYED, {"id": ["b", "a"], "label": [8, 7]}),
    "the user is the only key that can pair them": Case(
        RIGHT, {"user": ["a", "b"]} | RANKED, {"user": ["b", "a"], "label": [8, 7]}
    ),
    "a shared column is in two orders": Case(
        "--key trip # paired by trip", {"trip": ["a", "b"]} | RANKED, {"trip": ["b", "a"], "label": [8, 7]}
    ),
    "a flag makes row numbers the key": Case(RIGHT, RANKED, {"user": [1, 0], "label": [8, 7]}, "--key row"),
    "vectors may be in the order of the users' numbers": Case(
        "--key row", MATRIX, {"user": [1, 0], "label": COLUMNS[::-1]}, "--items items.npy"
    ),
    "they share no key": Case("is repeated", {"id": ["a", "a"]} | RANKED, LABELLED),
}

VETOES = {
    "a matrix has rows of one length": Case(RIGHT, {"out": [[1, 2, 0], [0, 2]]}, TRUE_COLUMNS),
    "a label has a score column": Case(RIGHT, np.array(LISTS), LABELLED),
    "a fraction is no label": Case(RIGHT, BOTH | {"target": [0.5, 1.5]}),
    "integers never match words": Case(RIGHT, BOTH | {"target": ["home", "work"]}),
    "a key names one row": Case(
        RIGHT, KEYED | {"qid": [1, 1]}, {"id": ["b", "a"], "qid": [1, 1], "label": [8, 7]}
    ),
    "a key has one label": Case(
        RIGHT, LONG | {"item_id": list("xyzy"), "label": list("xxyy"), "target": list("klmn")}
    ),
    "rows that pair by position are equally many": Case(RIGHT, RANKED, lines(0, 7, 8)),
}

CASES = HEADERS | {
    f"{topic}: {name}": case
    for topic, cases in [
        ("truth", TRUTH_COLUMNS | TRUTH_LAYOUTS),
        ("predictions", PREDICTION_COLUMNS | PREDICTION_LAYOUTS),
        ("pairing", PAIRING),
        ("veto", VETOES),
    ]
    for name, case in cases.items()
}


def rules_of(stage):
    return [*(rule for tier in stage.tiers for rule in tier), *stage.rivals, *stage.copies, *stage.vetoes]


def take_out(name, monkeypatch):
    def others(topic, rules):
        return [rule for rule in rules if f"{topic}: {rule.name}" != name]

    stages = [
        replace(
            stage,
            tiers=[others(stage.topic, tier) for tier in stage.tiers],
            rivals=others(stage.topic, stage.rivals),
            copies=others(stage.topic, stage.copies),
            vetoes=others(stage.topic, stage.vetoes),
        )
        for stage in table.STAGES
    ]
    monkeypatch.setattr(table, "STAGES", stages)
    monkeypatch.setattr(table, "VETOES", others("veto", table.VETOES))


def arguments_of(case):
    written("meta", lines(0, 1, 2)), written("items", np.eye(3)), written("mirrored", np.eye(3)[::-1])
    sparse.save_npz(SPARSE, sparse.csr_array(np.eye(3)[COLUMNS]))
    if case.preds is PER_ROW:
        trajeval.score(MATRIX, case.truth or TRUE_COLUMNS, per_row=PER_ROW)
        return [PER_ROW, *case.flags.split()]
    if case.truth is SPARSE:
        return [*inputs(case.preds), SPARSE, *case.flags.split()]
    return [*inputs(case.preds, case.truth), *case.flags.split()]


def test_no_rule_lacks_a_case():
    names = [f"{stage.topic}: {rule.name}" for stage in table.STAGES for rule in rules_of(stage)]
    assert sorted(CASES) == sorted([*names, *(f"veto: {veto.name}" for veto in table.VETOES)])


@pytest.mark.parametrize("name", CASES)
def test_a_rule_decides_its_case(name, cli, monkeypatch):
    case = CASES[name]
    arguments = arguments_of(case)
    found = outcome(cli, arguments)
    assert is_outcome(found, case.expected), found

    take_out(name, monkeypatch)
    try:
        found = outcome(cli, arguments)
    except AssertionError:  # a later stage relied on the rule
        return
    assert not is_outcome(found, case.expected)


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if isinstance(case.expected, str)])
def test_no_answer_leads_to_another_question(name, cli):
    arguments = arguments_of(CASES[name])
    for flags in ways_on(outcome(cli, arguments)):
        found = outcome(cli, arguments, flags)
        assert not isinstance(found, str) or not ways_on(found), (flags, found)
