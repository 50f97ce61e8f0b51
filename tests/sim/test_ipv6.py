"""Fabrics whose hosts have IPv6, alone or beside IPv4."""

import struct
import zlib
from collections import Counter

import pytest
import yaml
from scapy.utils import rdpcap

import hopscope
from support import ROOT
from support.truth import packet, quietly

FAT_TREE = {"topology": {"fat-tree": 4, "rate": "10Gbps"}, "family": "ipv6", "duration": "2ms"}
BUSY = FAT_TREE | {
    "traffic": [{"workload": "storage", "load": 0.25}],
    "telemetry": {"epoch": "1ms"},
}
LOSSY = {"kind": "random", "link": ["s16", "s24"], "rate": 0.03}


def star(*addresses, **keys):
    hosts = [{"name": f"h{n}", "address": address} for n, address in enumerate(addresses)]
    links = [[host["name"], "s"] for host in hosts]
    topology = {"hosts": hosts, "switches": ["s"], "links": links, "rate": "10Gbps"}
    return {"topology": topology, "duration": "1ms"} | keys


def test_the_demo_finds_its_lossy_link(simulate):
    result = simulate(
        **yaml.safe_load((ROOT / "topologies/scenarios/demo.yaml").read_text()) | {"family": "ipv6"}
    )
    result.check_exact()
    (incident,) = result.run.diagnose().to_pylist()
    assert (incident["cause"], set(incident["nodes"])) == ("random", {"s16", "s24"})
    assert all(":" in src for src in result.run.flows()["src"].to_pylist())


@pytest.mark.parametrize(
    "fault",
    [
        {"kind": "blackhole", "switch": "s20", "dst": "h9", "start": "600us", "stop": "1.7ms"},
        {"kind": "loop", "switch": "s20", "dst": "h9", "start": "600us", "stop": "15ms"},
        {"kind": "down", "link": ["s20", "s28"], "start": "600us", "stop": "1.7ms"},
    ],
    ids=lambda fault: fault["kind"],
)
def test_each_kind_of_fault_is_exact_and_named(simulate, fault):
    traffic = [*BUSY["traffic"], {"src": "h0", "dst": "h9", "size": "300KB", "count": 4}]
    telemetry = {"epoch": "1ms", "losses": 2048}
    result = simulate(
        **BUSY | {"traffic": traffic, "telemetry": telemetry}, faults=[fault], pfc=False
    )
    result.check_exact()
    causes = {row["cause"] for row in quietly(result.run.diagnose)[0]}
    assert fault["kind"].replace("down", "link-down") in causes


def test_tcp(simulate):
    result = simulate(**BUSY, tcp="dctcp", faults=[LOSSY], pfc=False, grace="10s")
    assert result.stored_flows() == result.true_flows()
    assert Counter(map(packet, result.run.lost_packets().to_pylist())) == result.true_losses() != {}
    assert result.run.fct().to_pylist()[-1]["unfinished"] == 0


def test_a_flow_takes_the_senders_first_family_that_the_receiver_has(simulate):
    pairs = [("h0", "h1"), ("h1", "h0"), ("h0", "h2"), ("h3", "h0")]
    traffic = [{"src": src, "dst": dst, "size": "100KB"} for src, dst in pairs]
    hosts = ["10.0.0.1", "fd00::1"], ["fd00::2", "10.0.0.2"], "fd00::3", "10.0.0.4"
    faults = [{"kind": "random", "link": ["h0", "s"], "rate": 0.05}]
    result = simulate(**star(*hosts, traffic=traffic, faults=faults))
    result.check_exact()
    data = [row for row in result.run.flows().to_pylist() if row["bytes"] > 100_000]
    assert {(row["src_host"], row["src"], row["dst"]) for row in data} == {
        ("h0", "10.0.0.1", "10.0.0.2"),
        ("h1", "fd00::2", "fd00::1"),
        ("h0", "fd00::1", "fd00::3"),
        ("h3", "10.0.0.4", "10.0.0.1"),
    }
    assert all(slowdown >= 1 for slowdown in result.run.flow_times()["slowdown"].to_pylist())
    assert {row["src"] for row in result.run.flows(src="h0").to_pylist()} == {"10.0.0.1", "fd00::1"}
    with pytest.raises(hopscope.InputError, match="h2 and h3 have no address family in common"):
        simulate(**star(*hosts, traffic=[{"src": "h2", "dst": "h3", "size": 1}]))


def test_addresses_that_differ_in_one_bit_stay_apart_in_routes_filters_and_rules(simulate, cli):
    addresses = ["fd00::1", "fd00::8000:0:0:1", "fd00:0:0:1::1", "fd01::1", "fd00::1:0:1", "fd00::"]
    traffic = [{"src": "h0", "dst": f"h{n}", "size": 1000 * n} for n in range(1, 6)]
    acl = [{"action": "deny", "dst": "fd00:0:0:1::/64"}]
    run = simulate(**star(*addresses, traffic=traffic, acl=acl, grace="1ms")).run
    finished = {row["dst"] for row in quietly(run.flow_times)[0] if row["fct_ns"]}
    assert finished == {"h1", "h3", "h4", "h5"} and len(run.loss()) == 0
    rows = run.flows(dst="fd00::/65", src="FD00:0::1").to_pylist()
    assert {row["dst_host"] for row in rows} == {"h4", "h5"}
    (row,) = run.flows(dst="h3").to_pylist()
    flow = f"[fd00::1]:[fd01::1]:{row['sport']}:{row['dport']}"
    assert "h3" in cli("path", run.folder, "--flow", flow).stdout


def test_an_overflow_names_the_size_that_was_too_small(simulate):
    run = simulate(**BUSY | {"telemetry": {"flows": 4096, "wide-flows": 1}}).run
    assert "telemetry.wide-flows" in quietly(run.flows)[1]


def test_the_icrc_is_that_of_the_annex_on_rocev2(simulate):
    traffic = [{"src": "h0", "dst": "h1", "size": 2501}]
    keys = {"traffic": traffic, "telemetry": False, "cc": "dcqcn", "pcap": [["s", "h1"]]}
    run = simulate(**star("fd00::1", "fd00::2", **keys)).run
    frames = rdpcap(str(run.folder / "captures" / "s+h1.pcap"))
    assert len(frames) == 6
    for frame in frames:
        masked = bytearray(bytes(frame)[14:])
        masked[0:4], masked[7], masked[46:48], masked[52] = (
            b"\x6f\xff\xff\xff",
            255,
            b"\xff\xff",
            255,
        )
        assert struct.pack("<I", zlib.crc32(b"\xff" * 8 + masked[:-4])) == masked[-4:]


def test_a_lost_packet_has_its_queue_pair_and_sequence_number(simulate):
    traffic = [{"src": "h0", "dst": "h1", "size": "200KB"}]
    faults = [{"kind": "random", "link": ["h0", "s"], "rate": 0.02, "one-way": True}]
    keys = {"traffic": traffic, "faults": faults, "pcap": [["h0", "s"], ["s", "h1"]]}
    run = simulate(**star("fd00::1", "fd00::2", **keys)).run
    sent, came = (
        Counter(
            (int.from_bytes(bth[5:8]), int.from_bytes(bth[9:12]))
            for frame in map(bytes, rdpcap(str(run.folder / "captures" / f"{name}.pcap")))
            if frame[37] == 1 and (bth := frame[78 + 8 * (frame[74] >> 4) :])
        )
        for name in ("h0+s", "s+h1")
    )
    assert Counter((r["qp"], r["psn"]) for r in run.lost_packets().to_pylist()) == sent - came != {}
    replayed = hopscope.replay(run.folder / "captures/h0+s.pcap", run.folder.parent / "again")
    (flow,) = replayed.flows(switch="s1", src="fd00::1").to_pylist()
    assert (flow["qp"], flow["packets"]) == (next(iter(sent))[0], sent.total())
