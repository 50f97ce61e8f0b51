"""Incidents of the drops that a switch counted by their reason: full queues, pauses, MTU, ACL."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np

from hopscope.analyse.diagnose.incidents import Incident, Part, consecutive, joined, part_of
from hopscope.analyse.diagnose.links import Cause, Link
from hopscope.analyse.diagnose.sightings import Sightings


def episodes(sightings: Sightings, switch: str, parts: Sequence[Part]) -> Iterator[list[Part]]:
    """A fault in a table has ended when a flow that it hit gets through again."""
    epochs = np.concatenate([part.link.epochs["epoch"][part.lost > 0] for part in parts])
    keys = np.concatenate([part.link.keys[part.chosen] for part in parts])
    for places in sightings.episodes(switch, epochs, keys):
        cut = (
            p.within(np.flatnonzero(np.isin(p.link.epochs["epoch"], epochs[places]))) for p in parts
        )
        yield [part for part in cut if part.lost.any()]


def parts_of(links: Sequence[Link], cause: Cause) -> list[Part]:
    return [part for link in links if (part := part_of(link, cause)).lost.any()]


def _denials(links: Sequence[Link], sightings: Sightings) -> Iterator[Incident]:
    def place(part: Part) -> str:
        return (part.link.region or [part.link.target])[0]

    for _, group in groupby(sorted(parts_of(links, Cause.ACL), key=place), place):
        target = (parts := list(group))[0].link.target
        yield from (Incident(Cause.ACL, [target], p) for p in episodes(sightings, target, parts))


def counted_incidents(links: Sequence[Link], sightings: Sightings) -> list[Incident]:
    queues = [
        Incident(cause, list(part.link.way[:2]), [stretch])
        for cause in (Cause.CONGESTION, Cause.PAUSE)
        for part in parts_of(links, cause)
        for stretch in consecutive(part)
    ]
    too_long = (
        Incident(Cause.MTU, list(part.link.way[:2]), episode)
        for part in parts_of(links, Cause.MTU)
        for episode in episodes(sightings, part.link.source, [part])
    )
    return [*queues, *joined(too_long), *_denials(links, sightings)]
