"""The flows that a scenario's traffic comes to, as arrays."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

MAX_FLOWS = 20_000_000
BACKGROUND_PORT, INCAST_PORT = 100, 200  # by which the HPCC simulator's tools tell flows apart
NONE = -1

Ints = NDArray[np.int64]


class Drawn(NamedTuple):
    """The flows of one item of traffic."""

    start_ps: Ints
    src: Ints
    dst: Ints
    size_bytes: Ints
    dport: Ints | int = BACKGROUND_PORT
    priority: Ints | None = None  # by default the item's
    # A row for each flow: the others of this item that must finish first, or else all `NONE`.
    awaits: Ints | None = None


class Gates(NamedTuple):
    """A gate opens `delay_ps` after the last of its flows has finished."""

    delay_ps: Ints
    planned_ps: Ints  # if it opens later than this, what waits for it starts as much later
    # Pairs of a flow and a gate that waits for it, in the flows' order.
    flow: Ints
    gate: Ints


@dataclass(frozen=True)
class Flows:
    """In order of their earliest start. A flow's id is its place."""

    start_ps: Ints
    src: Ints
    dst: Ints
    size_bytes: Ints
    sport: Ints
    dport: NDArray[np.uint16]  # the HPCC simulator's; RoCE has its own
    priority: NDArray[np.uint8]
    limit_bps: Ints  # on the wire, or 0
    job: NDArray[np.int32]  # its place in `jobs`, or `NONE`
    gate: NDArray[np.int32]  # that it waits for, or `NONE`
    jobs: tuple[str, ...]
    gates: Gates

    def __len__(self) -> int:
        return len(self.src)
