"""The papers' figures, in their quick form, show what the papers say."""

import re
import subprocess
import sys

import pytest

from support import ROOT


def redraw(script, folder):
    """Gives the figures' numbers, and a function that finds the numbers of a finding."""
    command = [sys.executable, ROOT / "sim/experiments" / script, "--quick", "-o", folder]
    subprocess.run(command, check=True, capture_output=True)
    rows = [line.split(" | ") for line in (folder / "findings.md").read_text().splitlines()]

    def found(figure, words=""):
        (ours,) = (row[3] for row in rows if row[0] == f"| {figure}" and words in row[1])
        return [
            float(number.replace(",", "")) for number in re.findall(r"\d[\d,]*\.?\d*(?<!,)", ours)
        ]

    return {path.stem.removeprefix("figure-") for path in folder.glob("*.png")}, found, rows


@pytest.mark.slow
def test_flowradars_and_lossradars(tmp_path):
    drawn, found, _ = redraw("radars.py", tmp_path)
    assert drawn == {"4.3", "4.5", "5.8", "5.9", "5.10", "5.11"}
    assert found("4.3", "SingleDecode, 100,000")[0] <= 1.05 * 2.88
    assert found("4.3", "NetDecode, 100,000")[0] <= 1.05 * 2.36
    assert found("4.5", "10,000")[-1] >= 24
    for hosts in ("HPCC", "DCTCP"):
        assert found("5.9", f"{hosts}, diagnose: faults") == [6, 6, 0]
        for cause, papers in (("random", 90.3), ("blackhole", 73.1)):
            precision, recall = found("5.9", f"{hosts}, diagnose: {cause}")
            assert precision >= 98 and recall > papers
    moved_ms, resumed_ms, timeout_ms = found("5.10")
    assert moved_ms <= 50 and resumed_ms < 2 * timeout_ms and found("5.11")[0] <= 50
    among, flips, mean, _ = found("5.7.4")
    assert among == flips and mean <= 3


@pytest.mark.slow
def test_hpccs(tmp_path):
    drawn, found, rows = redraw("hpcc.py", tmp_path)
    assert drawn == {"2.6", *(f"2.{n}" for n in range(9, 15))}
    for figure, words in (
        ("2.6", ""),
        ("2.9a,b", ""),
        ("2.9c,d", ""),
        ("2.9e,f", ""),
        ("2.10", "p99, at 50%"),
    ):
        hpcc, other = found(figure, words)
        assert 2.5 * hpcc < other, figure
    hpcc, best_other, _ = found("2.11", "50%: slowdown")
    assert hpcc < best_other
    dcqcn_pfc, _, dcqcn_irn, *hpcc = found("2.12", "incast")
    assert max(hpcc) < 1.2 * min(hpcc) and max(hpcc) < dcqcn_irn < dcqcn_pfc
    per_ack, per_rtt, hpcc = found("2.13", "Lowest")
    assert per_ack < 5 < 50 < min(per_rtt, hpcc)
    assert 2 * max(found("2.14", "p95")) < found("2.14", "300")[0]
    assert {row[1] for row in rows} <= {
        line.split(" | ")[1]
        for line in (ROOT / "docs/internals/experiments.md").read_text().splitlines()
        if line.startswith("| ")
    }


@pytest.mark.slow
def test_sundials(tmp_path):
    drawn, found, rows = redraw("sundial.py", tmp_path)
    assert drawn == {"epochs", *(f"3.{n}" for n in range(18, 23))}
    assert all(found(f"3.{n}", "true offset") == [0] for n in range(18, 22))
    assert round(found("3.18", "idle")[0]) == 43 and found("3.18", "PTP") == [800, 20]
    assert found("3.19", "Sundial")[1] == 270
    most_ns, depth = found("3.20", "protected")
    assert 73 < most_ns <= 5 * depth + 75
    ptp, frequent, synchronous, sundial = found("3.21", "peak")
    assert ptp > 10 * frequent > 10 * synchronous > 1000 * sundial
    perfect, sundial, free = (found("epochs", name)[0] for name in ("perfect", "Sundial", "±100"))
    assert sundial < 1.5 * perfect and free > 10 * sundial
    assert all(
        f"| {row[1]} |" in (ROOT / "docs/internals/experiments.md").read_text() for row in rows[2:]
    )


@pytest.mark.slow
def test_dahus(tmp_path):
    drawn, found, _ = redraw("dahu.py", tmp_path)
    assert drawn == {f"4.{n}" for n in range(8, 13)}
    assert found("4.8")[0] >= 250
    assert found("4.12", "stride")[0] >= 40 and found("4.12", "random")[0] >= 10


@pytest.mark.slow
def test_the_newer_schemes(tmp_path):
    drawn, found, _ = redraw("schemes.py", tmp_path)
    assert drawn == {"Swift", "PowerTCP", "NSCC", "Paths"}
    assert found("Swift", "at targets") == pytest.approx([2, 5, 10, 20, 30], rel=0.15)
    powertcp_gbps, hpcc_gbps, _, powertcp_us, _, timely_us = found("PowerTCP")
    assert powertcp_gbps > hpcc_gbps and 10 * powertcp_us < timely_us
    gbps, delay_us, jain = found("NSCC")
    assert gbps >= 99 and delay_us == pytest.approx(9.5, rel=0.15) and jain > 0.98


@pytest.mark.slow
def test_deters(tmp_path):
    drawn, found, _ = redraw("deter.py", tmp_path)
    assert drawn == {"6.3", "6.8", "6.9"}
    mean, tail = found("6.8", "clocks exact")
    assert mean <= 0.78 and tail <= 5.7 and max(found("6.8", "Drop error")[:2]) < 2.87
    exact, *varied = found("6.3")
    assert exact == 100 and min(varied) < 100
    before, least, drops = found("6.9", "Queue 0")
    assert least < 0.9 * before and drops > 0 and found("6.9", "why-slow")[0] > 0
    assert found("6.5.2", "newreno")[1] <= 2.1
