"""Flows that wait for others, and the collectives made of them."""

import json
import re
from collections import Counter

import pytest

import hopscope
from support import SCENARIOS
from support.truth import quietly

STAR = {"topology": {"star": 4}, "duration": "1ms", "cc": "none"}


def end_ns(flow):
    return flow["start_ns"] + flow["fct_ns"]


def test_a_flow_starts_when_all_that_it_waits_for_have_finished(simulate):
    traffic = [
        {"src": "h0", "dst": "h1", "size": "1MB", "job": "a"},
        {"src": "h2", "dst": "h3", "size": "20MB", "job": "b"},
        {"src": "h1", "dst": "h0", "size": 1000, "after": ["a", "b"], "delay": "7us", "job": "c"},
        {"src": "h3", "dst": "h0", "size": 1000, "after": "a", "start": "900us", "job": "d"},
    ]
    run = simulate(**STAR, traffic=traffic).run
    flows = {flow["job"]: flow for flow in run.flow_times().to_pylist()}
    assert flows["c"]["start_ns"] == end_ns(flows["b"]) + 7000 > 10**6
    assert flows["d"]["start_ns"] == 900_000
    jobs = run.jobs().to_pylist()
    assert [(job["job"], job["jct_ns"]) for job in jobs] == [
        (n, flows[n]["fct_ns"]) for n in "abcd"
    ]


def test_the_flows_of_an_item_that_waits_keep_their_spacing(simulate):
    traffic = [
        {"src": "h0", "dst": "h1", "size": "7MB", "job": "input"},
        {"incast": 1, "size": 1000, "start": "100us", "every": "200us", "after": "input"},
    ]
    first, *rest = simulate(**STAR, traffic=traffic).run.flow_times().to_pylist()
    assert [flow["start_ns"] - end_ns(first) for flow in rest] == list(range(0, 10**6, 200_000))


def test_a_ring_all_reduce_takes_its_steps_one_after_another(simulate):
    result = simulate(**STAR, traffic=[{"all-reduce": ["h3", "h1", "h0", "h2"], "size": 4_000_002}])
    flows = result.run.flow_times().to_pylist()
    assert Counter((f["src"], f["dst"]) for f in flows) == dict.fromkeys(
        [("h3", "h1"), ("h1", "h0"), ("h0", "h2"), ("h2", "h3")], 6
    )
    assert sum(flow["size_bytes"] for flow in flows) == 6 * 4_000_002
    for before, flow, neighbour in (
        (flows[n - 4], flows[n], flows[n // 4 * 4 - 4 + (n - 1) % 4]) for n in range(4, 24)
    ):
        assert flow["start_ns"] == max(end_ns(before), end_ns(neighbour))
        assert flow["size_bytes"] == neighbour["size_bytes"]
    (job,) = result.run.jobs().to_pylist()
    step_ns = 1000 * (1094 + 98) * 0.08  # a link carries its packets, and the ACKs of another
    assert (job["job"], job["flows"], job["jct_ns"]) == (
        "all-reduce-0",
        24,
        pytest.approx(6 * (step_ns + 4000), rel=0.01),
    )
    result.check_exact()


def test_all_to_all_sends_to_each_other_host_at_once(simulate):
    run = simulate(**STAR, traffic=[{"all-to-all": "all", "size": "1MB", "start": "5us"}]).run
    assert len({(f["src"], f["dst"], f["start_ns"]) for f in run.flow_times().to_pylist()}) == 12
    (job,) = run.jobs().to_pylist()
    assert (job["start_ns"], job["finished_bytes"]) == (5000, 12 * 10**6)
    assert job["jct_ns"] == pytest.approx(3000 * (1094 + 98) * 0.08 + 4000, rel=0.01)


def test_a_job_that_cannot_finish_has_no_time_and_what_waits_for_it_never_starts(simulate):
    traffic = [
        {"all-reduce": 3, "size": "3KB", "job": "a"},
        {"all-to-all": 2, "size": 9, "after": "a", "job": "b"},
    ]
    run = simulate(
        **STAR, traffic=traffic, faults=[{"kind": "blackhole", "switch": "s4", "dst": "h1"}]
    ).run
    jobs, warning = quietly(run.jobs)
    assert [(j["flows"], j["finished"], j["jct_ns"]) for j in jobs] == [(12, 1, None), (2, 0, None)]
    assert "not every flow finished in a, b" in warning
    assert run.manifest.notes[-1] == "11 of the flows had not started when the run ended."


@pytest.mark.parametrize(
    ("item", "message"),
    [
        ({"all-reduce": 5, "size": 1}, "traffic[1].all-reduce: the topology has only 4 hosts"),
        ({"all-reduce": ["h0", "h0"], "size": 1}, "at least two hosts, each named once"),
        ({"all-to-all": "some", "size": 1}, "give a list of hosts"),
        (
            {"all-to-all": 2, "size": 1, "after": "frist"},
            "traffic[1].after: unknown job 'frist'; did you mean 'first'?",
        ),
        (
            {"all-to-all": 2, "size": 1, "after": "me", "job": "me"},
            "all of job 'me' must come above",
        ),
        ({"all-to-all": 2, "size": 1, "delay": "1us"}, "traffic[1].delay: it counts from the jobs"),
        ({"all-to-all": 2, "size": 1, "job": "=1+1"}, "'=1+1' is no name"),
    ],
)
def test_a_wrong_job(item, message):
    with pytest.raises(hopscope.InputError, match=re.escape(message)):
        hopscope.parse_scenario(
            STAR | {"traffic": [{"incast": 2, "size": 1, "job": "first"}, item]}
        )


def test_the_example_from_the_command_line(cli):
    assert cli("sim", SCENARIOS / "training.yaml", "-o", "run").stderr.count("warning") == 0
    experts, gradients = json.loads(cli("jobs", "run", "--format", "json").stdout)
    assert gradients["start_ns"] == experts["stop_ns"] + 100_000
    assert cli("fct", "run", "--job", "gradients").stdout.splitlines()[-1].split()[:2] == [
        "all",
        "112",
    ]
    assert cli("series", "run", "--peer", "h0").stdout.splitlines()[1].split()[:2] == [
        "10.000",
        "s16",
    ]
    assert {
        line.split(",")[2]
        for line in cli("series", "run", "--flows", "--format", "csv").stdout.split()[1:]
    } == {"h0"}
    assert cli("pauses", "run").stdout == "No pauses.\n"
