"""Ring all-reduce and all-to-all, as items of traffic."""

from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field, PlainValidator

from hopscope.model.documents import at
from hopscope.model.flows import NONE, Drawn, Ints
from hopscope.model.topology import Topology
from hopscope.model.traffic import FlowSize, Item


def _members(value: Any) -> str | int | tuple[str, ...]:
    if isinstance(value, list | tuple):
        return tuple(map(str, value))
    if str(value).isdecimal():
        return int(value)
    if value != "all":
        raise ValueError("give a list of hosts, how many to take from the first, or `all`")
    return "all"


_Members = Annotated[Any, PlainValidator(_members)]


class _Collective(Item):
    KEY: ClassVar[str]

    members: _Members
    size_bytes: FlowSize
    """The size of the vector to reduce, or what each host sends to each other in an all-to-all."""

    def job_name(self, number: int) -> str:
        return self.job or f"{self.KEY}-{number}"

    def ranks(self, topology: Topology) -> Ints:
        if isinstance(self.members, tuple):
            return np.array([topology.host(name) for name in self.members], np.int64)
        hosts = len(topology.hosts)
        if self.members != "all" and self.members > hosts:
            raise ValueError(f"the topology has only {hosts} hosts")
        return np.arange(hosts if self.members == "all" else self.members)

    def check(self, topology: Topology) -> None:
        with at(self.KEY):
            ranks = self.ranks(topology)
            if len(ranks) < 2 or len(np.unique(ranks)) < len(ranks):
                raise ValueError("it needs at least two hosts, each named once")


class AllReduce(_Collective):
    """`size` is the whole vector. In each step, each host sends one part of it to the next.

    A step waits for the host's own last one, and for the part that it is to pass on.
    """

    KEY = "all-reduce"

    members: _Members = Field(alias="all-reduce")
    """The hosts of the ring: a list, how many to take from the first, or `all`."""

    def expected_flows(self, topology: Topology, duration_ps: int) -> float:
        count = len(self.ranks(topology))
        return 2 * (count - 1) * count

    def draw(self, topology: Topology, duration_ps: int, random: np.random.Generator) -> Drawn:
        ranks = self.ranks(topology)
        count = len(ranks)
        step, rank = np.divmod(np.arange(2 * (count - 1) * count), count)
        part = (rank - step) % count
        size = np.maximum(self.size_bytes // count + (part < self.size_bytes % count), 1)
        awaits = (step[:, None] - 1) * count + (rank[:, None] - [0, 1]) % count
        awaits[step == 0] = NONE
        start = np.full(len(step), self.start_ps)
        return Drawn(start, ranks[rank], ranks[(rank + 1) % count], size, awaits=awaits)


class AllToAll(_Collective):
    """Each host sends `size` to each of the others, all at once."""

    KEY = "all-to-all"

    members: _Members = Field(alias="all-to-all")
    """The hosts that take part: a list, how many to take from the first, or `all`."""

    def expected_flows(self, topology: Topology, duration_ps: int) -> float:
        count = len(self.ranks(topology))
        return (count - 1) * count

    def draw(self, topology: Topology, duration_ps: int, random: np.random.Generator) -> Drawn:
        ranks = self.ranks(topology)
        count = len(ranks)
        shift, rank = np.divmod(np.arange(count, count * count), count)
        start, size = np.full(len(rank), self.start_ps), np.full(len(rank), self.size_bytes)
        return Drawn(start, ranks[rank], ranks[(rank + shift) % count], size)
