"""Flows of which the downstream capture has nothing, for all of their time or a part of it."""

import pytest

from support.truth import quietly
from support.two_captures import MS, Packet, assert_lost, carried, confirmed, gaps, traffic

OTHERS = traffic(400, 10 * MS)
SYN = 0x02


def flow(count=20, start_ms=1000, **fields):
    first = fields.pop("seq", 1000)
    return [
        Packet((start_ms + 20 * n) * MS + 1000, 41_000, n, seq=(first + 160 * n) % 2**32, **fields)
        for n in range(count)
    ]


def replies(packets, **fields):
    return [
        Packet(
            packet.time_ns + MS,
            packet.dport,
            packet.ip_id,
            packet.dst,
            packet.src,
            packet.sport,
            packet.proto,
            61,
        )
        ._replace(size=40, ack=(packet.seq + 160) % 2**32)
        ._replace(**fields)
        for packet in packets
    ]


@pytest.fixture
def beside_others(compare):
    def run(sent, arrived=(), returning=()):
        came = carried([*OTHERS, *arrived]) + carried(returning, (), -100_000, hops=-3)
        return compare(sorted(OTHERS + sent), sorted(came))

    return run


@pytest.mark.parametrize("proto", [6, 17])
def test_a_flow_to_a_host_that_is_served_is_lost_unconfirmed(beside_others, proto):
    run = beside_others(absent := flow(proto=proto))
    assert_lost(run, absent, complete=False)
    assert confirmed(run) == [False] * 20 and gaps(run) == {"presumed": 20}


def test_a_host_is_also_served_if_only_others_reach_it(compare):
    absent, others = flow(dst=5), [packet._replace(src=9) for packet in flow(dst=5, size=99)]
    assert_lost(compare(sorted(OTHERS + absent), carried(OTHERS + others)), absent, complete=False)


def test_a_flow_to_another_host_is_counted_as_unknown(beside_others):
    run = beside_others(flow(dst=5))
    assert confirmed(run) == [] and gaps(run) == {"unseen": 20}
    assert not run.loss_scope().complete


def test_multicast_on_each_side_is_no_loss(compare):
    group = (224 << 24 | 251) ^ 10 << 24
    here, there = flow(proto=17, dst=group), flow(proto=17, dst=group, src=9, size=99)
    run = compare(sorted(OTHERS + here), carried(OTHERS + there))
    assert gaps(run) == {"elsewhere": 20} and run.loss_scope().complete


@pytest.mark.parametrize("pass_the_second_point", [False, True])
@pytest.mark.parametrize("fields", [{}, {"seq": 2**32 - 80}, {"proto": 17}], ids=str)
def test_replies_clear_it(beside_others, fields, pass_the_second_point):
    answers = replies((absent := flow(**fields))[:-2])
    run = beside_others(absent + answers, returning=answers * pass_the_second_point)
    # UDP that comes back by the captured path may be a stream of its own, as in a call.
    is_proved = "proto" not in fields or not pass_the_second_point
    assert confirmed(run) == [] and gaps(run)["elsewhere" if is_proved else "answered"] == 20
    assert run.loss_scope().if_none.startswith("No losses found.") == is_proved


def test_acks_that_do_not_advance_clear_nothing(beside_others):
    answers = replies(absent := flow(), ack=1000)
    assert_lost(beside_others(absent + answers, returning=answers), absent, complete=False)


def test_a_stream_that_comes_the_other_way_by_itself_clears_nothing(beside_others):
    stream = replies(absent := flow(start_ms=5, proto=17))
    assert_lost(beside_others(absent + stream, returning=stream), absent, complete=False)


@pytest.mark.parametrize(
    ("times_ms", "fields", "is_proved"),
    [
        ((100, 1100), {"flags": SYN, "size": 40}, True),
        ((100,), {"flags": SYN, "size": 40}, False),
        ((100, 300, 700, 1500), {}, True),
        ((100, 400, 700, 1000), {}, False),
    ],
)
def test_retransmissions_that_nothing_answers_confirm_it(
    beside_others, times_ms, fields, is_proved
):
    tries = [Packet(at * MS + 1000, 41_000, at, **fields) for at in times_ms]
    assert_lost(run := beside_others(tries), tries, complete=is_proved)
    assert confirmed(run) == [is_proved] * len(tries)


def test_a_flow_that_stops_arriving_is_confirmed_only_until_then(beside_others):
    packets = flow()
    run = beside_others(packets, packets[:3] + packets[4:10])
    assert_lost(run, [packets[3], *packets[10:]], complete=False)
    assert confirmed(run) == [True] + [False] * 10


@pytest.mark.parametrize("proto", [6, 17])
@pytest.mark.parametrize("part", [slice(10), slice(10, None)], ids=["away", "back"])
def test_a_flow_that_changes_its_path_is_not_lost(beside_others, proto, part):
    answers = replies(packets := flow(proto=proto))
    run = beside_others(packets + answers, packets[part], answers[part])
    assert confirmed(run) == [] and gaps(run)["elsewhere"] == 10


def test_acks_show_that_the_downstream_capture_missed_a_segment(beside_others):
    answers, stream = replies(packets := flow()), flow(proto=17)
    arrived = packets[:7] + packets[8:] + stream[:3] + stream[4:]
    run = beside_others(packets + answers + stream, arrived, answers)
    assert_lost(run, [stream[3]], complete=False)
    assert gaps(run) == {"acknowledged": 1, "unproved": 1} and confirmed(run) == [False]

    run = beside_others(packets + answers + stream, arrived, answers[:7] + answers[8:])
    assert_lost(run, [stream[3]], complete=False)
    assert gaps(run) == {"acknowledged": 1, "unproved": 1, "reverse": 1}


def test_acknowledged_bytes_that_never_show_are_no_confirmed_loss(beside_others):
    packets = flow()
    again = packets[7]._replace(time_ns=packets[7].time_ns + 5 * MS, ip_id=99)
    arrived = packets[:7] + packets[8:]
    answers = replies(arrived)
    run = beside_others([*packets, again, *answers], arrived, answers)
    assert_lost(run, [packets[7], again], complete=False)
    assert confirmed(run) == [False, False]

    run = beside_others(
        [*arrived, again._replace(time_ns=packets[8].time_ns + 1000), *answers], arrived, answers
    )
    assert quietly(run.lost_packets)[0] == []  # It only came out of order.


def test_a_later_connection_on_the_same_ports_acknowledges_nothing_of_an_earlier(beside_others):
    packets = flow()
    later = [packet._replace(seq=packet.seq + 10**6) for packet in packets[10:]]
    later[0] = later[0]._replace(flags=0x02)
    answers = replies(packets[:7]) + replies(later)
    arrived = packets[:7] + packets[8:10] + later
    assert_lost(beside_others(packets[:10] + later + answers, arrived, answers), [packets[7]])


def test_the_acks_of_an_earlier_connection_do_not_hide_those_of_a_later(beside_others):
    packets = flow()
    earlier = [packet._replace(seq=packet.seq + 10**6) for packet in packets[:10]]
    later = [packets[10]._replace(flags=0x02, time_ns=earlier[-1].time_ns + 5 * MS), *packets[11:]]
    answers = replies(earlier) + replies(later)
    run = beside_others(earlier + later + answers, earlier + later[:4] + later[5:], answers)
    assert quietly(run.lost_packets)[0] == [] and gaps(run)["acknowledged"] == 1


def test_a_segment_whose_retransmission_the_first_capture_missed_is_not_cleared(beside_others):
    packets = flow()
    again = packets[7]._replace(time_ns=packets[7].time_ns + 50 * MS, ip_id=99)
    answers = replies(packets)
    run = beside_others(packets + answers, [*packets[:7], *packets[8:], again], answers)
    assert_lost(run, [packets[7]], complete=False)


def test_a_segment_that_is_acknowledged_once_it_was_resent_was_lost(beside_others):
    packets = flow()
    packets.append(packets[7]._replace(time_ns=packets[7].time_ns + 5 * MS, ip_id=99))
    answers = replies(packets[:7] + packets[8:])
    run = beside_others(packets + answers, packets[:7] + packets[8:], answers)
    assert_lost(run, [packets[7]])
    assert confirmed(run) == [True]
