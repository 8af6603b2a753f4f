"""What `score` and `compare` return."""

import io
from importlib import import_module
from typing import IO, TYPE_CHECKING

from trajeval.render import csv, json, latex, markdown, notebook
from trajeval.render.grid import Style
from trajeval.render.pages import page_of, paper_page
from trajeval.stats.findings import Findings
from trajeval.stats.run import Interval, Run, Slice

if TYPE_CHECKING:
    import pyarrow as pa

_MOST_SLICES_SHOWN = 100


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

    @classmethod
    def of(cls, run: Run) -> "Result":
        return cls(runs=[run], protocol=run.protocol, description=run.description, notes=run.notes)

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
