"""The tables of a comparison, for a screen."""

from itertools import product
from typing import TypeAlias

from trajeval.metrics import Measure
from trajeval.render.grid import ABSENT, Cell, Grid, Style, p_text
from trajeval.render.paper import BETTER, WORSE, mark_of
from trajeval.render.slice_rows import shown_slices, under_their_slice
from trajeval.stats.findings import Difference, Findings
from trajeval.stats.run import Run
from trajeval.stats.significance import NOISE

_MOST_ACROSS = 6  # measures side by side
_MEANINGS = {BETTER: f"{BETTER} is better", WORSE: f"{WORSE} is worse"}

Place: TypeAlias = tuple[str, int | None, Measure]  # a run's name, a slice's number if any, and a measure


def runs_go_down(runs: list[Run]) -> bool:
    """Whether a comparison's table has a row for each run, or else for each measure."""
    return len(runs[0].measures) <= max(_MOST_ACROSS, len(runs))


def comparison_grids(findings: Findings, style: Style) -> tuple[list[Grid], list[str]]:
    """The values, the differences and the values by slice, and their footnotes."""
    runs, significant = findings.runs, _significant(findings)
    grids, footnotes = [_values(runs, None, significant, style)], []
    if findings.comparisons:
        grids.append(difference_grid(findings, style))
    if significant:
        corrected = " after Holm's correction" if len(runs) > 2 else ""
        used = " and ".join(words for mark, words in _MEANINGS.items() if mark in significant.values())
        footnotes.append(
            f"{used} than {findings.reference_in_words} at p < {1 - findings.confidence:.2g}{corrected}."
        )
    if runs[0].sliced:
        by_slice, note = slice_grid(findings, style)
        grids.append(by_slice)
        footnotes += note
    return grids, footnotes + [line for run in runs for line in run.counts_in_words()]


def slice_grid(findings: Findings, style: Style) -> tuple[Grid, list[str]]:
    """The slices one below another, and a footnote if that is not all of them."""
    runs, significant = findings.runs, _significant(findings)
    assert runs[0].sliced
    slicing = runs[0].sliced.slicing
    shown, note = shown_slices(slicing.rows, style.most_slices)
    grids = {at: _values(runs, at, significant, style) for at in shown}
    rows = [row for at, grid in grids.items() for row in under_their_slice(slicing, at, grid.rows)]
    return Grid([*slicing.columns, "Rows", *grids[shown[0]].header], rows, len(slicing.columns) + 2), note


def _significant(findings: Findings) -> dict[Place, str]:
    """The values that differ from their reference's, with their marks."""
    first, names = findings.runs[0], [run.name for run in findings.candidates]
    slices = range(len(first.sliced.slicing) if first.sliced else 0)
    places: list[Place] = [*product(names, [None], first.measures), *product(names, slices, first.measures)]
    differences = zip(places, findings.comparisons + findings.slice_comparisons, strict=True)
    return {
        place: mark_of(one, place[2])
        for place, one in differences
        if findings.is_significant(one["p_adjusted"])
    }


def _values(runs: list[Run], at: int | None, significant: dict[Place, str], style: Style) -> Grid:
    """Each run's values, overall or in one slice."""
    measures = runs[0].measures
    names, titles = [run.title for run in runs], list(map(style.title, measures))
    by_measure = [_cells(runs, at, measure, significant, style) for measure in measures]
    if runs_go_down(runs):
        rows = [[Cell(name), *cells] for name, *cells in zip(names, *by_measure, strict=True)]
        return Grid(["Run", *titles], rows)
    rows = [[Cell(title), *cells] for title, cells in zip(titles, by_measure, strict=True)]
    return Grid(["Metric", *names], rows)


def _cells(
    runs: list[Run], at: int | None, measure: Measure, significant: dict[Place, str], style: Style
) -> list[Cell]:
    """Each run's value of one measure, with the best and the significant ones marked."""
    values = [run.value(measure, at) for run in runs]
    choose = max if measure.metric.higher_is_better else min
    best = choose((value for value in values if value is not None), default=0.0)
    cells = []
    for run, value in zip(runs, values, strict=True):
        spread = style.deviation(measure, run.deviation(measure, at))
        is_best = len(runs) > 1 and value is not None and abs(value - best) < NOISE
        mark = significant.get((run.name, at, measure), "")
        cells.append(Cell(style.number(measure, value), spread, is_best, mark))
    return cells


def difference_grid(findings: Findings, style: Style) -> Grid:
    measures = {measure.label: measure for measure in findings.runs[0].measures}
    header = ["Metric", "Difference", "Win/tie/loss", "p"]
    rows = [_difference(one, measures[one["metric"]], style) for one in findings.comparisons]
    if len(findings.candidates) == 1:
        return Grid(header, rows, caption=f"{findings.candidates[0].name} against {findings.reference}")
    pair = ["Run"] if findings.reference else ["Run", "Against"]
    for row, one in zip(rows, findings.comparisons, strict=True):
        row[:0] = map(Cell, [one["candidate"], one["baseline"]][: len(pair)])
        row.append(Cell(p_text(one["p_adjusted"])))
    caption = f"Each run against {findings.reference_in_words}"
    return Grid([*pair, *header, "Holm"], rows, labels=len(pair) + 1, caption=caption)


def _difference(one: Difference, measure: Measure, style: Style) -> list[Cell]:
    outcomes = ABSENT if one["wins"] is None else f"{one['wins']}/{one['ties']}/{one['losses']}"
    difference = Cell(
        style.number(measure, one["difference"], "+"), style.interval(measure, one["interval"], "+")
    )
    return [Cell(style.title(measure)), difference, Cell(outcomes), Cell(p_text(one["p_value"]))]
