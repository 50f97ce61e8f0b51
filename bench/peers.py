"""`make bench-peers`: our speed and results beside the HPCC authors' simulator's, and htsim's."""

import argparse
import json
import shutil
import tempfile
import warnings
from pathlib import Path

import numpy as np

import hopscope
from hopscope.formats.hpcc_sim.config import Config
from measuring import HOPSCOPE, cpu_name, measure

EDGES = [2_999, 119_999]
HOSTS, FLOW_BYTES = 128, 5_000_000
# With its defaults, htsim stops at a failed assertion when packets have 1,000 bytes.
HTSIM_OPTIONS = (
    "-strat ecmp_host -paths 1 -linkspeed 100000 -end 20000 -q 4000 -pfc_thresholds 300 400"
)


def worst_ratios(ours: Path, theirs: Path) -> str:
    """Of the slowdowns of three groups of sizes, either way."""
    mine, other = (hopscope.read_fct(path) for path in (ours, theirs))
    if sorted(mine.drop_null()["size_bytes"].to_pylist()) != sorted(
        other["size_bytes"].to_pylist()
    ):
        return f"{len(mine.drop_null()):,} flows finish here, and {len(other):,} there"
    a, b = (hopscope.slowdowns(flows, edges=EDGES)[:-1] for flows in (mine, other))
    ratios = {
        p: a[f"slowdown_p{p}"].to_numpy() / b[f"slowdown_p{p}"].to_numpy() for p in (50, 95, 99)
    }
    return ", ".join(f"p{p} {np.maximum(r, 1 / r).max():.2f}" for p, r in ratios.items())


def beside_hpcc_sim(executable: Path, config: Path, telemetry: bool) -> None:
    """Each runs in its own copy of the config's folder."""
    with tempfile.TemporaryDirectory() as scratch:
        there, here = (
            Path(shutil.copytree(config.parent, Path(scratch, name), copy_function=shutil.copyfile))
            for name in "ab"
        )
        command: list[str | Path] = [HOPSCOPE, "sim", "--hpcc-config", config.name]
        theirs, ours = measure([executable, config.name], there), measure(command, here)
        if ours.status:
            raise SystemExit((here / "output.txt").read_text())
        fct = Config(config, {})["FCT_OUTPUT_FILE"]
        print(
            f"{config.parent.name}/{config.name}: there {theirs}, here {ours}, "
            f"{theirs.cpu_seconds / ours.cpu_seconds:4.1f} times;",
            worst_ratios(here / fct, there / fct),
            flush=True,
        )
        if telemetry:
            cost = measure([*command, "-o", "run", "--telemetry"], here)
            print(f"  with a run, flowsets and digests: {cost}")


def beside_htsim(executable: Path, payload_bytes: int, seed: int) -> None:
    order = np.random.default_rng(seed).permutation(HOSTS)
    pairs = list(zip(order.tolist(), np.roll(order, 1).tolist(), strict=True))
    scenario = {
        "topology": {"fat-tree": 8},
        "duration": "1ms",
        "payload": payload_bytes,
        "telemetry": False,
        "traffic": [{"src": f"h{a}", "dst": f"h{b}", "size": FLOW_BYTES} for a, b in pairs],
    }
    flows = "".join(f"{a}->{b} id {a + 1} start 0 size {FLOW_BYTES}\n" for a, b in pairs)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "flows.cm").write_text(f"Nodes {HOSTS}\nConnections {HOSTS}\n{flows}")
        (folder / "scenario.yaml").write_text(json.dumps(scenario))
        options = f"-nodes {HOSTS} -conns {HOSTS} -tm flows.cm -mtu {payload_bytes} {HTSIM_OPTIONS}"
        theirs = measure([executable, *options.split()], folder)
        if theirs.status or (folder / "output.txt").read_text().count(" finished at ") != HOSTS:
            print(f"{payload_bytes} B, seed {seed}: htsim did not finish, so this does not count")
            return
        ours = measure([HOPSCOPE, "sim", "scenario.yaml", "-o", "run"], folder)
        if hopscope.Run(folder / "run").fct()["unfinished"][-1].as_py():
            raise SystemExit("not every flow finished here")
    times = theirs.cpu_seconds / ours.cpu_seconds
    print(
        f"{payload_bytes} B, seed {seed}: htsim {theirs}, here {ours}, {times:.1f} times",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("configs", nargs="*", type=Path, help="each beside the files that it names")
    parser.add_argument(
        "--hpcc-sim", type=Path, help="that simulator's executable, for the configs"
    )
    parser.add_argument("--telemetry", action="store_true", help="also time ours with it on")
    parser.add_argument("--htsim", type=Path, help="htsim_hpcc, without its printing for each ACK")
    parser.add_argument("--payloads", nargs="+", type=int, default=[1000], help="for htsim")
    arguments = parser.parse_args()
    if bool(arguments.configs) != bool(arguments.hpcc_sim) or not (
        arguments.configs or arguments.htsim
    ):
        parser.error("give --hpcc-sim and configs, or --htsim")
    warnings.simplefilter("ignore", hopscope.IncompleteWarning)
    print("CPU:", cpu_name())
    for config in arguments.configs:
        beside_hpcc_sim(arguments.hpcc_sim.absolute(), config, arguments.telemetry)
    for payload_bytes in arguments.payloads if arguments.htsim else ():
        for seed in (1, 2, 3):
            beside_htsim(arguments.htsim.absolute(), payload_bytes, seed)


if __name__ == "__main__":
    main()
