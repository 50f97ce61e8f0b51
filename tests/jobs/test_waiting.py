"""Flows that wait for others, and the jobs made of them."""

import json
import re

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


def test_a_job_that_cannot_finish_has_no_time_and_what_waits_for_it_never_starts(simulate):
    traffic = [
        {"all-reduce": 3, "size": "3KB", "job": "a"},
        {"all-to-all": 2, "size": 9, "after": "a", "job": "b"},
    ]
    run = simulate(
        **STAR, traffic=traffic, faults=[{"kind": "blackhole", "switch": "s4", "dst": "h1"}]
    ).run
    jobs, warning = quietly(run.jobs)
    assert [(j["flows"], j["finished"], j["jct_ns"]) for j in jobs] == [(12, 2, None), (2, 0, None)]
    assert "not every flow finished in a, b" in warning
    assert run.manifest.notes[-1] == "8 of the flows had not started when the run ended."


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
    total = cli("fct", "run", "--job", "gradients").stdout.splitlines()[-1]
    assert total.split()[:2] == ["all", str(gradients["flows"])]
    said = cli("why-slow", "run", "--job", "gradients").stdout
    assert said.startswith("Job gradients took") and "collision" in said
    assert cli("series", "run", "--peer", "h0").stdout.splitlines()[1].split()[:2] == [
        "10.000",
        "s16",
    ]
    assert {
        line.split(",")[2]
        for line in cli("series", "run", "--flows", "--format", "csv").stdout.split()[1:]
    } == {"h0"}
    assert cli("pauses", "run").stdout == "No pauses.\n"
