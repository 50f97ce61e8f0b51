"""A node's plan as entries of the programs in p4src/v1model/."""

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from hopscope.model import units
from hopscope.model.acl_table import AclTable
from hopscope.model.flow_key import FIVE_TUPLE
from hopscope.model.snapshot import EPOCH_NUMBERS
from hopscope.plan.nodes import MeterKind, NodePlan, Pint, Ramp, Route, Routes
from hopscope.targets.table_names import EPOCH_TABLES, METER_TABLES, ROUTES, VIRTUAL_PORTS
from hopscope.targets.v1model.entries import Entries, default_entry, entries
from hopscope.targets.v1model.registers import WORDS_PER_CELL, RegisterMap

NEXT_HOPS = "ingress.routing.next_hops"


def _by_port(table: str, action: str, rows: Mapping[int, Mapping[str, int]]) -> list[Entries]:
    params = {name: [row[name] for row in rows.values()] for name in next(iter(rows.values()), ())}
    return [entries(table, action, {"port": list(rows)}, params)] if rows else []


def epoch_entries(
    live: int, taken: tuple[int, int], boot: int, is_switch: bool, from_ns: int = 0
) -> list[Entries]:
    """Packets are recorded in epoch `live`, from that time on the node's clock, and tags of the
    two `taken` epochs are metered."""
    epochs = {"live": live, "first_open": taken[0], "last_open": taken[1]}
    params = {name: epoch % EPOCH_NUMBERS for name, epoch in epochs.items()}
    params |= {"from_ns": from_ns, "boot": boot}
    return [default_entry(table, "turn", params) for table in EPOCH_TABLES[: 1 + is_switch]]


def prefix_entries(routes: Routes) -> list[Entries]:
    def batch(action: str, chosen: Sequence[Route], **params: Any) -> list[Entries]:
        dst, masks = [route.dst for route in chosen], {"dst": [route.mask for route in chosen]}
        return [entries(ROUTES, action, {"dst": dst}, params, masks=masks)] if chosen else []

    direct = [route for route in routes.prefixes if route.size == 1]
    spread = [route for route in routes.prefixes if route.size > 1]
    first, count = [route.first for route in spread], [route.size for route in spread]
    return [
        *batch("to_virtual_port", direct, index=[route.first for route in direct]),
        *batch("to_group", spread, first=first, count=count, seed=[routes.seed]),
    ]


def route_entries(routes: Routes) -> list[Entries]:
    """The virtual ports come first, so that no route leads nowhere."""
    ports = routes.virtual_ports
    virtual = entries(VIRTUAL_PORTS, "to_port", {"index": range(len(ports))}, {"port": ports})
    return [virtual, *prefix_entries(routes)] if ports else []


def next_hop_entries(node: NodePlan) -> list[Entries]:
    routed = {
        port: {"src_mac": hop.src_mac, "dst_mac": hop.dst_mac, "mtu": hop.mtu_bytes}
        for port, hop in node.next_hops.items()
        if hop
    }
    bridged = {port: {"mtu": 2**32 - 1} for port, hop in node.next_hops.items() if not hop}
    return _by_port(NEXT_HOPS, "route", routed) + _by_port(NEXT_HOPS, "bridge", bridged)


@lru_cache(maxsize=1)  # Most switches share one list.
def acl_entries(acl: AclTable) -> list[Entries]:
    return [
        entries(
            "ingress.acl.rules",
            "deny" if deny else "permit",
            FIVE_TUPLE.unpack(rules.values),
            {"bypass": bypass} if deny else {},
            masks=FIVE_TUPLE.unpack(rules.masks),
            priority=rules.priority,
        )
        for deny, bypass in ((False, False), (True, False), (True, True))
        if len(rules := acl.rows((acl.deny == deny) & ((acl.bypass & deny) == bypass)))
    ]


def flowset_entries(node: NodePlan, registers: RegisterMap) -> list[Entries]:
    if (layout := node.flowset) is None:
        return []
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
        entries("ingress.flowset.edge_ports", "edge", {"port": node.edge_ports}),
    ]


def meter_entries(node: NodePlan, registers: RegisterMap) -> list[Entries]:
    if (layout := node.digest) is None or not node.meters:
        return []
    planned, variant = [], "_as_tofino" * (layout.hashing.family == "tofino")
    for kind in dict.fromkeys(meter.kind for meter in node.meters):
        chosen = [(n, m.port, m.tag_id) for n, m in enumerate(node.meters) if m.kind is kind]
        table, (number, port, tag_id) = METER_TABLES[kind], np.array(chosen).T
        digest = {
            "first_word": number * registers.digest_rows * WORDS_PER_CELL,
            "bank_words": registers.digest_bank_words,
            "part_cells": layout.part_cells,
        }
        if not variant:
            digest |= {"parts": layout.parts, "seed": layout.hashing.seed}
        if kind is MeterKind.UPSTREAM:
            tag = {"meter_id": tag_id, "time_shift": layout.time_shift}
            planned.append(entries(table, f"tag{variant}", {"port": port}, digest | tag))
        else:
            keys = {"port": port, "meter_id": tag_id}
            planned.append(entries(table, f"listen{variant}", keys, digest | {"index": number}))
    if node.delay_bias is not None:
        timing = {"time_shift": layout.time_shift, "bias": node.delay_bias}
        timing["bank_words"] = registers.delay_bank_words
        planned.append(default_entry("ingress.time_link.timing", "measure", timing))
    return planned


def _ramp(ramp: Ramp, seed: int) -> dict[str, int]:
    per_byte = round(ramp.chance * (2**48 - 1) / max(ramp.max_bytes - ramp.min_bytes, 1))
    thresholds = {"min_bytes": ramp.min_bytes, "max_bytes": ramp.max_bytes}
    return thresholds | {"per_byte": per_byte, "seed": seed}


def _estimates(pint: Pint, seed: int) -> dict[int, dict[str, int]]:
    rtt_ns = max(1, round(pint.base_rtt_ps / units.NANOSECOND))
    shared = {"base_rtt_ns": rtt_ns, "per_ns": 2**56 // rtt_ns, "seed": seed}
    shared["per_octave"] = round(2**16 / math.log2(pint.log_base))
    return {
        port: shared | {"per_byte": min(round(2**40 * 8e9 / rate_bps / rtt_ns), 2**32 - 1)}
        for port, rate_bps in pint.rates_bps.items()
    }


def signal_entries(node: NodePlan) -> list[Entries]:
    """For ECN, INT and PINT, and for the mirrors of the queues that those report."""
    ramps = {port: _ramp(ramp, node.seed) for port, ramp in node.ecn.items()}
    records = {port: record._asdict() for port, record in node.int_ports.items()}
    report = "report_arrivals" if node.int_counts_arrivals else "report"
    estimates = _estimates(node.pint, node.seed) if node.pint else {}
    mirrors = {
        port: {"drain": round(rate_bps / 8e6 * 2**20), "limit_bytes": limit_bytes}
        for port, (rate_bps, limit_bytes) in node.shapers.items()
    }
    return [
        *_by_port("egress.mark_ecn.ports", "ramp", ramps),
        *_by_port("egress.admit_int.ports", report, records),
        *_by_port("egress.stamp_pint.ports", "estimate", estimates),
        *_by_port("egress.queue.mirrors", "mirror", mirrors),
    ]


def node_entries(node: NodePlan) -> list[Entries]:
    """All but those of the epoch."""
    registers = RegisterMap.of(node)
    return [
        *meter_entries(node, registers),
        *flowset_entries(node, registers),
        *next_hop_entries(node),
        *route_entries(node.routes),
        *(acl_entries(node.acl) if len(node.acl) else ()),
        *signal_entries(node),
    ]
