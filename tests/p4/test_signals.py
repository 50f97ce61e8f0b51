"""What the switch tells each scheme, from a traffic manager's queue. BMv2 is held equal to this by
the differential test."""

import struct

import numpy as np
import pytest
from scapy.layers.inet import IP, UDP
from scapy.layers.l2 import Ether

from hopscope.model import units
from hopscope.model.flow_control import EcnRamp
from hopscope.plan.congestion import ecn_ramp
from hopscope.plan.nodes import IntPort, Pint
from support import bench_switch as bench
from support.bench_switch import EDGE
from support.wire import ETHER, INT_PORT, Int, ip_payload, rebuilt

RATE_BPS = 100 * 10**9
TOS, INT_AT = 15, 14 + 20 + 8


@pytest.fixture
def switch():
    node = bench.NativeSwitch(bench.SWITCH_PLAN)
    for batch in bench.switch_entries():
        node.write(batch)
    return node


def packet(tos=2, **header):
    udp = UDP(sport=7, dport=INT_PORT, chksum=0)
    return bytes(
        ETHER / IP(src="10.0.0.1", dst=bench.TO_EDGE, tos=tos) / udp / Int(**header) / bytes(40)
    )


def ramp(**keys):
    given = EcnRamp.model_validate({"kmin": "100KB", "kmax": "500KB", "pmax": 0.2} | keys)
    return bench.signal_entry(ecn={EDGE: ecn_ramp([given], RATE_BPS)}, seed=1)


def pint(log_base):
    return bench.signal_entry(pint=Pint(10 * units.MICROSECOND, log_base, {EDGE: RATE_BPS}), seed=1)


def marked_share(switch, queue_bytes, frame=None, tries=20_000):
    frame = frame or packet()
    left = (switch.send(EDGE, frame, queue_bytes=queue_bytes)[1] for _ in range(tries))
    return sum(out[TOS] != frame[TOS] for out in left) / tries


def test_ecn_marks_never_then_on_a_ramp_and_then_always(switch):
    switch.write(ramp())
    assert (marked_share(switch, 100_000), marked_share(switch, 500_001)) == (0, 1)
    for queue_bytes, chance in ((200_000, 0.05), (500_000, 0.2)):
        deviation = (chance * (1 - chance) / 20_000) ** 0.5
        assert marked_share(switch, queue_bytes) == pytest.approx(chance, abs=4 * deviation)


def test_a_ramp_for_another_rate_is_scaled(switch):
    switch.write(ramp(rate="25Gbps", kmax="100KB"))
    assert [marked_share(switch, size, tries=9) for size in (400_000, 400_001)] == [0, 1]


@pytest.mark.parametrize(("tos", "after"), [(0x60, 0x60), (0x61, 0x63), (0x62, 0x63), (0xFF, 0xFF)])
def test_only_a_capable_packet_is_marked_and_its_checksum_holds(switch, tos, after):
    switch.write(ramp())
    _, frame = switch.send(EDGE, packet(tos), queue_bytes=10**6)
    assert Ether(frame)[IP].tos == after
    assert frame == rebuilt(frame, ip_payload(frame))


def test_for_rxrate_the_record_counts_what_entered_the_queue(switch):
    switch.write(
        bench.signal_entry(int_ports={EDGE: IntPort(0, 1, 0, 0, 0)}, int_counts_arrivals=True)
    )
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
    switch.write(pint(base))
    codes = pint_codes(switch, load, queue_bytes, 4000, packet(pint=1))[200:]
    assert np.ptp(codes) <= 1
    expected = load + queue_bytes / 125_000
    assert np.mean(base**codes / 512) == pytest.approx(expected, rel=0.002, abs=1.5 / 512)


def test_pint_holds_when_the_clock_steps_back(switch):
    switch.write(pint(1.05))
    steady = pint_codes(switch, 1, 0, 200, packet(pint=1))[-1]
    switch.now_ns -= 1010
    left = switch.send(EDGE, packet(pint=1), tx_bytes=199 * 12_500 + 100)[1]
    assert abs(struct.unpack_from("!H", left, INT_AT)[0] - steady) <= 1


def test_pint_keeps_a_higher_code_and_leaves_an_echo_and_records_alone(switch):
    switch.write(pint(1.05))
    assert set(pint_codes(switch, 1, 0, 100, packet(pint=1, path=900))) == {900}
    assert set(pint_codes(switch, 1, 0, 100, packet(pint=1, echo=1, path=3))) == {3}
    assert set(pint_codes(switch, 1, 0, 100, packet(path=3))) == {1 << 12 | 3 ^ EDGE}
