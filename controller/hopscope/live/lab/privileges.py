"""What the lab needs of the machine."""

import contextlib
import ctypes
import os
import resource
import shutil
import threading
from pathlib import Path

from hopscope.errors import InputError, TargetError
from hopscope.live.lab import processes

_PACKAGES = {
    "mnexec": "mininet",
    "ifconfig": "net-tools",
    "ip": "iproute2",
    "tc": "iproute2",
    "ethtool": "ethtool",
    "nft": "nftables",
    "setpriv": "util-linux",
}
_CLONE_NEWNET = 0x40000000
_NICENESS = -10


def missing_packages(captures: bool) -> list[str]:
    wanted = _PACKAGES | ({"tcpdump": "tcpdump"} if captures else {})
    path = processes.system_path()
    return sorted({wanted[name] for name in wanted if not shutil.which(name, path=path)})


def require_privileges(captures: bool) -> None:
    if os.geteuid() != 0:
        raise InputError(
            "the lab needs root, to make network namespaces and raw sockets. "
            'Run it as: sudo env "PATH=$PATH" hopscope lab ...'
        )
    if packages := " ".join(missing_packages(captures)):
        raise InputError(
            f"the lab needs more packages. Run `make lab`, or: apt-get install {packages}"
        )
    try:
        processes.run(["mnexec", "-n", "true"], env={"PATH": processes.system_path()})
    except TargetError:
        raise InputError(
            "the lab needs network namespaces, and root may not make them here. "
            "In a container, give it --privileged"
        ) from None
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


def enter_as_dataplane(namespace: Path) -> None:
    """Moves this thread into the namespace, and ahead of the controller in the CPU's queue."""
    library = ctypes.CDLL(None, use_errno=True)
    with namespace.open() as handle:
        if library.setns(handle.fileno(), _CLONE_NEWNET) < 0:
            raise TargetError(f"cannot enter {namespace}: {os.strerror(ctypes.get_errno())}")
    with contextlib.suppress(PermissionError):
        os.setpriority(os.PRIO_PROCESS, threading.get_native_id(), _NICENESS)
