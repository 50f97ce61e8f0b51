"""Runs a scenario in the simulator, and records it as a run."""

import os
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from hopscope.control.recorder import Recorder, Repairer, new_manifest, topology_rows
from hopscope.decode.pool import Workers
from hopscope.errors import InputError
from hopscope.model.flows import NONE
from hopscope.model.records import Rows
from hopscope.model.scenario import Scenario
from hopscope.plan.fabric import FabricPlan
from hopscope.store.manifest import Manifest
from hopscope.store.writer import CAPTURES, RunWriter, check_free
from hopscope.system.interruption import deferred_interrupt
from hopscope.system.progress import Progress
from hopscope.targets.sim.clocks.epochs import EpochClocks
from hopscope.targets.sim.clocks.setup import jitter_note
from hopscope.targets.sim.pause_counters import PauseCounters
from hopscope.targets.sim.process import SimulatedDevice, Simulator
from hopscope.targets.sim.setup import Prepared, build_fabric, prepare
from hopscope.targets.sim.simulation import Simulation, Sink
from hopscope.targets.sim.user_counters import OwnCounters

_TRANSMISSIONS_PER_COMMIT = 2_000_000
_MOST_WAITING_ROWS = 500_000
_EACH_CORE = Workers()

MakeRepairer = Callable[[Scenario, FabricPlan, Manifest], Repairer]


def _tap_links(simulator: Simulator, scenario: Scenario, folder: Path) -> None:
    for node, port, name in scenario.taps():
        folder.mkdir(exist_ok=True)
        simulator.call("capture", node=node, port=port, path=os.fsencode(folder / name))


def _prepare_truth_folder(folder: Path) -> None:
    for name in ("flows.csv", "drops.csv", "queues.csv", "clocks.csv"):
        if (folder / name).exists():
            raise InputError(f"{folder}: it already holds {name}; choose another for ground_truth")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"{folder}: cannot be a folder for ground_truth: {error.strerror}"
        ) from None


def record_prepared(
    prepared: Prepared,
    out: Path,
    progress: Progress,
    start: Callable[[Simulator, Sink], Simulation],
    workers: Workers = _EACH_CORE,
    repairer: MakeRepairer | None = None,
) -> None:
    """`start` makes the simulation, once its fabric is built and its run is open."""
    scenario, plan, flows = prepared.scenario, prepared.fabric.plan, prepared.flows
    manifest = new_manifest(plan, "sim", time.time_ns(), scenario.seed, scenario.to_data())
    manifest.notes += filter(None, [prepared.buffers.note])
    if tree := prepared.clock_tree:
        frame_bytes = prepared.fabric.sizes.longest_frame_bytes
        manifest.notes += filter(None, [jitter_note(scenario, tree, frame_bytes)])
    manifest.jobs = list(flows.jobs)
    if prepared.load:
        manifest.statistics["offered_percent"] = round(100 * prepared.load.share)

    with workers.start() as pool, deferred_interrupt() as interrupted, Simulator() as simulator:
        manifest.versions["ns-3"] = build_fabric(simulator, prepared)
        with RunWriter(out, manifest) as writer:
            _tap_links(simulator, scenario, out / CAPTURES)
            for rows in topology_rows(scenario.topology):
                writer.add(rows)
            members = np.bincount(flows.job[flows.job != NONE], minlength=len(flows.jobs))
            writer.add(Rows("jobs", {"job": range(len(members)), "flows": members}))
            devices = [SimulatedDevice(simulator, node) for node in range(len(plan.nodes))]
            mender = repairer(scenario, prepared.fabric, manifest) if repairer else None
            network_wide = scenario.telemetry.decodes_network_wide
            clocks = None
            if drifting := scenario.drifting_clocks:
                clocks = EpochClocks(simulator, drifting, len(plan.nodes), manifest.time_unit_ns)
            recorder = Recorder(plan, devices, writer, pool, network_wide, mender, clocks)
            pauses, counters = PauseCounters(simulator, plan), OwnCounters(devices, plan)
            simulation = start(simulator, writer)
            writer.commit()

            committed = 0
            for epoch in simulation.steps(interrupted, progress):
                if epoch:
                    paused = [pauses.read(recorder.live)] if scenario.pfc else []
                    recorder.turn(*epoch, [*paused, *counters.take(recorder.live)])
                worked = simulation.transmissions - committed >= _TRANSMISSIONS_PER_COMMIT
                if (epoch and worked) or writer.waiting_rows >= _MOST_WAITING_ROWS:
                    committed = simulation.transmissions
                    writer.commit()
            recorder.finish()
            manifest.statistics["transmissions"] = simulation.transmissions
            manifest.notes += simulation.notes()
            if interrupted.is_set():
                manifest.status = "interrupted"


def record_simulation(
    scenario: Scenario,
    out: Path,
    progress: Progress,
    ground_truth: Path | None,
    workers: Workers,
    repairer: MakeRepairer | None,
) -> None:
    check_free(out)
    progress(0, "planning")
    prepared = prepare(scenario)
    if ground_truth is not None:
        _prepare_truth_folder(ground_truth)

    def start(simulator: Simulator, writer: Sink) -> Simulation:
        if ground_truth is not None:
            folder, interval_ps = os.fsencode(ground_truth), scenario.telemetry.epoch_ps
            simulator.call("record_truth", folder=folder, interval_ps=interval_ps)
        return Simulation(simulator, prepared, [writer])

    record_prepared(prepared, out, progress, start, workers, repairer)
