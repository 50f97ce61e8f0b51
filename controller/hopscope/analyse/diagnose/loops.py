"""Loops: a switch on one counts more of a flow than entered the fabric (FlowRadar, 4.6.1)."""

from collections.abc import Iterator, Sequence

import numpy as np

from hopscope.analyse import flow_keys
from hopscope.analyse.diagnose.counted_incidents import episodes, parts_of
from hopscope.analyse.diagnose.incidents import Incident, Part, joined
from hopscope.analyse.diagnose.links import Cause, Link
from hopscope.analyse.diagnose.sightings import Sightings, is_among
from hopscope.analyse.entries import entering_flows
from hopscope.analyse.layout import Layout
from hopscope.model.flow_key import Words
from hopscope.model.graphs import connected_groups
from hopscope.store.key_columns import KEY, key_of
from hopscope.store.reader import Reader

# For each flow that crossed one of these switches, and each switch on its path: by how much the
# count there gained on what entered, in the end and at the most. Where the flow entered, no
# flowset may be incomplete.
_SURPLUS = f"""
    WITH near AS (
        SELECT struct_pack({KEY}) AS flow, hash(flow) AS id, * FROM {{flows}}
        WHERE epoch BETWEEN $first - 2 AND $last + 2),
    seen AS (FROM near WHERE id IN (SELECT id FROM near WHERE list_contains($ends, switch))),
    gaps AS (SELECT switch FROM flowsets
             WHERE status <> 'complete' AND epoch BETWEEN $first - 2 AND $last + 2),
    known AS (SELECT flow FROM seen WHERE entered GROUP BY flow
              HAVING NOT bool_or(switch IN (FROM gaps))),
    steps AS (
        SELECT flow, switch, epoch, sum(step) AS step FROM (
            SELECT flow, switch, epoch, coalesce(packets, 0) AS step FROM seen
            UNION ALL SELECT flow, place.switch, epoch, -packets * $visits
                      FROM seen JOIN (SELECT DISTINCT flow, switch FROM seen) place USING (flow)
                      WHERE entered)
        SEMI JOIN known USING (flow) GROUP BY ALL),
    totals AS (
        SELECT *, sum(step) OVER (PARTITION BY flow, switch ORDER BY epoch) AS total FROM steps),
    gains AS (
        SELECT *,
               total - least(0, min(total) OVER (PARTITION BY flow, switch ORDER BY epoch)) AS gain
        FROM totals),
    sums AS (SELECT flow, switch, max(gain)::BIGINT AS gain, sum(step)::BIGINT AS surplus
             FROM gains GROUP BY ALL HAVING max(gain) >= $least)
    SELECT switch, gain, surplus, {key_of("flow")}
    FROM sums
"""
_LEAST_GAIN = 16  # A packet that leaves its host with a TTL of 64 adds about 30.
_LAPS = 8  # that each expired packet must have added, at the least
_SHARE_AT_END = 0.2
_LOWEST_TTL = 8  # with which a packet may expire among blackboxes
_MOST_HOPS = 12  # of a path without a loop, from a first TTL that is a power of two


def name_expired(link: Link) -> None:
    """Blackboxes count no expired packets for us."""
    expired = link.packets["ttl"] <= min(len(link.region) + 1, _LOWEST_TTL)
    link.cause[link.best(link.open & expired, link.unexplained, expired)] = Cause.LOOP


class Loops:
    def __init__(self, reader: Reader, layout: Layout, sightings: Sightings) -> None:
        self._reader, self._layout, self._sightings = reader, layout, sightings

    def _find(
        self, incident: Incident, column: str, least: int, from_start: bool = False
    ) -> tuple[list[str], Words]:
        """The switches of a loop through its link, and the flows that went around it."""
        link, epochs, lost = incident.parts[0].link, incident.epochs, incident.keys
        ends = [link.source, *(link.region or [link.target])]
        parameters = {"ends": ends, "first": 0 if from_start else int(epochs[0])}
        parameters |= {"last": int(epochs[-1]), "visits": self._layout.spreading.most_visits}
        if column == "surplus" and self._reader.manifest.drained:  # Then it is exact.
            parameters |= {"first": 0, "last": 2**60}
        found = self._reader.query(
            _SURPLUS.format(flows=entering_flows(self._layout)), parameters | {"least": _LEAST_GAIN}
        )
        keys = flow_keys.pack(self._layout.keys.columns(found))
        gains, switches = found[column].to_numpy(), np.array(found["switch"].to_pylist(), object)
        chosen = gains >= _LEAST_GAIN
        if len(lost):
            chosen &= is_among(keys, lost)
        elif (at_end := chosen & np.isin(switches, ends)).any():
            chosen &= is_among(keys, keys[at_end])  # Other flows may be on another loop.
        # A queue that drains makes a switch gain a little, and a loop makes all of its gain alike.
        totals = {switch: gains[chosen & (switches == switch)].sum() for switch in switches[chosen]}
        if (most := max(totals.values(), default=0)) < least:
            return [], keys[:0]
        # Packets that were lost on it hide some of that, so less will do for the link's own ends.
        shares = {s: _SHARE_AT_END if s in ends else 0.5 for s in totals}
        around = [s for s in totals if totals[s] >= shares[s] * most]
        around.sort(key=lambda switch: (switch not in ends, -totals[switch]))
        loop = connected_groups(around, self._layout.beyond)[0]
        regions = (self._layout.region_of.get(p, []) for p in self._layout.ports[loop[0]])
        is_joined = any(peer in loop for peer in self._layout.ports[loop[0]])
        if not is_joined and loop[0] in ends and all(map(self._layout.is_managed_switch, ends)):
            return sorted(ends), keys[chosen]
        boxes = [] if is_joined else link.region or [box for region in regions for box in region]
        return sorted({*loop, *boxes}) if is_joined or boxes else [], keys[chosen]

    def _of_expired(self, part: Part) -> Iterator[Incident]:
        link = part.link
        for parts in episodes(self._sightings, link.target, [part]):
            found = Incident(Cause.LOOP, list(link.way[:2]), parts)
            least = _LAPS * (len(found.keys) or found.packets)
            # Without the lost packets' headers, any flow that was under way would seem to gain.
            tries = [("gain", False)] if len(found.keys) else [("surplus", False), ("gain", False)]
            # Packets that were paused on their laps may have entered long before.
            tries += [("gain", True)] * bool(len(found.keys))
            loops = (self._find(found, column, least, whole)[0] for column, whole in tries)
            if loop := next(filter(None, loops), None):
                found.nodes = loop
            else:
                found.cause, found.candidates, found.expired = Cause.UNKNOWN, [Cause.LOOP], True
            yield found

    def _of_queue(self, queue: Incident, named: Sequence[Incident]) -> Iterator[Incident]:
        """A loop may fill a queue, or deadlock, before any TTL runs out."""
        (part,), ttl = queue.parts, queue.column("ttl")
        hops = 2 ** np.ceil(np.log2(ttl.clip(32))) - ttl
        if queue.cause is Cause.CONGESTION and not np.any(hops > _MOST_HOPS):
            return
        loop, flows = self._find(queue, "surplus", _LEAST_GAIN)
        if any(known.nodes == loop for known in named):
            return
        if loop and queue.cause is Cause.PAUSE:
            queue.parts = []
            yield Incident(Cause.LOOP, loop, [part])
        elif loop:
            looped = part.chosen & is_among(part.link.keys, flows)
            queue.parts = [part._replace(chosen=part.chosen & ~looped)]
            yield Incident(Cause.LOOP, loop, [Part(part.link, looped, 0 * part.unlisted)])

    def incidents(self, links: Sequence[Link], queues: Sequence[Incident]) -> list[Incident]:
        """It takes from `queues` the packets that alone show a loop."""
        found = [loop for part in parts_of(links, Cause.LOOP) for loop in self._of_expired(part)]
        for queue in (queue for queue in queues if queue.cause in (Cause.CONGESTION, Cause.PAUSE)):
            named = [loop for loop in found if loop.cause is Cause.LOOP and loop.overlaps(queue)]
            if not any(set(queue.nodes) <= set(loop.nodes) for loop in named):
                found += self._of_queue(queue, named)
        return joined(found)
