"""Losses inside blackboxes. No counter rules out a full queue there, so faults need more proof."""

from collections.abc import Sequence

import numpy as np

from hopscope.analyse.diagnose import baseline
from hopscope.analyse.diagnose.evidence import Cause, Link, Mask
from hopscope.analyse.diagnose.streaks import Streaks
from hopscope.model.flows import Ints

_PAPERS_RATE_BPS = 10**10
_ATTEMPTS = 3  # of one flow in a row, each lost while no other flow lost anything
_QUIET_GAPS = 5
_FEWEST_GAPS = 60
_LARGEST_DEVIATION = 1.63  # Kolmogorov and Smirnov's, at 1%, times the root of the sample's size
_LOWEST_TTL = 8  # with which a packet may expire inside


def _name_blackholes(link: Link, crowded: Mask, gap_ns: float) -> None:
    streaks = Streaks.of_flows(link, link.open)
    if not streaks.count:
        return
    order = np.argsort(streaks.number, kind="stable")
    again = np.zeros(len(order), bool)
    waited = np.diff(link.packets["time_ns"][order]) > _QUIET_GAPS * gap_ns
    again[order[1:]] = waited & (np.diff(streaks.number[order]) == 0)
    no_drops = np.zeros_like(link.epochs["lost"])
    sure = streaks.too_long(no_drops) & (streaks.sums(again & ~crowded) >= _ATTEMPTS)
    link.cause[streaks.spread(sure).astype(bool)] = Cause.BLACKHOLE


def _adopt(links: Sequence[Link]) -> None:
    """Other flows to the same host, which were shut out at the same time."""
    spans: dict[int, list[int]] = {}
    for link in links:
        named = link.cause == Cause.BLACKHOLE
        for dst, epoch in zip(
            link.packets["dst"][named], link.packets["epoch"][named], strict=True
        ):
            spans.setdefault(dst, []).append(epoch)
    for link in links:
        streaks = Streaks.of_flows(link, link.open)
        final = streaks.spread(~streaks.goes_on & (streaks.sums(link.dark) > 0)).astype(bool)
        for dst, epochs in spans.items():
            during = (link.packets["epoch"] >= min(epochs)) & (link.packets["epoch"] <= max(epochs))
            link.cause[final & during & (link.packets["dst"] == dst)] = Cause.BLACKHOLE


def _is_memoryless(gaps: Ints) -> bool:
    """Whether these are the gaps between packets that are each lost with the same chance. A full
    queue takes several together, and then none until the senders have sped up again."""
    if len(gaps) < _FEWEST_GAPS or not gaps.all():
        return False
    values, counts = np.unique(gaps, return_counts=True)
    seen, kept = np.cumsum(counts) / len(gaps), 1 - 1 / gaps.mean()
    above, below = seen - (1 - kept**values), 1 - kept ** (values - 1) - (seen - counts / len(gaps))
    return bool(max(above.max(), below.max()) * np.sqrt(min(len(gaps), 400)) < _LARGEST_DEVIATION)


def _name_random(link: Link) -> None:
    places = np.flatnonzero(link.open)
    order = places[np.argsort(link.flow[places], kind="stable")]
    gaps = np.diff(link.packets["ip_id"][order]) % 2**16
    in_bursts = np.count_nonzero(link.cause == Cause.CONGESTION)
    if in_bursts < len(places) and _is_memoryless(gaps[np.diff(link.flow[order]) == 0]):
        link.cause[places] = Cause.RANDOM


def name_expired(link: Link) -> None:
    link.cause[link.open & (link.packets["ttl"] <= min(len(link.region) + 1, _LOWEST_TTL))] = (
        Cause.LOOP
    )


def name_inside(links: Sequence[Link], rate_bps: int) -> None:
    """`links` lead into one group of blackboxes, whose slowest link has this rate."""
    gap_ns = baseline.GAP_NS * _PAPERS_RATE_BPS / rate_bps
    ends = np.cumsum([len(link.cause) for link in links])[:-1]
    times = np.concatenate([link.packets["time_ns"] for link in links])
    flows = np.unique(np.concatenate([link.keys for link in links]), axis=0, return_inverse=True)[
        1
    ].ravel()

    order = np.argsort(times, kind="stable")
    close = (np.diff(times[order]) < gap_ns) & (np.diff(flows[order]) != 0)
    crowded = np.zeros(len(times), bool)
    crowded[order] = (np.pad(close, (1, 0)) | np.pad(close, (0, 1)))[: len(times)]
    # A queue that is held full may take one flow's packets again and again.
    epochs = np.concatenate([link.packets["epoch"] for link in links])
    dark = np.concatenate([link.dark for link in links])
    unlisted = np.concatenate(
        [link.epochs["epoch"][link.unexplained > link.by_epoch(link.open)] for link in links]
    )
    crowded |= np.isin(epochs, np.append(epochs[crowded & ~dark], unlisted))
    for link, own in zip(links, np.split(crowded, ends), strict=True):
        _name_blackholes(link, own, gap_ns)
    _adopt(links)

    order = order[np.concatenate([link.open for link in links])[order]]
    in_burst = np.zeros(len(times), bool)
    in_burst[order] = baseline.bursts(times[order], gap_ns) >= 0
    for link, own in zip(links, np.split(in_burst, ends), strict=True):
        link.cause[own] = Cause.CONGESTION
        _name_random(link)
