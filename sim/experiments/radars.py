"""Redraws the figures of the FlowRadar and LossRadar chapters of Yuliang Li's thesis.

See docs/internals/experiments.md.
"""

import flipped_rules
import flow_capacity
import loss_causes
import recovery
from workbench import redraw

FIGURES = {
    "4.3": flow_capacity.memory,
    "4.5": flow_capacity.extra_flows,
    "5.8": loss_causes.digest_sizes,
    "5.9": loss_causes.accuracy,
    "5.10": recovery.from_blackhole,
    "5.11": recovery.from_random_drops,
    "5.7.4": flipped_rules.candidates,
}

if __name__ == "__main__":
    redraw(FIGURES, __doc__, keeps_drops=True)
