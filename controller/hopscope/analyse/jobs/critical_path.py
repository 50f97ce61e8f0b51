"""The chain of steps and messages by which a job ended when it did."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hopscope.analyse.jobs.record import JobRecord
from hopscope.model.flows import NONE, Ints

_ROUNDING_NS = 2


class CriticalPath(NamedTuple):
    """In order of time. A message is on it from its start until `stop_ns`: its arrival, its last
    ACK, or the start of the next one on its connection."""

    steps: Ints
    messages: Ints
    stop_ns: NDArray[np.float64]
    latency_ns: NDArray[np.float64]  # what the ideal fabric adds to its time on the sender's link


def _previous(queues: Ints, *times: NDArray[np.generic]) -> Ints:
    """The one ahead of each in its queue, or `NONE`."""
    order, found = np.lexsort((*times[::-1], queues)), np.full(len(queues), NONE)
    follows = (queues[order][1:] == queues[order][:-1]) & (queues[order][1:] != NONE)
    found[order[1:][follows]] = order[:-1][follows]
    return found


def critical_path(job: JobRecord) -> CriticalPath:
    s, m, first = job.steps, job.messages, job.first_message
    on_processor = _previous(s["processor"], s["start_ns"], s["stop_ns"], s["ready_ns"])
    on_connection = _previous(m["connection"], m["start_ns"], m["stop_ns"])
    bounds = np.searchsorted(job.waiting, np.arange(len(job.ready_ns) + 1))
    steps, messages, seen = [], [], set()

    def last_awaited(task: int) -> int:
        """The event that made it ready."""
        events = job.awaited[bounds[task] : bounds[task + 1]]
        times = job.event_ns[events]
        is_in_time = (times >= 0) & (times <= job.ready_ns[task] + _ROUNDING_NS)
        return int(events[np.argmax(np.where(is_in_time, times, -1))]) if is_in_time.any() else NONE

    event = int(np.argmax(job.event_ns))
    next_start_ns = None  # of the message behind this one, if the path goes on by their connection
    while event != NONE and event not in seen:
        seen.add(event)
        task, is_end = divmod(event, 2)
        before = last_awaited(task)
        if task < first:
            steps += [task] * is_end
            if s["start_ns"][task] > s["ready_ns"][task] and on_processor[task] != NONE:
                before = 2 * on_processor[task] + 1
        else:
            number, latency = task - first, "until_ack_ns" if is_end else "until_arrival_ns"
            if next_start_ns is None:
                messages.append((number, job.event_ns[event], m[latency][number]))
            else:
                messages.append((number, next_start_ns, 0))
            ahead, start_ns, next_start_ns = on_connection[number], m["start_ns"][number], None
            is_late = before == NONE or start_ns > job.event_ns[before] + _ROUNDING_NS
            if is_late and ahead != NONE and m["stop_ns"][ahead] > start_ns:
                before, next_start_ns = 2 * (first + ahead) + 1, start_ns
        event = before
    numbers, stop_ns, latency_ns = np.array(messages[::-1], float).reshape(-1, 3).T
    return CriticalPath(
        np.array(steps[::-1], np.int64), numbers.astype(np.int64), stop_ns, latency_ns
    )
