"""Scoring batches of tensors inside a training loop. Imports and loading are not timed."""

import time
from functools import partial
from statistics import median

import numpy as np
import torch

from benchmarks.peers.formulas import from_histogram


def with_evaluator(topk, batches, further):
    import trajeval

    metrics = ["Precision", "Recall", "F1", "MRR", "MAP", "NDCG", *further]
    evaluator = trajeval.Evaluator(topk=topk, metrics=metrics)
    for scores, labels in batches:
        evaluator.update(scores, labels)
    return evaluator.result().metrics


def with_topk(topk, batches, further):
    hits, covered = 0, torch.zeros((len(topk), batches[0][0].shape[1]), dtype=torch.bool)
    for scores, labels in batches:
        top = scores.topk(max(topk)).indices
        hits += (top == labels[:, None]).sum(0)
        if further:
            for seen, k in zip(covered, topk, strict=True):
                seen[top[:, :k]] = True
    metrics = from_histogram(topk, enumerate(hits.tolist(), 1), sum(len(labels) for _, labels in batches))
    coverage = {f"Coverage@{k}": seen.double().mean().item() for seen, k in zip(covered, topk, strict=True)}
    return metrics | coverage if further else metrics


def timed(score, topk, preds, truth, size, *further):
    """`further` may name Coverage."""
    tensors = (torch.from_numpy(np.load(path)).split(int(size)) for path in (preds, truth))
    batches, times = list(zip(*tensors, strict=True)), []
    for _ in range(4):
        start = time.perf_counter()
        metrics = score(topk, batches, further)
        times.append(time.perf_counter() - start)
    return {**metrics, "seconds": median(times[1:])}


evaluator = partial(timed, with_evaluator)
torch_topk = partial(timed, with_topk)
