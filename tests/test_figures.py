"""The papers' figures, in their quick form, show what the papers say."""

import re
import subprocess
import sys

from support import ROOT


def test_the_quick_figures(tmp_path):
    command = [sys.executable, ROOT / "sim/experiments/hpcc.py", "--quick", "-o", tmp_path]
    subprocess.run(command, check=True, capture_output=True)
    drawn = {path.stem.removeprefix("figure-") for path in tmp_path.glob("*.png")}
    assert drawn == {"2.6", *(f"2.{n}" for n in range(9, 15))}
    rows = [line.split(" | ") for line in (tmp_path / "findings.md").read_text().splitlines()]

    def found(figure, words=""):
        (ours,) = (row[3] for row in rows if row[0] == f"| {figure}" and words in row[1])
        return [
            float(number.replace(",", "")) for number in re.findall(r"\d[\d,]*\.?\d*(?<!,)", ours)
        ]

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
        for line in (ROOT / "docs/experiments.md").read_text().splitlines()
        if line.startswith("| ")
    }
