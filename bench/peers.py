"""`make bench-peers`: our speed and results beside the HPCC authors' simulator's, and htsim's."""

import argparse
import shutil
import tempfile
import warnings
from pathlib import Path

import numpy as np

import hopscope
import matrices
import spraying
from hopscope.formats.hpcc_sim.config import Config
from measuring import HOPSCOPE, Cost, cpu_name, median, simulate, succeed

EDGES = [2_999, 119_999]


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
        command: list[str | Path] = [HOPSCOPE, "sim", "--hpcc-config", config.name, "--threads=1"]
        theirs, ours = succeed([executable, config.name], there), succeed(command, here)
        fct = Config(config, {})["FCT_OUTPUT_FILE"]
        print(
            f"{config.parent.name}/{config.name}: there {theirs}, here {ours}, "
            f"{theirs.cpu_seconds / ours.cpu_seconds:4.1f} times;",
            worst_ratios(here / fct, there / fct),
            flush=True,
        )
        if telemetry:
            cost = succeed([*command, "-o", "run", "--telemetry"], here)
            print(f"  with a run, flowsets and digests: {cost}")


def beside_htsim(executable: Path, ports: int, seed: int) -> list[Cost]:
    """A permutation on a fat-tree. Gives htsim's cost, and ours with telemetry and without."""
    work = spraying.Work(ports)
    costs, scenario = [spraying.in_htsim(executable, work, seed)[0]], spraying.scenario(work, seed)
    for telemetry in (True, False):
        ours = simulate(scenario | {"telemetry": telemetry})
        if ours.unfinished_flows:
            raise SystemExit("not every flow finished here")
        costs.append(ours.cost)
    return costs


def permutations(executable: Path) -> None:
    for ports in (16, 8):
        rounds = [beside_htsim(executable, ports, seed) for seed in (1, 2, 3)]
        theirs, *ours = map(median, zip(*rounds, strict=True))
        print(f"{ports**3 // 4:,} hosts: htsim {theirs}")
        for telemetry, cost in zip(("on ", "off"), ours, strict=True):
            times = theirs.cpu_seconds / cost.cpu_seconds
            print(f"  here, telemetry {telemetry} {cost}, {times:.1f} times", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("configs", nargs="*", type=Path, help="each beside the files that it names")
    parser.add_argument(
        "--hpcc-sim", type=Path, help="that simulator's executable, for the configs"
    )
    parser.add_argument("--telemetry", action="store_true", help="also time ours with it on")
    parser.add_argument("--htsim", type=Path, help="uet-htsim's htsim_uec")
    parser.add_argument(
        "--matrices", nargs="+", metavar="CM[:TOPO]", help="with --htsim: compare on these alone"
    )
    arguments = parser.parse_args()
    if bool(arguments.configs) != bool(arguments.hpcc_sim) or not (
        arguments.configs or arguments.htsim
    ):
        parser.error("give --hpcc-sim and configs, or --htsim")
    warnings.simplefilter("ignore", hopscope.IncompleteWarning)
    print("CPU:", cpu_name())
    for config in arguments.configs:
        beside_hpcc_sim(arguments.hpcc_sim.absolute(), config, arguments.telemetry)
    if arguments.htsim and arguments.matrices:
        matrices.compare(arguments.htsim.absolute(), arguments.matrices)
    elif arguments.htsim:
        spraying.compare(arguments.htsim.absolute())
        permutations(arguments.htsim.absolute())


if __name__ == "__main__":
    main()
