"""LossRadar's Algorithms 10 and 11, with the settings of its Table 5.3, on the packets alone."""

from collections.abc import Iterator, Sequence

import numpy as np

from hopscope.analyse.diagnose.counted_incidents import episodes, parts_of
from hopscope.analyse.diagnose.incidents import Incident, consecutive, joined
from hopscope.analyse.diagnose.links import Cause, Link, Mask
from hopscope.analyse.diagnose.scatter import spells
from hopscope.analyse.diagnose.sightings import Sightings
from hopscope.model.flows import Ints

GAP_NS = 20_000
_BURST_PACKETS = 5
_BURSTY_BLACKHOLE_PACKETS = 30
_BLACKHOLE_PACKETS = 5
_SYN_SHARE = 0.9
_EVEN_SHARE = 0.5
_LONG_TERM_NS = 100_000_000


def bursts(times_ns: Ints, gap_ns: float) -> Ints:
    """For times in rising order: the number of each one's burst, or -1."""
    number = np.cumsum(np.diff(times_ns, prepend=times_ns[:1]) >= gap_ns)
    return np.where(np.bincount(number)[number] >= _BURST_PACKETS, number, -1)


def _groups(places: Ints, labels: Ints) -> list[Ints]:
    order = places[np.argsort(labels[places], kind="stable")]
    return np.split(order, np.flatnonzero(np.diff(labels[order])) + 1) if len(order) else []


def _is_consecutive(link: Link, places: Ints) -> bool:
    return bool(np.all(np.diff(link.packets["sequence"][places]) % 2**16 == 1))


def _judge_bursts(link: Link, batch: Ints) -> None:
    number = np.full(len(link.cause), -1)
    number[batch] = bursts(link.packets["time_ns"][batch], GAP_NS)
    for burst in _groups(batch[number[batch] >= 0], number):
        link.cause[burst] = Cause.CONGESTION
        flows = _groups(burst, link.flow)
        if all(_is_consecutive(link, places) for places in flows):
            for places in flows:
                if len(places) > _BURSTY_BLACKHOLE_PACKETS:
                    link.cause[places] = Cause.BLACKHOLE


def _is_even(times_ns: Ints) -> bool:
    if len(times_ns) < _BURST_PACKETS:  # so few are always evenly spread
        return False
    filled = np.count_nonzero(np.histogram(times_ns, len(times_ns))[0])
    return bool(filled > _EVEN_SHARE * len(times_ns))


def _judge_rest(link: Link, period: Ints) -> None:
    for places in _groups(period, link.flow):
        unnamed = places[link.cause[places] == Cause.OPEN]
        if len(unnamed) >= _BLACKHOLE_PACKETS and _is_consecutive(link, places):
            link.cause[unnamed] = Cause.BLACKHOLE
    rest = period[link.cause[period] == Cause.OPEN]
    syn: Mask = link.packets["syn"][rest]
    if np.count_nonzero(syn) > _SYN_SHARE * len(rest):
        link.cause[rest[syn]], rest = Cause.BLACKHOLE, rest[~syn]
    link.cause[rest] = Cause.RANDOM if _is_even(link.packets["time_ns"][rest]) else Cause.UNKNOWN


def _judge(link: Link) -> None:
    link.cause[(link.packets["ttl"] <= 1) & link.ends_at_switch] = Cause.LOOP
    places = np.flatnonzero(link.open)
    for batch in _groups(places, link.row):
        _judge_bursts(link, batch)
    for period in _groups(places, link.packets["time_ns"] // _LONG_TERM_NS):
        _judge_rest(link, period)
    link.add_unlisted(Cause.UNKNOWN, link.unexplained)


def _blackholes(links: Sequence[Link], sightings: Sightings) -> Iterator[Incident]:
    """One for each node, host and time."""
    parts = parts_of(links, Cause.BLACKHOLE)
    for target in sorted({part.link.target for part in parts}):
        into = [part for part in parts if part.link.target == target]
        link = into[0].link
        nodes = link.region or ([target] if link.ends_at_switch else [link.source, target])
        for dst in np.unique(np.concatenate([p.link.packets["dst"][p.chosen] for p in into])):
            to_host = (p._replace(chosen=p.chosen & (p.link.packets["dst"] == dst)) for p in into)
            for episode in episodes(
                sightings, target, [part for part in to_host if part.lost.any()]
            ):
                yield Incident(Cause.BLACKHOLE, nodes, episode)


def incidents(links: Sequence[Link], sightings: Sightings) -> list[Incident]:
    for link in links:
        _judge(link)

    def on_links(*causes: Cause) -> Iterator[Incident]:
        for cause in causes:
            for part in parts_of(links, cause):
                cut = spells if cause is Cause.RANDOM else consecutive
                yield from (
                    Incident(cause, list(part.link.way[:2]), [piece]) for piece in cut(part)
                )

    faults = [*joined(on_links(Cause.RANDOM, Cause.LOOP)), *_blackholes(links, sightings)]
    return [*faults, *on_links(Cause.CONGESTION, Cause.UNKNOWN)]
