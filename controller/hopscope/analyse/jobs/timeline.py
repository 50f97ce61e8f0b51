"""What each rank of a job did when, and which of that the job's end waited for."""

import numpy as np
import pyarrow as pa

from hopscope.analyse import caveats
from hopscope.analyse.fct import NO_JOB, check_job
from hopscope.analyse.jobs.critical_path import critical_path
from hopscope.analyse.jobs.record import JobRecord
from hopscope.analyse.jobs.times import iterations
from hopscope.errors import InputError
from hopscope.store.reader import Reader

# A step that takes no time only joins dependencies. A message ends with its last ACK.
_TASKS = """
    WITH critical AS (
        SELECT unnest($ids::BIGINT[]) AS id, unnest($stops::BIGINT[]) AS critical_until_ns)
    SELECT host, 'compute' AS kind, NULL::VARCHAR AS peer, iteration, start_ns, stop_ns,
           CASE WHEN step IN (SELECT unnest($steps::BIGINT[])) THEN stop_ns END
               AS critical_until_ns,
           NULL::BIGINT AS id
    FROM job_steps WHERE job = $job AND stop_ns > start_ns
    UNION ALL
    SELECT src, 'send', dst, coalesce(iteration, 1), start_ns,
           CASE WHEN outcome = 'finished' THEN start_ns + ceil(elapsed_ns)::BIGINT END,
           critical_until_ns, id
    FROM job_transfers JOIN transfers USING (id) LEFT JOIN transfer_ends USING (id)
    LEFT JOIN job_messages USING (id) LEFT JOIN critical USING (id) WHERE job = $job
    ORDER BY start_ns, id NULLS FIRST, host
"""


def timeline(reader: Reader, name: str) -> pa.Table:
    check_job(reader, name)
    if name == NO_JOB:
        raise InputError("job: the flows without a job have no ranks")
    critical: dict[str, list[int]] = {"steps": [], "ids": [], "stops": []}
    ends = [row["stop_ns"] for row in iterations(reader).to_pylist() if row["job"] == name]
    if None in ends:
        caveats.warn(reader, f"the job {name} did not finish, so it has no critical path.")
    elif "job_items" not in reader.manifest.parts:
        caveats.warn(reader, "its hosts did not log their jobs' steps, so no path is critical.")
    else:
        path = critical_path(job := JobRecord(reader, name))
        # A message is on the path twice if both its arrival and its ACK are waited for.
        stops = np.ceil(path.stop_ns).astype(int).tolist()
        until = dict(zip(job.messages["id"][path.messages].tolist(), stops, strict=True))
        critical["steps"] = job.steps["step"][path.steps].tolist()
        critical |= {"ids": list(until), "stops": list(until.values())}
    return reader.query(_TASKS, {"job": name, **critical})
