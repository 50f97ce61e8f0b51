"""The rows by which a run describes its fabric and itself. Analysis reads only these."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from hopscope.model import units
from hopscope.model.acl import AclSection
from hopscope.model.clocks import Clocks
from hopscope.model.flow_key import FIVE_TUPLE
from hopscope.model.records import UNKNOWN, Recording, Rows, rows_from
from hopscope.model.topology import Topology
from hopscope.plan.nodes import NodePlan, Plan, ports_in

_TIME_BASES = {"sim": "simulated", "replay": "capture"}


def recording_of(target: str, settings: Mapping[str, Any]) -> Recording:
    """`settings` is a manifest's `scenario`."""
    time_base, traffic = _TIME_BASES.get(target, "real"), settings.get("traffic")
    clocks = Clocks.model_validate(settings.get("clocks", {"name": "perfect"}))
    # A flow file, or the express class, may bring priorities of its own.
    priorities = {None if "flows" in item else item.get("priority", 0) for item in traffic or ()}
    has_one_priority = len(priorities) <= 1 and None not in priorities
    has_one_priority &= not settings.get("profile", {}).get("express")
    return Recording(
        time_base=time_base,
        captures=(target == "replay")
        + ("downstream" in settings)
        + len(settings.get("further", ())),
        starts_empty=target != "controller",
        keeps_order=time_base != "real" and has_one_priority,
        payload_bytes=units.parse_size(settings.get("payload", 0)),
        transport=None if traffic is None else "tcp" if "tcp" in settings else "roce",
        scheme=settings.get("cc", {}).get("name"),
        clocks=clocks.name if target == "sim" else None,
        sync_interval_ns=(clocks.interval_ps or 0) / units.NANOSECOND,
        sync_timeout_ns=clocks.timeouts_ps[0] / units.NANOSECOND,
        # The first simulations had no `thresholds`, and kept no pauses.
        has_pauses=target == "sim" and "thresholds" in settings,
        has_port_series=bool(settings.get("series", {}).get("ports")),
        has_flow_series=bool(settings.get("series", {}).get("flows")),
    )


def device_rows(nodes: Sequence[NodePlan], recording: Recording, time_ns: int) -> Iterator[Rows]:
    """Nothing is known of the path between two captures, and a host's agent reports neither its
    ring nor the queue behind it. The lab counts both, and says so in `unseen`."""
    agents_are_unwatched = recording.is_live and not recording.starts_empty
    devices = [
        {
            "node": number,
            "kind": "blackbox" if node.is_blackbox else "switch" if node.is_switch else "host",
            "profile": node.chip and node.chip.name,
            "has_queues": node.is_switch and not node.is_blackbox and not recording.captures,
            "drops_unseen": recording.captures > 1 or (agents_are_unwatched and not node.is_switch),
        }
        for number, node in enumerate(nodes)
    ]
    yield rows_from("devices", devices, time_ns=time_ns)
    yield rows_from("recording", [recording._asdict()], time_ns=time_ns)


def route_rows(nodes: Sequence[NodePlan], switches: Iterable[int], time_ns: int) -> Iterator[Rows]:
    """A port group goes by its first virtual port. Dahu's change all the time, so for those it
    gives the ports of the shortest paths, under a number of their own."""
    routes: list[tuple[int, ...]] = []
    groups: list[tuple[int, ...]] = []
    for switch in switches:
        prefixes, virtual_ports, _ = nodes[switch].routes
        numbers = [
            len(virtual_ports) + r.allowed.number if r.allowed else r.first for r in prefixes
        ]
        for route, number in zip(prefixes, numbers, strict=True):
            routes.append((switch, route.dst, route.mask.bit_count(), number))
        for number, (*_, first, size, allowed) in dict(zip(numbers, prefixes, strict=True)).items():
            members = ports_in(allowed.shortest) if allowed else virtual_ports[first : first + size]
            groups += ((switch, number, *member) for member in Counter(members).items())
    for table, names, rows in (
        ("routes", ("switch", "prefix", "length", "port_group"), routes),
        ("port_groups", ("switch", "port_group", "port", "shares"), groups),
    ):
        columns = dict(zip(names, list(zip(*rows, strict=True)) or [()] * 4, strict=True))
        yield Rows(table, {"time_ns": time_ns, **columns})


def _acl_rows(sections: Sequence[AclSection], topology: Topology, time_ns: int) -> Rows:
    rules = []
    for number, section in enumerate(sections):
        switch = UNKNOWN if section.switch is None else topology.node(section.switch)
        for rule in section.resolve(topology):
            row = {"rule": number, "switch": switch, "deny": rule.deny, "bypass": rule.bypass}
            for name, (first, last) in zip(FIVE_TUPLE, rule.ranges, strict=True):
                row |= {f"{name}_first": first, f"{name}_last": last}
            rules.append(row)
    return rows_from("acl_rules", rules, time_ns=time_ns)


def fabric_rows(
    topology: Topology, acl: Sequence[AclSection], nodes: Sequence[NodePlan], time_ns: int
) -> Iterator[Rows]:
    """What may change when a controller starts again, or its fabric changes."""
    wires = [
        {
            "node": node,
            "port": number,
            "peer": peer,
            "peer_port": nodes[peer].ports[peer_port],
            "rate_bps": link.rate_bps,
            "delay_ns": link.delay_ps / units.NANOSECOND,
        }
        for node, ports in enumerate(topology.ports)
        for number, (link, peer, peer_port) in zip(nodes[node].ports, ports, strict=True)
    ]
    yield rows_from("wires", wires, time_ns=time_ns)
    yield _acl_rows(acl, topology, time_ns)
    yield from route_rows(nodes, topology.switch_nodes, time_ns)


def capture_wire_rows(points: int, out_port: int, in_port: int) -> tuple[Rows, Rows]:
    """`switch_ports` and `wires` of a replay's switches in a row, whose rates are not known."""
    ends = [
        {"node": node, "port": port, "peer": peer, "peer_port": peer_port}
        for near in range(points - 1)
        for node, port, peer, peer_port in (
            (near, out_port, near + 1, in_port),
            (near + 1, in_port, near, out_port),
        )
    ]
    wires = rows_from("wires", ends, time_ns=0, rate_bps=UNKNOWN, delay_ns=0)
    return Rows("switch_ports", {**wires.columns, "switch": wires.columns["node"], "era": 0}), wires


def link_rows(plan: Plan) -> Rows:
    links = [
        {"link": number, "from": link.source, "port": link.port, "to": link.target}
        for number, link in enumerate(plan.links)
    ]
    return rows_from("links", links)


def wiring_rows(topology: Topology, nodes: Sequence[NodePlan], era: int = 0) -> Iterator[Rows]:
    """What stays the same for the whole of an era. Only a live run has more than one."""
    hosts = [
        {"name": node, "address": host.addresses[0], "meter": host.meter}
        | {"other_address": (*host.addresses, UNKNOWN)[1]}
        for node, host in enumerate(topology.hosts)
    ]
    yield rows_from("hosts", hosts, era=era)
    yield Rows("blackboxes", {"switch": sorted(topology.blackboxes)})
    for node in topology.switch_nodes:
        peers = [port.peer for port in topology.ports[node]]
        ports = nodes[node].ports
        yield Rows("switch_ports", {"switch": node, "port": ports, "peer": peers, "era": era})
