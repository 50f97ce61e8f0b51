"""Incidents that are one: a fault and the drops that follow from it, or blackholes of one rule."""

from collections.abc import Sequence

import numpy as np

from hopscope.analyse.diagnose.incidents import Incident, Part
from hopscope.analyse.diagnose.links import Cause
from hopscope.analyse.diagnose.patterns import Pattern
from hopscope.analyse.diagnose.sightings import Sightings
from hopscope.analyse.layout import Layout
from hopscope.model.graphs import depths
from hopscope.store.reader import Reader
from hopscope.store.rows import rows_of

_PAUSED = """
    SELECT node, list(DISTINCT peer) FROM port_pauses p
    JOIN switch_ports s ON (switch, s.port) = (node, p.port)
    WHERE paused_ns > 0 AND epoch BETWEEN $first AND $last + 1 GROUP BY node
"""
_STARVED_BYTES = 100_000  # about a window, which a queue that sends nothing does not report
_BLOCKING = (Cause.LOOP, Cause.LINK_DOWN, Cause.SWITCH_DOWN, Cause.FLAPPING)


def with_pauses(reader: Reader, incidents: Sequence[Incident]) -> list[Incident]:
    """A queue that was paused behind a fault belongs to it, if the pauses lead there."""
    faults = [incident for incident in incidents if incident.cause in _BLOCKING]
    kept = []
    for incident in incidents:
        is_pause = incident.cause is Cause.PAUSE
        if near := [fault for fault in faults if is_pause and fault.overlaps(incident, 2)]:
            span = {"first": int(incident.epochs[0]), "last": int(incident.epochs[-1])}
            onward = dict(rows_of(reader, _PAUSED, span))
            reached = depths(incident.nodes, reader.manifest.nodes, lambda n: onward.get(n, ()))  # noqa: B023
            if behind := [fault for fault in near if set(fault.nodes) <= reached.keys()]:
                behind[0].followers += incident.parts
                continue
        kept.append(incident)
    for fault in faults:
        fault.parts += fault.followers
    return kept


def may_have_been_queued(part: Part, incidents: Sequence[Incident]) -> bool:
    """Whether these losses may be packets of a low priority, which others overtook and
    which were still in the queue when their link or switch died."""
    link, times = part.link, part.link.packets["time_ns"]
    deepest = link.epochs["max_queue_bytes"][part.lost > 0].max() + _STARVED_BYTES
    if link.packets["mean_bytes"][part.chosen].sum() > deepest:
        return False
    outages = (
        incident for incident in incidents if incident.cause in (Cause.LINK_DOWN, Cause.SWITCH_DOWN)
    )
    dead = (times[p.chosen] for outage in outages for p in outage.parts if p.link is link)
    own = times[part.chosen]
    return any(
        lost.min() - np.ptp(own) <= own.max() <= lost.max() for lost in dead if lost.size * own.size
    )


def doubt_queued_holes(incidents: Sequence[Incident]) -> None:
    """A flow's last packets in such a queue are lost in a row, as if a blackhole had taken them."""
    for hole in (i for i in incidents if i.cause is Cause.BLACKHOLE and not i.routeless):
        if all(not p.unlisted.any() and may_have_been_queued(p, incidents) for p in hole.parts):
            hole.doubt(Cause.LINK_DOWN, Cause.SWITCH_DOWN)
            hole.add_ends_of_links()


def _covers(hole: Incident, scattered: Incident) -> bool:
    (first, last), (start, stop) = scattered.span_ns, hole.span_ns
    return (
        all([p.link.target] == hole.nodes and not p.unlisted.any() for p in scattered.parts)
        and start <= first <= last <= stop
        and bool(np.isin(scattered.column("dst"), hole.column("dst")).all())
    )


def with_scattered(incidents: Sequence[Incident]) -> list[Incident]:
    """Losses that a blackhole would have taken anyway are no second fault. They can look scattered
    where a loop has put their flows out of order."""
    for scattered in (incident for incident in incidents if incident.cause is Cause.RANDOM):
        for hole in incidents:
            if hole.cause is Cause.BLACKHOLE and _covers(hole, scattered):
                hole.parts, scattered.parts = hole.parts + scattered.parts, []
                break
    return [incident for incident in incidents if incident.parts]


def with_one_pattern(
    layout: Layout, sightings: Sightings, incidents: Sequence[Incident]
) -> list[Incident]:
    """Blackholes for several hosts are one, if nothing with their pattern got through."""
    merged: list[Incident] = []
    for new in (incident for incident in incidents if incident.cause is Cause.BLACKHOLE):
        for old in (kept for kept in merged if kept.nodes == new.nodes and kept.overlaps(new)):
            first = max(old.epochs[0], new.epochs[0]) + 1
            last = max(old.epochs[-1], new.epochs[-1]) - 1
            _, passed = sightings.at(new.nodes[-1], int(first), int(last))
            pattern = Pattern(np.concatenate([old.keys, new.keys]), layout)
            if len(passed) and not pattern.matches_any(passed):
                old.parts += new.parts
                old.routeless += new.routeless
                break
        else:
            merged.append(new)
    return [*merged, *(incident for incident in incidents if incident.cause is not Cause.BLACKHOLE)]
