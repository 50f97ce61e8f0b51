"""Hosts that run ns-3's own TCP, in place of our transport."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from hopscope.model import units
from hopscope.model.documents import Section, Time, short_for

TCP_PORT = 5001  # that receivers listen on, as in sim/helper/tcp_sockets.h


class Tcp(Section):
    name: Literal["dctcp", "cubic", "newreno"] = "dctcp"
    """`dctcp`, `cubic` or `newreno`."""
    min_rto_ps: Time = Field(
        10 * units.MILLISECOND, alias="min-rto", ge=10 * units.MICROSECOND, le=60 * units.SECOND
    )
    """The shortest retransmission timeout."""
    ack_delay_ps: Time | None = Field(None, alias="ack-delay", gt=0, le=60 * units.SECOND)
    """How long a receiver holds an ACK back, while it has fewer packets than `ack-interval`. By
    default it is a twentieth of `min-rto`."""
    dupacks: int = Field(3, ge=1, le=1000)
    """The duplicate ACKs after which a sender sends a packet again."""

    @property
    def scheme(self) -> str:
        """The one of ours that asks the same of the switches."""
        return "dctcp" if self.name == "dctcp" else "none"


TcpSetting = Annotated[
    Tcp,
    short_for("name"),
    BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value),
]
