"""htsim's .topo files: a Clos of two or three tiers, by the radix and the links of each.

Its links have the latency of the switches at their ends too, half of it at each end.
"""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from hopscope.errors import InputError
from hopscope.model import units
from hopscope.model.suggestions import suggestion
from hopscope.model.text_files import rows
from hopscope.model.tokens import decimal
from hopscope.model.topology import Domain, Host, Link, Topology, check_counts, default_address

HEADINGS = ("nodes", "tiers", "podsize")
_REQUIRED = ("downlink_speed_gbps", "downlink_latency_ns", "radix_down", "radix_up")
_USUAL = {"bundle": 1, "switch_latency_ns": 0, "oversubscribed": 1, "queue_up": 0, "queue_down": 0}
_KEYS = (*HEADINGS, "tier", *_REQUIRED, *_USUAL)
_MEASURES = (*_REQUIRED[:2], "switch_latency_ns")

_Section = dict[str, float]


def _sections(path: Path, text: str) -> tuple[_Section, dict[int, _Section]]:
    head: _Section = {}
    tiers: dict[int, _Section] = {}
    section = head
    for line, (word, *values) in rows(text):
        try:
            if (key := word.lower()) not in _KEYS:
                if not head and not tiers:
                    continue  # a title
                raise ValueError(f"unknown key {word[:60]!r}{suggestion(key, _KEYS)}")
            if len(values) != 1:
                raise ValueError(f"{word} takes one number")
            if not (value := decimal(values[0])).is_integer() and key not in _MEASURES:
                raise ValueError(f"{word} takes a whole number")
            if key == "tier":
                section = tiers.setdefault(int(value), {})
            elif (key in HEADINGS) != (section is head):
                raise ValueError(
                    f"{word} belongs {'ahead of the first' if key in HEADINGS else 'under a'} Tier"
                )
            elif section.setdefault(key, value) != value:
                raise ValueError(f"{word} is given twice")
        except ValueError as error:
            raise InputError(f"{path}:{line}: {error}") from None
    return head, tiers


def _evenly(whole: float, part: float, what: str) -> int:
    if not part or whole % part or not whole:
        raise ValueError(f"{what}: {whole:g} is no multiple of {part:g}")
    return int(whole // part)


def _wire(head: _Section, tiers: list[_Section]) -> Topology:
    hosts, rack_hosts = int(head["nodes"]), int(tiers[0]["radix_down"])
    pods = _evenly(hosts, head["podsize"], "Nodes and Podsize")
    tors = _evenly(head["podsize"], rack_hosts, "Podsize and tier 0's Radix_Down")
    above = [
        _evenly(below["radix_up"], tier["bundle"], f"tier {n}'s Radix_Up and the next one's Bundle")
        for n, (below, tier) in enumerate(pairwise(tiers))
    ]
    aggs, share = (*above, 0)[:2]
    if len(tiers) == 2 and pods > 1:
        raise ValueError("with two tiers, Podsize is Nodes")
    for number, below in enumerate((tors, pods)[: len(above)], 1):
        if (ports := below * tiers[number]["bundle"]) != tiers[number]["radix_down"]:
            raise ValueError(f"the other numbers give tier {number} a Radix_Down of {ports:g}")
    first_agg, first_core = hosts + pods * tors, hosts + pods * (tors + aggs)
    bundles = [int(tier["bundle"]) for tier in tiers] + [0]
    count = hosts + pods * aggs * (tors * bundles[1] + share * bundles[2])
    check_counts(hosts, first_core + aggs * share - hosts, count)

    def pairs() -> Iterator[tuple[int, int, int]]:
        yield from ((0, host, hosts + host // rack_hosts) for host in range(hosts))
        for tor in range(pods * tors):
            yield from ((1, hosts + tor, first_agg + tor // tors * aggs + n) for n in range(aggs))
        for agg in range(pods * aggs):
            yield from (
                (2, first_agg + agg, first_core + agg % aggs + aggs * n) for n in range(share)
            )

    def link(tier: int, low: int, high: int) -> Link:
        switching_ns = sum(t["switch_latency_ns"] for t in tiers[max(tier - 1, 0) : tier + 1]) / 2
        delay_ps = round((tiers[tier]["downlink_latency_ns"] + switching_ns) * units.NANOSECOND)
        rate_bps = round(tiers[tier]["downlink_speed_gbps"] * 10**9)
        return Link(f"{'s' if tier else 'h'}{low}", f"s{high}", rate_bps, delay_ps)

    def pod(number: int) -> Domain:
        sizes = (0, tors * rack_hosts), (hosts, tors), (first_agg, aggs)
        return Domain(
            f"pod{number}",
            tuple(first + number * size + n for first, size in sizes for n in range(size)),
        )

    return Topology(
        [Host(f"h{n}", (default_address(n),)) for n in range(hosts)],
        [f"s{n}" for n in range(hosts, first_core + aggs * share)],
        [link(*pair) for pair in pairs() for _ in range(bundles[pair[0]] if pair[0] else 1)],
        domains=[pod(number) for number in range(pods * (len(tiers) == 3))],
    )


def parse_htsim_topology(path: Path, text: str) -> Topology:
    """Raises `InputError`."""
    head, tiers = _sections(path, text)
    try:
        if missing := [key for key in HEADINGS if key not in head]:
            raise ValueError(f"{missing[0].title()} is missing")
        if head["tiers"] not in (2, 3) or sorted(tiers) != list(range(int(head["tiers"]))):
            raise ValueError("Tiers is 2 or 3, and each from Tier 0 on needs a section")
        for number, tier in tiers.items():
            is_top = number + 1 == len(tiers)
            if missing := [key for key in _REQUIRED[: 4 - is_top] if key not in tier]:
                raise ValueError(f"tier {number} has no {missing[0].title()}")
        return _wire(head, [_USUAL | tiers[number] for number in sorted(tiers)])
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None
