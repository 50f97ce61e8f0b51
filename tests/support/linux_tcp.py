"""Two hosts with Linux's TCP and a router between them, each in a namespace of its own."""

import os
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import pytest

import hopscope
from hopscope.targets.linux_recorder import what_is_lacking
from support.namespaces import namespaces, require, set_kernel

PORT = 5201
ADDRESSES = {"ipv4": ("10.0.1.2", "10.0.2.2"), "ipv6": ("fd00:1::2", "fd00:2::2")}


def require_bpf():
    if lack := what_is_lacking():
        pytest.skip(lack[0])


def drain(connection):
    while connection.recv(2**20):
        pass


class Path:
    """From the host `a`, by the router, to the host `b`."""

    def __init__(self, made, folder):
        self.a, self.router, self.b = made
        self.hosts = {"a": self.a, "b": self.b}
        self.folder = folder
        for setting in ("ipv4/ip_forward", "ipv6/conf/all/forwarding"):
            set_kernel(self.router, setting, 1)
        for namespace in made:
            set_kernel(namespace, "ipv6/conf/default/accept_dad", 0)
            namespace.run("ip link set lo up")
        for net, (name, host) in enumerate(self.hosts.items(), 1):
            host.wire("eth0", self.router, f"to-{name}")
            for prefix, length in ((f"10.0.{net}.", 24), (f"fd00:{net}::", 64)):
                self.router.run(f"ip address add {prefix}1/{length} dev to-{name}")
                host.run(f"ip address add {prefix}2/{length} dev eth0")
                host.run(f"ip route add default via {prefix}1")
        self.router.run("nft add table inet faults")
        self.router.run("nft add chain inet faults on { type filter hook forward priority 0 ; }")

    def without_offloads(self):
        for host in self.hosts.values():
            host.run("ip link set eth0 gso_max_segs 1")

    def rule(self, words):
        self.router.run(f"nft add rule inet faults on {words}")

    def limit(self, rate):
        self.router.run(f"tc qdisc add dev to-b root tbf rate {rate} burst 4kb limit 4mb")

    def reorder(self, every):
        """One of so many packets toward `b` waits in a slow queue, and later ones pass it."""
        for command in (
            "qdisc add dev to-b root handle 1: htb default 1",
            "class add dev to-b parent 1: classid 1:1 htb rate 200mbit",
            "class add dev to-b parent 1: classid 1:2 htb rate 3mbit burst 1b cburst 1b",
        ):
            self.router.run(f"tc {command}")
        self.rule(f"oifname to-b numgen inc mod {every} == 7 meta priority set 1:2")

    def transfer(self, send, receive=drain, family="ipv4", options=()):
        """Each function gets its end's socket. `options` are those of the listening one."""
        kind = socket.AF_INET6 if family == "ipv6" else socket.AF_INET
        listener, client = (host.call(lambda: socket.socket(kind)) for host in (self.b, self.a))

        def serve():
            with listener.accept()[0] as accepted:
                accepted.settimeout(30)
                receive(accepted)

        with listener, client, _on_one_busy_core(), ThreadPoolExecutor(1) as thread:
            for option in ((socket.SOL_SOCKET, socket.SO_REUSEADDR, 1), *options):
                listener.setsockopt(*option)
            for end in (listener, client):
                end.settimeout(30)
            listener.bind((ADDRESSES[family][1], PORT))
            listener.listen()
            served = thread.submit(serve)
            client.connect((ADDRESSES[family][1], PORT))
            send(client)
            client.shutdown(socket.SHUT_WR)
            drain(client)
            served.result()
            while "backlog 0b" not in self.router.run("tc -s qdisc show dev to-b"):
                time.sleep(0.02)
            time.sleep(0.05)

    @contextmanager
    def recording(self, hosts="ab", **options):
        with ExitStack() as stack:
            for name in hosts:
                recorder = hopscope.Recorder(self.folder / name, host=name, **options)
                self.hosts[name].call(lambda r=recorder: stack.enter_context(r))
            yield

    def merged(self):
        return hopscope.merge([self.folder / name for name in self.hosts], self.folder / "both")

    @contextmanager
    def capturing(self):
        require("tcpdump")
        with ExitStack() as stack:
            for name, host in self.hosts.items():
                command = "tcpdump -Z root -i eth0 -s 128 -B 65536 --immediate-mode --nano -w "
                command += f"{self.folder / name}.pcap tcp"
                process = stack.enter_context(host.background(command, stderr=subprocess.PIPE))
                assert "listening" in process.stderr.readline()
            yield
            time.sleep(0.1)


@contextmanager
def _on_one_busy_core():
    """Packets then keep their order, as on a wire. With real-time priorities, the timers that send
    some of them fire within the test's own processes, and other programs use the other cores."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    spin = "import time; end = time.time() + 120\nwhile time.time() < end: pass"
    with subprocess.Popen([sys.executable, "-c", spin]) as spinner:
        try:
            for priority, pid in ((2, 0), (1, spinner.pid)) if len(cores) > 1 else ():
                os.sched_setscheduler(pid, os.SCHED_RR, os.sched_param(priority))
            yield
        finally:
            spinner.kill()
            os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))
            os.sched_setaffinity(0, cores)


@contextmanager
def linux_path(folder):
    require("nft", "tc")
    require_bpf()
    with namespaces(3, ipv6=True) as made:
        yield Path(made, folder)
