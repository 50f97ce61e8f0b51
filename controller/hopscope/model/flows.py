"""The flows that a scenario's traffic comes to, as arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

MAX_FLOW_BYTES = 10**15
MAX_FLOWS = 2_000_000_000
MAX_LISTED_FLOWS = 20_000_000  # of the items that are not drawn as a stream
MAX_WAITS = 80_000_000  # of steps for events, in one item
BACKGROUND_PORT, INCAST_PORT = 100, 200  # by which the HPCC simulator's tools tell flows apart
NONE = -1

Ints = NDArray[np.int64]


class Event(IntEnum):
    """What a step of a job can wait for. A run stores its name in lower case."""

    STOP = 0  # of another step
    START = 1
    ACK = 2  # A flow's sender has its last ACK.
    ARRIVAL = 3  # Its receiver has all of it.


class Steps(NamedTuple):
    """A step is ready after `needed` of its events, then takes its turn at its processor, and lasts
    `delay_ps`. Flows start as it stops. One without a host joins what several hosts see."""

    host: Ints
    processor: Ints  # of that host, or `NONE`
    delay_ps: Ints
    needed: Ints
    iteration: Ints  # from 1
    name: Ints  # its place among the graph's names, or `NONE`


class Waits(NamedTuple):
    step: Ints
    event: Ints
    source: Ints  # a step or a flow


class Graph(NamedTuple):
    """How one item's flows depend on each other. Steps and flows go by their places in the item."""

    steps: Steps
    waits: Waits
    names: Sequence[str]
    step_of_flow: Ints  # that it waits for, or `NONE`


class Drawn(NamedTuple):
    """The flows of one item of traffic."""

    start_ps: Ints
    src: Ints
    dst: Ints
    size_bytes: Ints
    dport: Ints | int = BACKGROUND_PORT
    priority: Ints | None = None  # by default the item's
    # A job's flows of one channel between two hosts share a connection. `NONE`: it has its own.
    channel: Ints | int = NONE
    iteration: Ints | int = 1
    graph: Graph | None = None


@dataclass(frozen=True)
class Flows:
    """Some of a scenario's flows. Their ids rise, and so do their earliest starts."""

    id: Ints
    start_ps: Ints
    src: Ints
    dst: Ints
    size_bytes: Ints
    sport: Ints
    dport: NDArray[np.uint16]  # the HPCC simulator's; RoCE has its own
    priority: NDArray[np.uint8]
    limit_bps: Ints  # on the wire, or 0
    job: NDArray[np.int32]  # its place among the scenario's jobs, or `NONE`
    gate: NDArray[np.int32]  # that it waits for, or `NONE`
    item: NDArray[np.int32]  # its place in the traffic
    listed: NDArray[np.int32]  # its place among the flows that are drawn at once, or `NONE`
    channel: NDArray[np.int32]
    iteration: NDArray[np.int32]
    connection: Ints  # the id of the first flow on it

    @property
    def spread(self) -> Ints:
        """It chooses among the sender's ports."""
        return np.where(self.channel == NONE, self.id, self.channel)

    def __len__(self) -> int:
        return len(self.src)

    def __getitem__(self, rows: Any) -> "Flows":
        return Flows(*(getattr(self, field.name)[rows] for field in fields(self)))

    @staticmethod
    def joined(parts: Sequence["Flows"]) -> "Flows":
        if len(parts) == 1:
            return parts[0]
        return Flows(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(Flows)))
