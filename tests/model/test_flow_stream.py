"""Flows are drawn a slice of time after another."""

import tracemalloc
from collections import Counter

import numpy as np
import pytest

import hopscope
from hopscope.model import drawing
from hopscope.plan import load
from hopscope.plan.fabric import plan_fabric
from hopscope.targets.sim import feed

TINY = [[1, 0], [2000, 1]]
MIXED = [
    {"workload": TINY, "load": 0.02, "stop": "700us", "job": "first"},
    {"incast": 3, "size": 500, "every": "7us", "start": "3us"},
    {"src": "h0", "dst": "h1", "size": 900, "start": "500us", "count": 2},
    {"all-reduce": 4, "size": "4KB", "after": "first"},
    {"incast": 2, "size": 700, "load": 0.005, "of": "fabric", "start": "400us"},
]


def scenario(traffic, duration="1ms", **keys):
    given = {"topology": {"star": 4}, "duration": duration, "traffic": traffic}
    return hopscope.parse_scenario(given | keys)


@pytest.fixture
def small_slices(monkeypatch):
    monkeypatch.setattr(drawing, "FLOWS_PER_SLICE", 16)


def test_slices_join_into_one_ordered_stream(small_slices):
    planned = scenario(MIXED)
    stream = planned.flows()
    assert len(list(stream)) > 10
    flows = stream.whole()
    assert flows.id.tolist() == list(range(len(flows)))
    assert (np.diff(flows.start_ps) >= 0).all()
    assert flows.start_ps.tolist() == stream.whole().start_ps.tolist()
    for count, item in zip(stream.totals.by_item, planned.traffic, strict=True):
        expected = item.expected_flows(planned.topology, planned.duration_ps)
        assert abs(count - expected) <= 6 * expected**0.5 * bool(getattr(item, "load", None))
    times_us = flows.start_ps[flows.item == 1] / 1e6
    assert Counter(times_us.tolist()) == dict.fromkeys(range(3, 1000, 7), 3)
    assert flows.start_ps[flows.item == 0].max() < 700e6
    # No two slices repeat each other's sizes, and no two connections of a pair share a port.
    assert len(set(flows.size_bytes[flows.item == 0].tolist())) > 400
    pairs = np.minimum(flows.src, flows.dst), np.maximum(flows.src, flows.dst)
    kept = flows.connection[flows.connection >= 0]
    assert len(set(zip(*pairs, flows.sport, strict=True))) == len(flows) - len(kept) + len({*kept})


def test_a_job_that_is_drawn_in_slices_is_waited_for_whole(small_slices, simulate):
    result = simulate(
        topology={"star": 4}, duration="1ms", traffic=MIXED, telemetry={"epoch": "100us"}
    )
    first, ring = result.run.jobs().to_pylist()
    ends = result.run.sql(
        "SELECT id, elapsed_ns FROM transfer_ends JOIN job_transfers USING (id) WHERE job = 'first'"
    )
    start_ps = scenario(MIXED).flows().whole().start_ps[ends["id"].to_numpy()]
    last_ps = (start_ps + np.rint(ends["elapsed_ns"].to_numpy() * 1000)).max()
    assert first["flows"] > 500 and ring["flows"] == 24
    assert ring["start_ns"] == np.ceil(last_ps / 1000)
    assert result.run.fct().to_pylist()[-1]["unfinished"] == 0
    result.check_exact()


@pytest.mark.parametrize("keys", [{}, {"tcp": "dctcp"}, {"clocks": "sundial"}])
def test_a_long_item_is_held_back_until_its_job_has_finished(
    small_slices, monkeypatch, tmp_path, keys
):
    traffic = [
        {"src": "h0", "dst": "h1", "size": 900, "start": "900us", "job": "a"},
        {"workload": TINY, "load": 0.03, "after": "a", "job": "b"},
        {"workload": TINY, "load": 0.01},
        {"workload": TINY, "load": 0.02, "after": "b", "delay": "3us", "start": "200us"},
    ]
    held, add = [], feed._Given.places
    monkeypatch.setattr(feed, "_FLOWS_PER_BATCH", 50)
    monkeypatch.setattr(
        feed._Given, "places", lambda given, ids: held.append(len(given.flows)) or add(given, ids)
    )
    streamed = hopscope.simulate(scenario(traffic, **keys), tmp_path / "a").flow_times()
    most_held = max(held)
    monkeypatch.setattr(drawing.FlowStream, "long_waiting_items", lambda _: [])
    assert hopscope.simulate(scenario(traffic, **keys), tmp_path / "b").flow_times() == streamed
    assert streamed["fct_ns"].null_count == 0
    assert most_held < 300 < 2000 < max(held)


@pytest.mark.parametrize("epoch", ["20us", "10ms"])
def test_the_sketches_are_sized_as_for_all_flows_at_once(small_slices, epoch):
    traffic = [*MIXED, {"workload": TINY, "load": 0.5, "start": "600us", "stop": "650us"}]
    planned = scenario(traffic, telemetry={"epoch": epoch})
    stream = planned.flows()
    paths = plan_fabric(planned, stream).paths
    held = load.flows_per_epoch(planned, stream, paths)
    assert held == load.flows_per_epoch(planned, [stream.whole()], paths) > 1000


def test_memory_does_not_grow_with_the_duration(monkeypatch):
    monkeypatch.setattr(drawing, "FLOWS_PER_SLICE", 1024)

    def peak_bytes(duration):
        planned = scenario(
            [{"workload": TINY, "load": 0.5}], duration, telemetry={"epoch": "100us"}
        )
        tracemalloc.start()
        plan_fabric(planned, planned.flows())
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return peak

    assert peak_bytes("20ms") < 1.5 * peak_bytes("2ms")


def test_only_listed_flows_have_the_limit_of_20_million():
    assert (
        next(iter(scenario([{"workload": TINY, "load": 0.9}], "20s").flows())).start_ps[-1] < 1e10
    )
    with pytest.raises(hopscope.InputError, match="without a `load` or `every` are over the limit"):
        scenario([{"src": "h0", "dst": "h1", "size": 1, "count": 20_000_001}])
    with pytest.raises(hopscope.InputError, match="flows are over the limit of 2,000,000,000"):
        scenario([{"workload": TINY, "load": 0.9}], "60s")


@pytest.mark.filterwarnings("ignore::hopscope.IncompleteWarning")
@pytest.mark.parametrize("job", [None, "first", "-"])
def test_outcomes_are_counted_a_range_of_flows_at_a_time(tmp_path, monkeypatch, job):
    monkeypatch.setattr("hopscope.analyse.fct._IDS_AT_ONCE", 500)
    late = {"src": "h0", "dst": "h1", "size": "9MB", "start": "990us"}
    run = hopscope.simulate(scenario([*MIXED, late], grace=0), tmp_path)
    expected = Counter(run.flow_times(job=job)["outcome"].to_pylist())
    assert expected.total() > 100 and ("stopped" in expected) == (job != "first")
    assert run.flow_outcomes(job=job) == expected
