"""GOAL schedules and Chakra traces, as items of traffic."""

from abc import abstractmethod
from pathlib import Path

import numpy as np
from pydantic import Field, PositiveInt, PrivateAttr

from hopscope.model.documents import Rate, WrongAt, at
from hopscope.model.file_items import FromFiles, RelativePath
from hopscope.model.flows import Ints
from hopscope.model.jobs.algorithms import ALGORITHMS
from hopscope.model.jobs.channels import Channels
from hopscope.model.jobs.goal import read_goal
from hopscope.model.jobs.items import JobItem, Members, member_hosts
from hopscope.model.jobs.traces import Trace
from hopscope.model.topology import Topology


class _Recorded(FromFiles, JobItem):
    hosts: Members = "all"
    """The hosts of its ranks, in order: a list, how many to take from the first, or `all`. Any that
    are left over stay idle."""

    _trace: Trace = PrivateAttr()

    @abstractmethod
    def _read(self) -> Trace: ...

    def check(self, topology: Topology) -> None:
        known = dict.fromkeys(name for names in ALGORITHMS.values() for name in names)
        if self.algorithm not in (None, *known):
            raise WrongAt(("algorithm",), f"{self.algorithm!r} is none of {', '.join(known)}")
        if self.placement == "strided":
            raise WrongAt(("placement",), "`strided` goes with the `groups` of a collective")
        self._trace = self._read()
        self.check_digest()
        super().check(topology)

    def _add_iteration(self, channels: Channels, random: np.random.Generator) -> tuple[Ints, Ints]:
        with at("hosts"):
            hosts, ranks = member_hosts(self.hosts, channels.topology), self._trace.ranks
            if len(np.unique(hosts)) < len(hosts):
                raise ValueError("a host is named twice")
            if len(hosts) < ranks:
                raise ValueError(
                    f"{self.path} has {ranks:,} ranks, and there are {len(hosts):,} hosts"
                )
        hosts = random.permutation(hosts) if self.placement == "random" else hosts
        return self._trace.add_to(channels, hosts[:ranks], self.algorithm)


class Schedule(_Recorded):
    KEY = "schedule"

    path: RelativePath = Field(alias=KEY)
    """The path of a GOAL schedule, in text."""

    def _read(self) -> Trace:
        return read_goal(self.path)


class Chakra(_Recorded):
    KEY = "chakra"

    path: RelativePath = Field(alias=KEY)
    """The path of Chakra's execution traces, without the `.RANK.et` of each rank's file."""
    dimensions: tuple[PositiveInt, ...] = Field((), max_length=16)
    """The number of ranks along each dimension, for collectives that have `involved_dim`."""
    flops: float | None = Field(None, gt=0)
    """A GPU's operations a second, such as 989e12. It times the nodes that have `num_ops`."""
    memory_bps: Rate | None = Field(None, alias="memory-rate", gt=0)
    """A GPU's memory bandwidth, such as 3350GB/s. Those nodes also take the time of their
    `tensor_size`, if that is longer."""

    def _files(self) -> list[Path]:
        from hopscope.model.jobs.chakra import trace_files  # protobuf is slow to import

        return trace_files(self.path)

    def _read(self) -> Trace:
        from hopscope.model.jobs.chakra import Machine, read_chakra

        return read_chakra(self.path, Machine(self.dimensions, self.flops, self.memory_bps))
