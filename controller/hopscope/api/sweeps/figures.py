"""The figures of one whole run that a sweep's table has beside its slowdowns."""

from collections import defaultdict
from statistics import fmean
from typing import Any

from hopscope.analyse.run import Run

Figures = dict[str, float | None]

_MOST_JOBS = 16  # that get columns of their own

# A port's deepest queue in an epoch counts once for each packet that it sent in that epoch.
_QUEUES = """
    SELECT min(max_queue_bytes) FILTER (share >= 0.5) AS peak_queue_p50_bytes,
           min(max_queue_bytes) FILTER (share >= 0.99) AS peak_queue_p99_bytes,
           max(max_queue_bytes) AS peak_queue_bytes
    FROM (SELECT max_queue_bytes,
                 sum(tx_packets) OVER (ORDER BY max_queue_bytes) / sum(tx_packets) OVER () AS share
          FROM ports WHERE tx_packets > 0)
"""
_ROUND_TRIPS = """
    SELECT min(most_ns) FILTER (share >= 0.5) AS rtt_p50_ns,
           min(most_ns) FILTER (share >= 0.99) AS rtt_p99_ns
    FROM (SELECT most_ns, sum(packets) OVER (ORDER BY most_ns) / sum(packets) OVER () AS share
          FROM round_trips)
"""
_COUNTS = """
    SELECT (SELECT coalesce(sum(drop_buffer), 0)::BIGINT FROM ports) AS congestion_drops,
           (SELECT coalesce(sum(resent_packets), 0)::BIGINT FROM transfer_ends) AS resent_packets
"""


def _span_ns(iterations: list[dict[str, Any]]) -> float | None:
    if any(row["stop_ns"] is None for row in iterations):
        return None
    return float(
        max(row["stop_ns"] for row in iterations) - min(row["start_ns"] for row in iterations)
    )


def _of_job(iterations: list[dict[str, Any]]) -> Figures:
    """The first iteration has no compute time and starts cold, so it counts only when alone."""
    figures = {"jct_ns": _span_ns(iterations)}
    for name in ("iteration_ns", "algbw_bps", "busbw_bps"):
        values = [row[name] for row in iterations[1:] or iterations]
        figures[name] = None if None in values else fmean(values)
    return figures


def _of_jobs(run: Run) -> Figures:
    jobs = defaultdict(list)
    for row in (rows := [row for row in run.jobs().to_pylist() if row["flows"] or row["stop_ns"]]):
        jobs[row["job"]].append(row)
    if len(jobs) < 2:
        return _of_job(rows) if rows else {}
    figures = {"jct_ns": _span_ns(rows)}
    for job, iterations in list(jobs.items())[:_MOST_JOBS]:
        figures |= {f"{job}:{name}": value for name, value in _of_job(iterations).items()}
    return figures


def run_figures(run: Run) -> tuple[Figures, bool]:
    """Also gives whether its lost packets are only a lower bound."""
    pauses, figures = run.pauses(), _of_jobs(run)
    figures |= {name: sum(pauses[name].to_pylist()) for name in ("pauses", "paused_ns")}
    links = None if run.manifest.loss_capacity is None else run.loss().to_pylist()
    figures["lost_packets"] = None if links is None else sum(link["lost"] for link in links)
    for sql in (_COUNTS, _QUEUES, _ROUND_TRIPS):
        figures |= run.sql(sql).to_pylist()[0]
    return figures, not all(link["complete"] for link in links or ())
