"""The commands that turn runs into files for people and for other tools."""

import os
import sys
import threading
from contextlib import suppress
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
from hopscope.model.sweep_names import is_sweep


class Export(StrEnum):
    CSV = "csv"
    JSONL = "jsonl"
    IPFIX = "ipfix"


_SHOWN = argument("RUN...", "One run, several to compare, or a sweep's folder.")


def serve(
    runs: list[Path] = _SHOWN,
    port: int = option("--port N", "The port on loopback; by default a free one.", 0),
) -> None:
    """Show runs in the browser, with all their data, and follow live ones. Ctrl-C ends it.

    Example: hopscope serve RUN OTHER_RUN
    """
    with suppress(KeyboardInterrupt), hopscope.serve(runs, port=port) as server:
        print(f"Open {server.address}", flush=True)
        threading.Event().wait()
    os._exit(0)  # After a second Ctrl-C a long query is still running, and has nothing to keep.


def report(
    runs: list[Path] = _SHOWN,
    out: Path = option("--out -o FILE", "The HTML file.", ...),
) -> None:
    """Write one HTML page, with the findings, the fabric, flows and charts. It needs no network.

    Example: hopscope report RUN OTHER_RUN -o report.html
    """
    found = hopscope.report(runs, out)
    for run, findings in zip(runs, found, strict=False) if not is_sweep(runs[0]) else ():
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
