"""The commands that turn runs into files for people and for other tools."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Any

import hopscope
from hopscope.cli.options import (
    FLOWS,
    RUN,
    TIME,
    argument,
    flag,
    option,
    takes,
)
from hopscope.errors import InputError


class Export(StrEnum):
    CSV = "csv"
    JSONL = "jsonl"
    IPFIX = "ipfix"


def report(
    runs: list[Path] = argument("RUN...", "One run, or several to compare."),
    out: Path = option("--out -o FILE", "The HTML file.", ...),
) -> None:
    """Write one HTML page, with the findings, the fabric, flows and charts. It needs no network.

    Example: hopscope report RUN OTHER_RUN -o report.html
    """
    for run, findings in zip(runs, hopscope.report(runs, out), strict=True):
        print(f"{run}:", *findings, sep="\n  ")
    print(f"The report is {out}.")


@takes(*FLOWS, *TIME)
def export(
    run: Path = RUN,
    out: Path | None = option("--out -o FILE", "The file to write; by default standard output."),
    form: Export | None = option("--format", "By default the file's suffix, or csv."),
    collector: str | None = option(
        "--collector ADDRESS", "Send IPFIX to [udp:// or tcp://]HOST:PORT."
    ),
    epochs: bool = flag("--epochs", "Write a record for each flow and epoch."),
    switch: str | None = option(
        "--switch NAME", "Count flows at this switch; by default where each entered the fabric."
    ),
    top: int | None = option("--top N", "Only the N largest flows."),
    **chosen: Any,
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
    chosen |= {"switch": switch, "top": top, "epochs": epochs}
    where = sys.stdout.buffer if piped else out
    count = hopscope.export(run, where, format=form.value, collector=collector, **chosen)
    sys.stdout.flush()
    if not piped:
        print(f"{collector or out}: {count:,} records.", file=sys.stderr)
