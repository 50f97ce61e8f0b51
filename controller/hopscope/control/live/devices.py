"""The steps of an epoch's end, each taken by all devices at once. A device that fails one is
dropped, and its epochs are unknown until it has come back and been through all of them.

  open     tags of the next epoch are taken too, into a bank that has been cleared
  turn     packets are recorded and tagged in the next epoch
  wait     for the old epoch's packets to leave the queues
  close    tags of the old epoch are now strays, so its bank stands still
  read     read that bank, and clear it
"""

import asyncio
import itertools
import secrets
import time
from collections.abc import Awaitable, Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Self, TypeVar

from hopscope.control.live.connection import Connection
from hopscope.control.live.port_readings import overruns, with_real_queues
from hopscope.decode.epochs import Epoch
from hopscope.decode.live import LiveDecoder
from hopscope.errors import TargetError
from hopscope.model.fabric import Fabric, Node
from hopscope.model.gaps import gap_rows
from hopscope.model.snapshot import EPOCH_NUMBERS, Snapshot
from hopscope.plan.nodes import NodePlan, Plan
from hopscope.system import background
from hopscope.targets.bfrt.driver import BfRtDriver
from hopscope.targets.device_session import DeviceSession, Driver
from hopscope.targets.p4runtime.driver import P4RuntimeDriver

T = TypeVar("T")
_MAX_READOUTS_AT_ONCE = 256


class LiveDevices:
    """They are kept connected from entering until leaving. Call it from outside the event loop."""

    def __init__(self, fabric: Fabric, plan: Plan, links: LiveDecoder, tick_ns: int) -> None:
        self._fabric = fabric
        self._plan = plan
        self._links = links
        self._tick_ns = tick_ns
        self.origin_ns = 0  # the run's time 0, on time.monotonic_ns
        # A later controller has higher election ids than an earlier one, and a new connection has
        # a higher one than the dead connection before it.
        election_ids = itertools.count(time.time_ns() << 64).__next__
        self._threads = ThreadPoolExecutor(_MAX_READOUTS_AT_ONCE)

        def driver(node: Node, planned: NodePlan) -> Driver:
            if planned.chip:
                return BfRtDriver(node, planned, fabric)
            return P4RuntimeDriver(node, planned, fabric.tls, election_ids, self._threads)

        self._connections = {
            number: Connection(node, driver(node, planned))
            for number, (node, planned) in enumerate(zip(fabric.nodes, plan.nodes, strict=True))
            if node.grpc is not None and not planned.is_blackbox
        }
        self._sessions: dict[int, DeviceSession] = {}
        # Tags from an earlier controller, which may still be in queues, must not pass for ours.
        self._shift = secrets.randbelow(EPOCH_NUMBERS)

    def __enter__(self) -> Self:
        async def connect() -> list[asyncio.Task[None]]:
            return [asyncio.create_task(each.run()) for each in self._connections.values()]

        self._tasks = background.run(connect())
        return self

    def __exit__(self, *_: object) -> None:
        async def disconnect() -> None:
            for task in self._tasks:
                task.cancel()
            await asyncio.gather(*self._tasks, return_exceptions=True)

        background.run(disconnect())
        self._threads.shutdown(wait=False)

    @property
    def are_tried(self) -> bool:
        """Whether each device has answered, or failed, at least once."""
        return all(connection.is_tried for connection in self._connections.values())

    def problems(self) -> dict[str, str]:
        return {c.node.name: c.problem for c in self._connections.values() if c.problem}

    def _each(self, step: Callable[[int, DeviceSession], Awaitable[T]]) -> dict[int, T]:
        results: dict[int, T] = {}

        async def attempt(node: int, session: DeviceSession) -> None:
            try:
                if not session.ended.done():
                    results[node] = await step(node, session)
            except TargetError as error:
                session.end(str(error))

        async def attempt_all() -> None:
            for task in filter(asyncio.Task.done, self._tasks):
                task.result()  # A connection ends only by a fault of ours.
            await asyncio.gather(*itertools.starmap(attempt, self._sessions.items()))

        background.run(attempt_all())
        self._sessions = {node: self._sessions[node] for node in results}
        return results

    def _set_epochs(self, live: int, other: int) -> None:
        live, other = live + self._shift, other + self._shift
        taken = min(live, other), max(live, other)
        self._each(lambda _, session: session.set_epochs(live, taken))

    def check(self) -> None:
        """Before a turn, which would hide that a device has lost its entries."""
        self._each(lambda _, session: session.check())

    def install_routes(self, switches: Collection[int]) -> None:
        """A device that is away gets them when it is back."""

        async def install(node: int, session: DeviceSession) -> None:
            if node in switches:
                await session.installer.install_routes()

        self._each(install)

    def turn(self, ended: Epoch) -> None:
        self._set_epochs(ended.number + 1, ended.number)

    def queue_seconds(self, ended: int) -> float:
        """How long the deepest queue of that epoch takes to drain."""

        async def slowest(node: int, session: DeviceSession) -> float:
            if not session.planned.is_switch:
                return 0
            deepest = await session.deepest_queues((ended + self._shift) % 2)
            wired = zip(session.planned.ports, self._fabric.topology.ports[node], strict=True)
            seconds = max(8 * deepest.get(n, 0) / port.link.rate_bps for n, port in wired)
            return session.covers(ended) * seconds

        return max(self._each(slowest).values(), default=0)

    def _admit_newcomers(self, live: int) -> None:
        sessions = {node: each.session for node, each in self._connections.items()}
        newcomers = {node: s for node, s in sessions.items() if s and s.trusted_from is None}
        for session in newcomers.values():
            session.trusted_from = live + 1
        self._sessions |= newcomers
        self._set_epochs(live, live)
        if newcomers:
            ports: dict[int, set[int]] = {node: set() for node in self._sessions}
            for link in self._plan.links:
                if all(meter.node in ports for meter in (link.upstream, *link.downstream)):
                    ports[link.upstream.node].add(link.port)
            self._each(lambda node, session: session.installer.finish(ports[node]))
            self.install_routes(newcomers)  # which may have changed as they connected

    def read_out(self, ended: Epoch) -> dict[int, Snapshot]:
        """Closes, reads out and opens."""
        number, fabric = ended.number, self._fabric
        self._admit_newcomers(number + 1)
        span = ended.start_ns, ended.stop_ns
        read = self._each(lambda _, session: session.read_out(number + self._shift, *span))
        trusted = {node for node in read if self._sessions[node].covers(number)}
        self._set_epochs(number + 1, number + 2)

        whole = {}
        for node, taken in read.items():
            if node in trusted:
                offset_ns = taken.clock_offset_ns - self.origin_ns
                whole[node] = replace(taken, epoch=number, clock_offset_ns=offset_ns)
            else:
                self._links.note_strays(node, taken)
        age_ns = time.monotonic_ns() - self.origin_ns - ended.start_ns
        if self._plan.links and age_ns >= self._tick_ns << 32:
            whole = {}  # This process stood still for so long that the tags' times have wrapped.
        ended.rows.append(gap_rows([g for n in whole for g in overruns(fabric, n, whole[n])]))
        ended.problems = self.problems()
        return {node: with_real_queues(fabric, node, taken) for node, taken in whole.items()}
