"""Times in which the first capture goes on, and none of its packets arrive."""

import pytest

import hopscope
from support.captures import Frame, pcap
from support.truth import quietly
from support.two_captures import A_DAY, MS, Packet, assert_lost, carried, confirmed, gaps, traffic

SENT = traffic(1000, MS)
ARP = Frame.of(0x0806, bytes(28))


def test_a_capture_that_falls_silent_leads_the_answer(compare):
    run = compare(SENT, carried(SENT[:600], lost := [SENT[300]], A_DAY, 5 * MS))
    assert_lost(run, lost, complete=False)
    (alert,) = run.loss_scope().alerts
    assert "since 600ms, while 400 more packets" in alert
    assert alert.endswith("path died or the capture was stopped, so their fate is unknown.")
    assert quietly(run.loss, until="600ms")[0][0]["complete"]
    assert not run.loss_scope(since="700ms").complete


def test_replies_that_go_on_point_to_a_capture_that_was_stopped(compare):
    answers = [Packet(n * MS + 9000, 80, n, 2, 1, 9, 17, 50) for n in range(1000)]
    came = sorted(carried(SENT[:600]) + carried(answers[:600], hops=-3))
    assert gaps(compare(sorted(SENT + answers), came)) == {"silent-with-replies": 400}
    assert gaps(compare(sorted(SENT + answers[:600]), came)) == {"silent": 400}


def test_captures_that_start_and_stop_a_moment_apart_raise_no_alert(compare):
    run = compare(SENT, carried(SENT[8:-10], (), A_DAY, 3 * MS))
    scope = run.loss_scope()
    assert (len(quietly(run.loss)[0]), scope.alerts, gaps(run)) == (0, [], {"outside": 18})
    assert scope.if_none.startswith("No loss was seen among 982 packets")
    assert run.loss_scope(since="20ms", until="980ms").if_none.startswith("No losses found.")


def test_a_capture_that_starts_late_leaves_the_time_before_unknown(compare):
    run = compare(SENT, carried(SENT[300:]))
    assert confirmed(run) == [] and gaps(run) == {"late-start": 300}
    assert "incomplete (late-start)" in run.loss_scope(until="100ms").if_none
    assert run.loss_scope(since="300ms").complete


def test_nothing_is_claimed_of_the_time_after_the_first_capture(compare):
    run = compare(SENT[:500], carried(SENT))
    assert run.loss_scope().if_none.endswith("from 0s to 499.001ms.")
    assert "No losses found" not in run.loss_scope(since="600ms", until="700ms").if_none


def test_a_silence_in_the_middle_is_listed_but_not_confirmed(compare):
    run = compare(SENT, carried(SENT, lost := [SENT[100], *SENT[400:600]]))
    assert_lost(run, lost, complete=False)
    assert confirmed(run) == [True] + [False] * 200
    (alert,) = run.loss_scope().alerts
    assert alert.startswith(
        "Between 400ms and 599.001ms, the downstream capture fell silent while 200"
    )


def test_a_brief_silence_of_many_packets_is_not_confirmed_either(compare):
    sent = [packet._replace(time_ns=packet.time_ns // 10) for packet in SENT]
    run = compare(sent, carried(sent, sent[400:700], A_DAY, 0))
    assert gaps(run) == {"silent-for-a-time": 300} and not any(confirmed(run))


def test_a_path_that_dies_just_before_the_end_of_a_long_capture_leads_too(compare):
    sent = [packet._replace(time_ns=packet.time_ns * 60) for packet in SENT]
    run = compare(sent, carried(sent[:-12]))
    assert gaps(run) == {"silent": 12} and run.loss_scope().alerts


def test_a_short_burst_of_losses_is_no_silence(compare):
    run = compare(SENT, carried(SENT, lost := SENT[400:430]))
    assert assert_lost(run, lost) == "" and all(confirmed(run))


@pytest.mark.parametrize("other", [ARP, Packet(0, 9, 9, 7, 8).saved()[1]], ids=["ARP", "IPv4"])
@pytest.mark.parametrize("end", [600, 1000], ids=["for a time", "for good"])
def test_other_frames_show_that_the_capture_ran_while_the_path_was_dead(compare, other, end):
    came = list(map(Packet.saved, carried(SENT, lost := SENT[400:end])))
    run = compare(SENT, pcap(came + [(n * 90 * MS, other) for n in range(13)]))
    assert_lost(run, lost, complete=end < 1000)
    (alert,) = run.loss_scope().alerts
    assert f"although the downstream capture was running: {len(lost)} packets" in alert


@pytest.mark.parametrize("frames", [[], [(A_DAY, ARP)]], ids=["empty", "only ARP"])
def test_a_downstream_capture_without_a_packet(compare, frames):
    run = compare(SENT, pcap(frames))
    assert_lost(run, [], complete=False)
    assert "no IP packet, while 1,000 were sent" in run.loss_scope().alerts[0]


def test_a_first_capture_without_a_packet(compare):
    assert "none was checked" in compare([], SENT).loss_scope().if_none


def test_captures_with_only_other_traffic_name_a_dead_path_among_the_causes(compare):
    with pytest.raises(hopscope.InputError, match="Either the path delivered nothing"):
        compare(SENT, [Packet(n * MS, 9, n, 7, 8, size=99) for n in range(9)])
