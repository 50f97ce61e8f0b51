"""Grows clues into hypotheses: a fault at one place and time that nothing delivered rules out."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from hopscope.analyse.diagnose.clues import Clue
from hopscope.analyse.diagnose.deliveries import Deliveries, Passages
from hopscope.analyse.diagnose.links import Cause, Link
from hopscope.analyse.diagnose.places import ANY_HOST, Site
from hopscope.analyse.layout import Layout
from hopscope.model.flows import Ints

_FALSE_ALARMS = 1e-4  # for one link
_LEAST_SHARE_OF_RIVAL = 0.25
_NEAR_EPOCHS = 2
# Idle flows weigh against a hypothesis as half a fault would, when their chance is this small.
_UNLIKELY_IDLE = 1e-3


@dataclass(eq=False)
class Hypothesis:
    site: Site
    clues: list[Clue]
    is_proved: bool  # Chance cannot have made its clues.
    doubt: float = 0  # what weighs against it, in faults

    @property
    def span_ns(self) -> tuple[float, float]:
        return min(c.first_ns for c in self.clues), max(c.last_ns for c in self.clues)


def threshold(link: Link) -> float:
    """The surprise that a clue of this link must have. Among many losses, long streaks are due."""
    return math.log(max(len(link.cause), 10) / 10 / _FALSE_ALARMS)


def _pooled(clues: Sequence[Clue]) -> float:
    """Of several clues. By chance each has a surprise of about 1, so Chernoff's bound applies."""
    count, total = len(clues), sum(clue.total for clue in clues)
    together = total - count - count * math.log(total / count) if total > count else 0
    return max(together, *(clue.total for clue in clues))


def _gap(seed: Clue, other: Clue) -> tuple[float, int]:
    apart = max(other.first_ns - seed.last_ns, seed.first_ns - other.last_ns, 0)
    return apart, -len(other.items)


class _Candidates:
    """The clues that a fault at one site could have made, in order of time."""

    def __init__(self, clues: Sequence[Clue], passages: Passages) -> None:
        self._clues, self._passages = clues, passages
        self._firsts = np.array([clue.first_ns for clue in clues])
        self._lasts = np.array([clue.last_ns for clue in clues])

    def is_refuted(self, begun_ns: float, lasted_ns: float, slack_ns: float) -> bool:
        return self._passages.rule_out(begun_ns + slack_ns, lasted_ns - slack_ns)

    def near(self, seed: Clue) -> list[Clue]:
        """Those that no two epochs with deliveries part from this one, the nearest first."""
        starts, stops, _ = self._passages
        before = np.searchsorted(stops, seed.first_ns) - 2
        after = np.searchsorted(starts, seed.last_ns) + 1
        low = starts[before] if before >= 0 else -math.inf
        high = stops[after] if after < len(stops) else math.inf
        places = np.flatnonzero((self._lasts >= low) & (self._firsts <= high))
        return sorted((self._clues[n] for n in places.tolist()), key=lambda own: _gap(seed, own))


class Grower:
    def __init__(self, clues: Sequence[Clue], layout: Layout, deliveries: Deliveries) -> None:
        self._clues, self._layout, self._deliveries = clues, layout, deliveries
        self._at: dict[Site, list[Clue]] = defaultdict(list)
        for clue in clues:
            for site in clue.sites:
                self._at[site].append(clue)
        self._outages = [clue for clue in clues if clue.total > threshold(clue.link) / 2]
        self._candidates: dict[Site, _Candidates] = {}
        self._grown: dict[Site, set[Clue]] = defaultdict(set)

    def _sizes_through(self, site: Site) -> list[Ints]:
        """The epochs in which packets as large as its lost ones got through, and only smaller."""
        listed = (clue for clue in self._at[site] if clue.series)
        sizes = np.concatenate([[], *(c.link.packets["mean_bytes"][c.items] for c in listed)])
        if not sizes.any():
            return [np.zeros(0, np.int64)] * 2
        size_bytes = int(np.median(sizes[sizes > 0]))
        found = (self._deliveries.sizes.through(way, size_bytes) for way in site.ways)
        return [np.concatenate(own) for own in zip(*found, strict=True)]

    def _shows_an_mtu(self, site: Site, members: Sequence[Clue]) -> bool:
        """Small packets got through for a whole epoch of these losses, and no large ones."""
        epochs = [clue.link.packets["epoch"][clue.items] for clue in members if clue.series]
        large, only_small = self._sizes_through(site)
        return bool(np.isin(np.concatenate([[], *epochs]), np.setdiff1d(only_small, large)).any())

    def _candidates_at(self, site: Site) -> _Candidates:
        if site not in self._candidates:
            is_for_one = site.dst not in (None, ANY_HOST)
            counted = self._at.get(site._replace(dst=ANY_HOST), []) if is_for_one else []
            if site.cause is Cause.MTU:
                against = self._deliveries.passages((e, 0) for e in self._sizes_through(site)[0])
            else:
                against = self._deliveries.against(site)
            self._candidates[site] = _Candidates(self._at[site] + counted, against)
        return self._candidates[site]

    def _members(self, site: Site, seed: Clue) -> list[Clue]:
        """All that it can have taken together with the seed. None, if it cannot have taken that."""
        candidates = self._candidates_at(site)
        begun, lasted, first, last = seed.begun_ns, seed.lasted_ns, seed.first_ns, seed.last_ns
        slack = max(begun - first, last - lasted) if seed.series else 0
        if candidates.is_refuted(begun, lasted, slack):
            return []
        members, outsiders = [seed], []
        spells: dict[Hashable, int] = {seed.series: seed.spell}
        low, high = -math.inf, math.inf  # A delivery showed that it lay between these.
        for clue in candidates.near(seed):
            if clue is seed or clue.last_ns <= low or clue.first_ns >= high:
                continue
            wider = max(slack, clue.begun_ns - clue.first_ns if clue.series else 0)
            span = min(begun, clue.begun_ns), max(lasted, clue.lasted_ns)
            # An MTU lets the small packets of any flow through.
            is_parted = spells.get(clue.series, clue.spell) != clue.spell
            is_parted &= site.cause is not Cause.MTU
            if is_parted or candidates.is_refuted(*span, wider):
                outsiders += [clue] * is_parted
                low = clue.last_ns if clue.last_ns < first else low
                high = clue.first_ns if clue.first_ns > last else high
                continue
            members.append(clue)
            spells[clue.series], slack, (begun, lasted) = clue.spell, wider, span
            first, last = min(first, clue.first_ns), max(last, clue.last_ns)
        return self._with_outsiders(members, outsiders, begun + slack, lasted - slack)

    def _with_outsiders(
        self, members: list[Clue], outsiders: list[Clue], since_ns: float, until_ns: float
    ) -> list[Clue]:
        """A packet was delivered between each outsider and a member, which must not be meanwhile.

        A packet of a higher priority overtakes others, so it may have left before the fault began.
        """
        of_series = {clue.series: clue for clue in members}
        overtaken = []
        for clue in outsiders:
            own = of_series[clue.series]
            after, before = min(own.last_ns, clue.last_ns), max(own.first_ns, clue.first_ns)
            if since_ns < after and before < until_ns:
                return []
            wait_ns = max(c.begun_ns - c.first_ns for c in (own, clue))
            if isinstance(clue.series, Link) and not self._layout.keeps_order:
                overtaken += [clue] * bool(before - after <= wait_ns)
        return members + overtaken

    def _doubt(self, site: Site, members: Sequence[Clue]) -> float:
        """Infinite if it is ruled out."""
        if site.cause is Cause.MTU and not any(clue.link.region for clue in members):
            # A port of ours counts what is too long for it, so this needs evidence of its own.
            return 0 if self._shows_an_mtu(site, members) else math.inf
        if site.cause not in (Cause.SWITCH_DOWN, Cause.BLACKHOLE):
            return 0
        (switch,), direct = site.nodes, [clue for clue in members if not clue.is_route]
        if not direct:
            return 0
        begun, lasted = min(c.begun_ns for c in direct), max(c.lasted_ns for c in direct)
        # A switch that put a packet into a queue had received it.
        if any(clue.link.source == switch and clue.lasted_ns > begun for clue in direct):
            return math.inf
        peers = {node for clue in direct for node in clue.link.way[:2]} - {switch}
        chance = self._deliveries.idle_chance(site, peers, begun, lasted)
        doubt = math.log(max(chance, _UNLIKELY_IDLE**4), _UNLIKELY_IDLE) / 2
        if len(peers) > 1:
            return doubt
        # If a switch is down, so is the one wire that lost packets, and that is the safer claim.
        return doubt + (site.cause is Cause.SWITCH_DOWN or self._was_rerouted(direct)) / 2

    def _was_rerouted(self, members: Sequence[Clue]) -> bool:
        """Where another wire lost packets too, that one may have moved the routes."""
        last = max(members, key=lambda clue: clue.last_ns)
        link, wire = last.link, set(last.link.way[:2])
        if not last.series or any(set(clue.link.way[:2]) != wire for clue in self._around(last)):
            return False
        item = last.items[-1]
        return self._deliveries.has_moved(link.way, link.keys[item], int(link.packets["epoch"][item]))

    def _around(self, clue: Clue) -> Iterator[Clue]:
        """The clues of outages within a few epochs of this one."""
        e = clue.link.epochs
        reach_ns = _NEAR_EPOCHS * np.max(e["stop_ns"] - e["start_ns"])
        return (own for own in self._outages if _gap(clue, own)[0] <= reach_ns)

    def _grow(self, seed: Clue, sites: Sequence[Site]) -> Iterator[Hypothesis]:
        for site in (own for own in sites if seed not in self._grown[own]):
            members = self._members(site, seed)
            self._grown[site].update([seed, *members])
            if members and (doubt := self._doubt(site, members)) < math.inf:
                # A missing route does not show that the link beyond it is down.
                shown = [c for c in members if site.cause is Cause.BLACKHOLE or not c.is_route]
                needed = max(threshold(clue.link) for clue in members)
                is_proved = bool(shown) and site.dst != ANY_HOST and _pooled(members) >= needed
                is_proved &= site.cause is not Cause.MTU or self._shows_an_mtu(site, members)
                yield Hypothesis(site, members, is_proved, doubt)

    def _rivals(self, hypotheses: Sequence[Hypothesis]) -> Iterator[Clue]:
        """The clues that hold much of what these have taken from one link, however likely they are
        themselves."""
        of_link = defaultdict(list)
        for clue in self._clues:
            of_link[clue.link].append(clue)
        for hypothesis in hypotheses:
            for link in dict.fromkeys(clue.link for clue in hypothesis.clues):
                taken = np.zeros(len(link.cause) + len(link.epochs["epoch"]), bool)
                for clue in (own for own in hypothesis.clues if own.link is link):
                    taken[clue.items] = True
                (low, high), least = hypothesis.span_ns, _LEAST_SHARE_OF_RIVAL * taken.sum()
                near = (own for own in of_link[link] if low <= own.last_ns and own.first_ns <= high)
                yield from (own for own in near if taken[own.items].sum() >= least)

    def hypotheses(self) -> list[Hypothesis]:
        """Those that chance cannot account for, and all that could take their place."""
        totals = {site: sum(clue.total for clue in own) for site, own in self._at.items()}
        found: list[Hypothesis] = []
        for seed in sorted((c for c in self._clues if c.total > 0), key=lambda own: -own.total):
            needed = threshold(seed.link)
            if seed.total > needed / 5:
                found += self._grow(seed, [site for site in seed.sites if totals[site] >= needed])
        telling = [own for own in found if own.is_proved or any(c.is_route for c in own.clues)]
        for seed in dict.fromkeys(self._rivals(telling)):
            found += self._grow(seed, seed.sites)
        return found
