"""Simulated connections come back as they were, by the simulator's own list of packets."""

import random

import pytest

import hopscope
from support.records import check_against_truth

SCHEMES = "hpcc", "hpcc-pint", "dcqcn", "timely", "dctcp", "nscc", "swift", "powertcp", "none"
BALANCES = "dahu", "flowlet", "adaptive", "spray", "reps"
TCPS = "dctcp", "cubic", "newreno"
KINDS = [{"cc": name} for name in SCHEMES] + [{"balance": name} for name in BALANCES]
KINDS += [{"tcp": {"name": name, "min-rto": "500us"}} for name in TCPS]
KINDS += [{"balance": "spray", "trim": True, "cc": "nscc"}, {"recovery": "irn", "cc": "dcqcn"}]


def lossy(seed, **keys):
    """Random flows and an incast, on a fabric with small buffers and two bad links."""
    draw = random.Random(seed)
    hosts = [f"h{number}" for number in range(8)]
    flows = [
        dict(zip(("src", "dst"), draw.sample(hosts, 2), strict=True))
        | {"size": int(10 ** draw.uniform(2, 5.7)), "start": f"{draw.randrange(200)}us"}
        for _ in range(20)
    ]
    flows += [{"src": src, "dst": "h0", "size": 150_000, "start": "50us"} for src in hosts[1:]]
    return {
        "topology": {"leaf-spine": {"leaves": 2, "spines": 2, "hosts": 4}},
        "family": draw.choice(["ipv4", "ipv4", "ipv6"]),
        "duration": "300us",
        "seed": seed,
        "pfc": False,
        "buffer": "300KB",
        "record": True,
        "traffic": flows,
        "faults": [
            {"kind": "random", "rate": draw.choice([0.002, 0.02]), "link": link}
            for link in (["s8", "s10"], ["s11", "s9"])
        ],
    } | keys


def _name(keys):
    return "-".join(str(v["name"] if isinstance(v, dict) else v) for v in keys.values())


@pytest.mark.parametrize("keys", KINDS, ids=_name)
def test_every_connection_comes_back_with_its_packets_fates_and_times(simulate, keys):
    fates = check_against_truth(simulate(**lossy(KINDS.index(keys), **keys)))
    assert fates.count("lost") > 0 and len(fates) > 2000
    assert ("trimmed" in fates) == ("trim" in keys)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(100, 110))
@pytest.mark.parametrize("keys", KINDS, ids=_name)
def test_many_more_scenarios(simulate, keys, seed):
    assert check_against_truth(simulate(**lossy(seed, **keys)))


def test_the_threshold_can_be_set(simulate):
    check_against_truth(simulate(**lossy(1, tcp="cubic", record={"within": "100ns"})), 100)


@pytest.mark.parametrize("keys", [{"cc": "hpcc"}, {"tcp": "cubic"}], ids=_name)
def test_recording_changes_nothing_else(tmp_path, keys):
    runs = [
        hopscope.simulate(lossy(2, record=on, **keys), tmp_path / str(on)) for on in (True, False)
    ]
    for table in ("transfer_ends", "lost_packets", "ports"):
        assert runs[0].table(table) == runs[1].table(table)


def test_jobs_on_several_links_and_priorities_come_back(simulate):
    topology = {"leaf-spine": {"leaves": 2, "spines": 2, "hosts": 2}, "planes": 2}
    traffic = [
        {"all-reduce": "all", "size": "1MB", "iterations": 2},
        {
            "src": "h0",
            "dst": "h3",
            "size": "500KB",
            "priority": 2,
            "limit": "20Gbps",
            "cc": "swift",
        },
    ]
    assert check_against_truth(simulate(**lossy(3, topology=topology, traffic=traffic, faults=[])))


@pytest.mark.parametrize("keys", [{"cc": "hpcc"}, {"tcp": "newreno"}], ids=_name)
def test_a_connection_of_which_nothing_arrived_comes_back(simulate, keys):
    scenario = {
        "topology": {"star": 2},
        "duration": "1ms",
        "grace": "50ms",
        "record": True,
        "traffic": [{"src": "h0", "dst": "h1", "size": 5000}],
        "faults": [{"kind": "random", "rate": 1, "link": ["s2", "h1"]}],
    }
    packets = simulate(**scenario, **keys).run.rerun(0)
    assert set(packets["lost"].to_pylist()) == {True}
