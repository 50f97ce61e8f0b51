"""The functions that make a run."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from itertools import pairwise
from os import PathLike
from pathlib import Path
from typing import Any

from hopscope.api.run import Run
from hopscope.captures.files import Capture
from hopscope.captures.inputs import STANDARD_INPUT, Given, files_of
from hopscope.captures.recording import DEFAULT_FLOWS, DEFAULT_LOSSES, MAX_CAPTURES, record_captures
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
from hopscope.targets.sim.execution import Execution, Program
from hopscope.targets.sim.speed import Speed


def simulate(
    scenario: Scenario | Mapping[str, Any] | str | PathLike[str],
    out: str | PathLike[str],
    *,
    progress: Progress = quiet,
    ground_truth: str | PathLike[str] | None = None,
    decode: str | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    threads: int | None = None,
    program: Program | None = None,
    on_speed: Callable[[Speed], None] = lambda speed: None,
) -> Run:
    """Runs a scenario, its file, or what such a file would hold, in ns-3.

    `ground_truth` names a folder for the simulator's own record of every flow, drop and queue, to
    compare the telemetry with. On Ctrl-C the fabric drains and the run is completed up to that
    moment, and then `KeyboardInterrupt` is raised.

    `decode`, net or single, replaces the scenario's. Decoding takes so many `workers`, by default a
    thread for each core, or else the Dask cluster at the address `scheduler`.

    The simulator takes up to so many `threads`, by default one for each core, and its answers are
    the same for any number. `program` is an ns-3 program of your own that takes its place, or a
    list of that and its arguments. `on_speed` hears at the end how fast the run was.
    """
    execution = Execution(threads, program)
    loaded = as_scenario(scenario)
    if decode is not None:
        telemetry = loaded.telemetry.model_copy(
            update={"decode": parse_telemetry({"decode": decode}).decode}
        )
        loaded = loaded.model_copy(update={"telemetry": telemetry})
    truth = None if ground_truth is None else Path(ground_truth)
    pool = Workers(workers, scheduler)
    on_speed(record_simulation(loaded, Path(out), progress, truth, pool, execution))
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


def _offsets_ns(offset: str | Sequence[str] | None, count: int) -> list[int | None]:
    """Of each of so many downstream captures, from the capture before it."""
    texts = [offset] if isinstance(offset, str) else offset or ()
    if not texts:
        return [None] * count
    if not count:
        raise InputError("--offset is between two captures: give --downstream too")
    if len(texts) != count:
        raise InputError(f"offset: give one for each of the {count} downstream captures, or none")
    try:
        ahead_ns = [parse_offset(text) // NANOSECOND for text in texts]
    except ValueError as error:
        raise InputError(f"offset: {error}") from None
    return [later - earlier for earlier, later in pairwise([0, *ahead_ns])]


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
    downstream: str | PathLike[str] | Sequence[Given] | None = None,
    offset: str | Sequence[str] | None = None,
    tunnels: str = "inner",
    wide_flows: int | None = None,
    wide_losses: int | None = None,
) -> Run:
    """Sends a capture through two switches, `s1` and then `s2`.

    A capture is a pcap or pcapng file, a pipe, or "-" for standard input. The files of a rotated
    one are a folder, a pattern or, for `capture`, a list.
    `flows` and `losses` are what the sketches must hold in one epoch. `drop` has the numbers of the
    frames to lose between the switches, from 1, or names a file of them. `seed` picks the hashes.
    `decode`, `workers` and `scheduler` are as for `simulate`. `downstream` is a second capture,
    from further along the path: it says what reached `s2`. A list has one for each further point,
    in the path's order. `offset` is how far the clock of each is ahead of the first's, such as
    "-2.5ms", for captures in which no packet shows that.

    With `tunnels` "outer", a tunnelled packet counts as its outer flow. `wide_flows` and
    `wide_losses` size the sketches of IPv6 and tunnels, by default as the others.
    """
    sizes = {"flows": flows, "losses": losses, "wide-flows": wide_flows, "wide-losses": wide_losses}
    telemetry = parse_telemetry({"epoch": epoch, **sizes, "decode": decode})
    if seed < 0:
        raise InputError(f"seed: {seed} is negative")
    if tunnels not in ("inner", "outer"):
        raise InputError(f"tunnels: {tunnels!r} is neither inner nor outer")
    later = [downstream] if isinstance(downstream, str | PathLike) else list(downstream or ())
    if len(later) >= MAX_CAPTURES:
        raise InputError(f"downstream: the limit is {MAX_CAPTURES} captures of one path")
    drops = Path(drop) if isinstance(drop, str | PathLike) else list(drop)
    if drops and later:
        raise InputError("give --drop or --downstream, not both")
    offsets_ns = _offsets_ns(offset, len(later))
    if sum(given in (STANDARD_INPUT, [STANDARD_INPUT]) for given in (capture, *later)) > 1:
        raise InputError("only one of the captures can be standard input")
    pool = Workers(workers, scheduler)
    check_free(Path(out))
    with ExitStack() as stack:
        progress(0, "checking the capture")
        captures = [
            Capture(stack.enter_context(files_of(given)), tunnels == "inner")
            for given in (capture, *later)
        ]
        try:
            record_captures(captures, Path(out), telemetry, drops, offsets_ns, seed, progress, pool)
        except _native.CaptureError as error:  # it has changed since it was checked
            raise InputError(f"{captures[0].name}: {error}") from None
    return Run(out)
