"""The report's parts, gathered for its template."""

import math
from collections.abc import Iterator, Sequence
from importlib.resources import files
from typing import NamedTuple

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup

from trajeval.core.errors import counted, printable
from trajeval.metrics import Measure
from trajeval.render.comparison_grids import runs_go_down
from trajeval.render.grid import ABSENT, Grid, Style
from trajeval.render.pages import page_of
from trajeval.render.paper import mark_of
from trajeval.render.report import bars, curves, places
from trajeval.render.report.bars import Group, Mark
from trajeval.render.report.canvas import Look, inline, looks
from trajeval.render.slice_rows import shown_slices, slice_words
from trajeval.stats.findings import Findings
from trajeval.stats.run import Run, curve_name

_SLICES_DRAWN, _SLICES_LISTED = 24, 100  # the hours of a day fit
_LINES_PER_PANEL = 20


class Panel(NamedTuple):
    title: str
    svg: Markup


def _direction(measure: Measure) -> str:
    return "" if measure.metric.higher_is_better else ", lower is better"


def _with_intervals(grid: Grid, runs: Sequence[Run], style: Style) -> Grid:
    """A comparison's main table, which has runs either down or across. Seeds keep their deviation."""
    rows = [list(row) for row in grid.rows]
    for r, run in enumerate(runs):
        for m, measure in enumerate(run.measures if run.intervals else ()):
            row, column = (r, m + 1) if runs_go_down(list(runs)) else (m, r + 1)
            aside = style.interval(measure, (run.intervals or {}).get(measure.label))
            rows[row][column] = rows[row][column]._replace(aside=aside)
    return grid._replace(rows=rows)


def _tested(findings: Findings) -> list[tuple[Run, Look]]:
    pairs = zip(findings.runs, looks(findings.runs), strict=True)
    return [(run, look) for run, look in pairs if run in findings.candidates]


def _differences(contrast: Findings, style: Style) -> Iterator[Panel]:
    candidates = _tested(contrast)
    found = {(one["candidate"], one["metric"]): one for one in contrast.comparisons}
    by_unit: dict[tuple[str, bool], dict[Measure, Group]] = {}
    for measure in contrast.runs[0].measures:
        marks = []
        for run, look in candidates:
            one = found[run.name, measure.label]
            sign = mark_of(one, measure) if contrast.is_significant(one["p_adjusted"]) else "\N{FIGURE SPACE}"
            text = style.number(measure, one["difference"], "+") + sign
            marks.append(Mark(look, one["difference"], one["interval"], text))
        unit = measure.metric.unit, measure.metric.higher_is_better
        by_unit.setdefault(unit, {})[measure] = Group(measure.label, marks)
    for number, by_measure in enumerate(by_unit.values()):
        measure, groups = next(iter(by_measure)), list(by_measure.values())
        title = _unit_name(measure, style) + (_direction(measure) or ", higher is better")
        panels = math.ceil(len(groups) / max(1, _LINES_PER_PANEL // (len(candidates) + 1)))
        each = math.ceil(len(groups) / panels)
        for at in range(0, len(groups), each):
            figure = bars.chart(groups[at : at + each], bars.extent(groups), style.scale(measure), True)
            yield Panel(title, inline(figure, f"difference-{number}-{at}", f"Differences. {title}"))


def _unit_name(measure: Measure, style: Style) -> str:
    if measure.metric.is_share:
        return "Percentage points" if style.percent else "Shares"
    return f"In {measure.metric.unit}" if measure.metric.unit else "Differences"


def _curves(runs: Sequence[Run], style: Style) -> dict[str, Markup] | None:
    """Trajectories have none."""
    if not runs[0].curve:
        return None
    title = f"{curve_name(runs[0].measures)} against K"
    return {
        "recall": inline(curves.recall(runs, style.percent), "recall", title),
        "ranks": inline(curves.ranks(runs, style.percent), "ranks", "Where the truth ranks"),
    }


def _slices(runs: Sequence[Run], style: Style) -> dict[str, object] | None:
    sliced = [run.sliced for run in runs if run.sliced]
    if not sliced:
        return None
    slicing = sliced[0].slicing
    shown, _ = shown_slices(slicing.rows, max(3, min(_SLICES_DRAWN, 48 // len(runs))))
    panels = []
    for number, measure in enumerate(runs[0].measures):
        groups = []
        for at in shown:
            values = [one.values[measure.label].at(at) for one in sliced]
            marks = [
                Mark(look, value, bounds, style.number(measure, value))
                for look, (value, bounds) in zip(looks(runs), values, strict=True)
            ]
            rows = int(slicing.rows[at])
            name = ", ".join(slice_words(slicing, at))
            groups.append(Group(name, marks, counted(rows, "row")))
        # A small slice's interval can be so wide that it would flatten every bar.
        values_drawn = [mark.value or 0 for group in groups for mark in group.marks]
        top = min(bars.extent(groups)[1] * 1.03, 1 if measure.metric.is_share else 2 * max(0, *values_drawn))
        bottom = min(0, *values_drawn)
        title = style.title(measure) + _direction(measure)
        figure = bars.chart(groups, (bottom, top), style.scale(measure), False)
        panels.append(Panel(title, inline(figure, f"slices-{number}", f"{title}, by slice")))
    return {"columns": slicing.columns, "panels": panels, "shown": len(shown), "total": len(slicing)}


def _maps(runs: Sequence[Run], style: Style) -> dict[str, object] | None:
    panels, facts = [], dict[str, object]()
    for at, (run, look) in enumerate(zip(runs, looks(runs), strict=True)):
        if run.hit_map and len(run.hit_map.rows):
            dots = places.dots_of(run.hit_map)
            figure = places.chart(dots, run.hit_map.k, style.percent)
            panels.append(Panel(look.name, inline(figure, f"map-{at}", "Map of hit rate by place")))
            facts = {"k": run.hit_map.k, "places": len(run.hit_map.rows), "dots": dots}
    return {"panels": panels, **facts} if panels else None


def _setting(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        return ", ".join(map(str, value)) or ABSENT
    return ABSENT if value is None else str(value)


def _protocol(result: Findings, runs: Sequence[Run]) -> dict[str, list[str]]:
    """A setting in which the runs differ is given for each."""
    settings = [result.protocol | run.protocol | {"truth_digest": run.truth_digest} for run in runs]
    protocol = {}
    for key in dict.fromkeys(key for one in settings for key in one):
        values = [_setting(one.get(key)) for one in settings]
        each = [f"{run.name}: {value}" for run, value in zip(runs, values, strict=True)]
        protocol[key] = values[:1] if len(set(values)) == 1 else each
    return protocol


def _finalize(value: object) -> str:
    return value if isinstance(value, Markup) else printable(value)


def render(result: Findings, style: Style) -> str:
    runs = result.runs
    page = page_of(result, style._replace(most_slices=style.most_slices or _SLICES_LISTED))
    main, *others = page.grids
    environment = Environment(
        autoescape=True, finalize=_finalize, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    template = environment.from_string(files(__package__).joinpath("page.html.j2").read_text("utf-8"))
    return template.render(
        page=page,
        runs=runs,
        looks=looks(runs),
        tested=[look for _, look in _tested(result)],
        candidates=result.candidates,
        reference=result.reference_in_words,
        curve_name=curve_name(runs[0].measures),
        main=_with_intervals(main, runs, style) if result.is_comparison else main,
        tables=others,
        confidence=f"{result.confidence * 100:g}%",
        uncertain=any(bounds for run in runs for _, bounds in run.curve.values()),
        curves=_curves(runs, style),
        differences=list(_differences(result, style)) if result.comparisons else [],
        slices=_slices(runs, style),
        maps=_maps(runs, style),
        failed=[gate["message"] for gate in result.gates if not gate["passed"]],
        passed=[gate["message"] for gate in result.gates if gate["passed"]],
        notes=result.notes,
        protocol=_protocol(result, runs),
    )
