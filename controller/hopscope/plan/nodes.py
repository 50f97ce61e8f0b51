"""What each node is to do, in terms that name no table. A target's driver makes its own entries."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple

from hopscope.model.acl_table import NO_ACL, AclTable
from hopscope.model.addresses import IPV6
from hopscope.model.flow_key import NARROW
from hopscope.model.snapshot import DigestLayout, FlowsetLayout, MeteredLink
from hopscope.model.tofino import ChipProfile


class MeterKind(Enum):
    UPSTREAM = "upstream"  # It tags a packet, before the port's queue.
    DOWNSTREAM = "downstream"  # It takes the tag off, after this node's tables.
    LINK_END = "link-end"  # It does so behind the port's queue, for a peer without a meter.


class MeterPlan(NamedTuple):
    kind: MeterKind
    port: int
    tag_id: int  # in the tags that it writes or takes


class NextHop(NamedTuple):
    src_mac: int
    dst_mac: int | None  # None: it is not known, and packets are lost here
    mtu_bytes: int
    is_router: bool = False  # A packet that came from there is not sent back.


def ports_in(bitmap: int) -> list[int]:
    return [port for port in range(bitmap.bit_length()) if bitmap >> port & 1]


class AllowedPorts(NamedTuple):
    """Dahu's bitmaps for a prefix, with a bit for each port by its number."""

    shortest: int
    longer: int  # that a packet may be derouted to; and shortest ones that it then must not take
    number: int  # among the switch's


class Route(NamedTuple):
    """A prefix, and the run of virtual ports over which its flows are hashed."""

    dst: int  # an address of either family
    mask: int
    first: int
    size: int
    allowed: AllowedPorts | None = None


class Routes(NamedTuple):
    """Dahu's port groups. A group has several virtual ports for each of its members, so that
    traffic can be moved in small shares."""

    prefixes: Sequence[Route] = ()
    virtual_ports: Sequence[int] = ()  # the real port of each
    seed: int = 0  # of the hash


class Derouting(NamedTuple):
    """How the TTL holds Dahu's derouting count. See p4src/v1model/dahu.p4."""

    step: int
    young: int
    least_ttl: int


class Balancing(NamedTuple):
    """How a switch chooses within a port group. With none of these, it is by the flow's hash."""

    flowlet_gap_ns: int = 0
    adaptive_rates_bps: Mapping[int, int] = {}  # by port
    derouting: Derouting | None = None
    ways_back: Mapping[int, int] = {}  # for Dahu, by port: a bitmap of those to the same switch


class Rebalanced(NamedTuple):
    """What a Dahu switch has made of its routes."""

    moved: Mapping[int, tuple[int, int]] = {}  # by virtual port: its planned port, and its own
    crowded: frozenset[int] = frozenset()  # the bitmaps of shortest paths that have too little room

    def needs_longer(self, allowed: AllowedPorts) -> bool:
        return allowed.shortest in self.crowded or bool(allowed.shortest & allowed.longer)

    def virtual_ports(self, routes: Routes) -> list[int]:
        ports = list(routes.virtual_ports)
        for index, (planned, port) in self.moved.items():
            if index < len(ports) and ports[index] == planned:
                ports[index] = port
        return ports

    def over(self, routes: Routes) -> Routes:
        """As they are installed: a prefix has its longer paths only while it needs them."""
        installed = {
            allowed: allowed._replace(longer=allowed.longer * self.needs_longer(allowed))
            for allowed in {route.allowed for route in routes.prefixes}
            if allowed
        }
        prefixes = [Route(*r[:4], r.allowed and installed[r.allowed]) for r in routes.prefixes]
        return Routes(prefixes, self.virtual_ports(routes), routes.seed)


class Ramp(NamedTuple):
    """ECN marks no packet up to `min_bytes` of queue, and each one above `max_bytes`."""

    min_bytes: int
    max_bytes: int
    chance: float  # just below `max_bytes`


class IntPort(NamedTuple):
    """What a port's INT records say of it, and their units as powers of two."""

    rate_code: int
    label: int  # The labels along a path make its id, so that parallel links differ.
    time_shift: int
    tx_shift: int
    queue_shift: int


class Pint(NamedTuple):
    base_rtt_ps: int
    log_base: float
    rates_bps: Mapping[int, int]  # by port


class Shaper(NamedTuple):
    """A queue outside the switch, which a target without a traffic manager must mirror."""

    rate_bps: int
    limit_bytes: int


class Keys(NamedTuple):
    """What makes a flow. It is the same for all nodes of a fabric."""

    address_words: int = NARROW  # of the wide sketches
    forms: bool = True  # RoCE's queue pair is part of a key, and so are ICMP's type and code
    link_scope: bool = False  # IPv6's multicast and link-local packets are forwarded
    walks: bool = True  # Packets with IP options or extension headers are metered.
    numbered: tuple[int, ...] = ()  # the IPv6 addresses that have narrow keys, beside a Tofino


class Proof(Enum):
    """That the other end of a port's link takes off its tags."""

    PROVED = "proved"
    UNPROVED = "unproved"
    ENDS_HERE = "ends_here"  # They come off behind the port's own queue.


class Lease(NamedTuple):
    proof: Proof
    mtu_bytes: int  # A packet gets its tag and INT records only as far as they fit in this.


class Answering(NamedTuple):
    """How a port answers ARP and neighbour discovery."""

    mac: int
    host_mac: int | None = None  # The host with this address gets an answer for any address.


@dataclass(frozen=True)
class LivePlan:
    """What only a device of a live fabric has. It changes as the controller learns the fabric."""

    identity: int  # in the echoes of probes
    leases: Mapping[int, Lease]  # by port; one without a lease does not tag
    tag_ids: int  # The fabric's meters have ids below this. 0: it has none.

    is_router: bool = False  # It hands the controller what it does not answer, or cannot forward.
    answering: Mapping[int, Answering] = field(default_factory=dict)  # by port
    # The addresses that any neighbour gets an answer for, each with the port that it lives behind.
    listed: Mapping[int, int | None] = field(default_factory=dict)
    own_addresses: Collection[int] = ()


@dataclass
class NodePlan:
    """Ports go by the device's numbers. Only `routes` and `rebalanced` change in a simulation."""

    name: str
    is_switch: bool
    ports: Sequence[int]  # in the order of the topology's links
    is_blackbox: bool = False  # Its plan is for whoever plays its owner.
    chip: ChipProfile | None = None  # of a Tofino
    seed: int = 0  # of its random choices

    keys: Keys = field(default_factory=Keys)
    flowset: FlowsetLayout | None = None
    wide_flowset: FlowsetLayout | None = None
    edge_ports: Sequence[int] = ()  # where packets enter the fabric
    digest: DigestLayout | None = None
    wide_digest: DigestLayout | None = None
    meters: list[MeterPlan] = field(default_factory=list)
    # What is added to each one-way delay, in the tags' units. None: they are not measured.
    delay_bias: int | None = None

    acl: AclTable = NO_ACL
    routes: Routes = field(default_factory=Routes)
    balancing: Balancing = field(default_factory=Balancing)
    rebalanced: Rebalanced = field(default_factory=Rebalanced)
    trim_bytes: Mapping[int, int] = field(default_factory=dict)  # by port: a queue that is full
    # A port without a next hop is bridged: frames leave it unchanged, whatever their size or TTL.
    next_hops: dict[int, NextHop | None] = field(default_factory=dict)

    ecn: Mapping[int, Ramp] = field(default_factory=dict)
    int_ports: Mapping[int, IntPort] = field(default_factory=dict)
    int_counts_arrivals: bool = False  # in place of the bytes that left the queue
    int_names_links: bool = False
    pint: Pint | None = None
    shapers: dict[int, Shaper] = field(default_factory=dict)
    live: LivePlan | None = None

    @property
    def installed_routes(self) -> Routes:
        return self.rebalanced.over(self.routes) if self.balancing.derouting else self.routes

    def bridge_to(self, port: int) -> None:
        """Makes it a switch that only watches a wire."""
        self.next_hops = dict.fromkeys(self.ports)
        self.routes = Routes([Route(0, 0, 0, 1), Route(IPV6, 0, 0, 1)], [port])

    @property
    def sketch_bytes(self) -> int:
        """Of both banks."""
        flowsets = sum(f.size_bytes for f in (self.flowset, self.wide_flowset) if f)
        digests = sum(d.size_bytes for d in (self.digest, self.wide_digest) if d)
        return 2 * (flowsets + len(self.meters) * digests)


class Capacity(NamedTuple):
    flows: int
    losses: int  # 0: no digests
    failure_rate: float
    keys: Keys = Keys()
    wide_flows: int = 0
    wide_losses: int = 0
    expects_narrow: bool = True  # Otherwise no host has IPv4, and its sketches are small.
    is_wide_given: bool = False  # The user has sized a wide sketch.

    @property
    def wide_differs(self) -> bool:
        """Whether the wide sketches' size is not that which `flows` and `losses` set."""
        wide = self.wide_flows, self.wide_losses
        in_use = self.expects_narrow or self.is_wide_given
        return in_use and any(wide) and wide != (self.flows, self.losses)

    def least(self, key: str) -> int:
        """The `flows` or `losses` that each of the sketches in use holds."""
        sizes = getattr(self, key) * self.expects_narrow, getattr(self, f"wide_{key}")
        return int(min(filter(None, sizes), default=0))


@dataclass(frozen=True)
class Plan:
    nodes: Sequence[NodePlan]
    links: Sequence[MeteredLink]
    capacity: Capacity | None  # None: no flowsets and no digests
    # By switch of ours: the next ones, beyond any blackboxes, and whether hosts come before it.
    neighbours: Mapping[int, Sequence[int]] = field(default_factory=dict)
    edges: Collection[int] = ()

    @property
    def switches(self) -> list[int]:
        return [n for n, node in enumerate(self.nodes) if node.is_switch and not node.is_blackbox]

    @property
    def without_flowset(self) -> set[int]:
        """The switches whose profile has none, though flows are asked for."""
        return {n for n in self.switches if self.capacity and not self.nodes[n].flowset}

    def set_routes(self, routes: Mapping[int, Routes]) -> list[int]:
        """Gives the switches whose routes have changed, and must now be installed."""
        changed = [node for node in routes if routes[node] != self.nodes[node].routes]
        for node in changed:
            self.nodes[node].routes = routes[node]
        return changed
