"""What the controller asks of a device, whichever API it has."""

import asyncio
import secrets
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from hopscope.errors import TargetError
from hopscope.model.flow_key import Words
from hopscope.model.snapshot import Snapshot
from hopscope.plan.nodes import NodePlan, Routes
from hopscope.targets.punts import Punt
from hopscope.targets.reconciler import Reconciler

LEASE_SECONDS = 0.9


@dataclass(frozen=True)
class Access:
    """What the controller may do to a device that it finds in use."""

    # The same for each life of one controller, which so knows a connection that it left behind.
    token: int
    take_over: bool = False  # It may replace the program, the primary, and entries of others.
    is_guest: bool = False  # The switches' program and routes are someone else's.
    read_only: bool = False
    loads_program: bool = True  # into a device that has none


class Neighbours(NamedTuple):
    """What an earlier controller had learned."""

    macs: Mapping[int, int] = {}  # by port
    listed: Collection[int] = ()  # the addresses without a home port that the device answers for
    mtus: Mapping[int, int] = {}  # by port


class DeviceSession(ABC):
    """A time in which the device is ours without a break, and it keeps its state.

    Any step raises TargetError if that is no longer so.
    """

    installer: Reconciler[Any, Any]
    planned: NodePlan  # whose sketches it reads out

    def __init__(self) -> None:
        self.boot = 1 + secrets.randbelow(2**32 - 1)
        self.ended: asyncio.Future[TargetError] = asyncio.Future()
        self.trusted_from: int | None = None  # the first epoch that it records whole
        # Of a session that is read-only: what it would have loaded, in words.
        self.would_load: str | None = None
        self.on_punt: Callable[[Punt], None] = lambda _: None

    async def adopt(self, planned: NodePlan) -> None:
        """Call it before that plan is installed."""
        self.planned, self.trusted_from = planned, None

    @abstractmethod
    async def set_epochs(self, live: int, taken: tuple[int, int]) -> None: ...

    @abstractmethod
    async def check(self) -> None:
        """That the device still has its entries."""

    @abstractmethod
    async def deepest_queues(self, bank: int) -> Mapping[int, int]:
        """In bytes, by port. It clears nothing."""

    @abstractmethod
    async def read_out(self, epoch: int, start_ns: int, stop_ns: int) -> Snapshot:
        """Reads and clears a closed bank. The clock offset leads to `time.monotonic_ns`."""

    @abstractmethod
    async def heartbeat(self) -> bool:
        """Whether the device answers in time, and so has dealt with the frames sent before."""

    @abstractmethod
    async def renew_lease(self, seconds: float = LEASE_SECONDS) -> None:
        """The device's meters may tag for so long."""

    @abstractmethod
    async def send(self, port: int, frame: bytes) -> None:
        """As it is, past the device's tables."""

    @abstractmethod
    async def received(self, ports: Collection[int]) -> Mapping[int, int]:
        """Totals of frames, for those of the ports that the device counts."""

    async def dahu_loads(self, routes: Routes) -> Words | None:
        """The counters of those routes, if it can read them now."""
        return None

    def neighbours(self) -> Neighbours:
        return Neighbours()

    def covers(self, epoch: int) -> bool:
        return self.trusted_from is not None and self.trusted_from <= epoch

    def end(self, cause: TargetError) -> None:
        if not self.ended.done():
            self.ended.set_result(cause)

    async def end_after(self, watch: Awaitable[None], cause: TargetError | None = None) -> None:
        try:
            await watch
            self.end(cause or TargetError("the connection closed"))
        except TargetError as error:
            self.end(error)


class InUse(TargetError):
    """The device answers, and is not the controller's to program."""


class Outbid(InUse):
    def __init__(self, cause: str = "another client is its primary") -> None:
        super().__init__(cause)


class HasNoProgram(InUse):
    """And it is not the controller's to load one."""


class Driver(Protocol):
    """Connects to one device, again and again."""

    async def take(
        self, tasks: asyncio.TaskGroup, note: Callable[[TargetError | None], None]
    ) -> tuple[DeviceSession, str]:
        """Loads its program and reads its entries, and says how it found it. `note` is told what it
        waits for, and None when the device first answers. Raises TargetError."""

    async def close(self) -> None:
        """After each `take`. It ends the tasks."""
