"""Whose clock is broken, when a node has found its root's time invalid.

That alone says only that one of the two is. So no clock is named without a third.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from hopscope.targets.sim.clocks.reports import Notice


class Verdict(NamedTuple):
    broken: dict[int, int]  # by node: when it was first in dispute
    open_disputes: list[Notice]  # in which either side may be right


class Blame:
    def __init__(self) -> None:
        self._opponents: dict[int, set[int]] = defaultdict(set)

    def judge(self, complaints: Sequence[Notice], has_witness: Callable[[int], bool]) -> Verdict:
        """`has_witness` says of a root whether a child of its own went on agreeing with it."""
        broken, disputes = {}, []
        for own in complaints:
            # No sound node could have agreed with a root that was this far off.
            if own.gross and has_witness(own.root):
                broken[own.node] = own.time_ps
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
                    broken.setdefault(party, own.time_ps)
        for node in broken:
            for other in self._opponents.pop(node, ()):
                self._opponents[other].discard(node)
        return Verdict(
            broken, [own for own in disputes if not broken.keys() & {own.node, own.root}]
        )
