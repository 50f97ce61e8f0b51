"""How commands declare their options, and the options that several commands share."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from typer import Argument, Option

from hopscope.cli.output import Format

Command = TypeVar("Command", bound=Callable[..., None])


def option(usage: str, help: str, default: object = None, **limits: Any) -> Any:
    """`usage` has its names and then its value's, as in "--out -o RUN". The default `...` makes it
    required."""
    names = [word for word in usage.split() if word.startswith("-")]
    value = usage.split()[-1] if len(names) < len(usage.split()) else None
    return Option(default, *names, metavar=value, help=help, case_sensitive=False, **limits)


def flag(name: str, help: str) -> Any:
    return option(name, help, False)


def argument(name: str, help: str, default: object = ...) -> Any:
    return Argument(default, metavar=name, help=help)


RUN = argument("RUN", "A run's folder.")
NEW_RUN = option("--out -o RUN", "The folder for the new run.", ...)
FORMAT = option("--format", "How to print the answer.", Format.TABLE)
CONTROLLER = argument(
    "RUN|ADDRESS", "The folder of a running controller, or its API's address.", "127.0.0.1:9560"
)

_AT_AN_END = "Only flows with this host, address or prefix at that end."
_MOMENT = "A time from the run's start, such as 5ms, or in nanoseconds."
_FLOW = "A flow's id from `fct --flows`, or SRC:DST[:SPORT[:DPORT]] with IPv6 in brackets."
_METRICS = "Serve Prometheus metrics here; the host is loopback by default."
_CA = "For TLS: the certificate authority that signs the other end."

# By the names of the Python API's arguments.
_SHARED: dict[str, tuple[type, Any]] = {
    "flow": (str, option("--flow FLOW", _FLOW)),
    "link": (str, option("--link A:B", "Only the link from node A to node B.")),
    "switch": (str, option("--switch NAME", "Only at this switch.")),
    "src": (str, option("--src HOST", _AT_AN_END)),
    "dst": (str, option("--dst HOST", _AT_AN_END)),
    "vni": (int, option("--vni N", "Only tunnelled flows with this VNI, GRE key or MPLS label.")),
    "where": (str, option("--where FILTER", 'A filter, as the page takes it: "h0:h5 udp s16".')),
    "since": (str, option("--since TIME", _MOMENT)),
    "until": (str, option("--until TIME", _MOMENT)),
    "workers": (int, option("--workers N", "The threads that decode; by default one per core.")),
    "scheduler": (str, option("--scheduler ADDRESS", "Decode on this Dask cluster.")),
    "metrics": (str, option("--metrics [HOST:]PORT", _METRICS)),
    "ca": (Path, option("--ca FILE", _CA)),
    "cert": (Path, option("--cert FILE", "For TLS: this end's certificate.")),
    "key": (Path, option("--key FILE", "For TLS: this end's key.")),
}
HOSTS = "src", "dst"
FLOWS = *HOSTS, "vni", "where"
TIME = "since", "until"
DECODERS = "workers", "scheduler"
TLS = "ca", "cert", "key"


def takes(*names: str) -> Callable[[Command], Command]:
    """Gives a command these shared options, which arrive in its `**` parameter."""

    def extend(command: Command) -> Command:
        *declared, _ = inspect.signature(command).parameters.values()
        only = inspect.Parameter.KEYWORD_ONLY
        for name in names:
            kind, default = _SHARED[name]
            declared.append(inspect.Parameter(name, only, default=default, annotation=kind | None))
        command.__signature__ = inspect.Signature(declared)  # type: ignore[attr-defined]
        return command

    return extend
