"""A fabric: hosts, switches and the links between them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hopscope.model import units
from hopscope.model.addresses import IPV6, Family, address_text, addresses_data, is_ipv6
from hopscope.model.documents import Place, WrongAt, at
from hopscope.model.flows import Ints
from hopscope.model.graphs import connected_groups, is_tiered
from hopscope.model.servers import Servers
from hopscope.model.suggestions import suggestion

MAX_HOSTS = 131_072
MAX_SWITCHES = 8_192
MAX_LINKS = 524_288
_LARGEST = 131_072, 32_768, 1_048_576  # the same three, for a topology that is only planned for
MAX_DOMAINS = 16_384
MAX_DOMAIN_MEMBERS = 2_000_000  # of all together
MAX_SWITCH_PORTS = 510  # P4 ports are 9 bits; 510 is the CPU's, and 511 drops
MAX_HOST_PORTS = 254
MIN_RATE_BPS = 10**4
MAX_RATE_BPS = 10**13
MAX_DELAY_PS = units.SECOND

_NAME = re.compile(r"\w[\w.-]{0,63}")


def check_name(name: str) -> str:
    if not _NAME.fullmatch(name):
        raise ValueError(f"{name!r} is no name: use up to 64 letters, digits, _, . and -")
    return name


def default_address(number: int) -> int:
    """11.x.y.1, as in the HPCC authors' simulator, and past 65,535 12.x.y.1."""
    return (11 << 24) + (number << 8) + 1


def default_ipv6_address(number: int) -> int:
    """fd00:0:x:y::1, in a /64 of its own."""
    return IPV6 | 0xFD00 << 112 | number << 64 | 1


@dataclass(frozen=True)
class Host:
    name: str
    addresses: tuple[int, ...]  # at most one of each family, the one that it prefers first
    meter: bool = True
    prefixes: tuple[tuple[int, int], ...] = ()  # that it is the next hop for: values and masks

    def address(self, ipv6: bool) -> int | None:
        return next((address for address in self.addresses if is_ipv6(address) == ipv6), None)

    def with_ipv6(self, number: int) -> "Host":
        """It prefers IPv6, and keeps an IPv4 address only if that is none of the default ones."""
        ipv4 = self.address(False)
        is_of_default_form = (ipv4 or 0) & 0xFF0000FF == default_address(0)
        kept = () if ipv4 in (None, default_address(number)) or is_of_default_form else (ipv4,)
        return replace(self, addresses=(self.address(True) or default_ipv6_address(number), *kept))


@dataclass(frozen=True)
class Link:
    """Full duplex and symmetric. `loss` is the share of frames that the wire always loses."""

    a: str
    b: str
    rate_bps: int
    delay_ps: int
    loss: float = 0.0


@dataclass(frozen=True)
class Domain:
    """Nodes and links that fail together. A node takes its links with it."""

    name: str
    nodes: tuple[int, ...] = ()
    links: tuple[int, ...] = ()  # by their places in the topology


class Port(NamedTuple):
    link: Link
    peer: int
    peer_port: int


class Topology:
    """Nodes are numbered hosts first. A node's ports count from 0, in the order of its links.

    `blackboxes` names the switches that are not ours: they route, and report nothing.
    Raises `WrongAt`, a ValueError, for a fabric that cannot work.
    """

    def __init__(
        self,
        hosts: Sequence[Host],
        switches: Sequence[str],
        links: Sequence[Link],
        blackboxes: Sequence[str] = (),
        domains: Sequence[Domain] = (),
    ) -> None:
        self.hosts = tuple(hosts)
        self.switches = tuple(switches)
        self.links = tuple(links)
        check_counts(len(hosts), len(switches), len(links))
        self.names = (*(host.name for host in hosts), *switches)
        self._ids: dict[str, int] = {}
        for node, name in enumerate(self.names):
            with at(*self._place(node)):
                check_name(name)
            if self._ids.setdefault(name, node) != node:
                raise WrongAt(self._place(node), f"there are two nodes called {name}")
        self.ports: tuple[list[Port], ...] = tuple([] for _ in self.names)
        for number, link in enumerate(links):
            with at("links", number):
                self._attach(link)
        self.host_at: dict[int, int] = {}  # by address
        self._check_addresses()
        self._check_connected()
        with at("blackboxes"):
            self.blackboxes = frozenset(map(self.switch, blackboxes))
        self.domains = {domain.name: domain for domain in domains}
        with at("domains"):
            self._check_domains()

    def changed(
        self,
        *,
        links: Sequence[Link] | None = None,
        blackboxes: Sequence[str] | None = None,
        domains: Sequence[Domain] = (),
    ) -> "Topology":
        """`domains` are added to its own, and replace those of the same name."""
        names = self.blackbox_names if blackboxes is None else blackboxes
        links = self.links if links is None else links
        return Topology(self.hosts, self.switches, links, names, [*self.domains.values(), *domains])

    def in_family(self, family: Family | None) -> "Topology":
        if family != "ipv6":
            return self
        hosts = [host.with_ipv6(number) for number, host in enumerate(self.hosts)]
        return Topology(
            hosts, self.switches, self.links, self.blackbox_names, [*self.domains.values()]
        )

    @cached_property
    def families(self) -> set[Family]:
        return {"ipv6" if is_ipv6(address) else "ipv4" for address in self.host_at}

    def uses_ipv6(self, src: Ints, dst: Ints) -> NDArray[np.bool_]:
        """For flows between these hosts: the sender's first family that the receiver has.

        Raises ValueError if two have none in common.
        """
        if len(self.families) == 1:
            return np.full(len(src), "ipv6" in self.families)
        prefers = np.array([is_ipv6(host.addresses[0]) for host in self.hosts])
        has_both = np.array([len(host.addresses) > 1 for host in self.hosts])
        agree = (prefers[src] == prefers[dst]) | has_both[dst]
        for flow in np.flatnonzero(~agree & ~has_both[src])[:1]:
            pair = f"{self.names[src[flow]]} and {self.names[dst[flow]]}"
            raise ValueError(f"{pair} have no address family in common")
        return np.where(agree, prefers[src], prefers[dst])

    def _place(self, node: int) -> Place:
        return ("hosts", node) if self.is_host(node) else ("switches", node - len(self.hosts))

    def is_host(self, node: int) -> bool:
        return node < len(self.hosts)

    @cached_property
    def switch_nodes(self) -> range:
        return range(len(self.hosts), len(self.names))

    @cached_property
    def managed_switches(self) -> list[int]:
        """Those that run our program: all but the blackboxes."""
        return [node for node in self.switch_nodes if node not in self.blackboxes]

    @property
    def managed_nodes(self) -> list[int]:
        return [*range(len(self.hosts)), *self.managed_switches]

    @property
    def blackbox_names(self) -> list[str]:
        return [self.names[node] for node in sorted(self.blackboxes)]

    @cached_property
    def regions(self) -> list[list[int]]:
        """The groups of blackboxes that are joined to each other."""
        return connected_groups(sorted(self.blackboxes), self._peers)

    @cached_property
    def numbers(self) -> list[int]:
        """Each node's in the HPCC simulator's files: as in a name such as s12, or its place."""
        return [
            int(name[1:]) if re.fullmatch("[hs][0-9]{1,9}", name) else node
            for node, name in enumerate(self.names)
        ]

    @cached_property
    def is_tiered(self) -> bool:
        peers = [[port.peer for port in ports] for ports in self.ports]
        return is_tiered(range(len(self.hosts)), range(len(peers)), peers.__getitem__)

    @cached_property
    def link_ends(self) -> list[tuple[int, int]]:
        return [(self._ids[link.a], self._ids[link.b]) for link in self.links]

    @cached_property
    def link_at(self) -> list[list[int]]:
        """By node and port: the place of its link."""
        found: list[list[int]] = [[] for _ in self.names]
        for number, (a, b) in enumerate(self.link_ends):
            found[a].append(number)
            found[b].append(number)
        return found

    @cached_property
    def direct_links(self) -> list[int]:
        """The places of those that join two hosts."""
        return [number for number, ends in enumerate(self.link_ends) if self.is_host(max(ends))]

    @cached_property
    def servers(self) -> Servers:
        return Servers(self)

    @cached_property
    def slowest_nic_bps(self) -> int:
        return min(p.link.rate_bps for ports in self.ports[: len(self.hosts)] for p in ports)

    def node(self, name: str) -> int:
        if name not in self._ids:
            raise ValueError(f"unknown node {name!r}{suggestion(name, self.names[:2000])}")
        return self._ids[name]

    def host(self, name: str) -> int:
        if not self.is_host(node := self.node(name)):
            raise ValueError(f"{name} is a switch, not a host")
        return node

    def switch(self, name: str) -> int:
        if self.is_host(node := self.node(name)):
            raise ValueError(f"{name} is a host, not a switch")
        return node

    def managed_switch(self, name: str) -> int:
        if (node := self.switch(name)) in self.blackboxes:
            raise ValueError(f"{name} is a blackbox, whose tables are not ours")
        return node

    def domain(self, name: str) -> Domain:
        if name not in self.domains:
            hint = suggestion(name, self.domains) or "; the topology has none" * (not self.domains)
            raise ValueError(f"unknown domain {name!r}{hint}")
        return self.domains[name]

    def ports_toward(self, node: int, peer: int) -> list[int]:
        """One for each of the parallel links."""
        found = [number for number, port in enumerate(self.ports[node]) if port.peer == peer]
        if not found:
            raise ValueError(f"there is no link between {self.names[node]} and {self.names[peer]}")
        return found

    def _attach(self, link: Link) -> None:
        a, b = self.node(link.a), self.node(link.b)
        if a == b:
            raise ValueError(f"a link from {link.a} to itself")
        if not MIN_RATE_BPS <= link.rate_bps <= MAX_RATE_BPS:
            rate = units.format_rate(link.rate_bps)
            raise ValueError(f"a rate of {rate} is outside the limits of 10Kbps to 10000Gbps")
        if link.delay_ps > MAX_DELAY_PS:
            raise ValueError(
                f"a delay of {units.format_time(link.delay_ps)} is over the limit of 1s"
            )
        if not 0 <= link.loss <= 1:
            raise ValueError(f"a loss of {link.loss} is not between 0 and 1")
        for node in (a, b):
            limit = MAX_HOST_PORTS if self.is_host(node) else MAX_SWITCH_PORTS
            if len(self.ports[node]) == limit:
                raise ValueError(f"{self.names[node]} has more than the limit of {limit} ports")
        self.ports[a].append(Port(link, b, len(self.ports[b])))
        self.ports[b].append(Port(link, a, len(self.ports[a]) - 1))

    def _check_addresses(self) -> None:
        for node, host in enumerate(self.hosts):
            for address in host.addresses:
                if (owner := self.host_at.setdefault(address, node)) != node:
                    both = f"{self.names[owner]} and {host.name}"
                    cause = f"{both} both have the address {address_text(address)}"
                    raise WrongAt(("hosts", node), cause)

    def _check_domains(self) -> None:
        members = sum(len(domain.nodes) + len(domain.links) for domain in self.domains.values())
        for count, limit, what in (
            (len(self.domains), MAX_DOMAINS, "domains"),
            (members, MAX_DOMAIN_MEMBERS, "members of domains"),
        ):
            if count > limit:
                raise ValueError(f"{count:,} {what} are more than the limit of {limit:,}")
        for name in self.domains:
            with at(name):
                check_name(name)

    def _peers(self, node: int) -> Iterator[int]:
        return (port.peer for port in self.ports[node])

    @cached_property
    def _islands(self) -> dict[int, int]:
        """By switch: the first of those that trunks join to it."""
        groups = connected_groups(self.switch_nodes, self._peers)
        return {node: group[0] for group in groups for node in group}

    def check_paths(self, src: Ints, dst: Ints) -> None:
        """Raises ValueError for two of these hosts that have none."""

        def reach(host: int) -> set[int]:
            return {self._islands[peer] for peer in self._peers(host) if not self.is_host(peer)}

        for a, b in np.unique([src, dst], axis=1).T.tolist() if self.direct_links else ():
            if b not in self._peers(a) and reach(a).isdisjoint(reach(b)):
                pair = f"{self.names[a]} and {self.names[b]}"
                raise ValueError(f"no link or switch joins {pair}, and hosts do not forward")

    def _check_connected(self) -> None:
        """Hosts do not forward, so any two must share an island of switches. Where links join
        hosts, that is asked only of those that have flows."""
        for node, ports in enumerate(self.ports):
            if not ports:
                cause = f"the topology is disconnected: {self.names[node]} has no link"
                raise WrongAt(self._place(node), cause)

        if self.direct_links:
            parts = connected_groups(range(len(self.names)), self._peers)
            for (one, *_), (other, *_) in pairwise(parts):
                cause = f"no path joins {self.names[one]} and {self.names[other]}"
                raise WrongAt(self._place(other), f"the topology is disconnected: {cause}")
            return
        island, hosts = self._islands, dict[frozenset[int], int]()
        for node in range(len(self.hosts)):
            hosts.setdefault(frozenset(island[port.peer] for port in self.ports[node]), node)
        apart = next(((hosts[a], hosts[b]) for a, b in combinations(hosts, 2) if not a & b), None)
        if unused := set(island.values()).difference(*hosts):
            apart = (0, min(unused))
        if apart is not None:
            cause = f"no path of switches joins {self.names[apart[0]]} and {self.names[apart[1]]}"
            raise WrongAt(self._place(apart[1]), f"the topology is disconnected: {cause}")

    def _domain_data(self, domain: Domain) -> dict[str, Any]:
        links = []
        for number in domain.links:
            a, b = self.link_ends[number]
            index = self.ports_toward(a, b).index(self.link_at[a].index(number))
            links.append({"ends": [self.names[a], self.names[b]], "index": index})
        return {"nodes": [self.names[node] for node in domain.nodes], "links": links}

    def to_data(self) -> dict[str, Any]:
        """In the topology file's format."""
        domains = {name: self._domain_data(domain) for name, domain in self.domains.items()}
        marks = {"blackboxes": self.blackbox_names, "domains": domains}
        return {
            "hosts": [
                {"name": h.name, "address": addresses_data(h.addresses), "meter": h.meter}
                for h in self.hosts
            ],
            "switches": list(self.switches),
            "links": [
                {
                    "ends": [link.a, link.b],
                    "rate": units.format_rate(link.rate_bps),
                    "delay": units.format_time(link.delay_ps),
                    "loss": link.loss,
                }
                for link in self.links
            ],
        } | {key: mark for key, mark in marks.items() if mark}


def check_counts(hosts: int, switches: int, links: int, *, to_run: bool = False) -> None:
    if hosts < 2:
        raise ValueError("a topology needs at least two hosts")
    counts = {"hosts": hosts, "switches": switches, "links": links}
    limits = MAX_HOSTS, MAX_SWITCHES, MAX_LINKS
    for (what, count), limit, largest in zip(counts.items(), limits, _LARGEST, strict=True):
        if count > (limit if to_run else largest):
            more = f" ({largest:,} for `clock plan`)" * (largest > limit)
            raise ValueError(f"{count:,} {what} are more than the limit of {limit:,}{more}")
