"""`hopscope path`: ways, changes, loops, blackholes, and each flow's loss."""

from collections import Counter

import pytest

import hopscope
from support.truth import flow, quietly

ONE_FLOW = {
    "topology": {"fat-tree": 4, "rate": "10Gbps"},
    "duration": "1ms",
    "telemetry": {"epoch": "500us"},
    "recovery": {"queueing": 0},
    "traffic": [{"src": "h0", "dst": "h15", "size": "5MB"}],
}
BUSY = ONE_FLOW | {"duration": "3ms", "traffic": [{"workload": "storage", "load": 0.3}]}


@pytest.fixture(scope="module")
def way(tmp_path_factory):
    return (
        hopscope.simulate(ONE_FLOW, tmp_path_factory.mktemp("way")).paths(flow=0)["path"][0].as_py()
    )


def test_a_sound_fabric_has_the_true_counters_in_order_and_nothing_notable(simulate):
    result = simulate(**BUSY)
    rows, stored = result.run.paths().to_pylist(), {}
    for row in rows:
        for switch, *counts in zip(row["path"], row["packets"], row["bytes"], strict=True):
            stored[switch, row["start_ns"], *flow(row)] = tuple(counts)
    assert stored == result.true_flows()
    assert {row["state"] for row in rows} == {"ok", "in-flight"}
    topology = hopscope.parse_scenario(BUSY).topology
    for row in (row for row in rows if len(row["path"]) == 5):
        nodes = [topology.node(name) for name in (row["src_host"], *row["path"], row["dst_host"])]
        assert all(map(topology.ports_toward, nodes, nodes[1:]))
    assert not len(result.run.paths(notable=True))


def test_a_change_that_a_routing_protocol_made(simulate, way):
    fault = {"kind": "down", "link": way[1:3], "start": "1200us", "reroute": "10us"}
    rows = simulate(**ONE_FLOW, faults=[fault]).run.paths(flow="h0:h15").to_pylist()
    assert [(r["start_ns"], r["changed_at"]) for r in rows if r["changed_at"]] == [(10**6, way[1])]
    assert rows[0]["path"] == way != rows[-2]["path"]


def test_a_detour_departs_from_our_routes(simulate):
    links = [["a", "s1"], ["b", "s2"], ["s1", "s2"], ["s1", "s3"], ["s3", "s2"]]
    triangle = {
        "hosts": ["a", "b"],
        "switches": ["s1", "s2", "s3"],
        "links": links,
        "rate": "10Gbps",
    }
    fault = {"kind": "down", "link": ["s1", "s2"], "start": "1ms", "reroute": 0}
    keys = ONE_FLOW | {"topology": triangle, "traffic": [{"src": "a", "dst": "b", "size": "3MB"}]}
    rows = simulate(**keys, faults=[fault]).run.paths(src="a").to_pylist()
    assert [(r["path"], r["departs_at"]) for r in (rows[1], rows[3])] == [
        (["s1", "s2"], None),
        (["s1", "s3", "s2"], "s1"),
    ]


@pytest.mark.parametrize("lasts_us", [30, 1500])
def test_a_transient_loop(simulate, way, lasts_us):
    fault = {"kind": "loop", "switch": way[2], "via": way[1], "dst": "h15", "start": "1100us"}
    run = simulate(**ONE_FLOW, faults=[fault | {"stop": f"{1100 + lasts_us}us"}]).run
    rows = [row for row in run.paths(flow=0).to_pylist() if row["state"] == "loop"]
    assert rows[0]["start_ns"] == 10**6 and rows[-1]["start_ns"] < (1100 + lasts_us) * 1000 + 10**5
    assert {(frozenset(row["at"]), row["departs_at"]) for row in rows} == {
        (frozenset(way[1:3]), way[2])
    }


@pytest.mark.parametrize("lasts_us", [20, 300])
@pytest.mark.parametrize(
    "topology", [{"leaf-spine": {"leaves": 4, "spines": 2, "hosts": 4}}, {"fat-tree": 4}]
)
def test_a_loop_beside_a_flows_way_comes_after_that_way(simulate, topology, lasts_us):
    """Some flows reach the last switch by another spine than the one that it then loops with."""
    keys = ONE_FLOW | {"topology": topology | {"rate": "10Gbps"}, "telemetry": {}}
    keys["traffic"] = [{"src": "h0", "dst": "h15", "size": "500KB", "count": 6}]
    ways = {row["sport"]: row["path"] for row in simulate(**keys).run.paths(src="h0").to_pylist()}
    *_, spine, last = ways[10000]
    fault = {"kind": "loop", "switch": spine, "via": last, "dst": "h15", "start": "1ms"}
    run = simulate(**keys, faults=[fault | {"stop": f"{1000 + lasts_us}us"}]).run
    rows = [row for row in run.paths(src="h0").to_pylist() if row["state"] == "loop"]
    for row in rows:
        way = ways[row["sport"]]
        assert row["path"] == way + [spine] * (spine not in way)
        assert ({*row["at"]}, row["changed_at"]) == ({spine, last}, None)
    assert any(spine not in ways[row["sport"]] for row in rows)


def test_a_transient_blackhole_and_what_the_acl_denies(simulate, way):
    fault = {
        "kind": "blackhole",
        "switch": way[3],
        "dst": "h15",
        "start": "900us",
        "stop": "2600us",
    }
    keys = ONE_FLOW | {"traffic": [*ONE_FLOW["traffic"], {"src": "h1", "dst": "h9", "size": 1}]}
    run = simulate(**keys, grace="20ms", faults=[fault], acl=[{"dst": "h9"}]).run
    rows = run.paths(notable=True).to_pylist()
    assert {(row["state"], *row["at"], row["dst_host"]) for row in rows} == {
        ("blackhole", way[2], "h15")
    }
    assert all(10**6 <= row["start_ns"] <= 2.5e6 for row in rows)
    assert {row["state"] for row in run.paths(dst="h9").to_pylist()} == {"denied"}


@pytest.mark.parametrize("telemetry", [{}, {"digests": False}, {"losses": 1, "failure-rate": 0.5}])
def test_each_flows_loss_with_digests_without_and_with_full_ones(simulate, telemetry):
    faults = [
        {"kind": "random", "link": ["s24", "s32"], "rate": 0.1},
        {"kind": "blackhole", "switch": "s27", "dst": "h5", "start": "1ms", "stop": "2ms"},
    ]
    result = simulate(**BUSY | {"telemetry": BUSY["telemetry"] | telemetry}, faults=faults)
    truth = Counter((*flow(row), row["from"]) for row in result.truth("drops"))
    rows, warning = quietly(result.run.flow_loss)
    assert {(*flow(row), *row["from"]): row["lost"] for row in rows} == truth
    assert any(row["method"] == "counters" for row in rows) == bool(telemetry)
    if "digests" in telemetry:
        assert "uncovered" in warning and all(row["complete"] for row in rows)
        with pytest.raises(hopscope.InputError, match="digests off"):
            result.run.loss()


def test_by_counters_a_loops_losses_are_what_went_in_and_did_not_come_out(simulate, way):
    fault = {
        "kind": "loop",
        "switch": way[2],
        "via": way[1],
        "dst": "h15",
        "start": "1ms",
        "stop": "2ms",
    }
    result = simulate(**ONE_FLOW | {"telemetry": {"digests": False}}, faults=[fault])
    ((row,), _) = quietly(result.run.flow_loss)
    assert (row["from"], row["lost"]) == (way[:3], len(result.truth("drops")))


@pytest.mark.parametrize("epoch", ["200us", "1ms"])
def test_a_queue_that_drains_for_epochs_is_no_loop(simulate, epoch):
    run = simulate(
        topology={"leaf-spine": {"leaves": 3, "spines": 2, "hosts": 2}, "rate": "10Gbps"},
        duration="12ms",
        grace=0,
        cc="dcqcn",
        ecn=False,
        telemetry={"epoch": epoch},
        traffic=[{"incast": 5, "dst": "h0", "size": "5MB"}],
    ).run
    assert len(run.table("late")) and not len(run.paths(notable=True))


def test_what_the_first_switch_refuses_is_lost_once(simulate):
    """A host without a meter makes the counters count, beside the digest of the other's link."""
    hosts = ["a", {"name": "b", "meter": False}, "c"]
    links = [["a", "s1"], ["b", "s1"], ["s1", "s2"], ["s2", "c"]]
    topology = {"hosts": hosts, "switches": ["s1", "s2"], "links": links, "rate": "10Gbps"}
    traffic = [{"src": src, "dst": "c", "size": "1MB", "start": "100us"} for src in "ab"]
    fault = {"kind": "down", "link": ["s1", "s2"], "reroute": 0}
    keys = {"topology": topology, "traffic": traffic, "grace": "1ms"}
    result = simulate(**ONE_FLOW | keys, faults=[fault])
    lost = Counter()
    for row in quietly(result.run.flow_loss)[0]:
        lost[flow(row)] += row["lost"]
    assert lost == Counter(map(flow, result.truth("drops"))) and len(lost) == 2
