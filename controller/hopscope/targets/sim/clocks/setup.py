"""Gives the simulator's nodes their clocks, and hands them a plan."""

import math

import numpy as np

from hopscope.model import units
from hopscope.model.clocks import Clocks
from hopscope.model.scenario import Scenario
from hopscope.model.topology import Link, Topology
from hopscope.model.wire import FRAMING
from hopscope.plan.clock_tree import NONE, ClockPlanner, ClockTree, Hold, Ids
from hopscope.targets.sim.process import Simulator, prefixed

# What clocks read at time 0, so that one that is behind does not read less than nothing.
ORIGIN_PS = 10 * units.SECOND

_SYNC_BITS = 8 * (60 + FRAMING)
_MOST_LINK_SHARE = 0.1
_NOISE_SHARE = 0.4  # of `hop`, for each of its two timestamps. The rest is for drift on the wire.
_NO_ROOT = 2**32 - 1
_ROLES = {"member": 0, "root": 1, "backup-root": 2, "evicted": 3}  # of clock/protocol/sundial.h


def own_nodes(topology: Topology) -> list[int]:
    return [*range(len(topology.hosts)), *topology.own_switches]


def _latency_ps(link: Link) -> int:
    return link.delay_ps + math.ceil(_SYNC_BITS * units.SECOND / link.rate_bps)


def _noise_ps(clocks: Clocks) -> int:
    return int(_NOISE_SHARE * (clocks.hop_ps or 0))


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
        way_ps = tree.backup_depth[tree.backup_root].item() * max(map(_latency_ps, topology.links))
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


def add_clocks(simulator: Simulator, scenario: Scenario, clocks: Clocks, root: int | None) -> None:
    """Without a root, a clock's bound is from true time, so only its own oscillator counts."""
    topology, tolerance_ppb = scenario.topology, round(clocks.tolerance * 1e9)
    oscillators, tolerance = 1 if root is None else 2, tolerance_ppb / 1e9
    simulator.call(
        "add_clocks",
        nodes=own_nodes(topology),
        seed=scenario.seed,
        root=_NO_ROOT if root is None else root,
        origin_ps=ORIGIN_PS,
        offset_ps=clocks.offset_ps,
        epsilon_ps=oscillators * (clocks.offset_ps or 0),
        tolerance_ppb=tolerance_ppb,
        drift=oscillators * tolerance / (1 - tolerance),
        hop_ps=clocks.hop_ps or 0,
        noise_ps=_noise_ps(clocks),
        interval_ps=clocks.interval_ps or 0,
        timeout_ps=clocks.timeouts_ps[0] or 2**62,
        election_ps=clocks.timeouts_ps[1],
        synchronous=clocks.recovery_ps is None,
        recovery_ps=clocks.recovery_ps or 0,
        replan_ps=clocks.replan_ps or 0,
        every_ps=clocks.period_ps(len(topology.names), scenario.duration_ps),
        until_ps=scenario.duration_ps,
        watched=[topology.node(name) for name in clocks.watch or ()],
    )


def _sources(topology: Topology, clocks: Clocks, links: Ids) -> dict[str, list[int]]:
    """A link's error is `hop`, or more where the root can drift far while it is crossed."""
    nodes = np.flatnonzero(links != NONE).tolist()
    chosen = links[nodes].tolist()
    drifts = (math.ceil(clocks.tolerance * _latency_ps(topology.links[n])) + 2 for n in chosen)
    return {
        "node": nodes,
        "port": [topology.link_at[own].index(n) for own, n in zip(nodes, chosen, strict=True)],
        "error_ps": [max(clocks.hop_ps or 0, 2 * _noise_ps(clocks) + own) for own in drifts],
    }


def configure(
    simulator: Simulator,
    topology: Topology,
    clocks: Clocks,
    tree: ClockTree,
    *,
    number: int,
    evicted: set[int],
    pardoned: bool,
) -> None:
    nodes, roles = own_nodes(topology), tree.roles
    simulator.call(
        "configure_clocks",
        plan=number,
        nodes=nodes,
        roles=[_ROLES["evicted" if node in evicted else roles[node]] for node in nodes],
        patience_ps=max(tree.depth.max().item(), 0) * max(map(_latency_ps, topology.links)),
        pardoned=pardoned,
        protected=np.flatnonzero(tree.protected),
        **prefixed("parent", _sources(topology, clocks, tree.parent_link)),
        **prefixed("backup", _sources(topology, clocks, tree.backup_link)),
    )
