"""The commands that keep running: the controller, the embedded switch, and a host's agent."""

import logging
import os
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import hopscope
from hopscope.cli.options import (
    DECODERS,
    TLS,
    argument,
    option,
    takes,
)
from hopscope.errors import InputError

if TYPE_CHECKING:
    from hopscope.live.embedded.device import Device

_FABRIC = argument("FABRIC", "A fabric's YAML file.")
_LISTEN = option(
    "--listen ADDRESS", "Where to serve P4Runtime: HOST:PORT or unix:PATH.", "127.0.0.1:9559"
)
_DEVICE_ID = option("--device-id N", "The P4Runtime device id.", 1, min=0, max=2**64 - 1)
_USERS = option("--allow-user USER", "Let this other user of the machine in too.")

_log = logging.getLogger(__name__)


def prepare(level: int, pattern: str) -> None:
    """Logs to standard error, and lets SIGINT end a command that runs in the background."""
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")  # it repeats our errors in its own words
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter(pattern, "%Y-%m-%d %H:%M:%S"))
    logging.getLogger("hopscope").addHandler(handler)
    logging.getLogger("hopscope").setLevel(level)
    logging.getLogger("hopscope").propagate = False
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's `&` turns it off


@contextmanager
def _as_daemon() -> Iterator[None]:
    prepare(logging.INFO, "%(asctime)s %(message)s")
    with suppress(KeyboardInterrupt):
        yield


@takes(*DECODERS, "metrics")
def controller(
    fabric: Path = _FABRIC,
    out: Path = option(
        "--out -o RUN", "The run's folder. A run that is already there is continued.", ...
    ),
    users: list[str] | None = _USERS,
    **settings: Any,
) -> None:
    """Program switches that already run, and record them until Ctrl-C.

    Example: hopscope controller fabric.yaml -o today
    """
    with (
        _as_daemon(),
        hopscope.Controller(fabric, out, allow_users=users or (), **settings) as running,
    ):
        _log.info("recording into %s; the API is at %s", out, running.address)
        if address := running.metrics_address:
            _log.info("metrics are at http://%s/metrics", address)
        running.wait()


def _serve(
    device: "Device", device_id: int, listen: str, users: list[str] | None, **tls: Any
) -> None:
    from hopscope.live.embedded.server import Server
    from hopscope.model.connections import check_address, parse_tls
    from hopscope.system import background

    try:
        check_address(listen)
    except ValueError as error:
        raise InputError(f"--listen: {error}") from None
    server = Server({device_id: device})
    address = background.run(server.start(listen, parse_tls(**tls), users or ()))
    try:
        _log.info("device %d serves P4Runtime at %s", device_id, address)
        while True:
            time.sleep(3600)
    finally:
        background.run(server.stop())


@takes(*TLS)
def switch(
    interfaces: list[str] | None = option(
        "--interface -i PORT@NAME", "A port's number and its interface. Give it once for each port."
    ),
    listen: str = _LISTEN,
    device_id: int = _DEVICE_ID,
    users: list[str] | None = _USERS,
    **tls: Any,
) -> None:
    """Run the embedded switch on Linux interfaces, for a P4Runtime controller.

    Example: hopscope switch -i 1@veth1 -i 2@veth2
    """
    with _as_daemon():
        from hopscope.errors import native_errors
        from hopscope.live.embedded.device import Device
        from hopscope.system import _native
        from hopscope.targets.v1model.in_band import CPU_PORT

        ports: dict[int, str] = {}
        for text in interfaces or ():
            port, _, name = text.partition("@")
            if not name or not port.isdecimal() or int(port) >= CPU_PORT:
                raise InputError(f"--interface: {text!r} is not PORT@NAME, with a port below 510")
            if int(port) in ports or name in ports.values():
                raise InputError(f"--interface: {text}: that port or interface is given twice")
            ports[int(port)] = name
        with native_errors():
            embedded = _native.EmbeddedSwitch(ports)
        device = Device(True, embedded.program(), embedded.packet_out)
        _serve(device, device_id, listen, users, **tls)


@takes(*TLS)
def agent(
    ports: list[str] = option(
        "--port WIRE@STACK",
        "An interface to the fabric, and one to the host's stack. Once for each link.",
        ...,
    ),
    rate: str = option("--rate RATE", "The rate of the links.", "10Gbps"),
    listen: str = _LISTEN,
    device_id: int = _DEVICE_ID,
    users: list[str] | None = _USERS,
    **tls: Any,
) -> None:
    """Run a host's meters, between its network stack and its wires.

    Example: hopscope agent --port eth0@veth0
    """
    with _as_daemon():
        from hopscope.agent import Port
        from hopscope.live.embedded.device import Device

        pairs = [text.split("@") for text in ports]
        if any(len(pair) != 2 or not all(pair) for pair in pairs):
            raise InputError("--port: give two interfaces, as WIRE@STACK")
        with hopscope.Agent(
            [Port(wire, rate, stack) for wire, stack in pairs], "0.0.0.0"
        ) as carrier:
            meters = carrier.native.meters()
            _serve(Device(False, meters, meters.packet_out), device_id, listen, users, **tls)


def nic_options(fabric: Path = _FABRIC, host: str = argument("HOST", "A host's name.")) -> None:
    """Print the options that hopscope-perf needs on a host of a fabric.

    Example: export HOPSCOPE_NIC=$(hopscope nic-options fabric.yaml h1)
    """
    from hopscope.plan import live

    loaded = hopscope.load_fabric(fabric)
    try:
        node = loaded.topology.host(host)
    except ValueError as error:
        raise InputError(f"{fabric}: {error}") from None
    print(*live.nic_options(loaded, live.plan_live(loaded), node))
