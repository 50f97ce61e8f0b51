"""The whole plan for a scenario's fabric."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from hopscope.errors import InputError
from hopscope.model.scenario import Scenario
from hopscope.model.topology import Topology
from hopscope.model.traffic import Flows
from hopscope.plan import load
from hopscope.plan.acl import acl_entries
from hopscope.plan.int_units import HORIZON_RTTS, PortUnits, int_entries, rate_table
from hopscope.plan.paths import Paths
from hopscope.plan.routes import Router
from hopscope.plan.sketches import Capacity, End, Plan, Site, Span, plan_sketches
from hopscope.plan.wire import FRAMING, MAX_INT_HOPS, WireSizes

DEFAULT_BUFFER_BYTES = 4_000_000
_MAX_SWITCHES_ON_PATH = 60  # hosts send a TTL of 64
_EXPECTED_FLOWS_PER_LINK = 100  # for HPCC's rule of thumb for W_AI
_SEED_STREAM = 3
_LONGEST_LIVE_EPOCH_NS = 2**40  # 18 minutes, which a tag spans in units of about a microsecond


@dataclass(frozen=True)
class HpccPlan:
    base_rtt_ps: int
    eta: float
    additive_bytes: float
    max_stage: int
    min_window_bytes: float
    rates: Sequence[PortUnits]


@dataclass(frozen=True)
class FabricPlan:
    plan: Plan
    paths: Paths
    sizes: WireSizes
    hpcc: HpccPlan | None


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


def _plan_hpcc(scenario: Scenario, paths: Paths, sizes: WireSizes, live: bool) -> HpccPlan:
    topology, cc = scenario.topology, scenario.cc
    base_rtt_ps = cc.base_rtt_ps or paths.base_rtt_ps
    hosts = topology.ports[: len(topology.hosts)]
    slowest_bps = min(port.link.rate_bps for ports in hosts for port in ports)
    usual_bytes = slowest_bps / 8e12 * base_rtt_ps * (1 - cc.eta) / _EXPECTED_FLOWS_PER_LINK
    if live:
        # Software links hold only a few packets, and such flows stay unfair with a smaller step.
        usual_bytes = max(usual_bytes, sizes.payload_bytes / 8)
    return HpccPlan(
        base_rtt_ps,
        cc.eta,
        usual_bytes if cc.additive_bytes is None else cc.additive_bytes,
        cc.max_stage,
        sizes.data_bytes / (HORIZON_RTTS / 4),
        rate_table(
            (link.rate_bps for link in topology.links),
            max(base_rtt_ps, paths.base_rtt_ps),
            scenario.buffer_bytes or DEFAULT_BUFFER_BYTES,
        ),
    )


def plan_fabric(scenario: Scenario, flows: Flows, *, live: bool = False) -> FabricPlan:
    """Raises `InputError` for a scenario past a limit. It does not look at the faults.

    A `live` fabric's shapers count no framing, and its epochs may run far over.
    """
    topology, telemetry = scenario.topology, scenario.telemetry
    uses_int = scenario.cc.name == "hpcc"
    tagged = telemetry.enabled and all(host.meter for host in topology.hosts)
    sizes = WireSizes(scenario.payload_bytes, tagged, uses_int, 0 if live else FRAMING)
    with blame(scenario, "topology"):
        paths = Paths(topology, sizes)
        limit = MAX_INT_HOPS if uses_int else _MAX_SWITCHES_ON_PATH
        if paths.longest > limit:
            what = "INT has room for" if uses_int else "the TTL allows"
            raise ValueError(
                f"some hosts are more than {limit} switches apart, the most that {what}"
            )
        hpcc = _plan_hpcc(scenario, paths, sizes, live) if uses_int else None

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

    router = Router(topology, paths, sizes.mtu_bytes)
    random = np.random.default_rng([scenario.seed, _SEED_STREAM])
    for node in topology.switch_nodes:
        planned = plan.nodes[node].entries
        with blame(scenario, "topology"):
            planned += router.entries(node, int(random.integers(2**63)))
        with blame(scenario, "acl"):
            planned += acl_entries(rules[node])
        rates = [port.link.rate_bps for port in topology.ports[node]]
        labels = 1 + random.choice(2**12 - 1, len(rates), replace=False)
        if hpcc:
            planned.append(int_entries(hpcc.rates, rates, labels))
    return FabricPlan(plan, paths, sizes, hpcc)
