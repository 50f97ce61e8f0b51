"""Sundial in ns-3: its bound against the true offsets, and what failures do to it."""

import random
from collections import Counter

import pytest
from scapy.utils import rdpcap

import hopscope
from hopscope.api.clocks.planning import as_topology
from hopscope.layers import Sync
from support.clock_fabrics import plan_of, random_topology
from support.truth import quietly

FAT_TREE = {"fat-tree": 4}
ROWS = {row["node"]: row for row in plan_of(FAT_TREE)}
(ROOT,), (BACKUP_ROOT,) = (
    [node for node, row in ROWS.items() if row["role"] == role] for role in ("root", "backup-root")
)
# A switch two steps or more below the root, with a child.
MIDDLE = next(row["parent"] for row in ROWS.values() if row["depth"] == 3 and row["protected"])


@pytest.fixture
def sundial(simulate):
    """Whatever else a test asks, no clock is ever beyond its bound, but for the `broken` ones;
    and each outage is put down to some failure."""

    def run(*faults, clocks=(), broken=(), **keys):
        usual = {"topology": FAT_TREE, "duration": "5ms", "telemetry": False, "faults": faults}
        result = simulate(**usual | keys, clocks={"replan": "2ms", "every": "50us", **dict(clocks)})
        result.beyond = result.beyond_their_bounds()
        assert {node for _, node in result.beyond} <= set(broken)
        outages = [
            row for row in result.run.table("clock_outages").to_pylist() if not row["cut_off"]
        ]
        failures, _ = quietly(result.run.clocks, by="failure")
        assert sum(row["silent_ns"] for row in failures) == sum(
            row["stop_ns"] - row["start_ns"] for row in outages
        )
        return result

    return run


def rows(result, by, **filters):
    return result.run.clocks(by=by, **filters).to_pylist()


def events(result, event):
    table = result.run.table("clock_events").to_pylist()
    return {row["node"]: row["time_ns"] for row in table if row["event"] == event}


def plan(result, number):
    table = result.run.table("clock_plans").to_pylist()
    return {row["node"]: row for row in table if row["plan"] == number}


def uplink(node, key="parent"):
    return [ROWS[node][key], node]


def test_at_depth_5_an_idle_fabric_has_43_ns(sundial):
    result = sundial(duration="30ms")
    by_depth = {row["depth"]: row["most_ns"] for row in rows(result, "depth")}
    assert {depth: round(ns) for depth, ns in by_depth.items()} == {
        0: 0,
        **{depth: 5 * depth + 18 for depth in range(1, 7)},
    }
    assert by_depth[5] < 43.1 and not len(result.run.table("clock_events"))
    # The bound is not idle: oscillators and timestamps use most of it.
    assert max(row["offset_ps"] for row in result.truth("clocks")) > 15_000


def test_load_adds_what_a_message_waits_behind_one_frame_a_hop(sundial):
    slow = FAT_TREE | {"rate": "1Gbps"}
    traffic = [{"all-to-all": "all", "size": "100KB"}]
    idle, busy = (
        rows(sundial(topology=slow, traffic=offered, grace=0), "time", steps=1)[0]["most_ns"]
        for offered in ([], traffic)
    )
    assert idle + 1 < busy < idle + 6 * 2 * 9 * 0.2  # a frame takes 9 us, and each 0.2 ns of drift


def test_a_dead_link_is_left_within_three_intervals(sundial):
    result = sundial({"kind": "down", "link": uplink(MIDDLE), "start": "1ms"})
    below = {MIDDLE}
    for _ in range(6):
        below |= {node for node, row in ROWS.items() if row["parent"] in below}
    (failure,) = rows(result, "failure")
    assert (failure["kind"], set(failure["what"].split(":"))) == ("link", set(uplink(MIDDLE)))
    assert events(result, "timed-out").keys() == below and failure["nodes"] == len(below)
    assert 265_000 < failure["longest_ns"] < 280_000 and failure["complete"]
    assert (failure["time_ns"], failure["replanned_ns"]) == (1_000_000, 3_000_000)
    assert plan(result, 1)[MIDDLE]["parent"] != ROWS[MIDDLE]["parent"]
    on_backup = [row["on_backup"] for row in rows(result, "time", steps=5)]
    assert on_backup[0] == on_backup[-1] == 0 < on_backup[1] == on_backup[2]


def test_the_backup_root_takes_over_after_both_timeouts(sundial):
    result = sundial({"kind": "down", "node": ROOT, "start": "1ms"})
    last_heard_ns = 990_000 + 1_000
    assert events(result, "elected") == {
        BACKUP_ROOT: pytest.approx(last_heard_ns + 365_000, abs=200)
    }
    (failure,) = rows(result, "failure")
    assert (failure["kind"], failure["what"], failure["nodes"]) == ("root", ROOT, len(ROWS) - 1)
    assert 73 < failure["most_ns"] <= 5 * max(row["backup_depth"] for row in ROWS.values()) + 75
    assert rows(result, "time", since="1.5ms", steps=1)[0]["roots"] == [BACKUP_ROOT]


def test_the_backup_root_does_not_take_over_when_only_its_link_dies(sundial):
    result = sundial({"kind": "down", "link": uplink(BACKUP_ROOT), "start": "1ms"})
    assert BACKUP_ROOT in events(result, "timed-out") and not events(result, "elected")


def test_a_backup_root_that_is_cut_off_does_not_become_the_root(sundial):
    faults = [{"kind": "down", "node": ROOT, "start": "1ms", "stop": "1.5ms"}]
    first = sundial(*faults)
    (spare,) = (node for node, row in plan(first, 1).items() if row["role"] == "backup-root")
    faults.append({"kind": "down", "node": spare, "start": "4ms"})
    result = sundial(*faults, duration="7ms")
    assert spare in events(result, "elected") and plan(result, 2)[BACKUP_ROOT]["role"] == "root"


def test_without_backups_the_bound_grows_until_the_new_plan(sundial):
    first = plan(sundial(clocks={"backups": False}, duration="1us"), 0)
    node = next(node for node, row in first.items() if row["depth"] == 2 and node[0] == "s")
    fault = {"kind": "down", "link": [node, first[node]["parent"]], "start": "1ms"}
    (failure,) = rows(sundial(fault, clocks={"backups": False}), "failure")
    assert 400 < failure["most_ns"] < 460 and failure["protected_nodes"] == 0


def test_a_plan_that_ignores_a_domain_does_not_survive_it(sundial):
    shape = {"leaf-spine": {"leaves": 4, "spines": 4, "hosts": 1}}
    blind = {row["node"]: row for row in plan_of(shape)}
    node = next(n for n, row in blind.items() if row["depth"] == 2 and row["protected"])
    shape["domains"] = {"d": [blind[node]["parent"], blind[node]["backup_parent"]]}
    fault = {"kind": "down", "domain": "d", "start": "1ms"}
    heeded, ignored = (
        rows(sundial(fault, topology=shape, clocks={"domains": choice}), "failure")[0]
        for choice in (True, False)
    )
    assert (heeded["kind"], heeded["what"]) == ("domain", "d")
    assert (heeded["protected_most_ns"] or 0) < 100 < 400 < ignored["protected_most_ns"]


def test_a_link_that_loses_all_and_keeps_its_carrier_is_avoided(sundial):
    fault = {"kind": "random", "link": uplink(MIDDLE), "rate": 1, "start": "1ms"}
    result = sundial(fault, duration="8ms")
    (failure,) = rows(result, "failure")
    assert failure["kind"] == "silence" and failure["nodes"] > 1
    assert ROWS[MIDDLE]["parent"] not in map(
        plan(result, 1)[MIDDLE].get, ("parent", "backup_parent")
    )
    assert not plan(result, 2)


def test_a_hosts_only_link_is_kept_though_it_was_silent(sundial):
    fault = {"kind": "random", "link": uplink("h0"), "rate": 1, "start": "1ms", "stop": "2ms"}
    result = sundial(fault)
    assert plan(result, 1)["h0"]["parent"] == ROWS["h0"]["parent"]
    assert rows(result, "time", node="h0", since="3ms", steps=1)[0]["most_ns"] < 50


def test_a_switch_that_comes_back_joins_again(sundial):
    result = sundial({"kind": "down", "node": ROOT, "start": "1ms", "stop": "4ms"}, duration="8ms")
    assert plan(result, 1)[ROOT]["depth"] is None and plan(result, 2)[ROOT]["protected"]
    (end,) = rows(result, "time", since="6.5ms", steps=1)
    assert end["cut_off"] == 0 and end["most_ns"] < 60 and len(end["roots"]) == 1


def verdicts(result):
    """What the controller named, and whom its last plan leaves out."""
    failures, warning = quietly(result.run.clocks, by="failure")
    assert "broken or in dispute" in warning
    last = plan(result, max(result.run.table("clock_plans")["plan"].to_pylist()))
    evicted = {node for node, row in last.items() if row["role"] == "evicted"}
    return [(row["kind"], row["what"]) for row in failures], evicted


def check_all_others_end_in_step(result, evicted, since):
    (end,), _ = quietly(result.run.clocks, since=since, steps=1)
    assert end["unbounded"] == len(evicted) and end["most_ns"] < 60 and len(end["roots"]) == 1


@pytest.mark.parametrize("node", [MIDDLE, BACKUP_ROOT, "h5"])
@pytest.mark.parametrize(
    "fault",
    [{"step": "-1us"}, {"drift": "2000ppm"}, {"drift": "2000ppm", "start": "1.045ms"}],
    ids=str,
)
def test_a_broken_clock_is_found_at_the_next_message_and_harms_no_other(sundial, node, fault):
    result = sundial({"kind": "clock", "node": node, "start": "1ms", **fault}, broken=[node])
    assert events(result, "evicted").keys() == {node}
    assert result.beyond and all(1_000_000 <= found <= 1_100_000 for found, _ in result.beyond)
    assert verdicts(result) == ([("clock", node)], {node})
    assert plan(result, 1)[ROOT]["role"] == "root"


def test_a_clock_that_is_a_little_off_is_named_at_once_or_under_a_second_root(sundial):
    """Which, depends on where its own and the roots' oscillators lie within their tolerance."""
    seen = Counter()
    for node in (MIDDLE, BACKUP_ROOT, "s29", "s35", "h5", "h12"):
        fault = {"kind": "clock", "node": node, "start": "1ms", "drift": "-330ppm"}
        result = sundial(fault, broken=[node], duration="9ms")
        (*before, last), evicted = verdicts(result)
        assert (last, evicted) == (("clock", node), {node})
        assert before in ([], [("dispute", f"{node}, {ROOT}")])
        check_all_others_end_in_step(result, {node}, since="8ms")
        seen[len(before)] += 1
    assert seen.keys() == {0, 1}


@pytest.mark.parametrize("topology", [FAT_TREE, {"star": 8}], ids=str)
def test_two_broken_hosts_are_not_taken_for_a_broken_root(sundial, topology):
    faults = [
        {"kind": "clock", "node": "h3", "step": "1us", "start": "1ms"},
        {"kind": "clock", "node": "h5", "drift": "5000ppm", "start": "2ms"},
    ]
    result = sundial(*faults, broken=["h3", "h5"], topology=topology)
    assert verdicts(result) == ([("clock", "h3"), ("clock", "h5")], {"h3", "h5"})
    check_all_others_end_in_step(result, {"h3", "h5"}, since="4ms")


@pytest.mark.parametrize(
    "fault", [{"step": "2us"}, {"step": "-2us"}, {"drift": "3000ppm"}], ids=str
)
def test_a_root_that_is_far_off_is_left_at_once_and_evicted(sundial, fault):
    result = sundial({"kind": "clock", "node": ROOT, "start": "1ms", **fault}, broken=ROWS)
    assert verdicts(result) == ([("clock", ROOT)], {ROOT})
    assert max(result.beyond)[0] <= events(result, "elected")[BACKUP_ROOT] + 60_000 < 1_400_000
    check_all_others_end_in_step(result, {ROOT}, since="3.2ms")


@pytest.mark.parametrize(("step", "clocks"), [("-100us", {}), ("-3ms", {"root": ROOT})])
def test_a_root_that_jumps_far_back_falls_silent_and_no_link_is_blamed(sundial, step, clocks):
    fault = {"kind": "clock", "node": ROOT, "start": "1ms", "step": step}
    result = sundial(fault, broken=ROWS, clocks=clocks)
    assert verdicts(result) == ([("silent-root", ROOT)], set())
    assert max(result.beyond)[0] <= 1_400_000
    (end,), _ = quietly(result.run.clocks, since="3.5ms", steps=1)
    assert end["roots"] == [BACKUP_ROOT] and end["most_ns"] < 60


def test_an_elected_root_that_jumps_far_back_gets_no_link_blamed_either(sundial):
    faults = [
        {"kind": "down", "node": ROOT, "start": "1ms"},
        {"kind": "clock", "node": BACKUP_ROOT, "start": "2ms", "step": "-3ms"},
    ]
    result = sundial(*faults, broken=ROWS)
    assert verdicts(result) == ([("root", ROOT), ("silent-root", BACKUP_ROOT)], set())
    (end,), _ = quietly(result.run.clocks, since="3.5ms", steps=1)
    assert end["roots"] not in ([], [BACKUP_ROOT]) and end["most_ns"] < 60


@pytest.mark.parametrize("root_fails", ["1ms", "4ms"])
def test_a_root_that_fails_before_or_after_two_clocks_break_is_not_blamed(sundial, root_fails):
    faults = [
        {"kind": "clock", "node": "h8", "step": "2us", "start": "2ms"},
        {"kind": "clock", "node": "h3", "drift": "3000ppm", "start": "3ms"},
        {"kind": "down", "node": ROOT, "start": root_fails},
    ]
    result = sundial(*faults, broken=["h3", "h8"], clocks={"replan": "5ms"}, duration="8ms")
    named, evicted = verdicts(result)
    assert sorted(named) == [("clock", "h3"), ("clock", "h8"), ("root", ROOT)]
    assert evicted == {"h3", "h8"}


def test_a_broken_clock_has_the_reach_of_those_that_it_silenced(sundial):
    late = {"kind": "clock", "node": ROOT, "start": "1ms", "step": "-50us"}
    (failure,), _ = quietly(sundial(late, broken=ROWS).run.clocks, by="failure")
    assert (failure["kind"], failure["nodes"], failure["complete"]) == (
        "clock",
        len(ROWS) - 1,
        True,
    )
    early = {"kind": "clock", "node": ROWS["h8"]["parent"], "start": "1ms", "step": "200us"}
    (failure,), _ = quietly(sundial(early, broken=ROWS).run.clocks, by="failure")
    assert failure["nodes"] >= 2 and not failure["complete"]


@pytest.mark.parametrize("earlier", [[], [{"kind": "down", "node": "h0", "start": "1ms"}]])
def test_a_message_lost_just_before_a_failure_leaves_it_its_reach(sundial, earlier):
    """One is sent at 3,600 us. To miss it alone is no outage."""
    link = uplink(MIDDLE)
    lost = {"kind": "random", "link": link, "rate": 1, "start": "3560us", "stop": "3640us"}
    down = {"kind": "down", "link": link, "start": "3650us"}
    *_, alone = rows(sundial(*earlier, down, clocks={"replan": "9ms"}), "failure")
    *others, failure = rows(sundial(*earlier, lost, down, clocks={"replan": "9ms"}), "failure")
    assert failure["nodes"] == alone["nodes"] > 1
    assert [row["nodes"] for row in others] == [0] * len(earlier)


def test_a_backup_link_that_falls_silent_is_avoided_by_the_same_plan(sundial):
    link = uplink(MIDDLE, "backup_parent")
    faults = [
        {"kind": "down", "node": ROOT, "start": "1ms"},
        {"kind": "random", "link": link, "rate": 1, "start": "2ms"},
    ]
    result = sundial(*faults, duration="7ms")
    _, silence = rows(result, "failure")
    assert (silence["kind"], set(silence["what"].split(":"))) == ("silence", set(link))
    assert 1_900_000 < silence["time_ns"] <= 2_010_000 and silence["replanned_ns"] == 3_000_000
    assert not plan(result, 2)


@pytest.mark.parametrize("seed", range(12))
def test_a_root_that_is_a_little_off_gets_no_sound_node_evicted(sundial, seed):
    fault = {"kind": "clock", "node": "s12", "start": "1ms", "drift": f"{110 + 20 * seed}ppm"}
    shape = {"leaf-spine": {"leaves": 4, "spines": 2, "hosts": 2}}
    keys = {"topology": shape, "seed": seed, "duration": "30ms", "clocks": {"root": "s12"}}
    result = sundial(fault, broken=as_topology(shape).names, **keys)
    if complaints := events(result, "invalid") | events(result, "evicted"):
        assert verdicts(result)[1] <= {"s12"}
        replanned_ns = plan(result, 1)["s12"]["time_ns"]
        assert replanned_ns <= min(complaints.values()) + 2_000_000 + 500_000
        assert {node for time_ns, node in result.beyond if time_ns > replanned_ns + 50_000} <= {
            "s12"
        }
        check_all_others_end_in_step(result, verdicts(result)[1], since="29ms")
    else:  # its oscillator was slow to begin with, and is still within the tolerance of all others
        assert not result.beyond


def test_nodes_that_an_evicted_root_leaves_without_time_give_no_bound(sundial):
    fault = {"kind": "clock", "node": "s36", "start": "1ms", "drift": "291ppm"}
    names = as_topology("hpcc-testbed").names
    result = sundial(fault, broken=names, topology="hpcc-testbed", duration="9ms")
    assert max(result.beyond)[0] <= plan(result, 1)["s36"]["time_ns"] + 50_000
    assert quietly(result.run.clocks, since="8ms", steps=1)[0][0]["unbounded"] == 19


def test_a_timeout_that_load_can_outlast_is_warned_of(sundial):
    keys = {"topology": FAT_TREE | {"rate": "1Gbps"}, "traffic": [{"incast": 2, "size": 1}]}
    assert not sundial(**keys).run.manifest.notes
    (note,) = sundial(**keys, payload=9000).run.manifest.notes
    assert "past their timeout" in note


def test_a_cold_start_is_bounded_too(sundial):
    first, *_, last = rows(sundial(clocks={"offset": "10ms"}), "time")
    assert first["most_ns"] > 20e6 and last["most_ns"] < 50


def test_long_links_count_for_more_than_a_hop(sundial):
    clocks = {"interval": "2ms", "replan": "20ms", "drift": "1000ppm", "hop": "1ns"}
    result = sundial(topology=FAT_TREE | {"delay": "300us"}, clocks=clocks, duration="40ms")
    assert not len(result.run.table("clock_events"))


def random_faults(topology, dice, count, until_us):
    for _ in range(count):
        link = dice.choice(topology.links)
        start = dice.randrange(until_us * 1000)
        span = {"start": f"{start}ns", "stop": f"{start + dice.randrange(1000, 3_000_000)}ns"}
        yield span | dice.choice(
            [
                {"kind": "down", "link": [link.a, link.b], "one-way": dice.random() < 0.3},
                {"kind": "random", "link": [link.a, link.b], "rate": dice.random()},
                {"kind": "down", "node": dice.choice(topology.switches)},
                {"kind": "down", "domain": dice.choice(list(topology.domains))},
            ]
        )


@pytest.mark.parametrize(
    "seed", [*range(16), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(16, 200))]
)
def test_the_bound_holds_through_concurrent_failures(sundial, seed):
    topology = as_topology(FAT_TREE) if seed % 2 else random_topology(seed, 10, 12, 3, hosts=6)
    faults = random_faults(topology, random.Random(seed), 40, until_us=10_000)
    clocks = {"replan": "700us"} | (
        {"name": "ptp", "interval": "200us", "recovery": "1ms"} if seed % 8 == 7 else {}
    )
    traffic = [{"workload": "storage", "load": 0.02}] * (seed % 4 == 1)
    result = sundial(
        *faults,
        topology=topology,
        clocks=clocks,
        seed=seed,
        duration="16ms",
        grace=0,
        traffic=traffic,
        pfc=False,
    )
    assert len(rows(result, "failure")) > 5 and not events(result, "invalid") | events(
        result, "evicted"
    )
    (end,) = rows(result, "time", since="15ms", steps=1)
    assert len(end["roots"]) == 1 and end["cut_off"] == end["on_backup"] == 0


@pytest.mark.parametrize(
    "seed", [*range(6), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(6, 100))]
)
def test_nothing_sound_is_blamed_among_concurrent_failures(sundial, seed):
    topology = as_topology(FAT_TREE) if seed % 2 else random_topology(seed, 10, 12, 3, hosts=6)
    dice = random.Random(seed)
    faults = list(random_faults(topology, dice, 4, until_us=10_000))
    lossy = {frozenset(fault["link"]) for fault in faults if fault["kind"] == "random"}
    broken = dice.sample(topology.names, 2)
    for node in broken:
        step, start = dice.choice(["2us", "200us", "-50us", "-300us"]), dice.randrange(10_000)
        faults.append({"kind": "clock", "node": node, "step": step, "start": f"{start}us"})
    keys = {"topology": topology, "seed": seed, "duration": "14ms", "clocks": {"replan": "3ms"}}
    failures, _ = quietly(sundial(*faults, broken=topology.names, **keys).run.clocks, by="failure")
    assert failures
    for row in failures:
        assert row["kind"] not in ("clock", "silent-root") or row["what"] in broken
        assert row["kind"] != "silence" or frozenset(row["what"].split(":")) in lossy


def test_fifty_failures_on_931_devices(sundial):
    """Each strikes the first plan's tree, and a new plan comes before the next."""
    shape, dice = {"fat-tree": 14}, random.Random(1)
    first = [row for row in plan_of(shape) if row["protected"]]
    (root,) = (row["node"] for row in first if row["role"] == "root")
    # The last two pods fail whole, so nothing else is taken from them.
    topology = as_topology(shape)
    doomed = {topology.names[n] for name in ("pod12", "pod13") for n in topology.domain(name).nodes}
    members = [row for row in first if row["parent"] and not doomed & {row["node"], row["parent"]}]
    chosen = dice.sample(members, 47)
    links = [{"link": [row["parent"], row["node"]]} for row in chosen[:24]]
    others = [
        *({"node": row["node"]} for row in chosen[24:]),
        {"domain": "pod12"},
        {"domain": "pod13"},
    ]
    targets = [*links, {"node": root}, *dice.sample(others, 25)]
    faults = [
        {"kind": "down", "start": f"{2000 * n + dice.randrange(500)}us", **target}
        for n, target in enumerate(targets, start=1)
    ]
    clocks = {"replan": "1ms", "every": "500us"}
    result = sundial(
        *faults,
        topology=shape,
        clocks=clocks,
        duration="103ms",
        telemetry={"enabled": False, "epoch": "1s"},
    )

    failures = rows(result, "failure")
    assert Counter(row["kind"] for row in failures) == {
        "link": 24,
        "switch": 23,
        "domain": 2,
        "root": 1,
    }
    assert sum(row["protected_nodes"] > 0 for row in failures) >= 25
    plans = result.run.table("clock_plans").to_pylist()
    for number, failure in enumerate(failures):
        batch = plans[931 * number : 931 * (number + 1)]
        most_ns = 5 * max(row["backup_depth"] for row in batch if row["protected"]) + 75
        span = {"since": batch[0]["time_ns"], "until": failure["replanned_ns"]}
        assert rows(result, "time", steps=1, **span)[0]["protected_most_ns"] <= most_ns
        assert batch[0]["time_ns"] < failure["time_ns"] and failure["complete"]


def test_ptp_must_always_allow_for_an_outage_that_it_cannot_see(sundial):
    keys = {"duration": "5s", "telemetry": {"enabled": False, "epoch": "1s"}}
    result = sundial(clocks={"name": "ptp", "every": "10ms"}, **keys)
    most_us = [round(row["most_ns"] / 1000) for row in rows(result, "depth")]
    assert most_us == [0, 400, 800, 800, 800]


def test_a_watched_node_has_its_whole_sawtooth(sundial):
    syncs = sundial(clocks={"watch": [MIDDLE]}).run.table("clock_syncs").to_pylist()
    assert len(syncs) == 56 and {row["node"] for row in syncs} == {MIDDLE}
    assert {(round(row["before_ns"]), round(row["after_ns"])) for row in syncs[1:]} == {(28, 10)}


def test_messages_are_on_the_wire(sundial):
    run = sundial(pcap=[uplink("h0")], duration="1ms").run
    (capture,) = (run.folder / "captures").iterdir()
    frames = rdpcap(str(capture))
    assert len(frames) == 12 and {(len(frame), frame[Sync].depth) for frame in frames} == {(60, 1)}
    assert [frame[Sync].round for frame in frames] == list(range(1, 13))
    assert {round(frame[Sync].epsilon_ps / 1000) for frame in frames} == {5}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"clocks": "atomic"}, "should be 'perfect', 'free-running', 'sundial' or 'ptp'"),
        ({"clocks": {"name": "free-running", "interval": "1ms"}}, "clocks.interval: unknown key"),
        ({"clocks": {"drift": 100}}, "parts per million"),
        ({"clocks": {"timeout": "90us"}}, "longer than the interval"),
        ({"clocks": {"replan": "100us"}}, "at least the two timeouts together, 365us"),
        ({"clocks": {"root": "h0"}}, "clocks.root: h0 is a host"),
        ({"clocks": {"every": "1us"}, "duration": "10s"}, "samples are over the limit"),
        ({"clocks": "sundial", "topology": FAT_TREE | {"rate": "10Mbps"}}, "`interval` to 672us"),
        ({"clocks": "sundial", "topology": FAT_TREE | {"delay": "50us"}}, "raise `election`"),
        ({"faults": [{"kind": "clock", "node": "h0", "step": "1us"}]}, "only `clocks: sundial`"),
        ({"clocks": "sundial", "faults": [{"kind": "clock", "node": "h0"}]}, "`drift` or a `step`"),
        ({"faults": [{"kind": "down"}]}, "one of `link`, `node` and `domain`"),
        ({"faults": [{"kind": "down", "domain": "pod9"}]}, "unknown domain 'pod9'"),
        ({"faults": [{"kind": "down", "node": "s16", "one-way": True}]}, "goes with `link`"),
    ],
)
def test_settings_that_cannot_work_are_refused(tmp_path, keys, message):
    with pytest.raises(hopscope.InputError, match=message):
        hopscope.simulate({"topology": FAT_TREE, "duration": "1ms"} | keys, tmp_path / "run")
    assert not (tmp_path / "run").exists()
