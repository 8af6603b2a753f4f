"""JSON: unrounded, with no NaN and no time stamp, and keys in a fixed order."""

import json
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from trajeval.analysis.summary import SCHEMA, Summary
from trajeval.core.arrays import Array

if TYPE_CHECKING:
    from trajeval.analysis.comparison import Contrast


def document(
    result: "Summary | Contrast", slices: Callable[[Summary], Any] = lambda run: run.slices
) -> dict[str, Any]:
    def optional(run: Summary) -> dict[str, Any]:
        intervals = {
            label: list(bounds) if bounds else None for label, bounds in (run.intervals or {}).items()
        }
        return ({"intervals": intervals} if intervals else {}) | (
            {"slices": slices(run)} if run.sliced else {}
        )

    gates = {"gates": result.gates} if result.gates else {}
    if isinstance(result, Summary):
        fixed = ("metrics", "rows", "truth_digest", "protocol", "counts")
        return {"schema": SCHEMA, **{key: getattr(result, key) for key in fixed}, **optional(result), **gates}
    runs = [
        {"name": run.name, "rows": run.rows, "metrics": run.metrics}
        | ({"seeds": run.seeds, "std": run.deviations} if run.deviations else {})
        | {"counts": run.counts, **optional(run)}
        for run in result.runs
    ]
    return (
        {"schema": SCHEMA, "protocol": result.protocol, "runs": runs, "comparisons": result.comparisons}
        | {"truth_digest": result.runs[0].truth_digest}
        | ({"slice_comparisons": result.slice_comparisons} if result.slice_comparisons else {})
        | gates
    )


class _Lines(list[str]):
    """A list whose items are JSON already."""


def render(result: "Summary | Contrast") -> str:
    return _dump(document(result, _slice_lines), "") + "\n"


def _dump(value: Any, indent: str) -> str:
    """Objects with a line per key; the items of a list, which can be many, with a line each."""
    inner = indent + "  "
    if isinstance(value, dict) and value:
        lines = [f"{json.dumps(key)}: {_dump(item, inner)}" for key, item in value.items()]
    elif isinstance(value, _Lines):
        lines = value
    elif isinstance(value, list) and value and isinstance(value[0], dict):
        lines = [
            _dump(item, inner) if "metrics" in item else json.dumps(item, allow_nan=False) for item in value
        ]
    else:
        return json.dumps(value, allow_nan=False)
    opening, closing = "{}" if isinstance(value, dict) else "[]"
    return f"{opening}\n{inner}" + f",\n{inner}".join(lines) + f"\n{indent}{closing}"


def spelled(numbers: Array, pattern: str, absent: str) -> Array:
    """Each number as text. Slices share few distinct values, so each is spelled once."""
    distinct, which = np.unique(numbers + 0, return_inverse=True)
    return np.array(
        [absent if value != value else pattern.format(value) for value in distinct.tolist()], object
    )[which]


def _slice_lines(run: Summary) -> _Lines:
    """The same as `Summary.slices`, built by column so that very many slices stay quick."""
    assert run.sliced
    slicing, values = run.sliced
    columns: list[Any] = []
    for at, ((column, names), key) in enumerate(zip(slicing.names.items(), slicing.keys, strict=True)):
        lead = (", " if at else '{"by": {') + json.dumps(column) + ": "
        plain = key.text is None and None not in names
        columns.append([lead + name for name in map(str if plain else json.dumps, names)])
    columns.append(spelled(slicing.rows, '}}, "rows": {}, "metrics": {{', ""))
    for at, (label, found) in enumerate(values.items()):
        lead = f'{", " * bool(at)}"{label}": '
        columns.append(spelled(found.value, lead + "{!r}", lead + "null"))
    for at, (label, found) in enumerate(values.items() if run.intervals else ()):
        lead = (", " if at else '}, "intervals": {') + f'"{label}": '
        columns.append(
            spelled(found.low, lead.replace("{", "{{").replace("}", "}}") + "[{!r}, ", lead + "null")
        )
        if not np.isnan(found.low).all():
            columns.append(spelled(found.high, "{!r}]", ""))
    return _Lines(map("".join, zip(*columns, ["}}"] * len(slicing), strict=True)))
