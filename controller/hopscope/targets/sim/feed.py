"""Hands flows to the simulator a batch at a time, and makes rows of those that start and end."""

import math
from collections.abc import Iterator

import numpy as np

from hopscope.model import units
from hopscope.model.flows import NONE, Event, Flows, Ints
from hopscope.model.records import Rows
from hopscope.plan.paths import Paths
from hopscope.targets.nic_delays import delay_rows
from hopscope.targets.sim import protocol_pb2 as pb
from hopscope.targets.sim.job_log import JobLog
from hopscope.targets.sim.process import Simulator, columns, rows_of
from hopscope.targets.sim.setup import Prepared

_FLOWS_PER_BATCH = 4096
_PLANNED = np.dtype(
    [("ideal_ns", float), ("sending_ns", float), ("return_ns", float), ("port", np.int16)]
)


class _Given:
    """The flows that the simulator has, with what is planned for each and its real start."""

    def __init__(self, none: Flows) -> None:
        self.flows, self.planned = none, np.zeros(0, _PLANNED)
        self.has_ended = np.zeros(0, bool)
        self._added: list[tuple[Flows, np.ndarray]] = []

    def add(self, flows: Flows, *planned: np.ndarray) -> None:
        self._added.append((flows, np.rec.fromarrays(planned, _PLANNED)))

    def places(self, ids: Ints) -> Ints:
        """They hold until the next `add`. Flows that have ended are forgotten then."""
        if self._added:
            flows, planned = zip(*self._added, strict=True)
            kept, self._added = ~self.has_ended, []
            joined = Flows.joined([self.flows[kept], *flows])
            order = np.argsort(joined.id, kind="stable")
            self.flows = joined[order]
            self.planned = np.concatenate([self.planned[kept], *planned])[order]
            self.has_ended = np.zeros(len(self.flows), bool)
        return np.searchsorted(self.flows.id, ids)


class _Lane:
    """Flows that start in their order, `shift_ps` later than planned."""

    def __init__(self, batches: Iterator[Flows], none: Flows, shift_ps: int) -> None:
        self._batches, self._waiting, self._shift_ps = batches, none, shift_ps

    @property
    def next_start_ps(self) -> float:
        if not len(self._waiting):
            self._waiting = next(filter(len, self._batches), self._waiting[[]])
        return int(self._waiting.start_ps[0]) + self._shift_ps if len(self._waiting) else math.inf

    def take(self) -> Flows:
        taken, self._waiting = self._waiting[:_FLOWS_PER_BATCH], self._waiting[_FLOWS_PER_BATCH:]
        return taken


class FlowFeed:
    """A long item that waits for a job has a lane of its own, which opens with its gate."""

    def __init__(self, simulator: Simulator, prepared: Prepared) -> None:
        self._simulator = simulator
        self._prepared = prepared
        stream = prepared.flows
        self._given = _Given(stream.none())
        scenario, schemes = prepared.scenario, prepared.scenario.schemes
        of_items = [item.cc or scenario.cc for item in scenario.traffic]
        self._schemes = np.array(list(map(schemes.index, of_items)), np.int64)
        has_int = prepared.fabric.sizes.uses_int
        self._has_int = np.array([has_int and scenario.has_int_header(cc) for cc in of_items], bool)
        self.started = 0
        self.ended = 0
        self._log = log = JobLog(scenario, stream)
        self._rows = list(log.planned_rows())  # to go with the next report's
        apart = {stream.gates.of_item[item]: item for item in stream.long_waiting_items()}
        self._gated = {gate: stream.of_items([n]) for gate, n in apart.items() if log.needed[gate]}
        others = set(range(len(scenario.traffic))) - {apart[gate] for gate in self._gated}
        self._lanes = [_Lane(stream.of_items(list(others)), stream.none(), 0)]
        for command in log.commands(list(self._gated)):
            simulator.tell(command)

    @property
    def next_start_ps(self) -> float:
        """Of the flows that the simulator has yet to hear of."""
        return min(lane.next_start_ps for lane in self._lanes)

    def flows(self, ids: Ints) -> Flows:
        """That wait, run, or have ended with the last report."""
        places = self._given.places(ids)
        return self._given.flows[places]

    def give(self, routed: Paths) -> None:
        """The next batch. Their senders take the NICs that serve in `routed`."""
        f = min(self._lanes, key=lambda lane: lane.next_start_ps).take()
        prepared, scenario = self._prepared, self._prepared.scenario
        paths = prepared.fabric.paths.of_flows(
            f.src, f.dst, f.size_bytes, f.spread, self._has_int[f.item]
        )
        ports, is_kept = routed.sender_ports(f.src, f.dst, f.spread, paths.port), f.channel != NONE
        times_ps = paths.ideal_fct_ps - is_kept * paths.handshake_ps, paths.busy_ps, paths.return_ps
        self._given.add(f, *(time_ps / units.NANOSECOND for time_ps in times_ps), ports)
        waits = prepared.flows.gates.waiting_for(f)
        self._rows.append(self._log.wait_rows(waits))
        messages, awaited_from = prepared.flows.messages(f)
        ipv6 = scenario.topology.uses_ipv6(f.src, f.dst)
        series = scenario.series
        watched = series.chosen_flows(scenario.topology, prepared.flows.jobs, f) if series else None
        command = pb.AddFlows(
            id=f.id.tolist(),
            start_ps=f.start_ps.tolist(),
            src=f.src.tolist(),
            dst=f.dst.tolist(),
            size_bytes=f.size_bytes.tolist(),
            sport=f.sport.tolist(),
            port=ports.tolist(),
            traffic_class=np.searchsorted(prepared.priorities, f.priority).tolist(),
            base_rtt_ps=paths.base_rtt_ps.astype(np.int64).tolist(),
            bdp_bytes=paths.bdp_bytes.tolist(),
            limit_bps=f.limit_bps.tolist(),
            gate=f.gate.astype(np.uint32).tolist(),
            counted_flow=waits.source.tolist(),
            counting_gate=waits.step.tolist(),
            counted_at_arrival=(waits.event == Event.ARRIVAL).tolist(),
            connection=f.connection.tolist() if is_kept.any() else (),
            messages=messages.tolist() if is_kept.any() else (),
            awaited_from=awaited_from.tolist() if awaited_from.any() else (),
            fixed_ip_id=f.dport.tolist() if prepared.fabric.conventions.puts_dport_in_ip_id else (),
            ipv6=ipv6.tolist() if ipv6.any() else (),
            scheme=self._schemes[f.item].tolist() if self._schemes.any() else (),
            watched=() if watched is None else watched.tolist(),
        )
        self._simulator.tell(command)

    def rows(self, report: pb.Report) -> Iterator[Rows]:
        yield from self._rows
        self._rows = []
        for gate, shift_ps in rows_of(report.openings):
            self._lanes.append(_Lane(self._gated.pop(gate), self._prepared.flows.none(), shift_ps))
        if report.steps.gate:
            yield self._log.step_rows(report)
        if report.starts.id:
            yield from self._start_rows(report)
        if report.ends.id:
            yield from self._end_rows(report)

    def _start_rows(self, report: pb.Report) -> Iterator[Rows]:
        ids, start_ps = columns(report.starts).values()
        places = self._given.places(ids)
        self._given.flows.start_ps[places] = start_ps
        self.started += len(ids)
        f = self._given.flows[places]
        starts = {
            "id": ids,
            "src": f.src,
            "dst": f.dst,
            "sport": f.sport,
            "size_bytes": f.size_bytes,
            "start_ns": start_ps // units.NANOSECOND,
            "ideal_fct_ns": self._given.planned["ideal_ns"][places],
            "is_ipv6": self._prepared.scenario.topology.uses_ipv6(f.src, f.dst),
        }
        yield Rows("transfers", starts)
        yield Rows("job_transfers", {"id": ids[f.job != NONE], "job": f.job[f.job != NONE]})

    def _message_rows(self, places: Ints, arrivals_ps: Ints) -> Rows:
        f, planned = self._given.flows[places], self._given.planned[places]
        return Rows(
            "job_messages",
            {name: getattr(f, name) for name in ("id", "item", "iteration", "connection")}
            | {name: planned[name] for name in ("port", "sending_ns", "return_ns")}
            | {
                "step": self._log.steps_of(f.gate.astype(np.int64)),
                "arrival_ns": arrivals_ps // units.NANOSECOND,
            },
        )

    def _end_rows(self, report: pb.Report) -> Iterator[Rows]:
        ends = columns(report.ends)
        places = self._given.places(ends["id"])
        self._given.has_ended[places] = True
        self.ended += len(places)
        times = {
            "elapsed_ns": (ends["end_ps"] - self._given.flows.start_ps[places]) / units.NANOSECOND,
            "ideal_fct_ns": self._given.planned["ideal_ns"][places],
        }
        yield Rows("transfer_ends", ends | times)
        in_job = self._given.flows.job[places] != NONE
        yield self._message_rows(places[in_job], ends["arrival_ps"][in_job])
        times_ps, hops = (
            np.array([*columns(t).values()]) for t in (report.delays, report.hop_delays)
        )
        limits_bps = self.flows(times_ps[0]).limit_bps
        yield from delay_rows(times_ps, hops, limits_bps, self._prepared.fabric.scheme.rates)
