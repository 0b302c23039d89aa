"""Time and peak memory of whole processes."""

import contextlib
import json
import os
import re
import resource
import signal
import statistics
import subprocess
import sys
import threading
import time
from dataclasses import dataclass, replace
from pathlib import Path

BUILD = Path(__file__).parents[2] / "build" / "bench"
BASKETRY = [sys.executable, "-m", "pipeline"]
REPEATS = int(os.environ.get("BENCH_REPEATS", 3))
TIMEOUT = float(os.environ.get("BENCH_TIMEOUT", 120))
# One run can be this many times as slow as the next.
CLOSE = 1.5


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak: int
    failure: str
    # The most that basketry's scratch folder held, and the seconds that its log gives for each step.
    scratch: int
    steps: dict[str, float]
    runs: int = 1

    def __str__(self):
        return self.failure or f"{self.seconds:.2f} s, {self.peak / 1e6:,.0f} MB" + " †" * (self.runs == 1)


def peer(*arguments):
    return [sys.executable, "-m", "tests.benchmarks.peers", *map(str, arguments)]


def clear(db):
    """For `race`: basketry starts each run with no database."""
    return lambda name: name == "basketry" and db.unlink(missing_ok=True)


def race(commands, *, before=lambda name: None, repeats=REPEATS, timeout=3600):
    """The median cost of each command. They take turns, so that a slow spell of the machine falls on all alike."""
    costs = {name: [] for name in commands}
    for _ in range(repeats):
        for name, command in commands.items():
            before(name)
            costs[name].append(once(command, timeout))
    return {name: _median(each) for name, each in costs.items()}


def fastest_peers(peers):
    """Try each peer once, and keep those that come close to the fastest."""
    tried = {}
    for name, command in peers.items() if len(peers) > 1 else ():
        if not (cost := once(command, CLOSE * min(tried.values(), default=2400))).failure:
            tried[name] = cost.seconds
    return {name: peers[name] for name, seconds in tried.items() if seconds <= CLOSE * min(tried.values())} or peers


def beside_the_fastest(ours, peers, *, before, repeats=REPEATS):
    """Our cost, the fastest peer's name, and its cost."""
    close = fastest_peers(peers)
    costs = race({"basketry": ours, **close}, before=before, repeats=repeats)
    assert not any(cost.failure for cost in costs.values()), costs
    fastest = min(close, key=lambda name: costs[name].seconds)
    return costs["basketry"], fastest, costs[fastest]


def once(command, timeout):
    # A child's peak starts at its parent's size, so a small process in between does the measuring.
    environment = {key: value for key, value in os.environ.items() if not key.startswith("OPENBLAS_")}
    launcher = [sys.executable, __file__, str(timeout), *map(str, command)]
    return Cost(**json.loads(subprocess.run(launcher, env=environment, stdout=subprocess.PIPE, check=True).stdout))


def ratios(ours, theirs):
    if ours.failure or theirs.failure:
        return "", ""
    return f"{ours.seconds / theirs.seconds:.2f}", f"{ours.peak / theirs.peak:.2f}"


def _median(costs):
    if failed := [cost for cost in costs if cost.failure]:
        return failed[0]
    middle = sorted(costs, key=lambda cost: cost.seconds)[len(costs) // 2]
    return replace(middle, peak=statistics.median(cost.peak for cost in costs), runs=len(costs))


def _watch_scratch(sizes):
    while True:
        with contextlib.suppress(OSError):
            sizes.append(
                sum(
                    file.stat().st_blocks * 512
                    for file in BUILD.glob(".basketry-scratch-*/*")
                    if file.suffix != ".duckdb"
                )
            )
        time.sleep(0.5)


def _launch(timeout, command):
    # A peer that runs out of memory should fail alone, without taking the machine with it.
    most = int(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") * 0.8)
    resource.setrlimit(resource.RLIMIT_DATA, (most, most))
    started = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, process_group=0)
    timer = threading.Timer(timeout, os.killpg, [process.pid, signal.SIGKILL])  # Spark's Java must stop too.
    timer.start()
    sizes = [0]
    threading.Thread(target=_watch_scratch, args=[sizes], daemon=True).start()
    errors = process.stderr.read()
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - started
    timer.cancel()
    failure = ""
    if seconds >= timeout:
        failure = f"over {timeout:g} s"
    elif status:
        failure = (
            "out of memory"
            if "memory" in errors[-400:].lower()
            else f"failed: {errors.strip().splitlines()[-1:] or status}"
        )
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    steps = {step: float(taken) for step, taken in re.findall(r"(?m)^\S+ \S+ ([^:]+): .*\(([\d.]+) s\)$", errors)}
    print(json.dumps({"seconds": seconds, "peak": peak, "failure": failure, "scratch": max(sizes), "steps": steps}))


if __name__ == "__main__":
    _launch(float(sys.argv[1]), sys.argv[2:])
