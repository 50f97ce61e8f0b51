"""A scenario's `pcap`, taken by tcpdump."""

import signal
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from hopscope.errors import TargetError
from hopscope.live.lab.network import Network
from hopscope.live.lab.processes import DIES_WITH_ITS_PARENT
from hopscope.model.scenario import Scenario


@contextmanager
def tap_links(scenario: Scenario, network: Network, folder: Path) -> Iterator[None]:
    """Each tcpdump dies with the thread that enters this."""
    with ExitStack() as stack:
        for node, port, name in scenario.taps():
            folder.mkdir(exist_ok=True)
            namespace, interface = network.wire(node, port)
            command = ["tcpdump", "--immediate-mode", "-Z", "root", "-B", "65536", "-s", "10000"]
            tcpdump = subprocess.Popen(
                [
                    *network.inside(namespace),
                    *DIES_WITH_ITS_PARENT,
                    *command,
                    "-i",
                    interface,
                    "-w",
                    "-",
                ],
                stdout=stack.enter_context((folder / name).open("wb")),
                stderr=subprocess.PIPE,
                env=network.env,
                start_new_session=True,
            )
            stack.enter_context(tcpdump)
            stack.callback(tcpdump.send_signal, signal.SIGINT)
            assert tcpdump.stderr is not None
            if b"listening on" not in (said := tcpdump.stderr.readline()):
                raise TargetError(f"cannot capture {name}: {said.decode().strip()}")
        yield
