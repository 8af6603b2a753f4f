"""How many cores this process can keep busy. A container sees all of its host's, but may have a quota."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath


def available_cores(root: str = "/") -> int:
    """`root` is the folder that holds `proc` and `sys`."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, cpu_quota(root) or cores)


@cache
def cpu_quota(root: str) -> int | None:
    """The lowest quota of this process's Linux control groups, rounded up to whole cores."""
    try:
        groups = list(_groups(Path(root)))
    except (OSError, ValueError, IndexError):  # this is not Linux, or it hides them
        return None
    return min(filter(None, map(_quota_of, groups)), default=None)


def _groups(root: Path) -> Iterator[Path]:
    """The folders of this process's groups and of those above them, as far as they are mounted."""
    own: dict[str, PurePosixPath] = {}  # by controller; version 2 has one group for all, and names none
    for line in _lines(root / "proc/self/cgroup"):
        _, controllers, path = line.split(":", 2)
        own |= dict.fromkeys(controllers.split(","), PurePosixPath(path))
    for line in _lines(root / "proc/self/mountinfo"):
        fields = line.split(" ")
        top, mount_point, kind, settings = fields[3], fields[4], fields[-3], fields[-1].split(",")
        if kind != "cgroup2" and not (kind == "cgroup" and "cpu" in settings):
            continue
        group = own.get("" if kind == "cgroup2" else "cpu")
        if group and group.is_relative_to(top):  # a container may mount only its own branch
            below = group.relative_to(top)
            yield from (root / mount_point.lstrip("/") / folder for folder in (below, *below.parents))


def _lines(path: Path) -> list[str]:
    return os.fsdecode(path.read_bytes()).splitlines()


def _quota_of(group: Path) -> int | None:
    """A group with no quota has "max" in version 2, and -1 in version 1."""
    for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
        with suppress(OSError, ValueError):
            quota, period = (int(word) for name in names for word in (group / name).read_text().split())
            if quota > 0 and period > 0:
                return math.ceil(quota / period)
    return None
