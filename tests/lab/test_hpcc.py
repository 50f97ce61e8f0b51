"""HPCC on real packets, judged by the kernel's own queue."""

import json
import subprocess
import time

import numpy as np
import pytest

import hopscope
from support.labs import scenario, unsure

pytestmark = pytest.mark.slow

RATE_BPS = 3_000_000
STAR = {"star": 5, "rate": RATE_BPS, "delay": "0s"}


def sample_queue(lab, seconds):
    """The backlog of the bottleneck's tbf, every 10 ms."""
    pipes = {"stdin": subprocess.PIPE, "text": True}
    with (
        (lab.fabric_file.parent / "samples").open("w+") as samples,
        lab.popen("s5", ["tc", "-s", "-j", "-batch", "-"], stdout=samples, **pipes) as tc,
    ):
        for _ in range(100 * seconds):
            print("qdisc show dev s5-eth4", file=tc.stdin, flush=True)
            time.sleep(0.01)
        tc.communicate()
        samples.seek(0)
        return [json.loads(line)[0]["backlog"] for line in samples]


def share(switch, folder, cc, sizes, **more):
    traffic = [{"src": f"h{n}", "dst": "h4", "size": size} for n, size in enumerate(sizes)]
    with hopscope.Lab(
        scenario(topology=STAR, cc=cc, traffic=traffic, **more), folder, switch=switch
    ) as lab:
        backlog = sample_queue(lab, 6)
        lab.wait()
    return hopscope.Run(folder), backlog


def during(run, since_ns, until_ns):
    """The bottleneck's use and the flows' fairness, over the epochs within that time."""
    epochs = [
        e
        for e in run.table("epochs").to_pylist()
        if since_ns <= e["start_ns"] < e["stop_ns"] <= until_ns
    ]
    span = {"since": min(e["start_ns"] for e in epochs), "until": max(e["stop_ns"] for e in epochs)}
    (port,) = (row for row in run.ports(**span).to_pylist() if row["peer"] == "h4")
    sent = np.array(run.flows(dst="h4", **span)["bytes"].to_pylist(), float)
    used = port["tx_bytes"] * 8e9 / (span["until"] - span["since"]) / RATE_BPS
    return len(sent), used, sent.sum() ** 2 / (len(sent) * (sent**2).sum())


def test_four_flows_share_a_bottleneck_with_a_short_queue_and_take_up_room(switch, tmp_path):
    run, backlog = share(switch, tmp_path / "hpcc", "hpcc", ["600KB", "600KB", "1200KB", "2400KB"])
    ends = sorted(row["start_ns"] + row["fct_ns"] for row in run.flow_times().to_pylist())
    for flows, since_ns, until_ns in (
        (4, 0, ends[0]),
        (2, ends[1], ends[2]),
        (1, ends[2], ends[3]),
    ):
        sharing, used, jain = during(run, since_ns, until_ns)
        print(f"{switch}: {sharing} flows use {used:.1%}, with a Jain index of {jain:.4f}")
        assert sharing == flows
        assert 0.85 <= used <= 1.01
        assert jain >= 0.95
    assert not len(run.loss())

    unpaced, deep = share(
        switch, tmp_path / "none", "none", ["600KB"] * 4, duration="7s", grace="0s"
    )
    ours, theirs = np.percentile(backlog, 95), np.percentile(deep, 95)
    print(f"{switch}: 95th-percentile queue {ours:,.0f} B, and {theirs:,.0f} B without HPCC")
    assert ours < theirs / 5
    # The shaper's burst hides a few packets from the kernel's backlog, and not from the program.
    deepest = max(run.ports()["max_queue_bytes"].to_pylist())
    print(f"{switch}: deepest queue with HPCC {deepest:,} B")
    assert deepest < theirs / 5
    # The program's own figure for the queue is the kernel's, within the shaper's burst.
    (port,) = (row for row in unsure(unpaced.ports) if row["peer"] == "h4")
    print(f"{switch}: deepest queue {port['max_queue_bytes']:,} B; the kernel's {max(deep):,} B")
    assert port["max_queue_bytes"] == pytest.approx(max(deep), abs=6000)
    # The mirror does the dropping, and `tbf` none.
    assert port["drop_buffer"] > 0
    assert "kernel's queue" not in " ".join(unpaced.manifest.notes)
