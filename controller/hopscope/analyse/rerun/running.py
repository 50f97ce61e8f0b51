"""Hands connections to the programs that run them again, and reads what those give back."""

import struct
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum, IntFlag
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hopscope.analyse.rerun.connections import Connection, End
from hopscope.errors import InputError
from hopscope.model.record_parts import NS3_TCP, written_part
from hopscope.store.reader import Reader
from hopscope.system import resources

MAX_PACKETS = 20_000_000

_BATCH_PACKETS = 1_000_000
_BATCH_CONNECTIONS = 500  # ns-3 keeps every node until its process ends.
_TRACE_HEAD = struct.Struct("<2I2Q")

# As in nic/record/trace.h. What is not known is -1.
ROW = np.dtype(
    [(name, "<i8") for name in ("time_ns", "window_bytes", "rate_bps", "timer_ns")]
    + [(name, "<i8") for name in ("unsent_bytes", "offered_bytes", "seq", "ack")]
    + [(name, "<u4") for name in ("ip_bytes", "payload_bytes")]
    + [(name, "<u2") for name in ("header_bytes", "flags", "traits", "port", "segment_bytes")]
    + [("reordering", "<i2"), ("ip_id", "<i4")]
)


class Trait(IntFlag):
    IS_ARRIVAL = 1
    HAS_ARRIVED = 2
    MARKED = 4
    TRIMMED = 8
    RESENT = 16
    BY_TIMER = 32
    IS_TIMED = 64
    IS_PROBE = 128
    IS_UNSURE = 256


class Ending(IntEnum):
    WHOLE = 0
    DIFFERS = 1
    LACKS_PEER = 2


def has(rows: NDArray[Any], trait: Trait) -> NDArray[np.bool_]:
    return np.asarray(rows["traits"] & trait.value != 0)


@dataclass
class Trace:
    """The packets that one end sent and received, in its order, as far as its hashes prove them."""

    end: End
    ending: Ending
    rows: NDArray[Any]
    headers: bytes  # of all rows

    def headers_of(self, places: NDArray[Any]) -> list[bytes]:
        stops = np.cumsum(self.rows["header_bytes"], dtype=np.int64)[places]
        starts = stops - self.rows["header_bytes"][places]
        return [self.headers[a:b] for a, b in zip(starts.tolist(), stops.tolist(), strict=True)]


Rerun = tuple[Trace, Trace | None]


def _sides(connection: Connection) -> list[End]:
    """The programs need parts for the first."""
    return sorted(filter(None, connection), key=lambda end: not end.usable_parts)


def _is_on_one_host(connection: Connection) -> bool:
    return connection[1] is not None and connection[0]["host"] == connection[1]["host"]


def saved(reader: Reader, connections: Sequence[Connection]) -> bytes:
    has_one_clock = reader.recording.clocks == "perfect" or reader.manifest.target == "lab"
    return b"".join(
        written_part(part, 2 * number + side, has_one_clock or _is_on_one_host(connection))
        for number, connection in enumerate(connections)
        for side, end in enumerate(_sides(connection))
        for part in end.usable_parts
    )


def command_for(connection: Connection, libraries: Sequence[Path]) -> list[str]:
    if connection[0]["transport"] == NS3_TCP:
        return [str(resources.RERUN_TCP)]
    return [str(resources.RERUN), *(w for path in libraries for w in ("--library", str(path)))]


def _run(reader: Reader, batch: Sequence[Connection], libraries: Sequence[Path]) -> Iterator[Rerun]:
    with tempfile.TemporaryDirectory(prefix="hopscope-rerun-") as folder:
        parts, traces = Path(folder, "parts"), Path(folder, "traces")
        parts.write_bytes(saved(reader, batch))
        command = [*command_for(batch[0], libraries), str(parts), str(traces)]
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
        if done.returncode:
            said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise InputError(
                f"{reader.folder}: a record of hopscope {batch[0][0]['version']} cannot be run "
                f"again: {said or f'its program ended with status {done.returncode}'}"
            )
        content, at = traces.read_bytes(), 0
    found = {}
    while at < len(content):
        number, ending, count, header_bytes = _TRACE_HEAD.unpack_from(content, at)
        rows = np.frombuffer(content, ROW, count, at + _TRACE_HEAD.size)
        at += _TRACE_HEAD.size + rows.nbytes + header_bytes
        found[number] = Ending(ending), rows, content[at - header_bytes : at]
    nothing = Ending.LACKS_PEER, np.zeros(0, ROW), b""
    for number, connection in enumerate(batch):
        of = {
            end: Trace(end, *found.get(2 * number + side, nothing))
            for side, end in enumerate(_sides(connection))
        }
        yield of[connection[0]], of[connection[1]] if connection[1] else None


def _packets(connection: Connection) -> int:
    return sum(end.packets for end in connection if end)


def run_again(
    reader: Reader, connections: Sequence[Connection], libraries: Sequence[Path] = ()
) -> Iterator[Rerun]:
    """Raises `InputError` past the limit of packets."""
    if (total := sum(map(_packets, connections))) > MAX_PACKETS:
        raise InputError(
            f"{reader.folder}: those connections sent {total:,} packets, and the limit for one "
            f"question is {MAX_PACKETS:,}"
        )
    before = np.cumsum([0, *map(_packets, connections)]) // _BATCH_PACKETS

    def batch_of(place: int) -> tuple[object, ...]:
        return connections[place][0]["transport"], before[place], place // _BATCH_CONNECTIONS

    for _, places in groupby(range(len(connections)), batch_of):
        yield from _run(reader, [connections[place] for place in places], libraries)
