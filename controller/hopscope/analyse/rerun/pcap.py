"""Writes the headers of connections that were run again, as a capture."""

import struct
from collections.abc import Sequence
from typing import BinaryIO

import numpy as np

from hopscope.analyse.rerun.ways import Way
from hopscope.errors import InputError

_NANOSECOND_MAGIC, _RAW_IP, _SNAP_BYTES = 0xA1B23C4D, 101, 262_144
_PACKET = struct.Struct("<4I")


def _with_checksum(headers: bytes) -> bytes:
    """IPv4's, which a record leaves out. That of TCP would need the payload."""
    if headers[0] >> 4 != 4:
        return headers
    words = headers[:10] + headers[12 : 4 * (headers[0] & 15)]
    return headers[:10] + (-int.from_bytes(words) % 0xFFFF).to_bytes(2) + headers[12:]


def write_pcap(file: BinaryIO, ways: Sequence[Way], start_unix_ns: int, at: str | None) -> None:
    """Each packet as it was sent, or else all that the host `at` sent and received."""
    if at is None:
        chosen = [(way.trace, way.places) for way in ways]
    else:
        traces = [way.sender for way in ways if way.sender and way.sender.end["host"] == at]
        if not traces:
            raise InputError(f"at: {at!r} recorded no end of those connections")
        chosen = [(trace, np.arange(len(trace.rows))) for trace in traces]
    packets = [
        packet
        for trace, places in chosen
        for packet in zip(
            np.maximum.accumulate(trace.rows["time_ns"][places]).tolist(),
            trace.rows["ip_bytes"][places].tolist(),
            trace.headers_of(places),
            strict=True,
        )
    ]
    file.write(struct.pack("<I2H4I", _NANOSECOND_MAGIC, 2, 4, 0, 0, _SNAP_BYTES, _RAW_IP))
    for time_ns, size_bytes, headers in sorted(packets, key=lambda packet: packet[0]):
        head = _PACKET.pack(*divmod(start_unix_ns + time_ns, 10**9), len(headers), size_bytes)
        file.write(head + _with_checksum(headers))
