"""Findings laid out as a page of grids."""

from collections.abc import Sequence

from trajeval.core.errors import counted, printable
from trajeval.render import json
from trajeval.render.board import Group, group_of
from trajeval.render.comparison_grids import comparison_grids, difference_grid, slice_grid
from trajeval.render.gate_grid import gate_grid
from trajeval.render.grid import Grid, Page, Style
from trajeval.render.legend import in_words, legend_of
from trajeval.render.paper import panels_of
from trajeval.render.run_grids import run_grids
from trajeval.stats.findings import Findings
from trajeval.stats.slices import slice_name

_MOST_SLICES_ACROSS = 24  # the hours of a day fit


def page_of(findings: Findings, style: Style) -> Page:
    """For a screen. A footnote counts the gates."""
    if findings.is_comparison:
        grids, footnotes = comparison_grids(findings, style)
    else:
        grids, footnotes = run_grids(findings.runs[0], style)
    return _printable_page(Page(findings.description, grids, footnotes + _gate_count(findings)))


def paper_page(findings: Findings, style: Style, list_gates: bool = False) -> Page:
    """For a paper or a pull request. `list_gates` adds a table of the gates."""
    page = _comparison_for_paper(findings, style) if findings.is_comparison else page_of(findings, style)
    if list_gates and findings.gates:
        page.grids.append(_printable(gate_grid(findings, style)))
    return page


def page_of_groups(subject: str, groups: Sequence[Group], style: Style, remarks: Sequence[str] = ()) -> Page:
    """A table for a paper and nothing else. `subject` is the first sentence of its legend."""
    panels = panels_of(groups, style)
    legend = " ".join([subject, *legend_of(groups, panels), *remarks])
    return Page("", [], [], list(map(_printable, panels)), printable(legend))


def _comparison_for_paper(findings: Findings, style: Style) -> Page:
    first = findings.runs[0]
    slicing = first.sliced and first.sliced.slicing
    subject = f"Results on {counted(first.rows, 'test row')}"
    grids = [difference_grid(findings, style)] if style.differences and findings.comparisons else []
    if slicing and len(slicing) <= _MOST_SLICES_ACROSS:
        document = json.document(findings)
        groups = [group_of("All", document, first.measures)]
        for at, rows in enumerate(slicing.rows.tolist()):
            title = f"{slice_name(slicing.by(at), ': ')} (n = {rows:,})"
            groups.append(group_of(title, document, first.measures, at))
        subject += f", overall and by {in_words(slicing.columns)}"
    else:
        groups = [group_of("", json.document(findings, slices=lambda run: []), first.measures)]
        if slicing:
            marks = f"; * differs from {findings.reference_in_words}" if findings.comparisons else ""
            caption = f"By {in_words(slicing.columns)}{marks}"
            grids.append(slice_grid(findings, style)[0]._replace(caption=caption))
    footnotes = [line for run in findings.runs for line in run.counts_in_words()] + _gate_count(findings)
    page = page_of_groups(f"{subject}.", groups, style)
    return _printable_page(page._replace(description=findings.description, grids=grids, footnotes=footnotes))


def _gate_count(findings: Findings) -> list[str]:
    failed = sum(not gate["passed"] for gate in findings.gates)
    return [f"Gates: {len(findings.gates) - failed:,} passed, {failed:,} failed."] if findings.gates else []


def _printable_page(page: Page) -> Page:
    return page._replace(
        description=printable(page.description),
        grids=list(map(_printable, page.grids)),
        footnotes=list(map(printable, page.footnotes)),
    )


def _printable(grid: Grid) -> Grid:
    return grid._replace(
        header=list(map(printable, grid.header)),
        rows=[[cell._replace(text=printable(cell.text)) for cell in row] for row in grid.rows],
        caption=printable(grid.caption),
        groups=list(map(printable, grid.groups)),
    )
