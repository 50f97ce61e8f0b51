"""Two captures of one path: what went missing between them, and nothing else."""

import json
import random

import pytest

import hopscope
from support.captures import mirrored, pcap, pcapng
from support.truth import quietly
from support.two_captures import A_DAY, MS, Packet, assert_lost, carried, confirmed, some, traffic


@pytest.mark.parametrize(
    "path",
    [
        {"offset_ns": 400 * A_DAY, "hops": 0},
        {"offset_ns": -3 * 10**9, "jitter_ns": 5 * MS},
        {"drift": 2e-4, "jitter_ns": 50_000},
    ],
    ids=str,
)
def test_clocks_ttls_checksums_and_reordering_do_not_matter(compare, path):
    sent = traffic(gap_ns=2 * MS)
    run = compare(sent, carried(sent, lost := some(sent), **path))
    assert assert_lost(run, lost) == ""
    totals = [sum(run.flows(switch=name)["packets"].to_pylist()) for name in ("s1", "s2")]
    assert totals == [2000, 1975]
    assert abs(run.manifest.statistics["offset_ns"] - path.get("offset_ns", 0)) < 5 * MS


def test_each_capture_may_have_its_own_form_and_any_order(compare):
    sent = traffic()
    came = map(Packet.saved, carried(sent, lost := some(sent)))
    first = pcap(map(Packet.saved, sent[1000:] + sent[:1000]), link=113, snap=54)
    assert_lost(compare(first, pcapng(mirrored(came, keep=100), order=">")), lost)


def test_what_one_point_alone_sees_and_the_times_that_one_alone_covers_are_no_loss(compare):
    sent = traffic()
    lost = some(sent, margin=500)
    elsewhere = [Packet(n * MS + 1000, 22, n, dst=3 + n % 2) for n in range(200)]
    joining = [Packet(n * MS, 9, n, src=7, dport=25) for n in range(40, 140)]
    came = carried(sent, lost, jitter_ns=3 * MS)
    came = [packet for packet in sorted(came + joining) if 30 * MS < packet.time_ns < 160 * MS]
    run = compare(sorted(sent + elsewhere), came)
    warnings = assert_lost(run, lost, complete=False)
    assert "has nothing of 2 flows" in warnings and "nothing has arrived" in warnings
    assert "nothing arrived at the downstream capture until" in warnings
    largest = {
        (row["switch"], row["sport"]): row["packets"] for row in run.flows(top=99).to_pylist()
    }
    assert (largest["s2", 9], len(largest), sum(run.flows(top=99)["packets"].to_pylist())) == (
        100,
        9,
        2300,
    )

    late_start = compare(sent[400:1600], carried(sent, lost, A_DAY, 3 * MS))
    assert_lost(late_start, lost)


def test_losses_next_to_the_ends_are_listed(compare):
    sent = [packet._replace(sport=1, proto=6, ip_id=n) for n, packet in enumerate(traffic(10))]
    assert_lost(compare(sent, carried(sent, lost := [sent[1], sent[8]], 123_000)), lost)


def test_short_flows_of_which_nothing_came_are_listed_unconfirmed(compare):
    queries = [Packet(n * MS, 30_000 + n, n, dport=53, proto=17) for n in range(300)]
    run = compare(queries, carried(queries, lost := some(queries, 9, 5)))
    assert "9 of the lost packets are not confirmed" in assert_lost(run, lost, complete=False)


def test_short_flows_that_are_local_or_go_the_other_way_are_no_loss(compare):
    sent = traffic()
    local = [Packet(n * 500_000 + 1000, 30_000 + n, n, dst=3) for n in range(400)]
    answers = [Packet(n * 400_000 + 2000, 53, n, 2, 1, 9000 + n, 17, 50) for n in range(500)]
    came = carried(sent, lost := some(sent, margin=500), 5 * MS)
    came += carried(answers, offset_ns=-5 * MS, hops=-3)
    came = sorted(packet for packet in came if packet.time_ns > 30 * MS)
    assert "go the other way" in assert_lost(compare(sorted(sent + local + answers), came), lost)


def test_equal_packets_are_told_apart_by_their_times(compare):
    stream = [Packet(n * 200_000 + 7000, 1, 0, proto=17) for n in range(900)]
    resent = [Packet(at * MS + 1000, 2, 5) for at in (20, 60, 140)]
    sent, lost = sorted(traffic() + stream + resent), [*some(stream), resent[1]]
    assert_lost(compare(sent, carried(sent, lost, A_DAY, 20_000)), lost)


def test_equal_packets_that_wait_longer_than_any_other_are_not_lost(compare):
    slow = [Packet(at * MS, 1, 0) for at in (10, 20, 30)]
    sent = traffic()
    came = carried(sent, lost := some(sent)) + carried(slow, offset_ns=95 * MS)
    assert_lost(compare(sorted(sent + slow), sorted(came)), lost)


def steady(count=300, gap_ns=10 * MS, ids=1):
    return [Packet(n * gap_ns, 1, n % ids, proto=17) for n in range(count)]


def test_equal_packets_that_queue_behind_the_others_are_paired_with_their_own(compare):
    stream, others = steady(), [Packet(n * 100 * MS + 3000, 2, n) for n in range(31)]
    came = carried(stream, lost := some(stream, 3, 9), 2 * MS, MS) + carried(others)
    assert_lost(compare(sorted(stream + others), sorted(came)), lost)


@pytest.mark.parametrize("ids", [1, 700], ids=["one IP id", "an IP id that wraps"])
def test_where_all_packets_repeat_their_rhythm_shows_the_offset(compare, ids):
    dice = random.Random(3)
    stream = steady(1500, MS, ids)
    sent = [
        packet._replace(time_ns=packet.time_ns + dice.randrange(900) * 1000) for packet in stream
    ]
    came = carried(sent, lost := some(sent[400:1000], 9, 5), A_DAY, 20_000)
    assert_lost(compare(sent[:1000], came[400:]), lost)


def test_a_steady_rhythm_shows_no_offset_so_it_is_assumed_or_asked_for(compare):
    sent = steady()
    lost = some(sent, 3)
    came = carried(sent, lost, -A_DAY)
    assert "if the second is -86400.000000s ahead" in assert_lost(compare(sent, came), lost, False)
    assert "is 0.001000s ahead" in assert_lost(
        compare(sent, carried(sent, lost, MS)[20:]), lost, False
    )
    with pytest.raises(hopscope.InputError, match=r"steady rate.*--offset"):
        compare(sent, came[20:])
    assert_lost(compare(sent, came[20:], offset="-86400.001s"), lost)
    for offset, message in [("0", "no common time"), ("3", "offset: '3' needs a unit")]:
        with pytest.raises(hopscope.InputError, match=message):
            compare(sent, came, offset=offset)


def test_bursts_of_equal_packets_that_a_capture_begins_in_show_no_offset(compare):
    sent = sorted(Packet(f * 100_000 + n * MS, f, 0) for f in range(5) for n in range(9))
    came = carried(sent, lost := [sent[23]])
    assert "nothing shows how the clocks differ" in quietly(compare(sent[:35], came[10:]).loss)[1]
    assert_lost(compare(sent[:35], came[10:], offset="0"), lost)


def test_a_straggler_hides_no_loss_and_a_slow_flow_makes_none(compare):
    sent = traffic(gap_ns=2 * MS)
    came = carried(sent, [*(lost := some(sent, 60, 20)), straggler := sent[1001]])
    slow = [Packet(at * MS + 1000, 1, at) for at in (100, 500, 3990)]
    came += carried([straggler], offset_ns=1900 * MS) + carried(slow[:2], offset_ns=50 * MS)
    assert_lost(compare(sorted(sent + slow), sorted(came)), lost)
    came = carried(sent, lost) + carried(slow[:2], offset_ns=50 * MS)
    assert_lost(compare(sorted(sent + slow), sorted(came)), lost)


def test_a_packet_that_the_first_capture_missed_casts_doubt_only_on_its_neighbours(compare):
    sent = [Packet(n * MS, 1, n) for n in range(1000)]
    lost = sent[50:400:50]
    assert_lost(compare(sent[:500] + sent[501:], carried(sent, lost)), lost)
    run = compare(sent[:500] + sent[501:], carried(sent, [*lost, sent[502]]))
    assert "have others in their place" in assert_lost(run, lost, complete=False)


def test_equal_packets_that_each_point_alone_sees_are_not_taken_for_nat(compare):
    sent, here = traffic(), [packet._replace(dst=3) for packet in steady(3000, 60_000)]
    came = carried(sent, lost := some(sent)) + [packet._replace(dst=8) for packet in here]
    assert "has nothing of" in assert_lost(compare(sorted(sent + here), sorted(came)), lost)


def twice(packets, later_ns, hops=0):
    again = (
        packet._replace(time_ns=packet.time_ns + later_ns, ttl=packet.ttl - hops)
        for packet in packets
    )
    return sorted([*packets, *again])


@pytest.mark.parametrize(
    ("first", "second"),
    [((50 * MS, 1), None), ((3000,), None), (None, (3000,)), ((3000,), (3000,))],
    ids=["a router's way in and out", "a mirror", "a mirror downstream", "two mirrors"],
)
def test_a_packet_that_one_capture_sees_twice_is_one(compare, first, second):
    sent = [*traffic(), Packet(77_001_000, 1, 1)]
    came = carried(sent, lost := some(sent))
    assert_lost(
        compare(twice(sent, *first) if first else sent, twice(came, *second) if second else came),
        lost,
    )


def test_a_sender_that_sends_all_twice_can_lose_one_of_a_pair(compare):
    sent = twice(traffic(), 10_000)
    assert_lost(compare(sent, carried(sent, lost := some(sent))), lost)


def test_a_flow_that_is_one_pair_can_lose_one_of_it(compare):
    sent = twice([Packet(n * MS, 1000 + n, 0) for n in range(100)], 100_000)
    assert_lost(compare(sent, carried(sent, lost := [sent[61], sent[100]])), lost)


def test_both_directions_come_from_one_run_and_swapped_captures_are_named(compare):
    sent = traffic()
    answers = [Packet(n * MS + 1000, 80, n, 2, 1, 5000, ttl=50) for n in range(200)]
    came = carried(sent, lost := some(sent))
    near, far = sorted(sent + answers[:90] + answers[93:]), came + carried(answers, hops=-3)
    for captures, counts in ((near, sorted(far)), (25, 3)), ((sorted(far), near), (3, 25)):
        run = compare(*captures)
        links = {(row["from"], row["to"]): row["lost"] for row in run.loss().to_pylist()}
        assert links == {("s1", "s2"): counts[0], ("s2", "s1"): counts[1]}
        found = sorted((row["sport"], row["ip_id"]) for row in run.lost_packets().to_pylist())
        assert found == sorted(packet[1:3] for packet in lost + answers[90:93])
    _, warnings = quietly(compare(carried(sent, lost, hops=0), sent).loss)
    assert "25 packets of 7 flows are only in the second capture" in warnings
    with pytest.raises(hopscope.InputError, match="so that one is upstream"):
        compare(came, sent)


def split(packet):
    """Into packets whose sequence numbers do not fit it, as by a proxy."""
    half = packet._replace(size=120, seq=packet.seq + 7)
    return [half, half._replace(seq=half.seq + 80, ip_id=packet.ip_id + 30_000)]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda packet: [packet._replace(src=99, sport=packet.sport + 1000)], "as behind NAT"),
        (split, "rewritten"),
        (lambda packet: [packet._replace(src=5, size=99)], "no packet in common"),
        (
            lambda packet: split(packet) if packet.ip_id % 9 else [packet],
            "7 flows.* are fragmented or rewritten",
        ),
        (
            lambda packet: [packet._replace(src=9) if packet.sport > 5000 else packet],
            "6 flows.* behind NAT",
        ),
    ],
)
def test_captures_that_cannot_be_compared_are_refused(compare, change, message, tmp_path):
    sent = traffic()
    with pytest.raises(hopscope.InputError, match=f"a and .*b cannot be compared: .*{message}"):
        compare(sent, [new for packet in carried(sent, some(sent)) for new in change(packet)])
    assert not list(tmp_path.glob("*/run"))


def test_a_few_flows_that_cannot_be_compared_leave_the_answer_incomplete(compare):
    sent = traffic()
    lost, came = some(sent), []
    for packet in carried(sent, lost):
        packet = packet._replace(src=9) if packet.sport == 5000 else packet
        came += split(packet) if packet.sport == 5002 and packet.ip_id % 50 == 20 else [packet]
    others = [packet for packet in lost if packet.sport not in (5000, 5002)]
    warnings = assert_lost(compare(sent, came), others, complete=False)
    assert "they are fragmented or rewritten" in warnings and "as by NAT" in warnings


def test_a_packet_that_a_router_captures_whole_and_then_in_pieces_is_not_lost(compare):
    sent, whole = traffic(), [Packet(n * MS + 1000, 1, n, seq=160 * n) for n in range(100)]
    pieces = carried([new for packet in whole for new in split(packet)], (), 9000, hops=1)
    came = carried(sent + pieces, lost := some(sent))
    run = compare(sorted(sent + whole + pieces), came)
    assert "1 flows cannot be compared" in assert_lost(run, lost, complete=False)


def test_packets_that_are_too_big_for_a_router_are_lost(compare):
    sent = [packet._replace(size=900) if packet.ip_id % 50 == 9 else packet for packet in traffic()]
    lost = [packet for packet in sent if packet.size == 900]
    passed = carried(sent, lost, 9000, hops=1)
    assert_lost(compare(sorted(sent + passed), carried(passed)), lost)


def test_a_capture_that_admits_to_drops_leaves_the_answer_incomplete(compare):
    sent = traffic()
    came = pcapng(map(Packet.saved, carried(sent, lost := some(sent))), dropped=4)
    assert "missed 4 frames" in assert_lost(run := compare(sent, came), lost, complete=False)
    assert not any(confirmed(run))


def test_from_the_command_line(cli, tmp_path):
    sent = traffic(300)
    (tmp_path / "a.pcap").write_bytes(pcap(map(Packet.saved, sent)))
    (tmp_path / "b.pcap").write_bytes(pcap(map(Packet.saved, carried(sent, [sent[70]])))[:-9])
    made = cli("replay", "a.pcap", "--downstream", "b.pcap", "-o", "run")
    assert "1 packets lost" in made.stdout and made.stderr.count("ends inside frame 299") == 1
    (row,) = json.loads(cli("loss", "run", "--packets", "--format", "json").stdout)
    assert (row["from"], row["to"], row["ip_id"], row["time_ns"]) == ("s1", "s2", 10, 7 * MS)
    (findings,) = hopscope.report(tmp_path / "run", tmp_path / "report.html")
    assert findings[0] == "1 packet went missing between the captures."
