"""Fabrics that are wired by hand, with ordinary Linux hosts. The lab has no part in them."""

import itertools
import json
import signal
import socket
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress

import yaml

import hopscope
from hopscope.live.lab.switches import command
from support import wait_for
from support.live import HOPSCOPE, require_switch
from support.namespaces import namespaces, require, set_kernel

FLOWS = 40
_MOST_STREAMED = 30_000
_RECEIVE_BUFFER = 33  # SO_RCVBUFFORCE
# Two leaves and two spines.
LINKS = [
    ("h1", "leaf1:1"),
    ("h2", "leaf2:1"),
    ("leaf1:2", "spine1:1"),
    ("leaf1:3", "spine2:1"),
    ("leaf2:2", "spine1:2"),
    ("leaf2:3", "spine2:2"),
]


def node_of(end):
    return end.partition(":")[0]


def interface_of(end):
    return f"p{end.partition(':')[2]}" if ":" in end else "eth0"


def addresses(host):
    return [f"10.0.0.{host[1:]}", f"fd00::{host[1:]}"]


def batch(namespace, lines, program="ip"):
    arguments = [*namespace.prefix, program, "-batch", "-"]
    subprocess.run(arguments, input="\n".join(lines), text=True, check=True)


class Wired:
    """With a `panel`, each port is a veth to a patch panel, and a cable is a rule there. No
    interface then ever goes away, which BMv2 cannot stand, and no switch sees a carrier change."""

    def __init__(self, stack, folder, kind, links, panel, ipv6, mtu):
        self.folder, self.kind, self.links, self.mtu = folder, require_switch(kind), links, mtu
        self._stack, self._switches, self._ipv6 = stack, {}, ipv6
        self.ends = [end for link in links for end in link]
        names = list(dict.fromkeys(map(node_of, self.ends)))
        *made, self._panel = stack.enter_context(namespaces(len(names) + 1, ipv6))
        self.nodes = dict(zip(names, made, strict=True))
        self.hosts = [name for name in names if name in self.ends]
        self.switches = [name for name in names if name not in self.hosts]
        self.has_panel, self.cables, self._ports = panel, set(), itertools.count(20_000)
        stack.callback(lambda: [self.kill(name) for name in [*self._switches]])
        for name in self.hosts if ipv6 else ():
            set_kernel(self.nodes[name], "ipv6/conf/default/accept_dad", 0)
        for number, end in enumerate(self.ends) if panel else ():
            self._veth((self._panel, f"j{number}"), self._place(end), 9000)
            self._set_up(end)

    def _place(self, end):
        return self.nodes[node_of(end)], interface_of(end)

    def _veth(self, near, far, mtu):
        peer = f"peer name {far[1]} netns {far[0].name}"
        near[0].run(f"ip link add {near[1]} mtu {mtu} up type veth {peer}")

    def _set_up(self, end):
        namespace, interface = self._place(end)
        lines = [f"link set {interface} mtu {1500 if end in self.hosts else self.mtu} up"]
        if end in self.hosts:
            given = zip(addresses(end), (24, 64)[: 1 + self._ipv6], strict=False)
            lines += (f"address add {address}/{length} dev eth0" for address, length in given)
        batch(namespace, lines)
        if end == "h2":  # As many distributions have it.
            set_kernel(namespace, "ipv4/conf/all/rp_filter", 2)
        if end in self.hosts and self.kind == "bmv2":
            namespace.run("ethtool -K eth0 tx off")

    def _patch(self):
        chains = (
            f"chain c{a} {{ type filter hook ingress device j{a} priority 0; fwd to j{b}; }}"
            for cable in self.cables
            for a, b in itertools.permutations(map(self.ends.index, cable))
        )
        rules = "flush ruleset\ntable netdev panel {\n" + "\n".join(chains) + "\n}"
        subprocess.run([*self._panel.prefix, "nft", "-f", "-"], input=rules, text=True, check=True)

    def plug(self, *cables):
        self.cables |= set(map(frozenset, cables))
        if self.has_panel:
            return self._patch()
        for a, b in cables:
            self._veth(self._place(a), self._place(b), 1500)
            self._set_up(a)
            self._set_up(b)
        return None

    def unplug(self, *cables):
        self.cables -= set(map(frozenset, cables))
        for a, _ in () if self.has_panel else cables:
            self.run(node_of(a), f"ip link delete {interface_of(a)}")
        if self.has_panel:
            self._patch()

    def run(self, node, line, **options):
        return self.nodes[node].run(line, **options)

    def address(self, switch):
        return f"unix:{self.folder / switch}"

    def start(self, *names):
        """The switches start side by side."""
        for name in names:
            own = (end for end in self.ends if node_of(end) == name)
            ports = {int(end.partition(":")[2]): interface_of(end) for end in own}
            (self.folder / name).unlink(missing_ok=True)
            arguments = [*self.nodes[name].prefix, *command(self.kind, ports, self.address(name))]
            quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            self._switches[name] = subprocess.Popen(arguments, **quiet)
        for name in names:
            wait_for((self.folder / name).exists)

    def kill(self, name):
        process = self._switches.pop(name)
        process.kill()
        process.wait()

    def signal(self, name, number):
        self._switches[name].send_signal(number)

    def write_file(self, **changes):
        """Its keys are the fewest that a fabric needs."""
        hosts = [{"name": h, "address": addresses(h)[: 1 + self._ipv6]} for h in self.hosts]
        data = {
            "switches": [{"name": name, "grpc": self.address(name)} for name in self.switches],
            "hosts": hosts,
            "links": [list(link) for link in self.links],
            "api": {"listen": "127.0.0.1:0"},
        }
        (path := self.folder / "fabric.yaml").write_text(yaml.safe_dump(data | changes))
        return path

    @contextmanager
    def controller(self, *options, **changes):
        """As a command. Gives its process, once it records."""
        log = self.folder / "controller.log"
        arguments = [HOPSCOPE, "controller", self.write_file(**changes), "-o", self.folder / "run"]
        with (
            log.open("w") as file,
            subprocess.Popen([*arguments, *options], stderr=file) as process,
        ):
            try:
                wait_for(lambda: process.poll() is not None or "recording into" in log.read_text())
                assert process.poll() is None, log.read_text()
                yield process
                assert process.poll() in (None, -signal.SIGKILL), log.read_text()
            finally:
                process.terminate()
                process.wait()
                print(log.read_text())

    @property
    def log(self):
        return (self.folder / "controller.log").read_text()

    def stored(self):
        return hopscope.Run(self.folder / "run", on_warning=lambda _: None)

    def faults(self, since=0):
        incidents = self.stored().diagnose(since=since).to_pylist()
        return [(row["cause"], *sorted(row["nodes"])) for row in incidents if row["fault"]]

    def udp(self, host, family=socket.AF_INET):
        return self.nodes[host].call(lambda: socket.socket(family, socket.SOCK_DGRAM))

    def arrivals(self, src="h1", dst="h2", flows=FLOWS, seconds=0.4, size=100):
        """Sends one packet of each of so many new flows, and gives how many arrive."""
        with self.udp(dst) as receiver:
            receiver.bind(("", 0))
            target, count = (addresses(dst)[0], receiver.getsockname()[1]), 0

            def send():
                with ExitStack() as stack:  # While all are open, no two get one port.
                    for _ in range(flows):
                        sender = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
                        with suppress(OSError):
                            sender.sendto(bytes(size), target)
                        time.sleep(0.001 * (self.kind == "bmv2"))  # Its input holds 32 frames.

            self.nodes[src].call(send)
            receiver.settimeout(seconds)
            with suppress(TimeoutError):
                while count < flows:
                    count += len(receiver.recv(9000)) == size
        return count

    @contextmanager
    def stream(self, src="h1", dst="h2"):
        """Numbered packets of 40 flows, 500 a second. Gives a list, which in the end has the
        numbers of those that were lost."""
        lost, arrived, stop = [], set(), threading.Event()
        with ExitStack() as stack:
            receiver, *senders = (stack.enter_context(self.udp(h)) for h in [dst, *[src] * FLOWS])
            receiver.setsockopt(socket.SOL_SOCKET, _RECEIVE_BUFFER, 1 << 24)
            receiver.bind(("", 0))
            target = addresses(dst)[0], receiver.getsockname()[1]

            def send():
                for number in range(_MOST_STREAMED):
                    senders[number % FLOWS].sendto(number.to_bytes(4) * 25, target)
                    if stop.wait(0.002):
                        break
                return number + 1

            with ThreadPoolExecutor(1) as thread:
                sending = thread.submit(send)
                try:
                    yield lost
                finally:
                    stop.set()
            receiver.settimeout(0.5)
            with suppress(TimeoutError):
                while True:
                    arrived.add(int.from_bytes(receiver.recv(100)[:4]))
            lost += sorted(set(range(sending.result())) - arrived)

    def counter(self, node, interface, match):
        """Gives a function for the number of such frames that have arrived there from now on."""
        table = f"count{next(self._ports)}"
        hook = f"type filter hook ingress device {interface} priority 0"
        self.run(node, f"nft table netdev {table} {{ chain c {{ {hook}; {match} counter; }}; }}")

        def count():
            listed = json.loads(self.run(node, f"nft -j list table netdev {table}"))["nftables"]
            return listed[-1]["rule"]["expr"][-1]["counter"]["packets"]

        return count

    def tags_at(self, end):
        return self.counter(node_of(end), interface_of(end), "meta l4proto 253")


@contextmanager
def wired(folder, kind="embedded", links=LINKS, *, cables=None, panel=None, ipv6=False, mtu=1632):
    """`cables` are the links that are really there. No switch is started."""
    require("nft", "ethtool")
    panel = kind == "bmv2" if panel is None else panel
    with ExitStack() as stack:
        fabric = Wired(stack, folder, kind, links, panel, ipv6, mtu)
        fabric.plug(*(links if cables is None else cables))
        yield fabric
