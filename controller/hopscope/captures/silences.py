"""The times in which the first capture goes on and none of its packets arrive."""

import pyarrow as pa

from hopscope.captures.files import Capture
from hopscope.store.reader import Database

FEW_PACKETS = 3  # so many may be lost in a row by chance, or be under way as a capture ends
_LEAST_OUTAGE_PACKETS = 10
_LEAST_OUTAGE_NS = 50_000_000
_SLOT_NS = 10_000_000
_MANY_PACKETS = 100  # that make an outage of a single slot's time

# Two captures never start or stop at the same instant. A moment is 2% of the first, and at most
# 1 s at the start. At the end it is at most 0.1 s, since a path that dies looks the same.
_AT_THE_ENDS = f"""
    WITH ends AS (
        SELECT is_at_end, min(t) AS start, max(t) AS stop FROM verdicts WHERE cause = 'outside'
        GROUP BY is_at_end
        HAVING count(*) > {FEW_PACKETS}
               AND stop - start > least($span / 50, if(is_at_end, 1e8, 1e9))),
    signs_of_life AS (
        SELECT max(t) AS latest FROM absent LEFT JOIN segments USING (frame)
        WHERE is_delivered OR flow IN (SELECT flow FROM ways WHERE way < 0))
    UPDATE verdicts
    SET cause = CASE WHEN NOT ends.is_at_end THEN 'late-start'
                     WHEN 2 * latest > start + stop THEN 'silent-with-replies' ELSE 'silent' END
    FROM ends, signs_of_life WHERE cause = 'outside' AND verdicts.is_at_end = ends.is_at_end
"""

# Only flows that arrive at other times show that the path had stopped. If the second capture has no
# frame at all in the middle of that time, and TCP's resending does not prove an outage, it may have
# stopped itself.
_OUTAGES = f"""
    CREATE TABLE outages AS
    WITH slots AS (
        SELECT min(t) AS first, max(t) AS last
        FROM (FROM rest SEMI JOIN (FROM ways WHERE way > 0) USING (flow) WHERE NOT down)
        ANTI JOIN absent USING (frame) GROUP BY t // {_SLOT_NS}
        UNION ALL SELECT -1, -1),
    pauses AS (
        SELECT last AS since, lead(first) OVER (ORDER BY first) AS until FROM slots
        QUALIFY until IS NULL OR until - since >= {_SLOT_NS}),
    stopped AS (
        SELECT until IS NULL AS is_final, min(t) AS start, max(t) AS stop, count(*) AS packets,
               bool_or(is_delivered) IS TRUE AS was_delivered,
               count(*) FILTER (is_resent AND part = 'middle') > {FEW_PACKETS}
                   AND NOT was_delivered AS is_proved
        FROM (FROM verdicts WHERE is_lost OR cause = 'acknowledged') ASOF JOIN pauses ON t > since
        WHERE until IS NULL OR t < until GROUP BY since, until
        HAVING if(is_final, count(*) FILTER (part <> 'whole') > {FEW_PACKETS},
                  count(*) FILTER (part <> 'whole') >= {_LEAST_OUTAGE_PACKETS}
                  AND stop - start >= {_LEAST_OUTAGE_NS}
                  OR count(*) FILTER (part <> 'whole') >= {_MANY_PACKETS}
                     AND stop - start >= {_SLOT_NS})),
    frames AS (
        SELECT max(t) AS t FROM (SELECT t FROM seen WHERE down UNION ALL FROM unread_times)
        GROUP BY t // {_SLOT_NS})
    SELECT start, stop, packets, is_final, was_delivered, 2 * (most - least) AS reach,
           NOT is_final AND is_proved IS NOT TRUE
               AND (frames.t < stop + usual - (stop - start) // 8) IS NOT TRUE AS is_silent
    FROM (FROM stopped ASOF JOIN delays ON start >= since)
    ASOF LEFT JOIN frames ON start + usual + (stop - start) // 8 < frames.t
"""

# Where delays vary, a silence `reach`es packets on either side of it.
# At the end, the path may also have been replaced by another.
_DOUBTS = """
    WITH within AS (
        SELECT frame, is_silent FROM (FROM verdicts WHERE cause IS NULL OR cause = 'presumed')
        ASOF JOIN outages ON t >= start - reach
        WHERE is_silent AND t <= stop + reach OR is_final AND t >= start AND NOT has_stalled)
    UPDATE verdicts SET cause = if(is_silent, 'silent-for-a-time', 'presumed')
    FROM within WHERE verdicts.frame = within.frame
"""


def find_silences(database: Database, upstream: Capture, downstream: Capture) -> None:
    """Makes `outages`, and changes the causes of the `verdicts` that lie in a silence."""
    database.execute(_AT_THE_ENDS, {"span": upstream.span_ns})
    start_ns = downstream.earliest_ns
    times = [
        t - start_ns for frames in downstream.left_out for t in (frames.first_ns, frames.last_ns)
    ]
    database.register("unread_times", pa.table({"t": pa.array(times, "int64")}))
    database.execute(_OUTAGES)
    database.execute(_DOUBTS)
