"""Sundial's Figures 3.18 to 3.22: the bound on 828 devices, beside PTP's."""

import tempfile
from collections.abc import Mapping
from typing import Any

import numpy as np
from pyarrow import csv

import clock_testbed
import hopscope
from workbench import Floats, Scenario, Workbench, column, draw_cdf, panels

_SUNDIAL: dict[str, Any] = {"name": "sundial"}
_PTP: dict[str, Any] = {"name": "ptp"}
_DTP = _PTP | {"interval": "5us", "recovery": "100ms"}
_DEPTH = 3  # of the device that is watched, as in the paper


def _scenario(clocks: Mapping[str, Any], duration: str, **keys: Any) -> Scenario:
    return {
        "topology": clock_testbed.fabric(),
        "clocks": {**clocks, "root": clock_testbed.root()},
        "duration": duration,
        "telemetry": {"enabled": False, "epoch": "1h"},
        "pfc": False,
        "grace": 0,
    } | keys


def _most_ns(run: hopscope.Run, **time: Any) -> float:
    return float(run.clocks(steps=1, **time)["most_ns"][0].as_py())


def _note_truth(bench: Workbench, figure: str, runs: Mapping[str, hopscope.Run]) -> None:
    """From the simulator's own record, which no device sees."""
    tables = [csv.read_csv(run.folder / "clocks.csv") for run in runs.values()]
    beyond = sum(int((column(table, "excess_ps") > 0).sum()) for table in tables)
    bench.find(figure, "Times that a true offset is beyond its bound", "not measured", f"{beyond}")


def without_failures(bench: Workbench) -> None:
    def loaded(rate: str, payload: int, duration: str) -> Scenario:
        keys = {"topology": clock_testbed.fabric() | {"rate": rate}, "payload": payload}
        traffic = [{"workload": "hadoop", "load": 0.3}]
        return _scenario(_SUNDIAL, duration, traffic=traffic, **keys)

    runs = bench.run(
        "3.18",
        {
            "Sundial": _scenario(_SUNDIAL | {"every": "10us"}, "5ms"),
            "PTP+ε": _scenario(_PTP, "4s"),
            "PTP+DTP+ε": _scenario(_DTP | {"every": "1us"}, "300us"),
            "100G": loaded("100Gbps", 1000, "400us" if bench.quick else "1ms"),
            "10G": loaded("10Gbps", 9000, "2ms" if bench.quick else "10ms"),
        },
    )
    figure, ((axes,),) = panels(1, 1)
    for name in ("Sundial", "PTP+ε", "PTP+DTP+ε"):
        bounds = column(runs[name].table("clock_samples"), "epsilon_ns")
        draw_cdf(axes, bounds[bounds > 0], name)
    axes.set(xscale="log", xlabel="ε (ns)")
    bench.save("3.18", "ε without failures", figure)

    most = {name: _most_ns(run) for name, run in runs.items()}
    bench.find("3.18", "Sundial's greatest ε, idle (ns)", "43", f"{most['Sundial']:.2f}")
    what = "Under load: 100 Gbit/s with 1 KB frames; 10 Gbit/s with 9 KB (ns)"
    bench.find("3.18", what, "not measured", f"{most['100G']:.2f}; {most['10G']:.2f}")
    baselines = f"{most['PTP+ε'] / 1e3:.0f}; {most['PTP+DTP+ε'] / 1e3:.0f}"
    bench.find("3.18", "That of PTP+ε; of PTP+DTP+ε (µs)", "800; 20", baselines)
    _note_truth(bench, "3.18", runs)


def _with_a_dead_uplink(clocks: Mapping[str, Any], fails_ms: int, duration_ms: int) -> Scenario:
    """Each scheme has a tree of its own, so the device is found in that."""
    with tempfile.TemporaryDirectory() as folder:
        plan = hopscope.simulate(_scenario(clocks, "1us"), folder).table("clock_plans").to_pylist()
    row = next(row for row in plan if row["depth"] == _DEPTH and row["node"].startswith("agg"))
    fault = {"kind": "down", "link": [row["parent"], row["node"]], "start": f"{fails_ms}ms"}
    return _scenario({**clocks, "watch": [row["node"]]}, f"{duration_ms}ms", faults=[fault])


def _sawtooth(run: hopscope.Run) -> tuple[Floats, Floats]:
    """Milliseconds from the failure, and the bound just before and after each message."""
    syncs, (failure,) = run.table("clock_syncs"), run.clocks(by="failure").to_pylist()
    times = column(syncs, "time_ns", 1e6) - failure["time_ns"] / 1e6
    bounds = np.column_stack([column(syncs, "before_ns"), column(syncs, "after_ns")])
    return np.repeat(times, 2)[1:], bounds.ravel()[1:]


def through_a_failure(bench: Workbench) -> None:
    runs = bench.run(
        "3.19",
        {
            "Sundial": _with_a_dead_uplink(_SUNDIAL, 10, 130),
            "PTP+ε": _with_a_dead_uplink(_PTP, 3950, 8100),  # which takes the message at 4 s
            "PTP+DTP+ε": _with_a_dead_uplink(_DTP, 10, 130),
        },
    )
    teeth = {name: _sawtooth(run) for name, run in runs.items()}
    figure, (axes,) = panels(1, 3)
    shown = {"PTP+ε": (1e3, "µs"), "PTP+DTP+ε": (1e3, "µs"), "Sundial": (1, "ns")}
    for panel, (name, (unit_ns, unit)) in zip(axes, shown.items(), strict=True):
        panel.plot(teeth[name][0], teeth[name][1] / unit_ns, linewidth=1)
        panel.axvline(0, color="grey", linestyle=":")
        panel.set(title=name, xlabel="time from the failure (ms)", ylabel=f"ε ({unit})")
        panel.set_ylim(bottom=0)
    axes[2].set_xlim(-0.5, 1)
    bench.save("3.19", "ε of a device whose link fails", figure)

    times, bounds = teeth["Sundial"]
    gap_us = 1000 * np.diff(times).max()
    what = "Sundial's peak (ns), and its time without a message (µs)"
    bench.find("3.19", what, "84; 270", f"{bounds.max():.0f}; {gap_us:.0f}")
    peaks = "; ".join(f"{teeth[name][1].max() / 1e3:,.0f}" for name in ("PTP+ε", "PTP+DTP+ε"))
    bench.find("3.19", "The peak of PTP+ε; of PTP+DTP+ε (µs)", "it grows for 2 s more; 40", peaks)
    _note_truth(bench, "3.19", runs)


def blast_radius(bench: Workbench) -> None:
    def damaged(clocks: Mapping[str, Any], every_us: int) -> Scenario:
        return _scenario(clocks, f"{51 * every_us}us", faults=clock_testbed.failures(every_us))

    # Sundial's outages end before any new plan, so its failures can be closer than the paper's.
    sundial = (
        damaged(_SUNDIAL | {"replan": "1ms"}, 2_000) if bench.quick else damaged(_SUNDIAL, 110_000)
    )
    runs = bench.run("3.20", {"Sundial": sundial, "PTP+ε": damaged(_PTP, 7_130_000)})
    reach = {name: run.clocks(by="failure") for name, run in runs.items()}
    figure, ((axes,),) = panels(1, 1)
    for name, table in reach.items():
        total_ms = np.cumsum(column(table, "silent_ns", 1e6))
        axes.step(column(table, "failure"), total_ms, where="post", label=name)
    axes.set(yscale="symlog", xlabel="failure", ylabel="impacted device time (ms)", ylim=0)
    bench.save("3.20", "the blast radius of 50 failures", figure)

    for name, paper in (("Sundial", "131; 401"), ("PTP+ε", "far more; 3")):
        total_ms, nodes = (
            column(reach[name], "silent_ns", 1e6).sum(),
            column(reach[name], "nodes").sum(),
        )
        what = f"{name}: impacted device time (ms), and devices"
        bench.find("3.20", what, paper, f"{total_ms:,.0f}; {nodes:,.0f}")
    run = runs["Sundial"]
    deepest = np.nanmax(column(run.table("clock_plans"), "backup_depth"))
    most_ns = run.clocks(steps=1)["protected_most_ns"][0].as_py()
    what = "The greatest ε of a protected device (ns), and the plans' greatest backup depth"
    bench.find("3.20", what, "103; 6", f"{most_ns:.1f}; {deepest:.0f}")
    _note_truth(bench, "3.20", runs)

    figure, ((axes,),) = panels(1, 1)
    levels = run.clocks(by="depth")
    for key, label in (("steady_ns", "between failures"), ("protected_most_ns", "in failures")):
        axes.plot(column(levels, "depth"), column(levels, key), marker="o", label=label)
    axes.set(xlabel="depth", ylabel="greatest ε (ns)")
    bench.save("3.22", "ε at each level of the tree", figure)


def each_technique(bench: Workbench) -> None:
    schemes = {
        "+ frequent messages": _PTP | {"interval": "90us", "recovery": "100ms"},
        "+ synchronous messages": _SUNDIAL | {"backups": False},
        "+ backup plan: Sundial": _SUNDIAL,
    }
    scenarios = {"PTP+ε": _with_a_dead_uplink(_PTP, 3050, 4100)}
    scenarios |= {name: _with_a_dead_uplink(clocks, 50, 200) for name, clocks in schemes.items()}
    runs = bench.run("3.21", scenarios)
    figure, ((axes,),) = panels(1, 1)
    peaks = []
    for name, run in runs.items():
        times, bounds = _sawtooth(run)
        # A straight rise is a curve on this scale, so it needs points between its ends.
        grid = np.linspace(-50, 150, 1000)
        shown, rises = np.append(times, grid), np.append(bounds, np.interp(grid, times, bounds))
        order = np.argsort(shown, kind="stable")
        axes.plot(shown[order] + 50, rises[order], label=name, linewidth=1)
        peaks.append(rises[(shown >= -50) & (shown <= 150)].max())
    axes.set(yscale="log", xlim=(0, 200), xlabel="time (ms)", ylabel="ε (ns)")
    bench.save("3.21", "a link fails at 50 ms, and the controller acts at 150", figure)
    what = "The peak (ns) of PTP+ε, and with frequent messages, synchronous ones, and a backup plan"
    paper = "ten times less with frequent messages, and 84 with all"
    bench.find("3.21", what, paper, "; ".join(f"{peak:,.0f}" for peak in peaks))
    _note_truth(bench, "3.21", runs)
