"""Each `balance`, and trimming, on real packets."""

import pytest

import hopscope
from support.labs import scenario, unsure

DIAMOND = {"leaf-spine": {"leaves": 2, "spines": 2, "hosts": 2}, "rate": "2Mbps", "delay": "0s"}


def finished(switch, folder, **keys):
    with hopscope.Lab(scenario(**keys), folder, switch=switch) as lab:
        lab.wait()
    run = hopscope.Run(folder)
    assert set(run.flow_outcomes()) == {"finished"}
    return run


SLOW_ONES = ("spray", "reps", {"name": "flowlet", "gap": "1ms"})


@pytest.mark.parametrize(
    "balance", ["adaptive", *(pytest.param(b, marks=pytest.mark.slow) for b in SLOW_ONES)]
)
def test_a_flow_takes_both_ways_and_is_one_flow_with_exact_losses(switch, balance, tmp_path):
    lossy = {"kind": "random", "link": ["s4", "s6"], "rate": 0.1, "one-way": True}
    traffic = [{"src": "h0", "dst": "h2", "size": "400KB"}]
    keys = {"topology": DIAMOND, "traffic": traffic, "faults": [lossy], "balance": balance}
    run = finished(switch, tmp_path / "run", **keys)
    rows = run.flows(src="h0").to_pylist()
    packets = {row["switch"]: row["packets"] for row in rows}
    (link,) = run.loss().to_pylist()
    assert len(rows) == 4 and [link["from"], link["to"]] == lossy["link"]
    assert packets["s4"] - link["lost"] == packets["s6"] + packets["s7"] == packets["s5"]


@pytest.mark.slow
def test_a_full_queue_trims_and_each_trim_is_sent_again_once(switch, tmp_path):
    star = {"star": 4, "rate": "1500Kbps", "delay": "0s"}
    traffic = [{"src": f"h{n}", "dst": "h3", "size": "100KB"} for n in range(3)]
    run = finished(
        switch, tmp_path / "run", topology=star, traffic=traffic, cc="none", trim={"depth": "5KB"}
    )
    (incident,) = unsure(run.diagnose)
    ends = run.table("transfer_ends").to_pydict()
    assert (incident["cause"], incident["nodes"]) == ("congestion", ["s4", "h3"])
    assert incident["packets"] == sum(ends["resent_packets"]) > 20


@pytest.mark.slow
def test_dahu_doubles_a_cliques_throughput(switch, tmp_path):
    rate = {"embedded": 4_000_000, "bmv2": 500_000}[switch]
    shape = {"hyperx": {"dimensions": 1, "size": 5, "hosts": 4}, "rate": rate, "delay": "0s"}
    traffic = [
        {"src": f"h{n}", "dst": f"h{n + 4}", "size": rate // 8, "count": 4} for n in range(4)
    ]
    runs = (
        finished(switch, tmp_path / name, topology=shape, traffic=traffic, balance=name)
        for name in ("ecmp", "dahu")
    )
    ecmp, dahu = (max(run.flow_times()["fct_ns"].to_pylist()) for run in runs)
    print(f"{switch}: Dahu is {ecmp / dahu:.2f} times as fast")
    assert ecmp > 2 * dahu
