"""What our packets take on the wire, in bytes. docs/wire-format.md has the headers."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hopscope.model import units
from hopscope.model.flows import Ints

Floats = NDArray[np.float64]

FRAMING = 24  # preamble, FCS and the gap between frames
ETHERNET = 14
TAG = 12
INT_HEADER = 4
INT_HOP = 8
MAX_INT_HOPS = 15
_ROCE = 8 + 12 + 4  # UDP, BTH, ICRC
_TCP = 20
_RETH = 16
_AETH = 4
_SACK = 8
USUAL_MTU = 1500


class Charges(NamedTuple):
    """What the simulator takes frames to occupy, in place of their lengths. 0 keeps the length."""

    header_bytes: int = 0  # beyond a packet's payload
    ack_bytes: int = 0
    pause_bytes: int = 0


class PathCosts(NamedTuple):
    """For each flow, in picoseconds. The round trip is its slowest path's, the rest the best's."""

    delay: Floats
    byte: Floats  # on all the links together
    bottleneck_byte: Floats
    round_trip: Floats
    exit_byte: Floats  # on the last link


@dataclass(frozen=True)
class WireSizes:
    payload_bytes: int
    tagged: bool  # on every link
    uses_int: bool
    framing_bytes: int = FRAMING
    ipv6: bool = False
    has_sack: bool = field(default=False, kw_only=True)

    @property
    def _ip_bytes(self) -> int:
        return 40 if self.ipv6 else 20

    @property
    def longest_packet_bytes(self) -> int:
        """That a host's transport sends."""
        return self.payload_bytes + self._ip_bytes + _ROCE + _RETH + INT_HEADER

    @property
    def link_overhead_bytes(self) -> int:
        """Beyond the IP length that the sender writes."""
        return self.framing_bytes + ETHERNET + TAG * self.tagged

    @property
    def _overhead_bytes(self) -> int:
        return self.link_overhead_bytes + self._ip_bytes + _ROCE + INT_HEADER * self.uses_int

    @property
    def data_bytes(self) -> int:
        """A full packet in the middle of a message, before any switch has stamped it."""
        return self.payload_bytes + self._overhead_bytes

    @property
    def ack_bytes(self) -> int:
        return self._overhead_bytes + _AETH + _SACK * self.has_sack

    @property
    def host_mtu_bytes(self) -> int:
        return max(self.longest_packet_bytes, USUAL_MTU)

    @property
    def mtu_bytes(self) -> int:
        """The fabric's: the hosts', with a tag and a full set of INT records."""
        return self.host_mtu_bytes + TAG + MAX_INT_HOPS * INT_HOP

    @property
    def longest_frame_bytes(self) -> int:
        return self.mtu_bytes + ETHERNET + self.framing_bytes

    @property
    def charges(self) -> Charges:
        return Charges()

    def flow_bytes(self, size_bytes: Ints) -> tuple[Ints, Ints, Ints]:
        """Of all a flow's packets, of its first, and of its last."""
        full = (size_bytes - 1) // self.payload_bytes
        tail = (size_bytes - full * self.payload_bytes + 3) // 4 * 4 + self._overhead_bytes
        total = full * self.data_bytes + tail + _RETH
        return total, np.minimum(total, self.data_bytes + _RETH), np.where(full == 0, total, tail)

    def round_trip_ps(self, rate_bps: Ints, delay_ps: Ints) -> Floats:
        """Of a full packet and its ACK, over each of these links."""
        byte_ps = 8 * units.SECOND / rate_bps
        return np.asarray(2 * delay_ps + (self.data_bytes + self.ack_bytes) * byte_ps)

    def handshake_ps(self, path: PathCosts) -> Floats:
        return np.zeros_like(path.delay)

    def ideal_fct_ps(self, size_bytes: Ints, path: PathCosts) -> Floats:
        total, first, last = self.flow_bytes(size_bytes)
        full = np.where(total > first + last, self.data_bytes, first)
        # Store and forward: one packet crosses every link, those before it pass the bottleneck, and
        # those after it the last link. That holds for any packet, and one of these three is tight.
        forward = np.max(
            [
                first * path.byte + (total - first) * path.exit_byte,
                np.maximum(total - full - last, 0) * path.bottleneck_byte
                + full * path.byte
                + np.minimum(last, total - full) * path.exit_byte,
                (total - last) * path.bottleneck_byte + last * path.byte,
            ],
            axis=0,
        )
        return np.asarray(
            self.handshake_ps(path) + 2 * path.delay + forward + self.ack_bytes * path.byte
        )


@dataclass(frozen=True)
class TcpSizes(WireSizes):
    """Segments without options. A flow starts with a handshake."""

    @property
    def _overhead_bytes(self) -> int:
        return self.link_overhead_bytes + self._ip_bytes + _TCP

    @property
    def ack_bytes(self) -> int:
        return self._overhead_bytes

    def flow_bytes(self, size_bytes: Ints) -> tuple[Ints, Ints, Ints]:
        full = (size_bytes - 1) // self.payload_bytes
        tail = size_bytes - full * self.payload_bytes + self._overhead_bytes
        total = full * self.data_bytes + tail
        return total, np.minimum(total, self.data_bytes), tail

    def handshake_ps(self, path: PathCosts) -> Floats:
        return np.asarray(2 * (path.delay + self.ack_bytes * path.byte))
