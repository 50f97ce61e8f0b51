"""Finds out whether a single capture has its packets twice, as a mirror of both directions does."""

from dataclasses import replace

import numpy as np

from hopscope.captures.files import Capture, Source, just_after
from hopscope.captures.frame_verdicts import FrameVerdict
from hopscope.model.capture_gaps import FIRST
from hopscope.model.gaps import Gap

_FEWEST_COPIES = 4
_LEAST_SHARE = 0.25  # of all packets. With fewer copies, the senders may have repeated themselves.
_COPIES = "SELECT frame, t FROM seen SEMI JOIN copies USING (down, frame)"


def once_each(capture: Capture) -> tuple[Source, list[Gap]]:
    packets = capture.frames - sum(frames.frames for frames in capture.left_out)
    least = max(_FEWEST_COPIES, _LEAST_SHARE * packets)
    if capture.repeats < 0.8 * least:  # The survey's quick count misses a few.
        return capture.source(), []
    from hopscope.captures import sightings

    with sightings.loaded(capture) as database:
        frames, times_ns = database.execute(_COPIES).fetchnumpy().values()
    if len(frames) < least:
        return capture.source(), []
    verdicts = np.zeros(capture.frames + 1, np.uint8)
    verdicts[frames] = FrameVerdict.COPY
    start_ns, stop_ns = int(times_ns.min()), just_after(int(times_ns.max()))
    gap = Gap("doubled", FIRST, start_ns=start_ns, stop_ns=stop_ns, packets=len(frames))
    return replace(capture.source(), verdicts=verdicts), [gap]
