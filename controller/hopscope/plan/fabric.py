"""The whole plan for a scenario's fabric."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from hopscope.errors import InputError
from hopscope.model.flows import Flows
from hopscope.model.scenario import Scenario
from hopscope.model.topology import Topology
from hopscope.plan import load
from hopscope.plan.acl import acl_entries
from hopscope.plan.congestion import SchemePlan, plan_scheme, signal_entries
from hopscope.plan.paths import Paths
from hopscope.plan.routes import Router
from hopscope.plan.sketches import Capacity, End, Plan, Site, Span, plan_sketches
from hopscope.plan.wire import FRAMING, MAX_INT_HOPS, HpccSimSizes, WireSizes

_MAX_SWITCHES_ON_PATH = 60  # hosts send a TTL of 64
_SEED_STREAM = 3
_LONGEST_LIVE_EPOCH_NS = 2**40  # 18 minutes, which a tag spans in units of about a microsecond


@dataclass(frozen=True)
class FabricPlan:
    plan: Plan
    paths: Paths
    sizes: WireSizes
    scheme: SchemePlan
    route_seeds: Mapping[int, int]  # by switch


@contextmanager
def blame(scenario: Scenario, key: str) -> Iterator[None]:
    """Reports a ValueError as an error in the scenario's `key`."""
    try:
        yield
    except ValueError as error:
        raise InputError(f"{scenario.source}: {key}: {error}") from None


def _sites(topology: Topology) -> list[Site]:
    return [
        Site(
            name,
            not topology.is_host(node),
            len(ports),
            [number for number, port in enumerate(ports) if topology.is_host(port.peer)],
        )
        for node, (name, ports) in enumerate(zip(topology.names, topology.ports, strict=True))
    ]


def _spans(topology: Topology) -> Iterator[Span]:
    def metered(node: int) -> bool:
        return not topology.is_host(node) or topology.hosts[node].meter

    for node in filter(metered, range(len(topology.names))):
        for number, port in enumerate(topology.ports[node]):
            end = End(port.peer, port.peer_port) if metered(port.peer) else End(node, number, True)
            yield Span(node, number, port.peer, [end])


def wire_sizes(scenario: Scenario, *, live: bool = False) -> WireSizes:
    cc = scenario.cc
    tagged = scenario.telemetry.enabled and all(host.meter for host in scenario.topology.hosts)
    if scenario.profile.sizes == "hpcc-sim":
        # Room for five records, a utilisation, or a timestamp.
        extra = 42 if cc.signal.has_records else 2 if cc.signal.in_band else 8 * cc.is_timely
        return HpccSimSizes(scenario.payload_bytes, tagged, cc.signal.in_band, 0, extra)
    return WireSizes(scenario.payload_bytes, tagged, cc.signal.in_band, 0 if live else FRAMING)


def check_lengths(scenario: Scenario, paths: Paths) -> None:
    """Raises ValueError if a path is too long."""
    has_records = scenario.cc.signal.has_records
    if paths.longest > (limit := MAX_INT_HOPS if has_records else _MAX_SWITCHES_ON_PATH):
        what = "INT has room for" if has_records else "the TTL allows"
        raise ValueError(f"some hosts are more than {limit} switches apart, the most that {what}")


def plan_fabric(scenario: Scenario, flows: Flows, *, live: bool = False) -> FabricPlan:
    """Raises `InputError` for a scenario past a limit. It does not look at the faults.

    A `live` fabric's shapers count no framing, and its epochs may run far over.
    """
    topology, telemetry = scenario.topology, scenario.telemetry
    sizes = wire_sizes(scenario, live=live)
    with blame(scenario, "topology"):
        paths = Paths(topology, sizes)
        check_lengths(scenario, paths)
        scheme = plan_scheme(scenario, paths, sizes, live)

    capacity = None
    if telemetry.enabled:
        capacity = Capacity(
            telemetry.flows or load.flows_per_epoch(scenario, flows, paths),
            telemetry.losses or load.losses_per_epoch(scenario, flows, sizes),
            telemetry.failure_rate,
        )
    resolved = [(section.switch, section.resolve(topology)) for section in scenario.acl]
    rules = {
        node: [rule for switch, rule in resolved if switch in (None, topology.names[node])]
        for node in topology.switch_nodes
    }
    with blame(scenario, "telemetry"):
        spans = list(_spans(topology))
        epoch_ns = max(telemetry.epoch_ns, _LONGEST_LIVE_EPOCH_NS * live)
        plan = plan_sketches(_sites(topology), spans, capacity, epoch_ns, scenario.seed, rules)

    router = Router(scenario, paths, sizes.mtu_bytes)
    random = np.random.default_rng([scenario.seed, _SEED_STREAM])
    seeds = {}
    for node in topology.switch_nodes:
        planned = plan.nodes[node].entries
        seeds[node] = int(random.integers(2**63))
        with blame(scenario, "topology"):
            planned += router.entries(node, seeds[node])
        with blame(scenario, "acl"):
            planned += acl_entries(rules[node])
        rates = [port.link.rate_bps for port in topology.ports[node]]
        labels = 1 + random.choice(2**12 - 1, len(rates), replace=False)
        planned += signal_entries(scenario, scheme, rates, labels, seeds[node])
    return FabricPlan(plan, paths, sizes, scheme, seeds)
