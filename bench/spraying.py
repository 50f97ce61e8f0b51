"""Sprayed NSCC with trimming, beside uet-htsim on the same work: completion times and CPU time."""

import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from measuring import Cost, simulate, succeed

FLOW_BYTES, PAYLOAD_BYTES = 2_000_000, 4096
_SEEDS = 1, 2, 3


class Work(NamedTuple):
    ports: int  # of each switch of its fat-tree
    senders: int = 0  # of an incast; otherwise it is a permutation
    oversubscription: int = 1
    slow_links: int = 0  # from cores to the first aggregation switch, at a quarter of the rate

    @property
    def hosts(self) -> int:
        return self.ports**3 // 4

    def __str__(self) -> str:
        what = f"{self.senders} to 1" if self.senders else f"{self.hosts:,} hosts"
        what += f", {self.oversubscription}:1" * (self.oversubscription > 1)
        return what + f", slow links: {self.slow_links}" * bool(self.slow_links)

    def pairs(self, seed: int) -> list[tuple[int, int]]:
        if self.senders:
            return [(self.hosts - 1 - n, 0) for n in range(self.senders)]
        order = np.random.default_rng(seed).permutation(self.hosts)
        return list(zip(order.tolist(), np.roll(order, 1).tolist(), strict=True))


def _topo_file(work: Work) -> str:
    half, links = work.ports // 2, "Downlink_speed_Gbps 100\nDownlink_Latency_ns 1000\n"
    tiers = (1, half, half), (work.oversubscription, half, half // work.oversubscription)
    text = f"Nodes {work.hosts}\nTiers 3\nPodsize {half**2}\n"
    for number, tier in enumerate(tiers):
        text += f"\nTier {number}\n" + "Oversubscribed {}\nRadix_Down {}\nRadix_Up {}\n".format(
            *tier
        )
        text += links
    return f"{text}\nTier 2\nRadix_Down {work.ports}\n{links}"


def in_htsim(executable: Path, work: Work, seed: int) -> tuple[Cost, float]:
    """With the time at which the last flow ends, in microseconds."""
    pairs = work.pairs(seed)
    flows = "".join(f"{a}->{b} id {a + 1} start 0 size {FLOW_BYTES}\n" for a, b in pairs)
    options = f"-tm flows.cm -sender_cc_only -paths 128 -end {30_000 if work.senders else 3000}"
    options += " -topo fabric.topo" * (work.oversubscription > 1)
    options += f" -failed {work.slow_links}" * bool(work.slow_links)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "flows.cm").write_text(f"Nodes {work.hosts}\nConnections {len(pairs)}\n{flows}")
        (folder / "fabric.topo").write_text(_topo_file(work))
        cost = succeed([executable, *options.split()], folder)
        lines = (folder / "output.txt").read_text().splitlines()
    ends = [float(line.split()[8]) for line in lines if " finished at " in line]
    if len(ends) != len(pairs):
        raise SystemExit("not every flow finished in htsim")
    return cost, max(ends)


def scenario(work: Work, seed: int) -> dict[str, Any]:
    """With our defaults."""
    flows = [{"src": f"h{a}", "dst": f"h{b}", "size": FLOW_BYTES} for a, b in work.pairs(seed)]
    topology = {"fat-tree": work.ports, "oversubscription": work.oversubscription}
    return {"topology": topology, "duration": "1ms", "payload": PAYLOAD_BYTES, "traffic": flows}


def _sprayed(work: Work, seed: int, balance: str) -> dict[str, Any]:
    first_agg, first_core = (work.hosts + n * work.ports**2 // 2 for n in (1, 2))
    slow = {"kind": "degrade", "rate": "25Gbps", "one-way": True}
    links = ([f"s{first_core + n}", f"s{first_agg}"] for n in range(work.slow_links))
    keys = {"cc": "nscc", "balance": balance, "trim": True, "pfc": False}
    return scenario(work, seed) | keys | {"faults": [slow | {"link": link} for link in links]}


def compare(executable: Path) -> None:
    """Each figure is the median of three permutations. htsim's own balancer avoids marked paths."""
    works = [Work(8, senders) for senders in (1, 15, 127)]
    works += (Work(ports, 0, *more) for ports in (8, 16) for more in ((), (4,), (1, 1), (1, 2)))
    print("work: last flow in htsim, here with spray and with reps (us); CPU time of the first two")
    for work in works:
        rounds = []
        for seed in _SEEDS[: 1 if work.senders else None]:
            cost, last_us = in_htsim(executable, work, seed)
            spray, reps = (simulate(_sprayed(work, seed, name)) for name in ("spray", "reps"))
            if spray.unfinished_flows or reps.unfinished_flows:
                raise SystemExit("not every flow finished here")
            ends = last_us, spray.last_ns / 1000, reps.last_ns / 1000
            rounds.append((*ends, cost.cpu_seconds, spray.cost.cpu_seconds))
        theirs, *ours, their_cpu, our_cpu = np.median(rounds, axis=0)
        here = ", ".join(f"{us:,.0f} ({us / theirs - 1:+.0%})" for us in ours)
        print(f"{work}: {theirs:,.0f}, {here}; {their_cpu:.2f} s, {our_cpu:.2f} s", flush=True)
