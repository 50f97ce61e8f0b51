"""Walks over a graph, given by a function from a node to its neighbours."""

from collections.abc import Callable, Container, Hashable, Iterable, Iterator
from typing import TypeVar

Node = TypeVar("Node", bound=Hashable)


def depths(
    firsts: Iterable[Node], among: Container[Node], neighbours: Callable[[Node], Iterable[Node]]
) -> dict[Node, int]:
    """The fewest steps to each node that can be reached, the nearest first."""
    found = dict.fromkeys(firsts, 0)
    for node in (queue := list(found)):
        for other in neighbours(node):
            if other in among and other not in found:
                found[other] = found[node] + 1
                queue.append(other)
    return found


def is_tiered(
    hosts: Iterable[Node], nodes: Container[Node], neighbours: Callable[[Node], Iterable[Node]]
) -> bool:
    """As a Clos is: no link joins two switches that are equally far from the nearest host."""
    tier = depths(hosts, nodes, neighbours)
    return all(tier[node] != tier[peer] for node in tier for peer in neighbours(node))


def connected_groups(
    nodes: Iterable[Node], neighbours: Callable[[Node], Iterable[Node]]
) -> list[list[Node]]:
    """Each starts with its first in `nodes`."""
    left, groups = dict.fromkeys(nodes), []
    for first in list(left):
        if first in left:
            groups.append(list(depths([first], left, neighbours)))
            for node in groups[-1]:
                del left[node]
    return groups


def full_tours(
    begun: list[Node], neighbours: Callable[[Node], Iterable[Node]], nodes: int
) -> Iterator[list[Node]]:
    """Each way to go on from `begun` through so many nodes in all, none of them twice."""
    if len(begun) == nodes:
        yield begun
    for node in neighbours(begun[-1]):
        if node not in begun:
            yield from full_tours([*begun, node], neighbours, nodes)
