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
        for complaint in complaints:
            if complaint.node in refuted:
                broken[complaint.node] = complaint.synced_ps
            else:
                disputes.append(complaint)
                self._opponents[complaint.node].add(complaint.root)
                self._opponents[complaint.root].add(complaint.node)
        # One broken clock explains two disputes better than two do. A root is tried first, since
        # it is in all of its followers'.
        for side in ("root", "node"):
            for complaint in disputes:
                party, other = (
                    (complaint.root, complaint.node)
                    if side == "root"
                    else (complaint.node, complaint.root)
                )
                if other not in broken and len(self._opponents[party]) > 1:
                    broken.setdefault(party, complaint.synced_ps)
        for node in broken:
            for other in self._opponents.pop(node, ()):
                self._opponents[other].discard(node)
        return Verdict(
            broken,
            [dispute for dispute in disputes if not broken.keys() & {dispute.node, dispute.root}],
        )
