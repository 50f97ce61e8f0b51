"""Decodes one flowset, and says how far the result can be trusted."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hopscope import _native
from hopscope.model.records import UNKNOWN, Status
from hopscope.model.snapshot import FLOW_KEY, Flowset, unpack


@dataclass(frozen=True)
class DecodedFlows:
    """Every flow here was at the switch. Its counters are true, or `UNKNOWN`."""

    columns: dict[str, NDArray[Any]]  # the key's fields, `packets` and `bytes`
    held: int  # the flows that the flowset took in; its filter may have hidden more
    status: Status


def decode_flowset(flowset: Flowset) -> DecodedFlows:
    layout = flowset.layout
    rows, held, _, balanced = _native.decode_flowset(layout, flowset.table, flowset.filter)
    packets, size = rows[:, 2].astype(np.int64), rows[:, 3].astype(np.int64)
    if not balanced:
        packets[:] = size[:] = UNKNOWN
    if layout.byte_bits < 64:
        size[packets >= 2**layout.byte_bits // layout.max_packet_bytes] = UNKNOWN
    columns = {**unpack(rows, FLOW_KEY), "packets": packets, "bytes": size}
    return DecodedFlows(columns, held, Status.COMPLETE if balanced else Status.PARTIAL)
