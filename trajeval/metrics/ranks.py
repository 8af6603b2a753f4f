"""The metrics of placements."""

from collections.abc import Callable

import numpy as np

from trajeval.core.arrays import Array
from trajeval.core.placements import Placements, discount, reciprocal, sum_over_ranks
from trajeval.metrics.metric import CombinedMetric, CutOff, Need, PlacementMetric


def _hits(placed: Placements, k: int | Array) -> Array:
    return placed.within(k) / placed.span


def _precision(placed: Placements, k: int) -> Array:
    return placed.per_row(_hits(placed, k)) / k


def _recall(placed: Placements, k: int) -> Array:
    return placed.per_row(_hits(placed, k), placed.size)


def _r_precision(placed: Placements, k: int) -> Array:
    return placed.per_row(_hits(placed, placed.size[placed.row]), placed.size)


def _auc(placed: Placements, k: int) -> Array:
    """A true location that is not ranked loses all its pairs, and one with no others to beat wins."""
    ranked = np.bincount(placed.row, minlength=placed.rows)
    others = (placed.candidates - ranked)[placed.row]
    lost = (placed.above - placed.earlier) + (placed.span - placed.peers) / 2
    return placed.per_row(1 - lost / np.maximum(others, 1), placed.size)


def _harmonic_mean(precision: Array, recall: Array) -> Array:
    total = precision + recall
    return np.asarray(2 * precision * recall / np.where(total > 0, total, 1))


def _reciprocal_rank(placed: Placements, k: int) -> Array:
    return placed.first_hit(k, reciprocal)


def _any_hit(placed: Placements, k: int) -> Array:
    return placed.first_hit(k)


def _precision_at_hit(placed: Placements, k: int) -> Array:
    """At the j-th rank of its tie, a hit has (j - 1)(peers - 1)/(span - 1) true peers before it."""
    within = placed.within(k)
    harmonic = sum_over_ranks(reciprocal, placed.above, within)
    crowd = (placed.peers - 1) / np.maximum(placed.span - 1, 1)
    behind_peers = crowd * (within - (placed.above + 1) * harmonic)
    return np.asarray(((placed.earlier + 1) * harmonic + behind_peers) / placed.span)


def _average_precision(placed: Placements, k: int) -> Array:
    return placed.per_row(_precision_at_hit(placed, k), np.minimum(placed.size, k))


def _average_precision_trec(placed: Placements, k: int) -> Array:
    return placed.per_row(_precision_at_hit(placed, k), placed.size)


def _exponential_gain(grade: Array, best: Array) -> Array:
    """2^grade - 1, scaled by 2^-best so that large grades cannot overflow."""
    return np.asarray(np.exp2(grade - best) * -np.expm1(-grade * np.log(2)))


def _ndcg(placed: Placements, k: int, gain: Callable[[Array, Array], Array] = _exponential_gain) -> Array:
    """`gain` takes a grade and the best grade of its row."""
    discounts = placed.weight_of_hit(k, discount)
    if placed.truth.grades is None:
        best_ranks = np.minimum(placed.size, k)
        return placed.per_row(discounts, sum_over_ranks(discount, np.zeros_like(best_ranks), best_ranks))
    ideal = placed.ideal.head(k)
    best = np.append(ideal.values, 0)[ideal.offsets[:-1]]
    ideal_gains = gain(ideal.values, ideal.spread(best)) * discount(ideal.slot_index() + 1.0)
    ideal_dcg = np.bincount(ideal.row_index(), ideal_gains, placed.rows)
    return placed.per_row(gain(placed.grade, best[placed.row]) * discounts, ideal_dcg)


def _ndcg_trec(placed: Placements, k: int) -> Array:
    return _ndcg(placed, k, gain=np.divide)


PRECISION = PlacementMetric(
    name="Precision",
    definition="hits / K, also when fewer than K locations exist",
    agrees_with="LibCity, Noether",
    aliases=("P",),
    row_values=_precision,
    ignores_order=True,
    cut_off=CutOff.FINITE,
)
RECALL = PlacementMetric(
    name="Recall",
    definition="hits / true locations",
    agrees_with="LibCity, trec_eval",
    aliases=("R",),
    row_values=_recall,
    ignores_order=True,
)
METRICS = (
    PRECISION,
    RECALL,
    CombinedMetric(
        name="F1",
        definition="2PR / (P + R) of the mean Precision and mean Recall",
        agrees_with="LibCity",
        of=(PRECISION, RECALL),
        combine=_harmonic_mean,
        ignores_order=True,
        cut_off=CutOff.FINITE,
    ),
    PlacementMetric(
        name="MRR",
        definition="1 / rank of the first hit, else 0",
        agrees_with="LibCity",
        row_values=_reciprocal_rank,
    ),
    PlacementMetric(
        name="MAP",
        definition="sum of the precision at each hit, over min(K, true locations)",
        agrees_with="LibCity, Spark, Noether at @all",
        row_values=_average_precision,
    ),
    PlacementMetric(
        name="NDCG",
        definition="DCG with gain 2^grade - 1 and discount log2(rank + 1), over the ideal DCG at K",
        agrees_with="LibCity, Noether, Spark",
        row_values=_ndcg,
        uses_gains=True,
    ),
    PlacementMetric(
        name="Acc",
        definition="1 if there is any hit",
        agrees_with="mobility papers",
        aliases=("Accuracy", "Hit", "HR", "HitRate", "hit_rate", "Success"),
        row_values=_any_hit,
        ignores_order=True,
    ),
    PlacementMetric(
        name="MAP_trec",
        definition="MAP over all true locations, not min(K, true locations)",
        agrees_with="trec_eval, ranx",
        aliases=("map_cut",),
        row_values=_average_precision_trec,
    ),
    PlacementMetric(
        name="NDCG_trec",
        definition="NDCG with the grade itself as gain",
        agrees_with="trec_eval, ranx",
        aliases=("ndcg_cut",),
        row_values=_ndcg_trec,
        uses_gains=True,
    ),
    PlacementMetric(
        name="RPrecision",
        definition="Precision at K = the number of true locations; no K",
        agrees_with="trec_eval, ranx",
        aliases=("Rprec", "R-Precision"),
        row_values=_r_precision,
        cut_off=CutOff.TRUTH_SIZE,
    ),
    PlacementMetric(
        name="AUC",
        definition="share of (true, other) pairs in the right order, a tie counting half; no K",
        agrees_with="scikit-learn",
        row_values=_auc,
        cut_off=CutOff.EVERY_RANK,
        needs=frozenset({Need.ALL_SCORES}),
    ),
)
