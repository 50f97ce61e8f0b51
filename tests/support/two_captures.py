"""Made-up packets, and what two captures of one path have of them."""

import random
import struct
from typing import NamedTuple

from support.captures import START_NS
from support.truth import quietly

MS = 10**6
A_DAY = 86_400 * 10**9


class Packet(NamedTuple):
    time_ns: int
    sport: int
    ip_id: int
    src: int = 1
    dst: int = 2
    dport: int = 80
    proto: int = 6
    ttl: int = 64
    seq: int = 0
    size: int = 200
    checksum: int = 0
    ack: int = 0
    flags: int = 0x10

    def saved(self):
        ip = struct.pack("!BBHHHBBH", 0x45, 0, self.size, self.ip_id, 0, self.ttl, self.proto, 0)
        ip += struct.pack("!IIHH", 10 << 24 | self.src, 10 << 24 | self.dst, self.sport, self.dport)
        if self.proto == 6:
            rest = struct.pack("!IIHHH", self.seq, self.ack, 0x5000 | self.flags, 99, self.checksum)
        else:
            rest = struct.pack("!HHI", self.size - 20, self.checksum, self.seq)
        return self.time_ns, (ip + rest).ljust(self.size, b"x")


def traffic(count=2000, gap_ns=100_000):
    return [
        Packet(n * gap_ns, 5000 + n % 7, n // 7, proto=(6, 17)[n % 7 % 2], seq=n // 7 * 160)
        for n in range(count)
    ]


def carried(sent, lost=(), offset_ns=0, jitter_ns=0, drift=0.0, hops=3):
    dice, lost = random.Random(1), set(lost)
    came = (
        packet._replace(
            time_ns=round(packet.time_ns * (1 + drift)) + offset_ns + dice.randint(0, jitter_ns),
            ttl=packet.ttl - hops,
            checksum=0xBEEF,
        )
        for packet in sent
        if packet not in lost
    )
    return sorted(came)


def assert_lost(run, lost, complete=True):
    """Gives the warnings."""
    (rows, _), (links, warnings) = quietly(run.lost_packets), quietly(run.loss)
    start_ns = run.manifest.start_unix_ns - START_NS
    found = [(row["time_ns"] + start_ns, row["sport"], row["ip_id"]) for row in rows]
    assert found == [packet[:3] for packet in sorted(lost)]
    assert [(link["lost"], link["complete"]) for link in links] == [(len(lost), complete)]
    return warnings


def some(sent, count=25, margin=100):
    return random.Random(2).sample(sent[margin:-margin], count)


def gaps(run, **chosen):
    """The packets that its record of coverage counts, by cause."""
    found = {}
    for gap in run.coverage(**chosen).to_pylist():
        if gap["packets"] is not None:
            found[gap["cause"]] = found.get(gap["cause"], 0) + gap["packets"]
    return found


def confirmed(run):
    return [row["confirmed"] for row in quietly(run.lost_packets)[0]]
