"""Fabrics of tiers, and what all generators share.

Hosts are h0, h1 and so on, switch by switch, and the switches' numbers go on from theirs.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import product

from hopscope.model.topology import Domain, Host, Link, Topology, check_counts, default_address

Trunks = Iterable[tuple[int, int]]  # They number the switches of one plane from 0.


@dataclass(frozen=True)
class Cabling:
    rate_bps: int
    fabric_rate_bps: int  # between switches
    delay_ps: int
    planes: int = 1  # copies of the switches. Each host has a link to each.


def build(
    racks: int,
    rack_hosts: int,
    switches: int,
    trunks: Trunks,
    cabling: Cabling,
    domains: Iterable[Domain] = (),
    rate_toward: Callable[[int], int | None] = lambda _: None,
    rack_of: Callable[[int], int] | None = None,
) -> Topology:
    """The first `racks` switches have the hosts. `domains` are those of the first plane, and take
    in the same switches of the others. A trunk has the `rate_toward` its second switch, if any.
    Hosts fill the racks in order, unless `rack_of` places them."""
    hosts, planes = racks * rack_hosts, range(cabling.planes)
    check_counts(hosts, switches * len(planes), hosts * len(planes))
    names = [[f"s{hosts + plane * switches + n}" for n in range(switches)] for plane in planes]
    links = [
        Link(
            f"h{host}",
            of_plane[rack_of(host) if rack_of else host // rack_hosts],
            cabling.rate_bps,
            cabling.delay_ps,
        )
        for of_plane, host in product(names, range(hosts))
    ]
    for a, b in trunks:
        rate_bps = rate_toward(b) or cabling.fabric_rate_bps
        links += (Link(of_plane[a], of_plane[b], rate_bps, cabling.delay_ps) for of_plane in names)
        check_counts(hosts, switches, len(links))

    def in_all_planes(domain: Domain) -> Domain:
        copies = (n + p * switches for p in planes[1:] for n in domain.nodes if n >= hosts)
        return Domain(domain.name, (*domain.nodes, *copies))

    domains = list(map(in_all_planes, domains))
    for plane in planes if len(planes) > 1 else ():
        first = hosts + plane * switches
        domains.append(Domain(f"plane{plane}", tuple(range(first, first + switches))))
    listed = [Host(f"h{n}", (default_address(n),)) for n in range(hosts)]
    return Topology(listed, [name for of_plane in names for name in of_plane], links, (), domains)


def _uplink_bps(hosts: int, uplinks: int, cabling: Cabling, ratio: float | None) -> int | None:
    """At which so many hosts have `ratio` times the capacity of their uplinks."""
    return None if ratio is None else max(round(hosts * cabling.rate_bps / uplinks / ratio), 1)


def star(hosts: int, cabling: Cabling) -> Topology:
    return build(1, hosts, 1, (), cabling)


def dumbbell(hosts_each_side: int, cabling: Cabling) -> Topology:
    return build(2, hosts_each_side, 2, [(0, 1)], cabling)


def leaf_spine(
    leaves: int,
    spines: int,
    leaf_hosts: int,
    cabling: Cabling,
    oversubscription: float | None = None,
) -> Topology:
    trunks = ((leaf, leaves + spine) for leaf in range(leaves) for spine in range(spines))
    rate_bps = _uplink_bps(leaf_hosts, spines, cabling, oversubscription)
    return build(leaves, leaf_hosts, leaves + spines, trunks, cabling, (), lambda _: rate_bps)


def clos(
    pods: int,
    tors: int,
    aggs: int,
    cores: int,
    tor_hosts: int,
    cabling: Cabling,
    oversubscription: float | None = None,
) -> Topology:
    """Three tiers. `tors` and `aggs` are for each pod; a pod's aggs share out the cores.

    Each pod, with its hosts, is a failure domain. With `oversubscription`, the pods themselves
    have full bandwidth, and their links to the cores have that much less.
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

    def rate_toward(switch: int) -> int | None:
        if switch >= first_core:
            return _uplink_bps(tors * tor_hosts, cores, cabling, oversubscription)
        return _uplink_bps(tor_hosts, aggs, cabling, oversubscription and 1)

    switches = first_core + cores
    return build(pods * tors, tor_hosts, switches, trunks(), cabling, domains(), rate_toward)


def fat_tree(k: int, cabling: Cabling, oversubscription: float | None = None) -> Topology:
    """Oversubscribed, it has fewer cores where their number divides evenly."""
    if k % 2:
        raise ValueError(f"a fat-tree's switches have an even number of ports, not {k}")
    half = k // 2
    uplinks = half / (oversubscription or 1)  # of each aggregation switch
    cores = half * (int(uplinks) if uplinks.is_integer() else half)
    return clos(k, half, half, cores, half, cabling, oversubscription)


def rail(
    servers: int,
    gpus: int,
    leaf_servers: int,
    spines: int,
    inside: Cabling,
    cabling: Cabling,
    oversubscription: float | None = None,
) -> Topology:
    """Each GPU is a host. The GPUs of one number in `leaf_servers` servers share a leaf. A server
    has a switch of its own, which comes after the fabric's, and is a failure domain with it."""
    if servers % leaf_servers:
        raise ValueError(f"{servers:,} servers do not fill leaves of {leaf_servers:,} each")
    leaves = servers // leaf_servers * gpus
    trunks = ((leaf, leaves + spine) for leaf in range(leaves) for spine in range(spines))
    rate_bps = _uplink_bps(leaf_servers, spines, cabling, oversubscription)

    def leaf_of(host: int) -> int:
        return host // (leaf_servers * gpus) * gpus + host % gpus

    fabric = build(
        leaves, leaf_servers, leaves + spines, trunks, cabling, (), lambda _: rate_bps, leaf_of
    )
    first = len(fabric.names)
    links = (
        Link(f"h{host}", f"s{first + host // gpus}", inside.rate_bps, inside.delay_ps)
        for host in range(servers * gpus)
    )
    domains = (
        Domain(f"server{n}", (*range(n * gpus, (n + 1) * gpus), first + n)) for n in range(servers)
    )
    switches = [*fabric.switches, *(f"s{first + n}" for n in range(servers))]
    return Topology(
        fabric.hosts, switches, [*fabric.links, *links], (), [*fabric.domains.values(), *domains]
    )
