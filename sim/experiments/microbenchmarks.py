"""Figure 2.9: HPCC and DCQCN within a rack of the paper's testbed, at 25 Gbit/s."""

from typing import Any

import numpy as np
import pyarrow.compute as pc

import hopscope
from workbench import TESTBED_SCHEMES, Workbench, column, draw_cdf, panels

_RACK = {"star": 9, "rate": "25Gbps", "delay": "1150ns"}  # its round trip is the paper's 5.4 µs
_LAST_QUEUE = [["s9", "h0"]]
_ENDLESS = "1000GB"


def _to_h0(sender: int, size: int | str, start_us: float = 0, **more: Any) -> dict[str, Any]:
    return {"src": f"h{sender}", "dst": "h0", "size": size, "start": f"{start_us}us", **more}


def _run(
    bench: Workbench, part: str, duration_us: float, traffic: list[Any], **keys: Any
) -> dict[str, hopscope.Run]:
    shared = {
        "topology": _RACK,
        "duration": f"{duration_us}us",
        "grace": 0,
        "traffic": traffic,
        **keys,
    }
    return bench.run(
        f"2.9-{part}", {name: shared | {"cc": cc} for name, cc in TESTBED_SCHEMES.items()}
    )


def _draw_flows(axes: Any, run: hopscope.Run, senders: int, title: str) -> None:
    for sender in range(1, senders + 1):
        samples = run.flow_series(src=f"h{sender}")
        axes.plot(column(samples, "time_ns", 1e6), column(samples, "goodput_bps", 1e9))
    axes.set(title=title, xlabel="time (ms)", ylabel="goodput (Gbit/s)", ylim=(0, 26))


def _long_short(bench: Workbench, axes: Any) -> None:
    traffic = [_to_h0(1, _ENDLESS), _to_h0(2, "1MB", 500)]
    runs = _run(bench, "long-short", 5000, traffic, series={"every": "20us", "flows": "all"})
    waits = []
    for panel, (name, run) in zip(axes, runs.items(), strict=True):
        _draw_flows(panel, run, 2, f"{name}: long and short")
        ended_ns = pc.max(run.flow_series(src="h2")["time_ns"]).as_py()
        after = run.flow_series(src="h1", since=ended_ns)
        back = column(after, "time_ns")[column(after, "rate_bps") >= 0.9 * 25e9]
        waited_us = ([*back, column(after, "time_ns")[-1]][0] - ended_ns) / 1e3
        waits.append(f"{name} {'' if len(back) else 'over '}{waited_us:,.0f}")
    bench.find(
        "2.9a,b",
        "The long flow is back at 90% after (µs)",
        "HPCC at once, DCQCN over 2,000",
        ", ".join(waits),
    )


def _incast(bench: Workbench, axes: Any) -> None:
    traffic = [_to_h0(1, _ENDLESS), *(_to_h0(sender, "500KB", 200) for sender in range(2, 9))]
    runs = _run(bench, "incast", 2000, traffic, series={"ports": _LAST_QUEUE})
    peaks = []
    for panel, (name, run) in zip(axes, runs.items(), strict=True):
        samples = run.port_series()
        queue_kb = column(samples, "queue_bytes", 1e3)
        panel.plot(column(samples, "time_ns", 1e6), queue_kb)
        panel.set(title=f"{name}: incast", xlabel="time (ms)", ylabel="queue (KB)")
        peaks.append(f"{name} {queue_kb.max():,.0f}")
    bench.find("2.9c,d", "Deepest queue of the incast (KB)", "DCQCN 550", ", ".join(peaks))


def _elephants_and_mice(bench: Workbench, axes: Any) -> None:
    settled_us, duration_us = (5_000, 15_000) if bench.quick else (50_000, 150_000)
    mice = [
        _to_h0(3, "1KB", start, job="mice") for start in range(settled_us, duration_us - 1000, 50)
    ]
    series = {"every": "10us", "ports": _LAST_QUEUE, "start": f"{settled_us}us"}
    runs = _run(
        bench, "mice", duration_us, [_to_h0(1, _ENDLESS), _to_h0(2, _ENDLESS), *mice], series=series
    )
    medians = []
    for name, run in runs.items():
        latency_us = column(run.flow_times(job="mice"), "fct_ns", 1e3)
        draw_cdf(axes[0], latency_us, name)
        draw_cdf(axes[1], column(run.port_series(), "queue_bytes", 1e3), name)
        medians.append(f"{name} {np.median(latency_us):.1f}")
    axes[0].set(title="mice beside two elephants", xlabel="latency (µs)")
    axes[1].set(title="their queue", xlabel="queue (KB)")
    bench.find(
        "2.9e,f",
        "Mice beside elephants, median (µs)",
        "HPCC near 5.4, DCQCN over 35",
        ", ".join(medians),
    )


def _fair_share(bench: Workbench, axes: Any) -> None:
    step_us = 20_000 if bench.quick else 1_000_000
    step_bytes = step_us * 25_000 / 8 * 0.88
    # What a fair share gives each, if they leave in the order in which they came.
    shares = np.convolve([1, 1 / 2, 1 / 3, 1 / 4, 1 / 3, 1 / 2, 1], np.ones(4), "valid")
    traffic = [
        _to_h0(n + 1, int(share * step_bytes), n * step_us) for n, share in enumerate(shares)
    ]
    series = {"every": f"{step_us // 100}us", "flows": "all"}
    fairness = []
    for panel, (name, run) in zip(
        axes, _run(bench, "fair", 7.5 * step_us, traffic, series=series).items(), strict=True
    ):
        _draw_flows(panel, run, 4, f"{name}: fair share")
        together = run.flow_series(since=f"{3.25 * step_us}us", until=f"{3.5 * step_us}us")
        rates = column(
            together.group_by("id").aggregate([("goodput_bps", "mean")]), "goodput_bps_mean"
        )
        fairness.append(f"{name} {rates.sum() ** 2 / len(rates) / (rates**2).sum():.3f}")
    bench.find("2.9g,h", "Jain's index of four flows", "HPCC is fair", ", ".join(fairness))


def microbenchmarks(bench: Workbench) -> None:
    figure, axes = panels(4, 2)
    for row, part in zip(
        axes, (_long_short, _incast, _elephants_and_mice, _fair_share), strict=True
    ):
        part(bench, row)
    bench.save("2.9", "four microbenchmarks", figure)
