"""Compares two captures: what becomes of each frame, and what the comparison could not show."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from duckdb import DuckDBPyRelation
from numpy.typing import NDArray

from hopscope.captures import sightings
from hopscope.captures.clocks import Shift
from hopscope.captures.files import Capture, Source, just_after
from hopscope.captures.frame_verdicts import FrameVerdict
from hopscope.captures.left_out import left_out_gaps, stretches
from hopscope.captures.matching import incomparable, match
from hopscope.captures.pieces import piece_gaps, pieces_of
from hopscope.captures.verdicts import judge
from hopscope.model.capture_gaps import FIRST, SECOND
from hopscope.model.gaps import Gap
from hopscope.model.records import Rows
from hopscope.store.reader import Database
from hopscope.system._native import Content

_BATCH_ROWS = 1_000_000
_FOREVER_NS = 2**62
_TCP_HEADER_BYTES = 20
_MAY_BE_ANY = Content.OPAQUE, Content.PORTLESS

_UPSTREAM_VERDICTS = f"""
    SELECT frame, if(frame IN (SELECT frame FROM verdicts WHERE is_lost),
                     {FrameVerdict.LOST:d}, {FrameVerdict.ASIDE:d}) AS verdict
    FROM absent
    UNION ALL SELECT frame, {FrameVerdict.COPY:d} FROM copies WHERE NOT down
    UNION ALL SELECT frame, {FrameVerdict.RETURNS:d}
              FROM (FROM rest SEMI JOIN (FROM ways WHERE way < 0) USING (flow) WHERE NOT down)
              ANTI JOIN absent USING (frame)
"""
# What lies outside the upstream capture's time is not in the run.
_DOWNSTREAM_VERDICTS = f"""
    SELECT frame,
           if(flow IN (SELECT flow FROM flows), {FrameVerdict.PASSES:d}, {FrameVerdict.JOINS:d})
           AS verdict
    FROM seen
    SEMI JOIN unmatched USING (down, frame)
    WHERE down AND t - $shift BETWEEN 0 AND $span
"""

# For each gap: its cause, its first and last times, its packets and its flows.
_GAPS = """
    WITH counted AS (
        SELECT cause, (cause = 'outside' AND is_at_end)::INT AS stretch, t, flow FROM verdicts
        WHERE cause <> 'silent-for-a-time'
        UNION ALL SELECT cause, start, t, flow
                  FROM verdicts ASOF JOIN outages ON t >= start - reach
                  WHERE cause = 'silent-for-a-time'
        UNION ALL SELECT 'doubled', 0, t, flow FROM seen SEMI JOIN copies USING (down, frame)
                  WHERE NOT down
        UNION ALL SELECT 'direction-unknown', 0, t, flow FROM rest SEMI JOIN undirected USING (flow)
                  WHERE NOT down
        UNION ALL SELECT if(kind = 'reverse', 'returning', 'surplus'), 0,
                         greatest(0, least(t - $shift, $span)), flow
                  FROM lone JOIN flows USING (flow)
                  WHERE down AND inside AND kind IN ('reverse', 'compared'))
    SELECT cause, if(cause = 'late-start', 0, min(t)),
           if(cause IN ('silent', 'silent-with-replies'), $span, max(t)),
           count(*), count(DISTINCT flow)
    FROM counted GROUP BY cause, stretch
    UNION ALL SELECT 'outage', start, stop, packets, -1 FROM outages
              WHERE NOT is_silent AND NOT was_delivered
    ORDER BY 2, 1
"""
_UNPROVED = """
    SELECT src, dst, proto, sport, dport, min(t) - min(t) % $tick AS start_ns
    FROM verdicts JOIN totals USING (flow)
    WHERE is_lost AND (cause NOT NULL OR t BETWEEN $since AND $until) GROUP BY ALL ORDER BY ALL
"""

# A SYN or a FIN takes a sequence number, and no byte.
_LOST_SEGMENTS = """
    SELECT src, dst, proto, sport, dport, ip_id, t - t % $tick AS time_ns,
           (numbers >> 32)::BIGINT AS seq, size - (flags & 3 > 0)::INT AS payload_bytes
    FROM (FROM rest WHERE NOT down AND flags > 0)
    SEMI JOIN (FROM verdicts WHERE is_lost) USING (frame) JOIN totals USING (flow)
    WHERE proto = 6 ORDER BY frame
"""

# The manifest's statistics count these, by cause.
_OF_FLOWS = ("presumed", "reverse", "altered", "translated", "unseen")
_OF_PACKETS = ("outside", "doubled", "replaced", "returning", "surplus")
_OUTSIDE = ("late-start", "silent", "silent-with-replies", "nothing-arrived")


class Comparison(NamedTuple):
    upstream: Source
    downstream: Source
    gaps: list[Gap]
    tables: list[Rows]
    statistics: dict[str, int]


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


def _whole_run_gaps(downstream: Capture, shift: Shift, offset_ns: int) -> Iterator[Gap]:
    if shift.is_assumed:
        yield Gap("offset-assumed", FIRST, SECOND, detail=f"{offset_ns / 1e9:.6f}s")
    if dropped := downstream.dropped:
        yield Gap("capture-drops", FIRST, SECOND, packets=min(dropped, 2**62))


def _statistics(gaps: list[Gap], compared_flows: int) -> dict[str, int]:
    packets, flows = Counter[str](), Counter[str]()
    for gap in gaps:
        packets["outside" if gap.cause in _OUTSIDE else gap.cause] += gap.packets
        flows[gap.cause] += gap.flows
    statistics = {f"{cause}_packets": packets[cause] for cause in _OF_FLOWS + _OF_PACKETS}
    statistics |= {f"{cause}_flows": flows[cause] for cause in _OF_FLOWS}
    return statistics | {
        "compared_flows": compared_flows,
        "capture_drops": packets["capture-drops"],
    }


def compare(
    upstream: Capture, downstream: Capture, offset_ns: int | None, tick_ns: int
) -> Comparison:
    """Lost packets' times are rounded down to `tick_ns`.

    Raises `InputError` for captures that cannot be compared.
    """
    for capture in (upstream, downstream):
        portless = (kind.frames for kind in capture.left_out if kind.content is Content.PORTLESS)
        if 2 * sum(portless) > capture.frames:
            cause = f"the snap length of {capture.name} cuts off the ports; capture with -s 160."
            raise incomparable(upstream, downstream, cause)
    with sightings.loaded(upstream, downstream) as database:
        shift = match(database, upstream, downstream, offset_ns)
        judge(database, upstream, downstream, shift.ns)
        _refuse_if_mostly_changed(database, upstream, downstream)

        times = {"shift": shift.ns, "span": upstream.span_ns}
        up_pieces, down_pieces = (pieces_of(database, down) for down in (False, True))
        first = _with_verdicts(upstream, up_pieces, database.sql(_UPSTREAM_VERDICTS))
        second = _with_verdicts(
            downstream, down_pieces, database.sql(_DOWNSTREAM_VERDICTS, params=times)
        )
        found = database.execute(_GAPS, times).fetchall()
        recut = piece_gaps(database, SECOND)
        in_doubt = _time_in_doubt(downstream, shift) | {"tick": tick_ns}
        unproved = Rows("unproved_flows", database.execute(_UNPROVED, in_doubt).fetchnumpy())
        lost = database.execute(_LOST_SEGMENTS, {"tick": tick_ns}).fetchnumpy()
        segments = Rows("lost_segments", lost)
        ((compared,),) = database.execute(
            "SELECT count(*) FROM flows WHERE kind = 'compared'"
        ).fetchall()
    second = replace(second, origin_ns=second.origin_ns + shift.ns)
    offset_ns = second.origin_ns - first.origin_ns
    gaps = [
        Gap(cause, FIRST, SECOND, start_ns, just_after(last_ns), *counts)
        for cause, start_ns, last_ns, *counts in found
    ]
    gaps += recut
    gaps += _whole_run_gaps(downstream, shift, offset_ns)
    gaps += left_out_gaps(upstream, downstream, shift.ns)
    statistics = _statistics(gaps, compared)
    statistics |= {"offset_is_assumed": int(shift.is_assumed), "offset_ns": offset_ns}
    return Comparison(first, second, gaps, [unproved, segments], statistics)
