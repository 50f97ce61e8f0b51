"""The named ways in which the simulator can behave as the HPCC authors' does."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from hopscope.model.documents import Section, WrongAt


class Profile(Section):
    """`name: hpcc-sim` sets all of these as the HPCC authors' simulator has them."""

    sizes: Literal["roce", "hpcc-sim"] = "roce"
    """With `hpcc-sim`, packets, round trips and windows have the sizes of the HPCC authors'
    simulator."""
    ecmp: Literal["mixer", "hpcc-sim"] = "mixer"
    """With `hpcc-sim`, flows take the paths that they take in that simulator."""
    whole_ns: bool = Field(False, alias="whole-ns")
    """Whether the time to send a frame is rounded down to whole nanoseconds."""
    nic: Literal["senic", "round-robin"] = "senic"
    """With `round-robin`, a NIC's flows take turns, in place of SENIC's pacing."""
    queues: Literal["strict", "round-robin"] = "strict"
    """With `round-robin`, a port's priorities take turns, a packet each."""
    express: bool = False
    """Whether priority 0 goes first, and is outside the buffer, PFC and ECN."""
    whole_port: bool = Field(False, alias="whole-port")
    """Whether INT and PINT see all of a port's queues together."""
    buffer: Literal["plain", "hpcc-sim"] = "plain"
    """With `hpcc-sim`, the shared buffer is divided as in that simulator."""
    pause_acks: bool = Field(True, alias="pause-acks")
    """With `false`, a paused host still sends ACKs. They may take whatever buffer is free, so they
    are not dropped."""

    @property
    def counts_ports_one_way(self) -> bool:
        """Whether each direction between two hosts numbers its source ports afresh."""
        return self.ecmp == "hpcc-sim"

    @property
    def usual_priority(self) -> int:
        return 3 if self.express else 0


NAMED_PROFILES: dict[str, dict[str, Any]] = {
    "default": {},
    "hpcc-sim": {
        "sizes": "hpcc-sim",
        "ecmp": "hpcc-sim",
        "whole-ns": True,
        "nic": "round-robin",
        "queues": "round-robin",
        "express": True,
        "whole-port": True,
        "buffer": "hpcc-sim",
    },
}


def _expanded(value: Any) -> Any:
    if isinstance(value, Profile):
        return value
    options = dict(value) if isinstance(value, Mapping) else {"name": value}
    if (name := str(options.pop("name", "default"))) not in NAMED_PROFILES:
        raise WrongAt(
            ("name",), f"unknown profile {name!r}; the profiles are {', '.join(NAMED_PROFILES)}"
        )
    return NAMED_PROFILES[name] | options


ProfileSetting = Annotated[Profile, BeforeValidator(_expanded)]
