"""One finished job as its hosts logged it: its steps and messages, and what each waited for."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hopscope.model.flows import NONE, Event, Ints
from hopscope.store.reader import Reader

Columns = dict[str, NDArray[Any]]

_STEPS = """
    SELECT step, item, iteration, coalesce(host, '') AS host, needed, ready_ns, start_ns, stop_ns,
           if(processor IS NULL, -1,
              dense_rank() OVER (ORDER BY item, host, processor)) AS processor
    FROM job_steps WHERE job = $job ORDER BY step
"""
_MESSAGES = """
    SELECT id, src, dst, sport, start_ns, start_ns + elapsed_ns AS stop_ns, resent_packets,
           coalesce(step, -1) AS step, coalesce(arrival_ns, -1) AS arrival_ns,
           dense_rank() OVER (ORDER BY connection) AS connection,
           dense_rank() OVER (ORDER BY src, port) AS nic,
           sending_ns, greatest(ideal_fct_ns - sending_ns, 0) AS until_ack_ns,
           greatest(until_ack_ns - return_ns, 0) AS until_arrival_ns,
           coalesce(COLUMNS(['recovery_ns', 'limited_ns', 'held_ns']), 0)
    FROM job_transfers JOIN transfers USING (id) JOIN transfer_ends USING (id)
    JOIN job_messages USING (id) LEFT JOIN transfer_delays USING (id)
    WHERE job = $job ORDER BY id
"""
_WAITS = f"""
    SELECT step, list_position({[event.name.lower() for event in Event]}, event) - 1 AS event,
           source
    FROM job_waits SEMI JOIN (FROM job_steps WHERE job = $job) USING (step) ORDER BY ALL
"""


def columns_of(table: pa.Table) -> Columns:
    return {name: table[name].to_numpy() for name in table.column_names}


class JobRecord:
    """Its tasks are its steps, and then its messages. Task t has the events 2t and 2t + 1: a step's
    start and stop, or a message's arrival and last ACK."""

    def __init__(self, reader: Reader, job: str) -> None:
        self.steps, self.messages, waits = (
            columns_of(reader.query(sql, {"job": job})) for sql in (_STEPS, _MESSAGES, _WAITS)
        )
        steps, messages = self.steps, self.messages
        self.first_message = first = len(steps["step"])
        source = np.where(
            waits["event"] >= Event.ACK,
            first + np.searchsorted(messages["id"], waits["source"]),
            np.searchsorted(steps["step"], waits["source"]),
        )
        gated = np.flatnonzero(messages["step"] != NONE)
        # Pairs of a task and an event that it waits for, by task.
        self.waiting: Ints = np.append(np.searchsorted(steps["step"], waits["step"]), first + gated)
        self.awaited: Ints = np.append(
            2 * source + np.isin(waits["event"], (Event.STOP, Event.ACK)),
            2 * np.searchsorted(steps["step"], messages["step"][gated]) + 1,
        )
        self.ready_ns = np.append(steps["ready_ns"], messages["start_ns"]).astype(float)
        self.event_ns = np.array(
            [
                np.append(steps["start_ns"], messages["arrival_ns"]),
                np.append(steps["stop_ns"], messages["stop_ns"]),
            ]
        ).T.ravel()
        self.start_ns, self.stop_ns = int(self.ready_ns.min()), int(np.ceil(self.event_ns.max()))

    @property
    def compute_ns(self) -> NDArray[np.float64]:
        """By step."""
        return np.asarray(self.steps["stop_ns"] - self.steps["start_ns"], float)
