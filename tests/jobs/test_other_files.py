"""htsim's topologies and connection matrices, and flow-size distributions in three columns."""

import re
from collections import Counter

import pytest

import hopscope
from hopscope.model.workloads import load_distribution
from support.workload_files import MATRIX, TOPO


@pytest.fixture
def matrix(tmp_path, simulate):
    def run(text):
        (path := tmp_path / "job.cm").write_text(text, newline="")
        return simulate(topology={"fat-tree": 4}, duration="9ms", traffic=[{"flows": str(path)}])

    return run


@pytest.fixture
def topo(tmp_path):
    def load(text):
        (path := tmp_path / "fabric.topo").write_text(text, newline="")
        return hopscope.load_topology(path)

    return load


def by_sender(result):
    flows = result.run.flow_times().to_pylist()
    return {f["src"]: (f["start_ns"], f["start_ns"] + f["fct_ns"]) for f in flows}


def test_a_barrier_waits_for_an_ack_and_for_an_arrival(matrix):
    times = by_sender(result := matrix(MATRIX))
    assert times["h0"][0] == 2500
    assert times["h0"][1] < times["h1"][1] - 7000 < times["h5"][0] < times["h1"][1] - 4000
    assert result.run.jobs()["job"].to_pylist() == ["flows-0"]


def test_a_failed_link_carries_nothing_and_loses_nothing(matrix):
    flows = "".join(f"{n % 4}->{4 + n % 12} start 0 size 9000\n" for n in range(96))
    failure = MATRIX.splitlines()[-1]
    result = matrix(f"Nodes 16\nConnections 96\nFailures 1\n{flows}{failure}")
    used = {p["peer"] for p in result.run.ports(switch="s24").to_pylist() if p["tx_packets"]}
    assert used == {"s16", "s17", "s32"} and not result.truth("drops")


def test_a_multishot_trigger_starts_one_flow_each_time(matrix):
    first = [f"{n}->{n + 8} start 0 size {n + 1}00000 send_done_trigger 1" for n in range(2)]
    later = [f"{n}->{n + 8} trigger 1 size 1000" for n in (2, 3)]
    lines = ["Nodes 16", "Connections 4", "Triggers 1", *first, *later, "trigger id 1 multishot"]
    times = by_sender(matrix("\n".join(lines)))
    for fired, started in (("h0", "h2"), ("h1", "h3")):
        assert 0 <= times[started][0] - times[fired][1] <= 1000


def test_messages_of_one_id_share_a_connection(matrix):
    lines = [f"0->1 id {number} msg start 0 size 5000" for number in (1, 1, 1, 2)]
    flows = matrix("\n".join(["Nodes 2", "Connections 4", *lines])).run.flow_times()
    assert sorted(Counter(flows["sport"].to_pylist()).values()) == [1, 3]


def test_files_as_people_save_them_are_the_same(matrix, topo):
    def saved(text):
        return "\ufeff# mine\r\n" + text.replace(" ", "\t").replace("\n", " \r\n")

    assert by_sender(matrix(saved(MATRIX))) == by_sender(matrix(MATRIX))
    assert topo(saved(TOPO.upper())).links == topo(TOPO).links


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("Connections 3", "Connections 4", "job.cm:2: it declares 4 connections, and has 3"),
        ("count 2", "count 3", "job.cm:8: trigger 1 is fired 2 times of the 3 that it needs"),
        ("trigger id 1", "trigger id 2", "trigger 1 is not declared"),
        ("1->9", "1->16", "job.cm:6: "),
        ("link_id 1", "link_id 2", "job.cm:9: there is no link 2"),
        ("start 2.5 ", "", "job.cm:5: a flow needs either `start` or `trigger`"),
    ],
)
def test_a_wrong_matrix(matrix, old, new, message):
    with pytest.raises(hopscope.InputError, match=re.escape(message)):
        matrix(MATRIX.replace(old, new))


def test_a_topology_has_its_tiers_rates_latencies_and_bundles(topo):
    topology = topo(TOPO)
    assert (len(topology.hosts), len(topology.switches)) == (16, 8 + 8 + 4)
    kinds = Counter((link.rate_bps // 10**9, link.delay_ps // 1000) for link in topology.links)
    assert kinds == {(200, 1050): 16, (100, 550): 16, (50, 2000): 32}
    assert [link.b for link in topology.links if link.a == "s25"] == ["s33", "s33", "s35", "s35"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("Radix_Down 8", "Radix_Down 4", "the other numbers give tier 2 a Radix_Down of 8"),
        ("Podsize 4", "Podsize 5", "Nodes and Podsize: 16 is no multiple of 5"),
        ("Bundle 2", "Bundel 2", "fabric.topo:22: unknown key 'Bundel'; did you mean 'bundle'?"),
        ("Radix_Up 4\n", "", "tier 1 has no Radix_Up"),
    ],
)
def test_a_wrong_topology(topo, old, new, message):
    with pytest.raises(hopscope.InputError, match=re.escape(message)):
        topo(TOPO.replace(old, new))


def test_three_columns_count_packets_unless_they_are_too_large_for_that(tmp_path):
    def read(text, *unit):
        (path := tmp_path / "cdf").write_text(text)
        return load_distribution(path, *unit)

    in_bytes = read("8760 0.15\n29200000 1\n")
    in_packets = read("6 1 0.15\n20000 1 1\n")
    assert in_packets == in_bytes == read("8760 1 0.15\n29200000 1 1\n")
    assert "taken for packets of 1,460 bytes" in in_packets.note
    assert (told := read("12 1 0.15\n40000 1 1\n", 730)) == in_bytes and told.note is None
