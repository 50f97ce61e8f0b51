"""What a lab asks of the machine. The costs are those of docs/lab.md, with a margin."""

import os
from typing import NamedTuple

import numpy as np

from hopscope.model import units
from hopscope.model.flows import Flows, Ints
from hopscope.model.scenario import Scenario
from hopscope.model.wire import Floats, WireSizes
from hopscope.plan.fabric import FabricPlan
from hopscope.plan.nodes import Plan
from hopscope.plan.paths import Paths
from hopscope.targets.v1model.in_band import WIDE_WORDS
from hopscope.targets.v1model.registers import RegisterMap


class Costs(NamedTuple):
    packet_ps: int  # CPU time for one packet in one switch
    threads: int  # that a switch can keep busy
    latency_ps: int  # of a link and the software at its end


COSTS = {
    "bmv2": Costs(400 * units.MICROSECOND, 2, 250 * units.MICROSECOND),
    "embedded": Costs(12 * units.MICROSECOND, 1, 50 * units.MICROSECOND),
}
_AGENT_PS = 12 * units.MICROSECOND  # to send a packet, or to receive one
_READOUT_REQUEST_PS = 500 * units.MICROSECOND  # in the controller and the device together
_REQUESTS_OF_ANY_READOUT = 30
_PACKETS_SHARE = 0.45  # of the cores. Readouts take up to half of one.
_SHORTEST_EPOCH_PS = 250 * units.MILLISECOND
_WINDOWS = 50  # the busiest of so many parts of the run decides


def _peak(host: Ints, start_ps: Ints, busy_ps: Floats, work_ps: Floats) -> float:
    """In cores, if each host serves its flows one after another at full speed."""
    end = np.empty(len(host))
    for of_host in (np.flatnonzero(host == number) for number in np.unique(host)):
        total = np.cumsum(busy_ps[of_host])
        end[of_host] = total + np.maximum.accumulate(start_ps[of_host] - total + busy_ps[of_host])
    times = np.concatenate([end - busy_ps, end])
    order = np.argsort(times)
    cores = np.cumsum(np.concatenate([work_ps / busy_ps, -work_ps / busy_ps])[order])
    done = np.concatenate([[0], np.cumsum(cores[:-1] * np.diff(times[order]))])
    edges, step = np.linspace(times.min(), times.max(), _WINDOWS + 1, retstep=True)
    return float(np.diff(np.interp(edges, times[order], done)).max() / step)


def overload(
    scenario: Scenario, flows: Flows, paths: Paths, sizes: WireSizes, switch: str
) -> float:
    """How many times too fast the scenario is. Any one pair of hosts must work at full speed."""
    topology, costs = scenario.topology, COSTS[switch]

    def round_trip_ps(switches: Ints | int) -> Floats:
        return np.asarray(2.0 * (switches * costs.packet_ps + 2 * _AGENT_PS))

    rate_bps = max(
        p.link.rate_bps for ports in topology.ports[: len(topology.hosts)] for p in ports
    )
    cores = float(round_trip_ps(paths.longest)) * rate_bps / 8 / sizes.data_bytes / units.SECOND
    if len(flows):
        busy_ps = paths.of_flows(flows.src, flows.dst, flows.size_bytes, flows.sport).busy_ps
        packets = np.ceil(flows.size_bytes / sizes.payload_bytes)
        work_ps = packets * round_trip_ps(paths.switches_between(flows.src, flows.dst))
        sent, taken = (
            _peak(end, flows.start_ps, busy_ps, work_ps) for end in (flows.src, flows.dst)
        )
        # Without congestion control, a receiver's link holds back only the ACKs.
        offered = sent if scenario.cc.name == "none" else min(sent, taken)
        cores = max(cores, (offered + min(sent, taken)) / 2)
    usable = min(len(os.sched_getaffinity(0)), 1 + costs.threads * len(topology.switches))
    return cores / (_PACKETS_SHARE * usable)


def _readout_requests(plan: Plan, has_ipv6: bool) -> float:
    """To read and clear one bank of everything. A wide sketch is read only if it was used."""
    words = sum(
        banks.bank_words
        for registers in map(RegisterMap.of, plan.nodes)
        for widths in (registers.pools, registers.tables, registers.filters)
        for banks in widths[: 1 + has_ipv6]
    )
    return 2 * words / WIDE_WORDS + _REQUESTS_OF_ANY_READOUT * len(plan.nodes)


def shortest_epoch_ps(planned: FabricPlan) -> int:
    """In tenths of a second, so that it can be typed."""
    tenth = units.SECOND // 10
    readout_ps = _readout_requests(planned.plan, planned.sizes.ipv6) * _READOUT_REQUEST_PS
    return max(_SHORTEST_EPOCH_PS, -int(-2 * readout_ps // tenth) * tenth)
