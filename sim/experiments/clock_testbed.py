"""A fabric like the Sundial paper's testbed, and its 50 failures.

The paper gives 23 pods of 12 switches and 24 servers, a depth of 5 and a greatest backup depth
of 6, but no wiring. This one was chosen to have those figures.
"""

import random
from typing import Any

import hopscope

PODS = 23
_TORS, _AGGS, _SERVERS = 8, 4, 24
_STRIDES = (1, 3, 8)  # an aggregation switch has a link to the pods so far ahead
_ROOT_FAILS_AS = 40


def fabric() -> dict[str, Any]:
    """Each server is on a pair of ToRs, so that every device can be protected."""
    hosts, switches, domains = [], [], {}
    links: list[list[str]] = []
    for pod in range(PODS):
        servers = [f"h{pod}-{n}" for n in range(_SERVERS)]
        tors, aggs = (
            [f"{kind}{pod}-{n}" for n in range(count)]
            for kind, count in (("tor", _TORS), ("agg", _AGGS))
        )
        hosts += servers
        switches += tors + aggs
        domains[f"pod{pod}"] = servers + tors + aggs
        for n, server in enumerate(servers):
            pair = n * _TORS // _SERVERS // 2
            links += ([server, tor] for tor in tors[2 * pair : 2 * pair + 2])
        links += ([tor, agg] for tor in tors for agg in aggs)
        links += (
            [agg, f"agg{(pod + stride) % PODS}-{(n + stride) % _AGGS}"]
            for n, agg in enumerate(aggs)
            for stride in _STRIDES
        )
    return {"hosts": hosts, "switches": switches, "links": links, "domains": domains}


def root() -> str:
    plan = hopscope.plan_clocks(fabric()).to_pylist()
    return next(str(row["node"]) for row in plan if row["role"] == "root")


def failures(every_us: int) -> list[dict[str, Any]]:
    """As in the paper: 24 links, 23 switches, 2 pods, and the root as the 40th. None comes back.

    Each is at a random moment in the first twentieth of its period.
    """
    dice, topology, spared = random.Random(1), fabric(), root()
    kinds = ["link"] * 24 + ["node"] * 23 + ["domain"] * 2
    dice.shuffle(kinds)
    kinds.insert(_ROOT_FAILS_AS - 1, "root")
    links, domains = list(topology["links"]), dict(topology["domains"])
    faults = []
    for number, kind in enumerate(kinds, start=1):
        if kind == "link":
            links.remove(chosen := dice.choice(links))
            gone = []
        elif kind == "domain":
            chosen = dice.choice(
                [name for name, members in domains.items() if spared not in members]
            )
            gone = domains.pop(chosen)
        else:
            left = sorted({end for link in links for end in link if end[0] != "h"} - {spared})
            gone = [chosen := spared if kind == "root" else dice.choice(left)]
        links = [link for link in links if not set(link).intersection(gone)]
        start_us = round(every_us * (number + dice.random() / 20))
        key = "node" if kind == "root" else kind
        faults.append({"kind": "down", key: chosen, "start": f"{start_us}us"})
    return faults
