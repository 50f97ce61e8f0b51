"""The functions that make a run."""

from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from os import PathLike
from pathlib import Path
from typing import Any

from hopscope.analyse.run import Run
from hopscope.captures.files import Capture
from hopscope.captures.inputs import STANDARD_INPUT, Given, files_of
from hopscope.captures.recording import DEFAULT_FLOWS, DEFAULT_LOSSES, record_capture
from hopscope.control.sim.recording import record_simulation
from hopscope.decode.pool import Workers
from hopscope.errors import InputError
from hopscope.model.scenario import Scenario, as_scenario
from hopscope.model.telemetry import parse_telemetry
from hopscope.model.units import NANOSECOND, parse_offset
from hopscope.store.writer import check_free
from hopscope.system import _native, resources
from hopscope.system.interruption import terminable
from hopscope.system.progress import Progress, quiet


def simulate(
    scenario: Scenario | Mapping[str, Any] | str | PathLike[str],
    out: str | PathLike[str],
    *,
    progress: Progress = quiet,
    ground_truth: str | PathLike[str] | None = None,
    decode: str | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
) -> Run:
    """Runs a scenario, its file, or what such a file would hold, in ns-3.

    `ground_truth` names a folder for the simulator's own record of every flow, drop and queue, to
    compare the telemetry with. On Ctrl-C the fabric drains and the run is completed up to that
    moment, and then `KeyboardInterrupt` is raised.

    `decode`, net or single, replaces the scenario's. Decoding takes so many `workers`, by default a
    thread for each core, or else the Dask cluster at the address `scheduler`.
    """
    loaded = as_scenario(scenario)
    if decode is not None:
        telemetry = loaded.telemetry.model_copy(
            update={"decode": parse_telemetry({"decode": decode}).decode}
        )
        loaded = loaded.model_copy(update={"telemetry": telemetry})
    truth = None if ground_truth is None else Path(ground_truth)
    record_simulation(loaded, Path(out), progress, truth, Workers(workers, scheduler))
    return Run(out)


def run_lab(
    scenario: Scenario | Mapping[str, Any] | str | PathLike[str],
    out: str | PathLike[str],
    *,
    switch: str = "auto",
    slow: int | str = 1,
    progress: Progress = quiet,
) -> Run:
    """Runs a scenario on real packets, in Mininet. It needs root. See `Lab` for the arguments.

    On Ctrl-C the run is completed up to that moment, and then `KeyboardInterrupt` is raised.
    """
    from hopscope.live.lab.lab import Lab

    with Lab(scenario, out, switch=switch, slow=slow) as lab:
        lab.wait(progress)
    return Run(out)


def demo(out: str | PathLike[str], *, progress: Progress = quiet) -> Run:
    """Simulates a fat-tree with one lossy link."""
    return simulate(resources.TOPOLOGIES / "scenarios" / "demo.yaml", out, progress=progress)


@terminable()
def replay(
    capture: Given,
    out: str | PathLike[str],
    *,
    epoch: str = "10ms",
    flows: int = DEFAULT_FLOWS,
    losses: int = DEFAULT_LOSSES,
    drop: str | PathLike[str] | Iterable[int] = (),
    seed: int = 1,
    progress: Progress = quiet,
    decode: str | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    downstream: str | PathLike[str] | None = None,
    offset: str | None = None,
) -> Run:
    """Sends a capture through two switches, `s1` and then `s2`.

    A capture is a pcap or pcapng file, a pipe, or "-" for standard input. The files of a rotated
    one are a folder, a pattern or, for `capture`, a list.
    `flows` and `losses` are what the sketches must hold in one epoch. `drop` has the numbers of the
    frames to lose between the switches, from 1, or names a file of them. `seed` picks the hashes.
    `decode`, `workers` and `scheduler` are as for `simulate`. `downstream` is a second capture,
    from further along the path: it says what reached `s2`. `offset` is how far its clock is ahead,
    such as "-2.5ms", for captures in which no packet shows that.
    """
    telemetry = parse_telemetry(
        {"epoch": epoch, "flows": flows, "losses": losses, "decode": decode}
    )
    if seed < 0:
        raise InputError(f"seed: {seed} is negative")
    try:
        offset_ns = None if offset is None else parse_offset(offset) // NANOSECOND
    except ValueError as error:
        raise InputError(f"offset: {error}") from None
    drops = Path(drop) if isinstance(drop, str | PathLike) else drop
    if downstream == STANDARD_INPUT and capture in (STANDARD_INPUT, [STANDARD_INPUT]):
        raise InputError("only one of the two captures can be standard input")
    pool = Workers(workers, scheduler)
    check_free(Path(out))
    with ExitStack() as stack:
        progress(0, "checking the capture")
        first, second = Capture(stack.enter_context(files_of(capture))), None
        if downstream is not None:
            second = Capture(stack.enter_context(files_of(downstream)))
        try:
            record_capture(
                first, Path(out), telemetry, drops, second, offset_ns, seed, progress, pool
            )
        except _native.CaptureError as error:  # it has changed since it was checked
            raise InputError(f"{first.name}: {error}") from None
    return Run(out)
