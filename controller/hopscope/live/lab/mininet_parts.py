"""Mininet's classes, made to touch nothing outside the lab."""

import select
from typing import Any

from mininet.link import Link
from mininet.net import Mininet
from mininet.node import Host, Node, Switch

from hopscope.errors import TargetError

_POLL_MILLISECONDS = 200


class _Node(Node):  # type: ignore[misc]
    """Its processes get the environment in its `env` parameter."""

    def startShell(self) -> None:
        super().startShell("-c")  # `_popen` detaches it, sooner than mnexec would

    def _popen(self, command: list[str], **options: Any) -> Any:
        options["env"] = options.get("env") or self.params["env"]
        return super()._popen(command, start_new_session=self.shell is None, **options)

    def waitReadable(self, timeoutms: int | None = None) -> Any:
        """Mininet would wait for ever for a shell that has ended."""
        if self.readbuf or timeoutms is not None:
            return super().waitReadable(timeoutms)
        self.pollOut.modify(self.stdout, select.POLLIN)
        while not (ready := self.pollOut.poll(_POLL_MILLISECONDS)):
            if self.shell.poll() is not None:
                self.waiting = False
                raise TargetError(f"the shell of {self.name} has ended")
        return ready

    def read(self, size: int = 1024) -> Any:
        self.waitReadable()
        return super().read(size)

    @classmethod
    def setup(cls) -> None:
        """The lab looks for its programs itself."""


class LabHost(_Node, Host):  # type: ignore[misc]
    pass


class _Switch(_Node, Switch):  # type: ignore[misc]
    portBase = 0


class _Link(Link):  # type: ignore[misc]
    @classmethod
    def makeIntfPair(cls, *_: object, **__: object) -> None:
        """They are all made at once, beforehand."""


class LabMininet(Mininet):  # type: ignore[misc]
    def __init__(self) -> None:
        # Mininet's own start-up would raise limits for the whole machine.
        inited, Mininet.inited = Mininet.inited, True
        super().__init__(controller=None, host=LabHost, switch=_Switch, link=_Link, build=False)
        Mininet.inited = inited
