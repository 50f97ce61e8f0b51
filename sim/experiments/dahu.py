"""Redraws Figures 4.8 to 4.12 of Sivasankar Radhakrishnan's thesis, on Dahu, at packet level.

See docs/internals/experiments.md.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow.compute as pc

import hopscope
from hopscope.store.outputs import save
from workbench import Floats, Scenario, Workbench, column, draw_cdf, panels, redraw

_RATE_BPS, _HOSTS = 1e9, 24  # of each link, and on each switch of the HyperX
_PAPERS_SWITCHES = 2744
_FABRIC = {"payload": 8000, "pfc": False, "buffer": "4MB", "grace": 0, "recovery": "sack"}
_BALANCES: dict[str, Any] = {"ECMP": "ecmp"} | {
    f"{'C-' * constrained}Dahu-{n}": {"name": "dahu", "deroutings": n, "constrained": constrained}
    for constrained in (False, True)
    for n in (1, 2, 3)
}
_PLAIN = {name: _BALANCES[name] for name in ("ECMP", "Dahu-1")}


class _Stream(NamedTuple):
    """Flows at Poisson times, from the hosts of one switch to those of others."""

    source: int
    targets: Sequence[int]
    bps: float
    mean_bytes: float


class _Outcome(NamedTuple):
    """Of the second half of a run."""

    gbps: float  # that reached the hosts
    hops: float  # between switches, for each of those bytes
    loads: Floats  # of the links between switches


def _outcome(run: hopscope.Run, duration_ms: int) -> _Outcome:
    ports = run.ports(since=f"{duration_ms // 2}ms", until=f"{duration_ms}ms")
    to_hosts = pc.starts_with(ports["peer"], "h").to_numpy(zero_copy_only=False)
    bps = column(ports, "tx_bytes") * 8000 / (duration_ms / 2)
    (trunks,) = run.sql("SELECT count(*) FROM wires WHERE node LIKE 's%' AND peer LIKE 's%'")[0]
    loads = np.pad(bps[~to_hosts] / _RATE_BPS, (0, trunks.as_py() - np.count_nonzero(~to_hosts)))
    return _Outcome(bps[to_hosts].sum() / 1e9, bps[~to_hosts].sum() / bps[to_hosts].sum(), loads)


def _compare(
    bench: Workbench, name: str, keys: Scenario, duration_ms: int, balances: Mapping[str, Any]
) -> dict[str, _Outcome]:
    shared = {**_FABRIC, **keys, "duration": f"{duration_ms}ms"}
    runs = bench.run(name, {n: shared | {"balance": b} for n, b in balances.items()})
    return {scheme: _outcome(run, duration_ms) for scheme, run in runs.items()}


def _side(bench: Workbench) -> int:
    return 6 if bench.quick else 8


def _hyperx(
    bench: Workbench, name: str, streams: Sequence[_Stream], balances: Mapping[str, Any]
) -> dict[str, _Outcome]:
    random, duration_ms = np.random.default_rng(1), 120
    flows: list[tuple[float, int, int, int]] = []
    for source, targets, bps, mean_bytes in streams:
        count = random.poisson(bps / 8 / mean_bytes * duration_ms / 1000)
        src = source * _HOSTS + random.integers(_HOSTS, size=count)
        dst = random.choice(targets, count) * _HOSTS + random.integers(_HOSTS, size=count)
        sizes = np.ceil(random.exponential(mean_bytes, count)).astype(int)
        flows += zip(random.uniform(0, duration_ms / 1000, count), src, dst, sizes, strict=True)
    lines = "".join(f"{a} {b} 3 100 {size} {start:.9f}\n" for start, a, b, size in sorted(flows))
    path = (bench.folder / f"flows-{name}.txt").absolute()
    save(path, lambda file: file.write(f"{len(flows)}\n{lines}".encode()))
    shape = {"dimensions": 3, "size": _side(bench), "hosts": _HOSTS}
    keys = {"topology": {"hyperx": shape, "rate": "1Gbps"}, "traffic": [{"flows": str(path)}]}
    return _compare(bench, name, keys, duration_ms, balances)


def _cliques(bench: Workbench, papers_count: int, size: int, bps: float) -> list[_Stream]:
    """They take the same share of the switches as so many do in the paper."""
    switches = _side(bench) ** 3
    count = round(papers_count * switches / _PAPERS_SWITCHES)
    members = np.random.default_rng(1).permutation(switches)[: count * size].reshape(count, size)
    return [
        _Stream(source, [other for other in clique if other != source], bps, 1.5e6)
        for clique in members.tolist()
        for source in clique
    ]


def _gain(outcomes: Mapping[str, _Outcome], scheme: str) -> float:
    return 100 * (outcomes[scheme].gbps / outcomes["ECMP"].gbps - 1)


def _percents(gains: Sequence[float]) -> str:
    return ", ".join(f"{gain:.0f}" for gain in gains)


def cliques(bench: Workbench) -> None:
    counts, balances = ((64,), _PLAIN) if bench.quick else ((64, 256, 512, 768), _BALANCES)
    runs = [
        _hyperx(bench, f"4.8-{n}", _cliques(bench, n, 2, 18e9), balances if n <= 512 else _PLAIN)
        for n in counts
    ]
    (gains, ((of_gains,),)), (hops, ((of_hops,),)), (loads, ((of_loads,),)) = (
        panels(1, 1) for _ in range(3)
    )
    shown = runs[counts.index(512) if 512 in counts else 0]
    for scheme in balances:
        draw_cdf(of_loads, shown[scheme].loads, scheme)
        of_hops.bar(scheme, np.mean(of := [run[scheme].hops for run in runs[:3]]), yerr=np.std(of))
        if scheme != "ECMP":
            gained = [_gain(run, scheme) for run in runs if scheme in run]
            of_gains.plot(counts[: len(gained)], gained, "o-", label=scheme)
            what = f"{scheme} over ECMP (%), from few cliques to many"
            bench.find("4.8", what, "400 to 500, falling to 250", _percents(gained))
    of_gains.set(xlabel="cliques, at the paper's scale", ylabel="gain over ECMP (%)", ylim=0)
    of_hops.set(ylabel="links between switches")
    of_hops.tick_params("x", labelsize="x-small")
    of_loads.set(xlabel="utilisation")
    means = (f"{s} {np.mean([run[s].hops for run in runs[:3]]):.1f}" for s in balances)
    bench.find("4.9", "Links between switches", "a few more than ECMP", ", ".join(means))
    idle = (f"{s} {100 * np.mean(shown[s].loads < 0.05):.0f}" for s in balances)
    bench.find("4.10", "Links that are under 5% full (%)", "ECMP 90, Dahu fewer", ", ".join(idle))
    bench.save("4.8", "throughput with cliques", gains)
    bench.save("4.9", "hops with cliques", hops)
    bench.save("4.10", "the links' utilisation with cliques", loads)


def mixed(bench: Workbench) -> None:
    """Cliques and loads shrink with a switch's links, of which the paper's have 39."""
    switches, loads = range(_side(bench) ** 3), (33.5,) if bench.quick else (4.5, 17.5, 33.5)
    scale = 3 * (_side(bench) - 1) / 39
    size, gigabit = round(10 * scale), 1e9 * scale
    background = [_Stream(s, [t for t in switches if t != s], 1.5 * gigabit, 2e5) for s in switches]
    figure, (axes,) = panels(1, len(loads))
    gains = []
    for panel, gbps in zip(axes, loads, strict=True):
        streams = background + _cliques(bench, 500 // size, size, (gbps - 1.5) * gigabit)
        outcomes = _hyperx(bench, f"4.11-{gbps}", streams, _PLAIN)
        panel.bar(list(outcomes), [outcome.gbps for outcome in outcomes.values()])
        panel.set(
            title=f"{gbps * scale:.1f} Gbit/s from each hot switch", ylabel="throughput (Gbit/s)"
        )
        gains.append(_gain(outcomes, "Dahu-1"))
    what = "Dahu-1 over ECMP (%), from a low load to a high one"
    bench.find("4.11", what, "none, and then much", _percents(gains))
    bench.save("4.11", "hot racks beside random traffic", figure)


def fat_tree(bench: Workbench) -> None:
    ports = 8 if bench.quick else 16
    hosts, rack = ports**3 // 4, ports // 2
    senders = np.arange(hosts)
    others = np.random.default_rng(1).integers(1, hosts, hosts)
    patterns = {"stride": (senders + rack**2) % hosts, "random": (senders + others) % hosts}
    both = {"ECMP": "ecmp", "Dahu": "dahu"}
    shares = (1,) if bench.quick else (0.25, 0.5, 0.75, 1)
    figure, ((axes,),) = panels(1, 1)
    for (pattern, receivers), paper in zip(patterns.items(), ("near 50", "10 to 20"), strict=True):
        gains = []
        for share in shares:
            active = senders[senders % rack < share * rack]
            flows = [{"src": f"h{a}", "dst": f"h{receivers[a]}", "size": "1GB"} for a in active]
            keys = {"topology": {"fat-tree": ports, "rate": "1Gbps"}, "traffic": flows}
            gains.append(_gain(_compare(bench, f"4.12-{pattern}-{share}", keys, 300, both), "Dahu"))
        axes.plot(shares, gains, "o-", label=pattern)
        what = f"Dahu over ECMP (%) with {pattern} traffic, as more hosts send"
        bench.find("4.12", what, paper, _percents(gains))
    axes.set(xlabel="share of each rack's hosts that send", ylabel="gain over ECMP (%)", ylim=0)
    bench.save("4.12", f"a fat-tree of {hosts:,} hosts", figure)


if __name__ == "__main__":
    redraw({"4.8": cliques, "4.11": mixed, "4.12": fat_tree}, __doc__)
