"""The six metrics, from where the true locations were ranked."""

from math import log2


def named(k, precision, recall, mrr, average_precision, ndcg):
    f1 = 2 * precision * recall / (precision + recall or 1)
    values = {"Precision": precision, "Recall": recall, "F1": f1}
    values |= {"MRR": mrr, "MAP": average_precision, "NDCG": ndcg}
    return {f"{name}@{k}": float(value) for name, value in values.items()}


def from_histogram(topk, histogram, rows):
    """One label per row: `histogram` has pairs of a rank, counted from 1, and its number of rows."""
    shares = [(int(rank), count / rows) for rank, count in histogram if rank]
    metrics = {}
    for k in topk:
        top = [(rank, share) for rank, share in shares if rank <= k]
        recall = sum(share for _, share in top)
        mrr = sum(share / rank for rank, share in top)
        metrics |= named(k, recall / k, recall, mrr, mrr, sum(share / log2(rank + 1) for rank, share in top))
    return metrics


def from_hits(topk, hits, truths):
    """`hits` marks the true ones among each row's top locations; every row has `truths` in all."""
    import numpy as np

    if truths == 1:
        return from_histogram(topk, enumerate(hits.sum(axis=0), 1), len(hits))
    metrics = {}
    for k in topk:
        top, rank, ideal = hits[:, :k], np.arange(1, k + 1), min(k, truths)
        discount, rate = 1 / np.log2(rank + 1), top.mean(axis=0)
        mrr = (top / rank).max(axis=1).mean()
        average_precision = (top * top.cumsum(axis=1) / rank).sum(axis=1).mean() / ideal
        ndcg = rate @ discount / discount[:ideal].sum()
        metrics |= named(k, rate.mean(), rate.sum() / truths, mrr, average_precision, ndcg)
    return metrics
