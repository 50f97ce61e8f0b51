"""The table of the packets of connections that were run again."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hopscope.analyse.rerun.running import Trait, has
from hopscope.analyse.rerun.ways import Way
from hopscope.model.record_parts import ROCE

PACKETS = pa.schema(
    {"connection": "int64", "time_ns": "int64", "src": "string", "dst": "string"}
    | dict.fromkeys(("proto", "sport", "dport"), "int64")
    | {"src_host": "string", "dst_host": "string", "seq": "int64", "ack": "int64"}
    | {"flags": "string"}
    | dict.fromkeys(("size_bytes", "payload_bytes", "segments", "ip_id"), "int64")
    | dict.fromkeys(("lost", "marked", "trimmed", "resent"), "bool")
    | dict.fromkeys(("window_bytes", "rate_bps", "timer_ns", "receive_window_bytes"), "int64")
)

_TCP_FLAGS = "FIN", "SYN", "RST", "PSH", "ACK", "URG", "ECE", "CWR", "AE"
_PLACES = "first", "middle", "last", "last-immediate", "only", "only-immediate"
_OPCODES = {
    **dict(enumerate(f"{verb}-{place}" for verb in ("send", "write") for place in _PLACES)),
    **dict(enumerate((f"response-{place}" for place in ("first", "middle", "last", "only")), 13)),
    12: "read",
    0x81: "cnp",
}
_ACKNOWLEDGE = 0x11
_SYNDROMES = {0: "ack", 1: "rnr-nak", 3: "nak"}  # by their bits 5 and 6


def _flag_words(flags: int, is_roce: bool) -> str:
    if not is_roce:
        return ",".join(name for bit, name in enumerate(_TCP_FLAGS) if flags >> bit & 1)
    if flags & 0xFF == _ACKNOWLEDGE:
        return _SYNDROMES.get(flags >> 13 & 3, "ack")
    return _OPCODES.get(flags & 0xFF, f"opcode-{flags & 0xFF}")


def segments(rows: NDArray[Any]) -> NDArray[np.int64]:
    """How many packets each is on the wire, where the NIC cuts or joins them."""
    payload, step = (rows[name].astype(np.int64) for name in ("payload_bytes", "segment_bytes"))
    return np.where(step > 0, -(-payload // np.maximum(step, 1)), 1)


def _udp_dports(way: Way) -> NDArray[np.int64]:
    """RoCE's differs by whether the packet has an INT header."""
    trace = way.trace
    starts = np.cumsum(trace.rows["header_bytes"], dtype=np.int64) - trace.rows["header_bytes"]
    at = starts[way.places] + (42 if ":" in way.keys["src"] else 22)
    content = np.frombuffer(trace.headers, np.uint8)
    return np.asarray(content[at].astype(np.int64) << 8 | content[at + 1])


def packet_table(ways: Sequence[Way]) -> pa.Table:
    """In order of time. An end's own packets keep their order, whatever their times' errors."""
    if not ways:
        return PACKETS.empty_table()
    rows = np.concatenate([way.rows for way in ways])
    of_way = np.repeat(np.arange(len(ways)), [len(way.rows) for way in ways])
    are_roce = np.array([way.trace.end["transport"] == ROCE for way in ways])
    known = np.concatenate([way.is_known for way in ways]) & ~has(rows, Trait.IS_UNSURE)
    arrived = np.concatenate([way.arrived for way in ways])

    def number(name: str) -> pa.Array:
        values = rows[name].astype(np.int64)
        return pa.array(values, mask=values < 0)

    columns = {
        name: pa.array([way.keys[name] for way in ways], PACKETS.field(name).type).take(of_way)
        for name in ways[0].keys
    }
    columns["dport"] = np.concatenate(
        [
            _udp_dports(way) if is_roce else np.full(len(way.rows), way.keys["dport"])
            for way, is_roce in zip(ways, are_roce, strict=True)
        ]
    )
    kinds, kind = np.unique(2 * rows["flags"].astype(int) + are_roce[of_way], return_inverse=True)
    words = [_flag_words(value >> 1, bool(value & 1)) for value in kinds.tolist()]
    columns |= {
        "connection": np.array([way.connection for way in ways])[of_way],
        "time_ns": np.concatenate([np.maximum.accumulate(way.rows["time_ns"]) for way in ways]),
        "flags": pa.array(words, "string").take(kind),
        "size_bytes": number("ip_bytes"),
        "segments": segments(rows),
        "lost": pa.array(~arrived, mask=~known),
        "marked": pa.array(has(rows, Trait.MARKED), mask=~known),
        "trimmed": pa.array(has(rows, Trait.TRIMMED), mask=~known),
        "resent": has(rows, Trait.RESENT),
        "receive_window_bytes": number("offered_bytes"),
    }
    whole = {name: columns[name] if name in columns else number(name) for name in PACKETS.names}
    return pa.table(whole, PACKETS).take(np.argsort(columns["time_ns"], kind="stable"))
