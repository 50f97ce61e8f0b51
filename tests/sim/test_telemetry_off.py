"""Telemetry changes a run by its tag's bytes, and by what a blackbox makes of the tag."""

import random
from collections import defaultdict
from ipaddress import IPv4Address

import pytest

import hopscope
from hopscope.model.schemes import SCHEMES
from hopscope.model.shortest_paths import ShortestPaths
from support.truth import quietly

SEEDS = [*range(4), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(4, 80))]
FLOW = ("id", "src", "dst", "sport", "size_bytes", "start_ns")


def random_scenario(dice, blackboxes=False):
    """Three tiers with parallel links. Some hosts have two NICs, and some no meter."""
    tiers = [[f"{kind}{n}" for n in range(dice.randint(2, 3))] for kind in "eac"]
    names = [f"h{n}" for n in range(dice.randint(5, 8))]
    trunks = [(a, b) for a in tiers[0][:-1] for b in tiers[1]]
    trunks += [(a, b) for a in (*tiers[1], tiers[0][-1]) for b in tiers[2]]
    pairs = trunks + dice.sample(trunks, 2)
    pairs += [
        (host, edge) for host in names for edge in dice.sample(tiers[0], dice.choice([1, 1, 2]))
    ]
    period = {"start": f"{dice.randrange(60)}us", "stop": "120us"}
    faults = [
        {"kind": "random", "link": dice.choice(trunks), "rate": 0.02, **period},
        {"kind": "down", "link": dice.choice(trunks), **period},
        {"kind": "blackhole", "switch": "e0", "dst": dice.choice(names), **period},
    ]
    return {
        "topology": {
            "hosts": [{"name": name, "meter": dice.random() < 0.8} for name in names],
            "switches": [switch for tier in tiers for switch in tier],
            "links": pairs,
            "rate": dice.choice(["25Gbps", "100Gbps"]),
            "blackboxes": dice.sample(tiers[1] + tiers[2], 2) * blackboxes,
        },
        "duration": "150us",
        "seed": dice.randrange(1000),
        "cc": dice.choice(list(SCHEMES)),
        "pfc": dice.random() < 0.6,
        "buffer": "1MB",
        "recovery": dice.choice(["go-back-n", "irn"]),
        "clocks": dice.choice(["perfect", "perfect", "free-running"]),
        "traffic": [
            {"workload": [[100, 0], ["40KB", 1]], "load": 0.3},
            {"incast": 4, "size": "200KB", "priority": dice.choice([0, 3])},
        ],
        "faults": dice.sample(faults, dice.choice([0, 1, 3])),
    }


def next_hops(result, topology):
    """By flow and switch, from the simulator's own record."""
    paths, hosts, ways = ShortestPaths(topology), len(topology.hosts), defaultdict(set)
    nodes = {str(IPv4Address(host.addresses[0])): node for node, host in enumerate(topology.hosts)}
    for row in result.truth("flows"):
        ways[nodes[row["src"]], nodes[row["dst"]], row["sport"]].add(topology.node(row["switch"]))
    hops = {}
    for flow, way in ways.items():
        left = {node: paths.distance[node - hosts, paths.rack_of[flow[1]]] for node in way}
        for node in way:
            hops[flow, node] = {other for other in way if left[other] == left[node] - 1}
    return hops


@pytest.mark.parametrize("seed", SEEDS)
def test_where_the_tag_is_charged_no_bytes_the_run_is_the_same(simulate, seed):
    dice = random.Random(seed)
    scenario = random_scenario(dice) | {"profile": {"sizes": "hpcc-sim"}}
    telemetry = dice.choice([{}, {"epoch": "200us"}, {"digests": False}])
    on, off = (simulate(**scenario, telemetry=setting) for setting in (telemetry, False))
    assert quietly(on.run.flow_times)[0] == quietly(off.run.flow_times)[0]
    for record in ("drops", "queues"):
        assert on.truth(record) == off.truth(record)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_flows_and_their_next_hops_at_our_switches_are_the_same(simulate, seed):
    scenario = random_scenario(random.Random(seed), blackboxes=seed % 2)
    topology = hopscope.parse_scenario(scenario).topology
    results = [simulate(**scenario, telemetry=setting) for setting in (True, False)]
    on, off = (
        sorted([row[key] for key in FLOW] for row in quietly(result.run.flow_times)[0])
        for result in results
    )
    assert on == off

    on, off = (next_hops(result, topology) for result in results)
    ours = [key for key in on.keys() & off.keys() if key[1] not in topology.blackboxes]
    assert len(ours) > 50
    assert {key: on[key] for key in ours} == {key: off[key] for key in ours}
    if not any("blackbox" in note for note in results[0].run.manifest.notes):
        assert on == off


@pytest.mark.parametrize(
    ("blackboxes", "telemetry", "warns"),
    [
        (["s24", "s25"], True, True),
        (["s32", "s33"], True, False),  # a core has one way down
        (["s24", "s25"], {"digests": False}, False),
    ],
)
def test_a_run_says_where_the_tag_hides_the_ports(simulate, blackboxes, telemetry, warns):
    scenario = {
        "topology": {"fat-tree": 4, "blackboxes": blackboxes},
        "duration": "1us",
        "traffic": [{"src": "h0", "dst": "h15", "size": 1, "count": 40}],
    }
    topology = hopscope.parse_scenario(scenario).topology
    on, off = (simulate(**scenario, telemetry=setting) for setting in (telemetry, False))
    assert (next_hops(on, topology) != next_hops(off, topology)) == warns
    assert ["blackbox s24 and 1 more" in note for note in on.run.manifest.notes] == [True] * warns
    assert off.run.manifest.notes == []
