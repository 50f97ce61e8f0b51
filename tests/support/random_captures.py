"""Random pairs of captures of one path, with the truth about each packet.

Hosts 1 to 9 are on the first capture's side, 11 to 19 on the second's, and the rest elsewhere.
"""

import heapq
import itertools
import math
import random
import struct
from typing import NamedTuple

from support.captures import Frame, pcap

US, MS, SECOND = 10**3, 10**6, 10**9
ICMP, TCP, UDP = 1, 6, 17
SYN, ACK = 0x02, 0x10
NEVER = math.inf


class Flow(NamedTuple):
    src: int
    dst: int
    proto: int
    sport: int
    dport: int

    @property
    def back(self):
        return Flow(self.dst, self.src, self.proto, self.dport, self.sport)


class Sent(NamedTuple):
    """A frame of the first capture, at its time there."""

    time_ns: int
    flow: Flow
    ip_id: int
    fate: str  # arrived, lost, elsewhere or reverse
    is_captured: bool  # by the second capture too


class Route(NamedTuple):
    """What a connection's packets do, by the time at which they are sent."""

    leaves_at: float = NEVER  # for a path that avoids the second point
    blackholed_at: float = NEVER
    returns_elsewhere: bool = False
    wrapping: int | None = None  # an EtherType behind which nothing can be read


class Pair:
    def __init__(self, seed):
        self.dice = dice = random.Random(seed)
        self.length_ns = length = dice.choice([300 * MS, SECOND, 3 * SECOND, 20 * SECOND])
        self.delay_ns = dice.choice([20 * US, 200 * US, 3 * MS])
        self.jitter_ns = dice.choice([0, 0, 0.1, 1, 4]) * self.delay_ns
        self.hops = dice.choice([0, 2, 5])
        self.loss = dice.choice([0, 0.002, 0.02, 0.1])
        self.duplication = dice.choice([0, 0, 0.01])
        self.offset_ns = dice.choice(
            [0, dice.uniform(-5, 5) * MS, dice.uniform(-999, 999) * SECOND]
        )
        self.drift = dice.choice([0, dice.uniform(-2e-4, 2e-4)])
        self.nanoseconds = dice.random() < 0.5
        self.windows = [self._window(), self._window()]
        self.dead = self.paused = (NEVER, NEVER)
        start = dice.uniform(0.35, 0.55) * length
        if (chance := dice.random()) < 0.15:
            self.dead = start, NEVER
        elif chance < 0.3:
            self.dead = start, start + dice.uniform(0.01, 0.2) * length
        elif chance < 0.35:
            self.paused = start, start + max(0.15 * length, 70 * MS)
        self.dies_both_ways = dice.random() < 0.5

        self.first, self.second, self.sent = [], [], []
        self.sent_back = []  # the second capture's frames that go the other way
        self._ids, self._ports = {}, itertools.count(20_000)
        self._stream(self._flow(UDP), Route(), 0, length, 150)
        for _ in range(dice.randint(0, 8)):
            self._add_connection()
        if dice.random() < 0.3:
            for _ in range(60):
                start = dice.uniform(0, length)
                self._queries(self._flow(UDP), Route(), start, start, 1)
        for side in (0, 1):
            self._add_local_frames(side)

    def _window(self):
        dice, length = self.dice, self.length_ns
        late, early = (
            dice.choice([-1, -1, 0.003, 0.05, 0.25]) * dice.uniform(0.2, 1) for _ in "ab"
        )
        return late * length, (1 - early) * length

    def _flow(self, proto):
        ports = (0, 0) if proto == ICMP else (next(self._ports), self.dice.choice([53, 443]))
        return Flow(self.dice.randint(1, 3), self.dice.randint(11, 13), proto, *ports)

    def _add_connection(self):
        dice, length = self.dice, self.length_ns
        flow, route = self._flow(dice.choice([TCP, TCP, UDP, UDP, UDP])), Route()
        start = dice.choice([0, dice.uniform(0, 0.9) * length])
        stop = dice.choice([length, dice.uniform(start, length)])
        packets = dice.choice([2, 10, 40, 100])
        kind = dice.choice(
            [
                "plain",
                "plain",
                "reverse",
                "other path",
                "other host",
                "blackholed",
                "moves",
                "unreadable",
            ]
        )
        if kind == "reverse":
            flow = flow.back if dice.random() < 0.7 else flow.back._replace(src=19, dst=9)
        elif kind in ("other path", "other host"):
            flow = flow._replace(dst=30) if kind == "other host" else flow
            route = Route(leaves_at=-NEVER, returns_elsewhere=flow.dst == 30 or dice.random() < 0.5)
        elif kind == "blackholed":
            flow = flow._replace(dst=dice.choice([flow.dst, flow.dst, 18]))
            route = Route(blackholed_at=dice.choice([-NEVER, dice.uniform(start, stop)]))
        elif kind == "moves":
            # Nothing tells a flow that moves with its last few packets from one that loses them.
            start, stop, packets = 0, length, 100
            route = Route(leaves_at=dice.uniform(0.3, 0.5) * length)
        elif kind == "unreadable":
            route = Route(wrapping=dice.choice([0x86DD, 0x8906, 0x8864]))
        send = self._tcp if flow.proto == TCP else dice.choice([self._stream, self._queries])
        send(flow, route, start, stop, packets)

    def _add_local_frames(self, side):
        dice = self.dice
        for _ in range(dice.choice([0, 3, 30])):
            self._capture(side, dice.uniform(0, self.length_ns), Frame.of(0x0806, bytes(28)))
        flow = Flow(40, 11, UDP, 9, 9) if side else Flow(41, 1, UDP, 9, 9)
        for _ in range(dice.choice([0, 0, 50])):
            packet = self._packet(flow, ip_id := self._next_id(flow), 60, {})
            time_ns = self._capture(side, dice.uniform(0, self.length_ns), packet)
            if time_ns is not None and not side:
                self.sent.append(Sent(time_ns, flow, ip_id, "elsewhere", False))

    def _next_id(self, flow):
        self._ids[flow] = (self._ids.get(flow, self.dice.randrange(2**16)) + 1) % 2**16
        return self._ids[flow]

    @staticmethod
    def _packet(flow, ip_id, ttl, tcp):
        body = struct.pack("!HH", flow.sport, flow.dport)
        if flow.proto == TCP:
            numbers = tcp["seq"] % 2**32, tcp["ack"] % 2**32
            body += struct.pack("!IIBBH4x", *numbers, 0x50, tcp["flags"], 99) + bytes(tcp["size"])
        else:
            body += struct.pack("!H2x8x", 16)
        hosts = 10 << 24 | flow.src, 10 << 24 | flow.dst
        return (
            struct.pack("!BxHH2xBB2xII", 0x45, 20 + len(body), ip_id, ttl, flow.proto, *hosts)
            + body
        )

    def _capture(self, side, time, packet):
        """Gives the time in that capture, or None if it was not running."""
        start, stop = self.windows[side]
        if not start <= time <= stop or (side and self.paused[0] <= time <= self.paused[1]):
            return None
        time_ns = round(time * (1 + side * self.drift) + side * self.offset_ns)
        time_ns -= 0 if self.nanoseconds else time_ns % US
        (self.second if side else self.first).append((time_ns, packet))
        return time_ns

    def _send(self, flow, route, time, **tcp):
        """Gives the time at which it reaches its host, or None."""
        dice, ip_id = self.dice, self._next_id(flow)
        is_forward = flow.src < 10
        avoids = time >= route.leaves_at if is_forward else route.returns_elsewhere
        is_dead = self.dead[0] <= time < self.dead[1] and (is_forward or self.dies_both_ways)
        is_lost = not avoids and (
            is_dead or dice.random() < self.loss or (is_forward and time >= route.blackholed_at)
        )

        def capture(side, time, hops):
            packet = self._packet(flow, ip_id, 64 - hops, tcp)
            if route.wrapping:
                packet = Frame.of(route.wrapping, bytes(40) + packet)
            return None if side and avoids else self._capture(side, time, packet)

        arrival = time + self.delay_ns + dice.expovariate(3) * self.jitter_ns
        here = capture(int(not is_forward), time, 0)
        there = None if is_lost else capture(int(is_forward), arrival, self.hops)
        if is_forward and not is_lost and dice.random() < self.duplication:
            capture(1, arrival + dice.uniform(1, 50) * US, self.hops)
        if (time_ns := here if is_forward else there) is not None:
            fate = "elsewhere" if avoids else "lost" if is_lost else "arrived"
            is_captured = not route.wrapping and there is not None
            self.sent.append(
                Sent(time_ns, flow, ip_id, fate if is_forward else "reverse", is_captured)
            )
        if not is_forward and here is not None and not route.wrapping:
            fate = "lost" if is_lost else "arrived"
            self.sent_back.append(Sent(here, flow, ip_id, fate, there is not None))
        return None if is_lost else arrival + 5 * US

    def _times(self, start, stop, packets):
        step = (stop - start) / packets
        return [start + (n + self.dice.random()) * step for n in range(packets)]

    def _stream(self, flow, route, start, stop, packets):
        for time in self._times(start, stop, packets):
            self._send(flow, route, time)

    def _queries(self, flow, route, start, stop, packets):
        for time in self._times(start, stop, packets):
            if arrival := self._send(flow, route, time):
                self._send(flow.back, route, arrival)

    def _tcp(self, flow, route, start, stop, packets):
        """A window of 20 segments, cumulative ACKs, and timeouts that double."""
        base = self.dice.choice([self.dice.randrange(2**32), 2**32 - 1000])
        has_syn = start > 0
        edges = [0, *range(1 if has_syn else 100, 100 * packets + 2, 100)][: packets + 1]
        order = itertools.count()
        events = [(time, next(order), "write", 0) for time in self._times(start, stop, packets)]
        written = sent = acknowledged = expected = 0
        received, timeout, timer = set(), 200 * MS, None

        def at(time, *event):
            if time is not None and time < self.length_ns:
                heapq.heappush(events, (time, next(order), *event))

        def transmit(time, n):
            is_syn = has_syn and n == 0
            size, flags = (0, SYN) if is_syn else (edges[n + 1] - edges[n], ACK)
            at(
                self._send(flow, route, time, seq=base + edges[n], ack=7, flags=flags, size=size),
                "data",
                n,
            )

        while events:
            time, _, what, n = heapq.heappop(events)
            if what == "write":
                written += 1
            elif what == "data":
                received.add(n)
                while expected in received:
                    expected += 1
                numbers = {"seq": 7, "ack": base + edges[expected]}
                at(
                    self._send(flow.back, route, time, flags=ACK, size=0, **numbers),
                    "ack",
                    expected,
                )
            elif what == "ack" and n > acknowledged:
                acknowledged, timeout, timer = n, 200 * MS, None
            elif what == "timeout" and time == timer:
                transmit(time, acknowledged)
                timeout, timer = 2 * timeout, None
            while sent < min(written, acknowledged + (1 if has_syn and not acknowledged else 20)):
                transmit(time, sent)
                sent += 1
            if timer is None and acknowledged < sent:
                at(timer := time + timeout, "timeout", 0)

    def write(self, folder):
        for name, frames in (("a.pcap", self.first), ("b.pcap", self.second)):
            frames.sort(key=lambda frame: frame[0])
            (folder / name).write_bytes(pcap(frames, nanoseconds=self.nanoseconds))
