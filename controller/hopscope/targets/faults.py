"""What a scenario's faults come to at one moment. They may overlap."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from hopscope.model.addresses import address_bits
from hopscope.model.faults import (
    Blackhole,
    BrokenClock,
    Degraded,
    Flap,
    FlippedBit,
    LinkDown,
    Loop,
    RandomLoss,
    SlowHost,
    SmallMtu,
)
from hopscope.model.scenario import Scenario
from hopscope.model.topology import Topology
from hopscope.plan.fabric import FabricPlan
from hopscope.plan.nodes import NextHop, Route, Routes
from hopscope.plan.paths import Paths
from hopscope.targets.v1model.entries import Entries, erased
from hopscope.targets.v1model.tables import acl_entries, next_hop_entries, prefix_entries

_WILDEST_PPM = 400_000  # of faults that overlap; see sim/model/oscillator.h

End = tuple[int, int]  # the node and port at which a wire's frames arrive


@dataclass
class FaultState:
    survival: dict[End, float] = field(default_factory=dict)  # the share of frames that arrive
    down: set[End] = field(default_factory=set)
    rates_bps: dict[End, int] = field(default_factory=dict)  # where they are lower than planned
    slowdowns: dict[int, float] = field(default_factory=dict)  # of computations, by host
    blackholes: dict[int, list[int]] = field(default_factory=dict)  # addresses, by switch
    # By switch: what has been done to its tables, in this order.
    tampering: dict[int, list[Entries]] = field(default_factory=dict)
    # By node: the sum of its clock's jumps so far, and how much faster it runs now.
    clock_steps_ps: Counter[int] = field(default_factory=Counter)
    clock_drifts_ppm: dict[int, float] = field(default_factory=dict)


def _rerouted(scenario: Scenario) -> Iterator[tuple[LinkDown, int]]:
    for fault in scenario.planted_faults:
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
    lagged = [*((fault, 0) for fault in scenario.planted_faults), *_rerouted(scenario)]
    changes = ((time, lag) for fault, lag in lagged for time in (fault.start_ps, fault.stop_ps))
    times = {0, *(time + lag for time, lag in changes if time is not None)}
    for flap in (fault for fault in scenario.planted_faults if isinstance(fault, Flap)):
        starts = flap.outages_ps(scenario.deadline_ps)
        times.update(starts, (start + flap.outage_ps for start in starts))
    return sorted(times)


def _neighbour(topology: Topology, paths: Paths, fault: Loop) -> int:
    if fault.via is not None:
        return topology.switch(fault.via)
    distance = paths.distance[:, paths.rack_of[topology.host(fault.dst)]]
    peers = (port.peer for port in topology.ports[topology.switch(fault.switch)])
    switches = (peer for peer in peers if not topology.is_host(peer))
    return min(switches, key=lambda peer: int(distance[peer - len(topology.hosts)]))


def _tampering(
    topology: Topology, fabric: FabricPlan, fault: Loop | SmallMtu | FlippedBit
) -> Iterator[tuple[int, Entries]]:
    if isinstance(fault, Loop):
        ends = topology.switch(fault.switch), _neighbour(topology, fabric.paths, fault)
        for address in topology.hosts[topology.host(fault.dst)].addresses:
            for node, peer in (ends, ends[::-1]):
                port = topology.ports_toward(node, peer)[0]
                route = Route(address, 2 ** address_bits(address) - 1, port, 1)
                yield node, prefix_entries(Routes([route]))[0]
    elif isinstance(fault, SmallMtu):
        for node, port in fault.sending_ports(topology):
            switch = fabric.plan.nodes[node]
            hop = switch.next_hops[number := switch.ports[port]]
            assert hop is not None
            lowered: dict[int, NextHop | None] = {number: hop._replace(mtu_bytes=fault.mtu_bytes)}
            yield node, next_hop_entries(replace(switch, next_hops=lowered))[0]
    else:
        acl = fabric.plan.nodes[node := topology.switch(fault.switch)].acl
        entry = int(np.searchsorted(acl.rule, fault.rule)) + fault.entry
        (sound,) = acl_entries(acl.rows([entry]))
        (flipped,) = acl_entries(acl.flipped(entry, fault.field, fault.bit, fault.in_mask))
        yield from ((node, erased(sound)), (node, flipped))


def fault_state(scenario: Scenario, fabric: FabricPlan, time_ps: int) -> FaultState:
    topology = scenario.topology
    state = FaultState(
        {
            (node, number): 1 - port.link.loss
            for node, ports in enumerate(topology.ports)
            for number, port in enumerate(ports)
            if port.link.loss
        }
    )
    for fault in scenario.planted_faults:
        if isinstance(fault, BrokenClock):
            node = topology.node(fault.node)
            state.clock_steps_ps[node] += fault.step_ps * (fault.start_ps <= time_ps)
            drift_ppm = state.clock_drifts_ppm.get(node, 0) + fault.drift_ppm * fault.covers(
                time_ps
            )
            state.clock_drifts_ppm[node] = max(-_WILDEST_PPM, min(drift_ppm, _WILDEST_PPM))
            continue
        if not fault.covers(time_ps):
            continue
        if isinstance(fault, RandomLoss):
            for end in fault.receiving_ports(topology):
                state.survival[end] = state.survival.get(end, 1) * (1 - fault.rate)
        elif isinstance(fault, LinkDown):
            state.down.update(fault.receiving_ports(topology))
        elif isinstance(fault, Flap):
            state.down.update(fault.receiving_ports(topology) if fault.is_down(time_ps) else ())
        elif isinstance(fault, Degraded):
            for end in fault.receiving_ports(topology):
                state.rates_bps[end] = min(state.rates_bps.get(end, fault.rate_bps), fault.rate_bps)
        elif isinstance(fault, SlowHost):
            host = topology.host(fault.host)
            state.slowdowns[host] = state.slowdowns.get(host, 1) * fault.factor
        elif isinstance(fault, Blackhole):
            addresses = topology.hosts[topology.host(fault.dst)].addresses
            state.blackholes.setdefault(topology.switch(fault.switch), []).extend(addresses)
        else:
            for node, change in _tampering(topology, fabric, fault):
                state.tampering.setdefault(node, []).append(change)
    return state
