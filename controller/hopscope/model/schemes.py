"""Congestion control as a scenario names it. The schemes themselves are in nic/core/congestion."""

from enum import IntEnum
from typing import Annotated, ClassVar

from pydantic import BeforeValidator, Field, NonNegativeInt

from hopscope.model import units
from hopscope.model.choices import Choice, catalog
from hopscope.model.documents import Size, Time


class Signal(IntEnum):
    """What a scheme asks of the switches, as in nic/core/congestion/scheme.h."""

    NONE = 0
    ECN = 1
    ECN_STEP = 2
    ECN_SHALLOW = 3
    INT = 4
    INT_ARRIVALS = 5
    PINT = 6

    @property
    def is_marks(self) -> bool:
        return Signal.ECN <= self <= Signal.ECN_SHALLOW

    @property
    def in_band(self) -> bool:
        """Packets have an INT header."""
        return self >= Signal.INT

    @property
    def has_records(self) -> bool:
        return self in (Signal.INT, Signal.INT_ARRIVALS)


SCHEMES = catalog("scheme")


class CongestionControl(Choice):
    """Any scheme takes HPCC's four parameters. Its own are the other keys."""

    kind: ClassVar[str] = "scheme"

    name: str = "hpcc"
    eta: float = Field(0.95, gt=0, le=1)
    base_rtt_ps: Time | None = Field(None, alias="base-rtt", gt=0, le=100 * units.SECOND)  # T
    additive_bytes: Size | None = Field(None, alias="w-ai", le=10**9)
    max_stage: NonNegativeInt = Field(0, alias="max-stage", le=1000)

    @property
    def signal(self) -> Signal:
        return Signal(self.entry.signal)

    @property
    def is_timely(self) -> bool:
        return self.name.startswith("timely")


Scheme = Annotated[CongestionControl, BeforeValidator(CongestionControl.expanded)]
