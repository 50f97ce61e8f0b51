"""Builds a job's graph, from whole columns of steps and messages at a time."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from hopscope.model.flows import (
    MAX_LISTED_FLOWS,
    MAX_WAITS,
    NONE,
    Drawn,
    Event,
    Graph,
    Ints,
    Steps,
    Waits,
)

COMPUTE = "compute"  # the name of the step ahead of each iteration


def check_size(messages: float, waits: float = 0) -> None:
    for count, limit, what in (
        (messages, MAX_LISTED_FLOWS, "messages"),
        (waits, MAX_WAITS, "dependencies"),
    ):
        if count > limit:
            raise ValueError(f"{count:,.0f} {what} are over the limit of {limit:,}")


class _Table:
    def __init__(self, width: int) -> None:
        self._parts = [np.zeros((width, 0), np.int64)]
        self.rows = 0

    def add(self, *columns: ArrayLike) -> Ints:
        """Gives the new rows' numbers, in the shape to which the columns broadcast."""
        whole = np.array(np.broadcast_arrays(*columns), np.int64)
        self._parts.append(whole.reshape(len(columns), -1))
        self.rows += whole[0].size
        return np.arange(self.rows - whole[0].size, self.rows).reshape(whole[0].shape)

    def columns(self) -> Ints:
        self._parts = [np.hstack(self._parts)]
        return self._parts[0]


class GraphBuilder:
    """Its methods raise ValueError past a limit."""

    def __init__(self) -> None:
        self._steps, self._messages, self._waits = _Table(5), _Table(6), _Table(3)
        self._names: dict[str, int] = {}

    @property
    def message_count(self) -> int:
        return self._messages.rows

    def names(self, names: Sequence[str]) -> Ints:
        return np.array([self._names.setdefault(n, len(self._names)) for n in names], np.int64)

    def steps(
        self,
        host: ArrayLike,
        delay_ps: ArrayLike = 0,
        processor: ArrayLike = NONE,
        name: ArrayLike = NONE,
        needed: ArrayLike = NONE,
    ) -> Ints:
        """By default a step needs all that it waits for."""
        return self._steps.add(host, processor, delay_ps, needed, name)

    def messages(
        self,
        src: ArrayLike,
        dst: ArrayLike,
        size_bytes: ArrayLike,
        channel: ArrayLike,
        step: ArrayLike,
        start_ps: ArrayLike = 0,
    ) -> Ints:
        """An empty message takes a byte."""
        added = self._messages.add(start_ps, src, dst, np.maximum(size_bytes, 1), channel, step)
        check_size(self._messages.rows)
        return added

    def wait(self, step: ArrayLike, event: ArrayLike, source: ArrayLike) -> None:
        self._waits.add(step, event, source)
        check_size(0, self._waits.rows)

    def check_repeats(self, iterations: int) -> None:
        check_size(iterations * self._messages.rows, iterations * self._waits.rows)

    def build(
        self,
        start_ps: int,
        iterations: int = 1,
        compute_ps: int = 0,
        turns: tuple[Ints, Ints] | None = None,
    ) -> Drawn:
        """`turns` has the step with which each rank enters an iteration, and that with which it
        leaves. In later iterations it enters `compute_ps` after it has left the one before."""
        counts = self._steps.rows, self._messages.rows, self._waits.rows
        steps, messages, waits = (
            np.tile(table.columns(), iterations)
            for table in (self._steps, self._messages, self._waits)
        )
        of_step, of_message, of_wait = (np.repeat(np.arange(iterations), n) for n in counts)
        host, processor, delay_ps, needed, name = steps
        starts_ps, src, dst, size_bytes, channel, step = messages
        step += np.where(step == NONE, 0, counts[0] * of_message)
        waits[0] += counts[0] * of_wait
        waits[2] += np.where(waits[1] >= Event.ACK, counts[1], counts[0]) * of_wait
        if turns:
            earlier = counts[0] * np.arange(iterations - 1)[:, None]
            entering, leaving = (
                (turns[0] + earlier + counts[0]).ravel(),
                (turns[1] + earlier).ravel(),
            )
            delay_ps[entering], name[entering] = compute_ps, self.names([COMPUTE])[0]
            waits = np.hstack([waits, [entering, np.full(len(leaving), Event.STOP), leaving]])
        needed = np.where(needed == NONE, np.bincount(waits[0], minlength=len(host)), needed)
        graph = Graph(
            Steps(host, processor, delay_ps, needed, of_step + 1, name),
            Waits(*waits),
            list(self._names),
            step,
        )
        flows = Drawn(start_ps + starts_ps, src, dst, size_bytes)
        return flows._replace(channel=channel, iteration=of_message + 1, graph=graph)
