"""The parts of connections' records, as programs exchange them. See nic/record/part.h."""

import struct
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from hopscope.model.addresses import packed, stored_address, unpacked
from hopscope.model.records import UNKNOWN, Rows, rows_from
from hopscope.system.builds import recorder_version

TRANSPORTS = ROCE, NS3_TCP, LINUX_TCP = "roce", "ns3-tcp", "linux-tcp"

_HEAD = struct.Struct("<2q16s16s2Iqi4I2HB3?4x")


class _Head(NamedTuple):
    start_ns: int
    stop_ns: int
    src: bytes
    dst: bytes
    qp: int
    peer_qp: int
    isn: int
    number: int
    packets: int
    end: int
    setup_bytes: int
    log_bytes: int
    sport: int
    dport: int
    kind: int
    is_ipv6: bool
    is_whole: bool
    shares_clock: bool


def take_parts(stream: bytearray) -> Iterator[dict[str, Any]]:
    """Gives rows of the table `records`, and leaves in `stream` a part that is not yet whole."""
    at = 0
    while at + _HEAD.size <= len(stream):
        head = _Head(*_HEAD.unpack_from(stream, at))
        log_at = at + _HEAD.size + head.setup_bytes
        if log_at + head.log_bytes > len(stream):
            break
        is_roce, address_bytes = TRANSPORTS[head.kind] == ROCE, 16 if head.is_ipv6 else 4
        yield {
            "host": head.end,
            "transport": TRANSPORTS[head.kind],
            "src": unpacked(head.src[:address_bytes]),
            "dst": unpacked(head.dst[:address_bytes]),
            "sport": head.sport,
            "dport": UNKNOWN if is_roce else head.dport,
            "qp": head.qp if is_roce else UNKNOWN,
            "peer_qp": head.peer_qp if is_roce else UNKNOWN,
            "isn": head.isn,
            "part": head.number,
            "start_ns": head.start_ns,
            "stop_ns": head.stop_ns,
            "packets": head.packets,
            "complete": head.is_whole,
            "version": recorder_version(),
            "setup": bytes(stream[at + _HEAD.size : log_at]),
            "log": bytes(stream[log_at : log_at + head.log_bytes]),
        }
        at = log_at + head.log_bytes
    del stream[:at]


def record_rows(stream: bytearray, host: int | None = None, origin_ns: int = 0) -> Rows:
    """`host` and `origin_ns` are for a recorder that knows neither its node nor the run's time."""
    parts = list(take_parts(stream))
    for part in parts:
        part["host"] = part["host"] if host is None else host
        part["start_ns"] -= origin_ns
        part["stop_ns"] -= origin_ns
    return rows_from("records", parts)


def whole_spans(hosts: int) -> Rows:
    """For hosts that recorded from before the first packet until the fabric had drained."""
    return Rows("recorders", {"host": list(range(hosts)), "start_ns": -(2**60), "stop_ns": 2**60})


def written_part(row: Mapping[str, Any], end: int, shares_clock: bool) -> bytes:
    """From a stored row, for the programs that run connections again."""
    head = _Head(
        start_ns=row["start_ns"],
        stop_ns=row["stop_ns"],
        src=packed(stored_address(row["src"])),
        dst=packed(stored_address(row["dst"])),
        qp=row["qp"] or 0,
        peer_qp=row["peer_qp"] or 0,
        isn=UNKNOWN if row["isn"] is None else row["isn"],
        number=UNKNOWN if row["part"] is None else row["part"],
        packets=row["packets"],
        end=end,
        setup_bytes=len(row["setup"]),
        log_bytes=len(row["log"]),
        sport=row["sport"],
        dport=row["dport"] or 0,
        kind=TRANSPORTS.index(row["transport"]),
        is_ipv6=":" in row["src"],
        is_whole=row["complete"],
        shares_clock=shares_clock,
    )
    return b"".join((_HEAD.pack(*head), row["setup"], row["log"]))
