"""Redraws Figures 2.6 and 2.9 to 2.14 of the HPCC chapter of Yuliang Li's thesis.

They are Figures 6 and 9 to 14 of Li et al., SIGCOMM 2019. See docs/experiments.md.
"""

import argparse
import sys
from pathlib import Path

import design_choices
import microbenchmarks
import workloads
from workbench import Workbench

FIGURES = {
    "2.6": design_choices.rx_rate,
    "2.9": microbenchmarks.microbenchmarks,
    "2.10": workloads.testbed,
    "2.11": workloads.schemes,
    "2.12": workloads.flow_controls,
    "2.13": design_choices.reactions,
    "2.14": design_choices.additive_step,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "-o", "--out", type=Path, required=True, help="the folder for the figures and their runs"
    )
    parser.add_argument("--quick", action="store_true", help="shorter runs, on a smaller fabric")
    parser.add_argument(
        "--only", nargs="+", choices=FIGURES, default=FIGURES, metavar="FIGURE", help="such as 2.11"
    )
    arguments = parser.parse_args()

    bench = Workbench(arguments.out, arguments.quick)
    for number in arguments.only:
        print(f"Figure {number}", file=sys.stderr)
        FIGURES[number](bench)
    rows = [("Figure", "What", "The paper", "Here"), ("---",) * 4, *bench.findings]
    table = "".join(f"| {' | '.join(row)} |\n" for row in rows)
    (bench.folder / "findings.md").write_text(table, encoding="utf-8")
    print(table, end="")


if __name__ == "__main__":
    main()
