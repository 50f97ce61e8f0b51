"""One device of a live fabric: kept connected and programmed, whatever becomes of it."""

import asyncio
import logging

from hopscope.errors import TargetError
from hopscope.model.fabric import Node
from hopscope.targets.device_session import DeviceSession, Driver

_FIRST_RETRY_SECONDS, _LAST_RETRY_SECONDS = 0.1, 1.0

_log = logging.getLogger(__name__)


class Connection:
    def __init__(self, node: Node, driver: Driver) -> None:
        self.node = node
        self.session: DeviceSession | None = None
        self.problem: str | None = "not yet connected"
        self.is_tried = False
        self._driver = driver

    def _note(self, problem: str) -> None:
        if problem != self.problem:
            _log.warning("%s (%s) is not being read: %s", self.node.name, self.node.grpc, problem)
        self.problem = problem
        self.is_tried = True

    async def _serve(self, tasks: asyncio.TaskGroup) -> str:
        session, how = await self._driver.take(tasks, self._note)
        _log.info("%s (%s) is %s", self.node.name, self.node.grpc, how)
        self.session, self.problem = session, None
        self.is_tried = True
        return await asyncio.shield(session.ended)

    async def run(self) -> None:
        """Until it is cancelled."""
        pause = _FIRST_RETRY_SECONDS
        while True:
            async with asyncio.TaskGroup() as tasks:
                try:
                    self._note(await self._serve(tasks))
                    pause = _FIRST_RETRY_SECONDS
                except TargetError as error:
                    self._note(str(error))
                finally:
                    self.session = None
                    await self._driver.close()
            await asyncio.sleep(pause)
            pause = min(2 * pause, _LAST_RETRY_SECONDS)
