"""Coordinates of locations, and great-circle distances between them."""

from collections.abc import Iterable, Sequence

import numpy as np

from trajeval.core.arrays import Array, Ragged, blocks_of, lazy
from trajeval.core.ids import Index, combine, is_padding, mix

EARTH_RADIUS_M = 6_371_008.8  # the mean radius
_PAIRS_AT_ONCE = 1 << 15  # so that their arrays stay in cache


def on_sphere(lat: Array, lon: Array) -> tuple[Array, Array, Array]:
    """Degrees as points on the unit sphere, which know no date line."""
    lat, lon = np.radians(lat), np.radians(lon)
    return np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)


def metres_between(starts: Iterable[Array], ends: Iterable[Array]) -> Array:
    """Great-circle distances between points on the unit sphere, each given as its three axes."""
    return _arc_metres(_squared_chords(starts, ends))


def _squared_chords(starts: Iterable[Array], ends: Iterable[Array]) -> Array:
    x, y, z = ((start - end) ** 2 for start, end in zip(starts, ends, strict=True))
    return np.asarray(x + y + z)


def _arc_metres(squared_chords: Array) -> Array:
    return np.asarray(2 * EARTH_RADIUS_M * np.arcsin(np.minimum(np.sqrt(squared_chords) / 2, 1)))


class Places:
    """One position for each id. `notes` say what was done to get there."""

    def __init__(self, name: str, ids: Array, lat: Array, lon: Array, notes: Sequence[str] = ()) -> None:
        self.name, self.index, self.lat, self.lon, self.notes = name, Index(ids), lat, lon, list(notes)
        self._axes = on_sphere(lat, lon)

    @lazy
    def digest(self) -> str:
        """Identifies the coordinates, whatever their order."""
        codes = combine([self.index.codes, (self.lat + 0.0).view(np.int64), (self.lon + 0.0).view(np.int64)])
        return f"{int(np.unique(mix(codes)).view(np.uint64).sum()):016x}"

    def metres(self, start: Array, end: Array) -> Array:
        """Distances between places, given by their positions in the index."""
        return metres_between((axis[start] for axis in self._axes), (axis[end] for axis in self._axes))

    def lacks(self, ids: Array) -> Array:
        """Whether each is a real id with no coordinates."""
        return np.asarray((self.index.find(ids) < 0) & ~is_padding(ids))

    def nearest(self, truth: Ragged, predicted: Ragged) -> Array:
        """Per row, metres between the closest true and predicted ids; infinite if either side has none.

        A predicted id with no coordinates is near to nothing.
        """
        starts, ends = self._positions(truth), self._positions(predicted)
        shortest = np.full(len(truth), np.inf)  # squared chords, which order as their arcs do
        for rows, flat in ends.blocks():
            some = starts[rows]
            np.minimum.at(shortest, some.spread(rows), self._shortest_chords(some, ends.values[flat]))
        return np.where(np.isfinite(shortest), _arc_metres(shortest), np.inf)

    def _positions(self, ids: Ragged) -> Ragged:
        """Where the ids that have coordinates are in the index."""
        found = ids.holding(self.index.find(ids.values))
        is_placed = (found.values >= 0) & ~is_padding(ids.values)
        return found if is_placed.all() else found.filter(is_placed)

    def _shortest_chords(self, starts: Ragged, ends: Array) -> Array:
        """Along `starts`, the least squared chord to the ends in the same row of that matrix."""
        row, shortest = starts.row_index(), np.empty(len(starts.values))
        end_axes = [axis[ends] for axis in self._axes]
        step = max(1, _PAIRS_AT_ONCE // ends.shape[1])
        for some in blocks_of(len(row), step):
            here = (axis[starts.values[some], None] for axis in self._axes)
            there = (axis.take(row[some], axis=0) for axis in end_axes)
            shortest[some] = _squared_chords(here, there).min(axis=1)
        return shortest
