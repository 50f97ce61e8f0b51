"""A run's fabric as a graph, from its own tables."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from ipaddress import IPv4Address
from typing import NamedTuple

from hopscope.model import units
from hopscope.model.acl import AclSection
from hopscope.model.acl_table import NO_ACL, AclTable, acl_tables
from hopscope.model.fabric import parse_fabric
from hopscope.model.graphs import connected_groups, depths
from hopscope.model.topology import Topology
from hopscope.model.topology_files import resolve_topology
from hopscope.store.reader import Reader
from hopscope.store.rows import rows_of


class Way(NamedTuple):
    """One direction of a wire. `port` is that of `source`."""

    source: str
    target: str
    port: int | None


class Layout:
    """Nodes go by their names."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        hosts = reader.query("SELECT address, name FROM hosts").to_pydict()
        self.host_at: dict[str, str] = dict(zip(hosts["address"], hosts["name"], strict=True))
        self.hosts = set(hosts["name"])
        self.blackboxes: list[str] = reader.query("FROM blackboxes")[0].to_pylist()
        # By node and neighbour: the node's ports toward it, in the order of the parallel links.
        self.ports: dict[str, dict[str, list[int]]] = defaultdict(dict)
        for switch, port, peer in zip(
            *reader.query("FROM switch_ports").to_pydict().values(), strict=True
        ):
            self.ports[switch].setdefault(peer, []).append(port)
            if peer in self.hosts:
                self.ports[peer].setdefault(switch, [])
        regions = connected_groups(self.blackboxes, self.ports.__getitem__)
        self.region_of = {node: region for region in regions for node in region}
        self._beyond: dict[str, set[str]] = {}
        self._distances: dict[frozenset[str], dict[str, int]] = {}

    @cached_property
    def addresses(self) -> dict[int, str]:
        return {int(IPv4Address(text)): name for text, name in self.host_at.items()}

    def name(self, address: int | str) -> str:
        text = str(IPv4Address(address))
        return self.host_at.get(text, text)

    def is_own_switch(self, node: str) -> bool:
        return node not in self.hosts and node not in self.region_of

    @cached_property
    def _own_drops(self) -> set[tuple[str, str | None]]:
        sql = "SELECT node, peer FROM unseen WHERE cause = 'own-drops' AND node NOT NULL"
        return set(rows_of(self._reader, sql))

    def may_drop_unseen(self, way: Way) -> bool:
        """Whether it may have lost packets to a queue, or to our own software, unnoticed.

        Nothing is known of the path between two captures. A host's agent reports neither its ring
        nor the queue behind it. The lab counts both, and all that its switches drop outside the P4
        program, once as it ends.
        """
        if "downstream" in self._reader.manifest.scenario:
            return True
        if self._reader.manifest.target == "controller":
            return not self.hosts.isdisjoint(way[:2])
        return not self._own_drops.isdisjoint([way[:2], (way.source, None), (way.target, None)])

    def far_port(self, node: str, port: int, peer: str) -> int | None:
        """The port at the other end of a wire."""
        own, far = self._ports_toward(node, peer), self._ports_toward(peer, node)
        return far[own.index(port)] if port in own and far else far[0] if len(far) == 1 else None

    def back(self, way: Way) -> Way:
        far = None if way.port is None else self.far_port(way.source, way.port, way.target)
        return Way(way.target, way.source, far)

    def ways(self, node: str, peer: str) -> list[Way]:
        """One for each of the parallel links."""
        return [Way(node, peer, port) for port in self._ports_toward(node, peer)]

    def _ports_toward(self, node: str, peer: str) -> Sequence[int]:
        """A host's are not stored, and count from 0 in the order of its links."""
        if node in self.hosts and (topology := self.topology):
            return topology.ports_toward(topology.node(node), topology.node(peer))
        return self.ports[node].get(peer, [])

    def beyond(self, node: str) -> set[str]:
        """The next hosts and switches of ours, through any blackboxes."""
        if node not in self._beyond:
            near = {node}.union(*(self.region_of.get(peer, ()) for peer in self.ports[node]))
            found = {peer for own in near for peer in self.ports[own]}
            self._beyond[node] = found - self.region_of.keys() - {node}
        return self._beyond[node]

    def distances(self, host: str) -> dict[str, int]:
        """From each switch to this host, in switches. The routes that we install lower it."""
        if (firsts := frozenset(self.ports[host])) not in self._distances:
            switches = self.ports.keys() - self.hosts
            self._distances[firsts] = depths(firsts, switches, self.ports.__getitem__)
        return self._distances[firsts]

    @cached_property
    def topology(self) -> Topology | None:
        """With its links' rates, as the run was asked for. A replay has none."""
        data = self._reader.manifest.scenario
        if "switches" in data:
            # Its files, and a profile of the user's own, need not be on this machine.
            switches = [
                s | {"profile": "tofino2"} if "profile" in s else s for s in data["switches"]
            ]
            unused = dict.fromkeys(("acl", "tls", "api", "bfruntime"))
            return parse_fabric(data | unused | {"switches": switches}, "fabric").topology
        return (
            resolve_topology(data["topology"], self._reader.folder) if "topology" in data else None
        )

    def rate_bps(self, node: str, peer: str) -> int | None:
        """Of the slowest link between them, as it ran: a lab may have been slowed."""
        if (topology := self.topology) is None:
            return None
        here = topology.node(node)
        own = (
            topology.ports[here][port] for port in topology.ports_toward(here, topology.node(peer))
        )
        return min(port.link.rate_bps for port in own) // self._reader.manifest.statistics.get(
            "slowed_by", 1
        )

    @cached_property
    def fastest_bps(self) -> int | None:
        return max(link.rate_bps for link in self.topology.links) if self.topology else None

    def delay_ns(self, node: str, peer: str) -> float:
        """Of the longest wire between them."""
        if (topology := self.topology) is None:
            return 0
        here = topology.node(node)
        ports = topology.ports_toward(here, topology.node(peer))
        return max(topology.ports[here][port].link.delay_ps for port in ports) / units.NANOSECOND

    @cached_property
    def keeps_order(self) -> bool:
        """Whether all traffic was planned to have one priority, so that no packet overtakes."""
        data = self._reader.manifest.scenario
        items = data.get("traffic", ())
        is_plain = not any("flows" in item for item in items) and not data.get("profile", {}).get(
            "express"
        )
        priorities = {item.get("priority", 0) for item in items}
        return not self._reader.manifest.is_live and is_plain and len(priorities) <= 1

    @cached_property
    def _acls(self) -> dict[str, AclTable]:
        rules: Sequence[object] = self._reader.manifest.scenario.get("acl", ())
        if not rules or (topology := self.topology) is None:
            return {}
        tables = acl_tables(list(map(AclSection.model_validate, rules)), topology)
        return {topology.names[node]: table for node, table in tables.items()}

    def acl(self, switch: str) -> AclTable:
        """As it was planned."""
        return self._acls.get(switch, NO_ACL)
