"""Flow and job completion times, as the senders' NICs reported them."""

from collections import Counter

import pyarrow as pa

from hopscope.analyse import caveats, coverage
from hopscope.errors import InputError
from hopscope.model.gaps import Subject
from hopscope.model.suggestions import suggestion
from hopscope.store.key_columns import ADDRESSED_TRANSFERS
from hopscope.store.reader import Reader

NO_JOB = "-"

_TIMED = f"""
    WITH timed AS (
        SELECT *, CASE WHEN outcome = 'finished' THEN elapsed_ns END AS exact_fct_ns,
               ceil(exact_fct_ns)::BIGINT AS fct_ns, exact_fct_ns / ideal_fct_ns AS slowdown
        FROM {{transfers}} LEFT JOIN transfer_ends USING (id) LEFT JOIN job_transfers USING (id)
        WHERE $job::VARCHAR IS NULL OR coalesce(job, '{NO_JOB}') = $job)
"""
_TRANSFERS = _TIMED.format(transfers="transfers")

_EACH = f"""
    {_TIMED.format(transfers=ADDRESSED_TRANSFERS)}
    SELECT src_host AS src, dst_host AS dst, size_bytes, start_ns, fct_ns, slowdown,
           coalesce(outcome, 'unknown') AS outcome, acked_bytes, resent_packets, timeouts,
           timed.src AS src_ip, timed.dst AS dst_ip, sport, id, job
    FROM timed ORDER BY id
"""

_TIMES = f"{_TRANSFERS} SELECT size_bytes, fct_ns, slowdown FROM timed ORDER BY id"

_IDS = "SELECT coalesce(min(id), 0) AS first, coalesce(max(id), 0) AS last FROM transfers"
_IDS_AT_ONCE = 1_000_000  # so that counting the flows of any run takes little memory

_OUTCOMES = f"""
    {_TRANSFERS}
    SELECT coalesce(outcome, 'unknown') AS outcome, count(*) AS flows FROM timed
    WHERE id BETWEEN $first AND $last GROUP BY ALL
"""

_UNSTARTED = """
    SELECT coalesce(sum(flows - (SELECT count(*) FROM job_transfers t WHERE t.job = jobs.job)), 0)
    FROM jobs WHERE job = coalesce($job, job)
"""


def outcomes(reader: Reader, job: str | None) -> dict[str, int]:
    """The number of flows that have each outcome. It warns of those that did not finish."""
    if reader.recording.transport is None:
        raise InputError(
            f"{reader.folder}: it has no senders of ours, so it has no completion times"
        )
    check_job(reader, job)
    coverage.warn(reader, {}, Subject.TRANSFERS)
    counts = Counter[str]()
    [ids] = reader.query(_IDS).to_pylist()
    for first in range(ids["first"], ids["last"] + 1, _IDS_AT_ONCE):
        asked = {"job": job, "first": first, "last": first + _IDS_AT_ONCE - 1}
        for group in reader.query(_OUTCOMES, asked).to_pylist():
            counts[group["outcome"]] += group["flows"]
    stopped = "were still running when the run ended."
    if reader.manifest.status == "finished" and not reader.manifest.program:
        stopped += " A longer `grace` gives them more time."
    for outcome in sorted(counts.keys() - {"finished"}):
        cause = "gave up, after retrying for seconds." if outcome == "gave-up" else stopped
        caveats.warn(reader, f"{counts[outcome]:,} flows have no completion time: they {cause}")
    if unstarted := reader.query(_UNSTARTED, {"job": job})[0][0].as_py():
        caveats.warn(reader, f"{unstarted:,} flows of jobs never started, and are not counted.")
    return dict(counts)


def check_job(reader: Reader, job: str | None) -> None:
    if job not in (None, NO_JOB, *reader.manifest.jobs):
        hint = suggestion(str(job), reader.manifest.jobs)
        raise InputError(f"job: {reader.folder} has no job {job!r}{hint}")


def fct(reader: Reader, job: str | None, in_full: bool) -> pa.Table:
    """A row for each flow: `in_full`, or with its size and its times alone."""
    outcomes(reader, job)
    return reader.query(_EACH if in_full else _TIMES, {"job": job})
