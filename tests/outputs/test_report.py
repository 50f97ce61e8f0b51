"""The report's words and numbers, and then the page in a browser."""

import json
import re
import shutil

import pyarrow as pa
import pytest

import hopscope
from hopscope.present import fabric_map, flow_list
from support import ROOT, SCENARIOS
from support.captures import pcap
from support.namespaces import require
from support.truth import quietly

ODD_NAME = "<img src=x onerror=alert(1)><b>'; -- $x$"


def data_of(page):
    return json.loads(re.search(r'id="data"[^>]*>(.*?)</script>', page.read_text())[1])


def test_its_findings_and_numbers_are_the_queries(run, tmp_path):
    (findings,) = hopscope.report(run, page := tmp_path / "report.html")
    (data,), lost = data_of(page), {(r["from"], r["to"]): r["lost"] for r in run.loss().to_pylist()}
    assert findings[0].startswith(
        f"The link between s4 and s6 lost packets at random: {sum(lost.values())} packets, from 2"
    )
    ways = {(way["from"], way["to"]): way for way in data["fabric"]["ways"]}
    assert {ends: sum(way["loss"]) for ends, way in ways.items() if any(way["loss"])} == lost
    for port in run.ports().to_pylist():
        way, back = ways[port["switch"], port["peer"]], ways[port["peer"], port["switch"]]
        assert sum(way["load"]) * 0.002 / 8 == pytest.approx(port["tx_bytes"])
        assert max(way["queue"]) == port["max_queue_bytes"]
        assert port["peer"][0] == "s" or sum(back["load"]) / 4000 == pytest.approx(port["rx_bytes"])

    listed = {(r["src"], r["dst"], r["sport"]): r for r in data["flows"]["rows"]}
    assert len(listed) == data["flows"]["total"] == len(run.flows(top=10**9))
    assert sum(row["lost"] for row in listed.values()) == sum(lost.values())
    for row in run.paths().to_pylist():
        path = [
            name
            for step in listed[row["src"], row["dst"], row["sport"]]["path"]
            for name, _ in step
        ]
        assert [name for name in path if name in row["path"]] == row["path"]
    for row in run.flow_times().to_pylist():
        shown = listed[row["src_ip"], row["dst_ip"], row["sport"]]["slowdown"]
        assert shown == pytest.approx(row["slowdown"], abs=1e-3)


def test_it_says_where_it_shows_only_the_top(run, tmp_path, monkeypatch):
    monkeypatch.setattr(fabric_map, "MOST_LINKS", 3)
    monkeypatch.setattr(flow_list, "LARGEST", 5)
    monkeypatch.setattr(flow_list, "WORST", 2)
    hopscope.report(run, page := tmp_path / "report.html")
    assert (
        "only the top 3 of 8 links" in page.read_text() and "holds only the top" in page.read_text()
    )
    (data,) = data_of(page)
    assert data["fabric"]["ways"][0]["from"] == "s4" and 5 < len(data["flows"]["rows"]) <= 9


@pytest.fixture(scope="module")
def odd_runs(overloaded, tmp_path_factory):
    """Each lacks something that the report would show."""
    folder = tmp_path_factory.mktemp("odd")
    (folder / "empty.pcap").write_bytes(pcap([]))
    blind = {"topology": {"fat-tree": 4, "blackboxes": ["s16", "s32"]}, "duration": "100us"}
    blind["traffic"] = [{"incast": 6, "size": "20KB", "dst": "h2"}]
    return [
        overloaded,
        hopscope.replay(folder / "empty.pcap", folder / ODD_NAME),
        hopscope.simulate(blind, folder / "blackboxes"),
        hopscope.simulate(blind | {"telemetry": "off", "cc": "dcqcn"}, folder / "off"),
        ROOT / "tests/store/data/format-2",
    ]


def test_what_a_run_lacks_is_said_and_a_name_stays_text(odd_runs, tmp_path):
    found = hopscope.report(odd_runs, page := tmp_path / "report.html")
    text = page.read_text()
    assert found[3][0] == "Losses were not metered." and "were only partly decoded" in text
    assert "<img src=x" not in text and "&lt;img src=x" in text
    assert not any(row["exact"] for row in data_of(page)[0]["flows"]["rows"])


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


@pytest.fixture
def browse(tmp_path):
    """Opens the report of some runs. The page may ask for nothing, and log no error."""
    require("chromium")
    api, trouble = pytest.importorskip("playwright.sync_api"), []
    with api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_context(offline=True, viewport={"width": 1400, "height": 900}).new_page()
        for event in ("pageerror", "console", "dialog"):
            page.on(event, lambda what: trouble.append(what))
        page.on("request", lambda item: item.url[:5] in ("file:", "blob:") or trouble.append(item))

        def open_report(*runs):
            hopscope.report(runs, tmp_path / "report.html")
            page.goto((tmp_path / "report.html").as_uri())
            page.wait_for_selector("body[data-ready]")
            return page

        yield open_report
        page.screenshot(path=tmp_path / "report.png", full_page=True)
    assert trouble == []


@pytest.mark.slow
def test_clicks_in_a_browser(run, browse):
    page, (worst, _) = browse(run), run.loss().to_pylist()
    half = page.locator(f'path[data-from="{worst["from"]}"][data-to="{worst["to"]}"]')
    quiet = page.locator('path[data-from="s5"][data-to="s7"]')
    assert half.text_content().endswith(f": {worst['lost']} lost")
    assert half.get_attribute("stroke") != quiet.get_attribute("stroke")
    page.locator("#time").fill("1")
    assert page.inner_text(".when") == "Packets lost from 0 ms to 2 ms"
    assert half.get_attribute("stroke") == quiet.get_attribute("stroke")
    page.click("button[value=queue]")
    assert re.search(r": [\d.]+ K?B$", half.text_content())
    page.click("button[value=load]")
    assert "% of the link" in half.text_content()
    page.click("#play")
    page.wait_for_selector("text=Mean load from 2 ms to 4 ms")
    page.click("#play")

    x, y = half.evaluate(
        """p => {
            const at = p.getPointAtLength(p.getTotalLength() * 0.7);
            const { x, y } = at.matrixTransform(p.getScreenCTM());
            return [x, y];
        }"""
    )
    page.mouse.click(x, y)
    assert page.inner_text("#history h3") == f"From {worst['from']} to {worst['to']}"
    assert sum(page.evaluate("all('#history .js-plotly-plot')[2].data[0].y")) == 2 * worst["lost"]

    def chosen():
        return set(page.locator("g.chosen").evaluate_all("own => own.map(g => g.dataset.name)"))

    page.click(".incidents tr[tabindex]")
    assert chosen() == {"s4", "s6"}
    page.fill("#search", "src:h0 dst:h2 s6")
    flows = quietly(run.flows, src="h0", dst="h2", switch="s6")[0]
    assert page.inner_text(".count") == f"{len(flows)} matching flows."
    page.click(".flows tbody tr")
    assert chosen() == {"h0", "s4", "s6", "s5", "h2"}
    page.fill("#search", "")
    page.click("th:text('Slowdown')")
    slowest = max(run.flow_times()["slowdown"].to_pylist())
    assert f"\t{slowest:.2f}\t" in page.inner_text(".flows tbody tr")
    assert "Showing only the top 100 of" in page.inner_text(".count")
    assert "Showing only the top 8 of 12 sampled ports" in page.inner_text("#series")

    chart = page.locator("#slowdown .js-plotly-plot").first
    chart.hover()
    with page.expect_download() as saved:
        chart.locator(".modebar-btn").first.click()
    assert "Flow size" in saved.value.path().read_text()


@pytest.fixture(scope="module")
def clock_runs(tmp_path_factory):
    folder, light = tmp_path_factory.mktemp("clocks"), {"traffic": [{"incast": 4, "size": "50KB"}]}
    return [
        hopscope.simulate(
            hopscope.load_scenario(SCENARIOS / "clocks.yaml", light | keys), folder / name
        )
        for name, keys in (("sundial", {}), ("free", {"clocks": "free-running"}))
    ]


def test_it_has_the_clocks_and_the_delays(clock_runs, run, tmp_path):
    sundial, free, perfect = hopscope.report([*clock_runs, run], page := tmp_path / "report.html")
    assert (
        "Under Sundial, the clocks stayed within 103 ns of their root, through 3 failures."
        in sundial
    )
    assert any("of true time" in entry for entry in free) and "clocks" not in " ".join(perfect)
    data = data_of(page)[0]
    assert data["clocks"]["failures"] == clock_runs[0].clocks(by="failure").to_pylist()
    assert data["delays"]["rows"][0] == clock_runs[0].delays().to_pylist()[0]
    assert "<td>domain pod3</td>" in page.read_text()


@pytest.mark.slow
def test_the_clocks_are_drawn(clock_runs, run, browse):
    page = browse(run, *clock_runs)
    charts = page.evaluate("all('#clocks .js-plotly-plot').map(own => largest(own.data[0].y))")
    assert [round(most) for most in charts[:2]] == [103, 103] and len(charts) == 3


@pytest.mark.slow
def test_runs_stand_side_by_side(run, odd_runs, browse):
    page = browse(run, *odd_runs)
    first, second = (drawing.bounding_box() for drawing in page.locator(".map svg").all()[:2])
    assert first["y"] == second["y"] and first["x"] + first["width"] < second["x"]
    assert "lowest in" in page.inner_text(".lead") and ODD_NAME in page.inner_text("#figures")
    for measure in ("load", "queue", "loss"):
        page.click(f"button[value={measure}]")
        page.locator("#time").fill("3")
    assert page.locator("main img").count() == 0 and "after its end" in page.inner_text("#fabric")
