"""Repair in the simulator."""

import pytest

import hopscope
from support.truth import quietly

EPOCH_NS, START_NS = 10**6, 2_300_000
TRAFFIC = [{"src": f"h{n}", "dst": f"h{15 - n}", "size": "1GB", "limit": "1Gbps"} for n in range(8)]
SOUND = {
    "topology": {"fat-tree": 4, "rate": "10Gbps"},
    "duration": "14ms",
    "grace": 0,
    "telemetry": {"epoch": "1ms"},
    "recovery": {"queueing": 0},
    "traffic": TRAFFIC,
}


def ways(run, **when):
    return {
        (row["src_host"], row["dst_host"]): row["path"]
        for row in quietly(run.paths, **when)[0]
        if row["state"] == "ok" and len(row["path"]) == 5
    }


@pytest.fixture(scope="module")
def before(tmp_path_factory):
    return ways(hopscope.simulate(SOUND | {"duration": "1ms"}, tmp_path_factory.mktemp("sound")))


def test_a_dead_link_is_left_over_ipv6_too(simulate):
    faults = [{"kind": "down", "link": ["s16", "s24"], "start": f"{START_NS}ns"}]
    traffic = [flow | {"count": 4, "limit": "250Mbps"} for flow in TRAFFIC]
    run = simulate(**SOUND | {"traffic": traffic}, family="ipv6", faults=faults, repair=True).run
    assert lost_after(run, START_NS) > 0 == lost_after(run, actions(run)[-1]["time_ns"])


def lost_after(run, time_ns):
    return len(quietly(run.lost_packets, since=time_ns + 50_000)[0])


def actions(run):
    return list({(row["repair"], row["action"]): row for row in run.repairs().to_pylist()}.values())


@pytest.mark.parametrize("hop", [1, 2, 3])
@pytest.mark.parametrize("hosts", [{}, {"tcp": {"min-rto": "5ms"}}], ids=["hpcc", "tcp"])
def test_a_blackholed_flow_moves_in_time_and_resumes_at_its_next_retransmission(
    simulate, hop, hosts
):
    keys = SOUND | hosts | {"traffic": [{"src": "h0", "dst": "h15", "size": "1GB"}]}
    way = ways(simulate(**keys | {"duration": "200us"}).run)["h0", "h15"]
    fault = {"kind": "blackhole", "switch": way[hop], "dst": "h15", "start": f"{START_NS}ns"}
    run = simulate(**keys, faults=[fault], repair=True).run
    (moved,) = actions(run)
    assert (moved["action"], moved["cause"], moved["dst"]) == ("avoid", "blackhole", "h15")
    assert START_NS < moved["time_ns"] <= START_NS + 5 * EPOCH_NS
    assert lost_after(run, moved["time_ns"]) == 0
    assert way[hop] not in ways(run, since="13ms")["h0", "h15"]
    assert any(row["changed_at"] for row in run.paths(src="h0").to_pylist())
    assert not any(row["departs_at"] for row in run.paths().to_pylist())


@pytest.mark.parametrize("hop", range(4))
@pytest.mark.parametrize(
    "fault", [{"kind": "random", "rate": 0.05}, {"kind": "down"}], ids=["lossy", "down"]
)
@pytest.mark.slow
def test_flows_leave_a_bad_link_and_no_others_move(simulate, before, fault, hop):
    link = before["h0", "h15"][hop : hop + 2]
    run = simulate(
        **SOUND, faults=[fault | {"link": link, "start": f"{START_NS}ns"}], repair=True
    ).run
    log = actions(run)
    assert {row["action"] for row in log} == {"avoid"}
    assert log[0]["time_ns"] <= START_NS + 5 * EPOCH_NS and "packets were lost" in log[0]["reason"]
    assert lost_after(run, log[-1]["time_ns"]) == 0
    after = ways(run, since="13ms")
    assert after.keys() == before.keys() and after["h0", "h15"] != before["h0", "h15"]
    assert all(after[pair] == way for pair, way in before.items() if not set(link) <= set(way))


def test_it_is_off_unless_asked_for_and_leaves_congestion_and_rare_losses_alone(simulate, before):
    fault = {"kind": "random", "link": before["h0", "h15"][1:3], "rate": 0.05}
    incast = [{"incast": 15, "size": "200KB", "every": "2ms"}]
    for keys in (
        {"faults": [fault]},
        {"faults": [fault], "repair": {"loss-rate": 0.5}},
        {"traffic": incast, "cc": "none", "pfc": False, "buffer": "200KB", "repair": True},
    ):
        run = simulate(**SOUND | {"duration": "8ms"} | keys).run
        assert lost_after(run, 0) > 10 and not len(run.repairs())


@pytest.mark.parametrize("pfc", [True, False])
def test_a_starved_priority_is_no_blackhole(simulate, pfc):
    spines = {
        "leaf-spine": {"leaves": 2, "spines": 2, "hosts": 6},
        "rate": "10Gbps",
        "fabric-rate": "1Gbps",
    }
    greedy = [{"src": f"h{n}", "dst": f"h{n + 6}", "size": "2MB", "priority": 7} for n in range(5)]
    traffic = [*greedy, {"src": "h5", "dst": "h11", "size": "100KB", "start": "100us"}]
    run = simulate(
        **SOUND | {"topology": spines, "traffic": traffic},
        cc="none",
        pfc=pfc,
        buffer="400KB",
        repair=True,
    ).run
    assert len(run.table("late")) and not len(run.repairs())


def test_the_last_path_stays(simulate):
    spines = {"leaf-spine": {"leaves": 2, "spines": 2, "hosts": 8}, "rate": "10Gbps"}
    faults = [
        {"kind": "random", "link": ["s16", "s18"], "rate": 0.05, "one-way": True},
        {"kind": "down", "link": ["s16", "s19"], "one-way": True, "start": "5ms"},
        {"kind": "random", "link": ["s17", "h15"], "rate": 0.05, "one-way": True},
    ]
    run = simulate(
        **SOUND | {"topology": spines, "duration": "20ms"}, faults=faults, repair=True
    ).run
    log = {(row["to"], row["action"]): row["reason"] for row in actions(run)}
    assert log.keys() == {("s18", "avoid"), ("s19", "avoid"), ("h15", "keep")}
    assert log["h15", "keep"].startswith("it is a host's own link")
    # Of the two, it goes back to the one that loses only some.
    assert {
        row["path"][1]
        for row in run.paths(src="11.0.0.0/21", since="15ms", until="19ms").to_pylist()
        if len(row["path"]) == 3
    } == {"s18"}

    faults[1] |= {"kind": "random", "rate": 0.05}
    run = simulate(**SOUND | {"topology": spines}, faults=faults[:2], repair=True).run
    assert [(row["to"], row["action"]) for row in actions(run)] == [
        ("s18", "avoid"),
        ("s19", "keep"),
    ]
    assert len(run.flows(switch="s17", src="11.0.0.0/21", since="13ms", until="14ms")) == 8


def test_a_link_that_has_healed_is_put_back_as_it_was(simulate, before):
    fault = {
        "kind": "random",
        "link": before["h0", "h15"][1:3],
        "rate": 0.05,
        "one-way": True,
        "stop": "4ms",
    }
    run = simulate(**SOUND, faults=[fault], repair={"retry": "5ms"}).run
    moved, back = actions(run)
    assert (back["action"], back["time_ns"] - moved["time_ns"]) == ("restore", 5 * EPOCH_NS)
    assert ways(run, since="5ms", until="6ms") != before == ways(run, since="13ms")


@pytest.mark.slow
def test_one_that_has_not_is_tried_ever_more_rarely_and_then_no_more(simulate, before):
    fault = {"kind": "random", "link": before["h0", "h15"][1:3], "rate": 0.1, "one-way": True}
    keys = SOUND | {"duration": "120ms", "traffic": TRAFFIC[:1]}
    log = actions(simulate(**keys, faults=[fault], repair={"retry": "1ms"}).run)
    assert [row["action"] for row in log] == ["avoid", "restore"] * 3 + ["avoid"]
    assert [b["time_ns"] - a["time_ns"] for a, b in zip(log[::2], log[1::2], strict=False)] == [
        n * EPOCH_NS for n in (1, 4, 16)
    ]


def test_a_blackhole_in_a_blackbox_is_gone_around(simulate, before):
    cores = [f"s{n}" for n in range(32, 36)]
    keys = SOUND | {"topology": SOUND["topology"] | {"blackboxes": cores}}
    fault = {
        "kind": "blackhole",
        "switch": before["h0", "h15"][2],
        "dst": "h15",
        "start": f"{START_NS}ns",
    }
    run = simulate(**keys, faults=[fault], repair=True).run
    (moved,) = actions(run)
    assert moved["time_ns"] <= START_NS + 5 * EPOCH_NS and lost_after(run, moved["time_ns"]) == 0


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"telemetry": False}, "repair: it finds faults by the digests"),
        ({"faults": [{"kind": "down", "link": ["s16", "s24"], "reroute": "1us"}]}, "choose one"),
        ({"repair": {"loss-rate": 2}}, "repair.loss-rate"),
    ],
)
def test_what_does_not_go_with_it(keys, cause):
    with pytest.raises(hopscope.InputError, match=cause):
        hopscope.parse_scenario(SOUND | {"repair": "on"} | keys)


# Leaves s6 to s8, and spines s9 and s10.
SMALL = {"leaf-spine": {"leaves": 3, "spines": 2, "hosts": 2}, "rate": "10Gbps"}


@pytest.mark.slow
def test_a_link_that_has_come_back_is_not_left_for_its_old_losses(simulate):
    faults = [
        {"kind": "down", "link": ["s6", "s9"], "start": "2ms"},
        {"kind": "down", "link": ["s6", "s10"], "start": "6ms", "stop": "15ms"},
    ]
    keys = {"duration": "12ms", "grace": "30ms", "telemetry": {"epoch": "1ms"}, "faults": faults}
    traffic = [{"workload": "hadoop", "load": 0.25}]
    log = actions(simulate(**keys, topology=SMALL, traffic=traffic, repair={"retry": "2ms"}).run)
    second = [row for row in log if "s10" in (row["from"], row["to"])]
    assert second[-1]["action"] == "restore"
    assert max(row["time_ns"] for row in second if row["action"] == "avoid") <= 17 * EPOCH_NS


@pytest.mark.slow
def test_going_back_to_a_lossy_link_is_no_departure_from_the_routes(simulate):
    faults = [
        {"kind": "random", "link": ["s6", "s9"], "rate": 0.02, "start": "1ms"},
        {"kind": "blackhole", "switch": "s10", "dst": "h2", "start": "8ms"},
    ]
    traffic = [{"src": "h0", "dst": "h2", "size": "2MB", "limit": "500Mbps", "count": 8}]
    run = simulate(
        **SOUND | {"topology": SMALL, "traffic": traffic}, faults=faults, repair=True
    ).run
    late = run.flows(src="h0", since="13ms", until="14ms")["switch"].to_pylist()
    assert set(late) == {"s6", "s9", "s7"}
    assert not any(row["departs_at"] for row in run.paths().to_pylist())


ACROSS = [
    {"src": f"h{src}", "dst": f"h{dst}", "size": "1GB", "limit": "500Mbps", "count": 4}
    for src, dst in ((0, 2), (1, 4), (3, 0), (5, 3))
]


def test_a_dead_switch_is_left_by_all_of_its_links(simulate):
    fault = {"kind": "down", "node": "s9", "start": f"{START_NS}ns"}
    keys = SOUND | {"topology": SMALL, "traffic": ACROSS}
    run = simulate(**keys, faults=[fault], repair=True).run
    log = run.repairs().to_pylist()
    assert sorted((row["action"], row["cause"], row["from"], row["to"]) for row in log) == [
        ("avoid", "switch-down", leaf, "s9") for leaf in ("s6", "s7", "s8")
    ]
    assert lost_after(run, log[-1]["time_ns"]) == 0


def test_a_link_is_tried_again_when_the_way_around_it_dies(simulate):
    faults = [
        {"kind": "down", "link": ["s6", "s9"], "start": "1ms", "stop": "5ms"},
        {"kind": "down", "link": ["s6", "s10"], "start": "7ms"},
    ]
    keys = SOUND | {"topology": SMALL, "traffic": ACROSS, "duration": "20ms"}
    run = simulate(**keys, faults=faults, repair=True).run
    log = [(row["action"], row["to"]) for row in run.repairs().to_pylist() if row["from"] == "s6"]
    assert log == [("avoid", "s9"), ("restore", "s9"), ("avoid", "s10")]
    assert lost_after(run, 13 * EPOCH_NS) == 0
    assert len(run.flows(switch="s9", src="h0", dst="h2", since="18ms", until="19ms")) == 4


def test_two_dead_ways_are_tried_ever_more_rarely(simulate):
    faults = [{"kind": "down", "link": ["s6", spine], "start": "1ms"} for spine in ("s9", "s10")]
    keys = SOUND | {"topology": SMALL, "traffic": [{"workload": "storage", "load": 0.05}]}
    run = simulate(**keys | {"duration": "30ms"}, faults=faults, repair=True).run
    log = [row for row in run.repairs().to_pylist() if row["from"] == "s6"]
    assert 2 <= sum(row["action"] == "restore" for row in log) <= 6
