"""What the run shows to have got through, which is what rules a fault out."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hopscope.analyse.diagnose.links import Cause
from hopscope.analyse.diagnose.places import ANY_HOST, Site
from hopscope.analyse.diagnose.sizes import Sizes
from hopscope.analyse.layout import Layout, Way
from hopscope.model.flow_key import KEY_COLUMNS, Words
from hopscope.model.flows import Ints
from hopscope.store.key_columns import KEY, ROUTED_DST, ROUTED_SRC
from hopscope.store.reader import Reader
from hopscope.store.rows import rows_of

# A meter's packets came out somewhere; a port received frames; a host timed packets. The bytes are
# the least that crossed the wire.
_WAYS = """
    SELECT "from", "to", port, false AS is_back, list([epoch, 0])
    FROM link_epochs JOIN links USING (link)
    WHERE "from" = $node AND sent > lost AND "to" NOT IN (SELECT name FROM hosts WHERE NOT meter)
    GROUP BY ALL
    UNION ALL
    SELECT switch, peer, port, true, list([epoch, rx_bytes])
    FROM ports JOIN switch_ports USING (switch, port) WHERE peer = $node AND rx_packets > 0
    GROUP BY ALL
    UNION ALL
    SELECT switch, peer, port, false, list([epoch, 0])
    FROM link_delays JOIN switch_ports ON peer = receiver SEMI JOIN blackboxes USING (switch)
    WHERE switch = $node AND packets > 0
          AND peer IN (SELECT peer FROM switch_ports GROUP BY peer HAVING count(*) = 1)
    GROUP BY ALL
"""
# A flowset also has the packets for which its switch has no route.
_REACHED = f"""
    SELECT DISTINCT epoch FROM flows WHERE switch = $switch AND {ROUTED_DST} = $dst
    EXCEPT SELECT epoch FROM ports WHERE $is_counted AND switch = $switch AND drop_no_route > 0
"""
_SOUGHT = f"""
    SELECT DISTINCT {ROUTED_DST} FROM flows WHERE switch = $switch AND epoch = $epoch ORDER BY ALL
"""
_IS_THE_FLOW = " AND ".join(f"{name} IS NOT DISTINCT FROM ${name}" for name in KEY_COLUMNS)
_MOVED = f"""
    FROM flows WHERE {_IS_THE_FLOW}
    AND epoch BETWEEN $epoch AND $epoch + 1 AND list_contains($others::VARCHAR[], switch)
    AND NOT EXISTS (FROM repairs WHERE action <> 'keep') LIMIT 1
"""

# The flows at a switch, each with those of these neighbours that it passed. A flow and its ACKs,
# like all flows of two hosts, may well be busy and idle together.
_PASSERS = f"""
    WITH near AS (
        FROM flows WHERE epoch BETWEEN $first - 1 AND $last + 1
                         AND (switch = $switch OR list_contains($peers::VARCHAR[], switch))
                         AND ($dst IS NULL OR {ROUTED_DST} = $dst)
                         AND NOT list_has_any($hosts::VARCHAR[], [{ROUTED_SRC}, {ROUTED_DST}]))
    SELECT {ROUTED_SRC}, {ROUTED_DST}, list(DISTINCT switch), list(epoch) FILTER (switch = $switch),
           list(coalesce(packets, 1)) FILTER (switch = $switch)
    FROM near GROUP BY {KEY} HAVING bool_or(switch = $switch)
"""
_AT_BOTH_ENDS = f"""
    SELECT {ROUTED_DST}, sum(packets) FILTER (switch = $source),
           sum(packets) FILTER (switch = $target)
    FROM flows WHERE switch IN ($source, $target) AND epoch BETWEEN $first - 1 AND $last + 1
    GROUP BY ALL
    UNION ALL SELECT NULL, NULL, NULL FROM flowsets WHERE status <> 'complete'
    AND switch IN ($source, $target) AND epoch BETWEEN $first - 1 AND $last + 1
"""
_PASSERS_AT_ONCE = 4096
_LEAST_IDLE_CHANCE = 0.1  # of any one flow, which may have been paused or waiting for a timeout


class Passages(NamedTuple):
    """The epochs in which something got through a place, and how long that took at the least."""

    starts: Ints
    stops: Ints
    busy_ns: NDArray[np.float64]

    def rule_out(self, since_ns: float, until_ns: float) -> bool:
        """Whether the place cannot have been dead for all of this time."""
        first = int(np.searchsorted(self.stops, since_ns))
        for row in range(first, min(first + 2, len(self.stops))):
            free_ns = max(since_ns - self.starts[row], 0) + max(self.stops[row] - until_ns, 0)
            if since_ns < until_ns and free_ns <= self.busy_ns[row]:
                return True
        return False


class Deliveries:
    def __init__(self, reader: Reader, layout: Layout) -> None:
        self._reader, self.layout = reader, layout
        epochs = reader.query("SELECT epoch, start_ns, stop_ns FROM epochs ORDER BY epoch")
        self._epochs, self._starts, self._stops = (column.to_numpy() for column in epochs.columns)
        self.sizes = Sizes(reader, layout)
        self._from = cache(self._ways_from)
        self.against = cache(self._against)
        self._passers = cache(lambda **chosen: reader.query(_PASSERS, chosen))

    def _ways_from(self, node: str) -> dict[Way, list[tuple[int, float]]]:
        """The epochs in which each delivered, and for how long at the least."""
        found: dict[Way, list[tuple[int, float]]] = defaultdict(list)
        for *ends, is_back, epochs in rows_of(self._reader, _WAYS, {"node": node}):
            way = self.layout.back(Way(*ends)) if is_back else Way(*ends)
            # A live link may be faster than its fabric file says.
            rate_bps = self.layout.fastest_bps if self._reader.recording.is_simulated else None
            found[way] += ((epoch, size * 8e9 / (rate_bps or math.inf)) for epoch, size in epochs)
        return found

    def passages(self, busy_ns: Iterable[tuple[int, float]]) -> Passages:
        longest = dict(sorted(busy_ns))
        rows = np.searchsorted(self._epochs, np.array(list(longest), np.int64))
        return Passages(self._starts[rows], self._stops[rows], np.array(list(longest.values())))

    def _against(self, site: Site) -> Passages:
        """Of the packets that it would have taken."""
        layout, (node, *_), ways = self.layout, site.nodes, list(site.ways)
        if site.dst is not None and site.dst != ANY_HOST and layout.is_managed_switch(node):
            chosen = {"switch": node, "dst": layout.keys.text(site.dst)}
            found = self._reader.query(_REACHED, chosen | {"is_counted": site.is_counted})
            return self.passages((epoch, 0) for epoch in found[0].to_pylist())
        if site.cause is Cause.SWITCH_DOWN:
            ways = [way for peer in layout.ports[node] for way in layout.ways(node, peer)]
            ways += [layout.back(way) for way in ways]
        return self.passages(
            delivery for way in ways for delivery in self._from(way.source).get(way, ())
        )

    def has_moved(self, way: Way, key: Words, epoch: int) -> bool:
        """Whether a flow that was lost on this way took another from that switch by the next epoch,
        though repair moved no route. Then a routing protocol has found the link dead."""
        layout, (flow,) = self.layout, self.layout.keys.rows(key[None])
        host = layout.host_of(flow, "dst")
        if host is None or way.source in layout.hosts or layout.spreading.reorders:
            return False
        distance = layout.distances(host)
        others = [
            p for p in layout.ports[way.source] if distance.get(p) == distance.get(way.target)
        ]
        parameters = flow | {"epoch": epoch, "others": sorted(set(others) - {way.target})}
        return bool(len(self._reader.query(_MOVED, parameters)))

    def may_carry(self, way: Way, host: str | None) -> bool:
        """By the planned routes."""
        layout = self.layout
        if host is None or way.source in layout.hosts:
            return way.source != host
        distance = layout.distances(host)
        is_nearer = distance.get(way.target, 0) < distance.get(way.source, math.inf)
        return is_nearer or bool(layout.spreading.deroutings and distance.get(way.source))

    def most_for_others(self, way: Way, dst: int, first: int, last: int) -> float:
        """The packets that this way between two switches can have delivered in these epochs, but
        for those to that address."""
        chosen = {"source": way.source, "target": way.target, "first": first, "last": last}
        most = 0.0
        for address, *counts in rows_of(self._reader, _AT_BOTH_ENDS, chosen):
            if address is None:
                return math.inf
            is_other = address != self.layout.keys.text(dst)
            if is_other and self.may_carry(way, self.layout.host_at.get(address)):
                most += min(int(count or 0) for count in counts)
        return most

    def hosts_sought(self, switch: str, epoch: int) -> list[int]:
        """The addresses for which it may have lacked a route. It has none for one of no host."""
        texts = self._reader.query(_SOUGHT, {"switch": switch, "epoch": epoch})[0].to_pylist()
        found = sorted(map(self.layout.keys.number, texts))
        return [address for address in found if address not in self.layout.addresses][:1] or found

    def _holds_up(self, peer: str, switch: str, dst: str) -> bool:
        """Whether losses from that neighbour may have silenced a flow that passes both. One that
        leaves by it may be of ACKs, which go on only if their data has other paths."""
        ways = self.layout.ways(peer, switch)
        comes_by_it = any(self.may_carry(way, self.layout.host_at.get(dst)) for way in ways)
        return comes_by_it or not self.layout.spreading.is_per_packet

    def idle_chance(
        self, site: Site, peers: Collection[str], since: float, until: float, least: float
    ) -> float:
        """That a switch's other flows all left this time free, as they must have, to lose nothing.

        `peers` are the neighbours on whose links packets were lost. It is never under `least`.
        """
        layout, (switch, *_) = self.layout, site.nodes
        rows = np.flatnonzero((self._stops > since) & (self._starts < until))
        is_visible = layout.is_managed_switch(switch) and layout.region_of.keys().isdisjoint(peers)
        if since >= until or not len(rows) or not is_visible or site.dst == ANY_HOST:
            return 1
        starts, stops = self._starts[rows], self._stops[rows]
        shares = (np.minimum(stops, until) - np.maximum(starts, since)) / (stops - starts)
        share_of = dict(zip(self._epochs[rows].tolist(), shares.tolist(), strict=True))
        parameters = {
            "switch": switch,
            "peers": tuple(sorted(peers)),
            "hosts": tuple(address for address, name in layout.host_at.items() if name in peers),
            "dst": None if site.dst is None else layout.keys.text(site.dst),
            "first": min(share_of),
            "last": max(share_of),
        }
        chances: dict[tuple[str, ...], float] = {}
        holds_up = cache(lambda peer, dst: peer != switch and self._holds_up(peer, switch, dst))
        for batch in self._passers(**parameters).to_batches(_PASSERS_AT_ONCE):
            columns = (column.to_pylist() for column in batch.columns)
            for src, dst, passed, epochs, packets in zip(*columns, strict=True):
                if any(holds_up(peer, dst) for peer in passed):
                    continue
                pair = tuple(sorted((src, dst)))
                for epoch, count in zip(epochs, packets, strict=True):
                    goes_on = epoch - 1 in epochs and epoch + 1 in epochs
                    chance = (1 - share_of.get(epoch, 0)) ** (count if goes_on else 1)
                    chances[pair] = max(min(chances.get(pair, 1), chance), _LEAST_IDLE_CHANCE)
            if math.prod(chances.values()) <= least:
                return least
        return math.prod(chances.values())
