"""Spraying, flowlets and Dahu in the Tofino program's source."""

import itertools
import time
from collections import Counter
from contextlib import ExitStack

import numpy as np
import pytest

import hopscope
from hopscope.layers import Int
from hopscope.plan.nodes import Rebalanced
from hopscope.plan.routing.dahu import PORTS
from hopscope.targets.bfrt.routes import LOADS
from support import wait_for
from support.live import await_epochs
from support.tofino.bench import Bench
from support.tofino.bfrt.protocol import PROTO
from support.tofino.chip import Chip
from support.tofino.fabrics import PROFILES, Wires, flows_of, frame, through_chip, write_fabric
from support.tofino.server import StandIn

# s1 reaches s4 through s2 or s3.
DIAMOND = [("h1", "s1:1"), ("s4:1", "h2"), ("s1:2", "s2:1"), ("s1:3", "s3:1")]
DIAMOND += [("s2:2", "s4:2"), ("s3:2", "s4:3")]
# Each of four switches has a host, and a link to each of the others.
MESH = [(f"h{n}", f"s{n}:{n}") for n in range(1, 5)]
MESH += [(f"s{a}:{b}", f"s{b}:{a}") for a in range(1, 5) for b in range(a + 1, 5)]


def bench_of(folder, profile, links, **changes):
    switches = {f"s{n}": [profile] for n in range(1, 5)}
    return Bench(write_fabric(folder, switches, links, **changes))


def sprayed(entropy):
    header = bytes(Int(path=entropy, has_entropy=1, names_links=1))
    return frame("h1", "h2", 5000 ^ entropy, 14791, ip_id=entropy, rest=header)


def test_a_sprayed_connection_takes_both_ways_as_one_flow(tmp_path):
    bench = bench_of(tmp_path, "tofino2", DIAMOND, balance="spray")
    ways = Counter(bench.wires.send("h1", sprayed(entropy))[0][2] for entropy in range(200))
    assert 70 < ways["s2"] < 130
    flows = {(key[0], key[4]): n for key, (n, _) in flows_of(bench.decode()["flows"]).items()}
    assert flows == {(switch, 5000): ways[switch] or 200 for switch in ("s1", "s2", "s3", "s4")}


@pytest.mark.parametrize("profile", PROFILES)
def test_each_record_names_its_link(profile, tmp_path):
    bench = bench_of(tmp_path, profile, DIAMOND, balance="spray")
    nodes, (units,) = {n.name: n for n in bench.planned.plan.nodes}, bench.planned.scheme.rates
    path, arrived = bench.wires.send("h1", sprayed(77))
    head = Int(arrived[42:])
    assert head.path == 77 and len(head.hops) == 3
    for hop, switch in zip(head.hops[::-1], path[1:], strict=False):
        assert hop.link in {port.label for port in nodes[switch].int_ports.values()}
        assert hop.hop_time == (bench.now_ns >> units.time_shift) % 2**17
    cells, most = 10**6, 2**12 - 1
    assert (
        Int(
            bench.switches["s1"].forward(1, sprayed(1), cells=cells)[1][
                42 + 12 * (profile != "tofino1-flows") :
            ]
        )
        .hops[0]
        .queue
        == most
    )


@pytest.mark.parametrize("profile", PROFILES)
def test_a_flow_changes_its_way_only_after_a_gap(profile, tmp_path):
    bench = bench_of(tmp_path, profile, DIAMOND, balance={"name": "flowlet", "gap": "10us"})

    def ways(gap_ns):
        for _ in range(40):
            bench.now_ns += gap_ns
            yield bench.wires.send("h1", frame("h1", "h2"))[0][2]

    assert len(set(ways(9999))) == 1 and len(set(ways(10_001))) == 2


@pytest.mark.parametrize("profile", PROFILES)
def test_dahu_deroutes_once_and_only_while_the_shortest_path_is_crowded(profile, tmp_path):
    bench = bench_of(tmp_path, profile, MESH, balance="dahu")
    nodes = {node.name: node for node in bench.planned.plan.nodes if node.is_switch}

    def ways():
        sent = (bench.wires.send("h1", frame("h1", "h2", sport)) for sport in range(150))
        return Counter((*path[1:-1], arrived[22]) for path, arrived in sent)

    assert ways() == {("s1", "s2", 62): 150}
    for name, node in nodes.items():
        crowded = frozenset(
            route.allowed.shortest for route in node.routes.prefixes if route.allowed
        )
        node.rebalanced = Rebalanced(crowded=crowded)
        bench.switches[name].install(node)
    counter = (first := bench.switches["s1"]).chip.counters[LOADS]
    counter[:] = 0
    taken, ttl = ways(), 61 - nodes["s1"].balancing.derouting.step
    assert taken.keys() == {("s1", "s2", 62), ("s1", "s3", "s2", ttl), ("s1", "s4", "s2", ttl)}
    assert min(taken.values()) > 30

    routes, frame_bytes = nodes["s1"].routes, 118
    loads = first.tables.routes.loads(counter[..., 1].sum(axis=0)) // frame_bytes
    of_ports, of_virtual, derouted = np.split(loads, [PORTS, PORTS + len(routes.virtual_ports)])
    assert sorted(of_ports[of_ports > 0]) == sorted(taken.values()) and of_virtual.sum() == 150
    assert derouted.sum() == 150 - taken["s1", "s2", 62]


def test_the_controller_reads_a_crowded_ports_counters_and_allows_longer_paths(
    tmp_path, monkeypatch
):
    monkeypatch.setenv("HOPSCOPE_BFRUNTIME_PROTO", str(PROTO))
    links = [("h1", "s1:1"), ("h2", "s2:2"), ("s1:2", "s2:1"), ("s1:3", "s3:1"), ("s2:3", "s3:2")]
    with ExitStack() as stack:
        chips = {f"s{n}": Chip("tofino1-flows") for n in (1, 2, 3)}
        servers = {name: stack.enter_context(StandIn(chip)) for name, chip in chips.items()}
        switches = {name: ("tofino1-flows", server.address) for name, server in servers.items()}
        fabric = write_fabric(
            tmp_path, switches, links, balance="dahu", rate="100Kbps", queue="40KB", cc="none"
        )
        forwards = {
            name: through_chip(chip, [1, 2, 3], servers[name].device_port, time.monotonic_ns)
            for name, chip in chips.items()
        }
        wires, sports = Wires(fabric, forwards), itertools.count()
        controller = stack.enter_context(
            hopscope.Controller(tmp_path / "fabric.yaml", tmp_path / "run")
        )
        await_epochs(controller.folder)

        def ways():
            sent = (frame("h1", "h2", next(sports) % 50, size=1400) for _ in range(20))
            return {tuple(wires.send("h1", one)[0][1:]) for one in sent}

        assert ways() == {("s1", "s2", "h2")}
        wait_for(lambda: ways() == {("s1", "s2", "h2"), ("s1", "s3", "s2", "h2")})
