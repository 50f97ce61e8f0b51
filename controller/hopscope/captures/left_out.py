"""The frames of a capture that count in no flow, or not in their own, as gaps in a run."""

from collections.abc import Iterator
from typing import NamedTuple

from hopscope.captures.files import Capture, just_after
from hopscope.model.capture_gaps import FIRST
from hopscope.model.gaps import Gap
from hopscope.model.records import UNKNOWN
from hopscope.system._native import Content

_LONGEST_PAUSE_NS = 100_000_000  # within one gap
_CAUSES = {Content.CONTROL: "frames-control", Content.PORTLESS: "ports-cut"}
_CAUSES[Content.IPV6_CONTROL] = "frames-control"
_CONTROL = Content.CONTROL, Content.IPV6_CONTROL


class Stretch(NamedTuple):
    """Frames of one kind, with their times from the capture's start."""

    kind: str
    content: Content
    first_ns: int
    last_ns: int
    frames: int


def stretches(capture: Capture) -> list[Stretch]:
    """Control frames have one for each kind, since their times decide nothing."""
    found: list[Stretch] = []
    start_ns = capture.earliest_ns
    for frames in capture.left_out:
        new = Stretch(
            frames.kind,
            frames.content,
            frames.first_ns - start_ns,
            frames.last_ns - start_ns,
            frames.frames,
        )
        if (
            found
            and found[-1].kind == new.kind
            and (new.content in _CONTROL or new.first_ns - found[-1].last_ns <= _LONGEST_PAUSE_NS)
        ):
            found[-1] = found[-1]._replace(
                last_ns=new.last_ns, frames=found[-1].frames + new.frames
            )
        else:
            found.append(new)
    return found


def hides_packets(capture: Capture) -> bool:
    return any(frames.content not in _CONTROL for frames in capture.left_out)


def left_out_gaps(capture: Capture, point: int, shift_ns: int, span_ns: int) -> Iterator[Gap]:
    """Of the capture at this point of the path, whose times are later than the run's by `shift_ns`.

    Its frames from before or after the run, which lasts `span_ns`, count at the run's nearest end.
    """
    suffix, place = ("-downstream", (point - 1, point)) if point else ("", (FIRST, UNKNOWN))

    def gap(cause: str, first_ns: int, last_ns: int, frames: int, kind: str) -> Gap:
        start_ns, last_ns = (min(max(t - shift_ns, 0), span_ns) for t in (first_ns, last_ns))
        return Gap(cause, *place, start_ns, just_after(last_ns), frames, detail=kind)

    for kind, content, first_ns, last_ns, frames in stretches(capture):
        if point or content is not Content.IPV6_CONTROL:  # The first switch has those in its flows.
            cause = _CAUSES.get(content, "frames-unread") + suffix
            yield gap(cause, first_ns, last_ns, frames, kind)
    for _, survey in capture.cuts():
        end_ns = max(survey.latest_ns - capture.earliest_ns, 0)
        yield gap("frames-cut-off" + suffix, end_ns, end_ns, 1, "cut short")
