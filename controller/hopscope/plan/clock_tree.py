"""Sundial's trees for a topology. The search itself is in clock/plan/."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from hopscope.model.topology import Topology
from hopscope.system import _native

NONE = -1
Ids = NDArray[np.int32]


class Hold(IntEnum):
    """When the root that was asked for gives way to another."""

    LOOSELY = 0  # if that protects more nodes
    FIRMLY = 1  # if it is cut off from the largest part of the fabric
    ALWAYS = 2  # never


@dataclass(frozen=True)
class ClockTree:
    """By node, with `NONE` where there is none."""

    root: int
    backup_root: int
    parent: Ids
    parent_link: Ids
    backup_parent: Ids
    backup_link: Ids
    depth: Ids
    backup_depth: Ids
    protected: NDArray[np.bool_]  # the root is: no failure that it survives leaves it without one

    @property
    def roles(self) -> list[str]:
        special = {self.root: "root", self.backup_root: "backup-root"}
        return [special.get(node, "member") for node in range(len(self.depth))]


def _memberships(members: Sequence[Sequence[int]]) -> Ids:
    domains = np.repeat(np.arange(len(members), dtype=np.int32), list(map(len, members)))
    return np.column_stack([np.fromiter(chain.from_iterable(members), np.int32), domains])


class ClockPlanner:
    """Blackboxes are not ours, so they neither keep time nor pass it on."""

    def __init__(self, topology: Topology, *, domains: bool = True) -> None:
        self._topology = topology
        self._ends = np.fromiter(chain.from_iterable(topology.link_ends), np.int32).reshape(-1, 2)
        heeded = list(topology.domains.values()) if domains else []
        nodes_in = _memberships([domain.nodes for domain in heeded])
        self._domains = len(heeded), nodes_in, _memberships([domain.links for domain in heeded])

    def plan(
        self,
        root: int | None = None,
        hold: Hold = Hold.LOOSELY,
        *,
        backups: bool = True,
        without_nodes: Iterable[int] = (),
        without_links: Collection[int] = (),
    ) -> ClockTree:
        """Without `backups`, it is the shallowest tree and no more."""
        topology, ends = self._topology, self._ends.copy()
        ends[np.isin(ends, [*without_nodes, *topology.blackboxes])] = NONE
        ends[list(without_links)] = NONE
        root, backup_root, parents, spares, depth, deepest, protected = _native.plan_clocks(
            len(topology.names),
            len(topology.hosts),
            ends,
            *self._domains,
            NONE if root is None else root,
            Hold.LOOSELY if root is None else hold,
            backups,
        )
        (parent, parent_link), (spare, spare_link) = parents.T, spares.T
        return ClockTree(
            root, backup_root, parent, parent_link, spare, spare_link, depth, deepest, protected
        )
