"""The places at which a fault could have taken a packet, by the planned wiring and routes."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from hopscope.analyse.diagnose.links import Cause
from hopscope.analyse.layout import Layout, Way

ANY_HOST = -1  # in place of the address of a packet that was only counted


class Site(NamedTuple):
    """A fault of one kind at one place, at no particular time."""

    cause: Cause
    nodes: tuple[str, ...]
    ways: frozenset[Way] = frozenset()  # those of a wire that it affects
    dst: int | None = None  # of a fault that takes one host's packets
    is_counted: bool = False  # of a blackhole: the switch has no route, and counts the drops


class Places:
    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.onward = cache(self._onward)
        self.of_flow = cache(self._of_flow)
        self.of_large_packets = cache(self._of_large_packets)
        self.of_missing_route = cache(self._of_missing_route)

    def on_wire(self, cause: Cause, way: Way) -> list[Site]:
        """A fault may be in one direction or both, and on one of parallel links or all."""
        layout, nodes = self.layout, tuple(sorted(way[:2]))
        parallel = layout.ways(way.source, way.target)
        choices = (
            [way],
            [way, layout.back(way)],
            parallel,
            [*parallel, *map(layout.back, parallel)],
        )
        return [Site(cause, nodes, ways) for ways in dict.fromkeys(map(frozenset, choices))]

    def of_outage(self, way: Way) -> list[Site]:
        """Those that take all that goes this way."""
        switches = (node for node in way[:2] if node not in self.layout.hosts)
        dead = [Site(Cause.SWITCH_DOWN, (switch,)) for switch in switches]
        return self.on_wire(Cause.LINK_DOWN, way) + dead

    def _steps(self, switch: str, host: str) -> list[Way]:
        layout, next_hops = self.layout, self.layout.routes_to(host).next_hops.get(switch, ())
        peers = (peer for peer in layout.ports[switch] if peer == host or peer in next_hops)
        return [way for peer in peers for way in layout.ways(switch, peer)]

    def _onward(self, node: str, dst: int) -> list[Way]:
        """The ways that a packet may take from this node to the next meter, if it has none."""
        layout, host = self.layout, self.layout.addresses.get(dst)
        region = layout.region_of.get(node, [])
        if host is None:
            return [w for box in region for p in layout.ports[box] for w in layout.ways(box, p)]
        found: list[Way] = []
        for box in (queue := [node] * bool(region)):
            found += (steps := self._steps(box, host))
            queue += sorted({way.target for way in steps if way.target in region} - set(queue))
        return found

    def blackholes(self, node: str, dst: int) -> Iterator[Site]:
        switches = dict.fromkeys([node, *(way.target for way in self.onward(node, dst))])
        for switch in (name for name in switches if name not in self.layout.hosts):
            yield Site(Cause.BLACKHOLE, (switch,), dst=dst)
        # A loop through a switch of ours shows in the TTLs, if the lost packets are listed.
        if len(region := self.layout.region_of.get(node, [])) > (dst != ANY_HOST):
            yield Site(Cause.LOOP, tuple(region), dst=dst)

    def _of_flow(self, way: Way, dst: int) -> list[Site]:
        """Those that take a flow's packets, and may leave others of this way alone."""
        of_way = self.of_outage(way)
        beyond = (site for step in self.onward(way.target, dst) for site in self.of_outage(step))
        found = [*self.blackholes(way.target, dst), *(s for s in beyond if s not in of_way)]
        if way.target in self.layout.region_of and way.source in self.layout.hosts:
            found += (s for s in self.of_missing_route(way.target, dst)[1:] if s not in of_way)
        return list(dict.fromkeys(found))

    def _of_large_packets(self, way: Way, dst: int) -> list[Site]:
        steps = (way, *self.onward(way.target, dst))
        return [site for step in steps for site in self.on_wire(Cause.MTU, step)]

    def _of_missing_route(self, switch: str, dst: int) -> list[Site]:
        """A route is withdrawn when a link or a switch dies that all shortest paths cross."""
        found = [Site(Cause.BLACKHOLE, (switch,), dst=dst, is_counted=True)]
        found.append(Site(Cause.SWITCH_DOWN, (switch,)))  # Its links are back before its routes.
        host, tier = self.layout.addresses.get(dst), {switch}
        while host and (steps := [way for node in tier for way in self._steps(node, host)]):
            if len({way[:2] for way in steps}) == 1:
                for way in (steps[0], self.layout.back(steps[0])):
                    found += self.on_wire(Cause.LINK_DOWN, way)
            if len(tier := {way.target for way in steps} - {host}) == 1:
                found.append(Site(Cause.SWITCH_DOWN, tuple(tier)))
        return list(dict.fromkeys(found))
