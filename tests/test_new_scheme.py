"""Follows docs/guides/add-a-scheme.md to add a scheme."""

import json
import statistics
import subprocess

import pytest

import hopscope
from support import ROOT, copy_checkout
from support.pages import examples

SOURCE, BALANCER = examples("guides/add-a-scheme.md", "cpp")
(SCENARIO,) = examples("guides/add-a-scheme.md", "yaml")
DRIVER = """
#include <iostream>
int main() {
  using namespace hopscope::nic;
  const auto scheme = make_scheme("delay-target", {{{"target", 8e6}, {"base-rtt", 4e6}}, 1e11});
  const auto flow = scheme->start({1e11, 4'000'000, 50'000});
  for (const auto& [seq, rtt] : {std::pair(1U, 16'000'000), {2U, 16'000'000}, {60U, 5'000'000}}) {
    flow->on_feedback({0, seq, seq + 50, nullptr, false, rtt});
    std::cout << flow->allowance().window_bytes << ' ';
  }
}
"""


def test_its_file_compiles_cleanly_and_enters_the_catalog(tmp_path):
    (tmp_path / "scheme.cc").write_text(SOURCE + DRIVER)
    flags = ["-std=c++17", "-Wall", "-Wextra", "-Werror", f"-I{ROOT}", "-o", "scheme"]
    subprocess.run(
        ["g++", *flags, "scheme.cc", ROOT / "nic/core/congestion/catalog.cc"],
        cwd=tmp_path,
        check=True,
    )
    assert subprocess.check_output([tmp_path / "scheme"], text=True) == "37500 37500 37750 "


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache/hopscope"


def test_a_scenario_compiles_it_once_and_its_run_is_read_without_it(tmp_path, cache, monkeypatch):
    (tmp_path / "delay_target.cc").write_text(SOURCE.replace("\n", "\r\n"), "utf-8-sig")
    (tmp_path / "delay.yaml").write_text(SCENARIO)
    run = hopscope.simulate(tmp_path / "delay.yaml", tmp_path / "run")
    queues = run.port_series(since="500us", until="2ms")["queue_bytes"].to_pylist()
    assert statistics.mean(queues) == pytest.approx(48_000, rel=0.3)
    (library,) = cache.iterdir()
    built_ns = library.stat().st_mtime_ns
    hopscope.load_scenario(tmp_path / "delay.yaml")
    assert library.stat().st_mtime_ns == built_ns

    library.unlink()
    monkeypatch.setenv("CXX", "false")
    assert not len(hopscope.Run(tmp_path / "run").diagnose())
    assert len(hopscope.Run(tmp_path / "run").paths()) and not list(cache.iterdir())


def test_the_balancer_leaves_a_dead_path(tmp_path, cache, simulate):
    (tmp_path / "restless.cc").write_text(BALANCER)
    keys = {
        "topology": {"leaf-spine": {"leaves": 2, "spines": 4, "hosts": 1}},
        "duration": "1us",
        "grace": "20ms",
        "traffic": [{"src": "h0", "dst": "h1", "size": "100KB", "count": 16}],
        "faults": [{"kind": "down", "link": ["s2", "s4"], "one-way": True}],
    }
    own = simulate(**keys, balance={"file": str(tmp_path / "restless.cc")})
    assert own.truth("drops") and own.run.flow_outcomes() == {"finished": 16}
    with pytest.warns(hopscope.IncompleteWarning):
        assert simulate(**keys).run.flow_outcomes()["finished"] < 16


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("int x = ;", r"does not compile:\n.*mine.cc:1:"),
        ("int x;", "mine.cc enters no scheme"),
        (None, "mine.cc"),
    ],
)
def test_a_bad_file_is_named(tmp_path, cache, source, message):
    if source:
        (tmp_path / "mine.cc").write_text(source)
    with pytest.raises(hopscope.InputError, match=message):
        hopscope.parse_scenario(
            {"topology": {"star": 2}, "duration": "1us", "cc": {"file": str(tmp_path / "mine.cc")}}
        )


@pytest.mark.slow
def test_in_a_clone_it_runs_and_holds_the_delay_near_its_target(tmp_path):
    copy_checkout(tmp_path)
    (tmp_path / "nic/core/congestion/delay_target.cc").write_text(SOURCE)
    (tmp_path / "scenario.yaml").write_text(
        SCENARIO.replace("file: delay_target.cc", "name: delay-target")
    )

    def run(command):
        return subprocess.check_output(command.split(), cwd=tmp_path, text=True)

    run("make")
    assert "8 of 8 flows finished" in run(".venv/bin/hopscope sim scenario.yaml -o run")
    samples = json.loads(
        run(".venv/bin/hopscope series run --since 500us --until 2ms --format json")
    )
    # 8 us are the idle round trip of 4.2, and 48 KB of queue.
    assert statistics.mean(row["queue_bytes"] for row in samples) == pytest.approx(48_000, rel=0.3)
    assert statistics.mean(row["utilisation"] for row in samples) > 0.95
