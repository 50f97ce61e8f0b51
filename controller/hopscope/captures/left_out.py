"""The frames of a capture that count in no flow, or not in their own, as gaps in a run."""

from collections.abc import Iterator
from typing import NamedTuple

from hopscope.captures.files import Capture, just_after
from hopscope.model.capture_gaps import FIRST, SECOND
from hopscope.model.gaps import Gap
from hopscope.model.records import UNKNOWN
from hopscope.system._native import Content

_LONGEST_PAUSE_NS = 100_000_000  # within one gap
_CAUSES = {Content.CONTROL: "frames-control", Content.PORTLESS: "ports-cut"}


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
            and (
                new.content is Content.CONTROL
                or new.first_ns - found[-1].last_ns <= _LONGEST_PAUSE_NS
            )
        ):
            found[-1] = found[-1]._replace(
                last_ns=new.last_ns, frames=found[-1].frames + new.frames
            )
        else:
            found.append(new)
    return found


def left_out_gaps(
    first: Capture, second: Capture | None = None, shift_ns: int = 0
) -> Iterator[Gap]:
    """Of the `second` capture, if there is one, whose times are later by `shift_ns`.

    Its frames from before or after the first capture count at the run's nearest end.
    """
    capture, suffix = (second, "-downstream") if second else (first, "")
    peer = SECOND if second else UNKNOWN

    def gap(cause: str, first_ns: int, last_ns: int, frames: int, kind: str) -> Gap:
        start_ns, last_ns = (min(max(t - shift_ns, 0), first.span_ns) for t in (first_ns, last_ns))
        return Gap(cause, FIRST, peer, start_ns, just_after(last_ns), frames, detail=kind)

    for kind, content, first_ns, last_ns, frames in stretches(capture):
        yield gap(_CAUSES.get(content, "frames-unread") + suffix, first_ns, last_ns, frames, kind)
    for _, survey in capture.cuts():
        end_ns = max(survey.latest_ns - capture.earliest_ns, 0)
        yield gap("frames-cut-off" + suffix, end_ns, end_ns, 1, "cut short")
