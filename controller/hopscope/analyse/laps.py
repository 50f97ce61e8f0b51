"""Finds the epochs in which a flow went around a loop.

As in section 4.6.1 of the FlowRadar chapter, a switch that counts more of a flow than entered the
fabric is on one. All that a switch counts in one epoch had been waiting, or entered in that one,
the one before or, by another clock, the next. A short loop in a long flow is lost in that margin,
and shows in the sum over the flowlet.
"""

from bisect import bisect_left
from collections.abc import Iterator
from functools import cache

from hopscope.analyse.layout import Layout
from hopscope.analyse.trails import Coverage, Trail
from hopscope.model.graphs import connected_groups, depths


class Laps:
    def __init__(self, layout: Layout, coverage: Coverage, trail: Trail) -> None:
        self._layout, self._coverage, self._trail = layout, coverage, trail
        self._epochs = list(trail.epochs)
        visits = layout.spreading.most_visits
        self._entered = {epoch: visits * trail.entered(epoch) for epoch in trail.epochs}
        self._backlogs = cache(self._backlogs_at)

    def _backlogs_at(self, switch: str) -> list[int]:
        """The most packets that can have been waiting ahead of it, as each epoch began."""
        trail, dst = self._trail, self._layout.host_of(self._trail.key, "dst")
        lasts = self._layout.beyond(dst) if dst else set()
        ahead, undelivered, found = 0, 0, [0]
        for epoch, entered in self._entered.items():
            ahead = max(ahead + entered - trail.total(switch, [epoch]), 0)
            delivered = sum(trail.total(last, [epoch]) for last in lasts)
            undelivered = max(undelivered + entered - delivered, 0)
            found.append(min(ahead, undelivered))
        return found

    def _backlog(self, switch: str, epoch: int) -> int:
        return self._backlogs(switch)[bisect_left(self._epochs, epoch)]

    def _on_loop(self, switch: str, flowlet: list[int]) -> Iterator[int]:
        coverage, entered = self._coverage, self._entered
        surplus = {epoch: self._trail.total(switch, [epoch]) - entered[epoch] for epoch in flowlet}
        excess, most = sum(surplus.values()), max(surplus.values())
        is_settled = coverage.saw_start(flowlet[0]) and coverage.saw_end(flowlet[-1])
        for epoch in (sighting for sighting in flowlet if surplus[sighting] > 0):
            here = surplus[epoch] + entered[epoch]
            around = sum(entered.get(near, 0) for near in (epoch - 1, epoch, epoch + 1))
            if here > 2 * around and coverage.saw_start(epoch) and coverage.saw_end(epoch):
                is_on_loop = here > around + self._backlog(switch, epoch - 1)
            else:
                is_excess = is_settled and excess > 0 and excess > self._backlog(switch, flowlet[0])
                is_on_loop = is_excess and 4 * surplus[epoch] >= min(excess, most)
            if is_on_loop:
                yield epoch

    def _partner(self, switch: str, epoch: int) -> list[str]:
        """The other switch of a loop in which only this one counts more than entered. That one is
        off the flow's way, so it counts about as many packets as this one has too many."""
        layout, trail, counts = self._layout, self._trail, self._trail.epochs[epoch]
        entries = [s for s, count in counts.items() if count.entered]
        if layout.spreading.reorders or not entries:
            return []
        surplus = trail.total(switch, [epoch]) - self._entered[epoch]
        reached = depths(entries, counts, layout.beyond).keys()
        misfits = {
            near: abs(trail.total(near, [epoch]) - surplus)
            for near in layout.beyond(switch) & reached - {*entries}
            if len(depths(entries, reached - {near}, layout.beyond)) == len(reached) - 1
            and layout.host_of(trail.key, "dst") not in layout.beyond(near)
        }
        best = [near for near, misfit in misfits.items() if misfit == min(misfits.values())]
        return best if len(best) == 1 and misfits[best[0]] <= surplus else []

    def _loops(self, switches: list[str], epoch: int) -> list[str]:
        loops = connected_groups(switches, self._layout.beyond)
        whole = (loop if loop[1:] else loop + self._partner(loop[0], epoch) for loop in loops)
        return list(dict.fromkeys(switch for loop in whole for switch in loop))

    def by_epoch(self) -> dict[int, list[str]]:
        """The switches of its loops, one loop after another."""
        trail, found = self._trail, dict[int, list[str]]()
        for flowlet in trail.flowlets():
            entries = {s for e in flowlet for s, count in trail.epochs[e].items() if count.entered}
            if entries and self._coverage.covers(entries, flowlet[0] - 1, flowlet[-1] + 1):
                for switch in sorted(trail.switches(flowlet)):
                    for epoch in self._on_loop(switch, flowlet):
                        found.setdefault(epoch, []).append(switch)
        return {epoch: self._loops(of_epoch, epoch) for epoch, of_epoch in found.items()}
