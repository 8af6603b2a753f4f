"""Paired tests on the differences between two runs, and Holm's correction."""

from collections.abc import Sequence

import numpy as np

from trajeval.core.arrays import Array
from trajeval.core.room import require_room_for
from trajeval.stats.intervals import Estimate

RESAMPLES = 10_000
NOISE = 1e-12  # values this close are equal; their last digits depend on the order of a sum


def t_test(differences: Estimate, changed_rows: Array) -> Array:
    """Two-sided p-values; NaN where there is one cluster. `changed_rows` counts the rows that differ."""
    p_values = _two_sided(differences)
    if differences.dominated:
        slices, dominant_mean, others = differences.dominated
        of_others = _two_sided(others)
        one_sided = np.where(dominant_mean * others.mean > 0, of_others / 2, 1 - of_others / 2)
        p_values[:, slices] = np.where(np.abs(dominant_mean) <= NOISE, of_others, one_sided)
    # A few changed rows often leave next to no spread by chance, and can say no more than their signs do.
    return np.asarray(np.maximum(p_values, _chance_of_one_sign(changed_rows)))


def _two_sided(differences: Estimate) -> Array:
    require_room_for("scipy.special")
    from scipy.special import stdtr  # slow to import, and most runs have no test

    assert differences.uncertainty is not None
    mean, (error, freedom, clusters) = np.abs(differences.mean), differences.uncertainty
    no_spread = error <= NOISE * np.maximum(mean, 1)
    p_values = 2 * stdtr(freedom, -mean / np.where(no_spread, np.nan, error))
    # With no spread t is infinite, however few the clusters. All that is known is that they share a sign.
    return np.where(no_spread, np.where(mean <= NOISE, 1, _chance_of_one_sign(clusters)), p_values)


def _chance_of_one_sign(count: Array) -> Array:
    """That so many fair coins all fall alike."""
    return np.asarray(np.exp2(1.0 - np.maximum(count, 1)))


def permutation_test(sums: Array, seed: int) -> float:
    """How often random signs on the clusters' summed differences give as large a total."""
    if len(sums) < 2:
        return np.nan
    sums = sums[np.abs(sums) > NOISE]
    observed = abs(sums.sum()) - 1e-9 * np.abs(sums).sum()
    if 2 ** min(len(sums), 64) <= RESAMPLES:
        signs = (np.arange(2 ** len(sums))[:, None] >> np.arange(len(sums)) & 1) * 2 - 1
        return float(np.mean(np.abs(signs @ sums) >= observed))
    random = np.random.default_rng(seed)
    sizes, counts = np.unique(np.abs(sums), return_counts=True)
    common = counts >= 64  # the signs of many equal sums are one binomial draw
    totals = np.zeros(RESAMPLES)
    for size, count in zip(sizes[common], counts[common], strict=True):
        totals += size * (2 * random.binomial(count, 0.5, RESAMPLES) - count)
    rare = np.repeat(sizes[~common], counts[~common])
    signs = (np.arange(256)[:, None] >> np.arange(8) & 1) * 2.0 - 1
    for eight in np.append(rare, np.zeros(-len(rare) % 8)).reshape(-1, 8):  # one random byte signs eight
        totals += (signs @ eight).take(np.frombuffer(random.bytes(RESAMPLES), np.uint8))
    return float((np.count_nonzero(np.abs(totals) >= observed) + 1) / (RESAMPLES + 1))


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    adjusted: list[float | None] = [None] * len(p_values)
    ordered = sorted((p, at) for at, p in enumerate(p_values) if p is not None)
    largest = 0.0
    for done, (p, at) in enumerate(ordered):
        adjusted[at] = largest = max(largest, min(1.0, (len(ordered) - done) * p))
    return adjusted
