"""Plants a scenario's faults in the simulator, behind the controller's back."""

import math
from collections import deque
from dataclasses import replace

import numpy as np

from hopscope.model.scenario import Scenario
from hopscope.plan.entries import Operation
from hopscope.plan.fabric import FabricPlan
from hopscope.plan.routes import ONE_HOST, route_to_port
from hopscope.targets.faults import FaultState, avoided_ends, change_times_ps, fault_state
from hopscope.targets.sim.process import SimulatedDevice, Simulator
from hopscope.targets.sim.rerouting import Rerouter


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
        self._state = new = fault_state(self._scenario, self._fabric.paths, time_ps)
        for end in sorted({*old.survival, *old.down, *new.survival, *new.down}):
            loss, down = 1.0 - new.survival.get(end, 1), end in new.down
            self._simulator.call("set_wire", node=end[0], port=end[1], loss=loss, down=down)
        for node in {*old.blackholes, *new.blackholes}:
            addresses = new.blackholes.get(node, [])
            self._simulator.call("set_blackholes", node=node, addresses=addresses)
        for node, address in old.pins:
            self._restore_route(node, address)
        self._routes.avoid(avoided_ends(self._scenario, time_ps))
        for (node, address), port in new.pins.items():
            SimulatedDevice(self._simulator, node).write(route_to_port(address, ONE_HOST, port))

    def _restore_route(self, node: int, address: int) -> None:
        device = SimulatedDevice(self._simulator, node)
        device.write(replace(route_to_port(address, ONE_HOST, 0), operation=Operation.ERASE))
        for entries in self._routes.routes(node):
            if np.any(entries.keys["dst"] == address):
                # The pin may have replaced one of these. Other pins are written again afterwards.
                device.write(entries)
