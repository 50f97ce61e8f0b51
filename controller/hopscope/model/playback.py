"""Recorded packets on their way back into a simulated fabric, and what its queues did with them."""

from enum import IntEnum
from typing import NamedTuple

import pyarrow as pa


class Fate(IntEnum):
    """A packet's tag, as in sim/record/player.h."""

    ARRIVES = 0
    LOST = 1  # at the first queue that is nearly full
    LOST_IN_QUEUE = 2
    LOST_ON_WIRE = 3
    LOST_ON_LINK = 4  # in its queue if that is nearly full, or else on its wire


class Watch(NamedTuple):
    """Which passages through queues are wanted. With an `every_ns` of 0 it is all of that time."""

    since_ns: int
    until_ns: int
    every_ns: int
    switch: str | None = None


class Played(NamedTuple):
    # `packet` (its row among those that were given), `switch`, `port`, `peer`, `enter_ps`, `bytes`,
    # and `leave_ps`, which is -1 if the queue refused it.
    passages: pa.Table
    counts: pa.Table  # the `packets` that each `switch` sent on each `port`
