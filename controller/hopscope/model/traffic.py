"""The items of a scenario's traffic: workloads, incasts and single flows."""

import math
from abc import abstractmethod
from collections.abc import Iterator
from typing import Annotated, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PlainSerializer,
    PlainValidator,
    PositiveInt,
    model_validator,
)

from hopscope.model import units
from hopscope.model.documents import Rate, Section, Size, Time, WrongAt, at, folder_of
from hopscope.model.flows import INCAST_PORT, MAX_FLOW_BYTES, Drawn, Ints
from hopscope.model.references import Period
from hopscope.model.schemes import Scheme
from hopscope.model.shortest_paths import Demand, ShortestPaths
from hopscope.model.topology import MAX_RATE_BPS, MIN_RATE_BPS, Topology, check_name
from hopscope.model.workloads import SizeDistribution, resolve_distribution

FlowSize = Annotated[Size, Field(alias="size", ge=1, le=MAX_FLOW_BYTES)]
_JobName = Annotated[str, AfterValidator(check_name)]


class Item(Section):
    """What each kind of traffic has."""

    start_ps: Time = Field(0, alias="start")
    """When its first flow may start."""
    priority: int | None = Field(None, ge=0, le=7)
    """The priority of its flows, from 0 to 7. The default is 0, or 3 under the profile
    `hpcc-sim`."""
    limit_bps: Rate | None = Field(None, alias="limit", ge=MIN_RATE_BPS, le=MAX_RATE_BPS)
    """A rate limit for each of its flows."""
    cc: Scheme | None = None
    """The congestion control of its flows, in place of the scenario's."""
    job: _JobName | None = None
    """The name of the job that its flows belong to."""
    after: Annotated[
        tuple[str, ...], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
    ] = ()
    """The jobs that must finish before it starts."""
    delay_ps: Time = Field(0, alias="delay", le=86_400 * units.SECOND)
    """How long it waits once those jobs have finished."""

    @model_validator(mode="after")
    def _delay_follows_something(self) -> Self:
        if self.delay_ps and not self.after:
            raise WrongAt(
                ("delay",), "it counts from the jobs in `after`; use `start` without them"
            )
        return self

    def job_name(self, number: int) -> str | None:
        """`number` is the item's place in the traffic."""
        return self.job

    def check(self, topology: Topology) -> None:
        """Raises ValueError if it does not fit the topology."""

    @abstractmethod
    def expected_flows(self, topology: Topology, duration_ps: int) -> float: ...

    @abstractmethod
    def draw(self, topology: Topology, duration_ps: int, random: np.random.Generator) -> Drawn: ...


def _others(random: np.random.Generator, hosts: int, excluded: Ints) -> Ints:
    return (excluded + random.integers(1, hosts, len(excluded))) % hosts


def _host_rates_bps(topology: Topology) -> NDArray[np.float64]:
    ports = topology.ports[: len(topology.hosts)]
    return np.array([sum(port.link.rate_bps for port in host) for host in ports], float)


class SteadyItem(Period, Item):
    """Traffic that can go on at a `load`: payload, as a share of the rate that `of` names."""

    load: float | None = Field(None, gt=0, le=1)
    """Repeats it at Poisson times, so that its payload is this share of the rate that `of`
    names."""
    of: Literal["hosts", "fabric"] | None = None
    """What `load` is a share of: the links of the `hosts`, as by default, or the busiest links of
    the `fabric`."""

    @model_validator(mode="after")
    def _of_has_a_load(self) -> Self:
        if self.of and self.load is None:
            raise WrongAt(("of",), "it says what `load` is a share of, and there is no `load`")
        return self

    @property
    def period_ps(self) -> int | None:
        """Its flows start at multiples of this from its start. None if it does not go on."""
        return 1 if self.load else None

    def slices(self, topology: Topology, duration_ps: int, flows: int) -> Iterator[Self]:
        """Items that follow each other, each of about so many flows, and together do as it does."""
        assert self.period_ps
        periods = -(-(self.end_ps(duration_ps) - self.start_ps) // self.period_ps)
        count = min(max(math.ceil(self.expected_flows(topology, duration_ps) / flows), 1), periods)
        load = {"load": self.host_load(topology), "of": None} if self.load else {}
        for number in range(count):
            start_ps, stop_ps = (
                self.start_ps + n * periods // count * self.period_ps for n in (number, number + 1)
            )
            period = {"start_ps": start_ps, "stop_ps": min(stop_ps, self.end_ps(duration_ps))}
            yield self.model_copy(update=load | period)

    @abstractmethod
    def full_demand(self, topology: Topology) -> Demand:
        """At the whole of the hosts' rates."""

    def host_load(self, topology: Topology) -> float:
        """As a share of the hosts' rates; 0 if it does not go on."""
        load = self.load or 0
        if self.of == "fabric":
            load /= float(
                ShortestPaths(topology).link_loads(self.full_demand(topology)).share.max()
            )
        return load

    def _offered_bytes(self, topology: Topology, duration_ps: int) -> NDArray[np.float64]:
        """What each host could send in its time."""
        seconds = (self.end_ps(duration_ps) - self.start_ps) / units.SECOND
        return np.asarray(_host_rates_bps(topology) * seconds / 8)


class Workload(SteadyItem):
    """Every host starts flows at Poisson times, each to another host chosen uniformly."""

    # It comes first, since `workload` reads it. A stored scenario has the sizes in bytes.
    unit_bytes: Size | None = Field(None, alias="unit", gt=0, exclude=True)
    """The bytes that a size of 1 stands for in a CDF file. The default is 1; but in a file of three
    columns whose sizes end at a million or less, as pFabric's do, it is 1460."""
    workload: Annotated[
        SizeDistribution,
        PlainValidator(
            lambda value, info: resolve_distribution(
                value, folder_of(info), info.data.get("unit_bytes")
            )
        ),
        PlainSerializer(SizeDistribution.to_data),
    ]
    """The distribution of flow sizes: `websearch`, `hadoop`, `storage`, or the path of a CDF
    file."""
    load: float = Field(gt=0, le=1)
    """Its payload, as a share of the rate that `of` names."""

    def full_demand(self, topology: Topology) -> Demand:
        hosts = len(topology.hosts)
        return Demand(_host_rates_bps(topology) / (hosts - 1), np.ones(hosts))

    def _flows_per_host(self, topology: Topology, duration_ps: int) -> NDArray[np.float64]:
        offered_bytes = self._offered_bytes(topology, duration_ps) * self.host_load(topology)
        return offered_bytes / self.workload.mean_bytes

    def expected_flows(self, topology: Topology, duration_ps: int) -> float:
        return float(self._flows_per_host(topology, duration_ps).sum())

    def draw(self, topology: Topology, duration_ps: int, random: np.random.Generator) -> Drawn:
        counts = random.poisson(self._flows_per_host(topology, duration_ps))
        src = np.repeat(np.arange(len(counts)), counts)
        start = random.integers(self.start_ps, self.end_ps(duration_ps), len(src))
        dst = _others(random, len(counts), src)
        return Drawn(start, src, dst, self.workload.sample(random, len(src)))


class Incast(SteadyItem):
    """Senders chosen at random all start a flow to one receiver: once, or again and again.

    With a `load` they do so at Poisson times.
    """

    incast: PositiveInt
    """The number of senders, which are chosen at random."""
    size_bytes: FlowSize
    """What each sender sends."""
    every_ps: Time | None = Field(None, alias="every", gt=0)
    """Repeats it with this period."""
    dst: str | None = None
    """The receiver. By default it is chosen at random each time."""

    def check(self, topology: Topology) -> None:
        if self.load and self.every_ps:
            raise WrongAt(("load",), "give `every` or `load`, not both")
        with at("incast"):
            if self.incast >= len(topology.hosts):
                raise ValueError(
                    f"{self.incast} senders and a receiver are more than "
                    f"the topology's {len(topology.hosts)} hosts"
                )
        with at("dst"):
            if self.dst is not None:
                topology.host(self.dst)

    def full_demand(self, topology: Topology) -> Demand:
        hosts = len(topology.hosts)
        received = np.full(hosts, 1 / hosts)
        if self.dst is not None:
            received = 1.0 * (np.arange(hosts) == topology.host(self.dst))
        return Demand(np.full(hosts, _host_rates_bps(topology).sum() / (hosts - 1)), received)

    def host_load(self, topology: Topology) -> float:
        if self.every_ps is None:
            return super().host_load(topology)
        rate_bps = self.incast * self.size_bytes * 8 * units.SECOND / self.every_ps
        return rate_bps / float(_host_rates_bps(topology).sum())

    @property
    def period_ps(self) -> int | None:
        return self.every_ps or super().period_ps

    def _times(self, duration_ps: int) -> range:
        return range(self.start_ps, self.end_ps(duration_ps), self.every_ps or duration_ps)

    def expected_flows(self, topology: Topology, duration_ps: int) -> float:
        if self.load is None:
            return len(self._times(duration_ps)) * self.incast
        offered_bytes = float(self._offered_bytes(topology, duration_ps).sum())
        return offered_bytes * self.host_load(topology) / self.size_bytes

    def draw(self, topology: Topology, duration_ps: int, random: np.random.Generator) -> Drawn:
        times = np.array(self._times(duration_ps), np.int64)
        if self.load is not None:
            count = random.poisson(self.expected_flows(topology, duration_ps) / self.incast)
            times = random.integers(self.start_ps, self.end_ps(duration_ps), count)
        hosts = len(topology.hosts)
        receivers = random.integers(0, hosts, len(times))
        if self.dst is not None:
            receivers[:] = topology.host(self.dst)
        dst = np.repeat(receivers, self.incast)
        choices = [random.choice(hosts - 1, self.incast, replace=False) for _ in times]
        steps = np.array(choices, np.int64).ravel()
        src = (dst + 1 + steps) % hosts
        size = np.full(len(dst), self.size_bytes)
        return Drawn(np.repeat(times, self.incast), src, dst, size, INCAST_PORT)


class Flow(Item):
    src: str
    """The sending host."""
    dst: str
    """The receiving host."""
    size_bytes: FlowSize
    """The bytes of payload."""
    count: PositiveInt = 1
    """The number of such flows."""

    def check(self, topology: Topology) -> None:
        with at("src"):
            topology.host(self.src)
        with at("dst"):
            topology.host(self.dst)
            if self.src == self.dst:
                raise ValueError(f"a flow from {self.src} to itself")

    def expected_flows(self, topology: Topology, duration_ps: int) -> float:
        return self.count

    def draw(self, topology: Topology, duration_ps: int, random: np.random.Generator) -> Drawn:
        row = (self.start_ps, topology.host(self.src), topology.host(self.dst), self.size_bytes)
        start, src, dst, size = (np.full(self.count, value) for value in row)
        return Drawn(start, src, dst, size)
