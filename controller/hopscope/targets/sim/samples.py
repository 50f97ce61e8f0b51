"""Rows of what the simulator measures beside the telemetry: pauses, series and round trips."""

from collections.abc import Iterator

import numpy as np

from hopscope.model import units
from hopscope.model.records import UNKNOWN, Rows
from hopscope.targets.sim.process import Reply, Simulator
from hopscope.targets.sim.setup import Prepared


class Samples:
    def __init__(self, simulator: Simulator, prepared: Prepared) -> None:
        self._simulator = simulator
        self._priorities = np.array(prepared.priorities)
        scenario = prepared.scenario
        self._series = series = scenario.series
        if series is None:
            return
        ports = series.chosen_ports(scenario.topology)
        wired = [scenario.topology.ports[node][number] for node, number in ports]
        # Each sample has a row for each of these, in this order.
        self._peers = np.array([port.peer for port in wired], np.int64)
        self._rates_bps = np.array([port.link.rate_bps for port in wired], np.float64)
        simulator.call(
            "record_series",
            start_ps=series.start_ps,
            stop_ps=series.end_ps(scenario.deadline_ps),
            period_ps=series.every_ps,
            nodes=[node for node, _ in ports],
            ports=[number for _, number in ports],
        )

    def rows(self, reply: Reply) -> Iterator[Rows]:
        time_ps, node, port, number, paused = reply.table("pauses", 5)
        where = {"node": node, "port": port, "priority": self._priorities[number]}
        yield Rows("pauses", where | {"time_ns": time_ps // units.NANOSECOND, "paused": paused})
        if self._series is not None:
            yield self._port_rows(reply, self._series.every_ps)
            yield self._flow_rows(reply, self._series.every_ps)

    def _port_rows(self, reply: Reply, period_ps: int) -> Rows:
        time_ps, node, port, queue_bytes, millibytes, paused_ps = reply.table("port_samples", 6)
        rate_bps = millibytes * (8 / 1000 * units.SECOND / period_ps)
        columns = {
            "time_ns": time_ps // units.NANOSECOND,
            "node": node,
            "port": port,
            "peer": np.resize(self._peers, len(node)),
            "queue_bytes": queue_bytes,
            "rate_bps": rate_bps,
            "utilisation": rate_bps / np.resize(self._rates_bps, len(node)),
            "paused": paused_ps / period_ps,
        }
        return Rows("port_series", columns)

    @staticmethod
    def _flow_rows(reply: Reply, period_ps: int) -> Rows:
        time_ps, ids, rate_bps, window_bytes, acked_bytes, rtt_ps = reply.table("flow_samples", 6)
        columns = {
            "time_ns": time_ps // units.NANOSECOND,
            "id": ids,
            "rate_bps": rate_bps,
            "goodput_bps": acked_bytes * (8 * units.SECOND / period_ps),
            "window_bytes": np.where(window_bytes < 0, UNKNOWN, window_bytes),
            "rtt_ns": np.where(rtt_ps > 0, -(-rtt_ps // units.NANOSECOND), UNKNOWN),
        }
        return Rows("flow_series", columns)

    def round_trips(self) -> Rows:
        least_ps, most_ps, packets = self._simulator.call("count_round_trips").table("counts", 3)
        bounds = {"least_ns": least_ps / units.NANOSECOND, "most_ns": most_ps / units.NANOSECOND}
        return Rows("round_trips", bounds | {"packets": packets})
