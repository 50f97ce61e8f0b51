"""Dahu's routes (Radhakrishnan, 2014, section 4.4.2): few port groups, and two bitmaps a prefix.

A prefix's group has all the ports that it may ever use. On a HyperX that makes one group for plain
routing, and one for each set of offset dimensions for constrained routing. A dead link changes
bitmaps and no group, so only the flows that took it move.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from hopscope.model.balance import Dahu
from hopscope.model.flows import Ints
from hopscope.model.shortest_paths import Choices
from hopscope.model.topology import Topology
from hopscope.plan.nodes import AllowedPorts, NodePlan, Route, Routes
from hopscope.plan.paths import Paths
from hopscope.plan.routing.detours import Avoided, Detours, check_size
from hopscope.plan.routing.policies import Policy
from hopscope.plan.routing.routes import Group, Routing, Run, distinct_groups

# These two are those of p4src/v1model/dahu.p4.
PORTS, LOAD_WORDS = 128, 2**15
_SHARES_PER_MEMBER, _LARGEST_GROUP = 32, 1024


def load_words(routes: Routes) -> int:
    """How many of the switch's counters its routes use. That is whole readouts of 16 words."""
    bitmaps = max(
        (route.allowed.number + 1 for route in routes.prefixes if route.allowed), default=0
    )
    return -(-(PORTS + len(routes.virtual_ports) + bitmaps) // 16) * 16


@dataclass
class DahuRouting(Routing):
    settings: Dahu = field(default_factory=Dahu)
    whole: "DahuRouting | None" = None  # with no link down

    @classmethod
    def of(
        cls,
        topology: Topology,
        paths: Paths,
        policy: type[Policy],
        nodes: Sequence[NodePlan],
        settings: Dahu,
    ) -> Self:
        """Raises ValueError."""
        check_size(topology, paths)
        routing = cls(topology, paths, policy, nodes, settings=settings)
        routing.whole = routing
        for node in topology.managed_switches:
            highest = max((nodes[node].ports[place] for place in routing._trunks(node)), default=0)
            if highest >= PORTS:
                raise ValueError(
                    f"Dahu's bitmaps have the ports below {PORTS}, and {topology.names[node]} has "
                    f"a switch at port {highest}"
                )
        return routing

    def _trunks(self, node: int) -> Group:
        ports = enumerate(self.topology.ports[node])
        return tuple(place for place, port in ports if not self.topology.is_host(port.peer))

    @cached_property
    def _choices(self) -> dict[int, Choices]:
        return {node: self.policy.next_ports(node) for node in self.topology.switch_nodes}

    def _longer(self, node: int, detours: Detours | None) -> tuple[list[Group], Ints]:
        """The sets of ports for deroutings, and which of them each host has. The neighbour must
        have a way on that does not lead back here. Where repair would avoid all shortest ports, the
        set has those too."""
        topology, choices = self.topology, detours.choices if detours else self._choices
        racks = detours.racks if detours else slice(None)
        distance, hosts = self.paths.distance, len(topology.hosts)
        longer = np.zeros_like(choices[node])
        for place in self._trunks(node) if self.settings.deroutings else ():
            peer = topology.ports[node][place].peer
            if peer in topology.blackboxes or (node, place) in self.paths.down:
                continue
            onward = np.delete(choices[peer], topology.ports_toward(peer, node), axis=0)
            longer[place] = onward.any(axis=0) & ~choices[node][place]
            if self.settings.constrained:
                longer[place] &= (distance[peer - hosts] == distance[node - hosts])[racks]
        longer &= choices[node].any(axis=0)
        if detours:
            longer &= (clear := detours.clear_ports(node))
            longer |= (
                choices[node] & ~clear & longer.any(axis=0) & ~(choices[node] & clear).any(axis=0)
            )
        groups, of_column = distinct_groups(longer)
        return groups, of_column[detours.column_of if detours else self.paths.rack_of]

    def helps(self, detours: Detours, avoided: Avoided, src: int, dst: int) -> bool:
        longer = (self._longer(node, detours) for node, _ in avoided.ports)
        return detours.helps(avoided, src, dst) or all(sets[of[dst]] for sets, of in longer)

    def _sets(self, node: int, detours: Detours | None) -> tuple[list[tuple[Group, Group]], Ints]:
        """The pairs of shortest and longer ports, and which of them each host has."""
        groups, of_host = self._groups(node)
        kept: list[Group] = [()]
        kept_of_host = np.zeros_like(of_host)
        if detours:
            kept, of_column = distinct_groups(detours.choices[node])
            kept_of_host = of_column[detours.column_of]
        longer, longer_of_host = self._longer(node, detours)
        labels = np.stack([of_host, kept_of_host, longer_of_host], axis=1)
        distinct, label_of_host = np.unique(labels, axis=0, return_inverse=True)
        pairs = [(kept[k] or groups[g], longer[n]) for g, k, n in distinct.tolist()]
        return pairs, label_of_host.ravel()

    def _dahu_runs(self, node: int, groups: Sequence[Group]) -> tuple[list[int], dict[Group, Run]]:
        """A group is shuffled, so that what a barred port would get goes to all the others."""
        virtual, runs = list(range(len(self.topology.ports[node]))), {}
        random = np.random.default_rng(self.nodes[node].seed)
        for group in dict.fromkeys(filter(None, groups)):
            members = self.policy.members(node, group)
            shares = max(min(_SHARES_PER_MEMBER, _LARGEST_GROUP // len(members)), 1)
            runs[group] = (
                Run(len(virtual), shares * len(members)) if group[1:] else Run(group[0], 1)
            )
            virtual += random.permutation(members * shares).tolist() if group[1:] else ()
        return virtual, runs

    def _routes_of(self, node: int, detours: Detours | None) -> Routes:
        if node in self.topology.blackboxes:
            return super()._routes_of(node, detours)
        assert self.whole is not None
        planned, trunks = self.nodes[node], self._trunks(node)
        usual, usual_of_host = self.whole._sets(node, None)
        is_usual = self is self.whole and detours is None
        pairs, of_host = (usual, usual_of_host) if is_usual else self._sets(node, detours)
        groups = [tuple(sorted({*shortest, *longer})) for shortest, longer in usual]

        wanted: list[tuple[Group, tuple[int, ...], list[tuple[int, int]]]] = []
        for label, prefixes in self._prefixes(node, of_host * len(usual) + usual_of_host).items():
            (shortest, longer), group = pairs[label // len(usual)], groups[label % len(usual)]
            if shortest and shortest[0] not in trunks:  # toward a host
                wanted.append((shortest, (), prefixes))
            elif shortest:
                bitmaps = (
                    sum(1 << planned.ports[p] for p in ports) for ports in (shortest, longer)
                )
                fits = {*shortest, *longer} <= {*group}
                wanted.append((group if fits else trunks, tuple(bitmaps), prefixes))
        virtual, runs = self._dahu_runs(node, [*groups, *(group for group, _, _ in wanted)])
        distinct = dict.fromkeys(bitmaps for _, bitmaps, _ in wanted if bitmaps)
        allowed = {pair: AllowedPorts(pair[0], pair[1], n) for n, pair in enumerate(distinct)}
        routes = Routes(
            [
                Route(*prefix, *runs[group], allowed[bitmaps] if bitmaps else None)
                for group, bitmaps, prefixes in wanted
                for prefix in prefixes
            ],
            [planned.ports[place] for place in virtual],
            self.policy.hash_seed(node, planned.seed),
        )
        if load_words(routes) > LOAD_WORDS:
            raise ValueError(
                f"Dahu's groups and bitmaps on {planned.name} are over the limit of {LOAD_WORDS:,} "
                "counters; `constrained: false` needs fewer"
            )
        return routes
