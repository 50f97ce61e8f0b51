"""A Tofino's routes and port groups, with flowlets and with Dahu's allowed ports."""

import zlib
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from itertools import count
from typing import NamedTuple

import numpy as np

from hopscope.model.acl_table import cover_range
from hopscope.model.addresses import IPV6, is_ipv6
from hopscope.model.flow_key import Words
from hopscope.plan.nodes import NodePlan, Route, ports_in
from hopscope.plan.routing.dahu import PORTS, load_words
from hopscope.targets.bfrt.entries import Entry, Field, entry
from hopscope.targets.table_names import ALLOWED_GROUPS, IPV6_ROUTES, ROUTES, VIRTUAL_PORTS

BUCKETS = 256  # of a port group
ORIGINS, LOADS = "ingress.routing.allowed_ports.origins", "ingress.routing.loads"
_SEEDS, _GAPS = "ingress.choose_bucket.seeds", "ingress.choose_bucket.find_flowlet.gaps"
_ANY, _WHOLE_PORT = (0, 0), 511


class _Group(NamedTuple):
    """Those of a run of virtual ports that a packet may take."""

    first: int
    size: int
    shortest: int
    longer: int = 0
    bitmaps: int = 0  # their number, if it has longer ports


def _group(route: Route, way_back: int, may_deroute: bool) -> _Group:
    assert route.allowed is not None
    shortest, longer, number = route.allowed
    allowed = (shortest ^ longer * may_deroute) & ~way_back
    onward, longer = allowed & shortest, allowed & ~shortest
    return _Group(
        *route[2:4], onward if onward or longer else shortest, longer, number * bool(longer)
    )


def _numbered(groups: Iterable[_Group]) -> dict[_Group, int]:
    """A group keeps its number when others come and go, so that no packet takes a wrong one.
    Numbers below these are those of plain groups."""
    numbers: dict[int, _Group] = {}
    for group in dict.fromkeys(groups):
        tries = (0x8000 + n % 0x8000 for n in count(zlib.crc32(repr(group).encode())))
        numbers[next(number for number in tries if number not in numbers)] = group
    return {group: number for number, group in numbers.items()}


class ChipRoutes:
    """`ports` has the chip's internal number for each front-panel port."""

    def __init__(self, node: NodePlan, ports: Mapping[int, int]) -> None:
        self._node, self._ports, self._routes = node, ports, node.installed_routes
        self._ways_back = [0, *dict.fromkeys(node.balancing.ways_back.values())]

    @cached_property
    def _groups(self) -> dict[_Group, int]:
        """Also those that the switch does not use while its shortest paths have room."""
        routes = {route[2:]: route for route in self._node.routes.prefixes if route.allowed}
        choices = [(back, young) for back in self._ways_back for young in (False, True)]
        return _numbered(_group(route, *choice) for route in routes.values() for choice in choices)

    @cached_property
    def _buckets(self) -> list[tuple[_Group, int, int]]:
        """Each with its virtual port and its port, in the order of their counters."""
        found, ports = [], self._routes.virtual_ports
        for group in self._groups:
            run, allowed = (
                range(group.first, group.first + group.size),
                group.shortest | group.longer,
            )
            usable = [(index, ports[index]) for index in run if allowed >> ports[index] & 1]
            # Rebalancing may have left these ports no virtual port of their own.
            usable = usable or [(group.first, port) for port in ports_in(allowed)]
            usable.sort(key=lambda pair: self._node.routes.virtual_ports[pair[0]])
            found += [(group, *usable[n * len(usable) // BUCKETS]) for n in range(BUCKETS)]
        return found

    def _origins(self) -> Iterator[Entry]:
        """An origin is twice the number of the way back, and 1 if the packet may be derouted."""
        if (derouting := self._node.balancing.derouting) is None:
            return
        spans = (
            (max(top - derouting.young + 1, derouting.least_ttl), min(top, 255))
            for top in range(64, 257, 64)
        )
        young = [ttl for low, high in spans if low <= high for ttl in cover_range(low, high, 8)]
        origins = {
            (self._ports[port], _WHOLE_PORT): self._ways_back.index(way_back)
            for port, way_back in self._node.balancing.ways_back.items()
        }
        for port, number in (*origins.items(), (_ANY, 0)):
            for ttl in (*young, _ANY):
                rank = 2 * (port == _ANY) + (ttl == _ANY)  # the lowest wins
                match: dict[str, Field] = {"port": port, "ttl": ttl, "$MATCH_PRIORITY": rank}
                yield entry(ORIGINS, match, "came_from", number=2 * number + (ttl != _ANY))

    def _dahu_buckets(self) -> Iterator[Entry]:
        for load, (group, _, port) in enumerate(self._buckets):
            assert self._node.balancing.derouting is not None
            step = self._node.balancing.derouting.step * (group.longer >> port & 1)
            match = {"group": self._groups[group], "bucket": load % BUCKETS}
            params = {"port": self._ports[port], "load": load}
            params |= {"less_step": -step % 256, "ttl_cost": step + 1}
            yield entry(VIRTUAL_PORTS, match, "to_counted_port", **params)

    def _choices(self, route: Route, number: int) -> Iterator[Entry]:
        for origin in range(2 * len(self._ways_back)):
            group = self._groups[_group(route, self._ways_back[origin // 2], bool(origin % 2))]
            yield entry(ALLOWED_GROUPS, {"group": number, "origin": origin}, "allow", group=group)

    def entries(self) -> Iterator[Entry]:
        routes, gap_ns = self._routes, self._node.balancing.flowlet_gap_ns
        yield (
            entry(_GAPS, None, "by_flowlet", gap_ns=gap_ns)
            if gap_ns
            else entry(_GAPS, None, "by_flow")
        )
        yield entry(_SEEDS, None, "add", seed=routes.seed % 2**32)
        ports = [self._ports[port] for port in routes.virtual_ports]
        planned = self._node.routes.prefixes
        # A route names its widest group, in whose place the switch takes the packet's own.
        widest = [r.allowed and self._groups[_group(r, 0, True)] for r in planned]
        for route, number in zip(routes.prefixes, widest, strict=True):
            table = IPV6_ROUTES if is_ipv6(route.dst) else ROUTES
            prefix = {"dst": (route.dst % IPV6, route.mask.bit_count())}
            if number or route.size > 1:
                yield entry(table, prefix, "to_group", group=number or route.first)
            else:
                yield entry(table, prefix, "to_port", port=ports[route.first])
        for number, route in dict(zip(widest, routes.prefixes, strict=True)).items():
            yield from self._choices(route, number) if number else ()
        for first, size in {r[2:4] for r in routes.prefixes if r.size > 1 and not r.allowed}:
            for bucket in range(BUCKETS):
                match = {"group": first, "bucket": bucket}
                yield entry(VIRTUAL_PORTS, match, "to_port", port=ports[first + bucket % size])
        yield from self._dahu_buckets()
        yield from self._origins()

    @property
    def counters(self) -> int:
        return len(self._buckets)

    def loads(self, bucket_bytes: Words) -> Words:
        """From what the buckets have carried, to the counters that a `Rebalancer` takes."""
        routes = self._routes
        loads = np.zeros(load_words(routes), np.uint64)
        for place in np.flatnonzero(bucket_bytes):
            group, index, port = self._buckets[place]
            derouted = [PORTS + len(routes.virtual_ports) + group.bitmaps] * (
                group.longer >> port & 1
            )
            loads[[port, PORTS + index, *derouted]] += bucket_bytes[place]
        return loads
