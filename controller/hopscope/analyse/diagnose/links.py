"""A link that lost packets: its epochs, its counters, those packets, and the causes they get."""

from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hopscope.analyse import flow_keys
from hopscope.analyse.layout import Way
from hopscope.model.flow_key import Words
from hopscope.model.flows import Ints

Mask = NDArray[np.bool_]
Columns = dict[str, NDArray[Any]]


class Cause(IntEnum):
    QUEUED = -2  # missing from a run that has not drained, and perhaps still in a queue
    OPEN = -1  # not yet judged
    CONGESTION = 0
    PAUSE = 1
    UNKNOWN = 2
    RANDOM = 3
    BLACKHOLE = 4
    LOOP = 5
    LINK_DOWN = 6
    MTU = 7
    ACL = 8
    SWITCH_DOWN = 9
    FLAPPING = 10

    @property
    def word(self) -> str:
        return self.name.lower().replace("_", "-")

    @property
    def is_fault(self) -> bool:
        return self >= Cause.RANDOM


@dataclass(eq=False)
class Link:
    """Each packet gets a `cause`. So do those that a digest or a counter could only count."""

    number: int | None  # None: no digest covers these losses, and they come from ports' counters
    way: Way
    region: list[str]  # the blackboxes that it leads into
    ends_at_switch: bool  # one of ours
    has_hidden_queue: bool  # It passes a queue whose drops nobody counts.
    reorders: bool  # A flow may cross it out of order, and only in part.
    epochs: Columns
    packets: Columns  # in the order in which they were sent
    cause: Ints = field(init=False)
    # By cause and epoch: the packets that the switches counted, and that are still to be named.
    counted: dict[Cause, Ints] = field(default_factory=dict)
    unlisted: dict[Cause, Ints] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.cause = np.full(len(self.packets["epoch"]), Cause.OPEN, np.int64)

    def __str__(self) -> str:
        return f"{self.source} -> {self.target}"

    @property
    def source(self) -> str:
        return self.way.source

    @property
    def target(self) -> str:
        return self.way.target

    @property
    def wire(self) -> frozenset[str]:
        """Its two ends, which it shares with the link of the other direction."""
        return frozenset(self.way[:2])

    @cached_property
    def row(self) -> Ints:
        """Each packet's place in `epochs`."""
        return np.searchsorted(self.epochs["epoch"], self.packets["epoch"])

    @cached_property
    def keys(self) -> Words:
        return flow_keys.pack(self.packets)

    @cached_property
    def flow(self) -> Ints:
        """A number for each packet's flow."""
        return np.unique(self.keys, axis=0, return_inverse=True)[1].ravel()

    @cached_property
    def flow_epoch(self) -> Ints:
        """A number for each packet's flow and epoch."""
        return np.unique(self.flow * len(self.epochs["epoch"]) + self.row, return_inverse=True)[1]

    @cached_property
    def dark(self) -> Mask:
        """For each packet: nothing of its flow crossed the link in its epoch."""
        lost = self.packets["lost_of_flow"]
        offered, arrived = self.packets["offered"], self.packets["arrived"]
        if not self.ends_at_switch:
            return np.asarray((offered > 0) & (lost >= offered))
        # What a switch drops by its tables is in its flowset all the same.
        by_tables = (self.epochs["denied"] + self.epochs["drop_no_route"])[self.row] > 0
        refused = (arrived == 0) | (by_tables & (arrived > 0) & (lost >= arrived))
        # What a queue still holds is in no flowset beyond it.
        rest_bytes = (offered - lost) * self.packets["mean_bytes"]
        vanished = (arrived == 0) & (rest_bytes > self.epochs["max_queue_bytes"][self.row])
        return np.asarray(np.where(offered > 0, (lost >= offered) | vanished, refused))

    @property
    def open(self) -> Mask:
        return np.asarray(self.cause == Cause.OPEN)

    def by_epoch(self, chosen: Mask) -> Ints:
        return np.bincount(self.row[chosen], minlength=len(self.epochs["epoch"]))

    @property
    def unexplained(self) -> Ints:
        """By epoch: the lost packets that have no cause yet, and that no counter stands for."""
        settled = sum((*self.counted.values(), *self.unlisted.values()), self.by_epoch(~self.open))
        return np.asarray(np.maximum(self.epochs["lost"] - settled, 0) * self.epochs["known"])

    def best(self, among: Mask, most: Ints, *scores: NDArray[Any]) -> Mask:
        """At `most` so many in each epoch, by the first score and then the next."""
        places = np.flatnonzero(among)
        order = places[
            np.lexsort([*(-s[places].astype(float) for s in scores[::-1]), self.row[places]])
        ]
        rank = np.arange(len(order)) - np.searchsorted(self.row[order], self.row[order])
        chosen = np.zeros_like(among)
        chosen[order[rank < most[self.row[order]]]] = True
        return chosen

    def add_unlisted(self, cause: Cause, packets: Ints) -> None:
        if packets.any():
            self.unlisted[cause] = self.unlisted.get(cause, 0) + packets
