"""How long an epoch is, and what the sketches must hold in one."""

from collections.abc import Mapping
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, PositiveInt, ValidationError

from hopscope.errors import InputError
from hopscope.model import units
from hopscope.model.documents import Section, Time, first_problem

MAX_SKETCH_FLOWS = 16_000_000
MAX_SKETCH_LOSSES = 4_000_000


def _within_limits(epoch_ps: int) -> int:
    if not units.MICROSECOND <= epoch_ps <= 3600 * units.SECOND or epoch_ps % units.NANOSECOND:
        raise ValueError("an epoch lasts from 1us to 1h, in whole nanoseconds")
    return epoch_ps


class Telemetry(Section):
    enabled: bool = True  # flowsets and digests; INT and port counters are always on
    epoch_ps: Annotated[Time, AfterValidator(_within_limits)] = Field(
        10 * units.MILLISECOND, alias="epoch"
    )
    flows: PositiveInt | None = Field(None, le=MAX_SKETCH_FLOWS)  # at one switch
    losses: PositiveInt | None = Field(None, le=MAX_SKETCH_LOSSES)  # on one link, one way
    # How often a sketch that holds just that much may fail to decode.
    failure_rate: float = Field(1e-4, alias="failure-rate", ge=1e-9, le=0.5)
    # Unset by default, so that a scenario without them keeps its name in a sweep's folder.
    decode: Literal["net", "single"] | None = None
    digests: bool | None = None

    @property
    def has_digests(self) -> bool:
        return self.enabled and self.digests is not False

    @property
    def decodes_network_wide(self) -> bool:
        return self.decode != "single"

    @property
    def epoch_ns(self) -> int:
        return self.epoch_ps // units.NANOSECOND


def parse_telemetry(settings: Mapping[str, object]) -> Telemetry:
    """From a function's arguments. Raises `InputError`."""
    try:
        return Telemetry.model_validate(settings)
    except ValidationError as error:
        raise InputError(first_problem(error, settings)[1]) from None
