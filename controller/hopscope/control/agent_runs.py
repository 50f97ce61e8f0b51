"""Stores what an agent records, in a run of its own."""

import itertools
import threading
import time
from collections.abc import Callable
from pathlib import Path

from hopscope.control.host_runs import HostRun
from hopscope.system import background

COLLECT_SECONDS = 5


def free_folder(parent: Path, host: str) -> Path:
    """An agent that starts again must not need the earlier one's run to be moved."""
    names = (f"{host}.{number}" if number > 1 else host for number in itertools.count(1))
    return next(parent / name for name in names if not (parent / name).exists())


class AgentRun:
    def __init__(self, folder: Path, host: str, take_records: Callable[[], bytes]) -> None:
        self._run, self._take_records = HostRun(folder, host), take_records
        self._stop = threading.Event()
        self._collector = background.in_thread(self._collect)

    def _collect(self) -> None:
        while not self._stop.wait(COLLECT_SECONDS):
            self._run.add(self._take_records())

    def close(self) -> None:
        """Call it once the agent has stopped. Raises `TargetError` if the run cannot be written."""
        stopped_ns = time.monotonic_ns()
        self._stop.set()
        self._collector.result()
        self._run.add(self._take_records())
        self._run.close(stopped_ns)
