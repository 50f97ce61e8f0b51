"""Whether Sundial's sync messages fit a scenario's links."""

import math

from hopscope.model import units
from hopscope.model.clocks import Clocks
from hopscope.model.scenario import Scenario
from hopscope.model.topology import Link
from hopscope.model.wire import FRAMING
from hopscope.plan.clock_tree import NONE, ClockPlanner, ClockTree, Hold

_SYNC_BITS = 8 * (60 + FRAMING)
_MOST_LINK_SHARE = 0.1


def latency_ps(link: Link) -> int:
    return link.delay_ps + math.ceil(_SYNC_BITS * units.SECOND / link.rate_bps)


def first_tree(scenario: Scenario, clocks: Clocks) -> ClockTree:
    """Raises ValueError if the protocol cannot work on these links."""
    topology, interval_ps = scenario.topology, clocks.interval_ps or 0
    slowest_bps = min(link.rate_bps for link in topology.links)
    if (least_ps := _SYNC_BITS * units.SECOND / slowest_bps / _MOST_LINK_SHARE) > interval_ps:
        least = units.format_time(math.ceil(least_ps / units.MICROSECOND) * units.MICROSECOND)
        raise ValueError(
            f"sync messages would take over a tenth of a link of {units.format_rate(slowest_bps)}; "
            f"raise `interval` to {least}"
        )
    root = None if clocks.root is None else topology.node(clocks.root)
    tree = ClockPlanner(topology, domains=bool(clocks.domains)).plan(
        root, Hold.ALWAYS, backups=bool(clocks.backups)
    )
    if tree.root == NONE:
        raise ValueError("no link joins two nodes of ours, so none can pass time on")
    if tree.backup_root != NONE:
        way_ps = tree.backup_depth[tree.backup_root].item() * max(map(latency_ps, topology.links))
        if clocks.timeouts_ps[1] < (least_ps := interval_ps + way_ps):
            raise ValueError(
                "the backup root would elect itself before the root's next message could come "
                f"round to it; raise `election` to {units.format_time(int(least_ps))}"
            )
    return tree


def jitter_note(scenario: Scenario, tree: ClockTree, frame_bytes: int) -> str | None:
    """A message may wait for a frame at each hop, where the one before it waited for none."""
    if (clocks := scenario.drifting_clocks) is None:
        return None
    slowest_bps = min(link.rate_bps for link in scenario.topology.links)
    wait_ps = tree.depth.max().item() * 8 * (frame_bytes + FRAMING) * units.SECOND // slowest_bps
    gap_us = math.ceil(((clocks.interval_ps or 0) + wait_ps) / units.MICROSECOND)
    if gap_us * units.MICROSECOND <= clocks.timeouts_ps[0] or not scenario.traffic:
        return None
    return (
        f"under load, sync messages can come {gap_us:,}us apart, which is past their timeout, so "
        "sound links may be taken for silent ones. Raise `clocks.interval` or `clocks.timeout`."
    )
