"""What the traffic items of a training job share: ranks on hosts, channels, and iterations."""

from abc import abstractmethod
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, PlainValidator, PositiveInt, PrivateAttr, model_validator

from hopscope.model import units
from hopscope.model.documents import Size, Time, WrongAt, at
from hopscope.model.flows import Drawn, Ints
from hopscope.model.jobs.channels import Channels
from hopscope.model.jobs.graphs import GraphBuilder
from hopscope.model.topology import Topology
from hopscope.model.traffic import Item

MAX_CHANNELS = 256


def _members(value: Any) -> str | int | tuple[Any, ...]:
    if isinstance(value, list | tuple):
        return tuple(_members(v) if isinstance(v, list | tuple) else str(v) for v in value)
    if str(value).isdecimal():
        return int(value)
    if value != "all":
        raise ValueError("give a list of hosts, how many to take from the first, or `all`")
    return "all"


Members = Annotated[Any, PlainValidator(_members)]


def member_hosts(members: Any, topology: Topology) -> Ints:
    """Raises ValueError."""
    if isinstance(members, tuple):
        found = []
        for number, name in enumerate(members):
            with at(number):
                if isinstance(name, tuple):
                    raise ValueError("give either hosts or lists of hosts, and not both")
                found.append(topology.host(str(name)))
        return np.array(found, np.int64)
    hosts = len(topology.hosts)
    if members != "all" and members > hosts:
        raise ValueError(f"the topology has only {hosts} hosts")
    return np.arange(hosts if members == "all" else members)


class Measure(NamedTuple):
    """What nccl-tests would call an item."""

    collective: str
    algorithm: str
    ranks: int  # of each group
    size_bytes: int  # of the whole vector


class JobItem(Item):
    KEY: ClassVar[str]

    placement: Literal["packed", "strided", "random"] = "packed"
    """How ranks get their hosts. `packed` takes the hosts in order, and `random` shuffles them by
    the seed. With `strided`, the groups take one host each in turn."""
    algorithm: str | None = None
    """`ring`, `tree` or `halving-doubling`; or for an all-to-all, `direct` or `pairwise`. The
    default is `ring`, or `direct`."""
    channels: PositiveInt | None = Field(None, le=MAX_CHANNELS)
    """The number of parallel connections that share each transfer. By default there is one for each
    of a host's ports, and a ring or a tree has that many for each GPU of a server."""
    chunk_bytes: Size | None = Field(None, alias="chunk", gt=0)
    """The most bytes in one message of a ring or a tree. By default they are cut so that the links
    stay busy."""
    iterations: PositiveInt = Field(1, le=1_000_000)
    """How often it runs. Each rank goes on as soon as its own part is done."""
    compute_ps: Time = Field(0, alias="compute", le=86_400 * units.SECOND)
    """How long each rank computes between two iterations."""

    _messages: int = PrivateAttr(0)

    @model_validator(mode="after")
    def _computes_between_iterations(self) -> Self:
        if self.compute_ps and self.iterations == 1:
            raise WrongAt(("compute",), "it comes between two iterations, so give `iterations` too")
        return self

    def job_name(self, number: int) -> str:
        return self.job or f"{self.KEY}-{number}"

    def measure(self, topology: Topology) -> Measure | None:
        """None unless it is one collective."""
        return None

    @abstractmethod
    def _add_iteration(self, channels: Channels, random: np.random.Generator) -> tuple[Ints, Ints]:
        """Gives the steps with which each rank enters and leaves it. Raises ValueError."""

    def _built(
        self, topology: Topology, random: np.random.Generator
    ) -> tuple[GraphBuilder, tuple[Ints, Ints]]:
        channels = Channels(GraphBuilder(), topology, self.channels, self.chunk_bytes)
        return channels.builder, self._add_iteration(channels, random)

    def check(self, topology: Topology) -> None:
        builder, _ = self._built(topology, np.random.default_rng(0))
        with at("iterations"):
            builder.check_repeats(self.iterations)
        self._messages = builder.message_count * self.iterations

    def expected_flows(self, topology: Topology, duration_ps: int) -> float:
        return self._messages

    def draw(self, topology: Topology, duration_ps: int, random: np.random.Generator) -> Drawn:
        builder, turns = self._built(topology, random)
        return builder.build(self.start_ps, self.iterations, self.compute_ps, turns)
