"""What the parts of a scenario share: a period of time, and a link by its ends."""

from typing import Self

from pydantic import Field, model_validator

from hopscope.model.documents import Section, Time, WrongAt
from hopscope.model.topology import Topology


class Period(Section):
    start_ps: Time = Field(0, alias="start")
    """When it begins."""
    stop_ps: Time | None = Field(None, alias="stop")
    """When it ends. By default it goes on."""

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.stop_ps is not None and self.stop_ps <= self.start_ps:
            raise WrongAt(("stop",), "it is not after the start")
        return self

    def end_ps(self, duration_ps: int) -> int:
        return duration_ps if self.stop_ps is None else min(self.stop_ps, duration_ps)

    def covers(self, time_ps: int) -> bool:
        return self.start_ps <= time_ps and (self.stop_ps is None or time_ps < self.stop_ps)


def link_ports(
    topology: Topology, ends: tuple[str, str], index: int | None = None
) -> list[tuple[int, int]]:
    """The first end's node and port: for each parallel link, or for the one at `index`."""
    node = topology.node(ends[0])
    ports = topology.ports_toward(node, topology.node(ends[1]))
    if index is not None and index >= len(ports):
        raise ValueError(f"index {index} counts from 0, and there are only {len(ports)} such links")
    return [(node, port) for port in (ports if index is None else [ports[index]])]
