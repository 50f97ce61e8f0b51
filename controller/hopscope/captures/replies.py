"""What replies and retransmissions say of the packets that the downstream capture lacks."""

from hopscope.captures.silences import FEW_PACKETS
from hopscope.store.reader import Database

_SYN, _ACK = 0x02, 0x10
_TCP, _IS_ICMP = 6, "proto IN (1, 58)"
_LEAST_TIMEOUT_NS = 200_000_000  # Linux's, before TCP resends on its own
_SLACK_NS = 10_000_000  # by which a reply in the second capture may seem to precede its cause

_CONVERSATIONS = """
    CREATE TABLE conversations AS
    SELECT a.flow, a.proto, b.flow AS opposite
    FROM totals a LEFT JOIN totals b
         ON a.src = b.dst AND a.dst = b.src AND a.sport = b.dport AND a.dport = b.sport
            AND a.proto = b.proto AND a.flow <> b.flow
            AND (a.tenant = b.tenant OR a.tenant = 0 OR b.tenant = 0)
    WHERE a.flow IN (SELECT flow FROM absent)
          AND a.flow NOT IN (SELECT flow FROM ways WHERE way < 0)
"""

# A segment's `start` is its sequence number, counted on where that wraps. A segment that is
# acknowledged and was never resent has been delivered, wherever it went. An ACK from after
# the first capture's end may be of a retransmission that it lacks. A SYN with a new number starts
# another connection on the same ports, which is another `flow` here.
_SEGMENTS = f"""
    CREATE TABLE stream AS
    WITH events AS (
        SELECT flow, frame, down, t, (numbers >> 32)::BIGINT AS number, size,
               flags & {_SYN} > 0 AS is_syn
        FROM rest SEMI JOIN conversations USING (flow) WHERE NOT down AND size > 0
        UNION ALL
        SELECT c.flow, frame, down, t - down::INT * ($shift - {_SLACK_NS}), numbers & 4294967295, 0,
               false
        FROM rest JOIN conversations c ON rest.flow = opposite
        WHERE proto = {_TCP} AND flags & {_ACK} > 0 AND t - down::INT * $shift <= $span),
    openings AS (
        SELECT *, is_syn AND number IS DISTINCT FROM lag(number) OVER of_a_kind AS opens
        FROM events WINDOW of_a_kind AS (PARTITION BY flow, is_syn ORDER BY t, down, frame)),
    connections AS (
        SELECT * REPLACE (hash(flow, sum(opens::INT) OVER in_order) AS flow) FROM openings
        WINDOW in_order AS (PARTITION BY flow ORDER BY t - down::INT * {_SLACK_NS}, down, frame
                            ROWS UNBOUNDED PRECEDING)),
    steps AS (
        SELECT *, ((number - lag(number, 1, number) OVER in_order + 2147483648) & 4294967295)
                  - 2147483648 AS step
        FROM connections WINDOW in_order AS (PARTITION BY flow ORDER BY t, down, frame)),
    placed AS (
        SELECT *, (sum(step) OVER in_order)::BIGINT AS start
        FROM steps
        WINDOW in_order AS (PARTITION BY flow ORDER BY t, down, frame ROWS UNBOUNDED PRECEDING))
    SELECT flow, frame, start, size,
           start < max(start + size) FILTER (size > 0) OVER earlier AS is_resend,
           start + size <= max(start) FILTER (size = 0) OVER earlier AS is_stale
    FROM placed
    WINDOW earlier AS (PARTITION BY flow ORDER BY t, down, frame
                       ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
"""
# If bytes were acknowledged and none of their segments arrived, any of those may have been
# delivered. One that has no twin only came out of order, unless its bytes predate the capture.
_ABSENT_SEGMENTS = """
    CREATE TABLE segments AS
    WITH highest AS (
        SELECT flow, max(start + size) AS highest,
               min(start) FILTER (is_resend IS NOT TRUE) AS lowest
        FROM stream WHERE size > 0 GROUP BY ALL),
    acknowledged AS (
        SELECT flow, max(start) AS acknowledged FROM stream JOIN highest USING (flow)
        WHERE size = 0 AND start <= highest GROUP BY flow),
    resends AS (
        SELECT flow, start, max(start + size) OVER (PARTITION BY flow ORDER BY start) AS reach
        FROM stream WHERE size > 0 AND is_resend),
    arrivals AS (
        SELECT flow, start, max(start + size) OVER (PARTITION BY flow ORDER BY start) AS reach
        FROM stream ANTI JOIN absent USING (frame) WHERE size > 0),
    lacking AS (
        SELECT *, start + size AS stop,
               is_resend AND start >= lowest AND count(*) OVER (PARTITION BY flow, start) = 1
                   AS is_reordered
        FROM stream SEMI JOIN absent USING (frame) JOIN highest USING (flow) WHERE size > 0)
    SELECT frame, lacking.start, (resends.reach > lacking.start) IS TRUE AS is_resent,
           (stop <= acknowledged) IS TRUE AND is_stale IS NOT TRUE AS is_acknowledged,
           is_acknowledged AND (arrivals.reach > lacking.start) IS NOT TRUE AS may_be_delivered,
           is_acknowledged AND NOT is_resent OR (may_be_delivered AND is_reordered) IS TRUE
               AS is_delivered
    FROM lacking
    ASOF LEFT JOIN arrivals ON lacking.flow = arrivals.flow AND lacking.stop > arrivals.start
    ASOF LEFT JOIN resends ON lacking.flow = resends.flow AND lacking.stop > resends.start
    LEFT JOIN acknowledged a ON a.flow = lacking.flow
"""

# An absence is what a flow lacks before its first packet that arrived, after its last, or as a
# whole. It has stalled if its sender ends by resending its earliest segment, unanswered, as TCP
# does: a SYN after a timeout, and data after ever longer ones.
_ABSENCES = f"""
    CREATE TABLE absences AS
    WITH lacking AS (
        SELECT *, start = min(start) OVER (PARTITION BY flow, part) AS is_earliest
        FROM absent LEFT JOIN segments USING (frame) WHERE part <> 'middle'),
    summed AS (
        SELECT flow, part, count(*) FILTER (inside) AS packets, bool_and(inside) AS is_inside,
               min(t) FILTER (inside) AS first, max(t) FILTER (inside) AS last,
               count(start) > 0 AS has_segments, bool_and(is_resent) AS is_resent,
               bool_or(is_acknowledged) AS is_acknowledged,
               min(t) FILTER (inside AND is_delivered) AS first_delivered,
               max(t) FILTER (inside AND is_delivered) AS last_delivered,
               max(t, 3) FILTER (is_earliest) AS tries, max(t) FILTER (start NOT NULL) AS latest,
               bool_and(flags & {_SYN} > 0) AS is_syn, arg_max(numbers, t, 2) AS numbers,
               count(DISTINCT lacking.numbers) < count(*) AS has_repeats
        FROM lacking GROUP BY flow, part)
    SELECT * EXCLUDE (tries, latest, is_syn, numbers), numbers[1] <> numbers[2] AS ends_on_news,
           (NOT is_acknowledged AND tries[1] = latest AND tries[1] - tries[2] >= {_LEAST_TIMEOUT_NS}
            AND (is_syn OR tries[1] - tries[2] >= 1.5 * (tries[2] - tries[3]))
           ) IS TRUE AS has_stalled
    FROM summed
"""

_REPLIES = f"""
    CREATE TABLE replies AS
    SELECT c.flow, proto, min(t - down::INT * ($shift - {_SLACK_NS})) AS first_reply,
           max(t - down::INT * $shift) AS last_reply, bool_or(flags & {_ACK} > 0) AS acknowledges
    FROM rest JOIN conversations c ON rest.flow = opposite GROUP BY ALL
"""

# Without sequence numbers, a packet that comes the other way may be of a stream that goes on by
# itself. It is a reply if it is an echo's; if it began only once the flow had, in the capture's
# time; if it also avoids the second point, or has begun to; or if it is TCP data that bare ACKs
# keep going. Two streams of a call also begin one after the other, so that alone proves nothing
# of more than a few packets. Nor does new data if an ACK was repeated: a sender whose ACKs are lost
# resends, and goes on until its window is full.
_ANSWERED = f"""
    CREATE TABLE answered AS
    WITH detours AS (
        SELECT c.flow, part, min(t) AS first_detour, max(t) AS last_detour
        FROM absent JOIN conversations c ON absent.flow = opposite WHERE inside GROUP BY ALL)
    SELECT flow, part,
           {_IS_ICMP} OR proto = {_TCP} AND (has_segments OR NOT has_repeats)
               OR (last_detour > first) IS TRUE OR packets <= {FEW_PACKETS} AS is_proved
    FROM absences JOIN replies USING (flow) LEFT JOIN detours USING (flow, part)
    WHERE CASE WHEN has_segments THEN first_delivered NOT NULL
                                      OR part = 'whole' AND is_inside AND is_acknowledged
               WHEN proto = {_TCP} AND ends_on_news AND last - first > {_LEAST_TIMEOUT_NS}
                    AND 2 * last_reply > first + last THEN true
               WHEN part <> 'whole' THEN 2 * last_detour > first + last
               WHEN {_IS_ICMP} THEN acknowledges AND last_reply > first - {_SLACK_NS}
               ELSE last_detour > first
                    OR first_reply > first AND first > 2 * (last - first) / packets END
"""


def weigh_replies(database: Database, shift_ns: int, span_ns: int) -> None:
    """Makes `replies`, `segments`, `absences`, and the `answered` among those."""
    database.execute(_CONVERSATIONS)
    database.execute(_SEGMENTS, {"shift": shift_ns, "span": span_ns})
    database.execute(_ABSENT_SEGMENTS)
    database.execute(_ABSENCES)
    database.execute(_REPLIES, {"shift": shift_ns})
    database.execute(_ANSWERED)
