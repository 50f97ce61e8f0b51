"""Runs a scenario in the simulator, in step with the controller."""

import os
import time
from pathlib import Path
from threading import Event

import numpy as np

from hopscope.model import units
from hopscope.model.records import Rows
from hopscope.model.scenario import Scenario
from hopscope.model.topology import Topology
from hopscope.model.traffic import Flows
from hopscope.plan.fabric import FabricPlan, blame, plan_fabric
from hopscope.store.writer import CAPTURES, RunWriter, check_free
from hopscope.targets.interruption import deferred_interrupt
from hopscope.targets.recorder import Progress, Recorder, new_manifest, topology_rows
from hopscope.targets.sim.buffers import check_epoch, plan_buffers
from hopscope.targets.sim.faults import FaultPlanter
from hopscope.targets.sim.process import Reply, SimulatedDevice, Simulator
from hopscope.targets.sim.setup import build_fabric, prepare_truth_folder, tap_links

_TRANSMISSIONS_PER_STEP = 300_000
_TRANSMISSIONS_PER_COMMIT = 2_000_000
_FLOWS_PER_BATCH = 20_000
_END_COLUMNS = ("id", "outcome", "end_ps", "acked_bytes", "resent_packets", "timeouts")


class _Run:
    def __init__(
        self,
        simulator: Simulator,
        scenario: Scenario,
        fabric: FabricPlan,
        flows: Flows,
        writer: RunWriter,
    ) -> None:
        self._simulator = simulator
        self._scenario = scenario
        self._fabric = fabric
        self._flows = flows
        self._writer = writer
        devices = [SimulatedDevice(simulator, node) for node in range(len(fabric.plan.nodes))]
        self._recorder = Recorder(fabric.plan, devices, writer)
        self._faults = FaultPlanter(simulator, scenario, fabric)
        self._now_ps = 0  # everything before this has happened
        self._given = 0  # flows that the simulator has been told of
        self._started = 0
        self._ended = 0
        self._in_flight = 0
        self._sending = True
        self.transmissions = 0

    def _give_flows(self) -> None:
        ids = np.arange(self._given, min(self._given + _FLOWS_PER_BATCH, len(self._flows)))
        f = self._flows
        paths = self._fabric.paths.of_flows(f.src[ids], f.dst[ids], f.size_bytes[ids], ids)
        self._simulator.call(
            "add_flows",
            id=ids,
            start_ps=f.start_ps[ids],
            src=f.src[ids],
            dst=f.dst[ids],
            bytes=f.size_bytes[ids],
            sport=f.sport[ids],
            port=paths.port,
            base_rtt_ps=paths.base_rtt_ps,
        )
        self._given += len(ids)

    def _note_starts(self, started: int) -> None:
        f = self._flows
        ids = np.arange(self._started, started)
        if not len(ids):
            return
        paths = self._fabric.paths.of_flows(f.src[ids], f.dst[ids], f.size_bytes[ids], ids)
        columns = {
            "id": ids,
            "src": f.src[ids],
            "dst": f.dst[ids],
            "sport": f.sport[ids],
            "size_bytes": f.size_bytes[ids],
            "start_ns": f.start_ps[ids] // units.NANOSECOND,
            "ideal_fct_ns": paths.ideal_fct_ps / units.NANOSECOND,
        }
        self._writer.add(Rows("transfers", columns))
        self._started += len(ids)

    def _take(self, reply: Reply) -> None:
        self.transmissions = reply.number("transmissions")
        self._in_flight = reply.number("frames_in_flight")
        self._note_starts(reply.number("started_flows"))
        rows = reply.numbers("ended_flows", np.int64).reshape(-1, len(_END_COLUMNS))
        ends = dict(zip(_END_COLUMNS, rows.T, strict=True))
        elapsed_ps = ends["end_ps"] - self._flows.start_ps[ends["id"]]
        self._writer.add(
            Rows("transfer_ends", ends | {"elapsed_ns": elapsed_ps / units.NANOSECOND})
        )
        self._ended += len(rows)

    def _step(self, stop_ps: int) -> None:
        """Runs toward `stop_ps`, as far as the next thing that the controller must do."""
        while self._faults.next_change_ps <= self._now_ps:
            self._faults.change()
        stop_ps = int(min(stop_ps, self._faults.next_change_ps))
        while self._sending and self._given < len(self._flows):
            if (next_start_ps := int(self._flows.start_ps[self._given])) > self._now_ps:
                stop_ps = min(stop_ps, next_start_ps)
                break
            self._give_flows()
        if self._sending:
            stop_ps = min(stop_ps, self._scenario.deadline_ps)

        reply = self._simulator.call(
            "run", until_ps=stop_ps - 1, max_transmissions=_TRANSMISSIONS_PER_STEP
        )
        self._now_ps = stop_ps if reply.number("reached") else reply.number("now_ps")
        self._take(reply)

    def _show(self, progress: Progress) -> None:
        share = (
            min(self._now_ps / self._scenario.duration_ps, 1)
            + self._ended / max(len(self._flows), 1)
        ) / 2
        now = f"{self._now_ps / units.MILLISECOND:,.3f} ms"
        progress(share, f"{now}, {self._ended:,} of {len(self._flows):,} flows done")

    def run(self, interrupted: Event, progress: Progress) -> None:
        epoch_ps = self._scenario.telemetry.epoch_ps
        committed = 0
        while self._sending or self._in_flight:
            start_ps, sent_before, busy = self._now_ps, self.transmissions, self._in_flight > 0
            stop_ps = start_ps + epoch_ps
            while self._now_ps < stop_ps:
                self._step(stop_ps)
                self._show(progress)
                over = self._ended == len(self._flows) or self._now_ps >= self._scenario.deadline_ps
                if self._sending and (over or interrupted.is_set()):
                    self._sending = False
                    self._take(self._simulator.call("stop_flows"))
            if busy or self.transmissions > sent_before:
                self._recorder.turn(start_ps // units.NANOSECOND, stop_ps // units.NANOSECOND)
            if self.transmissions - committed >= _TRANSMISSIONS_PER_COMMIT:
                committed = self.transmissions
                self._writer.commit()
        self._recorder.finish()


def _deadlock_note(simulator: Simulator, topology: Topology) -> list[str]:
    counts = simulator.call("count_deadlocks", switches=topology.switch_nodes).numbers("counts")
    names = ", ".join(name for name, count in zip(topology.switches, counts, strict=True) if count)
    return [f"PFC deadlocked at {names}. The watchdog dropped the paused queues."] if names else []


def record_simulation(
    scenario: Scenario, out: Path, progress: Progress, ground_truth: Path | None
) -> None:
    check_free(out)
    progress(0, "planning")
    flows = scenario.draw_flows()
    fabric = plan_fabric(scenario, flows)
    with blame(scenario, "buffer"):
        buffers = plan_buffers(scenario, fabric.sizes)
    with blame(scenario, "telemetry.epoch"):
        check_epoch(scenario, buffers)
    if ground_truth is not None:
        prepare_truth_folder(ground_truth)
    manifest = new_manifest(fabric.plan, "sim", time.time_ns(), scenario.seed, scenario.to_data())
    manifest.notes += filter(None, [buffers.note])

    with deferred_interrupt() as interrupted, Simulator() as simulator:
        manifest.versions["ns-3"] = build_fabric(simulator, scenario, fabric, buffers)
        with RunWriter(out, manifest) as writer:
            tap_links(simulator, scenario, out / CAPTURES)
            if ground_truth is not None:
                interval_ps = scenario.telemetry.epoch_ps
                simulator.call(
                    "record_truth", folder=os.fsencode(ground_truth), interval_ps=interval_ps
                )
            for rows in topology_rows(scenario.topology):
                writer.add(rows)
            run = _Run(simulator, scenario, fabric, flows, writer)
            writer.commit()
            run.run(interrupted, progress)
            manifest.statistics["transmissions"] = run.transmissions
            manifest.notes += _deadlock_note(simulator, scenario.topology)
            if interrupted.is_set():
                manifest.status = "interrupted"
