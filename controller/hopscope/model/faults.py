"""The faults that a scenario can plant. The controller is never told of them."""

import math
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, NonNegativeInt

from hopscope.model import units
from hopscope.model.acl import AclSection
from hopscope.model.acl_table import covers
from hopscope.model.clocks import Ppm
from hopscope.model.documents import Offset, Rate, Size, Time, WrongAt, at
from hopscope.model.references import Period, link_ports
from hopscope.model.suggestions import suggestion
from hopscope.model.topology import MIN_RATE_BPS, Domain, Topology


def _receivers(
    topology: Topology, senders: list[tuple[int, int]], one_way: bool
) -> list[tuple[int, int]]:
    far = [topology.ports[node][port][1:] for node, port in senders]
    return far if one_way else far + senders


class _WireFault(Period):
    link: tuple[str, str]
    """The two nodes that the link joins."""
    index: NonNegativeInt | None = None
    """One of several parallel links, counted from 0. By default all are hit."""
    one_way: bool = Field(False, alias="one-way")
    """Whether only the direction from the first node to the second is hit."""

    def check(self, topology: Topology) -> None:
        with at("link"):
            link_ports(topology, self.link, self.index)

    def receiving_ports(self, topology: Topology) -> list[tuple[int, int]]:
        return _receivers(topology, link_ports(topology, self.link, self.index), self.one_way)


class RandomLoss(_WireFault):
    kind: Literal["random"]
    rate: float = Field(ge=0, le=1)
    """The share of frames that the wire loses."""


class Degraded(_WireFault):
    """The link runs at a lower rate, and neither its ends nor the controller are told."""

    kind: Literal["degrade"]
    rate_bps: Rate = Field(alias="rate", ge=MIN_RATE_BPS)
    """The link's rate meanwhile."""

    def check(self, topology: Topology) -> None:
        super().check(topology)
        for node, port in self.receiving_ports(topology):
            if self.rate_bps >= (rate_bps := topology.ports[node][port].link.rate_bps):
                cause = f"it is not below the link's own {units.format_rate(rate_bps)}"
                raise WrongAt(("rate",), cause)


class Flap(_WireFault):
    """The link dies at `start`, and again and again."""

    kind: Literal["flap"]
    every_ps: Time = Field(alias="every")
    """The time from the start of one outage to the next."""
    down_ps: Time | None = Field(None, alias="down", gt=0)
    """How long each outage lasts. By default it is half of `every`."""

    def check(self, topology: Topology) -> None:
        super().check(topology)
        if self.every_ps < units.MICROSECOND:
            raise WrongAt(("every",), "it is below the limit of 1us")
        if (self.down_ps or 0) >= self.every_ps:
            raise WrongAt(("down",), "it is not below `every`, so the link would stay down")

    def outages_ps(self, until_ps: int) -> range:
        """When each begins."""
        return range(self.start_ps, self.end_ps(until_ps), self.every_ps)

    @property
    def outage_ps(self) -> int:
        return self.down_ps or self.every_ps // 2

    def is_down(self, time_ps: int) -> bool:
        return self.covers(time_ps) and (time_ps - self.start_ps) % self.every_ps < self.outage_ps


class LinkDown(Period):
    """A link, or every link of a node or of a failure domain."""

    link: tuple[str, str] | None = None
    """The two nodes that the dead link joins."""
    index: NonNegativeInt | None = None
    """One of several parallel links, counted from 0. By default all are hit."""
    one_way: bool = Field(False, alias="one-way")
    """Whether only the direction from the first node to the second is hit."""
    kind: Literal["down"]
    reroute_ps: Time | None = Field(None, alias="reroute")
    """Routes and senders leave the link this long after it dies, and return this long after it is
    back, as under a routing protocol. By default they stay."""
    node: str | None = None
    """In place of `link`: every link of this node dies. The controller can still read the node."""
    domain: str | None = None
    """In place of `link`: every link of this failure domain dies."""

    def check(self, topology: Topology) -> None:
        given = [key for key in ("link", "node", "domain") if getattr(self, key) is not None]
        if len(given) != 1:
            raise ValueError("give one of `link`, `node` and `domain`")
        if self.link is None and (self.one_way or self.index is not None):
            raise WrongAt(("one-way" if self.one_way else "index",), "it goes with `link`")
        with at(given[0]):
            self.receiving_ports(topology)

    def receiving_ports(self, topology: Topology) -> list[tuple[int, int]]:
        if self.link is not None:
            return _receivers(topology, link_ports(topology, self.link, self.index), self.one_way)
        if self.domain is not None:
            domain = topology.domain(self.domain)
        else:
            domain = Domain("", (topology.node(self.node or ""),))
        near = [(node, port) for node in domain.nodes for port in range(len(topology.ports[node]))]
        for link in domain.links:
            node = topology.link_ends[link][0]
            near.append((node, topology.link_at[node].index(link)))
        return _receivers(topology, near, one_way=False)


class BrokenClock(Period):
    """Its oscillator jumps by `step`, and is off by `drift` more for as long as it lasts."""

    kind: Literal["clock"]
    node: str
    """The node whose oscillator breaks."""
    drift_ppm: Ppm = Field(0, alias="drift", ge=-100_000, le=100_000)
    """How much further the oscillator is off, until `stop`."""
    step_ps: Offset = Field(0, alias="step", ge=-units.SECOND, le=units.SECOND)
    """How far it jumps at `start`. This may be negative."""

    def check(self, topology: Topology) -> None:
        with at("node"):
            if topology.node(self.node) in topology.blackboxes:
                raise ValueError(f"{self.node} is a blackbox, whose clock is not ours")
        if not (self.drift_ppm or self.step_ps):
            raise ValueError("give it a `drift` or a `step`")


class SlowHost(Period):
    """A straggler. A computation is slow if it starts while the fault lasts."""

    kind: Literal["slow"]
    host: str
    """The host whose computations take longer."""
    factor: float = Field(gt=1, le=1000)
    """How many times as long they take."""

    def check(self, topology: Topology) -> None:
        with at("host"):
            topology.host(self.host)


class _SwitchFault(Period):
    switch: str
    """The switch at fault."""
    dst: str
    """The host whose packets are hit."""

    def check(self, topology: Topology) -> None:
        with at("switch"):
            topology.switch(self.switch)
        with at("dst"):
            topology.host(self.dst)


class Blackhole(_SwitchFault):
    kind: Literal["blackhole"]


class Loop(_SwitchFault):
    """Pins the route to `dst`, here and at a neighbour, to each other."""

    kind: Literal["loop"]
    via: str | None = None
    """The neighbour that routes them back. By default it is the one nearest to `dst`."""

    def check(self, topology: Topology) -> None:
        super().check(topology)
        node = topology.switch(self.switch)
        if self.via is not None:
            with at("via"):
                topology.ports_toward(node, topology.switch(self.via))
        elif all(topology.is_host(port.peer) for port in topology.ports[node]):
            raise WrongAt(
                ("switch",), f"a loop needs two switches, and {self.switch} has no neighbour"
            )


class SmallMtu(_WireFault):
    """The switches at its ends send nothing longer over it."""

    kind: Literal["mtu"]
    mtu_bytes: Size = Field(alias="mtu", ge=68, le=65_535)
    """The longest IP packet that passes."""

    def check(self, topology: Topology) -> None:
        super().check(topology)
        if not self.sending_ports(topology):
            raise WrongAt(("one-way",), f"{self.link[0]} is a host, and an MTU is a switch port's")

    def sending_ports(self, topology: Topology) -> list[tuple[int, int]]:
        ends = (topology.ports[node][port][1:] for node, port in self.receiving_ports(topology))
        return [end for end in ends if not topology.is_host(end[0])]


class FlippedBit(Period):
    """In one of the entries that a rule of the ACL comes to, at one switch."""

    kind: Literal["acl"]
    switch: str
    """The switch whose copy of the ACL is corrupted."""
    rule: NonNegativeInt
    """The rule's place in `acl`, counted from 0."""
    entry: NonNegativeInt = 0
    """A rule with a range takes several table entries. This chooses one, from 0. IPv4's come
    before IPv6's."""
    field: Literal["action", "src", "dst", "proto", "sport", "dport"]
    """`src`, `dst`, `proto`, `sport`, `dport` or `action`."""
    bit: NonNegativeInt = 0
    """The bit of that field, counted from the least significant, which is 0."""
    in_mask: bool = Field(False, alias="mask")
    """Whether the bit is flipped in the mask, in place of the value."""

    def check(self, topology: Topology) -> None:
        with at("switch"):
            topology.managed_switch(self.switch)

    def check_rule(self, acl: Sequence[AclSection], topology: Topology) -> None:
        if self.rule >= len(acl):
            raise WrongAt(("rule",), f"rules count from 0, and `acl` has {len(acl):,}")
        if acl[self.rule].switch not in (None, self.switch):
            raise WrongAt(("rule",), f"that rule is on {acl[self.rule].switch} alone")
        rules = acl[self.rule].resolve(topology)
        counts = [math.prod(map(len, covers(rule))) for rule in rules]
        if self.entry >= (count := sum(counts)):
            raise WrongAt(("entry",), f"entries count from 0, and that rule comes to {count:,}")
        if self.bit >= (bits := rules[self.entry >= counts[0]].field_bits.get(self.field, 1)):
            raise WrongAt(("bit",), f"the bits of `{self.field}` are 0 to {bits - 1}")


_KINDS = ("random", "blackhole", "loop", "down", "flap", "degrade", "mtu", "acl", "clock", "slow")


def _known_kind(value: Any) -> Any:
    if isinstance(value, Mapping) and (kind := value.get("kind")) not in _KINDS:
        kinds = ", ".join(_KINDS)
        if kind is None:
            raise ValueError(f"the key 'kind' is missing: one of {kinds}")
        hint = suggestion(str(kind), _KINDS) or f"; the kinds are {kinds}"
        raise WrongAt(("kind",), f"unknown kind of fault {kind!r}{hint}")
    return value


Fault = Annotated[
    RandomLoss
    | Blackhole
    | Loop
    | LinkDown
    | Flap
    | Degraded
    | SmallMtu
    | FlippedBit
    | BrokenClock
    | SlowHost,
    Field(discriminator="kind"),
    BeforeValidator(_known_kind),
]
