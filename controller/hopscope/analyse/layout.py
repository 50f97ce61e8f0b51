"""A run's fabric as a graph, from its own tables."""

from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property, partial
from typing import Any, NamedTuple

from hopscope.analyse.flow_keys import FlowKeys, routed
from hopscope.analyse.routes import RoutesToHost, StoredRoutes
from hopscope.model.acl_table import NO_ACL, AclTable, Rule, acls_by_switch
from hopscope.model.addresses import stored_address
from hopscope.model.flow_key import FIVE_TUPLE
from hopscope.model.graphs import connected_groups, is_tiered
from hopscope.model.spreading import Spreading
from hopscope.store.key_columns import HOST_ADDRESSES
from hopscope.store.reader import Reader
from hopscope.store.rows import rows_of
from hopscope.store.tables import latest

_HOSTS = f"SELECT address, name FROM {HOST_ADDRESSES}"
_WIRES = f"SELECT node, port, peer, peer_port, rate_bps, delay_ns FROM {latest('wires')}"


class Way(NamedTuple):
    """One direction of a wire. `port` is that of `source`."""

    source: str
    target: str
    port: int | None


class Wire(NamedTuple):
    """As one of its ports has it."""

    peer: str
    peer_port: int
    rate_bps: int | None  # None between captures
    delay_ns: float


def _rule(row: dict[str, Any]) -> Rule:
    def number(value: int | str) -> int:
        return stored_address(value) if isinstance(value, str) else value

    ranges = tuple((number(row[f"{n}_first"]), number(row[f"{n}_last"])) for n in FIVE_TUPLE)
    return Rule(ranges, row["deny"], row["bypass"])


class Layout:
    """Nodes go by their names."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self.host_at: dict[str, str] = dict(rows_of(reader, _HOSTS))
        self.hosts = set(self.host_at.values())
        self.blackboxes: list[str] = reader.query("FROM blackboxes")[0].to_pylist()
        self.wires: dict[tuple[str, int], Wire] = {}  # by node and port
        # By node and neighbour: the node's ports toward it, in the order of the parallel links.
        self.ports: dict[str, dict[str, list[int]]] = defaultdict(dict)
        for node, port, *wire in rows_of(reader, _WIRES):
            self.wires[node, port] = Wire(*wire)
            self.ports[node].setdefault(wire[0], []).append(port)
        regions = connected_groups(self.blackboxes, self.ports.__getitem__)
        self.region_of = {node: region for region in regions for node in region}
        self._beyond: dict[str, set[str]] = {}
        self._routes_to: dict[str, RoutesToHost] = {}

    def with_earlier_eras(self) -> "Layout":
        """It also has the nodes and the wires that a live fabric has had earlier."""
        eras = [Layout(era) for era in self._reader.eras() if era is not self._reader]
        whole = Layout(self._reader) if eras else self
        for earlier in eras:
            whole.wires = earlier.wires | whole.wires
            whole.devices = earlier.devices | whole.devices
            for node, peers in earlier.ports.items():
                whole.ports[node] = peers | whole.ports[node]
        return whole

    @cached_property
    def spreading(self) -> Spreading:
        tiered = partial(is_tiered, self.hosts, self.ports, self.ports.__getitem__)
        return Spreading.of(self._reader.manifest.scenario.get("balance", {}), tiered)

    @property
    def trims(self) -> bool:
        return self._reader.trims

    @cached_property
    def keys(self) -> FlowKeys:
        return FlowKeys(self.host_at)

    @cached_property
    def addresses(self) -> dict[int, str]:
        """The hosts, by the numbers that `keys` has for their addresses."""
        return {self.keys.number(text): name for text, name in self.host_at.items()}

    def name(self, address: int | str) -> str:
        text = address if isinstance(address, str) else self.keys.text(address)
        return self.host_at.get(text, text)

    def host_of(self, key: Mapping[str, Any], end: str) -> str | None:
        """At a flow's `src` or `dst`. For a tunnelled flow, it is the end of the tunnel."""
        return self.host_at.get(routed(key, end))

    def flow_name(self, key: Mapping[str, Any]) -> str:
        """As `--flow` takes it."""
        ends = (key[end] if key["outer_src"] else self.name(key[end]) for end in ("src", "dst"))
        vni = key.get("vni")
        ports = "{sport}:{dport}".format(**key) + f"@{vni}" * (vni is not None)
        return ":".join([*(f"[{e}]" if ":" in e else e for e in ends), ports])

    def is_managed_switch(self, node: str) -> bool:
        return node not in self.hosts and node not in self.region_of

    @cached_property
    def devices(self) -> dict[str, dict[str, Any]]:
        return {
            row["node"]: row for row in self._reader.query(f"FROM {latest('devices')}").to_pylist()
        }

    @cached_property
    def _lab_drops(self) -> set[tuple[str, str | None]]:
        sql = "SELECT node, peer FROM unseen WHERE cause = 'own-drops' AND node NOT NULL"
        return set(rows_of(self._reader, sql))

    def may_drop_unseen(self, way: Way) -> bool:
        """Whether it may have lost packets to a queue, or to our own software, unnoticed."""
        if any(self.devices[node]["drops_unseen"] for node in way[:2] if node in self.devices):
            return True
        return not self._lab_drops.isdisjoint([way[:2], (way.source, None), (way.target, None)])

    def back(self, way: Way) -> Way:
        """Without the wire's port, its far one is known only if there is no parallel link."""
        if way.port in self.ports[way.source].get(way.target, ()):
            return Way(way.target, way.source, self.wires[way.source, way.port or 0].peer_port)
        far = self.ports[way.target].get(way.source, [])
        return Way(way.target, way.source, far[0] if len(far) == 1 else None)

    def ways(self, node: str, peer: str) -> list[Way]:
        """One for each of the parallel links."""
        return [Way(node, peer, port) for port in self.ports[node].get(peer, ())]

    def beyond(self, node: str) -> set[str]:
        """The next hosts and switches of ours, through any blackboxes."""
        if node not in self._beyond:
            near = {node}.union(*(self.region_of.get(peer, ()) for peer in self.ports[node]))
            found = {peer for member in near for peer in self.ports[member]}
            self._beyond[node] = found - self.region_of.keys() - {node}
        return self._beyond[node]

    @cached_property
    def _routes(self) -> tuple[StoredRoutes, dict[str, int]]:
        return StoredRoutes(self._reader), {n: stored_address(a) for a, n in self.host_at.items()}

    def routes_to(self, host: str) -> RoutesToHost:
        if host not in self._routes_to:
            routes, address_of = self._routes
            self._routes_to[host] = routes.to(address_of[host])
        return self._routes_to[host]

    def has_route(self, switch: str, address: str) -> bool:
        routes, _ = self._routes
        return switch in routes.to(stored_address(address)).next_hops

    def distances(self, host: str) -> dict[str, int]:
        return self.routes_to(host).distances

    def _between(self, node: str, peer: str) -> list[Wire]:
        return [self.wires[node, port] for port in self.ports[node].get(peer, ())]

    def rate_bps(self, node: str, peer: str) -> int | None:
        """Of the slowest link between them."""
        return min(filter(None, (w.rate_bps for w in self._between(node, peer))), default=None)

    @cached_property
    def fastest_bps(self) -> int | None:
        return max(filter(None, (wire.rate_bps for wire in self.wires.values())), default=None)

    def delay_ns(self, node: str, peer: str) -> float:
        """Of the longest wire between them."""
        return max((wire.delay_ns for wire in self._between(node, peer)), default=0)

    @cached_property
    def _acls(self) -> dict[str | None, AclTable]:
        rows = self._reader.query(
            f"FROM {latest('acl_rules')} ORDER BY rule, src_first"
        ).to_pylist()
        return acls_by_switch([(row["rule"], row["switch"], _rule(row)) for row in rows])

    def acl(self, switch: str) -> AclTable:
        """As it was planned."""
        return (
            self._acls.get(switch, self._acls[None]) if self.is_managed_switch(switch) else NO_ACL
        )
