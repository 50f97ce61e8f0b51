"""Hosts that run ns-3's own TCP behind our meters."""

from collections import Counter

import pytest
from scapy.layers.inet import IP, TCP
from scapy.utils import rdpcap

import hopscope
from support.truth import packet, quietly

PAIR = {"topology": {"dumbbell": 2, "rate": "10Gbps"}, "duration": "1ms", "pfc": False}


@pytest.mark.parametrize("variant", ["dctcp", "cubic", "newreno"])
def test_flows_finish_and_the_telemetry_is_exact(simulate, variant):
    result = simulate(
        **PAIR | {"duration": "3ms", "grace": "10min"},  # ns-3 sends a lost SYN again after 3 s.
        tcp=variant,
        traffic=[{"workload": "storage", "load": 0.3}, {"src": "h0", "dst": "h2", "size": 900}],
        faults=[
            {"kind": "random", "link": ["s4", "s5"], "rate": 0.02},
            {"kind": "down", "link": ["s4", "s5"], "stop": "10us"},  # It takes the first SYN.
        ],
    )
    assert result.stored_flows() == result.true_flows()
    lost = result.run.lost_packets().to_pylist()
    assert Counter(map(packet, lost)) == result.true_losses()
    assert {row["proto"] for row in lost} == {6} and any(row["syn"] for row in lost)
    flows = result.run.flow_times().to_pylist()
    assert all(row["acked_bytes"] == row["size_bytes"] and row["slowdown"] >= 1 for row in flows)
    assert sum(row["resent_packets"] for row in flows) > 0 < sum(row["timeouts"] for row in flows)
    again = hopscope.parse_scenario(result.run.manifest.scenario)
    assert again.to_data() == result.run.manifest.scenario


def test_dctcp_keeps_the_queue_at_its_threshold_and_the_link_full(simulate):
    traffic = [{"src": src, "dst": "h2", "size": "8MB"} for src in ("h0", "h1")]
    deepest = {}
    for variant in ("dctcp", "cubic"):
        run = simulate(**PAIR, tcp=variant, traffic=traffic, telemetry={"epoch": "5ms"}).run
        assert max(run.flow_times()["slowdown"].to_pylist()) == pytest.approx(2, rel=0.03)
        deepest[variant] = max(run.ports(since="5ms", until="10ms")["max_queue_bytes"].to_pylist())
    assert 25_000 < deepest["dctcp"] < 50_000 < 200_000 < deepest["cubic"]


def test_a_capture_has_sound_segments(simulate):
    traffic = [{"src": "h0", "dst": "h2", "size": 5000}]
    run = simulate(**PAIR, tcp="cubic", traffic=traffic, telemetry=False, pcap=[["s4", "s5"]]).run
    segments = [frame[IP] for frame in rdpcap(str(run.folder / "captures" / "s4+s5.pcap"))]
    assert [str(ip[TCP].flags) for ip in segments[:2]] == ["S", "SA"]
    for ip in segments:
        fresh = ip.copy()
        del fresh.chksum, fresh[TCP].chksum
        assert bytes(fresh)[: ip.len] == bytes(ip)[: ip.len]


def test_a_flow_into_a_blackhole_is_stopped_and_the_run_ends(simulate):
    fault = {"kind": "blackhole", "switch": "s5", "dst": "h2", "start": "100us"}
    run = simulate(
        **PAIR, tcp="cubic", traffic=[{"src": "h0", "dst": "h2", "size": "1MB"}], faults=[fault]
    ).run
    (row,) = quietly(run.flow_times)[0]
    assert row["outcome"] == "stopped" and 0 < row["acked_bytes"] < 10**6
    with pytest.raises(hopscope.InputError, match="record: true"):
        run.why_slow()


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"cc": "hpcc"}, "cc: `tcp` has its own"),
        ({"recovery": "irn"}, "no `irn`"),
        ({"traffic": [{"src": "h0", "dst": "h1", "size": 1, "limit": "1Gbps"}]}, "rate limits"),
        ({"tcp": "vegas"}, "tcp"),
    ],
)
def test_what_does_not_go_with_it(keys, cause):
    with pytest.raises(hopscope.InputError, match=cause):
        hopscope.parse_scenario(PAIR | {"tcp": "cubic"} | keys)
