"""From a run's tables to its incidents: first what switches counted, and then the silent rest."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from hopscope.analyse.diagnose import baseline, blackboxes, counted, rules, silent
from hopscope.analyse.diagnose.evidence import Cause, Link, gather
from hopscope.analyse.diagnose.incidents import Grouper, Incident
from hopscope.analyse.diagnose.sightings import Sightings, is_among
from hopscope.analyse.layout import Layout
from hopscope.analyse.loss import verdict_parameters
from hopscope.analyse.selection import Selection
from hopscope.store.reader import Reader


def _by(links: Sequence[Link], key: Callable[[Link], Any]) -> list[list[Link]]:
    groups: dict[Any, list[Link]] = {}
    for link in links:
        groups.setdefault(key(link), []).append(link)
    return list(groups.values())


class Judge:
    def __init__(self, reader: Reader, layout: Layout | None = None) -> None:
        self._reader = reader
        self.layout = layout or Layout(reader)
        self._sightings = Sightings(reader, self.layout)

    @cached_property
    def _newest_epoch(self) -> int:
        return int(self._reader.query("SELECT max(epoch) FROM epochs")[0][0].as_py())

    def _count(self, link: Link) -> None:
        manifest, layout = self._reader.manifest, self.layout
        has_queue = layout.is_own_switch(link.source) and not manifest.drained
        rate_bps = layout.rate_bps(link.source, link.target) if has_queue else None
        counted.count_drops(link, queue_rate_bps=rate_bps)
        if has_queue and manifest.target == "sim":
            # A pause that began after the newest epoch is in no counter yet.
            newest = link.epochs["epoch"] == self._newest_epoch
            doubted = link.unexplained * (newest & ~link.epochs["confirmed"])
            link.counted[Cause.UNKNOWN] = link.counted.get(Cause.UNKNOWN, 0) + doubted
        counted.name_table_drops(link)

    def _name(self, links: Sequence[Link]) -> None:
        plain = [link for link in links if not link.region]
        for link in links:
            self._count(link)
        suspects = [link for link in plain if link.unexplained.any()]
        for link in suspects:
            silent.name_dead_link(link, link.target in self.layout.hosts)
        for into_one in _by(plain, lambda link: link.target):
            if any(link.unexplained.any() for link in into_one):
                silent.name_blackholes(into_one, self._sightings)
        for link in links:
            counted.name_queue_drops(link)

        by_ends = {(link.source, link.target): link for link in suspects}
        for link in 2 * suspects:  # a link's one direction may be named by the other
            silent.name_random(link, by_ends.get((link.target, link.source)))
        for inside in _by([link for link in links if link.region], lambda link: link.region[0]):
            for link in inside:
                blackboxes.name_expired(link)
            region = inside[0].region
            rates = (
                self.layout.rate_bps(node, peer)
                for node in region
                for peer in self.layout.ports[node]
            )
            rate_bps = min(filter(None, rates))
            busy = blackboxes.busy_epochs(self._reader, self.layout, region, rate_bps)
            blackboxes.name_inside(inside, rate_bps, busy)
        for link in links:
            silent.name_rest(link)

    def _suspect_rules(self, incident: Incident, links: Sequence[Link]) -> None:
        epochs, (link, *_) = incident.epochs, incident.parts[0]
        if link.region:
            sql = "SELECT DISTINCT switch FROM denials WHERE link = $link ORDER BY ALL"
            incident.nodes = self._reader.query(sql, {"link": link.number})[0].to_pylist()
        switch = incident.nodes[0]
        # Where an epoch has other losses too, its packets may have been mistaken for each other.
        certain = [
            part.link.keys[part.chosen & (part.lost == part.link.epochs["lost"])[part.link.row]]
            for part in incident.parts
        ]
        dark = [part.link.keys[part.chosen & part.link.dark] for part in incident.parts]
        lost = next(
            (own for own in map(np.concatenate, (certain, dark)) if len(own)), incident.keys
        )

        # The bit was flipped throughout the epochs between the first and the last.
        into = [own for own in links if switch in (own.target, *self.layout.beyond(own.target))]
        _, passed = self._sightings.at(switch, int(epochs[0]) + 2, int(epochs[-1]) - 2)
        is_whole = all(own.epochs["complete"].all() for own in into if own.target == switch)
        has_meters = not self._reader.query("FROM hosts WHERE NOT meter")
        acl = self.layout.acl(switch)
        passed = np.unique(passed, axis=0)[: None if is_whole and has_meters else 0]
        passed = passed[~is_among(passed, np.concatenate([own.keys for own in into]))]
        incident.rules = rules.candidates(acl, lost, passed[~acl.denies(passed)])

    def incidents(self, as_baseline: bool = False) -> list[Incident]:
        """Of the whole run. Faults come first, and then in order of time."""
        links = gather(
            self._reader, self.layout, verdict_parameters(self._reader, Selection.of(self._reader))
        )
        if as_baseline:
            for link in links:
                baseline.judge(link)
        else:
            self._name(links)
        found = Grouper(self.layout, self._sightings).group(links)
        for incident in found:
            if incident.cause is Cause.ACL:
                self._suspect_rules(incident, links)
        return found
