"""Pairs off the sightings of packets that are the same in every byte, by their times."""

from collections.abc import Sequence
from typing import NamedTuple

CLOCK_STEP_NS = 2_000  # both captures may round to a microsecond
_EDGE_PATIENCE_NS = 10_000_000
_PATIENCE_NS = 10_000_000_000


class Seen(NamedTuple):
    frame: int
    time_ns: int
    # Upstream: by how much the downstream times of other packets were later.
    least_ns: int
    usual_ns: int
    most_ns: int
    inside: bool  # the time that both captures cover


class Pairing(NamedTuple):
    missing: Sequence[Seen]
    surplus: Sequence[Seen]
    # The least and the most by which a pair's delay was over the usual.
    sooner_ns: int = 0
    later_ns: int = 0
    pairs: int = 0


def _paired(so_far: Pairing, slack_ns: int) -> Pairing:
    sent, came, sooner_ns, later_ns, pairs = so_far
    at_edge_ns = _EDGE_PATIENCE_NS if pairs < 3 else 2 * (later_ns - sooner_ns + CLOCK_STEP_NS)
    missing, surplus, at = [], [], 0
    for arrival in came:
        while at < len(sent):
            departure = sent[at]
            spread = departure.most_ns - departure.least_ns
            slack = slack_ns
            if not (
                departure.inside and arrival.inside
            ):  # it may be of a packet that one capture missed
                slack = min(slack, max(at_edge_ns, 4 * spread))
            delay_ns = arrival.time_ns - departure.time_ns
            if delay_ns < departure.least_ns - (spread + slack) / 2:  # being late is the likelier
                surplus.append(arrival)
                break
            at += 1
            if delay_ns <= departure.most_ns + spread / 2 + slack:
                sooner_ns = min(sooner_ns, delay_ns - departure.usual_ns)
                later_ns = max(later_ns, delay_ns - departure.usual_ns)
                pairs += 1
                break
            missing.append(departure)
        else:
            surplus.append(arrival)
    return Pairing([*missing, *sent[at:]], surplus, sooner_ns, later_ns, pairs)


def pair(sent: Sequence[Seen], came: Sequence[Seen]) -> Pairing:
    """Those whose delay is nearest to the usual are paired first. Both are in order of time."""
    found, slack_ns = Pairing(sent, came), 2 * CLOCK_STEP_NS
    while found.missing and found.surplus and slack_ns < 2 * _PATIENCE_NS:
        found = _paired(found, slack_ns)
        slack_ns *= 2
    return found
