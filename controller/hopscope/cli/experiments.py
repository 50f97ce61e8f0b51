"""The commands around many simulations: their traffic, and their sweeps."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

import hopscope
from hopscope.cli import progress, queries, views
from hopscope.cli.output import Format, show
from hopscope.cli.recording import INTERRUPTED


def traffic(
    out: Annotated[Path, Option("--output", "--out", "-o", metavar="FILE", help="The flow file.")],
    time: Annotated[
        str,
        Option(
            "--time",
            "-t",
            metavar="TIME",
            help="The time in which flows start, such as 10ms, or in seconds.",
        ),
    ],
    hosts: Annotated[
        int | None,
        Option(
            "--hosts",
            "--nhost",
            "-n",
            metavar="N",
            help="The number of hosts. Their ids count from 0.",
        ),
    ] = None,
    bandwidth: Annotated[
        str | None,
        Option("--bandwidth", "-b", metavar="RATE", help="Each host's line rate; by default 10G."),
    ] = None,
    topology: Annotated[
        Path | None,
        Option(metavar="FILE", help="Take the hosts and their rates from this topology."),
    ] = None,
    cdf: Annotated[
        str,
        Option(
            "--cdf",
            "-c",
            metavar="SIZES",
            help="Flow sizes: a CDF file, websearch, hadoop or storage.",
        ),
    ] = "hadoop",
    load: Annotated[
        float,
        Option(
            "--load",
            "-l",
            metavar="SHARE",
            help="The load, as a share of the rate that --of names.",
        ),
    ] = 0.3,
    of: Annotated[
        str,
        Option(
            metavar="LINKS", help="hosts for the hosts' links, or fabric for the busiest links."
        ),
    ] = "hosts",
    incast: Annotated[int, Option(metavar="N", help="Add incasts of N senders each.")] = 0,
    incast_size: Annotated[
        str, Option(metavar="SIZE", help="What each sender of an incast sends.")
    ] = "500KB",
    incast_load: Annotated[
        float, Option(metavar="SHARE", help="The load of all incasts together.")
    ] = 0.02,
    seed: Annotated[int, Option(metavar="N", help="The same seed gives the same file.")] = 1,
) -> None:
    """Write a flow file, in the HPCC simulator's format.

    Example: hopscope traffic -c hadoop -n 320 -l 0.3 -b 100G -t 10ms --incast 60 -o flow.txt
    """
    with queries.warnings_last():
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
    grid: Annotated[Path, Argument(metavar="SWEEP", help="A sweep's YAML file.")],
    out: Annotated[
        Path,
        Option("--out", "-o", metavar="DIR", help="The folder for the sweep's runs and its table."),
    ],
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on the Dask cluster with this scheduler.")
    ] = None,
    workers: Annotated[
        int | None, Option(metavar="N", help="The local worker processes; by default one per core.")
    ] = None,
    form: queries.Form = Format.TABLE,
) -> None:
    """Run a grid of schemes, loads and seeds. Run it again to go on where it stopped.

    Example: hopscope sweep topologies/sweeps/schemes.yaml -o schemes
    """
    with queries.warnings_last():
        try:
            with progress.shown("sweeping") as report:
                table = hopscope.sweep(
                    grid, out, scheduler=scheduler, workers=workers, progress=report
                )
        except KeyboardInterrupt:
            print(f"Interrupted. {out} keeps the finished runs.", file=sys.stderr)
            raise Exit(INTERRUPTED) from None
        show(table, form, views.sweep(table.column_names), "No flows.")
