"""One end's view of one direction of a TCP connection, with sequence numbers that do not wrap."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hopscope.analyse.rerun.running import Trace, Trait, has

FIN, SYN, RESET = 1, 2, 4


def _unwrapped(numbers: NDArray[Any], origin: int) -> NDArray[np.int64]:
    steps = np.diff(numbers, prepend=origin)
    return np.asarray(np.cumsum((steps + 2**31) % 2**32 - 2**31), np.int64)


@dataclass(frozen=True)
class View:
    """Each array has a value for each row of the trace."""

    rows: NDArray[Any]
    time_ns: NDArray[np.int64]
    is_data: NDArray[np.bool_]  # It goes the data's way, and takes sequence numbers.
    is_ack: NDArray[np.bool_]  # It goes the other way.
    seq: NDArray[np.int64]  # of data, from the first that the sender's record has
    end: NDArray[np.int64]
    ack: NDArray[np.int64]

    @classmethod
    def of(cls, trace: Trace, is_sender: bool, origin: int) -> "View":
        rows = trace.rows
        forward = has(rows, Trait.IS_ARRIVAL) != is_sender
        length = rows["payload_bytes"] + (rows["flags"] & SYN != 0) + (rows["flags"] & FIN != 0)
        is_data, is_ack = forward & (length > 0), ~forward & (rows["ack"] >= 0)
        is_ack &= rows["flags"] & RESET == 0
        seq, ack = np.zeros((2, len(rows)), np.int64)
        seq[is_data] = _unwrapped(rows["seq"][is_data], origin)
        ack[is_ack] = _unwrapped(rows["ack"][is_ack], origin)
        times = np.maximum.accumulate(rows["time_ns"])
        return cls(rows, times, is_data, is_ack, seq, seq + length, ack)

    def covering(self, seq: int) -> NDArray[Any]:
        """The places of the packets that carry this byte."""
        return np.flatnonzero(self.is_data & (self.seq <= seq) & (seq < self.end))
