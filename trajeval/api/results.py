"""What `score` and `compare` return."""

import io
import math
import re
from collections.abc import Iterator
from importlib import import_module
from typing import IO, TYPE_CHECKING

from trajeval.core.errors import InputError
from trajeval.metrics import Measure, parse_measures
from trajeval.render import csv, json, latex, markdown, notebook
from trajeval.render.grid import Style
from trajeval.render.pages import page_of, paper_page
from trajeval.stats.findings import Findings
from trajeval.stats.run import Interval, Run, Slice

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

_MOST_SLICES_SHOWN = 100


def loggable_name(label: str) -> str:
    """A name that MLflow, other loggers and torch's modules all accept: Recall_at_5 for Recall@5."""
    return re.sub(r"[^\w-]", "_", label.replace("@", "_at_"))


def _is_spelled(measure: Measure, name: str) -> bool:
    """A name with no K fits any."""
    if name.lower() == loggable_name(measure.label).lower():
        return True
    try:
        asked = parse_measures([name], [measure.cut_off or 1])[0]
    except InputError:
        return False
    return (asked.metric.name, asked.k) == (measure.metric.name, measure.k)


class Presentable(Findings):
    """The forms that any findings can take."""

    @property
    def passed(self) -> bool:
        """Whether every gate passed."""
        return all(gate["passed"] for gate in self.gates)

    def to_dict(self) -> json.Document:
        """The JSON document, as Python objects."""
        return json.document(self)

    def to_arrow(self) -> "pa.Table":
        """A `pyarrow.Table` with a row per value, as in the CSV."""
        return import_module("trajeval.render.arrow").render(self)

    def to_pandas(self) -> "pd.DataFrame":
        """The same as a `pandas.DataFrame`."""
        return self.to_arrow().to_pandas()

    def to_text(
        self,
        format: str = "table",
        percent: bool = False,
        digits: int | None = None,
        differences: bool = False,
    ) -> str:
        """The result as `--format` prints it."""
        text = io.StringIO()
        self.write(text, format, percent, digits, differences)
        return text.getvalue()

    def write(
        self,
        stream: IO[str],
        format: str,
        percent: bool = False,
        digits: int | None = None,
        differences: bool = False,
    ) -> None:
        if format == "table":
            from trajeval.render import table  # it loads rich

            table.write(page_of(self, Style(percent, digits, _MOST_SLICES_SHOWN)), stream)
        elif format == "json":
            stream.writelines(json.render(self))
        elif format == "csv":
            stream.write(csv.render(self))
        elif format == "markdown":
            style = Style(percent, digits, differences=differences)
            stream.write(markdown.render(paper_page(self, style, list_gates=True)))
        elif format == "latex":
            stream.write(latex.render(paper_page(self, Style(percent, digits, differences=differences))))
        else:
            raise ValueError(f"unknown format {format!r}")

    def __repr__(self) -> str:
        return self.to_text().rstrip()

    def _repr_html_(self) -> str:
        return notebook.render(page_of(self, Style(most_slices=_MOST_SLICES_SHOWN)))


class Comparison(Presentable):
    """Runs and their tests: `runs`, `comparisons`, `slice_comparisons`, `protocol`, `gates`, `notes`."""

    @property
    def truth_digest(self) -> str:
        return self.runs[0].truth_digest


class Result(Presentable):
    """One run: the keys of the JSON as attributes, such as `metrics` and `slices`, and `notes`."""

    per_row: "pa.Table | None" = None  # with `per_row=True`, what a per-row file would hold

    @classmethod
    def of(cls, run: Run) -> "Result":
        return cls(runs=[run], protocol=run.protocol, description=run.description, notes=run.notes)

    def __getitem__(self, name: str) -> float | None:
        """A value by any spelling of its name. K may be left out where there is only one."""
        if name in self.metrics:
            return self.metrics[name]
        found = [measure for measure in self.runs[0].measures if _is_spelled(measure, str(name))]
        if not found:
            raise KeyError(f"There is no {name} in this result. It has {', '.join(self.metrics)}.")
        if len({measure.k for measure in found}) > 1:
            raise KeyError(f"{name} needs its K. Choose from {', '.join(one.label for one in found)}.")
        return self.metrics[found[0].label]

    def __iter__(self) -> Iterator[str]:
        return iter(self.metrics)

    def __contains__(self, name: str) -> bool:
        try:
            self[name]
        except KeyError:
            return False
        return True

    def loggable(self, prefix: str = "") -> dict[str, float]:
        """The values for MLflow and other loggers: under names such as Recall_at_5, with NaN for none."""
        return {
            prefix + loggable_name(label): math.nan if value is None else value
            for label, value in self.metrics.items()
        }

    @property
    def metrics(self) -> dict[str, float | None]:
        return self.runs[0].metrics

    @property
    def rows(self) -> int:
        return self.runs[0].rows

    @property
    def truth_digest(self) -> str:
        return self.runs[0].truth_digest

    @property
    def counts(self) -> dict[str, int]:
        return self.runs[0].counts

    @property
    def reading(self) -> dict[str, dict[str, str]]:
        return self.runs[0].reading

    @property
    def intervals(self) -> dict[str, Interval] | None:
        return self.runs[0].intervals

    @property
    def slices(self) -> list[Slice]:
        return self.runs[0].slices
