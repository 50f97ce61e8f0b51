"""Splits a job's time above its ideal into parts. docs/jobs.md has the method."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from hopscope.analyse import caveats, coverage
from hopscope.analyse.fct import NO_JOB, check_job
from hopscope.analyse.jobs.critical_path import CriticalPath, critical_path
from hopscope.analyse.jobs.ideal import ideal_ns, usual_compute_ns
from hopscope.analyse.jobs.record import JobRecord
from hopscope.analyse.jobs.times import iterations
from hopscope.analyse.jobs.traffic import Floats
from hopscope.analyse.jobs.waits import Place, Wait, Waits
from hopscope.analyse.jobs.words import Describer
from hopscope.analyse.layout import Layout
from hopscope.errors import InputError
from hopscope.model.gaps import Subject
from hopscope.store.reader import Reader
from hopscope.store.rows import rows_of

Row = dict[str, Any]

_ROUNDING_NS = 3  # of one step or message
_NAMED_RIVALS = 10
_NAMED_PLACES = 5  # of each part
_SCHEMA = pa.schema(
    dict.fromkeys(("part", "from", "to", "host"), "string")
    | {"time_ns": "int64", "share": "float64", "detail": "string", "rivals": "int64"}
    | dict.fromkeys(("top_rivals", "rival_jobs"), pa.list_(pa.string()))
    | {"job": "string", "elapsed_ns": "int64", "ideal_ns": "int64"}
)
_STUCK = """
    SELECT id, src, dst
    FROM job_transfers JOIN transfers USING (id) LEFT JOIN transfer_ends USING (id)
    WHERE job = $job AND outcome IS DISTINCT FROM 'finished' ORDER BY start_ns, id LIMIT 1
"""


def _check(reader: Reader, job: str) -> None:
    check_job(reader, job)
    if job == NO_JOB:
        raise InputError("job: the flows without a job depend on nothing; ask for one with --flow")
    caveats.require_sketches(reader)
    if "job_items" not in reader.manifest.parts:
        raise InputError(f"{reader.folder}: it is from before hosts logged their jobs' steps")
    rows = [row for row in iterations(reader).to_pylist() if row["job"] == job]
    if any(row["stop_ns"] is None for row in rows):
        cause = f"job: {job} did not finish in {reader.folder}, so it has no critical path"
        for flow, src, dst in rows_of(reader, _STUCK, {"job": job}):
            cause += f"; `why-slow --flow {flow}` explains its unfinished flow from {src} to {dst}"
        raise InputError(cause)


def _by_host(job: JobRecord, steps: np.ndarray, times_ns: Floats) -> Counter[str]:
    sums = Counter[str]()
    for step in steps[times_ns[steps] > 0].tolist():
        sums[job.steps["host"][step]] += times_ns[step]
    return sums


def _computing(
    job: JobRecord, path: CriticalPath, usual_ns: Floats, compute_ns: float, straggling_ns: float
) -> Iterator[Row]:
    detail = "what a usual rank computes, and no communication hides"
    yield {"part": "compute", "time_ns": compute_ns, "detail": detail}
    over_ns, every_step = job.compute_ns - usual_ns, np.arange(job.first_message)
    late = _by_host(job, path.steps, over_ns) or _by_host(job, every_step, over_ns)
    for host, time_ns in late.items():
        is_late = (job.steps["host"] == host) & (over_ns > 0)
        factor = job.compute_ns[is_late].sum() / max(usual_ns[is_late].sum(), 1)
        detail = f"it computed {factor:.2f} times as long as the median rank"
        yield {
            "part": "straggler",
            "host": host,
            "time_ns": straggling_ns * time_ns / late.total(),
            "detail": detail if usual_ns[is_late].any() else "it computed while most ranks did not",
        }


def _with_shared(waits: Waits, excess_ns: float) -> dict[Place, Wait]:
    """The job's other connections on a sender's link count only as far as the excess needs them."""
    found = waits.found
    lacking_ns = max(excess_ns - sum(wait.time_ns for wait in found.values()), 0)
    shared_ns = sum(wait.time_ns for wait in waits.shared.values())
    for place, wait in waits.shared.items():
        wait.time_ns *= min(lacking_ns / shared_ns, 1)
        if found.setdefault(place, wait) is not wait:
            found[place].time_ns += wait.time_ns
    return found


def _waiting(
    reader: Reader, name: str, job: JobRecord, path: CriticalPath, excess_ns: float
) -> Iterator[Row]:
    waits = Waits(reader, layout := Layout(reader), name, job, path)
    describer, places = Describer(layout, name, waits), Counter[str]()
    found = _with_shared(waits, excess_ns)
    for (part, link), wait in sorted(found.items(), key=lambda item: -item[1].time_ns):
        row: Row = {"part": part, "time_ns": wait.time_ns}
        if link is not None:
            row["from"], row["to"] = waits.traffic.links[link]
        places[part] += 1
        if places[part] <= _NAMED_PLACES:
            row["detail"], rivals, row["rival_jobs"] = describer.words(part, link, wait)
            row["rivals"], row["top_rivals"] = len(rivals), rivals[:_NAMED_RIVALS]
        yield row


def _communicating(
    reader: Reader, name: str, job: JobRecord, path: CriticalPath, excess_ns: float
) -> list[Row]:
    """What the critical path waited for is scaled to the excess, which is less where a shorter wait
    would only have made another path critical."""
    if excess_ns < 1:
        return []
    rows = list(_waiting(reader, name, job, path, excess_ns)) if len(path.messages) else []
    waited_ns = sum(row["time_ns"] for row in rows)
    rounding_ns = _ROUNDING_NS * (len(path.messages) + len(path.steps))
    if waited_ns and excess_ns - waited_ns <= rounding_ns:
        return [row | {"time_ns": row["time_ns"] * excess_ns / waited_ns} for row in rows]
    detail = "waits between hosts, or tasks in a worse order than on the ideal fabric"
    return [*rows, {"part": "unknown", "time_ns": excess_ns - waited_ns, "detail": detail}]


def _gathered(rows: list[Row]) -> list[Row]:
    """The largest first. Each part's smallest places share a row."""
    of_part: dict[str, list[Row]] = defaultdict(list)
    for row in sorted(rows, key=lambda row: -row["time_ns"]):
        of_part[row["part"]].append(row)
    for part, alike in of_part.items():
        if rest := alike[_NAMED_PLACES:]:
            places = ("rank" if part == "straggler" else "link") + "s" * (len(rest) > 1)
            detail, time_ns = f"at {len(rest):,} more {places}", sum(row["time_ns"] for row in rest)
            alike[_NAMED_PLACES:] = [{"part": part, "time_ns": time_ns, "detail": detail}]
    return sorted(
        (row for alike in of_part.values() for row in alike), key=lambda row: -row["time_ns"]
    )


def why_job_is_slow(reader: Reader, name: str) -> pa.Table:
    _check(reader, name)
    job = JobRecord(reader, name)
    path, usual_ns = critical_path(job), usual_compute_ns(job)
    elapsed_ns = job.stop_ns - job.start_ns
    # Each of these has less to wait for than the one before.
    times_ns, last = [float(elapsed_ns)], None
    for steps_ns in (job.compute_ns, usual_ns, 0 * usual_ns):
        is_same = last is not None and np.array_equal(last, steps_ns)
        times_ns.append(
            times_ns[-1] if is_same else min(times_ns[-1], round(ideal_ns(job, steps_ns)))
        )
        last = steps_ns
    network_ns, straggling_ns, compute_ns = -np.diff(times_ns)
    rows = _gathered(
        [
            *_computing(job, path, usual_ns, compute_ns, straggling_ns),
            *_communicating(reader, name, job, path, network_ns),
        ]
    )
    # Rounding the running sum keeps the total.
    excess_ns = elapsed_ns - int(times_ns[-1])
    sums_ns = np.rint(np.cumsum([row["time_ns"] for row in rows])).astype(int)
    whole_ns = np.diff(np.append(sums_ns[:-1].clip(max=excess_ns), excess_ns), prepend=0).tolist()
    shared = {"job": name, "elapsed_ns": elapsed_ns, "ideal_ns": int(times_ns[-1])}
    usual = {"rivals": 0, "top_rivals": [], "rival_jobs": []}
    span = {"since": job.start_ns, "until": job.stop_ns}
    coverage.warn(reader, span, Subject.FLOWS, but="between-hosts")
    return pa.Table.from_pylist(
        [
            usual | row | shared | {"time_ns": time_ns, "share": time_ns / excess_ns}
            for row, time_ns in zip(rows, whole_ns, strict=True)
            if time_ns > 0
        ],
        _SCHEMA,
    )
