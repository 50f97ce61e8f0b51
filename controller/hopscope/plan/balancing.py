"""What hosts and switches do for a scenario's `balance` and `trim`."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from hopscope.model import units
from hopscope.model.scenario import Scenario
from hopscope.model.topology import Topology
from hopscope.model.wire import WireSizes
from hopscope.plan.congestion import SchemePlan
from hopscope.plan.nodes import Balancing, Derouting, NodePlan
from hopscope.plan.paths import Paths
from hopscope.plan.thresholds import QueueLimit

_ADAPTIVE_PORTS = 256  # as in p4src/v1model/adaptive.p4
_FEWEST_QUEUED_FRAMES = 8
_UNKNOWN_QUEUE_RTTS = 16


@dataclass(frozen=True)
class HostBalancing:
    """For the transport. Without a `name`, a connection has one source port."""

    name: str | None = None
    values: Mapping[str, float] = field(default_factory=dict)
    library: str = ""
    names_links: bool = False  # in INT's records
    reordering_ps: int = 0  # the least time by which a packet may be overtaken


def trim_bytes(scenario: Scenario, paths: Paths, sizes: WireSizes, rate_bps: int) -> int:
    """The queue from which a port of a simulated switch trims."""
    bdp_bytes = rate_bps * paths.base_rtt_ps // (8 * units.SECOND)
    given = scenario.trim.depth_bytes if scenario.trim else None
    return given or max(bdp_bytes, _FEWEST_QUEUED_FRAMES * sizes.data_bytes)


def trimmed_limit(limit: QueueLimit, switch: NodePlan) -> QueueLimit:
    depths = switch.trim_bytes.values() or limit
    return QueueLimit(min(limit.least_bytes, *depths), min(limit.most_bytes, max(depths)))


def plan_hosts(
    scenario: Scenario, scheme: SchemePlan, limits: Mapping[int, QueueLimit]
) -> HostBalancing:
    balance, rtt_ps = scenario.balance, scheme.base_rtt_ps
    reordering_ps = scenario.recovery.reordering_ps
    if reordering_ps is None:
        ports = scenario.topology.ports
        queues_ps = (
            limit.most_bytes * 8 * units.SECOND / min(port.link.rate_bps for port in ports[node])
            for node, limit in limits.items()
        )
        queue_ps = max(queues_ps, default=_UNKNOWN_QUEUE_RTTS * rtt_ps)
        # A queue that trims is short, and so a packet may well meet a full one up and down.
        reordering_ps = rtt_ps + round(queue_ps * (1 + scenario.trims)) * balance.reorders
    if balance.in_switches:
        return HostBalancing(names_links=balance.names_links, reordering_ps=reordering_ps)
    usual = {"time-scale": scheme.time_scale, "base-rtt": rtt_ps}
    values = {key: float(usual[key]) for key in usual.keys() & balance.entry.parameters.keys()}
    values |= balance.parameter_values()
    return HostBalancing(balance.name, values, balance.library, True, reordering_ps)


def derouting(deroutings: int, paths: Paths) -> Derouting:
    """Hosts send a TTL of 64. Raises ValueError."""
    onward = 2 * paths.longest + 2  # switches after the last derouting, also around dead links
    step = (63 - onward) // (deroutings + 1)
    if deroutings and step < paths.longest:
        raise ValueError(
            f"the TTL has no room for {deroutings} deroutings on paths of {paths.longest} switches"
        )
    return Derouting(max(step, 1), deroutings * step, min(step + onward, 255))


def _ways_back(topology: Topology, node: int, switch: NodePlan) -> dict[int, int]:
    return {
        number: sum(1 << switch.ports[back] for back in topology.ports_toward(node, port.peer))
        for number, port in zip(switch.ports, topology.ports[node], strict=True)
        if not topology.is_host(port.peer)
    }


def plan_switch(
    scenario: Scenario, node: int, switch: NodePlan, base_rtt_ps: int, counting: Derouting | None
) -> Balancing:
    """Raises ValueError."""
    balance, topology = scenario.balance, scenario.topology
    if counting:
        return Balancing(derouting=counting, ways_back=_ways_back(topology, node, switch))
    if balance.in_switches == "flowlet":
        gap_ps = balance.parameter_values().get("gap", base_rtt_ps)
        return Balancing(flowlet_gap_ns=max(1, round(gap_ps / units.NANOSECOND)))
    if balance.in_switches == "adaptive":
        if max(switch.ports) >= _ADAPTIVE_PORTS:
            cause = f"`adaptive` takes ports below {_ADAPTIVE_PORTS}"
            raise ValueError(f"{cause}, and {switch.name} has port {max(switch.ports)}")
        rates = (port.link.rate_bps for port in topology.ports[node])
        return Balancing(adaptive_rates_bps=dict(zip(switch.ports, rates, strict=True)))
    return Balancing()
