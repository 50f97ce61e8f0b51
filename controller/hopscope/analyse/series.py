"""What the simulator sampled of ports and flows, and the pauses that it saw."""

import pyarrow as pa

from hopscope.analyse import coverage
from hopscope.analyse.fct import check_job
from hopscope.analyse.selection import Selection, known_node
from hopscope.errors import InputError
from hopscope.model.gaps import Subject
from hopscope.store.key_columns import ADDRESSED_TRANSFERS
from hopscope.store.reader import Reader

_IN_TIME = "time_ns > $since AND time_ns <= $until"

_PORTS = f"""
    FROM port_series
    WHERE {_IN_TIME} AND node = coalesce($node, node) AND peer = coalesce($peer, peer)
    ORDER BY time_ns, list_position($nodes, node), port
"""

_FLOWS = f"""
    WITH chosen AS (
        FROM {ADDRESSED_TRANSFERS} LEFT JOIN job_transfers USING (id))
    SELECT time_ns, id, src_host AS src, dst_host AS dst, sport, rate_bps, goodput_bps,
           window_bytes, rtt_ns
    FROM flow_series JOIN (FROM chosen WHERE {{packets}}) USING (id)
    WHERE {_IN_TIME} AND ($job::VARCHAR IS NULL OR job = $job)
    ORDER BY time_ns, id
"""

# A queue's pauses and resumes alternate.
_PAUSES = """
    WITH numbered AS (
        SELECT *,
               row_number() OVER (PARTITION BY node, port, priority, paused ORDER BY time_ns) AS n
        FROM pauses),
    spans AS (
        SELECT node, port, priority, min(time_ns) AS start_ns,
               max(time_ns) FILTER (NOT paused) AS stop_ns
        FROM numbered GROUP BY node, port, priority, n)
    SELECT node, port, priority, count(*) AS pauses,
           coalesce(sum(stop_ns - start_ns), 0)::BIGINT AS paused_ns,
           max(stop_ns - start_ns) AS longest_ns, min(start_ns) AS first_ns
    FROM spans GROUP BY ALL ORDER BY paused_ns DESC, node, port, priority
"""


def _require(reader: Reader, what: str) -> None:
    if not (
        reader.recording.has_port_series if what == "ports" else reader.recording.has_flow_series
    ):
        raise InputError(f"{reader.folder}: its scenario has no `series` of {what}")


def port_series(
    reader: Reader, selection: Selection, node: str | None, peer: str | None
) -> pa.Table:
    _require(reader, "ports")
    ends = {k: v and known_node(reader, v, k) for k, v in (("node", node), ("peer", peer))}
    coverage.warn(reader, {}, Subject.TRANSFERS)
    return reader.query(_PORTS, selection.parameters | ends | {"nodes": reader.manifest.nodes})


def flow_series(reader: Reader, selection: Selection, job: str | None) -> pa.Table:
    _require(reader, "flows")
    check_job(reader, job)
    coverage.warn(reader, {}, Subject.TRANSFERS)
    sql = _FLOWS.format(packets=selection.packets)
    return reader.query(sql, selection.parameters | {"job": job})


def pauses(reader: Reader) -> pa.Table:
    if not reader.recording.has_pauses:
        raise InputError(f"{reader.folder}: it has no record of pauses")
    coverage.warn(reader, {}, Subject.TRANSFERS)
    return reader.query(_PAUSES)
