"""Buckets of numbers or times: at quantiles, or between fixed edges."""

from datetime import UTC, datetime
from itertools import pairwise

import numpy as np

from trajeval.core.arrays import Array
from trajeval.core.ids import NULL, Labels
from trajeval.reading.carried import Bucketed

_USUAL_DIGITS, _MOST_DIGITS = 6, 17


class Buckets:
    """The buckets of a column whose `values` have so many `rows` each. Equal values share a bucket."""

    def __init__(self, values: Labels, rows: Array, asked: Bucketed) -> None:
        known = values.codes != NULL
        numbers = values.codes[known].view(np.float64)
        if asked.edges:
            self.starts, self.names = _as_stored(asked.edges, numbers), _names_of_edges(asked)
        else:
            lowest, highest = _quantiles(numbers, rows[known], asked.buckets)
            self.starts, self.names = (
                lowest[1:],
                _range_names(lowest.tolist(), highest.tolist(), asked.is_time),
            )

    def __call__(self, values: Labels) -> Labels:
        null = values.codes == NULL
        bucket = np.searchsorted(self.starts, values.codes.view(np.float64), "right")
        labels = Labels.categories(np.where(null, len(self.names), bucket), [*self.names, None])
        labels.codes[null] = NULL
        return labels


def _quantiles(numbers: Array, rows: Array, buckets: int) -> tuple[Array, Array]:
    """The lowest and the highest value of each bucket."""
    if not len(numbers):
        return numbers, numbers
    order = np.argsort(numbers)
    numbers, reached = numbers[order], np.cumsum(rows[order])
    last_ranks = (int(rows.sum()) - 1) * np.arange(1, buckets + 1) // buckets
    highest = np.unique(numbers[np.searchsorted(reached, last_ranks, "right")])
    return numbers[np.append(0, np.searchsorted(numbers, highest[:-1], "right"))], highest


def _as_stored(edges: tuple[float, ...], numbers: Array) -> Array:
    """The edges, in the precision of the numbers. As a float32, 0.7 would otherwise be under the edge 0.7."""
    exact = np.array(edges)
    with np.errstate(over="ignore"):
        is_float32 = (numbers.astype(np.float32) == numbers).all()
        return np.where(is_float32 & (exact % 1 != 0), exact.astype(np.float32), exact)


def _names_of_edges(asked: Bucketed) -> list[str]:
    if asked.is_time:
        below, edges = (
            "before",
            [_time(edge, _MOST_DIGITS if edge % 1 else _USUAL_DIGITS) for edge in asked.edges],
        )
        edges = [edge.removesuffix(" 00:00:00") for edge in edges]
    else:
        below, edges = "under", [repr(edge).removesuffix(".0") for edge in asked.edges]
    between = [f"{low} to {below} {high}" for low, high in pairwise(edges)]
    return [f"{below} {edges[0]}", *between, f"from {edges[-1]}"]


def _range_names(lower: list[float], upper: list[float], is_time: bool) -> list[str]:
    """With as many digits as it takes to tell all the ends apart."""
    spell, ends = _time if is_time else _number, {*lower, *upper}
    digits = _USUAL_DIGITS
    while digits < _MOST_DIGITS and len({spell(end, digits) for end in ends}) < len(ends):
        digits += 1
    return [
        f"{spell(low, digits)} to {spell(high, digits)}" if low < high else spell(low, digits)
        for low, high in zip(lower, upper, strict=True)
    ]


def _number(value: float, digits: int) -> str:
    if digits == _USUAL_DIGITS and 1e5 <= abs(value) < 1e15:
        return f"{value:.0f}"
    return f"{value:.{digits}g}"


def _time(seconds: float, digits: int) -> str:
    moment = datetime.fromtimestamp(seconds, UTC).replace(tzinfo=None)
    return moment.isoformat(" ", "seconds" if digits == _USUAL_DIGITS else "microseconds")
