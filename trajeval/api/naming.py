"""The names of runs and of data sets, and the patterns that stand for seeds."""

import glob
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import cast

from trajeval.core.errors import InputError
from trajeval.io.files import is_url, public_name
from trajeval.io.finding import find_files
from trajeval.io.patterns import is_pattern, split_pattern
from trajeval.options import Data

_SEED = "{seed}"


def with_seeds(runs: Sequence[tuple[str, Data]]) -> list[tuple[str, Data]]:
    """The runs, with one of the same name for each number that `{seed}` matches in a path."""
    return [(name, seed) for name, data in runs for seed in _seeds_of(data)]


def pattern_of_seeds(data: Data) -> str | None:
    """The path, if it has `{seed}` and names no file as it stands."""
    path = os.fspath(data) if isinstance(data, str | os.PathLike) else ""
    return path if _SEED in path and not os.path.exists(path) else None


def _seeds_of(data: Data) -> Sequence[Data]:
    path = pattern_of_seeds(data)
    if path is None:
        return [data]
    pattern = path.replace(_SEED, "*")
    root, _ = split_pattern(pattern)
    first_name = public_name(path).removeprefix(public_name(root)).partition("/")[0]
    if _SEED not in first_name or is_pattern(first_name):
        raise InputError(f"{public_name(path)}: a wildcard can stand only in the folder that {_SEED} names.")
    numbered = re.compile("([0-9]+)".join(map(re.escape, first_name.split(_SEED))))
    names = {Path(file.path).relative_to(file.root).parts[0] for file in find_files(pattern)}
    seeds = {found[1] for name in names if (found := numbered.fullmatch(name))}
    if not seeds:
        raise InputError(f"{public_name(path)}: no file has a whole number for {_SEED}. Check the path.")
    return [path.replace(_SEED, seed) for seed in sorted(sorted(seeds), key=int)]


def _is_path(text: str) -> bool:
    return (
        is_url(text) or os.path.exists(text) or bool(glob.glob(text) or glob.glob(text.replace(_SEED, "*")))
    )


def _split_name(run: str) -> tuple[str | None, str]:
    """NAME=PATH, where either may hold another `=`."""
    splits = [(run[:at], run[at + 1 :]) for at, letter in enumerate(run) if letter == "=" and at]
    if not splits or _is_path(run):
        return None, run
    for name, path in splits:
        if _is_path(path):
            return name, path
    return (None, run) if "/" in splits[0][0] else splits[0]


def _with_name(run: Data) -> tuple[str | None, Data]:
    if isinstance(run, str):
        return _split_name(run)
    if isinstance(run, tuple) and len(run) == 2 and isinstance(run[0], str):
        return run[0], cast(Data, run[1])
    return None, run


def named(runs: Sequence[Data]) -> list[tuple[str, Data]]:
    """Unnamed files go by as much of their path as tells them apart."""
    given = list(map(_with_name, runs))
    paths = [
        public_name(os.fspath(data)).rstrip("/") if isinstance(data, str | os.PathLike) else "run"
        for _, data in given
    ]
    files = [os.path.basename(path) for path in paths]
    stems = [os.path.splitext(file)[0] for file in files]
    stems = [stem.replace(_SEED, "").strip("-_.") if _SEED in stem else stem for stem in stems]

    def own_name(at: int) -> str:
        for spellings in (stems, files, paths):
            in_use = [name or spelling for (name, _), spelling in zip(given, spellings, strict=True)]
            if spellings[at].strip("*") and in_use.count(spellings[at]) == 1:
                return spellings[at]
        return f"{stems[at]} {at + 1}"

    return [(name or own_name(at), data) for at, (name, data) in enumerate(given)]
