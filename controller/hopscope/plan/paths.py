"""All the fewest-hop paths of a fabric.

Hosts that are wired alike form a rack, and everything is kept by switch and rack, so the work grows
with the switches and not with the hosts. Switches are numbered from 0 here.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from hopscope.model import units
from hopscope.model.flows import Ints
from hopscope.model.topology import MAX_SWITCHES, Topology
from hopscope.plan.wire import Floats, PathCosts, WireSizes

UNREACHABLE = 127
MAX_SWITCH_RACK_PAIRS = 20_000_000
_CHUNK_PAIRS = 2_000_000  # bounds the temporary arrays


@dataclass(frozen=True)
class FlowPaths:
    port: Ints  # the sender's
    base_rtt_ps: Ints  # on the slowest of the flow's paths
    bdp_bytes: Floats
    ideal_fct_ps: Floats  # alone on the fastest
    busy_ps: Floats  # how long its bytes occupy the slowest link of that path


class Paths:
    """Raises ValueError for a fabric that is too large to plan.

    They avoid the links that are `down`, each given by the node and port of both of its ends.
    """

    def __init__(
        self, topology: Topology, sizes: WireSizes, down: Collection[tuple[int, int]] = ()
    ) -> None:
        self.down = down
        self._topology = topology
        self._sizes = sizes
        hosts = len(topology.hosts)
        nowhere = len(topology.switches)  # one more switch, to which a dead NIC leads
        wiring = [
            [
                (
                    nowhere if (host, number) in down else port.peer - hosts,
                    port.link.rate_bps,
                    port.link.delay_ps,
                )
                for number, port in enumerate(ports)
            ]
            for host, ports in enumerate(topology.ports[:hosts])
        ]
        racks: dict[tuple[tuple[int, int, int], ...], int] = {}
        self.rack_of = np.array([racks.setdefault(tuple(w), len(racks)) for w in wiring])
        shape = nowhere + bool(down), len(racks)
        if shape[0] * shape[1] > MAX_SWITCH_RACK_PAIRS:
            raise ValueError(
                f"{shape[0]:,} switches times {shape[1]:,} differently wired groups of hosts "
                f"are over the limit of {MAX_SWITCH_RACK_PAIRS:,}"
            )

        # By rack and NIC. Racks with fewer NICs than others repeat their first.
        most = max(map(len, racks))
        nics = np.array([[*rack, *rack[:1] * (most - len(rack))] for rack in racks])
        self._nic_exists = np.arange(most) < np.array([len(rack) for rack in racks])[:, None]
        self._nic_switch = nics[..., 0]
        self._nic_costs = self._costs(nics[..., 1], nics[..., 2])

        trunks = [
            (node - hosts, port.peer - hosts, port.link.rate_bps, port.link.delay_ps)
            for node in topology.switch_nodes
            for number, port in enumerate(topology.ports[node])
            if port.peer >= hosts and (node, number) not in down
        ]
        self._from, self._to, rate, delay = np.array(trunks, np.int64).reshape(-1, 4).T
        self._trunk_costs = self._costs(rate, delay)

        # The switches that a packet crosses from here, this one included.
        self.distance = np.full(shape, UNREACHABLE, np.int8)
        self.distance[self._nic_switch, np.arange(len(racks))[:, None]] = 1
        self.distance[nowhere:] = UNREACHABLE
        self._search()
        self._best = self._best_costs()

    def _costs(self, rate_bps: Ints, delay_ps: Ints) -> Floats:
        """A link's delay, time for a byte, the same as a bottleneck, and negated round trip."""
        byte_ps = 8 * units.SECOND / rate_bps
        round_trip = self._sizes.round_trip_ps(rate_bps, delay_ps)
        return np.stack([delay_ps, byte_ps, byte_ps, -round_trip])

    @staticmethod
    def _join(first: Floats, rest: Floats) -> Floats:
        joined = first + rest
        joined[2] = np.maximum(first[2], rest[2])
        return joined

    def _rack_chunks(self) -> Iterator[slice]:
        step = max(1, _CHUNK_PAIRS // max(1, len(self._from)))
        return (slice(first, first + step) for first in range(0, self.distance.shape[1], step))

    def _search(self) -> None:
        for chunk in self._rack_chunks():
            distance = self.distance[:, chunk]
            for hops in range(2, UNREACHABLE):
                found = (distance[self._to] == hops - 1) & (distance[self._from] == UNREACHABLE)
                trunk, rack = np.nonzero(found)
                if not len(trunk):
                    break
                distance[self._from[trunk], rack] = hops

    def _steps(self, inward: bool) -> Iterator[tuple[Ints, Ints]]:
        """The trunks that lead toward each rack, one distance at a time."""
        order = range(2, int(self.distance[self.distance != UNREACHABLE].max(initial=1)) + 1)
        for chunk in self._rack_chunks():
            here, there = self.distance[self._from, chunk], self.distance[self._to, chunk]
            for hops in reversed(order) if inward else order:
                trunk, rack = np.nonzero((here == hops) & (there == hops - 1))
                yield trunk, rack + chunk.start

    def _best_costs(self) -> Floats:
        best = np.full((4, *self.distance.shape), np.inf)
        racks = self.distance.shape[1]

        def offer(switch: Ints, rack: Ints, costs: Floats) -> None:
            for kept, offered in zip(best, costs, strict=True):
                np.minimum.at(kept.reshape(-1), (switch * racks + rack).ravel(), offered.ravel())

        offer(self._nic_switch, np.arange(racks)[:, None], self._nic_costs)
        for trunk, rack in self._steps(inward=False):
            costs = self._join(self._trunk_costs[:, trunk], best[:, self._to[trunk], rack])
            offer(self._from[trunk], rack, costs)
        return best

    @property
    def longest(self) -> int:
        """The most switches between two hosts that have a path."""
        nearest = (self.distance[nics].min(axis=0) for nics in self._nic_switch)
        return max(int(row[row != UNREACHABLE].max(initial=0)) for row in nearest)

    @cached_property
    def base_rtt_ps(self) -> int:
        """The longest round trip of a full packet and its ACK through the idle fabric."""
        onward = np.where(self.distance == UNREACHABLE, 0, self._best[3]).min(axis=1)
        return round(-float((self._nic_costs[3] + onward[self._nic_switch]).min()))

    def switches_between(self, src: Ints, dst: Ints) -> Ints:
        distance = self.distance[self._nic_switch[self.rack_of[src]], self.rack_of[dst][:, None]]
        return np.asarray(distance.min(axis=1), np.int64)

    def _usable_nics(self, src: Ints, dst: Ints) -> NDArray[np.bool_]:
        distance = self.distance[self._nic_switch[self.rack_of[src]], self.rack_of[dst][:, None]]
        nearest = distance == distance.min(axis=1, keepdims=True)
        return np.asarray(nearest & self._nic_exists[self.rack_of[src]])

    def sender_ports(self, src: Ints, dst: Ints, spread: Ints, kept: Ints | None = None) -> Ints:
        """`spread` picks among a sender's NICs, in turn. One in `kept` stays if it still serves."""
        usable = self._usable_nics(src, dst)
        turn = spread % usable.sum(axis=1)
        port = np.argmax(np.cumsum(usable, axis=1) > turn[:, None], axis=1)
        return port if kept is None else np.where(usable[np.arange(len(src)), kept], kept, port)

    def _path_costs(self, src: Ints, dst: Ints) -> PathCosts:
        onward = self._best[:, self._nic_switch[self.rack_of[src]], self.rack_of[dst][:, None]]
        costs = self._join(self._nic_costs[:, self.rack_of[src]], onward)
        delay, byte, bottleneck, negated = np.where(self._usable_nics(src, dst), costs, np.inf).min(
            axis=2
        )
        exit_byte = self._nic_costs[1].min(axis=1)[self.rack_of[dst]]
        return PathCosts(delay, byte, bottleneck, -negated, exit_byte)

    def of_flows(self, src: Ints, dst: Ints, size_bytes: Ints, spread: Ints) -> FlowPaths:
        """See `sender_ports` for `spread`."""
        path = self._path_costs(src, dst)
        return FlowPaths(
            self.sender_ports(src, dst, spread),
            np.ceil(path.round_trip).astype(np.int64),
            path.round_trip / path.bottleneck_byte,
            self._sizes.ideal_fct_ps(size_bytes, path),
            self._sizes.flow_bytes(size_bytes)[0] * path.bottleneck_byte,
        )

    def largest_of_pairs(self) -> tuple[int, int]:
        """The longest round trip between two hosts, and the largest bandwidth-delay product."""
        _, hosts, members = np.unique(self.rack_of, return_index=True, return_counts=True)
        if len(hosts) > MAX_SWITCHES:
            raise ValueError(
                f"{len(hosts):,} differently wired groups of hosts "
                f"are over the limit of {MAX_SWITCHES:,}"
            )
        rtt_ps = bdp_bytes = 0.0
        for host, alike in zip(hosts, members, strict=True):
            others = hosts if alike > 1 else hosts[hosts != host]
            path = self._path_costs(np.full(len(others), host), others)
            rtt_ps = max(rtt_ps, path.round_trip.max())
            bdp_bytes = max(bdp_bytes, (path.round_trip / path.bottleneck_byte).max())
        return round(rtt_ps), int(bdp_bytes + 1e-6)

    def crossings(self, src: Ints, dst: Ints) -> Floats:
        """How many of these flows each switch is expected to carry, with even spreading."""
        load = np.zeros(self.distance.shape)
        usable = self._usable_nics(src, dst)
        entry = self._nic_switch[self.rack_of[src]], self.rack_of[dst][:, None]
        np.add.at(load, entry, usable / usable.sum(axis=1, keepdims=True))
        for trunk, rack in self._steps(inward=True):
            _, place, choices = np.unique(
                self._from[trunk] * load.shape[1] + rack, return_inverse=True, return_counts=True
            )
            np.add.at(load, (self._to[trunk], rack), load[self._from[trunk], rack] / choices[place])
        return np.asarray(load.sum(axis=1))

    def next_ports(self, node: int) -> NDArray[np.bool_]:
        """By port and rack: whether the port of this switch leads to a switch that is nearer."""
        hosts = len(self._topology.hosts)
        peers = np.array([port.peer - hosts for port in self._topology.ports[node]])
        nearer = self.distance[np.maximum(peers, 0)] == self.distance[node - hosts] - 1
        up = [(node, number) not in self.down for number in range(len(peers))]
        return np.asarray(nearer & ((peers >= 0) & up)[:, None])
