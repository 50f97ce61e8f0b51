"""One device of a live fabric: kept connected and programmed, whatever becomes of it."""

import asyncio
import logging
import secrets
from collections.abc import Callable
from dataclasses import dataclass, field

from finsy.proto import rpc_code

from hopscope.errors import TargetError
from hopscope.model.connections import Tls
from hopscope.model.fabric import Node
from hopscope.plan.sketches import NodePlan, epoch_entries
from hopscope.targets.p4runtime.installer import Installer
from hopscope.targets.p4runtime.session import Session
from hopscope.targets.p4runtime.sweeps import SweepChannel

_FIRST_RETRY_SECONDS, _LAST_RETRY_SECONDS = 0.1, 1.0

_log = logging.getLogger(__name__)


@dataclass
class Tenure:
    """A time in which we are the device's primary without a break, and it keeps its state."""

    session: Session
    installer: Installer
    sweeps: SweepChannel
    boot: int
    is_switch: bool
    ended: asyncio.Future[str] = field(default_factory=asyncio.Future)  # with the cause
    trusted_from: int | None = None  # the first epoch that it records whole, once it takes part

    async def set_epochs(self, live: int, taken: tuple[int, int]) -> None:
        await self.installer.set_defaults(epoch_entries(live, taken, self.boot, self.is_switch))
        self.sweeps.expect(live)

    def covers(self, epoch: int) -> bool:
        return self.trusted_from is not None and self.trusted_from <= epoch

    def end(self, cause: str) -> None:
        if not self.ended.done():
            self.ended.set_result(cause)


class Member:
    def __init__(
        self, node: Node, planned: NodePlan, tls: Tls | None, election_ids: Callable[[], int]
    ) -> None:
        self.node = node
        self.planned = planned
        self.tenure: Tenure | None = None
        self.problem: str | None = "not yet connected"
        self.tried = asyncio.Event()
        self._tls = tls
        self._election_ids = election_ids
        self._last_won: int | None = None

    def _note(self, problem: str) -> None:
        if problem != self.problem:
            _log.warning("%s (%s) is not being read: %s", self.node.name, self.node.grpc, problem)
        self.problem = problem
        self.tried.set()

    async def _become_primary(self, session: Session) -> None:
        """It takes over once. If it is outbid after that, it waits until the other has gone."""
        own = self._election_ids()
        status, highest = await session.bid(own)
        while status != rpc_code.OK:
            # The primary may be our own last connection, whose end the device has not yet seen.
            if status == rpc_code.ALREADY_EXISTS and self._last_won not in (None, highest):
                self._note("another client is its primary")
                status, highest = await session.next_arbitration()
            else:
                status, highest = await session.bid(min(max(highest + 1, own), 2**128 - 1))
        self._last_won = session.election_id

    async def _serve(self, session: Session, tasks: asyncio.TaskGroup) -> str:
        await session.greet()
        await self._become_primary(session)
        installer, boot = Installer(session, self.planned), 1 + secrets.randbelow(2**32 - 1)
        tenure = Tenure(
            session, installer, SweepChannel(session, boot), boot, self.planned.registers.is_switch
        )

        async def listen() -> None:
            try:
                await session.until_outbid()
                tenure.end("another client is its primary")
            except TargetError as error:
                tenure.end(str(error))

        tasks.create_task(listen())
        loaded = await installer.load_program()
        changes = await installer.install()
        how = "programmed" if loaded else f"taken over, with {changes:,} entries changed"
        _log.info("%s (%s) is %s", self.node.name, self.node.grpc, how)
        self.tenure, self.problem = tenure, None
        self.tried.set()
        return await asyncio.shield(tenure.ended)

    async def run(self) -> None:
        """Until it is cancelled."""
        pause = _FIRST_RETRY_SECONDS
        while True:
            session = Session(self.node, self._tls)
            async with asyncio.TaskGroup() as tasks:
                try:
                    self._note(await self._serve(session, tasks))
                    pause = _FIRST_RETRY_SECONDS
                except TargetError as error:
                    self._note(str(error))
                finally:
                    self.tenure = None
                    await session.close()
            await asyncio.sleep(pause)
            pause = min(2 * pause, _LAST_RETRY_SECONDS)
