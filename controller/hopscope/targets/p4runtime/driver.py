"""Connects to a P4Runtime device, and takes the controller's steps on it."""

import asyncio
from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from typing import TypeVar

from finsy.proto import p4r

from hopscope.errors import TargetError
from hopscope.model.connections import Tls
from hopscope.model.fabric import Node
from hopscope.model.flow_key import Words
from hopscope.model.snapshot import OUTSIDE_COUNTERS, PORT_COUNTERS, Snapshot
from hopscope.plan.nodes import NodePlan, Routes
from hopscope.targets.device_session import (
    LEASE_SECONDS,
    Access,
    DeviceSession,
    HasNoProgram,
    InUse,
    Neighbours,
    Outbid,
)
from hopscope.targets.p4runtime.election import Election
from hopscope.targets.p4runtime.heartbeat import Heartbeat
from hopscope.targets.p4runtime.installer import Installer
from hopscope.targets.p4runtime.program import Program, built_in
from hopscope.targets.p4runtime.readout import ReadoutChannel
from hopscope.targets.p4runtime.session import Session
from hopscope.targets.v1model import balancing, in_band, snapshots
from hopscope.targets.v1model.in_band import ClosedBank
from hopscope.targets.v1model.live_tables import term_entry
from hopscope.targets.v1model.registers import RegisterMap
from hopscope.targets.v1model.tables import epoch_entries

T = TypeVar("T")


class P4RuntimeSession(DeviceSession):
    installer: Installer

    def __init__(
        self, session: Session, program: Program, is_guest: bool, threads: Executor | None
    ) -> None:
        super().__init__()
        self.installer = Installer(session, program, is_guest)
        self._session = session
        self._received_id = program.ids.get("received")
        self._channel = ReadoutChannel(session, self.boot)
        self._heartbeat = Heartbeat(session)
        self._threads = threads
        self._has_epochs = False  # Until then, its replies do not have our boot number.
        session.use_headers_of(program)
        session.on_packet = self._take

    def _take(self, frame: bytes) -> None:
        if punt := in_band.parse_punt(frame):
            self.on_punt(punt)
        elif not self._heartbeat.take(frame):
            self._channel.take(frame)

    async def adopt(self, planned: NodePlan) -> None:
        await super().adopt(planned)
        self._registers = RegisterMap.of(planned)

    async def set_epochs(self, live: int, taken: tuple[int, int]) -> None:
        entries = epoch_entries(live, taken, self.boot, self.planned.is_switch)
        async with self._channel.turn:
            await self.installer.set_defaults(entries)
            self._channel.expect(live)
        self._has_epochs = True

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

    async def dahu_loads(self, routes: Routes) -> Words | None:
        if not self._has_epochs:
            return None
        wanted = balancing.loads_range(routes)
        return balancing.dense_loads(await self._read(lambda wire: wire.read(*wanted)), wanted[2])

    async def read_out(self, epoch: int, start_ns: int, stop_ns: int) -> Snapshot:
        given = self._registers, epoch, self.boot, start_ns, stop_ns
        taken = await self._read(lambda wire: snapshots.read_out(wire, *given))
        return replace(taken, clock_offset_ns=self._channel.clock_offset_ns)

    async def heartbeat(self) -> bool:
        return await self._heartbeat.beat()

    async def renew_lease(self, seconds: float = LEASE_SECONDS) -> None:
        now_ns = self._heartbeat.device_ns()
        until_ns = 0 if now_ns is None else now_ns + round(seconds * 1e9)
        await self.installer.set_defaults([term_entry(until_ns)])

    async def send(self, port: int, frame: bytes) -> None:
        await self._session.send_packet(in_band.sending(port, frame))

    async def received(self, ports: Collection[int]) -> Mapping[int, int]:
        if self._received_id is None or not ports:
            return {}
        wanted = (
            p4r.CounterEntry(counter_id=self._received_id, index=p4r.Index(index=port))
            for port in ports
        )
        found = self._session.read([p4r.Entity(counter_entry=entry) for entry in wanted])
        return {e.counter_entry.index.index: e.counter_entry.data.packet_count async for e in found}

    def neighbours(self) -> Neighbours:
        return self.installer.neighbours()


class P4RuntimeDriver:
    """It takes a device over only once. Whatever another client does to it after that, stands."""

    def __init__(
        self,
        node: Node,
        is_switch: bool,
        tls: Tls | None,
        access: Access,
        threads: Executor | None = None,
    ) -> None:
        self._node = node
        self._built_in = built_in(is_switch)
        self._tls = tls
        self._access = replace(access, is_guest=access.is_guest and is_switch)
        self._election = Election(self._access)
        self._threads = threads

    async def _loaded_program(self, session: Session) -> Program | None:
        """None if ours is to be loaded. Raises `InUse` for a program that we may not replace."""
        ours, access = self._built_in, self._access
        if (await session.pipeline(False)).cookie == ours.config.cookie:
            return ours
        loaded = await session.pipeline(True)
        if ours.is_in(loaded):
            return ours
        if not loaded.p4info.tables and (access.is_guest or not access.loads_program):
            raise HasNoProgram(
                "it has no program" + "; load one that has the library" * access.is_guest
            )
        if access.is_guest:
            try:
                (program := Program(loaded.p4info)).check_library()
            except ValueError as error:
                raise InUse(str(error)) from None
            return program
        if loaded.p4info.tables and not (access.take_over and access.loads_program):
            raise InUse(
                "it runs another program. --take-over replaces that, and `routes: external` uses "
                "one that has hopscope's library"
            )
        return None

    async def take(
        self, tasks: asyncio.TaskGroup, note: Callable[[TargetError | None], None]
    ) -> tuple[P4RuntimeSession, str]:
        access = self._access
        self._session = session = Session(self._node, self._tls)
        await session.greet()
        note(None)
        program = await self._loaded_program(session)
        if access.read_only:
            await self._election.look(session, access.take_over, note)
        else:
            await self._election.win(session, access.take_over, note)
            program = await self._loaded_program(session)  # It may have stood by for long.
        device = P4RuntimeSession(
            session, program or self._built_in, access.is_guest, self._threads
        )
        if not access.read_only:
            tasks.create_task(device.end_after(session.until_outbid(), Outbid()))
        if program is not None:
            await device.installer.load(access.take_over)
        elif access.read_only:
            has_another = (await session.pipeline(True)).p4info.tables
            loss = ", in place of another, whose entries are lost" * bool(has_another)
            device.would_load = f"hopscope's program{loss}"
        else:
            await session.set_pipeline(self._built_in.config)
        self._access = replace(access, take_over=False)
        return device, "programmed" if program is None else "connected"

    async def close(self) -> None:
        await self._session.close()
