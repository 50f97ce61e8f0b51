"""Runs a scenario in the simulator, and records it as a run."""

import os
import time
from collections.abc import Callable
from pathlib import Path

from hopscope.control.epoch_loop import EpochLoop, Repairer
from hopscope.control.new_runs import fabric_decoder, fabric_rows, new_manifest
from hopscope.control.sim.fabric import SimulatedFabric
from hopscope.control.sundial.controller import SundialController
from hopscope.decode.links import LinkDecoder
from hopscope.decode.pool import Workers
from hopscope.errors import InputError
from hopscope.model.scenario import Scenario
from hopscope.plan.sync_messages import jitter_note
from hopscope.store.manifest import Manifest
from hopscope.store.writer import CAPTURES, RunWriter, check_free
from hopscope.system.interruption import deferred_interrupt
from hopscope.system.progress import Progress
from hopscope.targets.sim import protocol_pb2 as pb
from hopscope.targets.sim.execution import Execution
from hopscope.targets.sim.process import Simulator
from hopscope.targets.sim.setup import Prepared, build_fabric, prepare
from hopscope.targets.sim.simulation import Simulation, Sink
from hopscope.targets.sim.speed import Speed

_EACH_CORE = Workers()


def _tap_links(simulator: Simulator, scenario: Scenario, folder: Path) -> None:
    for node, port, name in scenario.taps():
        folder.mkdir(exist_ok=True)
        simulator.call(pb.Capture(node=node, port=port, path=os.fsencode(folder / name)))


def _prepare_truth_folder(folder: Path) -> None:
    for name in (
        "flows.csv",
        "drops.csv",
        "queues.csv",
        "clocks.csv",
        "packets.csv",
        "passages.csv",
    ):
        if (folder / name).exists():
            raise InputError(f"{folder}: it already holds {name}; choose another for ground_truth")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"{folder}: cannot be a folder for ground_truth: {error.strerror}"
        ) from None


def _manifest(prepared: Prepared) -> Manifest:
    scenario = prepared.scenario
    manifest = new_manifest(
        prepared.fabric.plan, "sim", time.time_ns(), scenario.seed, scenario.settled_data()
    )
    manifest.notes += filter(None, [prepared.buffers.note])
    if tree := prepared.clock_tree:
        frame_bytes = prepared.fabric.sizes.longest_frame_bytes
        manifest.notes += filter(None, [jitter_note(scenario, tree, frame_bytes)])
    manifest.jobs = list(prepared.flows.jobs)
    if command := prepared.execution.command:
        manifest.program = command
    if prepared.load:
        manifest.statistics["offered_percent"] = round(100 * prepared.load.share)
    return manifest


def _repairer(prepared: Prepared, manifest: Manifest) -> Repairer | None:
    if not prepared.scenario.repairs:
        return None
    from hopscope.control.repair.repairer import Repairer  # Diagnosis is slow to import.

    return Repairer(prepared.scenario, prepared.fabric, manifest)


def _sundial(
    prepared: Prepared, simulation: Simulation, writer: RunWriter
) -> SundialController | None:
    scenario, tree, devices = prepared.scenario, prepared.clock_tree, simulation.clocks
    if not (tree and devices and scenario.drifting_clocks):
        return None
    sundial = SundialController(
        scenario.topology, scenario.drifting_clocks, tree, devices, writer.add
    )
    devices.listener = sundial.hear
    simulation.agendas.append(sundial)
    return sundial


def record_prepared(
    prepared: Prepared,
    out: Path,
    progress: Progress,
    start: Callable[[Simulator, Sink], Simulation],
    workers: Workers = _EACH_CORE,
) -> Speed:
    """`start` makes the simulation, once its fabric is built and its run is open."""
    scenario, plan = prepared.scenario, prepared.fabric.plan
    manifest = _manifest(prepared)
    with (
        workers.start() as pool,
        deferred_interrupt() as interrupted,
        Simulator(*prepared.execution.command) as simulator,
    ):
        manifest.versions["ns-3"] = build_fabric(simulator, prepared)
        with RunWriter(out, manifest) as writer:
            _tap_links(simulator, scenario, out / CAPTURES)
            simulation = start(simulator, writer)
            sundial = _sundial(prepared, simulation, writer)
            writer.describe(fabric_rows(manifest, scenario, plan))

            tick_ns = manifest.time_unit_ns if scenario.drifting_clocks else None
            links = LinkDecoder(plan.links, pool, tick_ns)
            decoder = fabric_decoder(plan, links, scenario.telemetry.decodes_network_wide, pool)
            steps = simulation.steps(interrupted, progress)
            fabric = SimulatedFabric(simulator, prepared, simulation, steps, writer)
            EpochLoop(plan, decoder, writer, _repairer(prepared, manifest)).run(fabric, fabric)
            if sundial:
                sundial.close()
            manifest.drained = True
            manifest.statistics["transmissions"] = simulation.transmissions
            manifest.notes += simulation.notes()
            if interrupted.is_set():
                manifest.status = "interrupted"
        return simulation.speed()


def record_simulation(
    scenario: Scenario,
    out: Path,
    progress: Progress,
    ground_truth: Path | None,
    workers: Workers,
    execution: Execution,
) -> Speed:
    check_free(out)
    progress(0, "planning")
    prepared = prepare(scenario, execution)
    if ground_truth is not None:
        _prepare_truth_folder(ground_truth)

    def start(simulator: Simulator, writer: Sink) -> Simulation:
        if ground_truth is not None:
            folder, interval_ps = os.fsencode(ground_truth), scenario.telemetry.epoch_ps
            listed = scenario.record_within_ns > 0
            simulator.call(
                pb.RecordTruth(folder=folder, interval_ps=interval_ps, lists_packets=listed)
            )
        return Simulation(simulator, prepared, [writer])

    return record_prepared(prepared, out, progress, start, workers)
