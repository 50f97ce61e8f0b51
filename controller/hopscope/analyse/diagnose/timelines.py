"""The clues that a fault at one site could have made, and the deliveries that lie between them."""

import math
from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import pairwise

import numpy as np

from hopscope.analyse.diagnose.clues import Clue
from hopscope.analyse.diagnose.deliveries import Passages

# Routes follow a dead link, and its return, within so many epochs or this time, if that is longer.
_ROUTING_EPOCHS, _ROUTING_NS = 2, 10**7


def gap_ns(one: Clue, other: Clue) -> float:
    return max(other.first_ns - one.last_ns, one.first_ns - other.last_ns, 0)


def _routing_lag_ns(clue: Clue) -> float:
    e = clue.link.epochs
    return max(_ROUTING_EPOCHS * float(np.max(e["stop_ns"] - e["start_ns"])), _ROUTING_NS)


class Timeline:
    def __init__(self, clues: Sequence[Clue], passages: Passages, spares_some: bool) -> None:
        """If the fault `spares_some` packets of any flow, a flow's deliveries say nothing."""
        self._silent = [clue for clue in clues if not clue.is_route]
        self._routeless = sorted((c for c in clues if c.is_route), key=lambda clue: clue.first_ns)
        self._firsts = np.array([clue.first_ns for clue in self._silent])
        self._lasts = np.array([clue.last_ns for clue in self._silent])
        self._passages, self._spares_some = passages, spares_some

        series = defaultdict(list)
        for clue in (silent for silent in self._silent if silent.series and not spares_some):
            # A flow that came out of blackboxes may not have passed this site at all.
            if clue.series is clue.link or not clue.link.region:
                series[clue.series].append(clue)
        parted = sorted(
            (one.lasted_ns, other.first_ns + other.slack_ns)
            for of_series in series.values()
            for one, other in pairwise(of_series)
            if one.spell != other.spell
        )
        # Something was delivered after each of the first times, and by the second beside it.
        self._after, by = np.array(parted).reshape(-1, 2).T
        self._by = np.minimum.accumulate(by[::-1])[::-1]

    def _rules_out(self, begun_ns: float, lasted_ns: float, slack_ns: float) -> bool:
        row = np.searchsorted(self._after, begun_ns)
        is_parted = row < len(self._by) and self._by[row] <= lasted_ns
        return is_parted or self._passages.rule_out(begun_ns + slack_ns, lasted_ns - slack_ns)

    def _near(self, seed: Clue) -> list[Clue]:
        """Those that no two deliveries part from this one: the telling ones, nearest first, and
        then the others."""
        starts, stops, _ = self._passages
        before = np.searchsorted(stops, seed.first_ns) - 2
        after = np.searchsorted(starts, seed.last_ns) + 1
        low = starts[before] if before >= 0 else -math.inf
        high = stops[after] if after < len(stops) else math.inf
        if (row := np.searchsorted(self._after, seed.begun_ns)) < len(self._by):
            high = min(high, self._by[row] + seed.slack_ns)
        if row := np.searchsorted(self._by, seed.lasted_ns):
            low = max(low, self._after[row - 1] - 2 * seed.slack_ns)
        places = np.flatnonzero((self._lasts >= low) & (self._firsts <= high)).tolist()
        found = (self._silent[place] for place in places)
        return sorted(found, key=lambda c: (not c.of_spell, gap_ns(seed, c), -c.of_spell))

    def _grown(self, seed: Clue) -> list[Clue]:
        begun, lasted, slack = seed.begun_ns, seed.lasted_ns, seed.slack_ns
        if self._rules_out(begun, lasted, slack):
            return []
        members, overtaken = [seed], []
        of_series: dict[Hashable, Clue] = {seed.series: seed}
        for clue in (near for near in self._near(seed) if near is not seed):
            wider = (
                min(begun, clue.begun_ns),
                max(lasted, clue.lasted_ns),
                max(slack, clue.slack_ns),
            )
            if (wider[0] < begun or wider[1] > lasted) and self._rules_out(*wider):
                continue
            earliest = of_series.setdefault(clue.series, clue)
            if earliest.spell == clue.spell or self._spares_some:
                members.append(clue)
                begun, lasted, slack = wider
            elif clue.may_be_overtaken:
                # A packet of a higher priority may have passed these before the fault began.
                overtaken += [clue] if gap_ns(earliest, clue) <= clue.slack_ns else []
        return members + overtaken

    def amid(self, members: Sequence[Clue]) -> list[Clue]:
        """The silent clues that lie within the time of these."""
        silent = [clue for clue in members if not clue.is_route]
        first = min((clue.first_ns for clue in silent), default=math.inf)
        last = max((clue.last_ns for clue in silent), default=-math.inf)
        places = np.flatnonzero((self._firsts >= first) & (self._lasts <= last)).tolist()
        return [self._silent[place] for place in places]

    def _following(self, first_ns: float, last_ns: float) -> list[Clue]:
        """The drops for want of a route that began in this time, or soon after, and go on."""
        found = []
        for clue in self._routeless:
            if clue.last_ns >= first_ns and clue.first_ns <= last_ns + _routing_lag_ns(clue):
                found.append(clue)
                last_ns = max(last_ns, clue.last_ns)
        return found

    def of_outage(self, seed: Clue) -> list[Clue]:
        """All that one fault can have taken with the seed. Empty if it cannot have taken that."""
        if seed.is_route:
            found = self._following(seed.first_ns - _routing_lag_ns(seed), seed.last_ns)
            until_ns = max(clue.lasted_ns for clue in found) - _routing_lag_ns(seed)
            begun_ns = min(clue.begun_ns for clue in found)
            return [] if self._passages.rule_out(begun_ns, until_ns) else found
        if not (members := self._grown(seed)):
            return []
        first_ns = min(clue.first_ns - clue.slack_ns for clue in members)
        return members + self._following(first_ns, max(clue.last_ns for clue in members))

    def of_missing_route(self, seed: Clue) -> list[Clue]:
        """Those from the seed on, until the switch had the route again for a whole epoch."""
        return [
            clue
            for clue in self._routeless
            if not self._passages.rule_out(
                min(seed.last_ns, clue.last_ns), max(seed.first_ns, clue.first_ns)
            )
        ]
