"""The command line: exit codes here, one thin module per command beside it."""

import gc
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Any

OK, GATE_FAILED, BAD_INPUT, BUG, INTERRUPTED, PIPE_CLOSED = 0, 1, 2, 3, 130, 141


def main() -> None:
    """The process's entry point."""
    from trajeval.cli.process import prepare

    prepare(sys.argv[1:])
    code = run(sys.argv[1:])
    if code in (BAD_INPUT, PIPE_CLOSED):  # what could not be written must not be tried again at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    gc.freeze()
    sys.exit(code)


def dispatch(command: str, paths: Sequence[str], given: dict[str, Any]) -> int:
    code: int = import_module(f"trajeval.cli.{command}").run(paths, given)
    return code


def run(arguments: Sequence[str]) -> int:
    from trajeval.cli.arguments import parse
    from trajeval.cli.messages import say
    from trajeval.core.errors import InputError

    try:
        parsed = parse(arguments)
        if parsed.complete:
            code = dispatch(parsed.command, parsed.paths, parsed.given)
        else:  # typer takes as long to load as a small run does, so it is kept for help and usage errors
            from trajeval.cli.usage import run_typer

            code = run_typer(parsed.spelled_out)
        sys.stdout.flush()
    except BrokenPipeError:
        return PIPE_CLOSED
    except (InputError, OSError) as error:
        say("error", str(error))
        return BAD_INPUT
    except KeyboardInterrupt:
        return INTERRUPTED
    except Exception:
        import traceback

        traceback.print_exc()
        say("error", "This is a bug in trajeval, not in your input. Please report it with the lines above.")
        return BUG
    return code
