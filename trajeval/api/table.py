"""Joining the comparisons of several data sets into one table."""

import io
import json
import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import IO

from trajeval.api.naming import named
from trajeval.api.results import Comparison
from trajeval.api.running import format_of, outputs_for
from trajeval.core.errors import InputError, listed, shown
from trajeval.core.ids import Name
from trajeval.judging.earlier import read_result
from trajeval.metrics import Measure, measure_of, parse_measures
from trajeval.options import Data, Options
from trajeval.render import csv, latex, markdown, notebook
from trajeval.render.board import Column, Group, group_of, models_of
from trajeval.render.grid import Page, Style
from trajeval.render.legend import in_words
from trajeval.render.pages import page_of_groups
from trajeval.stats.findings import SCHEMA

_WRITE_IT = "Write it with `trajeval compare --json`"
# The settings in which data sets should agree. The others, such as the number of locations, are their own.
_SHARED = ("ties", "sampled", "negatives", "unknown", "empty_truth", "missing", "steps", "min_grade")
_SHARED_IF_USED = ("average_by", "exclusion")  # their values name a column, or are a digest


@dataclass(repr=False, eq=False)
class Table:
    """Models by data sets. `notes` tell of protocols that differ, and of models that a data set lacks."""

    groups: list[Group]

    @property
    def notes(self) -> list[str]:
        models = models_of(self.groups)
        lacking = {group.title: [name for name in models if name not in group.seeds] for group in self.groups}
        notes = [f"{title} has no run {listed(names)}." for title, names in lacking.items() if names]
        return _differing_settings(self.groups) + notes

    def to_dict(self) -> dict[str, object]:
        """The JSON document, as Python objects."""
        protocols = {group.title: group.protocol for group in self.groups}
        return {"schema": SCHEMA, "protocols": protocols, "values": self._records()}

    def to_text(self, format: str = "table", percent: bool = False, digits: int | None = None) -> str:
        """The table as `--format` prints it."""
        text = io.StringIO()
        self.write(text, format, percent, digits)
        return text.getvalue()

    def write(self, stream: IO[str], format: str, percent: bool = False, digits: int | None = None) -> None:
        page = self._page(Style(percent, digits))
        if format == "table":
            from trajeval.render import table  # it loads rich

            table.write(page, stream)
        elif format == "json":
            print(json.dumps(self.to_dict(), indent=2), file=stream)
        elif format == "csv":
            records = self._records()
            stream.write(csv.render_columns({key: [one[key] for one in records] for key in records[0]}))
        elif format in ("markdown", "latex"):
            stream.write(markdown.render(page) if format == "markdown" else latex.render(page))
        else:
            raise ValueError(f"unknown format {format!r}")

    def _page(self, style: Style) -> Page:
        subject = f"Results on {in_words([group.title for group in self.groups])}."
        return page_of_groups(subject, self.groups, style, _differing_settings(self.groups))

    def _records(self) -> list[dict[str, Name]]:
        return [
            {
                "data_set": group.title,
                "run": name,
                "metric": column.measure.label,
                "value": entry.value,
                "std": entry.deviation,
                "baseline": entry.test["baseline"] if entry.test else None,
                "p_adjusted": entry.test["p_adjusted"] if entry.test else None,
            }
            for group in self.groups
            for column in group.columns
            for name, entry in column.entries.items()
        ]

    def __repr__(self) -> str:
        return self.to_text().rstrip()

    def _repr_html_(self) -> str:
        return notebook.render(self._page(Style()))


def run_table(comparisons: Sequence[Data], options: Options) -> Table:
    given = named(comparisons)
    titles = [title for title, _ in given]
    if not given:
        raise InputError("table needs a comparison for each data set, as in NYC=nyc.json.")
    if repeated := [title for title in titles if titles.count(title) > 1]:
        raise InputError(f"Two data sets are named {shown(repeated[0])}. Give each its own name.")
    with outputs_for(options, [data for _, data in given]) as outputs:
        table = Table([_group(title, data) for title, data in given])
        if "metrics" in options.given:
            table = Table(_with_only(options.metrics, table.groups))
        if "--output" in outputs.targets:
            outputs.write("--output", table.to_text(format_of(options), options.percent, options.digits))
        return table


def _group(title: str, comparison: object) -> Group:
    if isinstance(comparison, Comparison):
        return group_of(title, comparison.to_dict(), comparison.runs[0].measures)
    if not isinstance(comparison, str | os.PathLike):
        raise InputError(f"{title}: expected what compare returns, or the path of its JSON.")
    path = os.fspath(comparison)
    stored = read_result(os.path.expanduser(path), "the comparison", _WRITE_IT)
    if "runs" not in stored:
        raise InputError(f"{path}: this is the result of one run, not a comparison. {_WRITE_IT}.")
    try:
        group = group_of(title, stored, list(map(measure_of, stored["runs"][0]["metrics"])))
        _require_figures(group)
    except InputError as error:  # such as a user's metric that is not installed here
        raise InputError(f"{path}: {error}") from None
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
        raise InputError(f"{path}: this comparison is damaged ({error}). {_WRITE_IT}.") from None
    return group


def _require_figures(group: Group) -> None:
    if not group.columns or not all(isinstance(name, str) for name in group.seeds):
        raise ValueError("it lacks metrics or names")
    if group.reference not in (None, *group.seeds):
        raise ValueError("its reference is no run")
    for column in group.columns:
        for value, deviation, test in column.entries.values():
            tested = (test["difference"], test["p_adjusted"]) if test else ()
            if not all(math.isfinite(one) for one in (value, deviation, *tested) if one is not None):
                raise ValueError("a value is not finite")


def _with_only(names: Sequence[str], groups: list[Group]) -> list[Group]:
    """The columns of these metrics, in this order."""
    narrowed = []
    for group in groups:
        columns: dict[Measure, Column] = {}
        for name in names:
            found = {one.measure: one for one in group.columns if _is_named(one.measure, name)}
            if not found:
                labels = ", ".join(one.measure.label for one in group.columns)
                raise InputError(f"--metrics: {group.title} has no {name}, only {labels}.")
            columns |= found
        narrowed.append(group._replace(columns=list(columns.values())))
    return narrowed


def _is_named(measure: Measure, name: str) -> bool:
    """A name with no cut-off stands for every K."""
    at_1, at_2 = (parse_measures([name], [k])[0] for k in (1, 2))
    return measure.metric.name == at_1.metric.name and (at_1.k != at_2.k or measure.k == at_1.k)


def _differing_settings(groups: Sequence[Group]) -> list[str]:
    notes = []
    for setting in (*_SHARED, *_SHARED_IF_USED):
        values = {group.title: group.protocol.get(setting) for group in groups}
        if setting in _SHARED_IF_USED:
            values = {title: "used" if value else "not used" for title, value in values.items()}
        if len(set(map(str, values.values()))) > 1:
            each = [
                f"{'unset' if value is None else str(value).lower()} on {title}"
                for title, value in values.items()
            ]
            notes.append(f"The protocols differ: {setting} is {in_words(each)}.")
    return notes
