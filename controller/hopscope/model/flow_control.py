"""How a fabric marks, pauses and drops, and how its hosts recover from a loss."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BeforeValidator, Field, PositiveInt, model_validator

from hopscope.model import units
from hopscope.model.documents import Rate, Section, Size, Time, WrongAt, short_for


class EcnRamp(Section):
    """With a `rate`, it is for ports of that rate, and is scaled for the others."""

    rate_bps: Rate | None = Field(None, alias="rate", gt=0)
    """The port rate that these thresholds are for. They are scaled for other rates."""
    min_bytes: Size = Field(alias="kmin", lt=2**32)
    """No packet is marked up to this queue depth."""
    max_bytes: Size = Field(alias="kmax", lt=2**32)
    """Every packet is marked above this depth."""
    chance: float = Field(1.0, alias="pmax", ge=0, le=1)
    """The chance of a mark at `kmax`. It rises evenly from 0 at `kmin`."""

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.max_bytes < self.min_bytes:
            raise WrongAt(("kmax",), "it is below kmin")
        return self


def _ramps(value: Any) -> Any:
    if str(value).lower() in ("off", "false", "no"):
        return ()
    return [value] if isinstance(value, Mapping) else value


# None leaves it to the scheme.
Ecn = Annotated[tuple[EcnRamp, ...] | None, BeforeValidator(_ramps)]


class Thresholds(Section):
    """Multiples of the buffer that is still free."""

    pause: float = Field(0.125, gt=0, le=1024)
    """With PFC, one priority of an ingress port pauses its peer when it holds this multiple of the
    free buffer."""
    queue: float = Field(1.0, gt=0, le=1024)
    """Without PFC, a queue drops when it holds this multiple of the free buffer."""


class Trim(Section):
    enabled: bool = True
    """Whether a full queue sends a packet's header on."""
    depth_bytes: Size | None = Field(None, alias="depth", ge=2000, lt=2**32)
    """The queue that counts as full. By default it is what the port sends in one base round
    trip."""


TrimSetting = Annotated[Trim, short_for("enabled")]
RecoveryName = Literal["go-back-n", "irn", "sack"]
RECOVERIES = get_args(RecoveryName)  # in the order of nic/core/sender.h


class Recovery(Section):
    name: RecoveryName | None = None
    """`go-back-n` sends everything again from a lost packet on. `irn` sends only the lost packets,
    and keeps at most its path's bandwidth-delay product in flight. `sack` has selective
    acknowledgements, and takes packets in any order. The default is `sack` with `trim` or with a
    `balance` that reorders, and otherwise `go-back-n`."""
    ack_interval: PositiveInt = Field(1, alias="ack-interval", le=10**6)
    """The packets for each ACK. A packet that ends a message or fills the window is acknowledged
    too."""
    chunk_packets: PositiveInt = Field(1, alias="chunk", le=10**6)
    """After a NAK, go-back-N starts again at a multiple of this many packets."""
    queueing_ps: Time | None = Field(None, alias="queueing", le=3600 * units.SECOND)
    """A time to add to the measured retransmission timeout. Without PFC it is added only while more
    than 3 packets are in flight."""
    reordering_ps: Time | None = Field(None, alias="reordering", le=3600 * units.SECOND)
    """With `sack`, the least time by which a packet may be overtaken before it counts as lost. By
    default it is a base round trip and the time that a full queue takes."""


RecoverySetting = Annotated[
    Recovery,
    short_for("name"),
    BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value),
]
