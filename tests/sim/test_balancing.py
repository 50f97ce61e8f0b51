"""Flows that take many paths: what each `balance` gains, and that telemetry stays exact."""

import random
from collections import Counter

import numpy as np
import pytest

import hopscope
from support.truth import quietly

BALANCES = "dahu", "flowlet", "adaptive", "spray", "reps"
FAT_TREE = {"fat-tree": 4, "rate": "10Gbps"}
HYPERX = {"hyperx": {"dimensions": 2, "size": 3, "hosts": 2}, "rate": "10Gbps"}
ULTRA_ETHERNET = {"cc": "nscc", "balance": "spray", "trim": True, "payload": 4096}


def permutation(hosts, size="2MB"):
    order = np.random.default_rng(1).permutation(hosts)
    pairs = zip(order, np.roll(order, 1), strict=True)
    return [{"src": f"h{a}", "dst": f"h{b}", "size": size} for a, b in pairs]


def last_us(run):
    return max(run.flow_times()["fct_ns"].to_pylist()) / 1000


def total(run, table, column):
    return sum(run.table(table)[column].to_pylist())


def often(balance):
    return {"name": "dahu", "every": "100us"} if balance == "dahu" else balance


@pytest.mark.parametrize("balance", BALANCES)
@pytest.mark.parametrize(
    "keys",
    [{"topology": FAT_TREE}, {"topology": HYPERX, "family": "ipv6", "trim": {"depth": "8KB"}}],
)
def test_each_flow_and_each_loss_is_exact(simulate, balance, keys):
    trunk = ["s16", "s24"] if keys["topology"] is FAT_TREE else ["s18", "s19"]
    result = simulate(
        **keys,
        duration="2ms",
        balance=often(balance),
        pfc=False,
        traffic=[{"workload": "storage", "load": 0.4}, {"incast": 9, "size": "60KB"}],
        faults=[{"kind": "random", "link": trunk, "rate": 0.03}],
        telemetry={"epoch": "1ms", "losses": 2048},
    )
    reasons = Counter(drop["reason"] for drop in result.truth("drops"))
    assert reasons["random"] and bool(reasons["buffer"]) == ("trim" in keys)
    result.check_exact()
    assert total(result.run, "ports", "drop_buffer") == reasons["buffer"]
    assert set(result.run.flow_outcomes()) == {"finished"}


@pytest.mark.parametrize("balance", ["adaptive", "spray", "reps"])
def test_a_permutation_ends_in_half_the_time_and_nothing_is_sent_twice(simulate, balance):
    keys = {"topology": {"fat-tree": 8}, "duration": "1us", "traffic": permutation(128, "1MB")}
    keys |= {"payload": 4096, "telemetry": False}
    run = simulate(**keys, balance=balance).run
    assert last_us(run) < last_us(simulate(**keys).run) / 2
    assert total(run, "transfer_ends", "resent_packets") == 0


def test_flowlets_leave_a_slow_path(simulate):
    shape = {"leaf-spine": {"leaves": 2, "spines": 4, "hosts": 4}}
    flows = [{"src": f"h{n}", "dst": f"h{n + 4}", "size": "4MB"} for n in range(4)]
    keys = {"topology": shape, "duration": "1us", "traffic": flows, "telemetry": False}
    keys["faults"] = [{"kind": "degrade", "link": ["s8", "s10"], "rate": "10Gbps"}]

    def mean_us(balance):
        return np.mean([last_us(simulate(**keys, balance=balance, seed=n).run) for n in range(6)])

    assert mean_us({"name": "flowlet", "gap": "1us"}) < 0.5 * mean_us("ecmp")


def test_sprayed_hpcc_is_nearly_as_fast_as_nscc_with_shorter_queues(simulate):
    keys = {"topology": {"fat-tree": 8}, "duration": "1us", "traffic": permutation(128)}
    keys["series"] = {"every": "1us", "ports": [f"s{n}" for n in range(128, 208)]}
    nscc = simulate(**keys, **ULTRA_ETHERNET).run
    hpcc = simulate(**keys, balance="spray", payload=4096).run
    ours, theirs = (np.percentile(r.port_series()["queue_bytes"], 99) for r in (hpcc, nscc))
    assert last_us(hpcc) <= 240 and ours < theirs
    assert last_us(nscc) == pytest.approx(201, rel=0.15)  # uet-htsim's


@pytest.mark.parametrize(("senders", "htsims_us"), [(1, 176), (15, 2479), (127, 21_029)])
def test_nscc_ends_an_incast_when_htsim_does(simulate, senders, htsims_us):
    flows = [{"src": f"h{127 - n}", "dst": "h0", "size": "2MB"} for n in range(senders)]
    keys = {"topology": {"fat-tree": 8}, "duration": "1us", "telemetry": False}
    run = simulate(**keys, traffic=flows, **ULTRA_ETHERNET).run
    assert last_us(run) == pytest.approx(htsims_us, rel=0.15)


def test_a_trim_is_a_congestion_loss_and_costs_no_timeout(simulate):
    keys = {"topology": {"star": 9}, "duration": "1us", "traffic": [{"incast": 8, "size": "300KB"}]}
    result = simulate(**keys, cc="nscc", trim=True)
    (incident,) = result.run.diagnose().to_pylist()
    assert (incident["cause"], incident["packets"]) == ("congestion", len(result.truth("drops")))
    assert total(result.run, "transfer_ends", "resent_packets") == incident["packets"] > 100
    assert total(result.run, "transfer_ends", "timeouts") == 0


@pytest.mark.parametrize("constrained", [False, True])
def test_dahu_carries_a_clique_on_longer_paths(simulate, constrained):
    shape = {"hyperx": {"dimensions": 1, "size": 6, "hosts": 6}, "rate": "1Gbps"}
    flows = [{"src": f"h{n}", "dst": f"h{n + 6}", "size": "1MB", "count": 4} for n in range(6)]
    keys = {"topology": shape, "duration": "1us", "grace": "1s", "traffic": flows}
    run = simulate(**keys, balance={"name": "dahu", "constrained": constrained}).run
    assert last_us(run) < last_us(simulate(**keys).run) / 3
    rows = run.paths(src="h0").to_pylist()
    assert max(len(row["path"]) for row in rows) >= 3
    assert not any(row["departs_at"] or row["state"] in ("loop", "blackhole") for row in rows)


def test_in_a_clos_dahu_only_rebalances_and_keeps_pfc(simulate):
    flows = [{"src": f"h{n}", "dst": f"h{(n + 16) % 128}", "size": "2MB"} for n in range(128)]
    keys = {"topology": {"fat-tree": 8}, "duration": "1us", "traffic": flows, "payload": 4096}
    run = simulate(**keys, balance={"name": "dahu", "every": "20us"}).run
    assert np.mean(run.flow_times()["fct_ns"]) < 0.85 * np.mean(
        simulate(**keys).run.flow_times()["fct_ns"]
    )
    assert run.table("recording")["has_pauses"][0].as_py()
    assert total(run, "transfer_ends", "resent_packets") == 0


@pytest.mark.parametrize(
    "seed", [*range(6), *(pytest.param(n, marks=pytest.mark.slow) for n in range(6, 100))]
)
def test_no_packet_loops_whatever_fails(simulate, seed):
    dice = random.Random(seed)
    shape = [
        {"hyperx": {"dimensions": 2, "size": 3, "hosts": 2}},
        {"torus": {"dimensions": 2, "size": 4, "hosts": 1}},
        {"jellyfish": {"switches": 12, "degree": 3, "hosts": 2, "seed": seed}},
    ][seed % 3]
    topology = hopscope.parse_scenario({"topology": shape, "duration": "1us"}).topology
    trunks = [[link.a, link.b] for link in topology.links if link.a in topology.switches]
    places = [*({"link": ends} for ends in dice.sample(trunks, 4)), {"node": trunks[-1][0]}]
    faults = [
        {
            "kind": "down",
            "start": f"{dice.randrange(200)}us",
            "stop": f"{dice.randrange(200, 400)}us",
        }
        | place
        | dice.choice([{}, {"reroute": "1us"}, {"reroute": "30us"}])
        for place in places
    ]
    balance = {"name": "dahu", "every": "20us", "threshold": 0.2, "deroutings": 1 + seed // 3 % 2}
    run = simulate(
        topology=shape,
        duration="400us",
        seed=seed,
        balance=balance,
        traffic=[{"workload": "storage", "load": 0.4}],
        faults=faults,
        telemetry={"epoch": "200us"},
    ).run
    assert total(run, "ports", "drop_ttl") == 0
    assert "loop" not in {row["state"] for row in quietly(run.paths)[0]}


def test_each_item_has_its_own_scheme(simulate):
    flows = [
        {"src": "h0", "dst": "h2", "size": "2MB", "cc": {"name": "hpcc", "eta": 0.5}},
        {"src": "h1", "dst": "h3", "size": "2MB"},
    ]
    run = simulate(topology={"star": 4}, duration="1us", cc="swift", traffic=flows).run
    slowed, usual = run.flow_times().sort_by("id")["slowdown"].to_pylist()
    assert slowed == pytest.approx(2, rel=0.1) and usual == pytest.approx(1, rel=0.05)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"balance": "sprey"}, "unknown balancer 'sprey'.*spray"),
        ({"balance": {"name": "flowlet", "gaps": "1us"}}, "gaps.*gap"),
        ({"balance": "dahu", "pfc": True}, "pfc: .*deadlock"),
        ({"trim": True, "pfc": True}, "nothing to `trim`"),
        ({"trim": True, "recovery": "irn"}, "only `sack`"),
        ({"balance": "spray", "cc": "hpcc-pint"}, "entropy"),
        ({"balance": "spray", "tcp": "cubic"}, "TCP have no `spray`"),
        ({"faults": [{"kind": "degrade", "link": ["s18", "s19"], "rate": "1Tbps"}]}, "not below"),
        ({"faults": [{"kind": "flap", "link": ["s18", "s19"], "every": "1us"}]}, "limit"),
    ],
)
def test_what_cannot_work_is_refused(keys, message):
    with pytest.raises(hopscope.InputError, match=message):
        hopscope.parse_scenario({"topology": HYPERX, "duration": "1ms"} | keys)
