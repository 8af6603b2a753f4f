"""One TOML file of options for every command."""

from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

import trajeval
from tests.conftest import close, save

PROTOCOL = """\ufeff
metrics = ["Recall", "MRR"]
topk = [1, 2]
ties = "pessimistic"
truth-column = "goal"
history = "data/visits.parquet"
percent = true
seed = 3
columns.history.location = "spot"
columns.lat = "north"

[compare]
test = "permutation"
topk = 2

[baseline]
depth = 2
"""
SCORES, GOALS, USERS = np.array([[1.0, 1, 0], [0, 1, 2], [2, 1, 0]]), [0, 2, 1], [7, 8, 9]
VALUES = {"Recall@1": 1 / 3, "Recall@2": 1, "MRR@1": 1 / 3, "MRR@2": 2 / 3}


@pytest.fixture(autouse=True)
def files(_in_empty_folder):
    save("team/p.toml", PROTOCOL), save("p.npy", SCORES), save("t.parquet", {"goal": GOALS, "user": USERS})
    save("team/data/visits.parquet", {"user": [7, 7, 8, 9], "spot": [0, 0, 2, 0]})


def test_one_file_serves_every_command(cli):
    assert cli.metrics("p.npy t.parquet --config team/p.toml") == close(VALUES)
    assert trajeval.score("p.npy", "t.parquet", config=Path("team/p.toml")).metrics == close(VALUES)
    assert cli("inspect p.npy t.parquet --config team/p.toml").code == 0
    assert cli("baseline frequent t.parquet --config team/p.toml -o b.parquet").code == 0
    trajeval.baseline("frequent", "t.parquet", config="team/p.toml", output="again.parquet")
    assert pq.read_table("again.parquet").equals(pq.read_table("b.parquet"))
    compared = cli.json("compare b.parquet p.npy --truth t.parquet --config team/p.toml")
    assert compared["runs"][1]["metrics"] == close({"Recall@2": 1, "MRR@2": 2 / 3})
    for truth in (np.array(GOALS), {"goal": GOALS}):
        evaluator = trajeval.Evaluator(config="team/p.toml")
        evaluator.update(SCORES, truth)
        assert evaluator.result().metrics == close(VALUES)


def test_flags_win(cli):
    assert cli.metrics("p.npy t.parquet --config team/p.toml -k 1 -m Recall --ties optimistic") == close(
        {"Recall@1": 2 / 3}
    )
    save("c.toml", 'format = "latex"\nci = true\ntruth_column = "goal"')
    assert "intervals" in cli.json("score p.npy t.parquet --config c.toml")
    assert trajeval.score("p.npy", "t.parquet", config="c.toml", ci=False).intervals is None


def test_paths_start_from_the_file(cli):
    save("y.npy", GOALS), save("team/a.npy", np.eye(3)), save("team/b.npy", -np.eye(3))
    for items in ('{ one = "a.npy", two = "b.npy" }', '["one=a.npy", "two=b.npy"]'):
        save("team/c.toml", f'[compare]\nitems = {items}\nhtml = "r.html"')
        found = cli.json("compare one=p.npy two=p.npy --truth y.npy --config team/c.toml")
        assert [run["metrics"]["Recall@1"] for run in found["runs"]] == [0.5, 0]
    assert Path("team/r.html").exists()


@pytest.mark.parametrize(
    ("text", "phrase"),
    [
        ("top_k = 5", "there is no option 'top_k'. Did you mean topk?"),
        ("[baseline]\ntopk = 5", "[baseline] has no option 'topk'"),
        ("[compar]\nseed = 1", "Did you mean compare?"),
        ('config = "other.toml"', "no option 'config'"),
        ('truth = "t.parquet"', "an argument"),
        ('ci = "yes"', "ci: expected True or False"),
        ('against = ""', "empty"),
        ("topk = 2024-01-01", "topk: expected"),
        ("label_base = 0\nlabel-base = 1", "two spellings"),
        ("fail_if_worse = true", "Move it to the section [compare]"),
        ("topk: 5", "line 1"),
        (b"\xff\xfe", "UTF-8"),
    ],
)
def test_a_faulty_file(cli, text, phrase):
    cli.refuses(f"score p.npy t.parquet --config {save('c.toml', text)}", "c.toml: ", phrase)


def test_a_misspelt_column_is_still_an_error(cli):
    save("y.parquet", {"label": GOALS}), save("c.toml", 'columns.label = "gaol"')
    cli.refuses("score p.npy y.parquet --config c.toml", "gaol")


def test_an_error_reaches_the_files_junit(cli):
    save("team/c.toml", 'top_k = 5\n[score]\njunit = "gates.xml"')
    cli.refuses("score p.npy t.parquet --config team/c.toml")
    assert "top_k" in Path("team/gates.xml").read_text()
