"""The table for a paper: its cells, the row of improvement, and its panels."""

import math
from collections.abc import Sequence

from trajeval.judging.reference import best_other
from trajeval.metrics import Measure
from trajeval.render.board import Column, Entry, Group, models_of
from trajeval.render.grid import ABSENT, Cell, Grid, Style
from trajeval.stats.findings import Difference, is_significant

BETTER, WORSE = "*", "†"
IMPROVEMENT = "Improvement"

_PAGE_WIDTH = 108  # in digits of a small font, across both columns of a paper


def panels_of(groups: Sequence[Group], style: Style) -> list[Grid]:
    """The table in parts that each fit across a page. A group is cut only if it is too wide on its own."""
    models = models_of(groups)
    names = [*models, IMPROVEMENT] if models[1:] else models
    empty = Grid(["Model"], [[Cell(name)] for name in names], groups=[""], summaries=len(names) - len(models))
    panels = [empty]
    for group in groups:
        for piece in _pieces([_column(group, column, models, style) for column in group.columns], empty):
            wider = _side_by_side([panels[-1], *piece])
            if wider.width() <= _PAGE_WIDTH or panels[-1] is empty:
                panels[-1] = wider
            else:
                panels.append(_side_by_side([empty, *piece]))
    return panels


def _pieces(columns: list[Grid], labels: Grid) -> list[list[Grid]]:
    """A group's columns, in the fewest pieces of about one length that each fit beside the labels."""
    for count in range(1, len(columns)):
        length = math.ceil(len(columns) / count)
        pieces = [columns[start : start + length] for start in range(0, len(columns), length)]
        if all(_side_by_side([labels, *piece]).width() <= _PAGE_WIDTH for piece in pieces):
            return pieces
    return [[column] for column in columns]


def _side_by_side(grids: Sequence[Grid]) -> Grid:
    return grids[0]._replace(
        header=[title for grid in grids for title in grid.header],
        groups=[group for grid in grids for group in grid.groups],
        rows=[
            [cell for part in parts for cell in part] for parts in zip(*(g.rows for g in grids), strict=True)
        ],
    )


def _column(group: Group, column: Column, models: list[str], style: Style) -> Grid:
    measure, entries = column.measure, [column.entries.get(name, Entry(None)) for name in models]
    # Places go by the digits that are shown, so that values which look alike are set alike.
    values = sorted(entry.value for entry in entries if entry.value is not None)
    in_order = reversed(values) if measure.metric.higher_is_better else values
    places = list(dict.fromkeys(style.number(measure, value) for value in in_order))
    has_second = len(values) > 2 and style.number(measure, measure.metric.worst) not in places[1:2]
    cells = []
    for entry in entries:
        text = style.number(measure, entry.value)
        cells.append(
            Cell(
                text,
                style.deviation(measure, entry.deviation),
                best=len(places) > 1 and text in places[:1],
                second=has_second and text in places[1:2],
                mark=_mark(entry, group, column),
            )
        )
    if models[1:]:
        gain = improvement(models[-1], column, group.reference)
        cells.append(Cell(ABSENT if gain is None else f"{gain:+z.1%}"))
    return Grid([style.title(measure)], [[cell] for cell in cells], labels=0, groups=[group.title])


def _mark(entry: Entry, group: Group, column: Column) -> str:
    if not entry.test or not is_significant(entry.test["p_adjusted"], group.protocol):
        return ""
    return mark_of(entry.test, column.measure)


def mark_of(significant: Difference, measure: Measure) -> str:
    return WORSE if measure.metric.loss(0, significant["difference"] or 0) > 0 else BETTER


def improvement(ours: str, column: Column, reference: str | None) -> float | None:
    """How much better a run is than its reference, as a share of the latter's value."""
    values = {name: entry.value for name, entry in column.entries.items()}
    if reference in (None, ours):
        reference = best_other(ours, values, column.measure)
    before, after = values.get(reference or ""), values.get(ours)
    if not before or after is None:
        return None
    return -column.measure.metric.loss(before, after) / abs(before)
