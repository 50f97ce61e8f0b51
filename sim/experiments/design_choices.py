"""Figures 2.6, 2.13 and 2.14: HPCC's design choices, with senders to one receiver on one switch."""

from typing import Any

import numpy as np

import hopscope
from workbench import Scenario, Workbench, column, draw_cdf, panels


def _incast(senders: int, duration: str, cc: dict[str, Any], **series: Any) -> Scenario:
    receiver = f"h{senders}"
    return {
        "topology": {"star": senders + 1},
        "duration": duration,
        "grace": 0,
        "profile": "hpcc-sim",
        "cc": {"w-ai": 25} | cc,
        "traffic": [{"incast": senders, "size": "1000GB", "dst": receiver}],
        "series": {"ports": [[f"s{senders + 1}", receiver]], **series},
    }


def _queue_kb(run: hopscope.Run) -> Any:
    return column(run.port_series(), "queue_bytes", 1e3)


def rx_rate(bench: Workbench) -> None:
    schemes = {"HPCC": "hpcc", "HPCC-rxRate": "hpcc-rxrate"}
    runs = bench.run(
        "2.6", {k: _incast(2, "200us", {"name": v}, every="200ns") for k, v in schemes.items()}
    )
    figure, axes = panels(1, 2)
    dips = []
    for name, run in runs.items():
        samples = run.port_series()
        time_us, used = column(samples, "time_ns", 1e3), column(samples, "utilisation", 0.01)
        smooth = np.convolve(used, np.ones(10) / 10, "same")
        axes[0, 0].plot(time_us, _queue_kb(run), label=name)
        axes[0, 1].plot(time_us[10:-10], smooth[10:-10], label=name)
        later = _queue_kb(run)[np.flatnonzero((time_us > 6) & (_queue_kb(run) < 1))[0] :]
        dips.append(f"{name} {later.max():.1f} KB")
    axes[0, 0].set(xlabel="time (µs)", ylabel="queue (KB)", xlim=(0, 100))
    axes[0, 1].set(xlabel="time (µs)", ylabel="link in use (%)", xlim=(0, 100))
    bench.find(
        "2.6",
        "Deepest queue after the first has drained",
        "rxRate oscillates, txRate does not",
        ", ".join(dips),
    )
    bench.save("2.6", "txRate and rxRate", figure)


def reactions(bench: Workbench) -> None:
    schemes = {"per ACK": "hpcc-per-ack", "per RTT": "hpcc-per-rtt", "HPCC": "hpcc"}
    runs = bench.run("2.13", {k: _incast(16, "500us", {"name": v}) for k, v in schemes.items()})
    figure, axes = panels(1, 2)
    lowest, drained = [], []
    for name, run in runs.items():
        samples = run.port_series()
        time_us = column(samples, "time_ns", 1e3)
        gbps = np.convolve(column(samples, "rate_bps", 1e9), np.ones(5) / 5, "valid")
        axes[0, 0].plot(time_us[4:], gbps, label=name)
        axes[0, 1].plot(time_us, _queue_kb(run), label=name)
        lowest.append(f"{name} {gbps[5:].min():.0f}")
        drained.append(f"{name} {time_us[(time_us > 5) & (_queue_kb(run) < 10)][0]:.0f}")
    axes[0, 0].set(xlabel="time (µs)", ylabel="throughput (Gbit/s)")
    axes[0, 1].set(xlabel="time (µs)", ylabel="queue (KB)")
    bench.find(
        "2.13", "Lowest throughput over 5 µs (Gbit/s)", "per ACK: almost 0", ", ".join(lowest)
    )
    bench.find(
        "2.13", "The queue is under 10 KB after (µs)", "per RTT: much later", ", ".join(drained)
    )
    bench.save("2.13", "ways to react to ACKs, 16 to 1", figure)


def additive_step(bench: Workbench) -> None:
    steps = (25, 50, 100, 150, 300)
    duration = "3ms" if bench.quick else "10ms"
    runs = bench.run(
        "2.14", {str(w): _incast(16, duration, {"w-ai": w}, flows="all") for w in steps}
    )
    figure, axes = panels(1, 2)
    shares, queues = [], {}
    for name, run in runs.items():
        by_flow = run.flow_series().group_by("id").aggregate([("goodput_bps", "mean")])
        shares.append(column(by_flow, "goodput_bps_mean", 1e9))
        draw_cdf(axes[0, 1], _queue_kb(run), f"{name} B")
        queues[name] = f"{np.percentile(_queue_kb(run), 95):.1f}"
    axes[0, 0].boxplot(shares, tick_labels=list(runs), whis=(0, 100))
    axes[0, 0].set(xlabel="W_AI (bytes)", ylabel="each flow's goodput (Gbit/s)")
    axes[0, 1].set(xlabel="queue (KB)", xlim=(0, 20))
    low = ", ".join(list(queues.values())[:-1])
    bench.find("2.14", "Queue, p95 (KB), at W_AI 25, 50, 100, 150 B", "within 4", low)
    bench.find("2.14", "At 300 B", "13", queues["300"])
    bench.save("2.14", "fairness and queues by W_AI", figure)
