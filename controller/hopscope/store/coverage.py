"""A run's one record of what it did not see, as SQL. docs/coverage.md lists the causes.

A target stores what only it knows in `unseen`. The rest is read off the run's other tables, since
a later epoch can change the verdict on an earlier one.
"""

from collections.abc import Collection

from hopscope.model.capture_gaps import CAPTURE_CAUSES
from hopscope.model.gaps import EVERYTHING, FABRIC_CAUSES, Subject
from hopscope.store.eras import WIRED_PORTS
from hopscope.store.verdicts import LINK_VERDICTS

CAUSES = FABRIC_CAUSES | CAPTURE_CAUSES

_COLUMNS = """
    SELECT NULL::VARCHAR AS cause, NULL::VARCHAR AS node, NULL::VARCHAR AS peer,
           NULL::BIGINT AS link, NULL::BIGINT AS epoch, NULL::BIGINT AS start_ns,
           NULL::BIGINT AS stop_ns, NULL::BIGINT AS packets, NULL::BIGINT AS flows,
           NULL::VARCHAR AS detail
    WHERE false
"""

_OF_THE_RUN = """
    FROM unseen
    UNION ALL BY NAME
    SELECT 'unfinished' AS cause, (SELECT coalesce(max(stop_ns), 0) FROM epochs) AS start_ns,
           CASE $status WHEN 'running' THEN 'is still being written, or its process was killed'
                        WHEN 'interrupted' THEN 'was interrupted' ELSE 'failed' END AS detail
    WHERE $status <> 'finished'
    UNION ALL BY NAME
    SELECT 'deleted' AS cause, 0 AS start_ns, $kept_from AS stop_ns WHERE $kept_from > 0
    UNION ALL BY NAME
    SELECT if($flow_capacity IS NULL, 'telemetry-off', 'digests-off') AS cause
    WHERE $loss_capacity IS NULL
    UNION ALL BY NAME
    SELECT 'one-capture' AS cause WHERE $one_capture
"""

# The flowsets table has a row for each switch whose snapshot is missing, with or without sketches.
_OF_SWITCHES = """
    SELECT CASE WHEN status = 'missing' THEN 'unread'
                WHEN held IS NULL THEN 'no-flowset'
                WHEN held > $flow_capacity THEN 'flowset-overflow'
                ELSE 'flowset-undecoded' END AS cause,
           switch AS node, epoch, start_ns, stop_ns, held AS flows
    FROM flowsets JOIN epochs USING (epoch) WHERE status <> 'complete'
"""

# A replay that says what its frames were has them in `unseen`.
_OF_FRAMES = """
    SELECT 'not-ipv4' AS cause, switch AS node, epoch, start_ns, stop_ns,
           sum(drop_not_ipv4 + drop_malformed)::BIGINT AS packets
    FROM ports JOIN epochs USING (epoch)
    WHERE drop_not_ipv4 + drop_malformed > 0
          AND NOT EXISTS (FROM unseen WHERE cause LIKE 'frames-%')
    GROUP BY ALL
"""

_OF_QUEUES = f"""
    SELECT DISTINCT 'no-queue-counters' AS cause, switch AS node, peer, epoch, start_ns, stop_ns
    FROM {WIRED_PORTS} JOIN epochs USING (epoch)
    WHERE peer NOT NULL AND drop_buffer IS NULL AND tx_packets > 0
"""

# An overrun has its own rows in `unseen`.
_OF_LINKS = f"""
    WITH {LINK_VERDICTS}
    SELECT CASE verdict WHEN 'partial' THEN if(lost > $loss_capacity, 'digest-overflow',
                                               'digest-undecoded')
                        WHEN 'provisional' THEN 'unconfirmed' WHEN 'late' THEN 'late'
                        ELSE 'digest-' || verdict END AS cause,
           "from" AS node, "to" AS peer, link, epoch, start_ns, stop_ns, lost AS packets,
           CASE WHEN verdict = 'provisional'
                THEN 'in a queue' || if($live, ', or may have arrived during a gap', '')
                END AS detail
    FROM link_verdicts JOIN links USING (link) JOIN epochs USING (epoch)
    WHERE verdict NOT IN ('complete', 'overrun')
"""

_OF_WIRES = """
    SELECT DISTINCT 'no-meter' AS cause, unnest([switch, name]) AS node,
           unnest([name, switch]) AS peer, name AS detail
    FROM switch_ports JOIN hosts ON name = peer WHERE NOT meter AND $loss_capacity NOT NULL
"""

# Hosts that blackboxes join can reach each other without crossing a switch of ours. In a
# simulation, the hosts' transfers say whether any did.
_OF_BLACKBOXES = """
    WITH RECURSIVE joined (box, other) AS (
        SELECT switch, switch FROM blackboxes
        UNION SELECT box, peer FROM joined JOIN switch_ports ON switch = other
              WHERE peer IN (FROM blackboxes)),
    behind AS (
        SELECT DISTINCT box, name
        FROM joined JOIN switch_ports ON switch = other JOIN hosts ON name = peer)
    SELECT DISTINCT 'within-blackboxes' AS cause, box AS node FROM (
        SELECT box FROM behind WHERE $live GROUP BY box HAVING count(*) > 1
        UNION SELECT box FROM behind a JOIN transfers ON src = a.name
              SEMI JOIN (SELECT box, name AS dst FROM behind) USING (box, dst))
    WHERE $flow_capacity NOT NULL
"""

_OF_DIRECT_LINKS = """
    SELECT DISTINCT 'between-hosts' AS cause, least(node, peer) AS node,
           greatest(node, peer) AS peer
    FROM wires
    SEMI JOIN (SELECT src AS node, dst AS peer FROM transfers) USING (node, peer)
    WHERE $flow_capacity NOT NULL
"""

_PARTS = {
    _OF_THE_RUN: EVERYTHING,
    _OF_SWITCHES: (Subject.FLOWS, Subject.PORTS, Subject.QUEUES),
    _OF_FRAMES: (Subject.FLOWS, Subject.LOSSES),
    _OF_QUEUES: (Subject.QUEUES,),
    _OF_LINKS: (Subject.LOSSES,),
    _OF_WIRES: (Subject.LOSSES,),
    _OF_BLACKBOXES: (Subject.FLOWS,),
    _OF_DIRECT_LINKS: (Subject.FLOWS,),
}


def gaps(subjects: Collection[Subject] = EVERYTHING) -> str:
    """A table `gaps` for a WITH clause: those that hide any of these. It takes `run_parameters`.

    A gap that is known by epoch has a row for each.
    """
    parts = (f"({sql})" for sql, hides in _PARTS.items() if not set(hides).isdisjoint(subjects))
    causes = [name for name, cause in CAUSES.items() if not set(cause.hides).isdisjoint(subjects)]
    union = " UNION ALL BY NAME ".join([_COLUMNS, *parts])
    return f"gaps AS (FROM ({union}) WHERE list_contains({causes}, cause))"


def merged(gaps_sql: str = "gaps") -> str:
    """A row for each cause, place and unbroken stretch of time."""
    hides = " ".join(
        f"WHEN '{name}' THEN {[str(subject) for subject in cause.hides]}"
        for name, cause in CAUSES.items()
    )
    return f"""
        SELECT cause, node, peer, port, min(start_ns) AS start_ns, max(stop_ns) AS stop_ns,
               sum(packets)::BIGINT AS packets, max(flows) AS flows, detail,
               CASE cause {hides} END AS hides
        FROM (SELECT *, row_number() OVER () AS number,
                     epoch - row_number() OVER (PARTITION BY cause, node, peer, link ORDER BY epoch)
                         AS stretch
              FROM {gaps_sql})
        LEFT JOIN links USING (link)
        GROUP BY cause, node, peer, port, detail, coalesce(stretch, number)
        ORDER BY 5 NULLS FIRST, cause, length(node), node, length(peer), peer, port, detail
    """
