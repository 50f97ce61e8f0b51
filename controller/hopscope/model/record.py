"""Whether hosts record their connections, to run them again. See docs/rerun.md."""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from hopscope.errors import InputError
from hopscope.model import units
from hopscope.model.documents import Section, Time, short_for

_LEAST_WITHIN_PS, _MOST_WITHIN_PS = 10 * units.NANOSECOND, units.SECOND


class Record(Section):
    enabled: bool = True
    """Whether the hosts record their connections."""
    within_ps: Time = Field(
        5 * units.MICROSECOND, alias="within", ge=_LEAST_WITHIN_PS, le=_MOST_WITHIN_PS
    )
    """The time at which a packet was sent comes back with at most this error."""

    @property
    def within_ns(self) -> int:
        """0 stands for no record."""
        return self.within_ps // units.NANOSECOND * self.enabled


class FabricRecord(Record):
    folder: Path = Path("records")  # Each agent makes a run in it.


def within_ns(text: str) -> int:
    """From an argument. Raises `InputError`."""
    try:
        time_ps = units.parse_time(text)
    except ValueError as error:
        raise InputError(f"within: {error}") from None
    if not _LEAST_WITHIN_PS <= time_ps <= _MOST_WITHIN_PS:
        raise InputError(f"within: {text} is not between 10ns and 1s")
    return time_ps // units.NANOSECOND


RecordSetting = Annotated[Record, short_for("enabled")]
FabricRecordSetting = Annotated[FabricRecord, short_for("enabled")]
