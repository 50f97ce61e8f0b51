"""Long answers, thinned out to what a chart can show."""

from typing import Any

import duckdb
import numpy as np
import pyarrow as pa

MOST_RANKS = 64
MOST_PACKETS = 4000
_SLICES = 1000

# The ranks that are longest on the critical path are kept. A rank's tasks of one kind are joined
# where less than a slice of the job's time lies between them.
_SPANS = """
    WITH whole AS (
        SELECT min(start_ns) AS first, max(greatest(start_ns, stop_ns)) AS last FROM tasks),
    ranks AS (SELECT host FROM tasks GROUP BY host
              ORDER BY sum(critical_until_ns - start_ns) DESC NULLS LAST, length(host), host
              LIMIT $ranks),
    drawn AS (
        SELECT host, if(stop_ns IS NULL, 'unfinished', kind) AS kind, start_ns,
               coalesce(stop_ns, last) AS stop_ns FROM tasks, whole
        UNION ALL SELECT host, 'critical', start_ns, critical_until_ns FROM tasks
                  WHERE critical_until_ns NOT NULL),
    apart AS (
        SELECT *, start_ns - max(stop_ns) OVER (PARTITION BY host, kind ORDER BY start_ns, stop_ns
                                                ROWS UNBOUNDED PRECEDING EXCLUDE CURRENT ROW)
                  > (last - first) / $slices AS is_apart
        FROM drawn SEMI JOIN ranks USING (host), whole),
    runs AS (SELECT *, sum(coalesce(is_apart, true)::INT)
                       OVER (PARTITION BY host, kind ORDER BY start_ns, stop_ns) AS run FROM apart)
    SELECT host, kind, min(start_ns) AS start_ns, max(stop_ns) AS stop_ns
    FROM runs GROUP BY host, kind, run ORDER BY 3, 4, host, kind
"""


def timeline(tasks: pa.Table) -> dict[str, Any]:
    with duckdb.connect() as database:
        database.register("tasks", tasks)
        spans = database.sql(
            _SPANS, params={"ranks": MOST_RANKS, "slices": _SLICES}
        ).to_arrow_table()
    return {"spans": spans.to_pydict(), "ranks": len(tasks["host"].unique())}


def packets(table: pa.Table) -> dict[str, Any]:
    """Evenly spaced data packets, and as many again of those that were lost or resent."""
    table = table.filter(table["payload_bytes"].to_numpy() > 0)
    is_rare = np.logical_or(*(table[n].fill_null(False).to_numpy() for n in ("lost", "resent")))
    kinds = (np.flatnonzero(chosen) for chosen in (is_rare, ~is_rare))
    kept = np.concatenate([places[:: len(places) // MOST_PACKETS + 1] for places in kinds])
    columns = "time_ns", "src", "proto", "sport", "seq", "lost", "resent"
    return {"points": table.select(columns).take(np.sort(kept)).to_pydict(), "data": len(table)}
