"""Flowsets and meters: their layouts and their places."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hopscope.model.acl_table import NO_ACL
from hopscope.model.snapshot import (
    DigestLayout,
    FlowsetLayout,
    Hashing,
    Meter,
    MeteredLink,
)
from hopscope.plan import sizing, tofino
from hopscope.plan.nodes import Capacity, MeterKind, MeterPlan, NodePlan, Plan

MAX_SKETCH_BYTES = 16 * 10**9
TABLE_PARTS = 4
_FILTER_PARTS = 8
TAG_IDS = 1 << 16  # a downstream meter need only tell apart those that reach its port
_SEED_STREAM = 2


class End(NamedTuple):
    node: int
    port: int
    kind: MeterKind = MeterKind.DOWNSTREAM


class Span(NamedTuple):
    """What one upstream meter covers: a link, or the way through somebody else's routers."""

    node: int
    port: int
    target: int  # the node that the other end is reported as
    ends: Sequence[End]
    tag_id: int | None = None  # by default its place among the spans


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


def time_shift(epoch_ns: int) -> int:
    """A tag's 32 bits of time span at least two epochs, since one may run over."""
    return max(0, (2 * epoch_ns).bit_length() - 32)


def digest_layout(losses: int, failure_rate: float, seed: int, epoch_ns: int) -> DigestLayout:
    cells = sizing.part_cells(losses, TABLE_PARTS, failure_rate)
    return DigestLayout(Hashing("mixer", seed), TABLE_PARTS, cells, time_shift(epoch_ns))


def _place_meters(nodes: Sequence[NodePlan], spans: Sequence[Span]) -> list[MeteredLink]:
    def add_meter(node: int, kind: MeterKind, port: int, tag_id: int) -> Meter:
        nodes[node].meters.append(MeterPlan(kind, port, tag_id % TAG_IDS))
        return Meter(node, len(nodes[node].meters) - 1)

    links = []
    for number, span in enumerate(spans):
        tag_id = number if span.tag_id is None else span.tag_id
        upstream = add_meter(span.node, MeterKind.UPSTREAM, span.port, tag_id)
        downstream = tuple(add_meter(end.node, end.kind, end.port, tag_id) for end in span.ends)
        ahead = tuple(
            NO_ACL if end.kind is MeterKind.LINK_END else nodes[end.node].acl for end in span.ends
        )
        links.append(MeteredLink(span.node, span.port, span.target, upstream, downstream, ahead))
    if any(len(set(node.meters)) < len(node.meters) for node in nodes):
        raise ValueError(f"with blackboxes, the limit is {TAG_IDS // 2:,} links")
    return links


def _neighbours(nodes: Sequence[NodePlan], spans: Sequence[Span]) -> dict[int, list[int]]:
    found: dict[int, set[int]] = {}
    for span in spans:
        for node in {end.node for end in span.ends} - {span.node}:
            if nodes[span.node].is_switch and nodes[node].is_switch:
                found.setdefault(span.node, set()).add(node)
                found.setdefault(node, set()).add(span.node)
    return {node: sorted(others) for node, others in found.items()}


def plan_sketches(
    nodes: Sequence[NodePlan],
    spans: Sequence[Span],
    capacity: Capacity | None,
    epoch_ns: int,
    seed: int,
    delay_bias: int | None = None,
) -> Plan:
    """Fills in the nodes' sketches. Raises ValueError if those would take too much memory."""
    if capacity is None:
        return Plan(nodes, [], None)
    links = _place_meters(nodes, spans if capacity.losses else ())

    # Each flowset has a seed of its own, so that where one stalls its neighbours do not.
    random = np.random.default_rng([seed, _SEED_STREAM])
    digest_seed, *seeds = random.integers(2**64, size=len(nodes) + 1, dtype=np.uint64).tolist()
    digest = None
    if capacity.losses and any(node.chip for node in nodes):
        digest = tofino.digest_layout(capacity.losses, capacity.failure_rate)
    elif capacity.losses:
        digest = digest_layout(capacity.losses, capacity.failure_rate, digest_seed, epoch_ns)
    address_words, wide_digest = capacity.keys.address_words, None
    if capacity.wide_losses:
        wide = digest_layout(capacity.wide_losses, capacity.failure_rate, digest_seed, epoch_ns)
        wide_digest = replace(wide, address_words=address_words)
    for node, flowset_seed in zip(nodes, seeds, strict=True):
        node.digest, node.wide_digest, node.delay_bias = digest, wide_digest, delay_bias
        node.keys = capacity.keys
        if node.chip:
            node.flowset = tofino.flowset_layout(node.chip, flowset_seed)
        elif node.is_switch and not node.is_blackbox:
            node.flowset = flowset_layout(capacity.flows, capacity.failure_rate, flowset_seed)
            if capacity.wide_flows:
                layout = flowset_layout(capacity.wide_flows, capacity.failure_rate, flowset_seed)
                node.wide_flowset = replace(layout, address_words=address_words)
        if numbered := capacity.keys.numbered:
            node.flowset = node.flowset and replace(node.flowset, numbered=numbered)
            node.digest = digest and replace(digest, numbered=numbered)

    total_bytes = sum(node.sketch_bytes for node in nodes)
    if total_bytes > MAX_SKETCH_BYTES:
        raise ValueError(
            f"sketches for {max(capacity.flows, capacity.wide_flows):,} flows and "
            f"{max(capacity.losses, capacity.wide_losses):,} losses take "
            f"{total_bytes / 1e9:.0f} GB in all, over the limit of {MAX_SKETCH_BYTES // 10**9} GB"
        )
    edges = {number for number, node in enumerate(nodes) if node.edge_ports}
    return Plan(nodes, links, capacity, _neighbours(nodes, spans), edges)
