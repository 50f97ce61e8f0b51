"""What Sundial's controller makes of the devices' notices: what has failed, and what to avoid.

It is not told of the scenario's faults. It has the ports' carriers and the protocol's own events.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from hopscope.model.topology import Topology
from hopscope.plan.clock_tree import NONE, ClockTree
from hopscope.targets.sim.clocks.reports import Notice, What

_NAMED = 4


class Failure(NamedTuple):
    time_ps: int
    kind: str  # link, switch, host, root, domain, several, silence or clock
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
        self._pardoned: set[int] = set()
        self.root = NONE  # the latest to have been named or elected

    def _link_name(self, link: int) -> str:
        return f"{self._topology.links[link].a}:{self._topology.links[link].b}"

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
                if notice.what is What.ELECTED:
                    self.root = notice.node
                elif notice.what is What.EVICTED:
                    self.evicted.add(notice.node)
                elif notice.what >= What.CARRIER_LOST:
                    self.silent_links.discard(topology.link_at[notice.node][notice.port])
                    self._dark_ports ^= {(notice.node, notice.port)}
                    nodes.add(notice.node)
            if nodes:
                self.down_links = {topology.link_at[n][port] for n, port in self._dark_ports}
            if fresh := self.down_links - before:
                ends = {node for link in fresh for node in topology.link_ends[link]}
                dark = {n for n in ends if self.down_links.issuperset(topology.link_at[n])}
                yield Failure(time_ps, *self._name(fresh, dark), len(dark))

    def judge(self, notices: Sequence[Notice], tree: ClockTree) -> tuple[list[Failure], bool]:
        """Of all notices since `tree` took effect: the failures that no carrier shows, and whether
        those that found messages invalid are pardoned."""
        first: dict[What, dict[int, int]] = defaultdict(dict)
        for notice in notices:
            first[notice.what].setdefault(notice.node, notice.time_ps)
        flapped = {
            self._topology.link_at[own.node][own.port] for own in notices if own.port != NONE
        }
        complaints = first[What.EVICTED] | first[What.INVALID]
        troubled = complaints.keys() | first[What.TIMED_OUT].keys()

        failures, known = [], {NONE} | flapped | self.down_links | self.silent_links
        for node, time_ps in first[What.TIMED_OUT].items():
            link = tree.parent_link[node].item()
            if link not in known and tree.parent[node] not in troubled:
                self.silent_links.add(link)
                failures.append(
                    Failure(time_ps - self._timeout_ps, "silence", self._link_name(link))
                )

        # Broken clocks are rare, so several complaints are the root's fault. Each node is
        # believed only once, or two broken clocks would have one root after another evicted.
        fresh = complaints.keys() - self._pardoned
        if len(fresh) > 1 or (tree.backup_root in fresh and tree.backup_root not in self.evicted):
            self._pardoned |= fresh
            self.evicted = self.evicted - fresh | {tree.root}
            broken, is_pardon = {tree.root: min(complaints.values())}, True
        else:
            self.evicted |= complaints.keys()
            broken, is_pardon = complaints, False
        names = self._topology.names
        failures += (Failure(time_ps, "clock", names[node]) for node, time_ps in broken.items())
        return failures, is_pardon
