"""Flows and losses out of the registers that the Tofino program's source has filled."""

import random
from dataclasses import replace

import numpy as np
import pytest

from hopscope.model.tofino import chip_profile
from hopscope.plan import tofino
from hopscope.system import _native
from hopscope.targets.bfrt.clock import ChipClock
from support.tofino.bench import Bench
from support.tofino.fabrics import five_tuple, flows_of, frame, write_fabric

# h1 to h4 come in by four pipes, and h1 by a second one too.
LINKS = [
    *((f"h{n}", f"s1:{n}") for n in range(1, 5)),
    ("h1", "s1:6"),
    ("s1:5/2", "s2:7"),
    ("s2:1", "h5"),
]


def bench_of(folder, first, second, **changes):
    links = [tuple(end.partition("/")[0] for end in link) for link in LINKS] if not first else LINKS
    fabric = write_fabric(folder, {"s1": [first], "s2": [second]}, links, **changes)
    return Bench(fabric, 2**48 - 200_000, 43)


def lost_of(tables):
    keys = "link", "src", "dst", "proto", "sport", "dport", "ip_id"
    return sorted(tuple(row[key] for key in keys) for row in tables["lost_packets"])


def summary(tables, link):
    (row,) = (row for row in tables["link_epochs"] if row["link"] == link)
    return row["sent"], row["lost"], row["decoded"], row["status"]


@pytest.mark.parametrize(
    "kinds",
    [
        ("tofino2", "tofino2"),
        ("tofino2", None),
        (None, "tofino2"),
        ("tofino2", "tofino1-losses"),
        ("tofino1-flows", "tofino2"),
    ],
)
def test_flows_and_losses_are_exact_in_each_epoch(kinds, tmp_path):
    bench, dice = bench_of(tmp_path, *kinds), random.Random(1)
    for _ in range(3):
        bench.wires.packets.clear(), bench.wires.bytes.clear()
        lost = []
        for number in range(300):
            host, lose = f"h{dice.randint(1, 4)}", "s1" if dice.random() < 0.08 else None
            sent = frame(host, "h5", dice.randrange(20), size=dice.randint(46, 1500), ip_id=number)
            bench.wires.send(host, sent, lose, port=number % 2 if host == "h1" else 0)
            lost += [("s1:s2", *five_tuple(sent), number)] * bool(lose)
        tables = bench.decode()
        seeing = {f"s{n}" for n, kind in enumerate(kinds, 1) if kind != "tofino1-losses"}
        truth = {key: counts for key, counts in bench.wires.flows().items() if key[0] in seeing}
        assert flows_of(tables["flows"]) == truth and len(tables["flows"]) == len(truth)
        assert {
            row["switch"] for row in tables["flowsets"] if row["status"] == "complete"
        } == seeing
        assert len(tables["flowsets"]) == 2
        if "tofino1-flows" in kinds:
            assert not tables["link_epochs"]
        else:
            assert lost_of(tables) == sorted(lost)
            assert summary(tables, "s1:s2") == (300, len(lost), len(lost), "complete")


@pytest.mark.slow
def test_the_tofino_2_profile_holds_what_it_says(tmp_path):
    """Ports that count upward in every pipe, and a burst of 100 losses on each of 32 ports."""
    links = [(f"h{n}", f"s1:{n}") for n in range(1, 33)]
    telemetry = {"flows": 10_000, "losses": 100}
    bench = Bench(
        write_fabric(tmp_path, {"s1": ["tofino2"]}, links, telemetry=telemetry), tick_ns=7
    )
    switch, lost = bench.switches["s1"], []
    for host in range(1, 5):
        for sport in range(10_000):
            sent = frame(f"h{host}", "h9", sport)
            bench.wires.send(f"h{host}", sent)
    assert flows_of(bench.decode()["flows"]) == bench.wires.flows()
    for port in range(1, 33):
        for number in range(120):
            sent = frame("h1", f"h{port}", ip_id=number)
            queued = switch.chip.ingress(
                sent, switch.ports[1 + number % 4], bench.now_ns + 85 * number
            )
            if number < 100:
                lost.append((f"s1:h{port}", *five_tuple(sent), number))
            else:
                switch.chip.egress(queued, bench.now_ns)
    assert lost_of(bench.decode()) == sorted(lost)


def test_too_many_losses_are_counted_and_none_is_made_up(tmp_path):
    bench = bench_of(tmp_path, "tofino2", "tofino2", telemetry={"losses": 5})
    for number in range(400):
        bench.wires.send("h1", frame("h1", "h5", ip_id=number), "s1" if number % 4 else None)
    assert summary(bench.decode(), "s1:s2") == (400, 300, 0, "partial")


def test_a_dead_link_is_counted_though_the_cells_counts_wrap(tmp_path):
    bench = bench_of(tmp_path, "tofino2", "tofino2")
    bench.wires.send("h1", frame("h1", "h5"), "s1")
    chip, random_words = bench.switches["s1"].chip, np.random.default_rng(1)
    for name, register in chip.registers.items():
        if "record_upstream" in name:
            register[:] = random_words.integers(2**32, size=register.shape)
    sent = chip.counters["ingress.record_upstream.sent"]
    sent[sent > 0] = 10**9
    assert summary(bench.decode(), "s1:s2") == (10**9, 10**9, 0, "partial")


def test_cells_that_disagree_with_the_counters_give_no_answer(tmp_path):
    bench = bench_of(tmp_path, "tofino2", "tofino2")
    bench.wires.send("h1", frame("h1", "h5"), "s1")
    for name, register in bench.switches["s1"].chip.registers.items():
        if "record_upstream" in name:
            register[:] = 0
    assert summary(bench.decode(), "s1:s2") == (1, None, 0, "uncountable")


def test_the_acls_drops_are_intended_and_a_late_packet_is_a_stray(tmp_path):
    acl = [{"action": "deny", "dport": 23, "switch": "s2"}]
    bench = bench_of(tmp_path, "tofino2", "tofino2", acl=acl)
    for dport in (23, 23, 80):
        bench.wires.send("h1", frame("h1", "h5", dport=dport))
    late = bench.switches["s1"].forward(1, frame("h1", "h5"))[1]
    (row,) = (row for row in bench.decode()["link_epochs"] if row["link"] == "s1:s2")
    assert (row["sent"], row["lost"], row["intended"]) == (4, 1, 2)
    bench.decode()
    bench.switches["s2"].forward(7, late)
    assert [(row["link"], row["packets"]) for row in bench.decode()["late"]] == [("s1:s2", 1)]


def test_a_stalled_pipe_leaves_no_counter_of_its_switch_known(tmp_path):
    """One pipe's table is folded to two cells a part, so that flows share all of theirs."""
    bench = bench_of(tmp_path, "tofino2", "tofino2")
    layout = bench.planned.plan.nodes[5].flowset
    small = replace(layout, part_cells=2)
    for host, sport in [("h1", n) for n in range(6)] + [("h2", 0)]:
        bench.wires.send(host, frame(host, "h5", sport))
    snapshots = bench.snapshots()
    _, crowded, *others = snapshots[5].flowsets
    indexes, rows = crowded.table
    folded = np.zeros((8, 5), np.uint64)
    np.bitwise_xor.at(folded[:, 0], indexes >> 11, rows[:, 0])
    np.bitwise_xor.at(folded[:, 1], indexes >> 11, rows[:, 1] & 0xFFFF_FFFF)
    np.add.at(folded[:, 1], indexes >> 11, rows[:, 1] >> 32 << 32)
    np.add.at(folded[:, 2:], indexes >> 11, rows[:, 2:])
    folded[:, 1] &= 2**41 - 1
    table = crowded.table._replace(indexes=np.arange(8, dtype=np.uint32), rows=folded)
    crowded = replace(crowded, layout=small, table=table, whole_bytes=folded[:2, 4])
    snapshots[5] = replace(snapshots[5], later_flowsets=(crowded, *others))
    tables = bench.decode(snapshots)
    found = {key: counts for key, counts in flows_of(tables["flows"]).items() if key[0] == "s1"}
    assert found == {key: (None, None) for key in bench.wires.flows() if key[0] == "s1"}
    assert [row["status"] for row in tables["flowsets"]] == ["partial", "complete"]


def grow(bench, sent, packets):
    """Sends a frame from h1, and leaves s1's flowset as if it had come so many times."""
    switch = bench.switches["s1"]
    names = [
        n for n in switch.chip.registers if n.endswith(("totals", "whole_bytes")) and "flowset" in n
    ]
    before = {name: switch.chip.registers[name].copy() for name in names}
    bench.wires.send("h1", sent, "s1")
    for name in names:
        register = switch.chip.registers[name]
        at = tuple(np.argwhere(register != before[name])[0][:2])
        if name.endswith("totals"):
            register[at] += np.array([packets - 1, (packets - 1) * 1500], np.uint64).astype(
                np.uint32
            )
        else:
            total = int(register[at][0]) + (int(register[at][1]) << 30) + (packets - 1) * 1500
            register[at] = total % 2**30, total >> 30
    switch.chip.counters["ingress.count_arrival.arrivals"][0, switch.ports[1]] += np.array(
        [packets - 1, (packets - 1) * 1518], np.uint64
    )


def test_bytes_past_32_bits_are_exact_or_unknown(tmp_path):
    bench = bench_of(tmp_path, "tofino2", "tofino2")
    layout = bench.planned.plan.nodes[5].flowset
    keys = np.array(
        [[0x0A000001_0A000005, 0x111 << 32 | n << 16 | 80, 0, 0] for n in range(300)], np.uint64
    )
    cells = _native.flow_places(layout, keys)[:, 0].tolist()
    twin = next(n for n, cell in enumerate(cells) if cell in cells[:n])
    rivals, alone = (
        (cells.index(cells[twin]), twin),
        next(n for n in range(300) if cells.count(cells[n]) == 1),
    )
    for sport in (alone, *rivals):
        grow(bench, frame("h1", "h5", sport, size=1500), 30_000_000)
    found = {row["sport"]: (row["packets"], row["bytes"]) for row in bench.decode()["flows"]}
    assert found == {alone: (30_000_000, 45 * 10**9)} | dict.fromkeys(rivals, (30_000_000, None))


def test_packets_past_32_bits_are_unknown(tmp_path):
    bench = bench_of(tmp_path, "tofino2", "tofino2")
    grow(bench, frame("h1", "h5", size=1500), 2**32 + 5)
    tables = bench.decode()
    assert [(row["packets"], row["bytes"]) for row in tables["flows"]] == [(None, None)]
    assert tables["flowsets"][0]["status"] == "partial"


@pytest.mark.parametrize("afterwards", [0, 5])
def test_a_flowset_that_lacks_what_its_ports_counted_is_not_believed(afterwards, tmp_path):
    bench = bench_of(tmp_path, "tofino2", "tofino2")
    bench.wires.send("h1", frame("h1", "h2"))
    for name, register in bench.switches["s1"].chip.registers.items():
        if "flowset" in name:
            register[:] = 0
    for _ in range(afterwards):
        bench.wires.send("h1", frame("h1", "h2"))
    tables = bench.decode()
    assert [row["packets"] for row in tables["flows"]] == [None] * bool(afterwards)
    assert [row["status"] for row in tables["flowsets"]] == ["partial"]


def test_a_wide_sum_carries(tmp_path):
    bench = bench_of(tmp_path, "tofino2", "tofino2")
    register = bench.switches["s1"].chip.registers["egress.count_departure.bytes"]
    register[..., 0] = 2**30 - 200
    bench.snapshots(), bench.snapshots()
    for _ in range(5):
        bench.wires.send("h1", frame("h1", "h2"))
    assert register[..., 1].sum() == 1
    assert [row["tx_bytes"] for row in bench.decode()["ports"] if row["port"] == 2] == [5 * 114]


@pytest.mark.parametrize("drift", [-1e-4, 0, 1e-4])
@pytest.mark.parametrize(("gap_ns", "within_ns"), [(10**3, 1.5e6), (3 * 10**9, 22e6)])
def test_the_clock_is_followed_through_its_wrap(drift, gap_ns, within_ns):
    """Packets come every `gap_ns` in one pipe. Another has an old time, and the rest none."""
    clock, start_ns = ChipClock(), 2**42 - 30 * 10**9

    def chip_ns(now_ns):
        return start_ns + round(now_ns * (1 + drift))

    for asked_ns in range(0, 60 * 10**9, 21_000_001):
        read_ns = asked_ns + 300_000
        latest = chip_ns(read_ns - read_ns % gap_ns) >> tofino.TIME_SHIFT
        clock.note([latest % 2**32, 2**31, 0, 0], asked_ns, asked_ns + 10**6)
        if asked_ns > gap_ns + 10**8:
            error_ns = (chip_ns(asked_ns) + clock.offset_ns - asked_ns + 2**41) % 2**42 - 2**41
            assert -2048 < error_ns < within_ns
            assert (clock.bound_ns(asked_ns) - chip_ns(asked_ns)) % 2**42 < 2**41


def test_the_filters_patterns_use_its_bits_evenly():
    patterns = tofino.flowset_layout(chip_profile("tofino2"), 0).hashing.patterns
    uses = [sum(pattern >> bit & 1 for pattern in patterns) for bit in range(32)]
    assert len(set(patterns)) == 1024 and uses == [128] * 32
