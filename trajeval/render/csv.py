"""CSV: unrounded, with a line per value."""

import csv
import io
from typing import TYPE_CHECKING, Any

from trajeval.analysis.summary import Summary
from trajeval.core.errors import printable
from trajeval.render.tidy import columns_of

if TYPE_CHECKING:
    from trajeval.analysis.comparison import Contrast

FORMULA_STARTS = "=+-@\t\r"


def as_text(value: Any) -> Any:
    """A spreadsheet would run text that starts like a formula, unless an apostrophe comes first."""
    if not isinstance(value, str):
        return value
    return "'" * value.lstrip(" ").startswith(tuple(FORMULA_STARTS)) + printable(value)


def render(result: "Summary | Contrast") -> str:
    columns, text = columns_of(result), io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(as_text, columns))
    writer.writerows(zip(*(map(as_text, column) for column in columns.values()), strict=True))
    return text.getvalue()
