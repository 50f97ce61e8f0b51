"""`make bench-clocks`: how the time to plan Sundial's trees grows with the links."""

from dataclasses import replace
from functools import partial
from timeit import repeat

import numpy as np

from hopscope.model.generators import Cabling, clos, fat_tree
from hopscope.model.topology import Topology
from hopscope.plan.clock_tree import ClockPlanner
from measuring import cpu_name

PAPERS_MS, PAPERS_DEVICES = 148, 88_064
CABLING = Cabling(10**11, 10**11, 10**6)


def dual_homed(pods: int) -> Topology:
    """Pods of 32 ToRs, 16 aggs and 1,312 hosts, each on two ToRs: all devices can be protected."""
    whole = clos(pods, 32, 16, 1024, 41, CABLING)
    first = len(whole.hosts)
    seconds = [
        replace(link, b=whole.names[first + (whole.node(link.b) - first ^ 1)])
        for link in whole.links[:first]
    ]
    return whole.changed(links=[*whole.links, *seconds])


def measure(name: str, topology: Topology) -> tuple[int, float]:
    planner = ClockPlanner(topology)
    tree = planner.plan()
    seconds = float(np.median(repeat(planner.plan, number=1, repeat=7)))
    gone = np.random.default_rng(1).choice(
        topology.switch_nodes, min(50, len(topology.switches) // 10)
    )
    again = partial(planner.plan, tree.root, without_nodes=gone.tolist())
    damaged = float(np.median(repeat(again, number=1, repeat=7)))
    print(
        f"{name:<16}{len(topology.names):>8,}{len(topology.links):>9,}{tree.protected.sum():>10,}"
        f"{tree.depth.max():>6}{tree.backup_depth.max():>7}{1e3 * seconds:>8.1f}"
        f"{1e9 * seconds / len(topology.links):>10.0f}{1e3 * damaged:>10.1f}",
        flush=True,
    )
    return len(topology.links), seconds


def main() -> None:
    print("CPU:", cpu_name())
    print(f"{'':<16} devices    links protected depth backup      ms ns a link replan ms")
    for family, shapes in (
        ("fat-tree", {k: partial(fat_tree, k, CABLING) for k in (12, 20, 32, 48, 70)}),
        ("dual-homed", {pods: partial(dual_homed, pods) for pods in (4, 8, 16, 32, 64)}),
    ):
        points = [measure(f"{family} {size}", build()) for size, build in shapes.items()]
        links, seconds = np.log(points).T
        slope = np.polyfit(links, seconds, 1)[0]
        print(f"  time grows as links to the power {slope:.2f}")
    print(f"The Sundial paper: {PAPERS_MS} ms for {PAPERS_DEVICES:,} devices, on another machine.")


if __name__ == "__main__":
    main()
