"""The HTML report and the Recall plot. Their libraries are optional, so they load only when used."""

import os
from importlib.util import find_spec
from typing import TYPE_CHECKING

from trajeval.analysis.summary import Summary
from trajeval.core.errors import InputError
from trajeval.render.grid import Style

if TYPE_CHECKING:
    from trajeval.analysis.comparison import Contrast


def _format_of(path: str) -> str:
    suffix = os.path.splitext(path)[1].lower()
    if suffix not in (".pdf", ".svg", ".png"):
        raise InputError(f"{path}: --plot takes its format from the name. End it in .pdf, .svg or .png.")
    return suffix[1:]


def check_available(plot_path: str | None) -> None:
    """Refuse before the run what would fail after it."""
    if plot_path is not None:
        _format_of(plot_path)
    if missing := [name for name in ("matplotlib", "jinja2") if find_spec(name) is None]:
        raise InputError(
            f"--html and --plot need {' and '.join(missing)}. In trajeval's folder, run "
            "`pip install '.[report]'`."
        )


def html(result: "Summary | Contrast", style: Style) -> str:
    """One page that needs no other file."""
    from trajeval.render.report import canvas, page

    with canvas.settings():
        return page.render(result, style)


def plot(result: "Summary | Contrast", path: str, percent: bool) -> bytes:
    """Recall against K, in the format that `path` ends in."""
    from trajeval.render.report import canvas, curves

    with canvas.settings():
        runs = [result] if isinstance(result, Summary) else result.runs
        return canvas.saved(curves.for_paper(runs, percent), _format_of(path))
