"""Fabrics with Tofinos in them, and wires that carry a frame through one and note what happens."""

import struct
from collections import Counter
from ipaddress import IPv4Address, IPv6Address

import yaml

from hopscope.model.fabric import load_fabric
from hopscope.model.tofino import front_panel

PROFILES = ("tofino2", "tofino1-flows", "tofino1-losses")


def address(host):
    return f"10.0.0.{host[1:]}"


def ipv6_address(host):
    return f"fd00::{host[1:]}"


def write_fabric(folder, switches, links, dual_stack=False, **changes):
    """`switches` has each one's profile or None, and then its address if it has one."""
    hosts = sorted({end for link in links for end in link if end.startswith("h")})
    data = {
        "switches": [
            {"name": name, "grpc": grpc[0] if grpc else f"127.0.0.1:{number}"}
            | ({"profile": profile} if profile else {})
            for number, (name, (profile, *grpc)) in enumerate(switches.items(), 1)
        ],
        "hosts": [
            {
                "name": name,
                "address": [address(name), ipv6_address(name)][: 1 + dual_stack],
                "mac": f"02:00:00:00:00:{int(name[1:]):02x}",
            }
            for name in hosts
        ],
        "links": [list(link) for link in links],
        "rate": "100Gbps",
        "delay": "1us",
        "api": {"listen": "127.0.0.1:0"},
    }
    (folder / "fabric.yaml").write_text(yaml.safe_dump(data | changes))
    return load_fabric(folder / "fabric.yaml")


def checksum(header):
    total = sum(struct.unpack(f"!{len(header) // 2}H", header)) % 0xFFFF
    return (0xFFFF - total if total else 0).to_bytes(2)


def frame(src, dst, sport=1000, dport=80, *, size=100, ip_id=0, ttl=64, proto=17, rest=b""):
    """Of `size` bytes from the IP header on. It is quicker than Scapy."""
    ends = IPv4Address(address(src)).packed + IPv4Address(address(dst)).packed
    head = struct.pack("!BBHHHBB", 0x45, 0, size, ip_id, 0, ttl, proto)
    body = (struct.pack("!4H", sport, dport, size - 20, 0) + rest).ljust(size - 20, b"\0")
    return bytes(12) + b"\x08\x00" + head + checksum(head + ends) + ends + body[: size - 20]


def five_tuple(sent):
    if sent[12:14] == b"\x86\xdd":
        ends = (str(IPv6Address(sent[at : at + 16])) for at in (22, 38))
        return *ends, sent[20], *struct.unpack("!HH", sent[54:58])
    ports = struct.unpack("!HH", sent[34:38])
    return str(IPv4Address(sent[26:30])), str(IPv4Address(sent[30:34])), sent[23], *ports


def ip_bytes(packet):
    return 40 + int.from_bytes(packet[4:6]) if packet[0] >> 4 == 6 else int.from_bytes(packet[2:4])


def through_chip(chip, numbers, device_port, clock):
    """A switch for `Wires`."""
    device = {number: device_port(*front_panel(number)) for number in numbers}
    back = {port: number for number, port in device.items()}

    def forward(port, sent, cells=0):
        queued = chip.ingress(sent, device[port], clock())
        return queued and (back[queued.port], chip.egress(queued, clock(), cells))

    return forward


class Wires:
    """`switches` has, by name, a function from a port and a frame to the same, or to None."""

    def __init__(self, fabric, switches):
        names, self._switches = fabric.topology.names, switches
        self._peers = {
            (names[node], number): (
                names[port.peer],
                list(fabric.wiring[port.peer])[port.peer_port],
            )
            for node, ports in enumerate(fabric.topology.ports)
            for number, port in zip(fabric.wiring[node], ports, strict=True)
        }
        self.packets, self.bytes = Counter(), Counter()  # by switch and five-tuple

    def send(self, host, sent, lose_after=None, port=0):
        """Gives the nodes that it came to, and the frame that reached a host, if it did."""
        path, flow, size = [host], five_tuple(sent), ip_bytes(sent[14:])
        while path[-1] != lose_after:
            node, port = self._peers[path[-1], port]
            path.append(node)
            if node not in self._switches:
                return path, sent
            self.packets[node, *flow] += 1
            self.bytes[node, *flow] += size
            if not (left := self._switches[node](port, sent)):
                break
            port, sent = left
        return path, None

    def flows(self):
        return {key: (packets, self.bytes[key]) for key, packets in self.packets.items()}


def flows_of(rows):
    keys = "switch", "src", "dst", "proto", "sport", "dport"
    return {tuple(row[key] for key in keys): (row["packets"], row["bytes"]) for row in rows}
