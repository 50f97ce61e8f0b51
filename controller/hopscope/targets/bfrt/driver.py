"""Binds to the program that a Tofino has loaded, and takes the epoch loop's steps on it."""

import asyncio
import math
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from hopscope.errors import TargetError
from hopscope.model.fabric import Fabric, Node
from hopscope.model.flow_key import Words
from hopscope.model.snapshot import Snapshot
from hopscope.model.tofino import ChipProfile
from hopscope.plan.nodes import NodePlan, Routes
from hopscope.targets.bfrt.arrays import BYTES, Arrays
from hopscope.targets.bfrt.clock import ChipClock
from hopscope.targets.bfrt.installer import Installer
from hopscope.targets.bfrt.ports import FrontPanel
from hopscope.targets.bfrt.readout import ChipReadout
from hopscope.targets.bfrt.routes import LOADS
from hopscope.targets.bfrt.schema import Schema
from hopscope.targets.bfrt.session import Session
from hopscope.targets.bfrt.stubs import stubs_for
from hopscope.targets.bfrt.tables import ChipTables
from hopscope.targets.device_session import LEASE_SECONDS, Access, DeviceSession, InUse
from hopscope.targets.punts import Punt, Reason

_CLOCK, _LEASE = "ingress.clock.words", "ingress.lease.end"
_TIME, _BOOT, _LEDGER = range(3)
_POLL_SECONDS = 0.02
_SHORTEST_LEASE_SECONDS = 0.8  # see p4src/tna/lease.p4


class _Ledger:
    def __init__(self, arrays: Arrays) -> None:
        self._arrays = arrays

    async def read(self) -> int:
        return int((await self._arrays.read(_CLOCK, ["f1"], [_LEDGER], few=True)).flat[0])

    async def write(self, value: int) -> None:
        await self._arrays.write(_CLOCK, [_LEDGER], value)


class _BfRtSession(DeviceSession):
    """BfRt carries no frames, so a Tofino sends no probes. Its ports' carriers are polled."""

    installer: Installer

    def __init__(
        self, session: Session, schema: Schema, profile: ChipProfile, panel: FrontPanel
    ) -> None:
        super().__init__()
        self._arrays = Arrays(session, schema)
        self.installer = Installer(session, schema, profile, _Ledger(self._arrays))
        self._has_lease = bool(profile.digest_bits)
        self._panel = panel
        self._clock = ChipClock()
        self._checking = asyncio.Lock()
        self._pipes: Sequence[int] = ()
        self._renewed_at = -math.inf
        self._unleased_at: dict[int, float] = {}  # by port: when it last may not have tagged
        self._loads: tuple[Words, Words] = np.zeros(0, np.uint64), np.zeros(0, np.uint64)
        self._opened_at = [-math.inf, -math.inf]  # by bank

    async def find_pipes(self, scope: Sequence[int]) -> None:
        (words,) = await self._arrays.read(_CLOCK, ["f1"], [_BOOT], few=True)
        self._pipes = sorted(scope)[: words.shape[1]]  # a smaller chip lacks the last ones

    async def claim(self) -> None:
        """Before any entry is written. A warm init keeps its clients, and only this shows it."""
        await self._arrays.write(_CLOCK, [_BOOT], self.boot)

    async def adopt(self, planned: NodePlan) -> None:
        await super().adopt(planned)
        self.installer.ports = ports = await self._panel.device_ports(planned.ports, self._pipes)
        self._tables = ChipTables(planned, ports)
        self._readout = ChipReadout(
            self._arrays, planned, ports, self._tables.meters(), self._pipes
        )

    async def set_epochs(self, live: int, taken: tuple[int, int]) -> None:
        if taken[0] < live:
            self._opened_at[live % 2] = time.monotonic()
        await self.installer.set_defaults(self._tables.epochs(live, taken))

    async def heartbeat(self) -> bool:
        async for port, has_carrier in self._panel.changes(self.installer.ports):
            self.on_punt(Punt(Reason.CARRIER_BACK if has_carrier else Reason.CARRIER_LOST, port))
        return True

    def _note_unleased(self) -> None:
        """The chip does not count the packets that go without a tag."""
        now = time.monotonic()
        has_lapsed = now - self._renewed_at > _SHORTEST_LEASE_SECONDS
        tagging = set() if has_lapsed else self.installer.tagging_ports()
        self._unleased_at |= dict.fromkeys(self.installer.ports.keys() - tagging, now)

    async def renew_lease(self, seconds: float = LEASE_SECONDS) -> None:
        """The program fixes its length."""
        if self._has_lease:
            asked_at = time.monotonic()
            await self._arrays.write(_LEASE, [0])
            self._note_unleased()
            self._renewed_at = asked_at

    async def send(self, port: int, frame: bytes) -> None:
        """The frame is dropped."""

    async def received(self, ports: Collection[int]) -> Mapping[int, int]:
        return {}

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

    async def dahu_loads(self, routes: Routes) -> Words | None:
        """A bucket's bytes count for the virtual port that it has now."""
        installed = self.installer.routes
        if installed is None or not installed.counters:
            return None
        read = await self._arrays.read(LOADS, [BYTES], np.arange(installed.counters))
        (before, loads), totals = self._loads, read.ravel()
        growth = installed.loads(totals - before if before.shape == totals.shape else 0 * totals)
        self._loads = totals, growth + loads if growth.shape == loads.shape else growth
        return self._loads[1]

    async def deepest_queues(self, bank: int) -> Mapping[int, int]:
        return await self._readout.deepest_queues(bank)

    async def read_out(self, epoch: int, start_ns: int, stop_ns: int) -> Snapshot:
        taken = await self._readout.read_out(epoch, self.boot, start_ns, stop_ns)
        await self.check()
        latest_ns, offset_ns = self._clock.bound_ns(time.monotonic_ns()), self._clock.offset_ns
        self._note_unleased()
        # A port is noted at the first renewal after it lost its meter, and last at that before it
        # got it back.
        since = self._opened_at[epoch % 2] - LEASE_SECONDS / 4
        unleased = frozenset(port for port, at in self._unleased_at.items() if at >= since)
        return replace(
            taken, latest_arrival_ns=latest_ns, clock_offset_ns=offset_ns, unleased_ports=unleased
        )


class BfRtDriver:
    def __init__(self, node: Node, profile: ChipProfile, fabric: Fabric, access: Access) -> None:
        self._node = node
        self._profile = profile
        self._access = access
        self._stubs = stubs_for(fabric)
        self._ours = Schema(profile.schema_file.read_bytes())

    async def take(
        self, tasks: asyncio.TaskGroup, note: Callable[[TargetError | None], None]
    ) -> tuple[DeviceSession, str]:
        access = self._access
        self._session = session = Session(self._stubs, self._node, access.token)
        has_stream = await session.subscribe()
        note(None)
        loaded, name = await session.programs(), self._profile.program
        programs = {config.p4_name: config for config in loaded.config}
        if name not in programs:
            raise InUse(f"it runs {', '.join(programs) or 'no program'}, and not {name}")
        schema = Schema(programs[name].bfruntime_info)
        if other := schema.differences(self._ours):
            raise InUse(f"its {name} is from other sources than ours: {other[0]} differs")
        await session.bind(name)

        panel = FrontPanel(session, Schema(loaded.non_p4_config.bfruntime_info))
        device = _BfRtSession(session, schema, self._profile, panel)
        await device.find_pipes([p for each in programs[name].profiles for p in each.pipe_scope])
        if not access.read_only:
            await device.claim()
            tasks.create_task(device.end_after(device.keep_checking()))
        if has_stream:
            tasks.create_task(device.end_after(session.until_closed()))
        await device.installer.load(access.take_over)
        self._access = replace(access, take_over=False)
        return device, "bound"

    async def close(self) -> None:
        await self._session.close()
