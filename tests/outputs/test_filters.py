"""`--where`, and the totals of flows."""

import json
import re
from collections import Counter
from itertools import pairwise
from random import Random

import pytest

import hopscope
from support.filters import MIXED, key, random_filters
from support.truth import quietly


def keys(table):
    return {key(row) for row in table.to_pylist()}


def test_random_filters_find_the_flows_that_they_describe(mixed, tunnelled):
    for run in (mixed, hopscope.Run(tunnelled.folder, on_warning=lambda _: None)):
        for text, expected in random_filters(run, Random(1), 15):
            assert keys(run.flow_totals(where=text)) == expected, text
            assert keys(run.flows(where=text)) == expected, text


def test_the_totals_are_the_other_queries(mixed):
    totals = {key(row): row for row in mixed.flow_totals().to_pylist()}
    entered = {key(row): row["bytes"] for row in mixed.flows(top=10**9).to_pylist()}
    assert {name: row["bytes"] for name, row in totals.items()} == entered
    lost = Counter(map(key, mixed.lost_packets().to_pylist()))
    assert lost and +Counter({name: row["lost"] for name, row in totals.items()}) == lost
    times = {row["id"]: row for row in mixed.flow_times().to_pylist()}
    assert sum(row["transfers"] for row in totals.values()) == len(times)
    for row in (row for row in totals.values() if row["transfers"]):
        own = times[row["id"]]
        assert (row["fct_ns"], row["slowdown"]) == (own["fct_ns"], own["slowdown"])
        assert row["jobs"] == [own["job"]] * bool(own["job"])
    of_job = {name for name, row in totals.items() if row["jobs"]}
    assert len(of_job) == 8 and keys(mixed.flow_totals(where="job=ring")) == of_job
    slowest = mixed.flow_totals(sort="slowdown", top=1)["slowdown"][0].as_py()
    assert slowest == max(row["slowdown"] for row in times.values())


def test_what_was_not_seen_is_not_counted_as_nothing(overloaded):
    rows, warned = quietly(overloaded.flow_totals)
    assert rows and warned and not any(row["complete"] or row["bytes"] for row in rows)


def test_a_link_has_the_flows_whose_paths_use_it(mixed):
    expected = {}
    for row in mixed.paths().to_pylist():
        whole = [row["src_host"], *row["path"], row["dst_host"]]
        for link in pairwise(whole) if row["state"] == "ok" and row["steps"][0] == 0 else ():
            expected.setdefault(link, set()).add(key(row))
    for link in (("h0", "s6"), ("s6", "s9"), ("s9", "s6"), ("s10", "s8"), ("s8", "h5")):
        assert keys(mixed.flow_totals(where="link={}:{}".format(*link))) == expected[link], link
    lost = mixed.lost_packets(link="s6:s9")
    assert len(lost) and mixed.lost_packets(where="link=s6:s9") == lost
    assert sum(mixed.flow_loss(where="link=s6:s9")["lost"].to_pylist()) == len(lost)


def test_the_commands_take_an_incidents_pattern_and_its_number(mixed, cli):
    def answer(*words):
        return json.loads(cli(words[0], mixed.folder, *words[1:], "--format", "json").stdout)

    (incident,) = answer("diagnose", "--incident", 1)
    hurt = answer("diagnose", "--incident", 1, "--flows")
    found = answer("flows", "--totals", "--where", incident["pattern"] + " since=0 until=1s")
    assert len(hurt) == incident["flows"] and {*map(key, hurt)} <= {*map(key, found)}
    assert "no number 2" in cli("diagnose", mixed.folder, "--incident", 2, status=2).stderr


@pytest.mark.parametrize(
    ("where", "cause"),
    [
        ("h99", "'h99' is not a node of this run"),
        ("dts=h1", "no key 'dts'"),
        ("dst=h99", "neither a host"),
        ("sport=x", "not a number"),
        ("switch=h0", "is a host"),
        ("link=s6:s7", "no link between"),
        ("job=x", "no job 'x'"),
        ("since=1ms since=2ms", "twice"),
        ("h0:h1:x", "SRC:DST"),
        ("';DROP/**/TABLE/**/flows", "not a node"),
        ("udp " * 51, "limit of 50"),
    ],
)
def test_a_wrong_word_is_named(mixed, where, cause):
    with pytest.raises(hopscope.InputError, match=re.escape(cause)):
        mixed.flow_totals(where=where)


def test_a_timeline_has_every_message_and_an_unbroken_critical_path(mixed):
    rows, (job,) = mixed.timeline("ring").to_pylist(), mixed.jobs().to_pylist()
    assert len(rows) == job["flows"]
    path = [(row["start_ns"], row["critical_until_ns"]) for row in rows if row["critical_until_ns"]]
    assert (path[0][0], path[-1][1]) == (job["start_ns"], job["stop_ns"]) and len(path) < len(rows)
    assert all(abs(later[0] - earlier[1]) <= 3 for earlier, later in pairwise(path))


def test_the_flows_losses_on_a_link_add_up_where_other_links_are_unknown(simulate):
    loop = {"kind": "loop", "switch": "s9", "dst": "h3", "start": "500us", "stop": "1500us"}
    keys = {"faults": [loop], "buffer": "300KB", "clocks": "free-running", "grace": "5ms"}
    run = hopscope.Run(simulate(**MIXED | keys).run.folder, on_warning=lambda _: None)
    links = run.loss().to_pylist()
    assert any(link["unknown_epochs"] for link in links)
    for link in (link for link in links if link["decoded"] and link["complete"]):
        rows = run.flow_loss(where="link={from}:{to}".format(**link))
        assert sum(rows["lost"].to_pylist()) == link["lost"]


def test_unfinished_flows_are_the_slowest(simulate):
    traffic = [{"src": "h0", "dst": "h1", "size": size} for size in ("1KB", "1GB")]
    run = simulate(topology={"star": 2}, duration="100us", grace=0, traffic=traffic).run
    rows, _ = quietly(run.flow_totals, sort="slowdown")
    assert [row["outcome"] for row in rows] == ["stopped", "finished", None, None]
