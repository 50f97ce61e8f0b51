"""Priorities, PFC, lossy fabrics, rerouting, and what is said of deadlocks and stalls."""

import re

import numpy as np
import pytest
from scapy.utils import rdpcap

import hopscope
from support.truth import quietly


def flow(src, dst, size, **keys):
    return {"src": src, "dst": dst, "size": size, **keys}


def times_us(run):
    return (run.flow_times()["fct_ns"].to_numpy() / 1000).tolist()


def test_a_higher_priority_goes_first_at_a_switch_and_at_a_nic(simulate):
    for low_sender in ("h0", "h1"):
        traffic = [flow(low_sender, "h2", "2MB"), flow("h1", "h2", "2MB", priority=5)]
        shared = {"topology": {"star": 3}, "duration": "1ms", "cc": "none", "traffic": traffic}
        low, high = times_us(simulate(**shared).run)
        assert (low, high) == (pytest.approx(354, rel=0.01), pytest.approx(179, rel=0.01))
        in_turn = times_us(simulate(**shared, profile={"queues": "round-robin"}).run)
        assert in_turn == [pytest.approx(354, rel=0.01)] * 2


@pytest.mark.parametrize("chunk", [1, 4, 64])
@pytest.mark.parametrize(("cc", "buffer"), [("none", "200KB"), ("timely", "40KB")])
def test_go_back_n_gets_past_a_queue_that_it_keeps_full(simulate, cc, buffer, chunk):
    links = [["a", "s"], {"ends": ["s", "b"], "rate": "10Gbps"}]
    run = simulate(
        topology={"hosts": ["a", "b"], "switches": ["s"], "links": links},
        duration="1ms",
        grace="200ms",
        pfc=False,
        buffer=buffer,
        cc=cc,
        recovery={"chunk": chunk},
        telemetry=False,
        traffic=[flow("a", "b", "400KB")],
    ).run
    assert run.flow_times()["outcome"].to_pylist() == ["finished"]


def test_a_pause_holds_only_its_own_priority(simulate):
    def victim(priority):
        traffic = [*(flow(src, "h3", "3MB", priority=4) for src in ("h0", "h4", "h5"))]
        traffic.append(flow("h0", "h5", "500KB", priority=priority, start="100us"))
        run = simulate(
            topology={"dumbbell": 3},
            duration="1ms",
            cc="none",
            buffer="1MB",
            traffic=traffic,
            pcap=[["s6", "s7"]],
        ).run
        return run, times_us(run)[-1]

    (_, blocked_us), (run, apart_us) = victim(4), victim(2)
    assert blocked_us > 2 * apart_us
    pauses = run.pauses().to_pylist()
    assert {(row["node"], row["priority"]) for row in pauses} == {
        (n, 4) for n in ("h0", "h4", "h5", "s6")
    }
    captured = map(bytes, rdpcap(str(run.folder / "captures" / "s6+s7.pcap")))
    frames = [frame for frame in captured if frame[12:14] == b"\x88\x08"]
    assert len(frames) == 2 * next(row["pauses"] for row in pauses if row["node"] == "s6")
    assert frames[0][14:34].hex() == "01010010" + "0000" * 4 + "ffff" + "0000" * 3


def test_the_pause_threshold_is_a_share_of_what_is_free(simulate):
    for alpha in (0.125, 1):
        run = simulate(
            topology={"star": 3, "delay": 0},
            duration="1ms",
            cc="none",
            buffer="1MB",
            thresholds={"pause": alpha},
            traffic=[{"incast": 2, "size": "3MB"}],
        ).run
        expected = 2 * alpha / (1 + 2 * alpha) * (10**6 - 3 * 4 * 1670)
        assert max(run.ports()["max_queue_bytes"].to_pylist()) == pytest.approx(expected, abs=5000)


def test_irn_sends_again_just_what_was_lost_and_go_back_n_much_more(simulate):
    def resent_and_lost(recovery):
        result = simulate(
            topology={"star": 2},
            duration="1ms",
            pfc=False,
            cc="none",
            recovery=recovery,
            traffic=[flow("h0", "h1", "5MB")],
            faults=[{"kind": "random", "link": ["s2", "h1"], "one-way": True, "rate": 0.01}],
            series={"flows": "all"},
        )
        windows = set(result.run.flow_series()["window_bytes"].to_pylist())
        return (
            result.run.flow_times()["resent_packets"][0].as_py(),
            len(result.truth("drops")),
            windows,
        )

    resent, lost, windows = resent_and_lost("irn")
    assert resent == lost > 30
    assert windows == {round((4000 + 2 * (1094 + 98) * 0.08) * 12.5)}
    resent, lost, windows = resent_and_lost("go-back-n")
    assert resent > 20 * lost
    assert windows == {None}


def test_a_deep_lossless_queue_causes_no_timeouts(simulate):
    run = simulate(
        topology={"star": 41},
        duration="1ms",
        buffer="32MB",
        cc="timely",
        telemetry=False,
        traffic=[{"incast": 40, "size": "300KB"}],
    ).run
    assert set(run.flow_times()["resent_packets"].to_pylist()) == {0}


@pytest.mark.parametrize("cc", ["hpcc", "dcqcn"])
def test_routes_leave_a_dead_link_and_return_to_it(simulate, cc):
    fault = {
        "kind": "down",
        "link": ["s4", "s6"],
        "start": "100us",
        "stop": "2ms",
        "reroute": "20us",
    }
    result = simulate(
        topology={"leaf-spine": {"leaves": 2, "spines": 2, "hosts": 2}, "rate": "10Gbps"},
        duration="3ms",
        cc=cc,
        buffer="200KB",
        faults=[fault],
        traffic=[flow("h0", "h2", "20KB", start=f"{start}us") for start in range(0, 3000, 25)],
        series={"every": "100us", "ports": [["s4", "s6"]]},
    )
    lost_ns = [drop["time_ns"] for drop in result.truth("drops")]
    assert lost_ns and 95_000 < min(lost_ns) <= max(lost_ns) < 120_000
    assert not result.run.port_series(since="200us", until="2ms")["rate_bps"].to_numpy().any()
    assert result.run.port_series(since="2100us")["utilisation"].to_numpy().mean() > 0.1
    assert max(times_us(result.run)) < 1000
    result.check_exact()


@pytest.mark.parametrize("link", [["a", "s"], ["b", "s"]])
def test_flows_move_to_the_other_nic(simulate, link):
    links = [[host, switch] for host in "ab" for switch in "st"]
    shared = {
        "topology": {"hosts": ["a", "b"], "switches": ["s", "t"], "links": links},
        "duration": "1ms",
        "grace": "5ms",
        "traffic": [flow("a", "b", "2MB", count=2), flow("a", "b", "1MB", count=2, start="200us")],
    }
    fault = {"kind": "down", "link": link, "start": "50us"}
    assert max(times_us(simulate(**shared, faults=[fault | {"reroute": 0}]).run)) < 1000
    rows, _ = quietly(simulate(**shared, faults=[fault]).run.flow_times)
    assert [row["outcome"] for row in rows] == ["stopped", "finished"] * 2


def test_a_way_around_that_is_too_long_for_int_is_refused(tmp_path):
    ring = [f"s{n}" for n in range(17)]
    links = [["a", "s0"], ["b", "s1"], *([ring[n - 1], ring[n]] for n in range(17))]
    scenario = {
        "topology": {"hosts": ["a", "b"], "switches": ring, "links": links},
        "duration": "1ms",
        "faults": [{"kind": "down", "link": ["s0", "s1"], "start": "5us", "reroute": "1us"}],
    }
    with pytest.raises(hopscope.InputError, match="faults: from 6us, some hosts are more than 15"):
        hopscope.simulate(scenario, tmp_path)


def test_a_deadlock_on_a_ring_is_reported_with_its_cycle_and_its_flows(simulate):
    count = 5
    links = [[f"h{n}", f"s{n}"] for n in range(count)] + [
        [f"s{n}", f"s{(n + 1) % count}"] for n in range(count)
    ]
    run = simulate(
        topology={
            "hosts": [host for host, _ in links[:count]],
            "switches": [s for _, s in links[:count]],
            "links": links,
        },
        duration="20ms",
        grace=0,
        cc="none",
        buffer="300KB",
        telemetry=False,
        traffic=[flow(f"h{n}", f"h{(n + 2) % count}", "1GB", priority=3) for n in range(count)],
    ).run
    deadlock, *stalls = run.manifest.notes
    cycle = re.fullmatch(
        r"PFC deadlocked at [\d.]+[um]s on (.*), in priority 3\. .* after 100ms\.", deadlock
    )[1]
    assert set(np.diff([int(name[1:]) for name in cycle.split(" -> ")]) % count) == {1}
    assert cycle.count("->") == count
    assert sum(int(note.split()[0]) for note in stalls) == count
    assert all(re.search(r"at s\d -> s\d, paused: h", note) for note in stalls)


def test_a_starved_priority_is_no_deadlock_and_loses_nothing(simulate):
    traffic = [flow("h2", "h3", "25MB", priority=7), flow("h0", "h3", "1MB")]
    result = simulate(
        topology={"dumbbell": 2, "rate": "1Gbps"},
        duration="1ms",
        grace="1s",
        cc="none",
        buffer="100KB",
        traffic=traffic,
    )
    assert max(result.run.pauses()["longest_ns"].to_pylist()) > 200e6
    assert (result.run.manifest.notes, result.truth("drops")) == ([], [])


@pytest.mark.parametrize(
    ("fault", "place"),
    [
        ({"kind": "blackhole", "switch": "s3", "dst": "h1"}, "s2 -> s3, lost in a blackhole"),
        (
            {"kind": "down", "link": ["s3", "s2"], "one-way": True},
            "s3 -> s2, lost on the dead link",
        ),
    ],
)
def test_a_stalled_flow_is_reported_with_its_place_and_a_running_one_is_not(simulate, fault, place):
    shared = {
        "topology": {"dumbbell": 1},
        "duration": "3ms",
        "grace": 0,
        "traffic": [flow("h0", "h1", "1GB")],
    }
    assert simulate(**shared).run.manifest.notes == []
    (note,) = simulate(**shared, faults=[fault | {"start": "50us"}]).run.manifest.notes
    assert re.fullmatch(rf"1 of the flows stalled, from 5\d\.\d+us, at {place}: h0 to h1\.", note)
