"""CSV: unrounded, with a line per value."""

import csv
import io

from trajeval.core.errors import printable
from trajeval.core.ids import Name
from trajeval.render.tidy import Columns, columns_of
from trajeval.stats.findings import Findings

FORMULA_STARTS = "=+-@\t\r"


def as_text(value: Name) -> Name:
    """A spreadsheet would run text that starts like a formula, unless an apostrophe comes first."""
    if not isinstance(value, str):
        return value
    if value.lstrip(" ").startswith(tuple(FORMULA_STARTS)):
        return "'" + printable(value)
    return printable(value)


def render(findings: Findings) -> str:
    return render_columns(columns_of(findings))


def render_columns(columns: Columns) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(as_text, columns))
    writer.writerows(zip(*(map(as_text, column) for column in columns.values()), strict=True))
    return text.getvalue()
