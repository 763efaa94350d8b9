"""The time, CPU and peak memory of a command and all the processes that it starts."""

import contextlib
import os
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import median

import psutil

CROSSJUDGE = [sys.executable, "-m", "crossjudge.bench.cli"]
# One round is not enough, as a shared machine's speed changes between a command and its peer.
ROUNDS = 5


@dataclass(frozen=True)
class Measured:
    seconds: float
    cpu_seconds: float
    # The largest sum of the processes' resident memory, sampled five times a second.
    peak_mib: float

    def __str__(self) -> str:
        return f"{self.seconds:7.1f} s {self.cpu_seconds:7.1f} s of CPU {self.peak_mib:6.0f} MiB"


def measure(command: Sequence[object], env: Mapping[str, str] | None = None, memory: bool = True) -> Measured:
    """Without `memory`, no core is spent on watching it."""
    started, before, peak = time.perf_counter(), os.times(), 0
    process = subprocess.Popen(
        list(map(str, command)), env={**os.environ, **(env or {})}, stdout=subprocess.DEVNULL
    )
    while memory and process.poll() is None:
        with contextlib.suppress(psutil.Error, subprocess.TimeoutExpired):
            top = psutil.Process(process.pid)
            peak = max(peak, sum(each.memory_info().rss for each in (top, *top.children(recursive=True))))
            process.wait(0.2)
    process.wait()
    seconds, after = time.perf_counter() - started, os.times()
    if process.returncode:
        raise SystemExit(f"{command[:4]} exited with {process.returncode}")
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    return Measured(seconds, cpu, peak / 2**20)


def against(ours: Sequence[float], theirs: Sequence[float]) -> str:
    """Both sides' median seconds, and the median and the range of their ratio within a round."""
    ratios = [own / other for own, other in zip(ours, theirs, strict=True)]
    return (
        f"{median(ours):.1f} s against {median(theirs):.1f} s, "
        f"{median(ratios):.2f} times ({min(ratios):.2f} to {max(ratios):.2f}, n={len(ratios)})"
    )
