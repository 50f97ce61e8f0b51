"""`hopscope why-slow` names the cause that was planted, and its parts add up."""

from collections import Counter

import pytest

import hopscope

# h0 to h7 are on s16, and h8 to h15 on s17.
DUMBBELL = {
    "topology": {"dumbbell": 8, "rate": "10Gbps", "fabric-rate": "40Gbps"},
    "duration": "1ms",
}
SCHEMES = ["hpcc", "dcqcn", "dctcp", "timely", "hpcc-pint", "none"]


def flow(src, dst, size="1MB", **keys):
    return {"src": f"h{src}", "dst": f"h{dst}", "size": size, **keys}


def parts(run, which):
    rows = run.why_slow(which).to_pylist()
    assert sum(row["time_ns"] for row in rows) == rows[0]["elapsed_ns"] - rows[0]["ideal_ns"]
    assert sum(row["share"] for row in rows) == pytest.approx(1)
    return rows


def share(rows, *names):
    return sum(row["share"] for row in rows if row["part"] in names)


def senders(row):
    return {name.split(":")[0] for name in row["top_rivals"]}


@pytest.mark.parametrize("cc", SCHEMES)
def test_an_incast(simulate, cc):
    bystanders = [flow(6, 9), flow(7, 8, 1000, start="9ms")]
    traffic = [flow(n, 8, "200KB") for n in (0, 1, 2, 3, 10, 11)] + bystanders
    rows = parts(
        simulate(**DUMBBELL | {"duration": "10ms"}, cc=cc, buffer="32MB", traffic=traffic).run,
        "h0:h8",
    )
    assert (rows[0]["from"], rows[0]["to"]) == ("s17", "h8")
    assert share([row for row in rows if row["to"] == "h8"], "queueing", "congestion-control") > 0.8
    assert senders(rows[0]) == {"h1", "h2", "h3", "h10", "h11"}


@pytest.mark.parametrize("cc", ["none", "dcqcn"])
def test_a_pause_that_spreads_to_a_flow_that_is_not_in_the_incast(simulate, cc):
    traffic = [flow(n, 8, "2MB") for n in (0, 1, 2, 10, 11, 12)] + [
        flow(7, 15, "500KB", start="300us")
    ]
    late = {"rate": "100Gbps", "kmin": "400KB", "kmax": "1600KB", "pmax": 0.2}  # PFC acts first
    run = simulate(**DUMBBELL, cc=cc, ecn=late, buffer="500KB", traffic=traffic).run
    rows = parts(run, "h7:h15")
    assert rows[0]["part"] == "pause" and share(rows, "pause") > 0.6
    assert rows[0]["detail"].endswith("s17 -> h8")
    assert senders(rows[0]) == {"h0", "h1", "h2", "h10", "h11", "h12"}


@pytest.mark.parametrize("recovery", ["go-back-n", "irn"])
def test_a_lossy_link(simulate, recovery):
    fault = {"kind": "random", "link": ["s16", "s17"], "rate": 0.05, "one-way": True}
    rows = parts(
        simulate(**DUMBBELL, recovery=recovery, traffic=[flow(0, 8)], faults=[fault]).run, 0
    )
    assert (rows[0]["part"], rows[0]["from"], rows[0]["to"]) == ("retransmission", "s16", "s17")
    assert rows[0]["share"] > 0.7 and rows[0]["detail"].endswith("at random")


@pytest.mark.parametrize("cc", SCHEMES)
def test_a_rate_limit(simulate, cc):
    run = simulate(**DUMBBELL, cc=cc, traffic=[flow(0, 8, limit="2Gbps"), flow(1, 9)]).run
    (top, *_) = parts(run, None)
    assert (top["src"], top["part"], top["detail"]) == (
        "h0",
        "rate-limit",
        "it is limited to 2Gbps",
    )
    assert top["time_ns"] == pytest.approx(4 * top["ideal_ns"], rel=0.03)


def test_flows_that_share_their_nic(simulate):
    (top, *_) = parts(simulate(**DUMBBELL, cc="none", traffic=[flow(0, 8), flow(0, 9)]).run, 0)
    assert (top["part"], top["from"], top["top_rivals"]) == ("queueing", "h0", ["h0:h9:10000:4791"])
    assert top["time_ns"] == pytest.approx(top["ideal_ns"], rel=0.02)


def test_a_slow_link_on_the_way_is_part_of_the_ideal(simulate):
    narrow = {"dumbbell": 8, "rate": "40Gbps", "fabric-rate": "10Gbps"}
    (top, *_) = parts(simulate(topology=narrow, duration="1ms", traffic=[flow(0, 8)]).run, 0)
    assert top["elapsed_ns"] < 1.1 * top["ideal_ns"]


def test_a_flow_that_never_finished(simulate):
    fault = {"kind": "blackhole", "switch": "s17", "dst": "h8", "start": "300us"}
    (top, *_) = parts(simulate(**DUMBBELL, traffic=[flow(0, 8)], faults=[fault]).run, 0)
    assert (top["outcome"], top["part"]) == ("stopped", "retransmission")
    assert top["share"] > 0.99 and "lost by blackhole or link-down" in top["detail"]


def test_the_parts_of_any_flow_add_up(simulate):
    traffic = [{"workload": "storage", "load": 0.5}, {"incast": 10, "size": "100KB"}]
    run = simulate(
        topology={"fat-tree": 4}, duration="100us", buffer="600KB", cc="dcqcn", traffic=traffic
    ).run
    kinds = Counter(parts(run, number)[0]["part"] for number in range(0, len(run.flow_times()), 25))
    assert len(kinds) > 1
    with pytest.raises(hopscope.InputError, match="no flow h0:h0"):
        run.why_slow("h0:h0")


def test_a_flow_that_the_acl_denies(simulate):
    traffic = [{"src": "h0", "dst": "h1", "size": "1KB"}]
    keys = {"topology": {"star": 2}, "duration": "1ms", "grace": "5ms", "acl": [{"dst": "h1"}]}
    (row,) = simulate(**keys, traffic=traffic).run.why_slow().to_pylist()
    assert (row["part"], row["detail"]) == ("retransmission", "the planned ACL denies it at s2")
