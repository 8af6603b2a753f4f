"""A baseline's file gives the right value or an error, in any format, and says how it learned."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import trajeval
from tests.conftest import close, save
from tests.mobility.logs import as_truth, people

FORMATS = ["b.parquet", "b.csv", "resaved.parquet", "resaved.jsonl"]


def write(cli, name, arguments):
    """As trajeval writes it, or as pandas saves that again without its metadata."""
    own = name if name.startswith("b.") else "b.parquet"
    assert cli("baseline", arguments, "--history h.parquet -o", own).code == 0
    if own != name:
        frame = pq.read_table(own).replace_schema_metadata().to_pandas()
        frame.to_json(name, orient="records", lines=True) if name.endswith("l") else frame.to_parquet(name)


def ladder():
    """Place n has n + 1 visits, so that of 30 places it ranks 30 - n."""
    save("h.parquet", {"user": np.zeros(465, int), "loc": np.repeat(np.arange(30), np.arange(30) + 1)})
    save("t.parquet", {"user": [0] * 4, "label": [29, 26, 20, 3]})


def one_huge_tie():
    save("h.parquet", {"user": np.ones(5000, int), "loc": np.arange(5000)})
    save("t.parquet", {"label": [10, 4000, 7777]}), save("other.parquet", {"label": [10, 4001, 7777]})


@pytest.mark.parametrize("name", FORMATS)
def test_beyond_its_depth_it_is_refused_with_the_depth_that_gives_the_value(cli, name):
    ladder()
    write(cli, name, "popular t.parquet --depth 5")
    assert cli.metrics(name, "t.parquet -m Recall@5") == {"Recall@5": 0.5}
    cli.refuses(f"score {name} t.parquet -m Recall@10", "row 2", "K = 5", "--depth 10")
    cli.refuses(f"score {name} t.parquet -m MRR@all", "@all")
    cli.refuses(f"compare a={name} b={name} --truth t.parquet -k 10", "--depth 10")
    save("near.parquet", {"user": [0] * 4, "label": [29, 28, 27, 26]})
    assert cli.metrics(name, "near.parquet -m Recall@10") == {"Recall@10": 1}
    cli.refuses(f"score {name} near.parquet -m Coverage@10 --vocab {save('v.npy', np.arange(30))}", "K = 5")
    write(cli, name, "popular t.parquet --depth 10")
    assert cli.metrics(name, "t.parquet -m Recall@10") == {"Recall@10": 0.75}


@pytest.mark.parametrize("name", FORMATS)
def test_a_list_that_was_not_cut_is_exact_at_any_depth(cli, name):
    ladder()
    write(cli, name, "last t.parquet --depth 1")
    assert cli.metrics(name, "t.parquet -m MRR@all") == {"MRR@all": 0.25}
    write(cli, name, "popular t.parquet --depth 31")
    assert cli.metrics(name, "t.parquet -m MRR@all") == close({"MRR@all": (1 + 1 / 4 + 1 / 10 + 1 / 27) / 4})


@pytest.mark.parametrize("name", FORMATS)
def test_a_tie_that_is_not_listed_whole_serves_only_its_own_truth(cli, name):
    one_huge_tie()
    write(cli, name, "popular t.parquet")
    assert Path(name).stat().st_size < 10_000
    assert cli.metrics(name, "t.parquet -m Recall@20") == close({"Recall@20": 20 / 5000 * 2 / 3})
    cli.refuses(f"score {name} other.parquet", "row 1", "another truth")
    cli.refuses(f"score {name} other.parquet --per-row r.parquet", "another truth")
    save("listed.parquet", {"label": [1, 2, 3]})
    assert cli.metrics(name, "listed.parquet -m Recall@20") == close({"Recall@20": 20 / 5000})


def test_an_unknown_label_is_no_other_truth(cli):
    one_huge_tie(), save("t.parquet", {"label": [4000, -1]})
    write(cli, "b.csv", "popular t.parquet")
    assert cli.metrics("b.csv t.parquet -m Recall@20 --unknown miss") == close({"Recall@20": 10 / 5000})


@pytest.mark.parametrize("name", ["b.parquet", "b.csv"])
def test_a_per_row_file_remembers_the_depth(cli, name):
    ladder()
    write(cli, name, "popular t.parquet --depth 5")
    cli.refuses(f"score {name} t.parquet -k 10 --per-row r.parquet", "--depth 10")
    cli.metrics(name, "t.parquet -k 1 --per-row r.parquet")
    cli.metrics("r.parquet -k 1 --per-row again.parquet")
    for rows in ("r.parquet", "again.parquet"):
        assert cli.metrics(rows, "-m Recall@5") == {"Recall@5": 0.5}
        assert "offline popular baseline" in cli("score", rows, "-k 5").out
        cli.refuses(f"score {rows} -k 10", "--depth 10")


def test_an_evaluator_has_the_same_limit(cli):
    ladder()
    write(cli, "b.parquet", "popular t.parquet --depth 5")
    with pytest.raises(trajeval.InputError, match="depth=10"):
        trajeval.Evaluator(topk=10).update(pd.read_parquet("b.parquet"), [29, 26, 20, 3])


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize(("flag", "mode"), [("", "offline"), ("--online", "online")])
def test_tables_show_how_it_learned(cli, name, flag, mode):
    log, tested = people(users=5)
    save("h.parquet", log), save("t.parquet", as_truth(log[tested]))
    save("model.parquet", {"ranking": [[1, 2]] * 40})
    write(cli, name, f"markov t.parquet {flag}")
    assert f"{mode} markov baseline" in cli("score", name, "t.parquet").out
    for format in ("table", "markdown"):
        compared = cli("compare model.parquet", name, "--truth t.parquet --format", format)
        assert f"40 rows from an {mode} baseline" in compared.out
    own, models = cli.json("score", name, "t.parquet"), cli.json("score model.parquet t.parquet")
    assert own["counts"][f"{mode}_baseline_rows"] == 40 and own["protocol"] == models["protocol"]


def test_online_needs_times(cli):
    ladder()
    assert "is offline" in cli("baseline popular t.parquet --history h.parquet --online -o b.csv").err
    assert "offline popular" in cli("score b.csv t.parquet").out


def test_files_that_cannot_be_one_baseline(cli):
    ladder()
    write(cli, "b.csv", "popular t.parquet --depth 5")
    cli.refuses("score b.csv t.parquet -k 1 --lower-is-better", "highest score")
    lines = Path("b.csv").read_text().splitlines(keepends=True)
    save("mixed.csv", "".join([*lines[:-1], lines[-1].replace("depth=5", "depth=4")]))
    cli.refuses("score mixed.csv t.parquet -k 1", "row 3", "each baseline alone")
    save("odd.csv", "".join(lines).replace("offline", "sideways"))
    cli.refuses("score odd.csv t.parquet -k 1", "odd.csv", "describes no baseline")


def as_the_first_release(name, candidates, scores, unlisted, depth):
    """It had these columns alone, and noted the depth only in Parquet."""
    if name.endswith(".csv"):
        lines = ['0,"{}","{}",{}\n'.format(*row) for row in zip(candidates, scores, unlisted, strict=True)]
        return save(name, '"user","candidates","scores","unlisted_ties"\n' + "".join(lines))
    columns = {
        "user": [0] * len(scores),
        "candidates": pa.array(candidates, pa.large_list(pa.int64())),
        "scores": pa.array(scores, pa.large_list(pa.float64())),
        "unlisted_ties": unlisted,
    }
    pq.write_table(pa.table(columns, metadata=depth and {"trajeval.depth": str(depth)}), name)
    return name


@pytest.mark.parametrize("name", ["old.parquet", "old.csv"])
def test_files_of_the_first_release(cli, name):
    ladder()
    as_the_first_release(name, [[29, 28, 27, 26, 25]] * 4, [[30, 29, 28, 27, 26]] * 4, [0] * 4, depth=5)
    result = cli.json("score", name, "t.parquet -m Recall@5")
    assert result["metrics"] == {"Recall@5": 0.5} and result["counts"]["online_baseline_rows"] == 4
    cli.refuses(f"score {name} t.parquet -k 10", "K = 5")

    as_the_first_release(name, [[29], [29], [26], []], [[1], [1], [1], []], [0] * 4, depth=None)  # `last`
    assert cli.metrics(name, "t.parquet -m Recall@20") == {"Recall@20": 0.25}

    one_huge_tie()
    first = list(range(100))
    lists = [first, [*first, 4000], first]
    as_the_first_release(name, lists, [[1] * len(ids) for ids in lists], [4900, 4899, 4900], depth=20)
    result = cli.json("score", name, "t.parquet -m Recall@20")
    assert result["metrics"] == close({"Recall@20": 20 / 5000 * 2 / 3})
    assert result["counts"]["unchecked_baseline_rows"] == 1


def test_a_file_of_the_first_release_that_shows_another_truth_is_refused(cli):
    one_huge_tie()
    lists = [list(range(100)), [*range(100), 4000], list(range(100))]
    as_the_first_release("old.parquet", lists, [[1] * len(ids) for ids in lists], [4900, 4899, 4900], 20)
    cli.refuses("score old.parquet other.parquet -m Recall@20", "row 1", "another truth")
