"""Regular fabrics. Hosts are h0, h1 and so on, and the switches' numbers go on from theirs."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from hopscope.model.topology import Domain, Host, Link, Topology, check_counts, default_address


@dataclass(frozen=True)
class Cabling:
    rate_bps: int
    fabric_rate_bps: int  # between switches
    delay_ps: int


def _build(
    racks: int,
    rack_hosts: int,
    switches: int,
    trunks: Iterable[tuple[int, int]],
    cabling: Cabling,
    domains: Iterable[Domain] = (),
) -> Topology:
    """The first `racks` switches have the hosts. Trunks number the switches from 0."""
    hosts = racks * rack_hosts
    check_counts(hosts, switches, hosts)
    names = [f"s{hosts + number}" for number in range(switches)]
    links = [
        Link(f"h{host}", names[host // rack_hosts], cabling.rate_bps, cabling.delay_ps)
        for host in range(hosts)
    ]
    for a, b in trunks:
        links.append(Link(names[a], names[b], cabling.fabric_rate_bps, cabling.delay_ps))
        check_counts(hosts, switches, len(links))
    listed = [Host(f"h{n}", (default_address(n),)) for n in range(hosts)]
    return Topology(listed, names, links, domains=list(domains))


def star(hosts: int, cabling: Cabling) -> Topology:
    return _build(1, hosts, 1, (), cabling)


def dumbbell(hosts_each_side: int, cabling: Cabling) -> Topology:
    return _build(2, hosts_each_side, 2, [(0, 1)], cabling)


def leaf_spine(leaves: int, spines: int, leaf_hosts: int, cabling: Cabling) -> Topology:
    trunks = ((leaf, leaves + spine) for leaf in range(leaves) for spine in range(spines))
    return _build(leaves, leaf_hosts, leaves + spines, trunks, cabling)


def clos(pods: int, tors: int, aggs: int, cores: int, tor_hosts: int, cabling: Cabling) -> Topology:
    """Three tiers. `tors` and `aggs` are for each pod; a pod's aggs share out the cores.

    Each pod, with its hosts, is a failure domain.
    """
    if cores % aggs:
        raise ValueError(f"{cores} cores cannot be shared evenly by a pod's {aggs} aggs")
    first_agg, first_core, share = pods * tors, pods * (tors + aggs), cores // aggs

    def trunks() -> Iterable[tuple[int, int]]:
        for tor in range(pods * tors):
            yield from ((tor, first_agg + tor // tors * aggs + agg) for agg in range(aggs))
        for agg in range(pods * aggs):
            first = first_core + agg % aggs * share
            yield from ((first_agg + agg, core) for core in range(first, first + share))

    def domains() -> Iterator[Domain]:
        hosts = pods * tors * tor_hosts
        tiers = (0, tors * tor_hosts), (hosts, tors), (hosts + first_agg, aggs)
        for pod in range(pods):
            nodes = (first + pod * size + n for first, size in tiers for n in range(size))
            yield Domain(f"pod{pod}", tuple(nodes))

    return _build(pods * tors, tor_hosts, first_core + cores, trunks(), cabling, domains())


def fat_tree(k: int, cabling: Cabling) -> Topology:
    if k % 2:
        raise ValueError(f"a fat-tree's switches have an even number of ports, not {k}")
    return clos(k, k // 2, k // 2, k * k // 4, k // 2, cabling)
