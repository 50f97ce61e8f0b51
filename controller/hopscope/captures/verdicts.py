"""Decides which of the packets that a downstream capture lacks were lost. See docs/captures.md."""

from hopscope.captures.files import Capture
from hopscope.captures.replies import weigh_replies
from hopscope.captures.silences import FEW_PACKETS, find_silences
from hopscope.store.reader import Database

# A packet that is missing, with one of its flow in its place, was altered on the way.
_REPLACED = """
    CREATE VIEW expected AS
    SELECT *, t + 2 * least - most - 2000 AS early, t + 2 * slowest - least + 2000 AS late
    FROM absent ASOF JOIN delays ON t >= since;
    CREATE VIEW strange AS FROM lone WHERE down AND NOT has_twin;
    CREATE TABLE replaced AS
    SELECT a.flow, a.frame
    FROM expected a ASOF JOIN strange b ON a.flow = b.flow AND early - 5000000 <= b.t
    WHERE a.inside AND b.t <= late + 5000000
"""

# A router's own capture may have a packet whole on its way in, and in pieces on its way out. Then
# more packets leave, none larger than the second capture's, than came in at such a size.
_SPLIT = """
    CREATE TABLE split AS
    WITH unmet AS (FROM seen SEMI JOIN absent USING (flow)),
    places AS (
        SELECT flow, count(*) FILTER (length <= largest) AS small,
               max(length > largest) AS has_large
        FROM unmet
        JOIN (SELECT flow, max(length) AS largest FROM unmet WHERE down GROUP BY flow) USING (flow)
        WHERE NOT down GROUP BY flow, place)
    SELECT flow FROM places GROUP BY flow
    HAVING max(small) FILTER (NOT has_large) > max(small) FILTER (has_large)
"""

# Where many packets were altered, the whole flow is in doubt, and so are the later fragments that
# go with it. A flow whose packets came with one end renamed was translated.
#
# The second capture serves a host that is on its side, or whose traffic it has while the first has
# none from it. Every link has the same multicast and loopback addresses, so for those only the side
# counts.
_FLOWS = """
    CREATE TABLE flows AS
    WITH odd AS (
        SELECT flow, count(*) FILTER (NOT down) AS absent,
               count(*) FILTER (NOT down AND inside) AS missing,
               count(DISTINCT nameless) FILTER (NOT down AND inside) AS different,
               count(*) FILTER (down AND inside AND NOT has_twin) AS strange
        FROM lone GROUP BY flow),
    renamed AS (
        SELECT a.flow, count(*) AS renamed
        FROM expected a
        ASOF JOIN (FROM lone WHERE down) b ON a.nameless = b.nameless AND early <= b.t
        WHERE b.t <= late AND (a.source = b.source OR a.target = b.target) GROUP BY a.flow),
    counted AS (
        SELECT *, sent > coalesce(absent, 0) AS is_seen, least(sport, dport) AS service,
               missing > 0 AND (strange > 0 AND (2 * replaced >= missing OR 10 * strange >= sent)
                                OR flow IN (FROM split)) AS is_altered
        FROM totals LEFT JOIN odd USING (flow) LEFT JOIN renamed USING (flow)
        LEFT JOIN (SELECT flow, count(*) AS replaced FROM replaced GROUP BY flow) USING (flow)
        WHERE sent > 0)
    SELECT flow, sent, coalesce(missing, 0) AS missing,
           NOT is_by_ttl AND is_altered IS NOT TRUE AS may_go_forward,
           b.is_far IS TRUE AS is_to_far,
           CASE WHEN coalesce(way < 0, a.is_far AND NOT (a.is_near OR a.is_assumed)
                                       OR b.is_near AND NOT (b.is_far OR b.is_assumed))
                    THEN 'reverse'
                WHEN is_altered OR service = 0 AND bool_or(is_altered) OVER pair THEN 'altered'
                WHEN is_seen THEN 'compared'
                WHEN 2 * renamed > missing AND 2 * different > missing THEN 'translated'
                WHEN b.is_far THEN 'served'
                WHEN is_on_every_link THEN 'elsewhere'
                WHEN counted.dst IN (SELECT unnest([src, dst]) FROM totals WHERE came > 0)
                     AND counted.dst NOT IN (SELECT src FROM totals WHERE sent > 0) THEN 'served'
                WHEN flow IN (SELECT flow FROM replies JOIN absences USING (flow)
                              WHERE 2 * last_reply > first + last) THEN 'elsewhere'
                ELSE 'unseen' END AS kind
    FROM counted LEFT JOIN ways USING (flow)
    LEFT JOIN sides a ON a.host = counted.src LEFT JOIN sides b ON b.host = counted.dst
    WINDOW pair AS (PARTITION BY counted.src, counted.dst, proto)
"""

# A row for each packet that only the first capture has. Its `cause` is that of the gap which counts
# it: a confirmed loss has none. A flow that is absent for more than a few packets at its start or
# its end may have changed its path.
_VERDICTS = f"""
    CREATE TABLE verdicts AS
    SELECT frame, flow, t, part, s.is_resent, s.is_acknowledged, is_delivered,
           (has_stalled AND is_to_far) IS TRUE AS has_stalled,
           NOT inside AND t > (SELECT (after + before) / 2 FROM edges WHERE NOT down) AS is_at_end,
           CASE WHEN NOT EXISTS (FROM totals WHERE came > 0) THEN 'nothing-arrived'
                WHEN kind = 'reverse'
                    THEN if(may_go_forward AND part <> 'head', 'reverse-in-doubt', 'reverse')
                WHEN kind IN ('elsewhere', 'unseen') THEN kind
                WHEN kind IN ('compared', 'served')
                     AND is_proved NOT NULL
                     AND CASE part WHEN 'whole' THEN true
                                   WHEN 'head' THEN coalesce(t <= last_delivered, true)
                                   ELSE coalesce(t >= first_delivered, true) END
                     AND (part = 'whole' OR packets > {FEW_PACKETS})
                    THEN if(is_proved, 'elsewhere', 'answered')
                WHEN NOT inside THEN 'outside'
                WHEN kind IN ('altered', 'translated') THEN kind
                WHEN frame IN (SELECT frame FROM replaced) THEN 'replaced'
                WHEN a.has_stalled AND is_to_far OR part = 'head' AND a.is_resent THEN NULL
                WHEN part = 'whole' OR packets > {FEW_PACKETS} THEN 'presumed' END AS cause,
           false AS is_lost
    FROM absent JOIN flows USING (flow) LEFT JOIN segments s USING (frame)
    LEFT JOIN absences a USING (flow, part) LEFT JOIN answered USING (flow, part)
    WHERE inside OR kind <> 'reverse';
    UPDATE verdicts SET is_lost = true WHERE cause IS NULL OR cause = 'presumed'
"""

# So may one that lacks only a few, if others seem to have, or if TCP resent them with success:
# it may pick another path when it does.
_DOUBT_THE_ENDS = """
    UPDATE verdicts SET cause = 'presumed'
    WHERE cause IS NULL AND NOT has_stalled
          AND (part = 'tail' AND is_resent AND is_acknowledged
               OR (part = 'tail' OR part = 'head' AND is_resent IS NOT TRUE)
                  AND EXISTS (FROM verdicts JOIN flows USING (flow)
                              WHERE cause IN ('elsewhere', 'answered', 'presumed')
                                    AND kind IN ('compared', 'served')))
"""

# A segment that was delivered was missed by the second capture, unless the first missed its
# retransmission. The second then has packets of that flow which the first lacks.
_CLEAR_DELIVERED = """
    UPDATE verdicts SET cause = 'acknowledged', is_lost = false
    WHERE is_lost AND is_delivered AND flow NOT IN (SELECT flow FROM strange WHERE inside)
"""
# So was a packet that a capture further along the path has.
_CLEAR_SEEN_FURTHER = """
    UPDATE verdicts SET cause = 'seen-further', is_lost = false
    WHERE is_lost AND frame IN (
        SELECT frame FROM (FROM rest WHERE NOT down)
        SEMI JOIN (FROM kinds ANTI JOIN cyclic USING (flow) WHERE sent = 1 AND came = 0)
        USING (packet)
        SEMI JOIN (FROM packets WHERE list_contains($further, point)) USING (packet))
"""
_DOUBT_THE_REST = """
    UPDATE verdicts SET cause = 'unproved'
    WHERE cause IS NULL AND NOT has_stalled
          AND (EXISTS (FROM verdicts WHERE is_delivered AND (is_lost OR cause = 'acknowledged')
                                     OR cause = 'seen-further')
               OR frame IN (SELECT frame FROM segments WHERE may_be_delivered))
"""


def judge(
    database: Database, upstream: Capture, downstream: Capture, shift_ns: int, further: list[int]
) -> None:
    """Makes `flows`, `verdicts` and `outages`. The points `further` lie beyond these two."""
    weigh_replies(database, shift_ns, upstream.span_ns)
    for statement in (_REPLACED, _SPLIT, _FLOWS, _VERDICTS, _DOUBT_THE_ENDS, _CLEAR_DELIVERED):
        database.execute(statement)
    if further:
        database.execute(_CLEAR_SEEN_FURTHER, {"further": further})
    find_silences(database, upstream, downstream)
    database.execute(_DOUBT_THE_REST)
