"""The docs' examples work, and their links lead somewhere."""

import re
import runpy
import subprocess
import sys
import warnings

import pytest

import hopscope
from hopscope.api.sweeps.grid import as_sweep
from hopscope.model.clocks import Clocks
from hopscope.model.json_schema import scenario_schema
from hopscope.model.schemes import SCHEMES
from hopscope.service.metrics import METRICS
from hopscope.store.tables import TABLES
from support import ROOT, SCENARIOS
from support.pages import examples

PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/**/*.md"))]


def test_the_scenario_pages_examples_run(tmp_path):
    scenario, topology, series, acl = examples("scenarios.md", "yaml")
    [jobs] = examples("jobs.md", "yaml")
    (tmp_path / "jobs.yaml").write_text(jobs + series.replace("s16", "s32").replace("s24", "s33"))
    run = hopscope.simulate(tmp_path / "jobs.yaml", tmp_path / "jobs")
    assert run.jobs()["jct_ns"].null_count == 0 < len(run.flow_series()) < len(run.port_series())

    (tmp_path / "scenario.yaml").write_text(scenario + acl)
    run = hopscope.simulate(tmp_path / "scenario.yaml", tmp_path / "run")
    with pytest.warns(hopscope.IncompleteWarning, match="no completion time"):
        assert run.fct().to_pylist()[-1]["unfinished"] > 0  # the ACL denies them
    assert {row["to"] for row in run.loss().to_pylist()} == {"s16", "s17", "s20"}
    (tmp_path / "topology.yaml").write_text(topology)
    assert len(hopscope.load_topology(tmp_path / "topology.yaml").links) == 5


def test_the_clock_pages_example_runs(tmp_path):
    (clocks,) = examples("clocks.md", "yaml")
    (tmp_path / "scenario.yaml").write_text("topology: {fat-tree: 4}\nduration: 7ms\n" + clocks)
    run = hopscope.simulate(tmp_path / "scenario.yaml", tmp_path / "run")
    with pytest.warns(hopscope.IncompleteWarning, match="broken"):
        answers = [run.clocks(by=by) for by in ("time", "depth", "failure")]
    with pytest.warns(hopscope.IncompleteWarning, match="broken"):
        delays = run.delays()
    assert answers[2]["what"].to_pylist() == ["pod3", "s18"]
    named = set(re.findall(r"`(\w+)`", (ROOT / "docs/clocks.md").read_text()))
    for answer in (delays, *answers):
        assert set(answer.column_names) <= named
    assert set(Clocks.known_keys()) - {"name"} <= named


def test_the_controller_pages_fabric_is_sound(tmp_path):
    (tmp_path / "fabric.yaml").write_text(*examples("controller.md", "yaml"))
    controller = hopscope.Controller(tmp_path / "fabric.yaml", tmp_path / "run")
    assert controller.manifest.nodes == ["h1", "h2", "s1", "s2"]


def test_the_python_pages_examples_run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "example.py").write_text("\n".join(examples("python.md", "python")))
    with warnings.catch_warnings():
        runpy.run_path("example.py")
    assert len(capsys.readouterr().out.splitlines()) > 2


def test_the_sweep_pages_example_is_sound(tmp_path):
    (tmp_path / "base.yaml").write_bytes((SCENARIOS / "demo.yaml").read_bytes())
    (tmp_path / "sweep.yaml").write_text(*examples("sweeps.md", "yaml"))
    assert len(as_sweep(tmp_path / "sweep.yaml").cells) == 3 * 2 * 2 * 2 * 5


def test_the_schemes_page_names_each_scheme_and_parameter():
    named = set(re.findall(r"`([a-z-]+)`", (ROOT / "docs/schemes.md").read_text()))
    assert {key for entry in SCHEMES.values() for key in entry.parameters} | set(SCHEMES) <= named


def test_the_metrics_are_all_listed():
    named = set(re.findall(r"`(\w+)`", (ROOT / "docs/integrations.md").read_text()))
    assert METRICS.keys() <= named


def test_the_run_page_lists_each_tables_columns():
    rows = re.findall(r"^\| `(\w+)` \|.*\| (.*) \|$", (ROOT / "docs/runs.md").read_text(), re.M)
    listed = {table: set(re.findall(r"`(\w+)`", columns)) for table, columns in rows}
    assert listed.pop("ports") < TABLES["ports"].keys()
    assert listed == {table: set(columns) for table, columns in TABLES.items() if table != "ports"}


def test_the_generated_pages_are_not_stale():
    subprocess.run([sys.executable, ROOT / "scripts/write-reference", "--check"], check=True)


def test_each_key_of_a_scenario_is_in_the_reference():
    def keys(schema):
        if isinstance(schema, dict) and "const" not in schema.get("properties", {}).get("name", {}):
            yield from schema.get("properties", ())
            yield from (key for part in schema.values() for key in keys(part))
        elif isinstance(schema, list):
            yield from (key for part in schema for key in keys(part))

    listed = re.findall(r"^\| `([\w-]+)` \|", (ROOT / "docs/scenario-keys.md").read_text(), re.M)
    assert set(keys(scenario_schema())) == {*listed, "kind"}


def test_the_site_builds_with_sound_links(tmp_path):
    command = [sys.executable, "-m", "mkdocs", "build", "--site-dir", tmp_path]
    subprocess.run(command, cwd=ROOT, check=True)
    assert "Flowset" in (tmp_path / "glossary.html").read_text()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_pages_and_headings(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        text = (page.parent / path if path else page).read_text(errors="replace")
        headings = {
            re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-")
            for h in re.findall(r"^#+ (.*)", text, re.M)
        }
        assert not anchor or anchor in headings
