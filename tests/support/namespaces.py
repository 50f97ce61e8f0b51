"""Network namespaces of the tests' own, so that no test traffic touches the machine's network."""

import ctypes
import os
import shutil
import socket
import subprocess
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

_CLONE_NEWNET = 0x40000000
_ALL_PROTOCOLS = 3


def require(*programs):
    for program in programs:
        if shutil.which(program) is None:
            pytest.skip(f"{program} is not on PATH")


class Namespace:
    def __init__(self, name):
        self.name = name
        self.prefix = ["ip", "netns", "exec", name]

    def run(self, command, check=True):
        return subprocess.run(
            [*self.prefix, *command.split()],
            check=check,
            capture_output=True,
            text=True,
            timeout=60,
        ).stdout

    @contextmanager
    def background(self, command, **options):
        with subprocess.Popen([*self.prefix, *command.split()], text=True, **options) as process:
            try:
                yield process
            finally:
                process.terminate()

    def call(self, function):
        """A socket that `function` opens stays in this namespace."""

        def inside():
            with Path("/run/netns", self.name).open() as handle:
                assert ctypes.CDLL(None).setns(handle.fileno(), _CLONE_NEWNET) == 0
            return function()

        with ThreadPoolExecutor(1) as thread:
            return thread.submit(inside).result()

    def raw_socket(self, interface):
        kind = socket.AF_PACKET, socket.SOCK_RAW, socket.htons(_ALL_PROTOCOLS)
        opened = self.call(lambda: socket.socket(*kind))
        self.call(lambda: opened.bind((interface, 0)))
        opened.settimeout(20)
        return opened

    def wire(self, item, other, theirs):
        self.run(f"ip link add {item} type veth peer name {theirs} netns {other.name}")
        self.run(f"ip link set {item} up")
        other.run(f"ip link set {theirs} up")


@contextmanager
def namespaces(count, ipv6=False):
    require("ip")
    if os.geteuid() != 0:
        pytest.skip("network namespaces need root")
    with ExitStack() as cleanup:
        made = []
        for _ in range(count):
            name = f"hopscope-test-{uuid.uuid4().hex[:8]}"
            added = subprocess.run(["ip", "netns", "add", name], capture_output=True, text=True)
            if added.returncode:
                pytest.skip(f"cannot make a network namespace: {added.stderr.strip()}")
            cleanup.callback(subprocess.run, ["ip", "netns", "delete", name], check=True)
            made.append(Namespace(name))
            if not ipv6:
                set_kernel(made[-1], "ipv6/conf/default/disable_ipv6", 1)
        yield made


def set_kernel(namespace, setting, value):
    path = Path("/proc/sys/net", setting)
    namespace.call(lambda: path.exists() and path.write_text(str(value)))
