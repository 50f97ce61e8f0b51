"""What a replay has found out about its captures, before it sends their frames."""

from dataclasses import dataclass, field
from typing import NamedTuple

from hopscope.captures.files import Source
from hopscope.model.gaps import Gap
from hopscope.model.records import Rows


class Link(NamedTuple):
    """Between two points. On the way forward, the second capture has frames of its own to add."""

    source: int
    target: int
    upstream: Source
    downstream: Source | None


@dataclass
class Comparison:
    links: list[Link] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)
    tables: list[Rows] = field(default_factory=list)
    tunnels_differ: bool = False  # so a flow may have other keys at other points
    statistics: dict[str, int] = field(default_factory=dict)
