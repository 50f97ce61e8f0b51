"""The files that a replay reads: captures, and lists of their frames."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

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
    """As controller/native/replay/replay.h has it."""

    path: bytes
    frames: int
    origin_ns: int
    verdicts: NDArray[np.uint8] = field(default_factory=lambda: np.zeros(0, np.uint8))


class Capture:
    """A file that has been read to its end, and is sound. Raises `InputError`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        if path.exists() and not path.is_file():
            raise InputError(
                f"{path}: not a regular file; a capture is read twice, so save it first"
            )
        try:
            self.survey = survey = _native.survey(os.fsencode(path))
        except _native.CaptureError as error:
            raise InputError(f"{path}: {error}") from None
        if survey.first_cut_header:
            raise InputError(
                f"{path}: frame {survey.first_cut_header}: the snap length cuts off its addresses "
                "or ports; capture at least 96 bytes of each frame, or 160 of a mirror"
            )
        if self.span_ns > _MAX_SPAN_NS:
            raise InputError(f"{path}: its frames are over a century apart, so a time is damaged")

    @property
    def name(self) -> str:
        return os.fsencode(self.path).decode(errors="replace")

    @property
    def span_ns(self) -> int:
        """From its earliest frame to its latest."""
        return self.survey.latest_ns - self.survey.earliest_ns

    def source(self) -> Source:
        return Source(os.fsencode(self.path), self.survey.frames, self.survey.earliest_ns)

    def notes(self, called: str) -> list[str]:
        cut = f"{called} ends inside frame {self.survey.frames + 1}, which is left out."
        return [cut] * self.survey.ends_inside_a_frame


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
