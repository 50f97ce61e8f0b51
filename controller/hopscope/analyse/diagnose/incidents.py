"""Joins the packets that have one cause, one place and one time into an incident."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hopscope.analyse.diagnose.evidence import Cause, Link, Mask
from hopscope.analyse.diagnose.patterns import Pattern
from hopscope.analyse.diagnose.sightings import Sightings
from hopscope.analyse.diagnose.silent import lossy_spells
from hopscope.analyse.diagnose.streaks import Streaks
from hopscope.analyse.layout import Layout
from hopscope.model.acl_table import Words
from hopscope.model.flows import Ints


class Part(NamedTuple):
    """Of one link."""

    link: Link
    chosen: Mask  # of its packets
    unlisted: Ints  # by epoch

    @property
    def lost(self) -> Ints:
        return self.link.by_epoch(self.chosen) + self.unlisted

    def within(self, rows: Ints) -> "Part":
        kept = np.isin(np.arange(len(self.unlisted)), rows)
        return Part(self.link, self.chosen & kept[self.link.row], self.unlisted * kept)

    def total(self, counter: str) -> int:
        """Over the epochs in which it lost anything."""
        return int(self.link.epochs[counter][self.lost > 0].sum())


@dataclass(eq=False)
class Incident:
    cause: Cause
    nodes: list[str]
    parts: list[Part]
    rules: list[int] = field(default_factory=list)
    expired: bool = False  # of an unknown one: TTLs ran out, and no loop was seen

    def column(self, name: str) -> NDArray[Any]:
        return np.concatenate([part.link.packets[name][part.chosen] for part in self.parts])

    @property
    def keys(self) -> Words:
        return np.concatenate([part.link.keys[part.chosen] for part in self.parts])

    @property
    def packets(self) -> int:
        return sum(int(part.lost.sum()) for part in self.parts)

    @property
    def epochs(self) -> Ints:
        return np.unique(np.concatenate([p.link.epochs["epoch"][p.lost > 0] for p in self.parts]))

    @property
    def span_ns(self) -> tuple[int, int]:
        """Of its packets. One that is not listed may be anywhere in its epoch."""
        edges = (
            p.link.epochs[end][p.unlisted > 0]
            for p in self.parts
            for end in ("start_ns", "stop_ns")
        )
        times = np.concatenate([self.column("time_ns"), *edges])
        return int(times.min()), int(times.max())

    @property
    def is_solid(self) -> bool:
        """Whether it is of one link, which delivered nothing meanwhile. It may have lost others."""
        if len(self.parts) > 1:
            return False
        link, chosen, _ = self.parts[0]
        arrived = np.isin(link.cause, (Cause.ACL, Cause.LOOP))  # the far switch counted them
        streaks = Streaks.of_link(link, ~arrived)
        return len(np.unique(streaks.number[chosen])) == 1

    def is_amid(self, other: "Incident") -> bool:
        """Whether it lies between the first and the last listed packet of that one, on its link."""
        (start_ns, stop_ns), times = self.span_ns, other.column("time_ns")
        is_between = times.min() <= start_ns and stop_ns <= times.max()
        return self.parts[0].link is other.parts[0].link and bool(is_between)

    def overlaps(self, other: "Incident") -> bool:
        own, others = self.epochs, other.epochs
        return bool(own[0] <= others[-1] + 1 and others[0] <= own[-1] + 1)

    def is_way_back(self, other: "Incident") -> bool:
        """Whether it lost packets in the other direction of that one's link, at the same time."""
        ends = other.parts[0].link.target, other.parts[0].link.source
        on_it = any((own.link.source, own.link.target) == ends for own in self.parts)
        return on_it and self.overlaps(other)


def part_of(link: Link, cause: Cause) -> Part:
    return Part(
        link, link.cause == cause, link.unlisted.get(cause, np.zeros_like(link.epochs["lost"]))
    )


def _consecutive(part: Part) -> list[Ints]:
    rows = np.flatnonzero(part.lost)
    return np.split(rows, np.flatnonzero(np.diff(part.link.epochs["epoch"][rows]) > 1) + 1)


def _outages(part: Part) -> list[Ints]:
    """A dead link has come back when it delivers more than the ends of an outage allow."""
    rows, e = np.flatnonzero(part.lost), part.link.epochs
    delivered = np.cumsum((e["sent"] - e["lost"]) * e["known"])
    return np.split(rows, np.flatnonzero(delivered[rows[1:] - 1] > delivered[rows[:-1]]) + 1)


def _joined(incidents: Sequence[Incident]) -> list[Incident]:
    """Those of one cause, at the same nodes, at the same time."""
    joined: dict[tuple[Cause, frozenset[str]], list[Incident]] = {}
    for incident in sorted(incidents, key=lambda own: own.span_ns):
        alike = joined.setdefault((incident.cause, frozenset(incident.nodes)), [])
        if alike and alike[-1].overlaps(incident):
            alike[-1].parts += incident.parts
        else:
            alike.append(incident)
    return [incident for alike in joined.values() for incident in alike]


class Grouper:
    def __init__(self, layout: Layout, sightings: Sightings) -> None:
        self._layout = layout
        self._sightings = sightings

    def _episodes(self, switch: str, parts: Sequence[Part]) -> Iterator[list[Part]]:
        """A fault in a table has ended when a flow that it hit gets through again."""
        epochs = np.concatenate([part.link.epochs["epoch"][part.lost > 0] for part in parts])
        keys = np.concatenate([part.link.keys[part.chosen] for part in parts])
        for places in self._sightings.episodes(switch, epochs, keys):
            cut = (
                p.within(np.flatnonzero(np.isin(p.link.epochs["epoch"], epochs[places])))
                for p in parts
            )
            yield [part for part in cut if part.lost.any()]

    def _of_link(self, part: Part, cause: Cause) -> Iterator[Incident]:
        link = part.link
        is_inside = (
            link.region
            and not part.total("drop_buffer") + part.total("drop_mtu") >= part.lost.sum()
        )
        nodes = [link.source, *(link.region if is_inside else [link.target])]
        if cause is Cause.MTU:
            return (Incident(cause, nodes, own) for own in self._episodes(link.source, [part]))
        cut = {Cause.RANDOM: lambda own: lossy_spells(link, own.lost), Cause.LINK_DOWN: _outages}
        return (
            Incident(cause, nodes, [part.within(rows)])
            for rows in cut.get(cause, _consecutive)(part)
        )

    def _loops(self, part: Part) -> Iterator[Incident]:
        link = part.link
        for parts in self._episodes(link.target, [part]):
            found = Incident(Cause.LOOP, [link.source, link.target], parts)
            ends = [link.source, *(link.region or [link.target])]
            if loop := self._sightings.loop(ends, found.keys, found.column("epoch")):
                found.nodes = sorted({*loop, *ends})
            elif len(found.keys) or link.source in self._layout.hosts:
                found.cause, found.expired = Cause.UNKNOWN, True
            yield found

    def _is_dead_link(self, incident: Incident, others: Sequence[Incident]) -> bool:
        """A solid blackhole may as well be its link."""
        link, chosen, _ = incident.parts[0]
        if link.region or incident.parts[0].total("drop_no_route"):
            return False
        epochs, packets = incident.epochs, incident.parts[0].link.packets
        if np.any(
            packets["dst_arrived"][chosen]
            & (packets["epoch"][chosen] > epochs[0] + 1)
            & (packets["epoch"][chosen] < epochs[-1])
        ):
            return True  # that host is still reached, by other links
        return any(other.is_way_back(incident) for other in others)

    def _name_dead_links(
        self, holes: list[Incident], one_way: list[Incident], both_ways: list[Incident]
    ) -> None:
        """Gives that cause to some of `holes`, and to the unknown losses that go with them."""
        unnamed = [own for own in one_way if own.cause is Cause.UNKNOWN]
        runs = [own for own in unnamed if len(own.keys) > 1 and own.is_solid]
        suspects = [own for own in holes if own.is_solid]
        solid = [*suspects, *runs, *(own for own in both_ways if own.cause is Cause.LINK_DOWN)]
        for dead in [own for own in suspects if self._is_dead_link(own, solid)]:
            back = [own for own in runs if own.is_way_back(dead)]
            for own in (dead, *back, *(own for own in unnamed if own.is_amid(dead))):
                link = own.parts[0].link
                own.cause, own.nodes = Cause.LINK_DOWN, [link.source, link.target]

    def _merged(self, incidents: list[Incident]) -> list[Incident]:
        """Blackholes for several hosts are one, if nothing with their pattern got through."""
        merged: list[Incident] = []
        for new in incidents:
            for old in (own for own in merged if own.nodes == new.nodes and own.overlaps(new)):
                first = max(old.epochs[0], new.epochs[0]) + 1
                last = max(old.epochs[-1], new.epochs[-1]) - 1
                _, passed = self._sightings.at(new.nodes[-1], int(first), int(last))
                pattern = Pattern(np.concatenate([old.keys, new.keys]), self._layout)
                if len(passed) and not pattern.matches_any(passed):
                    old.parts += new.parts
                    break
            else:
                merged.append(new)
        return merged

    def _blackholes(self, parts: Sequence[Part]) -> Iterator[Incident]:
        link = parts[0].link
        nodes = link.region or (
            [link.target] if link.ends_at_switch else [link.source, link.target]
        )
        hosts = np.unique(
            np.concatenate([p.link.packets["dst"][p.chosen] for p in parts]), return_counts=True
        )
        # What is not listed goes with the host that lost the most.
        for rank, dst in enumerate(
            hosts[0][np.argsort(-hosts[1], kind="stable")].tolist() or [None]
        ):
            own = [
                Part(p.link, p.chosen & (p.link.packets["dst"] == dst), p.unlisted * (rank == 0))
                for p in parts
            ]
            for episode in self._episodes(link.target, [part for part in own if part.lost.any()]):
                yield Incident(Cause.BLACKHOLE, nodes, episode)

    def _at_nodes(self, links: Sequence[Link], cause: Cause) -> Iterator[list[Part]]:
        def place(part: Part) -> str:
            return (part.link.region or [part.link.target])[0]

        parts = sorted((p for link in links if (p := part_of(link, cause)).lost.any()), key=place)
        return (list(own) for _, own in groupby(parts, place))

    def group(self, links: Sequence[Link]) -> list[Incident]:
        one_way: list[Incident] = []
        both_ways: list[Incident] = []
        for link in links:
            for cause in map(Cause, {*np.unique(link.cause).tolist(), *link.unlisted}):
                part = part_of(link, cause)
                if cause is Cause.LOOP:
                    both_ways += self._loops(part)
                elif cause not in (Cause.BLACKHOLE, Cause.ACL):
                    (both_ways if cause.is_fault else one_way).extend(self._of_link(part, cause))

        # What is lost at random on the way from several sides of blackboxes is lost inside them.
        inside = [
            own for own in both_ways if own.cause is Cause.RANDOM and own.parts[0].link.region
        ]
        for incident in inside:
            link = incident.parts[0].link
            if any(
                own.parts[0].link is not link and own.parts[0].link.region == link.region
                for own in inside
            ):
                incident.nodes = link.region

        holes = [
            own
            for parts in self._at_nodes(links, Cause.BLACKHOLE)
            for own in self._blackholes(parts)
        ]
        self._name_dead_links(holes, one_way, both_ways)
        both_ways += (own for own in holes + one_way if own.cause is Cause.LINK_DOWN)
        holes = [own for own in holes if own.cause is not Cause.LINK_DOWN]
        one_way = [own for own in one_way if own.cause is not Cause.LINK_DOWN]

        for parts in self._at_nodes(links, Cause.ACL):
            target = parts[0].link.target
            one_way += (Incident(Cause.ACL, [target], own) for own in self._episodes(target, parts))
        found = [*one_way, *_joined(both_ways), *self._merged(holes)]
        return sorted(
            found, key=lambda own: (not own.cause.is_fault, own.span_ns, own.nodes, own.cause)
        )
