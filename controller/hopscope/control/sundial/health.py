"""What Sundial's controller makes of the devices' notices: what has failed, and what to avoid.

It is not told of the scenario's faults. It has the ports' carriers and the protocol's own events.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from hopscope.control.sundial.blame import Blame
from hopscope.control.sundial.listening import Listening
from hopscope.model.clock_notices import Notice, What
from hopscope.model.topology import Topology
from hopscope.plan.clock_tree import NONE, ClockTree

_NAMED = 4


class Failure(NamedTuple):
    time_ps: int
    kind: str  # link, switch, host, root, domain, several, silence, silent-root, clock or dispute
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
        self.stand_in: int | None = None  # for a root that is in dispute, or fell silent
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
        for time_ps, together in groupby(notices, lambda notice: notice.time_ps):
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

    def _silences(self, notices: Sequence[Notice], listening: Listening) -> Iterator[Failure]:
        """A node that timed out while its sender had no trouble blames the link between them."""
        complained_ps = {
            notice.node: notice.synced_ps for notice in notices[::-1] if notice.is_complaint
        }
        unheard: dict[int, dict[int, Notice]] = defaultdict(dict)  # by sender and link
        for notice in notices:
            is_in_doubt = notice.time_ps > complained_ps.get(notice.node, math.inf)
            if notice.what is not What.TIMED_OUT or is_in_doubt:
                continue
            # A clock that jumps ahead times out before any message is missing.
            has_waited = notice.time_ps - notice.synced_ps > 0.9 * self._timeout_ps
            sender, link = listening.source(notice.node, notice.time_ps)
            seemed_sound = listening.seemed_sound(link, notice.synced_ps, notice.time_ps)
            if (
                has_waited
                and seemed_sound
                and listening.is_untroubled(sender, *self._missed(notice))
            ):
                unheard[sender].setdefault(link, notice)
        for sender, by_link in unheard.items():
            # A root that none of its children hear has stopped, or its clock has jumped back.
            unwitnessed = [
                link
                for link, notice in by_link.items()
                if sender in listening.roots
                and not listening.has_witness(sender, *self._missed(notice))
            ]
            if len(unwitnessed) > 1:
                synced_ps = min(by_link.pop(link).synced_ps for link in unwitnessed)
                is_replaced = self.root != sender
                self.stand_in = (
                    self.root if is_replaced else self._stand_in({sender}, listening.tree)
                )
                yield Failure(synced_ps, "silent-root", self._topology.names[sender])
            for link, notice in by_link.items():
                self.silent_links.add(link)
                yield Failure(notice.synced_ps, "silence", self._link_name(link))

    def _missed(self, timeout: Notice) -> tuple[int, int]:
        """A time in which it lacked a message, and so would its sender have, if that was why."""
        return timeout.time_ps - self._timeout_ps // 2, timeout.time_ps

    def _stand_in(self, suspects: set[int], tree: ClockTree) -> int | None:
        others = set(self._topology.managed_switches) - suspects - self.evicted
        reached = (node for node in others if tree.depth[node] != NONE)
        return min(reached, key=lambda node: (tree.depth[node], node), default=None)

    def judge(
        self, notices: Sequence[Notice], resumptions: Iterable[tuple[int, int]], tree: ClockTree
    ) -> list[Failure]:
        """Of all notices since `tree` took effect: the failures that no carrier shows.

        Each is dated at the last valid message before it.
        """
        listening = Listening(self._topology, tree, notices, resumptions, set(self.silent_links))
        names, failures = self._topology.names, list(self._silences(notices, listening))
        complaints = [notice for notice in notices if notice.is_complaint]
        # No sound node could have agreed with a root that was this far off.
        refuted = {
            complaint.node
            for complaint in complaints
            if complaint.gross
            and listening.has_witness(complaint.root, complaint.synced_ps, complaint.time_ps)
        }
        firsts = {complaint.node: complaint for complaint in complaints[::-1]}
        broken, disputes = self._blame.judge(sorted(firsts.values()), refuted)
        self.evicted.update(broken)
        failures += (Failure(time_ps, "clock", names[node]) for node, time_ps in broken.items())
        # Another root settles it: the broken one of the two disagrees with that one too.
        for dispute in disputes:
            failures.append(
                Failure(
                    dispute.synced_ps, "dispute", f"{names[dispute.node]}, {names[dispute.root]}"
                )
            )
            if (stand_in := self._stand_in({dispute.node, dispute.root}, tree)) is None:
                self.evicted.add(dispute.node)
            else:
                self.stand_in = stand_in
        return failures
