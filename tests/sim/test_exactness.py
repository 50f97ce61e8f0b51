"""With sketches sized for the load, what is decoded is what happened."""

from collections import Counter

import pytest

from support.truth import quietly

FAT_TREE = {"fat-tree": 4, "rate": "10Gbps"}
TRAFFIC = [
    {"workload": "storage", "load": 0.25},
    {"incast": 6, "size": "30KB", "every": "700us"},
    {"src": "h0", "dst": "h9", "size": "300KB", "count": 4},
]
WINDOW = {"start": "600us", "stop": "1.7ms"}
FAULTS = {
    "random": {"kind": "random", "link": ["s16", "s24"], "rate": 0.03, "start": "100us"},
    "blackhole": {"kind": "blackhole", "switch": "s20", "dst": "h9", **WINDOW},
    "pipeline": {"kind": "loop", "switch": "s20", "dst": "h9", "start": "600us", "stop": "15ms"},
    "down": {"kind": "down", "link": ["s20", "s28"], **WINDOW},
}
SEEDS = [*range(1, 5), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(5, 41))]


def scenario(seed, **keys):
    telemetry = {"epoch": "1ms", "losses": 2048}
    usual = {"topology": FAT_TREE, "duration": "2ms", "traffic": TRAFFIC, "telemetry": telemetry}
    return usual | {"seed": seed} | keys


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("reason", FAULTS)
def test_under_each_kind_of_fault(simulate, reason, seed):
    # Without PFC, since a loop can deadlock it for longer than these short epochs.
    result = simulate(**scenario(seed, faults=[FAULTS[reason]], pfc=reason != "pipeline"))
    assert {drop["reason"] for drop in result.truth("drops")} == {reason}
    result.check_exact()
    assert result.run.fct().to_pylist()[-1]["unfinished"] == 0


@pytest.mark.parametrize("seed", SEEDS)
def test_under_congestion_loss(simulate, seed):
    result = simulate(**scenario(seed, pfc=False, buffer="40KB"))
    drops = result.truth("drops")
    assert {drop["reason"] for drop in drops} == {"buffer"}
    result.check_exact()
    counted = {(p["switch"], p["peer"]): p["drop_buffer"] for p in result.run.ports().to_pylist()}
    assert +Counter(counted) == Counter((drop["from"], drop["to"]) for drop in drops)


@pytest.mark.parametrize("seed", SEEDS)
def test_with_all_faults_at_once_and_default_sizes(simulate, seed):
    faults = [FAULTS[reason] | {"stop": "900us"} for reason in ("random", "blackhole", "down")]
    faults.append({"kind": "loop", "switch": "s16", "dst": "h12", "stop": "100us"})
    simulate(**scenario(seed, faults=faults, telemetry={}, pfc=False)).check_exact()


def test_default_sizes_hold_a_dead_links_losses_on_a_small_fabric(simulate):
    down = {"kind": "down", "link": ["s16", "s24"]}
    traffic = [{"workload": "storage", "load": 0.3}]
    result = simulate(topology=FAT_TREE, duration="8ms", grace=0, traffic=traffic, faults=[down])
    assert max(result.run.loss()["lost"].to_pylist()) > 1000
    result.check_exact()


def test_random_loss_and_blackholes_are_silent_and_a_loop_is_not(simulate):
    result = simulate(**scenario(1, faults=list(FAULTS.values())[:2]))
    ports = result.run.ports().to_pylist()
    assert not any(port[key] for port in ports for key in port if key.startswith("drop"))
    looped = simulate(**scenario(1, faults=[FAULTS["pipeline"]], pfc=False))
    expired = sum(port["drop_ttl"] for port in looped.run.ports().to_pylist())
    assert expired == len(looped.truth("drops"))
    assert {row["ttl"] for row in looped.run.lost_packets().to_pylist()} == {1}


def test_a_fault_keeps_to_its_link_its_direction_and_its_time(simulate):
    fault = {"kind": "random", "link": ["s24", "s16"], "rate": 0.2, "one-way": True, **WINDOW}
    lost = simulate(**scenario(1, faults=[fault])).run.lost_packets().to_pylist()
    assert {(row["from"], row["to"]) for row in lost} == {("s24", "s16")}
    assert 500_000 < lost[0]["time_ns"] < lost[-1]["time_ns"] < 1_700_000


def test_totals_count_a_flow_once_even_when_a_loop_brings_it_back(simulate):
    loop = {"kind": "loop", "switch": "s16", "dst": "h9", "stop": "20us"}
    flow = {"src": "h0", "dst": "h9", "size": "50KB"}
    run = simulate(topology=FAT_TREE, duration="1ms", traffic=[flow], faults=[loop]).run
    (entered,) = run.flows(top=5, src="h0").to_pylist()
    (seen,) = run.flows(switch="s16", src="h0").to_pylist()
    assert entered["packets"] == 50 + run.flow_times()["resent_packets"][0].as_py()
    assert seen["packets"] > entered["packets"]


def test_the_last_queue_before_a_host_without_a_meter_is_covered(simulate):
    topology = {
        "hosts": ["a", "b", "c", {"name": "plain", "meter": False}],
        "switches": ["s"],
        "links": [[host, "s"] for host in ("a", "b", "c", "plain")],
    }
    incast = {"incast": 3, "size": "200KB", "dst": "plain"}
    result = simulate(topology=topology, duration="1ms", traffic=[incast], pfc=False, buffer="30KB")
    result.check_exact()
    rows, warning = quietly(result.run.loss)
    assert [(row["from"], row["to"]) for row in rows] == [("s", "plain")]
    assert "uncovered: plain" in warning


@pytest.mark.parametrize("bypass", [False, True])
def test_what_the_acl_denies_is_no_loss(simulate, bypass):
    rule = {"switch": "s20", "src": "h0", "dst": "11.0.9.0/24", "proto": "udp", "bypass": bypass}
    result = simulate(
        **scenario(1, acl=[rule], faults=[FAULTS["random"] | {"link": ["h3", "s17"]}])
    )
    drops = Counter(drop["reason"] for drop in result.truth("drops"))
    links = result.run.loss().to_pylist()
    assert sum(link["lost"] for link in links) == drops["random"] > 0
    assert sum(port["drop_acl"] for port in result.run.ports().to_pylist()) == drops["pipeline"] > 0
    intended = sum(result.run.table("link_epochs")["intended"].to_pylist())
    assert intended == (0 if bypass else drops["pipeline"])


def test_filters_select_what_the_truth_has(simulate):
    result = simulate(**scenario(2, faults=[FAULTS["random"]]))
    run, drops = result.run, result.truth("drops")

    def lost(**filters):
        total = sum(row["lost"] for row in run.loss(**filters).to_pylist())
        assert total == len(run.lost_packets(**filters))
        return total

    window = [drop for drop in drops if 450_000 <= drop["time_ns"] < 1_200_000]
    assert lost(since="450us", until=1_200_000) == len(window) > 0
    assert lost(link="s16:s24") == sum(drop["from"] == "s16" for drop in drops) > 0
    assert lost(src="h0") == lost(src="11.0.0.1") == sum(d["src"] == "11.0.0.1" for d in drops) > 0
    assert lost(dst="11.0.0.0/23") == sum(d["dst"] in ("11.0.0.1", "11.0.1.1") for d in drops) > 0
    assert (lost(switch="s24"), lost(switch="s25")) == (len(drops), 0)

    second = [row for row in result.truth("flows") if row["start_ns"] == 1_000_000]
    rows = run.flows(switch="s16", since="1ms", until="2ms").to_pylist()
    assert sum(r["bytes"] for r in rows) == sum(r["bytes"] for r in second if r["switch"] == "s16")
    widened, warning = quietly(run.flows, switch="s16", since="1.2ms", until="1.3ms")
    assert widened == rows
    assert "covers 1ms to 2ms" in warning
