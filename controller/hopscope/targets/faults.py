"""What a scenario's faults come to at one moment. They may overlap."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from hopscope.model.faults import Blackhole, LinkDown, Loop, RandomLoss
from hopscope.model.scenario import Scenario
from hopscope.model.topology import Topology
from hopscope.plan.paths import Paths

End = tuple[int, int]  # the node and port at which a wire's frames arrive


@dataclass
class FaultState:
    survival: dict[End, float] = field(default_factory=dict)  # the share of frames that arrive
    down: set[End] = field(default_factory=set)
    blackholes: dict[int, list[int]] = field(default_factory=dict)  # addresses, by switch
    pins: dict[tuple[int, int], int] = field(default_factory=dict)  # a port, by switch and address


def _rerouted(scenario: Scenario) -> Iterator[tuple[LinkDown, int]]:
    for fault in scenario.faults:
        if isinstance(fault, LinkDown) and fault.reroute_ps is not None:
            yield fault, fault.reroute_ps


def avoided_ends(scenario: Scenario, time_ps: int) -> frozenset[End]:
    """Both ends of each link that the routes leave out."""
    ports = scenario.topology.ports
    return frozenset(
        end
        for fault, lag_ps in _rerouted(scenario)
        if fault.covers(time_ps - lag_ps)
        for node, port in fault.receiving_ports(scenario.topology)
        for end in ((node, port), ports[node][port][1:])
    )


def change_times_ps(scenario: Scenario) -> list[int]:
    lagged = [*((fault, 0) for fault in scenario.faults), *_rerouted(scenario)]
    changes = ((time, lag) for fault, lag in lagged for time in (fault.start_ps, fault.stop_ps))
    return sorted({0, *(time + lag for time, lag in changes if time is not None)})


def _neighbour(topology: Topology, paths: Paths, fault: Loop) -> int:
    if fault.via is not None:
        return topology.switch(fault.via)
    distance = paths.distance[:, paths.rack_of[topology.host(fault.dst)]]
    peers = (port.peer for port in topology.ports[topology.switch(fault.switch)])
    switches = (peer for peer in peers if not topology.is_host(peer))
    return min(switches, key=lambda peer: int(distance[peer - len(topology.hosts)]))


def fault_state(scenario: Scenario, paths: Paths, time_ps: int) -> FaultState:
    topology = scenario.topology
    state = FaultState(
        {
            (node, number): 1 - port.link.loss
            for node, ports in enumerate(topology.ports)
            for number, port in enumerate(ports)
            if port.link.loss
        }
    )
    for fault in scenario.faults:
        if not fault.covers(time_ps):
            continue
        if isinstance(fault, RandomLoss):
            for end in fault.receiving_ports(topology):
                state.survival[end] = state.survival.get(end, 1) * (1 - fault.rate)
        elif isinstance(fault, LinkDown):
            state.down.update(fault.receiving_ports(topology))
        else:
            here = topology.switch(fault.switch)
            address = topology.hosts[topology.host(fault.dst)].address
            if isinstance(fault, Blackhole):
                state.blackholes.setdefault(here, []).append(address)
                continue
            there = _neighbour(topology, paths, fault)
            for node, peer in ((here, there), (there, here)):
                state.pins[node, address] = topology.ports_toward(node, peer)[0]
    return state
