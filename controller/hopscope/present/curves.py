"""The samples that a simulation took, thinned out for the page's charts."""

from typing import Any

from hopscope.store.reader import Reader

MOST_CURVES = 8
MOST_POINTS = 1500

_CURVES = """
    WITH samples AS ({samples}),
    chosen AS (SELECT name, {rank} AS rank FROM samples GROUP BY name ORDER BY rank DESC, name
               LIMIT $curves),
    span AS (SELECT min(time_ns) AS first, (max(time_ns) - min(time_ns)) // $points + 1 AS width
             FROM samples SEMI JOIN chosen USING (name)),
    points AS (
        SELECT name, max(time_ns) AS time_ns, round({thinned}(value)) AS value, count(*) AS n
        FROM samples JOIN chosen USING (name), span GROUP BY name, (time_ns - first) // width)
    SELECT name, list(time_ns ORDER BY time_ns) AS x, list(value ORDER BY time_ns) AS y,
           max(n) > 1 AS thinned, (SELECT count(DISTINCT name) FROM samples) AS total
    FROM points GROUP BY name ORDER BY name
"""
# A port has the name of its link, as on the map. Parallel links are told apart by their ports.
_PORTS = """
    SELECT concat(node, if(is_parallel, ':' || port, ''), ' → ', peer) AS name, time_ns, {} AS value
    FROM port_series
    JOIN (SELECT node, peer, count(DISTINCT port) > 1 AS is_parallel FROM wires GROUP BY ALL)
    USING (node, peer)
    WHERE $a::VARCHAR IS NULL OR node = $a AND peer = $b
"""
_FLOWS = """
    SELECT format('{} → {} ({})', src, dst, id) AS name, time_ns, goodput_bps AS value
    FROM flow_series JOIN transfers USING (id)
"""


def curves(
    reader: Reader, a: str | None = None, b: str | None = None
) -> dict[str, list[dict[str, Any]]]:
    """A point of a thinned queue is the deepest of its samples, and of a rate their mean. With
    `a` and `b`, the ports are those of the link from one to the other."""
    kinds = {
        "queue": (_PORTS.format("queue_bytes"), "max(value)", "max"),
        "rate": (_PORTS.format("rate_bps"), "sum(value)", "avg"),
        "goodput": (_FLOWS, "sum(value)", "avg"),
    }
    sizes = {"curves": MOST_CURVES, "points": MOST_POINTS, "a": a, "b": b}
    return {
        kind: reader.query(_CURVES.format(samples=sql, rank=rank, thinned=how), sizes).to_pylist()
        for kind, (sql, rank, how) in kinds.items()
    }
