"""How long a job would take on an ideal fabric: one in which each message has its ideal time, and
shares nothing but its sender's link, with the job's other messages."""

import numpy as np
from numpy.typing import NDArray

from hopscope.analyse.jobs.record import JobRecord
from hopscope.model.flows import NONE
from hopscope.system import _native


def ideal_ns(job: JobRecord, compute_ns: NDArray[np.float64]) -> float:
    """If its steps took so long. What waited for nothing within the job starts when it did."""
    steps, messages, none = job.steps, job.messages, np.zeros(job.first_message)
    needed = np.bincount(job.waiting, minlength=len(job.ready_ns))
    needed[: job.first_message] = np.minimum(needed[: job.first_message], steps["needed"])
    return _native.ideal_end(
        needed,
        np.where(needed, 0, job.ready_ns - job.start_ns),
        np.append(compute_ns, messages["sending_ns"]),
        np.append(steps["processor"], steps["processor"].max(initial=0) + messages["connection"]),
        np.append(np.full(job.first_message, NONE), messages["nic"]),
        np.append(none, messages["until_arrival_ns"]),
        np.append(none, messages["until_ack_ns"]),
        job.awaited,
        job.waiting,
    )


def usual_compute_ns(job: JobRecord) -> NDArray[np.float64]:
    """The steps' times, if no rank computed for longer in an iteration than the median rank."""
    steps, compute_ns = job.steps, job.compute_ns
    hosts = np.unique(steps["host"], return_inverse=True)[1]
    rounds = np.unique(steps["item"] << 32 | steps["iteration"], return_inverse=True)[1]
    turns, turn_of = np.unique(rounds << 32 | hosts, return_inverse=True)  # of a rank in a round
    totals_ns, round_of = np.bincount(turn_of, compute_ns, len(turns)), turns >> 32
    first, end = (np.searchsorted(round_of, round_of, side) for side in ("left", "right"))
    median_ns = totals_ns[np.lexsort((totals_ns, round_of))][(first + end - 1) // 2]
    return np.asarray(compute_ns * np.minimum(median_ns / np.maximum(totals_ns, 1), 1)[turn_of])
