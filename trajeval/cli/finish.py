"""How `score` and `compare` end."""

import sys
from collections.abc import Sequence

from trajeval.api.running import format_of
from trajeval.cli import GATE_FAILED, OK
from trajeval.cli.messages import say
from trajeval.options import Options
from trajeval.results import Presentable

_MOST_FAILURES = 20


def finish(result: Presentable, notes: Sequence[str], options: Options) -> int:
    if options.output in (None, "-"):
        result.write(sys.stdout, format_of(options), options.percent, options.digits)
        sys.stdout.flush()
    for note in notes:
        say("note", note)
    failed = [gate["message"] for gate in result.gates if not gate["passed"]]
    for message in failed[:_MOST_FAILURES]:
        say("failed", message)
    if len(failed) > _MOST_FAILURES:
        say("failed", f"{len(failed) - _MOST_FAILURES:,} more gates. --json and --junit list all.")
    return GATE_FAILED if failed else OK
