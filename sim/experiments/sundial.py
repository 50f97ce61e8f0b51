"""Redraws the figures of the Sundial paper. See docs/internals/experiments.md."""

import clock_bounds
import counter_skew
from workbench import redraw

FIGURES = {
    "3.18": clock_bounds.without_failures,
    "3.19": clock_bounds.through_a_failure,
    "3.20": clock_bounds.blast_radius,
    "3.21": clock_bounds.each_technique,
    "epochs": counter_skew.disagreement,
}

if __name__ == "__main__":
    redraw(FIGURES, __doc__, keeps_drops=True)
