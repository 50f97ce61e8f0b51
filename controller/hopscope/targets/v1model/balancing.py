"""The entries for flowlets, adaptive routing, Dahu and trimming."""

import numpy as np
from numpy.typing import ArrayLike

from hopscope.model import units
from hopscope.model.addresses import is_ipv6
from hopscope.model.flow_key import Words
from hopscope.model.snapshot import Cells
from hopscope.plan.nodes import NodePlan, Routes
from hopscope.plan.routing.dahu import PORTS, load_words
from hopscope.targets.table_names import BALANCING, BITMAPS, CANDIDATES, IPV6_BITMAPS
from hopscope.targets.v1model.entries import Entries, address_words, by_port, default_entry, entries
from hopscope.targets.v1model.registers import Range

_CANDIDATES = 32  # as in p4src/v1model/candidates.p4


def _bitmaps(bitmaps: list[int]) -> Words:
    return np.array([divmod(bitmap, 2**64)[::-1] for bitmap in bitmaps], np.uint64)


def mode_entries(node: NodePlan) -> list[Entries]:
    gap_ns, rates_bps, derouting, ways_back = node.balancing
    planned = [default_entry("egress.trim.policy", "trim", {})] * bool(node.trim_bytes)
    if gap_ns:
        planned.append(default_entry(BALANCING, "by_flowlet", {"gap_ns": gap_ns}))
    if rates_bps:
        times = {
            port: {"byte_ps": 8 * units.SECOND // rate or 1} for port, rate in rates_bps.items()
        }
        planned += by_port("ingress.add_to_backlog.ports", "account", times)
        planned.append(default_entry(BALANCING, "by_queue", {"members": len(rates_bps)}))
    if derouting:
        planned.append(default_entry(BALANCING, "by_dahu", derouting._asdict()))
    if ways_back:
        table, ports = "ingress.routing.allowed_ports.ways_back", _bitmaps([*ways_back.values()])
        planned.append(entries(table, "came_from", {"port": list(ways_back)}, {"ports": ports}))
    return planned


def _candidate_entries(routes: Routes, first: int) -> list[Entries]:
    runs = {(r.first, r.size) for r in routes.prefixes if r.size > 1 or r.allowed}
    rows = [
        start + (np.arange(size)[:, None] + np.arange(_CANDIDATES)) % size
        for start, size in sorted(runs)
    ]
    if not rows:
        return []
    indexes = np.concatenate(rows)
    words = np.array(routes.virtual_ports).astype(np.uint8)[indexes].view("<u8")
    ports = {"first": words[:, :2], "second": words[:, 2:]}
    return [entries(CANDIDATES, "offer", {"index": first + indexes[:, 0]}, ports)]


def bitmap_entries(routes: Routes) -> list[Entries]:
    planned = []
    for table, ipv6 in (BITMAPS, False), (IPV6_BITMAPS, True):
        chosen = [r for r in routes.prefixes if r.allowed and is_ipv6(r.dst) == ipv6]
        if allowed := [route.allowed for route in chosen if route.allowed]:
            params: dict[str, ArrayLike] = {
                "shortest": _bitmaps([ports.shortest for ports in allowed]),
                "longer": _bitmaps([ports.longer for ports in allowed]),
                "load_word": [PORTS + len(routes.virtual_ports) + a.number for a in allowed],
            }
            dst = address_words([route.dst for route in chosen], ipv6)
            masks = address_words([route.mask for route in chosen], ipv6)
            planned.append(entries(table, "allow", {"dst": dst}, params, masks={"dst": masks}))
    return planned


def choice_entries(node: NodePlan, routes: Routes, first: int = 0) -> list[Entries]:
    """By which the switch overrules the hash. Its virtual ports count from `first`."""
    if not (node.balancing.derouting or node.balancing.adaptive_rates_bps):
        return []
    return [*_candidate_entries(routes, first), *bitmap_entries(routes)]


def loads_range(routes: Routes) -> Range:
    return "dahu_loads", 0, load_words(routes), 1


def dense_loads(cells: Cells, words: int) -> Words:
    counts = np.zeros(words, np.uint64)
    counts[cells[0]] = cells[1][:, 0]
    return counts
