"""How a simulated switch divides its buffer, so that PFC drops nothing."""

import math
from collections.abc import Collection
from typing import NamedTuple

from hopscope.model import units
from hopscope.model.scenario import DEFAULT_BUFFER_BYTES, MAX_BUFFER_BYTES, Scenario
from hopscope.model.snapshot import EPOCH_NUMBERS
from hopscope.model.topology import Topology
from hopscope.plan.conventions import Conventions
from hopscope.plan.thresholds import QueueLimit

_SHARED_FRAMES = 8  # the least that is left over for queues
_SHORTEST_DEADLOCK_PS = 100 * units.MILLISECOND
_LONGEST_WAIT_PS = 3600 * units.SECOND
_DEADLOCK_BUFFERS = 16  # a pause may last this many times as long as a full buffer takes to drain


class BufferTooSmall(ValueError):
    def __init__(self, switch: str, needed_bytes: int) -> None:
        self.switch, self.needed_bytes = switch, needed_bytes
        self.need = f"{switch} needs {math.ceil(needed_bytes / 1000)}KB for PFC's headroom"
        advice = "; raise `buffer`, or" if self.can_be_met else ", over the limit of 4GB;"
        super().__init__(f"{self.need}{advice} set `pfc: false`")

    @property
    def can_be_met(self) -> bool:
        return self.needed_bytes + DEFAULT_BUFFER_BYTES <= MAX_BUFFER_BYTES


class Buffers(NamedTuple):
    size_bytes: dict[int, int]  # by switch
    reserve_bytes: int  # for each priority of each port
    headroom_bytes: list[int]  # by link, for each priority
    pause_alpha: list[float]  # by link
    drain_ps: int  # of a full buffer, through the slowest link
    deadlock_timeout_ps: int
    note: str | None


def _drain_ps(topology: Topology, buffer_bytes: int) -> int:
    slowest_bps = min(link.rate_bps for link in topology.links)
    return min(buffer_bytes * 8 * units.SECOND // slowest_bps, _LONGEST_WAIT_PS)


def deadlock_timeout_ps(topology: Topology, buffer_bytes: int) -> int:
    drains_ps = _DEADLOCK_BUFFERS * _drain_ps(topology, buffer_bytes)
    return min(max(_SHORTEST_DEADLOCK_PS, drains_ps), _LONGEST_WAIT_PS)


def plan_buffers(conventions: Conventions, paused_priorities: int) -> Buffers:
    """Raises `BufferTooSmall` where the scenario's own buffer is. The default one grows."""
    scenario, sizes, reserve = (
        conventions.scenario,
        conventions.wire_sizes(),
        conventions.reserve_bytes,
    )
    topology = scenario.topology
    planned = dict.fromkeys(topology.switch_nodes, scenario.buffer_bytes or DEFAULT_BUFFER_BYTES)
    headroom = [conventions.headroom_bytes(link, sizes) * scenario.pfc for link in topology.links]
    note = None
    if scenario.pfc:
        needed = dict.fromkeys(planned, _SHARED_FRAMES * sizes.longest_frame_bytes)
        for link, link_headroom in zip(topology.links, headroom, strict=True):
            for node in needed.keys() & {topology.node(link.a), topology.node(link.b)}:
                needed[node] += (link_headroom + reserve) * paused_priorities
        if short := [node for node in planned if needed[node] > planned[node]]:
            worst = max(short, key=needed.__getitem__)
            lack = BufferTooSmall(topology.names[worst], needed[worst])
            if scenario.buffer_bytes is not None or not lack.can_be_met:
                raise lack
            planned |= {node: planned[node] + needed[node] for node in short}
            note = f"{lack.need}, so such switches get that on top of the default buffer."

    largest = max(planned.values(), default=0)
    times_ps = _drain_ps(topology, largest), deadlock_timeout_ps(topology, largest)
    alphas = list(map(conventions.pause_alpha, topology.links))
    return Buffers(planned, reserve, headroom, alphas, *times_ps, note)


def queue_limits(
    scenario: Scenario, buffers: Buffers, paused_priorities: int, senders: Collection[int]
) -> dict[int, QueueLimit]:
    """By switch. What may hold `alpha` times the free buffer gets alpha / (1 + alpha) of it."""
    topology = scenario.topology
    shared = dict(buffers.size_bytes)
    alphas: dict[int, list[float]] = {node: [] for node in shared}  # of each port
    feeding: dict[int, list[float]] = {node: [] for node in shared}  # of those that can bring data
    for link, headroom, alpha in zip(
        topology.links, buffers.headroom_bytes, buffers.pause_alpha, strict=True
    ):
        a, b = topology.node(link.a), topology.node(link.b)
        for node, peer in ((a, b), (b, a)):
            if node in shared:
                shared[node] -= (
                    (headroom + buffers.reserve_bytes) * paused_priorities * scenario.pfc
                )
                alphas[node].append(alpha)
                feeding[node] += [alpha] * (peer in shared or peer in senders)
    limits = {}
    for node, of_node in alphas.items():
        least = most = scenario.thresholds.queue
        if scenario.pfc:
            least = min(of_node)
            most = max(least, min(sum(feeding[node]), sum(of_node) - least))
        limits[node] = QueueLimit(*(shared[node] * alpha / (1 + alpha) for alpha in (least, most)))
    return limits


def check_epoch(scenario: Scenario, buffers: Buffers, may_starve: bool) -> None:
    """Raises ValueError if epoch numbers could wrap while one packet crosses one link.

    Where one priority `may_starve` another, that can take the whole run.
    """
    wait_ps = buffers.deadlock_timeout_ps * scenario.pfc + buffers.drain_ps
    wait_ps += max(link.delay_ps for link in scenario.topology.links)
    wait_ps += scenario.deadline_ps * may_starve
    least_ps = math.ceil(wait_ps / (EPOCH_NUMBERS - 2) / units.MICROSECOND) * units.MICROSECOND
    if scenario.telemetry.enabled and scenario.telemetry.epoch_ps < least_ps:
        raise ValueError(
            f"a packet may take {wait_ps / units.SECOND:.3g}s over one link of this fabric, "
            f"so an epoch must last at least {units.format_time(least_ps)}"
        )
