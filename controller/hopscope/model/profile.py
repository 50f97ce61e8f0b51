"""The named ways in which the simulator can behave as the HPCC authors' does."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from hopscope.model.documents import Section, WrongAt


class Profile(Section):
    """docs/simulator.md says what each option does."""

    sizes: Literal["roce", "hpcc-sim"] = "roce"
    ecmp: Literal["mixer", "hpcc-sim"] = "mixer"
    whole_ns: bool = Field(False, alias="whole-ns")
    nic: Literal["senic", "round-robin"] = "senic"
    queues: Literal["strict", "round-robin"] = "strict"
    express: bool = False
    whole_port: bool = Field(False, alias="whole-port")
    buffer: Literal["plain", "hpcc-sim"] = "plain"
    pause_acks: bool = Field(True, alias="pause-acks")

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
