"""Inputs on which the authors' simulator fails, and the right values."""

import re
from itertools import pairwise

import numpy as np
import pytest

import hopscope
from hopscope.model import units
from support.hpcc_files import (
    ACK,
    DATA,
    DEQUEUE,
    DROP,
    RECEIVE,
    WINDOWLESS,
    run_config,
    star,
    topology_text,
    write_inputs,
)

UNCONTROLLED = {"CC_MODE": 0, **WINDOWLESS}


def watching(start_ns, stop_ns):
    first, last = (2 * 10**9 + round(ns) for ns in (start_ns, stop_ns))
    return {"QLEN_MON_FILE": "qlen.txt", "QLEN_MON_START": first, "QLEN_MON_END": last}


def count(records, **wanted):
    return int(
        np.logical_and.reduce([records[key] == value for key, value in wanted.items()]).sum()
    )


@pytest.mark.parametrize("mode", [3, 10])
@pytest.mark.parametrize("rate", ["10Gbps", "40Gbps", "7.3Gbps", "50Mbps"])
def test_any_rate_is_as_100_gbps_scaled(hpcc, rate, mode):
    def outcome(rate_bps):
        slow = 1e11 / rate_bps
        keys = {"RATE_AI": round(2e8 / slow), "MIN_RATE": round(1e8 / slow), "CC_MODE": mode}
        out = hpcc(
            star(5, rate_bps, f"{round(1000 * slow)}ns"),
            [(sender, 5, 2_000_000) for sender in range(1, 5)],
            **keys,
            **watching(2e5 * slow, 6e5 * slow),
        )
        return out.fct()[:, 2].max() / slow, np.percentile(out.queue_kb(0, 5), 95)

    (usual_ns, _), (scaled_ns, queue_kb) = outcome(10**11), outcome(units.parse_rate(rate))
    assert scaled_ns == pytest.approx(usual_ns, rel=0.01)
    assert usual_ns == pytest.approx(8000 * (1090 if mode == 3 else 1050) * 0.08 / 0.95, rel=0.03)
    assert queue_kb <= 3


def chain(switches):
    """Hosts 0 and 1 send to host 2, whose link is the slowest."""
    ids = list(range(3, 3 + switches))
    return topology_text(ids, [(2, ids[-1], "50Gbps"), (0, ids[0]), (1, ids[0]), *pairwise(ids)])


@pytest.mark.parametrize("switches", [6, 15])
def test_a_long_path_keeps_its_queues_near_empty(hpcc, switches):
    out = hpcc(chain(switches), [(0, 2, 20_000_000), (1, 2, 20_000_000)], **watching(1e6, 4e6))
    assert np.percentile(out.queue_kb(2 + switches, 1), 95) <= 4  # as in the paper
    assert out.fct()[:, 2].max() == pytest.approx(40_000 * 1090 * 0.16 / 0.95, rel=0.05)


def test_a_path_past_the_limit_is_refused_unless_the_scheme_has_no_records(hpcc):
    with pytest.raises(hopscope.InputError, match="more than 15 switches apart, the most that INT"):
        hpcc(chain(16), [(0, 2, 1000)])
    assert hpcc(chain(16), [(0, 2, 1000)], CC_MODE=10).result.unfinished == 0


def test_parallel_links_all_carry_traffic(hpcc):
    topology = topology_text([0, 1], [*[(0, 1, "25Gbps")] * 4, (0, 2), (1, 3)])
    out = hpcc(topology, [(2, 3, 100_000)] * 64, traced=[0])
    sent = [count(out.trace()[2], port=port, protocol=DATA, event=DEQUEUE) for port in range(1, 5)]
    assert sum(sent) == 6400
    assert min(sent) >= 800
    assert out.fct()[:, 2].max() < 6400 * 1090 * 8 / 25 / 2


def test_a_link_of_milliseconds_is_lossless_in_the_buffer_that_the_error_names(hpcc):
    topology = topology_text([0], [(0, 1, "10Gbps", "5ms"), (0, 2, "1Gbps")])
    with pytest.raises(
        hopscope.InputError, match="BUFFER_SIZE: s0 needs a buffer of 18 MiB"
    ) as error:
        hpcc(topology, [(1, 2, 30_000_000)], BUFFER_SIZE=16)
    (needed,) = re.findall(r"raise it to at least (\d+)", str(error.value))
    out = hpcc(topology, [(1, 2, 30_000_000)], traced=[0], BUFFER_SIZE=needed, **UNCONTROLLED)
    records = out.trace()[2]
    assert (count(records, event=DROP), count(records, protocol=DATA, event=RECEIVE)) == (0, 30_000)
    assert records["queue_bytes"].max() > 10**7
    assert out.result.unfinished == 0


def test_a_switch_with_300_ports(hpcc):
    out = hpcc(star(300), [(host, host % 300 + 1, 1000) for host in range(1, 301)])
    assert out.fct()[:, 2].tolist() == [4000 + 2 * 87 + 2 * 7] * 300


def test_four_thousand_nodes(hpcc):
    leaves, spines = range(3900, 3990), range(3990, 4000)
    links = [(host, leaves[host % 90]) for host in range(3900)]
    links += [(leaf, spine) for leaf in leaves for spine in spines]
    out = hpcc(topology_text([*leaves, *spines], links), [(0, 3899, 1000), (3898, 3808, 1000)])
    assert [line.split()[:2] for line in out.lines("fct.txt")] == [
        ["0b0f3a01", "0b0ee001"],
        ["0b000001", "0b0f3b01"],
    ]
    assert out.fct()[:, 2].tolist() == [2 * 2094, 4 * 2094]


@pytest.mark.parametrize("ack_first", [0, 1])
@pytest.mark.parametrize(
    ("delay", "payload"), [("1ns", 1000), ("0ns", 9000), ("100ns", 9000), ("1us", 1000)]
)
def test_pfc_drops_nothing(hpcc, delay, payload, ack_first):
    # Host 1 also receives, and with ACK_HIGH_PRIO it goes on answering while it is paused.
    flows = [*((host, 9, 900_000) for host in range(1, 8)), (8, 1, 9_000_000)]
    keys = {"PACKET_PAYLOAD_SIZE": payload, "BUFFER_SIZE": 0.5, "ACK_HIGH_PRIO": ack_first}
    out = hpcc(star(9, "100Gbps", delay), flows, traced=[0], **keys, **UNCONTROLLED)
    records = out.trace()[2]
    assert len(out.lines("pfc.txt")) > 10
    assert count(records, event=DROP) == 0
    assert count(records, protocol=DATA, event=RECEIVE) == (7 * 900_000 + 9_000_000) // payload


@pytest.mark.parametrize("irn", [0, 1])
def test_a_lost_last_packet_or_ack_is_sent_again(hpcc, irn):
    flows = [(1, 2, 1000, 2 + n / 1e5) for n in range(200)]
    out = hpcc(star(2), flows, traced=[0, 1, 2], ERROR_RATE_PER_LINK=0.05, ENABLE_IRN=irn)
    records = out.trace()[2]
    lost = [count(records, event=DROP, protocol=kind) for kind in (DATA, ACK)]
    assert min(lost) > 5
    assert count(records, node=1, event=DEQUEUE) == 200 + sum(lost)
    assert (len(out.fct()), out.warnings) == (200, [])


def test_unfinished_flows_are_listed_with_where_they_stalled(hpcc):
    flows = [(1, 2, 10**6), (3, 1, 10**12), (1, 3, 1000, 9)]
    out = hpcc(star(3), flows, LINK_DOWN="10 0 2", SIMULATOR_STOP_TIME=2.01, QLEN_MON_FILE="q")
    assert out.lines("fct.txt") == []
    cut, long, late = (line.split(maxsplit=7) for line in out.lines("fct.txt.unfinished"))
    assert cut[7].startswith("stopped at h1 -> s0, dropped by the next switch's routes")
    assert 50_000 < int(cut[6]) < 125_000
    assert (long[4], long[7]) == (str(10**12), "stopped")
    assert late == [
        "0b000101",
        "0b000301",
        "10000",
        "100",
        "1000",
        "9000000000",
        "0",
        "not-started",
    ]
    assert "3 of 3 flows did not finish: h1 to h2 (1,000,000 B), h3 to h1" in out.warnings[-1]
    hpcc(star(3), flows[:1])
    assert not (out.folder / "fct.txt.unfinished").exists()


def test_a_flow_above_4_gigabytes(hpcc):
    size = 2**32 + 500_000_001
    keys = {"PACKET_PAYLOAD_SIZE": 9000, **UNCONTROLLED}
    ((stated, _, fct, alone),) = hpcc(star(2), [(1, 2, size)], **keys).fct().tolist()
    full, rest = divmod(size, 9000)
    assert (stated, alone) == (size, 4000 + 2 * 720 + (size + 48 * (full + 1)) * 8 // 100)
    assert fct == 4000 + (full + 1) * (9048 * 8 // 100) + (rest + 48) * 8 // 100 + 2 * 4


@pytest.mark.parametrize("gap", [1e-6, 0])
def test_seventy_thousand_flows_between_one_pair(hpcc, gap):
    out = hpcc(star(2), [(1, 2, 500 + n % 7, f"{2 + n * gap:.9f}") for n in range(70_000)])
    size, start, fct, _ = out.fct().T
    assert sorted(size) == sorted(500 + np.arange(70_000) % 7)
    if gap:
        assert start.tolist() == list(range(2 * 10**9, 2 * 10**9 + 70_000_000, 1000))
        assert set(fct) == {4000 + 2 * 47 + 2 * 7}
        assert [out.lines("fct.txt")[n].split()[2] for n in (55_535, 55_536)] == ["65535", "0"]
    else:
        assert fct.max() == 4000 + 70_001 * 47 + 2 * 7


@pytest.mark.parametrize("mode", [1, 3, 7, 8, 10])
@pytest.mark.parametrize("interval", [2, 10, 1000])
def test_an_ack_interval_counts_packets_and_every_flow_ends(hpcc, mode, interval):
    keys = {"L2_ACK_INTERVAL": interval, "CC_MODE": mode, "L2_CHUNK_SIZE": 4000}
    records = hpcc(star(2), [(1, 2, 995_500)], traced=[2], HAS_WIN=0, **keys).trace()[2]
    assert count(records, protocol=ACK, event=DEQUEUE) == -(-996 // interval)
    sizes = [1, 1001, 7_000, 333_333, 2_000_001]
    out = hpcc(star(6), [(n + 1, 6, size) for n, size in enumerate(sizes)], traced=[6], **keys)
    assert sorted(out.fct()[:, 0]) == sizes
    assert count(out.trace()[2], protocol=DATA) == 1 + 2 + 7 + 334 + 2001
    assert out.fct()[:, 2].max() < 10**6


def test_a_count_above_the_records_is_an_error_with_the_line(hpcc):
    with pytest.raises(
        hopscope.InputError,
        match=r"flow\.txt:3: flow 3 of the 3 that line 1 declares: the file ends",
    ):
        hpcc(star(2), "3\n1 2 3 100 5 2\n2 1 3 100 5 2\n")
    with pytest.raises(
        hopscope.InputError, match=r"topology\.txt:4: the file ends before link 3 of 3"
    ):
        hpcc(star(2).replace("3 1 2", "3 1 3"), [])


def test_unsorted_starts_are_sorted(hpcc):
    flows = [(1, 3, 90_000, 2.000002), (2, 3, 80_000, 2), (1, 3, 70_000, 2.000001)]
    unsorted = hpcc(star(3), flows).lines("fct.txt")
    assert unsorted == hpcc(star(3), sorted(flows, key=lambda flow: flow[3])).lines("fct.txt")
    assert len(unsorted) == 3


def test_a_rate_that_the_ecn_maps_lack_is_scaled_from_the_nearest(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    maps = {
        "KMIN_MAP": "2 25000000000 50 100000000000 400",
        "KMAX_MAP": "2 25000000000 50 100000000000 400",
    }
    flows = [(1, 3, 10**6), (2, 3, 10**6)]
    out = run_config(
        write_inputs(tmp_path, star(3, "40Gbps"), flows, traced=[0], CC_MODE=8, HAS_WIN=0, **maps)
    )
    assert (
        "KMIN_MAP, KMAX_MAP: there is no entry for 40Gbps, "
        "so ECN's thresholds are scaled from that for 25Gbps" in out.warnings[0]
    )
    records = out.trace()[2]
    left = records[(records["port"] == 3) & (records["event"] == DEQUEUE)]
    assert 0 < count(left, ecn=3) < len(left)
    assert np.array_equal(left["ecn"] == 3, left["queue_bytes"] > 80_000)


def test_what_the_deadlock_watchdog_drops_is_sent_again(hpcc):
    pairs = [*((n, n + 5) for n in range(5)), *((n + 5, (n + 1) % 5 + 5) for n in range(5))]
    links = "".join(f"{a} {b} 100Gbps 1us 0\n" for a, b in pairs)
    flows = "".join(f"{n} {(n + 2) % 5} 3 100 330000 2\n" for n in range(5))
    keys = {"CC_MODE": 1, **WINDOWLESS, "BUFFER_SIZE": 1, "SIMULATOR_STOP_TIME": 60}
    out = hpcc(f"10 5 10\n5 6 7 8 9\n{links}", f"5\n{flows}", **keys)
    assert any("PFC deadlocked" in warning for warning in out.warnings)
    assert len(out.fct()) == 5
