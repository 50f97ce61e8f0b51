"""Hands a scenario's gates to the simulator, and makes rows of its jobs' steps and dependencies."""

from collections.abc import Collection, Iterator

import numpy as np

from hopscope.model import units
from hopscope.model.drawing import FlowStream
from hopscope.model.flows import Event, Ints, Waits
from hopscope.model.jobs.items import JobItem, Measure
from hopscope.model.records import UNKNOWN, Rows, rows_from
from hopscope.model.scenario import Scenario
from hopscope.targets.sim import protocol_pb2 as pb
from hopscope.targets.sim.process import columns

_ROWS_PER_COMMAND = 200_000


class JobLog:
    def __init__(self, scenario: Scenario, stream: FlowStream) -> None:
        self._scenario, self._stream, self._gates = scenario, stream, stream.gates
        self.needed = stream.gates.needed(stream.totals.by_item)
        self._is_step = stream.gates.is_step
        self._names = np.array([*stream.gates.names, None], object)

    def commands(self, announced: Collection[int]) -> Iterator[pb.AddGates]:
        gates, steps, waits = self._gates, self._gates.steps, self._gates.between
        of_gates: dict[str, np.ndarray] = {
            "needed": self.needed,
            "delay_ps": steps.delay_ps,
            "planned_ps": gates.planned_ps,
            "host": steps.host.astype(np.uint32),
            "processor": gates.processors().astype(np.uint32),
            "is_step": self._is_step,
        }
        of_waits: dict[str, np.ndarray] = {
            "earlier": waits.source,
            "later": waits.step,
            "at_start": waits.event == Event.START,
        }
        for table, count in ((of_gates, len(self.needed)), (of_waits, len(waits.step))):
            for first in range(0, count, _ROWS_PER_COMMAND):
                yield pb.AddGates(
                    **{n: c[first : first + _ROWS_PER_COMMAND].tolist() for n, c in table.items()}
                )
        yield pb.AddGates(announced=announced, is_last=True)

    def planned_rows(self) -> Iterator[Rows]:
        stream, gates, items = self._stream, self._gates, []
        steps = np.bincount(gates.item[self._is_step], minlength=len(self._scenario.traffic))
        members = np.zeros(len(stream.jobs), np.int64)
        for number in np.flatnonzero(stream.job_of_item >= 0).tolist():
            item, job = self._scenario.traffic[number], stream.job_of_item[number]
            measure = item.measure(self._scenario.topology) if isinstance(item, JobItem) else None
            iterations = item.iterations if isinstance(item, JobItem) else 1
            members[job] += (flows := stream.totals.by_item[number])
            unknown = dict(zip(Measure._fields, (None, None, UNKNOWN, UNKNOWN), strict=True))
            items.append(
                {"job": job, "item": number, "iterations": iterations}
                | {"flows": flows // iterations, "steps": steps[number] // iterations}
                | (measure._asdict() if measure else unknown)
            )
        yield Rows("jobs", {"job": range(len(members)), "flows": members})
        yield rows_from("job_items", items)
        yield self.wait_rows(gates.between, self._is_step[gates.between.source])

    def wait_rows(self, waits: Waits, chosen: np.ndarray | bool = True) -> Rows:
        chosen = self._is_step[waits.step] & chosen
        return Rows("job_waits", {name: column[chosen] for name, column in waits._asdict().items()})

    def steps_of(self, gates: Ints) -> Ints:
        """`UNKNOWN` for those that are none."""
        return np.where(np.append(self._is_step, False)[gates], gates, UNKNOWN)

    def step_rows(self, report: pb.Report) -> Rows:
        gate, *times_ps = columns(report.steps).values()
        steps, item = self._gates.steps, self._gates.item[gate]
        times = zip(("ready_ns", "start_ns", "stop_ns"), times_ps, strict=True)
        found: dict[str, np.ndarray] = {
            "step": gate,
            "job": self._stream.job_of_item[item],
            "item": item,
        }
        for name in ("iteration", "host", "processor", "needed"):
            found[name] = getattr(steps, name)[gate]
        found |= {name: time_ps // units.NANOSECOND for name, time_ps in times}
        return Rows("job_steps", found | {"name": self._names[steps.name[gate]]})
