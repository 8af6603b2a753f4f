"""booktabs tables, for a paper."""

import re
from collections.abc import Sequence

from trajeval.render.grid import Cell, Grid, Page

_COLUMN_WIDTH = 52  # in digits: one column of a two-column paper
_PAGE_LINES = 42
_MOST_WAITING = 10  # floats; LaTeX stops when too many wait for a page
_HEADING_LINES = 3  # with the rules around them

_ESCAPES = str.maketrans(
    {
        **{letter: "\\" + letter for letter in "&%$#_{}"},
        **{letter: "{" + letter + "}" for letter in "[]*"},  # after a row's end they would be arguments
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "–": "--",
        "±": r"$\pm$",
        "†": r"$\dagger$",
    }
)


_MARKS = {"": "", "*": r"\rlap{$^{*}$}", "†": r"\rlap{$^{\dagger}$}"}  # they hang, so that digits line up


def _escaped(text: str) -> str:
    return text.translate(_ESCAPES)


def _aside(text: str) -> str:
    spelled = text.replace("-", "$-$").replace("± ", "±").replace("±", r"$\pm$").replace("–", "--")
    return rf"\,{{\scriptsize {spelled}}}" if text.startswith("±") else f" {spelled}"


def _cell(cell: Cell, is_number: bool, deviation: str) -> str:
    """`deviation` is one in the same column. A cell with none leaves as much room."""
    text = _escaped(cell.text)
    if is_number and text[:1] == "-" and text[1:2].isdigit():
        text = "$-$" + text[1:]
    if cell.best:
        text = rf"\textbf{{{text}}}"
    elif cell.second:
        text = rf"\underline{{{text}}}"
    if cell.aside:
        return text + _aside(cell.aside) + _MARKS[cell.mark]
    return text + _MARKS[cell.mark] + (rf"\phantom{{{_aside(deviation)}}}" if deviation else "")


def _line(cells: Sequence[str]) -> str:
    return " & ".join(cells) + r" \\"


def _deviations(grid: Grid) -> list[str]:
    """One of each column's deviations, if it has any."""
    columns = zip(*grid.rows, strict=True)
    return [next((cell.aside for cell in column if cell.aside.startswith("±")), "") for column in columns]


def _heading(grid: Grid) -> list[str]:
    titles = [
        rf"\multicolumn{{1}}{{c}}{{{_escaped(title)}}}" if deviation else _escaped(title)
        for title, deviation in zip(grid.header, _deviations(grid), strict=True)
    ]
    if not any(grid.groups):
        return [_line(titles)]
    spans = grid.spans()
    return [
        _line(
            [
                rf"\multicolumn{{{len(span)}}}{{c}}{{{_escaped(title)}}}" if title else ""
                for title, span in spans
            ]
        ),
        " ".join(rf"\cmidrule(lr){{{span.start + 1}-{span.stop}}}" for title, span in spans if title),
        _line(titles),
    ]


def _body(grid: Grid) -> list[str]:
    deviations = _deviations(grid)
    lines = [
        _line([_cell(cell, at >= grid.labels, deviations[at]) for at, cell in enumerate(row)])
        for row in grid.rows
    ]
    if grid.summaries:
        lines.insert(-grid.summaries, r"\midrule")
    return lines


def _tabular(grids: Sequence[Grid]) -> list[str]:
    """Grids one above another, with their columns in line."""
    labels, columns = grids[0].labels, max(len(grid.header) for grid in grids)
    lines = [rf"\begin{{tabular}}{{{'l' * labels}{'r' * (columns - labels)}}}"]
    for at, grid in enumerate(grids):
        lines += [
            r"\midrule[\heavyrulewidth]" if at else r"\toprule",
            *_heading(grid),
            r"\midrule",
            *_body(grid),
        ]
    return [*lines, r"\bottomrule", r"\end{tabular}"]


def _float(grids: Sequence[Grid], caption: str, label: str = "") -> list[str]:
    """Grids under a caption, shrunk if they are wider than the text."""
    environment = "table*" if max(grid.width() for grid in grids) > _COLUMN_WIDTH else "table"
    return [
        rf"\begin{{{environment}}}[tp]",
        rf"\caption{{{_escaped(caption)}}}",
        *([rf"\label{{{label}}}"] if label else []),
        r"\medskip\centering\small\setlength{\tabcolsep}{5pt}",
        r"\providecommand{\resizebox}[3]{#3}",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        "\n".join(_tabular(grids)) + "}",
        rf"\end{{{environment}}}",
        "",
    ]


def _cut_to_length(grid: Grid) -> list[Grid]:
    *parts, last = (grid.rows[at : at + _PAGE_LINES] for at in range(0, len(grid.rows), _PAGE_LINES))
    return [*(grid._replace(rows=rows, summaries=0) for rows in parts), grid._replace(rows=last)]


def _floats(grids: Sequence[Grid], caption: str, label: str = "") -> list[str]:
    """As many floats as it takes for each to fit on a page."""
    parts = [part for grid in grids for part in _cut_to_length(grid)]
    per_page = max(1, _PAGE_LINES // (len(parts[0].rows) + _HEADING_LINES))
    lines = _float(parts[:per_page], caption, label)
    for at in range(per_page, len(parts), per_page):
        lines += _float(parts[at : at + per_page], "Continued from the table before.")
        if at // per_page % _MOST_WAITING == 0:
            lines.append(r"\clearpage")
    return lines


def _label(panels: Sequence[Grid]) -> str:
    """Made of the first word of each group, so that the tables of one paper differ in it."""
    words = [
        found[0] for panel in panels for group in panel.groups if (found := re.search("[A-Za-z0-9]+", group))
    ]
    return "-".join(dict.fromkeys(["tab:results", *words])).lower()


def render(page: Page) -> str:
    """A comparison is a whole float with its caption. One run's values are plain tabulars."""
    packages = "booktabs,graphicx" if page.panels else "booktabs"
    comments = [rf"Needs \usepackage{{{packages}}}.", page.description, *page.footnotes]
    lines = [f"% {line}" for line in comments if line]
    if page.panels:
        lines += _floats(page.panels, page.legend, _label(page.panels))
    for grid in page.grids:
        lines += _floats([grid], f"{grid.caption}.") if page.panels else [*_tabular([grid]), ""]
    return "\n".join(lines)
