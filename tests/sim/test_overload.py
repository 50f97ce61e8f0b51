"""Small sketches and late packets give fewer answers and no false one."""

from collections import Counter

import pytest

import hopscope
from support.truth import flow, packet, quietly

BUSY = {
    "topology": {"fat-tree": 4, "rate": "10Gbps"},
    "duration": "3ms",
    "traffic": [{"workload": "storage", "load": 0.4}],
}


@pytest.mark.parametrize("flows", [4, 30, 60])
def test_an_overloaded_flowset(simulate, flows):
    result = simulate(**BUSY, telemetry={"epoch": "2ms", "flows": flows, "failure-rate": 0.05})
    truth, stored = result.true_flows(), result.stored_flows()
    assert stored.keys() < truth.keys()
    assert all(counters in ((None, None), truth[key]) for key, counters in stored.items())

    totals = Counter()
    for (switch, _, *key), (packets, _) in truth.items():
        totals[switch, *key] += packets
    rows, warning = quietly(result.run.flows)
    assert any(not row["complete"] for row in rows)
    for row in rows:
        true_packets = totals[row["switch"], *flow(row)]
        assert row["packets"] == (true_packets if row["complete"] else None)
        assert row["min_packets"] <= true_packets
    assert f"Raise telemetry.flows from {flows}" in warning


@pytest.mark.parametrize("losses", [1, 10, 40])
def test_an_overloaded_digest(simulate, losses):
    fault = {"kind": "random", "link": ["s16", "s24"], "rate": 0.2}
    telemetry = {"epoch": "2ms", "losses": losses, "failure-rate": 0.05}
    result = simulate(**BUSY, faults=[fault], telemetry=telemetry)
    truth = result.true_losses()
    listed = Counter(map(packet, quietly(result.run.lost_packets)[0]))
    assert listed < truth

    rows, warning = quietly(result.run.loss)
    assert {(r["from"], r["to"]): r["lost"] for r in rows} == Counter(
        k[:2] for k in truth.elements()
    )
    assert all(row["complete"] == (row["decoded"] == row["lost"]) for row in rows)
    assert sum(row["decoded"] for row in rows) == listed.total()
    assert f"Raise telemetry.losses from {losses}" in warning


def test_packets_that_outlast_their_epoch_are_unknown_and_not_lost(simulate):
    result = simulate(
        topology={"star": 9, "rate": "1Gbps"},
        duration="1ms",
        cc="none",
        traffic=[{"incast": 8, "size": "100KB", "dst": "h8"}],
        telemetry={"epoch": "500us"},
    )
    assert not result.true_losses()
    assert result.stored_flows() == result.true_flows()
    rows, warning = quietly(result.run.loss)
    assert [(r["from"], r["to"], r["lost"], r["complete"]) for r in rows] == [
        ("s9", "h8", 0, False)
    ]
    assert rows[0]["unknown_epochs"] > 0
    assert "Lengthen telemetry.epoch" in warning
    assert quietly(result.run.lost_packets)[0] == []


def test_a_deadlock_is_broken_reported_and_invents_no_loss(simulate):
    result = simulate(
        topology={"dumbbell": 2, "rate": "10Gbps"},
        duration="1ms",
        cc="none",
        buffer="100KB",
        traffic=[{"src": "h0", "dst": "h2", "size": "1MB"}],
        faults=[{"kind": "loop", "switch": "s4", "dst": "h2", "stop": "50ms"}],
    )
    assert "PFC deadlocked" in result.run.manifest.notes[0]
    assert "deadlock" in {drop["reason"] for drop in result.truth("drops")}
    assert Counter(map(packet, quietly(result.run.lost_packets)[0])) <= result.true_losses()
    peak = max(row["bytes"] for row in result.truth("queues"))
    assert peak - 1200 < max(result.run.ports()["max_queue_bytes"].to_pylist()) <= peak
    assert result.run.flow_times()["outcome"].to_pylist() == ["finished"]


def test_packets_that_are_only_paused_are_no_certain_loss_while_the_run_is_written(tmp_path):
    class Killed(Exception):
        pass

    def kill_after_a_commit(share, words):
        if any((tmp_path / "tables").glob("link_epochs/*")):
            raise Killed

    scenario = {
        "topology": {"dumbbell": 3, "rate": "100Gbps"},
        "duration": "1ms",
        "cc": "none",
        "buffer": "200KB",
        "traffic": [
            {"src": "h0", "dst": "h3", "size": "1MB"},
            {"src": "h1", "dst": "h2", "size": "100GB"},
        ],
        "faults": [{"kind": "loop", "switch": "s6", "dst": "h3"}],
    }
    with pytest.raises(Killed):
        hopscope.simulate(scenario, tmp_path, progress=kill_after_a_commit)
    run = hopscope.Run(tmp_path)
    assert 2 < len(run.table("epochs")) < 10  # the watchdog comes after ten
    links, warning = quietly(run.loss)
    assert links
    assert not any(link["complete"] for link in links)
    assert "may still be in a queue" in warning
    assert not any(row["confirmed"] for row in quietly(run.lost_packets)[0] if row["ttl"] > 1)
