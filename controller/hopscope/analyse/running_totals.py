"""Losses from the counts at two places, which differ in any one epoch by what is under way."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from hopscope.model.flows import Ints
from hopscope.store.reader import Reader


class Stretch(NamedTuple):
    """Consecutive epochs that are known at both places."""

    first: int
    last: int
    starts_empty: bool  # Nothing was under way as it began, by either place's clock.
    ends_empty: bool


def stretches(reader: Reader, first: int, last: int, gaps: Collection[int]) -> Iterator[Stretch]:
    """Of a run that has the epochs from `first` to `last`."""
    manifest = reader.manifest
    starts_empty = reader.recording.starts_empty and not manifest.kept_from_ns
    start = first
    for stop in sorted({*gaps, last + 1}):
        if start < stop:
            is_last = stop == last + 1
            yield Stretch(
                start, stop - 1, starts_empty and start == first, is_last and manifest.drained
            )
        start = stop + 1


def certain_losses(sent: Ints, received: Ints, stretch: Stretch) -> Ints:
    """By epoch. Their sum is exact if the stretch starts and ends empty, and otherwise no more
    than the truth, as long as no packet is under way for longer than an epoch."""
    sent = sent.copy()
    sent[0] *= stretch.starts_empty  # A slower clock may have counted these in an earlier epoch.
    sent[-1] *= stretch.ends_empty
    missing = np.minimum.accumulate(np.cumsum(sent - received)[::-1])[::-1].clip(0)
    return np.diff(missing, prepend=0)
