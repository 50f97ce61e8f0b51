"""Access rules: as a scenario gives them, and as the planner and the decoder use them."""

from dataclasses import dataclass
from ipaddress import IPv4Network
from typing import Literal

from pydantic import ConfigDict

from hopscope.model.documents import Section, at
from hopscope.model.flow_key import FIVE_TUPLE
from hopscope.model.topology import Topology

FIELD_BITS = {name: field.bits for name, field in FIVE_TUPLE.items()}
_PROTOCOLS = {"icmp": "1", "tcp": "6", "udp": "17"}


@dataclass(frozen=True)
class Rule:
    """A range of values, with both ends, for each of `FIELD_BITS`."""

    ranges: tuple[tuple[int, int], ...]
    deny: bool
    bypass: bool = False


def _addresses(text: str, topology: Topology) -> tuple[int, int]:
    if not text.replace(".", "").replace("/", "").isdigit() or text in topology.names:
        address = topology.hosts[topology.host(text)].address
        return address, address
    network = IPv4Network(text)
    return int(network.network_address), int(network.broadcast_address)


def _numbers(text: str, bits: int) -> tuple[int, int]:
    first, _, last = (part.strip() for part in text.partition("-"))
    last = last or first
    if not (first.isdecimal() and last.isdecimal() and int(first) <= int(last) < 1 << bits):
        raise ValueError(f"{text!r} is not a number or a range such as 10-20, below {1 << bits}")
    return int(first), int(last)


class AclSection(Section):
    """The first rule that matches decides. A field that is left out matches everything."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    action: Literal["deny", "permit"] = "deny"
    """`deny` or `permit`."""
    switch: str | None = None
    """The switch that has the rule. By default every switch has it."""
    src: str | None = None
    """The source: a host's name, an address or a prefix."""
    dst: str | None = None
    """The destination, in the same forms."""
    proto: str | None = None
    """`icmp`, `tcp`, `udp`, a number, or a range such as `10-20`."""
    sport: str | None = None
    """The source port, or a range of them."""
    dport: str | None = None
    """The destination port, or a range of them."""
    bypass: bool = False
    """Whether denied packets are kept out of the digests. That saves room, and hides a corrupted
    rule."""

    def check(self, topology: Topology) -> None:
        with at("switch"):
            if self.switch is not None:
                topology.managed_switch(self.switch)
        self.resolve(topology)

    def resolve(self, topology: Topology) -> Rule:
        ranges = []
        for field, bits in FIELD_BITS.items():
            text = getattr(self, field)
            with at(field):
                if text is None:
                    ranges.append((0, (1 << bits) - 1))
                elif bits == 32:
                    ranges.append(_addresses(text, topology))
                else:
                    named = _PROTOCOLS.get(text.lower(), text) if field == "proto" else text
                    ranges.append(_numbers(named, bits))
        return Rule(tuple(ranges), self.action == "deny", self.bypass)
