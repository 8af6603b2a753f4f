"""Generated days against true ones: the distances between their points, and the two ways to match them."""

from collections.abc import Iterator
from enum import StrEnum

import numpy as np

from trajeval.core.arrays import Array, Ragged
from trajeval.core.geo import metres_between, on_sphere

CELL_METRES = 500
MOST_POINTS = 500  # in a day; the matching takes time in the cube of that

_PROXIMITY_DECAY = 0.5  # for each cell of distance
# In cells. It is 15 nanometres, and outweighs the rounding by which sums such as √2 + √8 and √18 differ.
_HANDICAP = 2**-35
_PAIRS_PER_BLOCK = 1 << 17  # so that a block stays in the cache


class Surface(StrEnum):
    """What the two numbers of a position are."""

    GRID = "grid"  # x and y, in cells
    SPHERE = "sphere"  # latitude and longitude, in degrees


class Days:
    """Some days, padded to one length.

    `distances[day, i, j]` is from generated point i to true point j, in cells. Padding is infinitely far.
    """

    def __init__(self, distances: Array, lengths: Array) -> None:
        self.distances, self.lengths = distances, lengths
        self._precisions: list[Array] = []

    def precisions(self, longest: int) -> Array:
        """For each n up to `longest`, each day's mean proximity of matched n-grams; 1 if it has none."""
        spans = self.distances  # the product of proximities is the proximity of the summed distances
        for n in range(1, longest + 1):
            if n > 1:
                spans = spans[:, :-1, :-1] + self.distances[:, n - 1 :, n - 1 :]
            if n > len(self._precisions):
                grams = self.lengths - n + 1
                matched = _matched_proximity(spans)
                self._precisions.append(np.where(grams > 0, matched / np.maximum(grams, 1), 1))
        return np.array(self._precisions[:longest])

    def warping_costs(self) -> Array:
        """The least total distance along a path from each day's first pair of points to its last."""
        days, length, _ = self.distances.shape
        side = length + 1  # a first row and column stand before the points
        costs = np.full((side, side, days), np.inf)
        costs[0, 0] = 0
        costs[1:, 1:] = self.distances.transpose(1, 2, 0)
        flat = costs.reshape(side * side, days)
        for diagonal in range(2, 2 * length + 1):  # the pairs with one i + j need only earlier diagonals
            first_row, last_row = max(1, diagonal - length), min(length, diagonal - 1)
            start, stop = diagonal + first_row * length, diagonal + last_row * length + 1
            left, above, corner = (flat[start - back : stop - back : length] for back in (1, side, side + 1))
            flat[start:stop:length] += np.minimum(np.minimum(left, above), corner)
        return np.asarray(costs[self.lengths, self.lengths, np.arange(days)])


def _matched_proximity(spans: Array) -> Array:
    """Match each day's n-grams one to one, the nearest first, and sum their proximities.

    Only the order of pairs that share an n-gram can change a matching, and among equals the earlier goes
    first. So each pair is held back a little for each n-gram that comes before its own two.
    """
    days, grams, _ = spans.shape
    handicaps = _HANDICAP * np.add.outer(np.arange(grams), np.arange(grams))
    open_pairs, each_day = spans + handicaps, np.arange(days)
    total = np.zeros(days)
    for _ in range(grams):
        generated, true = np.divmod(open_pairs.reshape(days, -1).argmin(axis=1), grams)
        distance = open_pairs[each_day, generated, true] - handicaps[generated, true]
        total += np.exp(-_PROXIMITY_DECAY * distance)
        open_pairs[each_day, generated] = np.inf
        open_pairs[each_day, :, true] = np.inf
    return total


def in_blocks(generated: Ragged, true: Ragged, surface: Surface) -> Iterator[tuple[Array, Days]]:
    """Days of about one length together, with their row numbers. Each row holds a day's positions."""
    longest_first = np.argsort(-true.lengths, kind="stable")
    done = 0
    while done < len(true):
        length = int(true.lengths[longest_first[done]])
        rows = longest_first[done : done + max(1, _PAIRS_PER_BLOCK // length**2)]
        lengths = true.lengths[rows]
        is_padding = np.arange(length) >= lengths[:, None]
        points = np.where(is_padding, 0, true.offsets[rows, None] + np.arange(length))
        distances = _distances(generated.values[points], true.values[points], surface)
        distances[is_padding] = np.inf
        distances.transpose(0, 2, 1)[is_padding] = np.inf
        yield rows, Days(distances, lengths)
        done += len(rows)


def _distances(generated: Array, true: Array, surface: Surface) -> Array:
    """From each generated point of a day to each of its true ones. Both come as (days, points, 2)."""
    starts = generated[:, :, None, 0], generated[:, :, None, 1]
    ends = true[:, None, :, 0], true[:, None, :, 1]
    if surface is Surface.SPHERE:
        return metres_between(on_sphere(*starts), on_sphere(*ends)) / CELL_METRES
    return np.asarray(np.sqrt((starts[0] - ends[0]) ** 2 + (starts[1] - ends[1]) ** 2))
