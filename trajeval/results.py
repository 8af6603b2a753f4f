"""What `score` and `compare` return."""

import io
from importlib import import_module
from typing import IO, TYPE_CHECKING, Any, cast

from trajeval.analysis.summary import Summary

if TYPE_CHECKING:
    from trajeval.analysis.comparison import Contrast
    from trajeval.render.grid import Page

_MOST_SLICES_SHOWN = 100


class Presentable:
    """The forms that any result can take."""

    gates: list[dict[str, Any]]

    @property
    def _data(self) -> "Summary | Contrast":
        return cast("Summary | Contrast", self)

    @property
    def passed(self) -> bool:
        """Whether every gate passed."""
        return all(gate["passed"] for gate in self.gates)

    def to_dict(self) -> dict[str, Any]:
        """The JSON document, as Python objects."""
        from trajeval.render.json import document

        return document(self._data)

    def to_arrow(self) -> Any:
        """A `pyarrow.Table` with a row per value, as in the CSV."""
        from trajeval.render.tidy import to_arrow

        return to_arrow(self._data)

    def to_text(self, format: str = "table", percent: bool = False, digits: int | None = None) -> str:
        """The result as `--format` prints it."""
        text = io.StringIO()
        self.write(text, format, percent, digits)
        return text.getvalue()

    def write(self, stream: IO[str], format: str, percent: bool = False, digits: int | None = None) -> None:
        if format not in ("table", "json", "csv", "markdown", "latex"):
            raise ValueError(f"unknown format {format!r}")
        renderer = import_module(f"trajeval.render.{format}")
        if format == "table":
            renderer.write(self._page(percent, digits, _MOST_SLICES_SHOWN), stream)
        elif format == "json":
            stream.writelines(renderer.render(self._data))
        else:
            stream.write(renderer.render(self._data if format == "csv" else self._page(percent, digits)))

    def _page(
        self, percent: bool = False, digits: int | None = None, most_slices: int | None = None
    ) -> "Page":
        from trajeval.render.grid import Style, page_of

        return page_of(self._data, Style(percent, digits, most_slices))

    def __repr__(self) -> str:
        return self.to_text().rstrip()

    def _repr_html_(self) -> str:
        from trajeval.render.notebook import render

        return render(self._page(most_slices=_MOST_SLICES_SHOWN))


class Result(Presentable, Summary):
    """One run: the keys of the JSON as attributes, such as `metrics` and `slices`, and `notes`."""
