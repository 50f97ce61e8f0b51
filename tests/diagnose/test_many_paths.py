"""Paths, groups, diagnosis and repair where flows are spread, and links that flap or are slow."""

import numpy as np
import pytest

from support.truth import quietly

LEAF_SPINE = {"leaf-spine": {"leaves": 3, "spines": 4, "hosts": 2}, "rate": "10Gbps"}
LEAVES, SPINES, TRUNK = ["s6", "s7", "s8"], ["s9", "s10", "s11", "s12"], ["s6", "s10"]
UNDER_WAY_NS = 20_000  # A packet that has reached the top tier has only one way down.
ONE_FLOW = [{"src": "h0", "dst": "h2", "size": "2MB"}]
BUSY = {
    "topology": LEAF_SPINE,
    "duration": "6ms",
    "traffic": [
        {"src": f"h{n}", "dst": f"h{(n + 2) % 6}", "size": "1MB", "count": 6} for n in range(6)
    ],
    "telemetry": {"epoch": "1ms", "losses": 2048},
}


def faults_of(run):
    return [(r["cause"], set(r["nodes"])) for r in quietly(run.diagnose)[0] if r["fault"]]


def test_path_has_the_share_of_each_way_and_ports_their_evenness(simulate, cli):
    keys = {"topology": LEAF_SPINE, "duration": "1us", "traffic": ONE_FLOW}
    run = simulate(**keys, balance="spray").run
    (row,) = run.paths(src="h0").to_pylist()
    assert (set(row["path"][1:-1]), row["steps"]) == (set(SPINES), [0, 1, 1, 1, 1, 2])
    assert row["shares"] == [count / 2000 for count in row["packets"]]
    assert row["shares"] == pytest.approx([1, 0.25, 0.25, 0.25, 0.25, 1], abs=0.04)
    assert not len(run.paths(notable=True))
    assert "s6 (2,000) > [s10 (" in cli("path", run.folder).stdout

    (group,) = run.ports(switch="s6", groups=True).to_pylist()
    assert group["peers"] == SPINES and group["evenness"] > 0.85
    assert group["evenness"] == pytest.approx(np.mean(group["tx_bytes"]) / max(group["tx_bytes"]))
    assert "s9 2" in cli("ports", run.folder, "--groups").stdout
    hashed = simulate(**keys).run.ports(switch="s6").to_pylist()
    assert {row["peer"][0]: row["evenness"] for row in hashed} == {"h": None, "s": 0.25}


@pytest.mark.parametrize("balance", ["ecmp", "spray", "reps", "adaptive", "flowlet"])
@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"kind": "degrade", "rate": "1Gbps"}, "degraded"),
        ({"kind": "flap", "every": "700us", "down": "200us", "stop": "5ms"}, "flapping"),
        ({"kind": "random", "rate": 0.02}, "random"),
    ],
)
def test_a_fault_of_one_link_is_named_alone(simulate, balance, fault, cause):
    run = simulate(**BUSY, balance=balance, faults=[fault | {"link": TRUNK}]).run
    # REPS leaves a link that has lost a packet, and may not try it in a third outage.
    seen_twice = [("link-down", set(TRUNK))] * 2 * (balance == "reps" and cause == "flapping")
    assert faults_of(run) in ([(cause, set(TRUNK))], seen_twice or None)


def test_why_slow_finds_the_one_slow_link_of_a_sprayed_flow(simulate):
    slow = {"kind": "degrade", "link": TRUNK, "rate": "1Gbps"}
    keys = {"topology": LEAF_SPINE, "duration": "1us", "traffic": ONE_FLOW, "faults": [slow]}
    rows = simulate(**keys, balance="spray").run.why_slow().to_pylist()
    assert sum(row["share"] for row in rows if [row["from"], row["to"]] == TRUNK) > 0.8
    assert sum(row["time_ns"] for row in rows) == rows[0]["elapsed_ns"] - rows[0]["ideal_ns"]


@pytest.mark.parametrize("balance", ["spray", "dahu"])
@pytest.mark.parametrize(
    "fault", [{"kind": "random", "rate": 0.02}, {"kind": "flap", "every": "300us", "down": "50us"}]
)
def test_repair_leaves_that_link(simulate, balance, fault):
    keys = BUSY | {"telemetry": {"epoch": "500us"}, "repair": True}
    result = simulate(**keys, balance=balance, faults=[fault | {"link": TRUNK}])
    log = result.run.table("repairs").to_pylist()
    assert {(row["action"], *sorted([row["from"], row["to"]])) for row in log} == {
        ("avoid", "s10", "s6")
    }
    assert (
        max(drop["time_ns"] for drop in result.truth("drops")) <= log[-1]["time_ns"] + UNDER_WAY_NS
    )


def thousand_hosts(simulate, rate, **keys):
    order = np.random.default_rng(1).permutation(1024)
    pairs = zip(order, np.roll(order, 1), strict=True)
    return simulate(
        topology={"fat-tree": 16},
        duration="1us",
        traffic=[{"src": f"h{a}", "dst": f"h{b}", "size": "30MB"} for a, b in pairs],
        faults=[{"kind": "random", "link": ["s1152", "s1280"], "rate": rate}],
        cc="nscc",
        balance="spray",
        trim=True,
        payload=4096,
        **keys,
    )


@pytest.mark.slow
def test_among_1024_sprayed_hosts_a_link_that_loses_one_in_1000_is_named_alone(simulate):
    assert faults_of(thousand_hosts(simulate, 0.001).run) == [("random", {"s1152", "s1280"})]


@pytest.mark.slow
def test_and_one_that_loses_five_is_repaired(simulate):
    result = thousand_hosts(simulate, 0.005, repair=True, telemetry={"epoch": "250us"})
    log = result.run.table("repairs").to_pylist()
    assert {row["action"] for row in log} == {"avoid"}
    assert {(row["from"], row["to"]) for row in log} == {("s1152", "s1280"), ("s1280", "s1152")}
    lost_ns = [drop["time_ns"] for drop in result.truth("drops") if drop["reason"] == "random"]
    assert max(lost_ns) - UNDER_WAY_NS <= log[-1]["time_ns"] < 2e6


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"kind": "flap", "every": "300us", "down": "100us"}, "flapping"),
        ({"kind": "random", "rate": 0.05}, "random"),
    ],
)
def test_one_sprayed_flow_shows_its_faulty_link_within_one_epoch(simulate, fault, cause):
    keys = {"topology": {"fat-tree": 4}, "duration": "1us", "balance": "spray"}
    keys["traffic"] = [{"src": "h0", "dst": "h15", "size": "15MB"}]
    run = simulate(**keys, faults=[fault | {"link": ["s24", "s32"], "stop": "5ms"}]).run
    assert faults_of(run) == [(cause, {"s24", "s32"})]
    parts, unharmed = run.why_slow().to_pylist(), simulate(**keys).run.why_slow().to_pylist()
    elsewhere_ns = sum(row["time_ns"] for row in parts if row["part"] != "retransmission")
    assert elsewhere_ns < 1.5 * sum(row["time_ns"] for row in unharmed)


def test_dahu_goes_around_a_lossy_link_that_is_the_only_shortest_path(simulate, cli):
    result = simulate(
        topology={"hyperx": {"dimensions": 2, "size": 3, "hosts": 2}},
        duration="1us",
        balance="dahu",
        repair=True,
        telemetry={"epoch": "200us"},
        traffic=[{"src": "h0", "dst": "h2", "size": "20MB"}],
        faults=[{"kind": "random", "link": ["s18", "s19"], "rate": 0.02}],
    )
    log = result.run.table("repairs").to_pylist()
    assert {row["action"] for row in log} == {"avoid"}
    assert max(drop["time_ns"] for drop in result.truth("drops")) <= log[-1]["time_ns"] < 1e6
    *_, row = result.run.paths(src="h0").to_pylist()
    assert len(row["path"]) > 2 and (row["state"], row["departs_at"]) == ("ok", None)
