"""Compare runs with a baseline, by paired tests that respect users.

Examples:

trajeval compare old.parquet new.parquet --truth truth.parquet --topk 5

trajeval compare base=b.npy ours=seed1.npy ours=seed2.npy --truth truth.npy --format latex
"""

from collections.abc import Sequence
from typing import Any

from trajeval.api.compare import run_compare
from trajeval.cli.finish import finish
from trajeval.cli.messages import progress_bar
from trajeval.options import Options


def run(paths: Sequence[str], given: dict[str, Any]) -> int:
    truth = given.pop("truth", None)
    options = Options("compare", **given)
    with progress_bar() as progress:
        result = run_compare(paths, truth, options, progress)
    return finish(result, result.notes, options)
