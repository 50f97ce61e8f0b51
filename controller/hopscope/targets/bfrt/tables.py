"""A switch's plan as entries of the program in p4src/tna/."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from hopscope.model.acl_table import MAX_ENTRIES, AclTable
from hopscope.model.addresses import IPV6
from hopscope.model.flow_key import ADDED_FIELDS, FIRST_NUMBER, Words
from hopscope.model.snapshot import EPOCH_NUMBERS
from hopscope.model.tofino import ChipProfile
from hopscope.model.wire import TAG
from hopscope.plan.nodes import MeterKind, NodePlan, Proof, Ramp
from hopscope.targets.bfrt.entries import Call, Entry, Field, Key, entry
from hopscope.targets.bfrt.routes import BUCKETS, ORIGINS, ChipRoutes
from hopscope.targets.table_names import (
    ALLOWED_GROUPS,
    EPOCH_TABLES,
    INT_PORTS,
    IPV6_ROUTES,
    IPV6_RULES,
    METER_TABLES,
    NUMBER_TABLES,
    ROUTES,
    RULES,
    VIRTUAL_PORTS,
)

PIPE_SHIFT = 7  # of a device port
_DICE, _RAMPS, _STEPS = 1024, 15, 4096
_USABLE = 7 / 8  # of a hashed table, which refuses entries before it is full
_MOST_TIME_SHIFT, _MOST_BYTES_SHIFT = 8, 12
_MOST_ORIGINS, _MOST_CHOICES = 1024, 8192
_LONGEST_GAP_NS = 100_000_000

# The tables that are imported above have the same names in both programs.
_ECN = "egress.mark_ecn.ports"
_LAYOUT, _EDGES = "ingress.flowset.layout", "ingress.flowset.edge_ports"
_HOPS = "ingress.next_hop.ports"
_STEP_TABLE = "egress.mark_ecn.steps"


class Place(NamedTuple):
    """Of a meter, in the registers and counters of its kind."""

    kind: MeterKind
    port: int  # the device's
    slot: int
    number: int  # among all pipes' meters of its kind


def _rule_fields(acl: AclTable, words: Words) -> dict[str, list[int]]:
    fields = {name: column.astype(object) for name, column in acl.five_tuples(words).items()}
    fields["ports"] = fields.pop("sport") << 16 | fields.pop("dport")
    return {n: list(c[:, 1] << 64 | c[:, 0] if c.ndim > 1 else c) for n, c in fields.items()}


def _pattern_tables(profile: ChipProfile) -> list[str]:
    return [f"ingress.flowset.filter_{part}.patterns" for part in range(profile.filter_parts)]


def keyed_tables(profile: ChipProfile) -> list[str]:
    """Those whose entries are the controller's."""
    tables = [ROUTES, IPV6_ROUTES, VIRTUAL_PORTS, _HOPS, RULES, IPV6_RULES]
    tables += INT_PORTS, _ECN, _STEP_TABLE, ORIGINS, ALLOWED_GROUPS
    tables += NUMBER_TABLES.values() if profile.ipv6_hosts else ()
    tables += [_EDGES, *_pattern_tables(profile)] if profile.flow_parts else []
    return tables + list(METER_TABLES.values() if profile.digest_bits else ())


class ChipTables:
    """`ports` has the chip's internal number for each front-panel port."""

    def __init__(self, node: NodePlan, ports: Mapping[int, int]) -> None:
        assert node.chip is not None
        self._node, self._profile, self._ports = node, node.chip, ports
        self.routes = ChipRoutes(node, ports)

    @property
    def tagging_ports(self) -> set[int]:
        """The chip has one lease for all ports, so a port without a proof has no upstream meter."""
        if (live := self._node.live) is None:
            return set(self._node.ports)
        return {port for port, lease in live.leases.items() if lease.proof is not Proof.UNPROVED}

    def meters(self) -> list[Place]:
        """In the plan's order. An upstream meter's packets come in by any pipe."""
        places, of_kind, in_pipe = [], Counter[MeterKind](), Counter[tuple[MeterKind, int]]()
        for kind, front_port, _ in self._node.meters:
            port = self._ports[front_port]
            pipe = kind, 0 if kind is MeterKind.UPSTREAM else port >> PIPE_SHIFT
            places.append(Place(kind, port, in_pipe[pipe], of_kind[kind]))
            in_pipe[pipe] += 1
            of_kind[kind] += 1
        return places

    def _meters(self) -> Iterator[Entry]:
        for (kind, port, slot, index), meter in zip(self.meters(), self._node.meters, strict=True):
            table = METER_TABLES[kind]
            if kind is MeterKind.UPSTREAM:
                if meter.port in self.tagging_ports:
                    yield entry(table, {"port": port}, "tag", meter_id=meter.tag_id, slot=slot)
            else:
                match = {"port": port, "meter_id": meter.tag_id}
                yield entry(table, match, "listen", slot=slot, index=index)

    def _rules(self) -> Iterator[Entry]:
        for table, ipv6 in (RULES, False), (IPV6_RULES, True):
            acl = self._node.acl.rows(self._node.acl.are_ipv6 == ipv6)
            values, masks = (
                _rule_fields(acl, words) for words in (acl.values & acl.masks, acl.masks)
            )
            for row in range(len(acl)):
                match: dict[str, Field] = {n: (values[n][row], masks[n][row]) for n in masks}
                match["$MATCH_PRIORITY"] = 2 * MAX_ENTRIES - int(
                    acl.priority[row]
                )  # the lowest wins
                params = {"bypass": int(acl.bypass[row])} if acl.deny[row] else {}
                yield entry(table, match, "deny" if acl.deny[row] else "permit", **params)

    def _numbers(self) -> Iterator[Entry]:
        for number, address in enumerate(self._node.keys.numbered, FIRST_NUMBER):
            for action, table in NUMBER_TABLES.items():
                yield entry(table, {"address": address % IPV6}, action, number=number)

    def _flowset(self) -> Iterator[Entry]:
        if (layout := self._node.flowset) is not None:
            yield entry(_LAYOUT, None, "record", seed=layout.hashing.seed)
            for table in _pattern_tables(self._profile):
                for number, mask in enumerate(layout.hashing.patterns):
                    yield entry(table, {"pattern": number}, "choose", mask=mask)
            for port in self._node.edge_ports:
                yield entry(_EDGES, {"port": self._ports[port]}, "edge")

    def _ecn(self) -> Iterator[Entry]:
        """A roll of the dice picks the queue length at which the ramp reaches that chance."""
        ramps: dict[Ramp, int] = {}
        for port, ramp in self._node.ecn.items():
            number, match = ramps.setdefault(ramp, len(ramps) + 1), {"port": self._ports[port]}
            yield entry(_ECN, match, "ramp", number=number, max_bytes=ramp.max_bytes)
        for (low, high, chance), number in ramps.items():
            for dice in range(_DICE if chance else 0):
                if (size := low + math.floor((dice + 0.5) / _DICE * (high - low) / chance)) < high:
                    yield entry(_STEP_TABLE, {"number": number, "dice": dice}, "step", bytes=size)

    def _port_entries(self) -> Iterator[Entry]:
        for port, record in self._node.int_ports.items():
            params = record._asdict() | {"name": record.label, "label": record.label % 2**12}
            yield entry(INT_PORTS, {"port": self._ports[port]}, "report", **params)
        leases = self._node.live.leases if self._node.live else {}
        link_ends = {port for port, lease in leases.items() if lease.proof is Proof.ENDS_HERE}
        for port, hop in self._node.next_hops.items():
            if hop is not None and hop.dst_mac is not None:
                # The chip holds a packet against its MTU with the tag, wherever that comes off.
                mtu = hop.mtu_bytes + TAG * (port in link_ends)
                params = {"src_mac": hop.src_mac, "dst_mac": hop.dst_mac, "mtu": mtu}
                yield entry(_HOPS, {"port": self._ports[port]}, "route", **params)

    def epochs(self, live: int, taken: tuple[int, int]) -> Iterator[Entry]:
        first, last, live = (epoch % EPOCH_NUMBERS for epoch in (*taken, live))
        for table in EPOCH_TABLES[: 1 + bool(self._profile.digest_bits)]:
            yield entry(table, None, "turn", live=live, first_open=first, last_open=last)

    def entries(self) -> dict[Key, Call]:
        """All but those of the epoch."""
        parts = [self.routes.entries, self._rules, self._numbers, self._flowset]
        parts += self._ecn, self._port_entries, self._meters
        return dict(pair for part in parts for pair in part())


def most_groups(profile: ChipProfile) -> int:
    return int(profile.buckets * _USABLE) // BUCKETS


def _check_features(node: NodePlan) -> None:
    records = node.int_ports.values()
    if ADDED_FIELDS:
        raise ValueError(f"{node.name} is a Tofino, whose program keys flows by five-tuple alone")
    if node.pint:
        raise ValueError(f"cc: {node.name} is a Tofino, whose program has no PINT")
    if node.trim_bytes:
        raise ValueError(f"trim: {node.name} is a Tofino, whose program does not trim")
    if node.balancing.adaptive_rates_bps:
        cause = "whose ingress cannot compare its queues, as `adaptive` must"
        raise ValueError(f"balance: {node.name} is a Tofino, {cause}")
    if node.balancing.flowlet_gap_ns > _LONGEST_GAP_NS:
        raise ValueError(f"balance: {node.name} is a Tofino, whose `gap` is at most 100ms")
    if node.int_counts_arrivals:
        raise ValueError(f"cc: {node.name} is a Tofino, which cannot count bytes into a queue")
    if any(record.queue_shift > _MOST_BYTES_SHIFT for record in records):
        raise ValueError(f"queue: {node.name} is a Tofino, whose INT has room for 268 MB")
    most_time_shift = _MOST_BYTES_SHIFT if node.int_names_links else _MOST_TIME_SHIFT
    if any(r.time_shift > most_time_shift or r.tx_shift > _MOST_BYTES_SHIFT for r in records):
        raise ValueError(
            f"delay: round trips are too long for the 32 bits of time and bytes in the INT "
            f"of {node.name}. Give the links' real delay, such as 1us."
        )
    if len(set(node.ecn.values())) > _RAMPS:
        raise ValueError(f"ecn: {node.name} has room for {_RAMPS} different ramps")


def check_room(node: NodePlan) -> None:
    """Raises ValueError, which names a setting, if the plan asks for more than the profile has."""
    profile = node.chip
    assert profile is not None
    _check_features(node)
    places = {port: place for place, port in enumerate(node.ports)}
    counts = Counter(key.table for key in ChipTables(node, places).entries())
    meters = max(Counter(meter.kind for meter in node.meters).values(), default=0)
    shares = max((route.size for route in node.routes.prefixes if not route.allowed), default=0)
    grouping = "balance" if node.balancing.derouting else "links"
    for key, count, room, what in (
        ("hosts", counts[ROUTES], profile.routes, "routes"),
        (grouping, counts[VIRTUAL_PORTS] // BUCKETS, most_groups(profile), "port groups"),
        ("balance", counts[ORIGINS], _MOST_ORIGINS, "entries for where a packet came from"),
        ("balance", counts[ALLOWED_GROUPS], int(_MOST_CHOICES * _USABLE), "choices of a group"),
        ("acl", counts[RULES], profile.rules, "ACL entries"),
        ("hosts", counts[IPV6_ROUTES], profile.ipv6_routes, "IPv6 routes"),
        ("hosts", len(node.keys.numbered), int(profile.ipv6_hosts * _USABLE), "IPv6 addresses"),
        ("acl", counts[IPV6_RULES], profile.ipv6_rules, "ACL entries for IPv6"),
        ("ecn", counts[_STEP_TABLE], int(_STEPS * _USABLE), "steps of its ECN ramps"),
        ("links", meters, 1 << profile.slot_bits, "meters of one kind"),
        ("links", shares, BUCKETS, "shares in a port group"),
    ):
        if count > room:
            raise ValueError(
                f"{key}: {node.name} would need {count:,} {what}, and the profile {profile.name} "
                f"holds {room:,}"
            )
