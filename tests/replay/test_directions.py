"""Packets that go the other way between two captures are not `sent`."""

import pytest

from support.truth import quietly
from support.two_captures import A_DAY, MS, Packet, carried, gaps

SENT = [Packet(n * MS + 5000, 5000, n, seq=160 * n) for n in range(200)]
LOST = SENT[10::19]


def back(src=2, dst=1):
    return [Packet(n * MS + 400_000, 80, n, src, dst, 5000, 17, 50) for n in range(200)]


def both_ways(compare, returning, hops=0, delay_ns=100_000, offset_ns=0, **path):
    came = carried(SENT, LOST, offset_ns + delay_ns, hops=hops, **path)
    came += carried(returning, (), offset_ns - delay_ns, hops=-hops, **path)
    return compare(sorted(SENT + returning), sorted(came))


def counts(run):
    return [(row["sent"], row["lost"], row["complete"]) for row in quietly(run.loss)[0]]


@pytest.mark.parametrize(
    "path",
    [
        pytest.param({"hops": 3}, id="by TTLs"),
        pytest.param({"offset_ns": -A_DAY, "jitter_ns": 50_000}, id="by delays"),
        pytest.param({"delay_ns": 3000, "drift": 2e-4}, id="by delays far below the drift"),
        pytest.param({"delay_ns": 0}, id="by losses"),
    ],
)
def test_replies_are_in_both_switches_flows_but_not_on_the_link(compare, path):
    run = both_ways(compare, back(), **path)
    assert counts(run) == [(200, 10, True)] and gaps(run) == {}
    packets = {(row["switch"], row["sport"]): row["packets"] for row in run.flows().to_pylist()}
    assert packets == {("s1", 5000): 200, ("s2", 5000): 190, ("s1", 80): 200, ("s2", 80): 200}


@pytest.mark.parametrize(
    ("returning", "offset_ns"),
    [
        pytest.param(back(2, 7), A_DAY, id="by the delays to and from its host"),
        pytest.param(back() + back(8, 7), A_DAY, id="by the delays of others"),
        pytest.param(back(8, 7), 10_000, id="by clocks that agree"),
    ],
)
def test_a_flow_that_has_no_replies(compare, returning, offset_ns):
    assert counts(both_ways(compare, returning, offset_ns=offset_ns)) == [(200, 10, True)]


def test_a_slower_flow_is_not_taken_for_one_that_goes_the_other_way(compare):
    slow = back(7, 8)
    came = carried(SENT, LOST, -MS, hops=0) + carried(slow, (), 5 * MS, hops=0)
    assert counts(compare(sorted(SENT + slow), sorted(came))) == [(400, 10, True)]


def test_it_is_said_where_nothing_shows_the_way(compare):
    both = sorted(SENT + back())
    assert gaps(compare(both, both)) == {"direction-unknown": 400}


def test_a_path_that_is_dead_in_one_direction_is_not_taken_for_swapped_captures(compare):
    run = compare(sorted(SENT[5:-5] + back()), carried(back(), (), A_DAY, hops=-3))
    assert counts(run) == [(190, 190, False)]
