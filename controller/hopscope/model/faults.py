"""The faults that a scenario can plant. The controller is never told of them."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, NonNegativeInt

from hopscope.model.documents import Time, WrongAt, at, suggestion
from hopscope.model.references import Period, link_ports
from hopscope.model.topology import Topology


class _WireFault(Period):
    link: tuple[str, str]
    index: NonNegativeInt | None = None  # one of parallel links; by default all
    one_way: bool = Field(False, alias="one-way")  # only from the first end to the second

    def check(self, topology: Topology) -> None:
        with at("link"):
            link_ports(topology, self.link, self.index)

    def receiving_ports(self, topology: Topology) -> list[tuple[int, int]]:
        near = link_ports(topology, self.link, self.index)
        far = [topology.ports[node][port][1:] for node, port in near]
        return far if self.one_way else far + near


class RandomLoss(_WireFault):
    kind: Literal["random"]
    rate: float = Field(ge=0, le=1)


class LinkDown(_WireFault):
    kind: Literal["down"]
    # How long routes take to leave the link, and to return to it. By default they stay.
    reroute_ps: Time | None = Field(None, alias="reroute")


class _SwitchFault(Period):
    switch: str
    dst: str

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
    via: str | None = None  # the neighbour; by default the one nearest to `dst`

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


_KINDS = ("random", "blackhole", "loop", "down")


def _known_kind(value: Any) -> Any:
    if isinstance(value, Mapping) and (kind := value.get("kind")) not in _KINDS:
        kinds = ", ".join(_KINDS)
        if kind is None:
            raise ValueError(f"the key 'kind' is missing: one of {kinds}")
        hint = suggestion(str(kind), _KINDS) or f"; the kinds are {kinds}"
        raise WrongAt(("kind",), f"unknown kind of fault {kind!r}{hint}")
    return value


Fault = Annotated[
    RandomLoss | Blackhole | Loop | LinkDown,
    Field(discriminator="kind"),
    BeforeValidator(_known_kind),
]
