"""A node's plan as entries of the programs in p4src/v1model/."""

import math
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from hopscope.model import units
from hopscope.model.acl_table import AclTable
from hopscope.model.addresses import is_ipv6
from hopscope.model.flow_key import FIRST_NUMBER
from hopscope.model.snapshot import EPOCH_NUMBERS
from hopscope.plan.nodes import Keys, MeterKind, NodePlan, Pint, Ramp, Route, Routes
from hopscope.targets.table_names import (
    EPOCH_TABLES,
    INT_PORTS,
    IPV6_ROUTES,
    IPV6_RULES,
    METER_TABLES,
    MIRRORS,
    NUMBER_TABLES,
    ROUTES,
    RULES,
    VIRTUAL_PORTS,
)
from hopscope.targets.v1model.balancing import choice_entries, mode_entries
from hopscope.targets.v1model.entries import Entries, address_words, by_port, default_entry, entries
from hopscope.targets.v1model.registers import RegisterMap

NEXT_HOPS = "ingress.routing.next_hops"
_WIDTHS = "", "wide_"  # ahead of a name, for the narrow sketch and for the wide one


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
    batches: dict[tuple[bool, bool], list[Route]] = {}
    for route in routes.prefixes:
        batches.setdefault((is_ipv6(route.dst), route.size > 1 or bool(route.allowed)), []).append(
            route
        )
    planned = []
    for (ipv6, is_spread), chosen in sorted(batches.items()):
        dst, masks, first, count, _ = zip(*chosen, strict=True)
        planned.append(
            entries(
                IPV6_ROUTES if ipv6 else ROUTES,
                "to_group" if is_spread else "to_virtual_port",
                {"dst": address_words(dst, ipv6)},
                {"first": first, "count": count, "seed": [routes.seed]}
                if is_spread
                else {"index": first},
                masks={"dst": address_words(masks, ipv6)},
            )
        )
    return planned


def run_of(params: Mapping[str, int]) -> range:
    """The virtual ports that a route with these parameters leads to."""
    first = params.get("first", params.get("index", 0))
    return range(first, first + params.get("count", "index" in params))


def route_entries(node: NodePlan, first: int = 0) -> list[Entries]:
    """The virtual ports come first, so that no route leads nowhere. They count from `first`."""
    routes = node.installed_routes
    ports, choices = routes.virtual_ports, choice_entries(node, routes, first)
    if first:
        routes = routes._replace(
            prefixes=[r._replace(first=first + r.first) for r in routes.prefixes]
        )
    indexes = range(first, first + len(ports))
    virtual = entries(VIRTUAL_PORTS, "to_port", {"index": indexes}, {"port": ports})
    return [virtual, *choices, *prefix_entries(routes)] if ports else []


def next_hop_entries(node: NodePlan) -> list[Entries]:
    actions: dict[str, dict[int, dict[str, int]]] = {}
    for port, hop in node.next_hops.items():
        if hop is None:
            action, params = "bridge", {"mtu": 2**32 - 1}
        elif hop.dst_mac is None:
            action, params = "unresolved", {}
        else:
            action = "route_onward" if hop.is_router else "route"
            params = {"src_mac": hop.src_mac, "dst_mac": hop.dst_mac, "mtu": hop.mtu_bytes}
        actions.setdefault(action, {})[port] = params
    return [batch for action, rows in actions.items() for batch in by_port(NEXT_HOPS, action, rows)]


@lru_cache(maxsize=1)  # Most switches share one list.
def acl_entries(acl: AclTable) -> list[Entries]:
    return [
        entries(
            IPV6_RULES if ipv6 else RULES,
            "deny" if deny else "permit",
            rules.five_tuples(rules.values),
            {"bypass": bypass} if deny else {},
            masks=rules.five_tuples(rules.masks),
            priority=rules.priority,
        )
        for ipv6 in (False, True)
        for deny, bypass in ((False, False), (True, False), (True, True))
        if len(
            rules := acl.rows(
                (acl.are_ipv6 == ipv6) & (acl.deny == deny) & ((acl.bypass & deny) == bypass)
            )
        )
    ]


def key_entries(node: NodePlan) -> list[Entries]:
    """The program starts with the default `Keys`."""
    params = node.keys._asdict()
    numbered = params.pop("numbered")
    planned = [default_entry("ingress.extract_key.keys", "choose", params)] * (node.keys != Keys())
    for action, table in NUMBER_TABLES.items() if numbered else ():
        numbers = {"number": range(FIRST_NUMBER, FIRST_NUMBER + len(numbered))}
        planned.append(entries(table, action, {"address": address_words(numbered, True)}, numbers))
    return planned


def flowset_entries(node: NodePlan, registers: RegisterMap) -> list[Entries]:
    planned = []
    for width, layout, bits, table in zip(
        _WIDTHS, registers.flowsets, registers.filters, registers.tables, strict=True
    ):
        if layout is not None:
            params = {
                "seed": layout.hashing.seed,
                "filter_hashes": layout.filter_parts,
                "filter_size": layout.filter_part_words,
                "filter_first_word": bits.first_word,
                "filter_bank_words": bits.bank_words,
                "table_hashes": layout.parts,
                "table_size": layout.part_cells,
                "table_first_word": table.first_word,
                "table_bank_words": table.bank_words,
            }
            planned.append(default_entry(f"ingress.flowset.{width}layout", "record", params))
    edges = entries("ingress.flowset.edge_ports", "edge", {"port": node.edge_ports})
    return [*planned, edges] if planned else []


def meter_entries(node: NodePlan, registers: RegisterMap) -> list[Entries]:
    if (layout := node.digest) is None or not node.meters:
        return []
    planned, variant = [], "_as_tofino" * (layout.hashing.family == "tofino")
    for kind in dict.fromkeys(meter.kind for meter in node.meters):
        chosen = [(n, m.port, m.tag_id) for n, m in enumerate(node.meters) if m.kind is kind]
        table, (number, port, tag_id) = METER_TABLES[kind], np.array(chosen).T
        digest: dict[str, Any] = {}
        for width, each, pool in zip(_WIDTHS, registers.digests, registers.pools, strict=True):
            digest[f"{width}first_word"] = pool.first_word + number * (each.words if each else 0)
            digest[f"{width}bank_words"] = pool.bank_words
            digest[f"{width}part_cells"] = each.part_cells if each else 0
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
        *by_port("egress.mark_ecn.ports", "ramp", ramps),
        *by_port(INT_PORTS, report, records),
        *by_port("egress.stamp_pint.ports", "estimate", estimates),
        *by_port(MIRRORS, "mirror", mirrors),
    ]


def lasting_entries(node: NodePlan) -> list[Entries]:
    """Those that stay as they are when links fail."""
    registers = RegisterMap.of(node)
    return [
        *key_entries(node),
        *meter_entries(node, registers),
        *flowset_entries(node, registers),
        *(acl_entries(node.acl) if len(node.acl) else ()),
        *signal_entries(node),
        *mode_entries(node),
    ]


def node_entries(node: NodePlan) -> list[Entries]:
    """All but those of the epoch, and those that only a live device has."""
    return [*lasting_entries(node), *next_hop_entries(node), *route_entries(node)]
