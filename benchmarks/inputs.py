"""Write input files: `python -m benchmarks.inputs SCALE DATASET/FILE...`, below the current folder."""

import shutil
import sys
from dataclasses import replace
from pathlib import Path

import ml_dtypes
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import scipy.sparse
from safetensors.numpy import save_file

from benchmarks import trained
from benchmarks.datasets import DATASETS, LIST_LENGTH


def as_lists(matrix):
    offsets = np.arange(0, matrix.size + 1, matrix.shape[1], dtype=np.int32)
    return pa.ListArray.from_arrays(offsets, matrix.ravel())


def score_column(data):
    return pa.table({"scores": as_lists(data.scores())})


def score_columns(data):
    return pa.table({str(i): column for i, column in enumerate(np.asfortranarray(data.scores()).T)})


def user_per_row(data):
    rng = np.random.default_rng(6)
    users = {"user_id": rng.permutation(data.rows), "weekday": rng.integers(7, size=data.rows)}
    return pa.table({**users, "label": data.labels})


def rankings(data, model=0, **columns):
    return pa.table({**columns, "ranking": as_lists(data.ranking(model))})


def labelled(data):
    return rankings(data, label=data.labels)


def text_ids(data):
    """Name locations by 24 hexadecimal digits, as Foursquare does."""
    rng = np.random.default_rng(7)
    names = pa.array([rng.bytes(12).hex() for _ in range(data.locations)], pa.large_string())
    lists = as_lists(data.ranking())
    ranking = pa.ListArray.from_arrays(lists.offsets, names.take(lists.values))
    return pa.table({"label": names.take(data.labels), "ranking": ranking})


def list_cells(data):
    items = pl.col("ranking").cast(pl.List(pl.String)).list.join(", ")
    return pl.from_arrow(labelled(data)).with_columns(ranking=pl.format("[{}]", items))


def keyed_truth(data, key):
    return pa.table({key: np.arange(data.rows), "label": data.labels})


def shuffled_truth(data):
    return keyed_truth(data, "id").take(np.random.default_rng(8).permutation(data.rows))


def long_table(data):
    gaps = np.random.default_rng(9).uniform(0.01, 1, (data.rows, LIST_LENGTH))
    columns = {
        "query_id": np.arange(data.rows).repeat(LIST_LENGTH),
        "location_id": data.ranking().ravel(),
        "score": (LIST_LENGTH - gaps.cumsum(axis=1)).round(4).ravel(),
    }
    return pa.table(columns)


def trec_run(data):
    rank = pl.int_range(pl.len()) % LIST_LENGTH + 1
    fields = "query_id", pl.lit("Q0").alias("unused"), "location_id", rank.alias("rank"), "score"
    return pl.from_arrow(long_table(data)).select(*fields, run=pl.lit("model"))


def trec_qrels(data):
    return pl.DataFrame({"query": np.arange(data.rows), "unused": 0, "doc": data.labels, "grade": 1})


def latest_visits(data):
    columns = {name: data.history[name][-data.rows :] for name in ("user_id", "time")}
    return pa.table({**columns, "label": data.labels})


def places(data):
    lat, lon = np.random.default_rng(14).uniform(40, 41, (2, data.locations))
    return pa.table({"id": np.arange(data.locations), "lat": lat, "lon": lon})


def write_parts(table, folder):
    folder.mkdir()
    size = max(len(table) // 2_000, 100)
    for part, start in enumerate(range(0, len(table), size)):
        pq.write_table(table.slice(start, size), folder / f"part-{part:04}.parquet")


def write_trec(frame, path):
    frame.write_csv(path, separator=" ", include_header=False)


WRITERS = {
    ".npy": lambda array, path: np.save(path, array),
    ".npz": lambda matrix, path: scipy.sparse.save_npz(path, matrix),
    ".safetensors": lambda array, path: save_file({"scores": array}, path),
    ".parquet": lambda table, path: (
        table.write_parquet(path) if isinstance(table, pl.DataFrame) else pq.write_table(table, path)
    ),
    ".csv": lambda table, path: pl.DataFrame(table).write_csv(path),
    ".jsonl": lambda table, path: pl.DataFrame(table).write_ndjson(path),
    ".trec": write_trec,
    ".qrels": write_trec,
    "": write_parts,
}

CONTENTS = {
    "scores.npy": lambda data: data.scores(),
    "scores-b.npy": lambda data: data.scores(model=1),
    "float16.npy": lambda data: data.scores().astype(np.float16),
    "float64.npy": lambda data: data.scores().astype(np.float64),
    "bfloat16.safetensors": lambda data: data.scores().astype(ml_dtypes.bfloat16),
    "counts.npy": lambda data: data.counts(),
    "scores.parquet": score_column,
    "polars.parquet": lambda data: pl.from_arrow(score_column(data)),
    "wide.parquet": score_columns,
    "wide.csv": score_columns,
    "labels.npy": lambda data: data.labels,
    "labels-x8.npy": lambda data: np.tile(data.labels, 8),
    "sets.npy": lambda data: data.sets,
    "sets.parquet": lambda data: pa.table({"label": as_lists(data.sets)}),
    "places.parquet": places,
    "labels.parquet": lambda data: pa.table({"label": data.labels}),
    "users.parquet": user_per_row,
    "ranking.parquet": rankings,
    "ranking-b.parquet": lambda data: rankings(data, model=1),
    "labelled.parquet": labelled,
    "labelled.csv": list_cells,
    "labelled.jsonl": labelled,
    "parts": labelled,
    "text.parquet": text_ids,
    "keyed.parquet": lambda data: rankings(data, id=np.arange(data.rows)),
    "shuffled.parquet": shuffled_truth,
    "long.parquet": long_table,
    "queries.parquet": lambda data: keyed_truth(data, "query_id"),
    "run.trec": trec_run,
    "truth.qrels": trec_qrels,
    "seen.npy": lambda data: data.seen(),
    "train.npz": lambda data: trained.split(data)[0],
    "test.npz": lambda data: trained.split(data)[1],
    "first.npy": trained.first_test_visits,
    "als-users.npy": lambda data: trained.factors(data, "als")[0],
    "als-items.npy": lambda data: trained.factors(data, "als")[1],
    "bpr-users.npy": lambda data: trained.factors(data, "bpr")[0],
    "bpr-items.npy": lambda data: trained.factors(data, "bpr")[1],
    "history.parquet": lambda data: pa.table(data.history),
    "latest.parquet": latest_visits,
    "reference.csv": lambda data: data.points(model=0),
    "generated.csv": lambda data: data.points(model=1),
}


def link_eight_times(matrix, folder, scale):
    if not matrix.exists():
        make(matrix, scale)
    folder.mkdir()
    for part in range(8):
        (folder / f"part-{part}{matrix.suffix}").hardlink_to(matrix)


def make(path, scale):
    """Write one input under a draft name first, so that an interrupted run caches nothing."""
    data = DATASETS[path.parent.name]
    data = replace(data, rows=max(10, round(data.rows * scale)))
    draft = path.with_name(f"draft-{path.name}")
    shutil.rmtree(draft, ignore_errors=True)
    path.parent.mkdir(exist_ok=True)
    if path.suffix == ".x8":
        matrix = next(name for name in CONTENTS if Path(name).stem == path.stem)
        link_eight_times(path.with_name(matrix), draft, scale)
    else:
        WRITERS[path.suffix](CONTENTS[path.name](data), draft)
    draft.rename(path)


if __name__ == "__main__":
    for name in sys.argv[2:]:
        if not Path(name).exists():
            print(f"making {name}", file=sys.stderr)
            make(Path(name), float(sys.argv[1]))
