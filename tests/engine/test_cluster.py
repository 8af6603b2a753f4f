"""A real Dask scheduler with two worker processes, and a real S3 server, all on loopback."""

import os
import socket
import subprocess
import sys
import threading
import time

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.fs
import pyarrow.parquet as pq
import pytest
from distributed import Client
from moto.server import ThreadedMotoServer

import trajeval
from tests.conftest import close, process, save

pytestmark = pytest.mark.xdist_group("servers")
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


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    port, folder = free_port(), tmp_path_factory.mktemp("dask")
    address, dask = f"tcp://127.0.0.1:{port}", [sys.executable, "-m", "dask"]
    quiet = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    commands = [
        ["scheduler", "--port", str(port), *quiet],
        *[["worker", address, "--nthreads", "1", "--no-nanny", *quiet]] * 2,
    ]
    servers = [
        subprocess.Popen(dask + command, cwd=folder, stderr=subprocess.DEVNULL) for command in commands
    ]
    try:
        with Client(address, timeout=60, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=60)
            yield address, client, servers[1:]
    finally:
        for server in servers:
            server.kill()
            server.wait()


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


def test_parts_on_an_s3_server(cli, monkeypatch):
    server = ThreadedMotoServer("127.0.0.1", port := free_port(), verbose=False)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    server.start()
    try:
        settings = f"?endpoint_override=127.0.0.1:{port}&scheme=http&region=us-east-1"
        store, _ = pyarrow.fs.FileSystem.from_uri(
            f"s3://dummy:hush@runs{settings}&allow_bucket_creation=true"
        )
        store.create_dir("runs")
        parts("up/p", True), save("up/p/_SUCCESS", ""), save("up/t.parquet", TRUTH), save("up/p.npy", SCORES)
        pyarrow.fs.copy_files("up", "runs", destination_filesystem=store)
        url = f"s3://dummy:hush@runs/{{}}{settings}".format
        for preds in ("p", "p/part-*.parquet", "p.npy"):
            assert_same(
                trajeval.score(url(preds), url("t.parquet"), **OPTIONS),
                trajeval.score(SCORES, TRUTH, **OPTIONS),
            )
        assert "hush" not in cli.refuses(["score", url("absent"), url("t.parquet")], "s3://runs/absent")
    finally:
        server.stop()
