"""Time one workload's commands in turn and judge the result against its target."""

from dataclasses import dataclass

from benchmarks.measure import Timing, read_seconds, run

FAR_SLOWER = 1.5  # than the fastest peer, so that one run of it is enough


@dataclass
class Outcome:
    workload: str
    ours: Timing
    peers: list[Timing]
    rival: Timing | None
    ratio: float | None
    read_seconds: float
    verdict: str


def agree(first, second, tolerance):
    """Compare the metrics that both give, since no library gives them all."""
    shared = first.keys() & second.keys()
    return bool(shared) and all(abs(first[name] - second[name]) <= tolerance for name in shared)


def find_rival(workload, peers):
    named = workload.against or next((peer.name for peer in workload.peers if peer.yardstick), None)
    eligible = [
        peer for peer in peers if named in (None, peer.name) and not peer.error and peer.agrees is not False
    ]
    return min(eligible, key=lambda peer: peer.seconds, default=None)


def judge(workload, ours, peers, rival):
    """Return the ratio, in the direction that the target is stated, and the verdict."""
    if any(timing.error for timing in (ours, *peers)):
        return None, "FAILED"
    if not next((peer.agrees for peer in peers if peer.agrees is not None), True):
        return None, "DISAGREES"
    ratio, checks = None, {"memory": ours.memory_mb <= (workload.memory_mb or ours.memory_mb)}
    if rival:
        ratio = rival.seconds / ours.seconds if workload.faster else ours.seconds / rival.seconds
        checks["time"] = ratio >= workload.faster if workload.faster else ratio <= workload.within
        if workload.memory_within:
            checks["memory beside it"] = ours.memory_mb <= workload.memory_within * rival.memory_mb
    if missed := [name for name, passed in checks.items() if not passed]:
        return ratio, f"MISSED {', '.join(missed)}"
    return ratio, "met" if rival or not workload.peers else "not compared"


def hold(workload, peers, folder, repeats):
    """Run every command once, then repeat trajeval and the peers that could be its rival."""
    commands = [workload.ours, *peers]
    read_seconds({folder / name for command in commands for name in command.inputs})
    reading = min(read_seconds(folder / name for name in workload.ours.inputs) for _ in range(2))
    pairs = [(command, Timing(command.name)) for command in commands]
    for command, timing in pairs:
        run(command, folder, timing)
    ours, *others = (timing for _, timing in pairs)
    expected = next((timing.metrics for _, timing in pairs if not timing.error), {})
    for command, timing in pairs[1:]:
        timing.agrees = None if command.yardstick else agree(expected, timing.metrics, workload.tolerance)

    first_rival = find_rival(workload, others)
    too_slow = FAR_SLOWER * first_rival.seconds if first_rival else 0
    contenders = pairs[:1] + [
        (command, timing)
        for command, timing in pairs[1:]
        if not command.slow and timing.agrees is not False and timing.seconds <= too_slow
    ]
    for _ in range(0 if ours.error else repeats * workload.repeat_factor - 1):
        for command, timing in contenders:
            run(command, folder, timing)
    rival = find_rival(workload, others)
    ratio, verdict = judge(workload, ours, others, rival)
    return Outcome(workload.name, ours, others, rival, ratio, reading, verdict)
