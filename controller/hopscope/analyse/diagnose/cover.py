"""Chooses the fewest faults that explain all the clues, and finds which of them are certain.

It is a weighted set cover. A fault costs 1. A packet that no fault takes is put down to chance,
which costs a lossy wire, and as much again for each fault's worth of surprise.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from hopscope.analyse.diagnose.chance import is_beyond_chance, threshold
from hopscope.analyse.diagnose.clues import Clue
from hopscope.analyse.diagnose.hypotheses import Hypothesis
from hopscope.analyse.diagnose.links import Cause, Link
from hopscope.model.graphs import connected_groups

# Two explanations are level if their costs differ by less than this.
_MARGIN = 0.49
# Of a blackhole's cost, the share that it has in common with others at its switch and time.
_OF_SWITCH = 0.5
_TIE_BREAK = 0.002
_MOST_CHANCE_COST = 1000
_NEAR_EPOCHS = 2
_NEARLY, _FEWEST_LEFT_OVER = 0.8, 5

_Item = tuple[Link, int]


@dataclass
class Verdict:
    """On the clues of `chosen`. Any of `level` explains some of them as well."""

    chosen: list[Hypothesis]
    level: list[Hypothesis]
    cause: Cause
    by_chance: bool = False  # Chance, or a queue that nobody counts, is level with them too.


@dataclass
class _Group:
    """The items of one wire that the same hypotheses take."""

    takers: frozenset[Hypothesis]
    wire: Hashable  # None: it loses packets by chance in any case
    chance_cost: float = 0


def _epochs(link: Link) -> np.ndarray:
    """Of each item."""
    return np.concatenate([link.packets["epoch"], link.epochs["epoch"]])


def _fillers(link: Link, of_item: dict[int, set[Hypothesis]]) -> dict[int, frozenset[Hypothesis]]:
    """By epoch in which a queue dropped packets too: the hypotheses that take about as many as
    its counter leaves over. Which packets those are is not known, but something took them."""
    silent, e = link.unexplained, link.epochs
    taken = Counter(
        (int(link.row[n]), hypothesis)
        for n in of_item
        if n < len(link.row)
        for hypothesis in of_item[n]
    )
    found = defaultdict(set)
    for (row, hypothesis), packets in taken.items():
        if e["drop_buffer"][row] and packets >= _NEARLY * silent[row] >= _FEWEST_LEFT_OVER:
            found[int(e["epoch"][row])].add(hypothesis)
    return {epoch: frozenset(fillers) for epoch, fillers in found.items()}


def _groups(hypotheses: Sequence[Hypothesis], clues: Sequence[Clue]) -> list[_Group]:
    takers: dict[Link, dict[int, set[Hypothesis]]] = defaultdict(lambda: defaultdict(set))
    epochs = {link: _epochs(link) for link in dict.fromkeys(clue.link for clue in clues)}
    surprise = {link: np.zeros(len(of_link)) for link, of_link in epochs.items()}
    for hypothesis in hypotheses:
        for clue in hypothesis.clues:
            for item in clue.items.tolist():
                takers[clue.link][item].add(hypothesis)
            if hypothesis.is_proved or clue.is_route:
                of_link = surprise[clue.link]
                of_link[clue.items] = np.maximum(of_link[clue.items], clue.surprise)
    telling = {hypothesis for hypothesis in hypotheses if hypothesis.is_telling}

    fillers = {
        link: {
            e: fillers for e, fillers in _fillers(link, takers[link]).items() if fillers & telling
        }
        for link in epochs
    }
    # The epochs in which each wire lost packets that no telling hypothesis takes.
    strays: dict[Hashable, set[int]] = defaultdict(set)
    for clue in clues:
        left = [n for n in clue.items.tolist() if telling.isdisjoint(takers[clue.link].get(n, ()))]
        strays[clue.link.wire].update(
            {*epochs[clue.link][left].tolist()} - fillers[clue.link].keys()
        )

    groups: dict[Hashable, _Group] = {}
    for link, of_item in takers.items():
        near = range(-_NEAR_EPOCHS, _NEAR_EPOCHS + 1)
        lossy = {epoch + step for epoch in strays[link.wire] for step in near}
        for epoch in fillers[link].keys() - lossy:
            key = fillers[link][epoch], None if link.has_hidden_queue else link.wire
            groups.setdefault(key, _Group(*key))
        counted = link.epochs["epoch"][link.epochs["drop_buffer"] > 0].tolist()
        lossy, needed = lossy.union(counted), threshold(link)
        for item, taking in of_item.items():
            if not telling.isdisjoint(taking):
                is_free = link.has_hidden_queue or epochs[link][item] in lossy
                key = frozenset(taking), None if is_free else link.wire
                groups.setdefault(key, _Group(*key)).chance_cost += surprise[link][item] / needed
    return [group for group in groups.values() if group.wire or group.chance_cost]


def _overlap(one: Hypothesis, other: Hypothesis) -> bool:
    return one.span_ns[0] <= other.span_ns[1] and other.span_ns[0] <= one.span_ns[1]


def _switch_groups(hypotheses: Sequence[Hypothesis]) -> list[list[Hypothesis]]:
    """The blackholes that are at one switch at one time. Among blackboxes, a fault for one host
    says too little of where another is."""
    at = defaultdict(list)
    for hypothesis in (
        hypothesis for hypothesis in hypotheses if hypothesis.site.cause is Cause.BLACKHOLE
    ):
        if not any(clue.link.region for clue in hypothesis.clues):
            at[hypothesis.site.nodes].append(hypothesis)
    holes = [hypothesis for alike in at.values() for hypothesis in alike]
    return connected_groups(holes, lambda h: (o for o in at[h.site.nodes] if _overlap(h, o)))


def _taken(hypotheses: Sequence[Hypothesis]) -> set[_Item]:
    return {
        (c.link, n) for hypothesis in hypotheses for c in hypothesis.clues for n in c.items.tolist()
    }


def _is_among(clue: Clue, items: set[_Item]) -> bool:
    return all((clue.link, n) in items for n in clue.items.tolist())


def _stands_alone(hypothesis: Hypothesis, of_others: set[_Item]) -> bool:
    """Whether it is still proved without the losses that other faults take anyway."""
    left = [clue for clue in hypothesis.clues if not _is_among(clue, of_others)]
    if len(left) == len(hypothesis.clues) or hypothesis.site.is_counted:
        return True
    return is_beyond_chance(left) or len({clue.is_route for clue in left}) > 1


def _only_kills(rival: Hypothesis, chosen: Hypothesis, of_others: set[_Item]) -> bool:
    """Whether it is a dead switch whose losses on other wires have proved causes anyway."""
    if (rival.site.cause, chosen.site.cause) != (Cause.SWITCH_DOWN, Cause.LINK_DOWN):
        return False
    apart = (c for c in rival.clues if c.link.wire != {*chosen.site.nodes} and not c.is_route)
    return all(_is_among(clue, of_others) for clue in apart)


class _Problem:
    def __init__(self, hypotheses: Sequence[Hypothesis], groups: Sequence[_Group]) -> None:
        from scipy.optimize import LinearConstraint
        from scipy.sparse import coo_array

        self._hypotheses, self._groups = hypotheses, groups
        self._column: dict[Hashable, int] = {
            hypothesis: n for n, hypothesis in enumerate(hypotheses)
        }
        # Of two that are level, the one that is proved is chosen, and then the smaller claim.
        costs = [
            1
            + hypothesis.doubt
            + _TIE_BREAK
            * (2 * (not hypothesis.is_proved) + (hypothesis.site.cause is Cause.SWITCH_DOWN))
            for hypothesis in hypotheses
        ]
        rows: list[tuple[int, dict[int, int]]] = []  # each at least its bound

        def column(key: Hashable, cost: float) -> int:
            if key not in self._column:
                self._column[key] = len(costs)
                costs.append(cost)
            return self._column[key]

        for alike in _switch_groups(hypotheses):
            for hypothesis in alike:
                costs[self._column[hypothesis]] -= _OF_SWITCH
                rows.append(
                    (0, {column(tuple(alike), _OF_SWITCH): 1, self._column[hypothesis]: -1})
                )
        for number, group in enumerate(groups):
            chance = column(number, min(group.chance_cost, _MOST_CHANCE_COST))
            rows.append(
                (1, {chance: 1} | {self._column[hypothesis]: 1 for hypothesis in group.takers})
            )
            if group.wire:
                rows.append((0, {column(group.wire, 1): 1, chance: -1}))
        cells = [
            (row, n, value) for row, (_, terms) in enumerate(rows) for n, value in terms.items()
        ]
        row, place, value = np.array(cells).T
        at = np.array(row, np.int32), np.array(place, np.int32)  # as HiGHS in SciPy 1.13 needs them
        matrix = coo_array((value, at), (len(rows), len(costs))).tocsr()
        self._constraint = LinearConstraint(matrix, [bound for bound, _ in rows])
        self._costs = np.array(costs)

    def solve(
        self, without: Collection[Hypothesis] = (), having: Collection[Hypothesis] = ()
    ) -> tuple[float, list[Hypothesis]]:
        from scipy.optimize import Bounds, milp

        low, high = np.zeros(len(self._costs)), np.ones(len(self._costs))
        high[[self._column[hypothesis] for hypothesis in without]] = 0
        low[[self._column[hypothesis] for hypothesis in having]] = 1
        found = milp(
            self._costs,
            integrality=np.ones(len(low), int),
            bounds=Bounds(low, high),
            constraints=self._constraint,
        )
        if found.x is None or found.fun is None:
            return math.inf, []
        return found.fun, [
            hypothesis for hypothesis in self._hypotheses if found.x[self._column[hypothesis]] > 0.5
        ]

    def _sharing(self, hypothesis: Hypothesis, beside: Collection[Hypothesis]) -> list[Hypothesis]:
        """Those that take something which, of all that were chosen, it alone takes."""
        groups = (g for g in self._groups if g.takers.intersection(beside) == {hypothesis})
        shared = {hypothesis}.union(*(group.takers for group in groups))
        return [hypothesis for hypothesis in self._hypotheses if hypothesis in shared]

    def _verdict(self, chosen: Hypothesis, beside: Collection[Hypothesis], limit: float) -> Verdict:
        site, sharing = chosen.site, self._sharing(chosen, beside)
        alike = [
            hypothesis
            for hypothesis in sharing
            if (hypothesis.site.cause, hypothesis.site.dst) == (site.cause, site.dst)
        ]
        here = [hypothesis for hypothesis in alike if hypothesis.site.nodes == site.nodes]
        others = _taken(
            [
                hypothesis
                for hypothesis in beside
                if hypothesis.is_proved and hypothesis is not chosen
            ]
        )
        is_proved = any(
            hypothesis.is_proved and _stands_alone(hypothesis, others) for hypothesis in here
        )
        # A dead switch that explains only this wire's losses is no rival: the wire is dead too.
        here += (hypothesis for hypothesis in sharing if _only_kills(hypothesis, chosen, others))
        if is_proved and self.solve(without=here)[0] >= limit:
            return Verdict([chosen], [chosen], site.cause)
        level = [
            hypothesis
            for hypothesis in sharing
            if hypothesis is chosen or self.solve(having=[hypothesis])[0] < limit
        ]
        if any(
            hypothesis.site.cause is Cause.LINK_DOWN for hypothesis in level
        ):  # or the switch at its end
            level += (o for o in sharing if o.site.cause is Cause.SWITCH_DOWN and o.doubt < 1)
        # Among blackboxes the cause may be certain, though the place is not.
        is_hidden = any(clue.link.region for clue in chosen.clues)
        if is_proved and is_hidden and self.solve(without=alike)[0] >= limit:
            return Verdict(
                [chosen], [hypothesis for hypothesis in level if hypothesis in alike], site.cause
            )
        # Chance stays a candidate until it is a whole fault worse, unless it costs no lossy wire.
        spare = not any(clue.link.has_hidden_queue for clue in chosen.clues)
        by_chance = not is_proved or self.solve(without=sharing)[0] < limit + spare
        return Verdict([chosen], level if is_proved else sharing, Cause.UNKNOWN, by_chance)

    def verdicts(self) -> Iterator[Verdict]:
        cost, chosen = self.solve()
        found = [self._verdict(hypothesis, chosen, cost + _MARGIN) for hypothesis in chosen]
        yield from (verdict for verdict in found if verdict.cause is not Cause.UNKNOWN)
        # One rival may stand for several of the chosen, as a dead switch does for its links.
        undecided = dict(enumerate(verdict for verdict in found if verdict.cause is Cause.UNKNOWN))

        def tied(number: int) -> Iterator[int]:
            level = set(undecided[number].level)
            return (n for n, group in undecided.items() if not level.isdisjoint(group.level))

        for numbers in connected_groups(undecided, tied):
            linked = [undecided[number] for number in numbers]
            level = list(dict.fromkeys(rival for verdict in linked for rival in verdict.level))
            by_chance = any(verdict.by_chance for verdict in linked)
            yield Verdict([v.chosen[0] for v in linked], level, Cause.UNKNOWN, by_chance)


def verdicts(hypotheses: Sequence[Hypothesis], clues: Sequence[Clue]) -> Iterator[Verdict]:
    """Clues that no hypothesis joins are weighed apart, which keeps each problem small."""
    groups = _groups(hypotheses, clues)
    neighbours: dict[Hypothesis, set[Hypothesis]] = defaultdict(set)
    for takers in (group.takers for group in groups):
        for hypothesis in takers:
            neighbours[hypothesis] |= takers
    relevant = [hypothesis for hypothesis in hypotheses if hypothesis in neighbours]
    for alike in _switch_groups(relevant):
        for hypothesis in alike:
            neighbours[hypothesis].update(alike)
    order = {hypothesis: number for number, hypothesis in enumerate(hypotheses)}
    parts = connected_groups(relevant, neighbours.__getitem__)
    part_of = {member: number for number, part in enumerate(parts) for member in part}
    groups_of = defaultdict(list)
    for group in groups:
        groups_of[part_of[next(iter(group.takers))]].append(group)
    for number, part in enumerate(parts):
        yield from _Problem(sorted(part, key=order.__getitem__), groups_of[number]).verdicts()
