"""What each direction of each link did in each step of the time, for the page's map."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from hopscope.analyse import coverage
from hopscope.analyse.layout import Layout
from hopscope.analyse.loss import VERDICTS, verdict_parameters
from hopscope.analyse.selection import Selection
from hopscope.analyse.unlisted_drops import unlisted_drops
from hopscope.model.gaps import Subject, Weight
from hopscope.present.fabric_shape import fabric_shape
from hopscope.store.eras import WIRED_PORTS
from hopscope.store.reader import Reader
from hopscope.store.rows import rows_of

MOST_STEPS = 120
_MOST_CELLS = 120_000
UNKNOWN = -1

_STEPS = """
    starts AS (SELECT start_ns, ntile($steps) OVER (ORDER BY start_ns) - 1 AS step
               FROM (SELECT DISTINCT start_ns FROM epochs)),
    steps AS (SELECT epoch, step, start_ns, stop_ns FROM epochs JOIN starts USING (start_ns))
"""
_SPANS = f"WITH {_STEPS} SELECT min(start_ns), max(stop_ns) FROM steps GROUP BY step ORDER BY step"

# Of parallel links, the busiest. What comes from a host or a blackbox is counted as it arrives.
_TRAFFIC = f"""
    WITH {_STEPS},
    sums AS (
        SELECT switch, peer, port, step, sum(tx_bytes) AS tx, sum(rx_bytes) AS rx,
               if(count(max_queue_bytes) = count(*), max(max_queue_bytes), {UNKNOWN}) AS queue
        FROM {WIRED_PORTS} JOIN steps USING (epoch) WHERE peer NOT NULL GROUP BY ALL)
    SELECT switch, peer, step, max(tx)::DOUBLE, max(rx)::DOUBLE, max(queue) FROM sums GROUP BY ALL
"""
_UNREAD = f"""
    WITH {_STEPS} SELECT DISTINCT switch, step FROM flowsets JOIN steps USING (epoch)
    WHERE status = 'missing'
"""
_LOSSES = f"""
    {VERDICTS.format(packets="true")}, {_STEPS}
    SELECT link, step, coalesce(sum(lost) FILTER (known), 0)::BIGINT, bool_and(known)
    FROM verdicts JOIN steps USING (epoch) WHERE lost > 0 OR NOT known GROUP BY ALL
"""
_EPOCHS = f"WITH {_STEPS} SELECT epoch, step FROM steps"
_GAPS = f"""
    WITH {coverage.chosen_gaps([Subject.LOSSES])}, {_STEPS}
    SELECT node, peer, link, list(DISTINCT step) FROM chosen_gaps g JOIN steps s
    ON coalesce(g.stop_ns > s.start_ns, true) AND coalesce(g.start_ns < s.stop_ns, true)
    WHERE list_contains($causes::VARCHAR[], cause) GROUP BY ALL
"""

Way = tuple[str, str]


def _metered_ways(reader: Reader, layout: Layout) -> dict[int, Way]:
    """By link. One that crosses blackboxes is drawn on its first wire."""
    return {
        link: (source, peer if peer in layout.ports[source] else layout.wires[source, port].peer)
        for link, source, port, peer in rows_of(
            reader, 'SELECT link, "from", port, "to" FROM links'
        )
    }


def _capture_labels(reader: Reader) -> list[str]:
    if not reader.recording.captures:
        return []
    named = reader.manifest.scenario
    files = named["capture"], named.get("downstream", named["capture"]), *named.get("further", ())
    return [Path(file).name for file in files]


class _Readings:
    """By way and step."""

    def __init__(self, reader: Reader, layout: Layout, ways: list[Way]) -> None:
        self._reader, self._layout = reader, layout
        self._row = {way: number for number, way in enumerate(ways)}
        self._parameters = verdict_parameters(reader, Selection.of(reader))
        self._parameters["steps"] = max(min(MOST_STEPS, _MOST_CELLS // max(len(ways), 1)), 1)
        self.spans = np.array(self._rows(_SPANS), np.int64).reshape(-1, 2)
        self.load, self.queue, self.loss = np.zeros((3, len(ways), len(self.spans)), np.int64)
        self.doubts = np.zeros(self.loss.shape, bool)
        self.metered = _metered_ways(reader, layout)
        self._read_traffic()
        self._read_losses()

    def _rows(self, sql: str, more: Mapping[str, Any] | None = None) -> list[Any]:
        return rows_of(self._reader, sql, self._parameters | dict(more or {}))

    def _read_traffic(self) -> None:
        layout, row = self._layout, self._row
        seconds = (np.maximum(self.spans[:, 1] - self.spans[:, 0], 1) / 1e9).tolist()
        for switch, peer, step, sent, received, queue in self._rows(_TRAFFIC):
            if (way := row.get((switch, peer))) is not None:
                self.load[way, step], self.queue[way, step] = round(8 * sent / seconds[step]), queue
                if not layout.is_managed_switch(peer):
                    self.load[row[peer, switch], step] = round(8 * received / seconds[step])
        for switch, step in self._rows(_UNREAD):
            for peer in layout.ports[switch]:
                self.load[row[switch, peer], step] = self.queue[row[switch, peer], step] = UNKNOWN
                if not layout.is_managed_switch(peer):
                    self.load[row[peer, switch], step] = UNKNOWN

    def _read_losses(self) -> None:
        reader, row = self._reader, self._row
        for link, step, lost, known in self._rows(_LOSSES):
            self.loss[row[self.metered[link]], step] += lost
            self.doubts[row[self.metered[link]], step] |= not known
        for era in reader.eras() if reader.manifest.loss_capacity else ():
            drops = unlisted_drops(era, self._layout if era is reader else Layout(era))
            step_of = dict(self._rows(_EPOCHS)) if drops else {}
            for (source, target, _), epoch, packets in drops:
                self.loss[row[source, target], step_of[epoch]] += packets
                self.doubts[row[source, target], step_of[epoch]] = True
        gaps = coverage.findings(reader, {}, Subject.LOSSES)
        causes = [gap.name for gap in gaps if gap.cause.weight > Weight.NOTE]
        for node, peer, link, steps in self._rows(_GAPS, {"causes": causes}) if causes else ():
            if link is not None:
                ways = [row[self.metered[link]]]
            elif (node, peer) in row:
                ways = [row[node, peer]]
            else:
                ways = [number for way, number in row.items() if node is None or node in way]
            self.doubts[np.ix_(ways, steps)] = True


def fabric_map(reader: Reader) -> dict[str, Any]:
    """A way's `load` is in bit/s. It and `queue` and `loss` are null if nothing measures them, and
    `doubts` has the steps in which more may have been lost. It `reaches` its far end, and any that
    its meter has behind blackboxes."""
    layout, captures = Layout(reader).with_earlier_eras(), _capture_labels(reader)
    ends = sorted((source, target) for source, peers in layout.ports.items() for target in peers)
    read = _Readings(reader, layout, ends)
    has_meter, ways = set(read.metered.values()), []
    beyond = defaultdict(list)
    for link, far_end in rows_of(reader, 'SELECT link, "to" FROM links'):
        beyond[read.metered[link]].append(far_end)
    for number, (source, target) in enumerate(ends):
        if captures and (source, target) not in has_meter:
            continue
        is_counted = layout.is_managed_switch(source) or layout.is_managed_switch(target)
        is_metered = (source, target) in has_meter and reader.manifest.loss_capacity
        ways.append(
            {
                "from": source,
                "to": target,
                "rate": layout.rate_bps(source, target),
                "load": read.load[number].tolist() if is_counted else None,
                "queue": read.queue[number].tolist()
                if layout.devices[source]["has_queues"]
                else None,
                "loss": read.loss[number].tolist()
                if is_metered or read.loss[number].any()
                else None,
                "reaches": sorted({target, *beyond.get((source, target), ())}),
                "doubts": np.flatnonzero(read.doubts[number]).tolist(),
            }
        )
    shape = fabric_shape(layout, reader.manifest.nodes, captures)
    return shape | {"ways": ways, "steps": read.spans.tolist()}
