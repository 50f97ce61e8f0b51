"""LossRadar's Figures 5.10 and 5.11: four TCP flows on two paths, of which one breaks."""

import tempfile
from typing import Any

import numpy as np

import hopscope
from workbench import Floats, Workbench, panels

_PAIRS = 8  # of hosts, among which two are found for each path
_EPOCH_MS, _FAULT_MS = 10, 203


def _base() -> dict[str, Any]:
    senders, receivers = ([f"{side}{n}" for n in range(_PAIRS)] for side in "sr")
    rate_bps = 10**9
    wide = [["edge1", "agg1"], ["edge2", "agg2"]]
    links: list[Any] = [{"ends": ends, "rate": 4 * rate_bps} for ends in wide]
    links += [[agg, core] for agg in ("agg1", "agg2") for core in ("core1", "core2")]
    links += [[host, "edge1"] for host in senders] + [[host, "edge2"] for host in receivers]
    switches = ["edge1", "agg1", "core1", "core2", "agg2", "edge2"]
    return {
        "topology": {
            "hosts": senders + receivers,
            "switches": switches,
            "links": links,
            "rate": rate_bps,
            "delay": "100us",
        },
        "duration": "700ms",
        "grace": 0,
        "payload": 1460,
        "pfc": False,
        "tcp": {"name": "cubic", "min-rto": "200ms"},
        "telemetry": {"epoch": f"{_EPOCH_MS}ms"},
    }


def _flows(base: dict[str, Any]) -> dict[str, dict[str, str]]:
    """A and B go by core1, and C and D by core2."""
    pairs = [{"src": f"s{n}", "dst": f"r{n}"} for n in range(_PAIRS)]
    with tempfile.TemporaryDirectory() as folder:
        run = hopscope.simulate(base | {"traffic": [pair | {"size": 1} for pair in pairs]}, folder)
        ways = [run.paths(src=pair["src"])["path"][0].as_py() for pair in pairs]
    by_core = (
        [p for p, way in zip(pairs, ways, strict=True) if core in way][:2]
        for core in ("core1", "core2")
    )
    return dict(zip("ABCD", (pair for of_core in by_core for pair in of_core), strict=True))


def _delivered_mbps(run: hopscope.Run, src: str) -> Floats:
    rates = np.zeros(70)
    for row in run.paths(src=src, switch="edge2", until="700ms").to_pylist():
        rates[row["start_ns"] // 10**7] = row["bytes"][row["path"].index("edge2")] * 8 / 1e4
    return rates


def _draw(
    bench: Workbench, number: str, title: str, fault: dict[str, Any]
) -> tuple[float, dict[str, Floats]]:
    """Gives when the route moved, in ms from the fault, and each flow's rate with repair."""
    flows = _flows(base := _base())
    fault = {key: flows["A"]["dst"] if key == "dst" else value for key, value in fault.items()}
    base |= {
        "traffic": [pair | {"size": "1GB"} for pair in flows.values()],
        "faults": [fault | {"start": f"{_FAULT_MS}ms"}],
    }
    runs = bench.run(number, {"without repair": base, "with repair": base | {"repair": True}})
    figure, (axes,) = panels(1, 2)
    for panel, (name, run) in zip(axes, runs.items(), strict=True):
        rates = {flow: _delivered_mbps(run, pair["src"]) for flow, pair in flows.items()}
        for flow, samples in rates.items():
            panel.plot(_EPOCH_MS * (np.arange(len(samples)) + 0.5), samples, label=flow)
        panel.axvline(_FAULT_MS, color="grey", linestyle=":")
        panel.set(title=name, xlabel="time (ms)", ylabel="Mbit/s")
    moved_ms = runs["with repair"].repairs()["time_ns"][0].as_py() / 1e6
    axes[1].axvline(moved_ms, color="black", linestyle="--", label="the route moves")
    bench.save(number, title, figure)
    return moved_ms - _FAULT_MS, rates


def from_blackhole(bench: Workbench) -> None:
    fault = {"kind": "blackhole", "switch": "core1", "dst": None}
    moved_ms, rates = _draw(bench, "5.10", "recovery from a blackhole", fault)
    after = _FAULT_MS // _EPOCH_MS + 2
    resumed_ms = _EPOCH_MS * (after + np.flatnonzero(rates["A"][after:])[0] + 1) - _FAULT_MS
    what = "A's route moves, and A is back, after (ms)"
    bench.find(
        "5.10",
        what,
        "it is back after 250",
        f"{moved_ms:.0f}; {resumed_ms}, with TCP's timeout of 200",
    )


def from_random_drops(bench: Workbench) -> None:
    fault = {"kind": "random", "link": ["agg1", "core1"], "rate": 0.01}
    moved_ms, rates = _draw(bench, "5.11", "recovery from random drops", fault)
    shares = sum(rates[flow][-10:].sum() for flow in "AB") / sum(
        r[-10:].sum() for r in rates.values()
    )
    what = "A and B move after (ms), and end with this share of the other path"
    bench.find("5.11", what, "both move", f"{moved_ms:.0f}; {shares:.0%}")
