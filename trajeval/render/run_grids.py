"""The tables of one run."""

from trajeval.metrics import Measure
from trajeval.render.grid import Cell, Grid, Style
from trajeval.render.slice_rows import shown_slices, under_their_slice
from trajeval.stats.run import Run, Sliced

_MOST_ACROSS, _MOST_ACROSS_WITH_INTERVALS = 6, 3  # measures side by side


def run_grids(run: Run, style: Style) -> tuple[list[Grid], list[str]]:
    """The overall values and those of the slices, and their footnotes."""
    intervals = run.intervals or {}
    cells = {one: style.cell(one, run.metrics[one.label], intervals.get(one.label)) for one in run.measures}
    overall, footnotes = _by_cut_off(cells, style), run.counts_in_words()
    if run.sliced is None:
        return [overall], footnotes
    shown, note = shown_slices(run.sliced.slicing.rows, style.most_slices)
    side_by_side = len(run.measures) <= (_MOST_ACROSS_WITH_INTERVALS if intervals else _MOST_ACROSS)
    rows = [row for at in shown for row in _rows_of_slice(run.measures, run.sliced, at, style, side_by_side)]
    titles = list(map(style.title, run.measures)) if side_by_side else overall.header
    columns = run.sliced.slicing.columns
    return [overall, Grid([*columns, "Rows", *titles], rows, labels=len(columns))], footnotes + note


def _rows_of_slice(
    measures: list[Measure], sliced: Sliced, at: int, style: Style, side_by_side: bool
) -> list[list[Cell]]:
    """One row for all measures, or else one for each metric."""
    cells = {measure: style.cell(measure, *sliced.values[measure.label].at(at)) for measure in measures}
    rows = [list(cells.values())] if side_by_side else _by_cut_off(cells, style).rows
    return under_their_slice(sliced.slicing, at, rows)


def _by_cut_off(cells: dict[Measure, Cell], style: Style) -> Grid:
    """Metrics down, K across."""
    in_order = sorted(cells, key=lambda measure: (not measure.cut_off, measure.k))
    cuts = list(dict.fromkeys(measure.cut_off for measure in in_order))
    rows: dict[str, list[Cell]] = {}
    for measure, cell in cells.items():
        if measure.name not in rows:
            rows[measure.name] = [Cell(measure.name + style.unit(measure))] + [Cell("")] * len(cuts)
        rows[measure.name][1 + cuts.index(measure.cut_off)] = cell
    without_k = "no K" if any(cuts) else "Value"
    return Grid(["Metric", *(f"@{cut}" if cut else without_k for cut in cuts)], list(rows.values()))
