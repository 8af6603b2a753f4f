"""Plain HTML tables, which a notebook styles itself."""

from html import escape

from trajeval.render.grid import Cell, Page


def _cell(cell: Cell) -> str:
    text = f"<b>{escape(cell.text)}</b>" if cell.best else escape(cell.text)
    text = f"<u>{text}</u>" if cell.second else text
    aside = f" <small>{escape(cell.aside)}</small>" if cell.aside else ""
    return f"<td>{text}{aside}{cell.mark}</td>"


def render(page: Page) -> str:
    parts = [f"<p>{escape(page.legend or page.description)}</p>"]
    for grid in (*page.panels, *page.grids):
        caption = f"<caption>{escape(grid.caption)}</caption>" if grid.caption else ""
        header = "".join(f"<th>{'<br>'.join(map(escape, title))}</th>" for title in grid.titles())
        rows = "".join(f"<tr>{''.join(map(_cell, row))}</tr>" for row in grid.rows)
        parts.append(f"<table>{caption}<thead><tr>{header}</tr></thead><tbody>{rows}</tbody></table>")
    parts += [f"<p>{escape(line)}</p>" for line in page.footnotes]
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'
