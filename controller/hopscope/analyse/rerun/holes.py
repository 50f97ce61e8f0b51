"""Finds where the two records of a connection of Linux contradict each other.

A packet counts as lost because its receiver's record lacks it. That would be wrong if a recorder
had missed packets without knowing, or if a middlebox had rewritten their headers.
"""

import numpy as np

from hopscope.analyse.rerun.running import Trace, Trait, has
from hopscope.analyse.tcp.segments import View


def _has_strangers(trace: Trace) -> bool:
    """Arrivals that the peer did not send. Its recorder may have begun later, or ended sooner."""
    known = has(trace.rows, Trait.HAS_ARRIVED)[has(trace.rows, Trait.IS_ARRIVAL)]
    places = np.flatnonzero(known)
    return bool(len(places) <= places[-1] - places[0] if len(places) else len(known))


def _acknowledges_unseen(trace: Trace) -> bool:
    arrivals = trace.rows[has(trace.rows, Trait.IS_ARRIVAL)]
    if not len(arrivals) or trace.end["part"] != 0:
        return False
    view = View.of(trace, False, int(arrivals["seq"][0]))
    order = np.argsort(view.seq[view.is_data])
    reached = np.maximum.accumulate(view.end[view.is_data][order])
    gaps = reached[:-1][view.seq[view.is_data][order][1:] > reached[:-1]]
    return bool(len(gaps) and view.ack.max() > gaps[0])


def disagree(first: Trace, second: Trace) -> bool:
    return any(_has_strangers(trace) or _acknowledges_unseen(trace) for trace in (first, second))
