"""The time and the bandwidth of each iteration of each job."""

import pyarrow as pa

from hopscope.analyse import caveats, coverage
from hopscope.model.gaps import Subject
from hopscope.store.reader import Reader

# Bus bandwidth over algorithm bandwidth, as nccl-tests has it.
_BUS_FACTOR = """CASE
    WHEN collective = 'all-reduce' THEN 2 * (ranks - 1) / ranks
    WHEN collective IN ('all-gather', 'reduce-scatter', 'all-to-all') THEN (ranks - 1) / ranks
    ELSE 1 END"""
_MEASURE = ("collective", "algorithm", "ranks", "size_bytes")
_IF_ALONE = "if(count(*) = 1, any_value({0}), NULL) AS {0}"

# A rank enters an iteration with a step that has its compute time, so the iteration starts as the
# first step stops. A run from before `job_items` has one iteration of each job.
_JOBS = f"""
    WITH planned AS (
        SELECT job, iteration, sum(flows)::BIGINT AS flows, sum(steps) AS steps,
               {", ".join(_IF_ALONE.format(name) for name in _MEASURE)}
        FROM (SELECT *, unnest(range(1, iterations + 1)) AS iteration FROM job_items
              UNION ALL BY NAME
              SELECT *, 1 AS iteration, 0 AS steps FROM jobs ANTI JOIN job_items USING (job))
        GROUP BY job, iteration),
    sent AS (
        SELECT job, coalesce(iteration, 1) AS iteration, min(start_ns) AS first_ns,
               count(*) FILTER (outcome = 'finished') AS finished,
               sum(size_bytes) FILTER (outcome = 'finished') AS finished_bytes,
               max(start_ns + ceil(elapsed_ns)::BIGINT) AS last_ns
        FROM job_transfers JOIN transfers USING (id) LEFT JOIN transfer_ends USING (id)
        LEFT JOIN job_messages USING (id) GROUP BY ALL),
    computed AS (
        SELECT job, iteration, count(*) AS done, min(stop_ns) AS first_ns, max(stop_ns) AS last_ns
        FROM job_steps GROUP BY ALL),
    timed AS (
        SELECT job, flows, coalesce(finished, 0) AS finished,
               coalesce(finished_bytes, 0)::BIGINT AS finished_bytes,
               least(s.first_ns, c.first_ns) AS start_ns,
               CASE WHEN coalesce(s.finished, 0) = flows AND coalesce(done, 0) = steps
                    THEN greatest(s.last_ns, c.last_ns) END AS stop_ns,
               stop_ns - start_ns AS jct_ns, iteration, {", ".join(_MEASURE)}
        FROM planned LEFT JOIN sent s USING (job, iteration)
        LEFT JOIN computed c USING (job, iteration))
    SELECT * EXCLUDE ({", ".join(_MEASURE)}),
           stop_ns - if(iteration = 1, start_ns,
                        lag(stop_ns) OVER (PARTITION BY job ORDER BY iteration)) AS iteration_ns,
           {", ".join(_MEASURE)},
           8e9 * size_bytes / jct_ns AS algbw_bps, algbw_bps * {_BUS_FACTOR} AS busbw_bps
    FROM timed ORDER BY list_position($names::VARCHAR[], job), iteration
"""


def iterations(reader: Reader) -> pa.Table:
    return reader.query(_JOBS, {"names": reader.manifest.jobs})


def jobs(reader: Reader) -> pa.Table:
    answer = iterations(reader)
    coverage.warn(reader, {}, Subject.TRANSFERS)
    rows = [row for row in answer.to_pylist() if row["stop_ns"] is None]
    cut = list(dict.fromkeys(row["job"] for row in rows if row["finished"] < row["flows"]))
    if cut:
        caveats.warn(reader, f"not every flow finished in {caveats.listed(cut)}.")
    begun = dict.fromkeys(row["job"] for row in rows if row["start_ns"] is not None)
    if busy := [job for job in begun if job not in cut]:
        caveats.warn(reader, f"the run ended while {caveats.listed(busy)} still computed.")
    return answer
