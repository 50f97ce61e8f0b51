"""A sweep's columns for jobs, its dotted keys, and its figures."""

import re
from statistics import fmean

import pytest
from matplotlib.figure import Figure

import hopscope
from hopscope.api.sweeps.grid import as_sweep

BASE = {
    "topology": {"leaf-spine": {"leaves": 2, "spines": 2, "hosts": 2}},
    "duration": "5ms",
    "traffic": [{"all-to-all": "all", "size": "50KB", "iterations": 3, "compute": "10us"}],
    "faults": [{"kind": "random", "link": ["h0", "s4"], "rate": 0.01}],
}
GRID = {
    "scenario": BASE,
    "seed": [1, 2],
    "vary": {"cc.eta": [0.5, 0.95], "traffic.0.size": ["50KB", "200KB"]},
}


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    return hopscope.sweep(GRID, tmp_path_factory.mktemp("sweep"))


@pytest.fixture
def figures(monkeypatch):
    saved, save = [], Figure.savefig

    def keep(figure, *arguments, **options):
        saved.append(figure)
        save(figure, *arguments, **options)

    monkeypatch.setattr(Figure, "savefig", keep)
    return saved


def test_the_columns_are_the_means_of_the_runs_own_answers(table, simulate):
    row = table.to_pylist()[-1]
    assert (row["cc.eta"], row["traffic.0.size"], row["size"]) == ("0.95", "200KB", "all")
    single = BASE | {"cc": {"name": "hpcc", "eta": 0.95}}
    single["traffic"] = [BASE["traffic"][0] | {"size": "200KB"}]
    results = [simulate(**single, seed=seed) for seed in (1, 2)]
    jobs = [result.run.jobs().to_pylist() for result in results]
    assert row["jct_ns"] == fmean(rows[-1]["stop_ns"] for rows in jobs)
    for name in ("iteration_ns", "busbw_bps"):
        assert row[name] == pytest.approx(fmean(r[name] for rows in jobs for r in rows[1:]))
    assert row["lost_packets"] == fmean(len(result.truth("drops")) for result in results) > 0
    assert row["pauses"] == 0 < row["peak_queue_p50_bytes"] <= row["peak_queue_p99_bytes"]
    assert row["jct_ns_low"] < row["jct_ns"] < row["jct_ns_high"]


def test_a_figure_has_a_curve_for_each_other_setting(table, figures, tmp_path):
    hopscope.plot_sweep(table, tmp_path / "a.pdf", x="traffic.0.size", y="jct_ns")
    [axes] = figures[0].axes
    rows = [row for row in table.to_pylist() if row["size"] == "all" and row["cc.eta"] == "0.5"]
    line, _, [bars] = axes.containers[0]
    assert list(line.get_xdata()) == [50_000, 200_000] and len(axes.containers) == 2
    scale = {"job time (µs)": 1e3, "job time (ms)": 1e6}[axes.get_ylabel()]
    assert [y * scale for y in line.get_ydata()] == pytest.approx([r["jct_ns"] for r in rows])
    tops = [segment[1, 1] * scale for segment in bars.get_segments()]
    assert tops == pytest.approx([row["jct_ns_high"] for row in rows])
    with pytest.raises(hopscope.InputError, match=r"y: the sweep has no 'jct'"):
        hopscope.plot_sweep(table, tmp_path / "b.pdf", y="jct")


def test_a_figure_says_which_combinations_it_lacks(table, tmp_path):
    rows = table.to_pylist()
    rows[-1]["iteration_ns"] = None
    with pytest.warns(hopscope.IncompleteWarning, match="lacks 0.95 200KB"):
        hopscope.plot_sweep(table.from_pylist(rows), tmp_path / "a.svg")


@pytest.mark.parametrize(("curves", "letters"), [(2, 4), (30, 4), (3, 300), (12, 45)])
def test_a_legend_is_never_cut_off(table, figures, tmp_path, curves, letters):
    row = table.to_pylist()[-1]
    rows = [row | {"cc.eta": f"{n}".ljust(letters, "W")} for n in range(curves)]
    hopscope.plot_sweep(table.from_pylist(rows), tmp_path / "a.png", x="traffic.0.size")
    figure, [legend], [axes] = figures[0], figures[0].legends, figures[0].axes
    figure.draw_without_rendering()
    box = legend.get_window_extent()
    assert len(legend.get_texts()) == curves
    assert figure.bbox.contains(*box.min) and figure.bbox.contains(*box.max)
    assert not box.overlaps(axes.bbox) and axes.bbox.height > figure.dpi


@pytest.mark.parametrize(
    ("key", "message"),
    [
        ("cc.etta", "cc.etta: "),
        ("traffic.1.size", "traffic is a list of 1, whose items count from 0"),
        ("traffic.0.sise", "vary.traffic.0.sise: unknown key; did you mean 'size'?"),
        ("topology.leaf-spine.spine", "topology.leaf-spine.spine: unknown key"),
    ],
)
def test_a_wrong_dotted_key(key, message):
    with pytest.raises(hopscope.InputError, match=re.escape(message)):
        as_sweep({"scenario": BASE, "vary": {key: [1]}})
