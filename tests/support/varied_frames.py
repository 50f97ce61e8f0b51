"""Frames of every kind that the programs tell apart, many of them damaged."""

import struct

from hopscope.model.addresses import packed
from hopscope.targets.v1model import in_band
from support import bench_switch as bench
from support.encapsulations import some_packet


def _rarely(random, usual, *others, share=0.03):
    return random.choice(others) if random.random() < share else usual


def _filler(random, size):
    """It repeats, so that a recording stays small."""
    return (random.randbytes(11) * (size // 11 + 1))[:size]


def _int_datagram(random, sport):
    hops = random.choice([0, 0, 1, 2, 5, 14, 15])
    flags = _rarely(random, 0, 1, 2, 4, 8, 8, 8, 9, 0xFF, share=0.4)
    flags |= random.choice([0, 0x10, 0x20, 0x40, 0x40, 0x70, 0xC0])
    head = struct.pack("!HBB", hops << 12 | random.getrandbits(12), flags, _rarely(random, 0xC7, 0))
    size = _rarely(
        random, 8 * hops + random.choice([16, 32, 200, 1300, random.randrange(235, 270)]), 0, 8
    )
    length = _rarely(random, 12 + size, 0, 13 + size)
    return (
        struct.pack("!4H", sport, 14791, length, _rarely(random, 0, 7))
        + head
        + _filler(random, size)
    )


def _transport(random):
    sport = random.randrange(1000, 1012)
    dport = _rarely(random, 80, 22, 23, 24, 25, 26, bench.BYPASSED_PORT, share=0.15)
    proto = random.choice([6, 6, 17, 17, 17, 17, 1, 132, 33, 136, 47, 253])
    if proto == 17 and random.random() < 0.7:
        return proto, _int_datagram(random, sport)
    size = random.choice([0, 4, 9, 10, 16, 40, 264, 265, 1400])
    return proto, (struct.pack("!HH", sport, dport) + _filler(random, size))[
        : _rarely(random, 9999, 0, 3)
    ]


def _payload(random, port, epoch, ipv6):
    """What follows the IP header, and its protocol."""
    proto, payload = _transport(random)
    if random.random() < (0.7 if ipv6 else 0.35):
        packet = some_packet(random, bench.in_ipv6(1) if ipv6 else 1).data
        first = 40 if ipv6 else (packet[0] & 15) * 4
        proto, payload = packet[6 if ipv6 else 9], packet[first:]
        payload = payload[: _rarely(random, None, random.randrange(len(payload)), share=0.15)]
    if ipv6 and random.random() < 0.1:
        for _ in range(random.choice([1, 2, 22, 23, 24, 30])):
            offset = _rarely(random, 0, 1, 8, 9, share=0.1)
            payload = struct.pack("!BBHI", proto, 0, offset, 0) + payload
            proto = random.choice([0, 43, 44, 60])
    if random.random() < (0.85 if port in bench.PEER_METER else 0.3):
        meter = _rarely(random, bench.PEER_METER.get(port, 700), 0, 700, 701, share=0.1)
        tag_epoch = (epoch - _rarely(random, 0, 1, 1, 1, 2, 9, -1, -3, 32768, share=0.3)) % 65536
        payload = struct.pack("!BBHH", proto, 60, meter, tag_epoch) + random.randbytes(6) + payload
        proto = 253
    return proto, payload


def _ipv6(random, port, epoch):
    proto, payload = _payload(random, port, epoch, True)
    size = len(payload)
    header = struct.pack(
        "!IHBB",
        _rarely(random, 6, 4) << 28 | random.getrandbits(28),
        _rarely(random, size, 0, 5, 12, abs(size - 1), size + 1, 65535, share=0.08),
        proto,
        _rarely(random, 64, 0, 1, 2, 255, share=0.1),
    )
    src = packed(bench.in_ipv6(0) + random.randrange(3))
    dst = packed(bench.in_ipv6(random.choice([1, 1, 2, 2, 3, 3, 4, 4, 5, 99])))
    ends = _rarely(random, src + dst, b"\xfe\x80" + src[2:] + dst, src + b"\xff" + dst[1:])
    return header + ends + payload + bytes(_rarely(random, 0, 2, 18, share=0.1))


def _ipv4(random, port, epoch):
    proto, payload = _payload(random, port, epoch, False)
    options = random.randbytes(_rarely(random, 0, 4, 8, 40, share=0.15))
    size = 20 + len(options) + len(payload)
    header = struct.pack(
        "!BBHHHBBHII",
        _rarely(random, 0x45 + len(options) // 4, 0x44, 0x40, 0x4F, 0x65),
        random.getrandbits(8),
        _rarely(random, size, 0, 5, 12, 19, 20, 24, 32, size - 1, size + 1, 65535, share=0.08),
        random.getrandbits(16),
        _rarely(random, 0x4000, 0, 0x2000, 0x2010, 0x0100, share=0.15),
        _rarely(random, 64, 0, 1, 2, 255, share=0.1),
        proto,
        _rarely(random, random.getrandbits(16), 0, 0xFFFF),
        _rarely(random, 0x0A00_0001 + random.randrange(3), bench.EXEMPT_SOURCE, share=0.1),
        0x0A00_0001 | random.choice([1, 1, 2, 2, 3, 3, 4, 4, 5, 6, 99]) << 16,
    )
    return header + options + payload + bytes(_rarely(random, 0, 2, 18, share=0.1))


def varied_frame(random, ports, epoch):
    """A port, and a frame to send in by it."""
    port = random.choice(ports)
    if random.random() < 0.02:
        register = random.choice(list(in_band.REGISTERS))
        index = random.choice([0, 3, 16, 500, 2**32 - 5, 2**31])
        frame = in_band.request(random.choice([0, 1, 1, 2, 3, 3, 4, 9]), register, index)
        port = _rarely(random, in_band.CPU_PORT, port, share=0.3)
        return port, frame[: _rarely(random, 9999, 14, 33, 999, share=0.2)]

    tags = _rarely(
        random, [], [0x8100], [0x88A8, 0x8100], [0x9100, 0x8100], [0x8100] * 3, share=0.2
    )
    frame = bytearray(random.randbytes(12))
    for kind in tags:
        frame += struct.pack("!HH", kind, random.getrandbits(16))
    ether_type, packet = (0x86DD, _ipv6) if random.random() < 0.4 else (0x0800, _ipv4)
    if labels := _rarely(random, 0, 1, 2, 4, 5, share=0.06):
        values = [random.choice([0, 16, 99]) << 12 | (n == labels - 1) << 8 for n in range(labels)]
        frame += struct.pack(f"!H{labels}I", 0x8847, *values)
    else:
        frame += struct.pack("!H", _rarely(random, ether_type, 0x0806, 0x0800, 0x86DD, 0x88B5, 46))
    frame += packet(random, port, epoch)
    for _ in range(_rarely(random, 0, 1, 1, 4, share=0.1)):
        frame[random.randrange(min(len(frame), 140))] ^= 1 << random.randrange(8)
    if random.random() < 0.08:
        del frame[random.randrange(1, 140) :]
    return port, bytes(frame)
