"""Each kind of fault is named and placed, and congestion never is."""

import json
import shutil
from collections import Counter

import pytest

import hopscope
from support import SCENARIOS
from support.runs import edited_manifest
from support.truth import packet, quietly

# Leaves s16 to s19, and spines s20 and s21.
FABRIC = {
    "topology": {"leaf-spine": {"leaves": 4, "spines": 2, "hosts": 4}, "rate": "10Gbps"},
    "duration": "6ms",
    "grace": "3ms",
    "pfc": False,
    "buffer": "150KB",
    "telemetry": {"epoch": "1ms"},
    "traffic": [
        {"workload": "storage", "load": 0.15},
        {"incast": 12, "size": "30KB", "every": "1ms", "start": "300us"},
    ],
}
WHILE = {"start": "1500us", "stop": "4500us"}
ACL = [{"action": "permit", "src": "h0"}, {"dst": "11.0.7.1", "dport": "22"}, {"dst": "11.0.21.1"}]
FAULTS = {
    "random": ({"kind": "random", "link": ["s16", "s20"], "rate": 0.02}, {"s16", "s20"}),
    "blackhole": ({"kind": "blackhole", "switch": "s20", "dst": "h5"}, {"s20"}),
    "loop": ({"kind": "loop", "switch": "s18", "dst": "h9", "via": "s21"}, {"s18", "s21"}),
    "link-down": ({"kind": "down", "link": ["s19", "s21"]}, {"s19", "s21"}),
    "mtu": ({"kind": "mtu", "link": ["s17", "s21"], "mtu": 900}, {"s17", "s21"}),
    # 11.0.21.1 becomes 11.0.5.1, which is h5.
    "acl": ({"kind": "acl", "switch": "s17", "rule": 2, "field": "dst", "bit": 12}, {"s17"}),
}
TRUE_REASONS = {"link-down": "down", "congestion": "buffer"} | dict.fromkeys(
    ("loop", "mtu", "acl"), "pipeline"
)


def faults(run, **options):
    return [row for row in quietly(run.diagnose, **options)[0] if row["fault"]]


def agreement(result):
    """The share of the lost packets whose cause is the simulator's."""
    reasons = {packet(row)[2:7]: row["reason"] for row in result.truth("drops")}
    named = quietly(result.run.diagnose, each="packet")[0]
    assert len(named) == len(reasons)
    right = sum(TRUE_REASONS.get(r["cause"], r["cause"]) == reasons[packet(r)[2:7]] for r in named)
    return right / len(named)


@pytest.mark.parametrize("hosts", [{}, {"tcp": {"min-rto": "1ms"}}], ids=["hpcc", "tcp"])
@pytest.mark.parametrize("cause", FAULTS)
def test_a_fault_beside_congestion(simulate, cause, hosts):
    fault, nodes = FAULTS[cause]
    result = simulate(**FABRIC, **hosts, acl=ACL, faults=[fault | WHILE])
    (found,) = faults(result.run)
    assert (found["cause"], set(found["nodes"]), found["complete"]) == (cause, nodes, True)
    assert 1.45e6 < found["start_ns"] < 2.2e6 and 3.3e6 < found["stop_ns"] < 4.7e6
    assert ("dst=h" in found["pattern"]) == (cause in ("blackhole", "loop", "acl"))
    assert found["rules"] == [2] * (cause == "acl")
    assert agreement(result) > 0.98

    incidents = result.run.diagnose().to_pylist()
    assert any(row["cause"] == "congestion" for row in incidents)
    assert sum(row["packets"] for row in incidents) == sum(result.run.loss()["lost"].to_pylist())
    by_flow = Counter()
    for row in result.run.diagnose(each="flow").to_pylist():
        by_flow[row["incident"]] += row["packets"]
    assert by_flow == {row["incident"]: row["packets"] for row in incidents}


def test_all_at_once(simulate):
    result = simulate(**FABRIC, acl=ACL, faults=[fault | WHILE for fault, _ in FAULTS.values()])
    found = {(row["cause"], frozenset(row["nodes"])) for row in faults(result.run)}
    assert found == {(cause, frozenset(nodes)) for cause, (_, nodes) in FAULTS.items()}
    assert agreement(result) > 0.98


@pytest.mark.parametrize(
    "keys",
    [
        {"cc": "none"},
        {"cc": "dcqcn", "recovery": "irn"},
        {"tcp": "cubic"},
        {"cc": "none", "telemetry": {"epoch": "1ms", "losses": 8}},
        {"cc": "none", "telemetry": {"epoch": "100us"}},
        {
            "topology": {
                "hosts": [{"name": f"h{n}", "meter": False} for n in range(16)],
                "switches": ["s"],
                "links": [[f"h{n}", "s"] for n in range(16)],
                "rate": "10Gbps",
            }
        },
    ],
)
def test_congestion_alone_is_never_a_fault(simulate, keys):
    rows = quietly(simulate(**FABRIC | keys).run.diagnose)[0]
    assert {row["cause"] for row in rows} == {"congestion"}


@pytest.mark.parametrize("rate", [0.003, 0.3, 0.7])
@pytest.mark.slow
def test_a_lossy_link_is_no_blackhole_at_any_rate(simulate, rate):
    fault = {"kind": "random", "link": ["s16", "s20"], "rate": rate, "start": "1900us"}
    assert [row["cause"] for row in faults(simulate(**FABRIC, faults=[fault]).run)] == ["random"]


@pytest.mark.parametrize("rate", [0.5, 0.8])
def test_heavy_loss_that_begins_inside_an_epoch_is_no_flapping(simulate, rate):
    result = simulate(
        topology={"dumbbell": 3},
        duration="2ms",
        grace="2ms",
        recovery="irn",
        telemetry={"epoch": "500us"},
        traffic=[{"workload": "hadoop", "load": 0.3}],
        faults=[
            {"kind": "random", "link": ["s6", "s7"], "rate": rate}
            | {"start": "700us", "stop": "1600us"}
        ],
    )
    assert [row["cause"] for row in faults(result.run)] == ["random"]


ONE_WAY_IN = FABRIC | {
    "topology": {"leaf-spine": {"leaves": 2, "spines": 2, "hosts": 4}, "rate": "10Gbps"},
    "traffic": FABRIC["traffic"][:1],
}
HOLE, TRUNK = {"kind": "blackhole", "switch": "s10"} | WHILE, {"link": ["s8", "s10"]}


@pytest.mark.parametrize(
    ("planted", "causes"),
    [
        ([HOLE | {"dst": "h5"}, HOLE | {"dst": "h6"}], ["blackhole", "blackhole"]),
        ([HOLE | {"dst": "h5"}, TRUNK | {"kind": "random", "rate": 0.01}], ["blackhole", "random"]),
        ([TRUNK | WHILE | {"kind": "flap", "every": "50us", "down": "40us"}], ["flapping"]),
    ],
)
@pytest.mark.slow
def test_blackholes_and_a_flap_are_told_apart_on_one_link(simulate, planted, causes):
    run = simulate(**ONE_WAY_IN, faults=planted).run
    assert sorted(row["cause"] for row in faults(run)) == causes


@pytest.mark.slow
def test_senders_whose_ip_id_says_nothing(simulate):
    planted = [FAULTS[cause][0] | WHILE for cause in ("random", "blackhole")]
    result = simulate(**FABRIC, profile={"ecmp": "hpcc-sim"}, faults=planted)
    assert len(set(result.run.lost_packets()["ip_id"].to_pylist())) < 200
    assert {row["cause"] for row in faults(result.run)} == {"random", "blackhole"}


@pytest.mark.slow
def test_a_fault_that_comes_back_is_another_incident(simulate):
    for kind in ("blackhole", "link-down", "random"):
        fault = FAULTS[kind][0] | {"rate": 0.1} if kind == "random" else FAULTS[kind][0]
        twice = [
            fault | {"start": "500us", "stop": "1500us"},
            fault | {"start": "7ms", "stop": "8ms"},
        ]
        long_flows = [{"src": f"h{n}", "dst": "h5", "size": "5MB"} for n in (0, 1, 12, 13)]
        keys = FABRIC | {"duration": "9ms", "traffic": FABRIC["traffic"][:1] + long_flows}
        assert [row["cause"] for row in faults(simulate(**keys, faults=twice).run)] == [kind] * 2


LONE = {
    "topology": {"dumbbell": 1, "rate": "10Gbps"},
    "duration": "1ms",
    "grace": "30ms",
    "traffic": [{"src": "h0", "dst": "h1", "size": "10MB"}],
}


@pytest.mark.parametrize(
    ("fault", "cause", "nodes"),
    [
        ({"kind": "down", "link": ["s2", "s3"]}, "link-down", {"s2", "s3"}),
        ({"kind": "down", "link": ["s3", "h1"], "one-way": True}, "link-down", {"s3", "h1"}),
        ({"kind": "random", "link": ["s2", "s3"], "rate": 0.01}, "random", {"s2", "s3"}),
        ({"kind": "loop", "switch": "s3", "dst": "h1"}, "loop", {"s2", "s3"}),
    ],
)
def test_with_one_flow_in_the_fabric(simulate, fault, cause, nodes):
    (found,) = faults(simulate(**LONE, faults=[fault | {"start": "500us"}]).run)
    assert (found["cause"], set(found["nodes"])) == (cause, nodes)


@pytest.mark.parametrize(
    "fault",
    [
        {"kind": "blackhole", "switch": "s3", "dst": "h1"},
        {"kind": "down", "link": ["s2", "s3"], "one-way": True},
    ],
)
def test_one_flow_cannot_tell_a_blackhole_from_a_link_that_is_dead_one_way(simulate, fault):
    (row,) = simulate(**LONE, faults=[fault | {"start": "500us"}]).run.diagnose().to_pylist()
    assert (row["cause"], row["fault"], set(row["nodes"])) == ("unknown", False, {"s2", "s3"})
    assert {"blackhole", "link-down"} <= set(row["candidates"])
    assert "random" not in row["candidates"]


def with_a_stray_packet(simulate, fault):
    """Long flows both ways between s4 and s5, and a packet for another host amid their losses."""
    traffic = [
        {"src": "h0", "dst": "h2", "size": "10MB"},
        {"src": "h2", "dst": "h0", "size": "10MB"},
        {"src": "h3", "dst": "h1", "size": "100B", "start": "503us"},
    ]
    keys = {"topology": {"dumbbell": 2, "rate": "10Gbps"}, "grace": "0s", "traffic": traffic}
    return simulate(**LONE | keys, faults=[fault | {"start": "500us", "stop": "600us"}]).run


def test_a_stray_packet_does_not_hide_a_dead_link(simulate):
    run = with_a_stray_packet(simulate, {"kind": "down", "link": ["s4", "s5"]})
    assert run.lost_packets(dst="h1").num_rows == 1
    (row,) = quietly(run.diagnose)[0]
    assert (row["cause"], set(row["nodes"])) == ("link-down", {"s4", "s5"})
    assert row["packets"] == run.lost_packets().num_rows


def test_a_stray_packet_for_another_host_shows_a_link_that_is_dead_one_way(simulate):
    run = with_a_stray_packet(simulate, {"kind": "down", "link": ["s5", "s4"], "one-way": True})
    assert run.lost_packets(dst="h1").num_rows == 1
    (row,) = faults(run)
    assert (row["cause"], row["nodes"]) == ("link-down", ["s5", "s4"])


def test_a_stray_packet_that_gets_through_leaves_a_blackhole(simulate):
    run = with_a_stray_packet(simulate, {"kind": "blackhole", "switch": "s4", "dst": "h0"})
    (row,) = faults(run)
    assert (row["cause"], row["nodes"]) == ("blackhole", ["s4"])
    assert "other packets got through" in row["evidence"]


def test_one_lost_packet_proves_nothing(tmp_path, simulate):
    fault = {"kind": "random", "link": ["s2", "s3"], "rate": 1, "one-way": True}
    run = simulate(**LONE, faults=[fault | {"start": "500us", "stop": "500800ns"}]).run
    (row,) = run.diagnose().to_pylist()
    assert (row["cause"], row["fault"], row["packets"]) == ("unknown", False, 1)


def test_a_full_digest_still_gives_the_count_and_the_cause(simulate):
    keys = FABRIC | {"telemetry": {"epoch": "1ms", "losses": 10}}
    result = simulate(**keys, faults=[FAULTS["link-down"][0] | WHILE])
    (found,) = faults(result.run)
    dead = sum(row["reason"] == "down" for row in result.truth("drops"))
    assert (found["cause"], found["packets"], found["complete"]) == ("link-down", dead, False)


def test_a_deadlock_is_put_down_to_pauses(simulate):
    links = [[f"h{n}", f"s{n}"] for n in range(5)] + [
        [f"s{n}", f"s{(n + 1) % 5}"] for n in range(5)
    ]
    ring = {
        "hosts": [h for h, _ in links[:5]],
        "switches": [s for _, s in links[:5]],
        "links": links,
    }
    traffic = [{"src": f"h{n}", "dst": f"h{(n + 2) % 5}", "size": "1GB"} for n in range(5)]
    result = simulate(
        topology=ring, duration="2ms", grace=0, cc="none", buffer="300KB", traffic=traffic
    )
    rows = quietly(result.run.diagnose)[0]
    assert {row["cause"] for row in rows} == {"pause"}
    assert all("watchdog" in row["evidence"] for row in rows)


def test_it_needs_neither_the_faults_nor_the_simulators_own_records(simulate, tmp_path):
    run = simulate(
        **FABRIC | {"pfc": True, "buffer": None}, faults=[FAULTS["blackhole"][0] | WHILE]
    ).run
    bare = shutil.copytree(run.folder, tmp_path / "bare")
    with edited_manifest(bare) as manifest:
        del manifest["scenario"]["faults"], manifest["notes"]
        for table in ("pauses", "round_trips"):
            manifest["parts"].pop(table, None)
    for question in ("diagnose", "paths", "why_slow"):
        assert getattr(hopscope.Run(bare), question)().equals(getattr(run, question)())


def test_the_commands(cli):
    cli("sim", SCENARIOS / "faults.yaml", "-o", "run")
    rows = json.loads(cli("diagnose", "run", "--format", "json").stdout)
    assert [(row["cause"], sorted(row["nodes"])) for row in rows] == [
        ("random", ["s16", "s20"]),
        ("blackhole", ["s17"]),
        ("loop", ["s18", "s20"]),
        ("link-down", ["s19", "s21"]),
    ]
    text = cli("diagnose", "run", "--since", "21ms", "--until", "29ms").stdout
    assert text.startswith("2. blackhole at s17, from ") and "dst=h5" in text and "loop" not in text
    assert "3,loop,true,s18 s20," in cli("diagnose", "run", "--format", "csv").stdout
    assert "Algorithms 10 and 11" in cli("diagnose", "run", "--baseline", "--switch", "s17").stdout
    afar = next(top for top in rows[1]["top_flows"] if top[:3] not in ("h4:", "h6:", "h7:"))
    assert "lost after s2" in cli("path", "run", "--flow", afar).stdout
    assert "lost by blackhole" in cli("why-slow", "run", "--flow", rows[1]["top_flows"][0]).stdout
    for flow in ("h0", "h0:nobody", "h0:h1:x", "99999999"):
        assert cli("path", "run", "--flow", flow, status=2).stderr.startswith("error: ")
    assert cli("repairs", "run").stdout == "No repairs.\n"
