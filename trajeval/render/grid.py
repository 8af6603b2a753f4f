"""Plain tables of text, from which the formats that people read are made."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from trajeval.metrics import Measure

ABSENT = "–"
_GAP = 2  # between columns, in digits


class Cell(NamedTuple):
    text: str
    aside: str = ""  # an interval or a deviation
    best: bool = False
    mark: str = ""  # of significance
    second: bool = False


class Grid(NamedTuple):
    header: list[str]
    rows: list[list[Cell]]
    labels: int = 1  # leading columns that hold names, not numbers
    caption: str = ""
    groups: Sequence[str] = ()  # for each column, the heading that it shares with its neighbours
    summaries: int = 0  # last rows that stand apart

    def titles(self) -> list[list[str]]:
        """The lines of each column's heading, for formats in which none can span columns."""
        groups = self.groups or [""] * len(self.header)
        return [
            [group, title] if group else [title] for group, title in zip(groups, self.header, strict=True)
        ]

    def spans(self) -> list[tuple[str, range]]:
        """Each group's heading and its columns."""
        found = [
            (title, list(same)) for title, same in groupby(range(len(self.groups)), self.groups.__getitem__)
        ]
        return [(title, range(same[0], same[-1] + 1)) for title, same in found]

    def width(self) -> int:
        """Roughly, in digits. An aside is set smaller."""
        widths = [
            _GAP + max(len(title), *(len(row[at].text) + len(row[at].aside) * 3 // 4 for row in self.rows))
            for at, title in enumerate(self.header)
        ]
        overhangs = [len(title) + _GAP - sum(widths[at] for at in span) for title, span in self.spans()]
        return sum(widths) + sum(max(0, overhang) for overhang in overhangs)


class Page(NamedTuple):
    description: str
    grids: list[Grid]
    footnotes: list[str]
    panels: Sequence[Grid] = ()  # the table for a paper, cut to the width of a page; it comes first
    legend: str = ""  # says what that table shows


def p_text(p_value: float | None) -> str:
    if p_value is None:
        return ABSENT
    if p_value >= 0.001:
        return f"{p_value:.3f}"
    return f"{p_value:.0e}" if p_value > 1e-300 else "<1e-300"


class Style(NamedTuple):
    percent: bool = False
    digits: int | None = None
    most_slices: int | None = None
    differences: bool = False  # whether a paper gets their table

    def scale(self, measure: Measure) -> int:
        return 100 if self.percent and measure.metric.is_share else 1

    def number(self, measure: Measure, value: float | None, sign: str = "") -> str:
        if value is None:
            return ABSENT
        scale, digits = self.scale(measure), self.digits
        if digits is None:
            digits = measure.metric.digits if scale == 1 else measure.metric.digits - 2
        return f"{value * scale:{sign}z.{digits}f}"

    def interval(self, measure: Measure, bounds: Sequence[float] | None, sign: str = "") -> str:
        return f"[{', '.join(self.number(measure, bound, sign) for bound in bounds)}]" if bounds else ""

    def deviation(self, measure: Measure, value: float | None) -> str:
        return "" if value is None else f"± {self.number(measure, value)}"

    def cell(self, measure: Measure, value: float | None, bounds: Sequence[float] | None = None) -> Cell:
        return Cell(self.number(measure, value), self.interval(measure, bounds))

    def unit(self, measure: Measure) -> str:
        """What follows a measure's name."""
        if measure.metric.is_share:
            return " (%)" if self.percent else ""
        return f" ({measure.metric.unit})" if measure.metric.unit else ""

    def title(self, measure: Measure) -> str:
        return measure.label + self.unit(measure)
