"""The commands around many simulations: their traffic, and their sweeps."""

import sys
from pathlib import Path

from typer import Exit

import hopscope
from hopscope.cli import progress, views
from hopscope.cli.options import (
    FORMAT,
    argument,
    option,
)
from hopscope.cli.output import Format, show
from hopscope.cli.recording import INTERRUPTED
from hopscope.errors import InputError


def traffic(
    out: Path = option("--output --out -o FILE", "The flow file.", ...),
    time: str = option(
        "--time -t TIME", "The time in which flows start, such as 10ms, or in seconds.", ...
    ),
    hosts: int | None = option(
        "--hosts --nhost -n N", "The number of hosts. Their ids count from 0."
    ),
    bandwidth: str | None = option("--bandwidth -b RATE", "Each host's line rate; by default 10G."),
    topology: Path | None = option(
        "--topology FILE", "Take the hosts and their rates from this topology."
    ),
    cdf: str = option(
        "--cdf -c SIZES", "Flow sizes: a CDF file, websearch, hadoop or storage.", "hadoop"
    ),
    load: float = option(
        "--load -l SHARE", "The load, as a share of the rate that --of names.", 0.3
    ),
    of: str = option(
        "--of LINKS", "hosts for the hosts' links, or fabric for the busiest links.", "hosts"
    ),
    incast: int = option("--incast N", "Add incasts of N senders each.", 0),
    incast_size: str = option(
        "--incast-size SIZE", "What each sender of an incast sends.", "500KB"
    ),
    incast_load: float = option("--incast-load SHARE", "The load of all incasts together.", 0.02),
    seed: int = option("--seed N", "The same seed gives the same file.", 1),
) -> None:
    """Write a flow file, in the HPCC simulator's format.

    Example: hopscope traffic -c hadoop -n 320 -l 0.3 -b 100G -t 10ms --incast 60 -o flow.txt
    """
    count = hopscope.write_traffic(
        out,
        time=time,
        hosts=hosts,
        bandwidth=bandwidth,
        topology=topology,
        cdf=cdf,
        load=load,
        incast=incast,
        incast_size=incast_size,
        incast_load=incast_load,
        seed=seed,
        of=of,
        on_load=print,
    )
    print(f"{out}: {count:,} flows.")


def sweep(
    grid: Path = argument("SWEEP", "A sweep's YAML file."),
    out: Path = option("--out -o DIR", "The folder for the sweep's runs and its table.", ...),
    scheduler: str | None = option(
        "--scheduler ADDRESS", "Run on the Dask cluster with this scheduler."
    ),
    workers: int | None = option(
        "--workers N", "The local worker processes; by default one per core."
    ),
    plot: Path | None = option("--plot FILE", "Also draw a figure: a .pdf, .svg or .png file."),
    x: str | None = option(
        "--x SETTING", "The figure's setting, or size. By default it is the first that varies."
    ),
    y: str | None = option(
        "--y COLUMN",
        "The figure's column. By default it is iteration_ns, or without jobs slowdown_p99.",
    ),
    form: Format = FORMAT,
) -> None:
    """Run a grid of schemes, loads and seeds. Run it again to go on where it stopped.

    Example: hopscope sweep topologies/sweeps/schemes.yaml -o schemes
    """
    if plot is None and (x or y):
        raise InputError("--x and --y go with --plot")
    try:
        with progress.shown("sweeping") as report:
            table = hopscope.sweep(grid, out, scheduler=scheduler, workers=workers, progress=report)
    except KeyboardInterrupt:
        print(f"Interrupted. {out} keeps the finished runs.", file=sys.stderr)
        raise Exit(INTERRUPTED) from None
    sizes = table["size"].to_pylist()
    repeats = form is Format.TABLE and len({*sizes}) == 2  # One group of sizes has all flows.
    shown = table.filter([size == "all" for size in sizes]) if repeats else table
    show(shown, form, views.sweep(table), "No flows.")
    if plot is not None:
        hopscope.plot_sweep(table, plot, x=x, y=y)
