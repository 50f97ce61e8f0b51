"""Two switches on a bench, the one behind the other, for trying sketches out on made-up flows."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hopscope.model.snapshot import DigestLayout, FlowsetLayout, Snapshot
from hopscope.plan.nodes import MeterKind, MeterPlan, NodePlan
from hopscope.targets.v1model.driver import DirectDriver
from hopscope.targets.v1model.native import NativeDevice

IN, OUT = 0, 1
_TAGGED_BYTES = 14 + 20 + 12 + 20
_HEADERS = np.dtype(
    {
        "names": ["kind", "length", "ttl", "proto", "src", "dst", "sport", "dport"],
        "formats": [">u4", ">u2", "u1", "u1", ">u4", ">u4", ">u2", ">u2"],
        "offsets": [12, 16, 22, 23, 26, 30, 34, 36],
        "itemsize": 14 + 20 + 20,
    }
)

Frames = tuple[NDArray[np.uint8], NDArray[np.uint32]]  # their first bytes, and their lengths


def frames(five_tuples: Mapping[str, Any], ip_bytes: Any = 64) -> Frames:
    headers = np.zeros(len(five_tuples["src"]), _HEADERS)
    headers["kind"], headers["ttl"], headers["length"] = 0x0800_4500, 64, ip_bytes
    for name in ("src", "dst", "proto", "sport", "dport"):
        headers[name] = five_tuples[name]
    return headers.view(np.uint8).reshape(-1, _HEADERS.itemsize), headers["length"].astype(
        np.uint32
    ) + 14


def numbered_flows(numbers: NDArray[np.int64]) -> dict[str, Any]:
    """Their addresses and ports count upward, which is the hardest on a weak hash."""
    hosts = {"src": 10 << 24 | numbers % 251, "dst": 11 << 24 | numbers // 251 >> 14}
    return hosts | {"proto": 6, "sport": 1024 + (numbers // 251 & 2**14 - 1), "dport": 80}


class BenchSwitch(NativeDevice):
    """It bridges from `IN` to `OUT`. A `first` one meters its way out, and a second its way in."""

    def __init__(
        self, flowset: FlowsetLayout | None, digest: DigestLayout | None = None, first: bool = True
    ) -> None:
        meter = (
            MeterPlan(MeterKind.UPSTREAM, OUT, 0)
            if first
            else MeterPlan(MeterKind.DOWNSTREAM, IN, 0)
        )
        planned = NodePlan("bench", True, (IN, OUT), flowset=flowset, digest=digest)
        planned.meters += [meter] if digest else []
        planned.bridge_to(OUT)
        super().__init__(planned)
        self._driver = DirectDriver(self, planned)

    def send(self, sent: Frames) -> Frames:
        """Gives them as they left, with a tag if it meters them. Dropped ones are left out."""
        headers, lengths = sent
        ports, left = self.pipeline.process_many(headers, lengths, IN, 0, _TAGGED_BYTES)
        ip_bytes = left[:, 16].astype(np.uint32) << 8 | left[:, 17]
        return left[ports == OUT], ip_bytes[ports == OUT] + 14

    def take(self) -> Snapshot:
        """And clears its sketches."""
        return self._driver.read_out(0, 0, 0)
