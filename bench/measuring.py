"""The CPU time and the memory of a command, with all the processes that it starts."""

import os
import re
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

HOPSCOPE = Path(sys.executable).with_name("hopscope")


class Cost(NamedTuple):
    cpu_seconds: float
    megabytes: float  # the sum of each process's peak
    status: int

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
    with (folder / "output.txt").open("w") as output:
        process = subprocess.Popen(command, cwd=folder, stdout=output, stderr=output)
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        _note_peaks(process.pid, peaks)
        time.sleep(0.05)
    _, process.returncode, usage = ended
    return Cost(
        usage.ru_utime + usage.ru_stime, sum(peaks.values()) * 1024 / 1e6, process.returncode
    )


def cpu_name() -> str:
    found = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return found[1] if found else "unknown"
