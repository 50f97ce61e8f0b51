"""Whom each node listened to under one plan, and when it was in trouble, by its own reports."""

import math
from collections import defaultdict
from collections.abc import Container, Iterable, Sequence

import numpy as np

from hopscope.model.clock_notices import Notice, What
from hopscope.model.topology import Topology
from hopscope.plan.clock_tree import NONE, ClockTree

Spans = list[tuple[int, float]]  # from one time to another, or for ever


def _misses(spans: Spans, since_ps: int, until_ps: int) -> bool:
    return all(stop_ps <= since_ps or start_ps >= until_ps for start_ps, stop_ps in spans)


class Listening:
    def __init__(
        self,
        topology: Topology,
        tree: ClockTree,
        notices: Sequence[Notice],
        resumptions: Iterable[tuple[int, int]],
        silent_links: Container[int],
    ) -> None:
        self.tree = tree
        self._silent_links = silent_links
        self.roots = {
            tree.root,
            *(notice.node for notice in notices if notice.what is What.ELECTED),
        }
        resumed_ps = defaultdict(list)
        for node, time_ps in resumptions:
            resumed_ps[node].append(time_ps)
        self._turned_ps: dict[int, int] = {}
        self._troubles: dict[int, Spans] = defaultdict(list)  # by node
        self._darkness: dict[int, Spans] = defaultdict(list)  # by link
        back_ps: dict[tuple[int, int], int] = {}
        for notice in reversed(notices):
            if notice.what is What.CARRIER_BACK:
                back_ps[notice.node, notice.port] = notice.time_ps
            elif notice.what is What.CARRIER_LOST:
                span = notice.time_ps, back_ps.get((notice.node, notice.port), math.inf)
                self._darkness[topology.link_at[notice.node][notice.port]].append(span)
            elif notice.what is not What.ELECTED:
                self._turned_ps[notice.node] = notice.time_ps
                ends_ps = (end for end in resumed_ps[notice.node] if end >= notice.time_ps)
                self._troubles[notice.node].append(
                    (notice.synced_ps, min(ends_ps, default=math.inf))
                )

    def source(self, node: int, time_ps: int) -> tuple[int, int]:
        """The sender and the link that it listened to until then."""
        tree = self.tree
        if tree.backup_parent[node] != NONE and self._turned_ps.get(node, math.inf) < time_ps:
            return tree.backup_parent[node].item(), tree.backup_link[node].item()
        return tree.parent[node].item(), tree.parent_link[node].item()

    def is_untroubled(self, node: int, since_ps: int, until_ps: int) -> bool:
        return _misses(self._troubles[node], since_ps, until_ps)

    def seemed_sound(self, link: int, since_ps: int, until_ps: int) -> bool:
        return link not in self._silent_links and _misses(self._darkness[link], since_ps, until_ps)

    def has_witness(self, root: int, since_ps: int, until_ps: int) -> bool:
        """Whether a child of its own went on taking its messages all through this time."""
        tree, span = self.tree, (since_ps, until_ps)
        for node in np.flatnonzero((tree.parent == root) | (tree.backup_parent == root)).tolist():
            sender, link = self.source(node, until_ps)
            if (
                sender == root
                and self.seemed_sound(link, *span)
                and self.is_untroubled(node, *span)
            ):
                return True
        return False
