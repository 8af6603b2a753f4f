"""A recommender's files: vectors, tests and training sets in which row 7 may be that of the user 7."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import trajeval
from tests.conftest import close, process, save

USERS, ITEMS = 30, 12
RANDOM = np.random.default_rng(0)
U, V = RANDOM.normal(size=(USERS, 4)), RANDOM.normal(size=(ITEMS, 4))
PICKS = np.argsort(RANDOM.random((USERS, ITEMS)))
TRAIN, TEST = PICKS[:, :3], PICKS[:, 3:5]
SHUFFLED = RANDOM.permutation(USERS)
RUN = "--items V.npy -m MRR@all"


def mrr(users=range(USERS), per_user=1, excludes=False, vectors=U):
    total = 0
    for user in users:
        order = [item for item in np.argsort(-V @ vectors[user]) if not (excludes and item in TRAIN[user])]
        total += 1 / (1 + min(order.index(item) for item in TEST[user, :per_user]))
    return {"MRR@all": close(total / len(users))}


def log(name, items, users=SHUFFLED, first=0):
    lines = [
        (user + first, item) for column in items.T for user, item in zip(users, column[users], strict=True)
    ]
    pd.DataFrame(lines, columns=["user_id", "item_id"]).to_csv(name, index=False)
    return name


def matrix(name, items):
    dense = np.zeros((len(items), ITEMS))
    np.put_along_axis(dense, items, 1, axis=1)
    sparse.save_npz(name, sparse.csr_array(dense))
    return name


def lines(name, items):
    return save(name, "".join(f"{user} {' '.join(map(str, items[user]))}\n" for user in SHUFFLED))


@pytest.fixture(autouse=True)
def _vectors(_in_empty_folder):
    save("U.npy", U), save("V.npy", V)


@pytest.mark.parametrize(("first", "key"), [(0, "row"), (1, "row-from-1")])
def test_shuffled_users_are_asked_about_and_each_answer_is_true(cli, first, key):
    command = f"U.npy {log('loo.csv', TEST[:, :1], first=first)} {RUN}"
    assert cli.refuses(f"score {command}", "--key none ", f"--key {key} ").count("--key") == 2
    assert cli.metrics(command, "--key", key, "--chunk-size 7") == mrr()
    assert cli.metrics(command, "--key none") == mrr(vectors=U[np.argsort(SHUFFLED)])
    assert trajeval.score(U @ V.T, "loo.csv", key=key, metrics="MRR@all").metrics == mrr()


@pytest.mark.parametrize("first", [0, 1])
def test_one_reading_needs_no_flag(cli, first):
    assert cli.metrics("U.npy", log("sorted.csv", TEST[:, :1], np.arange(USERS), first), RUN) == mrr()
    assert cli.metrics("U.npy", log("test.csv", TEST, first=first), RUN) == mrr(per_user=2)
    assert "true ids in item_id" in " ".join(cli("score U.npy test.csv", RUN).out.split())
    save("by_row.npy", U[SHUFFLED])
    assert cli.metrics("by_row.npy", log("far.csv", TEST[:, :1], first=first + 100), RUN) == mrr()


def test_users_with_no_test_row_leave_open_where_ids_start(cli):
    some = SHUFFLED[SHUFFLED % 3 == 1]
    command = f"U.npy {log('test.csv', TEST, some)} {RUN}"
    assert "--key none" not in cli.refuses(f"score {command}", "--key row ", "--key row-from-1 ")
    assert cli.metrics(command, "--key row") == mrr(some, per_user=2)


def test_the_last_rows_count_as_much_as_the_first_even_in_a_pipe():
    users = np.arange(70_000)
    users[-2:] = users[-1], users[-2]
    save("many.npy", np.ones((len(users), 4)))
    truth = pd.DataFrame({"user_id": users, "label": 0}).to_csv(index=False).encode()
    assert b"--key row" in process("score", "many.npy", "-", *RUN.split(), input=truth).stderr


@pytest.mark.parametrize(("first", "key"), [(0, "row"), (1, "row-from-1")])
@pytest.mark.parametrize("named", ["truth", "preds", "neither"])
@pytest.mark.parametrize("train", ["log", "matrix", "array"])
def test_excluded_ids_follow_the_users(cli, first, key, named, train):
    preds, truth = "U.npy", matrix("test.npz", TEST)
    if named == "truth":
        truth = log("test.csv", TEST, first=first)
    if named == "preds":
        preds = save("U.parquet", {"user_id": SHUFFLED + first, "embedding": list(U[SHUFFLED])})
        cli.refuses(f"score {preds} {truth} {RUN}", "--key none", f"--key {key}")
    files = {
        "log": log("train.csv", TRAIN, first=first),
        "matrix": matrix("train.npz", TRAIN),
        "array": save("train.npy", TRAIN),
    }
    found = cli.metrics(preds, truth, RUN, "--key", key, "--exclude", files[train], "--chunk-size 7")
    assert found == mrr(per_user=2, excludes=True)


def test_excluded_ids_with_other_rows_are_refused(cli):
    command = f"score U.npy {log('test.csv', TEST)} {RUN} --exclude {matrix('train.npz', TRAIN[:-1])}"
    cli.refuses(command, "29 rows, but U.npy has 30")


def test_a_score_matrix_goes_by_position_and_its_row_count_error_names_the_flag(cli):
    save("scores.npy", U[SHUFFLED] @ V.T)
    assert cli.metrics("scores.npy", log("loo.csv", TEST[:, :1]), "-m MRR@all") == mrr()
    cli.refuses(f"score scores.npy {log('test.csv', TEST)}", "30 rows", "--key row ")
    cli.refuses("score scores.npy test.csv --key user_id", "--key row ")
    cli.refuses(f"score scores.npy {log('cold.csv', TEST, first=5)}", "--key row --missing miss")
    assert "--key row" not in cli.refuses(f"score scores.npy {log('far.csv', TEST, first=100)}", "30 rows")


@pytest.mark.parametrize("per_user", [1, 2])
def test_users_in_a_pandas_index_are_offered(cli, per_user):
    pd.DataFrame(U, index=np.arange(USERS) + 100).to_csv("U.csv")
    command = f"U.csv {log('test.csv', TEST[:, :per_user], first=100)} {RUN}"
    flags = ["--columns", "preds.user=Unnamed: 0"]
    cli.refuses(f"score {command}", flags[1])
    assert cli.metrics(command, flags) == mrr(per_user=per_user)


def test_runs_with_and_without_users_and_their_per_row_files_compare(cli):
    save("U.parquet", {"user_id": SHUFFLED, "embedding": list(U[SHUFFLED])})
    for truth in (log("test.csv", TEST), matrix("test.npz", TEST)):
        cli.metrics("U.npy", truth, RUN, "--key row --per-row rows.parquet")
        runs = ["U.npy", "U.parquet", "rows.parquet"]
        found = trajeval.compare(*runs, truth=truth, items=V, key="row", metrics="MRR@all")
        assert [run["metrics"] for run in found.to_dict()["runs"]] == [mrr(per_user=2)] * 3
    cli.refuses(f"score U.parquet test.csv {RUN} --key row", "Leave it out")


def test_two_columns_of_vectors_are_asked_about(cli):
    save("two.parquet", {"before": list(-U), "after": list(U), "label": TEST[:, 0]})
    cli.refuses(f"score two.parquet {RUN}", "--pred-column before", "--pred-column after")


def test_a_batch_has_no_row_numbers():
    truth = {"user_id": SHUFFLED, "item_id": TEST[SHUFFLED, 0]}
    for key in ({}, {"key": "row"}):
        with pytest.raises(trajeval.InputError, match='key="none"'):
            trajeval.Evaluator(items=V, **key).update(U, truth)
    evaluator = trajeval.Evaluator(items=V, key="none", metrics="MRR@all")
    evaluator.update(U[SHUFFLED], truth)
    assert evaluator.result().metrics == mrr()


def test_inspect_shows_how_vectors_are_read(cli):
    shown = " ".join(
        cli("inspect U.npy", log("test.csv", TEST), "--items V.npy --similarity cosine").out.split()
    )
    assert "by cosine" in shown and "row number from 0" in shown


def test_a_training_file_is_a_history_in_each_of_its_forms(cli):
    def baselines(truth, history, *flags):
        found = cli.json("compare U.npy --truth", truth, RUN, "--history", history, "--baselines", *flags)
        return {run["name"]: run["metrics"] for run in found["runs"]}

    test, train, by_lines = log("test.csv", TEST), matrix("train.npz", TRAIN), lines("train.txt", TRAIN)
    expected = baselines(test, log("train.csv", TRAIN), "popular frequent")
    assert baselines(test, train, "popular frequent") == expected
    assert (
        baselines(test, by_lines, "popular frequent --columns history.user=1 history.location=2-") == expected
    )
    assert baselines(matrix("test.npz", TEST), train, "popular")["popular"] == expected["popular"]
    cli.refuses(f"compare U.npy --truth {test} {RUN} --history {train} --baselines markov", "order")
    cli.refuses(f"baseline frequent {test} --history {train} -o out.parquet", "does not name its users")
