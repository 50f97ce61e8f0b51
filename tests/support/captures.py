"""Capture files, from times and IP packets, in the forms that tools write."""

import struct

from scapy.layers.inet import IP
from scapy.layers.inet6 import IPv6

from support.wire import ETHER

START_NS = 1_700_000_000 * 10**9
LINKS = {
    1: bytes(ETHER)[:12] + b"\x08\x00",
    0: struct.pack("<I", 2),
    101: b"",
    113: struct.pack("!HHH8xH", 0, 1, 6, 0x0800),
    276: struct.pack("!HHIHBB8x", 0x0800, 0, 2, 1, 0, 6),
    9: b"\xff\x03\x00\x21",
    50: b"\x21",  # PPP, with its header compressed
    204: b"\x01\x00\x21",
    51: struct.pack("!BBHHH", 0x11, 0, 1, 0, 0x21),
    10: bytes(13) + b"\xaa\xaa\3\0\0\0\x08\0",
    104: b"\x0f\x00\x08\x00",
    107: b"\x48\xe1\x03\xcc",
    105: b"\x08\x01" + bytes(22) + b"\xaa\xaa\3\0\0\0\x08\0",
    127: b"\0\0\x08\0" + bytes(4) + b"\x88\x01" + bytes(26) + b"\xaa\xaa\3\0\0\0\x08\0",
    258: struct.pack("<III96x", 108, 1, 12),
    242: struct.pack("!40xH2x", 0x0800),
}
IPV4, VLAN, ADDRESSES = b"\x08\0", b"\x81\0\0\5", LINKS[1][:12]
LABELS = b"\x88\x47\0\1\0\x40\0\2\1\x40"
# From a frame's first EtherType to its IP packet.
HEADERS = {
    "200 VLAN tags": b"\x88\xa8\0\1" + 199 * VLAN + IPV4,
    "PPPoE": VLAN + b"\x88\x64\x11\0\0\1\0\0\0\x21",
    "SNAP": b"\5\0\xaa\xaa\3\0\0\0" + IPV4,
    "VN-Tag": b"\x89\x26" + bytes(4) + VLAN + IPV4,
    "E-TAG": b"\x89\x3f" + bytes(6) + IPV4,
    "802.1ah": b"\x88\xa8\0\1\x88\xe7" + bytes(4) + ADDRESSES + VLAN + IPV4,
    "FabricPath": b"\x89\3\0\x60" + ADDRESSES + VLAN + IPV4,
    "MACsec": b"\x88\xe5\0\0\0\0\0\1" + IPV4,
    "MACsec with a channel": b"\x88\xe5\x20\0\0\0\0\1" + bytes(8) + IPV4,
    "Arista's 64 bits": b"\xd2\x8b\0\1\0\x10" + bytes(8) + IPV4,
    "Arista's 48 bits": b"\xd2\x8b\0\1\1\x21" + bytes(6) + VLAN + IPV4,
    "MPLS": LABELS,
    "pseudowire": LABELS + bytes(4) + ADDRESSES + IPV4,
    "pseudowire to an address that starts as IP does": LABELS + b"\x45" + ADDRESSES[1:] + IPV4,
}


class Frame(bytes):
    """What follows the addresses of an Ethernet frame, where a plain packet would be IPv4."""

    @classmethod
    def of(cls, ether_type, payload):
        return cls(struct.pack("!H", ether_type) + bytes(payload))


def _framed(packet, link):
    return (LINKS[1][:12] if isinstance(packet, Frame) else LINKS.get(link, b"")) + packet


def pcap(packets, link=1, order="<", nanoseconds=False, snap=262_144):
    parts = [
        struct.pack(
            f"{order}IHHIIII", 0xA1B23C4D if nanoseconds else 0xA1B2C3D4, 2, 4, 0, 0, snap, link
        )
    ]
    for time_ns, packet in packets:
        frame = _framed(packet, link)
        seconds, rest = divmod(START_NS + time_ns, 10**9)
        rest //= 1 if nanoseconds else 1000
        head = struct.pack(f"{order}4I", seconds, rest, len(frame[:snap]), len(frame))
        parts += head, frame[:snap]
    return b"".join(parts)


def block(kind, body, order="<"):
    body += bytes(-len(body) % 4)
    length = struct.pack(f"{order}I", len(body) + 12)
    return struct.pack(f"{order}I", kind) + length + body + length


def pcapng(packets, interfaces=((1, 0, 6, 0),), order="<", dropped=0):
    """The packets take the interfaces in turn: a link type, snap length, resolution and offset."""
    parts = [block(0x0A0D0D0A, struct.pack(f"{order}IHHq", 0x1A2B3C4D, 1, 0, -1), order)]
    for link, snap, resolution, offset in interfaces:
        options = struct.pack(
            f"{order}HH4sHHB3xHHq4x", 2, 4, b"eth0", 9, 1, resolution, 14, 8, offset
        )
        parts.append(block(1, struct.pack(f"{order}HHI", link, 0, snap) + options, order))
    parts.append(block(0x8000_0001, b"a block of someone's own", order))
    for number, (time_ns, packet) in enumerate(packets):
        link, snap, resolution, offset = interfaces[number % len(interfaces)]
        per_second = 2 ** (resolution - 128) if resolution > 127 else 10**resolution
        ticks = -((offset * 10**9 - START_NS - time_ns) * per_second // 10**9)
        frame = _framed(packet, link)
        saved = frame[: snap or None]
        fields = number % len(interfaces), *divmod(ticks, 2**32), len(saved), len(frame)
        parts.append(block(6, struct.pack(f"{order}5I", *fields) + saved, order))
    parts.append(block(5, struct.pack(f"{order}I8xHHQ4x", 0, 5, 8, dropped), order))
    return b"".join(parts)


MIRRORS = {
    "I": struct.pack("!HH", 0, 0x88BE) + LINKS[1],
    "II": struct.pack("!HHIB7x", 0x1000, 0x88BE, 1, 0x10) + LINKS[1],
    "III": struct.pack("!HHIB11x", 0x1000, 0x22EB, 1, 0x20) + LINKS[1],
    "III with a subheader": struct.pack("!HHB9xH8x", 0, 0x22EB, 0x20, 1) + LINKS[1],
    "III of IP": struct.pack("!HHB9xH", 0, 0x22EB, 0x20, 2 << 10),
    "bridged": struct.pack("!HH", 0, 0x6558) + LINKS[1],
    "Mellanox": struct.pack("!HH22x", 0, 0x8949) + LINKS[1],
    "Mellanox's number alone": struct.pack("!HH", 0, 0x8949) + LINKS[1],
}


def mirrored(packets, kind="II", keep=1400, outer=None):
    outer = outer or IP(src="192.0.2.1", dst="192.0.2.2", proto=47)
    return [(time_ns, bytes(outer / (MIRRORS[kind] + data[:keep]))) for time_ns, data in packets]


def over_ipv6(packets):
    return mirrored(packets, outer=IPv6(src="::1", dst="::2", nh=47))
