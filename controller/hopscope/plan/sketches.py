"""Flowsets and meters: their layouts, their places, and the entries that turn them on."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from hopscope.model.acl_table import NO_ACL, AclTable
from hopscope.model.snapshot import (
    EPOCH_NUMBERS,
    DigestLayout,
    FlowsetLayout,
    Hashing,
    Meter,
    MeteredLink,
)
from hopscope.model.tofino import ChipProfile
from hopscope.plan import sizing, tofino
from hopscope.targets.v1model.entries import Entries, default_entry, entries
from hopscope.targets.v1model.registers import WORDS_PER_CELL, RegisterMap

MAX_SKETCH_BYTES = 16 * 10**9
EPOCH_TABLES = ("ingress.epochs.current", "egress.open_epochs.current")  # a host has the first
UPSTREAM, DOWNSTREAM, LINK_END = (
    "ingress.upstream",
    "ingress.find_downstream",
    "egress.find_link_end",
)
TABLE_PARTS = 4
_FILTER_PARTS = 8
METER_IDS = 1 << 16  # a downstream meter need only tell apart those that reach its port
_SEED_STREAM = 2


class Site(NamedTuple):
    """A node that runs one of our programs."""

    name: str
    is_switch: bool
    ports: int
    edge_ports: Sequence[int] = ()  # where packets enter the fabric
    ours: bool = True  # a blackbox only routes


class End(NamedTuple):
    node: int
    port: int
    in_egress: bool = False  # behind the port's own queue, for a peer that has no meter


class Span(NamedTuple):
    """What one upstream meter covers: a link, or the way through somebody else's routers."""

    node: int
    port: int
    target: int  # the node that the other end is reported as
    ends: Sequence[End]


class Capacity(NamedTuple):
    flows: int
    losses: int  # 0: no digests
    failure_rate: float


@dataclass
class NodePlan:
    name: str
    registers: RegisterMap
    entries: list[Entries] = field(default_factory=list)
    ours: bool = True  # a blackbox's entries are for whoever plays its owner
    chip: ChipProfile | None = None  # of a Tofino, whose target translates the entries


@dataclass(frozen=True)
class Plan:
    nodes: Sequence[NodePlan]
    links: Sequence[MeteredLink]
    capacity: Capacity | None  # None: no flowsets and no digests
    # By switch of ours: the next ones, beyond any blackboxes, and whether hosts come before it.
    neighbours: Mapping[int, Sequence[int]] = field(default_factory=dict)
    edges: Collection[int] = ()
    boot: int = 1

    @property
    def switches(self) -> list[int]:
        return [n for n, node in enumerate(self.nodes) if node.ours and node.registers.is_switch]

    @property
    def blind(self) -> set[int]:
        """The switches whose profile has no flowset, though flows are asked for."""
        return {n for n in self.switches if self.capacity and not self.nodes[n].registers.flowset}

    def turn(self, epoch: int, is_switch: bool, from_ns: int = 0) -> list[Entries]:
        """Starts `epoch` at that time by a node's own clock. Tags of the last are taken too."""
        return epoch_entries(epoch, (epoch - 1, epoch), self.boot, is_switch, from_ns)


def epoch_entries(
    live: int, taken: tuple[int, int], boot: int, is_switch: bool, from_ns: int = 0
) -> list[Entries]:
    """Packets are recorded in epoch `live`, and tags of the two `taken` epochs are metered."""
    epochs = {"live": live, "first_open": taken[0], "last_open": taken[1]}
    params = {name: epoch % EPOCH_NUMBERS for name, epoch in epochs.items()}
    params |= {"from_ns": from_ns, "boot": boot}
    return [default_entry(table, "turn", params) for table in EPOCH_TABLES[: 1 + is_switch]]


def flowset_layout(flows: int, failure_rate: float, seed: int) -> FlowsetLayout:
    """For SingleDecode. Its filter also has room for the flows that NetDecode adds."""
    cells = sizing.part_cells(flows, TABLE_PARTS, failure_rate * (1 - sizing.FILTER_SHARE))
    return sized_flowset(cells, math.ceil(flows * sizing.NET_GAIN), failure_rate, seed)


def sized_flowset(part_cells: int, flows: int, failure_rate: float, seed: int) -> FlowsetLayout:
    return FlowsetLayout(
        Hashing("mixer", seed),
        TABLE_PARTS,
        part_cells,
        _FILTER_PARTS,
        sizing.filter_part_words(flows, _FILTER_PARTS, failure_rate * sizing.FILTER_SHARE),
        max_packet_bytes=2**32,
    )


def digest_layout(losses: int, failure_rate: float, seed: int, epoch_ns: int) -> DigestLayout:
    cells = sizing.part_cells(losses, TABLE_PARTS, failure_rate)
    # A tag's 32 bits of time span at least two epochs, since one may run over.
    time_shift = max(0, (2 * epoch_ns).bit_length() - 32)
    return DigestLayout(Hashing("mixer", seed), TABLE_PARTS, cells, time_shift)


def flowset_entries(
    edge_ports: Sequence[int], layout: FlowsetLayout, registers: RegisterMap
) -> list[Entries]:
    params = {
        "seed": layout.hashing.seed,
        "filter_hashes": layout.filter_parts,
        "filter_size": layout.filter_part_words,
        "filter_bank_words": registers.filter_bank_words,
        "table_hashes": layout.parts,
        "table_size": layout.part_cells,
        "table_bank_words": registers.table_bank_words,
    }
    return [
        default_entry("ingress.flowset.layout", "record", params),
        entries("ingress.flowset.edge_ports", "edge", {"port": edge_ports}),
    ]


def meter_entries(
    meters: Sequence[tuple[str, int, int]], layout: DigestLayout, registers: RegisterMap
) -> list[Entries]:
    """`meters` has each one's control, its port, and the id in the tags that it writes or takes."""
    planned = []
    for control in dict.fromkeys(meter[0] for meter in meters):
        chosen = [
            (number, *meter[1:]) for number, meter in enumerate(meters) if meter[0] == control
        ]
        number, port, meter_id = np.array(chosen).T
        digest = {
            "first_word": number * registers.digest_rows * WORDS_PER_CELL,
            "bank_words": registers.digest_bank_words,
            "part_cells": layout.part_cells,
        }
        table, variant = f"{control}.meters", "_as_tofino" * (layout.hashing.family == "tofino")
        if not variant:
            digest |= {"parts": layout.parts, "seed": layout.hashing.seed}
        if control == UPSTREAM:
            tag = {"meter_id": meter_id, "time_shift": layout.time_shift}
            planned.append(entries(table, f"tag{variant}", {"port": port}, digest | tag))
        else:
            keys = {"port": port, "meter_id": meter_id}
            planned.append(entries(table, f"listen{variant}", keys, digest | {"index": number}))
    return planned


def delay_entries(registers: RegisterMap) -> list[Entries]:
    if registers.digest is None or registers.delay_bias is None or not registers.meters:
        return []
    params = {"time_shift": registers.digest.time_shift, "bias": registers.delay_bias}
    params["bank_words"] = registers.delay_bank_words
    return [default_entry("ingress.time_link.timing", "measure", params)]


def _place_meters(
    sites: Sequence[Site], spans: Sequence[Span], acls: Mapping[int, AclTable]
) -> tuple[list[MeteredLink], list[list[tuple[str, int, int]]]]:
    """Also gives each node's meters, as `meter_entries` takes them."""
    meters: list[list[tuple[str, int, int]]] = [[] for _ in sites]

    def add_meter(node: int, control: str, port: int, meter_id: int) -> Meter:
        meters[node].append((control, port, meter_id % METER_IDS))
        return Meter(node, len(meters[node]) - 1)

    links = []
    for number, span in enumerate(spans):
        upstream = add_meter(span.node, UPSTREAM, span.port, number)
        downstream = tuple(
            add_meter(node, LINK_END if in_egress else DOWNSTREAM, port, number)
            for node, port, in_egress in span.ends
        )
        ahead = tuple(NO_ACL if end.in_egress else acls.get(end.node, NO_ACL) for end in span.ends)
        links.append(MeteredLink(span.node, span.port, span.target, upstream, downstream, ahead))
    if any(len(set(own)) < len(own) for own in meters):
        raise ValueError(f"with blackboxes, the limit is {METER_IDS // 2:,} links")
    return links, meters


def _neighbours(sites: Sequence[Site], spans: Sequence[Span]) -> dict[int, list[int]]:
    found: dict[int, set[int]] = {}
    for span in spans:
        for node in {end.node for end in span.ends} - {span.node}:
            if sites[span.node].is_switch and sites[node].is_switch:
                found.setdefault(span.node, set()).add(node)
                found.setdefault(node, set()).add(span.node)
    return {node: sorted(others) for node, others in found.items()}


def plan_sketches(
    sites: Sequence[Site],
    spans: Sequence[Span],
    capacity: Capacity | None,
    epoch_ns: int,
    seed: int,
    acls: Mapping[int, AclTable] | None = None,
    chips: Mapping[int, ChipProfile] | None = None,
    delay_bias: int | None = None,
) -> Plan:
    """Raises ValueError if the sketches would take too much memory. `chips` is by node."""
    chips = chips or {}
    nodes = [
        NodePlan(site.name, RegisterMap(site.is_switch, site.ports), [], site.ours, chips.get(node))
        for node, site in enumerate(sites)
    ]
    if capacity is None:
        return Plan(nodes, [], None)
    links, meters = _place_meters(sites, spans if capacity.losses else (), acls or {})

    # Each flowset has a seed of its own, so that where one stalls its neighbours do not.
    random = np.random.default_rng([seed, _SEED_STREAM])
    digest_seed, *seeds = random.integers(2**64, size=len(sites) + 1, dtype=np.uint64).tolist()
    digest = None
    if capacity.losses and chips:
        digest = tofino.digest_layout(capacity.losses, capacity.failure_rate)
    elif capacity.losses:
        digest = digest_layout(capacity.losses, capacity.failure_rate, digest_seed, epoch_ns)
    for node, site, own, own_seed in zip(nodes, sites, meters, seeds, strict=True):
        flowset = None
        if node.chip:
            flowset = tofino.flowset_layout(node.chip, own_seed)
        elif site.is_switch and site.ours:
            flowset = flowset_layout(capacity.flows, capacity.failure_rate, own_seed)
        node.registers = registers = RegisterMap(
            site.is_switch, site.ports, flowset, digest, len(own), delay_bias
        )
        node.entries += meter_entries(own, digest, registers) if digest else []
        node.entries += delay_entries(registers)
        node.entries += flowset_entries(site.edge_ports, flowset, registers) if flowset else []

    total_bytes = sum(node.registers.sketch_bytes for node in nodes)
    if total_bytes > MAX_SKETCH_BYTES:
        raise ValueError(
            f"sketches for {capacity.flows:,} flows and {capacity.losses:,} losses take "
            f"{total_bytes / 1e9:.0f} GB in all, over the limit of {MAX_SKETCH_BYTES // 10**9} GB"
        )
    edges = {node for node, site in enumerate(sites) if site.edge_ports}
    return Plan(nodes, links, capacity, _neighbours(sites, spans), edges)
