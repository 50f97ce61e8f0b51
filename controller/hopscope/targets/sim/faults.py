"""Plants a scenario's faults in the simulator, behind the controller's back."""

import math
from collections import deque

from hopscope.model.scenario import Scenario
from hopscope.plan.fabric import FabricPlan
from hopscope.targets.faults import FaultState, avoided_ends, change_times_ps, fault_state
from hopscope.targets.sim.process import SimulatedDevice, Simulator
from hopscope.targets.sim.rerouting import Rerouter
from hopscope.targets.v1model.entries import erased


class FaultPlanter:
    def __init__(
        self, simulator: Simulator, scenario: Scenario, fabric: FabricPlan, routes: Rerouter
    ) -> None:
        self._routes = routes
        self._simulator = simulator
        self._scenario = scenario
        self._fabric = fabric
        self._times = deque(change_times_ps(scenario))
        self._state = FaultState()

    @property
    def next_change_ps(self) -> float:
        return self._times[0] if self._times else math.inf

    def change(self) -> None:
        """Makes the next change. Call it when the simulation has run up to just before it."""
        old, time_ps = self._state, self._times.popleft()
        self._state = new = fault_state(self._scenario, self._fabric, time_ps)
        for end in sorted({*old.survival, *old.down, *new.survival, *new.down}):
            loss, down = 1.0 - new.survival.get(end, 1), end in new.down
            self._simulator.call("set_wire", node=end[0], port=end[1], loss=loss, down=down)
        for node in {*old.blackholes, *new.blackholes}:
            addresses = new.blackholes.get(node, [])
            self._simulator.call("set_blackholes", node=node, addresses=addresses)
        for node, drift_ppm in new.clock_drifts_ppm.items():
            step_ps = float(new.clock_steps_ps[node] - old.clock_steps_ps[node])
            if step_ps or drift_ppm != old.clock_drifts_ppm.get(node, 0):
                excess = {"step_ps": step_ps, "excess_ppb": 1000.0 * drift_ppm}
                self._simulator.call("disturb_clock", node=node, **excess)
        for node, changes in old.tampering.items():
            tables = {change.table for change in changes}
            planned = (own for own in self._routes.entries(node) if own.table in tables)
            for entries in (*map(erased, changes), *planned):
                SimulatedDevice(self._simulator, node).write(entries)
        self._routes.avoid(avoided_ends(self._scenario, time_ps))
        for node, changes in new.tampering.items():
            for entries in changes:
                SimulatedDevice(self._simulator, node).write(entries)
