"""The servers of a topology: hosts that are joined by fast links of their own, as GPUs are."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from hopscope.model.flows import Ints
from hopscope.model.graphs import connected_groups

if TYPE_CHECKING:
    from hopscope.model.topology import Topology


class Servers:
    """A link is inside a server if it joins two hosts. So is one to a switch that has only hosts,
    if its host has a slower link, and none as fast to a switch that leads further. Any other host
    is a server by itself."""

    def __init__(self, topology: "Topology") -> None:
        hosts, ports = len(topology.hosts), topology.ports
        lone = {n for n in topology.switch_nodes if all(port.peer < hosts for port in ports[n])}
        self.inside: dict[int, list[int]] = {}  # by host: such ports
        for host, of_host in enumerate(ports[:hosts]):
            outer_bps = [p.link.rate_bps for p in of_host if p.peer >= hosts and p.peer not in lone]
            if len(outer_bps) < len(of_host):
                nic_bps = max(outer_bps, default=min(port.link.rate_bps for port in of_host))
                self.inside[host] = [
                    number
                    for number, (link, peer, _) in enumerate(of_host)
                    if peer < hosts or (peer in lone and link.rate_bps > nic_bps)
                ]
        joined: dict[int, list[int]] = {}
        self._outer = np.array([len(of_host) for of_host in ports[:hosts]])
        self._to_switches = np.zeros(hosts, np.int64)
        self._to_hosts: dict[tuple[int, int], int] = {}
        for host, numbers in self.inside.items():
            self._outer[host] -= len(numbers)
            for peer in (ports[host][number].peer for number in numbers):
                joined.setdefault(host, []).append(peer)
                joined.setdefault(peer, []).append(host)
                if peer < hosts:
                    self._to_hosts[host, peer] = self._to_hosts.get((host, peer), 0) + 1
                else:
                    self._to_switches[host] += 1
        self.of_host = np.arange(hosts)  # the server's first host
        for group in connected_groups(sorted(joined), joined.__getitem__):
            self.of_host[[node for node in group if node < hosts]] = min(group)

    def ports(self, src: Ints, dst: Ints, leave_server: ArrayLike) -> Ints:
        """The ports over which each sender can spread what it sends."""
        inner = self._to_switches[src]
        if self._to_hosts:
            pairs = zip(src.tolist(), dst.tolist(), strict=True)
            direct = np.array([self._to_hosts.get(pair, 0) for pair in pairs], np.int64)
            inner = np.where(direct > 0, direct, inner)
        leaves = np.logical_or(leave_server, inner == 0)
        return np.maximum(np.where(leaves, self._outer[src], inner), 1)
