"""Simulated connections come back as they were, by the simulator's own list of packets."""

import pytest

import hopscope
from support.records import check_against_truth, lossy

SCHEMES = "hpcc", "hpcc-pint", "dcqcn", "timely", "dctcp", "nscc", "swift", "powertcp", "none"
BALANCES = "dahu", "flowlet", "adaptive", "spray", "reps"
TCPS = "dctcp", "cubic", "newreno"
KINDS = [{"cc": name} for name in SCHEMES] + [{"balance": name} for name in BALANCES]
KINDS += [{"tcp": {"name": name, "min-rto": "500us"}} for name in TCPS]
KINDS += [{"balance": "spray", "trim": True, "cc": "nscc"}, {"recovery": "irn", "cc": "dcqcn"}]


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


def test_the_record_is_the_same_on_any_number_of_threads(tmp_path):
    scenario = lossy(4, topology={"fat-tree": 8}, faults=[], buffer="1MB")
    runs = [hopscope.simulate(scenario, tmp_path / str(n), threads=n) for n in (1, 3)]
    assert runs[0].table("records") == runs[1].table("records")


def test_an_answer_never_comes_before_the_packet_that_it_answers(simulate):
    packets = simulate(**lossy(5, tcp="cubic", family="ipv4")).run.rerun().to_pylist()
    highest = {}
    for p in packets:
        own, other = ((p["connection"], p[end]) for end in ("src", "dst"))
        end = p["seq"] + p["payload_bytes"] + ("SYN" in p["flags"]) + ("FIN" in p["flags"])
        highest[own] = max(highest.get(own, 0), end)
        assert (p["ack"] or 0) <= highest.get(other, 0)


@pytest.mark.parametrize("tcp", TCPS)
def test_delayed_acks_and_lost_closings_come_back(simulate, tcp):
    """A receiver whose FIN gets no ACK has two timers running."""
    traffic = [
        {"src": f"h{n}", "dst": "h0", "size": 3000 + 997 * n, "count": 40} for n in range(4, 8)
    ]
    traffic += [
        {"src": "h1", "dst": "h4", "size": "8MB"},
        {"src": "h2", "dst": "h4", "size": "8MB"},
    ]
    faults = [{"kind": "random", "rate": 0.1, "link": ["s8", "h0"]}]
    keys = {
        "tcp": {"name": tcp, "min-rto": "200us"},
        "recovery": {"ack-interval": 2},
        "grace": "5ms",
    }
    check_against_truth(simulate(**lossy(6, traffic=traffic, faults=faults, family="ipv4", **keys)))
