"""What the epoch loop asks of a device, whichever API it has."""

import asyncio
import secrets
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, Protocol

from hopscope.errors import TargetError
from hopscope.model.snapshot import Snapshot
from hopscope.plan.nodes import NodePlan
from hopscope.targets.reconciler import Reconciler


class DeviceSession(ABC):
    """A time in which the device is ours without a break, and it keeps its state.

    Any step raises TargetError if that is no longer so.
    """

    installer: Reconciler[Any, Any]

    def __init__(self, planned: NodePlan) -> None:
        self.planned = planned
        self.boot = 1 + secrets.randbelow(2**32 - 1)
        self.ended: asyncio.Future[str] = asyncio.Future()  # with the cause
        self.trusted_from: int | None = None  # the first epoch that it records whole

    async def set_epochs(self, live: int, taken: tuple[int, int]) -> None:
        await self.installer.set_epochs(live, taken, self.boot)

    @abstractmethod
    async def check(self) -> None:
        """That the device still has its entries."""

    @abstractmethod
    async def deepest_queues(self, bank: int) -> Mapping[int, int]:
        """In bytes, by port. It clears nothing."""

    @abstractmethod
    async def read_out(self, epoch: int, start_ns: int, stop_ns: int) -> Snapshot:
        """Reads and clears a closed bank. The clock offset leads to `time.monotonic_ns`."""

    def covers(self, epoch: int) -> bool:
        return self.trusted_from is not None and self.trusted_from <= epoch

    def end(self, cause: str) -> None:
        if not self.ended.done():
            self.ended.set_result(cause)

    async def end_after(self, watch: Awaitable[None], cause: str) -> None:
        try:
            await watch
            self.end(cause)
        except TargetError as error:
            self.end(str(error))


class Driver(Protocol):
    """Connects to one device, again and again."""

    async def take(
        self, tasks: asyncio.TaskGroup, note: Callable[[str], None]
    ) -> tuple[DeviceSession, str]:
        """Programs it, and says how. `note` is told what it waits for. Raises TargetError."""

    async def close(self) -> None:
        """After each `take`. It ends the tasks."""
