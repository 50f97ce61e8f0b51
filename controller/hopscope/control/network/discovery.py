"""Finds a fabric's wiring and hosts, from nothing but its switches' addresses."""

import asyncio
import itertools
import logging
import secrets
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AsyncExitStack
from functools import partial
from typing import Any

from hopscope.control.network import frames
from hopscope.control.network.directory import switch_mac
from hopscope.control.network.frames import Echo, Greeting
from hopscope.control.network.visits import visiting
from hopscope.errors import TargetError
from hopscope.model.addresses import IPV6, address_text, is_ipv6, packed
from hopscope.model.connections import Tls
from hopscope.model.fabric import End, Node
from hopscope.model.topology import MAX_SWITCH_PORTS
from hopscope.targets.device_session import Access
from hopscope.targets.p4runtime.driver import P4RuntimeDriver, P4RuntimeSession
from hopscope.targets.punts import Punt, Reason
from hopscope.targets.table_names import IDENTITY
from hopscope.targets.v1model.entries import default_entry
from hopscope.targets.v1model.live_tables import ANSWERING

MOST_SWEPT_ADDRESSES = 4096
_BURST = 24  # frames between two heartbeats; BMv2's CPU port queues 64
_PROBE_ROUNDS = 2
# A host holds its answer to a ping while it asks for the sender: three times, a second apart, by
# RFC 4861. A controller that started meanwhile would reply, and then lack a route for the answer.
_SOLICITING_SECONDS = 3.0
_ALL_NODES = IPV6 | 0xFF02 << 112 | 1

Subnet = tuple[int, int]  # its first and its last address

_log = logging.getLogger(__name__)


def _calls(mac: int, subnet: Subnet) -> Iterator[bytes]:
    """Frames that each host of the subnet answers with ARP or neighbour discovery. IPv6 has too
    many addresses to try, but a host that is pinged from its subnet asks for the sender."""
    first, last = subnet
    if is_ipv6(first):
        ping = frames.ipv6_icmp(last - 128, _ALL_NODES, bytes([128, 0, 0, 0, 0, 0, 0, 0]), 1)
        yield b"\x33\x33" + packed(_ALL_NODES)[-4:] + mac.to_bytes(6) + frames.IPV6_TYPE + ping
        return
    has_ends = last - first > 1
    for address in range(first + has_ends, last + 1 - has_ends):
        yield frames.question(mac, 0, address)  # RFC 5227's probe, which `rp_filter` lets in


class _Findings:
    def __init__(self, names: dict[int, str]) -> None:
        self._names = names
        self.peers: dict[End, End] = {}
        self.stations: dict[End, dict[int, list[int]]] = {}  # by port and MAC: addresses
        self.strangers: set[End] = set()

    def take(self, name: str, punt: Punt) -> None:
        near = End(name, punt.port)
        heard = frames.parse(punt.frame) if punt.reason is Reason.LINK else None
        if isinstance(heard, Echo) and heard.identity in self._names:
            self.peers[near] = End(self._names[heard.identity], heard.port)
        elif isinstance(heard, Echo):
            self.strangers.add(near)
        elif isinstance(heard, Greeting) and heard.sender and not _is_link_local(heard.sender):
            addresses = self.stations.setdefault(near, {}).setdefault(heard.mac, [])
            addresses += [heard.sender] * (heard.sender not in addresses)

    def trunks(self) -> list[tuple[End, End]]:
        """Each end must have seen the other."""
        peers = self.peers
        return [(a, b) for a, b in peers.items() if peers.get(b) == a and a.node != b.node]

    def hosts(self) -> list[tuple[list[int], list[End]]]:
        """Each one's addresses, at most one of each family, and the ports that lead to it."""
        found: dict[tuple[int, ...], list[End]] = {}
        for end, stations in self.stations.items():
            first, *others = sorted(map(sorted, stations.values()))
            kept = tuple(next(group) for _, group in itertools.groupby(first, is_ipv6))
            if left := [a for a in itertools.chain(first, *others) if a not in kept]:
                listed = ", ".join(map(address_text, left[:5]))
                _log.warning("%s also has %s; list those among its host's `prefixes`", end, listed)
            if end not in self.peers:
                twin = next((known for known in found if {*known} & {*kept}), kept)
                found.setdefault(twin, []).append(end)
        return [([*addresses], sorted(ends)) for addresses, ends in sorted(found.items())]


def _is_link_local(address: int) -> bool:
    return address >> 118 == frames.LINK_LOCAL >> 118


async def _send(session: P4RuntimeSession, outgoing: Iterable[tuple[int, bytes]]) -> None:
    for number, (port, frame) in enumerate(outgoing, 1):
        await session.send(port, frame)
        if number % _BURST == 0:
            await session.heartbeat()


async def _survey(
    sessions: dict[str, P4RuntimeSession], subnets: Sequence[Subnet], ports: int, seconds: float
) -> _Findings:
    identities = {
        n: s.installer.identity() or secrets.randbits(64) | 1 for n, s in sessions.items()
    }
    if len({*identities.values()}) < len(identities):
        raise TargetError("two of these addresses lead to one switch, or to two of the same name")
    findings = _Findings({identity: name for name, identity in identities.items()})

    async def ask(name: str) -> None:
        session, ends = sessions[name], [End(name, port) for port in range(MAX_SWITCH_PORTS)]
        for _ in range(_PROBE_ROUNDS):
            await _send(session, ((end.port, frames.probe(switch_mac(end))) for end in ends))
            await asyncio.sleep(0.1)
        for end in (end for end in ends[:ports] if end not in findings.peers):
            calls = (frame for subnet in subnets for frame in _calls(switch_mac(end), subnet))
            await _send(session, ((end.port, frame) for frame in calls))

    started = time.monotonic()
    async with AsyncExitStack() as stack:
        for name, session in sessions.items():
            session.on_punt = partial(findings.take, name)
            defaults = [default_entry(IDENTITY, "echo", {"node": [identities[name]]})]
            defaults.append(default_entry(ANSWERING, "hand_over", {}))
            await stack.enter_async_context(session.installer.borrowing(defaults))
        await asyncio.gather(*map(ask, sessions))
        least = _SOLICITING_SECONDS if any(is_ipv6(first) for first, _ in subnets) else 0.3
        await asyncio.sleep(max(started + seconds - time.monotonic(), least))
    return findings


async def discover(
    switches: Sequence[Node],
    subnets: Sequence[Subnet],
    tls: Tls | None,
    access: Access,
    *,
    ports: int,
    seconds: float,
) -> dict[str, Any]:
    """Gives the `hosts` and `links` of a fabric file. Hosts are sought on the ports below `ports`,
    and heard on any for so many `seconds`. Raises `TargetError`."""
    drivers = {node.name: P4RuntimeDriver(node, True, tls, access) for node in switches}
    async with visiting(drivers) as visit:
        for node in (node for node in switches if node.name in visit.problems):
            raise TargetError(f"{node.name} ({node.grpc}): {visit.problems[node.name]}")
        sessions = {n: s for n, s in visit.sessions.items() if isinstance(s, P4RuntimeSession)}
        findings = await _survey(sessions, subnets, ports, seconds)
    for end in sorted(findings.strangers):
        _log.warning("%s leads to a hopscope device that is not in the list", end)

    order = {node.name: number for number, node in enumerate(switches)}

    def place(end: End) -> tuple[int, int]:
        return order[end.node], end.port

    hosts, links = [], list[list[str]]()
    names = (name for n in itertools.count(1) if (name := f"h{n}") not in order)
    for name, (addresses, ends) in zip(names, findings.hosts(), strict=False):
        texts = [*map(address_text, addresses)]
        hosts.append({"name": name, "address": texts if len(texts) > 1 else texts[0]})
        links += ([name, str(end)] for end in ends)
    trunks = sorted(
        (ends for ends in findings.trunks() if place(ends[0]) < place(ends[1])),
        key=lambda ends: place(ends[0]),
    )
    return {"hosts": hosts, "links": links + [[*map(str, ends)] for ends in trunks]}
