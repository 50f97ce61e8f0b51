"""How a fabric is drawn, from its wiring alone: as tiers, as a grid, on a ring, or as a path.

Each node also gets its folds. A fold is a box that stands for several nodes until it is opened.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from hopscope.analyse.layout import Layout
from hopscope.model.graphs import connected_groups, depths

Node = dict[str, Any]
Graph = Sequence[set[int]]

_MOST_IN_A_TIER = 48
_MOST_PODS = 24
_MOST_TOP_FOLDS = 8
_MOST_DIRECT_SWITCHES = 144
_MOST_DIRECT_HOSTS = 32
_GAP = 0.6  # between the layers of a grid, in cells


def _fold_names(word: str, count: int, most: int) -> list[str]:
    """For each of so many things in a row. Neighbours share a fold if they are too many."""
    each = math.ceil(count / most)
    spans = ((n - n % each, min(n - n % each + each, count) - 1) for n in range(count))
    return [f"{word}{first}" + f"-{last}" * (last > first) for first, last in spans]


def _row_length(near: Graph) -> int:
    """The most consecutive switches that form a clique or a ring, as all further such rows do."""

    def is_row(first: int, length: int) -> bool:
        row = set(range(first, first + length))
        is_ring = all(near[n] & row == {first + (n + d) % length for d in (-1, 1)} for n in row)
        return is_ring or all(near[n] >= row - {n} for n in row)

    lengths = (n for n in range(len(near), 1, -1) if len(near) % n == 0)
    return next((n for n in lengths if all(is_row(at, n) for at in range(0, len(near), n))), 1)


def _dimensions(near: Graph) -> list[int] | None:
    """Of a HyperX or a torus, whose links between rows keep to their column."""
    if len(near) == 1:
        return []
    length = _row_length(near)
    links = ((a, b) for a, peers in enumerate(near) for b in peers if a // length != b // length)
    if length == 1 or any((a - b) % length for a, b in links):
        return None
    rows = [{b // length for b in near[a]} - {a // length} for a in range(0, len(near), length)]
    return None if (others := _dimensions(rows)) is None else [length, *others]


def _cell(number: int, dimensions: Sequence[int]) -> list[float]:
    """The first two dimensions make a layer. The layers stand side by side, in rows."""
    (width, height), layers = dimensions[:2], math.prod(dimensions[2:])
    layer, within = divmod(number, width * height)
    down, across = divmod(layer, math.ceil(math.sqrt(layers)))
    return [within % width + across * (width + _GAP), within // width + down * (height + _GAP)]


def _direct(layout: Layout, switches: list[str], hosts: list[str]) -> tuple[str, list[Node]]:
    number = {name: n for n, name in enumerate(switches)}
    near = [{number[peer] for peer in layout.ports[name] if peer in number} for name in switches]
    length, is_folded = _row_length(near), len(switches) > _MOST_DIRECT_SWITCHES
    dimensions = None if is_folded else _dimensions(near)
    is_grid = len(dimensions or ()) > 1
    groups = _fold_names("group", len(switches) // length, _MOST_PODS)
    nodes: dict[str, Node] = {
        name: {"name": name, "tier": 1, "folds": [groups[n // length]] * is_folded}
        | {"cell": _cell(n, dimensions) if dimensions and is_grid else None}
        | {"row": n // length if length > 1 else 0}
        for name, n in number.items()
    }
    for host in hosts:
        switch = next((peer for peer in layout.ports[host] if peer in number), switches[0])
        rack = [f"hosts of {switch}"] * (len(hosts) > _MOST_DIRECT_HOSTS)
        folds = nodes[switch]["folds"] + rack
        nodes[host] = {"name": host, "tier": 0, "folds": folds, "at": switch}
    return "grid" if is_grid else "ring", list(nodes.values())


def _rows(layout: Layout, tier: Mapping[str, int], pod: Mapping[str, int]) -> Iterator[list[str]]:
    """Each tier from left to right. Within its pod, a switch stands over those that it serves."""
    x: dict[str, float] = {}

    def place(name: str) -> tuple[int, float]:
        served = [x[peer] for peer in layout.ports[name] if peer in x]
        return pod.get(name, 0), round(sum(served) / max(len(served), 1), 9)

    rows = defaultdict(list)
    for name, level in tier.items():
        rows[level].append(name)
    for level in sorted(rows, key=abs):
        yield (row := sorted(rows[level], key=place))
        x |= {name: (number + 0.5) / len(row) for number, name in enumerate(row)}


def _tiers(layout: Layout, tier: dict[str, int]) -> list[Node]:
    """A pod is what stays connected without the top tier."""
    top, widths = max(tier.values()), Counter(tier.values())
    pods = connected_groups((n for n in tier if tier[n] < top), layout.ports.__getitem__)
    pod = {name: number for number, names in enumerate(pods) for name in names}
    pod_folds = _fold_names("pod" if top > 2 else "group", len(pods), _MOST_PODS)
    is_folded = any(widths[level] > _MOST_IN_A_TIER for level in widths if 0 != level < top)
    nodes = []
    for row in _rows(layout, tier, pod):
        level = tier[row[0]]
        is_wide, has_pods = len(row) > _MOST_IN_A_TIER, level < top and len(pods) > 1
        shares = _fold_names("top" if level == top else "part", len(row), _MOST_TOP_FOLDS)
        for name, share in zip(row, shares, strict=True):
            folds = [pod_folds[pod[name]]] * is_folded if has_pods else []
            if level == 0 and is_wide:
                folds.append(f"hosts of {min(layout.ports[name], key=tier.__getitem__)}")
            elif is_wide and not has_pods:
                folds.append(share)
            nodes.append({"name": name, "tier": level, "folds": folds})
    return nodes


def _arranged(layout: Layout, names: list[str]) -> tuple[str, list[Node]]:
    hosts = [name for name in names if name in layout.hosts]
    if not hosts:
        return "ring", [{"name": name, "tier": 1, "folds": [], "row": 0} for name in names]
    distance = depths(hosts, layout.ports, layout.ports.__getitem__)
    tier = {name: distance.get(name, 1) for name in names}
    switches = [name for name in names if tier[name]]
    joined = {name for name in switches if not layout.hosts.issuperset(layout.ports[name])}
    if len(joined) > 2 and max(tier.values()) == 1:
        return _direct(layout, switches, hosts)
    for name in {*switches} - joined:  # A server's own switch goes under its GPUs.
        if all(not joined.isdisjoint(layout.ports[host]) for host in layout.ports[name]):
            tier[name] = -1
    return "tiers", _tiers(layout, tier)


def fabric_shape(layout: Layout, names: Sequence[str], captures: Sequence[str]) -> dict[str, Any]:
    """`captures` has the label of each node of a run of captures."""
    wired = [name for name in names if layout.ports[name]]
    nodes: list[Node]
    if captures:
        labels = zip(wired, captures, strict=True)
        shape, nodes = "path", [{"name": n, "tier": 1, "folds": [], "label": t} for n, t in labels]
    else:
        shape, nodes = _arranged(layout, wired)
    for node in nodes:
        kind = "switch" if layout.is_managed_switch(node["name"]) else "blackbox"
        node["kind"] = "host" if node["name"] in layout.hosts else kind
    return {"shape": shape, "nodes": nodes}
