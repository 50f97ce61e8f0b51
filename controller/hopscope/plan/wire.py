"""What our packets take on the wire, in bytes. docs/wire-format.md has the headers."""

from dataclasses import dataclass

import numpy as np

from hopscope.model.traffic import Ints

FRAMING = 24  # preamble, FCS and the gap between frames
ETHERNET = 14
TAG = 12
INT_HEADER = 4
INT_HOP = 8
MAX_INT_HOPS = 15
_ROCE = 20 + 8 + 12 + 4  # IP, UDP, BTH, ICRC
_RETH = 16
_AETH = 4
USUAL_MTU = 1500


@dataclass(frozen=True)
class WireSizes:
    payload_bytes: int
    tagged: bool  # on every link
    uses_int: bool
    framing_bytes: int = FRAMING

    @property
    def link_overhead_bytes(self) -> int:
        """Beyond the IP length that the sender writes."""
        return self.framing_bytes + ETHERNET + TAG * self.tagged

    @property
    def _overhead_bytes(self) -> int:
        return self.link_overhead_bytes + _ROCE + INT_HEADER * self.uses_int

    @property
    def data_bytes(self) -> int:
        """A full packet in the middle of a message, before any switch has stamped it."""
        return self.payload_bytes + self._overhead_bytes

    @property
    def ack_bytes(self) -> int:
        return self._overhead_bytes + _AETH

    @property
    def mtu_bytes(self) -> int:
        """The fabric's: the hosts', with a tag and a full set of INT records."""
        own = self.payload_bytes + _ROCE + _RETH + INT_HEADER
        return max(own, USUAL_MTU) + TAG + MAX_INT_HOPS * INT_HOP

    @property
    def longest_frame_bytes(self) -> int:
        return self.mtu_bytes + ETHERNET + self.framing_bytes

    def flow_bytes(self, size_bytes: Ints) -> tuple[Ints, Ints, Ints]:
        """Of all a flow's packets, of its first, and of its last."""
        full = (size_bytes - 1) // self.payload_bytes
        tail = (size_bytes - full * self.payload_bytes + 3) // 4 * 4 + self._overhead_bytes
        total = full * self.data_bytes + tail + _RETH
        return total, np.minimum(total, self.data_bytes + _RETH), np.where(full == 0, total, tail)
