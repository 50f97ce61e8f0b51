"""What the switches say of the links on one flow's way, while it ran."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import pairwise
from typing import Any

from hopscope.analyse import skew
from hopscope.analyse.flow_keys import routed
from hopscope.analyse.layout import Layout
from hopscope.analyse.selection import CHOSEN_EPOCHS, Selection
from hopscope.analyse.trails import Trail, levels, next_switches, trails
from hopscope.store.key_columns import ADDRESSED_TRANSFERS
from hopscope.store.reader import Reader

_MOST_BYPASSED = 0.95  # of the last switch's packets: fewer at another show a shorter way

# A switch whose clock is off may have counted the flow in the epoch before or after.
_COUNTED = f"""
    SELECT least($since, min(start_ns)) AS since, greatest($until, max(stop_ns)) AS until
    FROM flows JOIN epochs USING (epoch) WHERE {skew.NEARBY} AND {{packets}}
"""

_PORTS = f"""
    WITH {CHOSEN_EPOCHS},
    busy AS (SELECT switch, port, max(max_queue_bytes) AS queue_bytes, sum(tx_bytes) AS tx_bytes
             FROM ports SEMI JOIN chosen USING (epoch) WHERE switch = $node GROUP BY ALL),
    paused AS (SELECT node AS switch, port, sum(paused_ns) AS paused_ns
               FROM port_pauses SEMI JOIN chosen USING (epoch) WHERE node = $node GROUP BY ALL)
    SELECT peer, coalesce(max(queue_bytes), 0), coalesce(sum(tx_bytes), 0)::BIGINT,
           coalesce(sum(paused_ns), 0)::BIGINT
    FROM switch_ports LEFT JOIN busy USING (switch, port) LEFT JOIN paused USING (switch, port)
    WHERE switch = $node GROUP BY peer ORDER BY peer
"""

# Where senders of ours report their flows, those that ran at another time in the same epoch are
# left out, and so are their ACKs.
_OTHERS = f"""
    WITH {CHOSEN_EPOCHS},
    of_flow AS (
        SELECT src, dst, sport,
               start_ns <= $stop AND coalesce(start_ns + elapsed_ns > $start, true) AS meets
        FROM {ADDRESSED_TRANSFERS} LEFT JOIN transfer_ends USING (id)),
    idle AS (
        (SELECT src, dst, sport FROM of_flow UNION SELECT dst, src, sport FROM of_flow)
        EXCEPT SELECT src, dst, sport FROM of_flow WHERE meets)
    SELECT src, dst, sport, dport, outer_src, outer_dst, list(DISTINCT switch) AS switches,
           max(coalesce(bytes, 0)) AS bytes
    FROM flows SEMI JOIN chosen USING (epoch) ANTI JOIN idle USING (src, dst, sport)
    WHERE list_contains($switches::VARCHAR[], switch)
    GROUP BY ALL ORDER BY bytes DESC, src, dst, sport, dport, outer_src, outer_dst
"""


@dataclass(frozen=True)
class Hop:
    """A switch's way out toward one neighbour."""

    source: str
    target: str
    queue_ns: float = 0  # to drain the deepest that it was
    sending_ns: float = 0
    paused_ns: int = 0
    share: float = 1  # of the flow's packets

    def __str__(self) -> str:
        return f"{self.source} -> {self.target}"

    @property
    def paused_share(self) -> float:
        """Of the time in which a packet waits there, when the port either sends or is paused."""
        return self.paused_ns / (self.paused_ns + self.sending_ns) if self.paused_ns else 0


class Surroundings:
    def __init__(self, reader: Reader, layout: Layout, flow: dict[str, Any]) -> None:
        """`flow` has its hosts' names, its `sport`, and its `start_ns` and `stop_ns`."""
        self._reader = reader
        self._layout = layout
        self._flow = flow
        self._hops_of = cache(self._read_hops)
        self._selection = Selection.of(reader, flow=f"{flow['src']}:{flow['dst']}:{flow['sport']}")
        start_ns, stop_ns = flow["start_ns"], flow["stop_ns"]
        self._time = {"start": start_ns, "stop": stop_ns, "since": start_ns, "until": stop_ns + 1}
        if skew.clocks_drift(reader):
            sql = _COUNTED.format(packets=self._selection.packets)
            self._time |= reader.query(sql, self._selection.parameters | self._time).to_pylist()[0]

    def _read_hops(self, node: str) -> dict[str, Hop]:
        rows = self._reader.query(_PORTS, self._time | {"node": node}).to_pydict().values()
        hops = {}
        for peer, queue_bytes, tx_bytes, paused_ns in zip(*rows, strict=True):
            byte_ns = 8e9 / (self._layout.rate_bps(node, peer) or 1)
            hops[peer] = Hop(node, peer, queue_bytes * byte_ns, tx_bytes * byte_ns, paused_ns)
        return hops

    def _toward(self, here: str, there: str) -> str:
        """The neighbour on the way: `there` itself, or a blackbox."""
        layout = self._layout
        if there in layout.ports[here]:
            return there
        boxes = (peer for peer in layout.ports[here] if peer in layout.region_of)
        return next(
            (b for b in boxes if any(there in layout.ports[n] for n in layout.region_of[b])), there
        )

    def _hop(self, here: str, there: str, share: float = 1) -> Hop:
        there = self._toward(here, there)
        return replace(self._hops_of(here).get(there) or Hop(here, there), share=share)

    def _main_way(self, trail: Trail, level: dict[str, int], epochs: list[int]) -> list[str]:
        """By the switches that most of its packets took."""
        nodes = [self._flow["src"]]
        onward = {s for s in self._layout.beyond(nodes[0]) if level.get(s) == 0}
        while onward:
            nodes.append(max(sorted(onward), key=partial(trail.total, epochs=epochs)))
            onward = next_switches(self._layout, trail, level, nodes[-1])
        return nodes

    def _all_ways(self, trail: Trail, level: dict[str, int], epochs: list[int]) -> list[list[Hop]]:
        """Flowsets count by switch, so a switch's packets are shared among its next ones as those
        have counted. Ways of different lengths have no tiers, and their links make one step."""
        layout, has_tiers = self._layout, not self._layout.spreading.deroutings
        packets = {switch: trail.total(switch, epochs) or 1 for switch in level}
        steps: dict[int, list[Hop]] = defaultdict(list)
        for here in (s for s in sorted(level) if self._flow["dst"] not in layout.beyond(s)):
            onward = next_switches(layout, trail, level, here)
            if not has_tiers:
                onward = {s for s in layout.beyond(here) if level.get(s, 0) > 0}
            for there in sorted(onward):
                share = packets[here] * packets[there] / sum(packets[s] for s in onward)
                steps[level[here] * has_tiers].append(
                    self._hop(here, there, share / max(packets.values()))
                )
        return [steps[tier] for tier in sorted(steps)]

    def ways(self) -> tuple[list[list[Hop]], bool]:
        """From the sender on: the links that it took at each step. True if each packet took one
        link of each step, so that INT's records go with the steps."""
        flow, layout = self._flow, self._layout
        sql = f"WITH {CHOSEN_EPOCHS} SELECT epoch FROM chosen"
        epochs = self._reader.query(sql, self._time)[0].to_pylist()
        for trail in trails(self._reader, layout, self._selection):
            if (
                len(nodes := self._main_way(trail, level := levels(layout, trail, epochs), epochs))
                < 2
            ):
                continue
            steps = [[self._hop(here, there)] for here, there in pairwise(nodes)]
            packets = [trail.total(switch, epochs) for switch in nodes[1:]]
            is_bypassed = min(packets) < _MOST_BYPASSED * packets[-1]
            if is_spread := layout.spreading.reorders and (len(level) >= len(nodes) or is_bypassed):
                steps[1:] = self._all_ways(trail, level, epochs)
            lasts = [s for s in (nodes[-1], *level) if flow["dst"] in layout.beyond(s)]
            if lasts and (is_spread or lasts[0] == nodes[-1]):
                steps.append([self._hop(lasts[0], flow["dst"])])
            return steps, not (is_spread and layout.spreading.deroutings)
        return [[Hop(flow["src"], next(iter(layout.ports[flow["src"]])))]], True

    def root_of_pause(self, paused: Hop) -> Hop | None:
        """The queue that filled up first: the deepest, until one that was not itself paused."""
        hop, seen = paused, set()
        while hop.target not in seen and self._layout.is_managed_switch(hop.target):
            seen.add(hop.target)
            hop = max(self._hops_of(hop.target).values(), key=lambda later: later.queue_ns)
            if not hop.paused_ns:
                return hop
        return None

    def rivals(self, hop: Hop) -> list[str]:
        """The other flows on this link at that time, the largest first."""
        layout, flow = self._layout, self._flow
        switches = [node for node in (hop.source, hop.target) if layout.is_managed_switch(node)]
        found = []
        for row in self._reader.query(_OTHERS, self._time | {"switches": switches}).to_pylist():
            src, dst = (layout.name(routed(row, end)) for end in ("src", "dst"))
            if len(row["switches"]) < len(switches) or (src, dst, row["sport"]) == (
                flow["src"],
                flow["dst"],
                flow["sport"],
            ):
                continue
            if hop.source in layout.hosts or hop.target in layout.hosts:
                takes_it = src == hop.source or dst == hop.target
            else:
                distance = layout.distances(dst) if dst in layout.hosts else {}
                further = distance.get(hop.target, 0) - distance.get(hop.source, 0)
                takes_it = further < bool(layout.spreading.deroutings)
            found += [layout.flow_name(row)] * takes_it
        return found
