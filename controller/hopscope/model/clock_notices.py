"""What a device that runs Sundial tells its controller. The numbers are sim/helper/clocks.h's."""

from enum import IntEnum
from typing import Any, NamedTuple

from hopscope.model import units


class What(IntEnum):
    ELECTED = 3
    TIMED_OUT = 4
    INVALID = 5
    EVICTED = 6
    CARRIER_LOST = 100
    CARRIER_BACK = 101


class Notice(NamedTuple):
    time_ps: int
    node: int
    what: What
    port: int  # of a carrier
    root: int  # that the node follows
    gross: bool  # of an invalid message: it was far off, and not a little
    synced_ps: int  # when it last took a message

    @property
    def is_complaint(self) -> bool:
        return self.what in (What.INVALID, What.EVICTED)


def nearest_ns(time_ps: Any) -> Any:
    """A fault is planted a picosecond before its time."""
    return (time_ps + units.NANOSECOND // 2) // units.NANOSECOND
