"""Scoring batches of tensors inside a training loop. Imports and loading are not timed."""

import time
from collections import Counter
from functools import partial
from statistics import median

import numpy as np
import torch

from benchmarks.peers.formulas import from_histogram


def evaluator(topk, batches):
    import trajeval

    evaluator = trajeval.Evaluator(topk=topk, metrics=["Precision", "Recall", "F1", "MRR", "MAP", "NDCG"])
    for scores, labels in batches:
        evaluator.update(scores, labels)
    return evaluator.result().metrics


def vectorised(topk, batches):
    hits = sum((scores.topk(max(topk)).indices == labels[:, None]).sum(0) for scores, labels in batches)
    return from_histogram(topk, enumerate(hits.tolist(), 1), sum(len(labels) for _, labels in batches))


def looped(topk, batches):
    ranks = Counter()
    for scores, labels in batches:
        for top, label in zip(scores.topk(max(topk)).indices.tolist(), labels.tolist(), strict=True):
            ranks[top.index(label) + 1 if label in top else None] += 1
    return from_histogram(topk, ranks.items(), ranks.total())


def timed(score, size, topk, *files):
    batches = list(zip(*(torch.from_numpy(np.load(path)).split(size) for path in files), strict=True))
    times = []
    for _ in range(4):
        start = time.perf_counter()
        metrics = score(topk, batches)
        times.append(time.perf_counter() - start)
    return {**metrics, "seconds": median(times[1:])}


evaluator_1024 = partial(timed, evaluator, 1024)
evaluator_32 = partial(timed, evaluator, 32)
topk_1024 = partial(timed, vectorised, 1024)
topk_loop_32 = partial(timed, looped, 32)
