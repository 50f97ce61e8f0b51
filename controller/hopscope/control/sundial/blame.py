"""Whose clock is broken, when a node has found its root's time invalid.

That alone says only that one of the two is. So no clock is named without a third.
"""

from collections import defaultdict
from collections.abc import Container, Sequence
from typing import NamedTuple

from hopscope.model.clock_notices import Notice


class Verdict(NamedTuple):
    broken: dict[int, int]  # by node: the last valid message before its first dispute
    open_disputes: list[Notice]  # in which either side may be right


class Blame:
    def __init__(self) -> None:
        self._opponents: dict[int, set[int]] = defaultdict(set)

    def judge(self, complaints: Sequence[Notice], refuted: Container[int]) -> Verdict:
        """`refuted` has the nodes against which a third clock has already spoken."""
        broken, disputes = {}, []
        for own in complaints:
            if own.node in refuted:
                broken[own.node] = own.synced_ps
            else:
                disputes.append(own)
                self._opponents[own.node].add(own.root)
                self._opponents[own.root].add(own.node)
        # One broken clock explains two disputes better than two do. A root is tried first, since
        # it is in all of its followers'.
        for side in ("root", "node"):
            for own in disputes:
                party, other = (own.root, own.node) if side == "root" else (own.node, own.root)
                if other not in broken and len(self._opponents[party]) > 1:
                    broken.setdefault(party, own.synced_ps)
        for node in broken:
            for other in self._opponents.pop(node, ()):
                self._opponents[other].discard(node)
        return Verdict(
            broken, [own for own in disputes if not broken.keys() & {own.node, own.root}]
        )
