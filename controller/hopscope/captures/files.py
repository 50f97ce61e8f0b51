"""The files that a replay reads: captures, and lists of their frames."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hopscope.captures.inputs import File
from hopscope.errors import InputError
from hopscope.model.text_files import after_title, read_text
from hopscope.system import _native

_MAX_SPAN_NS = 2**62
# What a script or a spreadsheet writes for want of a number, which would pass for a title or a
# comment.
_NO_NUMBER = re.compile(r'[\s"]*(-?inf(inity)?|nan|#?n/?a|null|none|#[a-z/0]+[!?])[\s",;]*', re.I)


def just_after(time_ns: int) -> int:
    """The next whole microsecond: the end of a time whose last frame came at `time_ns`."""
    return time_ns - time_ns % 1000 + 1000


@dataclass(frozen=True)
class Source:
    """As controller/native/replay/feed.h has it."""

    files: list[tuple[bytes, int]]  # each with its number of frames
    opens_tunnels: bool
    origin_ns: int
    span_ns: int
    pieces: NDArray[np.uint64] = field(default_factory=lambda: np.zeros((0, 2), np.uint64))
    verdicts: NDArray[np.uint8] = field(default_factory=lambda: np.zeros(0, np.uint8))


def _survey(file: File, opens_tunnels: bool) -> _native.Survey:
    try:
        return _native.survey(os.fsencode(file.path), opens_tunnels)
    except _native.CaptureError as error:
        raise InputError(f"{file.name}: {error}") from None


def _printable(name: str) -> str:
    return os.fsencode(name).decode(errors="replace")


class Capture:
    """Files that have been read to their ends, in the order of their times. Raises `InputError`."""

    def __init__(self, files: Sequence[File], opens_tunnels: bool = True) -> None:
        self.opens_tunnels = opens_tunnels
        filled = [file for file in files if file.path.stat().st_size] or files
        self._empty = sorted(set(files) - set(filled))  # as the newest of a rotation may be
        parts = ((file, _survey(file, opens_tunnels)) for file in filled)
        self._parts = sorted(parts, key=lambda p: p[1].earliest_ns)
        surveys = [survey for _, survey in self._parts]
        timed = [survey for survey in surveys if survey.latest_ns] or surveys
        more = len(files) - 1
        self.name = _printable(self._parts[0][0].name) + f" and {more:,} more" * bool(more)
        self.frames = sum(survey.frames for survey in surveys)
        self.repeats = sum(survey.repeats for survey in surveys)
        if any(later.earliest_ns < earlier.latest_ns for earlier, later in pairwise(timed)):
            self.repeats = self.frames  # One file may have the packets of another.
        self.dropped = sum(survey.dropped for survey in surveys)
        self.has_wide_keys = any(survey.has_wide_keys for survey in surveys)
        self.depth = min(survey.depth for survey in surveys)
        self.earliest_ns = timed[0].earliest_ns
        self.span_ns = max(survey.latest_ns for survey in timed) - self.earliest_ns
        left_out = (frames for survey in surveys for frames in survey.left_out)
        self.left_out = sorted(left_out, key=lambda frames: (frames.kind, frames.first_ns))
        if self.span_ns > _MAX_SPAN_NS:
            cause = "its frames are over a century apart, so a time is damaged"
            raise InputError(f"{self.name}: {cause}")

    def source(self) -> Source:
        files = [(os.fsencode(file.path), survey.frames) for file, survey in self._parts]
        return Source(files, self.opens_tunnels, self.earliest_ns, self.span_ns)

    def judged(
        self, pieces: NDArray[np.uint64], verdicts: Iterable[tuple[NDArray[np.uint64], ArrayLike]]
    ) -> Source:
        """Its source, cut into `pieces`. Each of `verdicts` has frame numbers and their verdict."""
        by_frame = np.zeros(self.frames + len(pieces) + 1, np.uint8)
        for frames, verdict in verdicts:
            by_frame[frames] = verdict
        return replace(self.source(), pieces=pieces, verdicts=by_frame)

    def cuts(self) -> Iterator[tuple[File, _native.Survey]]:
        """The files that end inside a frame."""
        return ((file, survey) for file, survey in self._parts if survey.ends_inside_a_frame)

    def notes(self, called: str) -> list[str]:
        return [f"{_printable(file.name)} is empty." for file in self._empty] + [
            f"{called if len(self._parts) == 1 else _printable(file.name)} ends inside frame "
            f"{survey.frames + 1}, which is left out."
            for file, survey in self.cuts()
        ]


def read_frame_numbers(path: Path, frames: int) -> list[int]:
    content, numbers = read_text(path), []
    for line, text in enumerate(content.splitlines(), start=1):
        if _NO_NUMBER.fullmatch(text):
            raise InputError(f"{path}:{line}: {text.strip()!r} is not one frame number")
    for line, fields in after_title(content, columns=2):
        # More than one field may be a number with a thousands separator.
        whole = re.fullmatch(r"([0-9]{1,18})(\.0*)?", text := " ".join(fields))
        if whole is None:
            raise InputError(f"{path}:{line}: {text!r} is not one frame number")
        numbers.append(number := int(whole[1]))
        if not 1 <= number <= frames:
            raise InputError(f"{path}:{line}: the capture has frames 1 to {frames}, not {number}")
    return numbers
