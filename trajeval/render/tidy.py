"""A result as one tidy table, with a line per value: the source of CSV and of Arrow."""

from typing import TYPE_CHECKING, Any

import numpy as np

from trajeval.analysis.summary import Summary

if TYPE_CHECKING:
    from trajeval.analysis.comparison import Contrast

_COMPARED = (
    "difference",
    "difference_low",
    "difference_high",
    "p_value",
    "p_adjusted",
    "wins",
    "ties",
    "losses",
)
_OWN = {"run", "metric", "value", "low", "high", "std", "rows", *_COMPARED}


def _numbers(overall: list[float | None], by_slice: list[Any]) -> list[float | None]:
    flat = np.stack(by_slice, axis=1).ravel().tolist() if by_slice else []
    return overall + [None if value != value else value for value in flat]


def _run_columns(run: Summary, with_intervals: bool) -> dict[str, list[Any]]:
    """The overall values come first, with the slice columns empty."""
    labels = list(run.metrics)
    values = list(run.sliced.values.values()) if run.sliced else []
    sizes = [run.rows, *(run.sliced.slicing.rows.tolist() if run.sliced else ())]
    columns: dict[str, list[Any]] = {
        "metric": labels * len(sizes),
        "value": _numbers(list(run.metrics.values()), [v.value for v in values]),
    }
    if with_intervals:
        bounds = [(run.intervals or {}).get(label) or (None, None) for label in labels]
        columns["low"] = _numbers([low for low, _ in bounds], [found.low for found in values])
        columns["high"] = _numbers([high for _, high in bounds], [found.high for found in values])
    columns["rows"] = [size for size in sizes for _ in labels]
    for column, names in run.sliced.slicing.names.items() if run.sliced else ():
        named = [None, *("null" if name is None else name for name in names)]
        columns[f"by_{column}" if column in _OWN else column] = [name for name in named for _ in labels]
    return columns


def columns_of(result: "Summary | Contrast") -> dict[str, list[Any]]:
    if isinstance(result, Summary):
        return _run_columns(result, result.intervals is not None)
    table: dict[str, list[Any]] = {}
    for run in result.runs:
        own = _run_columns(run, True)
        lines = len(own["metric"])
        tests = [one for one in result.comparisons + result.slice_comparisons if one["candidate"] == run.name]
        tests = [one | dict(zip(_COMPARED[1:3], one["interval"] or (), strict=False)) for one in tests] or [
            {}
        ] * lines
        deviations = list((run.deviations or {}).values())
        own = {"run": [run.name] * lines, **own, "std": deviations + [None] * (lines - len(deviations))}
        for name, column in (own | {key: [one.get(key) for one in tests] for key in _COMPARED}).items():
            table.setdefault(name, []).extend(column)
    return table


def to_arrow(result: "Summary | Contrast") -> Any:
    import pyarrow as pa

    def array(values: list[Any]) -> Any:
        kinds = set(map(type, values)) - {type(None)}
        if len(kinds) > 1 and kinds != {int, float}:
            return pa.array([value if value is None else str(value) for value in values])
        return pa.array(values, None if kinds else pa.float64())

    return pa.table({name: array(values) for name, values in columns_of(result).items()})
