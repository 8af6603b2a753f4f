"""Text files as people and spreadsheets save them."""

import csv
import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.conftest import save

TABLES = {
    "lists": [
        ["user_id", "prediction", "ground_truth", "reason"],
        [1, "[5, 7]", 7, 'a "b",\nc'],
        [2, "[3]", 3, ""],
        [2, "[1]", 9, "é"],
    ],
    "wide": [
        ["user_id", "0", "1", "2", "label"],
        [1, 0.5, 0.25, 0.1, 1],
        [2, 0.1, 0.2, 0.7, 2],
        [2, 0.3, 0.2, 0.1, 2],
    ],
}
EXPECTED = {"Recall@1": 1 / 3, "Recall@2": 2 / 3}


def text(rows, **dialect):
    buffer = io.StringIO()
    csv.writer(buffer, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return buffer.getvalue()


def blank(rows):
    return [""] * len(rows[0])


VARIANTS = {
    "clean": text,
    "semicolons": lambda rows: text(rows, delimiter=";"),
    "decimal commas": lambda rows: text(rows, delimiter=";").replace("0.", "0,"),
    "tabs": lambda rows: text(rows, delimiter="\t"),
    "pipes": lambda rows: text(rows, delimiter="|"),
    "all quoted": lambda rows: text(rows, quoting=csv.QUOTE_ALL),
    "byte-order mark": lambda rows: "\ufeff" + text(rows),
    "CRLF": lambda rows: text(rows, lineterminator="\r\n"),
    "no last newline": lambda rows: text(rows).rstrip(),
    "blank lines": lambda rows: "\n" + text([rows[0], [], *rows[1:], [], ["  "]]),
    "blank rows": lambda rows: text([blank(rows), *rows[:2], blank(rows), *rows[2:], blank(rows)]),
    "header case": lambda rows: text([[f" {name.title().replace('_', ' ')}" for name in rows[0]], *rows[1:]]),
    "title": lambda rows: "Predictions, model A\n\n" + text(rows),
    "padded title": lambda rows: text([["Predictions", *blank(rows)[1:]], *rows]),
    "separator line": lambda rows: "sep=;\n" + text(rows, delimiter=";"),
    "empty last column": lambda rows: text([[*row, ""] for row in rows]),
}


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("table", TABLES)
def test_csv(cli, table, variant):
    assert cli.metrics(save("p.csv", VARIANTS[variant](TABLES[table])), "--topk 1 2") == EXPECTED


@pytest.mark.parametrize(
    "content",
    ["label\n1\n0\n", "1\n0\n", "Test set\n\nLabel\r\n1\r\n\r\n0", "next\n1\n0\n", ",0\n0,1\n1,0\n"],
)
def test_a_column_of_labels(cli, content):
    assert cli.metrics(save("p.npy", np.eye(2)[::-1]), save("t.csv", content)) == {"Recall@1": 1.0}


def test_what_is_ambiguous_is_refused(cli):
    save("p.npy", np.eye(3)[:2])
    cli.refuses(["score", "p.npy", save("t.csv", "2,0\n2,1\n")], "no header")
    cli.refuses(["score", save("l.csv", "a\nb\n"), save("t.csv", "a\nb\n")], "--header preds=no")
    cli.refuses(["score", save("p.csv", "7,0.1,0.9\n8,0.8,0.2\n"), save("t.npy", [1, 0])], "first column")
    cli.refuses(["score", save("p.csv", text(TABLES["wide"]).encode("utf-16"))], "UTF-8")
    cli.refuses(["score", save("p.jsonl", 'Results\n{"prediction": [1], "label": 1}\n')], "'Results'")


def test_json_lines(cli):
    header, *rows = TABLES["lists"]
    lines = [json.dumps(dict(zip(map(str.upper, header), row, strict=True))) for row in rows]
    assert cli.metrics(save("p.jsonl", "\ufeff" + "\r\n\r\n".join(lines) + "\n \n"), "--topk 1 2") == EXPECTED


@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
def test_files_of_many_blocks(cli, suffix):
    rows = 60_000
    table = pd.DataFrame(
        {"prediction": [[row, 7] for row in range(rows)], "label": range(rows), "why": 'a 5" gap,\n' * 9}
    )
    table.loc[rows - 1, "prediction"] = "failed"
    table.to_csv("p.csv") if suffix == "csv" else table.to_json("p.jsonl", orient="records", lines=True)
    result = cli.json(f"score p.{suffix}")
    assert (result["rows"], result["metrics"]) == (rows, {"Recall@1": (rows - 1) / rows})


def test_a_last_line_with_a_quoted_line_break(cli):
    assert cli.json("score", save("p.csv", 'prediction,label,note\n1,1,a\n2,2,"two\nlines"'))["rows"] == 2


def test_a_stray_quote_is_a_letter(cli):
    body = "".join(f'{row},{row},"two\nlines"\n' for row in range(150_000))
    assert cli.json("score", save("p.csv", 'prediction,label,note\n1,1,5" gap\n' + body))["rows"] == 150_001


@pytest.mark.parametrize("separator", [" ", ",", "\t"])
def test_lines_of_a_user_and_their_items_of_which_the_first_and_last_have_none(cli, separator):
    save("s.npy", np.eye(30))
    line = "score s.npy t.txt --columns truth.user=1 truth.label=2- --header truth=no"
    for with_items, is_seen in (([1, 2, 9], True), ([27], False)):
        Path("t.txt").write_text(
            "".join(f"{u}{separator}{u}\n" if u in with_items else f"{u}\n" for u in range(30))
        )
        if is_seen:
            assert cli.json(line)["metrics"] == {"Recall@1": 0.1}
        else:
            cli.refuses(line, "what separates its cells")
