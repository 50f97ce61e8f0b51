"""What the flowsets say of one flow: its counters at each switch, and its way, in each epoch."""

from bisect import bisect_left
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby, islice
from typing import Any, NamedTuple

from hopscope.analyse.entries import entering_flows
from hopscope.analyse.layout import Layout
from hopscope.analyse.selection import Selection
from hopscope.model.flow_key import KEY_COLUMNS
from hopscope.model.graphs import depths, full_tours
from hopscope.store.key_columns import KEY
from hopscope.store.reader import Reader

_LONGEST_DETOUR = 10  # switches

_SEEN = f"""
    SELECT {KEY}, epoch, switch,
           CASE WHEN count(packets) = count(*) THEN sum(packets)::BIGINT END AS packets,
           CASE WHEN count(bytes) = count(*) THEN sum(bytes)::BIGINT END AS bytes,
           CASE WHEN bool_or(entered) THEN coalesce(sum(packets) FILTER (entered), -1)::BIGINT
                ELSE 0 END AS entered
    FROM {{flows}} WHERE {{packets}} GROUP BY ALL ORDER BY ALL
"""


class Count(NamedTuple):
    """Of one flow, at one switch, in one epoch."""

    packets: int | None
    bytes: int | None
    entered: int  # those of the packets that came from a host; negative if unknown


@dataclass
class Trail:
    key: dict[str, Any]
    epochs: dict[int, dict[str, Count]] = field(default_factory=dict)  # in order

    def total(self, switch: str, epochs: Collection[int]) -> int:
        """Of those that were checked."""
        return sum(
            self.epochs[e][switch].packets or 0 for e in epochs if switch in self.epochs.get(e, ())
        )

    @cached_property
    def _running(self) -> dict[str, tuple[list[int], list[int]]]:
        """By switch: its epochs, and its total before each of them and after the last."""
        found: dict[str, tuple[list[int], list[int]]] = {}
        for epoch, counts in self.epochs.items():
            for switch, count in counts.items():
                epochs, totals = found.setdefault(switch, ([], [0]))
                epochs.append(epoch)
                totals.append(totals[-1] + (count.packets or 0))
        return found

    def before(self, switch: str, epoch: int) -> int:
        epochs, totals = self._running.get(switch, ([], [0]))
        return totals[bisect_left(epochs, epoch)]

    def after(self, switch: str, epoch: int) -> int:
        epochs, totals = self._running.get(switch, ([], [0]))
        return totals[-1] - totals[bisect_left(epochs, epoch + 1)]

    def entered(self, epoch: int) -> int:
        return sum(count.entered for count in self.epochs[epoch].values())

    def switches(self, epochs: Collection[int]) -> set[str]:
        return {switch for epoch in epochs for switch in self.epochs.get(epoch, ())}

    def flowlets(self) -> Iterator[list[int]]:
        """Runs of epochs. Between two of them, the flow was nowhere for a whole epoch."""
        for _, run in groupby(enumerate(self.epochs), lambda pair: pair[1] - pair[0]):
            yield [epoch for _, epoch in run]


def trails(reader: Reader, layout: Layout, selection: Selection) -> Iterator[Trail]:
    """Over the whole run: what happens at the edge of a time is judged by what follows it."""
    sql = _SEEN.format(flows=entering_flows(layout), packets=selection.packets)
    seen = reader.query(sql, selection.parameters)
    rows = (
        row for batch in seen.to_batches() for row in zip(*batch.to_pydict().values(), strict=True)
    )
    for key, of_flow in groupby(rows, lambda row: row[: len(KEY_COLUMNS)]):
        trail = Trail(dict(zip(KEY_COLUMNS, key, strict=True)))
        for epoch, switch, *count in (row[len(KEY_COLUMNS) :] for row in of_flow):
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


def _onward(layout: Layout, trail: Trail, switch: str) -> set[str]:
    """A flow of many ways is at several neighbours of its last switch, and went on to none."""
    near = layout.beyond(switch)
    is_last = layout.spreading.reorders and layout.host_of(trail.key, "dst") in near
    return set() if is_last else near


def levels(
    layout: Layout, trail: Trail, epochs: Collection[int], around: Collection[str] = ()
) -> dict[str, int]:
    """The steps from where the flow entered to each switch that it reached. Others are left out.
    `around` has the switches of its loops."""
    present = trail.switches(epochs)
    entries = {s for e in epochs for s, count in trail.epochs.get(e, {}).items() if count.entered}

    def near(switch: str) -> list[str]:
        return sorted(_onward(layout, trail, switch) & present)

    level = depths(sorted(entries), present, near)
    if around and not layout.spreading.reorders:
        # A loop's switch beside the flow's way was reached from the loop, if that is possible.
        ways = {depth for switch, depth in level.items() if switch not in around}
        aside = {s for s in around if level.get(s) in ways} - entries
        looped = depths(
            sorted(entries),
            present,
            lambda s: [n for n in near(s) if s in around or n not in aside],
        )
        return looped if len(looped) == len(level) else level
    # Two switches at one depth are two ways, unless it was one way that passed a shorter one by.
    is_one_way = len(entries) == 1 and not layout.spreading.is_per_packet
    if is_one_way and len(set(level.values())) < len(level) <= _LONGEST_DETOUR:
        dst = layout.host_of(trail.key, "dst")
        tours = (
            tour
            for tour in full_tours([*entries], near, len(level))
            if dst in layout.beyond(tour[-1])
        )
        if len(found := list(islice(tours, 2))) == 1:
            return {switch: step for step, switch in enumerate(found[0])}
    if layout.spreading.deroutings:  # The last switch is behind all ways, also the longest.
        lasts = {switch for switch in level if not _onward(layout, trail, switch)}
        deepest = max((level[switch] for switch in level.keys() - lasts), default=-1)
        level |= dict.fromkeys(lasts - entries, deepest + 1)
    return level


def next_switches(layout: Layout, trail: Trail, level: Mapping[str, int], here: str) -> set[str]:
    """Those a step further on."""
    return {s for s in _onward(layout, trail, here) if level.get(s) == level[here] + 1}
