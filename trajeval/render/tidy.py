"""Findings as one tidy table, with a line per value: the source of CSV and of Arrow."""

from typing import TypeAlias

import numpy as np

from trajeval.core.arrays import Array
from trajeval.core.ids import Name
from trajeval.stats.findings import Difference, Findings
from trajeval.stats.run import Run
from trajeval.stats.slices import Slicing

Columns: TypeAlias = dict[str, list[Name]]

_COMPARED = (
    "difference",
    "difference_low",
    "difference_high",
    "p_value",
    "p_adjusted",
    "wins",
    "ties",
    "losses",
    "baseline",
)
_OWN_NAMES = {"run", "metric", "value", "low", "high", "std", "rows", *_COMPARED}


def columns_of(findings: Findings) -> Columns:
    if not findings.is_comparison:
        return _values(findings.runs[0], with_intervals=findings.runs[0].intervals is not None)
    table: Columns = {}
    for run in findings.runs:
        values = _values(run, with_intervals=True)
        lines = len(values["metric"])
        deviations: list[Name] = list((run.deviations or {}).values())
        if run.sliced and run.sliced.deviations:
            deviations += _line_by_line(list(run.sliced.deviations.values()))
        columns: Columns = {
            "run": [run.name] * lines,
            **values,
            "std": deviations + [None] * (lines - len(deviations)),
        }
        tests = [_figures(one) for one in findings.differences_of(run)]
        for at, name in enumerate(_COMPARED):
            columns[name] = [figures[at] for figures in tests] or [None] * lines
        for name, column in columns.items():
            table.setdefault(name, []).extend(column)
    return table


def _figures(one: Difference) -> tuple[Name, ...]:
    low, high = one["interval"] or (None, None)
    return (
        one["difference"],
        low,
        high,
        one["p_value"],
        one["p_adjusted"],
        one["wins"],
        one["ties"],
        one["losses"],
        one["baseline"],
    )


def _values(run: Run, with_intervals: bool) -> Columns:
    """The overall values come first, with the slice columns empty."""
    labels: list[Name] = list(run.metrics)
    by_slice = list(run.sliced.values.values()) if run.sliced else []
    sizes = [run.rows, *(run.sliced.slicing.rows.tolist() if run.sliced else ())]
    columns: Columns = {
        "metric": labels * len(sizes),
        "value": [*run.metrics.values(), *_line_by_line([one.value for one in by_slice])],
    }
    if with_intervals:
        bounds = [(run.intervals or {}).get(label) or (None, None) for label in run.metrics]
        columns["low"] = [*(low for low, _ in bounds), *_line_by_line([one.low for one in by_slice])]
        columns["high"] = [*(high for _, high in bounds), *_line_by_line([one.high for one in by_slice])]
    columns["rows"] = [size for size in sizes for _ in labels]
    if not run.sliced:
        return columns
    for column in run.sliced.slicing.columns:
        named = [None, *_names_in(column, run.sliced.slicing)]
        columns[f"by_{column}" if column in _OWN_NAMES else column] = [name for name in named for _ in labels]
    return columns


def _names_in(column: str, slicing: Slicing) -> list[Name]:
    """Each slice's value of a column, which stays empty where the slice's breakdown leaves it out."""
    names: list[Name] = []
    for breakdown in slicing.breakdowns:
        if column in breakdown.columns:
            names += ["null" if name is None else name for name in breakdown.names[column]]
        else:
            names += [None] * len(breakdown)
    return names


def _line_by_line(by_measure: list[Array]) -> list[Name]:
    """Each slice's value of each measure."""
    values = np.stack(by_measure, axis=1).ravel().tolist() if by_measure else []
    return [None if value != value else value for value in values]
