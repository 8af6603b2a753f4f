"""Tables for a paper, of one comparison and of several data sets."""

import json
import os
import shutil
import subprocess

import numpy as np
import pytest

import trajeval
from tests.conftest import save
from tests.judging.runs import labels, ranking


def compared(hits, **options):
    """Runs that each hit their first so many of 1,000 rows."""
    runs = {name: ranking(np.arange(1000) < count) for name, count in hits.items()}
    return trajeval.compare(runs, truth=labels(1000, part=np.arange(1000) % 8), **options)


def test_places_marks_and_improvement():
    result = compared({"a": 400, "b": 200, "c": 501, "ours": 500})
    text = result.to_text("markdown", digits=2)
    assert (
        "| a | <ins>0.40</ins> |\n| b | 0.20† |\n| c | **0.50**\\* |\n| ours | **0.50**\\* |\n"
        "| Improvement | +25.0% |\n"
    ) in text
    assert "better and worse than a (paired t test" in text
    assert "Win/tie" not in text and "Win/tie" in result.to_text("markdown", differences=True)
    assert "| -20.0% |" in compared({"a": 100, "b": 500, "ours": 400}, reference="ours").to_text("markdown")


def test_no_best_among_equals_and_no_marks_without_a_test():
    text = compared({"a": 400, "b": 400}, metrics=["Recall", "F1"]).to_text("markdown")
    assert "**" not in text and "There is no test for F1." in text


def test_lower_is_better():
    places = {"id": [0, 1], "lat": [0.0, 0.0], "lon": [0.0, 1.0]}
    text = compared({"a": 600, "b": 500, "ours": 900}, metrics="Distance", locations=places).to_text(
        "markdown"
    )
    assert "| a | <ins>" in text and "| ours | **" in text and "+75.0%" in text and text.count("†") == 2


def test_data_sets_side_by_side(cli):
    first_release = compared({"a": 400, "ours": 500}).to_dict()
    del first_release["reference"]
    save("nyc.json", json.dumps(first_release))
    tokyo = compared(
        {"a": 100, "b": 200, "ours": 300}, reference="best", ties="optimistic", output="tky.json"
    )
    done = cli("table NYC=nyc.json TKY=tky.json -m recall --format markdown --digits 1")
    assert done.out.startswith(
        "| Model | NYC<br>Recall@1 | TKY<br>Recall@1 |\n| :-- | --: | --: |\n| a | 0.4 | 0.1† |\n"
        "| b | – | <ins>0.2</ins>† |\n| ours | **0.5**\\* | **0.3**\\* |\n| Improvement | +25.0% | +50.0% |\n"
    )
    assert "NYC has no run 'b'" in done.err
    assert all("ties is expected on NYC and optimistic on TKY" in text for text in (done.out, done.err))
    save("paper.toml", 'ties = "optimistic"\n[table]\nformat = "markdown"\ndigits = 1\n')
    assert cli("table NYC=nyc.json TKY=tky.json --config paper.toml").out == done.out
    joined = trajeval.table({"NYC": "nyc.json", "TKY": tokyo})
    assert joined.to_text("markdown", digits=1) == done.out
    assert joined.to_text("csv").splitlines()[1] == "NYC,a,Recall@1,0.4,,,"

    trajeval.score(ranking([1]), labels(1), output="one.json")
    first_release["runs"][0]["metrics"]["Recall@1"] = "high"
    save("bad.json", json.dumps(first_release))
    cli.refuses("table one.json", "not a comparison")
    cli.refuses("table bad.json", "damaged")
    cli.refuses("table a=nyc.json a=tky.json", "its own name")
    cli.refuses("table nyc.json -m Recall@5", "only Recall@1")
    cli.refuses("table nyc.json -o nyc.json", "one of the inputs")


@pytest.mark.heavy
@pytest.mark.skipif(not shutil.which("pdflatex") and "CI" not in os.environ, reason="needs pdflatex")
def test_a_large_table_fits_its_pages():
    result = compared(
        {"a": 400, "b": 200, "ours": 500}, by="part", topk=range(1, 9), metrics=["Recall", "MRR"]
    )
    body = result.to_text("latex", differences=True)
    save(
        "p.tex",
        rf"\documentclass{{article}}\usepackage{{booktabs,graphicx}}\begin{{document}}{body}\end{{document}}",
    )
    done = subprocess.run(["pdflatex", "-interaction=nonstopmode", "p.tex"], capture_output=True, text=True)
    assert done.returncode == 0 and "Overfull" not in done.stdout and "too large" not in done.stdout, (
        done.stdout
    )
