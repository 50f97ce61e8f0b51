"""Seeded topologies for the clock planner, and the best plan of a small one by trying them all."""

import itertools
import random
import warnings

import hopscope
from hopscope.api.clocks.planning import as_topology
from hopscope.model.topology import Domain, Host, Link, Topology


def plan_of(topology, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return hopscope.plan_clocks(topology, **options).to_pylist()


def random_topology(seed, switches, extra_links, domains, hosts=2):
    """Connected, with parallel links by chance. A host has one link or two."""
    dice = random.Random(seed)
    names = [f"s{n}" for n in range(switches)]
    ends = [(names[n], names[dice.randrange(n)]) for n in range(1, switches)]
    ends += (dice.sample(names, 2) for _ in range(extra_links))
    for n in range(hosts):
        ends += (
            (f"h{n}", name) for name in dice.sample(names, 1 + (n > 1 and dice.random() < 0.5))
        )
    groups = [
        Domain(
            f"d{n}",
            tuple(dice.sample(range(hosts, hosts + switches), dice.randint(0, 3))),
            tuple(dice.sample(range(len(ends)), dice.randint(1, 2))),
        )
        for n in range(domains)
    ]
    links = [Link(*end, 10**11, 10**6) for end in ends]
    return Topology([Host(f"h{n}", (n + 1,)) for n in range(hosts)], names, links, domains=groups)


def damaged(shape, seed, share):
    """Without that share of its links between switches, as far as it stays connected."""
    topology, dice = as_topology(shape), random.Random(seed)
    trunks = [link for link in topology.links if link.a[0] == link.b[0] == "s"]
    for link in dice.sample(trunks, round(share * len(trunks))):
        try:
            topology = topology.changed(links=[wire for wire in topology.links if wire is not link])
        except ValueError:
            continue
    return topology


def _trees(arcs, root):
    """Each spanning tree, as every node's steps up to the root."""
    others = [node for node in range(len(arcs)) if node != root]
    for choice in itertools.product(*(arcs[node] for node in others)):
        parent, ways = dict(zip(others, choice, strict=True)), {root: []}
        for _ in others:
            for node, step in parent.items():
                if step[0] in ways:
                    ways[node] = [step, *ways[step[0]]]
        if len(ways) == len(arcs):
            yield ways


def _most_under(topology, arcs, root, ways):
    def domains(steps):
        return {
            domain
            for domain in topology.domains.values()
            if any(node in domain.nodes or link in domain.links for node, link in steps)
        }

    def avoids(node, other):
        return all(other != above for above, _ in ways[node])

    def usable(node, step):
        shared = domains(ways[node]) & domains([step])
        return avoids(node, step[0]) and all(node in domain.nodes for domain in shared)

    def hears_twice(node, step):
        shared = domains(ways[node]) & domains(ways[step[0]])
        apart = all(node in domain.nodes or root in domain.nodes for domain in shared)
        return usable(node, step) and avoids(step[0], node) and apart

    most = 0
    for first in (node for node, way in ways.items() if len(way) == 1):
        if any(hears_twice(first, step) for step in arcs[first]):
            for sender in (reached := [first]):
                for node, link in arcs[sender]:
                    if node != root and node not in reached and usable(node, (sender, link)):
                        reached.append(node)
            most = max(most, len(reached))
    return most


def most_protected(topology):
    """Over every root, tree and backup root, with the root itself."""
    arcs = [
        [(port.peer, link) for port, link in zip(*of_node, strict=True)]
        for of_node in zip(topology.ports, topology.link_at, strict=True)
    ]
    return 1 + max(
        _most_under(topology, arcs, root, ways)
        for root in topology.switch_nodes
        for ways in _trees(arcs, root)
    )
