"""Epochs on the nodes' own clocks: when they are to turn, and how far that can be trusted."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hopscope.model import units
from hopscope.model.clocks import Clocks
from hopscope.model.records import UNKNOWN
from hopscope.model.snapshot import ClockBound
from hopscope.targets.sim import protocol_pb2 as pb
from hopscope.targets.sim.clocks.devices import ORIGIN_PS
from hopscope.targets.sim.clocks.reports import Flag
from hopscope.targets.sim.process import Simulator, columns


def lead_ps(epoch_ps: int) -> int:
    """How long before an epoch the nodes are told when it starts."""
    return epoch_ps // 4


class _Reading(NamedTuple):
    time_ps: int
    ahead_ps: int  # the root's clock, of the controller's
    slack_ps: int  # by which that may be off
    bounds_ps: NDArray[np.float64]  # by node, since the reading before; NaN if unknown


class EpochClocks:
    """The run's time is the controller's. It asks the nodes for theirs at each turn, and sets the
    next one by that, so that epochs stay in step with the run however the root drifts."""

    def __init__(self, simulator: Simulator, clocks: Clocks, nodes: int, tick_ns: int) -> None:
        self._simulator = simulator
        self._nodes = nodes
        self._tick_ns = tick_ns
        self._has_root = clocks.is_synchronised
        self._drift = clocks.tolerance / (1 - clocks.tolerance) * self._has_root
        self._readings = deque([_Reading(0, ORIGIN_PS, 0, np.zeros(nodes))] * 2, maxlen=3)

    def read(self) -> None:
        reply = self._simulator.call(pb.ReadClocks())
        now_ps, ahead_ps = reply.now_ps, self._readings[-1].ahead_ps
        node, time_ps, _, reign, flags, worst_ps, jumps_ps = columns(reply.clock_readings).values()
        # Of several roots, as in a partition, it goes by the one that most nodes follow.
        reigns, counts = np.unique(reign, return_counts=True)
        follows = reign == reigns[counts.argmax()]
        bounded, slack_ps = follows & (worst_ps != UNKNOWN), 0
        if self._has_root and len(fit := np.flatnonzero(bounded & ~Flag.CUT_OFF.among(flags))):
            # The middle one, since any one clock may have just broken, and the root's too.
            middle = fit[np.argsort(time_ps[fit], kind="stable")[len(fit) // 2]]
            ahead_ps, slack_ps = time_ps[middle].item() - now_ps, worst_ps[middle].item()
        bounds_ps = np.full(self._nodes, np.nan)
        # Until a dispute is settled, the root's may be the broken clock, and all follow that.
        if not Flag.DISPUTES.among(flags).any():
            bounds_ps[node[bounded]] = (worst_ps + jumps_ps)[bounded]
        self._readings.append(_Reading(now_ps, ahead_ps, slack_ps, bounds_ps))

    def agreed_ns(self, run_ns: int) -> int:
        """What the nodes' clocks should read at that time of the run."""
        return run_ns + self._readings[-1].ahead_ps // units.NANOSECOND

    def offset_ns(self) -> int:
        """From the nodes' time to the run's, in the epoch before the latest reading's."""
        return -(self._readings[1].ahead_ps // units.NANOSECOND)

    def bound(self, node: int) -> ClockBound | None:
        """Over the last two turns, which is all the time that a bank is open."""
        first, middle, last = self._readings
        if math.isnan(epsilon_ps := np.maximum(middle.bounds_ps[node], last.bounds_ps[node])):
            return None
        span_ps = max(middle.time_ps - first.time_ps, last.time_ps - middle.time_ps)
        error_ps = epsilon_ps + middle.slack_ps + self._drift * span_ps
        epsilon_ns, error_ns = (
            math.ceil(values / units.NANOSECOND) for values in (epsilon_ps, error_ps)
        )
        # A time is rounded down to a tick on the node's clock, and again on the run's.
        return ClockBound(epsilon_ns, error_ns + 2 * self._tick_ns, self._drift)
