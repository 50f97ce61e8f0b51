"""Notices sketches that are close to full, before they fail to decode."""

from typing import NamedTuple

import numpy as np

from hopscope.decode.epochs import Epoch
from hopscope.plan.sketches import Plan

CLOSE_SHARE = 0.8


class Fullness(NamedTuple):
    """Of the fullest flowset, or the fullest digest."""

    key: str  # of its size among the telemetry's settings
    place: str
    held: int
    capacity: int

    def __str__(self) -> str:
        sketch = "flowset of" if self.key == "flows" else "digest of"
        state = "close to full" if self.held <= self.capacity else "full"
        return (
            f"the {sketch} {self.place} is {state}: it held {self.held:,} {self.key} in one epoch, "
            f"which is {self.held / self.capacity:.0%} of what it is sized for. "
            f"Raise telemetry.{self.key} from {self.capacity:,}, or shorten the epoch."
        )


def close_to_full(plan: Plan, epoch: Epoch) -> list[Fullness]:
    if plan.capacity is None:
        return []
    found = []
    if fullest := max(epoch.flowsets, key=lambda own: own.flows.held, default=None):
        name = plan.nodes[fullest.node].name
        found.append(Fullness("flows", name, fullest.flows.held, plan.capacity.flows))
    for rows in epoch.rows:
        if rows.table == "link_epochs":
            held = sum(np.asarray(rows.columns[name]) for name in ("lost", "intended", "extra"))
            link = plan.links[np.asarray(rows.columns["link"])[np.argmax(held)]]
            place = f"{plan.nodes[link.source].name}:{plan.nodes[link.target].name}"
            found.append(Fullness("losses", place, int(np.max(held)), plan.capacity.losses))
    return [own for own in found if own.held >= CLOSE_SHARE * own.capacity]
