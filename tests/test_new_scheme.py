"""Follows docs/guides/add-a-scheme.md to add a scheme."""

import json
import statistics
import subprocess

import pytest

from support import ROOT, copy_checkout
from support.pages import examples

(SOURCE,) = examples("guides/add-a-scheme.md", "cpp")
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


@pytest.mark.slow
def test_in_a_clone_it_runs_and_holds_the_delay_near_its_target(tmp_path):
    copy_checkout(tmp_path)
    (tmp_path / "nic/core/congestion/delay_target.cc").write_text(SOURCE)
    (tmp_path / "scenario.yaml").write_text(SCENARIO)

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
