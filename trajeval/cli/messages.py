"""What goes to standard error: notes, errors, failed gates and progress."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

from trajeval.core.errors import printable

if TYPE_CHECKING:
    from trajeval.engine.local import Progress

_COLOURS = {"error": 31, "failed": 31, "note": 33}
_QUIET_SECONDS = 0.5  # a run this short needs no progress bar


def say(kind: str, text: str) -> None:
    coloured = sys.stderr.isatty() and not os.environ.get("NO_COLOR")
    label = f"\x1b[1;{_COLOURS[kind]}m{kind}:\x1b[0m" if coloured else f"{kind}:"
    print(label, printable(text), file=sys.stderr)


@contextmanager
def progress_bar() -> Iterator["Progress | None"]:
    if not sys.stderr.isatty():
        yield None
        return
    started, bar = time.monotonic(), list[Any]()
    with ExitStack() as stack:

        def update(name: str, done: int, total: int | None) -> None:
            if not bar and time.monotonic() - started > _QUIET_SECONDS:
                bar.append(stack.enter_context(_rich_bar()))
                bar.append(bar[0].add_task("", total=total))
            if bar:
                bar[0].update(bar[1], description=printable(name), completed=done, total=total)

        yield update


def _rich_bar() -> Any:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TextColumn("{task.completed:,} rows"),
    )
    return Progress(*columns, TimeRemainingColumn(), console=Console(stderr=True), transient=True)
