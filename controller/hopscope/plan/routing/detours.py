"""The paths of a policy that are left when some links are avoided.

Next hops are only ever taken away, so no mixture of old and new routes can loop. A switch that
would be left with none keeps those that it had, and those before it go elsewhere if they can.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hopscope.model.topology import Topology
from hopscope.plan.paths import Paths
from hopscope.plan.routing.policies import Policy

MAX_PORT_RACK_PAIRS = 200_000_000


class Avoided(NamedTuple):
    """Ports of our switches, each as its node and its place there. They go together."""

    ports: frozenset[tuple[int, int]]
    host: int | None = None  # only on the way to this one


def check_size(topology: Topology, paths: Paths) -> None:
    """Raises ValueError for a fabric too large for detours."""
    ports = sum(len(topology.ports[node]) for node in topology.switch_nodes)
    if ports * paths.distance.shape[1] > MAX_PORT_RACK_PAIRS:
        raise ValueError(f"switch ports times racks are over the limit of {MAX_PORT_RACK_PAIRS:,}")


class Detours:
    """Where not all of `avoided` can be, the earlier ones win."""

    def __init__(self, topology: Topology, policy: Policy, avoided: Sequence[Avoided]) -> None:
        self._topology, paths = topology, policy.paths
        # A column for each rack, and one more for each host that is singled out.
        singled = sorted({part.host for part in avoided if part.host is not None})
        racks = np.append(np.arange(paths.distance.shape[1]), paths.rack_of[singled])
        self.column_of = paths.rack_of.copy()
        self.column_of[singled] = np.arange(len(racks) - len(singled), len(racks))
        self.choices = {node: policy.next_ports(node)[:, racks] for node in topology.switch_nodes}
        self._peers = {
            node: np.array([port.peer for port in topology.ports[node]]) for node in self.choices
        }
        self.racks = racks  # of each column
        self._columns = len(racks)
        self._clear = {part: self._avoid(part) for part in avoided}

    def _avoid(self, avoided: Avoided) -> NDArray[np.bool_]:
        """Gives, by node and column, whether the way on from there now avoids it."""
        columns = slice(None) if avoided.host is None else self.column_of[avoided.host]
        usable = {node: choices.copy() for node, choices in self.choices.items()}
        for node, port in avoided.ports:
            usable[node][port, columns] = False
        clear = np.ones((len(self._topology.names), self._columns), bool)
        changed = True
        while changed:
            before = clear.copy()
            for node, choices in self.choices.items():
                usable[node] &= clear[self._peers[node]]
                if node in self._topology.blackboxes:  # it takes any of its next hops
                    clear[node] = (usable[node] == choices).all(axis=0)
                else:
                    clear[node] = usable[node].any(axis=0) | ~choices.any(axis=0)
            changed = not np.array_equal(before, clear)
        for node in self._topology.managed_switches:
            self.choices[node] = np.where(clear[node], usable[node], self.choices[node])
        return clear

    def clear_ports(self, node: int) -> NDArray[np.bool_]:
        """By port and column: whether any way out by it, and on from there, avoids them all."""
        ports = np.ones_like(self.choices[node])
        for avoided, clear in self._clear.items():
            columns = slice(None) if avoided.host is None else self.column_of[avoided.host]
            ports &= clear[self._peers[node]]
            ports[[port for at, port in avoided.ports if at == node], columns] = False
        return ports

    def helps(self, avoided: Avoided, src: int, dst: int) -> bool:
        """Whether a packet between these hosts can go around it."""
        firsts = [port.peer for port in self._topology.ports[src]]
        return bool(self._clear[avoided][firsts, self.column_of[dst]].any())
