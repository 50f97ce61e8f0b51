"""What flows wait for: the jobs that an item comes `after`, and the steps of a job."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from hopscope.model.documents import WrongAt
from hopscope.model.flows import NONE, Drawn, Event, Flows, Graph, Ints, Steps, Waits
from hopscope.model.suggestions import suggestion
from hopscope.model.traffic import Item


def job_names(traffic: Sequence[Item]) -> list[str | None]:
    """Of each item. Raises `WrongAt` for an `after` that names no job which is wholly above it."""
    names = [item.job_name(number) for number, item in enumerate(traffic)]
    last = {name: number for number, name in enumerate(names) if name is not None}
    for number, item in enumerate(traffic):
        for name in item.after:
            if name not in last:
                raise WrongAt((number, "after"), f"unknown job {name!r}{suggestion(name, last)}")
            if last[name] >= number:
                cause = f"all of job {name!r} must come above what waits for it"
                raise WrongAt((number, "after"), cause)
    return names


class _Awaited:
    """Pairs of something that has flows and a gate that waits for those."""

    def __init__(self, keys: Sequence[Ints], gates: Sequence[Ints], events: Sequence[Ints]) -> None:
        order = np.argsort(every_key := _joined(keys), kind="stable")
        self.keys, self.gates, self.events = (
            every_key[order],
            _joined(gates)[order],
            _joined(events)[order],
        )

    def of(self, keys: NDArray[np.int32]) -> tuple[Ints, Ints, Ints]:
        """The places in `keys`, each with a gate and the event that it waits for."""
        wide = keys.astype(np.int64)
        first, end = (np.searchsorted(self.keys, wide, side) for side in ("left", "right"))
        places = np.repeat(np.arange(len(keys)), end - first)
        rows = np.arange(len(places)) + (end - np.cumsum(end - first))[places]
        return places, self.gates[rows], self.events[rows]


def _joined(parts: Iterable[Ints]) -> Ints:
    return np.concatenate([np.zeros(0, np.int64), *parts])


class Gates:
    """A scenario's gates, numbered together: the steps of its items' graphs, and one gate for each
    item that comes `after` jobs. If a gate opens later than `planned_ps`, what waits for it starts
    as much later.

    `listed` has the items that are drawn at once, by their places in the traffic.
    """

    def __init__(self, traffic: Sequence[Item], listed: dict[int, Drawn]) -> None:
        self.names: list[str] = []
        self.of_item: list[int] = []  # the gate that its `after` comes to, or `NONE`
        self.of_flows: list[Ints | int] = []  # by item: the gate of each of its flows, or of all
        self._steps: list[Steps] = []
        self._items: list[Ints] = []
        self._between: list[Waits] = []
        self._count = 0
        items_of: dict[str | None, list[int]] = defaultdict(list)
        computing: dict[str | None, list[Ints]] = defaultdict(list)
        awaited_items, their_gates, for_flows, first_flow = [], [], [], 0
        for number, (item, job) in enumerate(zip(traffic, job_names(traffic), strict=True)):
            gate = NONE
            if jobs := sorted(set(item.after)):
                steps = _joined(steps for name in jobs for steps in computing[name])
                gate = self._add(
                    number, Steps(*np.array([[NONE, NONE, item.delay_ps, len(steps), 0, NONE]]).T)
                )
                self._wait(gate, Event.STOP, steps)
                awaited_items.append(np.concatenate([items_of[name] for name in jobs]))
                their_gates.append(np.full(len(awaited_items[-1]), gate))
            self.of_item.append(gate)
            self.of_flows.append(gate)
            if (drawn := listed.get(number)) and (graph := drawn.graph):
                first = self._add_graph(number, graph, gate)
                self.of_flows[-1] = np.where(
                    graph.step_of_flow == NONE, gate, first + graph.step_of_flow
                )
                step, event, source = (c[graph.waits.event >= Event.ACK] for c in graph.waits)
                for_flows.append(Waits(first + step, event, first_flow + source))
                computing[job].append(first + np.flatnonzero(graph.steps.delay_ps))
            items_of[job].append(number)
            first_flow += len(drawn.src) if drawn else 0

        self.steps = Steps(*(_joined(s[n] for s in self._steps) for n in range(len(Steps._fields))))
        self.between = Waits(*(_joined(w[n] for w in self._between) for n in range(3)))
        self.item = _joined(self._items)
        self.planned_ps = np.array([item.start_ps for item in traffic], np.int64)[self.item]
        del self._steps, self._between, self._items
        self._for_items = _Awaited(
            awaited_items, their_gates, [0 * g + Event.ACK for g in their_gates]
        )
        self._for_flows = _Awaited(*([waits[n] for waits in for_flows] for n in (2, 0, 1)))

    def _add(self, item: int, steps: Steps) -> int:
        """Gives the number of the first."""
        self._steps.append(steps)
        self._items.append(np.full(len(steps.host), item))
        self._count += len(steps.host)
        return self._count - len(steps.host)

    def _wait(self, *columns: Ints | int) -> None:
        self._between.append(Waits(*np.broadcast_arrays(*columns)))

    def _add_graph(self, item: int, graph: Graph, gate: int) -> int:
        steps, is_gated = graph.steps, (graph.steps.needed == 0) & (gate != NONE)
        name = np.where(steps.name == NONE, NONE, steps.name + len(self.names))
        first = self._add(item, steps._replace(needed=steps.needed + is_gated, name=name))
        self.names += graph.names
        step, event, source = (column[graph.waits.event < Event.ACK] for column in graph.waits)
        self._wait(first + step, event, first + source)
        self._wait(first + np.flatnonzero(is_gated), Event.STOP, gate)
        return first

    @property
    def is_step(self) -> NDArray[np.bool_]:
        """Of a job. The others are the gates of `after`."""
        return self.steps.iteration > 0

    def processors(self) -> Ints:
        """Numbered from 0. Each item has its own."""
        steps, found = self.steps, np.full(len(self.item), NONE)
        uses = steps.processor != NONE
        keys = np.array([self.item[uses], steps.host[uses], steps.processor[uses]]).T
        found[uses] = np.unique(keys, axis=0, return_inverse=True)[1].ravel()
        return found

    def needed(self, flows_by_item: Ints) -> Ints:
        """How many events each gate waits for."""
        items = self._for_items
        of_jobs = np.bincount(items.gates, flows_by_item[items.keys], len(self.item))
        return self.steps.needed + of_jobs.astype(np.int64)

    def waiting_for(self, flows: Flows) -> Waits:
        """Its sources are the flows' ids, in their order."""
        found = np.hstack([self._for_items.of(flows.item), self._for_flows.of(flows.listed)])
        places, gates, events = found[:, np.argsort(found[0], kind="stable")]
        return Waits(gates, events, flows.id[places])

    def awaited_from(self, connections: Ints, items: NDArray[np.int32], messages: Ints) -> Ints:
        """For the listed flows, by their connections and items: how many messages of its connection
        must have been acknowledged before a gate without a host may open. 0 if none ever does."""
        waits = self._for_flows
        is_remote = (self.steps.host[waits.gates] == NONE) & (waits.events == Event.ACK)
        is_triggering = np.isin(connections, connections[waits.keys[is_remote]])
        return np.where(is_triggering, 1, messages * self.are_awaited(items))

    def are_awaited(self, items: NDArray[np.int32]) -> NDArray[np.bool_]:
        """Whether anything comes `after` these."""
        return np.isin(items, self._for_items.keys)
