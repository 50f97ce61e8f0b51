"""The commands that keep running: the controller, the embedded switch, and a host's agent."""

import logging
import os
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import hopscope
from hopscope.errors import InputError

if TYPE_CHECKING:
    from hopscope.live.embedded.device import Device

FabricPath = Annotated[Path, Argument(metavar="FABRIC", help="A fabric's YAML file.")]
Listen = Annotated[
    str, Option(metavar="ADDRESS", help="Where to serve P4Runtime: HOST:PORT or unix:PATH.")
]
DeviceId = Annotated[
    int, Option(metavar="N", min=0, max=2**64 - 1, help="The P4Runtime device id.")
]
Workers = Annotated[
    int | None, Option(metavar="N", help="The threads that decode; by default one per core.")
]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Decode on this Dask cluster.")]
Metrics = Annotated[
    str | None,
    Option(
        metavar="[HOST:]PORT",
        help="Serve Prometheus metrics here; the host is loopback by default.",
    ),
]
AllowUsers = Annotated[
    list[str] | None,
    Option("--allow-user", metavar="USER", help="Let this other user of the machine in too."),
]
Ca = Annotated[
    Path | None,
    Option(metavar="FILE", help="For TLS: the certificate authority that signs the other end."),
]
Cert = Annotated[Path | None, Option(metavar="FILE", help="For TLS: this end's certificate.")]
Key = Annotated[Path | None, Option(metavar="FILE", help="For TLS: this end's key.")]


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


def controller(
    fabric: FabricPath,
    out: Annotated[
        Path,
        Option(
            "--out",
            "-o",
            metavar="RUN",
            help="The run's folder. A run that is already there is continued.",
        ),
    ],
    workers: Workers = None,
    scheduler: Scheduler = None,
    metrics: Metrics = None,
    users: AllowUsers = None,
) -> None:
    """Program switches that already run, and record them until Ctrl-C.

    Example: hopscope controller fabric.yaml -o today
    """
    with (
        _as_daemon(),
        hopscope.Controller(
            fabric,
            out,
            workers=workers,
            scheduler=scheduler,
            metrics=metrics,
            allow_users=users or (),
        ) as running,
    ):
        logging.getLogger(__name__).info(
            "recording into %s; the API is at %s", out, running.address
        )
        if address := running.metrics_address:
            logging.getLogger(__name__).info("metrics are at http://%s/metrics", address)
        running.wait()


def _serve(
    device: "Device",
    device_id: int,
    listen: str,
    files: tuple[Path | None, ...],
    users: list[str] | None,
) -> None:
    from hopscope.live.embedded.server import Server
    from hopscope.model.connections import check_address, parse_tls
    from hopscope.system import background

    try:
        check_address(listen)
    except ValueError as error:
        raise InputError(f"--listen: {error}") from None
    server = Server({device_id: device})
    address = background.run(server.start(listen, parse_tls(*files), users or ()))
    try:
        logging.getLogger(__name__).info("device %d serves P4Runtime at %s", device_id, address)
        while True:
            time.sleep(3600)
    finally:
        background.run(server.stop())


def switch(
    interfaces: Annotated[
        list[str] | None,
        Option(
            "--interface",
            "-i",
            metavar="PORT@NAME",
            help="A port's number and its interface. Give it once for each port.",
        ),
    ] = None,
    listen: Listen = "127.0.0.1:9559",
    device_id: DeviceId = 1,
    ca: Ca = None,
    cert: Cert = None,
    key: Key = None,
    users: AllowUsers = None,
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
        _serve(
            Device(True, embedded.program(), embedded.packet_out),
            device_id,
            listen,
            (ca, cert, key),
            users,
        )


def agent(
    ports: Annotated[
        list[str],
        Option(
            "--port",
            metavar="WIRE@STACK",
            help="An interface to the fabric, and one to the host's stack. Once for each link.",
        ),
    ],
    rate: Annotated[
        str, Option("--rate", metavar="RATE", help="The rate of the links.")
    ] = "10Gbps",
    listen: Listen = "127.0.0.1:9559",
    device_id: DeviceId = 1,
    ca: Ca = None,
    cert: Cert = None,
    key: Key = None,
    users: AllowUsers = None,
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
            _serve(
                Device(False, meters, meters.packet_out), device_id, listen, (ca, cert, key), users
            )


def nic_options(
    fabric: FabricPath, host: Annotated[str, Argument(metavar="HOST", help="A host's name.")]
) -> None:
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
