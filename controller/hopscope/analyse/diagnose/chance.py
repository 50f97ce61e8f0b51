"""Whether chance could have made a set of clues."""

import math
from collections import defaultdict
from collections.abc import Hashable, Sequence

from hopscope.analyse.diagnose.clues import Clue
from hopscope.analyse.diagnose.links import Link

_FALSE_ALARMS = 1e-4  # for one link


def threshold(link: Link) -> float:
    """The surprise that a clue of this link must have. Among many losses, long streaks are due."""
    return math.log(max(len(link.cause), 10) / 10 / _FALSE_ALARMS)


def pooled(clues: Sequence[Clue]) -> float:
    """By chance each streak has a surprise of about 1, so Chernoff's bound applies to their sum."""
    streaks: dict[Hashable, float] = defaultdict(float)
    for clue in clues:
        for number, surprise in (clue.of_streaks or {0: clue.total}).items():
            streaks[clue.series or clue, number] += surprise
    count, total = len(streaks), sum(streaks.values())
    together = total - count - count * math.log(total / count) if total > count else 0
    return max(together, *streaks.values())


def is_beyond_chance(clues: Sequence[Clue]) -> bool:
    silent = [clue for clue in clues if not clue.is_route]
    return bool(silent) and pooled(silent) >= max(threshold(clue.link) for clue in silent)


def core_of(clues: Sequence[Clue]) -> list[Clue]:
    """Without the stray losses of other times, which may have another cause."""
    silent = [clue for clue in clues if not clue.is_route]
    if not (strong := [clue for clue in silent if clue.of_spell > threshold(clue.link) / 2]):
        return list(clues)
    first, last = min(c.first_ns for c in strong), max(c.last_ns for c in strong)
    return [
        clue
        for clue in clues
        if clue.is_route
        or (first - clue.slack_ns <= clue.last_ns and clue.first_ns <= last + clue.slack_ns)
    ]
