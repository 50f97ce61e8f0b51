"""The whole plan for a scenario's fabric."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from hopscope.errors import InputError
from hopscope.model.acl import acl_tables
from hopscope.model.acl_table import NO_ACL
from hopscope.model.flows import Flows
from hopscope.model.scenario import Scenario
from hopscope.model.tofino import ChipProfile
from hopscope.model.wire import MAX_INT_HOPS, WireSizes
from hopscope.plan import balancing, spans
from hopscope.plan.capacity import plan_capacity
from hopscope.plan.congestion import SchemePlan, plan_schemes, plan_signals
from hopscope.plan.conventions import Conventions
from hopscope.plan.hpcc_sim import ProfileConventions
from hopscope.plan.int_units import LINK_NAMES
from hopscope.plan.nodes import NextHop, NodePlan, Plan
from hopscope.plan.paths import Paths
from hopscope.plan.routing import detours
from hopscope.plan.routing.dahu import DahuRouting
from hopscope.plan.routing.policies import Policy
from hopscope.plan.routing.routes import Routing
from hopscope.plan.sketches import plan_sketches
from hopscope.plan.thresholds import QueueLimit

_MAX_SWITCHES_ON_PATH = 60  # hosts send a TTL of 64
_SEED_STREAM = 3
_LONGEST_LIVE_EPOCH_NS = 2**40  # 18 minutes, which a tag spans in units of about a microsecond


@dataclass(frozen=True)
class FabricPlan:
    plan: Plan
    routing: Routing
    sizes: WireSizes
    schemes: Sequence[SchemePlan]  # for `Scenario.schemes`
    conventions: Conventions
    balance: balancing.HostBalancing
    limits: Mapping[int, QueueLimit]  # by switch, where they are known

    @property
    def scheme(self) -> SchemePlan:
        return self.schemes[0]

    @property
    def paths(self) -> Paths:
        return self.routing.paths


@contextmanager
def blame(scenario: Scenario, key: str) -> Iterator[None]:
    """Reports a ValueError as an error in the scenario's `key`."""
    try:
        yield
    except ValueError as error:
        raise InputError(f"{scenario.source}: {key}: {error}") from None


def mac_address(node: int, port: int) -> int:
    return 0x02 << 40 | node << 16 | port


def check_lengths(scenario: Scenario, paths: Paths) -> None:
    """Raises ValueError if a path is too long."""
    has_records = any(signal.has_records for signal in scenario.signals)
    limit = MAX_INT_HOPS - 2 * scenario.deroutings if has_records else _MAX_SWITCHES_ON_PATH
    if paths.longest > limit:
        what = "INT has room for" if has_records else "the TTL allows"
        what += " beside the deroutings" * bool(has_records and scenario.deroutings)
        raise ValueError(f"some hosts are more than {limit} switches apart, the most that {what}")


def plan_forwarding(
    conventions: Conventions, numbers: spans.PortNumbers | None = None
) -> tuple[list[NodePlan], Routing]:
    """Each node's ports, ACL and routes. By default ports count from 0. Raises `InputError`."""
    scenario, sizes = conventions.scenario, conventions.wire_sizes()
    topology = scenario.topology
    numbers = numbers or [range(len(ports)) for ports in topology.ports]
    with blame(scenario, "topology"):
        paths = Paths(topology, sizes)
        check_lengths(scenario, paths)
    with blame(scenario, "acl"):
        acls = acl_tables(scenario.acl, topology)
    nodes = [
        NodePlan(name, not topology.is_host(n), numbers[n], n in topology.blackboxes)
        for n, name in enumerate(topology.names)
    ]
    for node, ports in zip(nodes, spans.edge_ports(topology, numbers), strict=True):
        node.edge_ports = ports
    for number in topology.switch_nodes:
        switch = nodes[number]
        switch.acl = acls.get(number, NO_ACL)
        for place, (_, *far_end) in enumerate(topology.ports[number]):
            macs = mac_address(number, place), mac_address(*far_end)
            switch.next_hops[switch.ports[place]] = NextHop(*macs, sizes.mtu_bytes)
    with blame(scenario, "routing"):
        given = topology, paths, conventions.policy(), nodes
    with blame(scenario, "balance"):
        dahu = scenario.dahu
        return nodes, DahuRouting.of(*given, dahu) if dahu else Routing(*given)


def plan_fabric(
    scenario: Scenario,
    flows: Iterable[Flows],
    *,
    live_ports: spans.PortNumbers | None = None,
    chips: Mapping[int, ChipProfile] | None = None,
    limits: Mapping[int, QueueLimit] | None = None,
    has_program: bool = False,
) -> FabricPlan:
    """Raises `InputError` for a scenario past a limit. It does not look at the faults.

    A live fabric gives its devices' numbers for their ports, and its epochs may run far over.
    `chips` has its Tofinos, by node. `limits` has those of the switches' queues, by default the
    `buffer`. One that `has_program` also carries a user's ns-3 traffic, of which nothing is known.
    """
    topology, telemetry, live = scenario.topology, scenario.telemetry, live_ports is not None
    conventions = ProfileConventions(scenario, live)
    nodes, routing = plan_forwarding(conventions, live_ports)
    paths, sizes = routing.paths, conventions.wire_sizes()
    for node, chip in (chips or {}).items():
        nodes[node].chip = chip
    if limits is None:
        whole = scenario.buffer_bytes
        limits = dict.fromkeys(topology.switch_nodes, QueueLimit(whole, whole)) if whole else {}
    for node in topology.managed_switches if scenario.trims else ():
        wired = zip(nodes[node].ports, topology.ports[node], strict=True)
        nodes[node].trim_bytes = {
            number: balancing.trim_bytes(scenario, paths, sizes, port.link.rate_bps)
            for number, port in wired
        }
    if not live:  # A live port trims at its own `queue`.
        limits = {node: balancing.trimmed_limit(limits[node], nodes[node]) for node in limits}
    with blame(scenario, "topology"):
        schemes = plan_schemes(conventions, paths, sizes, limits)
        metered = spans.spans(topology, [n.ports for n in nodes]) if telemetry.enabled else []
    if live and telemetry.has_digests:
        with blame(scenario, "links"):
            metered = spans.with_lasting_ids(topology, metered)
    if scenario.repairs:
        with blame(scenario, "repair"):
            detours.check_size(topology, paths)
    meters = spans.count_meters(metered, len(nodes))
    capacity = plan_capacity(
        scenario,
        flows,
        paths,
        sizes,
        meters,
        is_live=live,
        has_program=has_program,
        chips=(chips or {}).values(),
    )
    with blame(scenario, "telemetry"):
        epoch_ns = max(telemetry.epoch_ns, _LONGEST_LIVE_EPOCH_NS * live)
        bias = None if live else 0
        if scenario.drifting_clocks:  # a quarter of a tag's times is for delays below 0
            epoch_ns, bias = 2 * epoch_ns, 2**30
        plan = plan_sketches(nodes, metered, capacity, epoch_ns, scenario.seed, bias)

    random = np.random.default_rng([scenario.seed, _SEED_STREAM])
    named = 0  # links
    for node in topology.switch_nodes:
        nodes[node].seed = int(random.integers(2**63))
        rates = [port.link.rate_bps for port in topology.ports[node]]
        labels = 1 + random.choice(2**12 - 1, len(rates), replace=False)
        if scenario.balance.names_links:
            labels, named = (named + np.arange(len(rates))) % LINK_NAMES, named + len(rates)
        plan_signals(nodes[node], scenario, schemes, rates, limits.get(node), labels.tolist())
    with blame(scenario, "balance"):
        dahu, rtt_ps = scenario.dahu, schemes[0].base_rtt_ps
        counting = balancing.derouting(dahu.deroutings, paths) if dahu else None
        for node in topology.managed_switches:
            nodes[node].balancing = balancing.plan_switch(
                scenario, node, nodes[node], rtt_ps, counting
            )
    with blame(scenario, "topology"):
        plan.set_routes(routing.routes(topology.switch_nodes))
    hosts = balancing.plan_hosts(scenario, schemes[0], limits)
    return FabricPlan(plan, routing, sizes, schemes, conventions, hosts, limits)


def hidden_ports_warning(scenario: Scenario, policy: Policy) -> str | None:
    """Of blackboxes that have a choice of next hops, and see no ports behind our tag."""
    topology = scenario.topology

    def has_a_choice(node: int) -> bool:
        hosts = [port.peer for port in topology.ports[node] if topology.is_host(port.peer)]
        return len(set(hosts)) < len(hosts) or bool(policy.next_ports(node).sum(axis=0).max() > 1)

    nodes = list(filter(has_a_choice, sorted(topology.blackboxes)))
    if not nodes or not scenario.telemetry.has_digests:
        return None
    more = f" and {len(nodes) - 1:,} more" * (len(nodes) > 1)
    return (
        f"The digests' tag hides the ports of packets from blackbox {topology.names[nodes[0]]}"
        f"{more}, so ECMP there puts all flows of a pair of hosts on one next hop. With "
        "`telemetry: {digests: off}` flows take the paths that they take without telemetry."
    )
