"""A real Dask scheduler with two worker processes, and a real S3 server, all on loopback."""

import os
import shutil
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import trajeval
from tests.conftest import ROOT, close, process, save
from tests.servers import Dask, free_port, s3_bucket

pytestmark = [pytest.mark.heavy, pytest.mark.xdist_group("servers")]
_random = np.random.default_rng(0)
ROWS = 6000
SCORES = _random.integers(0, 50, (ROWS, 600)).astype("f4")
TRUTH = pd.DataFrame(
    {
        "id": np.arange(ROWS),
        "label": _random.integers(600, size=ROWS),
        "user": _random.integers(30, size=ROWS),
        "day": np.arange(ROWS) % 3,
    }
)
OPTIONS = {"metrics": ["NDCG", "MRR@all", "WeightedF1"], "topk": 20, "by": "day", "ci": True}


PLUGIN = """
import trajeval

@trajeval.placement_metric("Plugged")
def plugged(placements, k):
    return placements.first_hit(k)
"""
PROGRAM = """
import sys
import trajeval

DOUBLE = 2

@trajeval.placement_metric("Twice")
def twice(placements, k):
    return DOUBLE * placements.first_hit(k)

@trajeval.top_metric("Listed")
def listed(top):
    return (top.ids >= 0).sum(axis=1)

names = ["Recall", "Twice", "Listed", "Plugged"]
result = trajeval.score("p", "t.parquet", metrics=names, topk=20, by="day", ci=True, scheduler=sys.argv[1])
print(*result.metrics.values())
"""


def install_plugin(folder, module):
    save(f"{folder}/{module}.py", PLUGIN)
    save(f"{folder}/plug-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: plug\nVersion: 1\n")
    save(f"{folder}/plug-1.dist-info/entry_points.txt", f"[trajeval.metrics]\nplug = {module}\n")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dask")
    install_plugin(folder, "plug")
    with Dask(folder) as dask:
        workers = [dask.worker(), dask.worker()]
        with dask.client(workers=2) as client:
            yield dask.address, client, workers


@pytest.fixture
def dask(tmp_path):
    """A scheduler of the test's own, with no worker yet."""
    with Dask(tmp_path) as dask:
        dask.client().close()  # once it answers
        yield dask


@pytest.fixture
def line():
    save("p.npy", SCORES[:9])
    return "score p.npy --truth-first --scheduler"


def other_trajeval(folder, kind):
    """A folder from which Python imports no trajeval, or another one."""
    if kind == "none":
        save(f"{folder}/trajeval.py", "raise ModuleNotFoundError('trajeval')")
        return folder
    shutil.copytree(ROOT / "trajeval", folder / "trajeval")
    with open(folder / "trajeval/__init__.py", "a") as file:
        file.write("__version__ = '0.0.7'\n" if kind == "version" else "# a later commit\n")
    return folder


def parts(folder, keyed, suffix="parquet"):
    for part, rows in enumerate(np.array_split(np.arange(ROWS), 12)):
        table = pa.table(({"id": rows} if keyed else {}) | {"scores": list(SCORES[rows])})
        save(
            f"{folder}/part-{part}.{suffix}",
            table if suffix == "parquet" else table.to_pandas().to_json(orient="records", lines=True),
        )
    return folder


def assert_same(found, expected):
    assert (found.rows, found.truth_digest, found.counts) == (
        expected.rows,
        expected.truth_digest,
        expected.counts,
    )
    assert found.metrics == close(expected.metrics)
    for one, other in zip(found.slices, expected.slices, strict=True):
        assert one["metrics"] == close(other["metrics"]) and one["intervals"]["NDCG@20"] == close(
            other["intervals"]["NDCG@20"]
        )


@pytest.mark.parametrize("layout", ["keyed parts", "parts", "text parts", "row groups", "npy"])
def test_the_cluster_gives_the_local_result(cluster, layout):
    if layout == "row groups":
        pq.write_table(pa.table({"scores": list(SCORES)}), preds := "p.parquet", row_group_size=700)
    else:
        preds = (
            save("p.npy", SCORES)
            if layout == "npy"
            else parts("p", "keyed" in layout, "jsonl" if "text" in layout else "parquet")
        )
    truth = save("t.parquet", TRUTH[::-1] if "keyed" in layout else TRUTH)
    assert_same(
        trajeval.score(preds, truth, scheduler=cluster[1], **OPTIONS),
        trajeval.score(SCORES, TRUTH, **OPTIONS),
    )


def test_embeddings_with_exclusion(cluster):
    random = np.random.default_rng(1)
    for part, vectors in enumerate(np.split(random.normal(size=(ROWS, 4)), 6)):
        save(f"users/{part}.npy", vectors)
    files = os.path.abspath("users"), os.path.abspath(save("t.parquet", TRUTH))
    options = {
        "items": random.normal(size=(600, 4)),
        "exclude": random.integers(1, 600, (ROWS, 50)),
        **OPTIONS,
    }
    here, there = (
        trajeval.score(*files, exclude_by="row", scheduler=at, **options) for at in (None, cluster[1])
    )
    assert (there.metrics, there.protocol, there.counts) == (close(here.metrics), here.protocol, here.counts)


def test_row_numbers_count_through_all_parts(cluster):
    for part, scores in enumerate(np.split(SCORES, 6)):
        save(f"scores/{part}.npy", scores)
    truth = save("t.parquet", {"user_id": np.arange(ROWS)[::-1] + 1, "label": np.array(TRUTH["label"])[::-1]})
    there = trajeval.score(*map(os.path.abspath, ("scores", truth)), key="row-from-1", scheduler=cluster[1])
    assert there.metrics == close(trajeval.score(SCORES, np.array(TRUTH["label"])).metrics)


def test_baselines_get_their_rows_from_the_workers(cluster, cli):
    (
        parts("p", True),
        save("t.parquet", TRUTH),
        save("h.parquet", {"user": [0] * 3, "loc": TRUTH["label"][:3]}),
    )
    line = "compare p --truth t.parquet --history h.parquet --trust-history --baselines popular --topk 9"
    there, here = cli.json(line, "--scheduler", cluster[0]), cli.json(line)
    assert there["runs"][0]["metrics"]["Recall@9"] > 0 and there["comparisons"] == here["comparisons"]


def test_commands_errors_and_missing_rows(cluster, cli):
    parts("p", True), save("t.parquet", TRUTH), save("b.npy", -SCORES)
    line = "compare p b.npy --truth t.parquet --topk 9"
    assert cli.json(line, "--scheduler", cluster[0])["comparisons"] == cli.json(line)["comparisons"]
    os.remove("p/part-3.parquet")
    cli.refuses(f"score p t.parquet --scheduler {cluster[0]}", "no prediction for the key 1500")
    assert cli.metrics("p t.parquet --missing miss --per-row r.parquet --scheduler", cluster[0]) == close(
        cli.metrics("r.parquet")
    )
    assert cli.metrics("r.parquet") == close(cli.metrics("p t.parquet --missing miss"))
    cli.refuses(f"score p t.parquet --key none --scheduler {cluster[0]}", "5,500 rows")
    save("p/part-3.parquet", {"id": [0], "scores": [SCORES[0]]})
    cli.refuses(f"score p t.parquet --scheduler {cluster[0]}", "part-3.parquet, row 0", "repeated")


def run_program(address, module):
    parts("p", True), save("t.parquet", TRUTH), install_plugin(".", module)
    command = [sys.executable, "-c", PROGRAM, address]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


def test_metrics_of_the_program_and_of_an_entry_point(cluster):
    done = run_program(cluster[0], "plug")
    assert done.returncode == 0, done.stderr
    recall = trajeval.score(SCORES, TRUTH, metrics=["Recall"], topk=20).metrics["Recall@20"]
    assert list(map(float, done.stdout.split())) == close([recall, 2 * recall, 20, recall])


def test_a_metric_that_workers_lack(cluster):
    error = run_program(cluster[0], "only_here").stderr
    assert "InputError" in error and "only_here" in error and "on each worker" in error


def test_a_file_that_is_replaced_between_shares(cluster):
    from trajeval.api.score import run_score
    from trajeval.options import Options

    def replace(*_):
        os.replace(save("new.npy", SCORES[::-1]), "p.npy")

    options = Options(truth_first=True, scheduler=cluster[1])
    with pytest.raises(trajeval.InputError, match=r"p\.npy: it was changed"):
        run_score(save("p.npy", SCORES), None, options, replace)


def test_a_worker_that_is_killed_mid_run_loses_no_row(cluster):
    _, client, workers = cluster
    preds, truth, killed = parts("p", False, "jsonl"), save("t.parquet", TRUTH), []

    def kill_one_while_it_ranks():
        deadline = time.monotonic() + 60
        while not killed and time.monotonic() < deadline:
            busy = [
                keys for keys in client.processing().values() if any(key.startswith("share") for key in keys)
            ]
            if len(busy) == 2:
                workers[0].kill()
                killed.append(True)

    killer = threading.Thread(target=kill_one_while_it_ranks)
    killer.start()
    found = trajeval.score(preds, truth, scheduler=client, **OPTIONS)
    assert killed
    killer.join()
    assert_same(found, trajeval.score(SCORES, TRUTH, **OPTIONS))


def test_an_unreachable_scheduler():
    done = process(
        "score", save("p.npy", SCORES[:2]), "--truth-first", "--scheduler", f"tcp://127.0.0.1:{free_port()}"
    )
    assert done.returncode == 2 and b"cannot connect" in done.stderr and b"Traceback" not in done.stderr


def test_tls_without_its_settings(cli, line):
    cli.refuses(f"{line} tls://127.0.0.1:{free_port()}", "no certificates", "TLS__CA_FILE")


@pytest.mark.parametrize(
    ("kind", "words"), [("none", "no trajeval"), ("version", "trajeval 0.0.7"), ("code", "trajeval 0.")]
)
def test_another_trajeval_on_a_worker(cli, dask, line, tmp_path, kind, words):
    dask.worker(other_trajeval(tmp_path / "other", kind))
    cli.refuses(f"{line} {dask.address}", f"worker has {words}")  # it joins after the run has begun
    cli.refuses(f"{line} {dask.address}", "the worker tcp://127.0.0.1", f"has {words}")


@pytest.mark.parametrize(("kind", "words"), [("none", "no trajeval"), ("version", "trajeval 0.0.7")])
def test_another_trajeval_on_the_scheduler(cli, line, tmp_path, kind, words):
    with Dask(other_trajeval(tmp_path / "other", kind)) as dask, dask.client():
        cli.refuses(f"{line} {dask.address}", f"the scheduler has {words}")


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGTERM], ids=["killed", "stopped"])
def test_a_scheduler_that_is_lost(dask, line, ending):
    command = [sys.executable, "-m", "trajeval", *line.split(), dask.address]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as run:
        with dask.client() as client:
            while run.poll() is None and not client.run_on_scheduler(
                lambda dask_scheduler: len(dask_scheduler.tasks)
            ):
                time.sleep(0.05)
        dask.scheduler.send_signal(ending)
        error = run.communicate(timeout=100)[1]
    assert run.returncode == 2 and "scheduler was lost" in error and "Traceback" not in error, error


def test_no_worker_comes(cli, dask, line):
    from dask import config

    with config.set({"trajeval.wait-for-workers": "1s"}):
        cli.refuses(f"{line} {dask.address}", "no worker for 1 seconds")


def test_a_cluster_that_scales_up_from_no_workers():
    from distributed import Client, LocalCluster

    settings = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=0, threads_per_worker=1, processes=False, **settings) as cluster:
        cluster.adapt(minimum=0, maximum=1, interval="100ms", wait_count=50)
        with Client(cluster, set_as_default=False) as client:
            found = trajeval.score(parts("p", True), save("t.parquet", TRUTH), scheduler=client, **OPTIONS)
    assert_same(found, trajeval.score(SCORES, TRUTH, **OPTIONS))


def test_parts_on_an_s3_server(cli, dask):
    parts("up/p", True), save("up/p/_SUCCESS", ""), save("up/t.parquet", TRUTH), save("up/p.npy", SCORES)
    expected = trajeval.score(SCORES, TRUTH, **OPTIONS)
    dask.worker()
    with s3_bucket() as bucket:
        bucket.upload("up")
        truth = bucket.url("up/t.parquet")
        for preds in ("up/p", "up/p/part-*.parquet", "up/p.npy"):
            assert_same(trajeval.score(bucket.url(preds), truth, **OPTIONS), expected)
        assert_same(trajeval.score(bucket.url("up/p"), truth, scheduler=dask.address, **OPTIONS), expected)
        assert "hush" not in cli.refuses(["score", bucket.url("absent"), truth], f"s3://{bucket.name}/absent")
