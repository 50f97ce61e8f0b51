"""Where a topology's meters go: at both ends of each link, and around each group of blackboxes."""

from collections.abc import Iterator

from hopscope.model.topology import Topology
from hopscope.plan.sketches import End, Site, Span

MAX_METERS = 2_000_000


def _has_meters(topology: Topology, node: int) -> bool:
    if topology.is_host(node):
        return topology.hosts[node].meter
    return node not in topology.blackboxes


def sites(topology: Topology) -> list[Site]:
    """A flow enters at our first switch. Behind blackboxes that have both hosts and switches of
    ours, a port cannot tell whether it is the first, and takes it to be: see analyse/entries.py."""
    gateways = {
        node
        for region in topology.regions
        if any(topology.is_host(port.peer) for box in region for port in topology.ports[box])
        for node in region
    }

    def enters_from(peer: int) -> bool:
        return topology.is_host(peer) or peer in gateways

    return [
        Site(
            name,
            not topology.is_host(node),
            len(ports),
            [number for number, port in enumerate(ports) if enters_from(port.peer)],
            node not in topology.blackboxes,
        )
        for node, (name, ports) in enumerate(zip(topology.names, topology.ports, strict=True))
    ]


def _exits(topology: Topology) -> dict[int, list[End]]:
    """For each blackbox: our ports that its packets can come to, by any route that it may have."""
    exits: dict[int, list[End]] = {}
    for region in topology.regions:
        ports = (port for node in region for port in topology.ports[node])
        ends = [End(p.peer, p.peer_port) for p in ports if _has_meters(topology, p.peer)]
        exits |= dict.fromkeys(region, ends)
    return exits


def spans(topology: Topology) -> list[Span]:
    """Raises ValueError if they come to too many meters."""
    exits = _exits(topology)

    def of_node(node: int) -> Iterator[Span]:
        for number, (_, peer, peer_port) in enumerate(topology.ports[node]):
            if peer in exits:
                yield Span(node, number, peer, exits[peer])
            elif _has_meters(topology, peer):
                yield Span(node, number, peer, [End(peer, peer_port)])
            else:
                yield Span(node, number, peer, [End(node, number, in_egress=True)])

    metered = (node for node in range(len(topology.names)) if _has_meters(topology, node))
    found = [span for node in metered for span in of_node(node)]
    if (meters := count_meters(found)) > MAX_METERS:
        raise ValueError(
            f"its blackboxes need {meters:,} meters, over the limit of {MAX_METERS:,}: "
            "each way into a group of them needs one at each way out"
        )
    return found


def count_meters(planned: list[Span]) -> int:
    return sum(1 + len(span.ends) for span in planned)
