"""GOAL schedules and Chakra traces."""

import gzip
import re
from collections import defaultdict
from itertools import pairwise

import pytest

import hopscope
from support.workload_files import (
    COLLECTIVE,
    COMPUTE,
    GOAL,
    RECEIVE,
    SEND,
    node,
    random_goal,
    write_chakra,
)

STAR = {"topology": {"star": 8}, "duration": "100ms", "payload": 4096}
ALL_REDUCE, ALL_GATHER, ALL_TO_ALL = 0, 2, 6


def spans(run):
    """By rank and name: when each operation started and ended."""
    sql = """SELECT host, name, min(start_ns), max(stop_ns) FROM job_steps
             WHERE name NOT NULL AND host NOT NULL GROUP BY ALL"""
    rows = (row.values() for row in run.sql(sql).to_pylist())
    return {(int(host[1:]), name): (start, stop) for host, name, start, stop in rows}


def messages(run):
    return [(f["src"], f["dst"], f["size_bytes"]) for f in run.flow_times().to_pylist()]


@pytest.fixture
def goal(tmp_path, simulate):
    def run(text, **keys):
        (path := tmp_path / "job.goal").write_text(text, newline="")
        return simulate(**STAR, traffic=[{"schedule": str(path)} | keys]).run

    return run


@pytest.fixture
def chakra(tmp_path, simulate):
    def run(nodes_by_rank, **keys):
        item = {"chakra": write_chakra(tmp_path / "job", nodes_by_rank)} | keys
        return simulate(**STAR, traffic=[item]).run

    return run


def test_a_schedule_computes_sends_and_waits(goal):
    times = spans(run := goal(GOAL, hosts=["h0", "h1"]))
    assert messages(run) == [("h0", "h1", 100_000), ("h1", "h0", 8)]
    assert times[0, "work"] == (0, 5000)
    arrival_ns = times[1, "in"][1]
    assert arrival_ns == pytest.approx(5000 + 8300 + 2000, rel=0.05)
    assert times[1, "work"] == (arrival_ns, arrival_ns + 3000)
    assert times[0, "back"][1] == pytest.approx(arrival_ns + 3000 + 2000, abs=100)


@pytest.mark.parametrize("seed", range(4))
def test_a_random_schedule_keeps_every_dependency(goal, seed):
    text, dependencies, sent = random_goal(seed)
    times = spans(run := goal(text))
    assert len(messages(run)) == len(sent) and run.jobs()["jct_ns"][0].as_py()
    for rank, later, earlier, at_start in dependencies:
        assert times[rank, later][0] >= times[rank, earlier][not at_start]
    for src, dst, label in sent:
        assert times[dst, label][1] >= times[src, label][0] + 2000
    on_cpu = defaultdict(list)
    for step in run.sql("FROM job_steps WHERE processor NOT NULL ORDER BY start_ns").to_pylist():
        on_cpu[step["host"], step["processor"]].append(step)
    assert all(a["stop_ns"] <= b["start_ns"] for s in on_cpu.values() for a, b in pairwise(s))
    parts = run.why_slow(job="schedule-0").to_pylist()
    assert sum(part["time_ns"] for part in parts) == parts[0]["elapsed_ns"] - parts[0]["ideal_ns"]


def test_computations_that_are_ready_together_run_in_the_files_order(goal, chakra):
    after = "a requires x\n b requires y\n c requires x"
    block = f"a: calc 100\n b: calc 20\n c: calc 3\n y: calc 9 cpu 1\n x: calc 9 cpu 2\n {after}"
    times = spans(goal(f"num_ranks 1\nrank 0 {{ {block} }}"))
    assert [times[0, name] for name in "abc"] == [(9, 109), (109, 129), (129, 132)]
    times = spans(chakra([[node(number, COMPUTE, us=1) for number in (3, 1, 2)]]))
    assert [times[0, f"n{number}"][0] for number in (1, 2, 3)] == [0, 1000, 2000]


def test_a_receive_from_any_rank_takes_the_earliest_send(goal):
    first = "rank 0 { a: recv 1b from -1 tag -1\n b: recv 1b from -1 tag -1\n b requires a }"
    late = "rank 1 { c: calc 50000\n s: send 1b to 0 tag 4\n s requires c }"
    times = spans(goal(f"num_ranks 3\n{first}\n{late}\nrank 2 {{ s: send 1b to 0 }}"))
    assert times[0, "a"][1] < 3000 and times[0, "b"][1] > 52_000


def test_a_schedule_as_windows_saves_it_is_the_same(goal):
    assert spans(goal("\ufeff" + GOAL.replace("\n", " \r\n"))) == spans(goal(GOAL))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("to 1 tag 7", "to 2 tag 7", "job.goal:4: there is no rank 2"),
        (
            "to 1 tag 7",
            "to 1 tag 8",
            "would hang: 'back' of rank 0 waits for a message from rank 1",
        ),
        (
            "out requires work",
            "out requires wrok",
            "job.goal:6: rank 0 has no operation called wrok",
        ),
        ("calc 5000", "calc 5us", "job.goal:3: 'work: calc 5us' is no send, recv, calc"),
        ("reply requires work\n}", "", "the file ends within rank 1"),
        ("num_ranks 2", "num_ranks 3", "the file ends without rank 2 of its 3"),
        ("out requires work", "out requires work\nwork requires out", "the job would hang"),
    ],
)
def test_a_wrong_schedule(goal, old, new, message):
    with pytest.raises(hopscope.InputError, match=re.escape(message)):
        goal(GOAL.replace(old, new))


def test_a_stored_scenario_is_not_run_on_a_changed_file(goal, tmp_path):
    stored = goal(GOAL).manifest.scenario
    (tmp_path / "job.goal").write_text(GOAL.replace("5000", "6000"))
    with pytest.raises(hopscope.InputError, match=r"job\.goal has changed"):
        hopscope.parse_scenario(stored)


def test_a_trace_overlaps_its_collective_with_compute(chakra):
    def nodes(rank):
        return [
            node(1, COMPUTE, us=100 * (1 + rank)),
            node(2, COLLECTIVE, [1], comm_type=ALL_REDUCE, comm_size=4 * 10**6),
            node(3, COMPUTE, [1], us=50),
            node(4, COMPUTE, [2, 3], us=10),
        ]

    times = spans(run := chakra(map(nodes, range(4)), iterations=1))
    assert sum(size for *_, size in messages(run)) == 6 * 4 * 10**6
    for rank in range(4):
        ready_ns = 100_000 * (1 + rank)
        assert times[rank, "n3"] == (ready_ns, ready_ns + 50_000)
        assert times[rank, "n4"][0] == times[rank, "n2"][1] > 400_000 + 3 * 80_000


def test_a_traces_sends_meet_their_receives(chakra):
    sender = [node(1, COMPUTE, us=20), node(2, SEND, [1], comm_dst=1, comm_size=5000, comm_tag=3)]
    receiver = [node(7, RECEIVE, comm_src=0, comm_size=5000, comm_tag=3), node(8, COMPUTE, [7], 5)]
    run = chakra([sender, receiver], hosts=["h6", "h2"])
    assert messages(run) == [("h6", "h2", 5000)]
    assert spans(run)[2, "n8"][0] == pytest.approx(22_800, abs=300)


def test_groups_are_process_groups_or_dimensions(chakra):
    def gather(**attributes):
        return [node(1, COLLECTIVE, comm_type=ALL_GATHER, comm_size=1000, **attributes)]

    named = chakra([gather(pg_name=str(1 + rank % 2)) for rank in range(4)])
    across = chakra([gather(involved_dim=[False, True])] * 4, dimensions=[2, 2])
    expected = [(f"h{n}", f"h{(n + 2) % 4}", 1000) for n in range(4)]
    assert sorted(messages(named)) == sorted(messages(across)) == expected


def test_operations_are_timed_by_the_gpu_or_its_memory(chakra):
    nodes = [node(1, COMPUTE, num_ops=10**9), node(2, COMPUTE, [1], num_ops=9, tensor_size=10**6)]
    times = spans(chakra([nodes], flops=1e14, **{"memory-rate": "1000GB/s"}))
    assert [times[0, "n1"], times[0, "n2"]] == [(0, 10_000), (10_000, 11_000)]


def test_a_packed_trace_is_the_same_and_a_cut_one_is_refused(chakra, simulate, tmp_path):
    plain = chakra([[node(1, COLLECTIVE, comm_type=ALL_TO_ALL, comm_size=3000)]] * 3)
    content = (path := tmp_path / "job.1.et").read_bytes()
    path.write_bytes(gzip.compress(content))
    again = STAR | {"traffic": [{"chakra": str(tmp_path / "job.0.et")}]}
    assert messages(simulate(**again).run) == messages(plain) and len(messages(plain)) == 6
    path.write_bytes(content[:-3])
    with pytest.raises(hopscope.InputError, match=r"job\.1\.et: cut short"):
        simulate(**again)
    path.unlink()
    with pytest.raises(hopscope.InputError, match=r"job\.1\.et: there is no such file"):
        simulate(**again)


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ([], "rank 0 has 1 collectives of all ranks, and rank 1 has 0"),
        ([node(1, COLLECTIVE, comm_type=ALL_GATHER, comm_size=9)], "where rank 0 has all-reduce"),
        ([node(1, COLLECTIVE, comm_type=0)], "node 1 (n1): it has no `comm_size`"),
        ([node(1, COMPUTE, [5])], "it depends on node 5, which the file lacks"),
        ([node(1, COMPUTE, num_ops=5)], "so give the GPU's `flops`"),
    ],
)
def test_a_wrong_trace(chakra, second, message):
    with pytest.raises(hopscope.InputError, match=re.escape(message)):
        chakra([[node(1, COLLECTIVE, comm_type=ALL_REDUCE, comm_size=9)], second])
