"""Finds out whether a single capture has its packets twice, as a mirror of both directions does."""

from hopscope.captures.files import Capture, Source, just_after
from hopscope.captures.frame_verdicts import FrameVerdict
from hopscope.model.capture_gaps import FIRST
from hopscope.model.gaps import Gap
from hopscope.system._native import Content

_FEWEST_COPIES = 4
_LEAST_SHARE = 0.25  # of all packets. With fewer copies, the senders may have repeated themselves.
_COPIES = "SELECT frame, t FROM seen SEMI JOIN copies USING (point, frame)"


def once_each(capture: Capture) -> tuple[Source, list[Gap]]:
    unsound = (left for left in capture.left_out if left.content is not Content.IPV6_CONTROL)
    packets = capture.frames - sum(frames.frames for frames in unsound)
    if capture.repeats < max(_FEWEST_COPIES, 0.8 * _LEAST_SHARE * packets):  # It misses a few.
        return capture.source(), []
    from hopscope.captures import pieces, sightings

    with sightings.loaded([capture]) as seen:
        database = seen.database
        seen.look_at(0, 1)
        frames, times_ns = database.execute(_COPIES).fetchnumpy().values()
        ((packets,),) = database.execute("SELECT count(*) FROM seen").fetchall()
        if len(frames) < max(_FEWEST_COPIES, _LEAST_SHARE * packets):
            return capture.source(), []
        cut, gaps = pieces.pieces_of(database, 0), pieces.piece_gaps(database)
    start_ns, stop_ns = int(times_ns.min()), just_after(int(times_ns.max()))
    gaps.append(Gap("doubled", FIRST, start_ns=start_ns, stop_ns=stop_ns, packets=len(frames)))
    return capture.judged(cut, [(frames, FrameVerdict.COPY)]), gaps
