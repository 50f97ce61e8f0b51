"""A wire that is dead again and again is one fault."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hopscope.analyse.diagnose.chance import threshold
from hopscope.analyse.diagnose.incidents import Incident, Part
from hopscope.analyse.diagnose.links import Cause, Link
from hopscope.analyse.diagnose.scatter import rest_of
from hopscope.analyse.diagnose.streaks import Streaks
from hopscope.model.flows import Ints

FEWEST_OUTAGES = 3
LONGEST_CALM_NS = 600 * 10**9  # between two outages of one such fault
_LIKELY_RATE = 0.45  # of random loss, at the most
_MOST_RATE = 0.99
_MOST_MISSED = 8  # times that a link was up, while by chance it had nothing for one host
_LEAST_DOWN, _FEWEST_FOR_RATE = 0.05, 10  # of a flap: the share that it takes, of so many packets
_LEAST_UP = 0.25  # the share of its time in which a link that flaps delivers
_FEWEST_BLACKHOLES = 3  # that it would take in its place
# What the outages of a link that flaps may be taken for, where they hit any host.
_SILENT = Cause.LINK_DOWN, Cause.FLAPPING, Cause.RANDOM, Cause.UNKNOWN


class _Outages(NamedTuple):
    """The stretches in which a wire delivered nothing, for longer than chance would have it."""

    times: int  # in the direction that shows the most
    times_beside_hole: int  # if one blackhole has taken all that it could
    share: float  # of the lost packets
    blackholes: int  # that would be needed to lose those
    first_ns: float
    last_ns: float


def _rate(part: Part) -> float:
    """At which chance may have taken its packets. That of its epochs is too low if it began in one.
    But chance at a high rate also lets few packets through in a row, which a flap does not."""
    delivered = (np.diff(part.link.packets["serial"][part.chosen]) - 1) % 2**16
    by_lulls = np.count_nonzero(delivered) / (int(delivered.sum()) + 1)
    return min(max(part.rate, by_lulls), _MOST_RATE)


def _outages(parts: Sequence[Part]) -> _Outages:
    counts, beside, blackholes, times_ns = [0], [0], 0, [np.zeros(0)]
    for part in (part for part in parts if part.chosen.any()):
        runs, packets = Streaks.of_link(part.link, part.chosen), part.link.packets
        is_long = runs.lengths > 1 + threshold(part.link) / -math.log(_rate(part))
        spells = np.cumsum(runs.starts | runs.recovered)[~runs.follows]
        counts.append(len(np.unique(spells[is_long])))
        lost = np.flatnonzero(runs.spread(is_long))
        blackholes += len(hosts := np.unique(packets["dst"][lost]))
        others = (lost[packets["dst"][lost] != host] for host in hosts if part.link.ends_at_switch)
        counted = (len(np.unique(spells[runs.number[rest]])) for rest in others)
        beside.append(min(counted, default=counts[-1]))
        if len(lost) and not part.link.ends_at_switch:
            blackholes += _FEWEST_BLACKHOLES  # A host has none.
        times_ns.append(packets["time_ns"][lost])
    times = np.concatenate(times_ns)
    share = len(times) / max(sum(int(part.chosen.sum()) for part in parts), 1)
    span_ns = times.min(initial=np.inf), times.max(initial=0)
    return _Outages(max(counts), max(beside), share, blackholes, *span_ns)


def plain_flapping(links: Sequence[Link]) -> Iterator[Incident]:
    """Before other causes are weighed, where each outage would count as a fault of its own."""
    wires = defaultdict(list)
    for link in (link for link in links if not link.has_hidden_queue and link.unexplained.any()):
        # Where a switch counted drops too, it is not known which packets those were.
        is_silent = link.unexplained == link.epochs["lost"]
        wires[link.wire].append(rest_of(link).within(np.flatnonzero(is_silent)))
    for parts in wires.values():
        times, sure_times, share, blackholes, first_ns, last_ns = _outages(parts)
        is_brief = last_ns - first_ns <= LONGEST_CALM_NS * (times - 1)
        if (
            sure_times >= FEWEST_OUTAGES
            and share > 0.5
            and blackholes >= _FEWEST_BLACKHOLES
            and is_brief
        ):
            taken = []
            for link, _, _ in parts:
                e = link.epochs
                rows = np.flatnonzero((e["stop_ns"] > first_ns) & (e["start_ns"] <= last_ns))
                chosen = link.best(link.open, link.unexplained, _lengths(link))
                taken.append(rest_of(link)._replace(chosen=chosen).within(rows))
            most = max(taken, key=lambda part: part.lost.sum())
            yield Incident(Cause.FLAPPING, list(most.link.way[:2]), taken, outages=times)


def _lengths(link: Link) -> NDArray[np.generic]:
    runs = Streaks.of_link(link, link.open)
    return runs.spread(runs.lengths)


def _merged(parts: Sequence[Part]) -> list[Part]:
    """One for each link."""
    of_link: dict[Link, Part] = {}
    for link, chosen, unlisted in parts:
        _, others, more = of_link.get(link, (link, False, 0))
        of_link[link] = Part(link, chosen | others, unlisted + more)
    return list(of_link.values())


def _bursts(lossy: Incident) -> int:
    """Their number, if its losses follow each other more often than chance has them do."""
    parts = [part for part in _merged(lossy.parts) if part.chosen.any()]
    runs = [Streaks.of_link(part.link, part.chosen) for part in parts]
    lost, following = sum(len(r.order) for r in runs), sum(int(r.follows.sum()) for r in runs)
    expected = sum(max(_rate(part), _LIKELY_RATE) * part.chosen.sum() for part in parts)
    is_bursty = following > expected + 3 * math.sqrt(lost / 4)
    return max(int(r.recovered.sum()) + 1 for r in runs) if is_bursty else 0


def _as_one(incidents: Sequence[Incident]) -> Incident | None:
    """These are of one wire, in order. If none has a cause, a blackhole may explain one way."""
    parts = _merged([part for incident in incidents for part in incident.parts])
    if not (named := [incident for incident in incidents if incident.cause.is_fault]):
        times_each_way = [_outages([part]).times for part in parts]
        for incident in incidents if max(times_each_way) >= FEWEST_OUTAGES else ():
            incident.candidates = sorted({*incident.candidates, Cause.FLAPPING})
        if sum(times >= FEWEST_OUTAGES for times in times_each_way) < 2:
            return None
        named = [Incident(Cause.FLAPPING, list(parts[0].link.way[:2]), parts)]
    spans = np.array([i.span_ns for i in named if i.cause is Cause.LINK_DOWN]).reshape(-1, 2)
    apart = np.count_nonzero(spans[1:, 0] > np.maximum.accumulate(spans[:-1, 1])) + bool(len(spans))
    found = _outages([p for p in parts if p.link.wire == {*named[0].nodes}])
    bursts = [_bursts(incident) for incident in named if incident.cause is Cause.RANDOM]
    among_outages = int(apart) + sum(bursts) * bool(apart)
    times = max(among_outages, found.times, *(incident.outages for incident in named))
    if times < FEWEST_OUTAGES:
        return None
    followers = [part for incident in incidents for part in incident.followers]
    return Incident(Cause.FLAPPING, named[0].nodes, parts, followers=followers, outages=times)


def _lulls_ns(incident: Incident) -> Ints:
    """The times between two of its lost packets in which their link delivered something."""
    runs = (Streaks.of_link(part.link, part.chosen) for part in _merged(incident.parts))
    return np.concatenate(
        [np.diff(r.link.packets["time_ns"][r.order])[r.recovered[1:]] for r in runs]
    )


def _wires(incident: Incident) -> set[frozenset[str]]:
    return {part.link.wire for part in incident.parts}


def _beside(incident: Incident, incidents: Sequence[Incident]) -> list[Incident]:
    """The other silent ones on its wires, in the same period."""
    alike = (i for i in incidents if i.cause in _SILENT and _wires(i) == _wires(incident))
    return [i for i in alike if i is not incident and not i.routeless and i.overlaps(incident)]


def _may_be_flapping(hole: Incident, incidents: Sequence[Incident]) -> bool:
    """Its losses are outages of one wire, and little shows that they spared other hosts: the wire
    seldom delivered in between, or it lost other packets too in the same period, or the ids of
    flows on many paths cannot show what it delivered."""
    if hole.routeless or len(_wires(hole)) > 1:
        return False
    lulls_ns, (start_ns, stop_ns) = _lulls_ns(hole), hole.span_ns
    if len(lulls_ns) < FEWEST_OUTAGES and lulls_ns.sum() > _LEAST_UP * (stop_ns - start_ns):
        return True
    if 0 < len(lulls_ns) < _MOST_MISSED and _beside(hole, incidents):
        return True
    is_spread = all(part.link.reorders for part in hole.parts) and hole.column("dst_arrived").all()
    return bool(is_spread) and _outages(hole.parts).times >= FEWEST_OUTAGES - 1


def _may_be_short_outages(lossy: Incident, incidents: Sequence[Incident]) -> bool:
    """Its losses come in bursts, or its wire may have been dead several times in that period."""
    beside = _beside(lossy, incidents)
    ties = (i for i in beside if i.is_tie and Cause.LINK_DOWN in i.candidates)
    dead = sum(i.outages or i.cause is Cause.LINK_DOWN for i in beside) + len(list(ties))
    is_heavy = max(part.rate for part in lossy.parts) > _LEAST_DOWN
    fits = is_heavy or lossy.packets < _FEWEST_FOR_RATE
    return _bursts(lossy) >= FEWEST_OUTAGES or (dead > 1 and fits)


def _is_by_chance(incident: Incident) -> bool:
    """At a high rate of loss, outages leave no longer streaks than chance does."""
    return (
        incident.cause is Cause.RANDOM
        and max(_merged(incident.parts), key=lambda part: part.lost.sum()).rate < _LIKELY_RATE
        and not _bursts(incident)
        and _outages(_merged(incident.parts)).share < 0.25
    )


def with_flapping(incidents: Sequence[Incident]) -> list[Incident]:
    """Joins the outages that have been found one by one."""
    spells: dict[frozenset[str], list[list[Incident]]] = defaultdict(list)
    for incident in sorted(incidents, key=lambda incident: incident.span_ns):
        if incident.cause is Cause.BLACKHOLE and _may_be_flapping(incident, incidents):
            incident.doubt(Cause.LINK_DOWN, Cause.FLAPPING)
            incident.add_ends_of_links()
        wires = _wires(incident)
        if incident.cause in (Cause.LINK_DOWN, Cause.RANDOM, Cause.FLAPPING):
            wires = {frozenset(incident.nodes)} if len(incident.nodes) == 2 else set()
        elif Cause.LINK_DOWN not in incident.candidates or Cause.CONGESTION in incident.candidates:
            continue
        if len(wires) == 1 and not _is_by_chance(incident):
            of_wire = spells[wires.pop()]
            if not of_wire or incident.span_ns[0] - of_wire[-1][-1].span_ns[1] > LONGEST_CALM_NS:
                of_wire.append([])
            of_wire[-1].append(incident)
    found = list(incidents)
    for spell in (spell for of_wire in spells.values() for spell in of_wire):
        if flapping := _as_one(spell):
            found = [flapping, *(incident for incident in found if incident not in spell)]
    for incident in found:
        if incident.cause is Cause.RANDOM and _may_be_short_outages(incident, found):
            incident.doubt(Cause.FLAPPING)
    return found
