"""Mininet's prompt, on a lab."""

import sys
from contextlib import suppress
from typing import Any

from mininet import log
from mininet.cli import CLI

from hopscope.errors import HopscopeError
from hopscope.live.lab.lab import Lab
from hopscope.system.interruption import terminable


class _Ended(BaseException):
    """SIGTERM or SIGHUP. Mininet catches Ctrl-C, which at a terminal stops only the command."""


class _Prompt(CLI):  # type: ignore[misc]
    def __init__(self, lab: Lab) -> None:
        self._lab = lab
        super().__init__(lab.network.mininet, stdin=sys.stdin)

    def run(self) -> None:
        if self.isatty():
            super().run()
        else:
            self.cmdloop()

    def onecmd(self, line: str) -> Any:
        try:
            return super().onecmd(line)
        except HopscopeError as error:
            log.error(f"*** {error}\n")

    def default(self, line: str) -> None:
        if line.split()[1:2] in (["exit"], ["logout"]):
            log.error("*** A node lasts as long as its shell. To end the lab, type exit alone.\n")
        else:
            super().default(line)

    def waitForNode(self, node: Any) -> None:
        """Mininet's own would feed the next lines of a pipe to the running command."""
        if self.isatty():
            super().waitForNode(node)
        while node.waiting:
            log.output(node.monitor())

    def do_link(self, line: str) -> None:
        """Takes the links between two nodes down, or up. Usage: link NODE NODE down|up"""
        match line.split():
            case [a, b, "up" | "down" as state]:
                self._lab.set_link(a, b, state == "up")
            case _:
                log.error("usage: link NODE NODE down|up\n")

    def do_switch(self, line: str) -> None:
        """Kills a switch and starts it again. Usage: switch NAME restart"""
        match line.split():
            case [name, "restart"]:
                self._lab.restart_switch(name)
            case _:
                log.error("usage: switch NAME restart\n")

    def do_iperf(self, _: str) -> None:
        """Mininet's own kills every iperf on the machine. Use: h1 iperf3 -sD; h0 iperf3 -c h1"""
        log.error(f"{self.do_iperf.__doc__}\n")

    do_iperfudp = do_iperf

    def do_dpctl(self, _: str) -> None:
        """These switches speak P4Runtime. The lab's fabric file has their addresses."""
        log.error(f"{self.do_dpctl.__doc__}\n")


def interact(lab: Lab) -> None:
    log.setLogLevel("output")
    with suppress(_Ended), terminable(_Ended):
        _Prompt(lab)
