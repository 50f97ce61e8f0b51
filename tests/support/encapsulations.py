"""Random sound packets of both families, in tunnels of every kind, each with its flow's key."""

import struct
from typing import NamedTuple

from hopscope.model.addresses import IPV6, is_ipv6, packed
from hopscope.model.flow_key import KEY_COLUMNS
from hopscope.model.records import UNKNOWN

TUNNELS = (
    *("vxlan", "linux-vxlan", "vxlan-gpe", "geneve", "geneve-ip", "gre", "keyed-gre", "nvgre"),
    *("ip-in-ip", "mpls-in-udp", "mpls-in-gre", "mpls-in-ip", "ethernet-in-ip", "srv6"),
    "gre-in-udp",
)


class Packet(NamedTuple):
    data: bytes  # from its first IP header on
    key: dict  # `KEY_COLUMNS` of its innermost flow
    outer_key: dict  # and of its outermost
    flow_bytes: int  # of its innermost IP packet
    psn: int

    @property
    def ether_type(self):
        return struct.pack("!H", 0x86DD if self.data[0] >> 4 == 6 else 0x0800)


def some_address(random, ipv6):
    """There are few, and each differs from another in one bit alone."""
    if not ipv6:
        return 0xC0A8_0100 ^ 1 << random.choice([0, 1, 20])
    return IPV6 | 0x2001_0DB8 << 96 ^ 1 << random.choice([0, 31, 32, 63, 64, 95, 120])


def _key(src, dst, proto, sport=0, dport=0, **details):
    ends = {"src": src, "dst": dst, "proto": proto, "sport": sport, "dport": dport}
    return dict.fromkeys(KEY_COLUMNS, UNKNOWN) | ends | details


def _udp(sport, dport, payload):
    return struct.pack("!4H", sport, dport, 8 + len(payload), 0) + payload


def ip_packet(random, src, dst, proto, payload, last_segment=None):
    """With some options or extension headers."""
    if not is_ipv6(src):
        options = b"\1" * random.choice([0, 0, 0, 4, 40])
        size, first = 20 + len(options) + len(payload), 0x45 + len(options) // 4
        head = struct.pack("!BBHHHBBH", first, 2, size, random.getrandbits(16), 0, 64, proto, 0)
        return head + packed(src) + packed(dst) + options + payload
    if last_segment:
        head = struct.pack("!BBBBI", proto, 4, 4, 1, 1 << 24)
        proto, payload = 43, head + packed(last_segment) + packed(dst) + payload
    for kind in random.choice([(), (), (), (0,), (60,), (44,), (60, 0)]):
        length = 0 if kind == 44 else random.choice([0, 1, 5])
        proto, payload = kind, bytes([proto, length]) + bytes(6 + 8 * length) + payload
    head = struct.pack("!IHBB", 6 << 28 | 2 << 20 | random.getrandbits(20), len(payload), proto, 64)
    return head + packed(src) + packed(dst) + payload


def plain_packet(random, src, dst):
    sport, data, psn = random.randrange(1000, 1003), bytes(random.choice([0, 9, 120])), UNKNOWN
    match random.choice(["tcp", "udp", "roce", "icmp", "esp"]):
        case "tcp":
            key = _key(src, dst, 6, sport, 80)
            data = (
                struct.pack("!HHIIHHI", sport, 80, random.getrandbits(32), 1, 0x5010, 9, 0) + data
            )
        case "udp":
            key, data = _key(src, dst, 17, sport, 53), _udp(sport, 53, data)
        case "roce":
            qp, psn = random.choice([1, 0x110001, 0xFFFFFF]), random.getrandbits(24)
            key = _key(src, dst, 17, sport, 4791, qp=qp)
            data = _udp(sport, 4791, struct.pack("!BBHII", 4, 0, 0xFFFF, qp, psn) + data + bytes(4))
        case "icmp":
            kind, code = random.choice([(0, 0), (3, 1), (3, 4), (129, 0)])
            key = _key(src, dst, 58 if is_ipv6(src) else 1, icmp_type=kind, icmp_code=code)
            data = bytes([kind, code]) + bytes(6) + data
        case _:
            key, data = _key(src, dst, 50), random.randbytes(16) + data
    data = ip_packet(random, src, dst, key["proto"], data)
    return Packet(data, key, key, len(data), psn)


def _tunnel_headers(random, kind, inner):
    """The outer protocol, the UDP port or 0, what comes ahead of the inner packet, and the VNI."""
    vni, is_six = random.choice([16, 17, 2**20 - 1]), inner.data[0] >> 4 == 6
    ethernet = bytes(12) + b"\x81\0\0\7" * random.choice([0, 0, 1]) + inner.ether_type
    labels = struct.pack("!I", 99 << 12) * random.choice([0, 1]) + struct.pack(
        "!I", vni << 12 | 256
    )
    named, words = struct.pack("!I", vni << 8), random.choice([0, 2])
    match kind:
        case "vxlan" | "linux-vxlan":
            return 17, 4789 if kind == "vxlan" else 8472, b"\x08\0\0\0" + named + ethernet, vni
        case "vxlan-gpe":
            return 17, 4790, bytes([12, 0, 0, 1 + is_six]) + named, vni
        case "geneve":
            return (
                17,
                6081,
                bytes([words, 0]) + b"\x65\x58" + named + bytes(4 * words) + ethernet,
                vni,
            )
        case "geneve-ip":
            return 17, 6081, bytes(2) + inner.ether_type + named, vni
        case "gre":
            return 47, 0, b"\x90\0" + inner.ether_type + bytes(8), UNKNOWN
        case "gre-in-udp":
            return 17, 4754, bytes(2) + inner.ether_type, UNKNOWN
        case "keyed-gre":
            return 47, 0, b"\xb0\0" + inner.ether_type + struct.pack("!III", 0, vni, 5), vni
        case "nvgre":
            return 47, 0, b"\x20\0\x65\x58" + struct.pack("!I", vni) + ethernet, vni
        case "mpls-in-udp":
            return 17, 6635, labels, vni
        case "mpls-in-gre":
            return 47, 0, b"\0\0\x88\x47" + labels, vni
        case "mpls-in-ip":
            return 137, 0, labels, vni
        case "ethernet-in-ip":
            return 143, 0, ethernet, UNKNOWN
    return 41 if is_six else 4, 0, b"", UNKNOWN


def in_tunnel(random, inner, src, dst, kind):
    proto, port, headers, vni = _tunnel_headers(random, kind, inner)
    payload = _udp(50000, port, headers + inner.data) if port else headers + inner.data
    last = some_address(random, True) if kind == "srv6" and is_ipv6(src) else None
    key = inner.key | {"outer_src": src, "outer_dst": last or dst}
    return inner._replace(
        data=ip_packet(random, src, dst, proto, payload, last),
        key=key | {"vni": vni} if key["vni"] == UNKNOWN else key,
        outer_key=_key(src, dst, proto, port and 50000, port),
    )


def some_packet(random, dst, tunnels=None):
    """`tunnels` are its kinds, from the innermost on. By default it has up to two of any."""
    if tunnels is None:
        tunnels = random.choices(TUNNELS, k=random.choice([0, 0, 1, 1, 1, 2]))
    ends = []
    for _ in tunnels:
        ipv6 = random.random() < 0.5
        ends.append((some_address(random, ipv6), some_address(random, ipv6)))
    ends.append((some_address(random, is_ipv6(dst)), dst))
    packet = plain_packet(random, *ends[0])
    for kind, pair in zip(tunnels, ends[1:], strict=True):
        packet = in_tunnel(random, packet, *pair, kind)
    return packet
