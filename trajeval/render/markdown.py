"""GitHub-flavoured Markdown, for a pull request or a README."""

import re

from trajeval.render.grid import Cell, Grid, Page

# A _ inside a word means nothing.
_MARKUP = re.compile(r"[\\`*\[\]|~$!#]|(?<![^\W_])_|_(?![^\W_])|(?<=www)\.|:(?=//)")
# Where @1 or @all would notify someone, or #1 link an issue. Sites look for those after reading backslashes,
# so an invisible character has to part them. An @ that follows a letter or a digit mentions nobody.
_REFERENCE = re.compile(r"(?<![A-Za-z0-9])@|#(?=[0-9])")


def _escaped(text: str) -> str:
    text = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return _REFERENCE.sub("\\g<0>\N{WORD JOINER}", _MARKUP.sub(r"\\\g<0>", text))


def _cell(cell: Cell) -> str:
    text = f"**{_escaped(cell.text)}**" if cell.best else _escaped(cell.text)
    text = f"<ins>{text}</ins>" if cell.second else text  # GitHub drops <u>
    return text + (f" {cell.aside}" if cell.aside else "") + _escaped(cell.mark)


def _blocks(grid: Grid) -> list[str]:
    header = ["<br>".join(map(_escaped, lines)) for lines in grid.titles()]
    rule = [":--" if at < grid.labels else "--:" for at in range(len(grid.header))]
    rows = [header, rule, *(list(map(_cell, row)) for row in grid.rows)]
    table = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    return [f"{_escaped(grid.caption)}:", table] if grid.caption else [table]


def render(page: Page) -> str:
    blocks = [block for panel in page.panels for block in _blocks(panel)]
    blocks.append(_escaped(page.legend))
    blocks += [block for grid in page.grids for block in _blocks(grid)]
    if page.description:
        lines = [page.description[:1].upper() + page.description[1:] + ".", *page.footnotes]
        blocks.append(" ".join(map(_escaped, lines)))
    return "\n\n".join(filter(None, blocks)) + "\n"
