"""The keys of a topology that choose a generator, and size it."""

from typing import Annotated

from pydantic import BeforeValidator, Field, NonNegativeInt, PositiveInt

from hopscope.model import direct_networks, generators, units
from hopscope.model.documents import Rate, Section, Time, WrongAt
from hopscope.model.topology import MAX_HOST_PORTS, MAX_RATE_BPS, MAX_SWITCH_PORTS, Topology

_MAX_DIMENSIONS = 15

_Sizes = Annotated[
    tuple[PositiveInt, ...],
    BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value]),
]


class LeafSpine(Section):
    leaves: PositiveInt
    """The number of leaf switches."""
    spines: PositiveInt
    """The number of spine switches. Each has a link to each leaf."""
    hosts: PositiveInt
    """The number of hosts on each leaf."""


class Clos(Section):
    pods: PositiveInt
    """The number of pods."""
    tors: PositiveInt
    """The number of top-of-rack switches in each pod."""
    aggs: PositiveInt
    """The number of aggregation switches in each pod."""
    cores: PositiveInt
    """The number of core switches, which each pod's aggregation switches share out."""
    hosts: PositiveInt
    """The number of hosts on each top-of-rack switch."""


class Rail(Section):
    servers: PositiveInt
    """The number of servers."""
    gpus: int = Field(8, ge=2)
    """The number of GPUs in each server. Each is a host, with a NIC of its own."""
    leaf_servers: PositiveInt | None = Field(None, alias="leaf-servers")
    """The number of servers whose GPUs of one number share a leaf. By default it is the most, up to
    32, that divides `servers`."""
    spines: PositiveInt | None = None
    """The number of spine switches, by default `leaf-servers`. Each has a link to each leaf."""
    server_rate_bps: Rate | None = Field(None, alias="server-rate")
    """The rate of a GPU's link to its server's switch. By default it is 9 times `rate`, as NVLink 4
    is beside a NIC of 400 Gbit/s."""
    server_delay_ps: Time | None = Field(None, alias="server-delay")
    """The one-way delay of that link, by default `delay`."""

    def generate(self, cabling: generators.Cabling, ratio: float | None) -> Topology:
        per_leaf = self.leaf_servers or max(n for n in range(1, 33) if self.servers % n == 0)
        rate_bps = self.server_rate_bps or min(9 * cabling.rate_bps, MAX_RATE_BPS)
        if rate_bps <= cabling.rate_bps:
            raise WrongAt(("rail", "server-rate"), "it is not above the NICs' `rate`")
        delay_ps = cabling.delay_ps if self.server_delay_ps is None else self.server_delay_ps
        inside = generators.Cabling(rate_bps, rate_bps, delay_ps)
        return generators.rail(
            self.servers, self.gpus, per_leaf, self.spines or per_leaf, inside, cabling, ratio
        )


class Lattice(Section):
    dimensions: PositiveInt | None = Field(None, le=_MAX_DIMENSIONS)
    """The number of dimensions. A list of sizes needs none."""
    size: _Sizes = Field(min_length=1, max_length=_MAX_DIMENSIONS)
    """The number of switches along each dimension, or a list with one for each."""
    hosts: PositiveInt
    """The number of hosts on each switch."""

    def sizes(self, key: str) -> tuple[int, ...]:
        if len(self.size) == 1:
            return self.size * (self.dimensions or 1)
        if self.dimensions not in (None, len(self.size)):
            cause = f"it has {len(self.size)} sizes, and there are {self.dimensions} dimensions"
            raise WrongAt((key, "size"), cause)
        return self.size


class Dragonfly(Section):
    groups: PositiveInt | None = None
    """The number of groups. By default it is the most that the global links can join."""
    switches: PositiveInt
    """The number of switches in each group."""
    hosts: PositiveInt
    """The number of hosts on each switch."""
    global_links: PositiveInt = Field(1, alias="global", le=MAX_SWITCH_PORTS)
    """The most links that a switch has to other groups."""


class Jellyfish(Section):
    switches: PositiveInt
    """The number of switches."""
    degree: PositiveInt
    """The number of links from each switch to others."""
    hosts: PositiveInt
    """The number of hosts on each switch."""
    seed: NonNegativeInt = 1
    """It chooses the wiring. The scenario's own `seed` does not."""


_OF_TIERS = ("fat-tree", "leaf-spine", "clos", "rail")
GENERATORS = (*_OF_TIERS, "star", "dumbbell", "hyperx", "torus", "dragonfly", "jellyfish")


class Shape(Section):
    rate_bps: Rate = Field(100 * 10**9, alias="rate")
    """The rate of the links."""
    fabric_rate_bps: Rate | None = Field(None, alias="fabric-rate")
    """The rate of the links between switches, by default `rate`."""
    delay_ps: Time = Field(units.MICROSECOND, alias="delay")
    """The one-way delay of the links."""
    fat_tree: PositiveInt | None = Field(None, alias="fat-tree")
    """Generates a fat-tree of switches with this many ports."""
    leaf_spine: LeafSpine | None = Field(None, alias="leaf-spine")
    """Generates a fabric of two tiers."""
    clos: Clos | None = None
    """Generates a fabric of three tiers."""
    rail: Rail | None = None
    """Generates servers of several GPUs, on a rail-optimised fabric of two tiers."""
    star: PositiveInt | None = None
    """Generates this many hosts on one switch."""
    dumbbell: PositiveInt | None = None
    """Generates two joined switches, with this many hosts on each."""
    hyperx: Lattice | None = None
    """Generates a HyperX: each switch is joined to all that differ from it in one coordinate."""
    torus: Lattice | None = None
    """Generates a torus: each switch is joined to the next along each dimension, in a ring."""
    dragonfly: Dragonfly | None = None
    """Generates groups of fully joined switches, with links between every two groups."""
    jellyfish: Jellyfish | None = None
    """Generates a random regular graph of switches."""
    planes: PositiveInt = Field(1, le=MAX_HOST_PORTS)
    """With a generator: the number of copies of its switches. Each host has a link to each."""
    oversubscription: float | None = Field(None, ge=1, le=1000)
    """With `fat-tree`, `leaf-spine`, `clos` or `rail`: the capacity of the hosts over that of the
    links to the top tier."""

    def cabling(self) -> generators.Cabling:
        fabric_rate_bps = self.rate_bps if self.fabric_rate_bps is None else self.fabric_rate_bps
        return generators.Cabling(self.rate_bps, fabric_rate_bps, self.delay_ps, self.planes)

    def chosen(self) -> list[str]:
        """The generators that it names. Raises `WrongAt` for a key that does not suit them."""
        chosen = [name for name in GENERATORS if getattr(self, name.replace("-", "_"))]
        if self.planes > 1 and not chosen:
            raise WrongAt(("planes",), "it goes with a generator")
        if self.oversubscription and not set(chosen) & set(_OF_TIERS):
            raise WrongAt(("oversubscription",), "it goes with fat-tree, leaf-spine, clos or rail")
        if self.oversubscription and self.fabric_rate_bps is not None:
            raise WrongAt(("oversubscription",), "it sets the links' rates, as `fabric-rate` does")
        return chosen

    def generate(self) -> Topology:
        """It names one generator."""
        cabling, ratio = self.cabling(), self.oversubscription
        if self.fat_tree:
            return generators.fat_tree(self.fat_tree, cabling, ratio)
        if two := self.leaf_spine:
            return generators.leaf_spine(two.leaves, two.spines, two.hosts, cabling, ratio)
        if c := self.clos:
            return generators.clos(c.pods, c.tors, c.aggs, c.cores, c.hosts, cabling, ratio)
        if self.rail:
            return self.rail.generate(cabling, ratio)
        if self.star:
            return generators.star(self.star, cabling)
        if self.dumbbell:
            return generators.dumbbell(self.dumbbell, cabling)
        if self.hyperx:
            return direct_networks.hyperx(self.hyperx.sizes("hyperx"), self.hyperx.hosts, cabling)
        if self.torus:
            return direct_networks.torus(self.torus.sizes("torus"), self.torus.hosts, cabling)
        if d := self.dragonfly:
            groups = d.groups or d.switches * d.global_links + 1
            return direct_networks.dragonfly(groups, d.switches, d.hosts, d.global_links, cabling)
        j = self.jellyfish
        assert j
        return direct_networks.jellyfish(j.switches, j.degree, j.hosts, j.seed, cabling)
