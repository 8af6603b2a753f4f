"""The layout of trajectories: a line for each point, with its user, its day, its time and its position."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from trajeval.core.arrays import Array
from trajeval.core.days import Surface
from trajeval.core.errors import refuse, shown
from trajeval.core.geo import Places
from trajeval.core.ids import NULL, Labels
from trajeval.io.table import Column, Frame
from trajeval.io.times import TimeReader, local_dates
from trajeval.io.values import as_joined_labels, as_labels, as_numbers
from trajeval.reading.base_layout import Layout
from trajeval.reading.rows import Key, Points, Rows
from trajeval.reading.truths import TruthLayout

DAY = "day"  # what a day is called that follows from the times
MASK = 999  # the challenges' x and y of a point that is to be predicted

_MOST_LAT, _MOST_LON = 90, 180
_MOST_CELLS = 10**9


@dataclass(frozen=True)
class Positions(ABC):
    """The columns that say where each point is."""

    columns: tuple[str, ...]

    surface: ClassVar[Surface] = Surface.SPHERE
    words: ClassVar[str]

    @abstractmethod
    def read(self, cells: list[Column]) -> Array:
        """Two numbers for each point."""


@dataclass(frozen=True)
class GridCells(Positions):
    are_true: bool  # a model may predict between cells
    may_be_masked: bool

    surface = Surface.GRID
    words = "cells of 500 m"

    def read(self, cells: list[Column]) -> Array:
        position = _pairs(cells)
        x, y = position.T
        refuse(np.maximum(abs(x), abs(y)) > _MOST_CELLS, "x or y is too large to number a cell.")
        if self.are_true:
            refuse(
                (x != np.floor(x)) | (y != np.floor(y)),
                "x or y is a fraction, so these are no cells. If they are degrees, name them lon and lat.",
            )
        if self.may_be_masked:
            refuse(
                (x == MASK) & (y == MASK),
                f"the cell {MASK}, {MASK} is how the challenges mask a point. Score only days whose cells "
                "are known, or pass `--ignore-label none` if it is a real cell.",
            )
        return position


@dataclass(frozen=True)
class Degrees(Positions):
    words = "degrees"

    def read(self, cells: list[Column]) -> Array:
        position = _pairs(cells)
        refuse(
            (abs(position[:, 0]) > _MOST_LAT) | (abs(position[:, 1]) > _MOST_LON),
            "the position is off the globe. Give degrees, and check that lat and lon are not swapped.",
        )
        return position


@dataclass(frozen=True)
class LocationIds(Positions):
    places: Places

    words = "location ids"

    def read(self, cells: list[Column]) -> Array:
        ids, places = as_joined_labels(cells), self.places
        refuse(ids.codes == NULL, _missing("location"))
        found = places.index.find(ids.codes)
        refuse(
            found < 0,
            lambda line: f"the location {shown(ids.name(line))} has no coordinates. Add it to {places.name}.",
        )
        return _pairs([places.lat[found], places.lon[found]])


def _pairs(cells: list[Column]) -> Array:
    first, second = (as_numbers(column).astype(np.float64) + 0.0 for column in cells)  # -0.0 becomes 0.0
    refuse(~(np.isfinite(first) & np.isfinite(second)), _missing("position"))
    return np.column_stack([first, second])


def _missing(what: str) -> str:
    return f"the {what} is missing. Fill it in, or take this point out of both inputs."


@dataclass(frozen=True)
class PointColumns:
    """The columns of one input. With no `user` all points are one user's, and with no `day` times tell it."""

    user: tuple[str, ...]
    day: str | None
    time: tuple[str, ...]
    time_reader: TimeReader
    positions: Positions

    @property
    def columns(self) -> tuple[str, ...]:
        day = () if self.day is None else (self.day,)
        return tuple(dict.fromkeys([*self.user, *day, *self.time, *self.positions.columns]))

    def describe(self) -> str:
        return f"{self.positions.words} in {' and '.join(map(shown, self.positions.columns))}"

    def read(self, frame: Frame, rows: Rows) -> None:
        users = [as_labels(frame.columns[name]) for name in self.user]
        rows.key = Key(users or [Labels(np.zeros(len(frame), np.int64))])
        refuse(rows.key.codes() == NULL, _missing("user"))

        cells = [frame.columns[name] for name in self.time]
        times = self.time_reader.read(cells).values
        refuse(~np.isfinite(times), _missing("time"))
        days = as_labels(local_dates(cells, times) if self.day is None else frame.columns[self.day])
        refuse(days.codes == NULL, _missing("day"))
        if times.dtype.kind != "M":
            times = times.astype(np.float64) + 0.0  # so that 7 and 7.0 are one time
        positions = self.positions.read([frame.columns[name] for name in self.positions.columns])
        rows.points = Points(days, times, positions)


@dataclass(frozen=True)
class GeneratedPoints(Layout):
    points: PointColumns
    day_name: str  # by which rows carry their day

    is_long: ClassVar[bool] = True

    @property
    def columns(self) -> tuple[str, ...]:
        return self.points.columns

    def describe(self) -> str:
        return f"generated {self.points.describe()}"

    def read(self, frame: Frame, rows: Rows) -> None:
        self.points.read(frame, rows)


@dataclass(frozen=True)
class TruePoints(TruthLayout):
    points: PointColumns

    @property
    def columns(self) -> tuple[str, ...]:
        return self.points.columns

    def describe(self) -> str:
        return f"true {self.points.describe()}"

    def read(self, frame: Frame, rows: Rows) -> None:
        self.points.read(frame, rows)
