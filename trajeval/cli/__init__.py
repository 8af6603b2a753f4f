"""The command line: the process and its exit codes. The commands are in `app`."""

import errno
import gc
import os
import signal
import sys
import traceback
from collections.abc import Sequence
from contextlib import suppress

from trajeval.cli.streams import Guard, guard_standard_streams
from trajeval.core.room import require_room_for

OK, GATE_FAILED, BAD_INPUT, BUG, INTERRUPTED, PIPE_CLOSED = 0, 1, 2, 3, 130, 141
LARGEST_REUSED_BLOCK = 31 << 20  # glibc's limit is 32 MiB

_OUT_OF_MEMORY = b"error: Memory ran out. Allow more, or lower --workers.\n"
_NO_ROOM_FOR_A_LIBRARY = ("failed to map segment", "cannot allocate memory", "cannot map zero-fill")


class _Signalled(SystemExit):
    """A signal asks the process to end. As an exception, it lets drafts be removed on the way out."""


def main() -> None:
    """The process's entry point. It makes the settings that a library must not make."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads would spin beside ours
    os.environ.setdefault("MIMALLOC_ARENA_EAGER_COMMIT", "0")  # or Arrow holds up to 40 MB that it never uses
    gc.set_threshold(1_000_000)  # imports make many objects that stay, and the work makes few
    try:
        _end_cleanly_on_signals()
        output = guard_standard_streams()
        require_room_for("numpy")
        _keep_freed_memory()
        code = _with_fate_of(output, run(sys.argv[1:]))
    except _Signalled:
        raise
    except BaseException as error:  # left to Python, any of these would be exit code 1
        code = _unexpected(error)
    gc.freeze()  # a last collection would only delay the exit
    sys.exit(code)


def _end_cleanly_on_signals() -> None:
    hang_up = [signal.SIGHUP] if hasattr(signal, "SIGHUP") else []

    def end(number: int, _: object) -> None:
        for repeated in hang_up:  # the terminal sends one and the shell another
            signal.signal(repeated, signal.SIG_IGN)
        raise _Signalled(128 + number)

    for number in (signal.SIGTERM, *hang_up):
        if signal.getsignal(number) is not signal.SIG_IGN:  # as under nohup
            signal.signal(number, end)


def _with_fate_of(output: Guard, code: int) -> int:
    """A run whose result did not arrive is no success. Any other code stays, that of a failed gate too."""
    sys.stdout.flush()
    if output.error is None:
        return code
    if isinstance(output.error, BrokenPipeError):
        return code or PIPE_CLOSED
    from trajeval.cli.messages import say

    cause = "it is closed" if output.error.errno == errno.EBADF else output.error.strerror
    say("error", f"Standard output cannot be written: {cause}.")
    return code or BAD_INPUT


def _keep_freed_memory() -> None:
    """Let each chunk reuse the memory of the one before, which saves a third of the time on lists.

    glibc hands large blocks back to the system, until it has seen one of that size freed. This block is
    never written to, so it takes no memory.
    """
    import numpy as np

    np.empty(LARGEST_REUSED_BLOCK, np.uint8)


def run(arguments: Sequence[str]) -> int:
    """Run one command line, and return its exit code."""
    # These load numpy, which has to wait until `main` has set the number of its threads.
    from trajeval.cli.messages import say
    from trajeval.core.errors import InputError

    try:
        return _run_app(arguments)
    except BrokenPipeError:
        return PIPE_CLOSED
    except (InputError, OSError) as error:
        say("error", str(error))
        return BAD_INPUT
    except (Exception, KeyboardInterrupt) as error:
        return _unexpected(error)


def _unexpected(error: BaseException) -> int:
    """Report an error, and return its exit code. It imports nothing and raises nothing."""
    if isinstance(error, KeyboardInterrupt):
        return INTERRUPTED
    code = BAD_INPUT
    with suppress(MemoryError, OSError):
        if _is_lack_of_memory(error):
            os.write(2, _OUT_OF_MEMORY)
            return code
        code = BUG
        traceback.print_exception(error)
        print(
            "error: This is a bug in trajeval, not in your input. Please report it with the lines above.",
            file=sys.stderr,
        )
    return code


def _is_lack_of_memory(error: BaseException) -> bool:
    if isinstance(error, ImportError):
        return any(words in str(error).lower() for words in _NO_ROOM_FOR_A_LIBRARY)
    return isinstance(error, MemoryError) or (isinstance(error, OSError) and error.errno == errno.ENOMEM)


def _run_app(arguments: Sequence[str]) -> int:
    """Let Typer parse and run the line, and turn its ways of ending into ours."""
    import typer

    from trajeval.cli.app import GateFailed, app
    from trajeval.cli.usage import usage_error

    try:
        code = typer.main.get_command(app).main(list(arguments), prog_name="trajeval", standalone_mode=False)
    except GateFailed:
        return GATE_FAILED
    except typer.TyperException as error:
        raise usage_error(error) from None
    except _Signalled:
        raise
    except SystemExit as stop:
        if isinstance(stop.__context__, BrokenPipeError):  # Typer and rich turn it into exit code 1
            return PIPE_CLOSED
        if isinstance(stop.code, str):
            print(stop.code, file=sys.stderr)
        code = stop.code
    if code == INTERRUPTED:
        return INTERRUPTED
    return BAD_INPUT if code else OK  # Typer's code for a shell that it cannot complete is 1
