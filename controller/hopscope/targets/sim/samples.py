"""Rows of what the simulator measures beside the telemetry: pauses, series and round trips."""

from collections.abc import Iterator

import numpy as np

from hopscope.model import units
from hopscope.model.records import UNKNOWN, Rows
from hopscope.targets.sim import protocol_pb2 as pb
from hopscope.targets.sim.process import Simulator, columns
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
        command = pb.RecordSeries(
            start_ps=series.start_ps,
            stop_ps=series.end_ps(scenario.deadline_ps),
            period_ps=series.every_ps,
            node=[node for node, _ in ports],
            port=[number for _, number in ports],
        )
        simulator.call(command)

    def rows(self, report: pb.Report) -> Iterator[Rows]:
        time_ps, node, port, number, paused = columns(report.pauses).values()
        where = {"node": node, "port": port, "priority": self._priorities[number]}
        yield Rows("pauses", where | {"time_ns": time_ps // units.NANOSECOND, "paused": paused})
        if self._series is not None:
            yield self._port_rows(report, self._series.every_ps)
            yield self._flow_rows(report, self._series.every_ps)

    def _port_rows(self, report: pb.Report, period_ps: int) -> Rows:
        time_ps, node, port, queue_bytes, millibytes, paused_ps = columns(
            report.port_samples
        ).values()
        rate_bps = millibytes * (8 / 1000 * units.SECOND / period_ps)
        values = {
            "time_ns": time_ps // units.NANOSECOND,
            "node": node,
            "port": port,
            "peer": np.resize(self._peers, len(node)),
            "queue_bytes": queue_bytes,
            "rate_bps": rate_bps,
            "utilisation": rate_bps / np.resize(self._rates_bps, len(node)),
            "paused": paused_ps / period_ps,
        }
        return Rows("port_series", values)

    @staticmethod
    def _flow_rows(report: pb.Report, period_ps: int) -> Rows:
        time_ps, ids, rate_bps, window_bytes, acked_bytes, rtt_ps = columns(
            report.flow_samples
        ).values()
        values = {
            "time_ns": time_ps // units.NANOSECOND,
            "id": ids,
            "rate_bps": rate_bps,
            "goodput_bps": acked_bytes * (8 * units.SECOND / period_ps),
            "window_bytes": np.where(window_bytes < 0, UNKNOWN, window_bytes),
            "rtt_ns": np.where(rtt_ps > 0, -(-rtt_ps // units.NANOSECOND), UNKNOWN),
        }
        return Rows("flow_series", values)

    def round_trips(self) -> Rows:
        least_ps, most_ps, packets = columns(
            self._simulator.call(pb.CountRoundTrips()).round_trips
        ).values()
        bounds = {"least_ns": least_ps / units.NANOSECOND, "most_ns": most_ps / units.NANOSECOND}
        return Rows("round_trips", bounds | {"packets": packets})
