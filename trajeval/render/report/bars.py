"""Values with their intervals, one to a line under headings: slices as bars, differences as points."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from trajeval.render.report.canvas import INK, MUTED, Look, panel, shortened

_WIDTH, _LINE = 3.6, 0.165  # inches


class Mark(NamedTuple):
    look: Look
    value: float | None
    bounds: Sequence[float] | None
    text: str


class Group(NamedTuple):
    heading: str
    marks: list[Mark]
    aside: str = ""


def extent(groups: Iterable[Group]) -> tuple[float, float]:
    """The range that holds zero and every mark."""
    marks = [mark for group in groups for mark in group.marks if mark.value is not None]
    ends = [0.0, *(end for mark in marks for end in (mark.value or 0.0, *(mark.bounds or ())))]
    return min(ends), max(ends)


def chart(groups: Sequence[Group], limits: tuple[float, float], scale: int, points: bool) -> Figure:
    """Headings are above their marks, not beside them, which leaves long names the whole width."""
    lines = sum(len(group.marks) + 1.55 for group in groups)
    longest = max(max(len(mark.text), 0.8 * len(group.aside)) for group in groups for mark in group.marks)
    left, right = 0.14, min(0.14 + 0.078 * longest, _WIDTH / 2)
    figure, axes = panel(_WIDTH, lines * _LINE + 0.3, (left, 0.28, right, 0.02))
    across, edge = axes.get_yaxis_transform(), 1 + (right - 0.02) / (_WIDTH - left - right)
    line = 0.0
    for group in groups:
        line += 0.65
        heading = shortened(group.heading, 42 - len(group.aside))
        backing = {"facecolor": "white", "linewidth": 0, "pad": 1.5}
        axes.text(0, line, heading, transform=across, va="center", bbox=backing)
        axes.text(edge, line, group.aside, transform=across, va="center", ha="right", size=8, color=MUTED)
        first = line + 0.6
        for look, value, bounds, text in group.marks:
            line += 1
            axes.text(edge, line + 0.1, text, transform=across, va="center", ha="right", size=8.5)
            if value is None:
                continue
            if points:
                axes.plot(value, line + 0.1, marker=look.marker, markersize=5, color=look.colour)
            else:
                axes.barh(line + 0.1, value, 0.84, color=look.colour)
            if bounds:
                colour, thickness = (look.colour, 1.6) if points else (INK, 0.8)
                axes.plot(bounds, [line + 0.1] * 2, color=colour, linewidth=thickness, solid_capstyle="butt")
        axes.plot([0, 0], [first, line + 0.6], color=MUTED, linewidth=0.8, clip_on=False, zorder=1.9)
        line += 0.9
    low, high = limits if limits[0] < limits[1] else (-1.0 * points, 1.0)
    room = 0.05 * (high - low) * points
    axes.set(xlim=(low - room, high + room), ylim=(lines, 0), yticks=[])
    axes.xaxis.set_major_locator(MaxNLocator(4 if high - low < 1e5 else 2, steps=[1, 2, 2.5, 5, 10]))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda x, _: f"{round(x * scale, 12):z,.9g}"))
    axes.tick_params(labelsize=8)
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x")
    return figure
