"""Collectives against their algorithms' bounds, and how they are laid out."""

import re
from collections import Counter

import numpy as np
import pytest

import hopscope
from hopscope.model.flows import Event
from hopscope.model.jobs.algorithms import pattern_of

IDLE = {"duration": "100ms", "payload": 4096, "telemetry": False}
RANKS, VECTOR_BYTES, RATE_BPS = 9, 36_000_000, 100e9
# How many vectors the busiest link must carry, and the one-way trips of a tiny one, with 9 ranks.
TEXTBOOK = {
    ("all-reduce", "ring"): (2 * 8 / 9, 16),
    ("all-reduce", "tree"): (2, 6),
    ("all-reduce", "halving-doubling"): (2 * 8 / 9, 8),
    ("all-gather", "ring"): (8 / 9, 8),
    ("all-gather", "halving-doubling"): (8 / 9, 4),
    ("reduce-scatter", "ring"): (8 / 9, 8),
    ("reduce-scatter", "halving-doubling"): (8 / 9, 4),
    ("broadcast", "ring"): (1, 8),
    ("broadcast", "tree"): (1, 4),
    ("broadcast", "halving-doubling"): (2 * 8 / 9, 7),
    ("all-to-all", "direct"): (8 / 9, 1),
    ("all-to-all", "pairwise"): (8 / 9, 8),
    ("permutation", "direct"): (1, 1),
}


def only_job(simulate, item, topology=None, **keys):
    run = simulate(**IDLE | keys, topology=topology or {"star": RANKS}, traffic=[item]).run
    return run, run.jobs().to_pylist()


def planned(item, topology=None, **keys):
    data = IDLE | keys | {"topology": topology or {"star": 8}, "traffic": [item]}
    return hopscope.parse_scenario(data).flows().whole()


def pairs(flows):
    return set(zip(flows.src.tolist(), flows.dst.tolist(), strict=True))


@pytest.mark.parametrize("planes", [pytest.param(1, marks=pytest.mark.slow), 4])
@pytest.mark.parametrize(("collective", "algorithm"), TEXTBOOK)
def test_a_large_one_is_near_its_bandwidth_bound(simulate, collective, algorithm, planes):
    size = VECTOR_BYTES // (RANKS if collective == "all-to-all" else 1)
    item = {collective: "all", "size": size, "algorithm": algorithm}
    _, [job] = only_job(simulate, item, {"star": RANKS, "planes": planes})
    bound_ns = TEXTBOOK[collective, algorithm][0] * VECTOR_BYTES * 8e9 / (planes * RATE_BPS)
    assert bound_ns < job["jct_ns"] <= 1.2 * bound_ns


@pytest.mark.parametrize("ranks", [6, 7, 12, 13])
def test_a_scatter_and_an_all_gather_do_not_get_in_each_others_way(simulate, ranks):
    item = {"broadcast": "all", "size": "12MB", "algorithm": "halving-doubling"}
    _, [job] = only_job(simulate, item, {"star": ranks})
    assert job["jct_ns"] <= 1.2 * 2 * (ranks - 1) / ranks * 12e6 * 8e9 / RATE_BPS


@pytest.mark.parametrize(("collective", "algorithm"), TEXTBOOK)
def test_a_small_one_takes_a_trip_for_each_step_and_one_for_the_last_ack(
    simulate, collective, algorithm
):
    item = {collective: "all", "size": 64, "algorithm": algorithm}
    _, [job] = only_job(simulate, item, {"star": RANKS, "planes": 4})
    assert job["jct_ns"] == pytest.approx(2000 * (TEXTBOOK[collective, algorithm][1] + 1), rel=0.04)


@pytest.mark.parametrize("ranks", [2, 3, 5, 8, 13, 32])
@pytest.mark.parametrize(("collective", "algorithm"), [*TEXTBOOK][:10])
def test_each_rank_hears_of_all_that_it_needs(collective, algorithm, ranks):
    """A message tells of its sender, and of all that the messages for which it waited told of."""
    pattern = pattern_of(collective, algorithm, ranks)
    told = np.eye(ranks, dtype=bool)[pattern.src]
    arrivals = pattern.event == Event.ARRIVAL
    waiting, awaited = pattern.waiting[arrivals], pattern.awaited[arrivals]
    assert (pattern.src[waiting] == pattern.dst[awaited]).all()
    for _ in range(2 * ranks):
        np.logical_or.at(told, waiting, told[awaited])
    heard = np.eye(ranks, dtype=bool)
    np.logical_or.at(heard, pattern.dst, told)
    assert heard[:, 0].all() if collective == "broadcast" else heard.all()
    sent_bytes = pattern.sizes(vector_bytes := 1000 * ranks).sum()
    twice = collective == "all-reduce"
    if (collective, algorithm) != ("broadcast", "halving-doubling"):
        assert sent_bytes == (ranks - 1) * vector_bytes * (1 + twice)


def test_a_ring_keeps_its_connections_and_uses_every_plane(simulate):
    item = {"all-reduce": ["h3", "h1", "h0", "h2"], "size": 4_000_002, "iterations": 2}
    result = simulate(topology={"star": 4, "planes": 2}, duration="9ms", traffic=[item])
    flows = result.run.flow_times().to_pylist()
    ring = [("h3", "h1"), ("h1", "h0"), ("h0", "h2"), ("h2", "h3")]
    connections = {(flow["src"], flow["dst"], flow["sport"]) for flow in flows}
    assert Counter(ends[:2] for ends in connections) == dict.fromkeys(ring, 2)
    assert sum(flow["size_bytes"] for flow in flows) == 2 * 6 * 4_000_002
    sent = [port["tx_bytes"] for port in result.run.ports().to_pylist()]
    assert len(sent) == 8 and max(sent) < 1.01 * min(sent)
    result.check_exact()


def test_a_kept_connection_keeps_its_rate(simulate):
    """Only its first message starts at line rate, which is ten times that of the receiver."""
    links = [["a", "s"], {"ends": ["b", "s"], "rate": "10Gbps"}]
    topology = {"hosts": ["a", "b"], "switches": ["s"], "links": links}
    item = {"broadcast": "all", "size": "2MB", "iterations": 3, "compute": "20us"}
    series = {"every": "1us", "flows": "all"}
    run, _ = only_job(simulate, item, topology, series=series, cc="dcqcn")
    first_bps = {row["id"]: row["rate_bps"] for row in run.flow_series().to_pylist()[::-1]}
    assert first_bps[0] == RATE_BPS and max(first_bps[1], first_bps[2]) < RATE_BPS / 4


@pytest.mark.parametrize(
    ("collective", "size_bytes", "factor"),
    [
        ("all-reduce", 10**6, 1.5),
        ("all-gather", 10**6, 0.75),
        ("reduce-scatter", 10**6, 0.75),
        ("broadcast", 10**6, 1),
        ("all-to-all", 4 * 10**6, 0.75),
        ("permutation", 10**6, 1),
    ],
)
def test_each_iteration_has_the_bandwidths_of_nccl_tests(simulate, collective, size_bytes, factor):
    item = {collective: 4, "size": "1MB", "iterations": 3, "compute": "300us", "start": "5us"}
    _, rows = only_job(simulate, item)
    assert [row["iteration"] for row in rows] == [1, 2, 3] and rows[0]["start_ns"] == 5000
    assert sum(row["iteration_ns"] for row in rows) == rows[-1]["stop_ns"] - 5000
    for row in rows:
        assert (row["collective"], row["ranks"], row["size_bytes"]) == (collective, 4, size_bytes)
        assert row["algbw_bps"] == pytest.approx(8e9 * size_bytes / row["jct_ns"])
        assert row["busbw_bps"] == pytest.approx(factor * row["algbw_bps"])
        assert row["busbw_bps"] < RATE_BPS
    assert rows[2]["iteration_ns"] == pytest.approx(rows[2]["jct_ns"] + 300_000, rel=0.05)


def test_a_collective_runs_over_tcp(simulate):
    item = {"all-reduce": 4, "size": "1MB", "iterations": 2}
    run, rows = only_job(simulate, item, tcp="dctcp", payload=1000)
    assert [row["finished_bytes"] for row in rows] == [6 * 10**6] * 2
    assert len({(flow["src"], flow["sport"]) for flow in run.flow_times().to_pylist()}) == 4


def test_groups_and_their_placement():
    ring = {"all-gather": "all", "size": 800, "groups": 2}
    packed, strided = (pairs(planned(ring | {"placement": p})) for p in ("packed", "strided"))
    assert packed == {(n, n // 4 * 4 + (n + 1) % 4) for n in range(8)}
    assert strided == {(n, (n + 2) % 8) for n in range(8)}
    listed = planned({"all-gather": [["h0", "h5"], ["h7", "h2"]], "size": 800})
    assert pairs(listed) == {(0, 5), (5, 0), (7, 2), (2, 7)}
    shuffled = [pairs(planned(ring | {"placement": "random"}, seed=seed)) for seed in (1, 1, 2)]
    assert shuffled[0] == shuffled[1] != shuffled[2]


def test_no_receiver_of_an_all_to_all_is_everybodys_first():
    flows = planned({"all-to-all": "all", "size": 1000})
    assert len({flows.dst[flows.src == host][0] for host in range(8)}) == 8


@pytest.mark.parametrize("seed", range(5))
def test_a_permutation_has_no_host_send_to_itself(seed):
    flows = planned({"permutation": "all", "size": 1000}, seed=seed)
    assert sorted(flows.src) == sorted(flows.dst) == [*range(8)] and (flows.src != flows.dst).all()


def test_a_chunk_bounds_each_message():
    flows = planned({"all-reduce": 4, "size": "4MB", "chunk": "100KB", "channels": 2})
    assert (len(flows), flows.size_bytes.max()) == (4 * 6 * 10, 100_000)


@pytest.mark.parametrize(
    ("item", "message"),
    [
        ({"groups": 3}, "traffic[0].groups: 8 hosts do not make 3 equal groups"),
        ({"groups": 8}, "traffic[0].all-gather: it needs at least two hosts in each group"),
        ({"algorithm": "tree"}, "traffic[0].algorithm: all-gather has no 'tree'; it has ring,"),
        ({"compute": "1ms"}, "traffic[0].compute: it comes between two iterations"),
        ({"all-gather": [["h0", "h1"], ["h2", "h9"]]}, "traffic[0].all-gather[1][1]: "),
        (
            {"all-gather": [["h0", "h1"], "h2"]},
            "all-gather[0]: give either hosts or lists of hosts",
        ),
        ({"iterations": 10**6}, "traffic[0].iterations: 56,000,000 messages are over the limit"),
        ({"algorithm": "halving-doubling", "chunk": 9}, "traffic[0].chunk: only a ring or a tree"),
        ({"chanels": 2}, "traffic[0].chanels: unknown key; did you mean 'channels'?"),
    ],
)
def test_a_wrong_collective(item, message):
    with pytest.raises(hopscope.InputError, match=re.escape(message)):
        planned({"all-gather": "all", "size": 800} | item)
