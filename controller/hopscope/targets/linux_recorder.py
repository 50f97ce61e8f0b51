"""The process that records Linux's TCP with BPF. Its source is in nic/record/linux."""

import os
import select
import socket
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, Self, cast

from hopscope.errors import InputError, TargetError
from hopscope.system import resources
from hopscope.system.interruption import shielded_children

MAX_INTERFACES = 8  # as in nic/record/linux/capture.h

_CHUNK_BYTES = 2**20
_KERNEL_TYPES = Path("/sys/kernel/btf/vmlinux")
_OLDEST_KERNEL = 5, 8  # It brought BPF's ring buffer.
_CAP_SYS_ADMIN, _CAP_PERFMON, _CAP_BPF = (1 << bit for bit in (21, 38, 39))


def _is_privileged() -> bool:
    lines = Path("/proc/self/status").read_text().splitlines()
    held = next(int(line.split()[1], 16) for line in lines if line.startswith("CapEff:"))
    return bool(held & _CAP_SYS_ADMIN or (held & _CAP_PERFMON and held & _CAP_BPF))


def what_is_lacking() -> tuple[str, str] | None:
    """The first thing that keeps this machine from recording, and how to get it."""
    release = os.uname().release
    if not resources.RECORDER.exists():
        remedy = "apt-get install clang libbpf-dev, and build hopscope again"
        return "hopscope was built without its BPF probe", remedy
    if tuple(int(n) for n in release.replace("-", ".").split(".")[:2]) < _OLDEST_KERNEL:
        return f"Linux {release} is too old for the BPF probe", "boot Linux 5.8 or later"
    if not _KERNEL_TYPES.exists():
        return f"the kernel has no {_KERNEL_TYPES}", "boot one with CONFIG_DEBUG_INFO_BTF"
    if not _is_privileged():
        usage = 'sudo env "PATH=$PATH" hopscope record -o RUN'
        return "recording needs root, or CAP_BPF and CAP_PERFMON", usage
    return None


def _indexes(interfaces: Sequence[str]) -> list[str]:
    if len(interfaces) > MAX_INTERFACES:
        raise InputError(f"interface: the limit is {MAX_INTERFACES}; without any, all are recorded")
    known = {name: str(index) for index, name in socket.if_nameindex()}
    for name in set(interfaces) - known.keys():
        raise InputError(f"interface: this host has no {name!r}; it has {', '.join(known)}")
    return [known[name] for name in interfaces]


class LinuxRecorder:
    """It records once it is made. The kernel removes its programs however it ends, and it ends
    with this process, since its standard input does."""

    def __init__(self, interfaces: Sequence[str], within_ns: int) -> None:
        command = [str(resources.RECORDER), str(within_ns), *_indexes(interfaces)]
        if lack := what_is_lacking():
            raise TargetError(f"{lack[0]}: {lack[1]}")
        pipe = subprocess.PIPE
        with shielded_children():
            self._process = subprocess.Popen(
                command, 0, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True
            )
        self._output = cast(IO[bytes], self._process.stdout)
        if not self._output.read(1):
            with self._process:
                raise self._failure()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._process:
            self._process.kill()

    def _failure(self) -> TargetError:
        said = cast(IO[bytes], self._process.stderr).read().decode(errors="replace").strip()
        return TargetError(said or f"the recorder ended with status {self._process.wait()}")

    def read(self, seconds: float) -> bytes:
        """What it hands over within that time. Raises `TargetError` if it has died."""
        if not select.select([self._output], [], [], seconds)[0]:
            return b""
        if not (data := self._output.read(_CHUNK_BYTES)):
            raise self._failure()
        return data

    def stop(self) -> Iterator[bytes]:
        """Gives all that it still holds."""
        cast(IO[bytes], self._process.stdin).close()
        yield from iter(lambda: self._output.read(_CHUNK_BYTES), b"")
        if self._process.wait():
            raise self._failure()
