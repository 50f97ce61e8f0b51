"""What holds for every scheme, on random fabrics with random faults."""

import random
from collections import Counter

import numpy as np
import pytest

from hopscope.model.schemes import SCHEMES
from support.truth import quietly

RATES = ["1Gbps", "10Gbps", "25Gbps", "37.5Gbps", "100Gbps", "400Gbps"]
SEEDS = [*range(3), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(3, 20))]


def random_topology(dice):
    """Leaves and spines with parallel links, of any rates and delays. Some hosts have two NICs."""
    leaves, spines = ([f"{kind}{n}" for n in range(dice.randint(1, 3))] for kind in "ls")
    hosts = [f"h{n}" for n in range(dice.randint(4, 9))]
    pairs = [
        (leaf, spine) for leaf in leaves for spine in spines for _ in range(dice.randint(1, 2))
    ]
    trunks = list(pairs)
    pairs += [(host, dice.choice(leaves)) for host in hosts for _ in range(dice.choice([1, 1, 2]))]
    links = [
        {"ends": ends, "rate": dice.choice(RATES), "delay": f"{dice.choice([0, 90, 1000, 4000])}ns"}
        for ends in pairs
    ]
    return {"hosts": hosts, "switches": leaves + spines, "links": links}, trunks


def random_scenario(dice, cc):
    topology, trunks = random_topology(dice)
    hosts, priorities = topology["hosts"], dice.choice([[0], [0], [1, 5]])
    # INT's time wraps at 2^24 ns, and the nanoseconds of a tag at 2^32.
    origin_ns = dice.choice([0, 2**24 - 30_000, 2**32 - 30_000])

    def moment(latest_us):
        return f"{origin_ns + dice.randrange(latest_us * 1000)}ns"

    traffic = [
        dict(zip(("src", "dst"), dice.sample(hosts, 2), strict=True))
        | {
            "size": int(10 ** dice.uniform(0, 5.8)),
            "start": moment(60),
            "priority": dice.choice(priorities),
        }
        for _ in range(30)
    ]
    traffic.append({"incast": 3, "size": "400KB", "start": moment(30), "priority": priorities[0]})
    period = {"start": moment(40), "stop": f"{origin_ns + 150_000}ns"}
    faults = [
        {"kind": "random", "link": dice.choice(topology["links"])["ends"], "rate": 0.03, **period},
        {
            "kind": "down",
            "link": dice.choice(trunks),
            "reroute": dice.choice([None, "5us"]),
            **period,
        },
        {"kind": "blackhole", "switch": "l0", "dst": dice.choice(hosts), **period},
    ]
    return {
        "topology": topology,
        "duration": "5s",
        "seed": dice.randrange(1000),
        "cc": cc,
        "pfc": dice.random() < 0.6,
        "recovery": {
            "name": dice.choice(["go-back-n", "irn"]),
            "ack-interval": dice.choice([1, 1, 5]),
        },
        "payload": dice.choice([512, 1000, 4096]),
        "thresholds": {"pause": 0.02, "queue": 0.05},
        "traffic": traffic,
        "telemetry": {"losses": 20_000},
        "faults": dice.sample(faults, dice.choice([0, 0, 1, 3])),
        "series": {
            "every": "20us",
            "flows": "all",
            "ports": "all",
            "start": f"{origin_ns}ns",
            "stop": f"{origin_ns + 10**7}ns",
        },
    }


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("cc", SCHEMES)
def test_properties(simulate, cc, seed):
    scenario = random_scenario(random.Random(f"{cc} {seed}"), cc)
    result = simulate(**scenario)
    run, drops = result.run, result.truth("drops")

    flows = run.flow_times().to_pylist()
    assert len(flows) == 33
    assert all(flow["acked_bytes"] == flow["size_bytes"] for flow in flows)
    assert all(flow["slowdown"] >= 1 - 1e-6 for flow in flows)

    # Each frame that enters a switch leaves it, or is one that it dropped.
    result.check_exact()
    ports = run.ports().to_pylist()
    inside = Counter(drop["from"] for drop in drops if drop["reason"] == "buffer")
    inside += Counter(drop["to"] for drop in drops if drop["reason"] == "pipeline")
    for switch in scenario["topology"]["switches"]:
        kept = sum(
            port["rx_packets"] - port["tx_packets"] for port in ports if port["switch"] == switch
        )
        assert kept == inside[switch]
    if scenario["pfc"]:
        assert not {drop["reason"] for drop in drops} & {"buffer", "deadlock"}
        assert scenario["faults"] or not drops

    samples = run.flow_series()
    rate_bps, window_bytes = (
        samples["rate_bps"].to_numpy(),
        samples["window_bytes"].drop_null().to_numpy(),
    )
    assert 0 < rate_bps.min() <= rate_bps.max() <= 400e9
    has_window = "window" in SCHEMES[cc].presets or scenario["recovery"]["name"] == "irn"
    assert len(window_bytes) == len(samples) * has_window
    longest_rtt_ns = 4 * (2 * 4000 + (scenario["payload"] + 250) * 8)
    assert np.all((window_bytes > 0) & (window_bytes <= 50 * longest_rtt_ns))
    used = run.port_series()["utilisation"].to_numpy()
    assert -1e-6 <= used.min() <= used.max() <= 1.001
    assert quietly(run.loss)[1] == ""
