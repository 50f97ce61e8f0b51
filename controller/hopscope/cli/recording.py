"""The commands that make a run."""

import shlex
import sys
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import Any

from typer import Context, Exit

import hopscope
from hopscope.cli import progress
from hopscope.cli.options import (
    DECODERS,
    NEW_RUN,
    argument,
    flag,
    option,
    takes,
)
from hopscope.cli.output import warnings_last
from hopscope.errors import InputError


class Tunnels(StrEnum):
    INNER = "inner"
    OUTER = "outer"


class Decoder(StrEnum):
    NET = "net"
    SINGLE = "single"


_DECODE = option("--decode", "With single, neighbours' flowsets do not help to decode.")

INTERRUPTED = 130


@contextmanager
def interruptible(out: Path | None) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        kept = f" {out} holds the run so far." if out and (out / "manifest.json").exists() else ""
        print(f"Interrupted.{kept}", file=sys.stderr)
        raise Exit(INTERRUPTED) from None


@contextmanager
def working(what: str, out: Path | None) -> Iterator[Callable[[float, str], None]]:
    with interruptible(out), progress.shown(what) as report:
        yield report


@contextmanager
def _timed(threads: int | None) -> Iterator[Callable[["hopscope.Speed"], None]]:
    """Says at the end how fast a simulation was, where that is news."""
    speeds: list[hopscope.Speed] = []
    yield speeds.append
    (speed,) = speeds
    if threads or speed.why_one_thread or speed.seconds >= progress.SECONDS_BETWEEN_LINES:
        print(speed, file=sys.stderr)


def _losses(run: "hopscope.Run") -> list[str]:
    """It also prints what belongs ahead of them."""
    links, scope = run.loss().to_pylist(), run.loss_scope()
    lost = sum(link["lost"] for link in links)
    is_exact = all(link["complete"] for link in links)
    for alert in scope.alerts:
        print(alert)
    if run.manifest.target != "replay":
        return [f"{'' if is_exact else 'at least '}{lost:,} packets lost"]
    if "downstream" not in run.manifest.scenario:
        return [f"{lost:,} packets lost"] * bool(lost)
    # An unconfirmed loss may be none, so this is no least value.
    return [f"{lost:,} packets lost{'' if scope.complete else ' (incomplete)'}"]


def _frames(run: "hopscope.Run") -> list[str]:
    """How many a replay read, and what it left out of each capture."""
    first, second = Counter[str](), Counter[str]()
    for gap in run.coverage().to_pylist():
        if gap["cause"].startswith("frames-"):
            (second if gap["cause"].endswith("-downstream") else first)[gap["detail"]] += gap[
                "packets"
            ]

    def kinds(counts: Counter[str]) -> str:
        return ", ".join(f"{frames:,} {kind}" for kind, frames in counts.most_common())

    left_out = f"{first.total():,} left out: {kinds(first)}" if first else "none left out"
    facts = [f"{run.manifest.statistics['frames']:,} frames ({left_out})"]
    if second:
        facts.append(f"{second.total():,} left out of the downstream capture ({kinds(second)})")
    return facts


def summarise(run: "hopscope.Run", said: Collection[str] = ()) -> None:
    """Asks the usual questions now, so that whatever they would lack is known at once."""
    for note in run.manifest.notes:
        if note not in said:
            print(f"warning: {note}", file=sys.stderr)
    with warnings_last():
        facts = []
        if run.manifest.target == "replay":
            facts += _frames(run)
        elif "transfers" in run.manifest.parts or not run.manifest.program:
            counts = run.flow_outcomes()
            facts.append(
                f"{counts.get('finished', 0):,} of {sum(counts.values()):,} flows finished"
            )
        if run.manifest.program:
            facts.insert(0, f"ran {Path(run.manifest.program[0]).name}")
        if (percent := run.manifest.statistics.get("offered_percent")) is not None:
            facts.append(f"the busiest links offered {percent:,}% of their rate")
        if run.manifest.flow_capacity is not None:
            run.flows(top=1)
        if run.manifest.loss_capacity is not None:
            facts += _losses(run)
        sampled = "clock_samples" in run.manifest.parts
        if sampled and (most_ns := run.clocks(steps=1)["most_ns"][0].as_py()) is not None:
            facts.append(f"clock bounds up to {most_ns:,.0f} ns (see `hopscope clock show`)")
        if repairs := run.manifest.statistics.get("repairs"):
            facts.append(f"{repairs:,} decisions of repair (see `hopscope repairs`)")
        print(f"{run.folder}: {', '.join(facts)}.")


def demo(context: Context, out: Path = NEW_RUN) -> None:
    """Simulate a fat-tree with a lossy link, and show the findings.

    Example: hopscope demo -o first-run
    """
    with working("simulating", out) as report:
        hopscope.demo(out, progress=report)
    run = shlex.quote(str(out))
    print("A 16-host fat-tree ran HPCC under Hadoop traffic. One link was set to lose packets.")
    for what, command, *options in (
        ("The largest flows", "flows", "--top", "5"),
        ("Lost packets by link", "loss"),
        ("Why they were lost", "diagnose"),
        ("Flow completion times", "fct"),
    ):
        print(f"\n{what}: hopscope", command, run, *options)
        ask = context.find_root().command
        if status := ask.main([command, *options, "--", str(out)], standalone_mode=False):
            raise Exit(status)
    print(f"\nTo list each lost packet: hopscope loss {run} --packets")
    hopscope.report([out], page := out / "report.html")
    print(f"To see it all, open {page} in a browser.")


@takes(*DECODERS)
def sim(
    scenario: Path | None = argument("SCENARIO", "A scenario's YAML file.", None),
    out: Path | None = option("--out -o RUN", "The folder for the new run."),
    config: Path | None = option(
        "--hpcc-config CONFIG", "Run this config of the HPCC authors' simulator."
    ),
    changes: list[str] | None = option(
        "--set KEY=VALUE", "Replace one key of the scenario or config, such as cc or cc.eta."
    ),
    telemetry: bool = flag("--telemetry", "With --hpcc-config and -o: keep flowsets and digests."),
    threads: int | None = option(
        "--threads N", "The simulator's threads; by default up to one per core."
    ),
    program: str | None = option(
        "--program COMMAND", "Run the scenario in this ns-3 program of your own."
    ),
    decode: Decoder | None = _DECODE,
    **decoders: Any,
) -> None:
    """Run a scenario, or a config of the HPCC authors' simulator, in ns-3.

    Example: hopscope sim topologies/scenarios/faults.yaml -o faults --set cc=dcqcn

    Example: hopscope sim --hpcc-config mix/config.txt
    """
    if (scenario is None) == (config is None):
        raise InputError("give either a SCENARIO or --hpcc-config CONFIG")
    if odd := [change for change in changes or () if "=" not in change]:
        raise InputError(f"--set: {odd[0]!r} is not KEY=VALUE")
    pairs = dict(change.split("=", 1) for change in changes or ())
    if config is not None:
        if any(value is not None for value in (program, decode, *decoders.values())):
            raise InputError("--program, --decode, --workers and --scheduler go with a SCENARIO")
        _run_config(config, out, pairs, telemetry, threads)
    elif telemetry:
        raise InputError("--telemetry goes with --hpcc-config; a scenario has its own key")
    elif scenario is None or out is None:
        raise InputError("the option --out (-o) is missing: a scenario needs a folder for its run")
    else:
        with _timed(threads) as on_speed, working("simulating", out) as report:
            from hopscope.model.documents import Document

            keys = {key: Document(Path(f"--set {key}"), text).data for key, text in pairs.items()}
            loaded, decoder = hopscope.load_scenario(scenario, keys), decode and decode.value
            run = hopscope.simulate(
                loaded,
                out,
                progress=report,
                decode=decoder,
                threads=threads,
                program=program,
                on_speed=on_speed,
                **decoders,
            )
        summarise(run)


def _run_config(
    config: Path, out: Path | None, changes: dict[str, str], telemetry: bool, threads: int | None
) -> None:
    with _timed(threads) as on_speed, working("simulating", out) as report:
        result = hopscope.run_hpcc_config(
            config,
            out,
            telemetry=telemetry,
            changes=changes,
            progress=report,
            on_warning=lambda warning: print(f"warning: {warning}", file=sys.stderr),
            threads=threads,
            on_speed=on_speed,
        )
    finished = result.flows - result.unfinished
    print(f"{result.fct_file}: {finished:,} of {result.flows:,} flows finished.")


@takes(*DECODERS)
def replay(
    capture: list[str] = argument(
        "CAPTURE...",
        "A pcap or pcapng file, - for standard input, or the files of a rotated capture.",
    ),
    out: Path = NEW_RUN,
    epoch: str = option("--epoch TIME", "How long an epoch lasts.", "10ms"),
    flows: int = option("--flows N", "The most flows that an epoch may have.", 65_536),
    losses: int = option("--losses N", "The most losses that an epoch may have.", 4_096),
    drop: Path | None = option(
        "--drop FILE", "A file of frames to drop: one number per line, counted from 1."
    ),
    downstream: list[str] | None = option(
        "--downstream CAPTURE", "A capture from further along the path. Repeat it for each point."
    ),
    offset: list[str] | None = option(
        "--offset TIME", "How far each such capture's clock is ahead, if no packet shows that."
    ),
    tunnels: Tunnels = option(
        "--tunnels", "Whether a tunnelled packet counts as its inner or outer flow.", Tunnels.INNER
    ),
    wide_flows: int | None = option(
        "--wide-flows N", "The same as --flows, for IPv6 and tunnels; by default as many."
    ),
    wide_losses: int | None = option(
        "--wide-losses N", "The same as --losses, for IPv6 and tunnels; by default as many."
    ),
    decode: Decoder | None = _DECODE,
    **decoders: Any,
) -> None:
    """Count a capture's flows, or find the packets that went missing between captures.

    Example: hopscope replay sender.pcap --downstream receiver.pcap -o between

    Example: hopscope replay trace.pcap -o trace --drop frames.txt

    Example: hopscope replay rotated/*.pcap.zst -o day
    """
    with working("replaying", out) as report:
        run = hopscope.replay(
            capture,
            out,
            epoch=epoch,
            flows=flows,
            losses=losses,
            drop=drop or (),
            downstream=downstream,
            offset=offset,
            tunnels=tunnels.value,
            wide_flows=wide_flows,
            wide_losses=wide_losses,
            progress=report,
            decode=decode and decode.value,
            **decoders,
        )
    summarise(run)
