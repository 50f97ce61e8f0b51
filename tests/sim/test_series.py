"""Samples of ports and flows agree with the other records of the run."""

import numpy as np
import pyarrow.compute as pc
import pytest

import hopscope

INCAST = {
    "topology": {"star": 4},
    "duration": "1ms",
    "traffic": [{"incast": 3, "size": "1MB", "dst": "h3"}],
}


def test_port_samples_add_up_to_the_counters_the_queue_and_the_pauses(simulate):
    result = simulate(**INCAST, cc="none", buffer="500KB", series={"ports": ["h0", ["s4", "h3"]]})
    run, last = result.run, result.run.port_series(peer="h3")
    assert last["time_ns"].to_pylist() == list(range(1000, 1000 * len(last) + 1, 1000))
    counted = run.ports().to_pylist()[3]
    assert pc.sum(last["rate_bps"]).as_py() / 8e6 == pytest.approx(
        counted["tx_bytes"] + 24 * counted["tx_packets"]
    )
    assert run.port_series(peer="h3", since="2us", until="250us")[
        "utilisation"
    ].to_numpy() == pytest.approx(1)

    changes = [row for row in result.truth("queues") if row["port"] == 3]
    places = np.searchsorted([row["time_ps"] for row in changes], last["time_ns"].to_numpy() * 1000)
    assert (
        last["queue_bytes"].to_pylist()
        == np.array([0, *(row["bytes"] for row in changes)])[places].tolist()
    )

    (paused,) = (row for row in run.pauses().to_pylist() if row["node"] == "h0")
    sampled_ns = pc.sum(run.port_series(node="h0")["paused"]).as_py() * 1000
    assert sampled_ns == pytest.approx(paused["paused_ns"], abs=paused["pauses"])
    assert sampled_ns > 100_000


def test_flow_samples_have_the_rate_window_and_round_trip(simulate):
    run = simulate(
        **INCAST, cc={"base-rtt": "5us"}, series={"every": "2us", "flows": [{"src": "h1"}]}
    ).run
    samples = run.flow_series()
    assert set(samples["src"].to_pylist()) == {"h1"}
    assert pc.sum(samples["goodput_bps"]).as_py() * 2e-6 / 8 == pytest.approx(10**6)
    assert samples["window_bytes"].to_numpy() == pytest.approx(
        samples["rate_bps"].to_numpy() * 5e-6 / 8, abs=1
    )
    first, middle = samples.to_pylist()[0], samples.to_pylist()[len(samples) // 2]
    assert (first["rate_bps"], first["rtt_ns"]) == (10**11, None)
    assert middle["rate_bps"] == pytest.approx(0.95e11 / 3, rel=0.15)
    assert 4190 < middle["rtt_ns"] < 4500 < 10_000 < pc.max(samples["rtt_ns"]).as_py()
    assert pc.sum(run.table("round_trips")["packets"]).as_py() == 3000


def test_sampling_changes_nothing_and_idle_time_has_no_samples_and_no_epochs(simulate):
    traffic = [{"src": "h0", "dst": "h1", "size": "100KB", "start": start} for start in (0, "23h")]
    shared = {"topology": {"star": 2}, "duration": "24h", "traffic": traffic}
    run = simulate(**shared, series={"every": "1ms", "ports": "all", "start": "0s"}).run
    assert run.flow_times() == simulate(**shared).run.flow_times()
    assert run.port_series(peer="h1")["time_ns"].to_pylist() == [10**6, 23 * 3600 * 10**9 + 10**6]
    assert len(run.table("epochs")) == 2


@pytest.mark.parametrize(
    ("series", "message"),
    [
        ({}, "name `ports` or `flows`"),
        ({"ports": ["s9"]}, r"series.ports\[0\]: unknown node 's9'"),
        ({"flows": [{"job": "x"}]}, r"series.flows\[0\]: unknown job 'x'"),
        ({"every": "1ns", "flows": "all"}, "at least 100ns apart"),
    ],
)
def test_a_wrong_series(series, message):
    with pytest.raises(hopscope.InputError, match=message):
        hopscope.parse_scenario(INCAST | {"series": series})


def test_asking_for_what_was_not_sampled_says_so(simulate):
    with pytest.raises(hopscope.InputError, match="its scenario has no `series` of ports"):
        simulate(**INCAST, series={"flows": "all"}).run.port_series()
