"""How two captures' times go together, when no packet is unique enough to show it."""

from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from hopscope.captures.repeats import CLOCK_STEP_NS
from hopscope.store.reader import Database

_PROBES = 200
_FEWEST_PROBES = 10
_MOST_DIFFERENCES = 4_000_000

# From some upstream packets to every downstream one that is the same.
_DIFFERENCES = f"""
    WITH drawn AS (
        SELECT frame, packet, rest.t, came
        FROM rest JOIN (FROM kinds WHERE came > 0 AND flow IN (FROM forward)) USING (packet)
        WHERE NOT down ORDER BY hash(frame) LIMIT {_PROBES}),
    probes AS (FROM drawn QUALIFY sum(came) OVER (ORDER BY hash(frame)) <= {_MOST_DIFFERENCES})
    SELECT probes.frame AS probe, rest.t - probes.t AS delay
    FROM probes JOIN rest USING (packet) WHERE down
"""
_AT_THE_ENDS = """
    SELECT min(t) FILTER (down) - min(t) FILTER (NOT down),
           max(t) FILTER (down) - max(t) FILTER (NOT down)
    FROM rest
    SEMI JOIN (FROM kinds WHERE sent > 0 AND came > 0 AND flow IN (FROM forward)) USING (packet)
"""

Times = npt.NDArray[np.int64]


class Shift(NamedTuple):
    """By how much later a packet is in the downstream capture, each timed from its own start."""

    ns: int
    is_assumed: bool = False


def _fitting(delays: Times, probes: int) -> tuple[Times, int]:
    """The delays on which many probes agree about as closely as on any, and how closely."""
    many = max(min(probes, 3), probes * 3 // 10)
    widths = delays[many - 1 :] - delays[: len(delays) - many + 1]
    close = 2 * int(widths.min()) + CLOCK_STEP_NS
    return delays[np.flatnonzero(widths <= close) + many // 2], close


def by_rhythm(database: Database, if_clocks_agree_ns: int, spans: dict[str, int]) -> Shift | None:
    """Irregular traffic fits at one shift. Regular traffic fits at many, and one may stand out."""
    found = database.execute(_DIFFERENCES).fetchnumpy()
    if not (probes := len(np.unique(found["probe"]))):
        return None
    fitting, close = _fitting(np.sort(np.asarray(found["delay"], np.int64)), probes)
    if probes >= _FEWEST_PROBES and np.ptp(fitting) <= 4 * close:
        return Shift(int(np.median(fitting)))

    def nearest(delay_ns: int) -> int:
        return int(fitting[np.abs(fitting - delay_ns).argmin()])

    first, last = database.execute(_AT_THE_ENDS).fetchall()[0]
    if max(abs(first - last), abs(nearest(first) - first)) <= 2 * close:
        return Shift(nearest(first), is_assumed=True)
    if -spans["up_span"] < if_clocks_agree_ns < spans["down_span"]:
        return Shift(nearest(if_clocks_agree_ns), is_assumed=True)
    return None
