"""Sends a capture through two switches, `s1` and then `s2`, on the capture's own clock."""

from collections.abc import Iterable
from numbers import Integral
from pathlib import Path
from threading import Event

from hopscope import _native
from hopscope.decode.pool import Workers
from hopscope.errors import InputError
from hopscope.model.gaps import gap_rows
from hopscope.model.records import Rows
from hopscope.model.telemetry import Telemetry
from hopscope.plan.entries import Entries, entries
from hopscope.plan.routes import VIRTUAL_PORTS, bridge
from hopscope.plan.sketches import Capacity, End, Plan, Site, Span, plan_sketches
from hopscope.store.earlier_gaps import earlier_gaps
from hopscope.store.writer import RunWriter, check_free
from hopscope.targets.interruption import deferred_interrupt
from hopscope.targets.native import NativeDevice
from hopscope.targets.progress import Progress
from hopscope.targets.recorder import Recorder, new_manifest
from hopscope.targets.replay.captures import Capture, read_frame_numbers

DEFAULT_FLOWS = 65_536
DEFAULT_LOSSES = 4_096
_IN, _OUT, _SIDE, _PORTS = 0, 1, 2, 4  # as in controller/native/replay/replay.h
_FRAMES_PER_STEP = 200_000
_FRAMES_PER_COMMIT = 2_000_000


def _plan(telemetry: Telemetry, seed: int) -> Plan:
    capacity = Capacity(
        telemetry.flows or DEFAULT_FLOWS, telemetry.losses or DEFAULT_LOSSES, telemetry.failure_rate
    )
    sites = [Site("s1", True, _PORTS, [_IN]), Site("s2", True, _PORTS, [_SIDE])]
    spans = [Span(0, _OUT, 1, [End(1, _IN)])]
    plan = plan_sketches(sites, spans, capacity, telemetry.epoch_ns, seed)
    for node in plan.nodes:
        node.entries += bridge(_SIDE) + bridge(_OUT)
    return plan


def _leave_by(port: int) -> Entries:
    return entries(VIRTUAL_PORTS, "to_port", {"index": _OUT}, {"port": port})


def _drops(drop: Path | Iterable[int], capture: Capture) -> list[int]:
    frames = capture.survey.frames
    drops = read_frame_numbers(drop, frames) if isinstance(drop, Path) else list(drop)
    if beyond := [n for n in drops if not (isinstance(n, Integral) and 1 <= n <= frames)]:
        raise InputError(f"drop: {capture.path} has frames 1 to {frames}, not {beyond[0]}")
    return [int(number) for number in drops]


def _send(
    source: _native.Replay,
    frames: int,
    epoch_ns: int,
    recorder: Recorder,
    writer: RunWriter,
    progress: Progress,
    interrupted: Event,
) -> None:
    """Where time runs backwards across a boundary, the earlier time gets another epoch."""
    committed = 0
    while (time_ns := source.next_time_ns()) is not None and not interrupted.is_set():
        start_ns = time_ns - time_ns % epoch_ns
        stop_ns = start_ns + epoch_ns
        while time_ns is not None and start_ns <= time_ns < stop_ns and not interrupted.is_set():
            source.send(start_ns, stop_ns, _FRAMES_PER_STEP)
            time_ns = source.next_time_ns()
            progress(source.frames_sent() / frames, f"{source.frames_sent():,} frames")
        recorder.turn(start_ns, stop_ns)
        if source.frames_sent() - committed >= _FRAMES_PER_COMMIT:
            committed = source.frames_sent()
            writer.commit()


def record_capture(
    path: Path,
    out: Path,
    telemetry: Telemetry,
    drop: Path | Iterable[int],
    downstream: Path | None,
    offset_ns: int | None,
    seed: int,
    progress: Progress,
    workers: Workers,
) -> None:
    check_free(out)
    progress(0, "checking the capture")
    capture = Capture(path)
    drops = _drops(drop, capture)
    if drops and downstream is not None:
        raise InputError("give --drop or --downstream, not both")
    if offset_ns is not None and downstream is None:
        raise InputError("--offset is between two captures: give --downstream too")

    plan = _plan(telemetry, seed)
    devices = [NativeDevice(node.registers) for node in plan.nodes]
    first, second = (device.pipeline for device in devices)
    settings = {
        "capture": capture.name,
        "telemetry": telemetry.model_dump(mode="json", by_alias=True, exclude_none=True),
    }
    manifest = new_manifest(plan, "replay", capture.survey.earliest_ns, seed, settings)
    manifest.notes += capture.notes("The capture")
    if downstream is None:
        source = _native.Replay(capture.source(), first, second, drops)
    else:
        from hopscope.targets.replay.comparison import compare

        other = Capture(downstream)
        progress(0, "comparing the captures")
        found = compare(capture, other, offset_ns)
        source = _native.Replay(found.upstream, first, second, [])
        source.compare(found.downstream, _leave_by(_OUT), _leave_by(_SIDE))
        manifest.scenario["downstream"] = other.name
        manifest.notes += other.notes("The downstream capture")
        manifest.statistics |= found.statistics

    with (
        workers.start() as pool,
        deferred_interrupt() as interrupted,
        RunWriter(out, manifest) as writer,
    ):
        recorder = Recorder(plan, devices, writer, pool, telemetry.decodes_network_wide)
        writer.add(Rows("switch_ports", {"switch": [0, 1], "port": [_OUT, _IN], "peer": [1, 0]}))
        writer.add(gap_rows(list(earlier_gaps(manifest))))
        frames = capture.survey.frames
        _send(source, frames, telemetry.epoch_ns, recorder, writer, progress, interrupted)
        recorder.finish()
        manifest.statistics["frames"] = source.frames_sent()
        if interrupted.is_set():
            manifest.status = "interrupted"
