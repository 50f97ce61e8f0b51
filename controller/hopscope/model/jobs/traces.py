"""A recorded program, as its ranks' operations, and the graph that it comes to."""

import heapq
from collections import defaultdict, deque
from dataclasses import dataclass, field
from enum import IntEnum
from itertools import product
from typing import NamedTuple

import numpy as np

from hopscope.model import units
from hopscope.model.flows import NONE, Event, Ints
from hopscope.model.jobs.algorithms import chosen_algorithm, pattern_of
from hopscope.model.jobs.channels import Channels

ANY = -1  # source or tag
MAX_OPERATIONS = 10_000_000
MAX_COMPUTE_PS = 86_400 * units.SECOND

_MESSAGE_PS = units.MICROSECOND  # what `_Walk` takes a message to last


class Kind(IntEnum):
    COMPUTE = 0
    SEND = 1
    RECEIVE = 2
    COLLECTIVE = 3


class Operation(NamedTuple):
    rank: int
    kind: Kind
    name: str
    amount: int = 0  # picoseconds or bytes
    peer: int = NONE  # a rank, or a collective's place among the trace's
    tag: int = 0
    unit: int = NONE  # the processor of a computation, or the NIC of a send


class CollectiveCall(NamedTuple):
    collective: str
    vector_bytes: int
    operations: list[int]  # one of each member, the root's first


@dataclass
class Trace:
    ranks: int
    operations: list[Operation] = field(default_factory=list)
    # An operation, one of its rank that it waits for, and whether only for that one's start.
    dependencies: list[tuple[int, int, bool]] = field(default_factory=list)
    collectives: list[CollectiveCall] = field(default_factory=list)
    receive_of: dict[int, int] = field(default_factory=dict)  # by send, once `match` has run

    def add(self, operation: Operation) -> int:
        if len(self.operations) == MAX_OPERATIONS:
            raise ValueError(f"it is over the limit of {MAX_OPERATIONS:,} operations")
        self.operations.append(operation)
        return len(self.operations) - 1

    def match(self) -> None:
        """Raises ValueError for a program that would hang."""
        self.receive_of = _Walk(self).matches()

    def add_to(self, channels: Channels, hosts: Ints, algorithm: str | None) -> tuple[Ints, Ints]:
        """Gives the steps with which each rank enters and leaves it."""
        builder = channels.builder
        rank, kind, amount, peer, unit = (
            np.array([getattr(operation, name) for operation in self.operations], np.int64)
            for name in ("rank", "kind", "amount", "peer", "unit")
        )
        names, computes = builder.names([o.name for o in self.operations]), kind == Kind.COMPUTE
        enter, leave = builder.steps(hosts), builder.steps(hosts)
        begin = builder.steps(hosts[rank], amount * computes, np.where(computes, unit, NONE), names)
        end = begin.copy()
        end[~computes] = builder.steps(hosts[rank[~computes]], name=names[~computes])
        builder.wait(end[~computes], Event.STOP, begin[~computes])

        later, earlier, at_start = np.array(self.dependencies, np.int64).reshape(-1, 3).T
        builder.wait(
            begin[later],
            np.where(at_start & computes[earlier], Event.START, Event.STOP),
            np.where(at_start, begin[earlier], end[earlier]),
        )
        is_first = ~np.isin(np.arange(len(rank)), later)
        is_last = ~np.isin(np.arange(len(rank)), earlier[at_start == 0])
        builder.wait(begin[is_first], Event.STOP, enter[rank[is_first]])
        builder.wait(leave[rank[is_last]], Event.STOP, end[is_last])
        builder.wait(leave, Event.STOP, enter)

        receive = np.full(len(rank), NONE)
        receive[list(self.receive_of)] = list(self.receive_of.values())
        is_local = (receive != NONE) & (peer == rank)
        builder.wait(end[receive[is_local]], Event.STOP, begin[is_local])
        sends = np.flatnonzero((kind == Kind.SEND) & (peer != rank))
        messages, of_message = channels.sends(
            hosts[rank[sends]], hosts[peer[sends]], amount[sends], unit[sends], begin[sends]
        )
        builder.wait(end[sends[of_message]], Event.ACK, messages)
        is_awaited = (receives := receive[sends[of_message]]) != NONE
        builder.wait(end[receives[is_awaited]], Event.ARRIVAL, messages[is_awaited])

        for collective, vector_bytes, members in self.collectives:
            if len(members) > 1:
                pattern = pattern_of(
                    collective, chosen_algorithm(collective, algorithm), len(members)
                )
                channels.collective(
                    pattern, vector_bytes, hosts[rank[members]], begin[members], end[members]
                )
        return enter, leave


class _Walk:
    """Runs a trace on a fabric without limits, to pair each receive with a send as MPI does: the
    earliest that fits, and in order between two ranks."""

    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self._left = [0] * len(trace.operations)
        self._followers: dict[tuple[int, bool], list[int]] = defaultdict(list)
        for later, earlier, at_start in trace.dependencies:
            self._left[later] += 1
            self._followers[earlier, at_start].append(later)
        # A time, an operation, and whether it starts then or ends.
        self._agenda = [(0, number, True) for number, left in enumerate(self._left) if not left]
        # By receiver, source and tag, either of which may be `ANY`.
        self._posted: dict[tuple[int, int, int], deque[tuple[int, int]]] = defaultdict(deque)
        self._sent: dict[tuple[int, int, int], deque[int]] = defaultdict(deque)
        receives = (o for o in trace.operations if o.kind is Kind.RECEIVE)
        self._forms = {(o.peer == ANY, o.tag == ANY) for o in receives}
        self._absent = [len(call.operations) for call in trace.collectives]
        self._receive_of: dict[int, int] = {}

    def _send(self, now: int, number: int, send: Operation) -> None:
        keys = [
            (send.peer, ANY if any_source else send.rank, ANY if any_tag else send.tag)
            for any_source, any_tag in product((False, True), repeat=2)
            if (any_source, any_tag) in self._forms
        ]
        if posted := [self._posted[key] for key in keys if self._posted.get(key)]:
            self._pair(now, number, min(posted, key=lambda queue: queue[0]).popleft()[1])
        else:
            for key in keys:
                self._sent[key].append(number)

    def _receive(self, now: int, number: int, receive: Operation) -> None:
        sent = self._sent.get(key := (receive.rank, receive.peer, receive.tag))
        while sent:
            if (send := sent.popleft()) not in self._receive_of:
                return self._pair(now, send, number)
        return self._posted[key].append((now, number))

    def _pair(self, now: int, send: int, receive: int) -> None:
        self._receive_of[send] = receive
        heapq.heappush(self._agenda, (now + _MESSAGE_PS, receive, False))

    def _start(self, now: int, number: int) -> None:
        operation = self._trace.operations[number]
        if operation.kind is Kind.COMPUTE:
            heapq.heappush(self._agenda, (now + operation.amount, number, False))
        elif operation.kind is Kind.SEND:
            heapq.heappush(self._agenda, (now + _MESSAGE_PS, number, False))
            self._send(now, number, operation)
        elif operation.kind is Kind.RECEIVE:
            self._receive(now, number, operation)
        else:
            self._absent[operation.peer] -= 1
            if not self._absent[operation.peer]:
                for member in self._trace.collectives[operation.peer].operations:
                    heapq.heappush(self._agenda, (now + _MESSAGE_PS, member, False))

    def matches(self) -> dict[int, int]:
        unended = set(range(len(self._left)))
        while self._agenda:
            now, number, starts = heapq.heappop(self._agenda)
            if starts:
                self._start(now, number)
            else:
                unended.remove(number)
            for later in self._followers.get((number, starts), ()):
                self._left[later] -= 1
                if not self._left[later]:
                    heapq.heappush(self._agenda, (now, later, True))
        if unended:
            raise ValueError(self._why_stuck(min(unended, key=lambda n: (self._left[n] > 0, n))))
        return self._receive_of

    def _why_stuck(self, number: int) -> str:
        stuck = self._trace.operations[number]
        if self._left[number]:
            cause = "waits for dependencies that form a cycle"
        elif stuck.kind is Kind.COLLECTIVE:
            cause = "is a collective that some of its ranks never reach"
        else:
            source = "any rank" if stuck.peer == ANY else f"rank {stuck.peer}"
            tag = "any tag" if stuck.tag == ANY else f"tag {stuck.tag}"
            cause = f"waits for a message from {source} with {tag}, which is never sent"
        return f"the job would hang: {stuck.name!r} of rank {stuck.rank} {cause}"
