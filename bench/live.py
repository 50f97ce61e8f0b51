"""`make bench-live`: the switches, the agent and the scheduler, each beside its peer.

It needs root. PARTS="switch agent scheduler report compare" picks among them.
"""

import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import pairwise
from pathlib import Path
from typing import Any

import hopscope
from hopscope.live.lab import switches
from hopscope.system import resources

ROUNDS = 3
SECONDS = 3
PAYLOAD_BYTES = 1000
KINDS = ["embedded", *["bmv2"] * bool(shutil.which(switches.BMV2))]
PERF = str(Path(sys.executable).with_name("hopscope-perf"))


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"


def inside(namespace: str, *command: object) -> list[str]:
    return ["ip", "netns", "exec", namespace, *map(str, command)]


def output(command: list[str]) -> str:
    return subprocess.check_output(command, text=True)


@contextmanager
def running(command: list[str]) -> Iterator[subprocess.Popen[str]]:
    quiet = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, text=True, **quiet) as process:  # type: ignore[call-overload]
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def chain(count: int) -> Iterator[list[str]]:
    """Namespaces in a row, with hosts at the ends. Each `right` is wired to the next `left`."""
    names = [f"hopscope-bench-{os.getpid()}-{number}" for number in range(count)]
    with ExitStack() as stack:
        for name in names:
            output(["ip", "netns", "add", name])
            stack.callback(output, ["ip", "netns", "delete", name])
        for near, far in pairwise(names):
            output(inside(near, *f"ip link add right up type veth peer left netns {far}".split()))
            output(inside(far, "ip", "link", "set", "left", "up"))
        for number, (name, side) in enumerate(((names[0], "right"), (names[-1], "left")), start=1):
            output(inside(name, "ip", "address", "add", f"10.0.0.{number}/24", "dev", side))
        yield names


def cpu_seconds(pid: int) -> float:
    threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(path.read_text().split()[0]) for path in threads) / 1e9


def forwarding(tools: Path, kind: str, loads: list[int]) -> Iterator[tuple[int, float]]:
    """Packets a CPU-second, with flowsets, digests and port counters on. A load of 0 is unpaced."""
    with chain(3) as (sender, middle, sink), tempfile.TemporaryDirectory() as folder:
        output(inside(sender, "ip", "link", "set", "right", "arp", "off"))
        address = f"unix:{folder}/switch"
        hosts = [
            {"name": f"h{n}", "address": f"10.0.0.{n}", "mac": f"02:00:00:00:00:0{n}"}
            for n in (1, 2)
        ]
        data = {
            "switches": [{"name": "s", "grpc": address}],
            "hosts": hosts,
            "links": [["h1", "s:1"], ["s:2", "h2"]],
            "queue": "1MB",
            "rate": "100Gbps",
            "api": {"listen": "127.0.0.1:0"},
        }

        def arrived() -> int:
            return int(output(inside(sink, "cat", "/sys/class/net/left/statistics/rx_packets")))

        with running(
            inside(middle, *switches.command(kind, {1: "left", 2: "right"}, address))
        ) as switch:
            with hopscope.Controller(
                hopscope.Fabric.model_validate(data), Path(folder, "run")
            ) as boss:
                while boss.problems():
                    time.sleep(0.1)
                time.sleep(1.5)
            for load in loads:
                packets, seconds = arrived(), cpu_seconds(switch.pid)
                send = "send", "10.0.0.2", 9, SECONDS, PAYLOAD_BYTES, load
                output(inside(sender, tools / "udp_loop", *send))
                time.sleep(0.5)
                yield load, (arrived() - packets) / (cpu_seconds(switch.pid) - seconds)


def switch(tools: Path) -> None:
    loads = [4000, 100_000, 0]
    found: dict[str, dict[int, list[float]]] = {kind: {n: [] for n in loads} for kind in KINDS}
    for _ in range(ROUNDS):
        for kind in KINDS:
            for load, rate in forwarding(tools, kind, loads):
                found[kind][load].append(rate)
    best = {}
    for kind in KINDS:
        medians = {load: statistics.median(rates) for load, rates in found[kind].items()}
        best[kind] = max(medians.values())
        each = (f"{rate:,.0f} at {f'{n:,}/s' if n else 'flood'}" for n, rate in medians.items())
        print(f"  {kind}, packets a CPU-second: {', '.join(each)}")
    if "bmv2" in best:
        ratio = best["embedded"] / best["bmv2"]
        print(f"  best against best: {ratio:.1f} times; at least 20: {verdict(ratio >= 20)}")
    else:
        print(f"  no comparison: {switches.BMV2} is not on PATH")


def agent(tools: Path) -> None:
    rates: dict[str, list[float]] = {}
    with chain(2) as (near, far):
        for _ in range(ROUNDS):
            with running(inside(far, tools / "udp_loop", "receive", 9)) as sink:
                assert sink.stdout is not None
                sink.stdout.readline()
                output(
                    inside(near, tools / "udp_loop", "send", "10.0.0.2", 9, SECONDS, PAYLOAD_BYTES)
                )
                rates.setdefault("bare UDP", []).append(float(sink.stdout.read().split()[1]))
            for name, options in (
                ("WRITE", []),
                ("READ", ["--read"]),
                ("WRITE, 100 connections", ["--connections=100", "--size=4000", "--depth=1"]),
            ):
                common = PERF, "--rate=100Gbps", "--json", f"--duration={SECONDS}s"
                with running(inside(far, *common, "-i", "left")):
                    test = inside(
                        near, *common, "-i", "right", "--size=64000", *options, "10.0.0.2"
                    )
                    goodput_bps = json.loads(output(test))["goodput_bps"]
                rates.setdefault(name, []).append(goodput_bps / 8 / PAYLOAD_BYTES)
    bare = statistics.median(rates.pop("bare UDP"))
    print(f"  bare UDP: {bare:,.0f} packets/s")
    for name, measured in rates.items():
        share = statistics.median(measured) / bare
        print(
            f"  {name}: {share * bare:,.0f}, or {share:.0%}; at least half: {verdict(share >= 0.5)}"
        )


def scheduler(tools: Path) -> None:
    rows = [line.split() for line in output([str(tools / "scheduler_bench")]).splitlines()]
    for (name, _, few_ns, few_error), (_, _, many_ns, many_error) in zip(
        rows[::2], rows[1::2], strict=True
    ):
        ratio, error = float(many_ns) / float(few_ns), max(float(few_error), float(many_error))
        print(
            f"  {name}: {few_ns} ns at 100 flows, {many_ns} ns at 20,000, or {ratio:.2f} times; "
            f"within 2: {verdict(ratio <= 2)}. Worst rate {error:.2%} off: {verdict(error <= 0.01)}"
        )


def report_delays(kind: str, folder: Path) -> list[float]:
    """Seconds from sending a ping that nftables drops to hearing of it, beside lab.yaml's flows."""
    scenario = hopscope.load_scenario(resources.TOPOLOGIES / "scenarios" / "lab.yaml")
    sent: list[float] = []
    heard: list[float] = []
    with hopscope.Lab(scenario, folder, switch=kind) as lab, hopscope.Client(folder) as client:
        hook = "type filter hook ingress device s2-eth3 priority 0"
        lab.run(
            "s2", ["nft", f"table netdev t {{ chain c {{ {hook}; ip daddr 11.0.2.1 drop; }}; }}"]
        )
        events = client.losses()

        def listen() -> None:
            for event in events:
                heard.extend(time.monotonic() for packet in event.packets if packet.proto == 1)

        threading.Thread(target=listen, daemon=True).start()
        for _ in range(200):
            time.sleep(random.uniform(0, 0.1))
            sent.append(time.monotonic())
            lab.popen(
                "h0", ["ping", "-c1", "-W0.001", "11.0.2.1"], stdout=subprocess.DEVNULL
            ).wait()
        time.sleep(3)
    return [end - start for start, end in zip(sent, heard, strict=True)]


def report(_: Path) -> None:
    for kind in KINDS:
        with tempfile.TemporaryDirectory() as folder:
            delays = report_delays(kind, Path(folder))
        median, worst = statistics.median(delays), max(delays)
        print(
            f"  {kind}, 1 s epochs: median {median:.2f} s, worst {worst:.2f} s; "
            f"under 2: {verdict(worst < 2)}"
        )


def summary(run: hopscope.Run) -> dict[str, Any]:
    times = run.flow_times().to_pylist()
    (port,) = (row for row in run.ports().to_pylist() if row["peer"] == "h4")
    (link,) = run.loss().to_pylist()
    last_ns = max(row["start_ns"] + row["fct_ns"] for row in times)
    return {
        **{f"{row['src']} finishes, s": row["fct_ns"] / 1e9 for row in times},
        "h4's link in use, %": 100 * port["tx_bytes"] * 8e9 / last_ns / 4e6,
        "deepest queue, KB": port["max_queue_bytes"] / 1000,
        f"lost on {link['from']}:{link['to']}, %": 100 * link["lost"] / link["sent"],
    }


def compare(_: Path) -> None:
    """The median and the range of five runs."""
    data = hopscope.load_scenario(resources.TOPOLOGIES / "scenarios" / "lab.yaml").to_data()
    for kind in ("sim", *KINDS):
        runs = []
        for seed in range(1, 6):
            with tempfile.TemporaryDirectory() as folder:
                seeded = data | {"seed": seed}
                made = (
                    hopscope.simulate(seeded, folder)
                    if kind == "sim"
                    else hopscope.run_lab(seeded, folder, switch=kind)
                )
                runs.append(summary(made))
        print(f"  {kind}")
        for key in runs[0]:
            low, _, middle, _, high = sorted(run[key] for run in runs)
            print(f"    {key}: {middle:.2f} ({low:.2f} to {high:.2f})")


def main() -> None:
    if os.geteuid() != 0:
        sys.exit("These benchmarks need root, for network namespaces.")
    for part in (switch, agent, scheduler, report, compare):
        if part.__name__ in sys.argv[2:] or len(sys.argv) == 2:
            print(part.__name__, flush=True)
            part(Path(sys.argv[1]).absolute())


if __name__ == "__main__":
    main()
