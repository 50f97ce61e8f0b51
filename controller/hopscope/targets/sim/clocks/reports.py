"""What the simulated devices report of their clocks. The other end is sim/helper/clocks.h."""

from collections.abc import Iterator
from enum import IntEnum, IntFlag
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hopscope.model import units
from hopscope.model.records import UNKNOWN, Rows
from hopscope.targets.sim.process import Reply


class What(IntEnum):
    ELECTED = 3
    TIMED_OUT = 4
    INVALID = 5
    EVICTED = 6
    CARRIER_LOST = 100
    CARRIER_BACK = 101


class Flag(IntFlag):
    PROTECTED = 1
    CUT_OFF = 2
    ON_BACKUP = 4
    EVICTED = 8
    UNENDED = 16
    DISPUTES = 32

    def among(self, flags: NDArray[np.int64]) -> NDArray[np.bool_]:
        return np.asarray(flags & self.value != 0)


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


def notices(reply: Reply) -> list[Notice]:
    rows = reply.table("clock_notices", 7).T.tolist()
    return [
        Notice(time_ps, node, What(what), port, root, bool(gross), synced_ps)
        for time_ps, node, what, port, root, gross, synced_ps in rows
    ]


def resumptions(reply: Reply) -> list[tuple[int, int]]:
    """The nodes whose outages have ended, and when."""
    node, _, stop_ps, _, flags = reply.table("clock_outages", 5)
    ended = ~Flag.UNENDED.among(flags)
    return list(zip(node[ended].tolist(), stop_ps[ended].tolist(), strict=True))


def event_rows(events: list[Notice]) -> Rows:
    return Rows(
        "clock_events",
        {
            "time_ns": [nearest_ns(own.time_ps) for own in events],
            "node": [own.node for own in events],
            "event": [own.what.name.lower().replace("_", "-") for own in events],
            "port": [own.port for own in events],
        },
    )


def _bounds_ns(picoseconds: NDArray[np.int64]) -> NDArray[np.float64]:
    return np.where(picoseconds == UNKNOWN, np.nan, picoseconds / units.NANOSECOND)


def measurement_rows(reply: Reply, nodes: int) -> Iterator[Rows]:
    time_ps, node, root, depth, now, worst, flags = reply.table("clock_samples", 7)
    yield Rows(
        "clock_samples",
        {
            "time_ns": nearest_ns(time_ps),
            "node": node,
            "root": np.where(root < nodes, root, UNKNOWN),
            "depth": np.where(root < nodes, depth, UNKNOWN),
            "epsilon_ns": _bounds_ns(now),
            "most_epsilon_ns": _bounds_ns(worst),
            "protected": Flag.PROTECTED.among(flags),
            "on_backup": Flag.ON_BACKUP.among(flags),
            "cut_off": Flag.CUT_OFF.among(flags),
        },
    )
    node, start_ps, stop_ps, worst, flags = reply.table("clock_outages", 5)
    endings = [own.among(flags) for own in (Flag.UNENDED, Flag.ON_BACKUP)]
    yield Rows(
        "clock_outages",
        {
            "node": node,
            "start_ns": nearest_ns(start_ps),
            "stop_ns": nearest_ns(stop_ps),
            "most_epsilon_ns": _bounds_ns(worst),
            "protected": Flag.PROTECTED.among(flags),
            "cut_off": Flag.CUT_OFF.among(flags),
            "ended_by": np.select(endings, ["nothing", "backup"], "parent").tolist(),
        },
    )
    time_ps, node, before, after, correction_ps = reply.table("clock_syncs", 5)
    yield Rows(
        "clock_syncs",
        {
            "time_ns": nearest_ns(time_ps),
            "node": node,
            "before_ns": _bounds_ns(before),
            "after_ns": _bounds_ns(after),
            "correction_ns": correction_ps / units.NANOSECOND,
        },
    )
