"""Plants a scenario's faults in the simulator, behind the controller's back."""

import math
from collections import deque
from collections.abc import Callable, Mapping

from hopscope.model import units
from hopscope.model.addresses import packed
from hopscope.model.records import Rows
from hopscope.model.scenario import Scenario
from hopscope.plan.description import route_rows
from hopscope.plan.fabric import FabricPlan
from hopscope.targets.faults import FaultState, avoided_ends, change_times_ps, fault_state
from hopscope.targets.sim import protocol_pb2 as pb
from hopscope.targets.sim.process import Simulator
from hopscope.targets.sim.rerouting import Rerouter
from hopscope.targets.v1model.driver import DirectDriver
from hopscope.targets.v1model.entries import erased
from hopscope.targets.v1model.tables import node_entries


class FaultPlanter:
    def __init__(
        self,
        simulator: Simulator,
        drivers: Mapping[int, DirectDriver],
        scenario: Scenario,
        fabric: FabricPlan,
        routes: Rerouter,
        store: Callable[[Rows], None],
    ) -> None:
        self._drivers = drivers
        self._store = store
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
            self._simulator.call(pb.SetWire(node=end[0], port=end[1], loss=loss, down=down))
        for node, port in sorted({*old.rates_bps, *new.rates_bps}):
            link, *sender = self._scenario.topology.ports[node][port]
            rate_bps = new.rates_bps.get((node, port), link.rate_bps)
            self._simulator.call(pb.SetRate(node=sender[0], port=sender[1], rate_bps=rate_bps))
        for host in {*old.slowdowns, *new.slowdowns}:
            self._simulator.call(pb.SlowDown(host=host, factor=new.slowdowns.get(host, 1)))
        for node in {*old.blackholes, *new.blackholes}:
            addresses = map(packed, new.blackholes.get(node, []))
            self._simulator.call(pb.SetBlackholes(node=node, addresses=addresses))
        for node, drift_ppm in new.clock_drifts_ppm.items():
            step_ps = new.clock_steps_ps[node] - old.clock_steps_ps[node]
            if step_ps or drift_ppm != old.clock_drifts_ppm.get(node, 0):
                excess_ppb = round(1000 * drift_ppm)
                self._simulator.call(
                    pb.DisturbClock(node=node, step_ps=step_ps, excess_ppb=excess_ppb)
                )
        nodes = self._fabric.plan.nodes
        for node, changes in old.tampering.items():
            tables = {change.table for change in changes}
            planned = (entries for entries in node_entries(nodes[node]) if entries.table in tables)
            self._drivers[node].write([*map(erased, changes), *planned])
        rerouted = self._routes.avoid(avoided_ends(self._scenario, time_ps))
        # Time 0 is kept for the routes that the controller planned.
        for rows in route_rows(nodes, rerouted, max(time_ps // units.NANOSECOND, 1)):
            self._store(rows)
        for node, changes in new.tampering.items():
            self._drivers[node].write(changes)
