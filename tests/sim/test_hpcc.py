"""HPCC behaves as in its paper."""

from itertools import pairwise

import numpy as np
import pytest

import hopscope
from hopscope.model import units
from support import SCENARIOS

FRAMING_BYTES = 24  # a port counts a frame from its Ethernet header to its ICRC


def queue_samples(result, port, start_ps, stop_ps, step_ps):
    changes = [row for row in result.truth("queues") if row["port"] == port]
    times = [row["time_ps"] for row in changes]
    depths = np.array([0, *(row["bytes"] for row in changes)])
    return depths[np.searchsorted(times, np.arange(start_ps, stop_ps, step_ps), "right")]


def jain(shares):
    return sum(shares) ** 2 / (len(shares) * sum(share**2 for share in shares))


def settled(result, receiver, rate_bps, start_ps, stop_ps):
    """The utilisation of the receiver's link, its queue's p95, and each flow's packets."""
    window = {"since": start_ps // 1000, "until": stop_ps // 1000}
    (port,) = (row for row in result.run.ports(**window).to_pylist() if row["peer"] == receiver)
    sent_bits = 8 * (port["tx_bytes"] + FRAMING_BYTES * port["tx_packets"])
    queue = queue_samples(result, port["port"], start_ps, stop_ps, (stop_ps - start_ps) // 2000)
    flows = result.run.flows(switch=port["switch"], dst=receiver, **window)["packets"].to_pylist()
    return (
        sent_bits / rate_bps / ((stop_ps - start_ps) / units.SECOND),
        np.percentile(queue, 95),
        flows,
    )


def test_sixteen_senders_to_one_receiver(simulate):
    scenario = hopscope.load_scenario(SCENARIOS / "hpcc-16-to-1.yaml").to_data()
    result = simulate(**scenario | {"grace": "2ms"})
    used, queue_bytes, flows = settled(result, "h16", 100e9, 10**9, 3 * 10**9)
    print(f"utilisation {used:.4f}, queue {queue_bytes:.0f} B, Jain index {jain(flows):.5f}")
    assert len(flows) == 16
    assert used >= 0.93
    assert queue_bytes <= 6000
    assert jain(flows) >= 0.95


@pytest.mark.parametrize("rate", ["2Mbps", "1Gbps", "40Gbps", "800Gbps"])
def test_it_holds_at_any_rate(simulate, rate):
    rate_bps = units.parse_rate(rate)
    packet_ps = 8000 * units.SECOND // rate_bps
    epoch_ps = 4000 * packet_ps
    result = simulate(
        topology={"star": 5, "rate": rate, "delay": f"{12 * packet_ps}ps"},
        duration=f"{3 * epoch_ps}ps",
        grace=0,
        cc={"w-ai": 300},
        traffic=[{"incast": 4, "size": "1GB", "dst": "h4"}],
        telemetry={"epoch": f"{epoch_ps}ps"},
    )
    used, queue_bytes, flows = settled(result, "h4", rate_bps, epoch_ps, 3 * epoch_ps)
    assert used >= 0.93
    assert queue_bytes <= 6000
    assert jain(flows) >= 0.95


def test_a_bottleneck_behind_twelve_switches_keeps_its_queue_near_empty(simulate):
    switches = [f"s{n}" for n in range(12)]
    links = [["a", "s0"], ["b", "s0"], {"ends": ["s11", "z"], "rate": "10Gbps"}]
    links += map(list, pairwise(switches))
    result = simulate(
        topology={"hosts": ["a", "b", "z"], "switches": switches, "links": links, "rate": "25Gbps"},
        duration="6ms",
        grace=0,
        traffic=[{"incast": 2, "size": "1GB", "dst": "z"}],
        telemetry={"epoch": "3ms"},
    )
    (port,) = (
        row for row in result.run.ports(since="3ms", until="6ms").to_pylist() if row["peer"] == "z"
    )
    assert port["tx_bytes"] * 8 / 10e9 / 3e-3 > 0.9
    assert port["max_queue_bytes"] < 5000


def test_without_it_the_queue_fills(simulate):
    incast = {"topology": {"star": 5}, "duration": "1ms", "traffic": [{"incast": 4, "size": "2MB"}]}
    deepest = {
        cc: max(simulate(**incast, cc=cc).run.ports()["max_queue_bytes"].to_pylist())
        for cc in ("hpcc", "none")
    }
    assert deepest["hpcc"] < 4 * 53_000 < 1_000_000 < deepest["none"]  # four first windows
