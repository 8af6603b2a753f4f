"""Tables for the terminal. Every string is a `Text`, so none is read as markup."""

import sys
from typing import IO

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from trajeval.render.grid import Cell, Grid, Page


def console_for(stream: IO[str]) -> Console:
    """Without a terminal there is no width to fit, and so no reason to fold a line."""
    terminal = stream.isatty()
    return Console(file=stream, force_terminal=terminal, width=None if terminal else 10_000, highlight=False)


def _text(cell: Cell, mark_room: bool) -> Text:
    text = Text(cell.text, "bold" if cell.best else "underline" if cell.second else "")
    if cell.aside:
        text.append(" " + cell.aside.replace(" ", "\N{NO-BREAK SPACE}"), "dim")
    return text.append(cell.mark or " " * mark_room, "yellow")


def _table(grid: Grid) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, header_style="bold cyan", border_style="dim")
    marked = [any(cell.mark for cell in column) for column in zip(*grid.rows, strict=True)]
    for at, title in enumerate(grid.titles()):
        table.add_column(
            Text("\n".join(title)), justify="left" if at < grid.labels else "right", overflow="fold"
        )
    for row in grid.rows:
        table.add_row(
            *(
                _text(cell, room and at >= grid.labels)
                for at, (cell, room) in enumerate(zip(row, marked, strict=True))
            )
        )
    return table


def write(page: Page, stream: IO[str] | None = None) -> None:
    console = console_for(stream or sys.stdout)
    with console.capture() as captured:
        console.print(Text(page.legend or page.description, "dim"))
        for grid in (*page.panels, *page.grids):
            console.print()
            if grid.caption:
                console.print(Text(grid.caption, "bold"))
            console.print(_table(grid))
        if page.footnotes:
            console.print(Text("\n" + "\n".join(page.footnotes), "dim"))
    lines = captured.get().replace("\N{NO-BREAK SPACE}", " ").splitlines()
    console.file.write("".join(line.rstrip() + "\n" for line in lines))
