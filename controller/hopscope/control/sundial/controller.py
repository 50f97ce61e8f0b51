"""Sundial's controller: it plans, hears of failures, and plans again."""

import math
from collections.abc import Callable, Collection, Sequence
from typing import Protocol

import numpy as np

from hopscope.control.sundial.health import Failure, Health
from hopscope.model.clock_notices import Notice, nearest_ns
from hopscope.model.clocks import Clocks
from hopscope.model.records import Rows
from hopscope.model.topology import Topology
from hopscope.plan.clock_tree import NONE, ClockPlanner, ClockTree, Hold


class ClockDevices(Protocol):
    def configure(
        self, tree: ClockTree, number: int, evicted: Collection[int], pardoned: bool
    ) -> None:
        """Puts a plan in force. If `pardoned`, nodes that had evicted themselves come back."""


class SundialController:
    """Making one puts the first `tree` in force."""

    def __init__(
        self,
        topology: Topology,
        clocks: Clocks,
        tree: ClockTree,
        devices: ClockDevices,
        store: Callable[[Rows], None],
    ) -> None:
        self._topology = topology
        self._clocks = clocks
        self._devices = devices
        self._store = store
        self._planner = ClockPlanner(topology, domains=bool(clocks.domains))
        self._health = Health(topology, clocks.timeouts_ps[0])
        self._unanswered: list[Notice] = []
        self._resumptions: list[tuple[int, int]] = []
        self._plans = 0
        self._complained_ps = 0
        self._put_in_force(tree, 0, pardoned=False)

    @property
    def next_change_ps(self) -> float:
        if not self._unanswered or self._clocks.replan_ps is None:
            return math.inf
        # Who else finds the same messages invalid is known only a little later.
        heard_ps = self._complained_ps + self._clocks.timeouts_ps[0]
        return max(self._unanswered[0].time_ps + self._clocks.replan_ps, heard_ps)

    def _note(self, failure: Failure) -> None:
        # Trouble that began any earlier would have shown under the plan before.
        time_ps = max(failure.time_ps, self._planned_ps - self._clocks.timeouts_ps[0])
        when = {"time_ns": nearest_ns(time_ps), "plan": self._plans - 1}
        self._store(Rows("clock_failures", failure._asdict() | when))

    def _put_in_force(self, tree: ClockTree, time_ps: int, *, pardoned: bool) -> None:
        number, evicted = self._plans, self._health.evicted
        self._devices.configure(tree, number, evicted, pardoned)
        self._tree, self._health.root, self._plans = tree, tree.root, number + 1
        self._planned_ps: int = time_ps
        nodes, roles = self._topology.managed_nodes, tree.roles
        columns = {
            name: getattr(tree, name)[nodes]
            for name in ("parent", "backup_parent", "depth", "backup_depth", "protected")
        }
        columns["role"] = ["evicted" if node in evicted else roles[node] for node in nodes]
        when = {"plan": number, "time_ns": nearest_ns(time_ps)}
        self._store(Rows("clock_plans", {**when, "node": nodes, **columns}))

    def _plan(self, avoided: set[int]) -> ClockTree:
        """The acting root stays if it can, since another one's time is not quite the same."""
        health, name = self._health, self._clocks.root
        wanted = health.stand_in
        if wanted is None and name is not None:
            wanted = self._topology.node(name)
        acting = None if health.root == NONE else health.root
        return self._planner.plan(
            acting if wanted is None else wanted,
            Hold.LOOSELY if wanted is None else Hold.FIRMLY,
            backups=bool(self._clocks.backups),
            without_nodes=health.evicted,
            without_links=health.down_links | avoided,
        )

    def _judge(self) -> bool:
        """True if a node that has evicted itself, or doubts its clock, is taken back."""
        notices, self._unanswered = self._unanswered, []
        resumptions, self._resumptions = self._resumptions, []
        for failure in self._health.judge(notices, resumptions, self._tree):
            self._note(failure)
        return (
            not {notice.node for notice in notices if notice.is_complaint} <= self._health.evicted
        )

    def change(self) -> None:
        """A silent link is avoided, unless some node has no other."""
        time_ps, pardoned = int(self.next_change_ps), self._judge()
        avoided, tree = set(self._health.silent_links), self._plan(set())
        while avoided:
            wary = self._plan(avoided)
            lost = set(np.flatnonzero((wary.depth == NONE) & (tree.depth != NONE)).tolist())
            if not lost:
                tree = wary
                break
            ends = self._topology.link_ends
            avoided -= {link for link in avoided if not lost.isdisjoint(ends[link])} or avoided
        self._put_in_force(tree, time_ps, pardoned=pardoned)

    def hear(self, notices: Sequence[Notice], resumptions: Sequence[tuple[int, int]]) -> None:
        """`resumptions` has the nodes whose outages have ended, and when."""
        self._resumptions += resumptions
        self._unanswered += notices
        times_ps = (notice.time_ps for notice in notices if notice.is_complaint)
        self._complained_ps = max(times_ps, default=self._complained_ps)
        for failure in self._health.take(notices):
            self._note(failure)

    def close(self) -> None:
        if self._unanswered:
            self._judge()
