"""The faults that a live controller saw by its probes, and the lost packets that belong to them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any

import numpy as np

from hopscope.analyse.diagnose.flapping import FEWEST_OUTAGES, LONGEST_CALM_NS
from hopscope.analyse.diagnose.incidents import Incident, Part
from hopscope.analyse.diagnose.links import Cause, Mask
from hopscope.analyse.layout import Layout, Way
from hopscope.model.outages import Cable, Outage
from hopscope.model.records import UNKNOWN
from hopscope.store.reader import Reader

_MARGIN_NS = 300_000_000  # The times of probes are so inexact.
_REROUTING_NS = 2_500_000_000  # From a change until all switches have their new routes.
_COUNTED = Cause.CONGESTION, Cause.PAUSE, Cause.ACL, Cause.MTU  # These have evidence of their own.

_ROWS = """
    SELECT o.*, e.stop_ns AS seen_ns FROM outages o JOIN epochs e USING (epoch)
    ORDER BY epoch, fault
"""


@dataclass
class Seen:
    outage: Outage
    start_ns: int
    stop_ns: int  # or when it was last seen
    has_ended: bool
    losses: list[tuple[Incident, Layout]] = field(default_factory=list)

    def _during(self, part: Part, start_ns: int, stop_ns: int) -> Mask:
        epochs = part.link.epochs
        is_after = epochs["stop_ns"] > start_ns - _MARGIN_NS
        return np.asarray(is_after & (epochs["start_ns"] < stop_ns + _MARGIN_NS))

    def _while_rerouting(self, part: Part) -> Mask:
        times = self.start_ns, *[self.stop_ns] * self.has_ended
        masks = [self._during(part, at, at + _REROUTING_NS) for at in times]
        return np.asarray(np.any(masks, axis=0))

    def _has(self, way: Way) -> bool:
        for cable in self.outage.cables:
            if cable.peer is None:
                is_on_it = cable.found is None and cable.node in way[:2]
            elif cable.found:
                is_on_it = {cable.node, cable.peer[0]} == {*way[:2]}
            else:
                is_on_it = (way.source, way.port) in (cable[:2], cable.peer)
            if is_on_it:
                return True
        return False

    def epochs_of(self, incident: Incident, part: Part) -> Mask:
        """Those in which that part's losses are this fault's doing. While the switches' routes
        disagree, a packet may loop or find no route."""
        way, rerouting = part.link.way, self._while_rerouting(part)
        if self.outage.cause == "mtu":
            return np.zeros_like(rerouting)
        if self._has(way):
            is_rewired = any(
                c.found and c[:2] == (way.source, way.port) for c in self.outage.cables
            )
            return rerouting if is_rewired else self._during(part, self.start_ns, self.stop_ns)
        is_misrouted = incident.cause is Cause.LOOP or incident.expired
        is_brief = all(self._while_rerouting(p)[p.lost > 0].all() for p in incident.parts)
        return rerouting & (is_misrouted and is_brief)


def _cable(row: dict[str, Any]) -> Cable:
    peer, found = (
        (row[end], row[f"{end}_port"]) if row[end] else None for end in ("peer", "found")
    )
    return Cable(row["node"], UNKNOWN if row["port"] is None else row["port"], peer, found)


def read(reader: Reader) -> list[Seen]:
    found: dict[object, Seen] = {}
    for _, group in groupby(reader.query(_ROWS).to_pylist(), lambda r: (r["epoch"], r["fault"])):
        rows = list(group)
        row, cables = rows[0], tuple(sorted(map(_cable, rows), key=lambda cable: cable[:2]))
        outage, has_ended = (
            Outage(row["cause"], cables, row["evidence"]),
            row["stop_ns"] is not None,
        )
        stop_ns = row["stop_ns"] if has_ended else row["seen_ns"]
        start_ns = min(row["start_ns"], stop_ns)
        found[outage.key, row["start_ns"]] = Seen(outage, start_ns, stop_ns, has_ended)
    return list(found.values())


def joined(seen: Sequence[Seen]) -> list[Seen]:
    """The outages of a link that flaps become one fault."""
    spells: dict[object, list[list[Seen]]] = defaultdict(list)
    for fault in sorted(seen, key=lambda fault: fault.start_ns):
        alike = spells[fault.outage.key]
        if not alike or fault.start_ns - alike[-1][-1].stop_ns > LONGEST_CALM_NS:
            alike.append([])
        alike[-1].append(fault)
    found = []
    for spell in (spell for alike in spells.values() for spell in alike):
        first, last = spell[0], spell[-1]
        if first.outage.cause != "link-down" or len(spell) < FEWEST_OUTAGES:
            found += spell
            continue
        evidence = f"it went down {len(spell):,} times. The last time, {last.outage.evidence}"
        outage = Outage("flapping", last.outage.cables, evidence)
        found.append(Seen(outage, first.start_ns, last.stop_ns, last.has_ended))
    return found


def absorb(seen: list[Seen], incidents: Iterable[Incident], layout: Layout) -> list[Incident]:
    """Moves the losses that these faults explain to them. Gives the incidents that are left."""
    left = []
    for incident in incidents:
        for fault in seen if incident.cause not in _COUNTED else ():
            masks = [fault.epochs_of(incident, part) for part in incident.parts]
            taken, rest = (
                [
                    piece
                    for part, mask in zip(incident.parts, masks, strict=True)
                    if (piece := part.within(np.flatnonzero(mask == is_taken))).lost.any()
                ]
                for is_taken in (True, False)
            )
            if taken:
                fault.losses.append((replace(incident, parts=taken), layout))
                incident.parts = rest
        left += [incident] * bool(incident.parts)
    return left
