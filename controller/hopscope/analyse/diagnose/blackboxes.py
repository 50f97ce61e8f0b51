"""Losses inside blackboxes. No counter rules out a full queue there, so faults need more proof."""

from collections.abc import Sequence

import numpy as np

from hopscope.analyse.diagnose import baseline
from hopscope.analyse.diagnose.evidence import Cause, Link, Mask
from hopscope.analyse.diagnose.streaks import Streaks
from hopscope.analyse.layout import Layout
from hopscope.model import units
from hopscope.model.flows import Ints
from hopscope.store.reader import Reader

_PAPERS_RATE_BPS = 10**10
_ATTEMPTS = 3  # of one flow in a row, each lost while no other flow lost anything
_FEWEST_FLOWS = 4  # to one host, that each lost such a try
_BUSY_SHARE = 0.7
_USUAL_FRAME_BYTES = 1500
_DENSER = 5
_QUIET_GAPS = 5
_FEWEST_GAPS = 60
_LEAST_MEAN_GAP = 2  # where most is lost, chance and a full queue look alike
_FEWEST_OF_DEAD_LINK = 10
_LARGEST_DEVIATION = 1.63  # Kolmogorov and Smirnov's, at 1%, times the root of the sample's size
_LOWEST_TTL = 8  # with which a packet may expire inside

_BUSY = """
    WITH loads AS (
        SELECT epoch, rx_bytes AS bytes FROM ports JOIN switch_ports USING (switch, port)
        WHERE list_contains($region::VARCHAR[], peer)
        UNION ALL
        SELECT epoch, sum(sent - lost) * $frame_bytes FROM link_epochs JOIN links USING (link)
        WHERE $hidden AND list_contains($region::VARCHAR[], "to") GROUP BY epoch)
    SELECT DISTINCT epoch FROM loads JOIN epochs USING (epoch)
    WHERE bytes >= $bytes_per_ns * (stop_ns - start_ns)
"""


def _tries(link: Link, streaks: Streaks, gap_ns: float) -> Mask:
    """The packets that a flow sent after a wait, and lost like the one before."""
    order = np.argsort(streaks.number, kind="stable")
    again = np.zeros(len(order), bool)
    waited = np.diff(link.packets["time_ns"][order]) > _QUIET_GAPS * gap_ns
    again[order[1:]] = waited & (np.diff(streaks.number[order]) == 0)
    return again & link.open


def _name_blackholes(links: Sequence[Link], doubtful: Sequence[Mask], gap_ns: float) -> None:
    """By one flow that tries again and again, or by most of the flows to one host."""
    streaks = [Streaks.of_flows(link, link.open) for link in links]
    rows = []  # for each streak: its host, its start, its tries, and whether it is long
    for link, runs, unsure in zip(links, streaks, doubtful, strict=True):
        first = np.unique(np.append(runs.number, -1), return_index=True)[1][1:]
        tries = runs.sums(_tries(link, runs, gap_ns) & ~unsure)
        is_long = runs.too_long(np.zeros_like(link.epochs["lost"]))
        rows.append((link.packets["dst"][first], link.packets["time_ns"][first], tries, is_long))
    dst, start_ns, tries, is_long = map(np.concatenate, zip(*rows, strict=True))

    sure = is_long & (tries >= _ATTEMPTS)
    for host in np.unique(dst[tries > 0]):
        tried = (dst == host) & (tries > 0)
        meanwhile = (start_ns >= start_ns[tried].min()) & (start_ns <= start_ns[tried].max())
        if tried.sum() >= max(_FEWEST_FLOWS, np.count_nonzero(meanwhile & (dst == host)) / 2):
            sure |= tried
    ends = np.cumsum([runs.count for runs in streaks])[:-1]
    for link, runs, own in zip(links, streaks, np.split(sure, ends), strict=True):
        link.cause[runs.spread(own).astype(bool)] = Cause.BLACKHOLE


def _name_dead_link(link: Link, busy: Ints) -> None:
    """For whole epochs nothing that goes in here comes out, whatever host it is for."""
    e = link.epochs
    dead = link.open & ((e["lost"] == e["sent"]) & ~np.isin(e["epoch"], busy))[link.row]
    streaks = Streaks.of_link(link, link.open)
    for number in np.unique(streaks.number[dead]):
        own = dead & (streaks.number == number)
        hosts, epochs = (len(np.unique(link.packets[key][own])) for key in ("dst", "epoch"))
        if min(hosts, epochs) > 1 and own.sum() >= _FEWEST_OF_DEAD_LINK:
            link.cause[streaks.number == number] = Cause.LINK_DOWN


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
    if len(gaps) < _FEWEST_GAPS or not gaps.all() or gaps.mean() < _LEAST_MEAN_GAP:
        return False
    values, counts = np.unique(gaps, return_counts=True)
    seen, kept = np.cumsum(counts) / len(gaps), 1 - 1 / gaps.mean()
    above, below = seen - (1 - kept**values), 1 - kept ** (values - 1) - (seen - counts / len(gaps))
    return bool(max(above.max(), below.max()) * np.sqrt(min(len(gaps), 400)) < _LARGEST_DEVIATION)


def _gaps(link: Link) -> Ints:
    places = np.flatnonzero(link.open)
    order = places[np.argsort(link.flow[places], kind="stable")]
    gaps: Ints = np.diff(link.packets["ip_id"][order]) % 2**16
    return gaps[np.flatnonzero(np.diff(link.flow[order]) == 0)]


def _name_random(links: Sequence[Link]) -> None:
    in_bursts = sum(np.count_nonzero(link.cause == Cause.CONGESTION) for link in links)
    gaps = np.concatenate(list(map(_gaps, links)))
    if in_bursts < len(gaps) and _is_memoryless(gaps):
        for link in links:
            link.cause[link.open] = Cause.RANDOM


def name_expired(link: Link) -> None:
    link.cause[link.open & (link.packets["ttl"] <= min(len(link.region) + 1, _LOWEST_TTL))] = (
        Cause.LOOP
    )


def busy_epochs(reader: Reader, layout: Layout, region: Sequence[str], rate_bps: int) -> Ints:
    """Those in which a queue may have been held full, and so have shut a flow out.

    Our ports count what comes out to them. Any other link may have carried all that went in.
    """
    is_hidden = any(
        not layout.is_own_switch(peer) for node in region for peer in layout.ports[node]
    )
    frame_bytes = max(
        units.parse_size(reader.manifest.scenario.get("payload", 1)), _USUAL_FRAME_BYTES
    )
    parameters = {"region": region, "hidden": is_hidden, "frame_bytes": frame_bytes}
    busy = reader.query(_BUSY, parameters | {"bytes_per_ns": _BUSY_SHARE * rate_bps / 8e9})
    return np.asarray(busy["epoch"].to_numpy(), np.int64)


def name_inside(links: Sequence[Link], rate_bps: int, busy: Ints) -> None:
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
    unlisted = [own.epochs["epoch"][own.unexplained > own.by_epoch(own.open)] for own in links]
    epochs = np.concatenate([link.packets["epoch"] for link in links])
    doubtful = crowded | np.isin(epochs, np.concatenate([busy, *unlisted]))
    for link in links:
        _name_dead_link(link, busy)
    _name_blackholes(links, np.split(doubtful, ends), gap_ns)
    _adopt(links)
    _name_random(links)

    # A link that loses a few in a hundred has bursts too, but not dense ones.
    order = order[np.concatenate([link.open for link in links])[order]]
    burst = baseline.bursts(times[order], gap_ns)
    dense = np.isin(burst, burst[baseline.bursts(times[order], gap_ns / _DENSER) >= 0])
    in_burst = np.zeros(len(times), bool)
    in_burst[order] = dense
    for link, own in zip(links, np.split(in_burst, ends), strict=True):
        link.cause[own] = Cause.CONGESTION
        _name_random([link])
