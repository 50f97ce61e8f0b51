"""Which way each flow goes between two captures, and on which side of them each host lies.

A packet's delay is its time in the second capture less that in the first. That is the clocks'
offset plus its time on the way if it goes forward, and the offset less that time if it does not.
"""

from hopscope.store.reader import Database

_MOST_DRIFT = 5e-4
_SLOT_NS = 100_000_000

# `way` is 1 for forward, -1 for the other way, and 0 until something shows it.
_BY_TTL = """
    CREATE TABLE ways AS
    SELECT flow, src, dst, way, way <> 0 AS is_by_ttl, false AS is_assumed, first, last
    FROM (SELECT flow, sign(sum(hops))::TINYINT AS way, min(t) AS first, max(t) AS last
          FROM kinds WHERE sent > 0 AND came > 0 GROUP BY flow)
    JOIN totals USING (flow);
    CREATE VIEW timed AS SELECT src, dst, way, t, delay FROM singles JOIN ways USING (flow);
    CREATE VIEW sides AS
    SELECT host, bool_or(side < 0) AS is_near, bool_or(side > 0) AS is_far,
           bool_and(is_assumed) AS is_assumed
    FROM (SELECT unnest([src, dst]) AS host, unnest([-way, way]) AS side, is_assumed FROM ways)
    GROUP BY host;
"""

# Each rule gives a `way` for some pairs of `src` and `dst`.

_BY_SIDES = """
    SELECT src, dst, sign(coalesce(b.is_far::INT - b.is_near::INT, 0)
                          - coalesce(a.is_far::INT - a.is_near::INT, 0)) AS way
    FROM (SELECT DISTINCT src, dst FROM ways WHERE way = 0)
    LEFT JOIN sides a ON a.host = src LEFT JOIN sides b ON b.host = dst
"""

# What a host sends and what it receives go opposite ways, and the longer delays are the forward
# ones. Only packets that follow each other are compared, and only where drift cannot explain the
# difference.
_BY_DELAYS = f"""
    WITH ends AS (
        FROM (SELECT unnest([src, dst]) AS host, unnest([1, -1]) AS sense, t, delay
              FROM timed WHERE way = 0)
        WHERE host IN (SELECT src FROM ways INTERSECT SELECT dst FROM ways)),
    turns AS (
        SELECT host, sense * (delay - lag(delay) OVER by_host) AS longer
        FROM ends WINDOW by_host AS (PARTITION BY host ORDER BY t)
        QUALIFY sense <> lag(sense) OVER by_host
                AND abs(longer) > {_MOST_DRIFT} * (t - lag(t) OVER by_host)),
    decided AS (
        SELECT host, sign(sum(sign(longer))) AS nearness FROM turns GROUP BY host
        HAVING abs(avg(sign(longer))) >= 0.8 AND (count(*) >= 10 OR max(abs(longer)) > 2000))
    SELECT src, dst, sign(coalesce(a.nearness, 0) - coalesce(b.nearness, 0)) AS way
    FROM (SELECT DISTINCT src, dst FROM ways WHERE way = 0)
    LEFT JOIN decided a ON a.host = src LEFT JOIN decided b ON b.host = dst
"""

# The clocks' offset lies between the delays of packets that are known to go either way.
_BY_OFFSET = f"""
    WITH offsets AS (
        SELECT t // {_SLOT_NS} * {_SLOT_NS} AS since,
               min(delay) FILTER (way > 0) // 2 + max(delay) FILTER (way < 0) // 2 AS middle
        FROM timed GROUP BY since HAVING middle NOT NULL)
    SELECT src, dst, sign(sum(sign(delay - middle))) AS way
    FROM (FROM timed WHERE way = 0) ASOF JOIN offsets ON t >= since
    WHERE abs(delay - middle) > {_MOST_DRIFT} * (t - since - {_SLOT_NS}) GROUP BY ALL
"""

# Clocks that agree put the delays in two groups, clear of 0 and about as far to either side of it.
_BY_CLOCKS = """
    WITH pairs AS (
        SELECT src, dst, min(delay - $agreeing) AS least, max(delay - $agreeing) AS most
        FROM timed GROUP BY ALL),
    groups AS (
        SELECT min(least) FILTER (most >= 0) AS above, -max(most) FILTER (least < 0) AS below,
               max(most) - min(least) AS spread
        FROM pairs)
    SELECT src, dst, sign(least) AS way FROM pairs, groups
    WHERE least(above, below) > greatest(2000, above / 4, below / 4, spread / 20)
          AND above NOT NULL AND below NOT NULL
"""

# Where delays show nothing, losses may: only a packet that goes forward can miss the second point.
_BY_LOSSES = """
    WITH pairs AS (
        SELECT src, dst, bool_or(sent > came AND t > first AND t < last) AS loses
        FROM kinds JOIN ways USING (flow) WHERE way = 0 GROUP BY ALL)
    SELECT a.src, a.dst, a.loses::INT - b.loses::INT AS way
    FROM pairs a JOIN pairs b ON a.src = b.dst AND a.dst = b.src
"""

# What is left goes forward, as the user says. That cannot be true both to and from one host.
_REST = """
    CREATE TABLE undirected AS
    SELECT flow FROM ways
    WHERE way = 0 AND src <> dst AND (dst IN (SELECT src FROM ways WHERE way = 0)
                                      OR src IN (SELECT dst FROM ways WHERE way = 0));
    UPDATE ways SET way = 1, is_assumed = true WHERE way = 0
"""

_OPPOSITE = """
    UPDATE ways SET way = -found.way, is_assumed = found.is_assumed
    FROM found_ways found WHERE ways.flow = found.flow;
    CREATE TABLE undirected (flow UBIGINT)
"""


def find_directions(database: Database, if_clocks_agree_ns: int) -> None:
    """Makes `ways`, of the flows that both captures have a packet of; `sides`; and `undirected`."""
    database.execute(_BY_TTL)
    by_clocks = _BY_CLOCKS.replace("$agreeing", f"({if_clocks_agree_ns})")
    for rule in (_BY_DELAYS, _BY_SIDES, _BY_OFFSET, by_clocks, _BY_LOSSES, _BY_SIDES):
        if not database.execute("FROM ways WHERE way = 0 LIMIT 1").fetchall():
            break
        database.execute(
            f"""UPDATE ways SET way = found.way FROM ({rule}) found
                WHERE ways.way = 0 AND ways.src = found.src AND ways.dst = found.dst"""
        )
    database.execute(_REST)
    database.execute("CREATE OR REPLACE TABLE main.found_ways AS FROM ways")


def take_directions(database: Database) -> None:
    """The same, as the opposite of what `find_directions` last found."""
    database.execute(_BY_TTL)
    database.execute(_OPPOSITE)
