"""How a fabric marks, pauses and drops, and how its hosts recover from a loss."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PositiveInt, model_validator

from hopscope.model import units
from hopscope.model.documents import Rate, Section, Size, Time, WrongAt, short_for


class EcnRamp(Section):
    """With a `rate`, it is for ports of that rate, and is scaled for the others."""

    rate_bps: Rate | None = Field(None, alias="rate", gt=0)
    min_bytes: Size = Field(alias="kmin", lt=2**32)
    max_bytes: Size = Field(alias="kmax", lt=2**32)
    chance: float = Field(1.0, alias="pmax", ge=0, le=1)  # at `kmax`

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

    pause: float = Field(0.125, gt=0, le=1024)  # of an ingress port, with PFC
    queue: float = Field(1.0, gt=0, le=1024)  # of a queue, without


class Recovery(Section):
    name: Literal["go-back-n", "irn"] = "go-back-n"
    ack_interval: PositiveInt = Field(1, alias="ack-interval", le=10**6)
    chunk_packets: PositiveInt = Field(1, alias="chunk", le=10**6)
    queueing_ps: Time | None = Field(None, alias="queueing", le=3600 * units.SECOND)

    @property
    def selective(self) -> bool:
        return self.name == "irn"


RecoverySetting = Annotated[
    Recovery,
    short_for("name"),
    BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value),
]
