"""A slow, plain reference: rank in every order that the ties allow, and apply the textbook formulas."""

from collections import Counter
from itertools import groupby, permutations, product
from math import asin, cos, inf, isnan, log2, radians, sin, sqrt
from statistics import fmean

ROW_METRICS = ["Precision", "Recall", "MRR", "MAP", "NDCG", "Acc", "MAP_trec", "NDCG_trec"]


def as_grades(truth):
    if isinstance(truth, dict):
        return {item: grade for item, grade in truth.items() if grade > 0}
    return dict.fromkeys(truth if isinstance(truth, list | set | tuple) else [truth], 1)


def list_value(metric, ranking, truth, k):
    grades = as_grades(truth)
    k = inf if k == "all" else k
    if metric == "AUC":
        return auc(ranking, grades)
    hits = [
        (rank, grades[item])
        for rank, item in enumerate(ranking, 1)
        if rank <= k and item in grades and item not in ranking[: rank - 1]
    ]
    if not hits:
        return 0.0
    precisions = sum(found / rank for found, (rank, _) in enumerate(hits, 1))
    best = [(rank, grade) for rank, grade in enumerate(sorted(grades.values(), reverse=True), 1) if rank <= k]

    def ndcg(gain):
        dcg, ideal = (sum(gain(grade) / log2(rank + 1) for rank, grade in some) for some in (hits, best))
        return dcg / ideal

    return {
        "Precision": len(hits) / k,
        "Recall": len(hits) / len(grades),
        "MRR": 1 / hits[0][0],
        "MAP": precisions / min(k, len(grades)),
        "MAP_trec": precisions / len(grades),
        "NDCG": ndcg(lambda grade: 2**grade - 1),
        "NDCG_trec": ndcg(lambda grade: grade),
        "Acc": 1.0,
        "RPrecision": sum(rank <= len(grades) for rank, _ in hits) / len(grades),
    }[metric]


def auc(ranking, true):
    """A true id that is not ranked loses to all others. With no others, a ranked one wins."""
    others = [item for item in ranking if item not in true]
    wins = [
        fmean([ranking.index(item) < ranking.index(other) for other in others] or [1])
        if item in ranking
        else 0
        for item in true
    ]
    return fmean(wins or [0])


def orders(scores):
    """Every ranking of the ids in `scores`, a dict or a list. NaN ranks last."""
    scores = scores if isinstance(scores, dict) else dict(enumerate(scores))

    def key(item):
        return (1, 0) if isnan(scores[item]) else (0, -scores[item])

    ties = [list(items) for _, items in groupby(sorted(scores, key=key), key)]
    return [[item for tie in order for item in tie] for order in product(*map(permutations, ties))]


def row_value(metric, scores, truth, k, ties="expected"):
    values = [list_value(metric, ranking, truth, k) for ranking in orders(scores)]
    return {"expected": fmean, "optimistic": max, "pessimistic": min}[ties](values)


def means(rows, truths, topk, value=row_value, **options):
    """Every rank-based metric at every K, by its label."""
    found = {}
    for k in topk:
        for metric in ROW_METRICS:
            if (metric, k) != ("Precision", "all"):
                values = [
                    value(metric, row, truth, k, **options) for row, truth in zip(rows, truths, strict=True)
                ]
                found[f"{metric}@{k}"] = fmean(values)
        if k != "all":
            precision, recall = found[f"Precision@{k}"], found[f"Recall@{k}"]
            found[f"F1@{k}"] = 2 * precision * recall / (precision + recall) if recall else 0.0
    return found


def gini(tops, locations):
    """The mean absolute difference between two locations' counts, over twice their mean."""
    counts = [sum(location in top for top in tops) for location in locations]
    return fmean(abs(one - other) for one in counts for other in counts) / (2 * fmean(counts))


def metres(start, end):
    """The haversine formula, for (lat, lon) in degrees."""
    (lat1, lon1), (lat2, lon2) = map(radians, start), map(radians, end)
    half = sin((lat2 - lat1) / 2) ** 2 + cos(lat1) * cos(lat2) * sin((lon2 - lon1) / 2) ** 2
    return 2 * 6_371_008.8 * asin(sqrt(half))


def revisit(top, user, visits):
    """`visits` are the (user, location) pairs that came before the row."""
    return fmean((user, location) in visits for location in set(top))


def novelty(top, visits):
    counts = Counter(location for _, location in visits)
    total = sum(count + 1 for count in counts.values())
    return fmean(-log2((counts[location] + 1) / total) for location in set(top))
