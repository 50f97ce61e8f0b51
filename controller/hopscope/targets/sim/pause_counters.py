"""Reads the counters of pauses that a switch's chip or a NIC keeps beside its P4 program."""

import numpy as np

from hopscope.model import units
from hopscope.model.records import Rows
from hopscope.plan.nodes import Plan
from hopscope.targets.sim import protocol_pb2 as pb
from hopscope.targets.sim.process import Simulator, rows_of


class PauseCounters:
    def __init__(self, simulator: Simulator, plan: Plan) -> None:
        self._simulator = simulator
        self._plan = plan
        self._totals: dict[tuple[int, int], tuple[int, int]] = {}

    def read(self, epoch: int) -> Rows:
        """What has been added since the last time, which was an epoch ago."""
        rows = []
        counters = self._simulator.call(pb.ReadPauseCounters()).pause_counters
        for node, port, paused_ps, drops in rows_of(counters):
            new = paused_ps // units.NANOSECOND, drops
            old = self._totals.get((node, port), (0, 0))
            if new != old and not self._plan.nodes[node].is_blackbox:
                self._totals[node, port] = new
                rows.append((node, port, new[0] - old[0], new[1] - old[1]))
        names = "node", "port", "paused_ns", "watchdog_drops"
        columns = dict(zip(names, np.array(rows, np.int64).reshape(-1, 4).T, strict=True))
        return Rows("port_pauses", {"epoch": epoch, **columns})
