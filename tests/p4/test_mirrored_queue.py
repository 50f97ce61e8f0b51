"""The mirrored queue on real BMv2, against the kernel's own `tbf` queue on the same link."""

import json
import struct
import time

import pytest
from scapy.layers.inet import IP, UDP

from hopscope.decode.digests import decode_link
from hopscope.model.snapshot import PORT_COUNTERS
from hopscope.plan.nodes import IntPort, MeterKind, MeterPlan
from hopscope.targets.v1model import in_band
from hopscope.targets.v1model.snapshots import read_out
from support import bench_switch as bench, wait_for
from support.bmv2 import running_bmv2
from support.namespaces import namespaces, require
from support.wire import ETHER, INT_PORT, Int, ip_payload

RATE_BPS = 400_000
LIMIT_BYTES = 40_000
BURST_BYTES = 1600
FRAME_BYTES = 1000  # as it leaves, with its INT record
SENT = 60


def mirrored_bytes(switch):
    """The mirror's queue now: its backlog, less what has drained since it was last updated."""
    request = in_band.request(in_band.READ, "queue_mirrors", 4 * bench.EDGE)
    (reply,) = map(in_band.parse_reply, switch.exchange([request]))
    last_us, backlog = struct.unpack_from("!8xQ8xQ", reply.words)
    return max(0, backlog / 2**20 - (reply.now_ns / 1000 - last_us) * RATE_BPS / 8e6)


def kernel_queue(inside):
    (queue,) = json.loads(inside.run("tc -s -j qdisc show dev out"))
    return queue


@pytest.fixture(scope="module")
def trial():
    require("tc", "simple_switch_grpc")
    with namespaces(2) as (inside, outside):
        inside.wire("in", outside, "sender")
        inside.wire("out", outside, "receiver")
        shape = f"tbf rate {RATE_BPS}bit burst {BURST_BYTES} limit {4 * LIMIT_BYTES}"
        inside.run(f"tc qdisc add dev out root {shape}")
        ports = {bench.TRUNK_A: "in", bench.EDGE: "out"}
        with (
            running_bmv2("switch", interfaces=ports, prefix=inside.prefix) as switch,
            outside.raw_socket("sender") as sender,
            outside.raw_socket("receiver") as receiver,
        ):
            for entries in [
                *bench.switch_entries(),
                bench.mirror_entry(bench.EDGE, RATE_BPS, LIMIT_BYTES),
            ]:
                switch.write(entries)
            switch.modify(
                bench.signal_entry(int_ports=dict.fromkeys(range(3), IntPort(0, 1, 10, 0, 0)))
            )
            header = ETHER / IP(src="10.0.0.1", dst=bench.TO_EDGE) / UDP(dport=INT_PORT, chksum=0)
            frame = bytes(header / Int() / bytes(FRAME_BYTES - len(header) - 12))
            for _ in range(SENT):
                sender.send(frame)
                time.sleep(0.001)

            def counter(name):
                cells = switch.read("port_counters", 16 * bench.EDGE, 16, 16)
                return int(cells.rows[:, PORT_COUNTERS[name]].sum())

            wait_for(lambda: counter("tx_packets") + counter("drop_buffer") == SENT)
            samples = []
            while not samples or samples[-1][2] > 0:
                samples.append(
                    (
                        mirrored_bytes(switch),
                        kernel_queue(inside)["backlog"],
                        mirrored_bytes(switch),
                    )
                )
            hops = [
                Int(ip_payload(receiver.recv(2000))[8:]).hops[0]
                for _ in range(counter("tx_packets"))
            ]
            snapshot = read_out(switch, bench.SWITCH, 0, 77, 0, 0)
            return samples, hops, snapshot, kernel_queue(inside)


def test_the_mirror_follows_the_kernels_backlog(trial):
    samples, *_ = trial
    assert max(kernel for _, kernel, _ in samples) > LIMIT_BYTES / 4
    # The kernel sends whole frames, up to a burst ahead of the rate.
    for before, kernel, after in samples:
        assert after - BURST_BYTES - FRAME_BYTES <= kernel <= before + FRAME_BYTES


def test_int_reports_the_queue_and_the_link_rate(trial):
    _, hops, *_ = trial
    assert hops[0].queue == 0
    assert (
        LIMIT_BYTES - 2 * FRAME_BYTES < max(hop.queue for hop in hops) <= LIMIT_BYTES - FRAME_BYTES
    )
    seconds = (hops[-1].hop_time - hops[1].hop_time) % 2**24 * 1024e-9
    assert (hops[-1].tx - hops[1].tx) * 8 / seconds == pytest.approx(RATE_BPS, rel=0.01)


def test_the_mirror_drops_and_tbf_does_not(trial):
    _, hops, snapshot, kernel = trial
    assert (kernel["drops"], kernel["packets"]) == (0, len(hops))
    upstream, end = (
        snapshot.digests[bench.METERS.index(MeterPlan(kind, bench.EDGE, bench.EDGE))]
        for kind in (MeterKind.UPSTREAM, MeterKind.LINK_END)
    )
    losses = decode_link(upstream, [end], snapshot.latest_arrival_ns)
    assert losses.lost == losses.decoded == SENT - len(hops) > 0
