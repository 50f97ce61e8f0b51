"""Becomes a P4Runtime device's primary, and takes the epoch loop's steps on it."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from typing import TypeVar

from finsy.proto import rpc_code

from hopscope.model.connections import Tls
from hopscope.model.fabric import Node
from hopscope.model.snapshot import OUTSIDE_COUNTERS, PORT_COUNTERS, Snapshot
from hopscope.plan.nodes import NodePlan
from hopscope.targets.device_session import DeviceSession
from hopscope.targets.p4runtime.installer import Installer
from hopscope.targets.p4runtime.readout import ReadoutChannel
from hopscope.targets.p4runtime.session import Session
from hopscope.targets.v1model import snapshots
from hopscope.targets.v1model.in_band import ClosedBank
from hopscope.targets.v1model.registers import RegisterMap

T = TypeVar("T")
_OUTBID = "another client is its primary"


class _P4RuntimeSession(DeviceSession):
    installer: Installer

    def __init__(self, session: Session, planned: NodePlan, threads: Executor) -> None:
        super().__init__(planned)
        self.installer = Installer(session, planned)
        self._channel = ReadoutChannel(session, self.boot)
        self._threads = threads
        self._registers = RegisterMap.of(planned)

    async def set_epochs(self, live: int, taken: tuple[int, int]) -> None:
        await super().set_epochs(live, taken)
        self._channel.expect(live)

    async def check(self) -> None:
        await self._channel.check()

    async def _read(self, read: Callable[[ClosedBank], T]) -> T:
        loop = asyncio.get_running_loop()

        def exchange(frames: Sequence[bytes]) -> list[bytes]:
            return asyncio.run_coroutine_threadsafe(self._channel.exchange(frames), loop).result()

        return await loop.run_in_executor(self._threads, read, ClosedBank(exchange))

    async def deepest_queues(self, bank: int) -> Mapping[int, int]:
        ports = await self._read(lambda wire: snapshots.peek_ports(wire, self._registers, bank))
        words = [PORT_COUNTERS["max_queue_bytes"], OUTSIDE_COUNTERS["queue_bytes"]]
        return {port: int(row[words].max()) for port, row in ports.items()}

    async def read_out(self, epoch: int, start_ns: int, stop_ns: int) -> Snapshot:
        given = self._registers, epoch, self.boot, start_ns, stop_ns
        taken = await self._read(lambda wire: snapshots.read_out(wire, *given))
        return replace(taken, clock_offset_ns=self._channel.clock_offset_ns)


class P4RuntimeDriver:
    def __init__(
        self,
        node: Node,
        planned: NodePlan,
        tls: Tls | None,
        election_ids: Callable[[], int],
        threads: Executor,
    ) -> None:
        self._node = node
        self._planned = planned
        self._tls = tls
        self._election_ids = election_ids
        self._threads = threads
        self._last_won: int | None = None

    async def _become_primary(self, session: Session, note: Callable[[str], None]) -> None:
        """It takes over once. If it is outbid after that, it waits until the other has gone."""
        ours = self._election_ids()
        status, highest = await session.bid(ours)
        while status != rpc_code.OK:
            # The primary may be our own last connection, whose end the device has not yet seen.
            if status == rpc_code.ALREADY_EXISTS and self._last_won not in (None, highest):
                note(_OUTBID)
                status, highest = await session.next_arbitration()
            else:
                status, highest = await session.bid(min(max(highest + 1, ours), 2**128 - 1))
        self._last_won = session.election_id

    async def take(
        self, tasks: asyncio.TaskGroup, note: Callable[[str], None]
    ) -> tuple[DeviceSession, str]:
        self._session = session = Session(self._node, self._tls)
        await session.greet()
        await self._become_primary(session, note)
        device = _P4RuntimeSession(session, self._planned, self._threads)
        tasks.create_task(device.end_after(session.until_outbid(), _OUTBID))
        loaded = await device.installer.load_program()
        changes = await device.installer.install()
        return device, "programmed" if loaded else f"taken over, with {changes:,} entries changed"

    async def close(self) -> None:
        await self._session.close()
