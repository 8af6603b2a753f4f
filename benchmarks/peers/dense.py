"""Scripts that score a matrix with one column per location."""

import os
import sys

from benchmarks.peers.formulas import from_histogram, from_hits

BLOCK_VALUES = 1 << 19


def load(path):
    """Map an NPY file, or the bits of the one bfloat16 array in a safetensors file."""
    import numpy as np

    if path.endswith(".npy"):
        return np.asarray(np.load(path, mmap_mode="c"))
    import json

    with open(path, "rb") as file:
        shape = json.loads(file.read(int.from_bytes(file.read(8), "little")))["scores"]["shape"]
        return np.asarray(np.memmap(path, np.uint16, "r", file.tell(), tuple(shape)))


def load_parts(path):
    return (
        [load(f"{path}/{name}") for name in sorted(os.listdir(path))] if os.path.isdir(path) else [load(path)]
    )


def blocks(matrices, labels):
    """Yield scores in pieces that stay in cache, each with the column of its true scores."""
    import numpy as np

    labels = labels.ravel()
    for matrix in matrices:
        step = len(matrix) if matrix.flags.f_contiguous else max(1, BLOCK_VALUES // matrix.shape[1])
        for start in range(0, len(matrix), step):
            block = matrix[start : start + step]
            if block.dtype == np.uint16:
                block = np.left_shift(block, 16, dtype=np.uint32).view(np.float32)
            elif block.dtype == np.float16:
                block = block.astype(np.float32)
            yield block, block[np.arange(len(block)), labels[: len(block)]][:, None]
            labels = labels[len(block) :]


def by_counting(topk, matrices, labels):
    import numpy as np

    above = [(block > true).sum(axis=1, dtype=np.int32) for block, true in blocks(matrices, labels)]
    return from_histogram(topk, enumerate(np.bincount(np.concatenate(above))[: max(topk)], 1), len(labels))


def by_lookup(topk, top, truth):
    truth = truth.reshape(len(top), -1)
    return from_hits(topk, (top[:, :, None] == truth[:, None, :]).any(axis=2), truth.shape[1])


def count(topk, preds, truth):
    return by_counting(topk, load_parts(preds), load(truth))


def expected_ties(topk, preds, truth):
    """Spread each row evenly over the ranks that its tie covers."""
    import numpy as np

    counts = [
        [mask.sum(axis=1, dtype=np.int32) for mask in (block > true, block >= true)]
        for block, true in blocks(load_parts(preds), load(truth))
    ]
    above, last = np.concatenate(counts, axis=1)
    ranks = range(1, max(topk) + 1)
    histogram = [(rank, (((above < rank) & (rank <= last)) / (last - above)).sum()) for rank in ranks]
    return from_histogram(topk, histogram, len(above))


def argpartition(topk, preds, truth):
    import numpy as np

    scores, k = load(preds), max(topk)
    top = np.argpartition(scores, -k, axis=1)[:, -k:]
    order = np.argsort(-np.take_along_axis(scores, top, axis=1), axis=1)
    return by_lookup(topk, np.take_along_axis(top, order, axis=1), load(truth))


def topk(topk, preds, truth):
    import torch

    return by_lookup(topk, torch.from_numpy(load(preds)).topk(max(topk)).indices.numpy(), load(truth))


def pipe(topk, _, truth):
    import numpy as np

    stream = sys.stdin.buffer
    np.lib.format.read_magic(stream)
    (_, width), _, dtype = np.lib.format.read_array_header_1_0(stream)
    buffer = np.empty((max(1, BLOCK_VALUES // width), width), dtype)
    sizes = iter(lambda: stream.readinto(buffer), 0)
    return by_counting(topk, (buffer[: size // buffer[0].nbytes] for size in sizes), load(truth))


def polars(topk, preds, truth):
    import polars as pl

    chunks = pl.read_parquet(preds)["scores"].get_chunks()
    matrices = (chunk.explode().to_numpy().reshape(len(chunk), -1) for chunk in chunks)
    return by_counting(topk, matrices, pl.read_parquet(truth)["label"].to_numpy())


def iter_batches(topk, preds, truth):
    import numpy as np
    import pyarrow.parquet as pq

    batches = pq.ParquetFile(preds, pre_buffer=False, buffer_size=1 << 20).iter_batches(256)
    matrices = (np.from_dlpack(batch["scores"].flatten()).reshape(len(batch), -1) for batch in batches)
    labels = pq.ParquetFile(truth).read()["label"].combine_chunks()
    return by_counting(topk, matrices, np.from_dlpack(labels))


def duckdb(topk, preds, truth):
    import duckdb

    histogram = duckdb.sql(f"""
        SELECT 1 + len(list_filter(scores, lambda score: score > own)), count(*)
        FROM (SELECT scores, scores[label + 1] AS own FROM '{preds}' POSITIONAL JOIN '{truth}')
        GROUP BY ALL
    """).fetchall()
    return from_histogram(topk, histogram, sum(rows for _, rows in histogram))


def polars_wide(topk, preds, truth):
    import polars as pl

    frame = pl.read_csv(preds) if preds.endswith(".csv") else pl.read_parquet(preds)
    return by_counting(topk, [frame.to_numpy()], pl.read_parquet(truth)["label"].to_numpy())
