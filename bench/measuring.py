"""The CPU time and the memory of a command, with all the processes that it starts."""

import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import hopscope

HOPSCOPE = Path(sys.executable).with_name("hopscope")


class Cost(NamedTuple):
    cpu_seconds: float
    megabytes: float  # the sum of each process's peak
    status: int
    wall_seconds: float

    def __str__(self) -> str:
        return f"{self.cpu_seconds:7.2f} s {self.megabytes:5.0f} MB"


def _note_peaks(pid: int, peaks: dict[int, int]) -> None:
    with suppress(OSError):
        if found := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text()):
            peaks[pid] = int(found[1])
        for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
            _note_peaks(int(child), peaks)


def measure(command: Sequence[str | Path], folder: Path) -> Cost:
    """Runs it in `folder`, with its output in `output.txt` there."""
    peaks: dict[int, int] = {}
    began = time.monotonic()
    with (folder / "output.txt").open("w") as output:
        process = subprocess.Popen(command, cwd=folder, stdout=output, stderr=output)
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        _note_peaks(process.pid, peaks)
        time.sleep(0.05)
    _, process.returncode, usage = ended
    megabytes = sum(peaks.values()) * 1024 / 1e6
    cpu_seconds, wall_seconds = usage.ru_utime + usage.ru_stime, time.monotonic() - began
    return Cost(cpu_seconds, megabytes, process.returncode, wall_seconds)


def succeed(command: Sequence[str | Path], folder: Path) -> Cost:
    """As `measure`, and ends the benchmark with the command's output if that fails."""
    cost = measure(command, folder)
    if cost.status:
        sys.exit((folder / "output.txt").read_text())
    return cost


class Simulated(NamedTuple):
    cost: Cost
    packet_links: int
    unfinished_flows: int
    speed: str  # the command's own account
    last_ns: float  # the longest time of a flow


def simulate(scenario: Mapping[str, Any], threads: int = 1) -> Simulated:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "scenario.yaml").write_text(json.dumps(scenario))
        options = f"sim scenario.yaml -o run --threads {threads}"
        cost = succeed([HOPSCOPE, *options.split()], folder)
        [speed] = re.findall(r".* events took .*", (folder / "output.txt").read_text())
        with warnings.catch_warnings(action="ignore", category=hopscope.IncompleteWarning):
            run = hopscope.Run(folder / "run")
            unfinished = sum(n for how, n in run.flow_outcomes().items() if how != "finished")
            last_ns = run.sql("SELECT max(elapsed_ns) FROM transfer_ends")[0][0].as_py()
        return Simulated(cost, run.manifest.statistics["transmissions"], unfinished, speed, last_ns)


def median(costs: Iterable[Cost]) -> Cost:
    """Of each figure on its own."""
    return Cost(*map(statistics.median_low, zip(*costs, strict=True)))


def cpu_name() -> str:
    found = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return found[1] if found else "unknown"
