"""Sends a capture through two switches, `s1` and then `s2`, on the capture's own clock."""

from collections.abc import Iterable
from numbers import Integral
from pathlib import Path
from threading import Event

from hopscope.captures.doubles import once_each
from hopscope.captures.epochs import EpochWriter
from hopscope.captures.files import Capture, just_after, read_frame_numbers
from hopscope.captures.left_out import left_out_gaps
from hopscope.control.new_runs import device_rows, fabric_decoder, new_manifest
from hopscope.decode.links import LinkDecoder
from hopscope.decode.pool import Workers
from hopscope.errors import InputError
from hopscope.model.gaps import Gap, gap_rows
from hopscope.model.records import Rows
from hopscope.model.telemetry import Telemetry
from hopscope.plan.description import capture_wire_rows, link_rows
from hopscope.plan.nodes import Capacity, NodePlan, Plan
from hopscope.plan.sketches import End, Span, plan_sketches
from hopscope.store.writer import RunWriter
from hopscope.system import _native
from hopscope.system.interruption import deferred_interrupt
from hopscope.system.progress import Progress
from hopscope.targets.table_names import VIRTUAL_PORTS
from hopscope.targets.v1model.driver import DirectDriver
from hopscope.targets.v1model.entries import Entries, entries
from hopscope.targets.v1model.native import NativeDevice

DEFAULT_FLOWS = 65_536
DEFAULT_LOSSES = 4_096
_IN, _OUT, _SIDE, _PORTS = 0, 1, 2, 4  # as in controller/native/replay/replay.h
_FRAMES_PER_STEP = 200_000
_REGISTER_ROWS_PER_STEP = 200_000
_FRAMES_PER_COMMIT = 2_000_000
_ROWS_PER_COMMIT = 250_000


def _plan(telemetry: Telemetry, seed: int) -> Plan:
    capacity = Capacity(
        telemetry.flows or DEFAULT_FLOWS, telemetry.losses or DEFAULT_LOSSES, telemetry.failure_rate
    )
    nodes = [
        NodePlan("s1", True, range(_PORTS), edge_ports=[_IN]),
        NodePlan("s2", True, range(_PORTS), edge_ports=[_SIDE]),
    ]
    for node in nodes:
        node.bridge_to(_OUT)
    return plan_sketches(
        nodes, [Span(0, _OUT, 1, [End(1, _IN)])], capacity, telemetry.epoch_ns, seed
    )


def _programmed(node: NodePlan) -> NativeDevice:
    DirectDriver(device := NativeDevice(node), node).turn(0)
    return device


def _leave_by(port: int) -> Entries:
    return entries(VIRTUAL_PORTS, "to_port", {"index": 0}, {"port": port})


def _drops(drop: Path | Iterable[int], capture: Capture) -> list[int]:
    frames = capture.frames
    drops = read_frame_numbers(drop, frames) if isinstance(drop, Path) else list(drop)
    if beyond := [n for n in drops if not (isinstance(n, Integral) and 1 <= n <= frames)]:
        raise InputError(f"drop: {capture.name} has frames 1 to {frames}, not {beyond[0]}")
    return [int(number) for number in drops]


def _send(
    source: _native.Replay,
    frames: int,
    epoch_ns: int,
    epochs: EpochWriter,
    writer: RunWriter,
    progress: Progress,
    interrupted: Event,
) -> None:
    committed = 0
    while not source.has_ended() and not interrupted.is_set():
        epochs.add(*source.send(epoch_ns, _FRAMES_PER_STEP, _REGISTER_ROWS_PER_STEP))
        sent = source.frames_sent()
        progress(sent / max(frames, 1), f"{sent:,} frames")
        if sent - committed >= _FRAMES_PER_COMMIT or writer.waiting_rows >= _ROWS_PER_COMMIT:
            committed = sent
            writer.commit()
    epochs.add(*source.end_epoch())
    epochs.finish()


def record_capture(
    capture: Capture,
    out: Path,
    telemetry: Telemetry,
    drop: Path | Iterable[int],
    downstream: Capture | None,
    offset_ns: int | None,
    seed: int,
    progress: Progress,
    workers: Workers,
) -> None:
    drops = _drops(drop, capture)
    if drops and downstream is not None:
        raise InputError("give --drop or --downstream, not both")
    if offset_ns is not None and downstream is None:
        raise InputError("--offset is between two captures: give --downstream too")

    plan = _plan(telemetry, seed)
    devices = [_programmed(node) for node in plan.nodes]
    first, second = (device.pipeline for device in devices)
    settings = {
        "capture": capture.name,
        "telemetry": telemetry.model_dump(mode="json", by_alias=True, exclude_none=True),
    }
    manifest = new_manifest(plan, "replay", capture.earliest_ns, seed, settings)
    manifest.notes += capture.notes("The capture")
    end_ns = just_after(capture.span_ns)
    gaps = [*left_out_gaps(capture), Gap("after-capture", start_ns=end_ns)]
    tables = [Rows("switch_ports", {"switch": [0, 1], "port": [_OUT, _IN], "peer": [1, 0]})]
    if downstream is None:
        frames_once, doubles = once_each(capture)
        if doubles and drops and (len(frames_once.pieces) or frames_once.verdicts[drops].any()):
            cause = "has its packets twice, so name only the first frame of each, and no cut one"
            raise InputError(f"drop: {capture.name} {cause}")
        source = _native.Replay(frames_once, first, second, drops)
        gaps += doubles
    else:
        from hopscope.captures.comparison import compare

        progress(0, "comparing the captures")
        found = compare(capture, downstream, offset_ns, manifest.time_unit_ns)
        source = _native.Replay(found.upstream, first, second, [])
        source.compare(found.downstream, _leave_by(_OUT), _leave_by(_SIDE))
        manifest.scenario["downstream"] = downstream.name
        manifest.notes += downstream.notes("The downstream capture")
        manifest.statistics |= found.statistics
        gaps += found.gaps
        tables += found.tables

    with (
        workers.start() as pool,
        deferred_interrupt() as interrupted,
        RunWriter(out, manifest) as writer,
    ):
        tables += *device_rows(manifest, plan.nodes), capture_wire_rows([_OUT, _IN])
        writer.describe([*tables, link_rows(plan), gap_rows(gaps)])
        links = LinkDecoder(plan.links, pool)
        decoder = fabric_decoder(plan, links, telemetry.decodes_network_wide, pool)
        epochs = EpochWriter(plan, source, devices, decoder, writer, telemetry.epoch_ns, end_ns)
        frames = capture.frames
        _send(source, frames, telemetry.epoch_ns, epochs, writer, progress, interrupted)
        manifest.statistics["frames"] = source.frames_sent()
        if interrupted.is_set():
            manifest.status = "interrupted"
