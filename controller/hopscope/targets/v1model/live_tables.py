"""What only a live device has, as entries: its leases, its identity, and what it answers for."""

from collections.abc import Iterator

from hopscope.model.addresses import IPV6, address_bits, is_ipv6
from hopscope.plan.nodes import LivePlan, Proof
from hopscope.targets.table_names import (
    IDENTITY,
    IPV6_ROUTES,
    LEASE_TERM,
    LEASES,
    ROUTES,
    STRAY_TAGS,
)
from hopscope.targets.v1model.entries import Entries, address_words, by_port, default_entry, entries

ANSWERING, LISTED = "ingress.neighbours.ports", "ingress.neighbours.addresses"
NO_HOME_PORT = 511
_MAPPED_IPV4 = 0xFFFF << 32


def listed_address(key: int) -> int:
    """From a key of `LISTED`, which has IPv4 in ::ffff:0:0/96."""
    return key ^ _MAPPED_IPV4 if key >> 32 == 0xFFFF else key | IPV6


def term_entry(until_ns: int) -> Entries:
    """The leases last until that time on the device's clock."""
    return default_entry(LEASE_TERM, "grant", {"until_ns": until_ns})


def _router_entries(live: LivePlan) -> Iterator[Entries]:
    yield default_entry("ingress.icmp.errors", "hand_over", {})
    yield default_entry(ANSWERING, "hand_over", {})
    hosts = {port: row._asdict() for port, row in live.answering.items() if row.host_mac}
    others = {port: {"mac": row.mac} for port, row in live.answering.items() if not row.host_mac}
    yield from by_port(ANSWERING, "answer_host", hosts)
    yield from by_port(ANSWERING, "answer_listed", others)

    keys = [a if is_ipv6(a) else IPV6 | _MAPPED_IPV4 | a for a in live.listed]
    homes = [NO_HOME_PORT if port is None else port for port in live.listed.values()]
    if keys:
        yield entries(
            LISTED, "listed", {"address": address_words(keys, True)}, {"home_port": homes}
        )
    for address in live.own_addresses:
        ipv6, mask = is_ipv6(address), 2 ** address_bits(address) - 1
        dst, masks = ({"dst": address_words([value], ipv6)} for value in (address, mask))
        yield entries(IPV6_ROUTES if ipv6 else ROUTES, "to_controller", dst, masks=masks)


def live_entries(live: LivePlan) -> Iterator[Entries]:
    if live.identity:
        yield default_entry(IDENTITY, "echo", {"node": [live.identity]})
    if live.tag_ids:
        yield default_entry(STRAY_TAGS, "recognise", {"meter_ids": live.tag_ids})
    for proof in Proof:
        ports = {p: {"mtu": mtu} for p, (given, mtu) in live.leases.items() if given is proof}
        yield from by_port(LEASES, proof.value, ports)
    if live.is_router:
        yield from _router_entries(live)
