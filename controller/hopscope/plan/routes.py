"""A switch's routes: aggregated prefixes that point at Dahu's port groups.

Virtual port p is always port p, for routes with one way to go. Each group then has a run of its
own, several for each member, so that traffic can be moved in small shares.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import cycle
from typing import NamedTuple

import numpy as np

from hopscope.model.flows import Ints
from hopscope.model.scenario import Scenario
from hopscope.plan.detours import Choices, Detours
from hopscope.plan.paths import Paths
from hopscope.plan.prefixes import cover_labels
from hopscope.targets.v1model.entries import Entries, entries

ROUTES = "ingress.routing.routes"
VIRTUAL_PORTS = "ingress.routing.virtual_ports"
ROUTING_TABLES = VIRTUAL_PORTS, ROUTES  # those that change when routes move
NEXT_HOPS = "ingress.routing.next_hops"
_MAX_VIRTUAL_PORTS = 65_535
_GROUP_SIZE = 64
_SHARES_PER_MEMBER = 4
ONE_HOST = 0xFFFF_FFFF


def mac_address(node: int, port: int) -> int:
    return 0x02 << 40 | node << 16 | port


def route_to_port(address: int, mask: int, port: int) -> Entries:
    return entries(
        ROUTES, "to_virtual_port", {"dst": address}, {"index": port}, masks={"dst": mask}
    )


def bridge(port: int) -> list[Entries]:
    """Sends everything to one port unchanged, whatever its size or TTL."""
    return [
        route_to_port(0, 0, port),
        entries(VIRTUAL_PORTS, "to_port", {"index": port}, {"port": port}),
        entries(NEXT_HOPS, "bridge", {"port": port}, {"mtu": 2**32 - 1}),
    ]


def hidden_ports_warning(scenario: Scenario, paths: Paths) -> str | None:
    """Of blackboxes that have a choice of next hops, and see no ports behind our tag."""
    topology = scenario.topology

    def has_a_choice(node: int) -> bool:
        hosts = [port.peer for port in topology.ports[node] if topology.is_host(port.peer)]
        return len(set(hosts)) < len(hosts) or bool(paths.next_ports(node).sum(axis=0).max() > 1)

    if not scenario.telemetry.has_digests:
        return None
    nodes = list(filter(has_a_choice, sorted(topology.blackboxes)))
    if not nodes:
        return None
    more = f" and {len(nodes) - 1:,} more" * (len(nodes) > 1)
    return (
        f"The digests' tag hides the ports of packets from blackbox {topology.names[nodes[0]]}"
        f"{more}, so ECMP there puts all flows of a pair of hosts on one next hop. With "
        "`telemetry: {digests: off}` flows take the paths that they take without telemetry."
    )


_Group = tuple[int, ...]  # of ports
_Prefixes = list[tuple[int, int]]  # values and masks


class _Run(NamedTuple):
    """Of virtual ports."""

    first: int
    size: int


def _distinct(choices: Choices) -> tuple[list[_Group], Ints]:
    """The sets of ports, and which of them each column has."""
    labels: dict[bytes, int] = {}
    rows = np.ascontiguousarray(choices.T)
    of_column = np.array([labels.setdefault(row.tobytes(), len(labels)) for row in rows])
    return [tuple(np.flatnonzero(np.frombuffer(row, bool)).tolist()) for row in labels], of_column


class Router:
    """Raises ValueError where a switch has too few virtual ports."""

    def __init__(self, scenario: Scenario, paths: Paths, mtu_bytes: int) -> None:
        self._topology = topology = scenario.topology
        self._as_hpcc_sim = scenario.profile.ecmp == "hpcc-sim"
        self._paths = paths
        self._mtu_bytes = mtu_bytes
        self._order = np.argsort([host.address for host in topology.hosts])
        self._addresses = [topology.hosts[host].address for host in self._order]
        # By switch, group and what is kept of it. A run keeps its place, since routes that point at
        # it may still be in use while others are written.
        self._spare_runs: dict[int, dict[tuple[_Group, _Group], _Run]] = {}

    def _groups(self, node: int) -> tuple[list[_Group], Ints]:
        """The sets of ports that lead to hosts, and which of them each host has."""
        groups, of_rack = _distinct(self._paths.next_ports(node))
        of_host = of_rack[self._paths.rack_of]
        ports = self._topology.ports[node]
        for peer in dict.fromkeys(port.peer for port in ports if self._topology.is_host(port.peer)):
            toward = self._topology.ports_toward(node, peer)
            if live := tuple(port for port in toward if (node, port) not in self._paths.down):
                of_host[peer] = len(groups)
                groups.append(live)
        return groups, of_host

    def _prefixes(self, of_host: Ints) -> dict[int, _Prefixes]:
        found: dict[int, _Prefixes] = {}
        for value, mask, label in cover_labels(self._addresses, of_host[self._order]):
            found.setdefault(label, []).append((value, mask))
        return found

    def _check_room(self, node: int, virtual_ports: int) -> None:
        if virtual_ports > _MAX_VIRTUAL_PORTS:
            name = self._topology.names[node]
            raise ValueError(
                f"{name} needs more than the limit of {_MAX_VIRTUAL_PORTS:,} virtual ports"
            )

    def _lay_out(self, node: int, groups: Sequence[_Group]) -> tuple[list[int], dict[_Group, _Run]]:
        """The port of each virtual port, and each group's run of them."""
        ports = self._topology.ports[node]
        members = sum(len(group) for group in groups if len(group) > 1)
        self._check_room(node, len(ports) + members)
        most_shares = (_MAX_VIRTUAL_PORTS - len(ports)) // max(members, 1)
        virtual = list(range(len(ports)))
        runs: dict[_Group, _Run] = {}
        for group in groups:
            if len(group) == 1:
                runs[group] = _Run(group[0], 1)
                continue
            shares = min(max(_SHARES_PER_MEMBER, -(-_GROUP_SIZE // len(group))), most_shares)
            runs[group] = _Run(len(virtual), shares * len(group))
            if self._as_hpcc_sim:  # which has its next hops by falling number
                numbers = self._topology.numbers
                group = tuple(sorted(group, key=lambda port: -numbers[ports[port].peer]))
            virtual += group * shares
        return virtual, runs

    def _route_entries(
        self, node: int, seed: int, virtual: list[int], routes: Sequence[tuple[_Run, _Prefixes]]
    ) -> list[Entries]:
        planned = [
            entries(VIRTUAL_PORTS, "to_port", {"index": range(len(virtual))}, {"port": virtual})
        ]
        rows = [(*prefix, *run) for run, covered in routes for prefix in covered]
        if direct := [row[:3] for row in rows if row[3] == 1]:
            dst, mask, index = zip(*direct, strict=True)
            planned.append(
                entries(
                    ROUTES, "to_virtual_port", {"dst": dst}, {"index": index}, masks={"dst": mask}
                )
            )
        if spread := [row for row in rows if row[3] > 1]:
            dst, mask, first, count = zip(*spread, strict=True)
            action, params = "to_group", {"first": first, "count": count, "seed": [seed]}
            if self._as_hpcc_sim:
                action = "to_hpcc_sim_group"
                params["seed"] = [self._topology.numbers[node]]
                params["inverse"] = [-(-(2**48) // size) for size in count]
            planned.append(entries(ROUTES, action, {"dst": dst}, params, masks={"dst": mask}))
        return planned

    def entries(self, node: int, seed: int) -> list[Entries]:
        ports = self._topology.ports[node]
        hops = {
            "src_mac": [mac_address(node, number) for number in range(len(ports))],
            "dst_mac": [mac_address(port.peer, port.peer_port) for port in ports],
            "mtu": [self._mtu_bytes],
        }
        next_hops = entries(NEXT_HOPS, "route", {"port": range(len(ports))}, hops)
        return [next_hops, *self.routes(node, seed)]

    def routes(self, node: int, seed: int, detours: Detours | None = None) -> list[Entries]:
        """Its virtual ports, and the routes to them.

        With `detours`, only the virtual ports that lead the wrong way change, so no other flow
        moves. A group that must change for only some of its hosts gets a copy of its run for them.
        """
        groups, of_host = self._groups(node)
        prefixes = {groups[n]: own for n, own in self._prefixes(of_host).items() if groups[n]}
        virtual, runs = self._lay_out(node, list(prefixes))
        if detours is None:
            return self._route_entries(node, seed, virtual, [(runs[g], prefixes[g]) for g in runs])

        kept, of_column = _distinct(detours.choices[node])
        pairs = self._prefixes(of_host * len(kept) + of_column[detours.column_of])
        wanted = {
            (group, kept[label % len(kept)] or group): own
            for label, own in pairs.items()
            if (group := groups[label // len(kept)])
        }
        spare = self._spare_runs.setdefault(node, {})
        versions = Counter(group for group, _ in wanted)
        for group, left in wanted:
            if left != group and versions[group] > 1 and (group, left) not in spare:
                first = len(virtual) + sum(run.size for run in spare.values())
                self._check_room(node, first + runs[group].size)
                spare[group, left] = _Run(first, runs[group].size)

        def narrowed(group: _Group, left: _Group) -> list[int]:
            others, (first, size) = cycle(left), runs[group]
            return [p if p in left else next(others) for p in virtual[first : first + size]]

        virtual += [port for pair in spare for port in narrowed(*pair)]
        for group, left in wanted:
            if (group, left) not in spare:
                first, size = runs[group]
                virtual[first : first + size] = narrowed(group, left)
        routes = [(spare.get(pair, runs[pair[0]]), own) for pair, own in wanted.items()]
        return self._route_entries(node, seed, virtual, routes)
