"""The commands that record connections, and run them again."""

import shlex
import shutil
import sys
from pathlib import Path
from typing import Any

import hopscope
from hopscope.cli import views
from hopscope.cli.options import FORMAT, NEW_RUN, RUN, TIME, argument, flag, option, takes
from hopscope.cli.output import Columns, Format, Row, show, text
from hopscope.errors import InputError
from hopscope.system.interruption import deferred_interrupt

_SHOWN_FLOWS = 3


def _end(end: str) -> Any:
    return lambda row: row[f"{end}_host"] or row[end]


def _fate(row: Row) -> str:
    words = [name for name in ("resent", "marked", "trimmed", "lost") if row[name]]
    return ", ".join(words + ["fate unknown"] * (row["lost"] is None))


def _flows(row: Row) -> str:
    shown = zip(row["flows"][:_SHOWN_FLOWS], row["flow_bytes"], strict=False)
    more = len(row["flows"]) - _SHOWN_FLOWS
    words = ", ".join(f"{flow} ({size / row['queue_bytes']:.0%})" for flow, size in shown)
    return words + f" and {more:,} more" * (more > 0)


_ENDS: Columns = {
    ">connection": text("connection"),
    **{name: text(name) for name in ("host", "peer", "src", "dst")},
    **{f">{name}": text(name) for name in ("sport", "dport")},
    ">start (us)": views.microseconds("start_ns"),
    ">packets": views.number("packets"),
    ">record (bytes)": views.number("record_bytes"),
    "complete": views.yes_or_no("complete"),
}
_PACKETS: Columns = {
    ">time (us)": views.microseconds("time_ns"),
    "src": _end("src"),
    "dst": _end("dst"),
    **{f">{name}": text(name) for name in ("sport", "seq", "ack")},
    "flags": text("flags"),
    ">bytes": views.number("size_bytes"),
    ">window": views.number("window_bytes"),
    ">rate (Gbit/s)": lambda row: (
        "-" if row["rate_bps"] is None else f"{row['rate_bps'] / 1e9:.3f}"
    ),
    ">timer (us)": views.microseconds("timer_ns"),
    "fate": _fate,
}
_QUEUE: Columns = {
    ">time (us)": views.microseconds("time_ns"),
    "switch": text("switch"),
    ">port": text("port"),
    "toward": text("peer"),
    ">queue (bytes)": views.number("queue_bytes"),
}
_SAMPLES = {**_QUEUE, ">dropped": views.number("dropped"), "flows": _flows}
_PASSAGES = {
    **_QUEUE,
    "flow": text("flow"),
    ">bytes": views.number("size_bytes"),
    ">leaves (us)": lambda row: (
        "dropped" if row["dropped"] else views.microseconds("leave_ns")(row)
    ),
}


def _summary(run: "hopscope.Run") -> None:
    ends = run.records().to_pylist()
    count, packets, size = (
        len({end["connection"] for end in ends}),
        *(sum(end[name] for end in ends) for name in ("packets", "record_bytes")),
    )
    said = f"{count:,} connection{'s' * (count != 1)}, with {packets:,} packets sent"
    print(f"{run.folder}: {said}, in {size:,} bytes of records.", file=sys.stderr)
    if broken := {end["connection"] for end in ends if not end["complete"]}:
        listing = shlex.join(["hopscope", "rerun", str(run.folder)])
        print(
            f"warning: the record overflowed, and {len(broken):,} of them are incomplete. "
            f"`{listing}` lists them.",
            file=sys.stderr,
        )


def record(
    command: list[str] | None = argument("[-- COMMAND...]", "Record while this runs.", None),
    out: Path = NEW_RUN,
    interfaces: list[str] | None = option(
        "--interface -i NAME", "Only on this interface. Give it once for each."
    ),
    host: str | None = option("--host NAME", "This host's name in the run; by default its own."),
    within: str = option("--within TIME", "The largest error of a packet's send time.", "5us"),
) -> None:
    """Record this host's TCP connections with BPF, until Ctrl-C or the end of a command.

    Example: hopscope record -o RUN -i eth0 -- iperf3 -c 10.0.0.2
    """
    if command and shutil.which(command[0]) is None:
        raise InputError(f"cannot run {command[0]}: there is no such program")
    status, recorder = (
        0,
        hopscope.Recorder(out, interfaces=interfaces or (), host=host, within=within),
    )
    try:
        with deferred_interrupt() as interrupted, recorder:
            if command:
                status = recorder.run(command, interrupted.is_set)
            else:
                print("Recording. Ctrl-C ends it.", file=sys.stderr)
                recorder.wait(interrupted.is_set)
    except KeyboardInterrupt:
        if command:
            raise
    _summary(hopscope.Run(out))
    sys.exit(128 - status if status < 0 else status)


def merge(
    runs: list[Path] = argument("RUN...", "Runs of `record`, or of agents."), out: Path = NEW_RUN
) -> None:
    """Make one run of the records of several hosts.

    Example: hopscope merge client server -o both
    """
    _summary(hopscope.merge(runs, out))


def _refuse(mode: str, **others: object) -> None:
    for name, value in others.items():
        if value not in (None, False, []):
            raise InputError(f"--{name} goes with {mode}")


@takes("flow", "switch", *TIME)
def rerun(
    run: Path = RUN,
    queues: bool = flag("--queues", "Send all recorded packets through the simulated fabric."),
    pcap: Path | None = option("--pcap FILE", "Also write the packets' headers, for Wireshark."),
    at: str | None = option("--at HOST", "Write the capture as this host saw it."),
    plot: Path | None = option("--plot FILE", "Also draw the answer, as PDF, SVG or PNG."),
    save: Path | None = option("--save FILE", "Only write the flow's record, for a debugger."),
    every: str | None = option("--every TIME", "The time between two samples of the queues."),
    packets: bool = flag("--packets", "With --queues, list each packet at each queue."),
    scenario: Path | None = option(
        "--scenario FILE", "With --queues, a scenario with the fabric of a run of real hosts."
    ),
    sources: list[Path] | None = option(
        "--source FILE", "The C++ file of a scheme or balancer of your own that the run used."
    ),
    form: Format = FORMAT,
    **chosen: Any,
) -> None:
    """Run a recorded connection again, or all of them through the queues. Alone, it lists them.

    Example: hopscope rerun RUN --flow h0:h5 --pcap flow.pcap

    Example: hopscope rerun RUN --queues --switch s16 --plot queues.png
    """
    flow, opened = chosen.pop("flow"), hopscope.Run(run)
    if queues and flow is not None:
        raise InputError("give --flow or --queues, not both")
    if flow is None:
        _refuse("--flow", pcap=pcap, at=at, save=save)
    if not queues:
        _refuse("--queues", every=every, packets=packets, scenario=scenario, **chosen)
    if queues:
        answer = opened.queues(
            every=every, packets=packets, scenario=scenario, sources=sources or (), **chosen
        )
        if plot:
            hopscope.plot_queues(answer, plot)
        show(answer, form, _PASSAGES if packets else _SAMPLES, "The queues were empty.")
    elif flow is None:
        _refuse("--flow or --queues", plot=plot, source=sources)
        show(opened.records(), form, _ENDS, "No connection was recorded.")
    elif save:
        _refuse("a rerun, and not with --save", pcap=pcap, at=at, plot=plot)
        print(shlex.join(opened.save_record(flow, save, sources=sources or ())))
    else:
        answer = opened.rerun(flow, pcap=pcap, at=at, sources=sources or ())
        if plot:
            hopscope.plot_packets(answer, plot)
        show(answer, form, _PACKETS, "No packet came back.")
