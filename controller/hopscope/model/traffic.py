"""The three kinds of traffic in a scenario, and the flows that they come to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Discriminator, Field, PlainSerializer, PlainValidator, PositiveInt, Tag

from hopscope.model import units
from hopscope.model.documents import Section, Size, Time, at, folder_of
from hopscope.model.references import Period
from hopscope.model.topology import Topology
from hopscope.model.workloads import MAX_FLOW_BYTES, SizeDistribution, resolve_distribution

MAX_FLOWS = 20_000_000
_FIRST_PORT = 10_000
_PORTS = 65_536 - _FIRST_PORT
_SEED_STREAM = 1

Ints = NDArray[np.int64]
_Drawn = tuple[Ints, Ints, Ints, Ints]  # start, source, destination, size
_FlowSize = Annotated[Size, Field(alias="size", ge=1, le=MAX_FLOW_BYTES)]


def _others(random: np.random.Generator, hosts: int, excluded: Ints) -> Ints:
    return (excluded + random.integers(1, hosts, len(excluded))) % hosts


class Workload(Period):
    """Every host starts flows at Poisson times, each to another host chosen uniformly."""

    workload: Annotated[
        SizeDistribution,
        PlainValidator(lambda value, info: resolve_distribution(value, folder_of(info))),
        PlainSerializer(SizeDistribution.to_data),
    ]
    load: float = Field(gt=0, le=1)  # payload, over the host's line rate

    def check(self, topology: Topology) -> None:
        """It names no node."""

    def _flows_per_host(self, topology: Topology, duration_ps: int) -> NDArray[np.float64]:
        ports = topology.ports[: len(topology.hosts)]
        rates = np.array([sum(port.link.rate_bps for port in host) for host in ports], float)
        seconds = (self.end_ps(duration_ps) - self.start_ps) / units.SECOND
        return np.asarray(rates * self.load * seconds / 8 / self.workload.mean_bytes)

    def expected_flows(self, topology: Topology, duration_ps: int) -> float:
        return float(self._flows_per_host(topology, duration_ps).sum())

    def draw(self, topology: Topology, duration_ps: int, random: np.random.Generator) -> _Drawn:
        counts = random.poisson(self._flows_per_host(topology, duration_ps))
        src = np.repeat(np.arange(len(counts)), counts)
        start = random.integers(self.start_ps, self.end_ps(duration_ps), len(src))
        return start, src, _others(random, len(counts), src), self.workload.sample(random, len(src))


class Incast(Period):
    """Senders chosen at random all start a flow to one receiver: once, or periodically."""

    incast: PositiveInt
    size_bytes: _FlowSize
    every_ps: Time | None = Field(None, alias="every", gt=0)
    dst: str | None = None  # by default another at random each time

    def check(self, topology: Topology) -> None:
        with at("incast"):
            if self.incast >= len(topology.hosts):
                raise ValueError(
                    f"{self.incast} senders and a receiver are more than "
                    f"the topology's {len(topology.hosts)} hosts"
                )
        with at("dst"):
            if self.dst is not None:
                topology.host(self.dst)

    def _times(self, duration_ps: int) -> range:
        return range(self.start_ps, self.end_ps(duration_ps), self.every_ps or duration_ps)

    def expected_flows(self, topology: Topology, duration_ps: int) -> float:
        return len(self._times(duration_ps)) * self.incast

    def draw(self, topology: Topology, duration_ps: int, random: np.random.Generator) -> _Drawn:
        times = np.array(self._times(duration_ps), np.int64)
        hosts = len(topology.hosts)
        receivers = random.integers(0, hosts, len(times))
        if self.dst is not None:
            receivers[:] = topology.host(self.dst)
        dst = np.repeat(receivers, self.incast)
        steps = np.concatenate(
            [random.choice(hosts - 1, self.incast, replace=False) for _ in times]
        )
        src = (dst + 1 + steps) % hosts
        return np.repeat(times, self.incast), src, dst, np.full(len(dst), self.size_bytes)


class Flow(Section):
    src: str
    dst: str
    size_bytes: _FlowSize
    start_ps: Time = Field(0, alias="start")
    count: PositiveInt = 1

    def check(self, topology: Topology) -> None:
        with at("src"):
            topology.host(self.src)
        with at("dst"):
            topology.host(self.dst)
            if self.src == self.dst:
                raise ValueError(f"a flow from {self.src} to itself")

    def expected_flows(self, topology: Topology, duration_ps: int) -> float:
        return self.count

    def draw(self, topology: Topology, duration_ps: int, random: np.random.Generator) -> _Drawn:
        row = (self.start_ps, topology.host(self.src), topology.host(self.dst), self.size_bytes)
        start, src, dst, size = (np.full(self.count, value) for value in row)
        return start, src, dst, size


def _kind(value: Any) -> str:
    """By the kind that knows the most of its keys, so that a misspelt one gets its own message."""
    if not isinstance(value, Mapping):
        return type(value).__name__ if isinstance(value, Workload | Incast) else "Flow"
    kinds: list[type[Section]] = [Flow, Workload, Incast]
    return max(kinds, key=lambda kind: len(value.keys() & kind.known_keys())).__name__


Traffic = Annotated[
    Annotated[Workload, Tag("Workload")]
    | Annotated[Incast, Tag("Incast")]
    | Annotated[Flow, Tag("Flow")],
    Discriminator(_kind),
]


@dataclass(frozen=True)
class Flows:
    """In order of their start. A flow's id is its place."""

    start_ps: Ints
    src: Ints
    dst: Ints
    size_bytes: Ints
    sport: Ints

    def __len__(self) -> int:
        return len(self.src)


def _source_ports(src: Ints, dst: Ints) -> Ints:
    """Counted for both directions of a pair at once, so that no flow looks like another's ACKs."""
    pair = np.minimum(src, dst) << 32 | np.maximum(src, dst)
    order = np.argsort(pair, kind="stable")
    ports = np.empty_like(pair)
    ports[order] = np.arange(len(pair)) - np.searchsorted(pair[order], pair[order])
    return np.asarray(_FIRST_PORT + ports % _PORTS)


def draw_flows(
    traffic: Sequence[Workload | Incast | Flow], topology: Topology, duration_ps: int, seed: int
) -> Flows:
    """Each item has its own random stream, so adding one leaves the others' flows as they were."""
    drawn = [
        item.draw(topology, duration_ps, np.random.default_rng([seed, _SEED_STREAM, number]))
        for number, item in enumerate(traffic)
    ]
    columns = [np.concatenate([np.zeros(0, np.int64), *(d[i] for d in drawn)]) for i in range(4)]
    order = np.argsort(columns[0], kind="stable")
    start, src, dst, size = (column[order] for column in columns)
    return Flows(start, src, dst, size, _source_ports(src, dst))
