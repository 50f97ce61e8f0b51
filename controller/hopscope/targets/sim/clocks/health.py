"""What Sundial's controller makes of the devices' notices: what has failed, and what to avoid.

It is not told of the scenario's faults. It has the ports' carriers and the protocol's own events.
"""

from collections.abc import Container, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from hopscope.model.topology import Topology
from hopscope.plan.clock_tree import NONE, ClockTree
from hopscope.targets.sim.clocks.blame import Blame
from hopscope.targets.sim.clocks.reports import Notice, What

_NAMED = 4


class Failure(NamedTuple):
    time_ps: int
    kind: str  # link, switch, host, root, domain, several, silence, clock or dispute
    what: str
    cut_off: int = 0  # the nodes that it left without any link


class Health:
    def __init__(self, topology: Topology, timeout_ps: int) -> None:
        self._timeout_ps = timeout_ps
        self._topology = topology
        self._dark_ports: set[tuple[int, int]] = set()
        self.down_links: set[int] = set()
        self.silent_links: set[int] = set()  # they have a carrier, and brought no message
        self.evicted: set[int] = set()
        self._blame = Blame()
        self.stand_in: int | None = None  # for a root that is in dispute
        self.root = NONE  # the latest to have been named or elected

    def _link_name(self, link: int) -> str:
        return f"{self._topology.links[link].a}:{self._topology.links[link].b}"

    def _is_dark(self, node: int) -> bool:
        return self.down_links.issuperset(self._topology.link_at[node])

    def _name(self, fresh: set[int], dark: set[int]) -> tuple[str, str]:
        """The least thing that has all these links, and no other that is up."""
        topology = self._topology
        if len(fresh) == 1 and self.root not in dark:
            return "link", self._link_name(*fresh)
        for node in sorted(dark, key=lambda node: node != self.root):
            if fresh.issubset(topology.link_at[node]):
                kind = (
                    "root" if node == self.root else "host" if topology.is_host(node) else "switch"
                )
                return kind, topology.names[node]
        for name, domain in topology.domains.items():
            links = set(domain.links).union(*(topology.link_at[node] for node in domain.nodes))
            if fresh <= links <= self.down_links:
                return "domain", name
        switches = [node for node in sorted(dark) if not topology.is_host(node)]
        others = fresh.difference(*(topology.link_at[node] for node in switches))
        parts = [*(topology.names[n] for n in switches), *map(self._link_name, sorted(others))]
        more = f" and {len(parts) - _NAMED} more" * (len(parts) > _NAMED)
        return "several", ", ".join(parts[:_NAMED]) + more

    def take(self, notices: Sequence[Notice]) -> Iterator[Failure]:
        """Gives the failures that carriers show. Those of one moment are one failure."""
        topology = self._topology
        for time_ps, together in groupby(notices, lambda own: own.time_ps):
            before, nodes = self.down_links, set()
            for notice in together:
                if notice.what is What.ELECTED and not self._is_dark(notice.node):
                    self.root = notice.node
                elif notice.what >= What.CARRIER_LOST:
                    self.silent_links.discard(topology.link_at[notice.node][notice.port])
                    self._dark_ports ^= {(notice.node, notice.port)}
                    nodes.add(notice.node)
            if nodes:
                self.down_links = {topology.link_at[n][port] for n, port in self._dark_ports}
            if fresh := self.down_links - before:
                ends = {node for link in fresh for node in topology.link_ends[link]}
                dark = set(filter(self._is_dark, ends))
                yield Failure(time_ps, *self._name(fresh, dark), len(dark))

    def _silences(self, notices: Sequence[Notice], tree: ClockTree) -> Iterator[Failure]:
        """A node that timed out while its parent had no trouble blames the link between them."""
        topology = self._topology
        flapped = {topology.link_at[own.node][own.port] for own in notices if own.port != NONE}
        known = {NONE} | flapped | self.down_links | self.silent_links
        complainers = {own.node for own in notices if own.is_complaint}
        timed_out = {own.node: own.time_ps for own in notices[::-1] if own.what is What.TIMED_OUT}
        troubled = complainers | timed_out.keys()
        silent = {
            node: time_ps - self._timeout_ps
            for node, time_ps in timed_out.items()
            if tree.parent_link[node] not in known and node not in complainers
            if tree.parent[node] not in troubled
        }
        # A root that none of its children hear has stopped, or its clock has jumped back.
        unheard = [node for node in silent if tree.parent[node] == tree.root]
        if len(unheard) > 1 and not self._has_witness(tree.root, tree, troubled):
            yield Failure(min(map(silent.pop, unheard)), "root", topology.names[tree.root])
        for node, time_ps in silent.items():
            self.silent_links.add(link := tree.parent_link[node].item())
            yield Failure(time_ps, "silence", self._link_name(link))

    def _has_witness(self, root: int, tree: ClockTree, troubled: Container[int]) -> bool:
        children = np.flatnonzero(tree.parent == root).tolist()
        return any(node not in troubled for node in children)

    def _stand_in(self, dispute: Notice, tree: ClockTree) -> int | None:
        others = set(self._topology.own_switches) - {dispute.node, dispute.root} - self.evicted
        reached = (node for node in others if tree.depth[node] != NONE)
        return min(reached, key=lambda node: (tree.depth[node], node), default=None)

    def judge(self, notices: Sequence[Notice], tree: ClockTree) -> list[Failure]:
        """Of all notices since `tree` took effect: the failures that no carrier shows."""
        names, failures = self._topology.names, list(self._silences(notices, tree))
        firsts = {own.node: own for own in notices[::-1] if own.is_complaint}
        gross = {own.node for own in notices if own.is_complaint and own.gross}
        complaints = sorted(own._replace(gross=node in gross) for node, own in firsts.items())
        troubled = {own.node for own in notices if own.port == NONE}
        broken, disputes = self._blame.judge(
            complaints, lambda root: self._has_witness(root, tree, troubled)
        )
        self.evicted.update(broken)
        failures += (Failure(time_ps, "clock", names[node]) for node, time_ps in broken.items())
        # Another root settles it: the broken one of the two disagrees with that one too.
        for own in disputes:
            failures.append(
                Failure(own.time_ps, "dispute", f"{names[own.node]}, {names[own.root]}")
            )
            if (stand_in := self._stand_in(own, tree)) is None:
                self.evicted.add(own.node)
            else:
                self.stand_in = stand_in
        return failures
