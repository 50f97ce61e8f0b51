"""Keeps the plan's routes in step with the links that are to be avoided."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from hopscope.model.scenario import Scenario
from hopscope.plan.detours import Avoided, Detours
from hopscope.plan.fabric import FabricPlan
from hopscope.plan.live import rewired
from hopscope.plan.routes import ROUTES, ROUTING_TABLES, Router
from hopscope.targets.bfrt import tables
from hopscope.targets.v1model.entries import Entries


def _content(planned: Sequence[Entries]) -> list[object]:
    columns = ((own.keys, own.masks, own.params) for own in planned)
    return [
        {name: column.tobytes() for name, column in part.items()} for own in columns for part in own
    ]


class Steering:
    def __init__(
        self, scenario: Scenario, planned: FabricPlan, numbers: Sequence[Collection[int]]
    ) -> None:
        """`numbers` has each node's own for its ports."""
        self._topology = scenario.topology
        self._planned = planned
        self._numbers = numbers
        self._router = Router(scenario, planned.paths, planned.sizes.mtu_bytes)

    def detours(self, avoided: Sequence[Avoided]) -> Detours:
        return Detours(self._topology, self._planned.paths, avoided)

    def steer(self, detours: Detours) -> dict[int, list[Entries]]:
        """Gives the routes that it replaced, by switch. A ValueError has changed nothing."""
        wanted = {}
        for node in self._topology.own_switches:
            ports = np.array(list(self._numbers[node]), np.uint64)
            routes = self._router.routes(node, self._planned.route_seeds[node], detours)
            wanted[node] = [rewired(entries, port=ports) for entries in routes]
            if (own := self._planned.plan.nodes[node]).chip:
                tables.check_room(replace(own, entries=wanted[node]))

        replaced = {}
        for node, new in wanted.items():
            entries = self._planned.plan.nodes[node].entries
            old = [own for own in entries if own.table in ROUTING_TABLES]
            if _content(old) != _content(new):
                entries[:] = [own for own in entries if own.table not in ROUTING_TABLES] + new
                replaced[node] = [own for own in old if own.table == ROUTES]
        return replaced
