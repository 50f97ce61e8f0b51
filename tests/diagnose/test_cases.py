"""Small scenarios that once gave wrong answers, each with other seeds of its kind."""

import pytest
import yaml

from support import CASES
from support.truth import quietly


@pytest.fixture
def case(simulate):
    def run(name, **changes):
        return simulate(
            **yaml.safe_load((CASES / "scenarios" / f"{name}.yaml").read_text()) | changes
        )

    return run


def incidents(result):
    return [(row["cause"], sorted(row["nodes"])) for row in quietly(result.run.diagnose)[0]]


def by_flow(result):
    return sum(row["lost"] for row in quietly(result.run.flow_loss)[0])


@pytest.mark.parametrize("stop", ["1.02ms", "1.05ms", "1.3ms"])
def test_laps_of_a_short_loop_are_no_losses(case, stop):
    fault = {"kind": "loop", "switch": "s16", "dst": "h7", "start": "1ms", "stop": stop}
    result = case("short-loop", faults=[fault])
    assert "loop" in {row["state"] for row in result.run.paths().to_pylist()}
    assert by_flow(result) <= len(result.truth("drops"))


def test_nor_are_epochs_that_drifting_clocks_cut(case):
    result = case("loop-and-drifting-clocks")
    lost = sum(row["lost"] for row in quietly(result.run.loss)[0])
    assert by_flow(result) == lost > 300
    # The planned ACL's denials are among the simulator's drops, and are no losses.
    assert lost == sum(
        row["dst"] != "11.0.6.1" or row["to"] != "s13" for row in result.truth("drops")
    )
    assert incidents(result) == [("link-down", ["s15", "s16"]), ("loop", ["s14", "s16"])]


def test_two_blackholes_at_one_switch_are_no_dead_links(case):
    rows = case("two-blackholes").run.diagnose().to_pylist()
    assert sorted((row["cause"], row["nodes"], row["pattern"].split()[0]) for row in rows) == [
        ("blackhole", ["s16"], "dst=h4"),
        ("blackhole", ["s16"], "dst=h7"),
    ]


def test_a_link_that_routes_have_left_is_no_blackhole(case):
    assert incidents(case("rerouted-link")) == [("link-down", ["s14", "s17"])]


@pytest.mark.parametrize("seed", [1, 2, 3])
@pytest.mark.parametrize("node", ["s16", "s13"], ids=["spine", "leaf"])
def test_a_dead_switch_is_one_fault_with_the_drops_that_follow(case, seed, node):
    fault = {"kind": "down", "node": node, "start": "3ms", "reroute": "200us"}
    result = case("dead-switch", seed=seed, faults=[fault])
    (row,) = result.run.diagnose().to_pylist()
    assert (row["cause"], row["nodes"]) == ("switch-down", [node])
    assert row["packets"] == len(result.truth("drops"))
    assert ("want of a route" in row["evidence"]) == (node == "s13")


def test_a_dead_link_behind_a_blackbox_is_no_congestion(case):
    (row,) = case("dead-link-behind-blackbox").run.diagnose().to_pylist()
    assert "link-down" in (row["cause"], *row["candidates"])
    assert sorted(row["nodes"][:2]) == ["h4", "s13"]


def test_flows_that_share_their_ip_ids_make_no_lossy_link(simulate):
    result = simulate(
        topology={"leaf-spine": {"leaves": 2, "spines": 2, "hosts": 2}, "rate": "10Gbps"},
        duration="3ms",
        tcp="cubic",
        grace="5ms",
        traffic=[{"src": src, "dst": "h3", "size": "1MB", "count": 6} for src in ("h0", "h2")],
        faults=[{"kind": "blackhole", "switch": "s5", "dst": "h3", "start": "1ms", "stop": "2ms"}],
    )
    assert incidents(result) == [("blackhole", ["s5"])]


def test_a_loop_is_named_though_its_packets_entered_long_before(simulate):
    result = simulate(
        topology={"fat-tree": 4, "rate": "25Gbps"},
        duration="2ms",
        grace="3ms",
        cc="none",
        telemetry={"epoch": "500us"},
        traffic=[
            {"workload": "storage", "load": 0.2},
            {"src": "h0", "dst": "h9", "size": "5MB", "count": 3},
        ],
        faults=[{"kind": "loop", "switch": "s16", "dst": "h9", "start": "500us"}],
    )
    assert incidents(result) == [("loop", ["s16", "s24"])]


def test_the_rate_of_a_lossy_link_counts_the_epochs_without_a_loss(simulate):
    result = simulate(
        topology={"dumbbell": 1, "rate": "10Gbps"},
        duration="20ms",
        telemetry={"epoch": "100us"},
        traffic=[{"src": "h0", "dst": "h1", "size": "20MB"}],
        faults=[{"kind": "random", "link": ["s2", "s3"], "one-way": True, "rate": 0.002}],
    )
    (row,) = result.run.diagnose().to_pylist()
    assert 0.1 < float(row["evidence"].partition("%")[0]) < 0.3
