"""From a run's tables to its incidents: first what switches counted, and then the silent rest."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from hopscope.analyse import flow_keys
from hopscope.analyse.diagnose import baseline, consequences, counted, rules
from hopscope.analyse.diagnose.counted_incidents import counted_incidents, parts_of
from hopscope.analyse.diagnose.deliveries import Deliveries
from hopscope.analyse.diagnose.evidence import gather
from hopscope.analyse.diagnose.flapping import plain_flapping, with_flapping
from hopscope.analyse.diagnose.incidents import Incident, consecutive, joined
from hopscope.analyse.diagnose.links import Cause, Link
from hopscope.analyse.diagnose.loops import Loops, name_expired
from hopscope.analyse.diagnose.places import Places
from hopscope.analyse.diagnose.scatter import Scatter
from hopscope.analyse.diagnose.sightings import Sightings, is_among
from hopscope.analyse.diagnose.strays import stray_flows
from hopscope.analyse.diagnose.weighing import Weigher, hidden_groups
from hopscope.analyse.layout import Layout
from hopscope.analyse.loss import verdict_parameters
from hopscope.analyse.selection import Selection
from hopscope.model.acl_table import AclTable
from hopscope.model.flow_key import Words, chosen_rows
from hopscope.model.records import UNKNOWN
from hopscope.store.reader import Reader


def _settled(incidents: Sequence[Incident]) -> Sequence[Incident]:
    """Marks their losses as judged."""
    for link, chosen, unlisted in (part for incident in incidents for part in incident.parts):
        link.cause[chosen] = Cause.UNKNOWN
        link.add_unlisted(Cause.UNKNOWN, unlisted)
    return incidents


class Judge:
    def __init__(self, reader: Reader, layout: Layout | None = None) -> None:
        self._reader = reader
        self.layout = layout or Layout(reader)
        self._sightings = Sightings(reader, self.layout.keys)

    @cached_property
    def _newest_epoch(self) -> int:
        return int(self._reader.query("SELECT max(epoch) FROM epochs")[0][0].as_py())

    def _count(self, link: Link) -> None:
        manifest, layout = self._reader.manifest, self.layout
        has_queue = layout.is_managed_switch(link.source) and not manifest.drained
        rate_bps = layout.rate_bps(link.source, link.target) if has_queue else None
        counted.count_drops(link, queue_rate_bps=rate_bps)
        if has_queue and self._reader.recording.is_simulated:
            # A pause that began after the newest epoch is in no counter yet.
            newest = link.epochs["epoch"] == self._newest_epoch
            doubted = link.unexplained * (newest & ~link.epochs["confirmed"])
            link.counted[Cause.QUEUED] = link.counted.get(Cause.QUEUED, 0) + doubted
        counted.name_table_drops(link)
        if link.region:
            name_expired(link)

    def _scattered(
        self, links: Sequence[Link], weigher: Weigher, scatter: Scatter, faults: Sequence[Incident]
    ) -> Iterator[Incident]:
        plain = [link for link in weigher.runs if not link.has_hidden_queue]
        lossy = [
            lossy
            for lossy in scatter.lossy(
                [(weigher.runs[link], weigher.flows[link]) for link in plain]
            )
            if self._reader.recording.keeps_order
            or not consequences.may_have_been_queued(lossy.parts[0], faults)
        ]
        for group in hidden_groups(links) if not self._reader.recording.is_live else ():
            lossy += scatter.lossy_among_blackboxes(group) if group[0].region else ()
        yield from joined(_settled(lossy))
        yield from scatter.undecided(links)
        for part in parts_of(links, Cause.QUEUED):
            nodes = list(part.link.way[:2])
            yield from (Incident(Cause.UNKNOWN, nodes, [stretch]) for stretch in consecutive(part))

    def _weigh(self, links: Sequence[Link]) -> list[Incident]:
        reader, layout = self._reader, self.layout
        for link in links:
            self._count(link)
        places, deliveries = Places(layout), Deliveries(reader, layout)
        flapping = _settled(list(plain_flapping(links)))
        weigher = Weigher(reader, places, deliveries, links)
        silent = [*flapping, *weigher.incidents()]
        for link in links:
            counted.name_queue_drops(link)
        weigher.add_unlisted()

        by_counters = counted_incidents(links, self._sightings)
        loops = Loops(reader, layout, self._sightings).incidents(links, by_counters)
        rest = self._scattered(links, weigher, Scatter(places, deliveries), silent)
        found = [*silent, *by_counters, *loops, *rest]
        for incident in found:
            incident.parts = [part for part in incident.parts if part.lost.any()]
        found = consequences.with_pauses(reader, [incident for incident in found if incident.parts])
        found = consequences.with_scattered(found)
        if not reader.recording.keeps_order:
            consequences.doubt_queued_holes(found)
        found = with_flapping(found)
        return consequences.with_one_pattern(layout, self._sightings, found)

    def _suspect_rules(self, incident: Incident, links: Sequence[Link]) -> None:
        epochs, (link, *_) = incident.epochs, incident.parts[0]
        if link.region and link.number is not None:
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
            (places for places in map(np.concatenate, (certain, dark)) if len(places)),
            incident.keys,
        )

        # The bit was flipped throughout the epochs between the first and the last.
        into = [link for link in links if switch in (link.target, *self.layout.beyond(link.target))]
        _, passed = self._sightings.at(switch, int(epochs[0]) + 2, int(epochs[-1]) - 2)
        is_whole = all(
            incoming.epochs["complete"].all() for incoming in into if incoming.target == switch
        )
        has_meters = not self._reader.query("FROM hosts WHERE NOT meter")
        acl = self.layout.acl(switch)
        passed = np.unique(passed, axis=0)[: None if is_whole and has_meters else 0]
        passed = passed[~is_among(passed, np.concatenate([incoming.keys for incoming in into]))]
        lost, passed = (self._untunnelled(acl, keys) for keys in (lost, passed))
        incident.rules = rules.candidates(acl, lost, passed[~acl.denies(passed)])

    def _untunnelled(self, acl: AclTable, keys: Words) -> Words:
        """As the ACL matches them. Of a tunnelled flow, it matches headers that the key lacks."""
        columns = flow_keys.unpack(keys)
        bare = chosen_rows(columns, columns["inner_src"] == UNKNOWN)
        return acl.keys(self.layout.keys.as_decoded(bare))

    def incidents(self, as_baseline: bool = False) -> list[Incident]:
        """Of the whole run. Faults come first, and then in order of time."""
        links = gather(
            self._reader, self.layout, verdict_parameters(self._reader, Selection.of(self._reader))
        )
        found = baseline.incidents(links, self._sightings) if as_baseline else self._weigh(links)
        for incident in found:
            if incident.cause is Cause.ACL:
                self._suspect_rules(incident, links)
            elif incident.cause is Cause.BLACKHOLE:
                incident.strays = stray_flows(self._reader, self.layout, incident)
        return sorted(
            found,
            key=lambda incident: (
                not incident.cause.is_fault,
                incident.span_ns,
                incident.nodes,
                incident.cause,
            ),
        )
