"""`hopscope size`."""

import json
import math

import pytest

import hopscope
from hopscope.plan.sketches import flowset_layout


def test_with_the_papers_fields_a_bank_is_within_five_percent_of_the_papers():
    single, net = hopscope.size(flows=100_000, failure_rate=0.01, trials=0).to_pylist()
    assert single["paper_bytes"] <= 1.05 * 2.88e6 and net["paper_bytes"] <= 1.05 * 2.36e6
    assert single["export_bps"] == single["bank_bytes"] * 8 * 100
    assert (single["trials"], single["failure_bound"]) == (0, 1)
    cells = [4 * flowset_layout(net["setting"] - n, 0.01, 0).part_cells for n in (1, 0)]
    assert cells[0] < net["cells"] <= cells[1]


@pytest.mark.parametrize(
    ("items", "trials"),
    [(30, 400), (300, 200), pytest.param(3000, 1000, marks=pytest.mark.slow)],
)
def test_the_trials_fail_about_as_often_as_was_asked(items, trials):
    rows = hopscope.size(flows=items, losses=items, failure_rate=0.1, trials=trials).to_pylist()
    for row in rows:
        assert row["failures"] <= 0.1 * trials + 3 * math.sqrt(0.1 * trials)
        assert row["failures"] / trials < row["failure_bound"] < 0.25
    assert sum(row["failures"] for row in rows) >= 0.01 * trials


def test_the_command(cli):
    (row,) = json.loads(cli("size", "--losses", 100, "--trials", 5, "--format", "json").stdout)
    assert (row["sketch"], row["bank_bytes"]) == ("digest", 32 * row["cells"])
    for arguments, cause in (
        ((), "give a number"),
        (("--flows", 0), "flows"),
        (("--flows", 10**9), "flows"),
        (("--flows", 5, "--failure-rate", 2), "failure-rate"),
        (("--flows", 5, "--trials", -1), "trials"),
    ):
        assert cause in cli("size", *arguments, status=2).stderr
