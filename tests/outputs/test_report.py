"""The words and the numbers in a report's file."""

import shutil

import pyarrow as pa
import pytest

import hopscope
from hopscope.present import held_flows
from hopscope.present.questions import Questions
from support.browser import ODD_NAME, held, rows
from support.filters import key


def test_its_findings_and_numbers_are_the_queries(run, tmp_path):
    (findings,) = hopscope.report(run, page := tmp_path / "report.html")
    name, lost = run.folder.name, {(r["from"], r["to"]): r["lost"] for r in run.loss().to_pylist()}
    assert findings[0].startswith(
        f"The link between s4 and s6 lost packets at random: {sum(lost.values())} packets, from 2"
    )
    ways = {(way["from"], way["to"]): way for way in held(page, name, "fabric")["ways"]}
    assert {ends: sum(way["loss"]) for ends, way in ways.items() if any(way["loss"])} == lost
    assert not any(way["doubts"] for way in ways.values())
    for port in run.ports().to_pylist():
        way, back = ways[port["switch"], port["peer"]], ways[port["peer"], port["switch"]]
        assert sum(way["load"]) * 0.002 / 8 == pytest.approx(port["tx_bytes"])
        assert max(way["queue"]) == port["max_queue_bytes"]
        assert port["peer"][0] == "s" or sum(back["load"]) / 4000 == pytest.approx(port["rx_bytes"])
    assert rows(held(page, name, "flows")) == run.flow_totals().to_pylist()
    assert rows(held(page, name, "paths")) == run.paths().to_pylist()
    hurt = held(page, name, "incident_flows", "1")
    assert [*map(key, rows(hurt))] == [*map(key, run.diagnose(each="flow").to_pylist())]


def test_past_its_limit_it_keeps_the_flows_of_incidents(run, tmp_path, monkeypatch):
    hurt = {*map(key, run.diagnose(each="flow").to_pylist())}
    largest = {*map(key, run.flow_totals(top=5).to_pylist())}
    monkeypatch.setattr(held_flows, "MOST_FLOWS", 5)
    monkeypatch.setattr(held_flows, "MOST_PATHS", 6)
    hopscope.report(run, page := tmp_path / "report.html")
    flows, paths = (held(page, run.folder.name, name) for name in ("flows", "paths"))
    assert {*map(key, rows(flows))} == hurt | largest and hurt - largest
    assert flows["count"] == len(run.flow_totals())
    assert 0 < paths["count"] <= 6 and {*map(key, rows(paths))} <= hurt


def test_what_a_run_lacks_is_said_and_a_name_stays_text(odd_runs, tmp_path):
    found = hopscope.report(odd_runs, page := tmp_path / "report.html")
    text = page.read_text()
    assert found[3][0] == "Losses were not metered." and "were only partly decoded" in text
    assert "<img src=x" not in text and "&lt;img src=x" in text


def test_a_wire_without_a_meter_is_not_drawn_as_free_of_loss(simulate):
    hosts, links = ["a", {"name": "b", "meter": False}], [["a", "s1"], ["s1", "b"]]
    topology = {"hosts": hosts, "switches": ["s1"], "links": links}
    traffic = [{"src": "a", "dst": "b", "size": 5000}]
    run = simulate(topology=topology, duration="1ms", traffic=traffic).run
    ways = Questions(run.folder).ask("fabric")["ways"]
    sure = {(way["from"], way["to"]) for way in ways if way["loss"] and not way["doubts"]}
    assert sure == {("a", "s1"), ("s1", "a")}


def test_a_comparison_begins_with_the_small_flows(simulate, tmp_path):
    traffic = [{"workload": "storage", "load": 0.6}]
    keys = {"topology": {"star": 4}, "duration": "500us", "traffic": traffic, "telemetry": False}
    runs = [simulate(**keys, cc=cc).run for cc in ("hpcc", "none")]
    hopscope.report(runs, page := tmp_path / "report.html")
    low, high = (run.fct().to_pylist()[0] for run in runs)
    assert held(page, "", "comparison")["sentences"][0].startswith(
        f"For the smallest flows ({low['size']}), the 99th-percentile slowdown is lowest in "
        f"sim0/run, at {low['slowdown_p99']:.2f}, and highest in sim1/run, at "
        f"{high['slowdown_p99']:.2f}."
    )


def test_a_figure_for_a_paper(run, cli, tmp_path):
    shutil.copytree(run.folder, tmp_path / ODD_NAME)
    cli("fct", run.folder, ODD_NAME, "--step", 10, "--plot", "slowdown.svg")
    assert "FCT slowdown" in (tmp_path / "slowdown.svg").read_text()
    with pytest.raises(hopscope.InputError, match=r"ends in \.pdf"):
        hopscope.plot_slowdowns({"run": run.fct()}, tmp_path / "slowdown.doc")
    times = [
        row | dict.fromkeys(k for k in row if "slowdown" in k) for row in run.fct().to_pylist()
    ]
    with pytest.raises(hopscope.InputError, match="no flow finished"):
        hopscope.plot_slowdowns({"cut": pa.Table.from_pylist(times)}, tmp_path / "none.pdf")


@pytest.mark.slow
def test_it_has_the_clocks_and_the_delays(clock_runs, run, tmp_path):
    sundial, free, perfect = hopscope.report([*clock_runs, run], page := tmp_path / "report.html")
    assert (
        "Under Sundial, the clocks stayed within 103 ns of their root, through 3 failures."
        in sundial
    )
    assert any("of true time" in entry for entry in free) and "clocks" not in " ".join(perfect)
    failures = held(page, name := f"{clock_runs[0].folder.parent.name}/sundial", "clocks")[
        "failures"
    ]
    assert failures == clock_runs[0].clocks(by="failure").to_pylist()
    assert rows(held(page, name, "delays")) == clock_runs[0].delays().to_pylist()
