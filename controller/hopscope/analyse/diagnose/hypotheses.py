"""Grows clues into hypotheses: a fault at one place and time that nothing delivered rules out."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from hopscope.analyse.diagnose.clues import Clue
from hopscope.analyse.diagnose.deliveries import Deliveries
from hopscope.analyse.diagnose.links import Cause, Link
from hopscope.analyse.diagnose.places import ANY_HOST, Site
from hopscope.analyse.diagnose.timelines import Timeline, gap_ns
from hopscope.analyse.layout import Way
from hopscope.model.flows import Ints

_FALSE_ALARMS = 1e-4  # for one link
_LEAST_SHARE_OF_RIVAL = 0.25
_NEAR_EPOCHS = 2
_MOST_FAILURES = 6  # weak seeds at one site that prove nothing, before weaker ones are not tried
_MOST_LULLS = 3
_FEWEST_SPARED = 3  # runs of small packets that an MTU must have let through
# Idle flows weigh against a hypothesis as half a fault would, when their chance is this small.
_UNLIKELY_IDLE = 1e-3


@dataclass(eq=False)
class Hypothesis:
    site: Site
    clues: list[Clue]
    is_proved: bool  # Chance cannot have made its clues.
    doubt: float = 0  # what weighs against it, in faults

    @cached_property
    def span_ns(self) -> tuple[float, float]:
        """Without stray losses that it merely could have taken."""
        core = _core(self.clues)
        return min(c.first_ns for c in core), max(c.last_ns for c in core)

    @property
    def is_telling(self) -> bool:
        """Something other than chance made its clues, though perhaps not this fault."""
        return self.is_proved or any(clue.is_route for clue in self.clues)


def threshold(link: Link) -> float:
    """The surprise that a clue of this link must have. Among many losses, long streaks are due."""
    return math.log(max(len(link.cause), 10) / 10 / _FALSE_ALARMS)


def _pooled(clues: Sequence[Clue]) -> float:
    """By chance each spell has a surprise of about 1, so Chernoff's bound applies to their sum."""
    spells: dict[Hashable, float] = defaultdict(float)
    for clue in clues:
        spells[clue.series or clue, clue.spell, clue.run] += clue.total
    count, total = len(spells), sum(spells.values())
    together = total - count - count * math.log(total / count) if total > count else 0
    return max(together, *spells.values())


def _is_beyond_chance(clues: Sequence[Clue]) -> bool:
    silent = [clue for clue in clues if not clue.is_route]
    return bool(silent) and _pooled(silent) >= max(threshold(clue.link) for clue in silent)


def _core(clues: Sequence[Clue]) -> list[Clue]:
    """Without the stray losses of other times, which may have another cause."""
    silent = [clue for clue in clues if not clue.is_route]
    if not (strong := [clue for clue in silent if clue.of_spell > threshold(clue.link) / 2]):
        return list(clues)
    first, last = min(c.first_ns for c in strong), max(c.last_ns for c in strong)
    return [
        clue
        for clue in clues
        if clue.is_route
        or (first - clue.slack_ns <= clue.last_ns and clue.first_ns <= last + clue.slack_ns)
    ]


def _between_receipts(switch: str, members: list[Clue]) -> Iterator[list[Clue]]:
    """A switch that put a packet into a queue had received it, so it was alive. It may have died
    after the last such time, or have been dead in one of the longest lulls between two."""
    sent = [clue for clue in members if clue.link.source == switch and not clue.is_route]
    if not sent:
        yield members
        return
    lulls, alive_ns = [], -math.inf
    for clue in sorted(sent, key=lambda own: own.first_ns):
        if -math.inf < alive_ns < clue.first_ns:
            lulls.append((alive_ns, clue.begun_ns))
        alive_ns = max(alive_ns, clue.lasted_ns)
    longest = sorted(lulls, key=lambda own: own[0] - own[1])[:_MOST_LULLS]
    for since, until in [(alive_ns, math.inf), *longest]:
        silent = [
            clue
            for clue in members
            if not clue.is_route
            and clue.begun_ns >= since
            and clue.lasted_ns <= (since if clue.link.source == switch else until)
        ]
        if silent:
            yield silent + [clue for clue in members if clue.is_route]


def _extents(site: Site, members: list[Clue]) -> list[list[Clue]]:
    if site.cause is not Cause.SWITCH_DOWN:
        return [members] if members else []
    spans = _between_receipts(site.nodes[0], members)
    return [own for span in spans for own in _outages_of_switch(span)]


def _outages_of_switch(members: list[Clue]) -> list[list[Clue]]:
    """A switch may have been down for the core of these losses alone. Stray losses at other times
    may extend its outage, and cannot be what makes one dead wire into a dead switch."""
    core = _core(members)
    # Losses that were only counted, in an epoch that also delivered, may be of any time in it.
    wires = {frozenset(c.link.way[:2]) for c in core if not c.is_route and (c.series or c.total)}
    if len(wires) == 1:
        return [[clue for clue in core if clue.is_route or {*clue.link.way[:2]} in wires]]
    return [own for own in ([members, core] if len(core) < len(members) else [core]) if own]


def _spared_its_output(switch: str, members: Sequence[Clue]) -> bool:
    """Whether a flow was under way as the losses began, all were for one host, and yet nothing was
    lost on its way out. A switch that dies takes those packets too."""
    if any(clue.link.source == switch or not clue.series for clue in members):
        return False
    hosts = {
        int(dst) for clue in members for dst in np.unique(clue.link.packets["dst"][clue.items])
    }
    first = min(members, key=lambda clue: clue.first_ns)
    return len(hosts) == 1 and bool(first.link.packets["ip_id"][first.items[0]] > 0)


class Grower:
    def __init__(self, clues: Sequence[Clue], deliveries: Deliveries) -> None:
        self._clues, self._deliveries = clues, deliveries
        self._at: dict[Site, list[Clue]] = defaultdict(list)
        for clue in clues:
            for site in clue.sites:
                self._at[site].append(clue)
        self._strong = [clue for clue in clues if clue.of_spell > threshold(clue.link) / 2]
        self._timeline = cache(self._timeline_at)
        self._sizes_through = cache(self._sizes_through_site)
        self._grown: dict[Site, set[Clue]] = defaultdict(set)

    def _sizes_through_site(self, site: Site, ways: frozenset[Way]) -> list[Ints]:
        """The epochs in which packets as large as its lost ones got through, and only smaller."""
        listed = (clue for clue in self._at[site] if clue.series)
        sizes = np.concatenate([[], *(c.link.packets["mean_bytes"][c.items] for c in listed)])
        if not sizes.any():
            return [np.zeros(0, np.int64)] * 2
        size_bytes = int(np.median(sizes[sizes > 0]))
        found = (self._deliveries.sizes.through(way, size_bytes) for way in ways)
        return [np.concatenate(own) for own in zip(*found, strict=True)]

    def _shows_an_mtu(self, site: Site, members: Sequence[Clue]) -> bool:
        """Small packets got through among these losses, in epochs in which no large one did."""
        large = self._sizes_through(site, site.ways)[0]
        items = defaultdict(list)
        for clue in (own for own in members if own.series):
            # What a dead direction loses is no MTU's for the ACKs that come back by the other.
            crossed = (s.ways for s in clue.sites if s.cause is Cause.MTU and len(s.ways) == 1)
            items[clue.link, site.ways & frozenset().union(*crossed)].append(clue.items)
        spared = 0
        for (link, crossed), own in items.items():
            places = np.unique(np.concatenate(own))
            only_small = self._sizes_through(site, crossed)[1]
            is_pure = link.by_epoch(link.open) == link.epochs["lost"]
            telling = np.isin(link.epochs["epoch"], np.setdiff1d(only_small, large)) & is_pure
            serials = link.packets["serial"][places[telling[link.row[places]]]]
            spared += int(np.count_nonzero(np.diff(serials) % 2**16 > 1))
        return spared >= _FEWEST_SPARED

    def _may_carry(self, way: Way, dst: int | None) -> bool:
        """By the planned routes."""
        layout = self._deliveries.layout
        if (host := layout.addresses.get(dst or 0)) is None or way.source in layout.hosts:
            return way.source != host
        distance = layout.distances(host)
        return distance.get(way.target, 0) < distance.get(way.source, math.inf)

    def _timeline_at(self, site: Site) -> Timeline:
        is_for_one = site.dst not in (None, ANY_HOST)
        unlisted = self._at.get(site._replace(dst=ANY_HOST), []) if is_for_one else []
        unlisted = [own for own in unlisted if self._may_carry(own.link.way, site.dst)]
        if is_mtu := site.cause is Cause.MTU:
            large = self._sizes_through(site, site.ways)[0]
            passages = self._deliveries.passages((epoch, 0) for epoch in large)
        else:
            passages = self._deliveries.against(site)
        return Timeline(self._at[site] + unlisted, passages, spares_some=is_mtu)

    def _was_rerouted(self, members: Sequence[Clue]) -> bool:
        """Where another wire lost packets too, that one may have moved the routes."""
        last = max(members, key=lambda clue: clue.last_ns)
        link, e = last.link, last.link.epochs
        reach_ns = _NEAR_EPOCHS * np.max(e["stop_ns"] - e["start_ns"])
        if _pooled(members) < threshold(link) / 2:
            return False
        others = (own for own in self._strong if {*own.link.way[:2]} != {*link.way[:2]})
        if link.region or not last.series or any(gap_ns(last, own) <= reach_ns for own in others):
            return False
        key, epoch = link.keys[last.items[-1]], int(link.packets["epoch"][last.items[-1]])
        return self._deliveries.has_moved(link.way, key, epoch)

    def _doubt_of_switch(self, site: Site, members: Sequence[Clue]) -> float:
        (switch,), silent = site.nodes, [clue for clue in members if not clue.is_route]
        if not silent:
            # A switch that counted a drop was alive. Only other switches' drops show it dead.
            is_its_own = all(clue.link.target == switch for clue in members)
            return math.inf if is_its_own and site.cause is Cause.SWITCH_DOWN else 0
        core = silent if site.cause is Cause.SWITCH_DOWN else _core(silent)
        begun, lasted = min(c.begun_ns for c in core), max(c.lasted_ns for c in core)
        peers = {node for clue in core for node in clue.link.way[:2]} - {switch}
        chance = self._deliveries.idle_chance(site, peers, begun, lasted)
        doubt = math.log(max(chance, _UNLIKELY_IDLE**4), _UNLIKELY_IDLE) / 2
        if len(peers) > 1:
            return (
                doubt + (site.cause is Cause.SWITCH_DOWN and _spared_its_output(switch, core)) / 2
            )
        # If a switch is down, so is the one wire that lost packets, and that is the safer claim.
        return doubt + (site.cause is Cause.SWITCH_DOWN or self._was_rerouted(core)) / 2

    def _doubt(self, site: Site, members: Sequence[Clue]) -> float:
        """Infinite if it is ruled out."""
        if site.cause in (Cause.SWITCH_DOWN, Cause.BLACKHOLE):
            return self._doubt_of_switch(site, members)
        if site.cause is Cause.MTU and not any(clue.link.region for clue in members):
            # A port of ours counts what is too long for it, so this needs evidence of its own.
            return 0 if self._shows_an_mtu(site, members) else math.inf
        return 0

    def _is_proved(self, site: Site, members: Sequence[Clue]) -> bool:
        if site.dst == ANY_HOST or site.is_counted:
            return site.dst != ANY_HOST
        if site.cause is Cause.MTU and not self._shows_an_mtu(site, members):
            return False
        if site.cause is Cause.SWITCH_DOWN and all(c.link.number is None for c in members):
            # Counters have no times or hosts, so a blackhole beside a lossy wire looks the same.
            if not any(clue.is_route for clue in members):
                return False
        # A missing route shows no dead link by itself, and does with any loss in that link's digest.
        silent = [clue for clue in members if not clue.is_route]
        plain = (c for c in silent if not c.link.has_hidden_queue and c.link.number is not None)
        is_shown = len(silent) < len(members) and any(plain)
        return is_shown or _is_beyond_chance(silent)

    def _grow(self, seed: Clue, sites: Sequence[Site]) -> Iterator[Hypothesis]:
        for site in (own for own in sites if seed not in self._grown[own]):
            timeline = self._timeline(site)
            if site.is_counted:
                members = timeline.of_missing_route(seed)
            else:
                members = timeline.of_outage(seed)
            self._grown[site].update([seed, *members, *timeline.amid(members)])
            for own in _extents(site, members):
                if (doubt := self._doubt(site, own)) < math.inf:
                    yield Hypothesis(site, own, self._is_proved(site, own), doubt)

    def _rivals(self, hypotheses: Sequence[Hypothesis]) -> Iterator[Clue]:
        """The clues that hold much of the surprise that these have taken from one link, however
        likely they are themselves."""
        holders: dict[tuple[Link, int], list[Clue]] = defaultdict(list)
        for clue in self._clues:
            for item in clue.items.tolist():
                holders[clue.link, item].append(clue)
        for hypothesis in hypotheses:
            items = [(c.link, n) for c in hypothesis.clues if c.total for n in c.items.tolist()]
            of_link = Counter(link for link, _ in items)
            held = Counter(clue for item in items for clue in holders[item])
            yield from (c for c, n in held.items() if n >= _LEAST_SHARE_OF_RIVAL * of_link[c.link])

    def hypotheses(self) -> list[Hypothesis]:
        """Those that chance cannot account for, and all that could take their place."""
        totals = Counter({site: sum(c.total for c in own) for site, own in self._at.items()})
        routeless = {site for clue in self._clues if clue.is_route for site in clue.sites}
        found: list[Hypothesis] = []
        failures = Counter[Site]()
        # An outage is grown from its own losses if it has any, and else from the missing routes.
        for seed in sorted(self._clues, key=lambda c: (c.is_route, -c.of_spell, -len(c.items))):
            needed = threshold(seed.link)
            is_weak = seed.total == 0 or seed.of_spell <= needed / 5
            for site in seed.sites:
                is_hopeful = seed.total >= needed or failures[site] < _MOST_FAILURES
                if is_hopeful and totals[site] >= needed and (site in routeless or not is_weak):
                    is_new = seed not in self._grown[site]
                    found += (grown := list(self._grow(seed, [site])))
                    failures[site] += is_new and not any(_is_beyond_chance(h.clues) for h in grown)
        for seed in dict.fromkeys(self._rivals([own for own in found if own.is_telling])):
            found += self._grow(seed, seed.sites)
        return found
