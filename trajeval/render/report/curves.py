"""Charts of the Recall curve: itself, and the ranks that its steps imply."""

from collections.abc import Sequence

import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from trajeval.render.report.canvas import looks, panel, shortened, width_of
from trajeval.stats.run import Run, curve_name

_ON_PAGE = 4.5, 3.0, (0.62, 0.48, 0.14, 0.1)
_COLUMN_WIDTH = 3.4  # inches, in a two-column paper
_DASHES = ("-", "--", "-.", ":")  # for print in grey


def _draw(axes: Axes, runs: Sequence[Run], percent: bool, dashed: bool) -> list[Line2D]:
    scale, cuts, lines = 100 if percent else 1, sorted(runs[0].curve), []
    for at, (run, look) in enumerate(zip(runs, looks(runs), strict=True)):
        points = [(value, *(bounds or (None, None))) for value, bounds in map(run.curve.__getitem__, cuts)]
        value, low, high = np.array(points, float).clip(0, 1).T * scale
        axes.fill_between(cuts, low, high, color=look.colour, alpha=0.16 if len(runs) < 5 else 0.08, lw=0)
        lines += axes.plot(
            cuts,
            value,
            color=look.colour,
            linestyle=_DASHES[at % len(_DASHES) * dashed],
            linewidth=1.3,
            marker=look.marker,
            markersize=3,
            clip_on=False,
        )
    ticks = [1, 5, 10, 15, 20]
    if cuts[-1] > 30:
        axes.set_xscale("log")
        axes.minorticks_off()
        ticks = [1, 2, 5, 10, 20, 50, 100, 200, 500]
        if cuts[-1] >= 1000:
            digits = len(str(cuts[-1]))
            ticks = [10**power for power in range(0, digits, 1 + digits // 6)]
    elif cuts[-1] > 20:
        ticks += [25, 30]
    ticks = [k for k in ticks if k <= cuts[-1]]
    axes.set_xticks(ticks, [f"{k:g}" for k in ticks])
    axes.set(xlabel="K", ylabel=f"{curve_name(runs[0].measures)}@K" + " (%)" * percent)
    _from_zero(axes, scale)
    return lines


def _from_zero(axes: Axes, scale: int) -> None:
    top = axes.dataLim.y1
    axes.set_ylim(0, min(scale, top * 1.08) if top > 0 else scale)
    axes.grid(axis="y")


def recall(runs: Sequence[Run], percent: bool) -> Figure:
    figure, axes = panel(*_ON_PAGE)
    _draw(axes, runs, percent, dashed=False)
    return figure


def _fonts_for(text: str) -> list[str]:
    """The usual font, then installed ones for the characters that it lacks."""
    families, lacking = ["sans-serif"], set(map(ord, text))
    lacking -= font_manager.get_font(font_manager.findfont("DejaVu Sans")).get_charmap().keys()
    for font in sorted(font_manager.fontManager.ttflist, key=lambda font: (font.name, font.fname)):
        if lacking and (font.style, font.weight) == ("normal", 400) and "Last Resort" not in font.name:
            try:
                found = lacking & font_manager.get_font(font.fname).get_charmap().keys()
            except (OSError, RuntimeError):  # removed since matplotlib listed it, or unreadable
                continue
            families += [font.name] * bool(found)
            lacking -= found
    return families


def for_paper(runs: Sequence[Run], percent: bool) -> Figure:
    """The legend is below the axes, where it can cover no curve."""
    names = [shortened(look.name, 36) for look in looks(runs)] if len(runs) > 1 else []
    columns = max(1, min(len(names), 46 // (max(map(width_of, names), default=0) + 7)))
    legend_height = 0.18 * -(-len(names) // columns)
    figure = Figure((_COLUMN_WIDTH, 2.4 + legend_height), layout="constrained")
    lines = _draw(figure.add_subplot(), runs, percent, dashed=True)
    if names:
        font = {"family": _fonts_for("".join(names)), "size": 8}
        legend = figure.legend(
            lines,
            ["run"] * len(names),
            loc="outside lower center",
            ncols=columns,
            frameon=False,
            prop=font,
            columnspacing=1.2,
            handlelength=2.4,
        )
        # Set afterwards, as some versions of matplotlib drop a label that starts with an underscore.
        for text, name in zip(legend.get_texts(), names, strict=True):
            text.set_text(name)
    return figure


def rank_shares(run: Run) -> dict[str, float]:
    """The share of true locations in each band of ranks."""
    edges = [k for k in (1, 2, 5, 10, 20) if k in run.curve]
    names = [
        str(k) if k == last + 1 else f"{last + 1}–{k}" for last, k in zip([0, *edges], edges, strict=False)
    ]
    reached = np.array([0, *(run.curve[k][0] for k in edges), 1], float)
    return dict(zip([*names, "beyond"], np.diff(reached).clip(0).tolist(), strict=True))


def ranks(runs: Sequence[Run], percent: bool) -> Figure:
    figure, axes = panel(*_ON_PAGE)
    scale, width, bands = 100 if percent else 1, 0.8 / len(runs), list(rank_shares(runs[0]))
    for at, (run, look) in enumerate(zip(runs, looks(runs), strict=True)):
        shares = np.array(list(rank_shares(run).values())) * scale
        places = np.arange(len(bands)) - 0.4 + (at + 0.5) * width
        bars = axes.bar(places, shares, width * 0.92, color=look.colour)
        if len(runs) == 1:
            axes.bar_label(bars, fmt="%.1f" if percent else "%.3f", padding=2, fontsize=8.5)
    axes.set_xticks(range(len(bands)), bands)
    axes.tick_params(axis="x", length=0)
    axes.set(xlabel="Rank of the true location", ylabel="Share" + " (%)" * percent)
    _from_zero(axes, scale)
    if len(runs) == 1:
        axes.set_ylim(top=axes.dataLim.y1 * 1.1 or scale)  # room for the labels
    return figure
