"""Tries every single failure on a clock plan. It shares no code with the planner.

It plays the protocol's rules: a node whose way to the root is broken turns to its backup parent,
if it has one, and the backup root takes over when it hears nothing.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from hopscope.api.clocks.plan_files import PlanRow
from hopscope.model.topology import Topology


class Problem(NamedTuple):
    failure: str | None  # None if the plan is wrong as it stands
    problem: str
    nodes: list[str]


class _Failure(NamedTuple):
    name: str
    nodes: frozenset[str] = frozenset()
    links: frozenset[int] = frozenset()


class _Source(NamedTuple):
    """Whom a node listens to, and over which link."""

    node: str
    link: int


def _source(topology: Topology, node: str, peer: str | None, port: int | None) -> _Source | None:
    """None if there is no such link. Without a port, it is the first one."""
    index = topology.node(node)
    for number, (_, far, _) in enumerate(topology.ports[index]):
        if topology.names[far] == peer and port in (None, number):
            return _Source(topology.names[far], topology.link_at[index][number])
    return None


class _Checker:
    def __init__(self, topology: Topology, rows: Sequence[PlanRow]) -> None:
        self._topology = topology
        self._rows = rows
        self._row = {row.node: row for row in rows}
        self._parent: dict[str, _Source] = {}
        self._backup: dict[str, _Source] = {}
        self._children: dict[str, list[str]] = defaultdict(list)
        self._roots, self._backup_roots = (
            [row.node for row in rows if row.role == role] for role in ("root", "backup-root")
        )

    def wrong_nodes(self) -> Iterator[tuple[str, str]]:
        ours = set(self._topology.names).difference(self._topology.blackbox_names)
        yield from (("has no row", node) for node in sorted(ours - self._row.keys()))
        for row in self._rows:
            if row.node not in ours:
                yield "is not in the topology, or is a blackbox", row.node
            elif self._row[row.node] is not row:
                yield "has two rows", row.node

    def wrong_links(self) -> Iterator[tuple[str, str]]:
        for row in self._rows:
            for what, peer, port, sources in (
                ("parent", row.parent, row.parent_port, self._parent),
                ("backup parent", row.backup_parent, row.backup_port, self._backup),
            ):
                if peer in self._row and (found := _source(self._topology, row.node, peer, port)):
                    sources[row.node] = found
                elif peer is not None:
                    yield f"has no such link to its {what}", row.node
        for node, parent in self._parent.items():
            self._children[parent.node].append(node)

    def wrong_tree(self) -> Iterator[tuple[str, str]]:
        if len(self._roots) != 1:
            yield from (("there is not exactly one root", node) for node in self._roots or [""])
        for node in self._backup_roots:
            if len(self._backup_roots) > 1:
                yield "is one of several backup roots", node
            elif [self._row[node].parent] != self._roots or node not in self._backup:
                yield "is the backup root, so it needs the root for a parent, and a backup", node
        for row in self._rows:
            above = self._row[row.parent].depth if row.parent else None
            if row.role == "root":
                if (row.parent, row.backup_parent, row.depth) != (None, None, 0):
                    yield "is the root, so it has no parents and depth 0", row.node
            elif row.parent is None and (row.depth, row.backup_parent) == (None, None):
                if row.protected:
                    yield "is called protected, and has no parent", row.node
            elif above is None or row.depth != above + 1:
                yield "does not lie one step below its parent", row.node
            if row.depth is not None and (row.backup_depth or 0) < row.depth:
                yield "has a backup depth that is less than its depth", row.node

    def failures(self) -> Iterator[_Failure]:
        topology = self._topology
        for number, link in enumerate(topology.links):
            yield _Failure(f"link {link.a}:{link.b}", links=frozenset([number]))
        for node in self._row:
            yield _Failure(f"{'root' if node in self._roots else 'node'} {node}", frozenset([node]))
        for name, domain in topology.domains.items():
            nodes = frozenset(topology.names[node] for node in domain.nodes)
            yield _Failure(f"domain {name}", nodes, frozenset(domain.links))

    def _silenced(self, failure: _Failure) -> set[str]:
        """The survivors whose way to the root is broken."""
        cut = (self._topology.links[number] for number in failure.links)
        ends = (end for link in cut for end in (link.a, link.b) if end in self._parent)
        tops = [*failure.nodes, *(end for end in ends if self._parent[end].link in failure.links)]
        below: set[str] = set()
        while tops:
            if (node := tops.pop()) not in below:
                below.add(node)
                tops += self._children.get(node, ())
        return below - failure.nodes

    def _depths(self, failure: _Failure, silenced: set[str]) -> Mapping[str, int]:
        """Of those among them whom messages reach again."""
        listeners = defaultdict(list)
        for node in silenced:
            source = self._backup.get(node) or self._parent[node]
            if source.link not in failure.links and source.node not in failure.nodes:
                listeners[source.node].append(node)
        unharmed = (self._row[node] for node in listeners.keys() - silenced)
        depths = {row.node: row.depth for row in unharmed if row.depth is not None}
        if self._roots[0] in failure.nodes:
            depths = dict.fromkeys(silenced.intersection(self._backup_roots), 0)
        for sender in (senders := list(depths)):
            for node in listeners.get(sender, ()):
                if node not in depths:
                    depths[node] = depths[sender] + 1
                    senders.append(node)
        return depths

    def outcome(self, failure: _Failure) -> Iterator[tuple[str, str]]:
        silenced = self._silenced(failure)
        depths = self._depths(failure, silenced) if silenced else {}
        for node in silenced:
            row = self._row[node]
            if node in depths:
                if depths[node] > (row.backup_depth or 0):
                    yield "lies deeper than its backup depth", node
            elif row.is_called_protected and row.role == "backup-root":
                yield "would elect itself while the root lives", node
            elif row.is_called_protected:
                yield "reaches no root", node


def _grouped(failure: str | None, found: Iterator[tuple[str, str]]) -> list[Problem]:
    nodes = defaultdict(set)
    for problem, node in found:
        nodes[problem].add(node)
    return [Problem(failure, text, sorted(nodes[text] - {""})) for text in sorted(nodes)]


def problems(topology: Topology, rows: Sequence[PlanRow]) -> list[Problem]:
    """None if the plan keeps all that it says."""
    checker = _Checker(topology, rows)
    for step in (checker.wrong_nodes, checker.wrong_links, checker.wrong_tree):
        if found := _grouped(None, step()):
            return found
    return [
        problem
        for failure in checker.failures()
        for problem in _grouped(failure.name, checker.outcome(failure))
    ]
