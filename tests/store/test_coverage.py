"""A run's record of what it did not see, and the answers that come from it."""

import json

import pytest

import hopscope
from support.truth import quietly

LINE = {
    "hosts": ["a", {"name": "b", "meter": False}, "c"],
    "switches": ["s1", "s2"],
    "links": [["a", "s1"], ["b", "s1"], ["s1", "s2"], ["s2", "c"]],
    "rate": "10Gbps",
}
METERED = {
    "topology": LINE | {"hosts": ["a", "b", "c"]},
    "duration": "1ms",
    "grace": "2ms",
    "telemetry": {"epoch": "500us"},
    "traffic": [{"src": "a", "dst": "c", "size": "1MB"}, {"src": "b", "dst": "c", "size": "100KB"}],
}
# A packet of the lowest priority waits for longer than an epoch, so it is missing from its digest.
LATE = METERED | {
    "cc": "none",
    "grace": "5ms",
    "telemetry": {"epoch": "100us"},
    "traffic": [
        {"src": "a", "dst": "c", "size": "1MB", "priority": 7},
        {"src": "b", "dst": "c", "size": "20KB", "start": "50us"},
    ],
}


def gaps(run, **filters):
    return {(row["cause"], row["node"], row["peer"]) for row in run.coverage(**filters).to_pylist()}


def test_no_losses_are_found_only_where_all_was_seen(simulate, cli):
    run = simulate(**METERED).run
    assert not gaps(run) and run.loss_scope().complete
    for command in (["loss"], ["loss", "--packets"], ["diagnose"], ["path", "--loss"]):
        said = cli(*command, run.folder).stdout
        assert said.startswith("No losses found. That covers 6,600 packets on 8 links, from 0s to ")
    assert "none was checked" in cli("loss", run.folder, "--since", "1s").stdout
    assert cli("coverage", run.folder).stdout == "Nothing was hidden from the run.\n"


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"topology": LINE}, "no-meter"),
        ({"telemetry": {"digests": False}}, "digests-off"),
        (LATE, "late"),
    ],
)
def test_an_empty_answer_with_a_gap_says_so(simulate, cli, keys, cause):
    run = simulate(**METERED | keys).run
    assert {name for name, *_ in gaps(run)} == {cause} and not run.loss_scope().complete
    for command in (["diagnose"], ["path", "--loss"]):
        said = cli(*command, run.folder)
        assert "No losses found" not in said.stdout and f"incomplete ({cause})" in said.stdout
        assert said.stderr.startswith("warning: ")
    assert cause in cli("coverage", run.folder).stdout
    assert json.loads(cli("coverage", run.folder, "--format", "json").stdout)[0]["hides"] == [
        "losses"
    ]
    hopscope.report([run.folder], page := run.folder / "report.html")
    assert "No packet was lost" not in page.read_text()


def test_a_gap_has_a_place_and_a_time(simulate):
    run = simulate(**METERED | {"topology": LINE}).run
    assert gaps(run) == {("no-meter", "b", "s1"), ("no-meter", "s1", "b")}
    assert not gaps(run, switch="s2") and run.loss_scope(link="s1:s2").complete
    assert not len(run.loss(switch="s2"))

    run = simulate(**LATE).run
    row = run.coverage().to_pylist()[-1]
    assert (row["node"], row["peer"], row["port"]) == ("s1", "s2", 2)
    assert run.loss_scope(since=row["stop_ns"]).complete
    assert not run.loss_scope(since=row["stop_ns"] - 1).complete


def test_sql_and_tables_do_not_count_late_packets_as_lost(simulate):
    result = simulate(**LATE)
    run = result.run
    missing = len(run.table("raw_lost_packets"))
    assert not result.truth("drops") and missing >= 20
    assert not len(run.table("lost_packets"))
    (link,) = quietly(run.loss)[0]
    late = [row for row in run.table("link_epochs").to_pylist() if row["status"] == "late"]
    assert len(late) == link["unknown_epochs"] and {row["lost"] for row in late} == {None}
    query = """
        SELECT (SELECT count(*) FROM lost_packets) AS listed, sum(lost) AS lost, sum(sent) AS sent,
               (SELECT sum(lost) FROM raw_link_epochs) AS raw,
               (SELECT count(*) FROM coverage) AS gaps
        FROM link_epochs JOIN links USING (link) WHERE "from" = 's1' AND "to" = 's2'
    """
    (row,), warning = quietly(run.sql, query=query)
    assert row == {
        "listed": 0,
        "lost": 0,
        "sent": link["sent"],
        "raw": missing,
        "gaps": len(run.coverage()),
    }
    assert "arrived after their epoch" in warning


def test_a_voided_bound_is_null_in_sql_too(simulate):
    fault = {"kind": "clock", "node": "c", "step": "2us", "start": "1ms"}
    keys = {"traffic": [{"src": "a", "dst": "c", "size": "4MB"}], "grace": "5ms"}
    run = simulate(**METERED | keys, clocks="sundial", faults=[fault]).run
    for table, column in (("clock_epochs", "epsilon_ns"), ("link_delays", "bound_ns")):
        judged, raw = (run.table(name)[column] for name in (table, f"raw_{table}"))
        assert len(judged) == len(raw) and judged.null_count > raw.null_count
    timed = quietly(
        run.sql, query="SELECT sum(packets) AS n FROM link_delays WHERE bound_ns NOT NULL"
    )
    assert timed[0] == [{"n": sum(row["packets"] for row in quietly(run.delays)[0])}]


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"kind": "acl", "switch": "s1", "rule": 0, "field": "dst", "bit": 12}, "acl"),
        ({"kind": "down", "link": ["s1", "s2"], "reroute": "1us"}, "link-down"),
    ],
)
def test_what_the_first_switch_drops_of_a_host_without_a_meter_is_lost(simulate, fault, cause):
    # The rule denies 11.0.18.1, which is one bit from c. What b sends to a is denied as planned.
    acl = [{"dst": "11.0.18.1"}, {"src": "b", "dst": "a"}]
    traffic = [{"src": "b", "dst": dst, "size": "1MB", "limit": "4Gbps"} for dst in "ac"]
    keys = {"topology": LINE, "traffic": traffic, "acl": acl}
    result = simulate(**METERED | keys, faults=[fault | {"start": "300us"}])
    dropped = [row for row in result.truth("drops") if row["dst"] != "11.0.0.1"]
    first_hop = sum(row["from"] == "b" for row in dropped)
    rows, warning = quietly(result.run.loss)
    (row,) = (row for row in rows if row["from"] == "b")
    assert (row["to"], row["lost"], row["decoded"], row["complete"]) == ("s1", first_hop, 0, False)
    assert first_hop > 5 and f"counted {first_hop:,} drops on b:s1" in warning
    incidents = quietly(result.run.diagnose)[0]
    assert sum(incident["packets"] for incident in incidents) == len(dropped)
    assert cause in (incidents[0]["cause"], *incidents[0]["candidates"])


def test_a_flow_enters_once_though_it_crosses_a_blackbox_with_hosts(simulate):
    topology = {
        "hosts": ["a", "b", "c"],
        "switches": ["s1", "box", "s2"],
        "links": [["a", "s1"], ["s1", "box"], ["b", "box"], ["box", "s2"], ["s2", "c"]],
        "blackboxes": ["box"],
    }
    run = simulate(**METERED | {"topology": topology}).run
    entered = {
        (row["src_host"], row["dst_host"]): row["switch"] for row in run.flows(top=9).to_pylist()
    }
    assert entered == {("a", "c"): "s1", ("c", "a"): "s2", ("b", "c"): "s2", ("c", "b"): "s2"}
    assert len(run.flows(top=9)) == 4
    total = "SELECT sum(packets) AS n FROM {} WHERE entered"
    assert run.sql(total.format("flows"))["n"][0].as_py() == 2200
    assert run.sql(total.format("raw_flows"))["n"][0].as_py() == 4200
    assert {tuple(row["path"]) for row in run.paths(src="a", until="400us").to_pylist()} == {
        ("s1", "s2")
    }


@pytest.mark.parametrize(("blackbox", "is_hidden"), [("s1", True), ("s2", False)])
def test_flows_that_may_stay_within_a_blackbox(simulate, blackbox, is_hidden):
    topology = METERED["topology"] | {"blackboxes": [blackbox]}
    traffic = [{"src": "a", "dst": "b", "size": "10KB"}]
    run = simulate(**METERED | {"topology": topology, "traffic": traffic}).run
    gaps = [(row["cause"], row["node"]) for row in run.coverage().to_pylist()]
    assert gaps == [("within-blackboxes", "s1")] * is_hidden
    assert bool(quietly(run.flows)[0]) != is_hidden and run.loss_scope().complete


def test_an_empty_answer_counts_no_packets_outside_its_filters(simulate):
    flows = [{"src": f"h{n}", "dst": f"h{n + 2}", "size": "100KB"} for n in (0, 1)]
    run = simulate(topology={"dumbbell": 2}, duration="1ms", traffic=flows).run
    assert "covers 1,200 packets on 10 links" in run.loss_scope().if_none
    for chosen in ({"until": "1us"}, {"src": "h0"}, {"flow": "h0:h2"}):
        assert "covers the chosen packets on 10 links" in run.loss_scope(**chosen).if_none
