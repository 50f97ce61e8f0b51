"""What the simulated devices report of their clocks. The other end is sim/helper/clocks.h."""

from collections.abc import Iterator
from enum import IntFlag

import numpy as np
from numpy.typing import NDArray

from hopscope.model import units
from hopscope.model.clock_notices import Notice, What, nearest_ns
from hopscope.model.records import UNKNOWN, Rows
from hopscope.targets.sim import protocol_pb2 as pb
from hopscope.targets.sim.process import columns, rows_of


class Flag(IntFlag):
    PROTECTED = 1
    CUT_OFF = 2
    ON_BACKUP = 4
    EVICTED = 8
    UNENDED = 16
    DISPUTES = 32

    def among(self, flags: NDArray[np.int64]) -> NDArray[np.bool_]:
        return np.asarray(flags & self.value != 0)


def notices(report: pb.Report) -> list[Notice]:
    rows = rows_of(report.clock_notices)
    return [
        Notice(time_ps, node, What(what), port, root, bool(gross), synced_ps)
        for time_ps, node, what, port, root, gross, synced_ps in rows
    ]


def resumptions(report: pb.Report) -> list[tuple[int, int]]:
    """The nodes whose outages have ended, and when."""
    node, _, stop_ps, _, flags = columns(report.clock_outages).values()
    ended = ~Flag.UNENDED.among(flags)
    return list(zip(node[ended].tolist(), stop_ps[ended].tolist(), strict=True))


def event_rows(events: list[Notice]) -> Rows:
    return Rows(
        "clock_events",
        {
            "time_ns": [nearest_ns(event.time_ps) for event in events],
            "node": [event.node for event in events],
            "event": [event.what.name.lower().replace("_", "-") for event in events],
            "port": [event.port for event in events],
        },
    )


def _bounds_ns(picoseconds: NDArray[np.int64]) -> NDArray[np.float64]:
    return np.where(picoseconds == UNKNOWN, np.nan, picoseconds / units.NANOSECOND)


def measurement_rows(report: pb.Report, nodes: int) -> Iterator[Rows]:
    time_ps, node, root, depth, now, worst, flags = columns(report.clock_samples).values()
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
    node, start_ps, stop_ps, worst, flags = columns(report.clock_outages).values()
    endings = [flag.among(flags) for flag in (Flag.UNENDED, Flag.ON_BACKUP)]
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
    time_ps, node, before, after, correction_ps = columns(report.clock_syncs).values()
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
