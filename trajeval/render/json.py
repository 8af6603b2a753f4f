"""JSON: unrounded, with no NaN and no time stamp, and keys in a fixed order."""

import json
from collections.abc import Callable, Iterator
from operator import add
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from trajeval.core.arrays import Array
from trajeval.core.ids import combine
from trajeval.stats.findings import SCHEMA, Findings
from trajeval.stats.run import Run
from trajeval.stats.slices import Breakdown

Document: TypeAlias = dict[str, Any]  # callers index into it as they would into parsed JSON

_LINES_PER_WRITE = 500


def _slices(run: Run) -> object:
    return run.slices


def document(findings: Findings, slices: Callable[[Run], object] = _slices) -> Document:
    first = findings.runs[0]
    if findings.is_comparison:
        found: Document = {
            "schema": SCHEMA,
            "protocol": findings.protocol,
            "reference": findings.reference,
            "runs": [_compared_run(run) | _if_asked_for(run, slices) for run in findings.runs],
            "comparisons": findings.comparisons,
            "truth_digest": first.truth_digest,
        }
    else:
        found = {
            "schema": SCHEMA,
            "metrics": first.metrics,
            "rows": first.rows,
            "truth_digest": first.truth_digest,
            "protocol": first.protocol,
            "counts": first.counts,
            "reading": first.reading,
            **_if_asked_for(first, slices),
        }
    if findings.slice_comparisons:
        found["slice_comparisons"] = findings.slice_comparisons
    if findings.gates:
        found["gates"] = findings.gates
    return found


def _compared_run(run: Run) -> Document:
    found: Document = {"name": run.name, "rows": run.rows, "metrics": run.metrics}
    if run.deviations:
        found |= {"seeds": run.seeds, "std": run.deviations}
    return found | {"counts": run.counts, "reading": run.reading}


def _if_asked_for(run: Run, slices: Callable[[Run], object]) -> Document:
    found: Document = {}
    if run.intervals:
        found["intervals"] = {
            label: list(bounds) if bounds else None for label, bounds in run.intervals.items()
        }
    if run.sliced:
        found["slices"] = slices(run)
    return found


class _Lines(NamedTuple):
    """A list whose items are JSON already, each in two pieces."""

    heads: list[str]
    tails: list[str]


def render(findings: Findings) -> Iterator[str]:
    yield from _dump(document(findings, _slice_lines), "")
    yield "\n"


def _dump(value: object, indent: str) -> Iterator[str]:
    """Objects with a line per key; the items of a list, which can be many, with a line each."""
    inner = indent + "  "
    if isinstance(value, dict) and value:
        for at, (key, item) in enumerate(value.items()):
            yield f"{',' if at else '{'}\n{inner}{json.dumps(key)}: "
            yield from _dump(item, inner)
        yield f"\n{indent}}}"
    elif isinstance(value, _Lines):
        for at in range(0, len(value.heads), _LINES_PER_WRITE):
            some = slice(at, at + _LINES_PER_WRITE)
            yield f"{',' if at else '['}\n{inner}" + f",\n{inner}".join(
                map(add, value.heads[some], value.tails[some])
            )
        yield f"\n{indent}]"
    elif isinstance(value, list) and value and isinstance(value[0], dict):
        for at, item in enumerate(value):
            yield f"{',' if at else '['}\n{inner}"
            is_a_run = "metrics" in item
            yield from _dump(item, inner) if is_a_run else [json.dumps(item, allow_nan=False)]
        yield f"\n{indent}]"
    else:
        yield json.dumps(value, allow_nan=False)


def _slice_lines(run: Run) -> _Lines:
    """The same as `Run.slices`, built by column so that very many slices stay quick."""
    assert run.sliced
    slicing, values, deviations = run.sliced
    # Small slices often have the same figures throughout, and then share their text.
    figures = [slicing.rows, *(one.value for one in values.values())]
    if run.intervals:
        figures += [one.low for one in values.values()]
    figures += (deviations or {}).values()
    codes = combine([np.ascontiguousarray(column).view(np.int64) for column in figures])
    _, distinct, which = np.unique(codes, return_index=True, return_inverse=True)

    pieces = [_spelled(slicing.rows[distinct], '}, "rows": ', ', "metrics": {', "")]
    pieces += _entries({label: one.value[distinct] for label, one in values.items()}, "")
    pieces += _entries({label: some[distinct] for label, some in (deviations or {}).items()}, '}, "std": {')
    for at, (label, one) in enumerate(values.items() if run.intervals else ()):
        lead = (", " if at else '}, "intervals": {') + f'"{label}": '
        pieces.append(_spelled(one.low[distinct], lead + "[", ", ", lead + "null"))
        pieces.append(_spelled(one.high[distinct], "", "]", ""))
    tails = np.array(["".join(parts) + "}}" for parts in zip(*pieces, strict=True)], object)
    return _Lines([head for one in slicing.breakdowns for head in _slice_heads(one)], tails[which].tolist())


def _entries(numbers: dict[str, Array], opening: str) -> list[Array]:
    """For each label, its entry in the object of each slice."""
    leads = [f'{", " if at else opening}"{label}": ' for at, label in enumerate(numbers)]
    return [
        _spelled(some, lead, "", lead + "null") for lead, some in zip(leads, numbers.values(), strict=True)
    ]


def _slice_heads(breakdown: Breakdown) -> list[str]:
    columns = []
    for at, ((column, names), key) in enumerate(zip(breakdown.names.items(), breakdown.keys, strict=True)):
        lead = (", " if at else '{"by": {') + json.dumps(column) + ": "
        are_integers = key.text is None and None not in names
        columns.append([lead + name for name in map(str if are_integers else json.dumps, names)])
    return list(map("".join, zip(*columns, strict=True)))


def _spelled(numbers: Array, before: str, after: str, absent: str) -> Array:
    """Each number as text, with each distinct one spelled once."""
    distinct, which = np.unique(numbers + 0, return_inverse=True)
    texts = [absent if value != value else f"{before}{value!r}{after}" for value in distinct.tolist()]
    return np.array(texts, object)[which]
