"""The JUnit file of a run that ends in an error, so that CI shows it and not an earlier run's pass."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

import typer

from trajeval.cli.usage import usage_error
from trajeval.core.errors import InputError
from trajeval.options.config import junit_path
from trajeval.options.spelling import for_shell


@contextmanager
def errors_as_junit(command: str, words: Sequence[str]) -> Iterator[None]:
    """Report an error that leaves the block. It goes by a command's words, since those may be at fault."""
    try:
        yield
    except BrokenPipeError:
        raise
    except (InputError, OSError, MemoryError, typer.TyperException) as error:
        cause = usage_error(error) if isinstance(error, typer.TyperException) else error
        with suppress(InputError, OSError):  # the first error is the one to tell
            _write(command, words, for_shell(str(cause) or repr(cause)))
        raise


def _write(command: str, words: Sequence[str], message: str) -> None:
    from trajeval.io.outputs import Outputs
    from trajeval.render.junit import render_error

    path, config = _value_of("--junit", words), _value_of("--config", words)
    if path is None and config:
        path = junit_path(config, command)
    if path and path != "-" and _is_replaceable(os.path.expanduser(path)):
        other_files = [word for word in words if os.path.isfile(word)]
        if path in other_files:
            other_files.remove(path)
        with Outputs({"--junit": path}, inputs=other_files) as outputs:
            outputs.write("--junit", render_error(message))


def _value_of(flag: str, words: Sequence[str]) -> str | None:
    value = None
    for word, following in zip(words, [*words[1:], "--"], strict=False):
        if word == flag and not following.startswith("--"):
            value = following
        elif word.startswith(f"{flag}="):
            value = word.partition("=")[2]
    return value


def _is_replaceable(path: str) -> bool:
    """After an error it is not known which files the inputs are, but none is XML."""
    if path.lower().endswith(".xml") or path.startswith("/dev/") or not os.path.isfile(path):
        return True
    with open(path, "rb") as file:
        return file.read(5) in (b"", b"<?xml")
