"""TCP that is cut into other segments at each capture point is compared by its bytes."""

import itertools
import random
from collections import Counter

import pytest

import hopscope
from support.captures import pcap
from support.truth import quietly
from support.two_captures import A_DAY, Packet, gaps

MSS, HEADERS, US = 1000, 40, 1000


def joined(wire, most, dice):
    """Runs of consecutive segments, each as one packet, as TSO has them and GRO makes them."""
    runs = []
    for packet in wire:
        last = runs[-1][-1] if runs else None
        follows = last and (last.seq + last.size - HEADERS) % 2**32 == packet.seq
        if follows and len(runs[-1]) < most and dice.random() < 0.9:
            runs[-1].append(packet)
        else:
            runs.append([packet])
    return runs


def as_one(run, timed_by):
    size = HEADERS + sum(packet.size - HEADERS for packet in run)
    return run[0]._replace(size=size, time_ns=run[timed_by].time_ns)


def byte_counts(ranges):
    """How often each 100 bytes are among them. All sizes here are multiples of that."""
    return Counter((seq + at) % 2**32 for seq, size in ranges for at in range(0, size, 100))


@pytest.mark.parametrize("first_seq", [7, 2**32 - 700_300], ids=["plain", "wraps"])
@pytest.mark.parametrize(("tso", "gro"), [(40, 1), (1, 40), (40, 17)])
def test_the_lost_bytes_are_listed(compare, tso, gro, first_seq):
    dice, ids = random.Random(tso + gro), itertools.count()
    sizes = [dice.choice([MSS] * 9 + [300]) for _ in range(2000)]
    starts = [(first_seq + at) % 2**32 for at in itertools.accumulate([0, *sizes])]
    order = list(range(len(sizes)))
    dropped = set(dice.sample(range(100, 1800), 20)) | {500, 501, 502}
    for number in sorted(dropped, reverse=True):
        order.insert(number + 60, number)  # its retransmission
    wire = [
        Packet(10 * US * place, 1, next(ids), seq=starts[n], size=HEADERS + sizes[n])
        for place, n in enumerate(order)
    ]
    lost = [wire[order.index(number)] for number in dropped]
    sent = [as_one(run, 0) for run in joined(wire, tso, dice)]
    arrived = [p._replace(time_ns=p.time_ns + A_DAY, ttl=60) for p in wire if p not in lost]
    came = [as_one(run, -1) for run in joined(arrived, gro, dice)]
    # A second flow, which is not cut, keeps both captures running.
    other = [Packet((n - 100) * 100 * US, 2, n, proto=17, seq=n) for n in range(400)]
    came += (p._replace(time_ns=p.time_ns + A_DAY, ttl=60) for p in other if p != other[200])

    run = compare(sorted(sent + other), sorted(came))
    rows = quietly(run.lost_packets, src="10.0.0.1")[0]
    segments = [(row["seq"], row["payload_bytes"]) for row in rows if row["proto"] == 6]
    assert byte_counts(segments) == byte_counts((p.seq, p.size - HEADERS) for p in lost)
    assert [(row["ip_id"], row["seq"]) for row in rows if row["proto"] == 17] == [(200, None)]
    assert all(row["confirmed"] for row in rows)
    (link,), warning = quietly(run.loss)
    assert link["complete"] and "compared by their bytes" in warning

    flows = [row for row in quietly(run.flows)[0] if row["proto"] == 6]
    payloads = {row["switch"]: row["bytes"] - HEADERS * row["packets"] for row in flows}
    assert payloads == {
        node: sum(p.size - HEADERS for p in packets)
        for node, packets in (("s1", wire), ("s2", arrived))
    }
    assert gaps(run)["resegmented"] == link["sent"] - len(other)


def segments(sport, time_ns, first_id, numbers, ttl=64):
    """Full segments, a microsecond apart."""
    usual = Packet(time_ns, sport, first_id, size=HEADERS + MSS, ttl=ttl)
    return [
        usual._replace(time_ns=time_ns + at * US, ip_id=first_id + at, seq=n * MSS)
        for at, n in enumerate(numbers)
    ]


def test_a_quick_resend_of_most_of_a_short_flow_is_no_copy(compare):
    sent, came = [], []
    for sport in range(1, 21):
        first = segments(sport, sport * 5000 * US, 0, range(10))
        again = segments(sport, sport * 5000 * US + 400 * US, 10, range(4, 10)) * (sport % 5 == 2)
        sent += [as_one(run, 0) for run in (first, again) if run]
        came += (first[:4] if again else first) + again
    run = compare(sent, [packet._replace(ttl=60) for packet in came])
    rows = quietly(run.lost_packets)[0]
    assert [(row["sport"], row["seq"], row["payload_bytes"]) for row in rows] == [
        (sport, n * MSS, MSS) for sport in (2, 7, 12, 17) for n in range(4, 10)
    ]


def test_a_routers_capture_has_each_segment_whole_and_then_cut(compare, tmp_path):
    out = [segments(1, n * 1000 * US, 4 * n, range(4 * n, 4 * n + 4), ttl=63) for n in range(100)]
    whole = [as_one(run, 0)._replace(ttl=64, time_ns=run[0].time_ns - US) for run in out]
    wire = list(itertools.chain(*out))
    (tmp_path / "router").write_bytes(pcap(map(Packet.saved, sorted(whole + wire))))
    rows, warning = quietly(hopscope.replay(tmp_path / "router", tmp_path / "run").flows, top=9)
    assert [(row["packets"], row["bytes"]) for row in rows] == [(400, 400 * (HEADERS + MSS))]
    assert "a second time" in warning and "offloads" in warning

    run = compare(sorted(whole + wire), [p._replace(ttl=60) for p in wire if p != wire[202]])
    rows = quietly(run.lost_packets)[0]
    assert [(row["seq"], row["payload_bytes"]) for row in rows] == [(202 * MSS, MSS)]
