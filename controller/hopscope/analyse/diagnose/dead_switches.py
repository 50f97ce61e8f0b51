"""When a switch may have been dead, by the losses on its links."""

import math
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from hopscope.analyse.diagnose.chance import core_of, is_beyond_chance
from hopscope.analyse.diagnose.clues import Clue

_MOST_LULLS = 3


def _left_by_ns(clue: Clue, switch: str) -> float:
    """When its first packet had left the link at the latest, to compare with the switch's receipts.
    The switch timed its own packets and its receipts by one clock, whose error then cancels."""
    is_at_switch = clue.link.source == switch and bool(clue.series)
    return clue.begun_ns - 2 * (clue.last_ns - clue.lasted_ns) * is_at_switch


def _between_receipts(switch: str, members: list[Clue]) -> Iterator[list[Clue]]:
    """A switch that put a packet into a queue had received it, so it was alive. It may have died
    after the last such time, or have been dead in one of the longest lulls between two."""
    sent = [clue for clue in members if clue.link.source == switch and not clue.is_route]
    if not sent:
        yield members
        return
    lulls, alive_ns = [], -math.inf
    for clue in sorted(sent, key=lambda clue: clue.first_ns):
        if -math.inf < alive_ns < clue.first_ns:
            lulls.append((alive_ns, clue.begun_ns))
        alive_ns = max(alive_ns, clue.lasted_ns)
    longest = sorted(lulls, key=lambda lull: lull[0] - lull[1])[:_MOST_LULLS]
    for since, until in [(alive_ns, math.inf), *longest]:
        silent = [
            clue
            for clue in members
            if not clue.is_route
            and _left_by_ns(clue, switch) >= since
            and clue.lasted_ns <= (since if clue.link.source == switch else until)
        ]
        if silent:
            yield silent + [clue for clue in members if clue.is_route]


def _extents(members: list[Clue]) -> list[list[Clue]]:
    """A switch may have been down for the core of these losses alone. Stray losses at other times
    may extend its outage, and cannot be what makes one dead wire into a dead switch."""
    core = core_of(members)
    # Losses that were only counted, in an epoch that also delivered, may be of any time in it.
    wires = {frozenset(c.link.way[:2]) for c in core if not c.is_route and (c.series or c.total)}
    if len(wires) == 1:
        return [[clue for clue in core if clue.is_route or {*clue.link.way[:2]} in wires]]
    return [
        together
        for together in ([members, core] if len(core) < len(members) else [core])
        if together
    ]


def _hosts(clues: Iterable[Clue]) -> set[int]:
    """The addresses to which their listed packets went."""
    listed = (c.link.packets["dst"][c.items[c.items < len(c.link.cause)]] for c in clues)
    return {int(dst) for clue in listed for dst in np.unique(clue)}


def rests_on_one_route(members: Sequence[Clue]) -> bool:
    """Whether it has only stray losses, and missing routes to one host. That host's dead link
    would withdraw the same routes."""
    return len(_hosts(c for c in members if c.is_route)) == 1 and not is_beyond_chance(members)


def spared_its_output(switch: str, members: Sequence[Clue]) -> bool:
    """Whether a flow was under way as the losses began, all were for one host, and yet nothing was
    lost on its way out. A switch that dies takes those packets too."""
    if any(clue.link.source == switch or not clue.series for clue in members):
        return False
    first = min(members, key=lambda clue: clue.first_ns)
    return len(_hosts(members)) == 1 and bool(first.link.packets["sequence"][first.items[0]] > 0)


def has_long_lull(members: Sequence[Clue]) -> bool:
    """Whether some wires had lost their last packet over an epoch before the others lost their
    first. Senders that retry into a dead switch leave no such lull."""
    spans: dict[frozenset[str], tuple[float, float]] = {}
    for clue in members:
        first, last = spans.get(wire := frozenset(clue.link.way[:2]), (math.inf, -math.inf))
        spans[wire] = min(first, clue.first_ns), max(last, clue.last_ns)
    firsts, lasts = np.array(sorted(spans.values())).T
    e = members[0].link.epochs
    lulls = firsts[1:] - np.maximum.accumulate(lasts)[:-1]
    return bool(lulls.max(initial=0) > np.max(e["stop_ns"] - e["start_ns"]))


def outages(switch: str, members: list[Clue]) -> list[list[Clue]]:
    """The sets of these clues that one outage of the switch could have made."""
    return [extent for span in _between_receipts(switch, members) for extent in _extents(span)]
