"""The lab's namespaces and wires. None has a name, and none is in the machine's own network.

host h0          the NICs' namespace              switch s4
h0-eth0 ──veth── stack0-0 (agent) wire0-0 ──veth── s4-eth0 (tbf) ──macvlan── port0

A switch opens `port0`, and not the link's own interface. So nftables' ingress rules come ahead of
its raw socket, and taking the link down only takes the carrier away. BMv2 hangs for good when an
interface that it has open goes down.
"""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from hopscope.live.lab import processes
from hopscope.live.lab.fitting import Fitted
from hopscope.live.lab.mininet_parts import LabHost, LabMininet
from hopscope.model.addresses import address_text, is_ipv6
from hopscope.model.wire import ETHERNET, TAG, USUAL_MTU
from hopscope.plan.live import nic_options

# With no link-local address, no probing and no search for routers, a host sends only its traffic.
_IPV6_ON = """cd /proc/sys/net/ipv6/conf; for at in *; do echo 1 > $at/addr_gen_mode;
    echo 0 | tee $at/accept_dad $at/accept_ra $at/router_solicitations; done;
    echo 0 > all/disable_ipv6"""
_HOST_QUEUE_BYTES = 200_000
_SETTINGS = {
    "ipv6/conf/all/disable_ipv6": 1,
    "ipv6/conf/default/disable_ipv6": 1,
    "ipv4/ip_forward": 0,
    "ipv4/conf/all/rp_filter": 0,
    "ipv4/conf/default/rp_filter": 0,
}


def _shaper(interface: str, rate_bps: int, mtu: int, limit_bytes: int, overhead: int = 0) -> str:
    # Tokens for a timer that fires late, or the link would run below its rate.
    burst = 2 * (mtu + ETHERNET) + rate_bps // 8 // 500
    shape = f"rate {rate_bps}bit burst {burst} limit {limit_bytes} overhead {overhead}"
    return f"qdisc add dev {interface} root tbf {shape}"


class Network:
    def __init__(self, fitted: Fitted, folder: Path) -> None:
        self._fitted = fitted
        self._folder = folder
        self.topology = fitted.fabric.topology
        self.env = processes.environment(folder)
        self.mininet = LabMininet()
        self.nodes: list[Any] = []
        self._nics: Any = None

    def interface(self, node: int, port: int) -> str:
        """In the node's own namespace."""
        name = self.topology.names[node]
        return f"{name}-eth{port}" if re.fullmatch(r"[\w.-]{1,8}", name, re.ASCII) else f"eth{port}"

    def wire(self, node: int, port: int) -> tuple[Any, str]:
        """The namespace and the interface at which this port meets its link."""
        if self.topology.is_host(node):
            return self._nics, f"wire{node}-{port}"
        return self.nodes[node], self.interface(node, port)

    def stack(self, node: int, port: int) -> str:
        return f"stack{node}-{port}"

    def switch_port(self, port: int) -> str:
        return f"port{port}"

    @property
    def nics_namespace(self) -> Path:
        return Path(f"/proc/{self._nics.pid}/ns/net")

    def inside(self, namespace: Any) -> list[str]:
        return ["mnexec", "-a", str(namespace.pid)]

    def run(self, namespace: Any, command: Sequence[str], lines: Sequence[str] = ()) -> str:
        return processes.run([*self.inside(namespace), *command], "\n".join([*lines, ""]), self.env)

    def query(self, namespace: Any, command: str) -> Any:
        return json.loads(self.run(namespace, command.split()))

    def _add_nodes(self) -> None:
        fabric, planned = self._fitted.fabric, self._fitted.planned
        self._nics = LabHost("nics", env=self.env)
        for node, name in enumerate(self.topology.names):
            if self.topology.is_host(node):
                options = [
                    f"--interface={self.interface(node, 0)}",
                    *nic_options(fabric, planned, node),
                ]
                env = self.env | {"HOPSCOPE_NIC": " ".join(options)}
                self.nodes.append(self.mininet.addHost(name, ip=None, env=env))
            else:
                switch = self.mininet.addSwitch(name, inNamespace=True, dpid="1", env=self.env)
                self.nodes.append(switch)
        writes = (f"echo {value} > /proc/sys/net/{key}" for key, value in _SETTINGS.items())
        script = "; ".join([*writes, "ip link set lo up"])
        for namespace in (self._nics, *self.nodes):
            namespace.cmd(script)

    def _host_mtu(self) -> int:
        sizes = self._fitted.planned.sizes
        return USUAL_MTU if sizes.longest_packet_bytes <= USUAL_MTU else sizes.mtu_bytes - TAG

    def _add_wires(self) -> None:
        def pair(near: tuple[Any, str], far: tuple[Any, str], mtu: int) -> str:
            ends = (
                f"name {name} netns {namespace.pid} mtu {mtu}" for namespace, name in (near, far)
            )
            return "link add {} type veth peer {}".format(*ends)

        lines, links = [], []
        for node, ports in enumerate(self.topology.ports):
            for number, (_, peer, peer_port) in enumerate(ports):
                if self.topology.is_host(node):
                    this_end = self.nodes[node], self.interface(node, number)
                    lines.append(
                        pair(this_end, (self._nics, self.stack(node, number)), self._host_mtu())
                    )
                    lines.append(f"link set dev {self.stack(node, number)} up")
                if node < peer:
                    mtu = self._fitted.planned.sizes.mtu_bytes
                    lines.append(pair(self.wire(node, number), self.wire(peer, peer_port), mtu))
                    links.append((node, number, peer, peer_port))
                if self.topology.is_host(node):
                    lines.append(f"link set dev {self.wire(node, number)[1]} up")
        self.run(self._nics, ["ip", "-batch", "-"], lines)
        for node, number, peer, peer_port in links:
            names = {
                "intfName1": self.interface(node, number),
                "intfName2": self.interface(peer, peer_port),
            }
            ends = self.nodes[node], self.nodes[peer], number, peer_port
            self.mininet.addLink(*ends, addr1=None, addr2=None, **names)

    def _set_up_host(self, node: int) -> None:
        host, namespace = self._fitted.fabric.hosts[node], self.nodes[node]
        addresses, shapers, own = [], [], self.topology.hosts[node].addresses
        if has_ipv6 := any(map(is_ipv6, own)):
            self.run(namespace, ["sh", "-c", _IPV6_ON])
        for number, port in enumerate(self.topology.ports[node]):
            name = self.interface(node, number)
            # The fabric carries no ARP, and offloads would give it frames with no checksum.
            addresses.append(f"link set dev {name} address {host.mac} arp off")
            addresses += (f"address add {address_text(a)} dev {name}" for a in own)
            self.run(namespace, ["ethtool", "-K", name, "tx", "off", "sg", "off", "gso", "off"])
            shapers.append(
                _shaper(name, port.link.rate_bps, self._host_mtu(), _HOST_QUEUE_BYTES, TAG)
            )
            namespace.intfs[number].ip, namespace.intfs[number].mac = address_text(own[0]), host.mac
        for anywhere in ["0.0.0.0/0"] + ["::/0"] * has_ipv6:
            addresses.append(f"route add {anywhere} dev {self.interface(node, 0)}")
        if len(shapers) > 1:
            others = np.delete(np.arange(len(self.topology.hosts)), node)
            ports = self._fitted.planned.paths.sender_ports(
                np.full_like(others, node), others, others
            )
            for other, number in zip(others.tolist(), ports.tolist(), strict=True):
                addresses += (
                    f"route add {address_text(address)} dev {self.interface(node, number)}"
                    for address in self.topology.hosts[other].addresses
                    if has_ipv6 or not is_ipv6(address)
                )
        self.run(namespace, ["ip", "-batch", "-"], addresses)
        self.run(namespace, ["tc", "-batch", "-"], shapers)

    def _set_up_switch(self, node: int) -> None:
        """The P4 program's mirror of the queue drops first, so this one never does."""
        mtu, queues = self._fitted.planned.sizes.mtu_bytes, self._fitted.fabric.wiring[node]
        shapers = [
            _shaper(
                self.interface(node, n),
                port.link.rate_bps,
                mtu,
                min(2 * (queues[n] or 0) + 10**6, 2**32 - 1),
            )
            for n, port in enumerate(self.topology.ports[node])
        ]
        self.run(self.nodes[node], ["tc", "-batch", "-"], shapers)
        kind = "up type macvlan mode passthru"
        ports = [
            f"link add {self.switch_port(n)} link {self.interface(node, n)} {kind}" for n in queues
        ]
        self.run(self.nodes[node], ["ip", "-batch", "-"], ports)

    def build(self) -> None:
        self._add_nodes()
        self._add_wires()
        for node in range(len(self.nodes)):
            (self._set_up_host if self.topology.is_host(node) else self._set_up_switch)(node)

    def set_wire(self, node: int, port: int, up: bool) -> None:
        namespace, name = self.wire(node, port)
        self.run(namespace, ["ip", "link", "set", "dev", name, "up" if up else "down"])

    def cut_off_hosts(self) -> None:
        """So that nothing more enters the fabric from their kernels."""
        hosts = enumerate(self.topology.ports[: len(self.topology.hosts)])
        lines = [
            f"link set dev {self.stack(node, n)} down"
            for node, host in hosts
            for n in range(len(host))
        ]
        self.run(self._nics, ["ip", "-batch", "-"], lines)

    def remove(self) -> None:
        """A namespace, and every interface in it, goes with its last process."""
        shells = [node for node in (self._nics, *self.nodes) if node is not None]
        processes.end_all(self._folder, [node.pid for node in shells])
        for node in shells:
            node.cleanup()
