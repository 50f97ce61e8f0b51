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
    enabled: bool = True
    """Whether switches keep flowsets and digests. INT and port counters are always on."""
    epoch_ps: Annotated[Time, AfterValidator(_within_limits)] = Field(
        10 * units.MILLISECOND, alias="epoch"
    )
    """The time between two readouts. It should be longer than any packet waits at one hop."""
    flows: PositiveInt | None = Field(None, le=MAX_SKETCH_FLOWS)
    """The flows that one switch must hold in an epoch, by default derived from the traffic. A
    flow's ACKs are a flow too."""
    losses: PositiveInt | None = Field(None, le=MAX_SKETCH_LOSSES)
    """The losses that one direction of a link must hold in an epoch, by default derived from the
    traffic."""
    wide_flows: PositiveInt | None = Field(None, alias="wide-flows", le=MAX_SKETCH_FLOWS)
    """The flows of IPv6 and of tunnels, which have sketches of their own. By default as many as
    `flows`."""
    wide_losses: PositiveInt | None = Field(None, alias="wide-losses", le=MAX_SKETCH_LOSSES)
    """The losses of those flows, by default as many as `losses`."""
    failure_rate: float = Field(1e-4, alias="failure-rate", ge=1e-9, le=0.5)
    """How often a sketch that holds just that much may fail to decode."""
    # Unset by default, so that a scenario without them keeps its name in a sweep's folder.
    decode: Literal["net", "single"] | None = None
    """`net`, the default, lets neighbours' flowsets help decode an overloaded one. `single` does
    not."""
    digests: bool | None = None
    """With `off`, switches keep only flowsets, and losses come from counters."""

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
