"""The command line: exit codes here, one thin module per command beside it."""

import gc
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Any

OK, GATE_FAILED, BAD_INPUT, BUG, INTERRUPTED, PIPE_CLOSED = 0, 1, 2, 3, 130, 141


class _WithoutPandas:
    """pyarrow imports pandas if it can, which takes longer than a usual run."""

    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError("trajeval runs without pandas", name=name)


def main() -> None:
    """The process's entry point. Start-up is most of a usual run, so it skips what no run needs."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads would spin beside ours
    if not any(argument.startswith("--scheduler") for argument in sys.argv):
        sys.meta_path.insert(0, _WithoutPandas())
    gc.disable()
    import trajeval.options  # noqa: F401

    _keep_freed_memory()
    gc.freeze()
    gc.set_threshold(50_000)
    gc.enable()
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # so that drafts are removed
    for stream in filter(None, (sys.stdout, sys.stderr)):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    code = run(sys.argv[1:])
    if code in (BAD_INPUT, PIPE_CLOSED):  # what could not be written must not be tried again at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    gc.freeze()
    sys.exit(code)


def _keep_freed_memory() -> None:
    """By default glibc returns each chunk's arrays to the system, and the next chunk faults them in again."""
    import ctypes

    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(-3, 1 << 25)  # M_MMAP_THRESHOLD
        mallopt(-1, 1 << 26)  # M_TRIM_THRESHOLD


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
