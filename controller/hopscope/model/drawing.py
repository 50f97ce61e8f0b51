"""Draws the items of traffic, and joins them into one stream of flows.

An item that goes on is drawn a slice of time after another, so the memory that a scenario needs
does not grow with its duration. The others list their flows, and are drawn at once.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from hopscope.errors import InputError
from hopscope.model.flows import NONE, Drawn, Flows, Ints
from hopscope.model.gates import Gates, job_names
from hopscope.model.profile import Profile
from hopscope.model.topology import Topology
from hopscope.model.traffic import Item, SteadyItem

FLOWS_PER_SLICE = 2**15  # of one item

_SLICES_PER_BATCH = 4
_SEED_STREAM = 1
_FIRST_PORT = 10_000
_PORT_COUNTERS = 2**22  # Pairs of hosts share them, and then skip some ports.


def goes_on(item: Item) -> bool:
    return isinstance(item, SteadyItem) and item.period_ps is not None


def _count_within(groups: Ints) -> Ints:
    """For each item, how many before it are in its group."""
    order = np.argsort(groups, kind="stable")
    counts = np.empty_like(groups)
    counts[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return counts


class _SourcePorts:
    def __init__(self, hosts: int, profile: Profile, tcp: bool) -> None:
        self._hosts, self._tcp = hosts, tcp
        self._one_way = profile.counts_ports_one_way and not tcp
        self._used = np.zeros(min(hosts**2, _PORT_COUNTERS), np.uint32)

    def take(self, src: Ints, dst: Ints) -> Ints:
        if self._tcp:  # a socket has its port to itself
            groups = src
        elif self._one_way:
            groups = src * self._hosts + dst
        else:  # for both directions of a pair at once, so that no flow looks like another's ACKs
            groups = np.minimum(src, dst) * self._hosts + np.maximum(src, dst)
        counters = groups % len(self._used)
        counts = self._used[counters] + _count_within(groups)
        np.maximum.at(self._used, counters, (counts + 1).astype(np.uint32))
        if self._one_way:
            return (_FIRST_PORT + counts) % 65_536
        return _FIRST_PORT + counts % (65_536 - _FIRST_PORT)


class Totals(NamedTuple):
    by_item: Ints
    size_bytes: float
    priorities: list[int]  # in use, rising
    senders: set[int]

    @property
    def flows(self) -> int:
        return int(self.by_item.sum())


class FlowStream:
    """Each pass over it gives the same batches of flows, and at least one.

    Each item has its own random stream, so adding one leaves the others' flows as they were. A pass
    raises `InputError`, naming `source`, if the two hosts of a flow cannot reach each other.
    """

    def __init__(
        self,
        traffic: Sequence[Item],
        topology: Topology,
        duration_ps: int,
        seed: int,
        profile: Profile,
        tcp: bool,
        source: str,
    ) -> None:
        self._traffic, self._topology, self._duration_ps = traffic, topology, duration_ps
        self._seed, self._profile, self._tcp, self._source = seed, profile, tcp, source
        names = job_names(traffic)
        self.jobs = tuple(dict.fromkeys(filter(None, names)))
        places = {name: place for place, name in enumerate(self.jobs)}
        self.job_of_item = np.array([places.get(name or "", NONE) for name in names], np.int32)
        self._limits_bps = np.array([item.limit_bps or 0 for item in traffic], np.int64)
        listed = {n: self._draw(n, item) for n, item in enumerate(traffic) if not goes_on(item)}
        self.gates = Gates(traffic, listed)
        flows = self._as_flows(listed)
        self._listed = _by_start(replace(flows, listed=np.arange(len(flows), dtype=np.int32)))
        # These three are by listed flow: the first on its connection, and see `messages`.
        self._first = self._first_on_connection(self._listed)
        self._messages = np.bincount(self._first, minlength=len(flows))[self._first]
        self._awaited_from = self.gates.awaited_from(self._first, flows.item, self._messages)
        self._only_batch: Flows | None = None

    def _first_on_connection(self, flows: Flows) -> Ints:
        """A job's items share connections, if they send alike."""
        settings = [
            (job, item.cc, item.priority, item.limit_bps)
            for job, item in zip(self.job_of_item.tolist(), self._traffic, strict=True)
        ]
        kept, first = flows[flows.channel != NONE], np.arange(len(flows))
        alike = np.zeros(len(settings), np.int64)
        for item in np.unique(kept.item):
            alike[item] = settings.index(settings[item])
        lanes = np.unique(alike[kept.item] << 32 | kept.channel, return_inverse=True)[1]
        keys = (lanes * len(self._topology.hosts) + kept.src) * len(self._topology.hosts) + kept.dst
        _, earliest, of_flow = np.unique(keys, return_index=True, return_inverse=True)
        first[kept.listed] = kept.listed[earliest][of_flow]
        return first

    def messages(self, flows: Flows) -> tuple[Ints, Ints]:
        """For each flow: how many its connection has, and the `awaited_from` of `Gates`."""
        is_listed = flows.listed != NONE
        counts, awaited = (
            np.ones(len(flows), np.int64),
            self.gates.are_awaited(flows.item).astype(np.int64),
        )
        counts[is_listed] = self._messages[flows.listed[is_listed]]
        awaited[is_listed] = self._awaited_from[flows.listed[is_listed]]
        return counts, awaited

    def _draw(self, number: int, item: Item, slice_number: int = 0) -> Drawn:
        stream = [_SEED_STREAM, number, slice_number] if slice_number else [_SEED_STREAM, number]
        random = np.random.default_rng([self._seed, *stream])
        return item.draw(self._topology, self._duration_ps, random)

    def _as_flows(self, drawn: dict[int, Drawn]) -> Flows:
        """Their ids, source ports and connections are yet to be given."""
        counts = [len(flows.src) for flows in drawn.values()]

        def column(parts: Iterable[ArrayLike], kind: DTypeLike = np.int64) -> NDArray[Any]:
            whole = (np.full(count, part, kind) for part, count in zip(parts, counts, strict=True))
            return np.concatenate([np.zeros(0, kind), *whole])

        def priority(number: int) -> ArrayLike:
            given = self._traffic[number].priority, drawn[number].priority
            return next((p for p in given if p is not None), self._profile.usual_priority)

        item = np.repeat(np.array(list(drawn), np.int32), counts)
        return Flows(
            id=(unset := np.broadcast_to(np.int64(0), item.shape)),
            start_ps=column(flows.start_ps for flows in drawn.values()),
            src=column(flows.src for flows in drawn.values()),
            dst=column(flows.dst for flows in drawn.values()),
            size_bytes=column(flows.size_bytes for flows in drawn.values()),
            sport=unset,
            dport=column((flows.dport for flows in drawn.values()), np.uint16),
            priority=column(map(priority, drawn), np.uint8),
            limit_bps=self._limits_bps[item],
            job=self.job_of_item[item],
            gate=column((self.gates.of_flows[number] for number in drawn), np.int32),
            item=item,
            listed=np.full(len(item), NONE, np.int32),
            channel=column((flows.channel for flows in drawn.values()), np.int32),
            iteration=column((flows.iteration for flows in drawn.values()), np.int32),
            connection=unset,
        )

    def _slices(self, number: int, item: SteadyItem) -> Iterator[tuple[Flows, float]]:
        """Each with the time before which the item has no more flows."""
        yield self._listed[:0], item.start_ps
        for n, part in enumerate(item.slices(self._topology, self._duration_ps, FLOWS_PER_SLICE)):
            flows = _by_start(self._as_flows({number: self._draw(number, part, n)}))
            stop_ps = part.end_ps(self._duration_ps)
            yield flows, stop_ps if stop_ps < item.end_ps(self._duration_ps) else math.inf

    def _merged(self) -> Iterator[tuple[Flows, bool]]:
        """Each batch with whether it is the last."""
        sources = [iter([(self._listed, math.inf)])] + [
            self._slices(number, item)
            for number, item in enumerate(self._traffic)
            if isinstance(item, SteadyItem) and goes_on(item)
        ]
        heads = [next(source) for source in sources]
        ready: list[Flows] = []
        while True:
            horizon = min(until for _, until in heads)
            for place, (flows, until) in enumerate(heads):
                due = (
                    len(flows) if horizon == math.inf else np.searchsorted(flows.start_ps, horizon)
                )
                ready.append(flows[:due])
                has_next = until == horizon < math.inf
                heads[place] = next(sources[place]) if has_next else (flows[due:], until)
            if horizon == math.inf or sum(map(len, ready)) >= FLOWS_PER_SLICE * _SLICES_PER_BATCH:
                yield _by_start(Flows.joined(ready)), horizon == math.inf
                ready = []
            if horizon == math.inf:
                return

    def __iter__(self) -> Iterator[Flows]:
        if self._only_batch is not None:
            yield self._only_batch
            return
        ports, first = _SourcePorts(len(self._topology.hosts), self._profile, self._tcp), 0
        opened = np.zeros((2, len(self._first)), np.int64)  # by listed flow: its id and its port
        for drawn, is_last in self._merged():
            try:
                self._topology.check_paths(drawn.src, drawn.dst)
                self._topology.uses_ipv6(drawn.src, drawn.dst)
            except ValueError as error:
                raise InputError(f"{self._source}: traffic: {error}") from None
            ids = np.arange(first, first + len(drawn))
            kept = np.flatnonzero(drawn.channel != NONE)
            leaders, opens = self._first[drawn.listed[kept]], np.ones(len(ids), bool)
            opens[kept] = leaders == drawn.listed[kept]
            own = np.array([ids, ids])
            own[1, opens] = ports.take(drawn.src[opens], drawn.dst[opens])
            opened[:, drawn.listed[kept]] = own[:, kept]
            own[:, kept] = opened[:, leaders]
            flows = replace(drawn, id=ids, connection=own[0], sport=own[1])
            if is_last and not first:
                self._only_batch, self._listed = flows, self._listed[[]]
            first += len(flows)
            yield flows

    def long_waiting_items(self) -> list[int]:
        """Those that come `after` a job, and have too many flows to hold until it has finished."""
        return [
            number
            for number, item in enumerate(self._traffic)
            if item.after and goes_on(item) and self.totals.by_item[number] > FLOWS_PER_SLICE
        ]

    def of_items(self, items: Sequence[int]) -> Iterator[Flows]:
        """A pass that gives only their flows, and ends with the last of those."""
        left = int(self.totals.by_item[list(items)].sum())
        for flows in self if left else ():
            is_wanted = np.isin(flows.item, items)
            yield flows if is_wanted.all() else flows[is_wanted]
            if not (left := left - int(is_wanted.sum())):
                return

    def none(self) -> Flows:
        return self._listed[:0]

    def whole(self) -> Flows:
        """A flow's id is then its place."""
        return Flows.joined(list(self))

    @cached_property
    def totals(self) -> Totals:
        by_item, size_bytes = np.zeros(len(self._traffic), np.int64), 0.0
        priorities, senders = set[int](), set[int]()
        for flows in self:
            by_item += np.bincount(flows.item, minlength=len(by_item))
            size_bytes += float(flows.size_bytes.sum(dtype=float))
            priorities.update(np.flatnonzero(np.bincount(flows.priority)).tolist())
            senders.update(np.flatnonzero(np.bincount(flows.src)).tolist())
        return Totals(by_item, size_bytes, sorted(priorities), senders)


def _by_start(flows: Flows) -> Flows:
    """Those of one time go by their items, and then stay as they are."""
    return flows[np.lexsort((flows.item, flows.start_ps))]
