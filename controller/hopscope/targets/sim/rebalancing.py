"""Runs each Dahu switch's control loop, on simulated time."""

from collections.abc import Mapping

from hopscope.model import units
from hopscope.model.balance import Dahu
from hopscope.model.topology import Topology
from hopscope.plan.nodes import Plan
from hopscope.plan.routing.rebalancing import Rebalancer
from hopscope.targets.sim.devices import read_ranges
from hopscope.targets.sim.process import Simulator
from hopscope.targets.v1model.balancing import dense_loads, loads_range
from hopscope.targets.v1model.driver import DirectDriver


class Rebalancing:
    def __init__(
        self,
        simulator: Simulator,
        drivers: Mapping[int, DirectDriver],
        topology: Topology,
        plan: Plan,
        settings: Dahu,
    ) -> None:
        self._simulator, self._drivers, self._nodes = simulator, drivers, plan.nodes
        self._every_ps = settings.every
        self._rebalancers = {
            node: Rebalancer(settings, plan.nodes[node].ports, topology.ports[node])
            for node in plan.switches
        }
        self.next_change_ps = 0

    def change(self) -> None:
        seconds = self.next_change_ps / units.SECOND
        self.next_change_ps += self._every_ps
        ranges = [(node, loads_range(self._nodes[node].routes)) for node in self._rebalancers]
        for (node, wanted), cells in zip(ranges, read_ranges(self._simulator, ranges), strict=True):
            planned, counts = self._nodes[node], dense_loads(cells, wanted[2])
            state = self._rebalancers[node].next(
                planned.routes, planned.rebalanced, counts, seconds
            )
            if state != planned.rebalanced:
                planned.rebalanced = state
                self._drivers[node].install_rebalanced()
