import csv
import io
import json
import os
import pty
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import trajeval
from tests.conftest import COMMAND, process, save
from trajeval.metrics import all_metrics
from trajeval.options import flag, options_of


@pytest.fixture(autouse=True)
def _files(_in_empty_folder):
    save("p.npy", [[0.1, 0.7, 0.2], [0.5, 0.2, 0.3], [0.4, 0.4, 0.2]]), save("t.npy", [1, 2, 0])


def test_the_table(cli):
    assert cli("score p.npy t.npy --topk 1 2 --metrics Recall mrr@all hr --percent --digits 1").out == (
        "score matrix, one label, 3 rows, 3 locations, paired by position, expected ties\n"
        "\n"
        " Metric         @1      @2   @all\n"
        "──────────────────────────────────\n"
        " Recall (%)   50.0   100.0\n"
        " MRR (%)                     75.0\n"
        " HR (%)       50.0   100.0\n"
        "\n"
        "1 row decided by a tie.\n"
    )


def test_json_and_csv(cli):
    result = cli.json("score p.npy t.npy")
    assert list(result) == ["schema", "metrics", "rows", "truth_digest", "protocol", "counts", "reading"]
    assert (result["metrics"], result["counts"], result["protocol"]["locations"]) == (
        {"Recall@1": 0.5},
        {"tied_rows": 1},
        3,
    )
    assert cli("score p.npy t.npy --format csv").out == "metric,value,rows\nRecall@1,0.5,3\n"


@pytest.mark.parametrize(
    "line",
    [
        "p.npy t.npy --topk 1 2 --metrics Recall NDCG",
        "--topk 1 2 --metrics Recall NDCG p.npy t.npy",
        "--metrics recall,ndcg --topk=2,1 p.npy t.npy",
        "p.npy --topk 1 --topk 2 t.npy --metrics Recall --metrics NDCG",
        "--metrics Recall NDCG --topk 1 2 folder t.npy",
        "p.npy t.npy --config c.json --topk 1 2",
        "-k 1 2 -m Recall NDCG p.npy t.npy",
        "-k1 2 -m Recall NDCG p.npy t.npy",
        "--truth t.npy -m Recall NDCG -k 1 2 p.npy",
    ],
)
def test_ways_to_give_several_values(cli, line):
    save(
        "c.json",
        json.dumps({"metrics": ["Recall", "NDCG"], "topk": 7, "evaluate_method": "popularity", "hidden": 5}),
    )
    save("folder/0.npy", np.load("p.npy"))
    result = cli.json("score", line)
    assert list(result["metrics"]) == ["Recall@1", "Recall@2", "NDCG@1", "NDCG@2"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("score p.npy t.npy --topk 0", "positive"),
        ("score p.npy t.npy --topk 1 -5", "positive"),
        ("score p.npy t.npy --metrics Recall Recal", "Unknown metric 'Recal'"),
        ("score p.npy t.npy --metrics Precision@all", "cut-off"),
        ("score p.npy t.npy --ties random", "optimistic"),
        ("score p.npy t.npy --tpok 5", "Did you mean --topk?"),
        ("scor p.npy t.npy", "Did you mean 'score'?"),
        ("score p.npy t.npy --ties optimstic", "Did you mean optimistic?"),
        ("score p.npy t.npy --columns lable=x", "Did you mean label?"),
        ("score --metrics Recall Recal p.npy t.npy", "Unknown metric 'Recal'"),
        ("score p.npy t.npy --metrics Recall Zebra", "Unknown metric 'Zebra'"),
        ("score p.npy t.npy --output --json", "--output needs a value"),
        ("score p.npy t.npy --by -k 5", "--by needs a value"),
        ("score p.npy t.npy --ci=false", "--ci"),
        ("score p.npy t.npy --workers two", "--workers"),
        ("score p.npy t.npy --against a.json --against b.json", "Run once for each"),
        ("score p.npy t.npy --against=", "empty"),
        ("score p.npy t.npy --truth t.npy", "extra"),
        ("score p.npy t.npy --cluster user", "no input has a column 'user'"),
        ("score p.npy t.npy --topk", "--topk"),
        ("score p.npy t.npy --workers 0", "--workers"),
        ("score p.npy t.npy --config t.npy", "JSON"),
        ("score p.npy t.npy extra.npy", "extra"),
        ("score missing.npy t.npy", "missing.npy: No such file"),
        ("score nothing* t.npy", "no data files"),
        ("score - -", "Only one"),
        ("score", "PREDS"),
        ("compare p.npy --truth t.npy", "two runs"),
        ("baseline best t.npy", "popular"),
    ],
)
def test_bad_usage(cli, line, cause):
    message = cli.refuses(line, cause)
    assert message.startswith("error: ") and message.count("\n") == 1


def test_help_version_and_metrics(cli, monkeypatch):
    assert cli("--version").out == f"trajeval {trajeval.__version__}\n"
    for command in ("score", "compare", "inspect", "baseline"):
        outcome = process(command, "--help")
        assert (
            outcome.returncode == 0
            and f"trajeval {command} ".encode() in outcome.stdout.partition(b"Example")[2]
        )
        assert all(flag(name).encode() in outcome.stdout for name in options_of(command))
    assert all(metric.definition in cli("metrics").out for metric in all_metrics())


@pytest.mark.parametrize("command", ["", "score", "compare", "inspect", "baseline", "metrics"])
def test_switches_show_no_type(cli, command):
    outcome = cli(command, "-h")
    assert outcome.code == 0 and "--help" in outcome.out and "bool" not in outcome.out


def test_the_help_leads_with_the_usual_options(cli):
    first_panel = cli("score --help").out.partition("─ Options ")[2].partition("╰")[0]
    flags = re.findall(r"^│ (--\S+)", first_panel, re.MULTILINE)
    assert flags == ["--topk", "--metrics", "--by", "--ci", "--output", "--json", "--help"]


def test_no_command_is_bad_usage_and_shows_the_help(cli):
    outcome = cli()
    assert outcome.code == 2 and "Commands" in outcome.out


def test_only_a_gate_exits_with_1(cli):
    assert cli("score p.npy t.npy -o r.json --fail-under Recall@1=0.9").code == 1
    assert json.loads(Path("r.json").read_text())["rows"] == 3
    unknown_shell = os.environ | {"_TRAJEVAL_COMPLETE": "complete_nosh"}
    assert subprocess.run(COMMAND, env=unknown_shell, capture_output=True).returncode == 2


def test_inspect(cli, samples):
    alone = cli("inspect preds.parquet").out
    assert "score matrix in scores, 190 locations" in alone and "give a TRUTH file" in alone
    truth = cli("inspect truth.parquet").out
    assert "one label in label" in truth and "keyed by id" in truth and "paired" not in truth
    assert "paired by id" in cli("inspect preds.parquet truth.parquet").out
    unsure = cli("inspect", save("x.npy", [[0, 1], [1, 0]]))
    assert unsure.code == 0 and "int64[2]" in unsure.out and "--kind ranking" in unsure.out
    assert "ranked lists" in cli("inspect x.npy --kind ranking").out


def test_the_hint_at_chance(cli):
    save("p.npy", np.eye(300))
    assert "no better than chance" in cli("score p.npy", save("t.npy", np.roll(np.arange(300), 1))).err
    assert cli("score p.npy", save("t.npy", np.arange(300))).err == ""


def test_files_are_whole_or_absent_and_never_over_an_input(cli):
    os.symlink("t.npy", "link.json"), save("old.json", "kept")
    cli.refuses("score p.npy t.npy --output link.json", "one of the inputs")
    cli.refuses("score p.npy t.npy --output no/such/folder.json", "cannot be written")
    cli.refuses("score p.npy t.npy --output a.csv --per-row a.csv", "writes there too")
    cli.refuses(
        [
            "score",
            "p.npy",
            save("bad.npy", [0, 1, 9]),
            "--output=old.json",
            "--per-row=r.csv",
            "--chunk-size=1",
        ],
        "row 2",
    )
    assert (
        sorted(os.listdir()) == ["bad.npy", "link.json", "old.json", "p.npy", "t.npy"]
        and Path("old.json").read_text() == "kept"
    )
    assert cli("score p.npy t.npy --output old.json") == (0, "", "")
    assert json.loads(Path("old.json").read_text())["rows"] == 3


def test_a_closed_pipe_ends_quietly():
    for arguments in (["score", "p.npy", "t.npy"], ["score", "p.npy", "t.npy", "--json"], ["--help"]):
        read, write = os.pipe()
        os.close(read)
        done = subprocess.run([*COMMAND, *arguments], stdout=write, stderr=subprocess.PIPE)
        os.close(write)
        assert (done.returncode, done.stderr) == (141, b"")


def on_a_terminal(command, **environment):
    ours, theirs = pty.openpty()
    inherited = {name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ}
    environment = inherited | {"TERM": "xterm-256color"} | environment
    with subprocess.Popen(
        command, shell=True, stdout=theirs, stderr=theirs, stdin=subprocess.DEVNULL, env=environment
    ):
        os.close(theirs)
        shown = b""
        try:
            while more := os.read(ours, 65536):
                shown += more
        except OSError:
            pass
    os.close(ours)
    return shown


def test_errors_wrap_only_on_a_terminal(cli):
    line = "score p.npy t.npy --columns lable=x"
    shown = on_a_terminal(f"{' '.join(COMMAND)} {line}", COLUMNS="40", NO_COLOR="1").decode()
    piped = cli.refuses(line)
    assert shown.split() == piped.split()
    assert max(map(len, shown.splitlines())) <= 40 < len(piped.splitlines()[0])


def test_colour_and_progress_only_on_a_terminal():
    command = " ".join(COMMAND)
    assert b"36m" in on_a_terminal(f"{command} score p.npy t.npy")
    assert b"36m" not in on_a_terminal(f"{command} score p.npy t.npy", NO_COLOR="1")
    save("p.npy", np.eye(400)), save("t.npy", np.tile(np.arange(400), 6))
    slow = f"(for i in 1 2 3 4 5; do cat p.npy; done; sleep 1; cat p.npy) | {command} score - t.npy"
    assert "━".encode() in on_a_terminal(slow)
    piped = subprocess.run(slow, shell=True, capture_output=True)
    assert piped.stderr == b"" and b"1.0000" in piped.stdout and b"\x1b" not in piped.stdout


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        ("p.npy t.npy --json", "pyarrow rich scipy"),
        ("preds.parquet truth.parquet", "typer.rich_utils pyarrow.compute scipy torch"),
    ],
)
def test_a_run_imports_only_what_it_needs(samples, arguments, unwanted):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], "score", *arguments.split()],
        capture_output=True,
        text=True,
    )
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 0 and "numpy" in loaded and not loaded & set(unwanted.split())


def test_the_real_process_gives_the_librarys_statistics(samples):
    done = process("compare", "preds.parquet", "preds_b.parquet", "--truth", "truth.parquet", "--json")
    assert (
        json.loads(done.stdout)
        == trajeval.compare("preds.parquet", "preds_b.parquet", truth="truth.parquet").to_dict()
    )


HOSTILE = ["=1+1", "[red]x[/]", "\x1b[2Ja", "a|b*c*<i>", "50%_&#$~^\\{}", "@team"]


def test_text_stays_text(cli):
    save("h.parquet", {"prediction": [1] * 6, "label": [1] * 6, "name": HOSTILE})
    line = "score h.parquet --by name --format"
    table, markdown = cli(line, "table").out, cli(line, "markdown").out
    assert "[red]x[/]" in table and "\\x1b[2Ja" in table and "\x1b" not in table + markdown
    assert r"a\|b\*c\*&lt;i&gt;" in markdown and "@team" not in markdown
    names = [row["name"] for row in csv.DictReader(io.StringIO(cli(line, "csv").out))]
    assert "'=1+1" in names and "'@team" in names
    assert {one["by"]["name"] for one in json.loads(cli(line, "json").out)["slices"]} == set(HOSTILE)
    assert "<i>" not in trajeval.score("h.parquet", by="name")._repr_html_()
    assert "\x1b" not in cli.refuses(["score", save("e.parquet", {"\x1b[2J": [1], "b": [1]})])


def test_markdown_marks_the_best_and_the_significant(cli, samples):
    markdown = cli(
        "compare preds.parquet preds_b.parquet --truth truth.parquet --topk 5 --format markdown"
    ).out
    assert markdown.startswith(
        "| Model | Recall@5 |\n| :-- | --: |\n| preds | 0.5848 |\n| preds_b | **0.6381**\\* |\n"
    )


@pytest.mark.heavy
@pytest.mark.skipif(not shutil.which("pdflatex") and "CI" not in os.environ, reason="needs pdflatex")
def test_latex_compiles(cli, samples):
    runs = [
        "my_model 100%=preds.parquet",
        *(f"{name}=preds_b.parquet" for name in ("R&D", "R&D", "[x]#$~^\\{}<é>")),
    ]
    tables = cli(
        "compare",
        runs,
        "--truth truth.parquet --by weekday:2 --percent --metrics Recall NDCG_trec F1 --format latex",
    ).out
    assert r"\textbf{" in tables and "$^{*}$" in tables and r"$\pm$" in tables
    tables += cli("score preds.parquet truth.parquet --by user_id --ci --topk 1 all --format latex").out
    save(
        "paper.tex",
        "\\documentclass{article}\\usepackage{booktabs}\\begin{document}\n" + tables + "\\end{document}\n",
    )
    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"], capture_output=True
    )
    assert done.returncode == 0, done.stdout[-600:]
