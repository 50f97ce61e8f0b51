"""What the fewest-hop paths of a fabric cost: round trips and ideal times."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np
from numpy.typing import NDArray

from hopscope.model import units
from hopscope.model.flows import Ints
from hopscope.model.shortest_paths import UNREACHABLE, ShortestPaths
from hopscope.model.topology import Topology
from hopscope.model.wire import Floats, PathCosts, WireSizes
from hopscope.system import _native


@dataclass(frozen=True)
class FlowPaths:
    port: Ints  # the sender's
    base_rtt_ps: Ints  # on the slowest of the flow's paths
    bdp_bytes: Floats
    ideal_fct_ps: Floats  # alone on the fastest
    busy_ps: Floats  # how long its bytes occupy the slowest link of that path
    return_ps: Floats  # of an ACK
    handshake_ps: Floats  # the part of the ideal time that opens the connection


class Paths(ShortestPaths):
    def __init__(
        self, topology: Topology, sizes: WireSizes, down: Collection[tuple[int, int]] = ()
    ) -> None:
        super().__init__(topology, down)
        self._sizes = sizes
        self._nic_costs = self._costs(self._nic_bps, self._nic_delay_ps)
        self._nic_costs[[0, 1, 3]] /= 1 + self._nic_is_direct  # Each host has half of such a link.
        edges, edge_of = np.unique(self._nic_switch, return_inverse=True)
        self._nic_edge = edge_of.reshape(self._nic_switch.shape)
        least = _native.least_costs(
            *self._graph,
            self._costs(self._trunk_bps, self._trunk_delay_ps).T.copy(),
            self._nic_switch.astype(np.int32),
            self._nic_costs.transpose(1, 2, 0).copy(),
            edges.astype(np.int32),
        )
        self._best = least.T  # by cost, by switch among those that have hosts, and by rack
        self._reaches = self.distance[edges] != UNREACHABLE

    def without(self, down: Collection[tuple[int, int]]) -> "Paths":
        return Paths(self._topology, self._sizes, down)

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

    @cached_property
    def base_rtt_ps(self) -> int:
        """The longest round trip of a full packet and its ACK through the idle fabric."""
        onward = np.where(self._reaches, self._best[3], 0).min(axis=1)
        return round(-float((self._nic_costs[3] + onward[self._nic_edge]).min()))

    def path_costs(self, src: Ints, dst: Ints) -> PathCosts:
        onward = self._best[:, self._nic_edge[self.rack_of[src]], self.rack_of[dst][:, None]]
        costs = self._join(self._nic_costs[:, self.rack_of[src]], onward)
        delay, byte, bottleneck, negated = np.where(self._usable_nics(src, dst), costs, np.inf).min(
            axis=2
        )
        # The same two hosts' way back starts with the links on which this one can end.
        exits = self._nic_costs[2][self.rack_of[dst]]
        if self._topology.servers.inside:
            exits = np.where(self._usable_nics(dst, src), exits, np.inf)
        exit_byte = exits.min(axis=1)
        return PathCosts(delay, byte, bottleneck, -negated, exit_byte)

    def of_flows(
        self,
        src: Ints,
        dst: Ints,
        size_bytes: Ints,
        spread: Ints,
        has_int: NDArray[np.bool_] | None = None,
    ) -> FlowPaths:
        """See `sender_ports` for `spread`. By default all have the INT header, or none."""
        path, sizes = self.path_costs(src, dst), self._sizes
        ideal_ps, wire_bytes = sizes.ideal_fct_ps(size_bytes, path), sizes.flow_bytes(size_bytes)[0]
        # The fabric's sizes are those of its longest headers.
        ipv6, with_int = (
            self._topology.uses_ipv6(src, dst),
            sizes.uses_int if has_int is None else has_int,
        )
        for is_ipv6, uses_int in product((False, True), repeat=2):
            own, chosen = (
                replace(sizes, ipv6=is_ipv6, uses_int=uses_int),
                (ipv6 == is_ipv6) & (with_int == uses_int),
            )
            if own != sizes and chosen.any():
                ideal_ps = np.where(chosen, own.ideal_fct_ps(size_bytes, path), ideal_ps)
                wire_bytes = np.where(chosen, own.flow_bytes(size_bytes)[0], wire_bytes)
        return FlowPaths(
            self.sender_ports(src, dst, spread),
            np.ceil(path.round_trip).astype(np.int64),
            path.round_trip / path.bottleneck_byte,
            ideal_ps,
            wire_bytes * path.bottleneck_byte,
            path.delay + sizes.ack_bytes * path.byte,
            sizes.handshake_ps(path),
        )
