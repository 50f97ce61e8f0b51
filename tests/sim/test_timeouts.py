"""The retransmission timeout follows the round trips, and deep queues do it little harm."""

from pathlib import Path

import pytest

import hopscope

CASES = Path(__file__).parents[1] / "cases" / "scenarios"
BEHIND_A_QUEUE = [
    {"incast": 8, "size": "2MB", "dst": "h0"},
    {"src": "h9", "dst": "h0", "size": 1000, "start": "150us"},
    {"src": "h9", "dst": "h0", "size": "1MB", "start": "150us"},
]


@pytest.mark.parametrize("keys", [{}, {"pfc": False, "recovery": "irn"}], ids=["pfc", "irn"])
def test_an_outage_costs_the_same_with_any_idle_buffer(tmp_path, keys):
    times_ns = set()
    for buffer in ("200KB", "4MB", "128MB", "4GB"):
        scenario = hopscope.load_scenario(
            CASES / "outage-and-big-buffer.yaml", keys | {"buffer": buffer}
        )
        (flow,) = hopscope.simulate(scenario, tmp_path / buffer).flow_times().to_pylist()
        assert flow["timeouts"] == 1
        times_ns.add(flow["fct_ns"])
    (time_ns,) = times_ns
    assert time_ns < 200_000  # 95 us of sending, and a timeout of 16 round trips of 4.2 us


@pytest.mark.parametrize("recovery", ["go-back-n", "irn"])
@pytest.mark.parametrize("buffer", ["4MB", "128MB"])
@pytest.mark.parametrize("cc", ["none", "dcqcn", "hpcc"])
def test_queues_and_pauses_cause_few_resends(tmp_path, cc, buffer, recovery):
    scenario = {
        "topology": {"leaf-spine": {"leaves": 4, "spines": 2, "hosts": 8}},
        "duration": "200us",
        "cc": cc,
        "buffer": buffer,
        "recovery": recovery,
        "telemetry": False,
        "traffic": [{"incast": 30, "size": "500KB"}, {"workload": "hadoop", "load": 0.2}],
    }
    flows = hopscope.simulate(scenario, tmp_path).flow_times().to_pylist()
    assert {flow["outcome"] for flow in flows} == {"finished"}
    assert all(flow["resent_packets"] == flow["timeouts"] for flow in flows)
    packets = sum(flow["size_bytes"] for flow in flows) / 1000
    assert sum(flow["resent_packets"] for flow in flows) < 0.02 * packets


def test_a_needless_timeout_is_not_reported_as_retransmission(simulate):
    run = simulate(
        topology={"star": 10}, duration="1ms", cc="none", buffer="128MB", traffic=BEHIND_A_QUEUE
    ).run
    late = [flow for flow in run.flow_times().to_pylist() if flow["start_ns"]]
    assert len(late) == 2
    for flow in late:
        assert flow["timeouts"] > 0
        assert "retransmission" not in run.why_slow(flow["id"])["part"].to_pylist()


def test_a_probe_that_repairs_a_loss_is_reported_as_retransmission(simulate):
    run = simulate(
        topology={"star": 2},
        duration="1ms",
        traffic=[{"src": "h0", "dst": "h1", "size": 1000}],
        faults=[{"kind": "down", "link": ["h0", "s2"], "stop": "10us"}],
    ).run
    top = run.why_slow(0).to_pylist()[0]
    assert top["part"] == "retransmission" and top["share"] > 0.99


def test_no_flow_gives_up_behind_a_queue_of_many_seconds(simulate):
    traffic = [
        {"incast": 2, "size": "2MB", "dst": "h0"},
        {"incast": 3, "size": 1000, "dst": "h0", "start": "15s"},
    ]
    run = simulate(
        topology={"star": 4, "rate": "1Mbps"},
        duration="60s",
        cc="none",
        buffer="128MB",
        telemetry=False,
        traffic=traffic,
    ).run
    flows = run.flow_times()
    assert set(flows["outcome"].to_pylist()) == {"finished"}
    assert min(flows["fct_ns"].to_pylist()) > 10e9
