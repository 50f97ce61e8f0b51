"""A run that holds nothing but records of connections, as one host writes it while it records."""

import socket
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hopscope.errors import InputError
from hopscope.model.record_parts import record_rows
from hopscope.model.records import UNKNOWN, Recording, Rows, rows_from
from hopscope.store.manifest import Manifest
from hopscope.store.writer import RunWriter
from hopscope.system.version import VERSION

TARGET = "record"

_LEAST_COMMIT_NS = 2 * 10**9
_COMMITS_PER_AGE = 50  # Commits grow rarer, so that a day's run has a few hundred files.
_MOST_WAITING_BYTES = 32 * 10**6
_HELD_NS = 11 * 10**9  # A recorder has handed over all that is older than this.
_MOST_NAME_CHARACTERS = 253


def host_name(given: str | None) -> str:
    name = socket.gethostname() if given is None else given
    if not 0 < len(name) <= _MOST_NAME_CHARACTERS or ":" in name or not name.isprintable():
        raise InputError(
            f"host: {name!r} is empty, too long, or has a colon or a control character"
        )
    return name


def open_run(folder: Path, hosts: Sequence[str], start_unix_ns: int) -> RunWriter:
    manifest = Manifest(
        target=TARGET,
        versions={"hopscope": VERSION},
        start_unix_ns=start_unix_ns,
        seed=0,
        scenario={},
        nodes=list(hosts),
        flow_capacity=None,
        loss_capacity=None,
    )
    writer = RunWriter(folder, manifest)
    recording = Recording(time_base="real", starts_empty=False, keeps_order=False)
    writer.describe([rows_from("recording", [recording._asdict()], time_ns=0)])
    return writer


def host_rows(owners: Sequence[tuple[int, int]]) -> Rows:
    """From each address's node, and that address."""
    rows = [{"name": node, "address": address} for node, address in owners]
    return rows_from("hosts", rows, meter=False, other_address=UNKNOWN, era=0)


class HostRun:
    """Make it once the recorder runs. The parts that it gets have the monotonic clock's times."""

    def __init__(self, folder: Path, host: str) -> None:
        self._origin_ns = time.monotonic_ns()
        self._writer = open_run(folder, [host], time.time_ns())
        self._stream = bytearray()
        self._addresses: set[int] = set()
        self._committed_ns = self._waiting_bytes = 0

    def _age_ns(self) -> int:
        return time.monotonic_ns() - self._origin_ns

    def _note_span(self, stop_ns: int) -> None:
        self._writer.add(Rows("recorders", {"host": 0, "start_ns": 0, "stop_ns": stop_ns}))

    def add(self, stream: bytes) -> None:
        """It may end within a part. Call it every few seconds, also with nothing."""
        self._stream += stream
        self._waiting_bytes += len(stream)
        rows = record_rows(self._stream, 0, self._origin_ns)
        sources: Any = rows.columns.get("src", ())
        self._writer.add(host_rows([(0, new) for new in sorted({*sources} - self._addresses)]))
        self._addresses |= {*sources}
        self._writer.add(rows)
        age_ns = self._age_ns()
        is_due = age_ns - self._committed_ns >= max(_LEAST_COMMIT_NS, age_ns // _COMMITS_PER_AGE)
        if self._waiting_bytes >= (1 if is_due else _MOST_WAITING_BYTES):
            self._note_span(age_ns - _HELD_NS)
            self._writer.commit()
            self._committed_ns, self._waiting_bytes = age_ns, 0

    def close(self, stopped_ns: int | None) -> None:
        """`stopped_ns` is when the recorder stopped, on the monotonic clock, unless it failed."""
        with self._writer:
            if stopped_ns is None:
                self._writer.manifest.status = "failed"
            else:
                self._note_span(stopped_ns - self._origin_ns)
