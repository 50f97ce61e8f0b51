"""What the switch tells each scheme, from a traffic manager's queue. BMv2 is held equal to this by
the differential test."""

import struct

import numpy as np
import pytest
from scapy.layers.inet import IP, UDP
from scapy.layers.l2 import Ether

from hopscope.model import units
from hopscope.model.flow_control import EcnRamp
from hopscope.plan.congestion import ecn_entries, pint_entries
from hopscope.plan.int_units import PortUnits, int_entries
from hopscope.plan.routes import ROUTES
from hopscope.targets.v1model.entries import entries
from support import bench_switch as bench
from support.bench_switch import EDGE
from support.wire import ETHER, INT_PORT, Int, ip_payload, rebuilt

RATES = [100 * 10**9] * (EDGE + 1)
TOS, INT_AT = 15, 14 + 20 + 8


@pytest.fixture
def switch():
    node = bench.NativeSwitch(bench.SWITCH)
    for batch in bench.switch_entries():
        node.write(batch)
    return node


def packet(tos=2, **header):
    udp = UDP(sport=7, dport=INT_PORT, chksum=0)
    return bytes(
        ETHER / IP(src="10.0.0.1", dst=bench.TO_EDGE, tos=tos) / udp / Int(**header) / bytes(40)
    )


def ramp(**keys):
    return [EcnRamp.model_validate({"kmin": "100KB", "kmax": "500KB", "pmax": 0.2} | keys)]


def marked_share(switch, queue_bytes, frame=None, tries=20_000):
    frame = frame or packet()
    left = (switch.send(EDGE, frame, queue_bytes=queue_bytes)[1] for _ in range(tries))
    return sum(out[TOS] != frame[TOS] for out in left) / tries


def test_ecn_marks_never_then_on_a_ramp_and_then_always(switch):
    switch.write(ecn_entries(ramp(), RATES, seed=1))
    assert (marked_share(switch, 100_000), marked_share(switch, 500_001)) == (0, 1)
    for queue_bytes, chance in ((200_000, 0.05), (500_000, 0.2)):
        deviation = (chance * (1 - chance) / 20_000) ** 0.5
        assert marked_share(switch, queue_bytes) == pytest.approx(chance, abs=4 * deviation)


def test_a_ramp_for_another_rate_is_scaled(switch):
    switch.write(ecn_entries(ramp(rate="25Gbps", kmax="100KB"), RATES, seed=1))
    assert [marked_share(switch, size, tries=9) for size in (400_000, 400_001)] == [0, 1]


@pytest.mark.parametrize(("tos", "after"), [(0x60, 0x60), (0x61, 0x63), (0x62, 0x63), (0xFF, 0xFF)])
def test_only_a_capable_packet_is_marked_and_its_checksum_holds(switch, tos, after):
    switch.write(ecn_entries(ramp(), RATES, seed=1))
    _, frame = switch.send(EDGE, packet(tos), queue_bytes=10**6)
    assert Ether(frame)[IP].tos == after
    assert frame == rebuilt(frame, ip_payload(frame))


def test_for_rxrate_the_record_counts_what_entered_the_queue(switch):
    switch.write(int_entries([PortUnits(RATES[0], 0, 0, 0)], RATES, [1], arrivals=True))
    (hop,) = Int(switch.send(EDGE, packet(), queue_bytes=700, tx_bytes=5000)[1][INT_AT:]).hops
    assert (hop.tx, hop.queue) == (5700, 700)


def pint_codes(switch, load, queue_bytes, count, frame):
    """Of packets that leave 1 us apart, in which the port could send 12,500 bytes."""
    sent = (round(12_500 * load * n) for n in range(count))
    left = [switch.send(EDGE, frame, queue_bytes=queue_bytes, tx_bytes=tx)[1] for tx in sent]
    return np.array([struct.unpack_from("!H", out, INT_AT)[0] for out in left])


@pytest.mark.parametrize("base", [1.01, 1.05])
@pytest.mark.parametrize(("load", "queue_bytes"), [(0.3, 0), (0.95, 0), (1, 125_000), (1, 10**7)])
def test_pint_averages_to_hpccs_utilisation(switch, base, load, queue_bytes):
    switch.write(pint_entries(10 * units.MICROSECOND, base, RATES, seed=1))
    codes = pint_codes(switch, load, queue_bytes, 4000, packet(pint=1))[200:]
    assert np.ptp(codes) <= 1
    expected = load + queue_bytes / 125_000
    assert np.mean(base**codes / 512) == pytest.approx(expected, rel=0.002, abs=1.5 / 512)


def test_pint_holds_when_the_clock_steps_back(switch):
    switch.write(pint_entries(10 * units.MICROSECOND, 1.05, RATES, seed=1))
    steady = pint_codes(switch, 1, 0, 200, packet(pint=1))[-1]
    switch.now_ns -= 1010
    left = switch.send(EDGE, packet(pint=1), tx_bytes=199 * 12_500 + 100)[1]
    assert abs(struct.unpack_from("!H", left, INT_AT)[0] - steady) <= 1


def test_pint_keeps_a_higher_code_and_leaves_an_echo_and_records_alone(switch):
    switch.write(pint_entries(10 * units.MICROSECOND, 1.05, RATES, seed=1))
    assert set(pint_codes(switch, 1, 0, 100, packet(pint=1, path=900))) == {900}
    assert set(pint_codes(switch, 1, 0, 100, packet(pint=1, echo=1, path=3))) == {3}
    assert set(pint_codes(switch, 1, 0, 100, packet(path=3))) == {1 << 12 | 3 ^ EDGE}


def test_the_hpcc_simulators_ecmp_is_murmur3_modulo_the_group(switch):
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

    assert murmur3(b"test", 0) == 0xBA6BD213  # a published vector
    ports = [bench.TRUNK_A, bench.TRUNK_B, bench.PLAIN]
    group = {"first": 700, "count": 3, "inverse": 2**48 // 3 + 1, "seed": 321}
    switch.write(
        entries(
            "ingress.routing.virtual_ports", "to_port", {"index": [700, 701, 702]}, {"port": ports}
        )
    )
    switch.write(
        entries(ROUTES, "to_hpcc_sim_group", {"dst": 11 << 24}, group, masks={"dst": 255 << 24})
    )
    for n in range(100):
        frame = ETHER / IP(src=f"11.0.{n}.1", dst="11.1.2.1", id=100) / UDP(sport=10_000 + n)
        key = struct.pack("<IIHH", 0x0B000001 | n << 8, 0x0B010201, 10_000 + n, 100)
        assert switch.send(EDGE, bytes(frame))[0] == ports[murmur3(key, 321) % 3]
