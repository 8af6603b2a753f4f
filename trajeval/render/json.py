"""JSON: unrounded, with no NaN and no time stamp, and keys in a fixed order."""

import json
from collections.abc import Callable, Iterator
from operator import add
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from trajeval.analysis.summary import SCHEMA, Summary
from trajeval.core.arrays import Array
from trajeval.core.ids import combine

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


class _Lines(NamedTuple):
    """A list whose items are JSON already, each in two pieces."""

    heads: list[str]
    tails: list[str]


def render(result: "Summary | Contrast") -> Iterator[str]:
    yield from _dump(document(result, _slice_lines), "")
    yield "\n"


def _dump(value: Any, indent: str) -> Iterator[str]:
    """Objects with a line per key; the items of a list, which can be many, with a line each."""
    inner = indent + "  "
    if isinstance(value, dict) and value:
        for at, (key, item) in enumerate(value.items()):
            yield f"{',' if at else '{'}\n{inner}{json.dumps(key)}: "
            yield from _dump(item, inner)
        yield f"\n{indent}}}"
    elif isinstance(value, _Lines):
        for at in range(0, len(value.heads), 500):
            lines = map(add, value.heads[at : at + 500], value.tails[at : at + 500])
            yield f"{',' if at else '['}\n{inner}" + f",\n{inner}".join(lines)
        yield f"\n{indent}]"
    elif isinstance(value, list) and value and isinstance(value[0], dict):
        for at, item in enumerate(value):
            yield f"{',' if at else '['}\n{inner}"
            yield from _dump(item, inner) if "metrics" in item else [json.dumps(item, allow_nan=False)]
        yield f"\n{indent}]"
    else:
        yield json.dumps(value, allow_nan=False)


def _spelled(numbers: Array, before: str, after: str, absent: str) -> Array:
    """Each number as text, with each distinct one spelled once."""
    distinct, which = np.unique(numbers + 0, return_inverse=True)
    texts = [absent if value != value else f"{before}{value!r}{after}" for value in distinct.tolist()]
    return np.array(texts, object)[which]


def _slice_lines(run: Summary) -> _Lines:
    """The same as `Summary.slices`, built by column so that very many slices stay quick."""
    assert run.sliced
    slicing, values = run.sliced
    heads = []
    for at, ((column, names), key) in enumerate(zip(slicing.names.items(), slicing.keys, strict=True)):
        lead = (", " if at else '{"by": {') + json.dumps(column) + ": "
        heads.append(
            [
                lead + name
                for name in map(str if key.text is None and None not in names else json.dumps, names)
            ]
        )
    # Small slices often have the same figures throughout, and then share their text.
    figures = [
        slicing.rows,
        *(column for found in values.values() for column in found[: 2 if run.intervals else 1]),
    ]
    codes = combine([np.ascontiguousarray(column).view(np.int64) for column in figures])
    _, some, which = np.unique(codes, return_index=True, return_inverse=True)
    pieces = [_spelled(slicing.rows[some], '}, "rows": ', ', "metrics": {', "")]
    for at, (label, found) in enumerate(values.items()):
        lead = f'{", " * bool(at)}"{label}": '
        pieces.append(_spelled(found.value[some], lead, "", lead + "null"))
    for at, (label, found) in enumerate(values.items() if run.intervals else ()):
        lead = (", " if at else '}, "intervals": {') + f'"{label}": '
        pieces += [
            _spelled(found.low[some], lead + "[", ", ", lead + "null"),
            _spelled(found.high[some], "", "]", ""),
        ]
    tails = np.array(["".join(parts) + "}}" for parts in zip(*pieces, strict=True)], object)
    return _Lines(list(map("".join, zip(*heads, strict=True))), tails[which].tolist())
