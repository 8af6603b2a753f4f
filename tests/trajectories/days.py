"""Trajectories for tests, and their metrics in plain Python. A point is (uid, d, t, x, y)."""

import math
from collections import defaultdict
from decimal import Decimal, localcontext
from statistics import fmean

import numpy as np

COLUMNS = ["uid", "d", "t", "x", "y"]
METRICS = ["GEO-BLEU", "GEO-BLEU3", "DTW"]


def cells_apart(one, other):
    """To 60 digits, so that sums which are equal stay equal when rounded to 40."""
    with localcontext(prec=60):
        return sum((Decimal(a) - Decimal(b)) ** 2 for a, b in zip(one, other, strict=True)).sqrt()


def haversine_cells(one, other):
    lat1, lon1, lat2, lon2 = map(math.radians, (*one, *other))
    half = (
        math.sin((lat2 - lat1) / 2) ** 2 + math.cos(lat1) * math.cos(lat2) * math.sin((lon2 - lon1) / 2) ** 2
    )
    return Decimal(2 * 6_371_008.8 * math.asin(math.sqrt(half)) / 500)


def precision(distances, n):
    grams = range(len(distances) - n + 1)
    with localcontext(prec=60):
        pairs = [
            (round(sum(distances[i + k][j + k] for k in range(n)), 40), i, j) for i in grams for j in grams
        ]
    generated, true, total = set(), set(), 0.0
    for distance, i, j in sorted(pairs):
        if i not in generated and j not in true:
            generated.add(i)
            true.add(j)
            total += math.exp(-0.5 * float(distance))
    return total / len(grams)


def dtw(distances):
    best = defaultdict(lambda: math.inf, {(-1, -1): 0})
    for i, row in enumerate(distances):
        for j, distance in enumerate(row):
            best[i, j] = float(distance) / 2 + min(best[i - 1, j], best[i, j - 1], best[i - 1, j - 1])
    return best[len(distances) - 1, len(distances) - 1]


def by_day(points):
    days = defaultdict(list)
    for user, day, _, *position in sorted(points):
        days[user, day].append(position)
    return days


def day_values(generated, true, apart=cells_apart):
    """Each metric of each (user, day)."""
    values, true_days = {}, by_day(true)
    for key, day in by_day(generated).items():
        distances = [[apart(one, other) for other in true_days[key]] for one in day]
        precisions = [precision(distances, n) for n in range(1, min(5, len(day)) + 1)]
        means = [math.prod(some) ** (1 / len(some)) for some in (precisions, precisions[:3])]
        values[key] = dict(zip(METRICS, [*means, dtw(distances)], strict=True))
    return values


def user_values(days, metric):
    by_user = defaultdict(list)
    for (user, _), values in days.items():
        by_user[user].append(values[metric])
    return [fmean(values) for values in by_user.values()]


def expected(generated, true, apart=cells_apart):
    days = day_values(generated, true, apart)
    return {metric: fmean(user_values(days, metric)) for metric in METRICS}


def walks(seed, users=5, longest=9, span=6, runs=2):
    """Runs with the same users, days and times. Users differ in their number of days."""
    random = np.random.default_rng(seed)
    moments = [
        (user, day, slot)
        for user in range(1, users + 1)
        for day in range(60, 60 + random.integers(1, 4))
        for slot in sorted(random.choice(48, random.integers(1, longest + 1), replace=False).tolist())
    ]
    return [[(*at, *random.integers(1, span + 1, 2).tolist()) for at in moments] for _ in range(runs)]


def shuffled(points, seed=0):
    return [points[at] for at in np.random.default_rng(seed).permutation(len(points))]


def table(points, names=COLUMNS):
    return dict(zip(names, map(list, zip(*points, strict=True)), strict=True))


def text(points, header="uid,d,t,x,y", separator=","):
    lines = [header.split(",")] if header else []
    return "".join(separator.join(map(str, line)) + "\n" for line in [*lines, *points])
