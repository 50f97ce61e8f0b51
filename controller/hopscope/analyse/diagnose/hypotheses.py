"""Grows clues into hypotheses: a fault at one place and time that nothing delivered rules out."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from hopscope.analyse.diagnose import dead_switches
from hopscope.analyse.diagnose.chance import core_of, is_beyond_chance, pooled, threshold
from hopscope.analyse.diagnose.clues import Clue
from hopscope.analyse.diagnose.deliveries import Deliveries
from hopscope.analyse.diagnose.links import Cause, Link
from hopscope.analyse.diagnose.places import ANY_HOST, Site
from hopscope.analyse.diagnose.sizes import LARGEST_ACK_BYTES
from hopscope.analyse.diagnose.timelines import Timeline, gap_ns
from hopscope.analyse.layout import Way
from hopscope.model.flows import Ints

_LEAST_SHARE_OF_RIVAL = 0.25
_NEAR_EPOCHS = 2
_MOST_FAILURES = 6  # weak seeds at one site that prove nothing, before weaker ones are not tried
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
        core = core_of(self.clues)
        return min(c.first_ns for c in core), max(c.last_ns for c in core)

    @property
    def is_telling(self) -> bool:
        """Something other than chance made its clues, though perhaps not this fault."""
        return self.is_proved or any(clue.is_route for clue in self.clues)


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
        return [np.concatenate(column) for column in zip(*found, strict=True)]

    def _shows_an_mtu(self, site: Site, members: Sequence[Clue]) -> bool:
        """Small packets got through among these losses, in epochs in which no large one did."""
        large = self._sizes_through(site, site.ways)[0]
        items = defaultdict(list)
        for clue in (member for member in members if member.series):
            # What a dead direction loses is no MTU's for the ACKs that come back by the other.
            single = (s.ways for s in clue.sites if s.cause is Cause.MTU and len(s.ways) == 1)
            items[clue.link, site.ways & frozenset().union(*single)].append(clue.items)
        spared = 0
        for (link, crossed), of_item in items.items():
            places = np.unique(np.concatenate(of_item))
            only_small = self._sizes_through(site, crossed)[1]
            is_pure = link.by_epoch(link.open) == link.epochs["lost"]
            # What also takes ACKs spared the others by luck, as a flap in step with timeouts does.
            sizes = link.packets["mean_bytes"]
            is_pure &= link.by_epoch(link.open & (sizes > 0) & (sizes <= LARGEST_ACK_BYTES)) == 0
            telling = np.isin(link.epochs["epoch"], np.setdiff1d(only_small, large)) & is_pure
            serials = link.packets["serial"][places[telling[link.row[places]]]]
            spared += int(np.count_nonzero(np.diff(serials) % 2**16 > 1))
        return spared >= _FEWEST_SPARED

    def _timeline_at(self, site: Site) -> Timeline:
        is_for_one = site.dst not in (None, ANY_HOST)
        unlisted = self._at.get(site._replace(dst=ANY_HOST), []) if is_for_one else []
        host = self._deliveries.layout.addresses.get(site.dst or 0)
        unlisted = [part for part in unlisted if self._deliveries.may_carry(part.link.way, host)]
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
        if pooled(members) < threshold(link) / 2:
            return False
        others = (strong for strong in self._strong if {*strong.link.way[:2]} != {*link.way[:2]})
        if (
            link.region
            or not last.series
            or any(gap_ns(last, other) <= reach_ns for other in others)
        ):
            return False
        key, epoch = link.keys[last.items[-1]], int(link.packets["epoch"][last.items[-1]])
        return self._deliveries.has_moved(link.way, key, epoch)

    def _doubt_of_switch(self, site: Site, members: Sequence[Clue]) -> float:
        (switch,), silent = site.nodes, [clue for clue in members if not clue.is_route]
        if not silent:
            # A switch that counted a drop was alive. Only other switches' drops show it dead.
            is_at_switch = all(clue.link.target == switch for clue in members)
            return math.inf if is_at_switch and site.cause is Cause.SWITCH_DOWN else 0
        core = silent if site.cause is Cause.SWITCH_DOWN else core_of(silent)
        begun, lasted = min(c.begun_ns for c in core), max(c.lasted_ns for c in core)
        if begun >= lasted and self._deliveries.layout.spreading.is_per_packet:
            # The clocks leave no certain time, but one clock shows how long one link was dead.
            longest = max(core, key=lambda clue: bool(clue.series) * (clue.last_ns - clue.first_ns))
            begun, lasted = (longest.first_ns, longest.last_ns) if longest.series else (0, 0)
        peers = {node for clue in core for node in clue.link.way[:2]} - {switch}
        chance = self._deliveries.idle_chance(site, peers, begun, lasted, _UNLIKELY_IDLE**4)
        doubt = math.log(chance, _UNLIKELY_IDLE) / 2
        if site.cause is not Cause.SWITCH_DOWN:
            return doubt + (len(peers) <= 1 and self._was_rerouted(core)) / 2
        if len(peers) > 1:
            doubt += dead_switches.spared_its_output(switch, core) / 2
            return doubt + dead_switches.has_long_lull(members)
        # If a switch is down, so is the one wire that lost packets, and that is the safer claim.
        return doubt + (1 + dead_switches.rests_on_one_route(members)) / 2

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
        # Counters have no times or hosts, so a blackhole beside a lossy wire looks the same.
        only_counted = all(clue.link.number is None and not clue.is_route for clue in members)
        if site.cause is Cause.SWITCH_DOWN and only_counted:
            return False
        # A missing route shows no dead link by itself, and does with any loss in its digest.
        silent = [clue for clue in members if not clue.is_route]
        plain = (c for c in silent if not c.link.has_hidden_queue and c.link.number is not None)
        is_shown = len(silent) < len(members) and any(plain)
        return is_shown or is_beyond_chance(silent)

    def _grow(self, seed: Clue, sites: Sequence[Site]) -> Iterator[Hypothesis]:
        for site in (site for site in sites if seed not in self._grown[site]):
            timeline = self._timeline(site)
            if site.is_counted:
                members = timeline.of_missing_route(seed)
            else:
                members = timeline.of_outage(seed)
            self._grown[site].update([seed, *members, *timeline.amid(members)])
            is_switch = site.cause is Cause.SWITCH_DOWN
            outages = dead_switches.outages(site.nodes[0], members) if is_switch else [members]
            for outage in filter(None, outages):
                if (doubt := self._doubt(site, outage)) < math.inf:
                    yield Hypothesis(site, outage, self._is_proved(site, outage), doubt)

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
        totals = Counter({site: sum(c.total for c in clues) for site, clues in self._at.items()})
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
                    failures[site] += is_new and not any(is_beyond_chance(h.clues) for h in grown)
        for seed in dict.fromkeys(
            self._rivals([hypothesis for hypothesis in found if hypothesis.is_telling])
        ):
            found += self._grow(seed, seed.sites)
        return found
