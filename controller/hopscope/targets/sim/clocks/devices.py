"""The simulator's nodes, as Sundial's controller sees them."""

import math
from collections.abc import Callable, Collection, Iterator

from hopscope.model import units
from hopscope.model.clock_notices import Notice
from hopscope.model.clocks import Clocks
from hopscope.model.records import Rows
from hopscope.model.scenario import Scenario
from hopscope.plan.clock_tree import NONE, ClockTree
from hopscope.plan.sync_messages import latency_ps
from hopscope.targets.sim import protocol_pb2 as pb
from hopscope.targets.sim.clocks import reports
from hopscope.targets.sim.process import Simulator

# What clocks read at time 0, so that one that is behind does not read less than nothing.
ORIGIN_PS = 10 * units.SECOND

_NOISE_SHARE = 0.4  # of `hop`, for each of its two timestamps. The rest is for drift on the wire.
_NO_ROOT = 2**32 - 1


class SimulatedClocks:
    """Without a root, a clock's bound is from true time, so only one oscillator counts."""

    def __init__(
        self, simulator: Simulator, scenario: Scenario, clocks: Clocks, root: int | None
    ) -> None:
        self._simulator = simulator
        self._topology = topology = scenario.topology
        self._clocks = clocks
        self._noise_ps = int(_NOISE_SHARE * (clocks.hop_ps or 0))
        # It is told of notices, and of the nodes whose outages have ended, and when.
        self.listener: Callable[[list[Notice], list[tuple[int, int]]], None] | None = None
        tolerance_ppb = round(clocks.tolerance * 1e9)
        oscillators, tolerance = 1 if root is None else 2, tolerance_ppb / 1e9
        command = pb.AddClocks(
            nodes=topology.managed_nodes,
            seed=scenario.seed,
            root=_NO_ROOT if root is None else root,
            origin_ps=ORIGIN_PS,
            offset_ps=clocks.offset_ps,
            epsilon_ps=oscillators * (clocks.offset_ps or 0),
            tolerance_ppb=tolerance_ppb,
            drift=oscillators * tolerance / (1 - tolerance),
            hop_ps=clocks.hop_ps,
            noise_ps=self._noise_ps,
            interval_ps=clocks.interval_ps,
            timeout_ps=clocks.timeouts_ps[0] or 2**62,
            election_ps=clocks.timeouts_ps[1],
            recovery_ps=clocks.recovery_ps,
            replan_ps=clocks.replan_ps,
            every_ps=clocks.period_ps(len(topology.names), scenario.duration_ps),
            until_ps=scenario.duration_ps,
            watched=[topology.node(name) for name in clocks.watch or ()],
        )
        simulator.call(command)

    def _source(self, node: int, link: int) -> pb.ConfigureClocks.Source | None:
        """A link's error is `hop`, or more where the root can drift far while it is crossed."""
        if link == NONE:
            return None
        drift_ps = math.ceil(self._clocks.tolerance * latency_ps(self._topology.links[link])) + 2
        error_ps = max(self._clocks.hop_ps or 0, 2 * self._noise_ps + drift_ps)
        return pb.ConfigureClocks.Source(
            port=self._topology.link_at[node].index(link), error_ps=error_ps
        )

    def configure(
        self, tree: ClockTree, number: int, evicted: Collection[int], pardoned: bool
    ) -> None:
        longest_ps, roles = max(map(latency_ps, self._topology.links)), tree.roles
        command = pb.ConfigureClocks(
            plan=number, patience_ps=max(tree.depth.max().item(), 0) * longest_ps, pardoned=pardoned
        )
        for node in self._topology.managed_nodes:
            command.duties.add(
                node=node,
                role=("evicted" if node in evicted else roles[node]).upper().replace("-", "_"),
                is_protected=bool(tree.protected[node]),
                parent=self._source(node, tree.parent_link[node].item()),
                backup=self._source(node, tree.backup_link[node].item()),
            )
        self._simulator.call(command)

    def rows(self, report: pb.Report) -> Iterator[Rows]:
        if self.listener:
            self.listener(notices := reports.notices(report), reports.resumptions(report))
            yield reports.event_rows(notices)
        yield from reports.measurement_rows(report, len(self._topology.names))
