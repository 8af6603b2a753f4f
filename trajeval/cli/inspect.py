"""Show what a file holds, how score would read it, and which flag changes that.

Example:

trajeval inspect preds.parquet
"""

from collections.abc import Sequence
from typing import Any

from trajeval.api.inspect import inspect
from trajeval.cli import OK
from trajeval.options import Options
from trajeval.render import table


def run(paths: Sequence[str], given: dict[str, Any]) -> int:
    table.write(inspect(paths[0], paths[1] if len(paths) > 1 else None, Options("inspect", **given)))
    return OK
