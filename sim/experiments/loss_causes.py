"""LossRadar's Figures 5.8 and 5.9: how many lost packets are recovered, and rightly named."""

import warnings
from ipaddress import IPv4Address
from itertools import groupby

import numpy as np

import hopscope
from hopscope.decode.digests import decode_link
from hopscope.model.snapshot import DigestLayout, Hashing
from hopscope.targets.v1model.bench_switch import BenchSwitch, Frames, frames
from planted_faults import TRANSPORTS, scenario
from scoring import Score
from workbench import Workbench, panels

SEEDS = range(101, 106)
_PAPER = {
    "random": "97.6 to 100%; 90.3%",
    "blackhole": "100%; 73.1%",
    "congestion": "",
}
_TCP = "ns-3's DCTCP"
_CELL_BYTES, _PAPER_CELL_BYTES = 32, 19


def _runs(bench: Workbench, transport: str, incast: int = 20) -> list[hopscope.Run]:
    seeds = SEEDS[: 1 if bench.quick or incast != 20 else None]
    scenarios = {
        f"{transport} {incast} {n}": scenario(transport, n, bench.quick, incast) for n in seeds
    }
    return list(bench.run("5.7.2", scenarios).values())


def accuracy(bench: Workbench) -> None:
    figure, (axes,) = panels(1, len(TRANSPORTS))
    for panel, transport in zip(axes, TRANSPORTS, strict=True):
        runs = _runs(bench, transport)
        for shift, method in ((-0.2, "Algorithms 10 and 11"), (0.2, "diagnose")):
            score = Score()
            for run in runs:
                score.add(run, run.folder, baseline=method != "diagnose")
            heights = [
                100 * of(cause) for cause in _PAPER for of in (score.precision, score.recall)
            ]
            panel.bar(np.arange(len(heights)) + shift, heights, 0.4, label=method)
            found = f"{score.found} of {score.planted}, and {score.false_faults} false"
            bench.find("5.9", f"{transport}, {method}: faults found and placed", "all", found)
            for cause, paper in _PAPER.items():
                ours = f"{score.precision(cause):.1%}; {score.recall(cause):.1%}"
                bench.find(
                    "5.9", f"{transport}, {method}: {cause}, precision and recall", paper, ours
                )
        panel.set_xticks(
            range(6), [f"{c}\n{m}" for c in _PAPER for m in ("precision", "recall")], size=7
        )
        panel.set(
            title=transport, ylabel="% of lost packets", ylim=(0, 125), yticks=range(0, 101, 20)
        )
    bench.save("5.9", "the causes of lost packets", figure)


def _batches(run: hopscope.Run) -> list[Frames]:
    """The packets that each link lost in each epoch. A digest's difference has nothing else."""
    with warnings.catch_warnings():
        warnings.simplefilter("error", hopscope.IncompleteWarning)
        run.loss()
    rows = run.table("lost_packets").sort_by([("link", "ascending"), ("epoch", "ascending")])
    batches = []
    for _, group in groupby(rows.to_pylist(), lambda row: (row["link"], row["epoch"])):
        members = list(group)
        ports = {name: [row[name] for row in members] for name in ("proto", "sport", "dport")}
        hosts = {end: [int(IPv4Address(row[end])) for row in members] for end in ("src", "dst")}
        batches.append(frames(ports | hosts))
    return batches


def _recovered(batches: list[Frames], cells: int) -> tuple[float, float]:
    """The shares of the packets, and of the batches whole."""
    switch = BenchSwitch(None, DigestLayout(Hashing("mixer", cells), 4, cells // 4))
    found = []
    for batch in batches:
        switch.send(batch)
        found.append(decode_link(switch.take().digests[0], [], len(batch[1])).decoded)
    lost = np.array([len(lengths) for _, lengths in batches])
    return sum(found) / lost.sum(), float(np.mean(lost == found))


def digest_sizes(bench: Workbench) -> None:
    figure, (axes,) = panels(1, 2)
    sizes = [*range(20, 400, 20), *range(400, 2401, 40)]
    for incast, paper_kb, paper in ((20, 7.6, "2; 7.6"), (40, 14.25, "none given; 14.25")):
        runs = _runs(bench, _TCP, incast)
        batches = [batch for run in runs for batch in _batches(run)]
        shares = np.array([_recovered(batches, cells) for cells in sizes])
        for panel, cell_bytes in zip(axes, (_PAPER_CELL_BYTES, _CELL_BYTES), strict=True):
            kb = np.array(sizes) * cell_bytes / 1000
            (line,) = panel.plot(kb, 100 * shares[:, 0], label=f"packets, incast of {incast}")
            panel.plot(kb, 100 * shares[:, 1], ":", color=line.get_color(), label="batches")
            panel.plot(paper_kb, 99.99, "*", color=line.get_color(), label="the paper's 99.99%")
            panel.set(
                title=f"cells of {cell_bytes} bytes",
                xlabel="digest (KB)",
                ylabel="recovered (%)",
                xlim=(0, 40),
            )
            enough = (np.flatnonzero(shares[:, 0] >= share)[:1] for share in (0.9, 0.9999))
            ours = "; ".join(
                f"{kb[at[0]]:.1f}" if len(at) else f"over {kb[-1]:.0f}" for at in enough
            )
            what = f"Incast of {incast}, cells of {cell_bytes} bytes"
            bench.find("5.8", f"{what}: KB for 90% and 99.99% of the packets", paper, ours)
            at_papers = _recovered(batches, int(1000 * paper_kb / cell_bytes))[0]
            bench.find("5.8", f"{what}: recovered at {paper_kb} KB", "99.99%", f"{at_papers:.2%}")
        sent = sum(
            row["packets"]
            for run in runs
            for row in run.table("flows").to_pylist()
            if row["entered"]
        )
        lost = sum(len(lengths) for _, lengths in batches)
        bench.find(
            "5.8",
            f"Incast of {incast}: packets lost",
            "0.1%" if incast == 20 else "0.3%",
            f"{lost / sent:.2%}",
        )
    bench.save("5.8", "lost packets recovered, by the size of a digest", figure)
