"""The functions that make a run of nothing but records of connections."""

import subprocess
import time
import warnings
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from itertools import pairwise
from os import PathLike
from pathlib import Path
from typing import Any

from hopscope.api.run import Run
from hopscope.control.host_runs import TARGET, HostRun, host_name, host_rows, open_run
from hopscope.errors import HopscopeWarning, InputError
from hopscope.model.addresses import stored_address
from hopscope.model.record import within_ns
from hopscope.model.records import UNKNOWN, rows_from
from hopscope.store.reader import RunReader
from hopscope.store.writer import RunWriter, check_free
from hopscope.system import background
from hopscope.targets.linux_recorder import LinuxRecorder

_POLL_SECONDS = 0.2
_CLOSING_SECONDS = 0.25  # for the last ACKs and FINs of a program that has ended
_PAIRED = """
    WITH ends AS (SELECT DISTINCT host, src, dst, coalesce(qp, sport) AS own,
                                  coalesce(peer_qp, dport) AS other FROM records)
    SELECT 1 FROM ends a JOIN ends b
    ON a.host <> b.host AND (a.src, a.dst, a.own, a.other) = (b.dst, b.src, b.other, b.own) LIMIT 1
"""


class Recorder:
    """Records the TCP connections of this network namespace, from entering until leaving.

    It needs root. Without `interfaces` it takes all that are not stacked on another. The run knows
    this machine as `host`, by default its own name. Send times come back to `within` that much.
    """

    def __init__(
        self,
        out: str | PathLike[str],
        *,
        interfaces: Sequence[str] = (),
        host: str | None = None,
        within: str = "5us",
    ) -> None:
        self._out, self._host, self._within_ns = Path(out), host_name(host), within_ns(within)
        self._interfaces = [interfaces] if isinstance(interfaces, str) else interfaces
        self._is_stopping = False

    def __enter__(self) -> "Recorder":
        check_free(self._out)
        with ExitStack() as stack:
            self._process = stack.enter_context(LinuxRecorder(self._interfaces, self._within_ns))
            self._run = HostRun(self._out, self._host)
            stack.pop_all()
        self._storing = background.in_thread(self._store)
        return self

    def _store(self) -> None:
        stopped_ns = None
        try:
            with self._process:
                while not self._is_stopping:
                    self._run.add(self._process.read(_POLL_SECONDS))
                stopping_ns = time.monotonic_ns()
                for data in self._process.stop():
                    self._run.add(data)
            stopped_ns = stopping_ns
        finally:
            self._run.close(stopped_ns)

    def __exit__(self, *_: object) -> None:
        self._is_stopping = True
        self._storing.result()

    def wait(self, until: Callable[[], bool] = lambda: False) -> None:
        """Raises `TargetError` as soon as the recording fails."""
        while not until():
            if self._storing.done():
                self._storing.result()
            time.sleep(_POLL_SECONDS)

    def run(self, command: Sequence[str], interrupted: Callable[[], bool] = lambda: False) -> int:
        """Runs a program until it ends, or ends it once `interrupted`. Gives its exit status."""
        try:
            process = subprocess.Popen(command)
        except OSError as error:
            raise InputError(f"cannot run {command[0]}: {error.strerror}") from None
        with process:
            try:
                self.wait(lambda: process.poll() is not None or interrupted())
            finally:
                process.terminate()
        time.sleep(_CLOSING_SECONDS)
        return process.returncode


def _copy(reader: RunReader, table: str, writer: RunWriter) -> None:
    """With the new run's numbers for hosts, and its time."""
    shift_ns = reader.manifest.start_unix_ns - writer.manifest.start_unix_ns
    changes: dict[str, Callable[[Any], int]] = {
        "host": writer.manifest.nodes.index,
        **dict.fromkeys(("src", "dst"), stored_address),
        **dict.fromkeys(("start_ns", "stop_ns"), shift_ns.__add__),
    }
    for batch in reader.stream(f"FROM {table}", {}):
        rows = [
            {
                name: UNKNOWN
                if value is None
                else changes[name](value)
                if name in changes
                else value
                for name, value in row.items()
            }
            for row in batch.to_pylist()
        ]
        writer.describe([rows_from(table, rows)])


def _check_apart(readers: Sequence[RunReader]) -> None:
    """Two records of one host's packets would count them twice."""
    spans = sorted(
        (row["host"], row["transport"], start_ns + row["start"], start_ns + row["stop"], number)
        for number, reader in enumerate(readers)
        for start_ns in [reader.manifest.start_unix_ns]
        for row in reader.query(
            "SELECT host, transport, min(start_ns) AS start, max(stop_ns) AS stop "
            "FROM records GROUP BY ALL"
        ).to_pylist()
    )
    for earlier, later in pairwise(spans):
        if earlier[:2] == later[:2] and later[2] <= earlier[3]:
            a, b = (readers[span[-1]].folder for span in (earlier, later))
            raise InputError(
                f"{a} and {b} both recorded {later[0]} at the same time. If they are of different "
                "hosts or namespaces, record each with a `--host` of its own"
            )


def merge(runs: Sequence[str | PathLike[str]], out: str | PathLike[str]) -> Run:
    """Makes one run of several hosts' records. Their wall clocks put them on one time line."""
    readers = [RunReader(Path(run)) for run in runs]
    if not readers:
        raise InputError("give the runs to merge")
    for reader in readers:
        if reader.manifest.target != TARGET:
            raise InputError(f"{reader.folder}: only runs of `hopscope record` or an agent merge")
    _check_apart(readers)
    hosts = list(dict.fromkeys(host for reader in readers for host in reader.manifest.nodes))
    owners = {
        (hosts.index(row["name"]), stored_address(row["address"]))
        for reader in readers
        for row in reader.query(
            "SELECT DISTINCT host AS name, src AS address FROM records"
        ).to_pylist()
    }
    start_unix_ns = min(reader.manifest.start_unix_ns for reader in readers)
    with open_run(Path(out), hosts, start_unix_ns) as writer:
        writer.add(host_rows(sorted(owners)))
        for reader in readers:
            for table in ("records", "recorders"):
                _copy(reader, table, writer)
    merged = Run(out)
    if len(hosts) > 1 and not len(merged._reader.query(_PAIRED)):
        cause = "no connection has both of its ends in these runs. Were they recorded together?"
        warnings.warn(f"{out}: {cause}", HopscopeWarning, 2)
    return merged
