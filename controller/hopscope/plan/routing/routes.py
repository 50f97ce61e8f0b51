"""Turns a policy's next hops into each switch's aggregated prefixes and port groups.

The first virtual ports are the switch's ports in their order, for routes with one way to go. Each
group then has a run of its own.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import cycle, groupby
from typing import NamedTuple

import numpy as np

from hopscope.model.addresses import address_bits, is_ipv6
from hopscope.model.flows import Ints
from hopscope.model.shortest_paths import Choices
from hopscope.model.topology import Topology
from hopscope.plan.nodes import NodePlan, Route, Routes
from hopscope.plan.paths import Paths
from hopscope.plan.routing.detours import Avoided, Detours
from hopscope.plan.routing.policies import Policy
from hopscope.plan.routing.prefixes import Cover, Prefix

_MAX_VIRTUAL_PORTS = 65_535
_GROUP_SIZE = 64
_SHARES_PER_MEMBER = 4

Group = tuple[int, ...]  # of ports, by their places among the switch's
_Prefixes = list[Prefix]


class Run(NamedTuple):
    """Of virtual ports."""

    first: int
    size: int


def distinct_groups(choices: Choices) -> tuple[list[Group], Ints]:
    """The sets of ports, and which of them each column has."""
    # Neighbouring columns are mostly the same, so only the first of each run is looked at.
    starts_run = np.append(True, (choices[:, 1:] != choices[:, :-1]).any(axis=0))
    labels: dict[bytes, int] = {}
    of_run = [labels.setdefault(row.tobytes(), len(labels)) for row in choices.T[starts_run]]
    of_column = np.array(of_run)[np.cumsum(starts_run) - 1]
    return [tuple(np.flatnonzero(np.frombuffer(row, bool)).tolist()) for row in labels], of_column


@dataclass
class Routing:
    """The planner, repair and a fault's `reroute` all get their routes here."""

    topology: Topology
    paths: Paths
    policy_type: type[Policy]
    nodes: Sequence[NodePlan]
    # By switch, group and what is kept of it. A run keeps its place, since routes that point at it
    # may still be in use while others are written.
    _spare_runs: dict[int, dict[tuple[Group, Group], Run]] = field(default_factory=dict)
    _last_resort: "Routing | None" = None  # for the hosts that a switch has no other way to

    @cached_property
    def policy(self) -> Policy:
        return self.policy_type(self.topology, self.paths)

    def without(self, down: Collection[tuple[int, int]]) -> "Routing":
        """As a routing protocol would find it when these links are dead. See `ShortestPaths`."""
        return replace(self, paths=self.paths.without(down), _spare_runs={})

    def around(self, down: Collection[tuple[int, int]]) -> "Routing":
        """The same, but where no way is left, packets go on as they did."""
        return replace(self.without(down), _last_resort=self)

    def copy(self) -> "Routing":
        """For another thread."""
        return replace(self, _spare_runs={})

    def helps(self, detours: Detours, avoided: Avoided, src: int, dst: int) -> bool:
        """Whether a packet between these hosts can go around it."""
        return detours.helps(avoided, src, dst)

    def detours(self, avoided: Sequence[Avoided]) -> Detours:
        return Detours(self.topology, self.policy, avoided)

    def routes(self, switches: Iterable[int], detours: Detours | None = None) -> dict[int, Routes]:
        """Raises ValueError where a switch has too few virtual ports."""
        return {switch: self._routes_of(switch, detours) for switch in switches}

    def _groups(self, node: int) -> tuple[list[Group], Ints]:
        """The sets of ports that lead to hosts, and which of them each host has."""
        groups, of_rack = distinct_groups(self.policy.next_ports(node))
        of_host = of_rack[self.paths.rack_of]
        ports = self.topology.ports[node]
        for peer in dict.fromkeys(port.peer for port in ports if self.topology.is_host(port.peer)):
            toward = self.topology.ports_toward(node, peer)
            if live := tuple(port for port in toward if (node, port) not in self.paths.down):
                of_host[peer] = len(groups)
                groups.append(live)
        if self._last_resort is not None:
            earlier, of_host_earlier = self._last_resort._groups(node)
            is_cut_off = np.array([not group for group in groups])[of_host]
            of_host = np.where(is_cut_off, len(groups) + of_host_earlier, of_host)
            first = {group: groups.index(group) for group in groups}
            groups = [*groups, *earlier]
            of_host = np.array([first.setdefault(g, n) for n, g in enumerate(groups)])[of_host]
        return groups, of_host

    @cached_property
    def _by_address(self) -> list[tuple[Ints, Cover]]:
        """For each family: its hosts in the order of their addresses, and their cover."""
        owned = sorted(self.topology.host_at.items())
        families = (list(group) for _, group in groupby(owned, lambda pair: is_ipv6(pair[0])))
        return [
            (np.array([n for _, n in pairs]), Cover([a for a, _ in pairs])) for pairs in families
        ]

    @cached_property
    def _routers(self) -> dict[tuple[int, int], list[int]]:
        """By prefix: the hosts that it lies behind."""
        found = dict[tuple[int, int], list[int]]()
        for node, host in enumerate(self.topology.hosts):
            for prefix in host.prefixes:
                found.setdefault(prefix, []).append(node)
        return found

    def _exact_prefixes(self, node: int, of_host: Ints) -> dict[int, _Prefixes]:
        """An aggregate would take in addresses that lie behind a router. The nearest one serves."""
        distance = self.paths.distance[node - len(self.topology.hosts)][self.paths.rack_of]
        owners = {prefix: min(of, key=distance.__getitem__) for prefix, of in self._routers.items()}
        owners |= {(a, 2 ** address_bits(a) - 1): n for a, n in self.topology.host_at.items()}
        found = dict[int, _Prefixes]()
        for prefix, host in owners.items():
            found.setdefault(int(of_host[host]), []).append(prefix)
        return found

    def _prefixes(self, node: int, of_host: Ints) -> dict[int, _Prefixes]:
        if self._routers:
            return self._exact_prefixes(node, of_host)
        found = dict[int, _Prefixes]()
        for order, cover in self._by_address:
            for prefix, label in zip(*cover.of(of_host[order]), strict=True):
                found.setdefault(label, []).append(prefix)
        return found

    def _check_room(self, node: int, virtual_ports: int) -> None:
        if virtual_ports > _MAX_VIRTUAL_PORTS:
            name = self.topology.names[node]
            raise ValueError(
                f"{name} needs more than the limit of {_MAX_VIRTUAL_PORTS:,} virtual ports"
            )

    def _lay_out(self, node: int, groups: Sequence[Group]) -> tuple[list[int], dict[Group, Run]]:
        """The port of each virtual port, and each group's run of them."""
        virtual = list(range(len(self.topology.ports[node])))
        runs: dict[Group, Run] = {group: Run(group[0], 1) for group in groups if len(group) == 1}
        spread = {group: self.policy.members(node, group) for group in groups if len(group) > 1}
        total = sum(map(len, spread.values()))
        self._check_room(node, len(virtual) + total)
        most_shares = (_MAX_VIRTUAL_PORTS - len(virtual)) // max(total, 1)
        for group, members in spread.items():
            shares = min(max(_SHARES_PER_MEMBER, -(-_GROUP_SIZE // len(members))), most_shares)
            runs[group] = Run(len(virtual), shares * len(members))
            virtual += members * shares
        return virtual, runs

    def _routes_of(self, node: int, detours: Detours | None) -> Routes:
        """With `detours`, only the virtual ports that lead the wrong way change, so no other flow
        moves. A group that must change for only some of its hosts gets a copy of its run for them.
        """
        groups, of_host = self._groups(node)
        covering = self._prefixes(node, of_host)
        prefixes = {groups[n]: found for n, found in covering.items() if groups[n]}
        virtual, runs = self._lay_out(node, list(prefixes))
        if detours is None:
            return self._numbered(node, virtual, [(runs[g], prefixes[g]) for g in prefixes])

        kept, of_column = distinct_groups(detours.choices[node])
        pairs = self._prefixes(node, of_host * len(kept) + of_column[detours.column_of])
        wanted = {
            (group, kept[label % len(kept)] or group): found
            for label, found in pairs.items()
            if (group := groups[label // len(kept)])
        }
        spare = self._spare_runs.setdefault(node, {})
        versions = Counter(group for group, _ in wanted)
        for group, left in wanted:
            if left != group and versions[group] > 1 and (group, left) not in spare:
                first = len(virtual) + sum(run.size for run in spare.values())
                self._check_room(node, first + runs[group].size)
                spare[group, left] = Run(first, runs[group].size)

        def narrowed(group: Group, left: Group) -> list[int]:
            others, (first, size) = cycle(left), runs[group]
            return [p if p in left else next(others) for p in virtual[first : first + size]]

        virtual += [port for pair in spare for port in narrowed(*pair)]
        for group, left in wanted:
            if (group, left) not in spare:
                first, size = runs[group]
                virtual[first : first + size] = narrowed(group, left)
        routes = [(spare.get(pair, runs[pair[0]]), found) for pair, found in wanted.items()]
        return self._numbered(node, virtual, routes)

    def _numbered(
        self, node: int, virtual: list[int], routes: Sequence[tuple[Run, _Prefixes]]
    ) -> Routes:
        planned = self.nodes[node]
        return Routes(
            [Route(*prefix, *run) for run, covered in routes for prefix in covered],
            [planned.ports[place] for place in virtual],
            self.policy.hash_seed(node, planned.seed),
        )
