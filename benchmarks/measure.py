"""Run commands as whole processes and record their time, peak memory and values.

A child's peak memory starts at its parent's, so the driver imports nothing large and holds no data.
"""

import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import median

ROOT = Path(__file__).resolve().parent.parent
PROGRAMS = {"python": sys.executable, "trajeval": str(Path(sys.executable).with_name("trajeval"))}
DROPPED = {"OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "PYTHONDONTWRITEBYTECODE"}
ENVIRONMENT = {name: value for name, value in os.environ.items() if name not in DROPPED}
ENVIRONMENT["PYTHONPATH"] = str(ROOT)
RSS_BYTES = 1 if sys.platform == "darwin" else 1024


@dataclass
class Timing:
    name: str
    times: list[float] = field(default_factory=list)
    memory_mb: float = 0
    metrics: dict[str, float] = field(default_factory=dict)
    error: str = ""
    agrees: bool | None = None

    @property
    def seconds(self):
        return median(self.times)


def run(command, folder, timing):
    """Run `command` once in `folder` and add the outcome to `timing`."""
    program, *arguments = shlex.split(command.line)
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        cat = command.stdin and subprocess.Popen(["cat", command.stdin], cwd=folder, stdout=subprocess.PIPE)
        child = subprocess.Popen(
            [PROGRAMS[program], *arguments],
            stdin=cat.stdout if cat else subprocess.DEVNULL,
            stdout=output,
            stderr=errors,
            cwd=folder,
            env=ENVIRONMENT,
        )
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        if cat:
            cat.stdout.close()
            cat.wait()
        errors.seek(0)
        if child.returncode:
            timing.error = f"exit {child.returncode}: {errors.read()[-600:].strip()}"
        report = {} if timing.error else read_report(output)
    timing.times.append(report.get("seconds", seconds))
    timing.memory_mb = max(timing.memory_mb, usage.ru_maxrss * RSS_BYTES / 1e6)
    timing.metrics = values_in(report) or timing.metrics
    if command.values and not (timing.error or timing.metrics):
        check = Timing(command.name)
        run(replace(command, line=command.values, values=""), folder, check)
        timing.metrics, timing.error = check.metrics, check.error


def values_in(report):
    """The overall values, and those of each kind of visit."""
    of_slices = {
        f"{one['by']['visit']}: {name}": value
        for one in report.get("slices", [])
        if "visit" in one["by"]
        for name, value in one["metrics"].items()
    }
    return report.get("metrics", {}) | of_slices


def read_report(output):
    """Return a command's JSON, or a comparison's last run. A huge report is not worth its memory."""
    output.seek(0)
    try:
        report = json.loads(output.read(1 << 20))
    except ValueError:
        return {}
    return report["runs"][-1] if "runs" in report else report


def read_seconds(paths):
    """Read files and folders into the page cache, and return how long that took."""
    buffer = bytearray(1 << 20)
    start = time.perf_counter()
    for path in paths:
        for part in path.iterdir() if path.is_dir() else [path]:
            with part.open("rb", buffering=0) as file:
                while file.readinto(buffer):
                    pass
    return time.perf_counter() - start


def prepare(names, folder, scale):
    """Make the missing inputs and byte-compile trajeval, as installing it would."""
    folder.mkdir(parents=True, exist_ok=True)
    steps = [["compileall", "-q", ROOT / "trajeval", ROOT / "benchmarks"]]
    if missing := sorted(name for name in names if not (folder / name).exists()):
        steps.append(["benchmarks.inputs", str(scale), *missing])
    for step in steps:
        subprocess.run([sys.executable, "-m", *step], cwd=folder, env=ENVIRONMENT, check=True)
    if missing:
        os.sync()  # Writing back gigabytes would slow the first workloads.
