"""`make fuzz`: runs each fuzz target for a while. What breaks one is saved in findings/."""

import argparse
import bz2
import gc
import gzip
import json
import lzma
import os
import random
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from types import FunctionType

from scapy.layers.inet import IP, UDP

from support import ROOT, SCENARIOS

NATIVE = ("agent", "capture", "packet", "snapshot")
BUILD = ROOT / "build/fuzz"


def seeds():
    from support import captures, hpcc_files, workload_files
    from support.clock_fabrics import plan_of
    from support.encapsulations import TUNNELS, some_address, some_packet
    from support.pages import examples
    from support.varied_frames import varied_frame

    dice = random.Random(1)
    frames = [varied_frame(dice, [1], 0)[1][:250] for _ in range(150)]
    packets = [(n, frame[14:]) for n, frame in enumerate(frames) if frame[12:14] == b"\x08\0"][:3]
    files = [captures.pcap(packets, link=link) for link in captures.LINKS]
    files += [captures.pcap(captures.mirrored(packets, kind)) for kind in captures.MIRRORS]
    for head in captures.HEADERS.values():
        files.append(captures.pcap([(t, captures.Frame(head + packet)) for t, packet in packets]))
    for kind in TUNNELS:
        tunnelled = [some_packet(dice, some_address(dice, n % 2), [kind]).data for n in range(2)]
        files.append(captures.pcap(list(enumerate(tunnelled)), link=101))
    logged = b"\2\0\0\1\xff\0\x09\0"
    files.append(captures.pcap([(t, logged + packet) for t, packet in packets], link=239))
    tagged = (
        IP(proto=253) / (b"\x11\x40" + bytes(10)) / UDP(dport=14791, chksum=0) / b"\x10\0\0\xc7"
    )
    tagged /= bytes(8)
    files += captures.pcap([(0, bytes(tagged))]), lzma.compress(files[0]), bz2.compress(files[0])
    files += [captures.pcapng(captures.over_ipv6(packets), [(101, 99, 9, 1)], o) for o in "<>"]
    scenario, topology, *parts = examples("scenarios.md", "yaml")
    small = [path.read_text() for path in SCENARIOS.glob("*.yaml") if "320" not in path.name]
    ends = {"comm_dst": 0, "comm_src": 0, "comm_size": 9, "comm_type": 0, "num_ops": 0}
    nodes = [workload_files.node(n, n, range(4, n), 1, **ends) for n in (4, 5, 6)]
    key = {"name": "k", "id": 1, "type": {"type": "bool"}}
    table = {"name": "t", "id": 1, "size": 1, "key": [key]}
    return {
        "agent": [bytes([n, 0, 2, 0, 0, 1, 1, 0, 1]) + b"\x52\0\x53\0" * 20 for n in range(6)],
        "capture": [*files, gzip.compress(files[-1])],
        "packet": [bytes([n % 4]) + frame for n, frame in enumerate(frames)],
        "snapshot": [bytes(99)],
        "scenario": [
            scenario,
            *small,
            *("topology: {fat-tree: 4}\nduration: 1ms\n" + p for p in parts),
        ],
        "fabric": [
            *examples("controller.md", "yaml"),
            *examples("guides/run-on-tofino.md", "yaml"),
        ],
        "sweep": [
            example.replace("base.yaml", "{topology: {star: 2}, duration: 1ms}")
            for example in examples("sweeps.md", "yaml")
        ],
        "topology": [topology, hpcc_files.star(3), workload_files.TOPO],
        "flows": [hpcc_files.flows_text([(0, 1, 999), (2, 3, 5, 2.5)])],
        "matrix": [workload_files.MATRIX],
        "goal": [workload_files.GOAL],
        "chakra": [workload_files.trace_bytes(nodes)],
        "cdf": ["size,share\n0 0\n1KB 50%\n9e3 100\n", "1 1 0\n9 1 1\n"],
        "config": ["".join(f"{key} {value}\n" for key, value in hpcc_files.USUAL.items())],
        "fct": ["0b000001 0b000101 10000 100 999 2000000000 5000 4000\n"],
        "lists": ["1\n2.0\n"],
        "manifest": [(path.read_text()) for path in ROOT.glob("tests/store/data/*/manifest.json")]
        + ['{"format_version": 1}'],
        "clock-plan": [json.dumps(plan_of({"star": 4}))],
        "bfrt": [json.dumps({"tables": [table]})],
        "registers": [bytes(300) + b"\1"],
    }


def fuzz_in_python(target, options):
    import atheris

    from support.fuzz_targets import try_bytes

    # Its import hook does not see a package that is installed in editable mode.
    for found in gc.get_objects():
        if type(found) is FunctionType and (found.__module__ or "").startswith("hopscope."):
            atheris.instrument_func(found)
    with tempfile.TemporaryDirectory() as folder:
        atheris.Setup([sys.argv[0], *options], lambda data: try_bytes(target, Path(folder), data))
        atheris.Fuzz()


def fuzz(seconds, target, given):
    (corpus := BUILD / "corpus" / target).mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(given):
        (corpus / f"seed-{number}").write_bytes(seed.encode() if isinstance(seed, str) else seed)
    program = (
        [BUILD / "tests/fuzz/fuzzer"]
        if target in NATIVE
        else [sys.executable, __file__, "--in", target]
    )
    options = [f"-max_total_time={seconds}", "-max_len=2048", "-timeout=20", "-print_final_stats=1"]
    options.append(f"-artifact_prefix={Path(__file__).with_name('findings')}/{target}-")
    with (log := BUILD / f"{target}.log").open("w") as file:
        done = subprocess.run(
            [*program, *options, corpus],
            stdout=file,
            stderr=file,
            env=os.environ | {"FUZZ_TARGET": target},
        )
    runs = re.findall(r"executed_units: (\d+)", log.read_text(errors="replace"))
    verdict = f"FAILED, see {log}" if done.returncode else "passed"
    print(f"{target:10} {int(runs[-1]) if runs else 0:11,} inputs, {verdict}", flush=True)
    return done.returncode == 0


def main():
    if sys.argv[1:2] == ["--in"]:
        fuzz_in_python(sys.argv[2], sys.argv[3:])
    known, parser = seeds(), argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=60)
    parser.add_argument("targets", nargs="*", help=f"of {', '.join(known)}")
    asked = parser.parse_args()
    names = asked.targets or list(known)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        passed = list(pool.map(partial(fuzz, asked.seconds), names, map(known.__getitem__, names)))
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
