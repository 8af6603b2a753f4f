"""What a metric is: a name, a unit, a direction, what it needs, and a small function."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import ClassVar

from trajeval.core.arrays import Array
from trajeval.core.cells import Cells, Keys
from trajeval.core.placements import ALL, Placements
from trajeval.metrics.top import Catalogue, Top

SHARE = "share"  # the unit of a value from 0 to 1


class Need(Enum):
    """What a metric needs beyond placements."""

    PREDICTED_IDS = auto()
    COORDINATES = auto()
    ALL_LOCATIONS = auto()
    ALL_SCORES = auto()  # of every location, in every row
    ONE_LABEL = auto()
    OWN_VISITS = auto()  # the history of each row's user
    ALL_VISITS = auto()  # the history, whoever made the visits


class CutOff(Enum):
    ANY = auto()
    FINITE = auto()  # there is no @all
    FIRST_RANK = auto()  # there is no K: it judges the top prediction
    TRUTH_SIZE = auto()  # there is no K: each row's is its number of true locations
    EVERY_RANK = auto()  # there is no K: any rank may matter
    NO_RANKS = auto()  # there is no K: it judges no ranking


@dataclass(frozen=True, kw_only=True)
class Metric:
    name: str
    definition: str
    agrees_with: str = ""
    aliases: tuple[str, ...] = ()
    unit: str = SHARE  # or a symbol such as "m", or "" for a plain number
    digits: int = 4  # decimals in a table
    higher_is_better: bool = True
    cut_off: CutOff = CutOff.ANY
    needs: frozenset[Need] = frozenset()
    limits: tuple[float, float] = (-math.inf, math.inf)  # of a value that is no share
    ignores_order: bool = False  # only which locations are in the top K matters
    uses_gains: bool = False  # so that, as in trec_eval, `min_grade` takes no grade from it
    is_added: bool = False  # by a user
    left_out: str = ""  # says which rows have no value, if some can lack one

    is_mean: ClassVar[bool] = False  # a mean of row values has intervals and tests

    @property
    def has_k(self) -> bool:
        return self.cut_off in (CutOff.ANY, CutOff.FINITE)

    @property
    def is_share(self) -> bool:
        return self.unit == SHARE

    @property
    def range(self) -> tuple[float, float]:
        return (0, 1) if self.is_share else self.limits

    @property
    def worst(self) -> float:
        return self.range[0 if self.higher_is_better else 1]

    def loss(self, before: float, after: float) -> float:
        """How much worse `after` is; negative if it is better."""
        return before - after if self.higher_is_better else after - before

    def parts(self) -> Sequence["Metric"]:
        """The metrics that are tallied for this one."""
        return [self]


@dataclass(frozen=True, kw_only=True)
class PlacementMetric(Metric):
    """The mean of a function of each row's placements and K."""

    row_values: Callable[[Placements, int], Array]
    is_mean: ClassVar[bool] = True


@dataclass(frozen=True, kw_only=True)
class TopMetric(Metric):
    """The mean of a function of each row's top K ids. A row whose value is NaN is left out."""

    row_values: Callable[[Top], Array]
    cut_off: CutOff = CutOff.FINITE
    needs: frozenset[Need] = frozenset({Need.PREDICTED_IDS})
    left_out: str = "with no value"
    is_mean: ClassVar[bool] = True


@dataclass(frozen=True, kw_only=True)
class PooledMetric(Metric):
    """A metric of all rows together, with a state of its own.

    `count` gives the cells of some rows, by their slices and by location. `value` turns the merged cells into
    cells by the given slices, whose means are the metric.
    """

    count: Callable[[Top, Keys], Cells]
    value: Callable[[Cells, Sequence[str], Catalogue], Cells]
    without_cells: float = math.nan  # the value of a slice that has none


@dataclass(frozen=True, kw_only=True)
class CombinedMetric(Metric):
    """A function of the values of other metrics."""

    of: tuple[Metric, ...]
    combine: Callable[..., Array]

    def parts(self) -> Sequence[Metric]:
        return self.of


@dataclass(frozen=True)
class Measure:
    """A metric under the name it was asked for, at one cut-off. No rank beyond `k` changes its value."""

    name: str
    k: int
    metric: Metric = field(compare=False, repr=False)
    name_gives_k: bool = False  # as in P_5, which is its whole label

    @property
    def cut_off(self) -> str:
        if not self.metric.has_k:
            return ""
        return "all" if self.k == ALL else str(self.k)

    @property
    def label(self) -> str:
        if self.name_gives_k or not self.cut_off:
            return self.name
        return f"{self.name}@{self.cut_off}"

    def parts(self) -> list["Measure"]:
        """The measures that are tallied for this one."""
        return [
            self if part is self.metric else Measure(part.name, self.k, part) for part in self.metric.parts()
        ]
