"""The commands that turn runs into files for people and for other tools."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import hopscope
from hopscope.cli.queries import Dst, RunPath, Since, Src, Until, warnings_last
from hopscope.errors import InputError


class Export(StrEnum):
    CSV = "csv"
    JSONL = "jsonl"
    IPFIX = "ipfix"


def report(
    runs: Annotated[list[Path], Argument(metavar="RUN...", help="One run, or several to compare.")],
    out: Annotated[Path, Option("--out", "-o", metavar="FILE", help="The HTML file.")],
) -> None:
    """Write one HTML page, with the findings, the fabric, flows and charts. It needs no network.

    Example: hopscope report RUN OTHER_RUN -o report.html
    """
    for run, findings in zip(runs, hopscope.report(runs, out), strict=True):
        print(f"{run}:", *findings, sep="\n  ")
    print(f"The report is {out}.")


def export(
    run: RunPath,
    out: Annotated[
        Path | None,
        Option(
            "--out", "-o", metavar="FILE", help="The file to write; by default standard output."
        ),
    ] = None,
    form: Annotated[
        Export | None,
        Option("--format", case_sensitive=False, help="By default the file's suffix, or csv."),
    ] = None,
    collector: Annotated[
        str | None, Option(metavar="ADDRESS", help="Send IPFIX to [udp:// or tcp://]HOST:PORT.")
    ] = None,
    epochs: Annotated[
        bool, Option("--epochs", help="Write a record for each flow and epoch.")
    ] = False,
    switch: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="Count flows at this switch; by default where each entered the fabric.",
        ),
    ] = None,
    src: Src = None,
    dst: Dst = None,
    since: Since = None,
    until: Until = None,
    top: Annotated[int | None, Option(metavar="N", help="Only the N largest flows.")] = None,
) -> None:
    """Write flow records as CSV, JSON lines or IPFIX, or send them to a collector.

    Example: hopscope export RUN --format ipfix -o flows.ipfix

    Example: hopscope export RUN --epochs --collector 127.0.0.1:4739
    """
    suffix = "ipfix" if collector else out.suffix[1:].lower() if out else ""
    form = form or {export.value: export for export in Export}.get(suffix, Export.CSV)
    piped = out == Path("-") or (out is None and collector is None)
    if piped and form is Export.IPFIX and sys.stdout.isatty():
        raise InputError("IPFIX is binary: give -o FILE or --collector ADDRESS")
    with warnings_last():
        count = hopscope.export(
            run,
            sys.stdout.buffer if piped else out,
            format=form.value,
            collector=collector,
            switch=switch,
            src=src,
            dst=dst,
            since=since,
            until=until,
            top=top,
            epochs=epochs,
        )
        sys.stdout.flush()
    if not piped:
        print(f"{collector or out}: {count:,} records.", file=sys.stderr)
