"""Plants a scenario's faults in the simulator, behind the controller's back."""

import math
from collections import deque
from dataclasses import replace

import numpy as np

from hopscope.model.faults import Blackhole, LinkDown, Loop, RandomLoss
from hopscope.model.scenario import Scenario
from hopscope.plan.entries import Operation
from hopscope.plan.fabric import FabricPlan
from hopscope.plan.routes import ONE_HOST, ROUTES, route_to_port
from hopscope.targets.sim.process import SimulatedDevice, Simulator


class FaultPlanter:
    """At each start and stop it works out the whole state again, so faults may overlap."""

    def __init__(self, simulator: Simulator, scenario: Scenario, fabric: FabricPlan) -> None:
        self._simulator = simulator
        self._topology = scenario.topology
        self._fabric = fabric
        self._faults = scenario.faults
        changes = (time for fault in self._faults for time in (fault.start_ps, fault.stop_ps))
        self._times = deque(sorted({0, *(time for time in changes if time is not None)}))
        self._wires: set[tuple[int, int]] = set()
        self._blackholed: set[int] = set()
        self._pinned: set[tuple[int, int]] = set()

    @property
    def next_change_ps(self) -> float:
        return self._times[0] if self._times else math.inf

    def change(self) -> None:
        """Makes the next change. Call it when the simulation has run up to just before it."""
        time_ps = self._times.popleft()
        active = [fault for fault in self._faults if fault.covers(time_ps)]
        self._set_wires([fault for fault in active if isinstance(fault, RandomLoss | LinkDown)])
        self._set_blackholes([fault for fault in active if isinstance(fault, Blackhole)])
        self._set_loops([fault for fault in active if isinstance(fault, Loop)])

    def _set_wires(self, faults: list[RandomLoss | LinkDown]) -> None:
        survival = {
            (node, number): 1 - port.link.loss
            for node, ports in enumerate(self._topology.ports)
            for number, port in enumerate(ports)
            if port.link.loss
        }
        down = set()
        for fault in faults:
            for end in fault.receiving_ports(self._topology):
                if isinstance(fault, RandomLoss):
                    survival[end] = survival.get(end, 1) * (1 - fault.rate)
                else:
                    down.add(end)
        self._wires |= survival.keys() | down
        for end in sorted(self._wires):
            loss = 1.0 - survival.get(end, 1)
            self._simulator.call("set_wire", node=end[0], port=end[1], loss=loss, down=end in down)

    def _address(self, host: str) -> int:
        return self._topology.hosts[self._topology.host(host)].address

    def _set_blackholes(self, faults: list[Blackhole]) -> None:
        self._blackholed |= {self._topology.switch(fault.switch) for fault in faults}
        for node in self._blackholed:
            name = self._topology.names[node]
            addresses = [self._address(fault.dst) for fault in faults if fault.switch == name]
            self._simulator.call("set_blackholes", node=node, addresses=addresses)

    def _neighbour(self, fault: Loop) -> int:
        topology, paths = self._topology, self._fabric.paths
        if fault.via is not None:
            return topology.switch(fault.via)
        distance = paths.distance[:, paths.rack_of[topology.host(fault.dst)]]
        peers = (port.peer for port in topology.ports[topology.switch(fault.switch)])
        switches = (peer for peer in peers if not topology.is_host(peer))
        return min(switches, key=lambda peer: int(distance[peer - len(topology.hosts)]))

    def _set_loops(self, faults: list[Loop]) -> None:
        for node, address in self._pinned:
            self._restore_route(node, address)
        self._pinned = set()
        for fault in faults:
            here, there = self._topology.switch(fault.switch), self._neighbour(fault)
            address = self._address(fault.dst)
            for node, peer in ((here, there), (there, here)):
                port = self._topology.ports_toward(node, peer)[0]
                SimulatedDevice(self._simulator, node).write(route_to_port(address, ONE_HOST, port))
                self._pinned.add((node, address))

    def _restore_route(self, node: int, address: int) -> None:
        device = SimulatedDevice(self._simulator, node)
        device.write(replace(route_to_port(address, ONE_HOST, 0), operation=Operation.ERASE))
        for entries in self._fabric.plan.nodes[node].entries:
            if entries.table == ROUTES and np.any(entries.keys["dst"] == address):
                # The pin may have replaced one of these. Other pins are written again afterwards.
                device.write(entries)
