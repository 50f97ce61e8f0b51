"""One direction between two captures: what becomes of each frame, and what could not be shown."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from duckdb import DuckDBPyRelation
from numpy.typing import NDArray

from hopscope.captures.clocks import Shift
from hopscope.captures.files import Capture, Source, just_after
from hopscope.captures.frame_verdicts import FrameVerdict
from hopscope.captures.left_out import stretches
from hopscope.captures.matching import incomparable
from hopscope.captures.pieces import pieces_of
from hopscope.captures.sightings import Sightings
from hopscope.captures.verdicts import judge
from hopscope.model.gaps import Gap
from hopscope.model.records import UNKNOWN, Rows
from hopscope.store.reader import Database
from hopscope.system._native import Content

_BATCH_ROWS = 1_000_000
_FOREVER_NS = 2**62
_TCP_HEADER_BYTES = 20
_MAY_BE_ANY = Content.OPAQUE, Content.PORTLESS

# Times are the upstream capture's, on which the run lasts from `$start` to `$stop`.
_WITHIN_THE_RUN = """
    UPDATE verdicts SET cause = if(is_lost, 'outside', 'beyond'), is_lost = false
    WHERE t NOT BETWEEN $start AND $stop
"""

_UPSTREAM_VERDICTS = f"""
    SELECT frame, if(frame IN (SELECT frame FROM verdicts WHERE is_lost),
                     {FrameVerdict.LOST:d}, {FrameVerdict.ASIDE:d}) AS verdict
    FROM absent
    UNION ALL SELECT frame, {FrameVerdict.COPY:d} FROM seen SEMI JOIN copies USING (point, frame)
              WHERE NOT down
    UNION ALL SELECT frame, {FrameVerdict.RETURNS:d}
              FROM (FROM rest SEMI JOIN (FROM ways WHERE way < 0) USING (flow) WHERE NOT down)
              ANTI JOIN absent USING (frame)
"""
_DOWNSTREAM_VERDICTS = f"""
    SELECT frame,
           if(flow IN (SELECT flow FROM flows), {FrameVerdict.PASSES:d}, {FrameVerdict.JOINS:d})
           AS verdict
    FROM {{frames}} WHERE down
"""

# For each gap: its cause, its first and last times, its packets and its flows.
_GAPS = """
    WITH counted AS (
        SELECT cause, (cause = 'outside' AND is_at_end)::INT AS stretch, t, flow FROM verdicts
        WHERE cause NOT IN ('silent-for-a-time', 'beyond')
        UNION ALL SELECT cause, start, t, flow
                  FROM verdicts ASOF JOIN outages ON t >= start - reach
                  WHERE cause = 'silent-for-a-time'
        UNION ALL SELECT 'doubled', 0, t, flow FROM seen SEMI JOIN copies USING (point, frame)
                  WHERE NOT down
        UNION ALL SELECT 'direction-unknown', 0, t, flow FROM rest SEMI JOIN undirected USING (flow)
                  WHERE NOT down
        UNION ALL SELECT CASE WHEN kind = 'reverse' THEN 'returning'
                              WHEN NOT has_twin AND flow IN (SELECT flow FROM ways WHERE is_assumed)
                                  THEN 'surplus-in-doubt'
                              ELSE 'surplus' END, 0, t - $shift, flow
                  FROM lone JOIN flows USING (flow)
                  WHERE down AND inside AND kind IN ('reverse', 'compared'))
    SELECT cause, if(cause = 'late-start', $start, min(t)),
           if(cause IN ('silent', 'silent-with-replies'), $stop, max(t)),
           count(*), count(DISTINCT flow)
    FROM counted GROUP BY cause, stretch
    UNION ALL SELECT 'outage', start, stop, packets, -1 FROM outages
              WHERE NOT is_silent AND NOT was_delivered AND stop >= $start AND start <= $stop
    ORDER BY 2, 1
"""
_UNPROVED = """
    SELECT src, dst, proto, sport, dport, (min(t) - $start) // $tick * $tick AS start_ns
    FROM verdicts JOIN totals USING (flow)
    WHERE is_lost AND (cause NOT NULL OR t BETWEEN $since AND $until) GROUP BY ALL ORDER BY ALL
"""

# A SYN or a FIN takes a sequence number, and no byte.
_LOST_SEGMENTS = f"""
    SELECT src, dst, proto, sport, dport, if(src >> 32 > 0, {UNKNOWN}, ip_id::INT) AS ip_id,
           (t - $start) // $tick * $tick AS time_ns,
           (numbers >> 32)::BIGINT AS seq, size - (flags & 3 > 0)::INT AS payload_bytes
    FROM (SELECT * EXCLUDE (src, dst) FROM rest WHERE NOT down AND flags > 0)
    SEMI JOIN (FROM verdicts WHERE is_lost) USING (frame) JOIN totals USING (flow)
    WHERE proto = 6 ORDER BY frame
"""


def _with_verdicts(
    capture: Capture, pieces: NDArray[np.uint64], answer: DuckDBPyRelation
) -> Source:
    batches = answer.to_arrow_reader(_BATCH_ROWS)
    verdicts = ((batch["frame"].to_numpy(), batch["verdict"].to_numpy()) for batch in batches)
    return capture.judged(pieces, verdicts)


def _refuse_if_mostly_changed(database: Database, upstream: Capture, downstream: Capture) -> None:
    flows, sent, missing = Counter[str](), Counter[str](), Counter[str]()
    sql = "SELECT kind, count(*), sum(sent), sum(missing) FROM flows GROUP BY kind"
    for kind, *counts in database.execute(sql).fetchall():
        flows[kind], sent[kind], missing[kind] = counts
    kind = max(("altered", "translated"), key=sent.__getitem__)
    in_doubt, changed = (packets["altered"] + packets["translated"] for packets in (sent, missing))
    if in_doubt >= sent["compared"] and changed > 0.05 * in_doubt:
        causes = {
            "altered": "are fragmented or rewritten between them, or the first capture missed "
            "some of their packets.",
            "translated": "have other addresses or ports in the second, as behind NAT.",
        }
        cause = f"{flows[kind]:,} flows, with most of the packets, {causes[kind]}"
        if kind == "altered" and min(upstream.depth, downstream.depth) < _TCP_HEADER_BYTES:
            cause += " Offloaded TCP needs a longer snap length: capture with -s 160."
        raise incomparable(upstream, downstream, cause)


def _time_in_doubt(downstream: Capture, shift: Shift) -> dict[str, int]:
    """In which no loss is confirmed, since the packet may have arrived unseen."""
    if shift.is_assumed or downstream.dropped:
        return {"since": 0, "until": _FOREVER_NS}
    opaque = [stretch for stretch in stretches(downstream) if stretch.content in _MAY_BE_ANY]
    margin_ns = 100_000_000 + downstream.span_ns // 2000  # for delay, and for drift
    since = min(
        (stretch.first_ns - shift.ns - margin_ns for stretch in opaque), default=_FOREVER_NS
    )
    until = max((stretch.last_ns - shift.ns + margin_ns for stretch in opaque), default=0)
    return {"since": since, "until": until}


@dataclass
class Segment:
    """From the capture at the point `source` to that at `target`, once they have been matched.

    Its methods need the database to be as `match` left it.
    """

    seen: Sightings
    captures: Sequence[Capture]
    source: int
    target: int
    shift: Shift
    start_ns: int  # of the run, from the start of the capture at `source`

    def __post_init__(self) -> None:
        self._database, self._span_ns = self.seen.database, self.captures[0].span_ns
        self._upstream, self._downstream = self.captures[self.source], self.captures[self.target]
        self._times = {"start": self.start_ns, "stop": self.start_ns + self._span_ns}
        is_forward = self.source < self.target
        further = range(self.target + 1, len(self.captures)) if is_forward else range(self.target)
        judge(self._database, self._upstream, self._downstream, self.shift.ns, list(further))
        if is_forward:
            _refuse_if_mostly_changed(self._database, self._upstream, self._downstream)
        self._database.execute(_WITHIN_THE_RUN, self._times)

    def _frames(self, point: int, start_ns: int, verdicts: DuckDBPyRelation) -> Source:
        capture = self.captures[point]
        source = _with_verdicts(capture, pieces_of(self._database, point), verdicts)
        return replace(source, origin_ns=capture.earliest_ns + start_ns, span_ns=self._span_ns)

    def upstream_frames(self) -> Source:
        return self._frames(self.source, self.start_ns, self._database.sql(_UPSTREAM_VERDICTS))

    def downstream_frames(self) -> Source:
        """All of them if tunnels differ, and otherwise those that have not come across the link."""
        unmatched = "seen SEMI JOIN unmatched USING (down, frame)"
        frames = "rest" if self.seen.tunnels_differ else unmatched
        verdicts = self._database.sql(_DOWNSTREAM_VERDICTS.format(frames=frames))
        return self._frames(self.target, self.start_ns + self.shift.ns, verdicts)

    def gaps(self) -> Iterator[Gap]:
        place, times = (self.source, self.target), self._times | {"shift": self.shift.ns}
        for cause, *ends, packets, flows in self._database.execute(_GAPS, times).fetchall():
            first_ns, last_ns = (min(max(t - self.start_ns, 0), self._span_ns) for t in ends)
            yield Gap(cause, *place, first_ns, just_after(last_ns), packets, flows)
        if self.seen.tunnels_differ:
            yield Gap("tunnels-differ", *place)
        if self.shift.is_assumed:
            offset_ns = self._downstream.earliest_ns + self.shift.ns - self._upstream.earliest_ns
            yield Gap("offset-assumed", *place, detail=f"{offset_ns / 1e9:.6f}s")
        if dropped := self._downstream.dropped:
            yield Gap("capture-drops", *place, packets=min(dropped, 2**62))

    def tables(self, link: int, tick_ns: int) -> Iterator[Rows]:
        """Lost packets' times are rounded down to `tick_ns`."""
        times = {"start": self.start_ns, "tick": tick_ns}
        for table, sql, parameters in (
            ("unproved_flows", _UNPROVED, times | _time_in_doubt(self._downstream, self.shift)),
            ("lost_segments", _LOST_SEGMENTS, times),
        ):
            columns: dict[str, Any] = self._database.execute(sql, parameters).fetchnumpy()
            ends = {end: self.seen.addresses(columns[end]) for end in ("src", "dst")}
            yield Rows(table, columns | ends | {"link": link})
