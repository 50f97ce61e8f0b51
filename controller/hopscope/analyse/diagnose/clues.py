"""Cuts a link's unexplained losses into clues: groups of packets that one fault would all take."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from hopscope.analyse.diagnose.counted import queue_drops
from hopscope.analyse.diagnose.links import Cause, Link, Mask
from hopscope.analyse.diagnose.places import ANY_HOST, Places, Site
from hopscope.analyse.diagnose.sizes import LARGEST_ACK_BYTES
from hopscope.analyse.diagnose.streaks import Streaks
from hopscope.model.flows import Ints

Floats = NDArray[np.float64]

_DEAD_EPOCH_SURPRISE = 2.3  # for each packet, as if a tenth were lost by chance
_FEWEST_MATCHED = 20
_STANDS_OUT = 4  # times the next longest streak; a queue that makes long ones may match by chance
_LONG_GAP = 100  # times the usual one between a link's losses
_LEAST_CHANCE = 0.001  # of one loss, so that it takes three packets to name a blackhole
COUNTED_SURPRISE = 1000.0  # of a drop that a switch counted, which chance never explains


@dataclass(eq=False)
class Clue:
    """Its `items` are places among the link's packets, and after those among its epochs. An
    epoch stands for the losses in it that were counted and not listed."""

    link: Link
    items: Ints
    surprise: Floats  # by item: minus the logarithm of the chance that it is lost by chance
    sites: Sequence[Site]
    # Whatever took them had begun by the first of these times, and lasted until the second.
    begun_ns: float
    lasted_ns: float
    first_ns: float  # of its packets, by their meter
    last_ns: float
    # Of two clues of one series and of different spells, something was delivered between them.
    series: Hashable = None
    spell: int = 0
    # The surprise of its part of each streak, by that streak's number in the series.
    of_streaks: dict[int, float] = field(default_factory=dict)
    of_spell: float = field(init=False)  # the surprise of all the clues of its spell
    may_be_overtaken: bool = False  # by packets of a higher priority, which then left before it
    is_route: bool = False  # The next switch counted that it had no route for them.

    def __post_init__(self) -> None:
        self.total = self.of_spell = float(self.surprise.sum())
        # How far its packets' times may be from those at which they were lost. An epoch's are wide.
        self.slack_ns = float(self.begun_ns - self.first_ns) * bool(self.series)


def _summed(clues: list[Clue], streaks: Streaks) -> list[Clue]:
    totals: dict[int, float] = defaultdict(float)
    for clue in clues:
        totals[clue.spell] += clue.total
    for clue in clues:
        clue.of_spell = totals[clue.spell]
        numbers, places = np.unique(streaks.number[clue.items], return_inverse=True)
        sums = np.bincount(places, clue.surprise)
        clue.of_streaks = dict(zip(numbers.tolist(), sums.tolist(), strict=True))
    return clues


class Cutter:
    def __init__(self, link: Link, places: Places, wait_ns: Floats, error_ns: Floats) -> None:
        """`wait_ns` is, by epoch, how long a packet may have taken from the meter to the far end,
        and `error_ns` how far the meter's clock may have been off."""
        self._link, self._places = link, places
        self._wait_ns, self._error_ns = wait_ns, error_ns
        self._silent = link.unexplained
        self._suspects = link.open & (self._silent > 0)[link.row]
        # Which packets a counter stands for is a guess, so any streak may be made of those.
        guessed = np.isin(link.cause, (Cause.ACL, Cause.MTU, Cause.BLACKHOLE))
        self._counted = queue_drops(link) + link.by_epoch(guessed)
        # So may any packet for a host for which the next switch refused others in that epoch.
        host_epoch = link.packets["dst"].astype(np.int64) << 30 | link.row
        refused = np.isin(link.cause, (Cause.ACL, Cause.BLACKHOLE))
        # A deadlocked queue loses a whole streak, and its watchdog's count dates none of them.
        deadlocked = np.broadcast_to(link.counted.get(Cause.PAUSE, 0), self._silent.shape) > 0
        is_watched = deadlocked[link.row] & link.epochs["watchdog_drops"].any()
        self._may_be_counted = np.isin(host_epoch, host_epoch[refused]) | is_watched

    def _clue(
        self, items: Ints, surprise: Floats, sites: Sequence[Site], series: Hashable, spell: int = 0
    ) -> Clue:
        times, rows = self._link.packets["time_ns"][items], self._link.row[items]
        begun = np.min(times + self._wait_ns[rows] + self._error_ns[rows])
        lasted = np.max(times - self._error_ns[rows])
        span = begun, lasted, times.min(), times.max()
        return Clue(self._link, items, surprise, sites, *span, series, spell)

    def _epoch_clue(self, row: int, surprise: float, sites: Sequence[Site]) -> Clue:
        e, items = self._link.epochs, np.array([len(self._link.cause) + row])
        start, stop = e["start_ns"][row], e["stop_ns"][row]
        late = stop + self._wait_ns[row] + self._error_ns[row]
        early = start - self._error_ns[row]
        return Clue(self._link, items, np.array([surprise]), sites, late, early, start, stop)

    def _share_of_silent(self, streaks: Streaks) -> Floats:
        """For each packet in the streaks' order. A full queue makes streaks too, so one counts
        only as far as it is longer than all of the queue's drops, or if it is as long as the
        losses that the queue leaves unexplained, and no other comes near it."""
        rows, number = self._link.row[streaks.order], streaks.number[streaks.order]
        _, group, sizes = np.unique(
            number * len(self._silent) + rows, return_inverse=True, return_counts=True
        )
        length, silent = sizes[group], self._silent[rows]
        rivals = np.bincount(rows, (_STANDS_OUT * length > silent) / length, len(self._silent))
        matches = (abs(length - silent) <= silent // 10) & (silent >= _FEWEST_MATCHED)
        beyond = np.maximum(1 - self._counted[rows] / length, 0)
        return np.where(matches & (rivals[rows] < 1.5), 1.0, beyond)

    def surprise(self, streaks: Streaks) -> Floats:
        """For each of the link's packets."""
        found = np.zeros(len(self._link.cause))
        each = streaks.surprise(self._counted)
        found[streaks.order] = streaks.follows * self._share_of_silent(streaks) * each
        return found * ~self._may_be_counted

    def shut_out(self, flows: Streaks) -> Floats:
        """The surprise of the packets that start a flow's streak in their epoch, where nothing at
        all for their host reached the next switch. That shows a blackhole for short flows."""
        link = self._link
        rate = self._silent / link.epochs["sent"].clip(1)
        if np.any(flows.recovered & (self._counted == 0)[link.row[flows.order]]):
            rate = np.maximum(rate, np.exp(-flows.surprise(self._counted)))
        is_alone = ~link.packets["dst_arrived"] & (self._counted == 0)[link.row]
        in_burst = flows.follows & (np.diff(link.row[flows.order], prepend=-1) == 0)
        is_alone[flows.order[in_burst]] = False
        each = -np.log(rate.clip(_LEAST_CHANCE, 1))
        return np.asarray(each[link.row] * (is_alone & link.ends_at_switch))

    def _pieces(self, streaks: Streaks, breaks: Mask) -> Iterator[tuple[Ints, int]]:
        """With their spells. A streak is also cut where a whole epoch passed without a loss, since
        its fault may have ended and come again meanwhile."""
        kept = self._suspects[streaks.order]
        order, spell = streaks.order[kept], np.cumsum(streaks.starts | streaks.recovered)[kept]
        apart = np.diff(self._link.packets["epoch"][order]) > 1
        cuts = np.flatnonzero((np.diff(np.cumsum(breaks)[kept]) > 0) | apart) + 1
        if len(order):
            yield from zip(np.split(order, cuts), spell[np.append(0, cuts)].tolist(), strict=True)

    def _waited(self, streaks: Streaks, long_ns: float = np.inf) -> Mask:
        """In the streaks' order: it came so long after the packet before it, or once that had left
        the link."""
        link = self._link
        waited = np.diff(link.packets["time_ns"][streaks.order], prepend=0)
        return np.asarray(waited > np.minimum(self._wait_ns[link.row[streaks.order]], long_ns))

    def of_link(self, runs: Streaks, surprise: Floats) -> list[Clue]:
        """A run is cut at each wait, since another fault may have taken over by then."""
        sites = self._places.of_outage(self._link.way)
        gaps = np.diff(self._link.packets["time_ns"][runs.order])
        long_ns = _LONG_GAP * max(float(np.median(gaps)), 1) if len(gaps) else np.inf
        pieces = self._pieces(runs, ~runs.follows | self._waited(runs, long_ns))
        clues = [self._clue(n, surprise[n], sites, self._link, spell) for n, spell in pieces]
        return _summed(clues, runs)

    def _sites_of_flow(self, item: int) -> list[Site]:
        link = self._link
        dst, size_bytes = (int(link.packets[key][item]) for key in ("dst", "mean_bytes"))
        sites = self._places.of_flow(link.way, dst)
        # With no flowset before blackboxes, a flow's size is only that of the packets that passed.
        if size_bytes > LARGEST_ACK_BYTES or (link.region and link.packets["offered"][item] < 0):
            return [*sites, *self._places.of_large_packets(link.way, dst)]
        return sites

    def sender_if_starved(self, clue: Clue, runs: Streaks) -> list[Site]:
        """A switch that dies takes its queue with it. That may hold all of a flow's streak, while
        packets of a higher priority left between them."""
        is_switch = self._places.layout.is_managed_switch(self._link.source)
        was_overtaken = np.ptp(runs.number[clue.items]) > 0 and clue.lasted_ns <= clue.begun_ns
        return [Site(Cause.SWITCH_DOWN, (self._link.source,))] * bool(is_switch and was_overtaken)

    def of_flows(self, flows: Streaks, surprise: Floats) -> list[Clue]:
        """Where flows also lose a packet here and there, such a loss may make a flow wait, and its
        retry meet a fault. So there a streak is cut at each wait."""
        link, breaks = self._link, self._waited(flows) & flows.recovered.any()
        return _summed(
            [
                self._clue(
                    n, surprise[n], self._sites_of_flow(n[0]), (link, link.flow[n[0]]), spell
                )
                for n, spell in self._pieces(flows, breaks | flows.starts | flows.recovered)
            ],
            flows,
        )

    def _unlisted(self) -> Ints:
        return np.asarray(self._silent - self._link.by_epoch(self._link.open))

    def dead_epochs(self) -> Floats:
        """By epoch: the surprise of its unlisted losses, if the link delivered nothing in it."""
        e = self._link.epochs
        is_dead = e["lost"] == e["sent"]
        if self._link.number is None:
            # Frames carry no epoch, so a far clock that is behind counts them in the one before.
            follows_delivery = (np.diff(e["epoch"], prepend=-2) == 1) & np.roll(~is_dead, 1)
            is_dead &= ~(follows_delivery & (self._error_ns > 0))
        return np.asarray(is_dead * (self._unlisted() - 1) * _DEAD_EPOCH_SURPRISE)

    def of_epochs(self, surprise: Floats) -> Iterator[Clue]:
        way, places = self._link.way, self._places
        sites = [*places.of_outage(way), *places.of_flow(way, ANY_HOST)]
        sites += places.of_large_packets(way, ANY_HOST) if self._link.region else ()
        for row in np.flatnonzero(self._unlisted() > 0).tolist():
            yield self._epoch_clue(row, surprise[row], sites)

    def of_missing_routes(self, sought: Callable[[str, int], list[int]]) -> Iterator[Clue]:
        """`sought` gives the addresses for which a switch may have lacked a route in an epoch."""
        link, p, sites_of = self._link, self._link.packets, self._places.of_missing_route
        routeless = np.flatnonzero(link.cause == Cause.BLACKHOLE)
        order = routeless[np.argsort(p["dst"][routeless], kind="stable")]
        is_mixed = link.epochs["lost"] > link.by_epoch(link.cause == Cause.BLACKHOLE)
        cuts = np.flatnonzero((np.diff(p["dst"][order]) != 0) | (np.diff(p["epoch"][order]) > 1))
        for items in np.split(order, cuts + 1) if len(order) else ():
            sites = sites_of(link.target, int(p["dst"][items[0]]))
            if link.epochs["denied"][link.row[items]].all():  # These may be the denied ones.
                sites = [sites[0]._replace(dst=ANY_HOST), *sites[1:]]
            if is_mixed[link.row[items]].all():
                # They may stand for packets to any host whose route was missing at the time.
                beside = routeless[np.isin(link.row[routeless], link.row[items])]
                hosts = np.unique(p["dst"][beside]).tolist()
                others = (sites_of(link.target, dst)[1:] for dst in hosts)
                sites = list(dict.fromkeys(itertools.chain(sites, *others)))
            clue = self._clue(items, np.full(len(items), COUNTED_SURPRISE), sites, None)
            clue.is_route = True
            yield clue
        for row in np.flatnonzero(link.unlisted.get(Cause.BLACKHOLE, ())).tolist():
            hosts = sought(link.target, int(link.epochs["epoch"][row]))
            sites = sites_of(link.target, hosts[0] if len(hosts) == 1 else ANY_HOST)[:1]
            sites += dict.fromkeys(site for dst in hosts for site in sites_of(link.target, dst)[1:])
            clue = self._epoch_clue(row, COUNTED_SURPRISE, sites)
            clue.is_route = True
            yield clue
