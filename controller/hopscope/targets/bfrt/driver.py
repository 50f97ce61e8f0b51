"""Binds to the program that a Tofino has loaded, and takes the epoch loop's steps on it."""

import asyncio
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from hopscope.errors import TargetError
from hopscope.model.fabric import Fabric, Node
from hopscope.model.snapshot import Snapshot
from hopscope.model.tofino import front_panel
from hopscope.plan.nodes import NodePlan
from hopscope.targets.bfrt.arrays import Arrays
from hopscope.targets.bfrt.clock import ChipClock
from hopscope.targets.bfrt.installer import Installer, key_field
from hopscope.targets.bfrt.readout import ChipReadout
from hopscope.targets.bfrt.schema import Schema
from hopscope.targets.bfrt.session import Session
from hopscope.targets.bfrt.stubs import stubs_for
from hopscope.targets.bfrt.tables import PIPE_SHIFT
from hopscope.targets.device_session import DeviceSession

_CLOCK = "ingress.clock.words"
_TIME, _BOOT = range(2)
_POLL_SECONDS = 0.02


class _BfRtSession(DeviceSession):
    installer: Installer

    def __init__(
        self, session: Session, schema: Schema, planned: NodePlan, ports: Mapping[int, int]
    ) -> None:
        super().__init__(planned)
        self.installer = Installer(session, schema, planned, ports)
        self._arrays = Arrays(session, schema)
        self._ports = ports
        self._clock = ChipClock()
        self._checking = asyncio.Lock()

    async def claim(self, scope: Sequence[int]) -> None:
        """Before any entry is written. A warm init keeps its clients, and only this shows it."""
        await self._arrays.write(_CLOCK, [_BOOT], self.boot)
        (words,) = await self._arrays.read(_CLOCK, ["f1"], [_BOOT], few=True)
        pipes = sorted(scope)[: words.shape[1]]  # a smaller chip lacks the last ones
        for number, port in self._ports.items():
            if port >> PIPE_SHIFT not in pipes:
                name = "{}/{}".format(*front_panel(number))
                raise TargetError(f"port {name} is in a pipe that does not run the program")
        meters = self.installer.chip_tables.meters()
        self._readout = ChipReadout(self._arrays, self.planned, self._ports, meters, pipes)

    async def check(self) -> None:
        async with self._checking:
            asked_ns = time.monotonic_ns()
            (words,) = await self._arrays.read(_CLOCK, ["f1"], [_TIME, _BOOT], few=True)
            if (words[_BOOT] != self.boot).any():
                raise TargetError("it has lost its entries, or another client has changed them")
            self._clock.note(words[_TIME].tolist(), asked_ns, time.monotonic_ns())

    async def keep_checking(self) -> None:
        while True:
            await self.check()
            await asyncio.sleep(_POLL_SECONDS)

    async def deepest_queues(self, bank: int) -> Mapping[int, int]:
        return await self._readout.deepest_queues(bank)

    async def read_out(self, epoch: int, start_ns: int, stop_ns: int) -> Snapshot:
        taken = await self._readout.read_out(epoch, self.boot, start_ns, stop_ns)
        await self.check()
        latest_ns, offset_ns = self._clock.bound_ns(time.monotonic_ns()), self._clock.offset_ns
        return replace(taken, latest_arrival_ns=latest_ns, clock_offset_ns=offset_ns)


async def _device_port(session: Session, fixed: Schema, number: int) -> int:
    table, (connector, channel) = fixed["$PORT_HDL_INFO"], front_panel(number)
    key = [key_field(table.key["$CONN_ID"], connector), key_field(table.key["$CHNL_ID"], channel)]
    try:
        (found,) = await session.read([{"table_id": table.id, "key": {"fields": key}}])
    except TargetError as error:
        raise TargetError(f"it finds no port {connector}/{channel}: {error}") from None
    values = {field.field_id: int.from_bytes(field.stream) for field in found.data.fields}
    return values[table.data["$DEV_PORT"].id]


class BfRtDriver:
    def __init__(self, node: Node, planned: NodePlan, fabric: Fabric) -> None:
        assert planned.chip is not None
        self._node = node
        self._planned = planned
        self._profile = planned.chip
        self._stubs = stubs_for(fabric)
        self._ours = Schema(planned.chip.schema_file.read_bytes())

    async def take(
        self, tasks: asyncio.TaskGroup, note: Callable[[str], None]
    ) -> tuple[DeviceSession, str]:
        self._session = session = Session(self._stubs, self._node)
        await session.subscribe()
        loaded, name = await session.programs(), self._profile.program
        programs = {config.p4_name: config for config in loaded.config}
        if name not in programs:
            raise TargetError(f"it runs {', '.join(programs) or 'no program'}, and not {name}")
        schema = Schema(programs[name].bfruntime_info)
        if other := schema.differences(self._ours):
            raise TargetError(f"its {name} is from other sources than ours: {other[0]} differs")
        await session.bind(name)

        fixed = Schema(loaded.non_p4_config.bfruntime_info)
        ports = {n: await _device_port(session, fixed, n) for n in self._planned.ports}
        device = _BfRtSession(session, schema, self._planned, ports)
        await device.claim(
            [pipe for profile in programs[name].profiles for pipe in profile.pipe_scope]
        )
        for watch in (session.until_closed(), device.keep_checking()):
            tasks.create_task(device.end_after(watch, "the connection closed"))
        changes = await device.installer.install()
        return device, f"bound, with {changes:,} entries changed"

    async def close(self) -> None:
        await self._session.close()
