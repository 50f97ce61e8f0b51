"""The translated pipeline, inside this process."""

from hopscope.model.snapshot import Cells
from hopscope.plan.nodes import NodePlan
from hopscope.system import _native
from hopscope.targets.v1model.entries import Entries
from hopscope.targets.v1model.registers import RegisterMap


class NativeDevice:
    def __init__(self, planned: NodePlan) -> None:
        make = _native.switch_pipeline if planned.is_switch else _native.host_pipeline
        self.pipeline = make(RegisterMap.of(planned).sizes)

    def write(self, entries: Entries) -> None:
        self.pipeline.apply(entries)

    def read(self, register: str, first: int, words: int, words_per_row: int) -> Cells:
        return Cells(*self.pipeline.read(register, first, words, words_per_row))

    def clear(self, register: str, first: int, words: int) -> None:
        self.pipeline.clear(register, first, words)
