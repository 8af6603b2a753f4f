"""Time features through the command, `score` and `Evaluator`: `python -m benchmarks.features [NAME...]`.

There is no peer and no target. The table shows which feature or interface is out of line with the others.
The exit status is 1 if the interfaces disagree.
"""

import json
import os
import shlex
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa
import scipy.sparse

import trajeval
from benchmarks.contest import agree
from benchmarks.inputs import WRITERS, as_lists
from benchmarks.measure import Timing, run
from benchmarks.workloads import Command

SIZES, PLACES, BATCH = (700, 60_000), 3_100, 200
USUAL = {"topk": [1, 5, 20], "metrics": ["Recall", "NDCG", "MRR"]}


@dataclass
class Feature:
    """Inputs are named by their keys in `make_inputs`."""

    name: str
    preds: str = "scores"
    truth: str = "labels"
    inputs: dict[str, str] = field(default_factory=dict)
    options: dict[str, object] = field(default_factory=dict)


HISTORY, PLACED, ITEMS = {"history": "history"}, {"locations": "places"}, {"items": "items"}
FEATURES = [
    Feature("plain"),
    Feature("keyed table", "ranking", "visits"),
    Feature("text ids", "text ranking", "text labels"),
    Feature("long table", "long", "visits"),
    Feature("trec ties", "long", "visits", options={"ties": "trec"}),
    Feature("sparse truth", truth="sparse"),
    Feature("min grade", truth="sparse", options={"min_grade": 2}),
    Feature("grid cells", "cells", "true cells"),
    Feature("lower is better", options={"lower_is_better": True}),
    Feature("nan last", options={"nan": "last"}),
    Feature("sequences", "steps", "step labels", options={"steps": "all", "ignore_label": "none"}),
    Feature("intervals by user", truth="visits", options={"ci": True}),
    Feature("quantile slices", truth="visits", options={"by": "time:4"}),
    Feature("history slices", truth="visits", inputs=HISTORY, options={"by": ["visit", "popularity"]}),
    Feature("exclude seen", truth="visits", inputs=HISTORY, options={"exclude_seen": True}),
    Feature("exclude by user", truth="visits", inputs={"exclude": "seen"}),
    Feature("exclude ids", options={"exclude_id": [0, 1]}),
    Feature("negatives", options={"negatives": 100}),
    Feature("embeddings", "vectors", inputs=ITEMS),
    Feature("embeddings, l2", "vectors", inputs=ITEMS, options={"similarity": "l2"}),
    Feature("embeddings, Coverage", "vectors", inputs=ITEMS, options={"metrics": ["Coverage"]}),
    Feature("AUC", options={"metrics": ["AUC"]}),
    Feature("MacroF1", options={"metrics": ["Recall", "MacroF1"]}),
    Feature("Coverage and Gini", options={"metrics": ["Coverage", "Gini"]}),
    Feature("Distance", inputs=PLACED, options={"metrics": ["Distance", "MedianDistance"]}),
    Feature(
        "Revisit and Novelty", truth="visits", inputs=HISTORY, options={"metrics": ["Revisit", "Novelty"]}
    ),
]


def make_inputs(rows):
    """A model of vectors, whose users keep to a few places, in every layout."""
    rng = np.random.default_rng(rows)
    users = max(20, rows // 37)
    haunts = rng.zipf(1.2, (users, 24)) % PLACES
    user = rng.integers(users, size=9 * rows)
    place = np.where(rng.random(9 * rows) < 0.7, haunts[user, rng.integers(24, size=9 * rows)], user * 7)
    place = np.where(rng.random(9 * rows) < 0.1, rng.integers(PLACES, size=9 * rows), place) % PLACES
    seconds = 1_600_000_000 + rng.integers(1, 900, 9 * rows).cumsum()
    log = pa.table({"user_id": user, "time": seconds, "location_id": place})
    labels, key = place[-rows:], np.arange(rows)

    items = (rng.normal(size=(PLACES, 48)) * rng.lognormal(0, 0.2, (PLACES, 1))).astype(np.float32)
    vectors = 0.35 * items[labels] + rng.standard_normal((rows, 48), np.float32)
    scores = vectors @ items.T
    top = np.argsort(-scores, axis=1)[:, :30].copy()
    words = pa.array([f"venue-{at * 7919:x}" for at in range(PLACES)])
    lists, top_scores = as_lists(top), np.take_along_axis(scores, top, axis=1)
    true = np.column_stack([labels, top[:, 9], rng.integers(PLACES, size=(rows, 4))])
    grades = scipy.sparse.csr_array(
        (rng.integers(1, 3, true.size), (key.repeat(6), true.ravel())), scores.shape
    )
    return {
        "scores": scores,
        "labels": labels,
        "vectors": vectors,
        "items": items,
        "sparse": grades,
        "steps": scores.reshape(-1, 10, PLACES),
        "step labels": labels.reshape(-1, 10),
        "cells": np.stack(np.divmod(top, 60), axis=-1),
        "true cells": np.stack(np.divmod(labels, 60), axis=-1),
        "ranking": pa.table({"id": key, "ranking": lists}),
        "text ranking": pa.table(
            {"ranking": pa.ListArray.from_arrays(lists.offsets, words.take(lists.values))}
        ),
        "text labels": pa.table({"label": words.take(labels)}),
        "long": pa.table(
            {"id": key.repeat(30), "item_id": top.ravel(), "score": top_scores.round(1).ravel()}
        ),
        "visits": log[-rows:].rename_columns(["user_id", "time", "label"]).append_column("id", [key]),
        "history": log[:-rows],
        "seen": pa.table(
            {"user_id": np.arange(users).repeat(40), "item_id": rng.integers(PLACES, size=40 * users)}
        ),
        "places": pa.table({"id": np.arange(PLACES), "lat": rng.random(PLACES), "lon": rng.random(PLACES)}),
    }


def save(name, content, folder):
    suffix = {pa.Table: ".parquet", np.ndarray: ".npy", scipy.sparse.csr_array: ".npz"}[type(content)]
    WRITERS[suffix](content, folder / f"{name}{suffix}")
    return f"{name}{suffix}"


def by_command_line(feature, paths, folder):
    words = ["trajeval", "score", paths[feature.preds], paths[feature.truth], "--json"]
    given = USUAL | feature.options | {keyword: paths[name] for keyword, name in feature.inputs.items()}
    for keyword, value in given.items():
        values = [] if value is True else value if isinstance(value, list) else [value]
        words += [f"--{keyword.replace('_', '-')}", *map(str, values)]
    timing = Timing("command line")
    run(Command(timing.name, shlex.join(words)), folder, timing)
    if timing.error:
        sys.exit(f"{feature.name}: {timing.error}")
    return timing.seconds, timing.metrics


def by_score(preds, truth, keywords):
    return trajeval.score(preds, truth, **keywords).metrics


def by_evaluator(preds, truth, keywords):
    evaluator, rows = trajeval.Evaluator(**keywords), truth.shape[0]
    lines = preds.shape[0] // rows  # of each row, in a long table
    for start in range(0, rows, BATCH):
        evaluator.update(preds[start * lines : (start + BATCH) * lines], truth[start : start + BATCH])
    return evaluator.result().metrics


def in_process(interface, feature, inputs):
    """The second call, since the first one imports."""
    keywords = USUAL | feature.options | {keyword: inputs[name] for keyword, name in feature.inputs.items()}
    for _ in range(2):
        start = time.perf_counter()
        metrics = interface(inputs[feature.preds], inputs[feature.truth], keywords)
    return time.perf_counter() - start, metrics


def main():
    features = [feature for feature in FEATURES if feature.name in sys.argv[1:]] or FEATURES
    cells, disagreeing = {feature.name: [] for feature in features}, []
    for rows in SIZES:
        inputs = make_inputs(rows)
        with tempfile.TemporaryDirectory() as folder:
            paths = {name: save(name, content, Path(folder)) for name, content in inputs.items()}
            os.sync()  # writing them back would slow the first features
            for feature in features:
                found = [by_command_line(feature, paths, folder)]
                found += [in_process(interface, feature, inputs) for interface in (by_score, by_evaluator)]
                cells[feature.name] += [f"{seconds * 1000:,.0f}" for seconds, _ in found]
                if not all(agree(found[0][1], metrics, 1e-9) for _, metrics in found):
                    disagreeing.append(f"{feature.name}: {json.dumps([metrics for _, metrics in found])}")
    titles = [f"{name}, {rows:,} rows" for rows in SIZES for name in ("Command", "`score`", "`Evaluator`")]
    for line in (["Milliseconds", *titles], ["---"] * 7, *([name, *times] for name, times in cells.items())):
        print(f"| {' | '.join(line)} |")
    return "\n".join(disagreeing) or 0


if __name__ == "__main__":
    sys.exit(main())
