"""A switch's routes: aggregated prefixes that point at Dahu's port groups.

Virtual port p is always port p, for routes with one way to go. Each group then has a run of its
own, several for each member, so that traffic can be moved in small shares.
"""

import numpy as np

from hopscope.model.scenario import Scenario
from hopscope.plan.entries import Entries, entries
from hopscope.plan.paths import Paths
from hopscope.plan.prefixes import cover_labels

ROUTES = "ingress.routing.routes"
_VIRTUAL_PORTS = "ingress.routing.virtual_ports"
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
        entries(_VIRTUAL_PORTS, "to_port", {"index": port}, {"port": port}),
        entries(NEXT_HOPS, "bridge", {"port": port}, {"mtu": 2**32 - 1}),
    ]


class Router:
    def __init__(self, scenario: Scenario, paths: Paths, mtu_bytes: int) -> None:
        self._topology = topology = scenario.topology
        self._as_hpcc_sim = scenario.profile.ecmp == "hpcc-sim"
        self._paths = paths
        self._mtu_bytes = mtu_bytes
        self._order = np.argsort([host.address for host in topology.hosts])
        self._addresses = [topology.hosts[host].address for host in self._order]

    def _prefixes(self, node: int) -> dict[tuple[int, ...], list[tuple[int, int]]]:
        """The prefixes that lead to each set of ports."""
        choices = np.ascontiguousarray(self._paths.next_ports(node).T)
        labels: dict[bytes, int] = {}
        of_rack = np.array([labels.setdefault(row.tobytes(), len(labels)) for row in choices])
        groups = [tuple(np.flatnonzero(np.frombuffer(row, bool)).tolist()) for row in labels]
        of_host = of_rack[self._paths.rack_of]
        ports = self._topology.ports[node]
        for peer in dict.fromkeys(port.peer for port in ports if self._topology.is_host(port.peer)):
            toward = self._topology.ports_toward(node, peer)
            if live := tuple(port for port in toward if (node, port) not in self._paths.down):
                of_host[peer] = len(groups)
                groups.append(live)

        found: dict[tuple[int, ...], list[tuple[int, int]]] = {}
        for value, mask, label in cover_labels(self._addresses, of_host[self._order]):
            if groups[label]:
                found.setdefault(groups[label], []).append((value, mask))
        return found

    def entries(self, node: int, seed: int) -> list[Entries]:
        ports = self._topology.ports[node]
        prefixes = self._prefixes(node)
        members = sum(len(group) for group in prefixes if len(group) > 1)
        most_shares = (_MAX_VIRTUAL_PORTS - len(ports)) // max(members, 1)
        if most_shares == 0:
            name = self._topology.names[node]
            raise ValueError(
                f"{name} needs more than the limit of {_MAX_VIRTUAL_PORTS:,} virtual ports"
            )

        virtual = list(range(len(ports)))
        direct, spread = [], []
        for group, covered in prefixes.items():
            if len(group) == 1:
                direct += [(*prefix, group[0]) for prefix in covered]
            else:
                shares = min(max(_SHARES_PER_MEMBER, -(-_GROUP_SIZE // len(group))), most_shares)
                spread += [(*prefix, len(virtual), shares * len(group)) for prefix in covered]
                if self._as_hpcc_sim:  # which has its next hops by falling number
                    numbers = self._topology.numbers
                    group = tuple(sorted(group, key=lambda port: -numbers[ports[port].peer]))
                virtual += group * shares

        hops = {
            "src_mac": [mac_address(node, number) for number in range(len(ports))],
            "dst_mac": [mac_address(port.peer, port.peer_port) for port in ports],
            "mtu": [self._mtu_bytes],
        }
        planned = [
            entries(NEXT_HOPS, "route", {"port": range(len(ports))}, hops),
            entries(_VIRTUAL_PORTS, "to_port", {"index": range(len(virtual))}, {"port": virtual}),
        ]
        if direct:
            dst, mask, index = zip(*direct, strict=True)
            planned.append(
                entries(
                    ROUTES, "to_virtual_port", {"dst": dst}, {"index": index}, masks={"dst": mask}
                )
            )
        if spread:
            dst, mask, first, count = zip(*spread, strict=True)
            action, params = "to_group", {"first": first, "count": count, "seed": [seed]}
            if self._as_hpcc_sim:
                action = "to_hpcc_sim_group"
                params["seed"] = [self._topology.numbers[node]]
                params["inverse"] = [-(-(2**48) // size) for size in count]
            planned.append(entries(ROUTES, action, {"dst": dst}, params, masks={"dst": mask}))
        return planned
