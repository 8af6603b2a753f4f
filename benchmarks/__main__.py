"""Time trajeval and its peers as whole processes, check that they agree, and print a Markdown table.

Inputs are made once and kept in .bench/. The exit status is 1 if a command fails, a value is wrong,
or a target is missed at full size.
"""

import argparse
import json
import sys
from dataclasses import asdict
from fnmatch import fnmatch
from pathlib import Path

from benchmarks import report
from benchmarks.contest import hold
from benchmarks.measure import PROGRAMS, ROOT, prepare
from benchmarks.workloads import WORKLOADS


def parse_arguments():
    names = ", ".join(workload.name for workload in WORKLOADS)
    parser = argparse.ArgumentParser(
        "python -m benchmarks", description=__doc__, epilog=f"Workloads: {names}"
    )
    parser.add_argument("patterns", nargs="*", metavar="WORKLOAD", help="names or globs (default: all)")
    parser.add_argument("--repeats", type=int, metavar="N", help="runs to take the median of (default: 3)")
    parser.add_argument("--quick", action="store_true", help="a smoke test: tiny inputs, fast peers, one run")
    parser.add_argument("--only-ours", action="store_true", help="skip every peer")
    parser.add_argument("--fast-peers", action="store_true", help="skip the evaluation libraries")
    arguments = parser.parse_args()
    if not Path(PROGRAMS["trajeval"]).exists():
        parser.error(f"trajeval is not installed beside {sys.executable}")
    for pattern in arguments.patterns:
        if not any(fnmatch(workload.name, pattern) for workload in WORKLOADS):
            parser.error(f"no workload matches {pattern!r}; choose from {names}")
    return arguments


def wanted(peer, arguments):
    skipped = arguments.only_ours or (peer.slow and (arguments.fast_peers or arguments.quick))
    return peer.yardstick or not skipped


def main():
    arguments = parse_arguments()
    patterns = arguments.patterns or ["*"]
    workloads = [each for each in WORKLOADS if any(fnmatch(each.name, pattern) for pattern in patterns)]
    size, scale, repeats = ("quick", 0.01, 1) if arguments.quick else ("full", 1, 3)
    folder = ROOT / ".bench" / size
    commands = [command for workload in workloads for command in (workload.ours, *workload.peers)]
    prepare({name for command in commands for name in command.inputs}, folder, scale)

    outcomes = []
    print(report.header())
    for workload in workloads:
        peers = [peer for peer in workload.peers if wanted(peer, arguments)]
        outcome = hold(workload, peers, folder, arguments.repeats or repeats)
        outcomes.append(outcome)
        print(report.row(workload, outcome), flush=True)
        for timing in (outcome.ours, *outcome.peers):
            if timing.error:
                print(f"{workload.name}: {timing.name}: {timing.error}", file=sys.stderr)

    machine = report.machine()
    print("\n" + ", ".join(f"{name} {value}" for name, value in machine.items()))
    results = {"machine": machine, "workloads": [asdict(outcome) for outcome in outcomes]}
    folder.with_suffix(".json").write_text(json.dumps(results, indent=1))
    bad = ("FAILED", "DISAGREES") if arguments.quick else ("FAILED", "DISAGREES", "MISSED")
    return int(any(outcome.verdict.startswith(bad) for outcome in outcomes))


if __name__ == "__main__":
    sys.exit(main())
