"""The steps of an epoch's end, each taken by all devices at once. A device that fails one is
dropped, and its epochs are unknown until it has come back and been through a whole round.

  open     tags of the next epoch are taken too, into a bank that has been cleared
  turn     packets are recorded and tagged in the next epoch
  wait     for the old epoch's packets to leave the queues
  close    tags of the old epoch are now strays, so its bank stands still
  sweep    read that bank, and clear it
"""

import asyncio
import itertools
import secrets
import time
from collections.abc import Awaitable, Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import TypeVar

from hopscope.control.live.connection import Member
from hopscope.errors import TargetError
from hopscope.model.fabric import Fabric, Node
from hopscope.model.snapshot import EPOCH_NUMBERS, Snapshot
from hopscope.plan.fabric import FabricPlan
from hopscope.plan.sketches import NodePlan
from hopscope.targets.bfrt.driver import BfRtDriver
from hopscope.targets.device_session import Driver, Tenure
from hopscope.targets.p4runtime.driver import P4RuntimeDriver

T = TypeVar("T")
_MAX_SWEEPS_AT_ONCE = 256


class Rounds:
    def __init__(self, fabric: Fabric, planned: FabricPlan) -> None:
        self._fabric = fabric
        self._planned = planned
        # A later controller outbids an earlier one, and a new connection its own dead forerunner.
        election_ids = itertools.count(time.time_ns() << 64).__next__
        self.threads = ThreadPoolExecutor(_MAX_SWEEPS_AT_ONCE)

        def driver(node: Node, own: NodePlan) -> Driver:
            if own.chip:
                return BfRtDriver(node, own, fabric)
            return P4RuntimeDriver(node, own, fabric.tls, election_ids, self.threads)

        self.members = {
            number: Member(node, driver(node, own))
            for number, (node, own) in enumerate(zip(fabric.nodes, planned.plan.nodes, strict=True))
            if node.grpc is not None and own.ours
        }
        self._tenures: dict[int, Tenure] = {}
        # Tags from an earlier controller, which may still be in queues, must not pass for ours.
        self._shift = secrets.randbelow(EPOCH_NUMBERS)

    async def _each(self, step: Callable[[int, Tenure], Awaitable[T]]) -> dict[int, T]:
        results: dict[int, T] = {}

        async def attempt(node: int, tenure: Tenure) -> None:
            try:
                if not tenure.ended.done():
                    results[node] = await step(node, tenure)
            except TargetError as error:
                tenure.end(str(error))

        await asyncio.gather(*itertools.starmap(attempt, self._tenures.items()))
        self._tenures = {node: self._tenures[node] for node in results}
        return results

    async def _set(self, live: int, other: int) -> None:
        live, other = live + self._shift, other + self._shift
        taken = min(live, other), max(live, other)
        await self._each(lambda _, tenure: tenure.set_epochs(live, taken))

    async def check(self) -> None:
        """Before a turn, which would hide that a device has lost its entries."""
        await self._each(lambda _, tenure: tenure.check())

    async def install_routes(self, nodes: Collection[int]) -> None:
        """The plan's, which have changed. A device that is away gets them when it is back."""

        async def install(node: int, tenure: Tenure) -> None:
            if node in nodes:
                await tenure.installer.install_routes()

        await self._each(install)

    async def turn(self, live: int) -> None:
        await self._set(live, live - 1)

    async def queue_seconds(self, ended: int) -> float:
        """How long the deepest queue of that epoch takes to drain."""
        topology = self._fabric.topology

        async def slowest(node: int, tenure: Tenure) -> float:
            wiring = self._fabric.wiring[node]
            if topology.is_host(node) or not tenure.planned.ours:
                return 0
            deepest = await tenure.deepest_queues((ended + self._shift) % 2)
            return tenure.covers(ended) * max(
                8 * deepest.get(number, 0) / port.link.rate_bps
                for number, port in zip(wiring, topology.ports[node], strict=True)
            )

        return max((await self._each(slowest)).values(), default=0)

    async def _admit_newcomers(self, live: int) -> None:
        newcomers = {
            node: member.tenure
            for node, member in self.members.items()
            if member.tenure is not None and member.tenure.trusted_from is None
        }
        for tenure in newcomers.values():
            tenure.trusted_from = live + 1
        self._tenures |= newcomers
        await self._set(live, live)
        if newcomers:
            ports: dict[int, set[int]] = {node: set() for node in self._tenures}
            for link in self._planned.plan.links:
                if all(meter.node in ports for meter in (link.upstream, *link.downstream)):
                    ports[link.upstream.node].add(link.port)
            await self._each(lambda node, tenure: tenure.installer.finish(ports[node]))
            await self.install_routes(newcomers)  # which may have changed as they connected

    async def collect(
        self, ended: int, start_ns: int, stop_ns: int
    ) -> tuple[dict[int, Snapshot], dict[int, Snapshot]]:
        """Close, sweep and open. Gives the snapshots that cover the epoch whole, and the others.

        Their clock offsets lead to `time.monotonic_ns`.
        """
        await self._admit_newcomers(ended + 1)

        async def sweep(node: int, tenure: Tenure) -> tuple[Snapshot, bool]:
            taken = await tenure.sweep(ended + self._shift, start_ns, stop_ns)
            return replace(taken, epoch=ended), tenure.covers(ended)

        swept = await self._each(sweep)
        await self._set(ended + 1, ended + 2)
        whole = {node: snapshot for node, (snapshot, trusted) in swept.items() if trusted}
        return whole, {node: swept[node][0] for node in swept.keys() - whole.keys()}
