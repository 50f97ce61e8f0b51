"""Sends a capture through two switches, `s1` and then `s2`, on the capture's own clock."""

import os
import re
from collections.abc import Iterable
from numbers import Integral
from pathlib import Path

from hopscope import _native
from hopscope.decode.pool import Workers
from hopscope.errors import InputError
from hopscope.model.records import Rows
from hopscope.model.telemetry import Telemetry
from hopscope.model.text_files import after_title, read_text
from hopscope.plan.routes import bridge
from hopscope.plan.sketches import Capacity, End, Plan, Site, Span, plan_sketches
from hopscope.store.writer import RunWriter, check_free
from hopscope.targets.interruption import deferred_interrupt
from hopscope.targets.native import NativeDevice
from hopscope.targets.progress import Progress
from hopscope.targets.recorder import Recorder, new_manifest

DEFAULT_FLOWS = 65_536
DEFAULT_LOSSES = 4_096
_IN, _OUT = 0, 1
_FRAMES_PER_STEP = 200_000
_FRAMES_PER_COMMIT = 2_000_000
_MAX_SPAN_NS = 2**62


def read_frame_numbers(path: Path, frames: int) -> list[int]:
    numbers = []
    for line, fields in after_title(read_text(path), columns=2):
        # More than one field may be a number with a thousands separator.
        whole = re.fullmatch(r"([0-9]{1,18})(\.0*)?", text := " ".join(fields))
        if whole is None:
            raise InputError(f"{path}:{line}: {text!r} is not one frame number")
        numbers.append(number := int(whole[1]))
        if not 1 <= number <= frames:
            raise InputError(f"{path}:{line}: the capture has frames 1 to {frames}, not {number}")
    return numbers


def _survey(capture: Path) -> _native.Survey:
    if capture.exists() and not capture.is_file():
        raise InputError(
            f"{capture}: not a regular file; a capture is read twice, so save it first"
        )
    survey = _native.survey(os.fsencode(capture))
    if survey.first_cut_header:
        raise InputError(
            f"{capture}: frame {survey.first_cut_header}: the snap length cuts off its addresses "
            "or ports; capture at least 96 bytes of each frame"
        )
    if survey.latest_ns - survey.earliest_ns > _MAX_SPAN_NS:
        raise InputError(f"{capture}: its frames are over a century apart, so a time is damaged")
    return survey


def _plan(telemetry: Telemetry, seed: int) -> Plan:
    capacity = Capacity(
        telemetry.flows or DEFAULT_FLOWS, telemetry.losses or DEFAULT_LOSSES, telemetry.failure_rate
    )
    sites = [Site("s1", True, 2, [_IN]), Site("s2", True, 2)]
    spans = [Span(0, _OUT, 1, [End(1, _IN)])]
    plan = plan_sketches(sites, spans, capacity, telemetry.epoch_ns, seed)
    for node in plan.nodes:
        node.entries += bridge(_OUT)
    return plan


def record_capture(
    capture: Path,
    out: Path,
    telemetry: Telemetry,
    drop: Path | Iterable[int],
    seed: int,
    progress: Progress,
    workers: Workers,
) -> None:
    check_free(out)
    progress(0, "checking the capture")
    survey = _survey(capture)
    drops = read_frame_numbers(drop, survey.frames) if isinstance(drop, Path) else list(drop)
    if beyond := [n for n in drops if not (isinstance(n, Integral) and 1 <= n <= survey.frames)]:
        raise InputError(f"drop: {capture} has frames 1 to {survey.frames}, not {beyond[0]}")

    plan = _plan(telemetry, seed)
    first, second = devices = [NativeDevice(node.registers) for node in plan.nodes]
    source = _native.Replay(
        os.fsencode(capture),
        first.pipeline,
        second.pipeline,
        survey.earliest_ns,
        survey.frames,
        [int(number) for number in drops],
    )
    settings = {
        "capture": os.fsencode(capture).decode(errors="replace"),
        "telemetry": telemetry.model_dump(mode="json", by_alias=True, exclude_none=True),
    }
    manifest = new_manifest(plan, "replay", survey.earliest_ns, seed, settings)
    if survey.ends_inside_a_frame:
        manifest.notes.append(
            f"The capture ends inside frame {survey.frames + 1}, which is left out."
        )

    with (
        workers.start() as pool,
        deferred_interrupt() as interrupted,
        RunWriter(out, manifest) as writer,
    ):
        recorder = Recorder(plan, devices, writer, pool, telemetry.decodes_network_wide)
        writer.add(Rows("switch_ports", {"switch": [0, 1], "port": [_OUT, _IN], "peer": [1, 0]}))
        committed = 0
        # Where time runs backwards across a boundary, the earlier time gets another epoch.
        while (time_ns := source.next_time_ns()) is not None and not interrupted.is_set():
            start_ns = time_ns - time_ns % telemetry.epoch_ns
            stop_ns = start_ns + telemetry.epoch_ns
            while (
                time_ns is not None and start_ns <= time_ns < stop_ns and not interrupted.is_set()
            ):
                source.send(start_ns, stop_ns, _FRAMES_PER_STEP)
                time_ns = source.next_time_ns()
                progress(source.frames_sent() / survey.frames, f"{source.frames_sent():,} frames")
            recorder.turn(start_ns, stop_ns)
            if source.frames_sent() - committed >= _FRAMES_PER_COMMIT:
                committed = source.frames_sent()
                writer.commit()
        recorder.finish()
        manifest.statistics["frames"] = source.frames_sent()
        if interrupted.is_set():
            manifest.status = "interrupted"
