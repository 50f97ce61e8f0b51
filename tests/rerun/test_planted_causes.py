"""Each of the paper's causes is planted under ns-3's TCP, and `why_slow` must name it."""

import pytest

from support.truth import quietly

# A packet takes 86 us on a link, so that a fault of 50 us can lose a chosen one. The first data
# reach the switch at about 120 us, and the others one packet's time apart.
SLOW = {"topology": {"star": 2, "rate": "100Mbps"}, "duration": "1ms", "pfc": False, "record": True}


def losing(link, start_us, stop_us):
    times = {"start": f"{start_us}us", "stop": f"{stop_us}us"}
    return {"kind": "random", "rate": 1, "link": link, "one-way": True, **times}


@pytest.fixture
def slowest(simulate):
    def run(packets, lost=(), faults=(), **tcp):
        keys = SLOW | {
            "tcp": {"name": "newreno"} | tcp,
            "recovery": {"ack-interval": 2 if "ack-delay" in tcp else 1},
        }
        keys["traffic"] = [{"src": "h0", "dst": "h1", "size": 1000 * packets}]
        whole = simulate(**keys, telemetry=False).run.queues(packets=True).to_pylist()
        data_us = [row["time_ns"] // 1000 for row in whole if row["size_bytes"] > 1000]
        planted = [losing(["h0", "s2"], data_us[n] - 20, data_us[n] + 20) for n in lost]
        rows, _ = quietly(simulate(**keys, faults=[*planted, *faults]).run.why_slow)
        assert sum(row["time_ns"] for row in rows) == rows[0]["elapsed_ns"] - rows[0]["ideal_ns"]
        return rows[0]

    return run


def cause(row):
    assert row["share"] > 0.5
    return row["part"], row["reason"]


def test_a_tail_drop_with_its_link(slowest):
    row = slowest(7, lost=[5, 6])
    assert cause(row) == ("timeout", "tail-drop") and (row["from"], row["to"]) == ("h0", "s2")


def test_too_few_duplicate_acks(slowest):
    row = slowest(7, lost=[4])
    assert cause(row) == ("timeout", "too-few-duplicate-acks") and "2 of 3" in row["detail"]


def test_lost_acks(slowest):
    row = slowest(7, faults=[losing(["h1", "s2"], 150, 2000)])
    assert cause(row) == ("timeout", "lost-acks")


def test_an_ack_that_is_delayed_past_the_timeout(slowest):
    assert cause(slowest(4, **{"ack-delay": "40ms"})) == ("timeout", "delayed-ack")


def test_a_delayed_ack_alone(slowest):
    assert cause(slowest(4, **{"ack-delay": "4ms"})) == ("delayed-ack", None)


def test_a_retransmission_that_is_lost_again(slowest):
    row = slowest(7, faults=[losing(["h0", "s2"], 500, 15_000)])
    assert cause(row) == ("timeout", "lost-retransmission")


def test_a_syn_that_is_never_answered(slowest):
    row = slowest(7, faults=[losing(["h0", "s2"], 0, 50)])
    assert cause(row) == ("timeout", "lost-handshake") and row["outcome"] == "stopped"


@pytest.mark.parametrize("dupacks", [3, 25])
def test_a_fast_retransmit_is_late_only_with_a_high_threshold(simulate, dupacks):
    run = simulate(
        **SLOW | {"topology": {"star": 2, "rate": "100Mbps", "delay": "1ms"}},
        tcp={"name": "newreno", "dupacks": dupacks, "min-rto": "200ms"},
        traffic=[{"src": "h0", "dst": "h1", "size": "200KB"}],
        faults=[losing(["h0", "s2"], 9700, 9800)],
    ).run
    parts = run.why_slow()["part"].to_pylist()
    assert len(run.lost_packets()) and "timeout" not in parts
    assert ("late-fast-retransmit" in parts) == (dupacks > 3)


@pytest.mark.parametrize("has_burst", [True, False])
def test_the_shared_buffer_is_named_only_if_another_port_took_it(simulate, has_burst):
    long_flows = [{"src": src, "dst": "h0", "size": "1MB"} for src in ("h1", "h2")]
    burst = [
        {"src": f"h{n}", "dst": "h3", "size": "60KB", "start": "150us", "count": 8}
        for n in (4, 5, 6)
    ]
    run = simulate(
        topology={"star": 7, "rate": "10Gbps"},
        duration="1ms",
        tcp={"name": "newreno", "min-rto": "1ms"},
        pfc=False,
        buffer="150KB",
        thresholds={"queue": 4},
        record=True,
        traffic=long_flows + burst * has_burst,
    ).run
    assert len(run.lost_packets(dst="h0"))
    rows = [row for flow in (0, 1) for row in quietly(run.why_slow, flow=flow)[0]]
    named = {
        (r["from"], r["to"], "toward h3" in r["detail"])
        for r in rows
        if r["part"] == "shared-buffer"
    }
    assert named == ({("s7", "h0", True)} if has_burst else set())
