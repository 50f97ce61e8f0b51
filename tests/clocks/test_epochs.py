"""Telemetry on clocks that drift: it stays exact, and what it says of time is within its bound."""

import json
from collections import Counter

import pytest

import hopscope
from support import SCENARIOS
from support.truth import flow, packet, quietly

FAT_TREE = {"fat-tree": 4, "rate": "10Gbps"}
TRAFFIC = [
    {"workload": "storage", "load": 0.25},
    {"src": "h0", "dst": "h9", "size": "300KB", "count": 4},
]
LOSSY = {"kind": "random", "link": ["s16", "s24"], "rate": 0.03}
DRIFTING = [
    "sundial",
    "free-running",
    {"name": "free-running", "offset": "200us", "drift": "9000ppm"},
]


def scenario(clocks, **keys):
    usual = {"topology": FAT_TREE, "duration": "4ms", "traffic": TRAFFIC, "clocks": clocks}
    return usual | {"telemetry": {"epoch": "1ms"}} | keys


@pytest.mark.parametrize("clocks", DRIFTING, ids=str)
def test_flows_and_losses_are_exact_and_times_within_their_error(simulate, clocks):
    root_fails = {"kind": "down", "node": "s24", "start": "2.1ms", "stop": "2.6ms"}
    result = simulate(**scenario(clocks, faults=[LOSSY, root_fails], pfc=False))
    assert not result.beyond_their_bounds()
    totals = Counter()
    for row in result.truth("flows"):
        totals[row["switch"], *flow(row)] += row["packets"]
    assert {(r["switch"], *flow(r)): r["packets"] for r in result.run.flows().to_pylist()} == totals

    true_ns = {packet(row)[:-1]: row["time_ns"] for row in result.truth("drops")}
    lost = result.run.lost_packets().to_pylist()
    assert Counter(packet(row)[:-1] for row in lost) == Counter(true_ns.keys())
    bounded = [row for row in lost if row["time_error_ns"] is not None]
    errors = [(abs(r["time_ns"] - true_ns[packet(r)[:-1]]), r["time_error_ns"]) for r in bounded]
    assert all(error <= bound for error, bound in errors) and max(errors)[0] > 0
    assert len(bounded) > len(lost) / 2


@pytest.mark.parametrize(
    "fault", [{"step": "-3ms"}, {"step": "40us"}, {"drift": "250ppm"}], ids=str
)
def test_a_broken_root_does_not_move_the_times_of_losses(simulate, fault):
    lossy = {"kind": "random", "link": ["h0", "s16"], "rate": 0.02}
    faults = [lossy, {"kind": "clock", "node": "s24", "start": "1.7ms", **fault}]
    traffic = [{"src": "h0", "dst": "h1", "size": "9MB"}]
    result = simulate(**scenario({"replan": "2ms"}, faults=faults, traffic=traffic, duration="9ms"))
    true_ns = {packet(row)[:-1]: row["time_ns"] for row in result.truth("drops")}
    lost = result.run.lost_packets().to_pylist()
    errors = [(abs(r["time_ns"] - true_ns[packet(r)[:-1]]), r["time_error_ns"]) for r in lost]
    assert all(error <= (bound or 1000) for error, bound in errors) and errors[-1][1]
    assert any(r["time_error_ns"] is None for r in lost if r["from"] == "h0") == ("drift" in fault)


def test_a_times_error_covers_the_tags_unit(simulate):
    clocks = {"name": "free-running", "drift": 0, "offset": 0}
    result = simulate(
        **scenario(clocks, faults=[LOSSY], telemetry={"epoch": "20s"}, duration="1ms")
    )
    true_ns = {packet(row)[:-1]: row["time_ns"] for row in result.truth("drops")}
    for row in result.run.lost_packets().to_pylist():
        assert abs(row["time_ns"] - true_ns[packet(row)[:-1]]) <= row["time_error_ns"]


def test_epochs_keep_to_the_runs_time_however_far_the_root_drifts(simulate):
    clocks = {"drift": "10000ppm", "interval": "20us", "timeout": "70us"}
    flows = [{"src": "h0", "dst": "h9", "size": "200KB", "start": "199.9ms"}]
    result = simulate(**scenario(clocks, duration="200ms", traffic=flows, seed=3))
    assert result.stored_flows().keys() == result.true_flows().keys()


def misplaced(result):
    """The packets that switches counted in another epoch than that of their true time."""
    stored, true = result.stored_flows(), result.true_flows()
    counts = ((stored.get(key, [0])[0], true.get(key, [0])[0]) for key in stored | true)
    return sum(abs(a - b) for a, b in counts) // 2


def test_switches_turn_by_their_own_clocks(simulate):
    perfect, sundial, free = (
        misplaced(simulate(**scenario(scheme))) for scheme in ("perfect", "sundial", "free-running")
    )
    assert perfect == 0 and 50 * sundial < free


def test_snapshots_carry_the_bound(simulate):
    fault = {"kind": "down", "link": ["s26", "s33"], "start": "2.3ms"}
    result = simulate(**scenario("sundial", faults=[fault], traffic=[], duration="6ms"))
    table = result.run.table("clock_epochs").to_pylist()
    assert [row["epsilon_ns"] for row in table if row["node"] == "s26"] == [29, 65, 65, 29, 29, 29]
    free = simulate(**scenario("free-running", traffic=[])).run.table("clock_epochs")
    assert (
        100_000
        < min(free["epsilon_ns"].to_pylist())
        < max(free["epsilon_ns"].to_pylist())
        < 100_500
    )


def by_link(answer):
    return {(row["from"], row["to"]): row for row in answer.to_pylist()}


def test_a_delay_is_the_wire_and_the_queue(simulate):
    keys = {"topology": {"star": 3, "rate": "10Gbps"}, "duration": "1ms", "cc": "none"}
    traffic = [{"incast": 2, "size": "50KB", "dst": "h2"}]
    run = simulate(**keys, traffic=traffic).run
    delays = by_link(run.delays())
    frame_ns = (14 + 20 + 12 + 8 + 12 + 1000 + 4 + 24) * 0.8
    assert delays["h0", "s3"]["least_ns"] == pytest.approx(1000 + frame_ns, abs=1)
    assert delays["s3", "h2"]["most_ns"] == pytest.approx(1000 + 51 * frame_ns, abs=30)
    assert delays["s3", "h2"]["mean_ns"] == pytest.approx(1000 + 26 * frame_ns, abs=30)
    assert (delays["s3", "h2"]["packets"], delays["s3", "h2"]["bound_ns"]) == (100, 1)
    assert by_link(run.delays(link="h0:s3")).keys() == {("h0", "s3")}


@pytest.mark.parametrize("clocks", DRIFTING, ids=str)
def test_delays_are_within_their_bounds(simulate, clocks):
    """One packet at a time, so that only a sync message can ever be in its way."""
    pairs = [(a, (a + 5) % 16) for a in range(16)] * 8
    traffic = [
        {"src": f"h{a}", "dst": f"h{b}", "size": 900, "start": f"{30 * n + 20}us"}
        for n, (a, b) in enumerate(pairs)
    ]
    true, measured = (
        by_link(simulate(**scenario(scheme, traffic=traffic)).run.delays())
        for scheme in ("perfect", clocks)
    )
    assert true.keys() == measured.keys()
    errors = [
        (abs(row["least_ns"] - true[link]["least_ns"]), row["bound_ns"])
        for link, row in measured.items()
    ]
    assert all(error <= bound + 1 for error, bound in errors)
    assert max(errors)[0] > max(bound for _, bound in errors) / 10
    assert (max(bound for _, bound in errors) < 100) == (clocks == "sundial")


def test_a_delay_has_no_value_where_a_clock_has_no_bound(simulate):
    fault = {"kind": "clock", "node": "s20", "step": "5us", "start": "2.5ms"}
    run = simulate(**scenario("sundial", faults=[fault])).run
    rows, warning = quietly(run.delays)
    assert all(row["complete"] != ("s20" in (row["from"], row["to"])) for row in rows)
    assert min(row["least_ns"] for row in rows) > 900 and "a clock had no bound" in warning
    assert {row["least_ns"] for row in quietly(run.delays, switch="s20", since="3ms")[0]} == {None}


@pytest.mark.parametrize("offset", ["100us", "900us"])
def test_skew_is_not_taken_for_a_fault(simulate, offset):
    clocks = {"name": "free-running", "offset": offset}
    sound = simulate(**scenario(clocks)).run
    assert quietly(sound.paths, notable=True)[0] == quietly(sound.diagnose)[0] == []
    lossy = simulate(**scenario(clocks, faults=[LOSSY], pfc=False, seed=2)).run
    assert {row["cause"] for row in quietly(lossy.diagnose)[0]} == {"random"}
    hole = {"kind": "blackhole", "switch": "s20", "dst": "h9", "start": "600us", "stop": "3.7ms"}
    holed = simulate(**scenario(clocks, faults=[hole], pfc=False)).run
    assert [(row["cause"], row["nodes"]) for row in quietly(holed.diagnose)[0]] == [
        ("blackhole", ["s20"])
    ]
    ends = {
        (r["src_host"], r["dst_host"]) for r in quietly(holed.paths)[0] if r["state"] == "blackhole"
    }
    assert {dst for _, dst in ends} == {"h9"}


def test_a_chosen_time_is_only_as_sharp_as_the_clocks(simulate):
    run = simulate(**scenario("free-running", faults=[LOSSY])).run
    assert "may be off by up to 100." in quietly(run.flows, since="1ms", until="2ms")[1]
    rows, warning = quietly(run.loss, since="1ms")
    assert not all(row["complete"] for row in rows) and "on its other side" in warning
    assert all(row["complete"] for row in run.loss().to_pylist())


def test_a_run_repeats_from_its_manifest(tmp_path):
    first = hopscope.simulate(SCENARIOS / "clocks.yaml", tmp_path / "a")
    again = hopscope.simulate(first.manifest.scenario, tmp_path / "b")
    for table in ("clock_samples", "clock_plans", "link_delays", "flows"):
        assert first.table(table) == again.table(table)


def test_the_commands(cli, tmp_path):
    changes = ("--set", "traffic=[{src: h0, dst: h5, size: 1MB}]")
    assert (
        "clock bounds up to 103 ns"
        in cli("sim", SCENARIOS / "clocks.yaml", "-o", "run", *changes).stdout
    )
    shown = cli("clock", "show", "run").stdout
    assert all(words in shown for words in ("over time", "by depth", "s26:s33", "pod3"))
    assert len(json.loads(cli("clock", "show", "run", "--format", "json").stdout)) == 1000
    failures = json.loads(cli("clock", "show", "run", "--by", "failure", "--format", "json").stdout)
    assert [row["kind"] for row in failures] == ["link", "domain", "root"]
    assert "give or take" in cli("delays", "run").stdout
    cli("sim", SCENARIOS / "clocks.yaml", "-o", "perfect", *changes, "--set", "clocks=perfect")
    assert "were perfect" in cli("clock", "show", "perfect", status=2).stderr
