"""Drops by nftables, by the scenario's faults, and by the emulator itself."""

import os
import signal
import time

import pytest

import hopscope
from support.labs import (
    address,
    background,
    nft_drop,
    nft_dropped,
    numbered_packets,
    python,
    require_lab,
    scenario,
    unsure,
)
from support.live import await_epochs
from support.truth import quietly

pytestmark = pytest.mark.slow


def lossy_links(run):
    return {(row["from"], row["to"]): row["lost"] for row in unsure(run.loss)}


@pytest.mark.parametrize(("node", "port", "side"), [("s1", 2, "egress"), ("s2", 0, "ingress")])
def test_what_nftables_drops_is_listed_exactly_and_streamed(switch, node, port, side, tmp_path):
    require_lab("iperf3")
    doomed = [*range(3, 1000, 17), 500, 501, 502]
    with (
        hopscope.Lab(scenario(), tmp_path / "run", switch=switch) as lab,
        hopscope.Client(tmp_path / "run") as client,
    ):
        events = client.losses()
        ids = ", ".join(map(str, doomed))
        nft_drop(
            lab, node, f"{node}-eth{port}", f"ip saddr {address('h0')} ip id {{ {ids} }}", side
        )
        with background(lab, "h2", ["iperf3", "-s", "-1", "--forceflush"], "listening"):
            tcp = ["iperf3", "-t3", "-b1M", "-l1000", "-c", address("h2")]
            with background(lab, "h1", tcp) as beside:
                before_ns = time.monotonic_ns() - lab.controller.origin_ns
                lab.run("h0", numbered_packets("h2", 1, 1000))
                after_ns = time.monotonic_ns() - lab.controller.origin_ns
                assert beside.wait() == 0
        assert nft_dropped(lab, node) == len(set(doomed))
        streamed = []
        while len(streamed) < len(set(doomed)):
            event = next(events)
            assert (event.kind, event.source, event.target) == (event.LOST, "s1", "s2")
            streamed += [(packet.ip_id, packet.time_ns) for packet in event.packets]

    run = hopscope.Run(tmp_path / "run")
    lost = run.lost_packets().to_pylist()
    assert [row["ip_id"] for row in lost] == sorted(set(doomed))
    assert {(r["from"], r["to"], r["src_host"], r["proto"]) for r in lost} == {
        ("s1", "s2", "h0", 200)
    }
    assert streamed == [(row["ip_id"], row["time_ns"]) for row in lost]
    assert before_ns < lost[0]["time_ns"] < lost[-1]["time_ns"] < after_ns


def test_a_link_that_is_down_stops_nothing_else_and_comes_back(switch, tmp_path):
    with hopscope.Lab(scenario(), tmp_path / "run", switch=switch) as lab:
        for ends, far in ((("s1", "s2"), "h2"), (("h2", "s2"), "h2")):
            lab.set_link(*ends, up=False)
            lab.run("h0", numbered_packets(far, 1, 20))
            await_epochs(tmp_path / "run", 2)
            assert " 0% packet loss" in lab.run("h0", ["ping", "-c20", "-i0.01", address("h1")])
            lab.set_link(*ends, up=True)
            assert " 0% packet loss" in lab.run("h0", ["ping", "-c20", "-i0.01", address(far)])
    run = hopscope.Run(tmp_path / "run")
    assert lossy_links(run) == {("s1", "s2"): 20, ("s2", "h2"): 20}
    assert run.manifest.statistics["emulator_drops"] == 0


def test_the_run_says_when_the_emulator_drops(switch, tmp_path):
    data = scenario(telemetry={"epoch": "5s", "losses": 2000})
    with hopscope.Lab(data, tmp_path / "run", switch=switch) as lab:
        await_epochs(tmp_path / "run")
        os.kill(lab.switch_pid("s1"), signal.SIGSTOP)
        lab.run("h0", numbered_packets("h2", 1, 2000, gap_seconds=0.0002))
        os.kill(lab.switch_pid("s1"), signal.SIGCONT)
    run = hopscope.Run(tmp_path / "run")
    dropped = run.manifest.statistics["emulator_drops"]
    assert "in s1's input buffer from h0" in run.manifest.notes[-1]
    (link,), warning = quietly(run.loss)
    assert dropped > 0 and f"{dropped:,} packets were dropped by the emu" in warning
    assert not any(row["fault"] for row in unsure(run.diagnose))
    if switch == "embedded":  # It reports its own drops as they happen.
        assert (link["lost"], link["complete"]) == (0, False) and not unsure(run.lost_packets)
        (gap,) = (row for row in run.coverage().to_pylist() if row["cause"] == "overrun")
        assert (gap["node"], gap["peer"], gap["packets"]) == ("h0", "s1", dropped)
    else:
        assert link["lost"] == dropped


@pytest.mark.parametrize(
    ("fault", "links"),
    [
        ({"kind": "blackhole", "switch": "s2", "dst": "h2"}, {("s1", "s2")}),
        ({"kind": "blackhole", "switch": "s1", "dst": "h2"}, {("h0", "s1")}),
        ({"kind": "loop", "switch": "s1", "dst": "h2"}, {("s1", "s2")}),
        ({"kind": "down", "link": ["s2", "h2"]}, {("s2", "h2")}),
        ({"kind": "down", "link": ["h2", "s2"], "one-way": True}, {("h2", "s2")}),
    ],
    ids=["blackhole", "blackhole-at-edge", "loop", "down", "down-one-way"],
)
def test_a_planted_fault_loses_packets_where_and_when_it_should(switch, fault, links, tmp_path):
    flow = {"src": "h0", "dst": "h2", "size": "500KB"}
    data = scenario(traffic=[flow], faults=[fault | {"start": "500ms", "stop": "1500ms"}])
    run = hopscope.run_lab(data, tmp_path / "run", switch=switch)
    assert run.flow_times()["outcome"].to_pylist() == ["finished"]
    # A packet that is in flight as a link goes down may be an ACK.
    both_ways = links | {(b, a) for a, b in links if fault["kind"] != "blackhole"}
    assert links <= lossy_links(run).keys() <= both_ways
    assert min(run.lost_packets()["time_ns"].to_pylist()) > 0.4e9
    counted = sum(row[key] for row in run.ports().to_pylist() for key in row if "drop_" in key)
    assert counted == (sum(lossy_links(run).values()) if fault["kind"] == "loop" else 0)


def test_what_a_hosts_own_queue_drops_is_counted_though_no_meter_sees_it(switch, tmp_path):
    with hopscope.Lab(scenario(), tmp_path / "run", switch=switch) as lab:
        lab.run(
            "h0",
            [
                "tc",
                *[
                    "qdisc",
                    "change",
                    "dev",
                    "h0-eth0",
                    "root",
                    "tbf",
                    "rate",
                    "1mbit",
                    "burst",
                    "2000",
                    "limit",
                    "2000",
                ],
            ],
        )
        send = "socket.socket(2, 2).sendto(bytes(999), ('11.0.2.1', 9))"
        lab.run("h0", python(f"import socket\nfor _ in range(500): {send}"))
        await_epochs(tmp_path / "run", 2)
    run = hopscope.Run(tmp_path / "run")
    entered = sum(row["packets"] for row in run.flows(src="h0", switch="s1").to_pylist())
    assert "in h0's own queue" in run.manifest.notes[0]
    with pytest.warns(
        hopscope.IncompleteWarning, match=f" {500 - entered} more packets were dropped"
    ):
        assert not len(run.loss())
