"""Scapy layers for our headers, written from docs/wire-format.md."""

from scapy.fields import BitField, ByteField, IntField, PacketListField, ShortField
from scapy.layers.inet import IP
from scapy.layers.l2 import Ether
from scapy.packet import Packet

TAG_PROTO = 253
INT_PORT = 14791
ETHER = Ether(src="02:aa:00:00:00:01", dst="02:bb:00:00:00:02")


class Tag(Packet):
    fields_desc = (
        ByteField("next_proto", 17),
        ByteField("ttl", 64),
        ShortField("meter", 0),
        ShortField("epoch", 0),
        ShortField("serial", 0),
        IntField("tag_time", 0),
    )


class Hop(Packet):
    fields_desc = (
        BitField("rate_code", 0, 4),
        BitField("hop_time", 0, 24),
        BitField("tx", 0, 20),
        BitField("queue", 0, 16),
    )

    def extract_padding(self, rest):
        return b"", rest


class Int(Packet):
    fields_desc = (
        BitField("count", 0, 4),
        BitField("path", 0, 12),
        BitField("reserved", 0, 4),
        BitField("pint", 0, 1),
        BitField("no_room", 0, 1),
        BitField("too_long", 0, 1),
        BitField("echo", 0, 1),
        ByteField("magic", 0xC7),
        PacketListField("hops", [], Hop, count_from=lambda packet: packet.count),
    )


def rebuilt(frame, payload, **changes):
    """The frame with another IP payload, and its length and checksum computed afresh."""
    packet = Ether(frame)
    packet[IP].remove_payload()
    for name, value in changes.items():
        setattr(packet[IP], name, value)
    del packet[IP].len, packet[IP].chksum
    return bytes(packet / payload)


def ip_payload(frame):
    ip = bytes(Ether(frame)[IP])
    return ip[(ip[0] & 15) * 4 : int.from_bytes(ip[2:4])]


def tagged(packet, **fields):
    frame = bytes(packet)
    tag = Tag(next_proto=Ether(frame)[IP].proto, **fields)
    return rebuilt(frame, bytes(tag) + ip_payload(frame), proto=TAG_PROTO)


def untagged(frame):
    """The tag, and the frame without it."""
    assert Ether(frame)[IP].proto == TAG_PROTO
    assert frame == rebuilt(frame, ip_payload(frame)), "its length or checksum is wrong"
    tag = Tag(ip_payload(frame)[:12])
    return tag, rebuilt(frame, ip_payload(frame)[12:], proto=tag.next_proto)
