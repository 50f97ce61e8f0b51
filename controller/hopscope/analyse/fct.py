"""Flow completion times, as the senders' NICs reported them."""

from itertools import pairwise

import pyarrow as pa

from hopscope.analyse import caveats
from hopscope.errors import InputError
from hopscope.model import units
from hopscope.store.reader import RunReader

_SIZE_EDGES = [10**power for power in range(3, 8)]
_SIZE_CLASS = " + ".join(f"(size_bytes > {edge})::INTEGER" for edge in _SIZE_EDGES)

_TRANSFERS = """
    WITH timed AS (
        SELECT *, CASE WHEN outcome = 'finished' THEN elapsed_ns END AS exact_fct_ns,
               exact_fct_ns / ideal_fct_ns AS slowdown
        FROM transfers LEFT JOIN transfer_ends USING (id))
"""

_EACH = f"""
    {_TRANSFERS}
    SELECT src, dst, size_bytes, start_ns, ceil(exact_fct_ns)::BIGINT AS fct_ns, slowdown,
           coalesce(outcome, 'unknown') AS outcome, acked_bytes, resent_packets, timeouts,
           sender.address AS src_ip, receiver.address AS dst_ip, sport
    FROM timed JOIN hosts sender ON sender.name = src JOIN hosts receiver ON receiver.name = dst
    ORDER BY id
"""

_SUMMARY = f"""
    {_TRANSFERS},
    sized AS (SELECT *, {_SIZE_CLASS} AS class FROM timed)
    SELECT coalesce($labels[class + 1], 'all') AS size, count(*) AS flows,
           count(*) - count(slowdown) AS unfinished,
           ceil(quantile_disc(exact_fct_ns, 0.5))::BIGINT AS fct_p50_ns,
           ceil(quantile_disc(exact_fct_ns, 0.99))::BIGINT AS fct_p99_ns,
           quantile_disc(slowdown, 0.5) AS slowdown_p50,
           quantile_disc(slowdown, 0.95) AS slowdown_p95,
           quantile_disc(slowdown, 0.99) AS slowdown_p99
    FROM sized GROUP BY ROLLUP (class) ORDER BY class NULLS LAST
"""

_UNFINISHED = f"""
    {_TRANSFERS}
    SELECT outcome, count(*) AS flows FROM timed WHERE slowdown IS NULL GROUP BY ALL ORDER BY ALL
"""


def _warn_of_unfinished(reader: RunReader) -> None:
    stopped = "were still running when the run ended."
    if reader.manifest.status == "finished":
        stopped += " A longer `grace` gives them more time."
    for group in reader.query(_UNFINISHED).to_pylist():
        cause = "gave up, after retrying for seconds." if group["outcome"] == "gave-up" else stopped
        caveats.warn(reader, f"{group['flows']:,} flows have no completion time: they {cause}")


def fct(reader: RunReader, each_flow: bool) -> pa.Table:
    if "traffic" not in reader.manifest.scenario:
        raise InputError(
            f"{reader.folder}: it has no senders of ours, so it has no completion times"
        )
    edges = [units.format_size(edge) for edge in _SIZE_EDGES]
    labels = [f"to {edges[0]}", *(f"{a} to {b}" for a, b in pairwise(edges)), f"over {edges[-1]}"]
    answer = reader.query(_EACH if each_flow else _SUMMARY, {"labels": labels})
    caveats.warn_if_unfinished(reader)
    _warn_of_unfinished(reader)
    return answer
