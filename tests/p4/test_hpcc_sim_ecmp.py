"""The variant of the switch that hashes flows as the HPCC authors' simulator does."""

import struct
from ipaddress import IPv4Address

from scapy.layers.inet import IP, UDP

from hopscope.plan.nodes import NodePlan, Route, Routes
from hopscope.targets.v1model.tables import node_entries
from support import bench_switch as bench
from support.bmv2 import running_bmv2
from support.wire import ETHER


def murmur3(data, state):
    def rotated(word, by):
        return (word << by | word % 2**32 >> 32 - by) % 2**32

    for (word,) in struct.iter_unpack("<I", data):
        state ^= rotated(word * 0xCC9E2D51, 15) * 0x1B873593 % 2**32
        state = (rotated(state, 13) * 5 + 0xE6546B64) % 2**32
    state ^= len(data)
    for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35), (16, 1)):
        state = (state ^ state >> shift) * factor % 2**32
    return state


def choice(src, dst, sport, seed):
    addresses = (int(IPv4Address(address)) for address in (src, dst))
    return murmur3(struct.pack("<IIHH", *addresses, sport, 100), seed) % 3


def test_the_reference_gives_a_published_vector():
    assert murmur3(b"test", 0) == 0xBA6BD213


def test_bmv2_takes_murmur3_modulo_the_group():
    ports = [bench.TRUNK_A, bench.TRUNK_B, bench.PLAIN]
    routes = Routes([Route(11 << 24, 255 << 24, 0, 3)], ports, seed=321)
    planned = NodePlan("s", True, ports, routes=routes, next_hops=dict.fromkeys(ports))
    with running_bmv2("hpcc_sim") as switch:
        for entries in node_entries(planned):
            switch.write(entries)
        for n in range(100):
            src, dst, sport = f"11.0.{n}.1", "11.1.2.1", 10_000 + n
            frame = ETHER / IP(src=src, dst=dst, id=100) / UDP(sport=sport)
            assert switch.send(bench.EDGE, bytes(frame))[0] == ports[choice(src, dst, sport, 321)]


def test_the_simulator_takes_the_same(simulate):
    """A group's members are in falling order of their ids, and the seed is the switch's id."""
    run = simulate(
        topology={"leaf-spine": {"leaves": 2, "spines": 3, "hosts": 1}},
        traffic=[{"src": "h0", "dst": "h1", "size": "2KB", "count": 30}],
        profile={"ecmp": "hpcc-sim"},
        duration="100us",
    ).run
    leaf, *spines = (run.manifest.nodes[n] for n in (2, 6, 5, 4))
    rows = [r for r in run.flows().to_pylist() if r["src_host"] == "h0" and r["switch"] in spines]
    assert len(rows) == 30
    for row in rows:
        seed = run.manifest.nodes.index(leaf)
        assert row["switch"] == spines[choice(row["src"], row["dst"], row["sport"], seed)]
