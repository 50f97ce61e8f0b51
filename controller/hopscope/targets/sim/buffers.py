"""How a simulated switch divides its buffer, so that PFC drops nothing."""

import math
from typing import NamedTuple

from hopscope.model import units
from hopscope.model.scenario import MAX_BUFFER_BYTES, Scenario
from hopscope.model.snapshot import EPOCH_NUMBERS
from hopscope.model.topology import Link
from hopscope.plan.fabric import DEFAULT_BUFFER_BYTES
from hopscope.plan.wire import WireSizes

_SHARED_FRAMES = 8  # the least that is left over for queues
_SHORTEST_DEADLOCK_PS = 100 * units.MILLISECOND
_DEADLOCK_BUFFERS = 16  # a pause may last this many times as long as a full buffer takes to drain


class Buffers(NamedTuple):
    size_bytes: dict[int, int]  # by switch
    drain_ps: int  # of a full buffer, through the slowest link
    deadlock_timeout_ps: int
    note: str | None


def headroom_bytes(link: Link, sizes: WireSizes) -> int:
    """What can still arrive once a port decides to pause its peer.

    That is a round trip of the wire, the frame that crossed the threshold, a frame under way in
    each direction, and the pause frames themselves.
    """
    in_flight = 2 * link.delay_ps * link.rate_bps / 8 / units.SECOND
    return math.ceil(in_flight) + 4 * sizes.longest_frame_bytes


def plan_buffers(scenario: Scenario, sizes: WireSizes) -> Buffers:
    """Raises ValueError where the scenario's own buffer is too small. The default one grows."""
    topology = scenario.topology
    planned = dict.fromkeys(topology.switch_nodes, scenario.buffer_bytes or DEFAULT_BUFFER_BYTES)
    note = None
    if scenario.pfc:
        needed = {
            node: sum(headroom_bytes(port.link, sizes) for port in topology.ports[node])
            + _SHARED_FRAMES * sizes.longest_frame_bytes
            for node in planned
        }
        if short := [node for node in planned if needed[node] > planned[node]]:
            worst = max(short, key=needed.__getitem__)
            kilobytes = math.ceil(needed[worst] / 1000)
            need = f"{topology.names[worst]} needs {kilobytes}KB for PFC's headroom"
            if needed[worst] + DEFAULT_BUFFER_BYTES > MAX_BUFFER_BYTES:
                raise ValueError(f"{need}, over the limit of 4GB; set `pfc: false`")
            if scenario.buffer_bytes is not None:
                raise ValueError(f"{need}; raise `buffer`, or set `pfc: false`")
            planned |= {node: planned[node] + needed[node] for node in short}
            note = f"{need}, so such switches get that on top of the default buffer."

    slowest_bps = min(link.rate_bps for link in topology.links)
    drain_ps = max(planned.values()) * 8 * units.SECOND // slowest_bps
    timeout_ps = min(max(_SHORTEST_DEADLOCK_PS, _DEADLOCK_BUFFERS * drain_ps), 3600 * units.SECOND)
    return Buffers(planned, drain_ps, timeout_ps, note)


def check_epoch(scenario: Scenario, buffers: Buffers) -> None:
    """Raises ValueError if epoch numbers could wrap while one packet crosses one link."""
    wait_ps = buffers.deadlock_timeout_ps * scenario.pfc + buffers.drain_ps
    wait_ps += max(link.delay_ps for link in scenario.topology.links)
    least_ps = math.ceil(wait_ps / (EPOCH_NUMBERS - 2) / units.MICROSECOND) * units.MICROSECOND
    if scenario.telemetry.enabled and scenario.telemetry.epoch_ps < least_ps:
        raise ValueError(
            f"a packet may take {wait_ps / units.SECOND:.3g}s over one link of this fabric, "
            f"so an epoch must last at least {units.format_time(least_ps)}"
        )
