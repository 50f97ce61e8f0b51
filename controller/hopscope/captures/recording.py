"""Sends captures through switches in a row, from `s1` on, on the first capture's own clock."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from threading import Event
from typing import Any

from hopscope.captures.doubles import once_each
from hopscope.captures.epochs import EpochWriter
from hopscope.captures.files import Capture, just_after, read_frame_numbers
from hopscope.captures.findings import Comparison, Link
from hopscope.captures.left_out import left_out_gaps
from hopscope.control.new_runs import device_rows, fabric_decoder, new_manifest
from hopscope.decode.links import LinkDecoder
from hopscope.decode.pool import Workers
from hopscope.errors import InputError
from hopscope.model.flow_key import WITH_IPV6, WITH_TUNNELS
from hopscope.model.gaps import Gap, gap_rows
from hopscope.model.telemetry import Telemetry
from hopscope.plan.description import capture_wire_rows, link_rows
from hopscope.plan.nodes import Capacity, Keys, NodePlan, Plan
from hopscope.plan.sketches import End, Span, plan_sketches, time_shift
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
MAX_CAPTURES = 32
_IN, _OUT, _SIDE, _PORTS = 0, 1, 2, 4  # as in controller/native/replay/passage.h
_FRAMES_PER_STEP = 200_000
_REGISTER_ROWS_PER_STEP = 200_000
_FRAMES_PER_COMMIT = 2_000_000
_ROWS_PER_COMMIT = 250_000


def _capacity(telemetry: Telemetry, captures: Sequence[Capture]) -> Capacity:
    flows, losses = telemetry.flows or DEFAULT_FLOWS, telemetry.losses or DEFAULT_LOSSES
    if not any(capture.has_wide_keys for capture in captures):
        return Capacity(flows, losses, telemetry.failure_rate)
    keys = Keys(WITH_TUNNELS if captures[0].opens_tunnels else WITH_IPV6, link_scope=True)
    wide = telemetry.wide_flows or flows, telemetry.wide_losses or losses
    return Capacity(flows, losses, telemetry.failure_rate, keys, *wide)


def _plan(points: int, found: Comparison, capacity: Capacity, epoch_ns: int, seed: int) -> Plan:
    """A switch for each point, and the links between them.

    A switch takes its frames across the link that leads to it on the way forward, and the first one
    takes its own. The other ends of links are metered by further switches, which are in no table.
    Where tunnels differ, each switch takes its own capture's frames.
    """
    ends = [link[:2] for link in found.links]
    nodes = [
        NodePlan(f"s{point + 1}", True, range(_PORTS), edge_ports=[_SIDE if point else _IN])
        for point in range(points)
    ]

    def meter_of(point: int, is_its_own: bool) -> int:
        if not is_its_own:
            nodes.append(
                NodePlan(f"meter of {nodes[point].name}", True, range(_PORTS), is_blackbox=True)
            )
        return point if is_its_own else len(nodes) - 1

    spans = [
        Span(
            meter_of(source, not number),
            _OUT,
            target,
            [End(meter_of(target, source < target and not found.tunnels_differ), _IN)],
        )
        for number, (source, target) in enumerate(ends)
    ]
    for node in nodes:
        node.bridge_to(_OUT)
    plan = plan_sketches(nodes, spans, capacity, epoch_ns, seed)
    links = [
        replace(link, source=source, port=_OUT if source < target else _IN)
        for link, (source, target) in zip(plan.links, ends, strict=True)
    ]
    near = {n: [p for p in (n - 1, n + 1) if 0 <= p < points] for n in range(points)}
    return replace(plan, links=links, neighbours=near)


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


def _alone(capture: Capture, drops: list[int]) -> Comparison:
    frames_once, doubles = once_each(capture)
    if doubles and drops and (len(frames_once.pieces) or frames_once.verdicts[drops].any()):
        cause = "has its packets twice, so name only the first frame of each, and no cut one"
        raise InputError(f"drop: {capture.name} {cause}")
    return Comparison([Link(0, 1, frames_once, None)], doubles)


def record_captures(
    captures: Sequence[Capture],
    out: Path,
    telemetry: Telemetry,
    drop: Path | Iterable[int],
    offsets_ns: Sequence[int | None],
    seed: int,
    progress: Progress,
    workers: Workers,
) -> None:
    """`captures` are in the order of the path. See `compare` for `offsets_ns`."""
    (capture, *downstream), epoch_ns = captures, telemetry.epoch_ns
    drops = _drops(drop, capture)
    if downstream:
        from hopscope.captures.comparison import compare

        progress(0, "comparing the captures")
        found = compare(captures, offsets_ns, 1 << time_shift(epoch_ns))
    else:
        found = _alone(capture, drops)

    points = max(len(captures), 2)
    plan = _plan(points, found, _capacity(telemetry, captures), epoch_ns, seed)
    devices, source = [_programmed(node) for node in plan.nodes], _native.Replay()
    routes = (_leave_by(_OUT), _leave_by(_SIDE)) if downstream else None
    for link, metered in zip(found.links, plan.links, strict=True):
        first, second = (devices[m.node].pipeline for m in (metered.upstream, *metered.downstream))
        far = devices[link.target].pipeline
        source.add(link.upstream, first, second, far, drops, link.downstream, routes)

    settings: dict[str, Any] = {
        "capture": capture.name,
        "telemetry": telemetry.model_dump(mode="json", by_alias=True, exclude_none=True),
    }
    if not capture.opens_tunnels:
        settings["tunnels"] = "outer"
    if downstream:
        settings["downstream"] = downstream[0].name
    if further := [later.name for later in downstream[1:]]:
        settings["further"] = further
    shown = replace(plan, nodes=plan.nodes[:points])
    manifest = new_manifest(shown, "replay", capture.earliest_ns, seed, settings)
    manifest.notes += capture.notes("The capture")
    for later in downstream:
        manifest.notes += later.notes(later.name if further else "The downstream capture")
    manifest.statistics |= found.statistics
    end_ns = just_after(capture.span_ns)
    gaps = [*left_out_gaps(capture, 0, 0, capture.span_ns), Gap("after-capture", start_ns=end_ns)]

    with (
        workers.start() as pool,
        deferred_interrupt() as interrupted,
        RunWriter(out, manifest) as writer,
    ):
        wiring = *capture_wire_rows(points, _OUT, _IN), *device_rows(manifest, shown.nodes)
        writer.describe([*wiring, *found.tables, link_rows(plan), gap_rows(gaps + found.gaps)])
        links = LinkDecoder(plan.links, pool)
        decoder = fabric_decoder(shown, links, telemetry.decodes_network_wide, pool)
        epochs = EpochWriter(plan, source, devices, decoder, writer, epoch_ns, end_ns)
        _send(source, capture.frames, epoch_ns, epochs, writer, progress, interrupted)
        manifest.statistics["frames"] = source.frames_sent()
        if interrupted.is_set():
            manifest.status = "interrupted"
