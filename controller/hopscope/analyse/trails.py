"""What the flowsets say of one flow: its way in each epoch, and what went wrong on it.

As in section 4.6.1 of the FlowRadar chapter, a switch that counts more of a flow than entered the
fabric is on a loop, and a way that ends early, and stays so, ends in a blackhole.
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import groupby, islice
from typing import Any, NamedTuple

from hopscope.analyse.layout import Layout
from hopscope.analyse.selection import Selection
from hopscope.model.graphs import connected_groups, depths, full_tours
from hopscope.store.reader import Reader

FIVE_TUPLE = ("src", "dst", "proto", "sport", "dport")
_LONGEST_DETOUR = 10  # switches

_SEEN = """
    SELECT src, dst, proto, sport, dport, epoch, switch,
           CASE WHEN count(packets) = count(*) THEN sum(packets)::BIGINT END AS packets,
           CASE WHEN count(bytes) = count(*) THEN sum(bytes)::BIGINT END AS bytes,
           CASE WHEN bool_or(entered) THEN coalesce(sum(packets) FILTER (entered), -1)::BIGINT
                ELSE 0 END AS entered
    FROM flows WHERE {packets} GROUP BY ALL ORDER BY ALL
"""


class Count(NamedTuple):
    """Of one flow, at one switch, in one epoch."""

    packets: int | None
    bytes: int | None
    entered: int  # those of the packets that came from a host; negative if unknown


@dataclass
class Trail:
    key: dict[str, Any]  # its five-tuple
    epochs: dict[int, dict[str, Count]] = field(default_factory=dict)  # in order

    def total(self, switch: str, epochs: Collection[int]) -> int:
        """Of those that were checked."""
        return sum(
            self.epochs[e][switch].packets or 0 for e in epochs if switch in self.epochs.get(e, ())
        )

    def entered(self, epoch: int) -> int:
        return sum(count.entered for count in self.epochs[epoch].values())

    def switches(self, epochs: Collection[int]) -> set[str]:
        return {switch for epoch in epochs for switch in self.epochs.get(epoch, ())}

    def flowlets(self) -> Iterator[list[int]]:
        """Runs of epochs. Between two of them, the flow was nowhere for a whole epoch."""
        for _, run in groupby(enumerate(self.epochs), lambda pair: pair[1] - pair[0]):
            yield [epoch for _, epoch in run]


def trails(reader: Reader, selection: Selection) -> Iterator[Trail]:
    """Over the whole run: what happens at the edge of a time is judged by what follows it."""
    seen = reader.query(_SEEN.format(packets=selection.packets), selection.parameters)
    rows = (
        row for batch in seen.to_batches() for row in zip(*batch.to_pydict().values(), strict=True)
    )
    for key, own in groupby(rows, lambda row: row[:5]):
        trail = Trail(dict(zip(FIVE_TUPLE, key, strict=True)))
        for epoch, switch, *count in (row[5:] for row in own):
            trail.epochs.setdefault(epoch, {})[switch] = Count(*count)
        yield trail


class Coverage:
    """Where and when the flowsets can be believed to list every flow."""

    def __init__(self, reader: Reader) -> None:
        sql = "SELECT epoch, list(switch) FROM flowsets WHERE status <> 'complete' GROUP BY epoch"
        epochs, switches = reader.query(sql).to_pydict().values()
        self.gaps: Mapping[int, set[str]] = dict(zip(epochs, map(set, switches), strict=True))
        spans = reader.query("SELECT epoch, start_ns, stop_ns FROM epochs ORDER BY ALL").to_pylist()
        self.spans = {row["epoch"]: (row["start_ns"], row["stop_ns"]) for row in spans}
        self._drained = reader.manifest.drained
        self._trimmed = reader.manifest.kept_from_ns > 0

    def covers(self, switches: Collection[str], first: int, last: int) -> bool:
        return all(self.gaps.get(e, set()).isdisjoint(switches) for e in range(first, last + 1))

    def saw_start(self, epoch: int) -> bool:
        """Whether nothing can have come just before it that the run lacks."""
        return epoch - 1 in self.spans or not self._trimmed

    def saw_end(self, epoch: int) -> bool:
        """Whether what was under way as it ended has had an epoch to arrive."""
        return epoch + 1 in self.spans or self._drained


def levels(layout: Layout, trail: Trail, epochs: Collection[int]) -> dict[str, int]:
    """The steps from where the flow entered to each switch that it reached. Others are left out."""
    present = trail.switches(epochs)
    entries = {s for e in epochs for s, count in trail.epochs.get(e, {}).items() if count.entered}

    def near(switch: str) -> list[str]:
        return sorted(layout.beyond(switch) & present)

    level = depths(sorted(entries), present, near)
    # Two switches at one depth are two ways, unless it was one way that passed a shorter one by.
    if len(entries) == 1 and len(set(level.values())) < len(level) <= _LONGEST_DETOUR:
        dst = layout.host_at.get(trail.key["dst"])
        tours = (
            own for own in full_tours([*entries], near, len(level)) if dst in layout.beyond(own[-1])
        )
        if len(found := list(islice(tours, 2))) == 1:
            return {switch: step for step, switch in enumerate(found[0])}
    return level


def _backlog(layout: Layout, trail: Trail, switch: str, epoch: int) -> int:
    """The most packets that can have been waiting ahead of this switch as the epoch began."""
    dst = layout.host_at.get(trail.key["dst"])
    lasts = layout.beyond(dst) if dst else set()
    ahead = undelivered = 0
    for earlier in (e for e in trail.epochs if e < epoch):
        entered = trail.entered(earlier)
        ahead = max(ahead + entered - trail.total(switch, [earlier]), 0)
        undelivered = max(undelivered + entered - sum(trail.total(s, [earlier]) for s in lasts), 0)
    return min(ahead, undelivered)


def loops(layout: Layout, coverage: Coverage, trail: Trail, epoch: int) -> list[list[str]]:
    """The switches of each loop that the flow went around in this epoch.

    All that a switch counts in one epoch had been waiting, or entered in that one, the one before
    or, by another clock, the next. A short loop in a long flow is lost in that margin, and shows in
    the flowlet's sum.
    """
    flowlet = next(own for own in trail.flowlets() if epoch in own)
    entries = {s for e in flowlet for s, count in trail.epochs[e].items() if count.entered}
    if not entries or not coverage.covers(entries, flowlet[0] - 1, flowlet[-1] + 1):
        return []
    entered = {e: trail.entered(e) for e in flowlet}
    settled = coverage.saw_start(flowlet[0]) and coverage.saw_end(flowlet[-1])

    def is_on_loop(switch: str) -> bool:
        here = trail.total(switch, [epoch])
        if here <= entered[epoch]:
            return False
        around = sum(entered.get(e, 0) for e in (epoch - 1, epoch, epoch + 1))
        if here > 2 * around and coverage.saw_start(epoch) and coverage.saw_end(epoch):
            return here > around + _backlog(layout, trail, switch, epoch - 1)
        excess = trail.total(switch, flowlet) - sum(entered.values())
        if not settled or excess <= 0 or excess <= _backlog(layout, trail, switch, flowlet[0]):
            return False
        surplus = {e: trail.total(switch, [e]) - entered[e] for e in flowlet}
        return 4 * surplus[epoch] >= min(excess, max(surplus.values()))

    return connected_groups(sorted(filter(is_on_loop, trail.epochs[epoch])), layout.beyond)
