"""Flows finish, in the time that they should, on fabrics of every shape."""

import filecmp
from collections import Counter

import pytest
from scapy.contrib.roce import BTH
from scapy.layers.inet import IP, UDP
from scapy.layers.l2 import Ether
from scapy.utils import rdpcap

import hopscope
from support import SCENARIOS
from support.truth import quietly
from support.wire import Int, ip_payload, rebuilt, untagged


def one_flow(size, **keys):
    return {"duration": "1ms", "traffic": [{"src": "h0", "dst": "h1", "size": size}]} | keys


def test_a_lone_packet_takes_the_time_that_its_bytes_take(simulate):
    topology = {"star": 2, "rate": "8Gbps", "delay": "1us"}
    (flow,) = simulate(**one_flow(1000, topology=topology)).run.flow_times().to_pylist()
    # A byte takes 1 ns. Framing 24, Ethernet 14, IP 20, tag 12, UDP 8, INT 4, BTH 12 and ICRC 4
    # make 98; the WRITE has a RETH of 16, and the ACK an AETH of 4. The switch adds a record of 8.
    data, ack = 98 + 16 + 1000, 98 + 4 + 8
    assert flow["fct_ns"] == 4 * 1000 + data + (data + 8) + 2 * ack
    assert flow["slowdown"] == pytest.approx(flow["fct_ns"] / (flow["fct_ns"] - 3 * 8))


@pytest.mark.parametrize("size", [1, 999, 1001, 54_321, 2_000_000])
def test_alone_and_without_congestion_control_a_flow_is_ideal(simulate, size):
    topology = {"dumbbell": 1, "rate": "400Gbps", "fabric-rate": "37.5Gbps"}
    (flow,) = simulate(**one_flow(size, topology=topology, cc="none")).run.flow_times().to_pylist()
    assert 1 <= flow["slowdown"] < 1.005
    assert flow["acked_bytes"] == size


@pytest.mark.parametrize(
    "topology",
    [
        {"star": 510, "rate": "10Gbps"},
        {
            "leaf-spine": {"leaves": 3, "spines": 2, "hosts": 3},
            "rate": "25Gbps",
            "fabric-rate": "40Gbps",
        },
        {"dumbbell": 3, "rate": "1.5Gbps", "delay": 0},
        "hpcc-testbed",
    ],
)
def test_every_flow_finishes_none_is_too_fast_and_none_is_lost(simulate, topology):
    traffic = [{"workload": "storage", "load": 0.3}, {"incast": 5, "size": "100KB"}]
    result = simulate(topology=topology, duration="200us", traffic=traffic)
    assert min(result.run.flow_times()["slowdown"].to_pylist()) >= 1
    assert not result.true_losses()
    result.check_exact()


def test_parallel_links_and_both_nics_carry_traffic_and_are_told_apart(simulate):
    links = [["a", "s"], ["a", "s"], ["b", "t"], *[["s", "t"]] * 3]
    result = simulate(
        topology={"hosts": ["a", "b"], "switches": ["s", "t"], "links": links},
        duration="1ms",
        traffic=[{"src": "a", "dst": "b", "size": "20KB", "count": 60}],
        faults=[{"kind": "random", "link": ["s", "t"], "index": 1, "rate": 0.1, "one-way": True}],
    )
    ports = result.run.ports(switch="s").to_pylist()
    assert [port["rx_packets"] > 400 for port in ports[:2]] == [True] * 2
    assert [port["tx_packets"] > 150 for port in ports[2:]] == [True] * 3
    assert [(row["from"], row["port"]) for row in result.run.loss().to_pylist()] == [("s", 3)]
    result.check_exact()


@pytest.mark.parametrize(("delay", "payload"), [("1ns", 9000), ("1us", 1000), ("20us", 64)])
def test_pfc_drops_nothing(simulate, delay, payload):
    result = simulate(
        topology={"dumbbell": 4, "rate": "10Gbps", "delay": delay},
        duration="1ms",
        cc="none",
        buffer="320KB",
        payload=payload,
        traffic=[{"incast": 7, "size": "300KB"}],
    )
    assert not result.true_losses()
    assert 30_000 < max(result.run.ports()["max_queue_bytes"].to_pylist()) <= 320_000
    assert set(result.run.flow_times()["outcome"].to_pylist()) == {"finished"}


def test_the_default_buffer_grows_for_headroom_and_says_so(simulate):
    run = simulate(**one_flow(1000, topology={"star": 300})).run
    assert "s300 needs 9518KB for PFC's headroom" in run.manifest.notes[0]


def test_a_lost_last_packet_is_sent_again(simulate):
    fault = {"kind": "down", "link": ["h0", "s2"], "stop": "10us"}
    (flow,) = (
        simulate(**one_flow(1, topology={"star": 2}, faults=[fault])).run.flow_times().to_pylist()
    )
    assert (flow["outcome"], flow["timeouts"], flow["resent_packets"]) == ("finished", 1, 1)


@pytest.mark.parametrize(("grace", "outcome"), [("50ms", "stopped"), ("1min", "gave-up")])
def test_a_flow_that_cannot_finish_is_listed(simulate, grace, outcome):
    fault = {"kind": "blackhole", "switch": "s2", "dst": "h1"}
    result = simulate(**one_flow("1MB", topology={"star": 2}, faults=[fault], grace=grace))
    (flow,), warning = quietly(result.run.flow_times)
    assert (flow["outcome"], flow["fct_ns"], flow["slowdown"]) == (outcome, None, None)
    assert "1 flows have no completion time" in warning
    result.check_exact()


def test_the_same_seed_gives_the_same_files_and_another_does_not(tmp_path):
    scenario = hopscope.load_scenario(SCENARIOS / "faults.yaml").to_data() | {"duration": "12ms"}
    first, again, other = (
        hopscope.simulate(scenario | {"seed": seed}, tmp_path / name)
        for name, seed in (("first", 7), ("again", 7), ("other", 8))
    )
    names = [path.relative_to(first.folder) for path in first.folder.glob("tables/*/*")]
    assert first.manifest.parts == again.manifest.parts
    assert filecmp.cmpfiles(first.folder, again.folder, names, shallow=False)[0] == names
    assert len(first.table("lost_packets")) > 0
    assert first.table("flows") != other.table("flows")


def test_the_manifests_scenario_runs_again_to_the_same_tables(simulate, tmp_path):
    (tmp_path / "sizes.txt").write_text("100 0\n50000 1\n")
    workload = {"workload": str(tmp_path / "sizes.txt"), "load": 0.2}
    first = simulate(topology={"dumbbell": 2}, duration="100us", traffic=[workload]).run
    (tmp_path / "sizes.txt").unlink()
    assert simulate(**first.manifest.scenario).run.flows() == first.flows()


def test_a_links_pcap_has_whole_roce_packets(simulate):
    run = simulate(**one_flow(2501, topology={"dumbbell": 1}, pcap=[["s2", "s3"]])).run
    frames = [bytes(frame) for frame in rdpcap(str(run.folder / "captures" / "s2+s3.pcap"))]
    seen = Counter()
    for frame in frames:
        _, plain = untagged(frame)
        datagram = ip_payload(plain)
        header = Int(datagram[8:])
        body = datagram[12 + 8 * header.count :]
        udp = UDP(sport=UDP(datagram).sport, dport=4791, chksum=0)
        roce = Ether(rebuilt(plain, udp / body))
        del roce[BTH].icrc
        assert bytes(roce[IP])[-4:] == body[-4:], "the ICRC is not Scapy's"
        seen[roce[BTH].opcode, roce[BTH].psn, header.count, header.echo, len(body)] += 1
    assert list(seen.items()) == [
        ((0x06, 0, 1, 0, 12 + 16 + 1000 + 4), 1),
        ((0x07, 1, 1, 0, 12 + 1000 + 4), 1),
        ((0x08, 2, 1, 0, 12 + 504 + 4), 1),
        *(((0x11, psn, 2, 1, 12 + 4 + 4), 1) for psn in range(3)),
    ]


@pytest.mark.parametrize("name", ["faults", "congestion-loss"])
def test_the_examples_run_without_a_warning(tmp_path, name):
    run = hopscope.simulate(SCENARIOS / f"{name}.yaml", tmp_path)
    assert all(row["complete"] for row in run.loss().to_pylist())
    assert len(run.flows(top=3)) == 3
    assert run.fct().to_pylist()[-1]["unfinished"] == 0


@pytest.mark.slow
def test_a_millisecond_of_hadoop_on_the_papers_fabric(tmp_path):
    run = hopscope.simulate(SCENARIOS / "hpcc-320-hadoop.yaml", tmp_path)
    flows = run.flow_times().to_pylist()
    assert len(flows) > 15_000
    assert all(flow["outcome"] == "finished" and flow["slowdown"] >= 1 for flow in flows)
    assert len(run.loss()) == 0
    entered = run.flows(top=10**6).to_pylist()
    assert len(entered) == 2 * len(flows)
    assert all(row["complete"] for row in entered)
    packets = sum(-(-flow["size_bytes"] // 1000) + flow["resent_packets"] for flow in flows)
    assert sum(row["packets"] for row in entered) == 2 * packets
