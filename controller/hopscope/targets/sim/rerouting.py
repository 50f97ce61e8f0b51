"""Routes that avoid dead links, as a routing protocol would find them."""

from collections.abc import Mapping

from hopscope.model import units
from hopscope.model.scenario import Scenario
from hopscope.plan.fabric import FabricPlan, check_lengths
from hopscope.targets.faults import End, avoided_ends, change_times_ps
from hopscope.targets.sim import protocol_pb2 as pb
from hopscope.targets.sim.process import Simulator, columns
from hopscope.targets.v1model.driver import DirectDriver


def check_reroutes(scenario: Scenario, fabric: FabricPlan) -> None:
    """Raises ValueError if a way around is too long."""
    times = {avoided_ends(scenario, time): time for time in reversed(change_times_ps(scenario))}
    for avoided in filter(None, times):
        try:
            check_lengths(scenario, fabric.paths.without(avoided))
        except ValueError as error:
            raise ValueError(f"from {units.format_time(times[avoided])}, {error}") from None


class Rerouter:
    def __init__(
        self,
        simulator: Simulator,
        drivers: Mapping[int, DirectDriver],
        fabric: FabricPlan,
    ) -> None:
        self._simulator = simulator
        self._drivers = drivers
        self._fabric = fabric
        self.paths = fabric.paths

    def avoid(self, ends: frozenset[End]) -> list[int]:
        """Gives the switches whose routes it has changed."""
        if ends == frozenset(self.paths.down):
            return []
        routing = self._fabric.routing.without(ends)
        self.paths = routing.paths
        changed = self._fabric.plan.set_routes(routing.routes(routing.topology.switch_nodes))
        for switch in changed:
            self._drivers[switch].install_routes()

        ids, had, src, dst = columns(self._simulator.call(pb.ListFlows()).flow_ports).values()
        ports = self.paths.sender_ports(src, dst, ids, had)
        moved = ports != had
        self._simulator.call(pb.FlowPorts(id=ids[moved].tolist(), port=ports[moved].tolist()))
        return changed
