"""The page in Chromium, from a report's file and from the server."""

import json
import re
import shlex
from contextlib import ExitStack
from random import Random

import pytest
from scapy.layers.inet import IP, UDP

import hopscope
from support import SCENARIOS
from support.browser import ODD_NAME, chromium, tab_of
from support.captures import pcap
from support.filters import MIXED, random_filters

pytestmark = pytest.mark.slow
both = pytest.mark.parametrize("kind", ["file", "served"])


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def browse(browser, tmp_path):
    with ExitStack() as stack:
        yield lambda runs, kind="served": stack.enter_context(tab_of(browser, runs, kind, tmp_path))


@pytest.fixture(scope="module")
def faults(tmp_path_factory):
    return hopscope.simulate(SCENARIOS / "faults.yaml", tmp_path_factory.mktemp("page") / "faults")


def check_commands(tab, cli):
    """Each count on the page is that of the command under it."""
    counted = tab.locator(".panel:has([data-count])").all()
    for panel in counted:
        _, *words = shlex.split(panel.locator(".command").last.text_content())
        count = int(panel.locator("[data-count]").get_attribute("data-count"))
        assert len(json.loads(cli(*words, "--format", "json").stdout)) == count, words
    assert counted


@both
def test_an_incident_leads_to_a_flow_in_its_loop_and_back(faults, browse, cli, kind):
    tab = browse(faults, kind)
    loop = next(row for row in faults.diagnose().to_pylist() if row["cause"] == "loop")
    worst = faults.diagnose(each="flow", incident=loop["incident"]).to_pylist()[0]
    tab.follow(tab.get_by_role("link", name="3. loop"))
    assert tab.count("Flows that it hurt") == loop["flows"] and tab.chosen() == set(loop["nodes"])
    first = tab.part("Flows that it hurt").locator("tbody tr").first
    assert re.search(rf"\t{worst['packets']}\t[\d.]+%", first.inner_text())
    check_commands(tab, cli)
    tab.follow(first.locator("a"))
    assert "loop through s18 s20" in tab.part("Paths over time").inner_text()
    assert "3. loop" in tab.part("Incidents that hurt it").inner_text()
    assert f"s18 → s20\t{worst['packets']}\t" in tab.part("Losses").inner_text()
    assert ("retransmission" if kind == "served" else "why-slow") in tab.part(
        "Why it was slow"
    ).inner_text()
    check_commands(tab, cli)
    tab.reload()
    assert "loop through" in tab.settled().part("Paths over time").inner_text()
    tab.go_back()
    assert tab.settled().inner_text("h2").startswith("Incident 3: loop")
    tab.follow(tab.get_by_role("link", name="The whole run"))
    assert not tab.chosen() and tab.count("Flows") == 9704

    for words, chosen in (("h0:h5", {"src": "h0", "dst": "h5"}), ("dst=h5", {"dst": "h5"})):
        assert tab.search(words).count("Flows") == len(faults.flows(top=10**9, **chosen)) > 30
    assert tab.search(loop["pattern"]).count("Flows") == len(faults.flows(top=10**9, dst="h9"))


@both
@pytest.mark.parametrize("seed", [1, 2, 3])
def test_counts_equal_the_commands_for_random_runs_and_filters(simulate, browse, kind, seed):
    random = Random(seed)
    keys = [
        {},
        {"family": "ipv6"},
        {
            "topology": {"hyperx": {"size": [3, 2], "hosts": 1}},
            "faults": [],
            "balance": "spray",
            "pfc": False,
        },
    ][seed - 1]
    run = simulate(**MIXED | keys, seed=seed).run
    tab, wires = browse(run, kind), run.table("wires").to_pylist()
    texts = [text for text, _ in random_filters(run, random, 25)] + ["job=ring h1"]
    texts += ["link={node}:{peer}".format(**wire) for wire in random.sample(wires, 8)]
    for text in texts:
        expected = run.flow_totals(where=text)
        assert tab.search(text).count("Flows") == len(expected), text
        if len(expected):
            largest = tab.part("Flows").locator("tbody tr").first.inner_text()
            assert f"\t{expected['min_bytes'][0].as_py():,}\t" in largest, text
    for text in ("h99", "dts=h1", "dst=1.2.3", "sport=x", "switch=h0", "link=h0:h1", "1.2.3.4/33"):
        assert tab.search(text).part("Flows").locator(".caveat[role=status]").count() == 1, text
    timed = tab.search("until=500us").part("Flows").inner_text()
    assert "--where until=500us" in timed and ("does not hold" in timed) == (kind == "file")


@both
def test_each_tunnelled_flow_is_found_and_opens_alone(tunnelled, browse, kind):
    tab = browse(tunnelled, kind)
    for text, expected in random_filters(tunnelled, Random(4), 30):
        assert tab.search(text).count("Flows") == len(expected), text
    for place in range(0, 60, 12):
        tab.follow(tab.search("").part("Flows").locator("tbody tr").nth(place).locator("a"))
        if tab.count("Totals") > 1:
            tab.follow(tab.part("Totals").locator("tbody a"))
        assert tab.count("Totals") == 1 and tab.count("Paths over time") > 0


@both
def test_the_map_leads_to_a_link_with_its_flows_losses_and_queue(run, browse, cli, kind):
    tab, (worst, _) = browse(run, kind), run.loss().to_pylist()
    half = tab.locator(f'path[data-from="{worst["from"]}"][data-to="{worst["to"]}"]')
    quiet = tab.locator('path[data-from="s5"][data-to="s7"]')
    assert half.text_content().endswith(f": {worst['lost']} lost")
    assert f"✕ {worst['lost']}" in tab.locator("text.lost").all_text_contents()
    assert float(half.get_attribute("stroke-width")) > float(quiet.get_attribute("stroke-width"))
    tab.locator("#time").fill("1")
    assert tab.inner_text(".when") == "Packets lost from 0 ms to 2 ms"
    assert half.get_attribute("stroke") == quiet.get_attribute("stroke")
    assert "% of the link" in tab.follow(tab.locator("button[value=load]")).inner_text(".map")
    tab.click("#play")
    tab.wait_for_selector("text=Mean load from 2 ms to 4 ms")
    tab.click("#play")
    half.dispatch_event("click")
    assert tab.settled().inner_text("h2") == "Link from {from} to {to}".format(**worst)
    assert tab.count("Lost packets") == worst["lost"]
    plots = tab.part("Over time").locator(".js-plotly-plot")
    assert sum(plots.nth(2).evaluate("plot => plot.data[0].y")) == 2 * worst["lost"]
    assert ("Sampled queue" if kind == "served" else "series") in tab.part(
        "Over time"
    ).text_content()
    check_commands(tab, cli)


def test_a_link_has_one_style_in_every_chart_and_axes_have_units(run, browse):
    plots = browse(run).locator(".js-plotly-plot")
    drawn = plots.evaluate_all(
        "all => all.flatMap(p => p.data.map(t => [t.name, t.line.color + t.line.dash]))"
    )
    links = [(name, style) for name, style in drawn if re.fullmatch(r"\w+ → \w+", name)]
    assert len(links) > len({*links}) == len(dict(links)) == len({style for _, style in links})
    titles = plots.evaluate_all(
        "all => all.flatMap(p => ['x', 'y'].map(a => p.layout[a + 'axis'].title.text))"
    )
    assert titles and all(title.endswith(")") for title in titles)


def test_a_narrow_window_draws_everything_again(run, mixed, browse):
    tab = browse([run, mixed])
    for width in (800, 360):
        tab.set_viewport_size({"width": width, "height": 700})
        tab.wait_for_timeout(1500)
        assert tab.evaluate("document.documentElement.scrollWidth") <= width
        for drawing in tab.locator(".map svg, .chart .main-svg").all():
            room = drawing.evaluate("svg => svg.closest('.map, .chart').clientWidth")
            box = drawing.evaluate("svg => svg.viewBox.baseVal.width || svg.width.baseVal.value")
            assert box == pytest.approx(room, abs=1) and room <= width


@both
def test_a_job_has_its_timeline_and_a_recorded_flow_its_packets(simulate, browse, cli, kind):
    traffic = [{"all-reduce": 6, "size": "300KB", "job": "ring", "iterations": 2, "compute": "9us"}]
    lossy = {"kind": "random", "link": ["h0", "s6"], "rate": 0.02}
    run = simulate(**MIXED | {"traffic": traffic, "record": True, "faults": [lossy]}).run
    tab = browse(run, kind)
    tab.follow(tab.part("Incidents").locator("tbody a"))
    tab.follow(tab.get_by_role("link", name="ring"))
    traces = tab.part("Timeline").locator(".js-plotly-plot").evaluate("p => p.data")
    (critical,) = (trace["x"] for trace in traces if trace["name"].startswith("Critical"))
    assert critical[-2] == pytest.approx(run.jobs()["stop_ns"][-1].as_py() / 1000)
    assert tab.inner_text("h2") == "Job ring"
    check_commands(tab, cli)
    assert tab.serious_violations() == []
    packets = tab.follow(tab.part("Flows").locator("tbody a")).part("Packets")
    assert "hopscope rerun" in packets.inner_text()
    assert packets.locator(".js-plotly-plot").count() == (kind == "served")
    check_commands(tab, cli)
    assert tab.serious_violations() == []


@both
def test_runs_stand_side_by_side_and_what_they_lack_is_unknown(run, odd_runs, browse, kind):
    tab = browse([run, *odd_runs], kind)
    first, second = (drawing.bounding_box() for drawing in tab.locator(".map svg").all()[:2])
    assert first["y"] == second["y"] and first["x"] + first["width"] < second["x"]
    assert "the smallest flows" in tab.inner_text(".lead") and ODD_NAME in tab.inner_text(
        "#figures"
    )
    unmetered = tab.part("Fabric").locator(".panel", has=tab.locator("h4", has_text="/off"))
    assert unmetered.locator("path").count() == unmetered.locator("path.unknown").count() > 0
    tab.locator("#time").fill("3")
    assert (
        tab.locator("main img").count() == 0 and "after its end" in tab.part("Fabric").inner_text()
    )
    tab.search("udp").open(view="incident", run=ODD_NAME, incident=ODD_NAME)
    assert tab.locator("main img").count() == 0 and ODD_NAME in tab.inner_text("main")


def test_the_clocks_are_drawn(clock_runs, browse):
    plots = browse(clock_runs, "file").part("Clocks").locator(".js-plotly-plot")
    most = plots.evaluate_all("all => all.map(plot => Math.max(...plot.data[0].y))")
    assert [round(ns) for ns in most[:2]] == [103, 103] and len(most) == 3


def test_pods_unfold_and_captures_are_a_path(simulate, browse, tmp_path):
    tab = browse(simulate(topology={"fat-tree": 20}, duration="1us", telemetry=False).run)
    assert tab.locator(".map g").count() == 3 * 20 + 8
    tab.get_by_label("Unfold").select_option("pod3")
    assert tab.settled().locator(".map g").count() == 3 * 19 + 3 * 10 + 8
    assert tab.open(view="link", **{"from": "h1999", "to": "s2199"}).chosen() == {"h1999", "s2199"}

    packets = [
        (n * 10**6, bytes(IP(dst="10.0.0.2", src="10.0.0.1", id=n) / UDP())) for n in range(300)
    ]
    files = [tmp_path / f"{name}.pcap" for name in "abc"]
    for number, file in enumerate(files):
        file.write_bytes(pcap(packets[:100] + packets[100 + 3 * number**2 :]))
    tab = browse(hopscope.replay(files[0], tmp_path / "path", downstream=files[1:]), "file")
    assert re.search(r"s1 → s2\t3 lost.*s2 → s3\t9 lost", tab.inner_text(".map table"), re.S)
    assert "c.pcap" in tab.text_content(".map svg")


@both
def test_a_sweeps_plots_lead_to_its_runs(sweep, browse, kind):
    tab = browse(sweep, kind)
    tab.locator("select").last.select_option("load")
    plot = tab.settled().locator(".js-plotly-plot").first
    assert plot.evaluate("p => p.data.map(t => [t.name, t.x])") == [
        ["cc=hpcc", [0.3, 0.6]],
        ["cc=dcqcn", [0.3, 0.6]],
    ]
    assert tab.serious_violations() == []
    point = plot.locator(".scatterlayer .point").last
    point.hover(force=True), tab.wait_for_timeout(200), point.click(force=True)
    assert re.fullmatch(r"The run dcqcn-0.6-\w+-seed1", tab.settled().inner_text("h2"))
    tab.follow(tab.get_by_role("link", name="The sweep"))
    assert tab.follow(tab.get_by_role("link", name="Compare")).inner_text("h2") == "4 runs"


def test_it_works_by_keyboard_and_passes_the_accessibility_check(run, browse):
    tab = browse(run)

    def choose(text):
        for _ in range(400):
            tab.keyboard.press("Tab")
            if tab.evaluate("document.activeElement.textContent") == text:
                tab.keyboard.press("Enter")
                return tab.settled()
        pytest.fail(f"no key reaches {text}")

    for text, heading in (
        ("1. random", "Incident 1"),
        ("s4 → s6", "Link from"),
        ("Lost", "Link from"),
    ):
        assert tab.serious_violations() == []
        assert choose(text).inner_text("h2").startswith(heading)
    assert tab.evaluate("document.activeElement.textContent") == "Lost" and "sort=lost" in tab.url
    tab.set_viewport_size({"width": 360, "height": 700})
    assert tab.search("s4").serious_violations() == []


@both
def test_a_loop_that_lost_nothing_leads_to_its_flows(simulate, browse, kind):
    loop = {"kind": "loop", "switch": "s9", "dst": "h2", "start": "115us", "stop": "215us"}
    torus = {"torus": {"size": [3, 3], "hosts": 1}, "rate": "10Gbps"}
    traffic = [{"incast": 8, "size": "80KB", "dst": "h2"}]
    run = simulate(topology=torus, duration="1ms", traffic=traffic, faults=[loop]).run
    tab = browse(run, kind)
    assert tab.count("Incidents") == 0
    tab.follow(tab.part("Flows that went around a loop").locator("tbody a"))
    assert "loop through" in tab.part("Paths over time").inner_text()


@both
def test_losses_without_digests_and_behind_a_blackbox_lead_to_flows(simulate, browse, cli, kind):
    tab = browse(simulate(**MIXED | {"telemetry": {"digests": False}}).run, kind)
    assert tab.open(view="incident", incident=1).count("Flows that it hurt") > 0
    check_commands(tab, cli)
    run = simulate(**MIXED | {"topology": MIXED["topology"] | {"blackboxes": ["s9"]}}).run
    worst = run.loss().to_pylist()[0]
    tab = browse(run, kind).open(view="link", **{end: worst[end] for end in ("from", "to")})
    assert tab.count("Lost packets") == worst["lost"]
    check_commands(tab, cli)
    assert "s9" in tab.follow(tab.part("Losses").locator("tbody a")).chosen()
