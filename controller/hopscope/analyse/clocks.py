"""The clocks' bound over time and by depth, and how far each failure reached."""

import pyarrow as pa

from hopscope.analyse import coverage, skew
from hopscope.analyse.selection import Selection, known_node
from hopscope.errors import InputError
from hopscope.model.gaps import Subject
from hopscope.store.reader import Reader

# A sample is of the period that ends at its time.
_SAMPLES = """
    WITH periods AS (
        SELECT time_ns, lag(time_ns, 1, 0) OVER (ORDER BY time_ns) AS start_ns
        FROM (SELECT DISTINCT time_ns FROM clock_samples)),
    chosen AS (
        SELECT *, row_number() OVER (ORDER BY time_ns) - 1 AS place, count(*) OVER () AS places
        FROM periods WHERE time_ns > $since AND start_ns < $until),
    samples AS (FROM clock_samples JOIN chosen USING (time_ns) WHERE $node IS NULL OR node = $node)
"""

_BY_TIME = f"""
    {_SAMPLES}
    SELECT min(start_ns) AS start_ns, max(time_ns) AS stop_ns,
           median(epsilon_ns) FILTER (NOT cut_off) AS median_ns,
           max(most_epsilon_ns) FILTER (NOT cut_off) AS most_ns,
           max(most_epsilon_ns) FILTER (protected AND NOT cut_off) AS protected_most_ns,
           count(DISTINCT node) FILTER (on_backup AND NOT cut_off) AS on_backup,
           count(DISTINCT node) FILTER (cut_off) AS cut_off,
           count(DISTINCT node) FILTER (most_epsilon_ns IS NULL AND NOT cut_off) AS unbounded,
           coalesce(list(DISTINCT root ORDER BY root)
                    FILTER (root NOT NULL AND epsilon_ns NOT NULL AND NOT cut_off), []) AS roots
    FROM samples GROUP BY place * least(coalesce($steps, places), places) // places ORDER BY 1
"""

_BY_DEPTH = f"""
    {_SAMPLES},
    troubled AS (
        SELECT DISTINCT s.node, s.time_ns, true AS is_troubled FROM samples s JOIN clock_outages o
        ON o.node = s.node AND o.start_ns < s.time_ns AND o.stop_ns >= s.start_ns)
    SELECT depth, count(DISTINCT node) AS nodes,
           max(most_epsilon_ns) FILTER (is_troubled IS NULL) AS steady_ns,
           max(most_epsilon_ns) AS most_ns,
           max(most_epsilon_ns) FILTER (protected) AS protected_most_ns
    FROM samples LEFT JOIN troubled USING (node, time_ns) WHERE NOT cut_off
    GROUP BY depth ORDER BY depth
"""

# An outage goes to the last failure before the first message that it lacked was due. But that one
# may have been lost by chance, so the next failure has it, if it is nearer and before the timeout.
_BY_FAILURE = """
    WITH failures AS (
        SELECT row_number() OVER (ORDER BY time_ns, what) AS failure, * FROM clock_failures),
    outages AS (
        SELECT o.*, CASE WHEN later.time_ns - start_ns < least(start_ns - f.time_ns, $timeout_ns)
                         THEN later.failure ELSE f.failure END AS failure
        FROM clock_outages o ASOF LEFT JOIN failures f ON o.start_ns + $due_ns >= f.time_ns
        LEFT JOIN failures later ON later.failure = coalesce(f.failure, 0) + 1
        WHERE NOT o.cut_off AND ($node IS NULL OR node = $node)),
    reach AS (
        SELECT failure, count(DISTINCT node) AS nodes,
               count(DISTINCT node) FILTER (protected) AS protected_nodes,
               sum(stop_ns - start_ns)::BIGINT AS silent_ns, max(stop_ns - start_ns) AS longest_ns,
               max(most_epsilon_ns) AS most_ns,
               max(most_epsilon_ns) FILTER (protected) AS protected_most_ns,
               bool_and(ended_by <> 'nothing') AS complete
        FROM outages GROUP BY failure)
    SELECT failure, time_ns, kind, what, cut_off, coalesce(nodes, 0) AS nodes,
           coalesce(protected_nodes, 0) AS protected_nodes, coalesce(silent_ns, 0) AS silent_ns,
           longest_ns, most_ns, protected_most_ns,
           (SELECT min(time_ns) FROM clock_plans WHERE plan = failures.plan + 1) AS replanned_ns,
           coalesce(complete, true) AS complete
    FROM failures LEFT JOIN reach USING (failure)
    WHERE time_ns >= $since AND time_ns < $until ORDER BY failure
"""

_QUERIES = {"time": _BY_TIME, "depth": _BY_DEPTH, "failure": _BY_FAILURE}


def clocks(
    reader: Reader, selection: Selection, by: str, node: str | None, steps: int | None
) -> pa.Table:
    if (kind := reader.recording.clocks) is None:
        raise InputError(f"{reader.folder}: only a simulation has clocks with a bound")
    if kind == "perfect":
        raise InputError(f"{reader.folder}: its clocks were perfect; try `clocks: sundial`")
    if by not in _QUERIES:
        raise InputError(f"by: {by!r} is none of {', '.join(_QUERIES)}")
    if steps is not None and not 0 < steps < 2**31:
        raise InputError(f"steps: {steps} is not a positive number of rows")
    parameters = selection.parameters | {
        "node": None if node is None else known_node(reader, node, "node"),
        "steps": steps,
        "due_ns": int(reader.recording.sync_interval_ns * 5 / 4),
        "timeout_ns": int(reader.recording.sync_timeout_ns),
    }
    coverage.warn(reader, {}, Subject.TRANSFERS)
    skew.warn_of_broken_clocks(reader)
    return reader.query(_QUERIES[by], parameters)
