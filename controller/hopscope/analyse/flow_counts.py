"""One flow's loss, from its counters at the switches (FlowRadar, section 4.6.2).

Every packet that gets through passes each tier, which is the switches at one distance from its
receiver. A loop or a detour may make a tier count a packet again, and never skip one. So what a
tier lacks of the packets that entered is never more than was lost.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from hopscope.analyse.flow_keys import routed
from hopscope.analyse.layout import Layout
from hopscope.analyse.paths import is_denied
from hopscope.analyse.running_totals import Stretch, certain_losses, stretches
from hopscope.analyse.trails import Coverage, Trail
from hopscope.model.flows import Ints
from hopscope.store.key_columns import HOST_ADDRESSES, ROUTED_SRC
from hopscope.store.reader import Reader

_EXPIRING = "SELECT DISTINCT switch FROM ports WHERE drop_ttl > 0"
# The hosts of which more packets seem to have entered at their own switch than they sent it.
_LAPPING = f"""
    WITH sent AS (
        SELECT switch, address, sum(rx_packets) AS sent
        FROM ports JOIN switch_ports USING (switch, port)
        JOIN {HOST_ADDRESSES} ON name = peer GROUP BY ALL)
    SELECT address FROM flows JOIN sent USING (switch) WHERE entered AND address = {ROUTED_SRC}
    GROUP BY switch, address, sent HAVING sum(packets) > sent
"""


class FlowCounts:
    def __init__(self, reader: Reader, layout: Layout, coverage: Coverage) -> None:
        self._reader, self._layout, self._coverage = reader, layout, coverage
        self._expiring = set(reader.query(_EXPIRING)[0].to_pylist())
        self._has_pauses = bool(len(reader.query("FROM port_pauses LIMIT 1")))
        self._epochs = min(coverage.spans, default=0), max(coverage.spans, default=0)
        self._gaps: dict[str, list[int]] = defaultdict(list)
        for epoch, switches in coverage.gaps.items():
            for switch in switches:
                self._gaps[switch].append(epoch)

    @cached_property
    def _lapping(self) -> set[str]:
        return set(self._reader.query(_LAPPING)[0].to_pylist())

    def _may_enter_again(self, trail: Trail, entries: set[str]) -> bool:
        """A switch that blackboxes with hosts feed counts a packet as entering each time that a
        loop brings it back. Only the sender's own port can show that none did."""
        layout, src = self._layout, routed(trail.key, "src")
        if entries <= layout.ports.get(layout.name(src), {}).keys():
            return src in self._lapping
        return any(not layout.region_of.keys().isdisjoint(layout.ports[s]) for s in entries)

    def _distances(self, trail: Trail) -> dict[str, int]:
        if (host := self._layout.host_of(trail.key, "dst")) is not None:
            routes = self._layout.routes_to(host)
            return routes.distances if routes.has_tiers else {}
        # The two switches of a replay count one capture, or else two that need not agree.
        is_one_capture = self._reader.recording.captures == 1
        return dict(zip(self._reader.manifest.nodes, (1, 0), strict=True)) if is_one_capture else {}

    def _stretches(self, trail: Trail, near: set[str]) -> Iterator[tuple[Stretch, list[int]]]:
        """With the flow's epochs in each."""
        epochs = list(trail.epochs)
        gaps = {epoch for switch in near for epoch in self._gaps.get(switch, ())}
        # A paused packet may turn up in any later flowset, and so in one that was not decoded.
        if self._has_pauses and max(gaps, default=-2) >= epochs[0] - 1:
            return
        for stretch in stretches(self._reader, *self._epochs, gaps):
            if within := [epoch for epoch in epochs if stretch.first <= epoch <= stretch.last]:
                starts_empty = stretch.starts_empty or within[0] > stretch.first
                ends_empty = stretch.ends_empty or within[-1] < stretch.last
                yield stretch._replace(starts_empty=starts_empty, ends_empty=ends_empty), within

    def _tiers(self, trail: Trail, distance: dict[str, int], top: int) -> list[int]:
        """Those below the entry that no packet can have passed in a blackbox."""
        layout, seen = self._layout, trail.switches(trail.epochs)
        senders = [*seen, layout.host_of(trail.key, "src") or ""]
        boxes = (
            layout.region_of.get(p, ()) for node in senders for p in layout.ports.get(node, ())
        )
        blind = {distance.get(box) for region in boxes for box in region}
        top = min(top, 1) if layout.spreading.deroutings else top  # Only the last is passed once.
        return [tier for tier in range(top - 1, -1, -1) if tier not in blind]

    def rows(self, trail: Trail, chosen: set[int]) -> list[dict[str, Any]]:
        """For the losses of the `chosen` epochs. The switches of a loop go with the tier before."""
        layout, distance, seen = self._layout, self._distances(trail), trail.switches(trail.epochs)
        counts = [(s, count) for counts in trail.epochs.values() for s, count in counts.items()]
        entries = {switch for switch, count in counts if count.entered}
        if not entries or not seen <= distance.keys() or self._may_enter_again(trail, entries):
            return []
        denying = {switch for switch in seen if is_denied(layout, trail.key, switch)}
        tiers = self._tiers(trail, distance, min(distance[switch] for switch in entries))

        def passing(tier: int, epochs: list[int]) -> Ints:
            """What the planned ACL denied further up is no loss."""
            at_tier = [
                s for s in seen if distance[s] == tier or (s in denying and distance[s] > tier)
            ]
            return np.array([sum(trail.total(s, [epoch]) for s in at_tier) for epoch in epochs])

        lost, entered, passed = np.zeros(len(tiers), np.int64), 0, np.zeros(len(tiers), np.int64)
        is_whole = False
        for stretch, epochs in self._stretches(trail, seen.union(*map(layout.beyond, seen))):
            sent = np.array([trail.entered(epoch) for epoch in epochs])
            is_whole = stretch.starts_empty and stretch.ends_empty and chosen == trail.epochs.keys()
            is_whole &= len(epochs) == len(chosen)
            entered += sent.sum()
            for place, tier in enumerate(tiers):
                received = passing(tier, epochs)
                passed[place] += received.sum()
                lost[place] += certain_losses(sent, received, stretch) @ np.isin(epochs, [*chosen])

        is_whole &= self._expiring.isdisjoint(s for s in seen if not distance[s])
        rows, so_far, upper = [], 0, max(distance[switch] for switch in seen)
        for place, tier in enumerate(tiers):
            if passed[place] > min([entered, *passed[:place]]) and lost[place] <= so_far:
                is_whole &= place + 1 < len(tiers)
                continue
            before = sorted(
                (s for s in seen if tier < distance[s] <= upper), key=lambda s: (-distance[s], s)
            )
            if (more := int(lost[place]) - so_far) > 0:
                after = sorted(switch for switch in seen if distance[switch] == tier)
                rows.append({"from": before, "to": after, "lost": more, "method": "counters"})
            so_far, upper = max(so_far, int(lost[place])), tier
        return [trail.key | row | {"complete": bool(is_whole)} for row in rows]
