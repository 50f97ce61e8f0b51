"""Which packets lie in the time that both captures cover, by the delays of the others."""

from hopscope.store.reader import Database

# For each second, with its neighbours, so that the clocks may drift or step. An anchor from beyond
# the common time may be two packets, of which each capture saw one. `most` leaves out up to three
# stragglers a second, if they are under 1%.
_DELAYS = """
    CREATE TABLE delays AS
    WITH seconds AS (
        SELECT t // 1000000000 AS second, min(delay) AS least, avg(delay)::BIGINT AS usual,
               max(delay, 4)[least(4, 1 + count(*) // 101)] AS most, max(delay) AS slowest
        FROM anchors
        WHERE t + $offset BETWEEN 0 AND $down_span AND t + delay - $offset BETWEEN 0 AND $up_span
        GROUP BY ALL)
    SELECT if(second = min(second) OVER (), -1, second * 1000000000) AS since, usual,
           min(least) OVER near AS least, max(most) OVER near AS most,
           max(slowest) OVER near AS slowest
    FROM seconds WINDOW near AS (ORDER BY second ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING)
"""
_WITHOUT_ANCHORS = """
    INSERT INTO delays SELECT -1, $offset, $offset, $offset, $offset WHERE NOT EXISTS (FROM delays)
"""

# A packet is inside if the other capture was running at every time at which it may have seen it.
# Delays have a sharp lower end and a long tail, so the margin is wider above them.
_EDGES = """
    CREATE TABLE edges AS
    WITH wide AS (SELECT since, least - (most - least) // 8 AS early,
                         2 * most - least AS late FROM delays)
    SELECT false AS down, -arg_min(early, since) AS after,
           $down_span - arg_max(late, since) AS before
    FROM wide
    UNION ALL SELECT true, arg_min(late, since), $up_span + arg_max(early, since) FROM wide;
"""
_PLACED = """
    CREATE VIEW placed AS
    SELECT rest.*, t > after AND t < before AS inside FROM rest JOIN edges USING (down)
"""

# Before the first of its flow that came, and after the last, a packet may also have been as fast
# or as slow as any of that flow, or as slow as a straggler.
_LONE = """
    CREATE TABLE lone AS
    WITH stray AS (FROM placed JOIN unmatched USING (down, frame)),
    passed AS (
        SELECT flow, min(t) AS first, max(t) AS last
        FROM (FROM rest SEMI JOIN stray USING (flow) WHERE NOT down)
        ANTI JOIN unmatched USING (down, frame) GROUP BY flow),
    habits AS (
        SELECT flow, min(sooner) AS sooner, max(later) AS later
        FROM (FROM strays UNION ALL
              SELECT flow, delay - usual, delay - usual
              FROM (FROM anchors SEMI JOIN stray USING (flow)) ASOF JOIN delays ON t >= since)
        GROUP BY flow),
    ends AS (
        SELECT arg_min(usual, since) AS at_start, arg_max(usual, since) AS at_end,
               arg_max(slowest, since) AS slowest FROM delays)
    SELECT down, frame, t, flow, nameless, has_twin, numbers, flags,
           CASE WHEN first IS NULL THEN 'whole' WHEN t < first THEN 'head'
                WHEN t > last THEN 'tail' ELSE 'middle' END AS part,
           inside AND (down OR
               (t > first OR t + at_start + coalesce(sooner, 0) * 9 // 8 > 0) AND
               (t < last OR t + greatest(slowest, at_end + later * 9 // 8) < $down_span)
           ) IS TRUE AS inside,
           hash(src, ports >> 16 & 16777215) AS source, hash(dst, ports & 65535) AS target
    FROM stray LEFT JOIN passed USING (flow) LEFT JOIN habits USING (flow), ends
"""


def place(database: Database, offset_ns: int, spans: dict[str, int]) -> None:
    """Makes `delays`, and `placed`: every packet, and whether it is `inside`."""
    database.execute(_DELAYS, spans | {"offset": offset_ns})
    database.execute(_WITHOUT_ANCHORS, {"offset": offset_ns})
    database.execute(_EDGES, spans)
    database.execute(_PLACED)


def place_unmatched(database: Database, spans: dict[str, int]) -> None:
    """Makes `lone`: the unmatched packets, which are `inside` by a stricter rule.

    Those of the first capture are `absent`.
    """
    database.execute(_LONE, {"down_span": spans["down_span"]})
    database.execute("CREATE VIEW absent AS FROM lone WHERE NOT down")
