"""Score predictions against the truth.

Examples:

trajeval score preds.parquet truth.parquet --topk 1 5 10 --metrics Recall NDCG

trajeval score preds.npy truth.npy --meta users.csv --by weekday --ci

python predict.py | trajeval score - truth.npy --json --fail-under Recall@5=0.30
"""

from collections.abc import Sequence
from typing import Any

from trajeval.api.score import run_score
from trajeval.cli.finish import finish
from trajeval.cli.messages import progress_bar
from trajeval.options import Options


def run(paths: Sequence[str], given: dict[str, Any]) -> int:
    options = Options("score", **given)
    with progress_bar() as progress:
        result = run_score(paths[0], paths[1] if len(paths) > 1 else None, options, progress)
    return finish(result, result.notes, options)
