"""Tofino profiles: the sizes that p4src/tna/ is compiled with. See docs/tofino.md."""

import json
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from hopscope.system import resources

_COMPILED = resources.COMPILED / "tofino"
_CHANNEL_STEP = 100


@dataclass(frozen=True)
class ChipProfile:
    """p4src/tna/profiles.toml explains the fields."""

    name: str
    chip: str
    flow_parts: int
    flow_bits: int
    filter_parts: int
    filter_bits: int
    digest_bits: int
    slot_bits: int
    routes: int
    buckets: int
    rules: int
    ipv6_routes: int
    ipv6_rules: int
    ipv6_hosts: int

    @property
    def program(self) -> str:
        """Its name on a switch."""
        return "hopscope_" + self.name.replace("-", "_")

    @property
    def schema_file(self) -> Path:
        return _COMPILED / self.name / "bfrt.json"


def profile_names() -> list[str]:
    return sorted(path.parent.name for path in _COMPILED.glob("*/report.json"))


@cache
def chip_profile(name: str) -> ChipProfile:
    """Raises ValueError."""
    if name not in (names := profile_names()):
        raise ValueError(f"{name!r} is no Tofino profile: there are {', '.join(names)}")
    sizes = json.loads((_COMPILED / name / "report.json").read_text())["profile"]
    return ChipProfile(name, *(sizes[key] for key in ChipProfile.__match_args__[1:]))


def port_number(text: str) -> int | None:
    """What a run calls a front-panel port: `7` and `7/0` are 7, and `7/2` is 207."""
    match = re.fullmatch(r"0*([1-9][0-9]?)(?:/([0-7]))?", text)
    return int(match[1]) + _CHANNEL_STEP * int(match[2] or 0) if match else None


def front_panel(number: int) -> tuple[int, int]:
    """The connector, and the channel."""
    return number % _CHANNEL_STEP, number // _CHANNEL_STEP
