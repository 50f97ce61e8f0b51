"""All the fewest-hop paths of a fabric.

Hosts that are wired alike form a rack, and everything is kept by switch and rack, so the work grows
with the switches and not with the hosts. Switches are numbered from 0 here.
"""

from collections.abc import Collection
from functools import cached_property
from itertools import cycle
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hopscope.model.flows import Ints
from hopscope.model.topology import Topology
from hopscope.system import _native

Floats = NDArray[np.float64]
Choices = NDArray[np.bool_]  # by port, and by column of destinations

UNREACHABLE = 127
MAX_SWITCH_RACK_PAIRS = 20_000_000

# Of NICs that are equally near to a receiver, a sender takes those of the first kind that it has.
_DIRECT, _INSIDE, _OUTER = _KINDS = range(3)


class Demand(NamedTuple):
    """Each host sends to each other one the product of these two, by host, in bit/s."""

    sent: Floats  # the same for hosts that are wired alike
    received: Floats


class LinkLoads(NamedTuple):
    """For each direction of each link."""

    source: Ints  # nodes
    target: Ints
    share: Floats  # of its rate


class ShortestPaths:
    """Raises ValueError for a fabric that is too large to plan.

    They avoid the links that are `down`, each given by the node and port of both of its ends.
    """

    def __init__(self, topology: Topology, down: Collection[tuple[int, int]] = ()) -> None:
        self.down = down
        self._topology = topology
        hosts = len(topology.hosts)
        # A link between two hosts counts as one more switch, and so does the end of a dead NIC.
        direct = {link: len(topology.switches) + n for n, link in enumerate(topology.direct_links)}
        nowhere, inside = len(topology.switches) + len(direct), topology.servers.inside
        wiring = [
            [
                (
                    nowhere
                    if (host, number) in down
                    else direct[topology.link_at[host][number]]
                    if port.peer < hosts
                    else port.peer - hosts,
                    port.link.rate_bps,
                    port.link.delay_ps,
                    _DIRECT
                    if port.peer < hosts
                    else _INSIDE
                    if number in inside.get(host, ())
                    else _OUTER,
                    port.peer * (port.peer < hosts),
                )
                for number, port in enumerate(ports)
            ]
            for host, ports in enumerate(topology.ports[:hosts])
        ]
        racks: dict[tuple[tuple[int, ...], ...], int] = {}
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
        self._nic_bps, self._nic_delay_ps = nics[..., 1], nics[..., 2]
        self._nic_kind, self._nic_peer = nics[..., 3], nics[..., 4]
        self._nic_is_direct = self._nic_kind == _DIRECT

        trunks = [
            (node - hosts, port.peer - hosts, port.link.rate_bps, port.link.delay_ps)
            for node in topology.switch_nodes
            for number, port in enumerate(topology.ports[node])
            if port.peer >= hosts and (node, number) not in down
        ]
        columns = np.array(trunks, np.int64).reshape(-1, 4).T
        self._from, self._to, self._trunk_bps, self._trunk_delay_ps = columns

        # The switches that a packet crosses from here, this one included.
        self.distance = np.full(shape, UNREACHABLE, np.int8)
        self.distance[self._nic_switch, np.arange(len(racks))[:, None]] = 1
        self.distance[nowhere:] = UNREACHABLE
        first = np.searchsorted(self._from, np.arange(shape[0] + 1))
        self._search(np.split(self._to, first[1:-1]))
        # As the native functions take it.
        self._graph = first.astype(np.int32), self._to.astype(np.int32), self.distance.T.copy()

    def _search(self, peers: list[Ints]) -> None:
        """Bellman and Ford's, for all racks at once, back and forth over the switches."""
        distance, due = self.distance, np.ones(len(peers), bool)
        for order in cycle([range(len(peers)), range(len(peers) - 1, -1, -1)]):
            if not due.any():
                return
            for switch in (switch for switch in order if due[switch]):
                due[switch] = False
                onward = distance[peers[switch]].min(axis=0, initial=UNREACHABLE - 1) + 1
                if (onward < distance[switch]).any():
                    np.minimum(distance[switch], onward, out=distance[switch])
                    due[peers[switch]] = True

    @property
    def longest(self) -> int:
        """The most switches between two hosts that have a path."""
        nearest = (self.distance[nics].min(axis=0) for nics in self._nic_switch)
        return max(int(row[row != UNREACHABLE].max(initial=0)) for row in nearest)

    def switches_between(self, src: Ints, dst: Ints) -> Ints:
        distance = self.distance[self._nic_switch[self.rack_of[src]], self.rack_of[dst][:, None]]
        return np.asarray(distance.min(axis=1), np.int64)

    def _usable_nics(self, src: Ints, dst: Ints) -> NDArray[np.bool_]:
        distance = self.distance[self._nic_switch[self.rack_of[src]], self.rack_of[dst][:, None]]
        rank = len(_KINDS) * distance.astype(np.int16) + self._nic_kind[self.rack_of[src]]
        nearest = rank == rank.min(axis=1, keepdims=True)
        return np.asarray(nearest & self._nic_exists[self.rack_of[src]])

    def sender_ports(self, src: Ints, dst: Ints, spread: Ints, kept: Ints | None = None) -> Ints:
        """`spread` picks among a sender's NICs, in turn. One in `kept` stays if it still serves."""
        usable = self._usable_nics(src, dst)
        turn = spread % usable.sum(axis=1)
        port = np.argmax(np.cumsum(usable, axis=1) > turn[:, None], axis=1)
        return port if kept is None else np.where(usable[np.arange(len(src)), kept], kept, port)

    def _spread(self, load: Floats) -> Floats:
        """Spreads `load`, by switch and rack, evenly over the next hops, and adds it at each switch
        on its way. Gives what each trunk carries."""
        return _native.spread_load(*self._graph, load.T)

    def crossings(self, src: Ints, dst: Ints) -> Floats:
        """How many of these flows each switch is expected to carry, with even spreading."""
        load = np.zeros(self.distance.shape, order="F")
        usable = self._usable_nics(src, dst)
        entry = self._nic_switch[self.rack_of[src]], self.rack_of[dst][:, None]
        np.add.at(load, entry, usable / usable.sum(axis=1, keepdims=True))
        self._spread(load)
        return np.asarray(load.sum(axis=1))

    def link_loads(self, demand: Demand) -> LinkLoads:
        """With even spreading. Links come in the same order for any demand."""
        racks = self.distance.shape[1]
        sent, received = (np.bincount(self.rack_of, array, racks) for array in demand)
        load = np.zeros(self.distance.shape, order="F")

        # Racks that differ only in rates and delays choose among their NICs alike.
        attached = np.where(self._nic_exists, self._nic_switch, -1)
        sites, first_racks, site_of = np.unique(attached, True, True, axis=0)
        site_of = site_of.reshape(-1)
        by_nic = np.zeros(sites.shape)
        for site, rate in enumerate(np.bincount(site_of, sent)):
            switches = sites[site][sites[site] >= 0]
            kinds = self._nic_kind[first_racks[site], : len(switches), None]
            rank = len(_KINDS) * self.distance[switches].astype(np.int16) + kinds
            nearest = rank == rank.min(axis=0)
            shares = nearest / nearest.sum(axis=0) * received
            for switch_number, share in zip(switches, shares, strict=True):
                load[switch_number] += rate * share
            by_nic[site, : len(switches)] = shares.sum(axis=1)

        # That had each host send to itself too, over its nearest NICs.
        host, nic = np.nonzero(self._nic_exists[self.rack_of])
        rack = self.rack_of[host]
        switch = self._nic_switch[rack, nic]
        loops = self._usable_nics(*[np.arange(len(self.rack_of))] * 2)
        to_itself = (demand.sent * demand.received / loops.sum(axis=1))[host] * loops[host, nic]
        up = demand.sent[host] * by_nic[site_of[rack], nic] - to_itself

        carried = self._spread(load)
        parallel = (attached[rack] == switch[:, None]).sum(axis=1)
        wanted = demand.received[host] / np.maximum(received[rack], np.finfo(float).tiny)
        down = load[switch, rack] * wanted / parallel - to_itself

        hosts, nic_bps = len(self.rack_of), self._nic_bps[rack, nic]
        peer = np.where(self._nic_is_direct[rack, nic], self._nic_peer[rack, nic], hosts + switch)
        return LinkLoads(
            np.concatenate([host, hosts + self._from, peer]),
            np.concatenate([peer, hosts + self._to, host]),
            np.concatenate([up / nic_bps, carried / self._trunk_bps, down / nic_bps]),
        )

    @cached_property
    def tiers(self) -> list[int]:
        """By node: 0 for a host, 1 for a switch that has hosts, and so on."""
        return [0] * len(self.rack_of) + [int(hops) for hops in self.distance.min(axis=1)]

    def next_ports(self, node: int) -> Choices:
        """By port and rack: whether the port of this switch leads to a switch that is nearer."""
        hosts = len(self._topology.hosts)
        peers = np.array([port.peer - hosts for port in self._topology.ports[node]])
        nearer = self.distance[np.maximum(peers, 0)] == self.distance[node - hosts] - 1
        up = [(node, number) not in self.down for number in range(len(peers))]
        return np.asarray(nearer & ((peers >= 0) & up)[:, None])
