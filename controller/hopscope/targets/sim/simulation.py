"""Moves a simulation on, an epoch at a time, in step with whatever the controller must do."""

import math
import time
from collections.abc import Iterator, Sequence
from itertools import count
from threading import Event
from typing import Protocol

from hopscope.model import units
from hopscope.model.record_parts import record_rows, whole_spans
from hopscope.model.records import Rows
from hopscope.system.progress import Progress
from hopscope.targets.sim import protocol_pb2 as pb
from hopscope.targets.sim.clocks.devices import SimulatedClocks
from hopscope.targets.sim.clocks.epochs import lead_ps
from hopscope.targets.sim.devices import SimulatedDevice
from hopscope.targets.sim.faults import FaultPlanter
from hopscope.targets.sim.feed import FlowFeed
from hopscope.targets.sim.incidents import Incidents
from hopscope.targets.sim.process import Simulator
from hopscope.targets.sim.rebalancing import Rebalancing
from hopscope.targets.sim.rerouting import Rerouter
from hopscope.targets.sim.samples import Samples
from hopscope.targets.sim.setup import Prepared
from hopscope.targets.sim.speed import Speed, Stopwatch
from hopscope.targets.v1model.driver import DirectDriver

_EVENTS_PER_STEP = 2_000_000


class Sink(Protocol):
    def add(self, rows: Rows) -> None: ...


class Agenda(Protocol):
    """Something that acts at simulated times."""

    @property
    def next_change_ps(self) -> float: ...

    def change(self) -> None:
        """Everything before `next_change_ps` has happened."""


_REPAIR_LAG_EPOCHS = 2  # one until an epoch is read out, and one to rule out a pause


class Simulation:
    """Make it once the fabric is built. It then programs the devices.

    What `reports` have left to do when the fabric has drained is done then.
    """

    def __init__(
        self,
        simulator: Simulator,
        prepared: Prepared,
        sinks: Sequence[Sink],
        reports: Sequence[Agenda] = (),
    ) -> None:
        self._simulator = simulator
        self._scenario = scenario = prepared.scenario
        self._totals = prepared.flows.totals
        self._execution = prepared.execution
        # Until then, a user's program may start traffic of its own.
        self._program_end_ps = scenario.duration_ps * (prepared.execution.program is not None)
        self._stopwatch = Stopwatch()
        self._delivered_bytes = 0
        self._warnings = prepared.warnings
        self._sinks = sinks
        nodes = prepared.fabric.plan.nodes
        self.devices = {  # of the nodes that run a program
            node: SimulatedDevice(simulator, node)
            for node, planned in enumerate(nodes)
            if planned.is_switch or planned.meters
        }
        self.drivers = {n: DirectDriver(device, nodes[n]) for n, device in self.devices.items()}
        self._feed = FlowFeed(simulator, prepared)
        self._samples = Samples(simulator, prepared)
        self._routes = Rerouter(simulator, self.drivers, prepared.fabric)
        self.agendas: list[Agenda] = [
            FaultPlanter(
                simulator, self.drivers, scenario, prepared.fabric, self._routes, self._add
            ),
            *reports,
        ]
        if dahu := scenario.dahu:
            given = simulator, self.drivers, scenario.topology, prepared.fabric.plan, dahu
            self.agendas.append(Rebalancing(*given))
        self.clocks = None
        if clocks := scenario.drifting_clocks:
            root = prepared.clock_tree.root if prepared.clock_tree else None
            self.clocks = SimulatedClocks(simulator, scenario, clocks, root)
        self._reports = reports
        self._now_ps = 0  # everything before this has happened
        self._next_event_ps = 0  # nothing happens in the simulator before this
        self._in_flight = 0
        self._has_flows = True  # that run, or will without the controller
        self.incidents = Incidents(prepared, self._feed.flows)
        self._sending = True
        self.transmissions = 0

    def _add(self, rows: Rows) -> None:
        for sink in self._sinks:
            sink.add(rows)

    def _take(self, report: pb.Report) -> None:
        self.transmissions = report.transmissions
        self._in_flight = report.frames_in_flight
        self._next_event_ps = report.next_event_ps
        self._has_flows = report.has_flows
        self._delivered_bytes = report.delivered_bytes
        for rows in (*self._feed.rows(report), *self._samples.rows(report)):
            self._add(rows)
        for rows in self.clocks.rows(report) if self.clocks else ():
            self._add(rows)
        if report.record_parts:
            self._add(record_rows(bytearray(report.record_parts)))
        self.incidents.take(report)

    def _next_duty_ps(self) -> float:
        duties = [agenda.next_change_ps for agenda in self.agendas]
        if self._sending:
            duties += self._feed.next_start_ps, self._scenario.deadline_ps
            duties += [self._program_end_ps] * (self._now_ps < self._program_end_ps)
        return min(duties)

    def _step(self, stop_ps: int, interrupted: Event) -> None:
        """Runs toward `stop_ps`, as far as the next thing that the controller must do."""
        for agenda in self.agendas:
            while agenda.next_change_ps <= self._now_ps:
                agenda.change()
        while self._sending and self._feed.next_start_ps <= self._now_ps:
            self._feed.give(self._routes.paths)
        stop_ps = int(min(stop_ps, self._next_duty_ps()))
        began = time.monotonic()
        reply = self._simulator.call(pb.Run(until_ps=stop_ps - 1, max_events=_EVENTS_PER_STEP))
        self._stopwatch.note_step(began, reply.report.events)
        self._now_ps = stop_ps if reply.report.reached else reply.now_ps
        self._take(reply.report)

        over = not self._has_flows and self._feed.next_start_ps >= self._scenario.deadline_ps
        over &= self._now_ps >= self._program_end_ps
        over |= self._now_ps >= self._scenario.deadline_ps or reply.report.program_stopped
        if self._sending and (over or interrupted.is_set()):
            self._sending = False
            self._take(self._simulator.call(pb.StopFlows()).report)

    def _show(self, progress: Progress) -> None:
        """The work goes by bytes, and by time where a deadline, clocks or a program set the end."""
        scenario, flows = self._scenario, self._totals.flows
        share = self._delivered_bytes / self._totals.size_bytes if flows else 1
        if self.clocks or self._program_end_ps:
            share = min(share, self._now_ps / scenario.duration_ps)
        share = min(max(share, self._now_ps / scenario.deadline_ps), 1)
        done = f"{self._feed.ended:,} of {flows:,} flows done, " * bool(flows)
        progress(share, done + self._stopwatch.words(self._now_ps, share))

    def steps(self, interrupted: Event, progress: Progress) -> Iterator[tuple[int, int] | None]:
        """Runs until the fabric has drained, and yields after each step: the start and the stop of
        an epoch, if it is time to turn from it."""
        if self.clocks:
            yield from self._every_epoch(interrupted, progress)
            for rows in self.clocks.rows(self._simulator.call(pb.CloseClocks()).report):
                self._add(rows)
        else:
            yield from self._busy_epochs(interrupted, progress)
        self._add(self._samples.round_trips())
        if self._scenario.record_within_ns:
            self._take(self._simulator.call(pb.FlushRecords()).report)
            self._add(whole_spans(len(self._scenario.topology.hosts)))
        for agenda in self._reports:
            while not interrupted.is_set() and agenda.next_change_ps < math.inf:
                agenda.change()

    def _every_epoch(
        self, interrupted: Event, progress: Progress
    ) -> Iterator[tuple[int, int] | None]:
        """Each a little before its end, since the nodes turn by their own clocks. Those run for the
        whole `duration`, with traffic or without."""
        epoch_ps, duration_ps = self._scenario.telemetry.epoch_ps, self._scenario.duration_ps

        def goes_on() -> bool:
            is_early = self._now_ps < duration_ps and not interrupted.is_set()
            return bool(self._sending or self._in_flight or is_early)

        for start_ps in count(0, epoch_ps):
            sent_before, busy = self.transmissions, self._in_flight > 0
            turn_ps = start_ps + epoch_ps - lead_ps(epoch_ps)
            while self._now_ps < turn_ps and goes_on():
                # Past the duration it stops often, to see whether there is more to wait for.
                end_ps = duration_ps if self._now_ps < duration_ps else self._now_ps * 33 // 32 + 1
                self._step(min(turn_ps, end_ps), interrupted)
                self._show(progress)
                yield None
            if busy or self.transmissions > sent_before or self._now_ps > start_ps or not start_ps:
                yield start_ps // units.NANOSECOND, (start_ps + epoch_ps) // units.NANOSECOND
            if not goes_on():
                return

    def _busy_epochs(
        self, interrupted: Event, progress: Progress
    ) -> Iterator[tuple[int, int] | None]:
        """Each at its end, if anything moved in it or repair waits for it."""
        owed = 0  # idle epochs
        epoch_ps = self._scenario.telemetry.epoch_ps
        while self._sending or self._in_flight:
            start_ps, sent_before, busy = self._now_ps, self.transmissions, self._in_flight > 0
            idle_ps = 0 if busy or owed else int(min(self._next_event_ps, self._next_duty_ps()))
            stop_ps = max(start_ps + epoch_ps, idle_ps - idle_ps % epoch_ps)
            while self._now_ps < stop_ps:
                self._step(stop_ps, interrupted)
                self._show(progress)
                yield None
            moved = busy or self.transmissions > sent_before
            if moved or owed:
                yield start_ps // units.NANOSECOND, stop_ps // units.NANOSECOND
                owed = _REPAIR_LAG_EPOCHS * bool(self._scenario.repairs) if moved else owed - 1

    def speed(self) -> Speed:
        threads = self._simulator.call(pb.DescribeThreads()).threads
        why_one_thread = self._execution.why_one_thread(self._scenario)
        return self._stopwatch.speed(
            time.monotonic() - self._execution.began, threads, why_one_thread
        )

    def notes(self) -> list[str]:
        notes = [*self._warnings, *self.incidents.notes()]
        if unstarted := self._totals.flows - self._feed.started:
            notes.append(f"{unstarted:,} of the flows had not started when the run ended.")
        return notes
