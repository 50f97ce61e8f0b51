"""Figures 2.10 to 2.12: whole fabrics under random traffic."""

from typing import Any

import numpy as np

import hopscope
from hopscope.model.schemes import CongestionControl
from hopscope.plan.thresholds import PAPER_RAMPS, PAPER_TIMELY
from workbench import TESTBED_SCHEMES, Scenario, Workbench, column, draw_cdf, panels

_SCHEMES: dict[str, dict[str, Any]] = {
    "DCQCN": {"name": "dcqcn"},
    "TIMELY": {"name": "timely", **PAPER_TIMELY},
    "DCQCN+win": {"name": "dcqcn-win"},
    "TIMELY+win": {"name": "timely-win", **PAPER_TIMELY},
    "DCTCP": {"name": "dctcp"},
    "HPCC": {"name": "hpcc", "w-ai": 80, "min-rate": "1Gbps"},
}
_TRAFFIC = {
    "30% and incast": [
        {"workload": "hadoop", "load": 0.3},
        {"incast": 60, "size": "500KB", "load": 0.02, "job": "incast"},
    ],
    "50%": [{"workload": "hadoop", "load": 0.5}],
}
_FLOW_CONTROLS: dict[str, Scenario] = {
    "PFC": {},
    "GBN": {"pfc": False},
    "IRN": {"pfc": False, "recovery": "irn"},
}


def _draw_slowdowns(
    axes: Any, run: hopscope.Run, percentile: int, label: str, **style: Any
) -> None:
    groups = run.fct(step=10, job="-").to_pylist()[:-1]
    axes.plot([row[f"slowdown_p{percentile}"] for row in groups], label=label, **style)
    sizes = (f"{row['largest_bytes'] / 1e3:,.1f}".removesuffix(".0") for row in groups)
    axes.set_xticks(range(len(groups)), list(sizes), rotation=45)
    axes.set(xlabel="flow size (KB)", ylabel="slowdown", yscale="log")


def _figure_of(run: hopscope.Run, edge: str, row: int, key: str) -> float:
    """Of the background flows up to `edge` (row 0), or above it (row 1)."""
    return float(run.fct(edges=[edge], job="-")[key][row].as_py())


def testbed(bench: Workbench) -> None:
    figure, axes = panels(2, 2)
    papers = {30: "HPCC 2.38, DCQCN 11.2", 50: "HPCC 2.70, DCQCN 53.9"}
    for row, (percent, paper) in zip(axes, papers.items(), strict=True):
        duration = "20ms" if bench.quick else "500ms"
        shared = {
            "topology": "hpcc-testbed",
            "duration": duration,
            "traffic": [{"workload": "websearch", "load": percent / 100, "of": "fabric"}],
            "series": {"every": "50us", "ports": "all", "stop": duration},
        }
        runs = bench.run(
            f"2.10-{percent}", {name: shared | {"cc": cc} for name, cc in TESTBED_SCHEMES.items()}
        )
        tails, queues = [], []
        for colour, (name, run) in enumerate(runs.items()):
            for percentile, style in ((50, ":"), (95, "--"), (99, "-")):
                _draw_slowdowns(
                    row[0],
                    run,
                    percentile,
                    f"{name} p{percentile}",
                    color=f"C{colour}",
                    linestyle=style,
                )
            queue_kb = column(run.port_series(), "queue_bytes", 1e3)
            draw_cdf(row[1], queue_kb, name)
            tails.append(f"{name} {_figure_of(run, '3KB', 0, 'slowdown_p99'):.2f}")
            queues.append(
                f"{name} {np.percentile(queue_kb, 95):,.1f}, {np.percentile(queue_kb, 99):,.1f}"
            )
        row[0].set_title(f"{percent}% load")
        row[1].set(xlabel="queue (KB)", xscale="symlog", ylim=(0.8, 1.002))
        bench.find("2.10", f"Slowdown under 3 KB, p99, at {percent}%", paper, ", ".join(tails))
    bench.find(
        "2.10",
        "Queues, p95 and p99 (KB), at 50%",
        "HPCC 19.7, 22.9; DCQCN 1,100, 2,100",
        "; ".join(queues),
    )
    bench.save("2.10", "the testbed under WebSearch", figure)


def _fat_tree(bench: Workbench, traffic: str, scheme: str, control: str = "PFC") -> Scenario:
    small = {
        "clos": {"pods": 2, "tors": 2, "aggs": 4, "cores": 4, "hosts": 16},
        "fabric-rate": "400Gbps",
    }
    items = _TRAFFIC[traffic]
    ramp = PAPER_RAMPS.get(CongestionControl(name=_SCHEMES[scheme]["name"]).signal)
    if bench.quick:  # too short for an incast at a random time
        items = [item if "incast" not in item else item | {"load": None} for item in items]
    has_window = scheme not in ("DCQCN", "TIMELY")
    return {
        "topology": small if bench.quick else "hpcc-320",
        "duration": "300us" if bench.quick else "4ms",
        # Without a window, the paper's hosts send ACKs while they are paused.
        "profile": {"name": "hpcc-sim", "pause-acks": has_window},
        # They have no retransmission timer either, and ours would hold them back like a window.
        "recovery": {"queueing": "100ms"} if control == "PFC" and not has_window else {},
        "cc": _SCHEMES[scheme],
        "ecn": ramp and ramp.model_dump(mode="json", by_alias=True),
        "traffic": items,
        **_FLOW_CONTROLS[control],
    }


def _runs(bench: Workbench, traffic: str, pairs: list[tuple[str, str]]) -> list[hopscope.Run]:
    scenarios = {
        f"{scheme}-{control}": _fat_tree(bench, traffic, scheme, control)
        for scheme, control in pairs
    }
    return list(bench.run(f"2.11-{traffic[:2]}", scenarios).values())


def _round_trip_us(run: hopscope.Run, share: float) -> float:
    bins = run.table("round_trips")
    packets = np.cumsum(column(bins, "packets"))
    return float(column(bins, "most_ns", 1e3)[np.searchsorted(packets, share * packets[-1])])


def schemes(bench: Workbench) -> None:
    figure, axes = panels(2, 3)
    for row, traffic in zip(axes, _TRAFFIC, strict=True):
        runs = dict(
            zip(_SCHEMES, _runs(bench, traffic, [(name, "PFC") for name in _SCHEMES]), strict=True)
        )
        latency_us = {name: _round_trip_us(run, 0.95) for name, run in runs.items()}
        paused_ms = {
            name: column(run.pauses(), "paused_ns", 1e6).sum() for name, run in runs.items()
        }
        for name, run in runs.items():
            _draw_slowdowns(row[0], run, 95, name)
        row[0].set_title(f"{traffic}: 95th percentile")
        for panel, values, label in (
            (row[1], paused_ms, "paused, all ports (ms)"),
            (row[2], latency_us, "round trip, p95 (µs)"),
        ):
            panel.bar_label(panel.bar(list(values), list(values.values())), fmt="%.1f")
            panel.set(ylabel=label, ylim=(0, 1.15 * max(*values.values(), 1)))
            panel.tick_params("x", rotation=30)

        short = {name: _figure_of(run, "120KB", 0, "slowdown_p95") for name, run in runs.items()}
        hpcc_short, others = short.pop("HPCC"), list(short.values())
        bench.find(
            "2.11",
            f"{traffic}: slowdown under 120 KB, p95",
            "HPCC is much lower",
            f"HPCC {hpcc_short:.2f}, others {min(others):.2f} to {max(others):.2f}",
        )
        if traffic != "50%":
            pausing = (
                ", ".join(f"{name} {ms:,.1f}" for name, ms in paused_ms.items() if ms) or "none"
            )
            bench.find(
                "2.11",
                "Paused (ms, all ports together)",
                "much only with DCQCN and TIMELY",
                pausing,
            )
    ratio = _figure_of(runs["HPCC"], "1MB", 1, "slowdown_p50") / _figure_of(
        runs["DCTCP"], "1MB", 1, "slowdown_p50"
    )
    bench.find(
        "2.11",
        "50%: round trip, p95 (µs)",
        "HPCC 19.8, DCTCP over twice that",
        f"HPCC {latency_us['HPCC']:.1f}, DCTCP {latency_us['DCTCP']:.1f}",
    )
    bench.find("2.11", "50%: flows over 1 MB, HPCC's median over DCTCP's", "1.24", f"{ratio:.2f}")
    bench.save("2.11", "six schemes under Hadoop", figure)


def flow_controls(bench: Workbench) -> None:
    figure, axes = panels(1, 2)
    pairs = [(scheme, control) for scheme in ("DCQCN", "HPCC") for control in _FLOW_CONTROLS]
    for panel, traffic in zip(axes[0], _TRAFFIC, strict=True):
        tails: dict[str, list[str]] = {}
        for (scheme, control), run in zip(pairs, _runs(bench, traffic, pairs), strict=True):
            _draw_slowdowns(
                panel, run, 95, f"{scheme}-{control}", linestyle="-" if scheme == "HPCC" else "--"
            )
            tails.setdefault(scheme, []).append(
                f"{_figure_of(run, '120KB', 0, 'slowdown_p95'):.2f}"
            )
        panel.set_title(f"{traffic}: 95th percentile")
        ours = "; ".join(f"{scheme} {', '.join(values)}" for scheme, values in tails.items())
        bench.find(
            "2.12",
            f"{traffic}: slowdown under 120 KB, p95, with PFC, GBN, IRN",
            "HPCC alike; DCQCN best with IRN, and above HPCC",
            ours,
        )
    bench.save("2.12", "PFC, go-back-N and IRN", figure)
