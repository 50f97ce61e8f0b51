"""Routes that avoid dead links, as a routing protocol would find them."""

import numpy as np

from hopscope.model import units
from hopscope.model.flows import Flows
from hopscope.model.scenario import Scenario
from hopscope.plan.fabric import FabricPlan, check_lengths
from hopscope.plan.paths import Paths
from hopscope.plan.routes import ROUTES, ROUTING_TABLES, Router
from hopscope.targets.faults import End, avoided_ends, change_times_ps
from hopscope.targets.sim.process import SimulatedDevice, Simulator
from hopscope.targets.v1model.entries import Entries, erased


def check_reroutes(scenario: Scenario, fabric: FabricPlan) -> None:
    """Raises ValueError if a way around is too long."""
    times = {avoided_ends(scenario, time): time for time in reversed(change_times_ps(scenario))}
    for avoided in filter(None, times):
        try:
            check_lengths(scenario, Paths(scenario.topology, fabric.sizes, avoided))
        except ValueError as error:
            raise ValueError(f"from {units.format_time(times[avoided])}, {error}") from None


class Rerouter:
    def __init__(
        self, simulator: Simulator, scenario: Scenario, fabric: FabricPlan, flows: Flows
    ) -> None:
        self._simulator = simulator
        self._scenario = scenario
        self._fabric = fabric
        self._flows = flows
        self.paths = fabric.paths
        self._entries = {node: fabric.plan.nodes[node].entries for node in fabric.route_seeds}

    def entries(self, node: int) -> list[Entries]:
        """Those that the switch is meant to have now."""
        return self._entries[node]

    def avoid(self, ends: frozenset[End]) -> None:
        if ends == frozenset(self.paths.down):
            return
        self.paths = Paths(self._scenario.topology, self._fabric.sizes, ends)
        router = Router(self._scenario, self.paths, self._fabric.sizes.mtu_bytes)
        for node, seed in self._fabric.route_seeds.items():
            old = [own for own in self._entries[node] if own.table == ROUTES]
            kept = [own for own in self._entries[node] if own.table not in ROUTING_TABLES]
            new = router.routes(node, seed)
            self._entries[node] = kept + new
            for entries in (*map(erased, old), *new):
                SimulatedDevice(self._simulator, node).write(entries)

        listed = self._simulator.call("list_flows").table("flows", 2)
        ids, had = listed[:, np.argsort(listed[0])]
        ports = self.paths.sender_ports(self._flows.src[ids], self._flows.dst[ids], ids, had)
        self._simulator.call("move_flows", id=ids[ports != had], port=ports[ports != had])
