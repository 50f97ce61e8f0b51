"""Sundial's controller in a simulation: it plans, hears of failures, and plans again."""

import math
from collections.abc import Iterator

import numpy as np

from hopscope.control.sundial.health import Failure, Health
from hopscope.model.clocks import Clocks
from hopscope.model.records import Rows
from hopscope.model.scenario import Scenario
from hopscope.plan.clock_tree import NONE, ClockPlanner, ClockTree, Hold
from hopscope.targets.sim.clocks import reports, setup
from hopscope.targets.sim.clocks.reports import Notice
from hopscope.targets.sim.process import Reply, Simulator


class ClockController:
    """Without a `tree`, the clocks run free, and it only collects their samples."""

    def __init__(
        self, simulator: Simulator, scenario: Scenario, clocks: Clocks, tree: ClockTree | None
    ) -> None:
        self._simulator = simulator
        self._topology = scenario.topology
        self._clocks = clocks
        self._planner = ClockPlanner(scenario.topology, domains=bool(clocks.domains))
        self._health = Health(scenario.topology, clocks.timeouts_ps[0])
        self._unanswered: list[Notice] = []
        self._resumptions: list[tuple[int, int]] = []
        self._rows: list[Rows] = []
        self._plans = 0
        self._planned_ps = 0
        self._complained_ps = 0
        setup.add_clocks(simulator, scenario, clocks, None if tree is None else tree.root)
        self._tree = tree
        if tree is not None:
            self._put_in_force(tree, 0, pardoned=False)

    @property
    def next_change_ps(self) -> float:
        if not self._unanswered or self._clocks.replan_ps is None:
            return math.inf
        # Who else finds the same messages invalid is known only a little later.
        heard_ps = self._complained_ps + self._clocks.timeouts_ps[0]
        return max(self._unanswered[0].time_ps + self._clocks.replan_ps, heard_ps)

    def _failure_rows(self, failure: Failure) -> Rows:
        # Trouble that began any earlier would have shown under the plan before.
        time_ps = max(failure.time_ps, self._planned_ps - self._clocks.timeouts_ps[0])
        when = {"time_ns": reports.nearest_ns(time_ps), "plan": self._plans - 1}
        return Rows("clock_failures", failure._asdict() | when)

    def _put_in_force(self, tree: ClockTree, time_ps: int, *, pardoned: bool) -> None:
        number, evicted = self._plans, self._health.evicted
        setup.configure(
            self._simulator,
            self._topology,
            self._clocks,
            tree,
            number=number,
            evicted=evicted,
            pardoned=pardoned,
        )
        self._tree, self._health.root, self._plans = tree, tree.root, number + 1
        self._planned_ps = time_ps
        nodes, roles = setup.own_nodes(self._topology), tree.roles
        columns = {
            name: getattr(tree, name)[nodes]
            for name in ("parent", "backup_parent", "depth", "backup_depth", "protected")
        }
        columns["role"] = ["evicted" if node in evicted else roles[node] for node in nodes]
        when = {"plan": number, "time_ns": reports.nearest_ns(time_ps)}
        self._rows.append(Rows("clock_plans", {**when, "node": nodes, **columns}))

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
        assert self._tree is not None
        notices, self._unanswered = self._unanswered, []
        resumptions, self._resumptions = self._resumptions, []
        self._rows += map(self._failure_rows, self._health.judge(notices, resumptions, self._tree))
        return not {own.node for own in notices if own.is_complaint} <= self._health.evicted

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

    def rows(self, reply: Reply) -> Iterator[Rows]:
        """Takes in a report of the simulator's."""
        self._resumptions += reports.resumptions(reply)
        if self._tree is not None and (notices := reports.notices(reply)):
            self._unanswered += notices
            times_ps = (own.time_ps for own in notices if own.is_complaint)
            self._complained_ps = max(times_ps, default=self._complained_ps)
            self._rows += map(self._failure_rows, self._health.take(notices))
            self._rows.append(reports.event_rows(notices))
        rows, self._rows = self._rows, []
        yield from rows
        yield from reports.measurement_rows(reply, len(self._topology.names))

    def close(self) -> Iterator[Rows]:
        yield from self.rows(self._simulator.call("close_clocks"))
        if self._unanswered:
            self._judge()
        yield from self._rows
