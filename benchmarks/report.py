"""Present outcomes as a Markdown table, and describe the machine."""

import os
import platform
import re
from importlib import metadata
from pathlib import Path

LIBRARIES = (
    "trajeval-cli numpy pyarrow polars pandas duckdb torch torchmetrics scikit-learn pytrec-eval-terrier "
    "ranx implicit faiss-cpu"
)
COLUMNS = ["Workload", "trajeval", "Read", "Rival", "Ratio", "Target", "Verdict", "Other peers"]


def line(cells):
    return f"| {' | '.join(cells)} |"


def header():
    return f"{line(COLUMNS)}\n{line(['---'] * len(COLUMNS))}"


def cost(timing):
    if timing.error:
        return "failed"
    figures = f"{timing.seconds:.3g} s, {timing.memory_mb:,.0f} MB"
    return f"{figures} (disagrees)" if timing.agrees is False else figures


def target(workload):
    goals = [
        ("≥ {:g}× the speed", workload.faster),
        ("≤ {:g}× the time", workload.within),
        ("≤ {:g}× the memory", workload.memory_within),
        ("≤ {:,g} MB", workload.memory_mb),
    ]
    return ", ".join(text.format(value) for text, value in goals if value)


def ratio(workload, outcome):
    if not outcome.ratio:
        return ""
    return f"{outcome.ratio:.2f}× the {'speed' if workload.faster else 'time'}"


def row(workload, outcome):
    rival = outcome.rival
    return line(
        [
            workload.name,
            cost(outcome.ours),
            f"{outcome.read_seconds:.3f} s",
            f"{rival.name} {cost(rival)}" if rival else "",
            ratio(workload, outcome),
            target(workload),
            outcome.verdict,
            "; ".join(f"{peer.name} {cost(peer)}" for peer in outcome.peers if peer is not rival),
        ]
    )


def version(library):
    try:
        return metadata.version(library)
    except metadata.PackageNotFoundError:
        return "missing"


def machine():
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    return {
        "CPU": model[1] if model else platform.machine(),
        "cores": os.cpu_count(),
        "memory": f"{os.sysconf('SC_PHYS_PAGES') * os.sysconf('SC_PAGE_SIZE') / 1e9:.0f} GB",
        "system": platform.system(),
        "Python": platform.python_version(),
        **{library: version(library) for library in LIBRARIES.split()},
    }
