"""Notices sketches that are close to full, before they fail to decode."""

from typing import NamedTuple

import numpy as np

from hopscope.decode.epochs import Epoch
from hopscope.plan import tofino
from hopscope.plan.nodes import Plan

CLOSE_SHARE = 0.8


class Fullness(NamedTuple):
    """Of the fullest flowset, or the fullest digest."""

    key: str  # of its size among the telemetry's settings
    place: str
    held: int
    capacity: int
    compiled_in: bool = False  # its size, as on a Tofino
    is_wide: bool = False  # and of another size than the narrow one

    def __str__(self) -> str:
        sketch = "flowset of" if self.key == "flows" else "digest of"
        state = "close to full" if self.held <= self.capacity else "full"
        setting = "wide-" * self.is_wide + self.key
        advice = f"Raise telemetry.{setting} from {self.capacity:,}, or shorten the epoch."
        return (
            f"the {sketch} {self.place} is {state}: it held {self.held:,} {self.key} in one epoch, "
            f"which is {self.held / self.capacity:.0%} of what it is sized for. "
            + ("Shorten the epoch, or compile a larger profile." if self.compiled_in else advice)
        )


def fullest(plan: Plan, epoch: Epoch) -> list[Fullness]:
    if plan.capacity is None:
        return []
    found = []
    flowsets = []
    for flowset in epoch.flowsets:
        node = plan.nodes[flowset.node]
        room = plan.capacity.wide_flows if flowset.is_wide else plan.capacity.flows
        if node.chip:
            room = max(tofino.most_flows(node.chip, plan.capacity.failure_rate), 1)
        place = f"pipe {flowset.pipe} of {node.name}" if node.chip else node.name
        kind = node.chip is not None, flowset.is_wide and plan.capacity.wide_differs
        flowsets.append(Fullness("flows", place, flowset.flows.held, room, *kind))
    if flowsets:
        found.append(max(flowsets, key=lambda flowset: flowset.held / flowset.capacity))
    for rows in epoch.rows:
        if rows.table == "link_epochs":
            held = sum(np.asarray(rows.columns[name]) for name in ("lost", "intended", "extra"))
            link = plan.links[np.asarray(rows.columns["link"])[np.argmax(held)]]
            place = f"{plan.nodes[link.source].name}:{plan.nodes[link.target].name}"
            room, rate = plan.capacity.least("losses"), plan.capacity.failure_rate
            fixed = any(n.chip and tofino.most_losses(n.chip, rate) == room for n in plan.nodes)
            is_wide = plan.capacity.expects_narrow and room < plan.capacity.losses
            found.append(Fullness("losses", place, int(np.max(held)), room, fixed, is_wide))
    return found


def close_to_full(plan: Plan, epoch: Epoch) -> list[Fullness]:
    return [
        flowset
        for flowset in fullest(plan, epoch)
        if flowset.held >= CLOSE_SHARE * flowset.capacity
    ]
