"""The fabric, traffic and faults of section 5.7.2 of the LossRadar chapter."""

import tempfile
from typing import Any

import numpy as np

import hopscope

TRANSPORTS: dict[str, dict[str, Any]] = {
    "HPCC": {"cc": "hpcc"},
    "ns-3's DCTCP": {"tcp": "dctcp", "ecn": {"kmin": "97KB", "kmax": "97KB"}},
}
_HOST_BPS = 10**10


def _ways_down(base: dict[str, Any], pairs: list[dict[str, str]]) -> list[list[str]]:
    """For the first flow of each pair of hosts: its receiver's ToR, and the two switches before."""
    with tempfile.TemporaryDirectory() as folder:
        run = hopscope.simulate(base | {"traffic": [pair | {"size": 1} for pair in pairs]}, folder)
        return [
            run.paths(src=pair["src"], dst=pair["dst"])["path"][0].as_py()[::-1][:3]
            for pair in pairs
        ]


def scenario(transport: str, seed: int, quick: bool, incast: int = 20) -> dict[str, Any]:
    """The quick form is a fat-tree of 16 hosts."""
    k, duration_ms, start_ms = (4, 50, 15) if quick else (8, 60, 15)
    hosts = k**3 // 4
    incast, reply_bytes = min(incast, hosts - 1), 20_000
    # A thousand queries a second in all, which are part of the 40%.
    queries = 1000 * incast * reply_bytes * 8 / (hosts * _HOST_BPS)
    base: dict[str, Any] = TRANSPORTS[transport] | {
        "topology": {"fat-tree": k, "rate": _HOST_BPS, "delay": "5us"},
        "duration": f"{duration_ms}ms",
        "grace": 0,
        "seed": seed,
        "payload": 1460,
        "pfc": False,
        "buffer": "4MB",
        "thresholds": {"queue": 0.04},
        "traffic": [
            {"workload": "websearch", "load": 0.4 - queries},
            {"incast": incast, "size": reply_bytes, "load": queries},
        ],
        "telemetry": {"losses": 2048},
    }

    topology = hopscope.parse_scenario(base).topology
    random = np.random.default_rng(seed)

    def way_up(host: str) -> list[str]:
        """That host, and a ToR, an aggregation switch and a core above it."""
        nodes = [topology.node(host)]
        while len(nodes) < 4:
            above = [port.peer for port in topology.ports[nodes[-1]] if port.peer > nodes[-1]]
            nodes.append(random.choice(above))
        return [topology.names[node] for node in nodes]

    # As in the paper, each blackhole catches a large flow that is under way.
    ends = zip(random.permutation(hosts // 2)[:3], random.permutation(hosts // 2)[:3], strict=True)
    pairs = [{"src": f"h{src}", "dst": f"h{hosts // 2 + dst}"} for src, dst in ends]
    faults: list[dict[str, Any]] = []
    for layer, way in enumerate(_ways_down(base, pairs)):
        link = way_up(topology.names[random.integers(hosts)])[layer : layer + 2]
        faults.append({"kind": "random", "link": link, "rate": 0.01})
        faults.append({"kind": "blackhole", "switch": way[layer], "dst": pairs[layer]["dst"]})
    return base | {
        "traffic": [*(pair | {"size": "30MB"} for pair in pairs), *base["traffic"]],
        "faults": [fault | {"start": f"{start_ms}ms"} for fault in faults],
    }
