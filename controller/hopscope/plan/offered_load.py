"""The load that a scenario's traffic offers to the busiest links of its fabric."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from hopscope.model.scenario import Scenario
from hopscope.model.shortest_paths import ShortestPaths
from hopscope.model.traffic import SteadyItem

_ALIKE = 1 - 1e-9  # shares that differ only by rounding


class OfferedLoad(NamedTuple):
    share: float  # of those links' rate, in payload
    words: str

    @property
    def warning(self) -> str | None:
        if self.share < _ALIKE:
            return None
        return (
            f"{self.words} Their backlog grows for as long as flows start, so completion times "
            "depend on the duration. Lower the load; `of: fabric` makes it a share of these links."
        )


def _concurrent(items: Sequence[SteadyItem], duration_ps: int) -> Iterator[list[int]]:
    """The places of the items that run as each one starts. When one that waits for a job will start
    is not known, so it counts only beside those that wait for the same."""
    for item in items:
        yield [
            place
            for place, other in enumerate(items)
            if other.start_ps <= item.start_ps < other.end_ps(duration_ps)
            and (set(other.after), other.delay_ps) == (set(item.after), item.delay_ps)
        ]


def _kind(paths: ShortestPaths, source: int, target: int) -> str:
    low, high = paths.tiers[source], paths.tiers[target]
    if min(low, high) == 0:
        return "host links"
    return "uplinks" if low < high else "downlinks" if low > high else "links between switches"


def offered_load(scenario: Scenario, paths: ShortestPaths) -> OfferedLoad | None:
    """Its mean, at the busiest time and with no link down. None if no traffic has a `load`."""
    topology = scenario.topology
    items = [item for item in scenario.traffic if isinstance(item, SteadyItem)]
    if not any(item.load for item in items):
        return None
    host_loads = [item.host_load(topology) for item in items]
    items = [item for item, load in zip(items, host_loads, strict=True) if load]
    links = [paths.link_loads(item.full_demand(topology)) for item in items]
    shares = [link.share * load for link, load in zip(links, filter(None, host_loads), strict=True)]
    sums = (
        np.sum([shares[place] for place in places], axis=0)
        for places in _concurrent(items, scenario.duration_ps)
    )
    total = max(sums, key=lambda loads: float(loads.max()))

    busiest = np.flatnonzero(total >= _ALIKE * total.max())
    ends = list(
        zip(links[0].source[busiest].tolist(), links[0].target[busiest].tolist(), strict=True)
    )
    kinds = [_kind(paths, *end) for end in ends]
    first = " -> ".join(topology.names[node] for node in ends[0])
    others = kinds.count(kinds[0]) - 1
    return OfferedLoad(
        float(total.max()),
        f"The busiest {kinds[0]} are offered {total.max():.0%} of their rate, before headers: "
        f"{first}{f' and {others:,} more' * bool(others)}.",
    )
