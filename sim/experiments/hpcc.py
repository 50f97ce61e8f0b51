"""Redraws Figures 2.6 and 2.9 to 2.14 of the HPCC chapter of Yuliang Li's thesis.

They are Figures 6 and 9 to 14 of Li et al., SIGCOMM 2019. See docs/internals/experiments.md.
"""

import design_choices
import microbenchmarks
import workloads
from workbench import redraw

FIGURES = {
    "2.6": design_choices.rx_rate,
    "2.9": microbenchmarks.microbenchmarks,
    "2.10": workloads.testbed,
    "2.11": workloads.schemes,
    "2.12": workloads.flow_controls,
    "2.13": design_choices.reactions,
    "2.14": design_choices.additive_step,
}


if __name__ == "__main__":
    redraw(FIGURES, __doc__)
