"""Write the predictions of a simple baseline, for score and compare.

popular ranks the places most visited by anyone, and frequent those most visited by the user. last is the place the user is in. markov ranks where the user went next from there, then backs off to frequent and popular.

Example:

trajeval baseline markov truth.parquet --history visits.parquet --output markov.parquet
"""  # noqa: E501

import sys
from collections.abc import Sequence
from typing import Any

from trajeval.cli import OK
from trajeval.cli.messages import say
from trajeval.options import Options


def run(paths: Sequence[str], given: dict[str, Any]) -> int:
    from trajeval.api.baseline import run_baseline  # needs pyarrow, which help does not

    for note in run_baseline(paths[0], paths[1], Options("baseline", **given)):
        say("note", note)
    if sys.stderr.isatty():
        say("note", f"Wrote {given['output']}. Pass it to score or compare.")
    return OK
