"""Scapy layers for our headers. Importing this binds them. See docs/wire-format.md."""

from typing import Any

from scapy.contrib.roce import BTH
from scapy.fields import (
    BitField,
    BitFieldLenField,
    ByteEnumField,
    ByteField,
    IntField,
    LongField,
    PacketListField,
    ShortField,
    XByteField,
)
from scapy.layers.inet import ICMP, IP, TCP, UDP
from scapy.layers.inet6 import IPv6, IPv6ExtHdrDestOpt, IPv6ExtHdrFragment, IPv6ExtHdrHopByHop
from scapy.layers.l2 import Ether
from scapy.packet import Packet, Raw, bind_bottom_up, bind_layers, bind_top_down

TAG_PROTO = 253
INT_PORT = 14791
INT_MAGIC = 0xC7
SWEEP_TYPE = 0x88B5
SYNC_TYPE = 0x88B6
_OPERATIONS = ("probe", "read", "clear", "read-wide", "clear-wide")
_REGISTERS = (
    "latest_arrival",
    "digests",
    "strays",
    "serials",
    "flow_filter",
    "flow_table",
    "port_counters",
    "queue_mirrors",
    "delays",
    "dahu_loads",
)
_WORD_BYTES = 16
_OF_IPV6 = {0: IPv6ExtHdrHopByHop, 44: IPv6ExtHdrFragment, 60: IPv6ExtHdrDestOpt}


class Tag(Packet):
    """LossRadar's, between the IP header and what it carries."""

    name = "hopscope tag"
    fields_desc = (  # type: ignore[assignment]
        ByteField("next_proto", 17),
        ByteField("ttl", 64),
        ShortField("meter", 0),
        ShortField("epoch", 0),
        ShortField("serial", 0),
        IntField("tag_time", 0),
    )

    def guess_payload_class(self, payload: bytes) -> Any:
        """What its IP header would carry. A second tag is no tag to a switch."""
        below = self.underlayer
        if self.next_proto == TAG_PROTO or (isinstance(below, IP) and below.frag):
            return Raw
        plain = IPv6(nh=self.next_proto) if isinstance(below, IPv6) else IP(proto=self.next_proto)
        return plain.guess_payload_class(payload)


class Hop(Packet):
    """An egress port's record, in the units of its rate code."""

    name = "hopscope INT record"
    fields_desc = (  # type: ignore[assignment]
        BitField("rate_code", 0, 4),
        BitField("hop_time", 0, 24),
        BitField("tx", 0, 20),
        BitField("queue", 0, 16),
    )

    def extract_padding(self, s: bytes) -> tuple[bytes, bytes]:
        return b"", s


class LinkHop(Hop):
    """The record of a connection that is spread over many paths. It names its link."""

    name = "hopscope INT record of a link"
    fields_desc = (  # type: ignore[assignment]
        BitField("rate_code", 0, 4),
        BitField("link", 0, 14),
        BitField("hop_time", 0, 17),
        BitField("tx", 0, 17),
        BitField("queue", 0, 12),
    )


def _next_record(header: Any, records: list[Any], latest: Packet | None, _: bytes) -> Any:
    is_done = len(records) + (latest is not None) >= header.count
    return None if is_done else LinkHop if header.names_links else Hop


class Int(Packet):
    """Between UDP and RoCEv2's BTH. The last hop's record comes first."""

    name = "hopscope INT"
    fields_desc = (  # type: ignore[assignment]
        BitFieldLenField("count", None, 4, count_of="hops"),
        BitField("path", 0, 12),
        BitField("trimmed", 0, 1),
        BitField("trimmable", 0, 1),
        BitField("has_entropy", 0, 1),
        BitField("names_links", 0, 1),
        BitField("pint", 0, 1),
        BitField("no_room", 0, 1),
        BitField("too_long", 0, 1),
        BitField("echo", 0, 1),
        XByteField("magic", INT_MAGIC),
        PacketListField("hops", [], next_cls_cb=_next_record),
    )

    @classmethod
    def dispatch_hook(cls, _pkt: bytes | None = None, *_: Any, **__: Any) -> Any:
        """Other programs may use the port too."""
        return cls if _pkt is None or _pkt[3:4] == bytes([INT_MAGIC]) else Raw


class Sweep(Packet):
    """A request for words of a register, or its reply, on a switch's CPU port."""

    name = "hopscope sweep"
    fields_desc = (  # type: ignore[assignment]
        ByteEnumField("operation", 0, dict(enumerate(_OPERATIONS))),
        ByteEnumField("register", 0, dict(enumerate(_REGISTERS))),
        ShortField("epoch", 0),
        IntField("index", 0),
        IntField("boot", 0),
        LongField("now_ns", 0),
    )

    def words(self) -> list[int]:
        """Of the reply to a read."""
        content = bytes(self.payload)
        starts = range(0, len(content) - _WORD_BYTES + 1, _WORD_BYTES)
        return [int.from_bytes(content[at : at + _WORD_BYTES]) for at in starts]


class Sync(Packet):
    """Sundial's message, from a node to its neighbour."""

    name = "hopscope sync"
    fields_desc = (  # type: ignore[assignment]
        IntField("reign", 0),
        BitField("round", 0, 48),
        ShortField("depth", 0),
        IntField("root", 0),
        IntField("root_since", 0),
        IntField("reserved", 0),
        LongField("time_ps", 0),
        LongField("epsilon_ps", 0),
    )


bind_layers(IP, Tag, proto=TAG_PROTO)
bind_layers(IPv6, Tag, nh=TAG_PROTO)
for _proto, _layer in {1: ICMP, 6: TCP, 17: UDP, **_OF_IPV6}.items():
    bind_top_down(Tag, _layer, next_proto=_proto)
bind_layers(UDP, Int, dport=INT_PORT)
bind_bottom_up(Int, BTH)
bind_layers(Ether, Sweep, type=SWEEP_TYPE)
bind_layers(Ether, Sync, type=SYNC_TYPE)
