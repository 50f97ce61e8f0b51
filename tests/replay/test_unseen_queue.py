"""Between two captures, traffic that neither has may fill a queue. Its drops are no fault."""

import random

import pytest

from support.truth import quietly
from support.two_captures import MS, Packet, carried

SECOND = 1000 * MS
SERVICE_NS = 100_000


def behind_cross_traffic(load_at, room):
    """Thin flows share one FIFO with Poisson traffic. Gives what they sent, and what it dropped."""
    dice, sent, lost, now, free = random.Random(1), [], [], 0, 0
    while now < 6 * SECOND:
        seen_rate, rate = 1 / (2 * MS), load_at(now) / SERVICE_NS
        now += round(dice.expovariate(seen_rate + rate))
        if fits := free - now < room * SERVICE_NS:
            free = max(free, now) + SERVICE_NS
        if dice.random() < seen_rate / (seen_rate + rate):
            n = len(sent)
            sent.append(Packet(now, 1000 + n % 6, n, dst=2 + n % 3, proto=17))
            lost += sent[-1:] * (not fits)
    return sent, lost


@pytest.mark.parametrize(
    ("load_at", "room"),
    [
        (lambda _: 1.05, 64),
        (lambda _: 1.3, 200),
        (lambda now: 30 if 3 * SECOND < now < 3.1 * SECOND else 0.3, 64),
    ],
    ids=["slight", "heavy", "burst"],
)
def test_its_drops_are_unknown(compare, load_at, room):
    sent, lost = behind_cross_traffic(load_at, room)
    rows = quietly(compare(sent, carried(sent, lost), epoch="10ms").diagnose)[0]
    assert {row["cause"] for row in rows} == {"unknown"}
    assert all("congestion" in row["candidates"] for row in rows)
    assert sum(row["packets"] for row in rows) > 0.9 * len(lost) > 30


def test_a_host_that_is_shut_out_is_one_incident(compare):
    sent = [Packet(n * MS, 1000 + (n % 20 == 7), n, proto=17) for n in range(1000)]
    lost = [packet for packet in sent[100:700] if packet.sport == 1001]
    (row,) = quietly(compare(sent, carried(sent, lost), epoch="10ms").diagnose)[0]
    assert row["packets"] == len(lost) == 30
