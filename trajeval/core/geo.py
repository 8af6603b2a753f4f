"""Coordinates of locations, and great-circle distances between them."""

import numpy as np

from trajeval.core.arrays import Array, Ragged, lazy, offsets_of, spans
from trajeval.core.ids import Index, combine, is_padding, mix

EARTH_RADIUS_M = 6_371_008.8  # the mean radius


class Places:
    def __init__(self, name: str, ids: Array, lat: Array, lon: Array) -> None:
        self.name, self.index, self.lat, self.lon = name, Index(ids), lat, lon
        lat, lon = np.radians(lat), np.radians(lon)
        # Points on the unit sphere know no date line.
        self._axes = (np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat))

    @lazy
    def digest(self) -> str:
        """Identifies the coordinates, whatever their order."""
        codes = combine([self.index.codes, (self.lat + 0.0).view(np.int64), (self.lon + 0.0).view(np.int64)])
        return f"{int(np.unique(mix(codes)).view(np.uint64).sum()):016x}"

    def metres(self, start: Array, end: Array) -> Array:
        """Distances between places, given by their positions in the index."""
        chord = np.sqrt(sum((axis[start] - axis[end]) ** 2 for axis in self._axes))
        return np.asarray(2 * EARTH_RADIUS_M * np.arcsin(np.minimum(chord / 2, 1)))

    def nearest(self, truth: Ragged, predicted: Ragged) -> Array:
        """Per row, metres between the closest true and predicted ids; infinite if either side has none."""
        predicted = predicted.filter(~is_padding(predicted.values))
        truth = truth.filter(~is_padding(truth.values))
        start, end = self.index.find(truth.values), self.index.find(predicted.values)
        each = truth.spread(predicted.lengths)
        metres = self.metres(np.repeat(start, each), end[spans(truth.spread(predicted.offsets[:-1]), each)])
        pairs = truth.lengths * predicted.lengths
        nearest = np.full(len(truth), np.inf)
        nearest[pairs > 0] = np.minimum.reduceat(metres, offsets_of(pairs)[:-1][pairs > 0])
        return nearest
